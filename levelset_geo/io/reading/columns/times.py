"""Which columns hold the time of a fix, and their reading."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from ....core.arrays import Mask
from ....errors import Named, Note, Private
from ....study.headings import key, lookup, matching
from ..layouts import NO_LAYOUT, Layout
from ..questions import Answer, Question
from ..table import cells_match, column_named, listed, numbers, texts, unreadable
from .date_order import choose_order
from .dates import (
    DATE,
    Instants,
    WrittenTimes,
    in_day,
    in_utc,
    parse_clocks,
    parse_dates,
    parse_times,
    zone_named,
)
from .time_headings import (
    IN_LOCAL_TIME,
    IN_UTC,
    PARTS,
    UNSTATED,
    Roles,
    is_clock_name,
    is_date_name,
    is_other_event,
    is_time_name,
    part_columns,
    preference,
    roles_of,
    stated_zone,
    subject,
)

SAMPLE_ROWS = 300  # on which the candidates are tried
MAX_CANDIDATES = 24
_DATE_CELL = f"(?:{DATE})(?:[ t,_].*)?"
_CLOCK_CELL = rf"(?:(?:{DATE})[ t,_]+)?\d\d?:\d\d[-+\d:. apmz]*"
_FULL_ISO = r"\d{4}-\d\d-\d\d[ T](?!00:00)\d\d:\d\d.*"
_NAMELESS = r"(?:column|unnamed|field|v)\d+"


@dataclass(frozen=True)
class Times:
    """Each row's time in UTC. With a `problem`, they serve only to tell rows apart."""

    values: Instants | None = None
    source: str = "none"  # the columns and how they were read, in words
    columns: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    problem: Note | None = None
    zone: tzinfo | None = None  # that a frame's column is in
    order: str = ""  # of day, month and year, if there was a choice
    order_inferred: bool = False  # and the user did not make it
    written: WrittenTimes | None = None
    written_zone: tzinfo | None = None  # of the cells that state none


@dataclass(frozen=True)
class TimeSettings:
    """What is known about the times, apart from their cells."""

    zone: tzinfo | None = None
    order: str | None = None
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row below the header
    order_elsewhere: str = ""  # in other files with the same columns


def find_times(
    frame: pd.DataFrame,
    among: Mask,
    time: str | Sequence[str] | None,
    settings: TimeSettings,
    layout: Layout = NO_LAYOUT,
) -> Times:
    """Read the columns that the user named, else the layout's, else the best. The rows `among` are judged."""
    time = str(time) if isinstance(time, int) else time
    if isinstance(time, str) and time not in frame and time.lower() == "none":
        return Times()
    own = [[lookup(frame, name) or "" for name in names.split(",")] for names in layout.time.split("|")]
    if time is not None:
        wished = time if not isinstance(time, str) else [time] if time in frame else time.split(",")
        names = [column_named(frame, str(name), "time") for name in wished]
        if "month" in (roles := roles_of(names)) and not part_columns(names, "year"):
            return _read_unnamed_parts(frame, roles, among, settings)
        return _read(frame, roles, among, settings, utc=layout.utc and names in own)
    for names in filter(all, own):
        if (times := _read(frame, roles_of(names), among, settings, utc=layout.utc)).values is not None:
            return times
    return _read_best(frame, among, settings)


