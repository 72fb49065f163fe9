"""A fitted movement model."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ...arrays import Floats, Mask
from .process import correlation

NAMES = ("independent", "OU", "OUF")
Z = 1.959964  # of a 95 percent interval
# Effective sizes, and the share of each that gives 95 percent cover on simulated tracks.
SIZES, UPPER_SHARES = (5, 20, 100), (0.45, 0.6, 0.7)


@dataclass(frozen=True)
class Movement:
    """Position as a stationary Gaussian process. Units are metres and seconds; what a model lacks is NaN."""

    taus: tuple[float, ...]  # the time scales, longest first
    elongated: bool
    mean: Floats
    covariance: Floats  # 2 by 2, of the animal's true position
    within: Floats  # the part of that which lies among fixes of one time, such as one date
    dof_area: float  # the effective sample size for area
    crossings: float  # of the range, while tracked; a gap counts as one at most
    noise: float  # the standard deviation of location error, where the model had to estimate it, else 0
    errors: Floats | None  # of the fixes as given, revised where they are not all the same
    log_errors: dict[str, float]  # standard errors of the logs of tau_position, tau_velocity and speed
    outliers: Mask  # of the fixes as given: left out of the fit

    @property
    def name(self) -> str:
        """`independent`, `OU` or `OUF`."""
        return NAMES[len(self.taus)]

    @property
    def tau_position(self) -> float:
        """The time that one crossing of the range takes."""
        return self.taus[0] if self.taus else math.nan

    @property
    def tau_velocity(self) -> float:
        """How long the animal keeps its speed and direction."""
        return self.taus[1] if len(self.taus) == 2 else math.nan

    @property
    def speed(self) -> float:
        """The mean length of the model's velocity."""
        minor, major = np.linalg.eigvalsh(self.covariance)
        fastest2 = major / (self.tau_position * self.tau_velocity)
        return float(math.sqrt(2 / math.pi * fastest2) * special.ellipe(1 - minor / major))

    @property
    def usual_error(self) -> float:
        """The median location error per axis, given or estimated; NaN if the model has none."""
        return (self.noise or math.nan) if self.errors is None else float(np.median(self.errors))

    @property
    def resolution(self) -> float:
        """The location error per axis of the better fixes (their lower quartile); 0 if none was given."""
        return 0.0 if self.errors is None else float(np.quantile(self.errors, 0.25))

    @property
    def resolved_covariance(self) -> Floats:
        """The covariance, but no narrower in any direction than the `resolution`."""
        variances, axes = np.linalg.eigh(self.covariance)
        return (
            axes * np.maximum(variances, self.resolution**2) @ axes.T if self.resolution else self.covariance
        )

    def correlation(self, lags: ArrayLike) -> Floats:
        """The correlation of positions that are `lags` seconds apart."""
        return correlation(np.asarray(lags, dtype=float), self.taus)

    def semivariance(self, lags: ArrayLike) -> Floats:
        """Half the expected squared change of one coordinate of the true position."""
        return (
            np.trace(self.covariance) - np.trace(self.covariance - self.within) * self.correlation(lags)
        ) / 2

    def interval(self, quantity: str) -> tuple[float, float]:
        """The 95 percent interval of `tau_position`, `tau_velocity` or `speed`."""
        value, factor = getattr(self, quantity), math.exp(Z * self.log_errors[quantity])
        return value / factor, value * factor

    def area_interval(self, area: float) -> tuple[float, float]:
        """The 95 percent interval of an area that was estimated from this track."""
        return area_interval(area, self.dof_area)


def area_interval(area: float, size: float) -> tuple[float, float]:
    """The 95 percent interval of an area whose ratio to the truth is chi-squared, with 2 x `size` degrees.

    A track that saw too little of the range also overstates its own effective size, since its crossings
    look shorter than they are. So the upper end is that of a smaller sample.
    """
    sizes = size * np.array([1, np.interp(size, SIZES, UPPER_SHARES)])
    low, high = area * sizes / special.gammaincinv(sizes, [0.975, 0.025])
    return float(low), float(high)
