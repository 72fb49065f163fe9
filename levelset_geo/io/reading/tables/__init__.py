"""From paths to tables: `sources` finds the files, and `forms` picks the reader for each."""
