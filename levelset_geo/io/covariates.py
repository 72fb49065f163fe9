"""Opening the layers of an analysis of habitat selection."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyogrio.errors
import pyproj
import shapely

from ..errors import InputError
from ..habitat_layers import DISTANCE, MEASUREMENT, HabitatLayer, as_layers, name_of
from ..options import Option
from ..study.analyses.habitat import ClassPolygons, ClassRaster
from ..study.analyses.selection.covariates import Covariate, Features, band_names, inside_polygons
from ..study.grouping.periods import as_text
from .projections import read_layer
from .reading.small_tables import read_small_table
from .user_maps import (
    array_crs,
    array_layer,
    band_layer,
    is_data_array,
    open_raster,
    placement,
    polygon_layer,
)


def open_option(option: Option, given: Any, crs: pyproj.CRS | None, opened: ExitStack) -> Any:
    """The value of an analysis's option that names layers, or a study area."""
    return open_area(given, crs) if option.kind == "area" else open_covariates(given, crs, opened)


def open_covariates(given: Any, crs: pyproj.CRS | None, opened: ExitStack) -> list[Covariate]:
    """One for each layer, or each band, given the CRS of the fixes. Rasters stay open as long as `opened`."""
    return [
        covariate
        for number, layer in enumerate(as_layers(given), 1)
        for covariate in _open(
            replace(layer, name=name_of(layer, f"habitat {number}")), bool(layer.name), crs, opened
        )
    ]


def open_area(given: Any, crs: pyproj.CRS | None) -> Covariate:
    """The polygons of a study area."""
    return _of_vectors(HabitatLayer(given, DISTANCE, "study area"), crs)


def _open(layer: HabitatLayer, is_named: bool, crs: pyproj.CRS | None, opened: ExitStack) -> list[Covariate]:
    source, names = layer.source, class_names(layer.names)
    if is_data_array(source):
        arrays = list(source.transpose("band", ...)) if "band" in source.dims else [source]
        own = array_crs(arrays[0].squeeze())
        described = np.atleast_1d(source.attrs.get("long_name", ())).tolist()
        descriptions = described if len(described) == len(arrays) else [None] * len(arrays)
        bands = [array_layer(each, crs, names) for each in arrays]
    elif isinstance(source, str | os.PathLike) and (raster := open_raster(_existing(source))):
        opened.enter_context(raster)
        own, descriptions = pyproj.CRS(raster.crs.to_wkt()) if raster.crs else None, raster.descriptions
        bands = [
            _scaled(band_layer(raster, number, crs, names), scale, offset)
            for number, scale, offset in zip(raster.indexes, raster.scales, raster.offsets, strict=True)
        ]
    else:
        return [_of_vectors(layer, crs)]
    if layer.kind == DISTANCE:
        raise InputError(f"The layer {layer.name} is a raster. A distance is to points, lines or polygons.")
    named = dict(zip(band_names(layer.name, descriptions), bands, strict=True))
    if layer.band is not None:
        name = _band(layer, list(named), descriptions)
        named = {layer.name if is_named else name: named[name]}
    own = own or crs
    back, wkt = placement(crs, own)[0] or np.asarray, own.to_wkt() if own else None
    return [Covariate(name, band, layer.kind, back, wkt) for name, band in named.items()]


def _existing(source: Any) -> Path:
    if not os.path.exists(path := os.path.expanduser(source)):  # noqa: PTH110, PTH111 (a URL is refused, not fetched)
        raise InputError(f"There is no file {str(source)[:200]}.")
    return Path(path)


def _scaled(band: ClassRaster, scale: float, offset: float) -> ClassRaster:
    if (scale, offset) == (1, 0):
        return band
    return replace(band, read=lambda rows, columns: band.read(rows, columns).astype(float) * scale + offset)


def _band(layer: HabitatLayer, names: list[str], descriptions: Any) -> str:
    for number, (name, description) in enumerate(zip(names, descriptions, strict=True), 1):
        if as_text(layer.band).lower() in (str(number), as_text(description).lower()):
            return name
    listed = ", ".join(f"{number} ({name})" for number, name in enumerate(names, 1))
    raise InputError(f"The raster {layer.name} has no band {layer.band!r}; it has {listed}.")


def class_names(given: Any) -> dict[float, str]:
    if given is None or (hasattr(given, "items") and not isinstance(given, pd.DataFrame)):
        return {} if given is None else dict(given)
    wrong = "A table of class names needs a header, codes in its first column and names in its second."

    def read(frame: pd.DataFrame) -> dict[float, str]:
        codes = pd.to_numeric(frame.iloc[:, 0], errors="coerce")
        if codes.isna().all():
            raise InputError(wrong)
        return dict(zip(codes.tolist(), map(as_text, frame.iloc[:, 1]), strict=True))

    return read_small_table(given, "names", lambda columns: columns[:2] * (len(columns) > 1), wrong, read)


def class_colours(given: Any) -> dict[float, str]:
    """From any column "colour" or "color" of a table of class names, as in "blue" or "#4f8fbf"."""
    if not class_names(given) or (hasattr(given, "items") and not isinstance(given, pd.DataFrame)):
        return {}
    from matplotlib.colors import is_color_like, to_hex

    def read(frame: pd.DataFrame) -> dict[float, str]:
        codes = pd.to_numeric(frame.iloc[:, 0], errors="coerce").tolist()
        columns = [frame[name] for name in frame if name.strip().lower() in ("colour", "color")]
        cells = [as_text(cell).replace(" ", "").lower() for cell in (columns[0] if columns else ())]
        if wrong := [cell for cell in cells if cell and not is_color_like(cell)]:
            raise InputError(f"{wrong[0]!r} is no colour. Write a name such as blue, or a code as #4f8fbf.")
        return {code: to_hex(cell) for code, cell in zip(codes, cells, strict=False) if cell}

    return read_small_table(given, "names", list, "", read)


def _of_vectors(layer: HabitatLayer, crs: pyproj.CRS | None) -> Covariate:
    frame = _frame(layer)
    geometries, placed = frame.geometry.to_numpy(), placement(frame.crs, crs)
    back = (placement(crs, frame.crs)[0] if frame.crs else None) or np.asarray
    if layer.kind == DISTANCE:
        return Covariate(layer.name, Features(geometries, *placed), DISTANCE, back)
    if not (shapely.get_dimensions(geometries) == 2).any():
        raise InputError(
            f"The layer {layer.name} has no polygons. For the distance to its points or lines, give it as "
            "lg.distance_to(FILE), or distance:FILE."
        )
    if layer.column is None and len(frame.columns) != 2 and layer.kind != MEASUREMENT:
        polygons: ClassPolygons = inside_polygons(geometries, *placed)
        return Covariate(
            layer.name, polygons, layer.kind, back, columns=tuple(frame.columns.drop(frame.geometry.name))
        )
    return Covariate(layer.name, polygon_layer(frame, crs, layer.column), layer.kind, back)


def _frame(layer: HabitatLayer) -> geopandas.GeoDataFrame:
    source = layer.source
    if isinstance(source, str | os.PathLike):
        try:
            source = read_layer(_existing(source))
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise InputError(f"Cannot read {source} as a map.") from error
    if isinstance(source, shapely.Geometry):
        source = geopandas.GeoSeries([source])
    if isinstance(source, geopandas.GeoSeries):
        source = geopandas.GeoDataFrame(geometry=source)
    if not isinstance(source, geopandas.GeoDataFrame):
        raise InputError(f"The layer {layer.name} is no map. Give a raster, or points, lines or polygons.")
    return source
