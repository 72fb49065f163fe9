"""The commands: ``estimate``, ``demo``, ``inspect`` and ``example``."""

import glob
import logging
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..errors import InputError, Named, OutputWarning, did_you_mean
from ..io.settings_file import SAVED_OPTIONS, merge_settings, settings_among, settings_path
from ..options import CLEANING, EXAMPLE, OUTPUT, RASTER_KINDS, READING, Option
from ..request import Request
from ..study.analyses import ANALYSES, asked_for, require_rsf, switches
from ..study.settings import STUDY
from . import help
from .options import Command, add_options, method_options

CONNECTION_SECONDS = 10
QUIET = Option("quiet", "flag", "Quiet", "Print only warnings and errors.")
WORKERS = Option("workers", "integer", "Cores", "The most cores to use (default: all).", minimum=1)
SCHEDULER = Option(
    "scheduler",
    "text",
    "Scheduler",
    "Send the fixes to the Dask cluster at this address, to be estimated there.",
    placeholder="ADDRESS",
)
SETTINGS = (
    Option("settings", "file", "Settings", "The settings.toml of an earlier run. Other options win over it."),
    Option("unset", "texts", "Unset", "Do without this option of the settings.", placeholder="OPTION"),
)


def _expand_wildcards(
    context: click.Context, argument: click.Parameter, patterns: tuple[str, ...]
) -> list[str]:
    """Windows leaves wildcards to the program. There, as here, brackets are part of a name."""
    names = []
    for pattern in patterns:
        wild = os.path.expanduser(pattern).replace("[", "[[]")  # noqa: PTH111 (it never raises)
        names += [pattern] if os.path.lexists(pattern) else sorted(glob.glob(wild)) or [pattern]  # noqa: PTH207
    return names


files_argument = click.argument(
    "files", nargs=-1, required=True, metavar="FIXES...", callback=_expand_wildcards
)
folder_option = click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="The folder to write to.",
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return add_options(READING, help.READING)(add_options(CLEANING, help.CLEANING)(command))


def study_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for add in (
        add_options(method_options()),
        add_options([WORKERS, SCHEDULER], help.CORES),
        add_options(switches().values(), help.ANALYSES),
        add_options([*OUTPUT, QUIET], help.OUTPUT),
        add_options([*STUDY.values(), *SETTINGS]),
        folder_option,
    ):
        command = add(command)
    return command


@click.command(cls=Command)
@files_argument
@reading_options
@study_options
def estimate(files: list[str], **options: Any) -> None:
    """Estimate a home range for each animal in files of fixes.

    FIXES are Movebank or collar downloads, tables, GPX or any layer of points, or folders of them.
    FOLDER gets the polygons (isopleths.gpkg), their areas (summary.csv), a GeoTIFF for each animal
    (density/), maps (map.png, map.html) and the account of the rows. Lengths are metres.

    \b
      levelset-geo estimate collars.csv -o ranges
      levelset-geo estimate utm.csv --crs EPSG:32617 -o ranges --format shp
      levelset-geo estimate collars.csv -o ranges -m locoh -k 20 --levels 50 90
    """
    options = _with_settings(options)
    reading = _take(options, [*READING, *CLEANING])

    def read() -> Any:
        from ..io.reading.frames import screen_files

        return screen_files(files, **reading)

    _run(read, files, reading, **options)


@click.command(cls=Command)
@study_options
def demo(**options: Any) -> None:
    """Estimate home ranges for a simulated study.

    Four animals are tracked for a year, around a lake, along a fence and at a den.
    """

    def simulate() -> Any:
        from ..datasets import example_fixes
        from ..io.reading.frames import screen_frame

        return screen_frame(example_fixes())

    _run(simulate, [], {}, **_with_settings(options))


@click.command()
@files_argument
@reading_options
@add_options(SETTINGS)
def inspect(files: list[str], **options: Any) -> None:
    """Show how files of fixes are read, without estimating anything.

    Prints the columns chosen, each animal's time span and fix interval, the account of rows (read,
    left out for each reason, used) and anything that looks wrong. FIXES are files or folders.
    """
    from ..io.reading.frames import read_files

    click.echo(read_files(files, **_take(_with_settings(options), [*READING, *CLEANING])).description())


@click.command()
@folder_option
@click.option("--overwrite", is_flag=True, help="Replace earlier files in the folder.")
@add_options([EXAMPLE])
def example(folder: Path, overwrite: bool, study: str) -> None:
    """Write simulated collar files to practise on.

    FOLDER gets a download from each of four collars, and their deployment table. The herd and the
    colony come as fixes.csv, the colony with land.geojson.
    """
    from ..datasets import write_example_files

    paths = write_example_files(folder, study=study, overwrite=overwrite)
    click.echo(f"Wrote {', '.join(path.name for path in paths)}")


