"""Where the range may end: an outline of local hulls, and the evidence that it is a hard edge."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, QhullError
from scipy.special import expit
from shapely import Geometry, MultiPolygon

from ...arrays import Floats, Integers, Mask, Points
from ...surfaces.polygons import holds
from ...tracks.sample import Sample
from ...work import checkpoint
from .bandwidths import WindowSizes

TRIANGLE_CUTOFF = (
    1.4  # a triangle is kept if a square on its longest side expects under this many n^(1/3) fixes
)
HOLE_CUTOFF = 1.5  # dropped triangles that together expect under this many log(n) fixes are put back
MARGIN = 0.3  # the outline is widened by this share of the local distance between fixes
MOST_ADDED_FIXES = 1.2  # expected fixes that the widening adds along one side, at most
MAX_TRIANGULATED = 30_000  # more fixes than this are sampled
SAMPLED_IN_REACH = 15  # the sample keeps this many fixes to a square on the longest side allowed
EDGE_LOGISTIC_SCALE = 2.0  # the larger, the more evenly the hard and the soft edge are averaged
INNER_LOG_ODDS_OFFSET = 1.4  # log odds; an outline wrongly believed would flatten the peak of a small patch

_ANGLES = np.arange(12) * np.pi / 6
_DISC = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Boundary:
    polygon: Geometry
    rim: Sample  # the fixes that it rests on


def outline(sample: Sample, intensity: Floats, smoothing: float) -> Boundary:
    """Outline the fixes, given how many to expect per square metre at each."""
    xy, spacing = sample.xy, intensity**-0.5
    independent, n = intensity / smoothing, max(5.0, sample.size / smoothing)
    share = max(MAX_TRIANGULATED / len(xy), SAMPLED_IN_REACH / (TRIANGLE_CUTOFF * np.cbrt(n) * smoothing))
    if share < 1:  # inner fixes do not shape the outline: take a sample, and add the fixes that it misses
        chosen = np.random.default_rng(0).random(len(xy)) < share
        chosen |= ~holds(_hulls(xy[chosen], independent[chosen], n)[0], xy)
        sample, xy, independent, spacing = sample[chosen], xy[chosen], independent[chosen], spacing[chosen]
    hulls, edges = _hulls(xy, independent, n)
    alone = np.flatnonzero(~holds(hulls, xy))
    ends = np.concatenate([edges, np.column_stack([alone, alone])])
    lengths = np.hypot(*(xy[ends[:, 0]] - xy[ends[:, 1]]).T)
    along = np.bincount(ends.ravel(), lengths.repeat(2) / 2, len(xy)) + spacing
    margin = spacing * np.minimum(MARGIN, MOST_ADDED_FIXES * spacing / along)
    discs = xy[ends, None] + margin[ends, None, None] * _DISC
    margins = shapely.convex_hull(shapely.linestrings(discs.reshape(len(ends), -1, 2)))
    return Boundary(hulls | shapely.union_all(margins), sample[np.unique(ends)])


def _hulls(xy: Points, intensity: Floats, n: float) -> tuple[Geometry, Integers]:
    """The union of the short Delaunay triangles, and the pairs of fixes along its edge."""
    checkpoint()
    try:
        mesh = Delaunay(xy - np.median(xy, axis=0))
    except QhullError:  # too near a line to triangulate
        return MultiPolygon(), np.empty((0, 2), dtype=np.intp)
    checkpoint()
    corners, beside = mesh.simplices, mesh.neighbors
    sides = xy[np.roll(corners, 1, axis=1)] - xy[corners]
    local = np.cbrt(intensity[corners].prod(axis=1))
    longest = (sides**2).sum(axis=2).max(axis=1)
    kept = longest * local <= TRIANGLE_CUTOFF * np.cbrt(n)
    area = abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
    kept |= _sum_over_gaps(area * local, ~kept, beside) < HOLE_CUTOFF * np.log(n)

    triangle, facing = np.nonzero(kept[:, None] & ~np.append(kept, False)[beside])
    edges = corners[triangle[:, None], (facing[:, None] + [1, 2]) % 3]
    solid = triangle[area[triangle] > 1e-6 * longest[triangle]]
    return _enclosed(xy[edges], xy[corners[solid]].mean(axis=1)), edges


def _sum_over_gaps(values: Floats, dropped: Mask, beside: Integers) -> Floats:
    """For each triangle, the sum over the connected dropped triangles of which it is one."""
    triangle, side = np.nonzero(dropped[:, None] & np.append(dropped, False)[beside])
    ends = triangle.astype(np.int32), beside[triangle, side]  # older SciPy's graphs take no wider index
    links = coo_array((np.ones(len(side)), ends), shape=(len(values),) * 2)
    gap = connected_components(links.tocsr(), directed=False)[1]
    return np.bincount(gap, values)[gap]


def _enclosed(edges: Points, inner: Points) -> Geometry:
    """The faces between the edges that hold one of the inner points."""
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(edges)))
    holding = shapely.STRtree(shapely.points(inner)).query(faces, predicate="contains")[0]
    return shapely.union_all(faces[np.unique(holding)])


def edge_evidence(sizes: WindowSizes, gain: Floats, rim: Floats, counts: Floats) -> Floats:
    """The log odds of a hard edge at each cell, from the regions of middling size.

    `gain` is the cell's score with the outline less its score without, and `rim` counts its fixes on it.
    """
    evidence, weight = np.zeros((2, len(gain)))
    for cells, sums in sizes.nearby(np.column_stack([gain, rim, counts])):
        gained, resting, share = sums[:, 0], sums[:, 1], np.clip(sums[:, 2] / counts.sum(), 0, 1)
        middling = share * (1 - share) + 1e-9
        evidence[cells] += middling * (gained - resting) / np.sqrt(resting + 1)
        weight[cells] += middling
    return (evidence / weight / EDGE_LOGISTIC_SCALE).clip(
        -7, 7
    )  # no edge is so sure that nothing lies beyond it


def mix_edges(soft: Floats, hard: Floats, evidence: Floats) -> Floats:
    """The intensity within the outline, and beyond it."""
    within, beyond = expit(evidence - INNER_LOG_ODDS_OFFSET), expit(evidence)
    return np.stack([(1 - within) * soft + within * hard, (1 - beyond) * soft])
