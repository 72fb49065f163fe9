"""The adaptive density as an estimate: its values anywhere, and its level sets."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from ....errors import FitError
from ....references import AARON, LOADER, Statement
from ...arrays import Floats, Mask, Points, first_at_position
from ...estimate import Estimate, PlanarEstimate, Selection
from ...hulls.painting import paint_polygon
from ...surfaces.clipping import clip_polygon
from ...surfaces.grid import Grid
from ...surfaces.polygons import as_multipolygon, count_holes, holds
from ...surfaces.thresholds import AveragedThresholds
from ...tracks.sample import Sample
from ...work import in_parallel
from .bandwidths import candidates
from .density import Density, InterpolatedDensity, adaptive_density
from .surface import LOG_FLOOR

HELD_OUT = Statement("chosen on held-out blocks of time")
UNTIMED = Statement("since fixes without times are taken as independent")


def fit(sample: Sample, smoothing: float | None = None, support: Geometry | None = None) -> Estimate:
    """The local likelihood density estimate (Loader 1996), with a boundary correction after Aaron (2021).

    In each window, with kernel K and usable area S, the log intensity is the quadratic q that maximises

        sum_i K(X_i) q(X_i) - integral over S of K(x) exp(q(x)) dx.

    `smoothing` is the number of fixes that count as one independent fix. If it is omitted, it is chosen by
    cross-validation on blocks of time.
    """
    if first_at_position(sample.xy).sum() < 3:
        raise FitError("The fixes are on fewer than 3 positions.")
    density, mesh = adaptive_density(sample, smoothing, support)
    params: dict[str, Any] = {"smoothing": density.smoothing} | (
        {} if support is None else {"support": support}
    )
    chosen = {} if smoothing else {"smoothing": UNTIMED if density.scores is None else HELD_OUT}
    return LocalLikelihoodEstimate(
        sample, params, chosen, density, InterpolatedDensity.of(density, sample, mesh).bounds
    )


class LocalLikelihoodEstimate(PlanarEstimate):
    """Its density is interpolated between the cells of a quadtree, and is 0 outside any support."""

    method, form, title = "lch", "adaptive", "Local likelihood with hull edges"

    def __init__(
        self,
        sample: Sample,
        params: dict[str, Any],
        chosen: dict[str, Statement],
        density: Density,
        bounds: Floats,
    ) -> None:
        super().__init__(sample, params, chosen)
        self.support_estimate = density.support
        self._scores, self._fitted, self._bounds = density.scores, density, bounds

    @property
    def _surface(self) -> InterpolatedDensity:
        return InterpolatedDensity.of(self._fitted, self.sample)

    def statement(self) -> Statement:
        return Statement(
            f"its local-likelihood estimator with hull edges. This fits a log-quadratic density in windows "
            f"({LOADER}) whose size it chooses place by place, and at hard edges counts only the area "
            f"within local hulls of the fixes (after {AARON})",
            (LOADER, AARON),
        )

    def _refit(self, sample: Sample) -> Estimate:
        return fit(sample, self.params["smoothing"], self.support)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        west, south, east, north = self._bounds.ravel().tolist()
        return west, south, east, north

    def density_on(self, grid: Grid) -> Floats:
        return _from_log(self._log_on(grid))

    def percent_on(self, grid: Grid) -> Floats:
        return self._thresholds.levels_of_logs(self._log_on(grid))

    def selections(self) -> tuple[Selection, ...]:
        if not self.chosen:
            return ()
        scores = {} if self._scores is None else {"score": self._scores}
        values = (
            candidates(self.sample) if self._scores is None else 2.0 ** np.arange(len(self._scores))
        ).tolist()
        ranges = in_parallel(lambda value: fit(self.sample, value, self.support).isopleth(95), values)
        columns = {
            **scores,
            "area_km2": shapely.area(ranges) / 1e6,
            "holes": np.array([count_holes(polygon) for polygon in ranges]),
        }
        return (Selection("smoothing", np.array(values), self.params["smoothing"], columns),)

    def _density(self, xy: Points) -> Floats:
        return _from_log(self._log_at(xy, lambda polygon: holds(polygon, xy)))

    def _log_on(self, grid: Grid) -> Floats:
        return self._log_at(grid.centres(), lambda polygon: paint_polygon(polygon, grid).ravel()).reshape(
            grid.shape
        )

    def _log_at(self, xy: Points, inside: Callable[[Geometry], Mask]) -> Floats:
        log = np.full(len(xy), LOG_FLOOR)
        within = inside(self.support_estimate)
        beyond = ~within if self.support is None else ~within & inside(self.support)
        log[within], log[beyond] = (
            self._surface.mesh.at(self._surface.within, xy[within]),
            self._surface.mesh.at(self._surface.beyond, xy[beyond]),
        )
        return log

    @property
    def _thresholds(self) -> AveragedThresholds:
        return self._surface.thresholds

    def _level_set(self, threshold: float) -> MultiPolygon:
        log, surface = np.log(threshold) if threshold > 0 else LOG_FLOOR, self._surface
        height = 0.01 + np.arcsinh(max(0, log - self._thresholds.fixes.densities[-1]))
        inset = 1e-3 * surface.mesh.cells.area.min() ** 0.5 * height
        within = clip_polygon(surface.mesh.above(surface.within, log), self.support_estimate, inset)
        beyond = clip_polygon(surface.mesh.above(surface.beyond, log), self.support, inset)
        return MultiPolygon([part for part in as_multipolygon(within | beyond).geoms if self._visited(part)])

    def _visited(self, part: Geometry) -> bool:
        """As in the published form, each part of a level set holds a fix."""
        xy, (west, _, east, _) = self.sample.xy, part.bounds
        beside = xy[bisect_left(xy[:, 0], west) : bisect_right(xy[:, 0], east)]
        return bool(holds(part, beside[::100]).any() or holds(part, beside).any())


def _from_log(log: Floats) -> Floats:
    return np.where(log > LOG_FLOOR + 1, np.exp(log), 0.0)
