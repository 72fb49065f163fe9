"""An estimate whose isopleths are calibrated to hold future use. `heldout.predictive` makes it."""

import math

import numpy as np
import shapely
from scipy import ndimage
from shapely import MultiPolygon

from ...errors import InputError
from ..arrays import Floats, Points
from ..estimate import Estimate, Selection
from ..grid import Grid
from ..polygons import holds


class PredictiveEstimate(Estimate):
    """Isopleths and volume are predictive. Density and level sets stay those of the use observed."""

    def __init__(
        self, observed: Estimate, isopleths: dict[float, MultiPolygon], heldout: dict[float, float]
    ) -> None:
        super().__init__(observed.sample, observed.params)
        self.method = observed.method
        self.observed = observed
        self.heldout = heldout
        self._isopleths = isopleths

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return tuple(shapely.total_bounds([shapely.box(*self.observed.bounds), *self._isopleths.values()]))

    def selections(self) -> tuple[Selection, ...]:
        return self.observed.selections()

    def density_on(self, grid: Grid) -> Floats:
        return self.observed.density_on(grid)

    def percent_on(self, grid: Grid) -> Floats:
        """Exact at the calibrated levels, and interpolated by distance between their outlines."""
        percent = np.full(grid.shape, 100.0)
        centres = grid.centres()
        below, inner = 0.0, np.zeros(grid.shape, dtype=bool)
        for level, polygon in sorted(self._isopleths.items()):
            inside = holds(polygon, centres).reshape(grid.shape)
            depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
            ring = inside & ~inner
            beyond = ndimage.distance_transform_edt(~inner) if inner.any() else depth.max() + 1 - depth
            percent[ring] = below + (level - below) * beyond[ring] / (beyond[ring] + depth[ring])
            below, inner = level, inside
        return percent

    def _isopleth(self, level: float) -> MultiPolygon:
        levels = ", ".join(f"{known:g}" for known in sorted(self._isopleths))
        raise InputError(f"These predictive ranges are calibrated for {levels}; add {level:g} to the levels.")

    def _threshold(self, level: float) -> float:
        return math.nan  # a grown outline follows no one density

    def _level_set(self, threshold: float) -> MultiPolygon:
        return self.observed.level_set(threshold)

    def _density(self, xy: Points) -> Floats:
        return self.observed.density(xy)


def observed(estimate: Estimate) -> Estimate:
    """The estimate of the use observed: itself, unless it is predictive."""
    return estimate.observed if isinstance(estimate, PredictiveEstimate) else estimate
