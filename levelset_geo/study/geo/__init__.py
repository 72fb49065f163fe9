"""Coordinate systems, the plane of true metres in which a group is estimated, and its support."""
