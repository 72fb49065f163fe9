"""Writing polygons and rasters. Callers make it whole-or-nothing with `staging`.

Each file is made in memory, and written by Python. GDAL passes over a full disk in silence, and takes
a path with ``!`` in it for an archive.
"""

import io
import math
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import pyogrio.errors
import shapefile
import shapely
from geopandas import GeoDataFrame

from ..errors import InputError, OutputError
from ..options import FORMATS
from ..study.rasters.geotiff import RasterFile

LONLAT_FORMATS = ("geojson", "kml")
SHAPEFILE_TEXT_BYTES = 254
MOST_DECIMALS = 36  # in a Shapefile; a density over the whole Earth keeps every digit
KML_PRECISION = 1e-10  # degrees; GDAL writes 15 digits, and rounding must not make edges cross
LOCAL_METRES = 'LOCAL_CS["Local metres",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'

_GDAL_OPTIONS: dict[str, dict[str, Any]] = {
    "gpkg": {"driver": "GPKG", "dataset_options": {"VERSION": "1.2"}},  # older GIS warn of later ones
    "geojson": {"driver": "GeoJSON", "SIGNIFICANT_FIGURES": 17},
    "kml": {"driver": "KML"},
}


def checked_format(name: str, *, local: bool = False) -> str:
    """Return a format's name, or say why polygons cannot be written in it."""
    name = name.lower().lstrip(".")
    if name not in FORMATS:
        raise InputError(f"Cannot write the format {name!r}; choose from {', '.join(FORMATS)}.")
    if name == "parquet" and not find_spec("pyarrow"):
        raise OutputError("GeoParquet needs the package pyarrow: pip install pyarrow")
    if local and name in LONLAT_FORMATS:
        raise InputError(
            f"{name} holds lon/lat, and these fixes have no place on the Earth; use gpkg or shp."
        )
    return name


def write_layer(frame: GeoDataFrame, path: Path) -> None:
    """Write a layer in the format of its suffix. For GeoJSON and KML it must be in lon/lat already."""
    format, content = checked_format(path.suffix), io.BytesIO()
    if format == "shp":
        _write_shapefile(frame, path)
        return
    if format == "parquet":
        frame.to_parquet(content)
    else:
        _write_with_gdal(frame, content, path, format)
    path.write_bytes(content.getbuffer())


def _write_with_gdal(frame: GeoDataFrame, content: io.BytesIO, path: Path, format: str) -> None:
    options = dict(_GDAL_OPTIONS[format])
    if format in LONLAT_FORMATS:
        frame = _with_names(frame) if format == "kml" else frame
        anticlockwise = shapely.reverse(shapely.normalize(frame.geometry.to_numpy()))
        frame = frame.set_geometry(anticlockwise, crs=frame.crs)
    if format == "geojson" and pyogrio.__gdal_version__ >= (3, 8):
        options["AUTODETECT_JSON_STRINGS"] = "NO"
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            pyogrio.write_dataframe(frame, content, layer=path.stem, **options)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OutputError(f"Cannot write {path.name}: {error}") from error


def _write_shapefile(frame: GeoDataFrame, path: Path) -> None:
    """PyShp lets a column have more than GDAL's 15 decimals, which would round a density away."""
    table = pandas.DataFrame(frame.drop(columns=frame.geometry.name))
    fields = [_field(name, table[column]) for name, column in zip(_short_names(table), table, strict=True)]
    parts: dict[str, Any] = {end: io.BytesIO() for end in ("shp", "shx", "dbf")}
    blanks = np.array(["" if kind == "C" else None for _, kind, *_ in fields], object)
    rows = np.where(table.isna(), blanks, table.astype(object))
    with shapefile.Writer(**parts) as writer:
        for field in fields:
            writer.field(*field)
        for geometry, row in zip(frame.geometry, rows, strict=True):
            writer.shape(
                shapefile.Shape(shapefile.NULL) if geometry is None or geometry.is_empty else geometry
            )
            writer.record(*row)
    for end, content in parts.items():
        path.with_suffix(f".{end}").write_bytes(content.getbuffer())
    path.with_suffix(".cpg").write_text("UTF-8", "ascii")
    if frame.crs:
        path.with_suffix(".prj").write_text(frame.crs.to_wkt("WKT1_ESRI") or frame.crs.to_wkt(), "utf-8")


def _short_names(table: pandas.DataFrame) -> list[str]:
    """The columns' names in ten bytes each, numbered where they would be alike."""
    names: list[str] = []
    for column in table.columns:
        name, number = str(column).encode()[:10].decode(errors="ignore"), 0
        while name.lower() in map(str.lower, names):
            number += 1
            name = f"{str(column).encode()[:7].decode(errors='ignore')}_{number}"
        names.append(name)
    return names


def _field(name: str, column: pandas.Series) -> tuple[str, str, int, int]:
    """The name, type, width and decimals of a dBASE field that holds a column without loss."""
    values = column.dropna()
    if values.dtype.kind in "iub":
        return name, "N", 18, 0
    if values.dtype.kind == "f":
        sizes = values.abs()[(values != 0) & np.isfinite(values)].to_numpy()
        decimals = min(MOST_DECIMALS, 16 - math.floor(math.log10(sizes.min(initial=10))))
        return name, "N", len(f"-{sizes.max(initial=0):.{decimals}f}"), decimals
    width = max((len(str(text).encode()) for text in values), default=1)
    if width > SHAPEFILE_TEXT_BYTES:
        raise OutputError(
            f"A shapefile would cut the text of {name!r} at {SHAPEFILE_TEXT_BYTES} letters; use gpkg."
        )
    return name, "C", max(width, 80), 0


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


def write_raster(raster: RasterFile, path: Path) -> None:
    """Write a compressed GeoTIFF."""
    import rasterio  # slow to load, and not needed for polygons

    (rows, columns), bands = raster.shape, raster.bands or (raster.tags["kind"],)
    with rasterio.MemoryFile() as memory:
        with memory.open(
            driver="GTiff",
            width=columns,
            height=rows,
            count=len(bands),
            dtype="float32",
            nodata=raster.nodata,
            crs=raster.wkt or LOCAL_METRES,
            transform=rasterio.Affine.from_gdal(*raster.geotransform),
            compress="deflate",
            zlevel=1,
            tiled=True,
        ) as file:
            file.update_tags(**raster.tags)
            file.descriptions, file.units = bands, (raster.tags["units"],) * len(bands)
            for row, values in raster.strips():
                layers = values.reshape(len(bands), -1, columns)
                file.write(layers, window=((row, row + layers.shape[1]), (0, columns)))
        path.write_bytes(memory.getbuffer())
