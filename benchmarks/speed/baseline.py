"""The yardstick: k-LoCoH as a capable user would write it with SciPy and Shapely."""

import math

import numpy as np
import shapely
from scipy.spatial import KDTree


def isopleths(xy, k, levels):
    """Unite the hulls, smallest first, until they have each level's share of the fixes as members."""
    tree, parts = KDTree(xy), math.ceil(len(xy) * k / 1e6)
    members = np.empty((len(xy), k), dtype=np.int32)
    hulls = np.empty(len(xy), dtype=object)
    for roots in np.array_split(np.arange(len(xy)), parts):
        members[roots] = nearest = tree.query(xy[roots], k, workers=-1)[1]
        hulls[roots] = shapely.convex_hull(shapely.linestrings(xy.take(nearest, axis=0)))

    by_area = shapely.area(hulls).argsort(kind="stable")
    hulls_needed = np.empty(len(xy), dtype=int)  # before each fix is a member of one
    for count, root in zip(range(len(xy), 0, -1), by_area[::-1], strict=True):
        hulls_needed[members[root]] = count
    ends = np.sort(hulls_needed)[[math.ceil(level * len(xy) / 100) - 1 for level in levels]]

    polygons = [shapely.Polygon()]
    for added in np.split(hulls[by_area], ends)[:-1]:
        polygons.append(polygons[-1] | shapely.union_all(added))
    return polygons[1:]
