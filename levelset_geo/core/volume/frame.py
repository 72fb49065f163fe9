"""The coordinates in which a volume is estimated: height is stretched until it counts like distance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ...references import Statement
from ..arrays import Floats, Points
from ..surfaces.scatter import IRRATIONAL_STEPS
from ..tracks.outliers import without_far
from ..tracks.sample import Sample
from ..tracks.spacing import Axes, thinned
from .limits import Limits

MAP_AXES = Axes(np.zeros(2), np.array([1.0, 0.0]))
MOST_FIXES, PROBES = 3000, 400  # that choose a stretch, and whose balls are measured
STRETCHES = 2 ** np.arange(-3, 3.1, 0.5)  # the candidates
SCORED_QUANTILES = (
    0.5,
    0.95,
)  # the quantiles between which balls count, so that neither a nest nor far fixes decide
SOFTMAX_TEMPERATURE = (
    0.01  # of the balls' volume; stretches that differ by less are averaged, so the choice cannot jump
)
BY_BALLS = Statement("chosen to minimise the volume of the spheres that held each fix's nearest neighbours")


@dataclass(frozen=True)
class Frame:
    axes: Axes
    z_scale: float  # the horizontal metres that count like one metre of height

    @classmethod
    def of(cls, sample: Sample, given: dict[str, Any], axes: Axes | None = None) -> "Frame":
        """On the fixes' own axes, unless others are given."""
        own = Axes.of(without_far(sample.xy))
        return cls(axes or own, given.get("z_scale") or chosen_scale(sample, own))

    def from_map(self, xyz: Points) -> Points:
        return np.column_stack([self.axes.from_map(xyz[:, :2]), xyz[:, 2] * self.z_scale])

    def to_map(self, points: Points) -> Points:
        return np.column_stack([self.axes.to_map(points[:, :2]), points[:, 2] / self.z_scale])

    def placed(self, sample: Sample) -> Sample:
        """The sample with three coordinates in `xy`, for the code that serves any dimension."""
        return sample.at(self.from_map(sample.xyz))


def chosen_scale(sample: Sample, axes: Axes) -> float:
    """The ratio of the spreads across the map and in height, corrected to follow layers and columns."""
    points = Frame(axes, 1.0).from_map(thinned(sample.evened().xyz, MOST_FIXES))
    whole = np.ptp(Frame(axes, 1.0).from_map(sample.xyz), axis=0)
    spread = np.ptp(np.quantile(points, [0.05, 0.95], axis=0), axis=0)
    spread = np.where(spread > 1e-6 * whole, spread, whole)
    start = np.sqrt(spread[0] * spread[1]) / spread[2]
    return float(start * best_stretch(points * [1, 1, start], (-1 / 3, -1 / 3, 2 / 3)))


def best_stretch(points: Points, powers: tuple[float, ...]) -> float:
    """The s at which the balls of n^(2/3) neighbours are smallest, once each axis is times s^power.

    The powers sum to 0, so volumes stay. A ball of the wrong shape takes in empty space, and so is larger.
    """
    probes, k = thinned(points, PROBES), min(len(points) - 1, max(4, round(len(points) ** (2 / 3))))
    low, high = (round(share * len(probes)) for share in SCORED_QUANTILES)
    volumes = np.empty(len(STRETCHES))  # the mean of their logarithms
    for place, factors in enumerate(STRETCHES[:, None] ** powers):
        squared = np.partition(cdist(probes * factors, points * factors, "sqeuclidean"), k)[:, k]
        outer = np.sort(squared)[low:high]
        volumes[place] = 1.5 * np.log(outer[outer > 0]).mean() if outer.any() else 0
    return float(np.exp(softmax(-volumes / SOFTMAX_TEMPERATURE) @ np.log(STRETCHES)))


def spread_rounded_heights(sample: Sample, limits: Limits) -> Sample:
    """Lay repeated heights out evenly over the step that they were rounded to, or they would make sheets."""
    heights = sample.xyz[:, 2]
    distinct, which, repeats = np.unique(heights, return_inverse=True, return_counts=True)
    if len(distinct) == len(heights):
        return sample
    offsets = (np.arange(len(heights)) * IRRATIONAL_STEPS[0]) % 1 - 0.5
    offsets *= _step(distinct, repeats) * (repeats[which] > 1)
    low, high = limits.at(sample.xy)
    offsets[(heights + offsets < low) | (heights + offsets > high)] *= -1
    return replace(sample, heights=(heights + offsets).clip(low, high))


def _step(distinct: Floats, repeats: Floats) -> float:
    """The usual gap between the heights that are common."""
    return float(np.median(np.diff(distinct).repeat(np.minimum(repeats[1:], repeats[:-1]))))
