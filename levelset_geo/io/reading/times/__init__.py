"""Times: `choice` picks the columns, `stamps` takes their cells apart, and `instants` makes them UTC."""
