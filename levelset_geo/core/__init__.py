"""Arrays of metres in; Shapely geometries and arrays out. NumPy, SciPy and Shapely only."""
