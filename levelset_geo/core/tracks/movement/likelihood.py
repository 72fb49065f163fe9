"""The exact likelihood of a track, by one banded Cholesky factorisation for each axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ...arrays import Floats
from .process import Filter, filter_of
from .track import Track

THINNEST = 1e-9  # of the variance, added in every direction, so that a straight track has an area


class Value(NamedTuple):
    """The likelihood at one point, with the mean and covariance that go with it."""

    cost: float  # minus the log likelihood, up to a constant
    penalty: float  # the part of the cost that REML adds, for having estimated the mean
    mean: Floats
    covariance: Floats


class _Sums(NamedTuple):
    """Of generalised least squares with a correlation matrix R."""

    log_determinant: float
    information: float  # 1' R^-1 1
    mean: Floats
    scatter: Floats  # of the residuals, 2 by 2


@dataclass(frozen=True)
class Likelihood:
    """One model of one track, as a function of the logs of its time scales and of further parameters.

    Where errors are not given the covariance has a closed form, and a `noisy` model has one more
    parameter: the log of the noise's share of the variance. Given errors need the log of the variance
    (over the longest time scale, which alone is hard to tell from it), and that of any elongation.
    """

    track: Track
    scales: int
    elongated: bool = False
    noisy: bool = False

    @property
    def parameters(self) -> int:
        return 2 + self.scales + (3 if self.elongated else 1) + self.noisy

    def taus(self, point: Floats) -> list[float]:
        return sorted(map(math.exp, point[: self.scales]), reverse=True)

    def __call__(self, point: Floats, restricted: bool = False) -> Value:
        taus, rest = self.taus(point), point[self.scales :]
        band = filter_of(self.track.steps, taus)
        filtered = band.apply(self.track.columns)
        if self.track.variances is not None:
            return self._with_errors(band, filtered, self.track.variances, taus, rest, restricted)
        noise = math.exp(rest[0]) / self.track.counts if self.noisy else None
        sums, free = _sums(band, filtered, noise), len(self.track) - restricted
        (xx, xy), (_, yy) = (sums.scatter / free).tolist()
        mean_variance = (xx + yy) / 2
        if self.elongated:
            xx, yy = xx + THINNEST * mean_variance, yy + THINNEST * mean_variance
        else:
            xx, xy, yy = mean_variance, 0.0, mean_variance
        determinant = xx * yy - xy * xy
        log_size = math.log(determinant) / 2 if determinant > 0 else math.nan
        penalty = math.log(sums.information) - log_size
        cost = sums.log_determinant + len(self.track) * log_size + free + restricted * penalty
        return Value(cost, penalty, sums.mean, np.array([[xx, xy], [xy, yy]]))

    def _with_errors(
        self,
        band: Filter,
        filtered: Floats,
        errors2: Floats,
        taus: Sequence[float],
        rest: Floats,
        restricted: bool,
    ) -> Value:
        """Round errors leave the covariance's two axes independent, and their angle has a closed form."""
        size, stretch = math.exp(rest[0]) * max(taus, default=1), math.exp(rest[1]) if self.elongated else 1
        variances = np.array([size * stretch, size / stretch])
        along = _sums(band, filtered, errors2 / variances[0])
        across = _sums(band, filtered, errors2 / variances[1]) if self.elongated else along
        (xx, xy), (_, yy) = across.scatter / variances[1] - along.scatter / variances[0]
        angle = math.atan2(2 * xy, xx - yy) / 2
        axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        cost, penalty, mean = 0.0, 0.0, np.zeros(2)
        for axis, variance, sums in zip(axes, variances, (along, across), strict=True):
            squares = axis @ sums.scatter @ axis / variance
            cost += (sums.log_determinant + len(self.track) * math.log(variance) + squares) / 2
            penalty += math.log(sums.information / variance) / 2
            mean += axis * (axis @ sums.mean)
        return Value(cost + restricted * penalty, penalty, mean, axes.T * variances @ axes)


def _sums(band: Filter, filtered: Floats, noise: Floats | None) -> _Sums:
    """`filtered` holds the rows 1, x and y after the filter; `noise` adds to the diagonal of R."""
    if noise is None:
        pivots, lower, failed = lapack.dpttrf(band.variance, band.covariance)
        solved = lapack.dpttrs(pivots, lower, filtered.T)[0].T
    else:
        factor, failed = lapack.dpbtrf(band.with_noise(noise), lower=1, overwrite_ab=1)
        pivots = factor[0] ** 2
        filtered = solved = lapack.dtbtrs(factor, filtered.T, uplo="L")[0].T
    if failed:
        return _Sums(math.nan, math.nan, np.full(2, np.nan), np.full((2, 2), np.nan))
    products = np.einsum("in,jn->ij", filtered, solved)  # BLAS would round differently on more threads
    mean = products[0, 1:] / products[0, 0]
    scatter = products[1:, 1:] - mean[:, None] * products[0, 1:]
    return _Sums(float(np.log(pivots).sum()), float(products[0, 0]), mean, scatter)
