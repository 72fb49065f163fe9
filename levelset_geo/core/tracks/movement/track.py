"""The fixes that a model is fitted to: in time order, without outliers, and with bursts thinned."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...arrays import Floats, Integers, Mask, Points

BURST = 45.0  # seconds; over shorter steps a receiver's own drift and smoothing outweigh the animal
FEWEST_BURSTS = 500  # a track too short to hold this many has shorter ones
LONGEST_BURST = 600.0  # seconds; steps this short are a burst too, in a run, where the schedule is far slower
WINDOWS = 50  # of time, which each have a vote on the schedule
RUN = 4  # fixes
MOST_TIMES = 20_000  # a longer track is fitted by evenly spread runs, which show every time scale
SMALLEST_ERROR = 1e-3  # metres


@dataclass(frozen=True)
class Track:
    """Positions at distinct times, about `centre`."""

    centre: Floats
    columns: Floats  # the rows 1, x and y
    steps: Floats  # seconds since the position before; infinite for the first
    counts: Integers  # of the fixes that each position is the mean of
    variances: Floats | None  # of each position's error, per axis
    within: Floats  # the covariance of fixes about their position, beyond their errors

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def variance(self) -> float:
        """Of one coordinate."""
        return float(self.columns[1:].var(axis=1).mean())

    @property
    def squares(self) -> Floats:
        """The squared length of each step, per axis."""
        return (np.diff(self.columns[1:]) ** 2).mean(axis=0)


def as_track(xy: Points, seconds: Floats, errors: Floats | None) -> Track:
    """Thin bursts, and replace the fixes of one time by their mean. Fixes come in time order."""
    kept = _thinned(seconds)
    xy, seconds, errors = xy[kept], seconds[kept], None if errors is None else errors[kept]
    times, group = np.unique(seconds, return_inverse=True)
    counts = np.bincount(group)
    precision = np.ones(len(xy)) if errors is None else np.maximum(errors, SMALLEST_ERROR) ** -2.0
    total = np.bincount(group, precision)
    centre = xy.mean(axis=0)
    rows = np.vstack([np.ones(len(xy)), (xy - centre).T])
    means = np.array([np.bincount(group, precision * row) / total for row in rows])
    apart = rows[1:] - means[1:, group]
    within = np.einsum("in,jn->ij", apart * (precision / total[group]), apart) / len(counts)
    if errors is not None:
        spreads, axes = np.linalg.eigh(within)
        within = axes * (spreads - ((counts - 1) / total).mean()).clip(0) @ axes.T
    steps = np.diff(times, prepend=-np.inf)
    return Track(centre, means, steps, counts, None if errors is None else 1 / total, within)


def _thinned(seconds: Floats) -> Integers:
    """The rows that remain when bursts are thinned. Their many steps would otherwise set the time scales."""
    span = float(seconds[-1] - seconds[0])
    if not span:
        return np.arange(len(seconds))
    rows = np.flatnonzero(_spaced(seconds, min(BURST, span / FEWEST_BURSTS), fewest=2))
    rows = rows[_spaced(seconds[rows], min(LONGEST_BURST, _schedule(seconds[rows]) / 4), fewest=RUN)]
    time = np.cumsum(np.diff(seconds[rows], prepend=seconds[0]) > 0)
    return rows[time // RUN % (1 + time[-1] // MOST_TIMES) == 0]


def _schedule(seconds: Floats) -> float:
    """The usual step in the usual stretch of the track, however many fixes other stretches have."""
    times = np.unique(seconds)
    edges = np.searchsorted(times, np.linspace(times[0], times[-1], WINDOWS + 1)[1:-1])
    steps, ends = np.diff(times), np.unique(np.r_[0, edges, len(times) - 1].clip(max=len(times) - 1))
    stretches = [np.sort(steps[start:end]) for start, end in pairwise(ends.tolist())]
    return float(np.median([each[len(each) // 2] + each[(len(each) - 1) // 2] for each in stretches])) / 2


def _spaced(seconds: Floats, step: float, fewest: int) -> Mask:
    """Of each run of at least `fewest` fixes less than `step` apart, keep one time in every two steps."""
    starts = np.diff(seconds, prepend=-np.inf) >= step
    run = np.cumsum(starts) - 1
    part = (seconds - seconds[starts][run]) // (2 * step)
    starts |= (np.diff(part, prepend=0) != 0) | (np.bincount(run)[run] < fewest)
    return seconds == seconds[starts][np.cumsum(starts) - 1]
