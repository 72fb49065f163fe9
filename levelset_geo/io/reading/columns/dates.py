"""From written dates and clock times to instants in UTC. `date_order` settles what 05/07/11 means."""

import re
from dataclasses import dataclass, field
from datetime import UTC, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Floats, Mask
from ....core.work import checkpoint
from ....errors import InputError, Named, Note
from ....study.headings import plain
from ..table import cells_match, each_value, numbers

Instants = NDArray[Any]  # datetime64[us]
NOT_A_TIME = np.datetime64("NaT", "us")
HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")

# Formats of dates as `_spaced` writes them: those that show their order, and those of each order.
_PLAIN = ("%Y %m %d", "%d m%m %Y", "%d m%m %y", "m%m %d %Y", "m%m %d %y", "%Y m%m %d", "%Y %j", "%y %j")
ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_MONTHS = (
    "jan|ene|gen", "feb|fev", "mar|mae|maa|mrz|mrt", "apr|abr|avr", "may|mai|mag|mei|maj", "jun|juin|giu",
    "jul|juil|lug", "aug|ago|aou", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic|des",
)  # fmt: skip
# Hours east of Greenwich. Names with several meanings, such as CST, IST and BST, are left to the user.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "ut": 0, "wet": 0, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "eet": 2}
_ZONES |= {"eest": 3, "sast": 2, "eat": 3, "jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_ZONES |= {"akdt": -8, "akst": -9}

# Where in a cell the date, the clock time and the zone stand.
_DAY, _MONTH, _YEAR = r"\d\d?(?:st|nd|rd|th)?", "(?:de )?[a-z]{3,10}", r"(?:de )?(?:\d{4}|\d\d)"
DATE = (
    rf"\d{{4}}[-/. _:]+\d\d?[-/. _:]+\d\d?|\d\d?[-/. ]+\d\d?[-/. ]+{_YEAR}|"
    rf"\d{{4}}[-/. ]*{_MONTH}[-/. ]*\d\d?|"
    rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}|{_MONTH}[-/. ]*{_DAY}[-/., ]+{_YEAR}"
)
_CLOCK = (
    r"(?P<clock>\d\d?[:.h-]\d\d?(?:[:.m-]\d\d?)?|\d{1,6})(?P<fraction>[.,]\d+)?s? ?"
    r"(?:(?P<half>[ap])\.? ?m\.?)?[ (]*(?P<zone>(?:z|[a-z]{2,5})? ?(?:[-+]\d\d?:?(?:\d\d)?)?)"
)
_ISO = r"(?:19|20)\d\d-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?Z?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_STAMPS = (
    rf"{_WEEKDAY}(?P<date>{DATE}|\d{{8}}|\d{{4}}[-/ ]?\d{{3}}|\d{{6}})(?:\.0?)?"
    rf"(?:(?:[t_:]|[ ,-]+|,? at ){_CLOCK})?",
    rf"(?=\d\d?:){_CLOCK}[ ,]+(?P<date>{DATE})",
    rf"{_WEEKDAY}(?P<date>[a-z]{{3}} +\d\d?) {_CLOCK} (?P<year>\d{{4}})",
    rf"(?P<date>\d{{8}})(?=(?:\d\d){{2,3}}(?!\d)){_CLOCK}",
    r"(?P<serial>\d{5}(?:[.,]\d+)?|\d\d[ ,.']\d{3}[.,]\d+|\d[.,]\d{4,}e\+0?4)|"
    r"(?P<epoch>\d{9,10})(?:(?P<fraction>[.,]\d+|\d{3})(?:\.0)?)?",
)
# A spreadsheet may add a day zero, or keep only the minutes and seconds, as in 05:07.0.
_CLOCKS = (rf"(?!\d\d:\d\d[.,]\d$)(?:\d+[-/.]\d+[-/.]\d+[t ])?{_CLOCK}",)


@dataclass
class WrittenTimes:
    """What each cell of a column says."""

    days: dict[str, Instants]  # its date in each of the `ORDERS`
    ambiguous: Mask  # whether the order of its three numbers is still to be settled
    text: NDArray[Any]  # its date, with spaces between the parts
    clock: Floats  # seconds into the day; NaN where none is written, infinite where it is impossible
    offset: Floats  # seconds east of Greenwich; NaN where none is written
    zones: set[str] = field(default_factory=set)  # names of zones that were written but are not understood

    @classmethod
    def of(cls, times: Instants) -> "WrittenTimes":
        """Times that are parsed already."""
        days, nothing = times.astype("datetime64[D]").astype(times.dtype), np.full(len(times), np.nan)
        clock = (times - days) / np.timedelta64(1, "s")
        return cls(dict.fromkeys(ORDERS, days), np.zeros(len(times), bool), nothing, clock, nothing)

    def reading(self, order: str) -> Instants:
        """The times as the clock showed them, if dates are in this order."""
        micros = np.rint(np.nan_to_num(self.clock, posinf=0) * 1e6).astype("timedelta64[us]")
        return np.where(np.isinf(self.clock), NOT_A_TIME, self.days[order] + micros)


