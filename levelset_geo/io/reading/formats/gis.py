"""Points from GIS files and GeoDataFrames."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from ....core.arrays import Geometries, Integers, Points
from ....errors import InputError
from ....study.fixes import POINT_Z
from ....study.geo.crs import Crs
from ...offline import layers_offline, require_no_fetching
from ...projections import describe_crs, gdal_path
from ..columns.coordinate_systems import METRES
from ..columns.positions import coordinate_pairs
from ..sources import check_size
from ..table import NoFixes, Table, chosen_sheets


def crs_named(crs: Any) -> Crs | None:
    """The facts of any CRS that pyproj understands, or of "local"."""
    if crs is None:
        return None
    if isinstance(crs, str) and crs.strip().lower() == "local":
        return METRES
    try:
        system = pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError as error:
        raise InputError(
            f"The CRS {str(crs)[:80]!r} is not known. Give a code such as EPSG:32617, or 'local' for metres."
        ) from error
    return replace(describe_crs(system), definition=system)


def points_of(geometries: Geometries) -> tuple[Points, Integers]:
    """The x and y of every point, and its row. A row without geometry gives NaN; a multipoint several."""
    kinds = shapely.get_type_id(geometries)
    others = np.flatnonzero(~np.isin(kinds, (-1, 0, 4)))
    if len(others := others[~shapely.is_empty(geometries[others])]):
        raise NoFixes(f"Fixes must be points, but these are of the kind {geometries[others[0]].geom_type}.")
    xy, rows = shapely.get_coordinates(geometries, return_index=True)
    counts = np.bincount(rows, minlength=len(geometries))
    every = np.repeat(np.arange(len(geometries)), np.maximum(counts, 1))
    points = np.full((len(every), 2), np.nan)
    points[counts[every] > 0] = xy
    return points, every


def table_of(frame: pd.DataFrame, title: str = "") -> Table:
    """A frame with a row for each point."""
    name = frame.active_geometry_name if isinstance(frame, gpd.GeoDataFrame) else None
    columns = pd.DataFrame(frame).reset_index(drop=True)
    if name is None or name not in frame:
        return Table(columns.rename(columns=str), title)
    xy, rows = points_of(np.asarray(frame.geometry.array))
    columns = columns.drop(columns=name).rename(columns=str)
    columns = columns if len(rows) == len(frame) else columns.iloc[rows].reset_index(drop=True)
    if shapely.has_z(geometries := np.asarray(frame.geometry.array)).any():
        heights = np.full(len(xy), np.nan)
        heights[shapely.get_num_coordinates(geometries)[rows] > 0] = shapely.get_coordinates(
            geometries, include_z=True
        )[:, 2]
        columns = columns.assign(**{POINT_Z: heights}) if np.nan_to_num(heights).any() else columns
    return Table(columns, title, xy=xy, crs=crs_named(frame.crs))


def read_layers(path: Path, sheet: str | None) -> list[Table]:
    """The layers of a local GIS file that hold points or columns of coordinates."""
    if path.is_file():
        _check(path)
    try:
        layers = _layers(path.resolve(), sheet)
    except InputError:
        raise
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        kind = NoFixes if path.suffix.lower() == ".json" else InputError  # most JSON is not GeoJSON
        raise kind("The file is damaged or of an unknown format. Export it again, or as CSV.") from error
    tables, problem = [], NoFixes("The file holds no points.")
    for name, frame in layers.items():
        try:
            table = table_of(frame, name if len(layers) > 1 else "")
        except NoFixes as error:
            problem = error
            continue
        if len(frame) and (table.xy is not None or len(layers) == 1 or coordinate_pairs(table.frame)):
            tables.append(table)
    if not tables:
        raise problem
    return tables


def _layers(path: Path, sheet: str | None) -> dict[str, pd.DataFrame]:
    if path.suffix.lower() == ".parquet":
        import pyarrow.parquet

        with path.open("rb") as file:
            spatial = b"geo" in (pyarrow.parquet.read_schema(file).metadata or {})
            return {"": gpd.read_parquet(file) if spatial else pd.read_parquet(file)}
    import pyogrio

    with layers_offline():
        names = chosen_sheets(
            [name for name, _ in pyogrio.list_layers(gdal_path(path)) if name != "layer_styles"], sheet
        )
        return {name: pyogrio.read_dataframe(gdal_path(path), layer=name) for name in names}


def _check(path: Path) -> None:
    size = path.stat().st_size
    check_size(size, size)
    if not size:
        raise InputError("The file is empty.")
    require_no_fetching(path)
    with path.open("rb") as file:
        header = file.read(28)
    if header[:4] == b"\0\0\x27\x0a" and 2 * int.from_bytes(header[24:]) > size:  # a Shapefile's length
        raise InputError("The file is cut short. Copy it again.")
