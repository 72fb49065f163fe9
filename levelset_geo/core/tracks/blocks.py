"""The rules that cut a track into blocks of time, for cross-validation and the block bootstrap.

Successive fixes are autocorrelated, so a fix that is held out at random has a near copy among the rest.
Holding out whole blocks avoids that.
"""

import numpy as np

from ...errors import FitError
from ..arrays import Floats, Integers
from .sample import Sample

FOLDS = 5
MIN_TIMED_FIXES = 10
LONGEST_GAP = 10  # long steps; in blocks of equal time, a gap counts as no more than this


def folds(sample: Sample, count: int = FOLDS) -> Integers:
    """The block of each fix: blocks of equal weight in order of time. A fixed shuffle deals the rest."""
    timed = sample.in_time_order if sample.is_track else np.empty(0, np.intp)
    rest = np.delete(np.arange(len(sample)), timed)
    fold = np.empty(len(sample), dtype=np.intp)
    for order in (timed, np.random.default_rng(0).permutation(rest)):
        counts = sample.counts[order]
        fold[order] = (counts.cumsum() - counts) * count // (counts.sum() or 1)
    return fold


def time_blocks(sample: Sample, count: int) -> Integers:
    """Like `folds`, for a measure that random blocks would flatter: it refuses fixes without times."""
    if not sample.is_track:
        raise FitError("Blocks of time need the times of the fixes; name the time column.")
    if len(sample) < MIN_TIMED_FIXES:
        raise FitError(
            f"Too few fixes for blocks of time: {len(sample)}, where {MIN_TIMED_FIXES} are needed."
        )
    return folds(sample, count)


def equal_time_blocks(track: Sample, count: int) -> Integers:
    """The block of each fix of a track, all of equal duration once long gaps are shortened.

    Unlike in `folds`, adding one fix moves no other into another block.
    """
    seconds = track.seconds
    usual = np.diff(np.unique(np.append(track.evened().seconds, seconds[[0, -1]])))
    clock = np.diff(seconds, prepend=seconds[0]).clip(max=LONGEST_GAP * np.quantile(usual, 0.9)).cumsum()
    return np.minimum(count * clock / clock[-1], count - 1).astype(np.intp)


def overlapping_blocks(clock: Floats, count: int) -> Floats:
    """Each fix's part (columns) in each block (rows), from the share of the time that had passed at it.

    A fix passes gradually from one block to the next, so that adding one fix makes nothing jump.
    """
    place = np.clip(clock * count - 0.5, 0, count - 1)
    return np.maximum(1 - np.abs(place - np.arange(count)[:, None]), 0)
