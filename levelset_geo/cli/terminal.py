"""What the commands show: a progress bar, the results as a table, and what needs a look."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from ..errors import Note, printable
from ..study.analyses import Row, area_unit_of

if TYPE_CHECKING:
    from ..output.home_ranges.results import Results
    from ..study.ranges import Study

SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")


@contextmanager
def progress_bar(quiet: bool) -> Iterator[Callable[[str], Callable[[float], None]]]:
    """Yield a function that starts a named step, and returns that step's progress callback."""
    columns = "{task.description:<10}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    hidden = quiet or not sys.stderr.isatty()
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=hidden, refresh_per_second=5
    )
    task = bar.add_task("", total=1)

    def step(name: str) -> Callable[[float], None]:
        bar.update(task, description=name, completed=0)
        return lambda share: bar.update(task, completed=min(share, 0.999))  # at 1 the clock would stop

    if hidden:
        yield step
    else:
        with bar:
            yield step


def print_results(ranges: "Results", folder: Path, written: list[Path]) -> None:
    """Print the account of the rows, the areas, the main results of the analyses, and what was written."""
    from ..study.screening.account import aligned

    summaries = {
        "compare": _class_means,
        "regress": _coefficients,
        "selection_ratios": _selection_ratios,
        "rsf": _mean_selection,
        "sites": _sites,
    }
    tables = [_areas(ranges.study)]
    tables += [summary(ranges.saved_tables.get(name, [])) for name, summary in summaries.items()]
    names = [path.name + "/" * path.is_dir() for path in written if path.suffix not in SHAPEFILE_PARTS]
    _echo("\n".join([*ranges.account.sources, ranges.account.summary, ""]))
    for table in filter(None, tables):
        _echo("\n".join([*aligned(table), ""]))
    _echo(f"In {folder}: {', '.join(names)}")


def print_notes(ranges: "Results", on_files: list[Note]) -> None:
    """End the run with what needs a look."""
    from ..output.digest import digest

    study = ranges.study
    notes = digest(study, on_files)
    for note in notes:
        _echo(f"Note: {printable(str(note))}", err=True)
    if len(notes) < len({*study.account.remarks, *study.notes, *on_files}) + len(study.skipped):
        reasons = ", and the reasons for skipping are in skipped.csv" if study.skipped else ""
        _echo(f"Every note is in account.txt{reasons}.", err=True)


def _areas(study: "Study") -> list[Row]:
    from ..output.labels import format_significant, interval_of, is_doubtful

    several_kinds = len({range_.kind for range_ in study.ranges}) > 1
    any_doubt = any(map(is_doubtful, study.ranges))
    table, unit = [], study.area_unit
    for range_ in study.ranges:
        row: Row = {"animal": str(range_.group), "fixes": len(range_.estimate.sample)}
        for outline in range_.outlines:
            name = f"{outline.level:g}%" if outline.level else f">={outline.threshold:g}"
            if "volume_km3" in outline.extras:
                row[f"{name} km3"] = format_significant(outline.extras["volume_km3"])
                row[f"{name} metres"] = "{z_min:,.0f} to {z_max:,.0f}".format_map(outline.extras)
            else:
                row[f"{name} {unit.name}"] = format_significant(outline.polygon.area / unit.square_metres)
            if "low_km2" in study.columns:
                row[f"{name} interval"] = _cell(
                    *(end / unit.square_metres for end in interval_of(outline) or ())
                )
            if "heldout" in study.columns:
                heldout = outline.extras.get("heldout", math.nan)
                row[f"{name} held out"] = "-" if math.isnan(heldout) else f"{heldout:.1f}%"
        if several_kinds:
            row["range"] = range_.kind
        if any_doubt:
            row["doubt"] = range_.residency.verdict if is_doubtful(range_) else "-"
        table.append(row)
    return table


def _class_means(rows: list[Row]) -> list[Row]:
    unit = area_unit_of(rows)
    return [
        {
            "class": row["class"],
            "animals": row["n_animals"],
            "level": f"{row['level']:g}%",
            f"mean {unit.name}": _cell(unit.per_km2 * row["mean_km2"]),
            "interval": _cell(unit.per_km2 * row["low_km2"], unit.per_km2 * row["high_km2"]),
            f"ratio to {row['against']}": _cell(row["ratio"]),
            "ratio's interval": _cell(row["ratio_low"], row["ratio_high"]),
        }
        for row in rows
    ]


def _coefficients(rows: list[Row]) -> list[Row]:
    return [
        {
            "term": row["term"],
            "level": f"{row['level']:g}%",
            "effect on log area": _cell(row["estimate"]),
            "interval": _cell(row["low"], row["high"]),
            "p": "-" if math.isnan(row["p_value"]) else f"{row['p_value']:.2g}",
        }
        for row in rows
    ]


def _selection_ratios(rows: list[Row]) -> list[Row]:
    several = len({row["group"] for row in rows}) > 1
    return [
        {
            "habitat": row["class"],
            **({"class": row["group"]} if several else {}),
            "animals": row["n_animals"],
            "selection ratio": _cell(row["ratio"]),
            "interval": _cell(row["low"], row["high"]),
        }
        for row in rows
    ]


def _mean_selection(rows: list[Row]) -> list[Row]:
    means = [row for row in rows if row["row"] == "mean" and row["n_animals"]]
    several = len({row["id"] for row in means}) > 1
    return [
        {
            "term": row["term"],
            **({"class": row["id"]} if several else {}),
            "against": row["reference"] or "-",
            "animals": row["n_animals"],
            "mean coefficient": _cell(row["estimate"]),
            "interval": _cell(row["low"], row["high"]),
        }
        for row in means
    ]


def _sites(rows: list[Row]) -> list[Row]:
    unit = area_unit_of(rows)
    return [
        {
            "important site of": row["class"],
            "share of the colony": f"{row['colony_pct']:g}%",
            unit.name: _cell(unit.per_km2 * row["area_km2"]),
            "birds": "-"
            if math.isnan(row["birds_min"])
            else "{birds_min:,.0f} to {birds_max:,.0f}".format_map(row),
            "representativeness": f"{row['represent']:.1f}%",
        }
        for row in rows
    ]


def _cell(*values: float) -> str:
    """A number or an interval, or a dash if it is not known."""
    from ..output.labels import format_significant

    return (
        " to ".join(map(format_significant, values)) if values and not any(map(math.isnan, values)) else "-"
    )


def _echo(text: str, *, err: bool = False) -> None:
    click.echo("\n".join(map(printable, text.split("\n"))), err=err)
