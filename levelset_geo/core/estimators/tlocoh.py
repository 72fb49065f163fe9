"""T-LoCoH (Lyons, Turner and Getz 2013): the weight of time in a hull, and the visits to it.

A hull whose neighbours were picked by time may hold most of the track. So visits are counted for 64 hulls
at a time, with a bit for each, and only the fixes close to an edge are tested one by one.

vmax is taken over the steps that last within 2 percent of the median interval, or over all if none does.
`radius` and `a` are measured in the distance that includes time, and a hull covers every fix inside it,
neighbour or not. The share of time-selected hulls is measured on up to 400 hulls of k fixes, or of 10 with
`radius` or `a`.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...errors import FitError
from ..arrays import Floats, Integers, Points
from ..estimate import Selection
from ..hulls.chains import runs
from ..hulls.cover import SURELY
from ..hulls.neighbours import BLOCK_ROOTS, SLACK, tree_order
from ..hulls.shapes import Chains, Hulls
from ..tracks.sample import Sample
from ..work import checkpoint, chunks, in_parallel

PROBES = 400  # hulls on which the share of time-selected hulls is measured
MOST_METRES = 1e15  # to which the time of a track may be stretched
TASK_HULLS = 16 * BLOCK_ROOTS  # these share one list of nearby fixes
MARGIN = 1e-6  # metres; far above any rounding
BITS_OF_OCTET = np.arange(256)[:, None] >> np.arange(8) & 1
USUAL_STEP = 0.02  # steps this near to the median interval give the top speed


def in_space_time(sample: Sample, speed: float) -> Floats:
    """The fixes, with time as a third coordinate unless `speed` (metres a second) is 0.

    Distances are then the time-scaled distance of Lyons et al. (2013), with speed = s v_max:

        sqrt(dx^2 + dy^2 + (s v_max dt)^2)
    """
    if not speed:
        return sample.xy
    seconds = times_of(sample) - times_of(sample).min()
    if speed * float(seconds.max()) > MOST_METRES:
        raise FitError("s is so large that only time would count. Use a smaller s, or s='auto'.")
    return np.column_stack([sample.xy, speed * seconds])


def top_speed(sample: Sample) -> float:
    """The greatest speed over one usual interval, in metres a second."""
    return float(_speeds(sample).max())


def choose_s(sample: Sample, k: int) -> Selection:
    """The s at which half of the hulls are time-selected: their k fixes follow each other unbroken."""
    speeds, k = _speeds(sample), min(k, len(sample))
    track = sample.track
    probes = np.unique(np.linspace(0, len(track) - 1, PROBES).astype(int))
    usual = np.median(speeds[speeds > 0]) / speeds.max()
    values = np.array([0.0, *(float(f"{usual * 10 ** (power / 4):.2g}") for power in range(-16, 9))])

    def share(s: float) -> float:
        fixes = in_space_time(track, s * speeds.max())
        nearest = cKDTree(fixes, balanced_tree=False).query(fixes[probes], k)[1]
        return float((np.ptp(nearest, axis=1) == k - 1).mean())

    shares = np.array(in_parallel(share, values.tolist()))
    above = int((shares >= 0.5).argmax())
    if above:  # the share can rise steeply, so try once more between the two values around a half
        around = slice(above - 1, above + 1)
        between = float(f"{np.interp(0.5, shares[around], values[around]):.3g}")
        if between not in values:
            values, shares = np.insert(values, above, between), np.insert(shares, above, share(between))
    return Selection("s", values, float(values[np.abs(shares - 0.5).argmin()]), {"time_selected": shares})


def times_of(sample: Sample) -> Floats:
    if not sample.timed.all():
        raise FitError("s and visits need the time of every fix; name the time column.")
    return sample.seconds


def _speeds(sample: Sample) -> Floats:
    rows = sample.in_time_order
    metres, seconds = np.hypot(*np.diff(sample.xy[rows], axis=0).T), np.diff(times_of(sample)[rows])
    if not metres[seconds > 0].any():
        raise FitError("s needs fixes at different places and times; check the time column.")
    metres, seconds = metres[seconds > 0], seconds[seconds > 0]
    usual = np.abs(seconds / np.median(seconds) - 1) <= USUAL_STEP
    return (metres / seconds)[usual] if metres[usual].any() else metres / seconds


@dataclass(frozen=True)
class Visits:
    """For the hull of each fix, in the order of the estimate's sample."""

    xy: Points
    visits: Integers
    fixes_per_visit: Floats


