"""Writing polygons, rasters and tables. Callers make it whole-or-nothing with `staging`."""

import struct
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import pyogrio.errors
import shapely
from geopandas import GeoDataFrame

from ..errors import OutputError
from ..study.rasters import DetailedRaster
from .formats import LONLAT_FORMATS

SHAPEFILE_TEXT_BYTES = 254
KML_PRECISION = 1e-10  # degrees; GDAL writes 15 digits, and rounding must not make edges cross
LOCAL_METRES = 'LOCAL_CS["Local metres",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'

_GDAL_OPTIONS: dict[str, dict[str, Any]] = {
    "gpkg": {"driver": "GPKG", "dataset_options": {"VERSION": "1.2"}},  # older GIS warn of later ones
    "shp": {"driver": "ESRI Shapefile", "encoding": "UTF-8"},
    "geojson": {"driver": "GeoJSON", "SIGNIFICANT_FIGURES": 17},
    "kml": {"driver": "KML"},
}


def write_layer(frame: GeoDataFrame, path: Path, format: str) -> None:
    """Write a layer. For GeoJSON and KML it must be in lon/lat already."""
    if format == "parquet":
        frame.to_parquet(path)
        return
    options = dict(_GDAL_OPTIONS[format])
    if format == "shp":
        _require_short_text(frame)
    if format in LONLAT_FORMATS:
        frame = _with_names(frame) if format == "kml" else frame
        anticlockwise = shapely.reverse(shapely.normalize(frame.geometry.to_numpy()))
        frame = frame.set_geometry(anticlockwise, crs=frame.crs)
    if format == "geojson" and pyogrio.__gdal_version__ >= (3, 8):
        options["AUTODETECT_JSON_STRINGS"] = "NO"
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            frame.to_file(path, engine="pyogrio", index=False, **options)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OutputError(f"Cannot write {path.name}: {error}") from error
    if format == "shp":
        _restore_small_numbers(frame, path.with_suffix(".dbf"))


def _restore_small_numbers(frame: GeoDataFrame, path: Path) -> None:
    """GDAL writes 15 decimals, which rounds a density away. dBASE also takes a number with an exponent."""
    table = np.fromfile(path, np.uint8)
    count, header, record = struct.unpack_from("<4xIHH", table.data)
    records = table[header : header + count * record].reshape(count, record)
    widths = table[32 + 16 : header - 1 : 32].tolist()  # each field is described in 32 bytes
    start = 1  # after the mark of a deleted record
    for (_, values), width in zip(frame.drop(columns=frame.geometry.name).items(), widths, strict=True):
        if values.dtype == float:
            for row in np.flatnonzero((values != 0) & (values.abs() < 0.01)):
                records[row, start : start + width] = list(f"{values.iloc[row]:{width}.16e}".encode())
        start += width
    path.write_bytes(table.tobytes())


def _require_short_text(frame: GeoDataFrame) -> None:
    for column in frame.columns:
        if any(isinstance(text, str) and len(text.encode()) > SHAPEFILE_TEXT_BYTES for text in frame[column]):
            raise OutputError(
                f"A shapefile would cut the text of {column!r} at {SHAPEFILE_TEXT_BYTES} letters; use gpkg."
            )


def _with_names(frame: GeoDataFrame) -> GeoDataFrame:
    """Add the label that Google Earth lists each polygon under."""
    labels = frame[[column for column in ("id", "period", "other_id", "other_per") if column in frame]].agg(
        " ".join, axis=1
    )
    levels = [
        f" {level:g}%" if pandas.notna(level) else "" for level in frame.reindex(columns=["level"])["level"]
    ]
    rounded = shapely.set_precision(frame.geometry.to_numpy(), KML_PRECISION)
    return frame.assign(Name=labels + levels).set_geometry(rounded, crs=frame.crs)


def write_raster(raster: DetailedRaster, path: Path) -> None:
    """Write a compressed GeoTIFF."""
    import rasterio  # slow to load, and not needed for polygons

    tags = raster.coarse.tags
    with rasterio.MemoryFile() as memory:  # GDAL only logs a full disk; Python's own write raises
        with memory.open(
            driver="GTiff",
            width=raster.grid.columns,
            height=raster.grid.rows,
            count=1,
            dtype="float32",
            crs=raster.coarse.wkt or LOCAL_METRES,
            transform=rasterio.Affine.from_gdal(*raster.geotransform),
            compress="deflate",
            zlevel=1,
            tiled=True,
        ) as file:
            file.update_tags(**tags)
            file.set_band_description(1, tags["kind"])
            file.set_band_unit(1, tags["units"])
            for row, values in raster.strips():
                file.write(values, 1, window=((row, row + len(values)), (0, raster.grid.columns)))
        path.write_bytes(memory.getbuffer())
