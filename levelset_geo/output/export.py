"""The one path from a `Study` to layers and rasters, for areas and volumes, in the library and in QGIS.

Each way in brings only its own writer: pyogrio and rasterio in the library, and GDAL in QGIS.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.work import in_steps
from ..options import CELL_SIZE, THICKNESS
from ..study.analyses import Row
from ..study.geo.crs import Crs
from ..study.ranges import Study
from ..study.rasters.common_grid import CommonGrid, polygons_in
from ..study.rasters.geotiff import RasterFile, raster_names, write_rasters
from ..study.rasters.volumes import layered_raster, surfaces
from . import qml, styles
from .theme import range_colours


class StyledRows(NamedTuple):
    """A vector layer that is ready to be written."""

    rows: list[Row]  # each with its `geometry`
    style: str  # as QML


class WrittenRaster(NamedTuple):
    style: str  # as QML, or "" for a raster that holds no use
    off_grid: float | None  # on a common grid, the percent of the use that it does not hold


def isopleth_layer(study: Study, crs: Crs | None = None) -> StyledRows:
    """The isopleths, or the footprints of volumes, in the order of `study.rows`. No CRS means the fixes'."""
    if study.settings.z is None:
        style = styles.ranges_style(study.rows, study.area_unit, range_colours(study))
    else:
        style = styles.volumes_style(study.rows, range_colours(study))
    if crs is None:
        return StyledRows(study.rows, style)
    # Converting each vertex would tear ranges at 180 degrees, and let shared edges drift apart.
    polygons = polygons_in(crs, study.ranges)
    return StyledRows(
        [row | {"geometry": each} for row, each in zip(study.rows, polygons, strict=True)], style
    )


def surface_layer(study: Study, crs: Crs | None = None) -> StyledRows:
    """The closed surfaces of volumes."""
    return StyledRows(
        surfaces(study, crs), styles.volumes_style(study.rows, range_colours(study), solid=True)
    )


def drawing_order(rows: Sequence[Row]) -> list[int]:
    """The places of the rows, largest area first, so that any program draws the small isopleths on top."""
    areas = [row.get("area_km2") or row.get("foot_km2") or 0 for row in rows]
    return sorted(range(len(rows)), key=lambda place: -areas[place])


def export_rasters(
    study: Study,
    folders: Mapping[str, Path],
    write_file: Callable[[RasterFile, Path], None],
    *,
    cell_size: float | None = None,
    thickness: float | None = None,
    grid: CommonGrid | None = None,
    destinations: Mapping[str, Path] | None = None,
) -> dict[str, list[WrittenRaster]]:
    """Write a styled GeoTIFF of each range into the folder of each kind of raster.

    A style that the user saved in `destinations`, where the files will be moved to, is used in place of
    ours.
    """
    cell_size = None if cell_size is None else CELL_SIZE.checked(cell_size)
    thickness = None if thickness is None else THICKNESS.checked(thickness)
    colours = range_colours(study)

    def write(raster: RasterFile, path: Path) -> WrittenRaster:
        write_file(raster, path)
        style = qml.saved_user_style(destinations[raster.tags["kind"]] / path.name) if destinations else ""
        if not style and raster.values.any():
            style_of = styles.layers_style if raster.bands else styles.raster_style
            style = style_of(raster.tags, raster.values, colours[raster.tags["id"]])
        if style:
            qml.attach(path, style)
        return WrittenRaster(style, raster.off_grid)

    if study.settings.z is None or not folders:
        return write_rasters(study.ranges, folders, write, cell_size=cell_size, grid=grid)
    folders["density"].mkdir(exist_ok=True)  # the only kind that volumes have
    written = []
    for range_, name in zip(
        in_steps(study.ranges, 0.9), raster_names([each.group for each in study.ranges]), strict=True
    ):
        raster = layered_raster(range_, study.settings.upward, cell_size, thickness)
        written.append(write(raster, folders["density"] / name))
    return {"density": written}


def off_grid_percents(written: Mapping[str, Sequence[WrittenRaster]]) -> list[float | None]:
    """For each range, or empty if no raster was written. All kinds lie on the same grid."""
    return [raster.off_grid for raster in next(iter(written.values()), [])]