def parse_times(column: pd.Series) -> WrittenTimes:
    """Read dates, with or without a clock time."""
    text = column.astype(str)
    iso = text.str.fullmatch(_ISO, na=False).to_numpy(bool)  # most files; these need no taking apart
    parsed = pd.to_datetime(text.where(iso), format="ISO8601", errors="coerce", utc=True)
    if parsed.count() == column.count():
        written = WrittenTimes.of(parsed.dt.tz_convert(None).to_numpy("datetime64[us]"))
        written.offset = np.where(text.str.endswith("Z", na=False), 0, np.nan)
        return written
    cells = _split(column, _STAMPS)
    if "serial" in cells and cells_match(cells["date"], r"\d{6}").any():  # ddmmyy, some without their 0
        cells["date"] = cells["date"].fillna("0" + cells.pop("serial").str[:5])
    written = parse_dates(
        cells["date"] + " " + cells["year"].fillna("") if "year" in cells else cells["date"]
    )
    written.clock, written.offset, written.zones = _clock_times(cells)
    for name in cells.columns.intersection(["serial", "epoch"]):
        counts = numbers(cells[name])
        seconds = (counts - 25569) * 86400 if name == "serial" else counts + _fractions(cells)
        rows = (seconds >= 0) & (seconds < 80 * 365.25 * 86400)  # other numbers are likelier than dates
        counted = WrittenTimes.of(
            np.rint(seconds[rows] * 1000).astype("datetime64[ms]").astype("datetime64[us]")
        )
        written.clock[rows], written.offset[rows] = counted.clock, 0 if name == "epoch" else np.nan
        for order, days in written.days.items():
            days[rows] = counted.days[order]
    return written


def parse_dates(column: pd.Series) -> WrittenTimes:
    """Read dates alone."""
    codes, distinct = pd.factorize(column)
    dates = pd.Series([*map(_spaced, distinct), ""], dtype=object)
    days = {}

    def in_any(formats: tuple[str, ...]) -> Instants:
        return np.fmin.reduce(
            [pd.to_datetime(dates, format=f, errors="coerce").to_numpy("M8[us]") for f in formats]
        )

    unambiguous = in_any(_PLAIN)
    for order, formats in ORDERS.items():
        parsed = np.fmin(unambiguous, in_any(formats))
        parsed[cells_match(dates, r"\d+ 366") & (parsed == parsed.astype("M8[Y]"))] = (
            NOT_A_TIME  # no leap year
        )
        likely = (parsed >= np.datetime64("1900")) & (parsed < np.datetime64("2200"))
        days[order] = np.where(likely, parsed, NOT_A_TIME)[codes]
    nothing = np.full(len(codes), np.nan)
    return WrittenTimes(
        days, cells_match(dates, r"\d\d? \d+ \d+")[codes], dates.to_numpy()[codes], nothing, nothing.copy()
    )


def parse_clocks(column: pd.Series) -> tuple[Floats, Floats, set[str]]:
    """Read clock times alone, as the `clock`, `offset` and `zones` of `WrittenTimes`."""
    clock, offset, zones = _clock_times(_split(column, _CLOCKS))
    if cells_match(column, r"\d\d?[.,]\d+").any():
        bare = cells_match(column, r"\d+([.,]\d+)?")
        clock[bare] = _decimal_clock(column[bare])
    return clock, offset, zones


def _split(column: pd.Series, patterns: tuple[str, ...]) -> pd.DataFrame:
    """The groups of the first pattern that fits each cell."""
    codes, distinct = pd.factorize(column)
    cells = pd.Series(
        [plain(str(cell)[:80]).lower().strip(" ()'") for cell in distinct.tolist()], dtype=object
    )
    found: list[pd.DataFrame] = []
    for pattern in patterns:
        checkpoint()
        fit = re.compile(pattern, re.ASCII)
        rows = {
            row: match.groups()
            for row, match in zip(cells.index, map(fit.fullmatch, cells), strict=True)
            if match
        }
        groups = pd.DataFrame(list(rows.values()), np.array(list(rows), int), list(fit.groupindex), object)
        if len(groups) or not found:
            found.append(groups)
        cells = cells.drop(groups.index)
    return pd.concat(found).reindex(codes).reset_index(drop=True)


def _spaced(date: str) -> str:
    """A date with single spaces between its parts, and a month's name as m and its number.

    >>> _spaced("14th de marzo, 2021"), _spaced("14.03.21"), _spaced("20210314"), _spaced("14032021")
    ('14 m3 2021', '14 03 21', '2021 03 14', '14 03 2021')
    """
    parts = re.findall(r"\d+|[a-z]{3,}", plain(date).lower())
    if len(parts) == 1:
        run = re.fullmatch(r"(..)(..)((?:19|20)..|..)|(....)(..)(..)|(....)(...)", parts[0])
        parts = list(filter(None, run.groups())) if run else []
    months = {part: f"m{n}" for part in parts for n, names in enumerate(_MONTHS, 1) if re.match(names, part)}
    return " ".join(months.get(part, part) for part in parts)


