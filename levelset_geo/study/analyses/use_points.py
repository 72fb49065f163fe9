"""A range's use of space in the form that overlap and habitat integrate over."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Floats, Points
from ...core.surfaces.scatter import cells_at, over_density
from ..geo.crs import Transform, approximate_transform
from ..geo.planes import Plane
from ..ranges import Range
from ..rasters.geotiff import Raster, rasterize
from ..rasters.grids import core_of

MOST_POSITION_ERROR = 1e-3  # of the core's width, at most: a nest may lie in a range a thousand times as wide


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
    def _bounds(self) -> tuple[float, ...]:
        return self.range_.bounds_with(self.raster.grid.bounds)

    def transform_through(self, onward: Transform) -> Transform:
        """For many points of the raster or the outlines: to the fixes' CRS, and `onward` from there."""
        most_error = MOST_POSITION_ERROR * core_of(self.range_).area ** 0.5
        return approximate_transform(
            lambda xy: onward(self.range_.plane.to_source(xy)), self._bounds, most_error
        )

    def transform_to(self, plane: Plane) -> Transform:
        """Likewise, to another group's plane."""
        return (
            np.asarray
            if plane.projection == self.range_.plane.projection
            else self.transform_through(plane.to_metres)
        )
