"""The commands ``estimate`` and ``demo``."""

import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from ..io.formats import RASTER_KINDS, check_folder
from ..methods import METHODS, checked_levels, method_named
from ..study.settings import CELL_SIZE, VISIT_GAP
from .options import Command, study_options
from .reading import reading_options

CONNECTION_SECONDS = 10


@click.command(cls=Command)
@click.argument("files", nargs=-1, required=True, metavar="FIXES...")
@study_options
@reading_options
def estimate(files: tuple[str, ...], reading: dict[str, Any], **options: Any) -> None:
    """Estimate a home range for each animal in files of fixes.

    FIXES are Movebank or collar downloads, tables, GPX or any layer of points, or folders of them.
    FOLDER gets the polygons (isopleths.gpkg), their areas (summary.csv), a GeoTIFF for each animal
    (density/), maps (map.png, map.html) and the account of the rows. Lengths are metres.

    \b
      levelset-geo estimate collars.csv -o ranges
      levelset-geo estimate utm.csv --crs EPSG:32617 -o ranges --format shp
      levelset-geo estimate collars.csv -o ranges -m locoh -k 20 --levels 50 90
    """

    def read() -> Any:
        from ..io.reading.frames import read_fixes

        return read_fixes(files, **reading)

    _run(read, **options)


@click.command(cls=Command)
@study_options
def demo(**options: Any) -> None:
    """Estimate home ranges for a simulated study.

    Four animals are tracked for a year, around a lake, along a fence and at a den.
    """

    def simulate() -> Any:
        from ..datasets import example_fixes

        return example_fixes()

    _run(simulate, **options)


def _run(
    get_fixes: Callable[[], Any],
    *,
    folder: Path,
    format: str,
    rasters: str,
    cell_size: str | None,
    selection: bool,
    visit_gap: str | None,
    overlap: bool,
    report: bool,
    habitat: str | None,
    habitat_column: str | None,
    overwrite: bool,
    quiet: bool,
    workers: int | None,
    scheduler: str | None,
    **study: Any,
) -> None:
    """Check all that can be checked at once; then read, estimate, write and report."""
    study = {name: value for name, value in study.items() if value is not None}
    checked_levels(study["levels"])
    known = {each.name for method in METHODS.values() for each in method.parameters if each.kind != "polygon"}
    method_named(study["method"]).checked({name: value for name, value in study.items() if name in known})
    if visit_gap is not None and study["method"] != "locoh":
        raise InputError("Visits are counted for the hulls of locoh; add --method locoh.")
    cell = None if cell_size is None else CELL_SIZE.checked(cell_size)
    gap = None if visit_gap is None else VISIT_GAP.checked(visit_gap)
    check_folder(folder.expanduser(), format, overwrite=overwrite)

    from .terminal import print_results, print_warnings, progress_bar

    with progress_bar(quiet) as step, warnings.catch_warnings(), _cluster(scheduler) as executor:
        warnings.simplefilter("ignore")  # what users need to know is in the results, and printed below
        progress = step("Reading")
        from ..api import home_range
        from ..core.work import working

        with working(progress, workers):
            fixes = get_fixes()
        ranges = home_range(fixes, workers=workers, executor=executor, progress=step("Estimating"), **study)
        written = ranges.save(
            folder,
            format=format,
            rasters={"both": RASTER_KINDS, "none": ()}.get(rasters, rasters),
            cell_size=cell,
            selection=selection,
            visit_gap=gap,
            overlap=overlap,
            report=report,
            habitat=habitat,
            habitat_column=habitat_column,
            overwrite=overwrite,
            workers=workers,
            progress=step("Writing"),
        )
    if not quiet:
        print_results(ranges, folder, written)
    print_warnings(ranges)


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install distributed") from error
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they log tracebacks of what is reported below
    try:
        client = Client(address, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise InputError("Dask's workers keep dying on one group; give them more memory.") from error
        except (CancelledError, ImportError, RuntimeError) as error:
            raise InputError(
                f"The Dask cluster failed ({error!r}). Is it running, with levelset-geo on every worker?"
            ) from error
