"""From fixes to home ranges, with GeoDataFrames in and out."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas
import shapely
from geopandas import GeoDataFrame, GeoSeries

from .annotations import Column, CrsLike, FixSource, Location, Polygons, Raster
from .core.arrays import Points
from .core.tracks.sample import as_points
from .core.work import Progress, stage
from .errors import InputError, SkippedWarning, warn
from .io.ownership import files_among
from .io.projections import describe_crs, support_polygon
from .io.reading.animal_table import read_animals
from .io.reading.frames import options_of, read_fixes, screen_files, screen_frame, system_of
from .io.reading.phases import read_phases
from .io.reading.screening import Tracking
from .io.settings_file import SECTIONS, settings_among, settings_path, taking_settings, with_absolute_paths
from .methods import DEFAULT_METHOD, SUPPORT
from .options import CLEANING, DEFAULT_LEVELS, DEFAULT_WEIGHTS, READING, public
from .output.folder_settings import RunSettings
from .output.home_ranges import HomeRanges
from .output.volumes import Volumes
from .processes import running
from .request import METHOD_PARAMETERS, Request
from .study.run import run_study
from .study.settings import STUDY, SURFACES, Settings

OPTION_NAMES = {*STUDY, *METHOD_PARAMETERS, *(option.name for option in (*READING, *CLEANING))}


def _saved_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of any settings file, less what `read_fixes` has already done to the fixes."""
    return settings_among(given.get("settings"), OPTION_NAMES - options_of(given["fixes"]).keys())


