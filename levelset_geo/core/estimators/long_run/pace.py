"""How a track moves over fixed shares of its time, which hardly depends on the collar's schedule."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from ...arrays import Floats, Points

LAGS = 0.01 / 2.0 ** np.arange(6)  # shares of the track's time
LONG = 3  # of those; they alone judge evenness, since a slow collar has no shorter ones
SWEEPS = 16  # along the track
MAX_STARTS = 20_000  # fixes that begin a pair at each lag
FAR = 30.0  # squared standard deviations; a fix this far out counts half


@dataclass(frozen=True)
class Pace:
    crossings: float  # those of an Ornstein-Uhlenbeck walker who moves as far
    strides: Floats  # the covariance of the moves, each scaled to such a walker's
    evenness: float  # their mean length squared over their mean square; pi / 4 where they are Gaussian

    @classmethod
    def of(cls, points: Points, spread: Floats, shares: Floats, clock: Floats) -> "Pace":
        """From fixes in order of time, with their standard deviation along each axis."""
        weights = np.sqrt(shares * nearness(np.square(points / spread).sum(axis=1)))
        starts = np.arange(0, len(clock), -(-len(clock) // MAX_STARTS))
        # Each lag sweeps an octave, or all its pairs would jump together when it passed a whole step.
        swept = LAGS[:, None] * 2 ** (SWEEPS * clock[starts] % 1 - 0.5)
        ends = np.searchsorted(clock, clock[starts] + swept)
        lag, start = np.nonzero(ends < len(clock))
        first, last = starts[start], ends[lag, start]
        moves, lags = points[last] - points[first], clock[last] - clock[first]
        pairs = weights[first] * weights[last]
        pairs /= pairs.sum() + 1e-300
        most = 2 * shares.sum() ** 2 / np.square(shares).sum()  # the crossings of independent fixes
        crossings = _crossings(np.square(moves / spread).sum(axis=1) / 4, lags, pairs, most)
        moves /= np.sqrt(-np.expm1(-crossings * lags))[:, None]
        strides = np.einsum("n,ni,nj->ij", pairs, moves, moves) + 1e-9 * np.eye(2)
        lengths = np.hypot(*np.einsum("nj,ji->in", moves, np.linalg.cholesky(np.linalg.inv(strides))))
        count, total, squares = ((pairs * lengths**power)[lag < LONG].sum() for power in range(3))
        return cls(crossings, strides, float(total**2 / (count * squares + 1e-300)))


def nearness(squared: Floats) -> Floats:
    """A weight that fades from 1 to 0 around `FAR` squared standard deviations."""
    ratio = squared / FAR
    return 1 / (1 + ratio * ratio * ratio)


def _crossings(moved: Floats, lags: Floats, pairs: Floats, most: float) -> float:
    """The rate at which a variogram that levels off at 1 has the mean of `moved` at these lags."""

    def excess(crossings: float) -> float:
        return float((pairs * (-np.expm1(-crossings * lags) - moved)).sum())

    return float(most if excess(most) <= 0 else 1 if excess(1) >= 0 else brentq(excess, 1, most, rtol=1e-6))
