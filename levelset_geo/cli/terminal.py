"""What the commands show: a progress bar, and the results as a table."""

import csv
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from ..errors import printable

if TYPE_CHECKING:
    from ..output.home_ranges.results import Results

MOST_NOTES = 8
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
    """Print the areas, the account of the rows, and what was written."""
    from ..output.labels import interval_of, significant
    from ..study.account import aligned

    study, table = ranges.study, []
    for range_ in study.ranges:
        row: dict[str, object] = {"animal": str(range_.group), "fixes": len(range_.estimate.sample)}
        for outline in range_.outlines:
            name = f"{outline.level:g}%" if outline.level else f">={outline.threshold:g}"
            if "volume_km3" in outline.extras:
                row[f"{name} km3"] = significant(outline.extras["volume_km3"])
                row[f"{name} metres"] = "{z_min:,.0f} to {z_max:,.0f}".format_map(outline.extras)
            else:
                row[f"{name} km2"] = _km2(outline.polygon.area)
            if "low_km2" in study.columns:
                row[f"{name} interval"] = " to ".join(map(_km2, interval_of(outline) or ())) or "-"
            if "heldout" in study.columns:
                heldout = outline.extras.get("heldout", math.nan)
                row[f"{name} held out"] = "-" if math.isnan(heldout) else f"{heldout:.1f}%"
        table.append(row | {"range": range_.kind})
    names = [path.name + "/" * path.is_dir() for path in written if path.suffix not in SHAPEFILE_PARTS]
    account = ranges.account
    for line in [
        *account.sources,
        account.summary,
        "",
        *aligned(table),
        "",
        *([*aligned(_means(folder / "compare.csv")), ""] if "compare.csv" in names else []),
        f"In {folder}: {', '.join(names)}",
    ]:
        _echo(line)


def _means(path: Path) -> list[dict[str, object]]:
    """The comparison of classes, from its file."""

    def between(*ends: str) -> str:
        return " to ".join(_figure(float(end)) for end in ends) if all(ends) else "-"

    with path.open(encoding="utf-8-sig", newline="") as file:
        return [
            {
                "class": row["class"],
                "animals": row["n_animals"],
                "level": f"{float(row['level']):g}%",
                "mean km2": between(row["mean_km2"]),
                "interval": between(row["low_km2"], row["high_km2"]),
                f"ratio to {row['against']}": between(row["ratio"]),
                "ratio's interval": between(row["ratio_low"], row["ratio_high"]),
            }
            for row in csv.DictReader(file)
        ]


def _km2(square_metres: float) -> str:
    return _figure(square_metres / 1e6)


def _figure(value: float) -> str:
    return f"{value:,.2f}" if value >= 1 else f"{value:.3g}"


def print_warnings(ranges: "Results", on_files: list[str]) -> None:
    notes = [*on_files, *ranges.notes]
    for group, _, reason in ranges.study.skipped:
        _echo(f"Skipped {group}. {reason}", err=True)
    for note in notes[:MOST_NOTES]:
        _echo(f"Note: {note}", err=True)
    if len(notes) > MOST_NOTES:
        _echo(f"Note: {len(notes) - MOST_NOTES} more notes are in account.txt.", err=True)


def _echo(text: str, *, err: bool = False) -> None:
    click.echo("\n".join(map(printable, text.split("\n"))), err=err)
