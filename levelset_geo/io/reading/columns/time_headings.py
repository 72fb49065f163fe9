"""What a heading says of its column: whether it is a date, a clock time or a part, and in which zone."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ....errors import InputError, Named
from ....study.headings import key, matching, words

# The role of each column of one time: "date", "clock", or a key of `PARTS`.
Roles = dict[str, str]

_DATE = "date|datum|fecha|dato|^data(?=$|hora|ora|utc|gmt)|paiva|pvm|дата|日期|日付|^day$|^dia$|^jour$"
_CLOCK = "time|uhrzeit|zeit|heure|horario|hora|(?:^|(?<=data))ora|tijd|^tid|klokke|aika|czas|время|时间|時刻"
_DATE, _CLOCK = f"{_DATE}|yymm|ddmm|mmdd", f"{_CLOCK}|hhmm"  # a heading may only spell the format
_STAMP = "timestamp|stamp|utc|gmt|lmt|posix|epoch|^dt$|^ts$|^t$|^when$"
_OTHER_EVENT = (
    "transmi|receiv|upload|download|sent|deploy|releas|captur|birth|death|mortal|creat|modif|update|export|"
    "sunris|sunset|tofix|ttf|durat|consum|navig|elaps|lag|diff|delta|interval|offset|zone|timeout|valid|"
    "search|edit|entered|^(?:gps)?ontime|scts|msg|messag|sincel"
)
_ZONE = "[ecmp][sd]?t|ak[sd]?t|[ce]es?t|mes?z|(?:a[ecw]|nz)[sd]t|(?:sa|[bhijk])st|[cew]at|lt"
_LOCAL = rf"local|lmt|lokal|(?:^|(?<=time)|(?<=date))(?:{_ZONE})\d?$"
_PREFERRED = ("acquisition|acq|collecting|rtc", "(?:gps|fix|loc|location|position|obs|event|of)+", "")
PARTS = {
    "year": "year|yr|yyyy|yy|jahr|ann?o|annee|jaar|ar",
    "month": "month|mon|mo|monat|mois|mes|mese|maand",
    "day": "day|dd|dy|dayofmonth|tag|jour|dia|giorno|dag",
    "yday": "julian(?:day|date)?|jul(?:day|date)|jday|jdate|doy|yday|dayofyear|ordinal(?:day|date)",
    "hour": "hours?|hr|hh|h|stunde|heure|hora|ora|uur",
    "minute": "minutes?|min|mn|mins|minuto|minut",
    "second": "seconds?|sec|secs|ss|sekunde|seconde|segundo",
}
# Short headings that are known by their neighbour, as in YYYY MM DD hh mm, each with the step from it.
_BY_NEIGHBOUR = {
    "month": ("m|mm|mn?th|m.{1,2}n[ae]d", [("day", -1), ("day", 1)]),
    "minute": ("m|mm|mi", [("hour", 1)]),
    "second": ("s|sek|sekund", [("minute", 1)]),
}
_AROUND_PART = "(?:utc|gmt|local|lmt|gps|fix)?"
IN_UTC, UNSTATED, IN_LOCAL_TIME = range(3)


def is_other_event(name: str) -> bool:
    """Whether a heading is that of another time than the fix's, such as its transmission."""
    return bool(re.search(_OTHER_EVENT, key(name)))


@lru_cache(4096)
def is_time_name(name: str) -> bool:
    """Whether a column may hold the date or the clock time of a fix."""
    return bool(re.search(f"{_DATE}|{_CLOCK}|{_STAMP}", key(name))) and not is_other_event(name)


def is_date_name(name: str) -> bool:
    return bool(re.search(_DATE, key(name)))


def is_clock_name(name: str) -> bool:
    return bool(re.search(f"{_CLOCK}|hour", key(name))) and not is_date_name(name)


def stated_zone(name: str) -> int:
    """`IN_UTC`, `IN_LOCAL_TIME` or `UNSTATED`."""
    if re.search("utc|gmt|zulu", key(name)):
        return IN_UTC
    return IN_LOCAL_TIME if any(re.search(_LOCAL, part) for part in (key(name), *words(name))) else UNSTATED


def subject(name: str) -> str:
    """What is left of a heading without the words for date, time, zone and format: "gps" of GPS_date_UTC."""
    return re.sub(f"yy+|mm+|dd|hh|ss|{_STAMP}|{_DATE}|{_CLOCK}|{_LOCAL}|and|iso(8601)?", "", key(name))


def is_of_the_fix(name: str) -> bool:
    """Whether a heading names no other event than the fix, as Date entered or StartTime may."""
    return preference(name) < len(_PREFERRED) or len(re.sub(r"\d", "", subject(name))) < 3


def preference(name: str) -> int:
    """The rank of a heading among others in the same zone. The lowest is the best."""
    ranks = (rank for rank, pattern in enumerate(_PREFERRED) if re.fullmatch(pattern, subject(name)))
    return -1 if key(name) == "timestamp" else next(ranks, len(_PREFERRED))


def part_columns(columns: Sequence[str], part: str) -> list[str]:
    """The columns that hold one of the `PARTS` of a time."""
    found = matching(columns, f"{_AROUND_PART}(?:{PARTS[part]}){_AROUND_PART}")
    if found or part not in _BY_NEIGHBOUR:
        return found
    pattern, neighbours = _BY_NEIGHBOUR[part]
    places = {
        columns.index(name) + step for other, step in neighbours for name in part_columns(columns, other)
    }
    return matching([name for place, name in enumerate(columns) if place in places], pattern)


def roles_of(names: list[str]) -> Roles:
    """The roles of the columns that the user or a layout names: by their headings, else by their order."""
    if len(names) == 1:
        return {"date": names[0]}
    parts = {part: name for part in PARTS for name in part_columns(names, part)}
    others = [name for name in names if name not in parts.values()]
    if "year" in parts and {"yday", "day"} & set(parts) and len(others) <= 1:
        return parts | dict(zip(["clock"], others, strict=False))
    if len(names) == 2:
        return dict(zip(("date", "clock"), sorted(names, key=is_clock_name), strict=True))
    if len(others) == 1 and "hour" in parts:
        return {"date": others[0], **parts}
    if not 1 <= len(names) <= 6:
        raise InputError(
            Named("time"), " takes one column, a date and a clock time, or up to six from year to second."
        )
    return dict(zip(("year", "month", "day", "hour", "minute", "second"), names, strict=False))
