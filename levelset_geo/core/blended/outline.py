"""The estimated support: local hulls, widened by the gap that fixes leave to a true edge."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, QhullError
from shapely import Geometry

from ..arrays import Floats, Integers, Mask, Points
from ..polygons import holds
from ..work import report

REACH = 1.4  # a triangle is kept if a square on its longest side expects under this many n^(1/3) fixes
GAP = 2.0  # dropped triangles that together expect under this many log(n) fixes are put back
MARGIN = 0.25  # the outline is widened by this share of the local distance between fixes
MAX_TRIANGULATED = 40_000

_ANGLES = np.arange(12) * np.pi / 6
_DISC = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Outline:
    polygon: Geometry
    rim: Points  # the fixes that it rests on


def outline(xy: Points, intensity: Floats, smoothing: float) -> Outline:
    """Outline distinct positions, given how many of them to expect per square metre at each."""
    spacing = intensity**-0.5
    share = min(1.0, MAX_TRIANGULATED / len(xy))
    independent = intensity * min(share, 1 / smoothing)
    n = max(5.0, len(xy) * min(share, 1 / smoothing))
    if share < 1:  # outline a sample, then add the fixes that it missed
        chosen = np.random.default_rng(0).random(len(xy)) < share
        chosen |= ~holds(_enclosed(xy[chosen], _edges(xy[chosen], independent[chosen], n)[0]), xy)
        xy, independent, spacing = xy[chosen], independent[chosen], spacing[chosen]
    edges, alone = _edges(xy, independent, n)
    ends = np.concatenate([edges, np.column_stack([alone, alone])])
    discs = xy[ends, None] + MARGIN * spacing[ends, None, None] * _DISC
    margins = shapely.convex_hull(shapely.linestrings(discs.reshape(len(ends), -1, 2)))
    return Outline(shapely.union(_enclosed(xy, edges), shapely.union_all(margins)), xy[np.unique(ends)])


def _edges(xy: Points, intensity: Floats, n: float) -> tuple[Integers, Integers]:
    """The pairs of fixes on the edge of the kept Delaunay triangles, and the fixes in none of them."""
    report(0)
    try:
        mesh = Delaunay(xy - np.median(xy, axis=0))
    except QhullError:  # too near a line to triangulate
        return np.empty((0, 2), dtype=np.intp), np.arange(len(xy))
    report(1)
    corners, beside = mesh.simplices, mesh.neighbors
    sides = xy[np.roll(corners, 1, axis=1)] - xy[corners]
    local = np.cbrt(intensity[corners].prod(axis=1))
    kept = (sides**2).sum(axis=2).max(axis=1) * local <= REACH * np.cbrt(n)
    area = abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
    kept |= _sum_over_gaps(area * local, ~kept, beside) < GAP * np.log(n)

    triangle, facing = np.nonzero(kept[:, None] & ~np.append(kept, False)[beside])
    edges = corners[triangle[:, None], (facing[:, None] + [1, 2]) % 3]
    touched = np.zeros(len(xy), dtype=bool)
    touched[corners[kept]] = True
    touched[mesh.coplanar[:, 0]] = True  # all but on top of another fix
    return edges, np.flatnonzero(~touched)


def _sum_over_gaps(values: Floats, dropped: Mask, beside: Integers) -> Floats:
    """For each triangle, the sum over the connected dropped triangles of which it is one."""
    triangle, side = np.nonzero(dropped[:, None] & np.append(dropped, False)[beside])
    links = coo_array((np.ones(len(side)), (triangle, beside[triangle, side])), shape=(len(values),) * 2)
    gap = connected_components(links.tocsr(), directed=False)[1]
    return np.bincount(gap, values)[gap]


def _enclosed(xy: Points, edges: Integers) -> Geometry:
    return shapely.build_area(shapely.multilinestrings(xy[edges])) if len(edges) else shapely.Polygon()
