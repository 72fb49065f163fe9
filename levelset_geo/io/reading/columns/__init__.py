"""What a table's columns mean, by their `names` and their `cells`: positions, animals and flags."""
