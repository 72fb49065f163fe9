"""From fixes to home ranges, with GeoDataFrames in and out."""

import os
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pandas
import shapely
from geopandas import GeoDataFrame, GeoSeries

from .core.tracks.sample import as_points
from .core.work import Progress
from .errors import InputError
from .io.ownership import files_among
from .io.projections import described, support_polygon
from .io.reading.frames import read_fixes, screen_frame, system_of
from .io.reading.parts import OPTIONS
from .io.reading.phases import read_phases
from .options import DEFAULT_LEVELS, checked_levels, documented
from .output.home_ranges import HomeRanges
from .output.volumes import Volumes
from .processes import running
from .study.run import run_study
from .study.settings import STUDY, SURFACES, Settings


class SkippedWarning(UserWarning):
    """Some groups gave no home range."""


@documented(STUDY.values())
def home_range(
    fixes: Any,
    levels: float | Iterable[float] = DEFAULT_LEVELS,
    *,
    id: Any = None,
    time: Any = None,
    crs: Any = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> HomeRanges:
    """Estimate a home range for each animal, or for each animal in each period.

    A method's own parameters, such as `k` or `bandwidth`, are further keywords. Lengths are metres, and
    what is left out is chosen from the data. A group that gives no range is skipped with a warning.

    Parameters
    ----------
    fixes : GeoDataFrame, GeoSeries, DataFrame, array or path
        Points, a table with coordinates, an (n, 2) array, MovingPandas trajectories, or what `read_fixes`
        reads. The options of `read_fixes`, such as `timezone`, apply to all of them.
    id : str or array, optional
        The column of the animal, or with an array of fixes, a value for each. Left out, it is found as
        in a file. "none" pools the animals.
    time : str or array, optional
        Likewise for the time. "none" ignores the times.
    crs : CRS, optional
        That of fixes that have none, such as "EPSG:32617". "local" declares plain metres.
    support : polygon, GeoDataFrame or path, optional
        The ground that the animals can use. A polygon is in the fixes' CRS, and a layer in any.

    Returns
    -------
    HomeRanges
        The isopleths, with the calls that save, draw and compare them. With `z`, they are `Volumes`.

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
    with running(progress, workers, executor):
        return estimated(fixes, {"levels": levels, "id": id, "time": time, "crs": crs, **options})


def estimated(fixes: Any, given: Mapping[str, Any], analyses: Mapping[str, Any] | None = None) -> HomeRanges:
    """`home_range`, which also checks before the long work the options of any `analyses` that will follow."""
    options = dict(given)
    levels = options.pop("levels", DEFAULT_LEVELS)
    id, time, crs = (options.pop(name, None) for name in ("id", "time", "crs"))
    inputs = files_among([fixes, *options.values()])
    reading = {name: options.pop(name) for name in OPTIONS if name in options}
    if hasattr(fixes, "to_point_gdf"):  # a trajectory of MovingPandas, or a collection
        fixes, id = fixes.to_point_gdf(), fixes.get_traj_id_col() if id is None else id
    if isinstance(fixes, str | os.PathLike):
        fixes, id, time, crs = read_fixes(fixes, id=id, time=time, crs=crs, **reading), None, None, None
        reading = {}
    elif not isinstance(fixes, pandas.DataFrame):
        fixes, id, time = (
            _as_frame(fixes, id, time, options.get("z") is not None),
            None if id is None else "id",
            None,
        )
    for name, values in list(options.items()):
        if name in STUDY and STUDY[name].kind == "column" and np.ndim(values):
            fixes, options[name] = _with_column(fixes, f"given {name}", values), f"given {name}"
    tracking = screen_frame(fixes, id=id, time=time, crs=crs, **reading)
    usable, system = tracking.usable, system_of(tracking.crs)
    if not len(usable):
        raise InputError(f"There are no usable fixes: {tracking.account.summary}")
    for name in ("support", "exclude"):
        if options.get(name) is not None:
            options[name] = support_polygon(options[name], system, usable.xy, name)
    if options.get("phases") is not None:
        options["phases"] = read_phases(options["phases"])
    with ExitStack() as opened:
        settings = Settings.of(levels=checked_levels(levels), **options)
        study = run_study(
            usable,
            described(system),
            replace(settings, **_rasters(settings, system, opened)),
            account=tracking.account,
            analyses=analyses,
        )
    if study.skipped:
        group, _, reason = study.skipped[0]
        message = f"{len(study.skipped)} skipped, listed in `skipped`. The first is {group}. {reason}"
        warnings.warn(message, SkippedWarning, stacklevel=3)
    if settings.z is None:
        return HomeRanges(study, system, inputs)
    closed = replace(study.settings, **{name: getattr(settings, name) for name in SURFACES})
    return Volumes(replace(study, settings=closed), system, inputs)


def _rasters(settings: Settings, crs: Any, opened: ExitStack) -> dict[str, Any]:
    """Open the surfaces that are not numbers."""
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
