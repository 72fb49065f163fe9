"""The mean area of a class of animals, from areas that are each uncertain (Fleming et al. 2022).

This is the chi-squared inverse-Gaussian meta-analysis. For an animal of effective sample size N,

    estimate = true area * chi-squared(2 N) / (2 N),    true area ~ inverse Gaussian(mean, cv2)

where cv2 is the squared coefficient of variation between animals. Intervals are Student's t on the log scale.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import gammaincinv, gammaln, logsumexp, stdtrit

from .arrays import Floats

QUADRATURE_NODES = np.linspace(-8, 8, 65)  # standard deviations about the likeliest true area, on a log scale
CV2_BOUNDS = (1e-6, 1e9)
WIDEST = 1000  # the upper end of an interval over its lower


@dataclass(frozen=True)
class Mean:
    """The error is that of the mean's logarithm."""

    area: float
    cv: float  # between animals' true areas; 0 where AICc finds none
    error: float
    dof: float

    @property
    def interval(self) -> tuple[float, float]:
        """NaN for fewer than three animals, or where it would say nothing."""
        margin = stdtrit(self.dof, 0.975) * self.error
        factor = math.exp(margin) if self.dof >= 2 and 2 * margin < math.log(WIDEST) else math.nan
        return self.area / factor, self.area * factor


def mean_of(areas: dict[str, tuple[float, float]]) -> Mean:
    """From each animal's area and effective sample size N."""
    area, sizes = np.array(list(areas.values())).T
    count, pooled = len(area), float(np.average(area, weights=sizes))
    if count == 1:  # nothing shows how animals differ
        return Mean(pooled, math.nan, math.nan, math.nan)

    def cost(log_mean: float, log_cv2: float) -> float:
        return -_log_likelihood(area, sizes, math.exp(log_mean), math.exp(log_cv2))

    bounds = tuple(np.log(CV2_BOUNDS))
    start = [math.log(area.mean()), math.log(area.mean() * np.mean(1 / area) - 1 + 1 / sizes.mean())]
    best = minimize(lambda logs: cost(*logs), start, method="L-BFGS-B", bounds=[(None, None), bounds])
    log_mean = best.x[0]

    # Fitting the mean uses up some of the variation. The restricted likelihood gives it back.
    def restricted(log_cv2: float) -> float:
        return cost(log_mean, log_cv2) + math.log(_precisions(sizes, math.exp(log_cv2)).sum()) / 2

    cv2 = math.exp(minimize_scalar(restricted, bounds=bounds, method="bounded").x)
    penalty = 2 + 12 / (count - 3) - 4 / (count - 2) if count > 3 else 2  # AICc's, for one more parameter
    differ = 2 * (cost(math.log(pooled), bounds[0]) - best.fun) > penalty
    mean, precisions = math.exp(log_mean) if differ else pooled, _precisions(sizes, cv2)
    # The interval allows for variation even where AICc finds none, since few animals can hide it.
    error = math.sqrt(math.log1p(1 / precisions.sum()))
    return Mean(mean, math.sqrt(cv2) if differ else 0.0, error, count - 1)


def chi_squared_ends(size: float) -> Floats:
    """The ends of a 95 percent interval for an area of 1."""
    return gammaincinv(size, [0.025, 0.975]) / size


def size_of_interval(low: float, high: float) -> float:
    """The effective sample size whose chi-squared interval of 95 percent is as wide, on a log scale."""

    def ends(log_size: float) -> Floats:
        return np.log(chi_squared_ends(math.exp(log_size)))

    least, most = math.log(0.1), math.log(1e9)
    width = float(np.clip(math.log(high / low), np.ptp(ends(most)), np.ptp(ends(least))))
    return math.exp(brentq(lambda each: np.ptp(ends(each)) - width, least, most))


def _precisions(sizes: Floats, cv2: float) -> Floats:
    """One over the squared coefficient of variation of each animal's estimate."""
    return 1 / (cv2 + (1 + cv2) / sizes)


def _log_likelihood(area: Floats, sizes: Floats, mean: float, cv2: float) -> float:
    """The true areas are integrated out over their logarithms, on which the integrand is log-concave."""
    n, x = sizes[:, None], area[:, None] / mean
    # In units of the mean, the integrand's log is c - power u - falling e^-u - rising e^u.
    power, falling, rising = n + 0.5, n * x + 0.5 / cv2, 0.5 / cv2
    peak = 2 * falling / (power + np.sqrt(power**2 + 4 * rising * falling))
    width = (falling / peak + rising * peak) ** -0.5
    true = peak * np.exp(width * QUADRATURE_NODES)
    logs = n * (np.log(n * x / true) - x / true) - (true - 1) ** 2 / (2 * cv2 * true) - np.log(cv2 * true) / 2
    return float((logsumexp(logs, axis=1) + np.log(width[:, 0]) - gammaln(sizes)).sum())
