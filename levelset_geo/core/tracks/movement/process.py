"""Stationary Gaussian processes of variance 1, named by their time scales (Fleming et al. 2014).

No time scale gives independent positions, one the OU process, and two the OUF process, with a velocity.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats

FORGOTTEN = 50  # time scales; longer lags are cut to this, which keeps exponentials from underflowing


class Filter(NamedTuple):
    """``y[i] = x[i] - first[i] x[i-1] - second[i] x[i-2]`` is correlated with its neighbours alone."""

    first: Floats
    second: Floats
    variance: Floats  # of y[i]
    covariance: Floats  # of y[i] and y[i+1]

    def apply(self, x: Floats) -> Floats:
        """Filter along the last axis."""
        y = x.copy()
        y[..., 1:] -= self.first[1:] * x[..., :-1]
        y[..., 2:] -= self.second[2:] * x[..., :-2]
        return y

    def with_noise(self, noise: Floats) -> Floats:
        """The diagonal of y's covariance, and the two below it, if x has independent noise too."""
        diagonals = np.zeros((3, len(noise)), order="F")
        once, twice = self.first[1:] * noise[:-1], self.second[2:] * noise[:-2]
        diagonals[0] = self.variance + noise
        diagonals[0, 1:] += self.first[1:] * once
        diagonals[0, 2:] += self.second[2:] * twice
        diagonals[1, :-1] = self.covariance - once
        diagonals[1, 1:-1] += self.first[1:-1] * twice
        diagonals[2, :-2] = -twice
        return diagonals


def correlation(lags: Floats, taus: Sequence[float]) -> Floats:
    """The correlation of positions that are `lags` seconds apart."""
    if not taus:
        return (lags == 0).astype(float)
    lags = np.minimum(np.abs(lags), FORGOTTEN * max(taus))
    decay = np.exp(-lags / max(taus))
    return decay if len(taus) == 1 else decay * (1 + _coasting(lags, max(taus), min(taus)) / max(taus))


def filter_of(steps: Floats, taus: Sequence[float]) -> Filter:
    """The filter for the seconds before each fix, which are positive, and infinite for the first."""
    zeros = np.zeros(len(steps))
    if not taus:
        return Filter(zeros, zeros, zeros + 1, zeros[1:])
    p, v = max(taus), min(taus)
    steps = np.minimum(steps, FORGOTTEN * p)
    lost = -np.expm1(steps / -p)
    decay = 1 - lost
    renewed = lost * (1 + decay)
    if len(taus) == 1:
        return Filter(decay, zeros, renewed, zeros[1:])

    # Over a step, (position, velocity) is multiplied by a matrix F and gains noise of covariance Q.
    # These forms of their entries keep their digits where a step is far shorter than v.
    coast, speed2, friction = _coasting(steps, p, v), 1 / (p * v), 1 / p + 1 / v
    kept = 1 - coast * (1 / v - 1 / p)
    f12 = decay * coast
    f12_2 = f12 * f12
    q11 = renewed - f12 * decay * (2 / p) - f12_2 * (friction / p)
    q12 = f12_2 * (speed2 * friction)
    gain = kept / coast - 1 / p  # F22 / F12: the velocity that the end of a step implies
    q22 = speed2 * (1 - f12_2 * (gain * gain + speed2))
    shared = q12 - gain * q11
    unexplained = q22 - gain * (q12 + shared)

    first, second, variance = decay + f12 / p, zeros, q11
    first[1:] += f12[1:] * gain[:-1]
    second[1:] = -f12[1:] * (decay * kept / coast)[:-1]
    variance[1:] += f12_2[1:] * unexplained[:-1]
    return Filter(first, second, variance, f12[1:] * shared[:-1])


def _coasting(lags: Floats, p: float, v: float) -> Floats:
    """The integral of exp(-t (1/v - 1/p)) up to each lag."""
    rate = 1 / v - 1 / p
    return np.expm1(lags * -rate) / -rate if rate * p > 1e-12 else lags
