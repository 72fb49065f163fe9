"""The bandwidth and weights that give autocorrelated fixes the least mean integrated squared error.

Both need sums over all pairs of fixes of a function of their lag. Each such function is written as a sum of
exponentials, whose sums over pairs are running sums, so that time is linear in the number of fixes.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import optimize
from scipy.linalg import lapack

from ...arrays import Floats
from ...tracks.movement import Movement
from ...tracks.movement.process import FORGOTTEN

TIME_SCALES = np.geomspace(2e-3, 2, 16)  # of the exponentials, in crossings
LAGS = np.append(0, np.geomspace(2e-4, 20, 200))  # in crossings; where the exponentials are fitted
SPELL = 0.05  # of the lag over which kernels part; fixes this close in time share one optimal weight
ROUNDS = 300


def bandwidth(model: Movement, seconds: Floats, weights: Floats) -> tuple[float, float]:
    """The kernel's covariance over the model's, and the factor by which the kernels' sum is too large.

    Times ascend, and weights sum to 1.
    """
    if model.taus:
        shares = np.array(
            [_dot(weights, 2 * _running(band, weights) - weights) for band in _bands(model, seconds)]
        )
        pairs, rho = shares @ _fitter(), model.correlation(LAGS * model.tau_position)
    else:
        at_once = np.bincount(np.unique(seconds, return_inverse=True)[1], weights)
        pairs, rho = np.array([_dot(at_once, at_once)]), np.ones(1)

    def error(log_h2: float) -> float:
        h2 = math.exp(log_h2)
        return float(pairs @ _overlap(rho, h2)) + 1 / (2 * (1 + h2)) - 2 / (2 + h2)

    h2 = math.exp(optimize.minimize_scalar(error, bounds=(-7, 1), options={"xatol": 1e-7}).x)
    return h2, 1 + h2 - float(pairs @ rho)


def optimal_weights(model: Movement, seconds: Floats) -> Floats:
    """The weights, summing to 1, that minimise the error with their bandwidth (Fleming et al. 2018)."""
    if not model.taus:
        _, time, counts = np.unique(seconds, return_inverse=True, return_counts=True)
        return 1 / (counts[time] * len(counts))
    h2, _ = bandwidth(model, seconds, np.full(len(seconds), 1 / len(seconds)))
    spells = (seconds - seconds[0]) // (SPELL * h2 * model.tau_position)
    _, spell, counts = np.unique(spells, return_inverse=True, return_counts=True)
    bands = list(_bands(model, np.bincount(spell, seconds - seconds[0]) / counts))
    for _ in range(2):
        factors = _fitter() @ _overlap(model.correlation(LAGS * model.tau_position), h2)
        weights = (_least_overlap(bands, factors) / counts)[spell]
        h2, _ = bandwidth(model, seconds, weights)
    return weights


def _least_overlap(bands: list[Floats], factors: Floats) -> Floats:
    """Minimise u'Ku / 2 - sum(u) over u >= 0 by accelerated projected gradients; scale u to sum to 1."""

    def times_k(u: Floats) -> Floats:
        terms = (_running(band, u) + _running(band, u, backwards=True) - u for band in bands)
        return sum((factor * term for factor, term in zip(factors, terms, strict=True)), np.zeros(len(u)))

    step = 1 / times_k(np.ones(bands[0].shape[1]))
    u = ahead = step
    for done in range(ROUNDS):
        before, u = u, (ahead + step * (1 - times_k(ahead))).clip(0)
        if np.abs(u - ahead).sum() < 1e-4 * u.sum():
            break
        ahead = u + done / (done + 3) * (u - before)
    return u / u.sum()


def _overlap(rho: Floats, h2: float) -> Floats:
    """How much more two kernels overlap, on average, than those of independent fixes."""
    return (1 / (1 - rho + h2) - 1 / (1 + h2)) / 2


@cache
def _fitter() -> Floats:
    """The matrix that turns a function's values at LAGS into the factors of the exponentials."""
    return np.linalg.pinv(np.exp(-LAGS[:, None] / TIME_SCALES))


def _bands(model: Movement, seconds: Floats) -> Iterator[Floats]:
    """For each exponential, the bidiagonal matrix whose inverse makes running sums that fade by it."""
    steps = np.diff(seconds) / model.tau_position
    for scale in TIME_SCALES:
        band = np.ones((2, len(seconds)), order="F")
        band[1, :-1] = -np.exp(-np.minimum(steps / scale, FORGOTTEN))
        yield band


def _running(band: Floats, values: Floats, backwards: bool = False) -> Floats:
    return lapack.dtbtrs(band, values, uplo="L", trans="T" if backwards else "N", diag="U")[0]


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("n,n", a, b))  # BLAS would round differently on more threads
