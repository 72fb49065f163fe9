"""What a study needs to know of the fixes' coordinate reference system (CRS)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Points

# Takes and returns an (n, 2) array, x or longitude first, with NaN or infinity where it fails.
# It is called a few times for each group, and only from the thread that runs the study.
Transform = Callable[[Points], Points]


@dataclass(frozen=True)
class Crs:
    """A CRS as plain facts and two functions. The caller's own GIS library supplies them."""

    metres_per_unit: float | None  # None where coordinates are angles
    metric_wkt: str | None = None  # a projected CRS with its unit changed to metres, for rasters
    to_lonlat: Transform | None = None  # to WGS 84 degrees; None if it is that, or not on the Earth
    from_lonlat: Transform | None = None

    @property
    def is_geographic(self) -> bool:
        return self.metres_per_unit is None

    @property
    def is_local(self) -> bool:
        """Whether coordinates are plain lengths, with no place on the Earth."""
        return not self.is_geographic and self.to_lonlat is None

    def lonlat(self, xy: Points) -> Points:
        return xy if self.to_lonlat is None or not len(xy) else np.asarray(self.to_lonlat(xy))

    def source(self, lonlat: Points) -> Points:
        if self.from_lonlat is None or not len(lonlat):
            return lonlat
        return np.asarray(self.from_lonlat(lonlat))


LONLAT = Crs(None)
LOCAL = Crs(1.0)