# The two overloads tell an editor that heights give `Volumes`, and that anything else gives `HomeRanges`.
@overload
def home_range(
    fixes: FixSource,
    levels: float | Iterable[float] = DEFAULT_LEVELS,
    *,
    method: str = DEFAULT_METHOD,
    id: Column | None = None,
    time: Column | None = None,
    crs: CrsLike | None = None,
    timezone: str | tzinfo | None = None,
    animals: Location | pandas.DataFrame | None = None,
    by: str | Sequence[str] | None = None,
    seasons: str | Mapping[str, Any] | None = None,
    min_fixes: int = 5,
    min_days: float = 0,
    weights: Column = DEFAULT_WEIGHTS,
    thresholds: float | Iterable[float] | None = None,
    support: Polygons | None = None,
    exclude: Polygons | None = None,
    central_place: str | Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    place_radius: float | None = None,
    min_trip: str | float | None = None,
    error: float | Column | None = None,
    phases: Location | pandas.DataFrame | None = None,
    min_stay: float | None = None,
    predictive: bool | None = None,
    validate: bool = False,
    intervals: bool = False,
    z: None = None,
    area_unit: str = "auto",
    settings: Location | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> HomeRanges: ...


@overload
def home_range(
    fixes: FixSource,
    levels: float | Iterable[float] = DEFAULT_LEVELS,
    *,
    z: Column,
    method: str = DEFAULT_METHOD,
    id: Column | None = None,
    time: Column | None = None,
    crs: CrsLike | None = None,
    timezone: str | tzinfo | None = None,
    animals: Location | pandas.DataFrame | None = None,
    by: str | Sequence[str] | None = None,
    seasons: str | Mapping[str, Any] | None = None,
    min_fixes: int = 5,
    min_days: float = 0,
    weights: Column = DEFAULT_WEIGHTS,
    thresholds: float | Iterable[float] | None = None,
    support: Polygons | None = None,
    exclude: Polygons | None = None,
    central_place: str | Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    place_radius: float | None = None,
    min_trip: str | float | None = None,
    downward: bool | None = None,
    elevation: float | Raster | None = None,
    floor: float | Raster | None = None,
    ceiling: float | Raster | None = None,
    z_scale: float | None = None,
    area_unit: str = "auto",
    settings: Location | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Volumes: ...


@public([*STUDY.values(), *READING, *CLEANING], also=METHOD_PARAMETERS)
@taking_settings(_saved_options)
def home_range(
    fixes: FixSource,
    levels: float | Iterable[float] = DEFAULT_LEVELS,
    *,
    method: str = DEFAULT_METHOD,
    id: Column | None = None,
    time: Column | None = None,
    crs: CrsLike | None = None,
    timezone: str | tzinfo | None = None,
    animals: Location | pandas.DataFrame | None = None,
    by: str | Sequence[str] | None = None,
    seasons: str | Mapping[str, Any] | None = None,
    min_fixes: int = 5,
    min_days: float = 0,
    weights: Column = DEFAULT_WEIGHTS,
    thresholds: float | Iterable[float] | None = None,
    support: Polygons | None = None,
    exclude: Polygons | None = None,
    central_place: str | Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    place_radius: float | None = None,
    min_trip: str | float | None = None,
    error: float | Column | None = None,
    phases: Location | pandas.DataFrame | None = None,
    min_stay: float | None = None,
    predictive: bool | None = None,
    validate: bool = False,
    intervals: bool = False,
    z: Column | None = None,
    downward: bool | None = None,
    elevation: float | Raster | None = None,
    floor: float | Raster | None = None,
    ceiling: float | Raster | None = None,
    z_scale: float | None = None,
    area_unit: str = "auto",
    settings: Location | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> HomeRanges | Volumes:
    """Estimate a home range for each animal, or for each animal in each period.

    A method's own parameters, such as `k` or `bandwidth`, are further keywords. Parameters that you omit
    are estimated from the data. Lengths are metres. A group that gives no range is skipped with a warning.

    Parameters
    ----------
    fixes : GeoDataFrame, GeoSeries, DataFrame, array, path or list of paths
        Points, a table with coordinates, an (n, 2) array, MovingPandas trajectories, or what `read_fixes`
        reads. The options of `read_fixes`, such as `timezone`, apply to all of them.
    id : str or array, optional
        The column of the animal, or with an array of fixes, a value for each. By default, it is found as
        in a file. "none" pools the animals.
    time : str or array, optional
        The column of the time, or a value for each fix. "none" ignores the times.
    crs : CRS, optional
        The CRS of fixes that have none, such as "EPSG:32617". "local" declares plain metres.
    support : polygon, GeoDataFrame or path, optional
        The area that the animals can use, such as an island. A polygon is in the fixes' CRS, and a layer
        in any.

    Returns
    -------
    HomeRanges
        The isopleths, with the methods that save, draw and compare them. With `z`, they are `Volumes`.

    Raises
    ------
    InputError
        The fixes or a setting cannot be used.
    FitError
        No group gives a range.

    Examples
    --------
    >>> from levelset_geo import example_fixes
    >>> ranges = home_range(example_fixes(), levels=(50, 95), method="mcp")
    >>> ranges.isopleths[["id", "level"]].head(2).values.tolist()
    [['Alva', 50.0], ['Alva', 95.0]]
    """
    given = {name: value for name, value in locals().items() if name in OPTION_NAMES}
    request = Request.of({**given, **options})
    for_saving = settings_among(settings, {*SECTIONS["analyses"], *SECTIONS["output"]})
    settings_file = None if settings is None else settings_path(settings)
    with running(progress, workers, executor):
        return estimate_ranges(fixes, request, settings_file=settings_file, for_saving=for_saving)


def estimate_ranges(
    fixes: Any,
    request: Request,
    analyses: Mapping[str, Any] | None = None,
    *,
    settings_file: Path | None = None,
    for_saving: Mapping[str, Any] | None = None,
) -> HomeRanges | Volumes:
    """Read, screen and estimate. The options of any `analyses` that will follow are checked first.

    `for_saving` are the analyses and output of the `settings_file`, which become the defaults of `save`.
    """
    fixes = list(fixes) if isinstance(fixes, Iterator | Set) else fixes  # such as a folder's `glob`
    asked = RunSettings(_options_to_save(fixes, request), settings_file, for_saving or {})
    settings, inputs = request.settings, files_among([fixes, *request.given.values()])
    with stage(0 if isinstance(fixes, Tracking) else 0.15):
        tracking = fixes if isinstance(fixes, Tracking) else _screened(fixes, request)
    usable, system = tracking.usable, system_of(tracking.crs)
    if not len(usable):
        account = tracking.account
        raise InputError(" ".join(["There are no usable fixes:", account.summary, *account.notes[:1]]))
    settings = _with_files_read(settings, system, usable.xy, asked.options.get("encoding"))
    with ExitStack() as opened:
        study = run_study(
            usable,
            describe_crs(system),
            replace(settings, **_open_rasters(settings, system, opened)),
            account=tracking.account,
            analyses=analyses,
        )
    if study.skipped:
        group, _, reason = study.skipped[0]
        message = f"{len(study.skipped)} skipped, listed in `skipped`. The first is {group}. {reason}"
        warn(message, SkippedWarning)
    if settings.z is None:
        return HomeRanges(study, system, inputs, asked)
    closed = replace(study.settings, **{name: getattr(settings, name) for name in SURFACES})
    return Volumes(replace(study, settings=closed), system, inputs, asked)


def _names_files(fixes: Any) -> bool:
    several = fixes if isinstance(fixes, list | tuple) and fixes else [fixes]
    return all(isinstance(each, str | os.PathLike) for each in several)


def _options_to_save(fixes: Any, request: Request) -> dict[str, Any]:
    """The options that would repeat the run from the files of fixes."""
    options = with_absolute_paths(request.given)
    earlier = options_of(fixes)
    is_table = _names_files(fixes) or isinstance(fixes, pandas.DataFrame | Tracking)
    for name in ("id", "time"):
        # With an array these are the fixes' own values, and `read_fixes` made the columns of these names.
        if not is_table or (name in earlier and str(options.get(name)) == name):
            options.pop(name, None)
    return {**earlier, **options}


def _screened(fixes: Any, request: Request) -> Tracking:
    """The fixes of a file, a frame, an array or trajectories, each with what became of it."""
    reading = dict(request.reading)
    if _names_files(fixes):
        if not request.columns:
            return screen_files(fixes, **reading)
        fixes, reading = read_fixes(fixes, **reading), {}  # the given values belong to its usable fixes
    id, time = reading.pop("id", None), reading.pop("time", None)
    if hasattr(fixes, "to_point_gdf"):  # a trajectory of MovingPandas, or a collection
        fixes, id = fixes.to_point_gdf(), fixes.get_traj_id_col() if id is None else id
    if not isinstance(fixes, pandas.DataFrame):
        fixes = _as_frame(fixes, id, time, request.settings.z is not None)
        id, time = None if id is None else "id", None
    for name, values in request.columns.items():
        fixes = _with_column(fixes, name, values)
    return screen_frame(fixes, id=id, time=time, **reading)


def _with_files_read(settings: Settings, crs: Any, xy: Points, encoding: str | None) -> Settings:
    """Read the tables of animals and phases, and bring the polygons to the CRS of the fixes `xy`."""
    if (support := settings.params.get("support")) is not None:
        polygon = SUPPORT.checked(support_polygon(support.source, crs, xy, "support"))
        settings = replace(settings, params={**settings.params, "support": polygon})
    if settings.exclude is not None:
        polygon = STUDY["exclude"].checked(support_polygon(settings.exclude.source, crs, xy, "exclude"))
        settings = replace(settings, exclude=polygon)
    if settings.animals is not None:
        settings = replace(settings, animals=read_animals(settings.animals, encoding))
    if settings.phases is not None:
        settings = replace(settings, phases=read_phases(settings.phases))
    return settings


def _open_rasters(settings: Settings, crs: Any, opened: ExitStack) -> dict[str, Any]:
    """Open those of the elevation, floor and ceiling that are rasters."""
    rasters = {}
    for name in SURFACES:
        if not isinstance(source := getattr(settings, name), float | None):
            from .io.user_maps import open_elevations  # rasterio is slow to load

            rasters[name] = opened.enter_context(open_elevations(source, crs, name))
    return rasters


def _with_column(fixes: pandas.DataFrame, name: str, values: Any) -> pandas.DataFrame:
    if len(values) != len(fixes):
        raise InputError(f"The {name} are {len(values):,} values; give {len(fixes):,}, one for each fix.")
    return fixes.assign(**{name: np.asarray(values)})


def _as_frame(fixes: Any, ids: Any, times: Any, with_z: bool) -> GeoDataFrame:
    if isinstance(fixes, GeoSeries):
        frame = GeoDataFrame(geometry=fixes.reset_index(drop=True))
    else:
        frame = GeoDataFrame(geometry=shapely.points(as_points(fixes, 2, *[3] * with_z)))
    for name, values in (("id", ids), ("time", times)):
        if values is not None:
            if not pandas.api.types.is_scalar(values) and len(values) != len(frame):
                raise InputError(f"{name} has {len(values)} values for {len(frame)} fixes.")
            frame[name] = getattr(values, "array", values)
    return frame