def count_visits(hulls: Hulls, xy: Points, times: Floats, gap: float) -> tuple[Integers, Integers]:
    """For each hull, the number of separate visits and of the fixes that it holds. `xy` is in order of x."""
    visits, fixes = np.zeros((2, len(hulls)), dtype=np.intp)

    def count(task: Integers) -> None:
        reach = np.sqrt(hulls.extent[task, None]) * SLACK + MARGIN
        low, high = (hulls.roots[task] - reach).min(axis=0), (hulls.roots[task] + reach).max(axis=0)
        near = np.flatnonzero(((low <= xy) & (xy <= high)).all(axis=1))
        columns = _Columns(hulls, xy[near])
        seconds = times[near][columns.order]
        by_time = np.argsort(seconds)
        recent = np.arange(len(near)) - np.searchsorted(seconds[by_time], seconds[by_time] - gap, "right")
        for rows in chunks(len(task), BLOCK_ROOTS):
            which = task[rows]
            inside = columns.inside(which).take(by_time)
            arrivals = inside & ~_any_before(inside, recent)
            visits[which], fixes[which] = (_bit_counts(bits)[: len(which)] for bits in (arrivals, inside))
            checkpoint()

    order = tree_order(hulls.roots)
    in_parallel(count, [order[rows] for rows in chunks(len(order), TASK_HULLS)])
    return visits, fixes


class _Columns:
    """Fixes dealt into columns from west to east, and put in `order`: by column, then northward."""

    def __init__(self, hulls: Hulls, xy: Points) -> None:
        size = math.isqrt(len(xy))
        column, starts = np.arange(len(xy)) // size, np.arange(0, len(xy), size)
        self._west, self._east = xy[starts, 0], np.maximum.reduceat(xy[:, 0], starts)
        self._south, self._north = xy[:, 1].min() - 1, xy[:, 1].max() + 1
        keys = self._keys(column, xy[:, 1])
        self.order = np.argsort(keys)
        self._hulls, self._sorted_keys = hulls, keys[self.order]
        (self._x, self._y), self._site = xy[self.order].T, hulls.sites.last_before(xy)[self.order]

    def inside(self, which: Integers) -> Integers:
        """For each fix, a bit for each of up to 64 hulls that it is in or on."""
        # Up a column come fixes near the lower chain, fixes surely inside, and fixes near the upper chain.
        first, sure = self._near(self._hulls.lower, which)
        unsure, last = self._near(self._hulls.upper, which)
        unsure, last = np.maximum(unsure, sure), np.maximum(last, sure)
        hull = np.tile(np.arange(len(which)), len(self._west))
        bit = np.uint64(1) << hull.astype(np.uint64)

        flips = np.zeros(len(self._x) + 1, dtype=np.uint64)
        np.bitwise_xor.at(flips, np.concatenate([sure, unsure]), np.tile(bit, 2))
        bits = np.bitwise_xor.accumulate(flips[:-1])
        for start, stop in ((first, sure), (unsure, last)):
            fix, pair = runs(start, stop - start), np.repeat(np.arange(len(hull)), stop - start)
            held = (
                self._hulls.depth(which[hull[pair]], self._x[fix], self._y[fix], self._site[fix]) >= -SURELY
            )
            np.bitwise_or.at(bits, fix[held], bit[pair[held]])
        return bits

    def _near(self, chains: Chains, which: Integers) -> tuple[Integers, Integers]:
        """Column by column and hull by hull, the start and stop of the fixes that are level with a chain."""
        sites, (left, right) = self._hulls.sites, chains.edges(which)
        begin = np.searchsorted(self._east, sites.x[left])
        width = np.searchsorted(self._west, sites.x[right], side="right") - begin
        edge, column = np.repeat(np.arange(len(left)), width), runs(begin, width)
        x, y = sites.x[left][edge], sites.y[left][edge]
        dx, dy = sites.x[right][edge] - x, sites.y[right][edge] - y
        cell = column * len(which) + np.repeat(np.arange(len(which)), chains.length[which] - 1)[edge]

        lowest, highest = np.full((2, len(self._west) * len(which)), [[np.inf], [-np.inf]])
        for wall, if_upright in ((self._west, 0.0), (self._east, 1.0)):
            along = np.divide(wall[column] - x, dx, out=np.full(len(dx), if_upright), where=dx > 0)
            height = y + along.clip(0, 1) * dy
            np.minimum.at(lowest, cell, height)
            np.maximum.at(highest, cell, height)
        column = np.arange(len(lowest)) // len(which)
        start = np.searchsorted(self._sorted_keys, self._keys(column, lowest - MARGIN))
        stop = np.searchsorted(self._sorted_keys, self._keys(column, highest + MARGIN), side="right")
        return np.minimum(start, stop), stop

    def _keys(self, column: Integers, y: Floats) -> Floats:
        return 2 * column + ((y - self._south) / (self._north - self._south)).clip(0, 1)


def _any_before(bits: Integers, counts: Integers) -> Integers:
    """For each item, the bits that are set in any of so many items just before it."""
    found, window = np.zeros_like(bits), bits.copy()
    for power in range(int(counts.max()).bit_length()):
        # `window` joins each item with those before it, `size` in all. Two windows span any count.
        size = 1 << power
        rows = np.flatnonzero(counts >> power == 1)
        found[rows] = window[rows - 1] | window[rows - 1 - counts[rows] + size]
        window[size:] |= window[:-size].copy()
    return found


def _bit_counts(bits: Integers) -> Integers:
    """How often each of the 64 bits is set."""
    octets = bits[bits != 0].astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T
    return (np.array([np.bincount(octet, minlength=256) for octet in octets]) @ BITS_OF_OCTET).ravel()
