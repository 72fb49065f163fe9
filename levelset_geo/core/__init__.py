"""Arrays of metres in; Shapely geometries and arrays out. NumPy, SciPy and Shapely only."""

# Whichever library does NumPy's linear algebra, its own threads would compete with ours. The command and the
# worker processes set these variables before NumPy is loaded.
ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "MKL", "BLIS", "OMP")},
    "VECLIB_MAXIMUM_THREADS": "1",
}
