"""The period of each fix: its year, month, season, day or night, value in a column, or several."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ...core.arrays import Floats, Integers, Mask, Points
from ...errors import InputError
from ..animals import one_spelling
from ..fixes import Fixes
from ..geo.crs import Crs
from ..settings import PHASE, entries_of, kind_of
from .seasons import MONTHS, NORTHERN, SOUTHERN, parse_seasons

KINDS = ("year", "month", "season", "daynight", PHASE)


@dataclass(frozen=True)
class Periods:
    """The names of the periods, in their natural order, and which one each fix is in."""

    names: tuple[str, ...]
    codes: Integers  # into `names`; -1 for a fix with no time, no season or a blank value
    description: str = ""  # completes "Each track was split by ..."

    @property
    def labels(self) -> NDArray[Any]:
        """The name for each fix, or "" where it has no period."""
        return np.array([*self.names, ""], dtype=object)[self.codes]


def split_by(by: str | Sequence[str] | None, columns: Sequence[str] = ()) -> tuple[str, ...]:
    """The kinds of period and the columns that `by` names, as a list or as text such as "year,season"."""
    exact = {str(name).lower(): str(name) for name in columns} | {str(name): str(name) for name in columns}
    found = []
    for name in entries_of(by, exact):
        if not (column := exact.get(name, exact.get(name.lower()))) and kind_of(name) not in KINDS:
            known = f": {', '.join(map(str, columns))}" if len(columns) else ""
            raise InputError(f"Cannot split by {name!r}; choose {', '.join(KINDS)} or a column{known}.")
        found.append(column or kind_of(name))
    return tuple(dict.fromkeys(found))


def periods_of(fixes: Fixes, crs: Crs, by: Sequence[str], seasons: Any = None) -> Periods:
    """Like `periods`, with the fixes' own columns and places. `by` is from `split_by`."""
    names = fixes.columns.names if fixes.columns else []
    return periods(
        by,
        fixes,
        lonlat=None if crs.is_local else crs.lonlat(fixes.xy),
        columns={name: fixes.columns.values(name) for name in by if fixes.columns and name in names},
        seasons=seasons,
    )


def periods(
    by: str | Sequence[str] | None,
    fixes: Fixes,
    *,
    lonlat: Points | None = None,
    columns: Mapping[str, ArrayLike] | None = None,
    seasons: str | Mapping[str, Any] | None = None,
) -> Periods:
    """Label fixes by "year", "month", "season", "daynight" and any of `columns`.

    Months and seasons pool all years unless "year" is named too. Giving `seasons` implies "season".
    A column called season or daynight is the user's own classification, and is used as it stands.
    `lonlat` is needed for day and night, and for the hemisphere of the default seasons.
    """
    columns = {} if columns is None else columns
    calendar = {"year", "month"} if fixes.times is not None else set()
    calendar |= {"season"} if seasons else set()
    own = [name for name in columns if str(name).lower() not in calendar]
    wanted = list(split_by(by, own))
    if seasons and "season" not in wanted:
        wanted.append("season")
    kinds = [name for name in wanted if name not in own]
    if PHASE in kinds:
        raise InputError("These ranges have no phases; split the tracks by phase when you estimate them.")
    parts = _by_time(kinds, fixes, lonlat, seasons) if kinds else []
    parts += [by_value(columns[name]) for name in wanted if name in own]
    words = [_describe(name, seasons) if name in kinds else f"the column {name}" for name in wanted]
    pooled = ", pooling all years" if {"month", "season"} & set(kinds) and "year" not in wanted else ""
    dated = f", with dates in {fixes.zone or 'UTC'}" if set(kinds) - {"daynight"} else ""
    return replace(_combine(parts, len(fixes)), description=" and ".join(words) + pooled + dated)


def _describe(kind: str, seasons: Any) -> str:
    if kind == "season" and seasons:
        return f"season ({'; '.join(map(str, parse_seasons(seasons)))})"
    if kind == "season":
        return "season (three months each, from 1 March, named for the animal's hemisphere)"
    return "day and night (sunrise to sunset at each fix)" if kind == "daynight" else kind


def _by_time(kinds: list[str], fixes: Fixes, lonlat: Points | None, seasons: Any) -> list[Periods]:
    if fixes.times is None or np.isnat(fixes.times).all() or fixes.time_problem:
        raise InputError(f"Splitting by {kinds[0]} needs the time of each fix. ", *fixes.time_remedy)
    timed = ~np.isnat(fixes.times)
    dates = pd.DatetimeIndex(np.where(timed, fixes.local_times, fixes.local_times[timed][0]))
    year, month = dates.year.to_numpy(), dates.month.to_numpy() - 1
    day = 100 * (month + 1) + dates.day.to_numpy()
    parts = []
    if "season" in kinds:
        season, crosses, began_last_year = _by_season(day, fixes.animals[1], lonlat, seasons)
        parts.append(season)
    if "year" in kinds and "month" in kinds:
        parts.insert(0, _label_keys(year * 12 + month, lambda key: f"{key // 12}-{key % 12 + 1:02}"))
    elif "year" in kinds and "season" in kinds:
        parts.insert(0, _label_keys(2 * (year - began_last_year) + crosses, _years))
    elif "year" in kinds:
        parts.append(_label_keys(year, str))
    elif "month" in kinds:
        parts.insert(0, Periods(MONTHS, month))
    if "daynight" in kinds:
        if lonlat is None:
            raise InputError("Day and night need to know where on Earth the fixes are; give their CRS.")
        if not fixes.clocked.any():
            raise InputError(
                "Day and night need clock times, and the fixes have dates alone. ", *fixes.time_remedy
            )
        with np.errstate(invalid="ignore"):
            height = np.where(fixes.clocked, sun_elevation(fixes.times, lonlat), np.nan)
        parts.append(Periods(("day", "night"), np.where(np.isnan(height), -1, height < SUNRISE)))
    return [Periods(part.names, np.where(timed, part.codes, -1)) for part in parts]


