"""The rules that tell outliers from the rest of a track. None of them removes a fix from a study.

is_near           not beyond a wide gap in distance      sets bandwidths, cells and axes
is_far            far beyond the usual distance          is left out of the verdict on residency
is_stray          `is_far`, and beyond a wide gap        is left out of movement models
is_spike          a long step from both neighbours       is left out of models, bridges and phases
is_suspect_far    like `is_near`, and by many metres     is pointed out to the user
is_suspect_spike  like `is_spike`, and by many metres    is pointed out to the user
"""

import math

import numpy as np

from ..arrays import Floats, Mask, Points

GAP_SHARE = 0.1  # at most this share of the fixes can lie beyond a gap
GAP_RATIO = 3  # they are this many times as far from the median as any of the rest
USUAL_PERCENTILE = 97  # of the distances or the steps; it sets the scale by which the rest are judged
FAR_RATIO = 3  # times the usual distance from the median
SPIKE_RATIO = 5  # times the usual step

SUSPECT_METRES = 2000
# Suspect fixes lie beyond an empty ring: at most this share, so many times as far out, and so many metres.
SUSPECT_RINGS = ((0.25, 4, SUSPECT_METRES), (0.25, 8, 200), (0.5, 10, 20_000))


def is_near(xy: Points, weights: Floats | None = None) -> Mask:
    """Which fixes lie inside the first wide gap among the outermost distances from the median."""
    counts = np.ones(len(xy)) if weights is None else weights
    centre = np.median(xy, axis=0) if weights is None else [_weighted_median(each, weights) for each in xy.T]
    distance = np.hypot(*(xy - centre).T)
    order = np.argsort(distance)
    beyond = counts.sum() - counts[order].cumsum()
    outer = distance[order][beyond <= math.ceil(GAP_SHARE * counts.sum())]
    for last in outer[:-1][outer[1:] > GAP_RATIO * outer[:-1]]:
        near = distance <= last
        if np.ptp(xy[near], axis=0).any():
            return near
    return np.ones(len(xy), dtype=bool)


def without_far(xy: Points) -> Points:
    """The fixes that are `is_near`."""
    return xy[is_near(xy)]


def is_far(xy: Points, errors: Floats | float = 0.0) -> Mask:
    """The few fixes that lie so far out that they would rule a variance."""
    distances = _distances_from_median(xy)
    return distances > FAR_RATIO * np.hypot(_usual(distances), 2 * errors)


def is_stray(xy: Points, errors: Floats) -> Mask:
    """The `is_far` fixes that a wide gap parts from the rest.

    The first fixes of a departure or an excursion are far too, but leave no such gap. Were they left out,
    they would all join the model when they became too many to be outliers, and its area would jump.
    """
    return is_far(xy, errors) & ~is_near(xy)


def is_spike(xy: Points, seconds: Floats, errors: Floats) -> Mask:
    """In time order, the fixes that are a leap from both neighbours, far beyond the usual step."""
    steps = np.diff(seconds)
    usual_step = np.median(steps[steps > 0]) if steps.any() else 1.0
    leaps = np.hypot(*np.diff(xy, axis=0).T) / np.sqrt(np.maximum(steps / usual_step, 1))
    shorter = np.minimum(np.append(0, leaps), np.append(leaps, 0))
    return shorter > SPIKE_RATIO * np.hypot(_usual(leaps, spared=2), 2 * errors)


def is_suspect_far(distances: Floats) -> Mask:
    """From their distances to the middle in metres, the fixes that an empty ring parts from the others."""
    ordered, limit = np.sort(distances), np.inf
    for share, times, metres in SUSPECT_RINGS:
        outer = ordered[max(2, int((1 - share) * len(distances)) - 1) :]
        gaps = (outer[1:] > times * outer[:-1]) & (np.diff(outer) > metres)
        limit = min(limit, outer[gaps.argmax()]) if gaps.any() else limit
    return distances > limit


def is_suspect_spike(points: Floats) -> Mask:
    """Single fixes far off a track that goes on where it was, by ten times a long step of that track."""
    spikes = np.zeros(len(points), bool)
    if len(points) >= 20:
        steps = lengths(np.diff(points, axis=0))
        leap = np.minimum(steps[:-1], steps[1:])
        if len(rows := np.flatnonzero(leap > 5 * SUSPECT_METRES)):
            rows = rows[leap[rows] > 10 * np.quantile(steps, 0.95)]
        spikes[rows + 1] = leap[rows] > 4 * lengths(points[rows + 2] - points[rows])
    return spikes


def lengths(vectors: Floats) -> Floats:
    """The length of each row, in any dimension."""
    return np.sqrt(sum(axis * axis for axis in vectors.T))


def _distances_from_median(xy: Points) -> Floats:
    """Distances from the geometric median, which outliers do not move and which turns with the map."""
    offsets = xy - xy.mean(axis=0)
    for _ in range(6):  # Weiszfeld's steps towards the geometric median
        distances = np.hypot(*offsets.T)
        pull = 1 / np.maximum(distances, 0.1 * np.median(distances) or 1)
        offsets = offsets - np.einsum("n,ni->i", pull, offsets) / pull.sum()
    return np.hypot(*offsets.T)


def _usual(values: Floats, spared: int = 1) -> float:
    """The upper end of the usual values, which leaves out at least the `spared` largest."""
    rank = max(0, min(len(values) * USUAL_PERCENTILE // 100, len(values) - 1 - spared))
    return float(np.partition(values, rank)[rank]) or np.inf


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    held = weights[order].cumsum()
    return float(
        np.mean([values[order[held.searchsorted(held[-1] / 2, side)]] for side in ("left", "right")])
    )
