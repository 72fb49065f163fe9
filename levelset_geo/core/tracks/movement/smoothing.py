"""Where the animal really was at each fix, given a model and the fixes' errors."""

import numpy as np
from scipy.linalg import lapack

from ...arrays import Floats, Integers, Points
from .model import Movement
from .process import Filter, filter_of
from .track import SMALLEST_ERROR

TICK = 1e-4  # of the shortest time scale; the animal has not moved between fixes of one tick
TAIL = 5  # variances; a fix whose squared miss is larger gets an error that brings it back to this
TRUST = 5  # a class's stated error counts as much as this many of its fixes
MOST_CLASSES = 12
REVISIONS = 15


def true_positions(model: Movement, xy: Points, seconds: Floats, errors: Floats) -> tuple[Points, Floats]:
    """The expected position at each fix, and the variance that is left per axis. Times ascend."""
    tick = TICK * min(model.taus, default=1)
    ticks, time = np.unique(np.round((seconds - seconds[0]) / tick), return_inverse=True)
    band = filter_of(np.diff(ticks * tick, prepend=-np.inf), model.taus)
    errors2 = np.maximum(errors, SMALLEST_ERROR) ** 2
    variances, axes = np.linalg.eigh(model.covariance)
    positions, left = np.tile(model.mean, (len(xy), 1)), np.zeros(len(xy))
    for variance, axis in zip(variances, axes.T, strict=True):
        seen, own = (xy - model.mean) @ axis, float(axis @ model.within @ axis)
        shared = max(variance - own, 1e-9 * variance)
        precision = 1 / (errors2 + own)
        total = np.bincount(time, precision)
        path, doubt = _smoothed(band, np.bincount(time, precision * seen) / total, 1 / (total * shared))
        trust = own * precision  # in a fix's own departure from the position of its time
        positions += np.outer(path[time] + trust * (seen - path[time]), axis)
        left += ((1 - trust) ** 2 * shared * doubt[time] + trust * errors2) / 2
    return positions, left


def revised_errors(model: Movement, xy: Points, seconds: Floats, stated: Floats) -> Floats:
    """Errors that agree with the track, by expectation-maximisation. Times ascend.

    Stated errors are rough: Argos classes are often off by a factor of two, and have long tails. So each
    class gets its own scale, and a fix far off the track a larger error of its own. An error that is small
    beside the animal's steps cannot be judged, and stays as it is.
    """
    classes, scale2 = _classes(stated), np.maximum(stated, SMALLEST_ERROR) ** 2
    errors = stated
    for _ in range(REVISIONS):
        positions, left = true_positions(model, xy, seconds, errors)
        missed = ((xy - positions) ** 2).sum(axis=1) + 2 * left
        shares = np.minimum(missed / scale2, TAIL) / 2
        scale2 = scale2 * ((np.bincount(classes, shares) + TRUST) / (np.bincount(classes) + TRUST))[classes]
        before, errors = errors, np.sqrt(np.maximum(scale2, missed / TAIL))
        if np.allclose(errors, before, rtol=0.01, atol=SMALLEST_ERROR):
            break
    return errors


def _classes(errors: Floats) -> Integers:
    """Each stated error is a class if there are few, and else each doubling."""
    values, classes = np.unique(errors, return_inverse=True)
    if len(values) > MOST_CLASSES:
        _, classes = np.unique(np.floor(np.log2(np.maximum(errors, SMALLEST_ERROR))), return_inverse=True)
    return classes


def _smoothed(band: Filter, seen: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of the process, given that it was `seen` with `noise`.

    With K the inverse covariance of what was seen, they are seen - noise K seen and noise - noise^2 diag(K).
    """
    factor, failed = lapack.dpbtrf(band.with_noise(noise), lower=1)
    if failed:  # only where the noise is too small to matter
        return seen, noise
    solved = np.append(lapack.dpbtrs(factor, band.apply(seen), lower=1)[0], [0, 0])
    a, b = np.append(band.first[1:], 0), np.append(band.second[2:], [0, 0])[: len(seen)]
    pull = solved[:-2] - a * solved[1:-1] - b * solved[2:]
    z0, z1, z2 = np.pad(_inverse_band(factor), ((0, 0), (0, 2)))
    diagonal = (
        z0[:-2] + a * a * z0[1:-1] + b * b * z0[2:] - 2 * (a * z1[:-2] + b * z2[:-2] - a * b * z1[1:-1])
    )
    return seen - noise * pull, (noise - noise**2 * diagonal).clip(0, np.minimum(noise, 1))


def _inverse_band(factor: Floats) -> Floats:
    """The diagonal and the next two of a matrix's inverse Z, from its banded Cholesky factor.

    Z[i, j] + l1[i] Z[i+1, j] + l2[i] Z[i+2, j] is 1 / pivot[i] for j = i and 0 beyond (Takahashi's
    equations). With Z[i, i], Z[i, i+1] and Z[i, i+2] in a row for each i, that is a banded triangular system.
    """
    l1, l2 = factor[1:] / factor[0]
    system, known = np.zeros((5, 3 * len(l1))), np.zeros(3 * len(l1))
    system[1, 0::3], system[2, 0::3] = l1, l2
    system[2, 1::3], system[3, 1::3] = l1, l2
    system[2, 2::3], system[4, 2::3] = l1, l2
    known[0::3] = factor[0] ** -2
    return lapack.dtbtrs(system, known, uplo="L", trans="T", diag="U")[0].reshape(-1, 3).T
