"""Named parts of the year. A day of the year is written as 100 x month + day, so 1 March is 301."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Integers
from ...errors import InputError

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
NORTHERN = "spring=Mar..May; summer=Jun..Aug; autumn=Sep..Nov; winter=Dec..Feb"
SOUTHERN = "spring=Sep..Nov; summer=Dec..Feb; autumn=Mar..May; winter=Jun..Aug"

_LENGTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_DAYS = np.array([100 * month + day + 1 for month, days in enumerate(_LENGTHS, 1) for day in range(days)])
_EXAMPLE = "Write seasons as 'wet=Nov..Apr; dry=May..Oct' or 'calving=15 May..30 Jun'."


@dataclass(frozen=True)
class Season:
    """From the `first` day to the `last`, both included."""

    name: str
    first: int
    last: int

    def __str__(self) -> str:
        first, last = (f"{day % 100} {MONTHS[day // 100 - 1]}" for day in (self.first, self.last))
        return f"{self.name}: {first} to {last}"

    @property
    def crosses_new_year(self) -> bool:
        return self.last < self.first

    def holds(self, days: Integers) -> Integers:
        started, not_over = days >= self.first, days <= self.last
        return started | not_over if self.crosses_new_year else started & not_over


def parse_seasons(seasons: str | Mapping[str, Any]) -> tuple[Season, ...]:
    """Read text, or a mapping from each name to "first..last", (first, last) or a list of months.

    >>> parse_seasons("wet=Nov..Apr; calving=15 May..06-30")
    (Season(name='wet', first=1101, last=430), Season(name='calving', first=515, last=630))
    """
    if isinstance(seasons, Mapping):
        entries = [(str(name), span) for name, span in seasons.items()]
    else:
        entries = [entry.partition("=")[::2] for entry in re.split(r"[;,\n]", str(seasons)) if entry.strip()]
    parsed = tuple(_season(name.strip(), span) for name, span in entries)
    if not parsed:
        raise InputError(f"No season is given. {_EXAMPLE}")
    if len({season.name for season in parsed}) < len(parsed):
        raise InputError("Two seasons have the same name; give each its own.")
    for day in _DAYS[sum(season.holds(_DAYS).astype(int) for season in parsed) > 1][:1]:
        names = " and ".join(repr(season.name) for season in parsed if season.holds(day))
        raise InputError(
            f"The seasons {names} share {day % 100} {MONTHS[day // 100 - 1]}; a season includes its last day."
        )
    return _with_leap_day(parsed)


def _with_leap_day(seasons: tuple[Season, ...]) -> tuple[Season, ...]:
    """A season that ends on 28 February takes the 29th too, unless another has it."""
    if any(season.first == 229 for season in seasons):
        return seasons
    return tuple(replace(season, last=229) if season.last == 228 else season for season in seasons)


def _season(name: str, span: Any) -> Season:
    if isinstance(span, str):
        ends = re.split(r"\.\.+|:|\sto\s|\s-\s|(?<=[A-Za-z])-(?=[\d\s]*[A-Za-z])", span)
    else:
        ends = list(span) if isinstance(span, tuple | list | range) else [span]
    if not name or not ends or ends == [""]:
        raise InputError(f"The season {name!r} needs a name, a first day and a last day. {_EXAMPLE}")
    days = [_days(end, name) for end in ends]
    months = np.array(days)[:, 0] // 100
    if len(days) > 2 and (np.diff(months) % 12 != 1).any():
        raise InputError(f"The months of the season {name!r} must follow one another. {_EXAMPLE}")
    return Season(name, days[0][0], days[-1][1])


def _days(date: Any, season: str) -> tuple[int, int]:
    """The first and last day that a month ("Nov", 11) or a date ("15 Nov", "11-15") stands for."""
    text = str(date).strip().lower()
    numbers, words = [int(n) for n in re.findall(r"\d{1,9}", text)], re.findall(r"[^\W\d]+", text)
    named = [n for n, month in enumerate(MONTHS, 1) for word in words if month.lower().startswith(word)]
    parts = named + numbers
    # Of dates in numbers only MM-DD is taken: 01/03 is 1 March to some and 3 January to others.
    plain = len(named) == len(words) == 1 or re.fullmatch(r"\d\d?|\d\d-\d\d", text)
    if plain and len(parts) <= 2 and 1 <= parts[0] <= 12:
        month, days = parts[0], parts[1:] or [1, _LENGTHS[parts[0] - 1]]
        if 1 <= days[0] <= _LENGTHS[month - 1]:
            return 100 * month + days[0], 100 * month + days[-1]
    raise InputError(f"In the season {season!r}, {date!r} is not a month or a day of the year. {_EXAMPLE}")
