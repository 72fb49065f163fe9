"""A range's use of space in the form that overlap and habitat integrate over."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Points
from ...core.surfaces.scatter import cells_at, over_density
from ..geo.crs import Transform, approximate_transform, probes_over, quadratic_through
from ..geo.planes import Plane
from ..ranges import Range
from ..rasters.geotiff import Raster, rasterize
from ..rasters.grids import core_of

MOST_POSITION_ERROR = 1e-3  # of the core's width, at most: a nest may lie in a range a thousand times as wide
BEND = 0.02  # of a box's side; more than its edges bend between probes, where a quadratic moves it
EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)


class Placement(NamedTuple):
    """How a range gets into another plane, and a box there that holds its raster and its outlines."""

    transform: Transform
    bounds: tuple[float, ...]


@dataclass(frozen=True)
class UsePoints:
    """A range's density raster, and points that each carry the same share of it."""

    range_: Range
    raster: Raster
    xy: Points  # in the range's metres

    @classmethod
    def of(cls, range_: Range, count: int) -> "UsePoints":
        raster = rasterize(range_)
        xy = over_density(raster.values, raster.grid, range_.estimate.sample.evened().xy, count)
        return cls(range_, raster, xy)

    def density(self, xy: Points) -> Floats:
        cells = cells_at(self.raster.grid, xy)
        return np.where(cells < 0, 0, self.raster.values.take(cells)).astype(float)

    @cached_property
    def own_density(self) -> Floats:
        return self.density(self.xy)

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        return self.range_.bounds_with(self.raster.grid.bounds)

    @cached_property
    def _most_error(self) -> float:
        return MOST_POSITION_ERROR * core_of(self.range_).area ** 0.5

    @cached_property
    def _probes(self) -> Points:
        """In the fixes' CRS."""
        with np.errstate(all="ignore"):
            return self.range_.plane.to_source(probes_over(self.bounds))

    def transform_through(self, onward: Transform) -> Transform:
        """For many points of the raster or the outlines: to the fixes' CRS, and `onward` from there."""
        return approximate_transform(
            lambda xy: onward(self.range_.plane.to_source(xy)), self.bounds, self._most_error
        )

    def placed_in(self, plane: Plane) -> Placement:
        """Likewise, to another group's plane."""
        if plane.projection == self.range_.plane.projection:
            return Placement(np.asarray, self.bounds)
        with np.errstate(all="ignore"):
            known = plane.to_metres(self._probes)
        if not (transform := quadratic_through(known, self.bounds, self._most_error)):
            return Placement(self.transform_through(plane.to_metres), EVERYWHERE)
        low, high = known.min(axis=0), known.max(axis=0)
        margin = BEND * (high - low).max()
        return Placement(transform, (*low - margin, *high + margin))
