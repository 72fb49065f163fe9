"""Fixes in time: their weights, outliers, blocks of time, movement models, residency and phases."""
