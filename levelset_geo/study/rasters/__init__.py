"""A range as a raster: its grid, the share of use in each cell, and the files."""
