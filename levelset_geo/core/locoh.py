"""Local convex hulls (Getz and Wilmers 2004)."""

from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon

from ..errors import FitError
from .arrays import Floats, Points
from .estimate import Estimate, Sample
from .grid import Grid
from .hulls import highest, local_hulls
from .polygons import as_multipolygon


def fit(sample: Sample, **params: Any) -> Estimate:
    name = next((name for name in ("radius", "a") if name in params), "k")
    size = params.get(name, max(3, round(len(sample) ** 0.5)))
    if name == "k" and size > len(sample):
        raise FitError(f"k is {size}, but there are only {len(sample)} fixes.")
    return Locoh(sample, name, size)


class Locoh(Estimate):
    method = "locoh"

    def __init__(self, sample: Sample, name: str, size: float) -> None:
        super().__init__(sample, {name: size})
        n = len(sample)
        hulls, members, count, _ = local_hulls(sample.xy, sample.xy, name, size)
        area = shapely.area(hulls)
        order = np.lexsort((area, -count))
        order = order[area[order] > 0]
        self.hulls, self.heights = hulls[order], count[order] / (n * area[order])
        first = np.full(n, len(order) - 1)
        np.minimum.at(first, members[order], np.arange(len(order))[:, None])
        self.first = np.sort(first)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return tuple(shapely.total_bounds(self.hulls))

    def percent_on(self, grid: Grid) -> Floats:
        percent = 100 * np.searchsorted(self.first, np.arange(len(self.hulls))) / len(self.sample)
        return -highest(self.hulls, -percent, grid.centres(), -100.0).reshape(grid.shape)

    def _stop(self, level: float) -> int:
        return int(self.first[self.sample.needed(level) - 1]) + 1

    def _threshold(self, level: float) -> float:
        return float(self.heights[: self._stop(level)].min())

    def _isopleth(self, level: float) -> MultiPolygon:
        return as_multipolygon(shapely.union_all(self.hulls[: self._stop(level)]))

    def _level_set(self, threshold: float) -> MultiPolygon:
        return as_multipolygon(shapely.union_all(self.hulls[self.heights >= threshold]))

    def _density(self, xy: Points) -> Floats:
        return highest(self.hulls, self.heights, xy)
