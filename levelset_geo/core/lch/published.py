"""The bias-corrected local convex hull estimator as Aaron (2021) gives it, and its k-nearest form."""

from functools import cached_property
from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon

from ...errors import FitError, InputError
from ..arrays import Floats, Mask, Points
from ..estimate import Estimate, Sample
from ..grid import Grid
from ..hulls.footprints import with_footprints
from ..hulls.limits import require_feasible
from ..hulls.painting import paint_polygon
from ..polygons import as_multipolygon, holds
from ..scatter import cells_at
from ..work import stage
from .balls import Balls
from .lattice import sampled
from .level_sets import LevelSets

MIN_FILL = 0.05
POSITIONS = 12  # distinct ones in a hull for the density, at least
OUTLINE_POSITIONS = 5  # and in a hull of the outline
RUNGS = (25, 50, 75, 90, 95, 99, 100)  # the levels at which `percent_on` is exact


def fit(sample: Sample, **params: Any) -> Estimate:
    """`params` has `radius` or `k`."""
    if "radius" in params and "support_k" in params:
        raise InputError("Give lch only one of radius and support_k; the radius draws the outline too.")
    if "k" in params:
        params.setdefault("support_k", min(params["k"], max(4, round(0.8 * len(sample) ** 0.5))))
    for name in ("radius", "k", "support_k"):
        if name in params:
            require_feasible(sample.xy, name, params[name])
    return PublishedEstimate(sample, params)


class PublishedEstimate(Estimate):
    """The density at x is N_o / ((n - N_b) |C|), for the hull C of the fixes near x.

    N_o of them are inside C and N_b on its boundary. Dividing by the hull's area, not the ball's, keeps
    it right at a hard edge. It is 0 where the hull is under `min_fill` of the ball, as at a lone nest.
    """

    method = "lch"

    def __init__(self, sample: Sample, params: dict[str, Any]) -> None:
        super().__init__(sample, params)
        self._balls = Balls(sample.xy, params.get("radius"), params.get("k", 0), POSITIONS)
        self._min_fill = params.get("min_fill", MIN_FILL)
        self._given = params.get("support")
        self._cut = params.get("cut", "estimated" if self._given is None else "none") == "estimated"
        self._thresholds: dict[float, float] = {}
        if self._given is not None and not holds(self._given, sample.xy).any():
            raise FitError("No fix is inside the support polygon; check that it is in the fixes' CRS.")
        if self._cut:  # the other forms of the density need nothing computed at the fixes
            self._sets  # noqa: B018

    @cached_property
    def support_estimate(self) -> MultiPolygon:
        """The union of the hulls rooted at all the fixes, not cut to any support polygon."""
        return self._sets.polygon(0.0)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        sets = self._sets
        used = sets.density > 0
        wider = self.params["k"] / self.params["support_k"] if "k" in self.params else 1
        margin = 0 if self._cut else np.sqrt(sets.reach[used, None] * wider)
        low = np.min(sets.xy[used] - margin, axis=0)
        high = np.max(sets.xy[used] + margin, axis=0)
        support = np.reshape(self.support_estimate.bounds, (2, 2))
        low, high = np.minimum(low, support[0]), np.maximum(high, support[1])
        if self._given is not None:
            low, high = np.maximum(low, self._given.bounds[:2]), np.minimum(high, self._given.bounds[2:])
        return float(low[0]), float(low[1]), float(high[0]), float(high[1])

    def density_on(self, grid: Grid) -> Floats:
        """Exact on small grids; on large ones, interpolated where the density changes least."""
        wanted = np.ones(grid.shape, dtype=bool)
        with stage(0, 0.2):
            if self._cut:
                wanted = paint_polygon(self.support_estimate, grid)
            if self._given is not None:
                wanted &= paint_polygon(self._given, grid)
        with stage(0.2, 1):
            return self._sampled(grid, wanted)

    def percent_on(self, grid: Grid) -> Floats:
        """Exact at the levels in RUNGS. Between them it is the percent of the fixes at a higher density."""
        low, high = np.full(grid.shape, 100.0), np.full(grid.shape, 100.0)
        for step in reversed(range(len(RUNGS))):
            with stage(0.9 - 0.9 * (step + 1) / len(RUNGS), 0.9 - 0.9 * step / len(RUNGS)):
                inside = paint_polygon(self.isopleth(RUNGS[step]), grid)
            low[inside], high[inside] = (RUNGS[step - 1] if step else 0) + 0.01, RUNGS[step] - 0.01
        with stage(0.9, 1):
            density = self._sampled(grid, low < 100)
        ascending = np.sort(np.repeat(self._sets.density, self._sets.weight))
        higher = len(ascending) - np.searchsorted(ascending, density, side="right")
        return np.clip(100 * higher / len(self.sample), low, high)

    @cached_property
    def _sets(self) -> LevelSets:
        sites, weight = self._balls.sites
        xy = sites.xy
        with stage(0, 0.8):
            found = self._balls.around(xy)
        density = self._balls.corrected(found, self._min_fill)
        hulls = found.hulls
        if "k" in self.params:
            with stage(0.8, 0.95):
                found = Balls(self.sample.xy, None, self.params["support_k"], OUTLINE_POSITIONS).around(xy)
            hulls = with_footprints(found.hulls, found.hulls.flat)
        if self._given is not None:
            allowed = holds(self._given, xy)
            density, weight = density * allowed, weight * allowed
        if not density.any():
            name = "k" if "k" in self.params else "radius"
            raise FitError(
                f"With {name}={self.params[name]:g} the density is zero at every fix: no hull has a fix "
                f"inside it and fills {self._min_fill:g} of its disc. Try another {name}, or leave it out."
            )
        return LevelSets(xy, weight, density, found.reach, hulls, self.params.get("hulls") != "all")

    def _sampled(self, grid: Grid, wanted: Mask) -> Floats:
        sets, peaks = self._sets, np.zeros(grid.shape)
        cell = cells_at(grid, sets.xy)
        np.maximum.at(peaks.reshape(-1), cell[cell >= 0], sets.density[cell >= 0])
        # As many evaluations as take a third of the work of the fit, or a fraction of a second.
        neighbours = self.params.get("k") or np.median(sets.density * sets.reach) * np.pi * len(self.sample)
        budget = max(len(self.sample) // 3, int(2.5e7 / (neighbours + 200)), 2000)
        return sampled(lambda xy: self._balls.density(xy, self._min_fill), grid, wanted, peaks, budget)

    def _threshold(self, level: float) -> float:
        if level not in self._thresholds:
            self._thresholds[level] = self._sets.highest_holding(self.sample.needed(level))
        return self._thresholds[level]

    def _isopleth(self, level: float) -> MultiPolygon:
        with stage(0, 0.7):
            threshold = self._threshold(level)
        with stage(0.7, 1):
            return self._level_set(threshold)

    def _level_set(self, threshold: float) -> MultiPolygon:
        polygon = self._sets.polygon(threshold) if threshold else self.support_estimate
        if self._given is None:
            return polygon
        return as_multipolygon(shapely.intersection(polygon, self._given))

    def _density(self, xy: Points) -> Floats:
        wanted = np.ones(len(xy), dtype=bool)
        if self._cut:
            wanted = holds(self.support_estimate, xy)
        if self._given is not None:
            wanted &= holds(self._given, xy)
        density = np.zeros(len(xy))
        density[wanted] = self._balls.density(xy[wanted], self._min_fill)
        return density