def _with_settings(options: dict[str, Any]) -> dict[str, Any]:
    """A command's options, with those of any settings file in place of the ones that were not typed."""
    source_of = click.get_current_context().get_parameter_source
    unset = dict.fromkeys(name.lstrip("-").replace("-", "_") for name in options.pop("unset"))
    for name in sorted(unset.keys() - SAVED_OPTIONS):
        raise InputError(f"There is no setting {name!r} to unset.{did_you_mean(name, SAVED_OPTIONS)}")
    typed = {name: value for name, value in options.items() if source_of(name) is not ParameterSource.DEFAULT}
    return options | merge_settings(settings_among(options["settings"], options), unset | typed)


def _take(given: dict[str, Any], options: Iterable[Option]) -> dict[str, Any]:
    """Remove some options from those given, and return the ones that have a value."""
    values = {option.name: given.pop(option.name) for option in options}
    return {name: value for name, value in values.items() if value not in (None, ())}


def _take_checked(given: dict[str, Any], options: Iterable[Option]) -> dict[str, Any]:
    known = {option.name: option for option in options}
    return {name: known[name].checked(value) for name, value in _take(given, known.values()).items()}


def _run(
    get_fixes: Callable[[], Any],
    files: list[str],
    reading: dict[str, Any],
    *,
    folder: Path,
    quiet: bool,
    scheduler: str | None,
    **study: Any,
) -> None:
    """Check all that can be checked at once; then read, estimate, write and report."""
    settings_file = (name := study.pop("settings")) and settings_path(name)
    output, analyses = _take_checked(study, OUTPUT), _take_checked(study, switches().values())
    output["rasters"] = RASTER_KINDS[output["rasters"]]
    workers = _take_checked(study, [WORKERS]).get("workers")
    request = Request.of(reading | study)
    settings = request.settings
    if "thickness" in output and settings.z is None:
        raise InputError(Named("thickness"), " needs heights. Name their column with ", Named("z"), ".")
    for name in ("like", "context", "coasts", "basemap", "coordinates"):
        if name in output and settings.z is not None:
            raise InputError(Named(name), " does not apply to ranges in three dimensions.")
    require_rsf(analyses, **{name: output.get(name) for name in ("suitability", "used_available")})
    for name in asked_for(analyses):
        ANALYSES[name].require_possible(settings)

    from ..io.ownership import files_among
    from ..io.projections import output_crs
    from ..io.writers import checked_format
    from ..output.folder import check_folder, planned_files
    from ..processes import running
    from ..study.grouping.groups import Group
    from .terminal import print_notes, print_results, progress_bar

    def check(groups: list[Group]) -> None:
        names = planned_files(
            groups,
            format=checked_format(output["format"]),
            kinds=output["rasters"],
            selection=output.get("selection", False),
            report=output.get("report", False),
            analyses=asked_for(analyses),
        )
        inputs = files_among(
            [*files, *request.given.values(), output.get("like"), *analyses.values(), output.get("context")]
        )
        check_folder(folder.expanduser(), names, overwrite=output.get("overwrite", False), inputs=inputs)

    check([])
    if "output_crs" in output:
        output["crs"] = output_crs(output.pop("output_crs"))
    if "basemap" in output:
        from ..output.backdrop.basemaps import basemap_of

        basemap_of(output["basemap"])
    if "context" in output:
        from ..output.backdrop import context_layers

        context_layers(output["context"])
    if "like" in output:
        from ..io.user_maps import grid_of

        grid_of(output["like"], cell_size=output.get("cell_size"))
    with (
        progress_bar(quiet) as step,
        warnings.catch_warnings(record=True) as caught,
        _cluster(scheduler) as executor,
    ):
        warnings.simplefilter("ignore")  # what users need to know is in the results, and printed below
        warnings.simplefilter("always", OutputWarning)
        progress = step("Reading")
        from ..api import estimate_ranges
        from ..core.work import working

        with working(progress, workers):
            fixes = get_fixes()
        if not (settings.by or settings.seasons or settings.phases):
            check([Group(name) for name in fixes.account.used_by_animal])  # now their rasters have names
        with running(None, workers, executor):  # the same processes serve both steps
            with working(step("Estimating")):
                ranges = estimate_ranges(fixes, request, analyses, settings_file=settings_file)
            written = ranges.save(folder, progress=step("Writing"), **output, **analyses)
    if not quiet:
        print_results(ranges, folder, written)
    print_notes(ranges, [each.message.args[0] for each in caught if isinstance(each.message, OutputWarning)])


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
