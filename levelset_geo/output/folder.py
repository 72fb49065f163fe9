"""The folder of results that the command line and `HomeRanges.save` write."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from geopandas import GeoDataFrame

from ..errors import Named, OutputError
from ..io.csv_text import write_csv
from ..io.ownership import RECORD, own_files, with_sidecars, write_record
from ..io.projections import WGS84, describe_crs, output_crs, reproject_layer
from ..io.staging import file_identities, require_closed, require_free, staging
from ..io.writers import LONLAT_FORMATS, write_layer
from ..study.analyses import ANALYSES, Analysis, Row, notes_on
from ..study.analyses.overlap import shared_polygons
from ..study.grouping.groups import Group
from ..study.ranges import Study
from ..study.rasters.geotiff import off_grid_notes, raster_names
from .backdrop import Backdrop
from .export import drawing_order, isopleth_layer
from .qml import attach
from .styles import table_style

ALWAYS_WRITTEN = ("summary.csv", "account.csv", "account.txt", "map.png", "map.html")


def planned_files(
    groups: Sequence[Group],
    *,
    format: str,
    kinds: Sequence[str],
    selection: bool,
    report: bool,
    analyses: Iterable[str],
) -> list[str]:
    """The names that a run will write, as far as they are known before the work."""
    return [
        f"isopleths.{format}",
        *ALWAYS_WRITTEN,
        *["selection.png"] * selection,
        *["report.html"] * report,
        *(file for name in analyses for file in _files_of(ANALYSES[name], format)),
        *(f"{kind}/{name}" for kind in kinds for name in raster_names(groups)),
    ]


def _files_of(analysis: Analysis, format: str) -> list[str]:
    """Points go into a layer, and other rows into a table, with any polygons and figure beside it."""
    suffixes = {"": ["csv"], "points": [format], "polygons": ["csv", format]}[analysis.geometry]
    figure = f"{analysis.figure_name or analysis.name}.png"
    return [f"{analysis.name}.{suffix}" for suffix in suffixes] + [figure] * bool(analysis.figure)


def check_folder(folder: Path, names: Iterable[str], *, overwrite: bool, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, a folder that these files cannot go to."""
    with staging(folder, overwrite=False):
        _earlier_files(folder, [folder / name for name in names], overwrite, list(inputs))


@contextmanager
def results_folder(
    folder: Path, names: Iterable[str], *, overwrite: bool, inputs: Iterable[Path]
) -> Iterator[Path]:
    """Yield an empty folder. At the end its files take the place of all that an earlier run wrote."""
    read = list(inputs)

    def earlier(targets: list[Path]) -> list[Path]:
        return _earlier_files(folder, [path for path in targets if path.name != RECORD], overwrite, read)

    with staging(folder, overwrite=True, inputs=read, outdated=earlier) as scratch:
        earlier([folder / name for name in names])
        yield scratch
        write_record(scratch)


def _earlier_files(folder: Path, targets: list[Path], overwrite: bool, inputs: list[Path]) -> list[Path]:
    """An earlier run's files, less any that are now inputs. Refuses if a target is anything else."""
    taken = [part for path in targets for part in with_sidecars(path) if os.path.lexists(part)]
    require_free(taken, True, inputs)
    read = file_identities(part for path in inputs for part in with_sidecars(path))
    earlier = [path for path in sorted(own_files(folder)) if not file_identities([path]) & read]
    ours = file_identities(part for path in earlier for part in with_sidecars(path))
    for path in taken:
        if not file_identities([path]) & ours:
            why = (
                "is not as levelset-geo wrote it"
                if (folder / RECORD).exists()
                else "the folder has no record to show that it is unedited (version 0.1.0 kept none)"
            )
            raise OutputError(
                f"{path} exists already, and {why}, so not even ",
                Named("overwrite"),
                " replaces it. Choose another folder, or move or delete the files that you no longer need.",
            )
    require_free(taken or earlier, overwrite)
    for path in earlier:
        require_closed(path)
    return earlier


