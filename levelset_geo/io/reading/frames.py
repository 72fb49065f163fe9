"""Fixes as GeoDataFrames: `read_fixes`, the account that travels with its result, and the way back."""

import gc
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta, tzinfo
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from ...annotations import CrsLike, Location
from ...core.arrays import Geometries, Integers, Mask, Points
from ...errors import InputError, Note, warn
from ...options import CLEANING, READING, public
from ...study.fixes import Columns, Fixes
from ...study.geo.crs import Crs
from ...study.screening.account import Account, Reason, has_position
from ...study.screening.suspect_fixes import KINDS
from ..settings_file import settings_among, taking_settings, with_absolute_paths
from .columns.coordinate_systems import METRES
from .columns.dates import NOT_A_TIME
from .files import read_tracking
from .formats.gis import crs_named, read_layers, table_of
from .options import OPTIONS
from .screening import Tracking, screen_table
from .table import Table, listed

ATTRIBUTE = "levelset_geo"  # of a frame's ``attrs``: what `read_fixes` found, as plain data
VERSION = 1  # of that data, which Parquet stores


class ReadingWarning(UserWarning):
    """Something in the files needs a look. The same words are in the account's notes."""


class _Unsaved(list[Any]):
    """The left-out rows, the paths and the options, which no saved frame may give away: to JSON it is empty.

    It equals only itself, so that pandas drops the account when the frames of two readings are joined.
    """

    def __init__(self, rows: gpd.GeoDataFrame, files: tuple[Path, ...], options: Mapping[str, Any]) -> None:
        self.rows, self.files, self.options = rows, files, options

    def __eq__(self, other: object) -> bool:
        return self is other

    def __deepcopy__(self, memo: Any) -> "_Unsaved":
        return self


@public([*READING, *CLEANING])
@taking_settings(lambda given: settings_among(given.get("settings"), OPTIONS))
def read_fixes(
    paths: Location | Iterable[Location],
    *,
    crs: CrsLike | None = None,
    id: str | int | None = None,
    x: str | int | None = None,
    y: str | int | None = None,
    time: str | int | Sequence[str] | None = None,
    timezone: str | tzinfo | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    sensor: str | None = None,
    flagged: str | None = None,
    repair: str | Sequence[str] | None = None,
    deployments: Location | pd.DataFrame | None = None,
    drop_days: float | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    max_dop: float | None = None,
    drop_stopped: bool | None = None,
    max_speed: float | str | None = None,
    thin: str | timedelta | None = None,
    exclusions: Location | pd.DataFrame | None = None,
    settings: Location | None = None,
) -> gpd.GeoDataFrame:
    """Read tracking files as they come, and return the usable fixes.

    `account_of` tells what was chosen and counts the rows, and `left_out` gives those not returned.
    Whatever needs a look, such as dates that could not be settled, is also raised as a warning.

    Parameters
    ----------
    paths : path or list of paths
        Files, folders or archives.

    Returns
    -------
    GeoDataFrame
        The columns `id` (text), `time` (UTC) and `geometry`, and the files' own.

    Raises
    ------
    InputError
        A file cannot be read, is ambiguous, or holds no usable fix. The message says what to give.
    """
    options = {name: value for name, value in locals().items() if name in OPTIONS}
    return frame_of(_with_warnings(read_files(paths, **options)), with_absolute_paths(options))


def screen_files(paths: Any, **options: Any) -> Tracking:
    """What `screen_frame` would make of the result of `read_fixes`, without screening the fixes twice."""
    tracking = _with_warnings(read_files(paths, **options))
    fixes = tracking.fixes
    columns = {"id": fixes.ids, "time": _times(fixes), **dict(tracking.table.items())}
    return replace(tracking, fixes=replace(fixes, columns=Columns(columns, np.arange(len(fixes)))))


def _with_warnings(tracking: Tracking) -> Tracking:
    """Raise each note as a warning, and refuse files without a usable fix."""
    account = tracking.account
    for note in account.notes:
        warn(note, ReadingWarning)
    if not account.used:
        raise InputError(" ".join(["There are no usable fixes:", account.summary, *account.notes[:1]]))
    return tracking


def _times(fixes: Fixes) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.full(len(fixes), NOT_A_TIME) if fixes.times is None else fixes.times, tz="UTC")


def read_files(paths: Any, *, crs: Any = None, **options: Any) -> Tracking:
    """`read_tracking` with GIS files, and with any CRS that pyproj understands."""
    return read_tracking(paths, crs=crs_named(crs), read_layers=read_layers, crs_named=crs_named, **options)


