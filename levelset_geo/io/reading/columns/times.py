"""Which columns hold the time of a fix, and their reading."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from ....core.arrays import Floats, Mask
from ....errors import Named, Note, Parts, Private
from ....study.headings import key, lookup, matching
from ..layouts import NO_LAYOUT, Layout
from ..questions import Answer, Question
from ..table import cells_match, column_named, listed, numbers, texts, unreadable
from .date_order import choose_order
from .dates import (
    DATE,
    DAY,
    ORDERS,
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
    is_of_the_fix,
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


@dataclass(frozen=True)
class _Candidate:
    """Columns that may hold the time, and what they say in a sample of the rows."""

    roles: Roles
    written: WrittenTimes

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.roles.values())

    @cached_property
    def readings(self) -> list[Instants]:
        """The times in each order of day, month and year."""
        return [in_utc(self.written.reading(order), self.written, None)[0] for order in ORDERS]

    @property
    def share(self) -> float:
        """The share of the rows that it gives a time."""
        return float(max(np.sum(~np.isnat(times)) / max(1, len(times)) for times in self.readings))

    @property
    def has_clock(self) -> bool:
        return bool((np.nan_to_num(self.written.clock, posinf=0) > 0).any())

    @property
    def shortcomings(self) -> tuple[bool, ...]:
        """Against another clock for its date. Some programs add noon to every date."""
        return not self.has_clock, self.share < 0.9, len(np.unique(self.written.clock)) < 2

    @property
    def is_of_the_fix(self) -> bool:
        return "year" in self.roles or is_of_the_fix(self.columns[0])

    @property
    def rank(self) -> tuple[int, ...]:
        """The lowest is the best."""
        first, has_offsets = self.columns[0], not np.isnan(self.written.offset).all()
        zone = IN_UTC if has_offsets else min(map(stated_zone, self.columns), key=lambda z: z == UNSTATED)
        heading = not self.is_of_the_fix, zone, preference(first), len(self.roles), not is_date_name(first)
        return self.share < 0.9, not self.has_clock, *heading

    def contradicts(self, best: "_Candidate") -> bool:
        """Whether it has as good a claim and mostly differs: from an equal at all, or else by days."""
        limit = np.timedelta64(15, "m") if self.rank == best.rank else 2 * DAY
        gaps = (np.abs(mine - theirs) for mine in self.readings for theirs in best.readings)
        differs = min((np.mean(gap >= limit) for gap in gaps if not np.isnat(gap).all()), default=0) > 0.5
        return bool(differs) and (self.is_of_the_fix, self.has_clock) >= (best.is_of_the_fix, best.has_clock)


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
    settings = replace(settings, order=settings.order or layout.date_order)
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
    """Read the best candidate, unless another with as good a heading disagrees."""
    named = [name for name in frame if is_time_name(name)][:MAX_CANDIDATES]
    if len(named) == 1 and any(re.fullmatch(_FULL_ISO, str(cell)) for cell in frame[named[0]].array[:3]):
        return _read(frame, {"date": named[0]}, among, settings)  # most files, which need no search
    rows = np.flatnonzero(among) if among.any() else np.arange(len(frame))
    sample = frame.iloc[rows[:: len(rows) // SAMPLE_ROWS + 1]]
    others = [name for name in frame if name not in named and not is_other_event(name)]
    found = [*_candidates(sample, named, _dates_in_parts(sample) + _named_dates(sample, named))]
    if not found and not any(map(is_date_name, named)):
        found = [*_candidates(sample, named, _unnamed_dates(sample, others))]
    if not found:
        filled = [sample[name] for name in named if sample[name].notna().any()]
        return Times(problem=_why_no_times(filled[0]) if filled else None)
    best, *rest = sorted(found, key=lambda each: (each.rank, each.written.ambiguous.any()))
    if rivals := [each.columns for each in rest if each.contradicts(best)]:
        raise _which_time(sample, [best.columns, *rivals])
    times = _read(frame, best.roles, among, settings)
    if best.has_clock or times.problem:
        return times
    # Dates were read alone. Ask if another column holds clock times, and say if one cannot be read.
    varying = [name for name in named + others if name not in best.columns and sample[name].nunique() > 1]
    untried = [name for name in varying if name in others or not is_of_the_fix(name)]
    if clocks := [name for name in untried if _holds(sample[name], _CLOCK_CELL)]:
        choices = [(n,) if _holds(sample[n], _DATE_CELL) else (*best.columns, n) for n in clocks]
        raise _which_time(sample, [*choices, best.columns])
    unread = [name for name in varying if name in named and is_clock_name(name)][:1]
    doubts = (f"{name!r} cannot be read as clock times, so dates alone are used." for name in unread)
    return replace(times, notes=(*times.notes, *(Note.of("unreadable", doubt) for doubt in doubts)))


def _why_no_times(cells: pd.Series) -> Note:
    if cells.isna().mean() > 0.5 and _holds(cells, _DATE_CELL):
        why: Parts = (" is mostly blank. Write the date in every row",)
    else:
        first = Private(listed(cells.dropna()[:1]))
        why = " holds ", first, ", which is not a known date and time. Write them as 2021-03-14 06:05"
    advice = ", or name other columns with ", Named("time"), "."
    return Note.of("no times", f"No times were read: {cells.name!r}", *why, *advice)


def _which_time(sample: pd.DataFrame, choices: list[tuple[str, ...]]) -> Question:
    answers = (Answer.of_columns(sample, time=columns) for columns in choices)
    return Question.of("Several columns could hold the time.", answers)


def _holds(cells: pd.Series, pattern: str) -> bool:
    if cells.dtype.kind not in "OM" or not len(cells := cells.dropna()[:50].astype(str)):
        return False
    return bool(cells_match(cells, pattern).mean() > 0.9)


def _named_dates(sample: pd.DataFrame, named: list[str]) -> list[Roles]:
    clock_like = r"\d{1,6}|\d\d?\.\d\d\.\d\d"  # under a heading such as Time, these are no dates
    clocks = [n for n in named if is_clock_name(n) and cells_match(sample[n].dropna(), clock_like).all()]
    return [{"date": name} for name in named if name not in clocks]


def _unnamed_dates(sample: pd.DataFrame, names: list[str]) -> list[Roles]:
    """The columns of dates. One heading, such as GMT, may stand over a date and its clock time."""
    dates, nameless = [name for name in names if _holds(sample[name], _DATE_CELL)], matching(names, _NAMELESS)
    sides = (
        [{"date": name, "clock": beside} for name, beside in pairwise(order)
         if name in dates and name in nameless and stated_zone(beside) != UNSTATED]
        for order in (list(sample), list(sample)[::-1])
    )  # fmt: skip
    varying = (name for name in dates if name in nameless or sample[name].nunique() >= min(2, len(sample)))
    return max(sides, key=len) or [{"date": name} for name in varying]


def _dates_in_parts(sample: pd.DataFrame) -> list[Roles]:
    dates = []
    for year in part_columns(list(sample), "year")[:3]:
        own = _parts_in_zone(sample, stated_zone(year))
        if {"month", "day"} <= set(own):
            dates.append({part: own[part] for part in ("year", "month", "day")})
        elif day := own.get("yday") or ("day" in own and _needs_no_month(sample, own["day"]) and own["day"]):
            dates.append({"year": year, "yday": day})
    return dates


def _parts_in_zone(sample: pd.DataFrame, zone: int) -> Roles:
    return {p: n for p in PARTS for n in part_columns(list(sample), p)[::-1] if stated_zone(n) == zone}


def _candidates(sample: pd.DataFrame, named: list[str], dates: list[Roles]) -> Iterator[_Candidate]:
    """Each date with its best clock time, if they give times for much of the sample."""
    for date in dates:
        first = next(iter(date.values()))
        zone, event = stated_zone(first), subject(first)
        clocks = [name for name in named if name != first and _may_be_clock(sample[name])]
        clocks = [name for name in clocks if {stated_zone(name), zone} != {IN_UTC, IN_LOCAL_TIME}]
        clocks = [name for name in clocks if is_of_the_fix(name) or subject(name) == event]
        clocks.sort(key=lambda name: (stated_zone(name) != zone, subject(name) != event))
        hours = {p: n for p, n in _parts_in_zone(sample, zone).items() if p in ("hour", "minute", "second")}
        ways = [{}, *[hours] * ({"hour", "minute"} <= set(hours)), *({"clock": name} for name in clocks[:4])]
        ways += [{"hour": hours["hour"]}, {"clock": hours["hour"]}] if "hour" in hours else []
        found = []
        for way in ways:
            if (each := _Candidate(date | way, _written(sample, date | way))).share >= 0.3:
                found.append(each)
                if not any(each.shortcomings):
                    break
        yield from sorted(found, key=lambda each: each.shortcomings)[:1]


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
    for name in _halves_of_day(frame, roles, written.clock)[:1]:
        written.clock = in_day(written.clock, frame[name])
    if {"clock", "hour"} & set(roles):
        written.clock[np.isnan(written.clock)] = np.inf
    return written


def _halves_of_day(frame: pd.DataFrame, roles: Roles, clock: Floats) -> list[str]:
    """The columns of AM and PM: by their heading, or by their place after a clock of twelve hours."""
    after = [name for before, name in pairwise(frame) if before in roles.values()]
    after = [name for name in after if _holds(frame[name], r"[ap]\.?m\.?")]
    of_twelve_hours = not (np.isfinite(clock) & (clock >= 13 * 3600)).any() and (clock >= 3600).any()
    return matching(frame, "am(?:or)?pm|meridie[mn]") or (after if of_twelve_hours else [])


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
    is_filled = np.any([pd.notna(frame[name].array) for name in columns], axis=0)
    if (failed := np.isnat(dates.times) & among & is_filled).any():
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
