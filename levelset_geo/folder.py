"""The folder of results that the command line and `HomeRanges.save` write."""

import csv
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geopandas import GeoDataFrame

from .core.work import spread, stage, thread_count, working
from .formats import LONLAT_FORMATS, RASTER_KINDS
from .io.csv_text import write_csv
from .io.projections import WGS84
from .io.writers import write_layer, write_raster
from .study.analyses.diagnostics import verdict_rows
from .study.analyses.overlap import shared_polygons
from .study.grids import MOST_CELLS, grid_for
from .study.groups import Group, file_names
from .study.ranges import Range
from .study.rasters import detailed_raster

if TYPE_CHECKING:
    from .results import HomeRanges

Task = tuple[Callable[[], object], float]  # the work, and its size in raster cells

# What only some runs write.
OPTIONAL_FILES = ("skipped.csv", "selection.png", "overlap.csv", "habitat.csv", "report.html")


def raster_names(ranges: Sequence[Range]) -> dict[Group, str]:
    groups = [home.group for home in ranges]
    return {group: f"{name}.tif" for group, name in zip(groups, file_names(groups), strict=True)}


def raster_tasks(ranges: Sequence[Range], folder: Path, kind: str, cell_size: float | None) -> list[Task]:
    """A task for each group's raster. An impossible cell size is refused here, before any is made."""
    names = raster_names(ranges)

    def write(home: Range) -> None:
        with stage(0, 0.7):
            raster = detailed_raster(home, kind, cell_size)
        with stage(0.7, 1):
            write_raster(raster, folder / names[home.group])

    folder.mkdir(exist_ok=True)
    return [(partial(write, home), math.prod(grid_for(home, cell_size).shape)) for home in ranges]


def run_tasks(rasters: Sequence[Task], *others: Task) -> None:
    """Run tasks on threads, but only as many as keep the rasters within the memory of the largest allowed."""
    tasks, largest = [*others, *rasters], max((cells for _, cells in rasters), default=1)
    with working(workers=min(thread_count(), max(1, int(MOST_CELLS // largest)))):
        spread(lambda task: task[0](), tasks, weights=[weight for _, weight in tasks])


def write_isopleths(results: "HomeRanges", path: Path, format: str) -> None:
    layer = results.isopleths
    if format in LONLAT_FORMATS and layer.crs != WGS84:
        # `to_crs` alone would tear ranges at 180 degrees, and let shared edges drift apart.
        polygons = [
            polygon
            for home in results.study.ranges
            for polygon in home.frame.polygons_to_lonlat([outline.polygon for outline in home.outlines])
        ]
        exact = dict(zip((row["geometry"].wkb for row in results.study.rows), polygons, strict=True))
        edited = layer.geometry.to_crs(WGS84)  # for any polygon that the user has changed
        layer = layer.set_geometry(list(map(exact.get, layer.geometry.to_wkb(), edited)), crs=WGS84)
    write_layer(layer, path, format)


def write_tables(results: "HomeRanges", folder: Path, *, with_rasters: bool) -> None:
    summary = results.summary.to_dict("records")
    if with_rasters:
        names = raster_names(results.study.ranges)
        summary = [{**row, "raster": names.get(_group_of(row))} for row in summary]
    write_csv(summary, folder / "summary.csv")
    write_csv(verdict_rows(results.study.ranges), folder / "diagnostics.csv")
    write_csv(results.account.rows(), folder / "account.csv")
    (folder / "account.txt").write_text(f"{results.account.noting(*results.notes)}\n", encoding="utf-8")
    if len(results.skipped):
        write_csv(results.skipped.to_dict("records"), folder / "skipped.csv")


def write_overlap(results: "HomeRanges", folder: Path, format: str) -> list[dict[str, Any]]:
    """Write the table and the shared polygons, and return the table's rows."""
    table = results.overlap()
    rows = table.drop(columns="geometry").to_dict("records")
    write_csv(rows, folder / "overlap.csv")
    if not (shared := shared_polygons(table.to_dict("records"))):
        return rows
    if format in LONLAT_FORMATS:
        frames = {home.group: home.frame for home in results.study.ranges}
        for row in shared:
            frame = frames[_group_of(row)]
            (row["geometry"],) = frame.polygons_to_lonlat([frame.polygon_to_metres(row["geometry"])])
    layer = GeoDataFrame(shared, geometry="geometry", crs=WGS84 if format in LONLAT_FORMATS else table.crs)
    write_layer(layer, folder / f"overlap.{format}", format)
    return rows


def write_visits(results: "HomeRanges", folder: Path, format: str, gap_hours: float) -> None:
    points = results.visits(gap_hours)
    write_layer(
        points.to_crs(WGS84) if format in LONLAT_FORMATS else points, folder / f"visits.{format}", format
    )


def earlier_results(folder: Path, format: str) -> list[Path]:
    """The files of an earlier run that a new one might not replace, and that would then mislead."""
    if not (folder / "account.txt").is_file() or not (folder / "summary.csv").is_file():
        return []
    with (folder / "summary.csv").open(encoding="utf-8-sig", errors="replace", newline="") as file:
        names = {Path(row.get("raster") or "").name for row in csv.DictReader(file)}
    rasters = [folder / kind / name for kind in RASTER_KINDS for name in names if name.endswith(".tif")]
    others = [folder / name for name in (*OPTIONAL_FILES, f"overlap.{format}", f"visits.{format}")]
    return [path for path in (*rasters, *others) if path.is_file()]


def _group_of(row: Mapping[str, Any]) -> Group:
    return Group(row["id"], row.get("period"))
