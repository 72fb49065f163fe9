"""Where a track spent its time, in coordinates of its own."""

from dataclasses import dataclass

import numpy as np
from shapely import Geometry

from ...arrays import Floats, Mask, Points
from ...tracks.outliers import is_near
from ...tracks.sample import Sample
from ..local_likelihood.cells import spread_repeats
from .pace import Pace, nearness

VAST = 1e6  # metres; the standard deviation of a coordinate
ROUNDING = 0.7  # kernels are rounder than the range by at most twice this, in the log of their aspect


@dataclass(frozen=True)
class PrincipalAxes:
    """Coordinates along a range's principal axes. The unit is about one standard deviation."""

    centre: Floats
    turn: Floats  # a rotation; its columns are the axes
    metres: Floats  # to the unit, along each axis
    spread: Floats  # the standard deviation along each axis, in units

    def from_metres(self, xy: Points) -> Points:
        return np.einsum("ni,ij->nj", xy - self.centre, self.turn / self.metres)

    def to_metres(self, points: Points) -> Points:
        return self.centre + np.einsum("nj,ij->ni", points, self.turn * self.metres)


@dataclass(frozen=True)
class Occupation:
    """The fixes in order of time. Any that have no time come last."""

    axes: PrincipalAxes
    points: Points
    shares: Floats  # of the time; they add up to 1
    clock: Floats  # for each fix with a time, the share that had passed
    pace: Pace

    @classmethod
    def of(cls, sample: Sample, support: Geometry | None = None) -> "Occupation":
        near = is_near(sample.xy, sample.weights)
        sample = spread_repeats(sample, near, support)  # or rounded coordinates would pass for haunts
        order = np.concatenate([sample.in_time_order, np.flatnonzero(~sample.timed)])
        xy, shares = sample.xy[order], sample.counts[order] / sample.size
        axes = _principal_axes(xy, shares, near[order])
        points, timed = axes.from_metres(xy), shares[: len(sample.in_time_order)]
        clock = (np.cumsum(timed) - timed / 2) / timed.sum()
        pace = Pace.of(points[: len(timed)], axes.spread, timed, clock)
        return cls(axes, points, shares, clock, pace)

    @property
    def fixes(self) -> float:
        """How many fixes of equal weight these are worth."""
        return 1 / float(np.square(self.shares).sum())


def is_vast(sample: Sample) -> bool:
    """Whether a long-run range would reach past what one flat map can hold, as an albatross's would."""
    return bool(
        sample.xy.var(axis=0).mean() > VAST**2 and sample.xy[is_near(sample.xy)].var(axis=0).mean() > VAST**2
    )


def _principal_axes(xy: Points, shares: Floats, near: Mask) -> PrincipalAxes:
    weights = shares * near
    for _ in range(3):
        centre = np.average(xy, axis=0, weights=weights)
        offsets = xy - centre
        variances, turn = np.linalg.eigh(np.einsum("n,ni,nj->ij", weights / weights.sum(), offsets, offsets))
        deviations = np.sqrt(np.maximum(variances, 1e-8 * variances[1] + 1e-6))
        weights = shares * nearness(np.square(np.einsum("ni,ij->nj", offsets, turn / deviations)).sum(axis=1))
    turn[:, 0] *= np.sign(np.linalg.det(turn))
    rounded = ROUNDING * np.tanh(np.log(deviations[1] / deviations[0]) / 2 / ROUNDING)
    spread = np.exp([-rounded, rounded])
    return PrincipalAxes(centre, turn, deviations / spread, spread)
