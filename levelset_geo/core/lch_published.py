"""Aaron's bias-corrected local convex hull estimator."""

from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon

from .arrays import Floats, Points
from .estimate import Estimate, Sample
from .grid import Grid
from .hulls import local_hulls
from .polygons import as_multipolygon, holds


def fit(sample: Sample, **params: Any) -> Estimate:
    return Lch(sample, params)


class Lch(Estimate):
    method = "lch"

    def __init__(self, sample: Sample, params: dict[str, Any]) -> None:
        super().__init__(sample, params)
        self.rule = ("radius", params["radius"]) if "radius" in params else ("k", params["k"])
        self.outline = self.rule if "radius" in params else ("k", max(4, round(0.8 * len(sample) ** 0.5)))
        self.heights = self._plain(sample.xy)
        self.support = self._level_set(0.0)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return tuple(self.support.bounds)

    def percent_on(self, grid: Grid) -> Floats:
        density = self.density_on(grid)
        return 100 - 100 * np.searchsorted(np.sort(self.heights), density) / len(self.sample)

    def _plain(self, xy: Points) -> Floats:
        hulls, _, count, reach = local_hulls(self.sample.xy, xy, *self.rule)
        n, area, edge = len(self.sample), shapely.area(hulls), shapely.get_num_coordinates(hulls) - 1
        good = (area > 0) & (area >= self.params.get("min_fill", 0.05) * np.pi * reach**2) & (edge <= n / 2)
        return np.divide(count - edge, (n - edge) * area, out=np.zeros(len(xy)), where=good)

    def _threshold(self, level: float) -> float:
        return float(np.sort(self.heights)[-self.sample.needed(level)])

    def _level_set(self, threshold: float) -> MultiPolygon:
        kept = self.sample.xy[self.heights >= threshold]
        if len(kept) < 3:
            return MultiPolygon()
        union = shapely.union_all(local_hulls(kept, kept, *self.outline)[0])
        if "support" in self.params:
            union = union.intersection(self.params["support"])
        return as_multipolygon(union)

    def _density(self, xy: Points) -> Floats:
        inside = holds(self.support, xy)
        density = np.zeros(len(xy))
        if inside.any():
            density[inside] = self._plain(xy[inside])
        return density