def _clock_times(cells: pd.DataFrame) -> tuple[Floats, Floats, set[str]]:
    codes, distinct = pd.factorize(cells["clock"])
    # Clock times without colons lose their leading zeros, so the longest says what 103 means.
    width = max((len(clock) + len(clock) % 2 for clock in distinct if clock.isdigit()), default=0)
    parts = (re.findall(r"\d\d?", clock.zfill(width) if clock.isdigit() else clock) for clock in distinct)
    written = pd.Series([*(":".join([*each, "0", "0"][:3]) for each in parts), None], dtype=object)
    seconds = pd.to_timedelta(written, errors="coerce").dt.total_seconds().to_numpy(copy=True)
    seconds[written.notna() & ~(cells_match(written, r"\d+:[0-5]?\d:([0-5]?\d|60)") & (seconds <= 86400))] = (
        np.inf
    )
    clock = in_day(seconds[codes], cells["half"]) + _fractions(cells)
    codes, zones = pd.factorize(cells["zone"])
    offsets = [*map(_offset, zones), np.nan]
    unknown = {zone.upper() for zone, offset in zip(zones, offsets, strict=False) if np.isnan(offset)}
    return clock, np.array(offsets)[codes], unknown - {""}


def _fractions(cells: pd.DataFrame) -> Floats:
    return each_value(cells["fraction"], lambda digits: float("." + digits.lstrip(".,")), 0, float)


def in_day(clock: Floats, halves: pd.Series) -> Floats:
    """Seconds into the day, from those on a clock that may be of twelve hours, and its AM or PM."""
    morning, afternoon = (cells_match(halves, rf"{half}\.?m?\.?") & np.isfinite(clock) for half in "ap")
    clock = np.where(morning & (clock >= 13 * 3600), np.inf, clock)
    return clock - 43200 * (morning & (clock >= 43200)) + 43200 * (afternoon & (clock < 43200))


def _offset(zone: str) -> float:
    if match := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone):
        return float(f"{match[1]}1") * (int(match[2]) * 3600 + int(match[3] or 0) * 60)
    return _ZONES.get(zone.strip(), np.nan) * 3600


def _decimal_clock(column: pd.Series) -> Floats:
    """Seconds from shares of a day, hours with decimals, or 13.30 for half past one; NaN if it is unclear."""
    values = numbers(column)
    minutes = values % 1 * 100
    if not (values > 1).any():
        seconds = values * 86400
    elif (minutes > 59.5).any():
        seconds = values * 3600
    elif cells_match(column.dropna(), r"\d\d?[.,]\d\d").all():
        seconds = values // 1 * 3600 + minutes * 60
    else:
        seconds = values * np.nan
    return np.where((seconds >= 0) & (seconds <= 86400), np.round(seconds), np.nan)


def zone_named(name: Any) -> tzinfo:
    """A time zone from its name, in any case, or from its offset from UTC."""
    if isinstance(name, tzinfo):
        return name
    written = str(name).strip()
    if match := re.fullmatch(r"(?i)(?=.)(?:utc|gmt|z)? ?(?:([-+]?)(1[0-4]|0?\d):?([0-5]\d)?)?", written):
        offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    for known in available_timezones():
        if known.lower() == written.lower().replace(" ", "_"):
            return ZoneInfo(known)
    raise InputError(f"There is no time zone {written!r}. Give a name such as Europe/Rome, or -05:00.")


def in_utc(times: Instants, written: WrittenTimes, zone: tzinfo | None) -> tuple[Instants, list[Note]]:
    """Apply each time's own offset, else the zone. Also return notes on the hours when clocks change."""
    stated = ~np.isnan(written.offset)
    result = times - np.nan_to_num(written.offset).astype("timedelta64[s]") if stated.any() else times.copy()
    if zone in (None, UTC) or stated.all():
        return result, []
    local = pd.DatetimeIndex(times[~stated])

    def localized(summer: bool, skipped: Any) -> Instants:
        aware = local.tz_localize(zone, ambiguous=np.full(len(local), summer), nonexistent=skipped)
        return aware.tz_convert(None).to_numpy("datetime64[us]")

    early, late = localized(True, timedelta(hours=1)), localized(False, "NaT")
    twice, never = early < late, np.isnat(late) & ~np.isnat(early)
    # The repeated hour is on its second round from where the clock is seen to go back.
    second = np.zeros(len(local), bool)
    for row in np.flatnonzero(twice[1:] & twice[:-1]) + 1:
        second[row] = abs(early[row] - early[row - 1]) < HOUR and (
            second[row - 1] or early[row] <= early[row - 1]
        )
    result[~stated] = np.where(second, late, early)
    notes = []
    if twice.any():
        count = f"{twice.sum():,} of the times fall in the hour that the clocks repeat in autumn"
        notes.append(Note.of("summer time", count, ", so they may be an hour out."))
    if never.any():
        count = f"{never.sum():,} of the times fall in the hour that the clocks skip in spring. "
        remedy = "If the collar kept standard time all year, give ", Named("timezone"), " as an offset"
        notes.append(Note.of("summer time", count, *remedy, ", such as +01:00."))
    return result, notes