def _read_best(frame: pd.DataFrame, among: Mask, settings: TimeSettings) -> Times:
    """Read the candidates of the best rank, which must agree."""
    named = [name for name in frame if is_time_name(name)]
    if len(named) == 1 and any(re.fullmatch(_FULL_ISO, str(cell)) for cell in frame[named[0]].array[:3]):
        return _read(frame, {"date": named[0]}, among, settings)  # most files, which need no search
    rows = np.flatnonzero(among) if among.any() else np.arange(len(frame))
    sample = frame.iloc[rows[:: len(rows) // SAMPLE_ROWS + 1]]
    if headings := _headings_for_dates(sample):
        frame, sample = frame.rename(columns=headings), sample.rename(columns=headings)
    ranked, failed = sorted(_candidates(sample), key=lambda each: each[0]), None
    for rank, equals in groupby(ranked, key=lambda each: each[0]):
        if failed and rank[:3] != ranked[0][0][:3]:
            break  # local time does not stand in for UTC, nor a bare date for a time
        found = [_read(frame, roles, among, settings) for _, roles in equals]
        if good := [
            (each, each.values[among]) for each in found if each.values is not None and not each.problem
        ]:
            (times, values), *rivals = good
            if any(np.mean(np.abs(other - values) >= np.timedelta64(15, "m")) > 0.5 for _, other in rivals):
                raise _which_time(sample, headings, [each.columns for each, _ in good])
            has_no_clock = rank[1]
            return _checked_for_clock(times, sample, headings) if has_no_clock else times
        failed = failed or found[0]
    for name in (
        () if failed else (name for name in frame if is_time_name(name) and sample[name].notna().any())
    ):
        holds = f"No times were read: {name!r} holds ", Private(listed(sample[name].dropna()[:1]))
        advice = ", which is not a date and time. If other columns have them, give ", Named("time"), "."
        return Times(problem=Note.of("no times", *holds, *advice))
    return failed or Times()


def _which_time(sample: pd.DataFrame, headings: dict[str, str], choices: list[tuple[str, ...]]) -> Question:
    own = {given: name for name, given in headings.items()}
    sample, choices = sample.rename(columns=own), [tuple(own.get(n, n) for n in each) for each in choices]
    return Question.of(
        "Several columns could hold the time.", (Answer.of_columns(sample, time=c) for c in choices)
    )


def _checked_for_clock(dates: Times, sample: pd.DataFrame, headings: dict[str, str]) -> Times:
    """Dates were read alone. Ask if another column holds clock times, and say if one cannot be read."""
    others = [name for name in sample if name not in dates.columns and not is_other_event(name)]
    clocks = [name for name in others if _holds(sample[name], _CLOCK_CELL) and sample[name].nunique() > 1]
    if clocks := [name for name in clocks if not is_time_name(name)]:
        choices = [(n,) if _holds(sample[n], _DATE_CELL) else (*dates.columns, n) for n in clocks]
        raise _which_time(sample, headings, [*choices, dates.columns])
    unread = [
        name for name in others if is_time_name(name) and is_clock_name(name) and sample[name].nunique() > 1
    ]
    notes = (
        Note.of("unreadable", f"{name!r} cannot be read as clock times, so dates alone are used.")
        for name in unread[:1]
    )
    return replace(dates, notes=(*dates.notes, *notes))


def _headings_for_dates(sample: pd.DataFrame) -> dict[str, str]:
    """Where no heading names a date, headings for the columns whose cells are dates or clock times."""
    names = list(sample)
    named = [name for name in names if is_time_name(name)]
    if any(is_date_name(name) or _holds(sample[name], _DATE_CELL) for name in named):
        return {}
    if part_columns(names, "year") and (part_columns(names, "day") or part_columns(names, "yday")):
        return {}
    others = [name for name in names if name not in named and not is_other_event(name)]
    nameless = matching(others, _NAMELESS)
    dates = [name for name in others if _holds(sample[name], _DATE_CELL)]
    dates = [name for name in dates if name in nameless or sample[name].nunique() >= min(2, len(sample))]
    headings = {name: f"{name} (time)" for name in others if dates and _holds(sample[name], _CLOCK_CELL)}
    headings |= {name: f"{name} (date)" for name in dates}
    # One heading, such as GMT, may stand over a date and a clock time. All such dates are on one side of it.
    sides = [
        {name: f"{beside} date" for name, beside in pairwise(order)
         if name in dates and name in nameless and stated_zone(beside) != UNSTATED}
        for order in (names, names[::-1])
    ]  # fmt: skip
    headings |= sides[len(sides[1]) > len(sides[0])]
    return headings if len({*names, *headings.values()}) == len(names) + len(headings) else {}


def _holds(cells: pd.Series, pattern: str) -> bool:
    if cells.dtype.kind not in "OM" or not len(cells := cells.dropna()[:50].astype(str)):
        return False
    return bool(cells_match(cells, pattern).mean() > 0.9)


def _candidates(sample: pd.DataFrame) -> Iterator[tuple[tuple[Any, ...], Roles]]:
    """Each date with its best clock time, if they give times for much of the sample, and their rank."""
    names = [name for name in sample if is_time_name(name)][:MAX_CANDIDATES]
    parts = {part: part_columns(list(sample), part) for part in PARTS}
    clock_like = r"\d{1,6}|\d\d?\.\d\d\.\d\d"  # under a heading such as Time, these are no dates
    dates = [
        {"date": n}
        for n in names
        if not (is_clock_name(n) and cells_match(sample[n].dropna(), clock_like).all())
    ]
    for year in parts["year"][:3]:
        own = {p: name for p in parts for name in parts[p][::-1] if stated_zone(name) == stated_zone(year)}
        if {"month", "day"} <= set(own):
            dates.append({part: own[part] for part in ("year", "month", "day")})
        elif day := own.get("yday") or ("day" in own and _needs_no_month(sample, own["day"]) and own["day"]):
            dates.append({"year": year, "yday": day})
    for date in dates:
        first = next(iter(date.values()))
        zone = stated_zone(first)
        clocks = [name for name in names if name != first and _may_be_clock(sample[name])]
        clocks = [name for name in clocks if {stated_zone(name), zone} != {IN_UTC, IN_LOCAL_TIME}]
        clocks.sort(key=lambda name: (stated_zone(name) != zone, subject(name) != subject(first)))
        hours = {p: n for p in ("hour", "minute", "second") for n in parts[p][::-1] if stated_zone(n) == zone}
        ways = [{}, *[hours] * ({"hour", "minute"} <= set(hours)), *({"clock": name} for name in clocks[:4])]
        ways += [{"hour": hours["hour"]}, {"clock": hours["hour"]}] if "hour" in hours else []
        found = []
        for roles in (date | way for way in ways):
            written = _written(sample, roles)
            share = max(np.sum(~np.isnat(written.reading(order))) for order in written.days) / max(
                1, len(sample)
            )
            if share >= 0.3:
                has_no_clock = not (np.nan_to_num(written.clock, posinf=0) > 0).any()
                found.append((has_no_clock, share < 0.9, roles, not np.isnan(written.offset).all()))
                if not any(found[-1][:2]):
                    break
        if found:
            has_no_clock, patchy, roles, has_offsets = min(found, key=lambda each: each[:2])
            zone = (
                IN_UTC if has_offsets else min(map(stated_zone, roles.values()), key=lambda z: z == UNSTATED)
            )
            yield (patchy, has_no_clock, zone, preference(first), len(roles), not is_date_name(first)), roles


def _may_be_clock(column: pd.Series) -> bool:
    """Small whole numbers under a heading such as FixTime are the seconds that something took."""
    name = str(column.name)
    is_duration = subject(name) and cells_match(column.dropna(), r"\d{1,2}|[12]\d\d").all()
    return (is_clock_name(name) or key(name) in ("utc", "gmt", "lmt")) and not is_duration


def _needs_no_month(sample: pd.DataFrame, day: str) -> bool:
    """Whether a day counts through the year or includes its month, which no column beside it holds."""
    place = list(sample).index(day)
    known = [name for part in PARTS for name in part_columns(list(sample), part)]
    beside = [name for name in list(sample)[max(0, place - 1) : place + 2] if name not in known]
    has_month = any(cells_match(sample[name], "0?[1-9]|1[0-2]").all() for name in beside)
    return not has_month or not (numbers(sample[day]) <= 31).all()


def _read_unnamed_parts(frame: pd.DataFrame, roles: Roles, among: Mask, settings: TimeSettings) -> Times:
    """Parts of a date under unknown headings are in the user's order of dates, or else year first."""
    three = [roles[part] for part in ("year", "month", "day")]
    order = settings.order or ("dmy" if np.nanmax(numbers(frame[three[2]]), initial=0) > 31 else "ymd")
    roles = roles | {part: three[order.index(part[0])] for part in ("year", "month", "day")}
    times = _read(frame, roles, among, settings)
    if times.values is None or settings.order or (numbers(frame[roles["year"]]) > 31).any():
        return times
    first = np.datetime_as_string(np.nanmin(times.values), "D")
    taken = f"{roles['year']!r} was taken for the year, so the first date is {first}. If not, give "
    return replace(times, notes=(*times.notes, Note.of("date order", taken, Named("date_order"), ".")))


def _written(frame: pd.DataFrame, roles: Roles) -> WrittenTimes:
    """What the cells of one time's columns say together."""
    if "date" in roles and pd.api.types.is_datetime64_dtype(frame[roles["date"]]):
        written = WrittenTimes.of(frame[roles["date"]].to_numpy("datetime64[us]"))
    elif "date" in roles:
        written = parse_times(frame[roles["date"]])
    else:
        year, day = (
            pd.Series(texts(frame[roles["year"]])).str.zfill(2),
            frame[roles.get("day") or roles["yday"]],
        )
        if "month" in roles:
            written = parse_dates(texts(day) + " " + texts(frame[roles["month"]]) + " " + year)
        elif cells_match(day, r"\d\d?\W*[a-z]{3,}\.?|[a-z]{3,}\W*\d\d?").any():  # such as 14-May
            written = parse_dates(texts(day) + " " + year)
        else:
            day_of_year, share = np.divmod(numbers(day), 1)
            written = parse_dates(year + " " + texts(pd.Series(day_of_year)))
            written.clock = np.round(share * 86400)
        written.days, written.ambiguous[:] = dict.fromkeys(written.days, written.days["dmy"]), False
    if "clock" in roles:
        written.clock, written.offset, written.zones = parse_clocks(frame[roles["clock"]])
    elif "hour" in roles:
        written.clock = np.zeros(len(frame))
        for part, seconds, most in (("hour", 3600, 24), ("minute", 60, 60), ("second", 1, 61)):
            values = numbers(frame[roles[part]]) if part in roles else np.zeros(len(frame))
            written.clock += np.where((values >= 0) & (values <= most), values * seconds, np.nan)
    for name in matching(frame, "ampm|meridie[mn]")[:1]:
        written.clock = in_day(written.clock, frame[name])
    if {"clock", "hour"} & set(roles):
        written.clock[np.isnan(written.clock)] = np.inf
    return written


def _read(
    frame: pd.DataFrame, roles: Roles, among: Mask, settings: TimeSettings, *, utc: bool = False
) -> Times:
    """Read one time's columns. With `utc`, their maker is known to write UTC."""
    columns = tuple(roles.values())
    source, first = " + ".join(map(repr, columns)), frame[columns[0]]
    if isinstance(first.dtype, pd.DatetimeTZDtype) and len(columns) == 1:
        values = first.dt.tz_convert(None).to_numpy("datetime64[us]")
        return Times(values, f"{source} (with its own zone)", columns, zone=first.dt.tz)
    headings = [f"{name} {settings.units.get(name, '')}" for name in columns]
    written = _written(frame, roles)
    dates = choose_order(
        written, among, order=settings.order, heading=headings[0], elsewhere=settings.order_elsewhere
    )
    if dates.problem:
        problem = Note.of("no times", f"The times in {source} are not used: ", *dates.problem)
        return Times(dates.times, columns=columns, problem=problem)
    notes = []
    if (failed := np.isnat(dates.times) & among & first.notna().to_numpy()).any():
        cells = pd.Series(map(" ".join, zip(*(texts(frame[name][failed]) for name in columns), strict=True)))
        cells = cells.set_axis(frame.index[failed]).rename(" + ".join(columns))
        notes = unreadable(cells, np.ones(len(cells), bool), "times")
    if np.isnat(dates.times).all():
        return Times(problem=Note.of("no times", "No times were read. ", *notes[0].parts) if notes else None)
    zones = list(map(stated_zone, headings))
    offset = re.search(r"(?i)(?:utc|gmt) ?[-+](?:1[0-4]|0?\d)(?::?[0-5]\d)?(?!\d)", " ".join(headings))
    own = zone_named(offset[0]) if offset else UTC if utc or IN_UTC in zones else None
    values, summer_time = in_utc(dates.times, written, own or settings.zone)
    has_offsets = not np.isnan(written.offset[~np.isnat(values)]).any()
    if settings.zone and (has_offsets or own):
        unused = (
            f"The times in {source} state their zone, so the one that was given only says when days begin."
        )
        notes.append(Note.of("zone unused", unused))
    elif not (has_offsets or own or settings.zone) and (
        written.zones or IN_LOCAL_TIME in zones or _has_utc(frame)
    ):
        local = f"The times in {source} seem to be local but were taken as UTC. Give "
        notes.append(Note.of("local times", local, Named("timezone"), "."))
    zone = "with their own offsets" if has_offsets else str(own or settings.zone or "taken as UTC")
    how = "; ".join(filter(None, [dates.explained, zone]))
    return Times(
        values, f"{source} ({how})", columns, (*notes, *summer_time), order=dates.order,
        order_inferred=not settings.order, written=written, written_zone=own or settings.zone,
    )  # fmt: skip


def _has_utc(frame: pd.DataFrame) -> bool:
    """Whether other columns give the time in UTC, or a zone, which suggests that the one read is local."""
    others = [name for name in frame if is_time_name(name) and stated_zone(name) == IN_UTC]
    return any(
        frame[name].notna().any() for name in others + matching(frame, "(?:gmt|utc)offset|timezone|tz")
    )
