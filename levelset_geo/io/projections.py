"""From pyproj's coordinate systems, and layers in them, to what a study takes."""

import os
import threading
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pyogrio.errors
import pyproj
import shapely
from shapely import Geometry

from ..core.arrays import Points
from ..errors import InputError
from ..study.geo.crs import LOCAL, LONLAT, Crs, Transform
from ..study.geo.reprojection import repaired
from ..study.geo.support import reproject_near_fixes, require_one_side_of_shore
from .offline import layers_offline, require_no_fetching

WGS84 = "EPSG:4326"
_NETWORK_SETTING = threading.Lock()


def describe_crs(crs: pyproj.CRS | None) -> Crs:
    """A pyproj CRS as the `Crs` that a study takes. None stands for plain metres."""
    if crs is None:
        return LOCAL
    crs = crs.to_2d()
    if crs.equals(WGS84, ignore_axis_order=True):
        return LONLAT
    unit = crs.axis_info[0].unit_conversion_factor
    if crs.is_engineering:
        return Crs(unit)
    if not (crs.is_geographic or crs.is_projected):
        raise InputError(f"{crs.name} is not a CRS for maps. Give fixes in lon/lat or a projected CRS.")
    there, back = transform(crs, WGS84), transform(WGS84, crs)
    if crs.is_geographic:
        return Crs(None, None, there, back)
    return Crs(unit, (crs if unit == 1 else _in_metres(crs)).to_wkt(), there, back)


def output_crs(crs: Any) -> pyproj.CRS:
    """The CRS that a user asks results to be in."""
    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError as error:
        raise InputError(
            f"The CRS {str(crs)[:80]!r} is not known. Give a code such as EPSG:32617."
        ) from error


def transform(source: Any, target: Any) -> Transform:
    """A transformation between two CRSs, by the datum grids on this computer. It can be pickled."""
    way = partial(_offline, pyproj.CRS(source).to_wkt(), pyproj.CRS(target).to_wkt())
    try:
        way(np.empty((0, 2)))
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"Cannot convert between the coordinate systems: {error}") from error
    return way


def reproject_layer(layer: geopandas.GeoDataFrame, crs: Any) -> geopandas.GeoDataFrame:
    """A layer in another CRS. Use it in place of ``to_crs``, which may go over the network."""
    return layer.set_geometry(
        shapely.transform(layer.geometry.to_numpy(), transform(layer.crs, crs)), crs=crs
    )


def _offline(source: str, target: str, xy: Points) -> Points:
    """conda sets PROJ_NETWORK=ON, and PROJ then asks a server for the grid under the fixes.

    pyproj's setting holds for this thread and for new ones, so it is off only while this one converts.
    """
    with _NETWORK_SETTING:
        before = pyproj.network.is_network_enabled()
        try:
            pyproj.network.set_network_enabled(False)
            return np.column_stack(_transformer(source, target).transform(xy[:, 0], xy[:, 1]))
        finally:
            pyproj.network.set_network_enabled(before)


@lru_cache
def _transformer(source: str, target: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


def _in_metres(crs: pyproj.CRS) -> pyproj.CRS:
    definition = crs.to_json_dict()
    projected = definition.get("source_crs", definition)
    projected.pop("id", None)
    projected["name"] += ", in metres"
    for axis in projected["coordinate_system"]["axis"]:
        axis["unit"] = "metre"
    return pyproj.CRS.from_json_dict(definition)


def support_polygon(support: Any, crs: pyproj.CRS | None, xy: Points, name: str = "support") -> Geometry:
    """A polygon, a layer of polygons or a file of them, as one polygon in the CRS of the fixes `xy`."""
    if isinstance(support, str | os.PathLike):
        support = _support_layer(support, name)
    if not isinstance(support, geopandas.GeoDataFrame | geopandas.GeoSeries):
        return support
    parts = shapely.get_parts(shapely.get_parts(support.geometry.to_numpy()))
    parts = parts[shapely.get_dimensions(parts) == 2]
    if not len(parts):
        raise InputError(f"The {name} layer holds no polygon.")
    is_in_place = support.crs is None or support.crs == crs
    if not is_in_place and crs is None:
        raise InputError(f"The {name} layer has a CRS and the fixes have none. Give the fixes' CRS.")
    places = xy if is_in_place else transform(crs, support.crs)(xy)
    if isinstance(support, geopandas.GeoDataFrame):
        fields = support.drop(columns=support.geometry.name).items()
        require_one_side_of_shore(support.geometry.to_numpy(), fields, places, name)
    polygon = repaired(shapely.force_2d(shapely.multipolygons(parts)))
    if is_in_place:
        return polygon
    unit = None if support.crs.is_geographic else support.crs.axis_info[0].unit_conversion_factor
    return reproject_near_fixes(polygon, places, unit, transform(support.crs, crs), name)


def gdal_path(path: str | os.PathLike[str]) -> str:
    """pyogrio takes a path with "!" in it for an archive, but leaves GDAL's own form of it alone."""
    name = str(Path(path).absolute())
    return f"/vsisubfile/0,{name}" if "!" in name else name


def read_layer(path: str | os.PathLike[str]) -> Any:
    """The first layer of a local file."""
    require_no_fetching(Path(path))
    with layers_offline():
        return geopandas.read_file(gdal_path(path), layer=0)


def _support_layer(path: str | os.PathLike[str], name: str) -> Any:
    if not os.path.exists(path):  # noqa: PTH110 (a URL is refused here, not fetched)
        raise InputError(f"There is no {name} file {path}.")
    try:
        layer = read_layer(path)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"Cannot read the {name} file {path}: give a layer of polygons.") from error
    return layer if isinstance(layer, geopandas.GeoDataFrame) else geopandas.GeoSeries()
