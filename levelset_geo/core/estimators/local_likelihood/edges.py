"""Where the range may end: an outline of local hulls, and the evidence that it is a hard edge."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.special import expit
from shapely import Geometry

from ...arrays import Floats, Integers, Mask
from ...surfaces.polygons import holds
from ...tracks.sample import Sample
from .bandwidths import WindowSizes
from .triangles import Triangles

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


def triangulate(sample: Sample, smoothing: float) -> Triangles:
    """The triangles of the fixes, or of a sample of many, since inner fixes do not shape the outline."""
    in_reach = TRIANGLE_CUTOFF * np.cbrt(_independent_fixes(sample, smoothing)) * smoothing
    share = max(MAX_TRIANGULATED / len(sample), SAMPLED_IN_REACH / in_reach)
    return Triangles.of(sample.xy, np.random.default_rng(0).random(len(sample)) < share)


def outline(sample: Sample, triangles: Triangles, intensity: Floats, smoothing: float) -> Boundary:
    """Outline the fixes, given how many to expect per square metre at each."""
    xy, spacing, n = sample.xy, intensity**-0.5, _independent_fixes(sample, smoothing)

    def united(triangles: Triangles, true: Mask | bool = True) -> tuple[Geometry, Integers, Mask]:
        """The union of the short triangles, the pairs of fixes along its edge, and which are too long."""
        local = np.cbrt((intensity / smoothing).take(triangles.corners.T).prod(axis=0))
        long = true & (triangles.longest * local > TRIANGLE_CUTOFF * np.cbrt(n))
        dropped = long & (triangles.sum_over_gaps(triangles.area * local, long) >= HOLE_CUTOFF * np.log(n))
        return *triangles.union(~dropped), long

    hulls, edges, long = united(triangles)
    alone = np.flatnonzero(outside := ~holds(hulls, xy))
    if (missed := outside & ~triangles.chosen).any():  # the fixes that a sample's outline misses join it
        triangles, true = triangles.with_points(missed, long)
        hulls, edges, _ = united(triangles, true)
        alone = np.flatnonzero(triangles.chosen)[~holds(hulls, xy[triangles.chosen])]
    ends = np.concatenate([edges, np.column_stack([alone, alone])])
    lengths = np.hypot(*(xy[ends[:, 0]] - xy[ends[:, 1]]).T)
    along = np.bincount(ends.ravel(), lengths.repeat(2) / 2, len(xy)) + spacing
    margin = spacing * np.minimum(MARGIN, MOST_ADDED_FIXES * spacing / along)
    discs = xy[ends, None] + margin[ends, None, None] * _DISC
    margins = shapely.convex_hull(shapely.linestrings(discs.reshape(len(ends), -1, 2)))
    return Boundary(hulls | shapely.union_all(margins), sample[np.unique(ends)])


def _independent_fixes(sample: Sample, smoothing: float) -> float:
    return max(5.0, sample.size / smoothing)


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
