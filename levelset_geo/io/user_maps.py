"""The user's maps: habitat classes, elevations, and a raster whose grid to write on."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pyogrio.errors
import pyproj
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.windows import Window

from ..errors import InputError, Named
from ..study.analyses.habitat import ClassPolygons, ClassRaster, Layer
from ..study.geo.crs import Transform
from ..study.rasters.common_grid import CommonGrid
from .offline import require_no_fetching
from .projections import WGS84, describe_crs, read_layer


@contextmanager
def open_habitat(
    source: Any,
    crs: pyproj.CRS | None,
    *,
    column: str | None = None,
    names: Mapping[float, str] | None = None,
) -> Iterator[Layer]:
    """Open a layer for the analysis of habitat, given the CRS of the fixes (None for plain metres).

    Polygons take their class from `column`. A raster takes it from its one band, and `names` labels values.
    """
    if isinstance(source, geopandas.GeoDataFrame):
        yield polygon_layer(source, crs, column)
        return
    if is_data_array(source):
        yield array_layer(source, crs, names or {})
        return
    if not isinstance(source, str | os.PathLike):
        raise InputError("Give the habitat as a raster file or a DataArray, or a file or layer of polygons.")
    path = Path(source)
    if not path.exists():  # a URL is refused here, not fetched
        raise InputError(f"There is no habitat file {source}.")
    if raster := open_raster(path):
        with raster:
            yield _raster(raster, crs, names or {})
        return
    try:
        frame = read_layer(path)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(
            f"Cannot read the habitat file {path}: give a raster or a layer of polygons."
        ) from error
    if not isinstance(frame, geopandas.GeoDataFrame):
        raise InputError(f"The habitat file {path} is a table without polygons.")
    yield polygon_layer(frame, crs, column)


@contextmanager
def open_elevations(source: Any, crs: pyproj.CRS | None, option: str) -> Iterator[ClassRaster]:
    """Open a raster file or a DataArray of elevations, given the CRS of the fixes."""
    if is_data_array(source):
        yield array_layer(source, crs, {})
        return
    if not (isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).is_file()):
        raise InputError(Named(option), f" must be metres or a raster file; there is no {str(source)[:200]}.")
    with open_raster(path) or nullcontext() as raster:
        if raster is None or raster.count != 1:
            raise InputError(Named(option), f" must be a raster with one band of elevations; {path} is not.")
        layer, scale, offset = _raster(raster, crs, {}), raster.scales[0], raster.offsets[0]
        yield replace(layer, read=lambda rows, columns: layer.read(rows, columns) * scale + offset)


def grid_of(source: Any, crs: Any = None, cell_size: float | None = None) -> CommonGrid:
    """The grid of a raster file, which leaves no room for a CRS or a cell size."""
    if crs is not None or cell_size is not None:
        raise InputError("The raster of ", Named("like"), " sets the CRS and the cell size. Leave those out.")
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).exists():
        raise InputError(f"There is no raster file {str(source)[:200]} to take the grid from.")
    if not (raster := open_raster(path)):
        raise InputError(f"Cannot read {path} as a raster, to take its grid.")
    with raster:
        if raster.transform.is_identity:
            raise InputError(f"The raster {path} does not say where its cells lie. Georeference it first.")
        wkt = raster.crs.to_wkt() if raster.crs else None
        return CommonGrid(
            raster.transform.to_gdal(), raster.shape, describe_crs(pyproj.CRS(wkt) if wkt else None), wkt
        )


def is_data_array(source: Any) -> bool:
    """xarray need not be installed."""
    return hasattr(source, "dtype") and hasattr(source, "coords")


def open_raster(path: Path) -> Any:
    require_no_fetching(path)
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(path)
    except RasterioIOError:
        return None


def _raster(raster: Any, crs: pyproj.CRS | None, names: Mapping[float, str]) -> ClassRaster:
    if raster.count != 1:
        raise InputError(f"The habitat raster has {raster.count} bands; give one band of class codes.")
    return band_layer(raster, 1, crs, names)


def band_layer(raster: Any, band: int, crs: pyproj.CRS | None, names: Mapping[float, str]) -> ClassRaster:
    own = pyproj.CRS(raster.crs.to_wkt()) if raster.crs else None
    placed = raster.shape, raster.transform.to_gdal()
    return ClassRaster(*placed, _Band(raster, band), *placement(own, crs), names, is_file=True)


@dataclass(frozen=True)
class _Band:
    """Reads windows of an open raster. In another process, it opens the file again."""

    raster: Any
    band: int

    def __call__(self, rows: slice, columns: slice) -> Any:
        try:
            return self.raster.read(self.band, window=Window.from_slices(rows, columns), masked=True)
        except RasterioIOError as error:
            raise InputError(f"The raster {self.raster.name} is damaged or cut short.") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (Path(self.raster.name).absolute(), self.band)


def _reopened(path: Path, band: int) -> _Band:
    return _Band(open_raster(path), band)


def array_layer(array: Any, crs: pyproj.CRS | None, names: Mapping[float, str]) -> ClassRaster:
    """The CRS, the code for no data and the names of classes are read where the CF conventions put them."""
    array = array.squeeze()
    known = [("y", "x"), ("lat", "lon"), ("latitude", "longitude")]
    dims = next((pair for pair in known if set(pair) == set(array.dims) <= set(array.coords)), None)
    if dims is None:
        raise InputError(f"Give one band, with coordinates y and x, or lat and lon; got {array.dims}.")
    array, attributes = array.transpose(*dims), {**array.encoding, **array.attrs}
    ys, xs = (array[name].to_numpy().astype(float) for name in dims)
    height, width = ((each[-1] - each[0]) / (len(each) - 1) for each in (ys, xs))
    if not all(
        step and np.allclose(np.diff(each), step, rtol=0.1) for each, step in ((ys, height), (xs, width))
    ):
        raise InputError("The habitat array's coordinates must be evenly spaced.")
    meanings = zip(
        attributes.get("flag_values", ()), attributes.get("flag_meanings", "").split(), strict=False
    )
    absent = attributes.get("_FillValue", attributes.get("nodata", np.nan))

    def read(rows: slice, columns: slice) -> Any:
        window = array[rows, columns].to_numpy()
        return np.ma.masked_where(window == absent, window)

    geotransform = (xs[0] - width / 2, width, 0, ys[0] - height / 2, 0, height)
    placed = placement(array_crs(array), crs)
    return ClassRaster(array.shape, geotransform, read, *placed, {**dict(meanings), **names})


def array_crs(array: Any) -> pyproj.CRS | None:
    attributes = {**array.encoding, **array.attrs}
    mapping = array.coords.get(attributes.get("grid_mapping", "spatial_ref"))
    own = attributes.get("crs") if mapping is None else mapping.attrs.get("crs_wkt")
    own = own or (None if "x" in array.dims else WGS84)
    return pyproj.CRS(own) if own else None


def polygon_layer(frame: geopandas.GeoDataFrame, crs: pyproj.CRS | None, column: str | None) -> ClassPolygons:
    columns = [name for name in frame.columns if name != frame.geometry.name]
    chosen = [name for name in columns if name == column]
    chosen = chosen or [name for name in columns if column is None or str(name).lower() == column.lower()]
    if len(chosen) != 1:
        listed = ", ".join(map(str, columns)) or "it has none"
        raise InputError(f"Name the habitat layer's column of classes ({listed}).")
    return ClassPolygons(frame.geometry.to_numpy(), frame[chosen[0]].to_numpy(), *placement(frame.crs, crs))


def placement(own: pyproj.CRS | None, crs: pyproj.CRS | None) -> tuple[Transform | None, bool]:
    """The way from the fixes' CRS to the layer's, and whether that is in degrees."""
    fixes, layer = describe_crs(crs), describe_crs(crs if own is None else own)
    if own is None or own == crs or (fixes.is_local and layer.is_local):
        return None, layer.is_geographic
    if fixes.is_local or layer.is_local:
        raise InputError("Either the fixes or the layer has no CRS on the Earth; give both a CRS.")
    return lambda xy: layer.source(fixes.lonlat(xy)), layer.is_geographic
