"""From the fixes of a study, as plain arrays, to result rows. NumPy, SciPy and Shapely only."""
