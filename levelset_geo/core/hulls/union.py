"""The union of many hulls, from the few edges that may be on its outline.

Hulls share most of their edges, and most edges lie within some other hull. The rest cut the plane
into faces, each wholly inside the union or wholly outside, and one point of each face says which.
"""

import numpy as np
import shapely
from scipy.spatial import cKDTree
from shapely import MultiPolygon

from ..arrays import Integers, Mask
from ..polygons import as_multipolygon
from ..work import chunks, spread, stage
from .cover import first_holding
from .shapes import Hulls

DEEP = 1e-6  # share of an edge's length by which it must be inside a hull, far above any rounding
TRIES = 4  # hulls near an edge in which it is sought


def unite(hulls: Hulls, which: Integers) -> MultiPolygon:
    """The union of some hulls. None may be flat, and their roots must be sites."""
    if not len(which):
        return MultiPolygon()
    which = np.sort(which)
    with stage(0, 0.3):
        ends = _edges_beyond_clearance(hulls, which)
    with stage(0.3, 0.6):
        ends = _not_within_nearest(hulls, which, ends)
    lines = shapely.linestrings(np.stack([hulls.sites.x[ends.T], hulls.sites.y[ends.T]], axis=2))
    noded = shapely.union_all(shapely.multilinestrings(lines))
    faces = shapely.get_parts(shapely.polygonize([noded]))
    with stage(0.8, 0.9):
        inside = first_holding(hulls, which, shapely.get_coordinates(shapely.point_on_surface(faces)))
    return as_multipolygon(shapely.coverage_union_all(faces[inside < len(which)]))


def _edges_beyond_clearance(hulls: Hulls, which: Integers) -> Integers:
    """The two ends of each distinct edge that the clear discs around its ends do not cover."""
    sites = hulls.sites
    clear = np.zeros(len(sites))
    np.maximum.at(clear, hulls.root_sites[which], hulls.clearance[which] * (1 - DEEP))

    def uncovered(rows: slice) -> Integers:
        keys = []
        for side, chains in enumerate((hulls.lower, hulls.upper)):
            left, right = chains.edges(which[rows])
            dx, dy = sites.x.take(right) - sites.x.take(left), sites.y.take(right) - sites.y.take(left)
            near, far = clear.take(left), clear.take(right)
            bare = np.flatnonzero(dx * dx + dy * dy >= np.square(near + far))
            keys.append(left[bare].astype(np.int64) << 32 | right[bare].astype(np.int64) << 1 | side)
        return _distinct(np.concatenate(keys))

    keys = _distinct(np.concatenate(spread(uncovered, chunks(len(which), 4096))))
    twin = np.flatnonzero(np.diff(keys >> 1) == 0)  # an edge with a hull on either side
    keys = np.delete(keys, np.r_[twin, twin + 1])
    return np.stack([keys >> 32, (keys & 0xFFFFFFFF) >> 1])


def _not_within_nearest(hulls: Hulls, which: Integers, ends: Integers) -> Integers:
    """The edges that are within none of the hulls whose roots are nearest to their middles."""
    tree = cKDTree(hulls.roots[which], balanced_tree=False, compact_nodes=False)
    sites = hulls.sites

    def exposed(rows: slice) -> Integers:
        bare = ends[:, rows]
        for places in ([1], [*range(2, min(TRIES, len(which)) + 1)]):
            if places:
                middles = np.column_stack([sites.x[bare].mean(axis=0), sites.y[bare].mean(axis=0)])
                holders = which[tree.query(middles, places)[1]]
                within = _within(hulls, holders.ravel(), np.repeat(bare, len(places), axis=1))
                bare = bare[:, ~within.reshape(holders.shape).any(axis=1)]
        return bare

    return np.concatenate(spread(exposed, chunks(ends.shape[1], 16384)), axis=1)


def _within(hulls: Hulls, holder: Integers, ends: Integers) -> Mask:
    """Which edges are surely inside their holder: one end is deep in it, and the other too or a vertex."""
    x, y = hulls.sites.x.take(ends), hulls.sites.y.take(ends)
    margin = DEEP * (x[1] - x[0] + np.abs(y[1] - y[0]))
    least = hulls.depth(np.tile(holder, 2), x.ravel(), y.ravel(), ends.ravel()).reshape(2, -1).min(axis=0)
    return (least > margin) & (least < np.inf)


def _distinct(keys: Integers) -> Integers:
    keys.sort()
    return keys[np.diff(keys, prepend=-1) > 0]
