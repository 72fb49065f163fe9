"""A track day by day, and its halts: the runs of days that it spends in one place."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Integers, Mask, Points
from ...work import checkpoint

DAY = 86_400.0
SHORTEST_PIECE = 4  # days of a range; the stays that tracking cuts short need no more
MIN_CROSSINGS = 3  # that a piece needs, to be a range
BIC_PENALTY = 2.5  # for each piece, times the log of the number of days: the BIC of its five parameters
MIN_SEPARATION = 3.0  # times the sum of two ranges' standard deviations along the line between them
MIN_DRIFT_RATIO = 0.25  # of its daily steps; a centre that moves less is that of a drifting range
PAUSE_REACH = (
    0.025  # of the track's extent; days that keep so near their mean are a halt, whatever their model
)


@dataclass(frozen=True)
class Days:
    """The days that have fixes: the median position of each, and the scatter of its fixes about that."""

    xy: Points
    scatter: Floats  # a covariance for each
    starts: Integers  # the first row of each, and the end
    numbers: Floats

    @classmethod
    def of(cls, xy: Points, seconds: Floats) -> "Days":
        numbers, starts, day, counts = np.unique(seconds // DAY, True, True, True)
        ranked = np.column_stack([values[np.lexsort((values, day))] for values in xy.T])
        centres = (ranked[starts + (counts - 1) // 2] + ranked[starts + counts // 2]) / 2
        offsets = xy - centres[day]
        scatter = np.add.reduceat(offsets[:, :, None] * offsets[:, None], starts) / counts[:, None, None]
        return cls(centres, scatter, np.append(starts, len(xy)), numbers)

    def length(self, days: range) -> float:
        return float(self.numbers[days[-1]] - self.numbers[days[0]] + 1)


@dataclass(frozen=True)
class Place:
    """A run of days, with the centre and the covariance of the fixes on those spent in a range."""

    days: range
    used: Integers
    centre: Floats
    covariance: Floats

    @classmethod
    def of(cls, track: Days, used: Integers) -> "Place":
        centre = np.median(track.xy[used], axis=0)
        offsets = track.xy[used] - centre
        squares = track.scatter[used] + offsets[:, :, None] * offsets[:, None]
        # The days of leaving and arriving, and brief excursions, are no part of the range.
        usual = np.argsort(np.trace(squares, axis1=1, axis2=2))[: min(len(used) - 1, int(0.9 * len(used)))]
        return cls(range(used[0], used[-1] + 1), used, centre, squares[usual].mean(axis=0))

    @property
    def radius(self) -> float:
        """The root mean square distance of its fixes from its centre."""
        return math.sqrt(np.trace(self.covariance))

    def distance(self, other: "Place") -> float:
        return math.dist(self.centre, other.centre)

    def separation(self, other: "Place") -> float:
        """Their distance, over the sum of their standard deviations along it."""
        line = other.centre - self.centre
        spread = sum(math.sqrt(abs(line @ each.covariance @ line)) for each in (self, other))
        return float(line @ line) / (spread + 1e-9)

    def holds(self, xy: Points, least: float = 0) -> Mask:
        """Which positions are within `MIN_SEPARATION` standard deviations of it, or within `least` metres."""
        offsets = xy - self.centre
        squares = np.square(offsets).sum(axis=1)
        spread = np.sqrt(np.abs(np.einsum("ni,ij,nj->n", offsets, self.covariance, offsets)))
        return (squares <= MIN_SEPARATION * spread) | (squares <= least**2)


def find_halts(days: Days) -> list[Place]:
    """In time order, the runs of days in a range, and those between them that make next to no headway."""
    pieces = _ranging_segments(days)
    reach = PAUSE_REACH * math.hypot(*np.ptp(days.xy, axis=0))
    edges = [0, *(day for piece in pieces for day in (piece.start, piece.stop)), len(days.xy)]
    for first, end in zip(edges[::2], edges[1::2], strict=True):
        pieces += [
            run for run in runs_within(days.xy, range(first, end), reach) if len(run) >= SHORTEST_PIECE
        ]
    return [Place.of(days, np.array(piece)) for piece in sorted(pieces, key=lambda piece: piece.start)]


def runs_within(xy: Points, rows: range, reach: float) -> list[range]:
    """Cut some rows into runs, in which each position is within reach of the mean of those before it."""
    runs, first = [], rows.start
    while first < rows.stop:
        end = first + 1
        while end < rows.stop and math.dist(xy[end], xy[first:end].mean(axis=0)) < reach:
            end += 1
        runs.append(range(first, end))
        first = end
    return runs


def _ranging_segments(days: Days) -> list[range]:
    """The runs of days spent in one range, in the cut of the track that has the best penalised likelihood.

    In a range, each day's position is pulled back to a centre, as in an Ornstein-Uhlenbeck process. On slow
    travel that centre moves steadily, and on a walk there is none. All three costs follow from cumulative
    sums, so every cut is tried.
    """
    z, day = (days.xy - np.median(days.xy, axis=0)) @ np.array([1, 1j]), np.arange(len(days.xy))
    steps = np.abs(np.diff(z, prepend=z[0])) ** 2
    floor = max(float(np.median(steps)) / 20, 1.0)  # or a den would outweigh all else
    places, moments, squares, strides = (
        np.append(0, each.cumsum()) for each in (z, day * z, np.abs(z) ** 2, steps)
    )
    penalty, count = BIC_PENALTY * math.log(len(z)), len(z)
    best, start, ranging = np.zeros(count + 1), np.zeros(count + 1, np.intp), np.zeros(count + 1, bool)
    for end in range(1, count + 1):
        checkpoint()
        n = (end - day[:end]).astype(float)
        mean = (places[end] - places[:end]) / n
        spread = np.maximum(squares[end] - squares[:end] - n * np.abs(mean) ** 2, 0)
        within, first, last = strides[end] - strides[1 : end + 1], z[:end] - mean, z[end - 1] - mean
        as_range = _ranging_cost(n, spread + n * floor, within + n * floor, first, last)

        lever = np.maximum(n * (n * n - 1) / 12, 1)
        drift = (moments[end] - moments[:end] - n * mean * (day[:end] + end - 1) / 2) / lever
        spread, half = np.maximum(spread - lever * np.abs(drift) ** 2, 0) + n * floor, drift * (n - 1) / 2
        within = np.maximum(within - 2 * (drift.conj() * (last - first - half)).real, 0) + n * floor
        as_travel = _ranging_cost(n, spread, within, first + half, last - half) + math.log(count)
        drifts = (np.abs(half) ** 2 < MIN_SEPARATION**2 * spread / n) | (
            np.abs(drift) ** 2 < MIN_DRIFT_RATIO**2 * within / n
        )
        as_travel[drifts] = np.inf

        as_other = np.minimum(as_travel, n * np.log((strides[end] - strides[:end]) / n + floor))
        costs = best[:end] + np.minimum(as_range, as_other)
        cut = start[end] = costs.argmin()
        best[end], ranging[end] = costs[cut] + penalty, as_range[cut] <= as_other[cut]
    pieces, end = [], count
    while end:
        pieces += [range(start[end], end)] if ranging[end] else []
        end = start[end]
    return pieces[::-1]


def _ranging_cost(n: Floats, spread: Floats, steps: Floats, first: Floats, last: Floats) -> Floats:
    """Minus the log likelihood of n days, from their ends and their sums of squared offsets and steps."""
    autocorrelation = (1 - steps / (2 * spread)).clip(0, 1 - 1e-9)
    ends = np.abs(first) ** 2 + np.abs(last) ** 2
    residual = (1 - autocorrelation) ** 2 * spread + autocorrelation * (steps + (1 - autocorrelation) * ends)
    cost = n * np.log(residual / n) - np.log1p(-(autocorrelation**2))
    return np.where((n < SHORTEST_PIECE) | (n * (1 - autocorrelation) < MIN_CROSSINGS), np.inf, cost)
