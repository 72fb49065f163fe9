"""QGIS layers to arrays, and results back to styled layers."""