def frame_of(tracking: Tracking, options: Mapping[str, Any] | None = None) -> gpd.GeoDataFrame:
    """The used rows, carrying the account, the rows left out and the `options` of the reading."""
    account, used = tracking.account, tracking.reasons == Reason.USED
    labels = np.array([reason.label for reason in Reason], object)
    frame, problem = _frame(tracking, used), tracking.fixes.time_problem
    frame.attrs[ATTRIBUTE] = {
        "version": VERSION,
        "account": account.as_data(),
        "local": tracking.crs.is_local,
        "time_problem": problem and problem.as_data(),
        "unsaved": _Unsaved(
            _frame(tracking, np.flatnonzero(~used), reason=labels[tracking.reasons[~used]]),
            account.files,
            options or {},
        ),
    }
    return frame


def _frame(tracking: Tracking, rows: Mask | Integers, **first: Any) -> gpd.GeoDataFrame:
    fixes = tracking.fixes[rows]
    points = gpd.array.GeometryArray(_points(fixes.xy), crs=system_of(tracking.crs))
    points[~has_position(fixes.xy, degrees=False)] = None
    time = _times(fixes)
    own = {name: column.array[rows] for name, column in tracking.table.items()}
    return gpd.GeoDataFrame({**first, "id": fixes.ids, "time": time, "geometry": points, **own}, copy=False)


def _points(xy: Points) -> Geometries:
    """Make points with the garbage collector paused. Its sweeps would take four fifths of the time."""
    running = gc.isenabled()
    gc.disable()
    try:
        return shapely.points(xy)
    finally:
        if running:
            gc.enable()


def system_of(crs: Crs) -> pyproj.CRS | None:
    """The CRS as pyproj has it. None stands for plain metres."""
    return None if crs is METRES else pyproj.CRS.from_user_input(crs.definition)


def _carried(frame: Any) -> dict[str, Any]:
    carried = getattr(frame, "attrs", {}).get(ATTRIBUTE)
    return carried if isinstance(carried, dict) and carried.get("version") == VERSION else {}


def options_of(fixes: Any) -> Mapping[str, Any]:
    """The options that `read_fixes` has already applied to these fixes."""
    return getattr(_carried(fixes).get("unsaved"), "options", {})


def account_of(fixes: Any) -> Account:
    """The account of rows behind a frame of fixes: read, left out for each reason, and used.

    Parameters
    ----------
    fixes : GeoDataFrame
        What `read_fixes` gave. Rows that were taken out since are counted as removed after reading.

    Returns
    -------
    Account
        Print it to see each animal's counts.
    """
    return screen_frame(fixes).account


def left_out(fixes: Any) -> gpd.GeoDataFrame:
    """The rows that `read_fixes` left out.

    Parameters
    ----------
    fixes : GeoDataFrame
        What one call of `read_fixes` gave.

    Returns
    -------
    GeoDataFrame
        Those rows, each with its `reason`.
    """
    if not isinstance(held := _carried(fixes).get("unsaved"), _Unsaved):
        raise InputError("Only a frame from one call of read_fixes knows its left-out rows.")
    return held.rows.copy()


def screen_frame(frame: Any, *, crs: Any = None, **options: Any) -> Tracking:
    """Screen a GeoDataFrame of points, a DataFrame with coordinates, or an (n, 2) array."""
    carried, sheet = _carried(frame), _as_table(frame)
    given = METRES if crs is None and carried.get("local") else crs_named(crs)
    tracking = screen_table(sheet.frame, sheet.xy, sheet.crs or given, screened=bool(carried), **options)
    if not carried:
        return tracking
    earlier, later, fixes = Account.from_data(carried["account"]), tracking.account, tracking.fixes
    if carried["time_problem"] and not tracking.usable.timed.all():
        fixes = replace(fixes, time_problem=Note.from_data(carried["time_problem"]))
    # Far and still fixes were sought again, among the rows that are left.
    lasting = tuple(note for note in earlier.remarks if note.kind not in KINDS)
    earlier = replace(earlier, remarks=lasting, files=getattr(carried["unsaved"], "files", ()))
    new = tuple(note for note in later.remarks if note.kind not in {each.kind for each in lasting})
    return replace(tracking, fixes=fixes, account=earlier.then(replace(later, sources=(), remarks=new)))


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The animal and the time may be in the index, where pandas and MovingPandas users keep them."""
    levels = {}
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is not None:
            levels[str(name)] = values
        if values.dtype.kind == "M":
            levels["time"] = values
    return frame.assign(**{name: values for name, values in levels.items() if name not in frame})


def _as_table(frame: Any) -> Table:
    if isinstance(frame, gpd.GeoSeries):
        frame = gpd.GeoDataFrame(geometry=frame)
    if isinstance(frame, pd.DataFrame):
        if len(twice := frame.columns[frame.columns.duplicated()]):
            raise InputError(f"The column {listed(twice[:1])} is there twice.")
        return table_of(_with_index(frame))
    try:
        xy = np.array(frame, float)
    except (TypeError, ValueError):
        xy = np.empty(0)
    if xy.ndim != 2 or xy.shape[1] != 2:
        raise InputError("Fixes must be a GeoDataFrame of points or an (n, 2) array. read_fixes reads files.")
    return Table(pd.DataFrame(index=range(len(xy))), xy=xy)
