"""The folder of results that the command line and `HomeRanges.save` write."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geopandas import GeoDataFrame

from ..core.work import stage
from ..io.csv_text import write_csv
from ..io.formats import LONLAT_FORMATS, RASTER_KINDS
from ..io.projections import WGS84
from ..io.writers import write_layer
from ..report import report_html
from ..study.analyses.diagnostics import verdict_rows
from ..study.analyses.overlap import shared_polygons
from ..study.groups import Group
from .geotiffs import raster_names, raster_tasks, run_tasks

if TYPE_CHECKING:
    from .home_ranges import HomeRanges

CELLS_PER_PANEL = 100_000  # a panel of the map takes about as long as a raster of this size

# What only some runs write.
OPTIONAL_FILES = ("skipped.csv", "selection.png", "overlap.csv", "habitat.csv", "report.html")


def write_folder(
    results: "HomeRanges",
    folder: Path,
    *,
    format: str,
    kinds: Sequence[str],
    cell_size: float | None,
    selection: bool,
    visit_gap: float | None,
    overlap: bool,
    report: bool,
    habitat: list[dict[str, Any]],
) -> None:
    """Fill an empty folder. The arguments are those of `HomeRanges.save`, checked."""
    ranges = results.study.ranges
    rasters = [task for kind in kinds for task in raster_tasks(ranges, folder / kind, kind, cell_size)]

    def draw() -> None:
        with stage(0, 0.9):
            results.plot(folder / "map.png")
        results.explore(folder / "map.html")
        if selection and any(home.estimate.selections() for home in ranges):
            results.plot_selection(folder / "selection.png")

    write_isopleths(results, folder / f"isopleths.{format}", format)
    with stage(0, 0.05):
        _write_tables(results, folder, with_rasters=bool(kinds))
        if habitat:
            write_csv(habitat, folder / "habitat.csv")
    with stage(0.05, 0.15):
        pairs = _write_overlap(results, folder, format) if overlap else None
    with stage(0.15, 0.2):
        if visit_gap is not None:
            _write_visits(results, folder, format, visit_gap)
    with stage(0.2, reported := 0.7 if report else 0.2):
        if report:
            page = report_html(results.study, results.account, overlap=pairs, habitat=habitat)
            (folder / "report.html").write_text(page, encoding="utf-8")
    with stage(reported, 1):
        run_tasks(rasters, (draw, CELLS_PER_PANEL * len(ranges)))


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


def _write_tables(results: "HomeRanges", folder: Path, *, with_rasters: bool) -> None:
    summary = results.summary.to_dict("records")
    if with_rasters:
        names = raster_names(results.study.ranges)
        summary = [{**row, "raster": names.get(Group.of_row(row))} for row in summary]
    write_csv(summary, folder / "summary.csv")
    write_csv(verdict_rows(results.study.ranges), folder / "diagnostics.csv")
    write_csv(results.account.rows(), folder / "account.csv")
    (folder / "account.txt").write_text(f"{results.account.noting(*results.notes)}\n", encoding="utf-8")
    if len(results.skipped):
        write_csv(results.skipped.to_dict("records"), folder / "skipped.csv")


def _write_overlap(results: "HomeRanges", folder: Path, format: str) -> list[dict[str, Any]]:
    """Write the table and the shared polygons, and return the table's rows."""
    table = results.overlap()
    rows = table.drop(columns="geometry").to_dict("records")
    write_csv(rows, folder / "overlap.csv")
    if not (shared := shared_polygons(table.to_dict("records"))):
        return rows
    if format in LONLAT_FORMATS:
        frames = {home.group: home.frame for home in results.study.ranges}
        for row in shared:
            frame = frames[Group.of_row(row)]
            (row["geometry"],) = frame.polygons_to_lonlat([frame.polygon_to_metres(row["geometry"])])
    layer = GeoDataFrame(shared, geometry="geometry", crs=WGS84 if format in LONLAT_FORMATS else table.crs)
    write_layer(layer, folder / f"overlap.{format}", format)
    return rows


def _write_visits(results: "HomeRanges", folder: Path, format: str, gap_hours: float) -> None:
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
