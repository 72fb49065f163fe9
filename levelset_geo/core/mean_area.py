"""The mean area of a class of animals, from areas that are each uncertain (Fleming et al. 2022).

An animal's estimate is its true area times a chi-squared variable over its 2 N degrees of freedom. True areas
follow an inverse Gaussian, whose squared coefficient of variation is called its spread here.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import gammaincinv, gammaln, logsumexp, stdtr, stdtrit

from .arrays import Floats

NODES = np.linspace(-8, 8, 65)  # standard deviations about the likeliest true area, on a log scale
SPREADS = (1e-6, 1e3)


@dataclass(frozen=True)
class Mean:
    """Errors are of the mean's logarithm."""

    area: float
    cv: float  # between animals' true areas; 0 where AICc finds none
    error: float
    own_error: float  # the part that the animals' own uncertainty would give alone
    freedom: float
    influence: dict[str, float]  # how far each animal pulls it

    @property
    def interval(self) -> tuple[float, float]:
        return _interval(self.area, self.error, self.freedom)


@dataclass(frozen=True)
class Ratio:
    value: float
    interval: tuple[float, float]
    p_value: float


def mean_of(areas: dict[str, tuple[float, float]]) -> Mean:
    """From each animal's area and effective sample size N."""
    area, sizes = np.array(list(areas.values())).T
    count, pooled = len(area), float(np.average(area, weights=sizes))
    if count == 1:  # nothing shows how animals differ
        return Mean(pooled, math.nan, math.nan, math.nan, math.nan, {})

    def cost(log_mean: float, log_spread: float) -> float:
        return -_log_likelihood(area, sizes, math.exp(log_mean), math.exp(log_spread))

    bounds = tuple(np.log(SPREADS))
    start = [math.log(area.mean()), math.log(area.var() / area.mean() ** 2 + 1 / sizes.mean())]
    best = minimize(lambda logs: cost(*logs), start, method="L-BFGS-B", bounds=[(None, None), bounds])
    log_mean = best.x[0]

    # Fitting the mean uses up some of the spread. The restricted likelihood gives it back.
    def restricted(log_spread: float) -> float:
        return cost(log_mean, log_spread) + math.log(_precisions(sizes, math.exp(log_spread)).sum()) / 2

    spread = math.exp(minimize_scalar(restricted, bounds=bounds, method="bounded").x)
    penalty = 2 + 12 / (count - 3) - 4 / (count - 2) if count > 3 else 2  # AICc's, for one more parameter
    differ = 2 * (cost(math.log(pooled), bounds[0]) - best.fun) > penalty
    mean, precisions = math.exp(log_mean) if differ else pooled, _precisions(sizes, spread)
    # The interval allows for the spread even where AICc finds none, since few animals can hide one.
    error, own_error = (math.sqrt(math.log1p(1 / each.sum())) for each in (precisions, sizes))
    influence = dict(zip(areas, (precisions * np.log(area / mean)).tolist(), strict=True))
    return Mean(mean, math.sqrt(spread) if differ else 0.0, error, own_error, count - 1, influence)


def ratio_of(one: Mean, other: Mean) -> Ratio:
    """Animals that are in both classes tie the means together, which makes the ratio surer."""
    value, both = one.area / other.area, sorted(one.influence.keys() & other.influence.keys())
    variance = one.error**2 + other.error**2
    freedom = variance**2 / (one.error**4 / one.freedom + other.error**4 / other.freedom)  # Welch's
    if len(both) > 2:
        a, b = (_standardised(mean.influence) for mean in (one, other))
        variance -= 2 * one.error * other.error * sum(a[animal] * b[animal] for animal in both)
        variance, freedom = (
            max(variance, one.own_error**2 + other.own_error**2),
            min(one.freedom, other.freedom),
        )
    error = math.sqrt(variance)
    return Ratio(
        value, _interval(value, error, freedom), float(2 * stdtr(freedom, -abs(math.log(value)) / error))
    )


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


def _interval(value: float, error: float, freedom: float) -> tuple[float, float]:
    factor = math.exp(min(50.0, stdtrit(freedom, 0.975) * error)) if math.isfinite(error) else math.nan
    return value / factor, value * factor


def _precisions(sizes: Floats, spread: float) -> Floats:
    """One over the squared coefficient of variation of each animal's estimate."""
    return 1 / (spread + (1 + spread) / sizes)


def _standardised(influence: dict[str, float]) -> dict[str, float]:
    values = np.array(list(influence.values()))
    values -= values.mean()
    return dict(zip(influence, (values / (np.linalg.norm(values) or 1)).tolist(), strict=True))


def _log_likelihood(area: Floats, sizes: Floats, mean: float, spread: float) -> float:
    """The true areas are integrated out over their logarithms, on which the integrand is log-concave."""
    n, x = sizes[:, None], area[:, None] / mean
    # In units of the mean, the integrand's log is c - power u - falling e^-u - rising e^u.
    power, falling, rising = n + 0.5, n * x + 0.5 / spread, 0.5 / spread
    peak = 2 * falling / (power + np.sqrt(power**2 + 4 * rising * falling))
    width = (falling / peak + rising * peak) ** -0.5
    true = peak * np.exp(width * NODES)
    logs = (
        n * (np.log(n * x / true) - x / true)
        - (true - 1) ** 2 / (2 * spread * true)
        - np.log(spread * true) / 2
    )
    return float((logsumexp(logs, axis=1) + np.log(width[:, 0]) - gammaln(sizes)).sum())