def _years(key: int) -> str:
    """From twice the first year, plus one where a season runs into the next: 2005, or 2005-2006."""
    return f"{key // 2}-{key // 2 + 1}" if key % 2 else str(key // 2)


def _by_season(
    day: Integers, animals: Integers, lonlat: Points | None, given: Any
) -> tuple[Periods, Mask, Mask]:
    """Each fix's season, whether that crosses New Year, and whether it began the year before."""
    if given:
        calendars = [(parse_seasons(given), np.ones(len(day), dtype=bool))]
    elif lonlat is None:
        raise InputError("The default seasons depend on the hemisphere; give the CRS, or your own seasons.")
    else:
        # An animal keeps the hemisphere of most of its fixes, also when it crosses the equator.
        south = pd.Series(np.sign(lonlat[:, 1])).groupby(animals).transform("sum").to_numpy() < 0
        calendars = [(parse_seasons(NORTHERN), ~south), (parse_seasons(SOUTHERN), south)]
    codes = np.full(len(day), -1)
    crosses, began_last_year = np.zeros((2, len(day)), dtype=bool)
    for seasons, rows in calendars:
        for code, season in enumerate(seasons):
            held = rows & season.holds(day)
            codes[held] = code
            if season.crosses_new_year:
                crosses |= held
                began_last_year |= held & (day <= season.last)
    return Periods(tuple(season.name for season in seasons), codes), crosses, began_last_year


def by_value(column: ArrayLike) -> Periods:
    """One name for each distinct value of a column. Blanks get none."""
    codes, values = pd.factorize(np.asarray(column, dtype=object), use_na_sentinel=False)
    texts = list(map(as_text, values))  # 2 and "2" are one name, and so are F and f
    texts = list(map(one_spelling(set(texts)).__getitem__, texts))
    names = sorted(set(texts) - {""}, key=natural_order)
    return Periods(tuple(names), pd.Index(names, dtype=object).get_indexer(texts)[codes])


def as_text(value: Any) -> str:
    """A value as users would write it: 2 for 2.0, and "" for a missing one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).strip()
    missing = not isinstance(value, str) and text in ("None", "nan", "NaT", "<NA>", "NULL")
    return "" if missing else text


def natural_order(text: str) -> tuple[list[str], str]:
    """Sort "week 2" before "week 10"."""
    return [part.zfill(20) if part.isdigit() else part.lower() for part in re.split(r"(\d+)", text)], text


def _label_keys(keys: Integers, name: Any) -> Periods:
    codes, distinct = pd.factorize(keys, sort=True)
    return Periods(tuple(name(int(key)) for key in distinct), codes)


def _combine(parts: list[Periods], count: int) -> Periods:
    """One period for each combination that occurs. With no part, every fix is in the period ""."""
    if not parts:
        return Periods(("",), np.zeros(count, dtype=np.intp))
    labels = pd.DataFrame(
        {at: pd.Categorical.from_codes(part.codes, part.names) for at, part in enumerate(parts)}
    )
    known = labels.notna().all(axis=1).to_numpy()
    combinations, codes = labels[known].groupby(list(labels), observed=True), np.full(count, -1)
    codes[known] = combinations.ngroup()
    names = combinations.size().index.to_frame().itertuples(index=False)
    return Periods(tuple(map(" ".join, names)), codes)


# Degrees. The sun's centre is this low when its upper edge, lifted by refraction, is on the horizon.
SUNRISE = -0.833


def sun_elevation(times: Floats, lonlat: Points) -> Floats:
    """Degrees of the sun's centre above the horizon at datetime64 `times` (UTC), without refraction.

    The sun's position comes from its mean anomaly and ecliptic longitude, in the usual low-precision series.
    """
    days = (times - np.datetime64("2000-01-01T12:00")) / np.timedelta64(1, "D")
    anomaly = np.radians(357.528 + 0.9856003 * days)
    longitude = np.radians(280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    tilt = np.radians(23.439 - 4e-7 * days)
    ascension = np.arctan2(np.cos(tilt) * np.sin(longitude), np.cos(longitude))
    declination = np.arcsin(np.sin(tilt) * np.sin(longitude))
    hour_angle = np.radians(280.46062 + 360.98564737 * days + lonlat[:, 0]) - ascension
    latitude = np.radians(lonlat[:, 1])
    sine = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * np.cos(
        hour_angle
    )
    return np.degrees(np.arcsin(np.clip(sine, -1, 1)))
