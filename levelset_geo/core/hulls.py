"""Convex hulls of neighbourhoods."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from .arrays import Floats, Geometries, Integers, Points
from .work import chunks, spread


def local_hulls(
    xy: Points, roots: Points, name: str, size: float
) -> tuple[Geometries, Integers, Integers, Floats]:
    """For each root: the hull of its neighbours, their indices (padded), their count and their reach."""
    tree = cKDTree(xy)
    if name == "radius":
        k = int(tree.query_ball_point(roots, size, return_length=True).max())
    else:
        k = int(size) if name == "k" else 1000
    k = max(2, min(k, len(xy)))

    def piece(rows: slice) -> tuple[Geometries, Integers, Integers, Floats]:
        distance, index = tree.query(roots[rows], k)
        near = np.isfinite(distance)
        if name != "k":
            near = (distance if name == "radius" else distance.cumsum(axis=1)) <= size
        index = np.where(near, index, index[:, :1])
        reach = distance[:, -1] if name == "k" else np.full(len(index), size)
        return shapely.convex_hull(shapely.linestrings(xy[index])), index, near.sum(axis=1), reach

    pieces = spread(piece, chunks(len(roots), 500_000 // k))
    hulls, index, count, reach = map(np.concatenate, zip(*pieces, strict=True))
    return hulls, index, count, reach


def highest(hulls: Geometries, values: Floats, points: Points, empty: float = 0.0) -> Floats:
    """The highest value of the hulls that hold each point."""
    result = np.full(len(points), empty)
    tree = shapely.STRtree(shapely.points(points))
    for rows in chunks(len(hulls), 200):
        hull, point = tree.query(hulls[rows], "intersects")
        np.maximum.at(result, point, values[rows][hull])
    return result