def write_results(
    study: Study,
    isopleths: GeoDataFrame,
    tables: Mapping[str, list[Row]],
    folder: Path,
    *,
    format: str,
    crs: Any,
    off_grid: Sequence[float | None],
    backdrop: Backdrop | None = None,
) -> None:
    """Write the polygons, the account and the `tables` of the analyses into a folder of new results.

    `off_grid` is the percent of each range's use that is off its raster, or empty if there are no rasters.
    """
    write_isopleths(study, isopleths, folder / f"isopleths.{format}", crs)
    summary, notes = isopleths.drop(columns="geometry").to_dict("records"), study.notes
    if off_grid:
        groups = [range_.group for range_ in study.ranges]
        columns_by_group: dict[str, dict[Group, Any]] = {
            "raster": dict(zip(groups, raster_names(groups), strict=True))
        }
        if None not in off_grid:
            columns_by_group["off_grid"] = dict(zip(groups, off_grid, strict=True))
        for row in summary:
            row |= {name: values.get(Group.of_row(row)) for name, values in columns_by_group.items()}
        notes = [*notes, *off_grid_notes(study.ranges, off_grid)]
    notes = [*notes, *dict.fromkeys(note for rows in tables.values() for note in notes_on(rows))]
    write_csv(summary, folder / "summary.csv")
    write_csv(study.account.rows(), folder / "account.csv")
    (folder / "account.txt").write_text(f"{study.account.noting(*notes)}\n", encoding="utf-8")
    if study.skipped:
        skipped = [
            {**group.columns, "n_fixes": n, "reason": str(reason)} for group, n, reason in study.skipped
        ]
        write_csv(skipped, folder / "skipped.csv")
    for name, rows in tables.items():
        analysis = ANALYSES[name]
        columns = analysis.columns_of(study)
        for path in (folder / file for file in _files_of(analysis, format)):
            if path.suffix == ".csv":
                write_csv(rows, path, columns)
            elif path.suffix == ".png":
                from .plots.figures import plot_analysis  # Matplotlib is slow to load

                if rows:
                    plot_analysis(analysis, rows, path, backdrop=backdrop)
            elif drawn := shared_polygons(rows) if name == "overlap" else rows:
                layer = GeoDataFrame(
                    drawn, columns=[*columns, "geometry"], geometry="geometry", crs=isopleths.crs
                )
                _write_rows(study, layer, drawn, path, crs)
                attach(path, table_style(layer.to_dict("records"), analysis.geometry))


def write_isopleths(study: Study, layer: GeoDataFrame, path: Path, crs: Any = None) -> None:
    """`layer` is the user's `isopleths`, which may have been edited."""
    crs = _other_crs(layer, path, crs)
    rows, style = isopleth_layer(study, describe_crs(crs) if crs else None)
    if crs:
        exact = {own["geometry"].wkb: row["geometry"] for own, row in zip(study.rows, rows, strict=True)}
        edited = reproject_layer(layer, crs).geometry  # for any polygon that the user has changed
        layer = layer.set_geometry(list(map(exact.get, layer.geometry.to_wkb(), edited)), crs=crs)
    write_layer(layer.take(drawing_order(layer.to_dict("records"))).reset_index(drop=True), path)
    attach(path, style)


def _write_rows(study: Study, layer: GeoDataFrame, rows: list[Row], path: Path, crs: Any) -> None:
    if (crs := _other_crs(layer, path, crs)) and (layer.geom_type == "Point").all():
        layer = reproject_layer(layer, crs)
    elif crs:
        ranges, target = {range_.group: range_ for range_ in study.ranges}, describe_crs(crs)
        own = [((row.get("range_") or ranges[Group.of_row(row)]).plane, row["geometry"]) for row in rows]
        moved = [plane.polygons_in(target, [plane.polygon_to_metres(polygon)])[0] for plane, polygon in own]
        layer = layer.set_geometry(moved, crs=crs)
    write_layer(layer, path)


def _other_crs(layer: GeoDataFrame, path: Path, asked: Any) -> Any:
    """The CRS that a layer must be changed to for its file, if any."""
    asked = WGS84 if path.suffix[1:].lower() in LONLAT_FORMATS else asked
    return None if asked is None or layer.crs == output_crs(asked) else output_crs(asked)
