"""A bias-corrected interval for the Bhattacharyya affinity (BA) of two ranges (Winner et al. 2018).

For two Gaussians whose centres differ by d, and whose covariances have the mean S, the distance -log(BA) is

    D = d' S^-1 d / 8 + log(|S| / sqrt(|S1| |S2|)) / 2

Errors in the fitted centres and covariances make two ranges look more different than they are. The factor by
which they inflate D, and its variance, are found for the Gaussians, and applied to the ranges' distance.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaincinv

from .arrays import Floats

Z = 1.959964  # of a 95 percent interval


class FittedGaussian(NamedTuple):
    mean: Floats
    covariance: Floats
    dof_mean: float  # the effective sample sizes of each
    dof_area: float


def affinity_interval(affinity: float, one: FittedGaussian, other: FittedGaussian) -> tuple[float, float]:
    """The 95 percent interval, from an estimated `affinity` above 0. It is widened to hold that."""
    inflation, variance = _inflation_and_variance(one, other)
    distance = -math.log(affinity) / inflation
    shape = max(distance**2 / variance, 1e-9)  # half the degrees of freedom of a chi-squared distribution
    least, most = distance * gammaincinv(shape, [0.025, 0.975]) / shape
    # Near 0 that distribution's upper quantile collapses, and the normal one takes over.
    most = max(most, distance + Z * math.sqrt(variance))
    return min(math.exp(-most), affinity), math.exp(-least)


def _inflation_and_variance(one: FittedGaussian, other: FittedGaussian) -> tuple[float, float]:
    both, pooled = (one, other), (one.covariance + other.covariance) / 2
    inverse, apart = np.linalg.inv(pooled), one.mean - other.mean
    pull, of_centres = inverse @ apart, sum(each.covariance / each.dof_mean for each in both)
    logs = [np.linalg.slogdet(each)[1] for each in (pooled, one.covariance, other.covariance)]
    distance = apart @ pull / 8 + logs[0] / 2 - (logs[1] + logs[2]) / 4

    # The delta method. A track shows its range's shape far better than its size, so only the size varies.
    variance = pull @ of_centres @ pull / 16
    for each in both:
        slope = np.trace(inverse @ each.covariance) / 4 - 1 / 2 - pull @ each.covariance @ pull / 16
        variance += slope**2 / each.dof_area

    # Each covariance is taken for a Wishart matrix, and so is their mean, with the same variance.
    sizes = [max(each.dof_area, 2.0) for each in both]
    shares = [np.trace(inverse @ each.covariance) / 4 for each in both]
    size = max(1 / sum(share**2 / each for share, each in zip(shares, sizes, strict=True)), 4.0)
    of_means = (apart @ pull + np.trace(inverse @ of_centres)) * size / (size - 3) - apart @ pull
    bias = of_means / 8 + _log_determinant_bias(size) / 2 - sum(map(_log_determinant_bias, sizes)) / 4
    return 1 + max(float(bias), 0.0) / max(float(distance), 1e-12), max(float(variance), 1e-12)


def _log_determinant_bias(size: float) -> float:
    return float(digamma(size / 2) + digamma((size - 1) / 2) - 2 * math.log(size / 2))
