"""From cleaning options as users write them, and their deployment table, to a `Cleaning`."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..study.cleaning import Cleaning, Deployment
from .cells import MISSING, fits, texts
from .names import ANIMAL_NAMES, TAG_NAMES, key, listed, matching
from .sources import NoFixes, Source, explained, local_path
from .stamps import read_stamps
from .tables import read_tables
from .time_columns import TimeSettings
from .times import DAY, Instants, in_utc, settle

_SPEEDS = {"": 1, "m/s": 1, "km/h|kmh|kph": 1 / 3.6, "km/d|km/day": 1 / 86.4, "mph": 0.44704}
_INTERVALS = {"s|secs?|seconds?": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600, "d|days?": 86400}
_AROUND = "(?:date|time|timestamp|utc|gmt|local|of|deploy|deployment|collar|tag|tracking)*"
_START = "start|begin|from|on|deployon|capture|release|deployed|deploy|deployment|fitted|inicio|debut|von"
_END = "end|stop|to|until|off|deployoff|finish|retrieval|retrieved|recovery|removed|removal|ende|fin|bis"
_ALMOST_A_DAY = DAY - np.timedelta64(1, "us")


def cleaning_from(given: Mapping[str, Any], settings: TimeSettings) -> Cleaning:
    """Check the options of `reading_options.CLEANING`."""
    thin = given.get("thin")
    thin = f"{thin.total_seconds()}s" if isinstance(thin, timedelta) else thin
    deployments = given.get("deployments")
    cleaning = Cleaning(
        None if deployments is None else read_deployments(deployments, settings),
        _amount(given.get("drop_days"), {"|d|days?": 1}, "drop_days must be a number of days", zero=True),
        _moment(given.get("start"), "start", settings),
        _moment(given.get("end"), "end", settings),
        _amount(given.get("max_dop"), {"": 1}, "max_dop must be a number above 0"),
        _amount(given.get("max_speed"), _SPEEDS, "max_speed must be metres per second, or such as 10km/h"),
        _amount(thin, _INTERVALS, "thin must be an interval with its unit, such as 30min, 4h or 1d"),
    )
    if cleaning.start is not None and cleaning.end is not None and cleaning.start > cleaning.end:
        raise InputError("start is later than end.")
    return cleaning


def _amount(value: Any, units: Mapping[str, float], rule: str, *, zero: bool = False) -> float | None:
    if value is None:
        return None
    for unit, size in units.items():
        if match := re.fullmatch(rf"(\d+\.?\d*|\.\d+) *(?:{unit})", str(value).strip().lower()):
            amount = float(match[1]) * size
            if math.isfinite(amount) and (amount > 0 or zero):
                return amount
    raise InputError(f"{rule}; got {value!r}.")


def _moment(value: Any, name: str, settings: TimeSettings) -> np.datetime64 | None:
    if value is None:
        return None
    written = value.isoformat() if isinstance(value, date | datetime) else str(value)
    moment = _limits(pd.DataFrame({name: [written]}), [name], settings)[name][0]
    if np.isnat(moment):
        raise InputError(f"{name} must be a date, such as 2024-03-01; got {value!r}.")
    return moment


def _limits(frame: pd.DataFrame, names: list[str], settings: TimeSettings) -> dict[str, Instants]:
    """Columns of starts and ends in UTC, in one order of dates. An end without a clock time closes its day."""
    cells = pd.Series(np.concatenate([texts(frame[name]) for name in names]), dtype=object)
    stamps = read_stamps(cells)
    settled = settle(stamps, np.ones(len(cells), bool), order=settings.order, hint=" ".join(names))
    if settled.problem:
        raise InputError(f"The dates in {listed(names)} are unclear: {settled.problem}")
    if len(bad := cells[np.isnat(settled.times) & ~fits(cells, MISSING.pattern)]):
        raise InputError(f"{listed(bad[:1])} in {listed(names)} is not a date. Write it as 2024-03-01.")
    limits = {}
    for rows, name in zip(np.arange(len(cells)).reshape(len(names), -1), names, strict=True):
        times = settled.times[rows]
        if matching([name], f"{_AROUND}(?:{_END}){_AROUND}") and not (stamps.clock[rows] > 0).any():
            whole_days = np.isnan(stamps.clock[rows]) | (len(names) > 1)  # workbooks add 00:00 to bare dates
            times = np.where(whole_days, times + _ALMOST_A_DAY, times)
        elif matching([name], f"{_AROUND}(?:{_END}){_AROUND}"):
            times = np.where(np.isnan(stamps.clock[rows]), times + _ALMOST_A_DAY, times)
        zone = UTC if re.search("utc|gmt|^deployo(n|ff)", key(name)) else settings.zone
        limits[name] = in_utc(times, replace(stamps, offset=stamps.offset[rows]), zone)[0]
    return limits


def _needed(columns: list[str]) -> list[str]:
    """The columns that make a header that of a deployment table: an animal and a collar, or one and a date."""
    found = [matching(columns, *patterns) for patterns in (ANIMAL_NAMES, TAG_NAMES)]
    dates = matching(columns, f"{_AROUND}(?:{_START}|{_END}){_AROUND}")
    return found[0] + found[1] if sum(map(bool, [*found, dates])) > 1 else []


def read_deployments(given: Any, settings: TimeSettings) -> tuple[Deployment, ...]:
    """Read a file or DataFrame of collar, animal, start and end."""
    wrong = "A deployment table needs columns named collar, animal, start and end, or Movebank's."
    if isinstance(given, pd.DataFrame):
        label, frame = "deployments", given.rename(columns=str)
    else:
        path = local_path(given)
        with explained(label := path.name):
            try:
                frame = read_tables(Source(path, label).read(), _needed, lambda _: True, None)[0].frame
            except NoFixes as error:
                raise InputError(wrong) from error
    with explained(label):
        if not _needed(list(frame)):
            raise InputError(wrong)
        return _deployments(frame, settings)


def _deployments(frame: pd.DataFrame, settings: TimeSettings) -> tuple[Deployment, ...]:
    filled = [name for name in frame if texts(frame[name]).any()]
    animals, collars = matching(filled, *ANIMAL_NAMES), matching(filled, *TAG_NAMES[1:], TAG_NAMES[0])
    collars.sort(key=lambda name: key(name).startswith("deploy"))  # which numbers deployments, not tags
    if not animals + collars:
        raise InputError("The table names no collar and no animal.")
    sides = []
    for side in (_START, _END):
        names = [n for n in matching(filled, f"{_AROUND}(?:{side}){_AROUND}") if n not in sides]
        names = [n for n in names if key(n) != "deployment" and not (side == _START and "off" in key(n))]
        names = [n for n in names if side == _END or not matching([n], f"{_AROUND}(?:{_END}){_AROUND}")]
        dates, clocks = ([n for n in names if word in key(n)] for word in ("date", "time"))
        if dates and clocks and dates[0] != clocks[0] and "date" not in key(clocks[0]):
            days = [re.sub("[ T]00:00:00$", "", day) for day in texts(frame[dates[0]])]
            frame = frame.assign(**{dates[0]: np.array(days, object) + " " + texts(frame[clocks[0]])})
        sides.append(next(iter(dates or names), ""))
    unknown = [n for n in filled if re.search("date|time", key(n))] if not any(sides) else []
    if unknown:
        raise InputError(f"It is unclear what {listed(unknown)} holds. Name the columns start and end.")
    limits = _limits(frame, [name for name in sides if name], settings) if any(sides) else {}
    starts, ends = (
        [None if np.isnat(t) else t for t in limits[n]] if n else [None] * len(frame) for n in sides
    )
    rows = zip(
        texts(frame[(collars + animals)[0]]), texts(frame[(animals + collars)[0]]), starts, ends, strict=True
    )
    deployments = tuple(Deployment(*row) for row in rows if row[0] and row[1])
    for each in deployments:
        if each.start is not None and each.end is not None and each.end < each.start:
            raise InputError(f"The deployment of {each.collar} on {each.animal} ends before it starts.")
    return deployments
