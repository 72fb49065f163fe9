"""Separate visits to each hull (T-LoCoH; Lyons, Turner and Getz 2013).

A hull whose neighbours were picked by time may hold most of the track. So hulls are taken 64 at a time,
with a bit for each, and only the fixes close to an edge are tested one by one.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Points
from ..hulls.chains import runs
from ..hulls.cover import SURELY
from ..hulls.neighbours import BLOCK_ROOTS, SLACK, tree_order
from ..hulls.shapes import Chains, Hulls
from ..work import chunks, report, spread

TASK_HULLS = 16 * BLOCK_ROOTS  # these share one list of nearby fixes
MARGIN = 1e-6  # metres; far above any rounding
BITS_OF_OCTET = np.arange(256)[:, None] >> np.arange(8) & 1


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
        recent = np.arange(len(near)) - np.searchsorted(seconds[by_time], seconds[by_time] - gap)
        for rows in chunks(len(task), BLOCK_ROOTS):
            which = task[rows]
            inside = columns.inside(which).take(by_time)
            arrivals = inside & ~_any_before(inside, recent)
            visits[which], fixes[which] = (_bit_counts(bits)[: len(which)] for bits in (arrivals, inside))
            report(rows.stop / len(task))

    order = tree_order(hulls.roots)
    spread(count, [order[rows] for rows in chunks(len(order), TASK_HULLS)])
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
