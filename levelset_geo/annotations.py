"""The types of the public functions' parameters."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from geopandas import GeoDataFrame, GeoSeries
from numpy.typing import ArrayLike
from pandas import DataFrame
from pyproj import CRS
from shapely import Geometry

from .habitat_layers import HabitatLayer


class Trajectories(Protocol):
    """A trajectory of MovingPandas, or a collection of them."""

    def to_point_gdf(self) -> GeoDataFrame: ...


class DataArray(Protocol):
    """A raster as xarray holds it."""

    @property
    def coords(self) -> Any: ...


Location: TypeAlias = str | os.PathLike[str]  # of a file or a folder
FixSource: TypeAlias = Location | Iterable[Location] | DataFrame | GeoSeries | Trajectories | ArrayLike
Column: TypeAlias = str | ArrayLike  # its name, or a value for each fix
CrsLike: TypeAlias = str | int | CRS
Polygons: TypeAlias = Location | GeoDataFrame | GeoSeries | Geometry
Raster: TypeAlias = Location | DataArray
ContextLayer: TypeAlias = Polygons | HabitatLayer  # under a map; a path may be a raster's
Context: TypeAlias = ContextLayer | Sequence[ContextLayer] | Mapping[str, ContextLayer]
OneHabitatLayer: TypeAlias = Raster | Polygons | HabitatLayer
HabitatLayers: TypeAlias = OneHabitatLayer | Sequence[OneHabitatLayer] | Mapping[str, OneHabitatLayer]
Animals: TypeAlias = str | int | Iterable[str | int]
Classes: TypeAlias = str | Mapping[Any, Any]  # a column, or the class of each animal by its id
