"""From fixes to home ranges, with GeoDataFrames in and out."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import pandas
import shapely
from geopandas import GeoDataFrame, GeoSeries

from .core.estimate import as_points
from .core.fitting import MIN_FIXES
from .core.work import Progress
from .errors import InputError
from .io.projections import described, support_polygon
from .io.reading.frames import read_fixes, usable_fixes
from .methods import DEFAULT_LEVELS, DEFAULT_METHOD
from .results import HomeRanges
from .study.periods import periods, split_by
from .study.ranges import estimate_study


class SkippedWarning(UserWarning):
    """Some groups gave no home range."""


def home_range(
    fixes: Any,
    levels: float | Iterable[float] = DEFAULT_LEVELS,
    *,
    method: str = DEFAULT_METHOD,
    id: Any = None,
    time: Any = None,
    crs: Any = None,
    thresholds: float | Iterable[float] | None = None,
    by: str | Sequence[str] | None = None,
    seasons: str | Mapping[str, Any] | None = None,
    min_fixes: int = MIN_FIXES,
    min_days: float = 0,
    validate: bool = False,
    predictive: bool = False,
    intervals: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **params: Any,
) -> HomeRanges:
    """Estimate a home range for each animal, or for each animal in each period.

    >>> from levelset_geo import example_fixes
    >>> ranges = home_range(example_fixes(), levels=(50, 95), method="mcp")
    >>> ranges.isopleths[["id", "level"]].head(2).values.tolist()
    [['Alva', 50.0], ['Alva', 95.0]]

    Parameters
    ----------
    fixes : a GeoDataFrame or GeoSeries of points, a table with coordinates, an (n, 2) array, or a path.
    levels : the percents of use to outline.
    method : "lch", "locoh", "histogram", "kde" or "mcp".
    id, time : the columns of the animal and the time. With an array, a value for each fix.
    crs : the CRS of fixes that have none; "local" declares plain metres.
    thresholds : densities per square metre, to outline in place of the levels.
    by : "year", "month", "season", "daynight" or a column, or several, to split each animal by.
    seasons : your own seasons, such as "wet=Nov..Apr; dry=May..Oct".
    min_fixes, min_days : groups with fewer fixes, or fewer days with a fix, are skipped.
    validate : add `heldout`, the percent of fixes inside the range fitted without their block of time.
    predictive : calibrate the ranges on held-out blocks of time, so that a level means future use.
    intervals : add `low_km2` and `high_km2`, a 95 percent interval for each area.
    workers : the most threads to use (default: all cores).
    executor : a `concurrent.futures` executor that runs the groups, such as a Dask cluster's.
    progress : called with the share done. It cancels the work by raising `Cancelled`.
    **params : the method's own, in metres; those left out are chosen from the data.
        `support` is a polygon in the fixes' CRS, or a layer or file of polygons in any CRS.
    """
    if isinstance(fixes, str | os.PathLike):
        fixes, id, time, crs = read_fixes(fixes, id=id, time=time, crs=crs), None, None, None
    elif not isinstance(fixes, pandas.DataFrame):
        fixes, id, time = _as_frame(fixes, id, time), None if id is None else "id", None
    else:
        fixes = _with_index_columns(fixes, "id" if id is None else id, "time" if time is None else time)
    usable = usable_fixes(fixes, id=id, time=time, crs=crs)
    if not usable.account.used:
        raise InputError(f"There are no usable fixes: {usable.account.summary}")
    facts = described(usable.crs)
    if params.get("support") is not None:
        params["support"] = support_polygon(params["support"], usable.crs, usable.fixes.xy)

    labels = None
    if by or seasons:
        named = [name for name in split_by(by, list(fixes.columns)) if name in fixes.columns]
        labels = periods(
            by,
            usable.fixes,
            lonlat=None if facts.is_local else facts.lonlat(usable.fixes.xy),
            columns={name: fixes[name].to_numpy(object)[usable.rows] for name in named},
            seasons=seasons,
        )

    study = estimate_study(
        usable.fixes,
        facts,
        method=method,
        params=params,
        levels=levels,
        thresholds=thresholds,
        periods=labels,
        min_fixes=min_fixes,
        min_days=min_days,
        validate=validate,
        predictive=predictive,
        intervals=intervals,
        progress=progress,
        workers=workers,
        executor=executor,
    )
    if study.skipped:
        group, _, reason = study.skipped[0]
        message = f"{len(study.skipped)} skipped, listed in `skipped`. The first is {group}. {reason}"
        warnings.warn(message, SkippedWarning, stacklevel=2)
    return HomeRanges(study, usable.crs, study.accounted(usable.account))


def _with_index_columns(fixes: pandas.DataFrame, *names: Any) -> pandas.DataFrame:
    """The animal and the time may be in the index, where pandas and MovingPandas users keep them."""
    indexed = [name for name in fixes.index.names if name in map(str, names) and name not in fixes.columns]
    return fixes.reset_index(indexed) if indexed else fixes


def _as_frame(fixes: Any, ids: Any, times: Any) -> GeoDataFrame:
    if isinstance(fixes, GeoSeries):
        frame = GeoDataFrame(geometry=fixes.reset_index(drop=True))
    else:
        frame = GeoDataFrame(geometry=shapely.points(as_points(fixes)))
    for name, values in (("id", ids), ("time", times)):
        if values is not None:
            if not pandas.api.types.is_scalar(values) and len(values) != len(frame):
                raise InputError(f"{name} has {len(values)} values for {len(frame)} fixes.")
            frame[name] = getattr(values, "array", values)
    return frame
