"""Time in local convex hulls (T-LoCoH; Lyons, Turner and Getz 2013): its weight, and visits."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...errors import FitError, InputError
from ..arrays import Floats, Integers, Mask, Points
from ..estimate import Sample, Selection
from ..hulls.neighbours import BLOCK_PAIRS, BLOCK_ROOTS, SLACK, tree_order
from ..hulls.shapes import Hulls
from ..work import chunks, report, spread

PROBES = 400  # hulls on which the share of time-selected hulls is measured
MOST_METRES = 1e15  # to which the time of a track may be stretched


@dataclass(frozen=True)
class Visits:
    """For the hull of each fix, in the order of the estimate's sample."""

    xy: Points
    visits: Integers
    fixes_per_visit: Floats


def in_space_time(sample: Sample, speed: float) -> Floats:
    """The fixes, with time as a third coordinate unless `speed` (metres a second) is 0."""
    if not speed:
        return sample.xy
    seconds = _times(sample) - _times(sample).min()
    if speed * float(seconds.max()) > MOST_METRES:
        raise FitError("s is so large that only time would count. Use a smaller s, or s='auto'.")
    return np.column_stack([sample.xy, speed * seconds])


def top_speed(sample: Sample) -> float:
    """The greatest speed from one fix to the next, in metres a second."""
    return float(_speeds(sample).max())


def choose_s(sample: Sample, k: int) -> Selection:
    """The s at which half of the hulls are time-selected: their k fixes follow each other unbroken."""
    speeds, k = _speeds(sample), min(k, len(sample))
    track = sample[np.argsort(_times(sample), kind="stable")]
    probes = np.unique(np.linspace(0, len(track) - 1, PROBES).astype(int))
    usual = np.median(speeds[speeds > 0]) / speeds.max()
    values = np.array([0.0, *(float(f"{usual * 10 ** (power / 4):.2g}") for power in range(-16, 9))])

    def share(s: float) -> float:
        fixes = in_space_time(track, s * speeds.max())
        nearest = cKDTree(fixes, balanced_tree=False).query(fixes[probes], k)[1]
        return float((np.ptp(nearest, axis=1) == k - 1).mean())

    shares = np.array(spread(share, values.tolist()))
    above = int((shares >= 0.5).argmax())
    if above:  # the share can rise steeply, so try once more between the two values around a half
        around = slice(above - 1, above + 1)
        between = float(f"{np.interp(0.5, shares[around], values[around]):.3g}")
        if between not in values:
            values, shares = np.insert(values, above, between), np.insert(shares, above, share(between))
    return Selection("s", values, float(values[np.abs(shares - 0.5).argmin()]), {"time_selected": shares})


def count_visits(sample: Sample, hulls: Hulls, loose: Mask, gap: float) -> tuple[Integers, Integers]:
    """For each hull, the number of separate visits and of the fixes that it holds.

    A hull holds every fix within its extent, unless it is marked `loose`.
    """
    if isinstance(gap, bool) or not isinstance(gap, Real) or not 0 < float(gap) < math.inf:
        raise InputError(f"The gap between visits is a number of seconds above 0; got {gap!r}.")
    track = sample[np.argsort(_times(sample), kind="stable")]
    tree, site = cKDTree(track.xy), hulls.sites.last_before(track.xy)
    visits, fixes = np.zeros((2, len(hulls)), dtype=np.intp)

    def count(block: Integers) -> None:
        centre = hulls.roots[block].mean(axis=0)
        farthest = (np.hypot(*(hulls.roots[block] - centre).T) + np.sqrt(hulls.extent[block])).max()
        near = np.array(tree.query_ball_point(centre, farthest * SLACK + 1e-6, return_sorted=True))
        for rows in chunks(len(block), BLOCK_PAIRS // len(near)):
            which = block[rows]
            squared = cdist(hulls.roots[which], track.xy[near], "sqeuclidean")
            row, column = np.nonzero(squared <= hulls.extent[which, None] * SLACK)
            fix, held = near[column], ~loose[which][row]
            unsure = np.flatnonzero(~held)
            held[unsure] = hulls.depth(which[row[unsure]], *track.xy[fix[unsure]].T, site[fix[unsure]]) >= 0
            row, times = row[held], _times(track)[fix[held]]
            arrival = np.r_[True, (np.diff(row) > 0) | (np.diff(times) > gap)]
            visits[which] = np.bincount(row[arrival], minlength=len(which))
            fixes[which] = np.bincount(row, minlength=len(which))
            report(rows.stop / len(block))

    order = tree_order(hulls.roots)
    spread(count, [order[rows] for rows in chunks(len(order), 2 * BLOCK_ROOTS)])
    return visits, fixes


def _times(sample: Sample) -> Floats:
    if sample.times is None:
        raise FitError("s and visits need the time of every fix; name the time column.")
    return sample.times


def _speeds(sample: Sample) -> Floats:
    track = sample[np.argsort(_times(sample), kind="stable")]
    metres, seconds = np.hypot(*np.diff(track.xy, axis=0).T), np.diff(_times(track))
    if not metres[seconds > 0].any():
        raise FitError("s needs fixes at different places and times; check the time column.")
    return metres[seconds > 0] / seconds[seconds > 0]
