"""Where a track is broken: by a wait far longer than its schedule, or by fixes that were left out."""

import numpy as np

from ..arrays import Mask
from .sample import Sample
from .weights import RECURRING

# A gap is longer than 25 fix intervals, or than both two days and 8 intervals.
MOST_INTERVALS, LONG_WAIT, FEWEST_INTERVALS = 25, 2 * 86_400.0, 8


def longest_step(track: Sample) -> float:
    """For fixes in time order, the most seconds that are no gap.

    The fix interval is that of the slower schedule where a tag has two: three quarters of the time lie in
    steps no longer. A length that does not recur counts only as one that does.
    """
    steps = np.sort(np.diff(track.seconds)[continuous(track, np.inf)])
    steps = steps[steps > 0]
    if not len(steps):
        return 0.0
    steps = steps.clip(max=steps[-min(RECURRING, len(steps) // 2 + 1)])
    interval = float(steps[np.searchsorted(steps.cumsum(), 0.75 * steps.sum())])
    return min(MOST_INTERVALS * interval, max(LONG_WAIT, FEWEST_INTERVALS * interval))


def continuous(track: Sample, longest: float | None = None) -> Mask:
    """For fixes in time order, which steps are no gap and had no fix left out of them."""
    short = np.diff(track.seconds) <= (longest_step(track) if longest is None else longest)
    return short if track.spells is None else short & (np.diff(track.spells) == 0)
