"""From the numbers of dates and clock times to instants in UTC. Nothing is guessed silently."""

import re
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Integers, Mask
from ....errors import InputError
from ..columns.names import option
from .stamps import Stamps, calendar, full_year

Instants = NDArray[Any]  # datetime64[us]
NOT_A_TIME = np.datetime64("NaT", "us")
HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")
ORDERS = {"dmy": [2, 1, 0], "mdy": [2, 0, 1], "ymd": [0, 1, 2]}  # where the year, month and day stand
_FIRST = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class Settled:
    """Times as the clock showed them. With a `problem`, they serve only to tell rows apart."""

    times: Instants
    order: str = ""  # if there was a choice
    why: str = ""
    problem: str = ""

    @property
    def explained(self) -> str:
        """The order and its reason, in words."""
        return ", as ".join(filter(None, [_FIRST.get(self.order), self.why]))


def settle(
    stamps: Stamps, among: Mask, *, order: str | None = None, hint: str = "", likely: str = ""
) -> Settled:
    """Give every date one order: the user's, or the only one that the rows `among` allow.

    Where the calendar allows several, it is the one that makes a continuous track, else the one that
    the `hint` spells out, as in "dd/mm/yyyy", else the `likely` one.
    """
    judged = stamps.open & (among if (stamps.open & among).any() else True)
    if not judged.any():
        return Settled(_instants(stamps, stamps.date))
    readings = {
        name: _instants(stamps, np.where(stamps.open[:, None], stamps.date[:, places], stamps.date))
        for name, places in ORDERS.items()
    }
    valid = {name: ~np.isnat(times) & judged for name, times in readings.items()}
    dates = np.logical_or.reduce(list(valid.values()))
    possible = [name for name in ORDERS if (valid[name] == dates).all()]
    if not dates.any():
        return Settled(readings["dmy"])

    def example(rows: Mask) -> str:
        return "/".join(f"{number:02}" for number in stamps.date[rows.argmax()])

    best = order or max(valid, key=lambda name: valid[name].sum())
    if best not in possible:
        misfits = dates & ~valid[best]
        rival = max(valid, key=lambda name: valid[name][misfits].sum())
        # A stray 31/02/21 is a slip, not a year; but one 01/13/21 shows that the order is mixed.
        if order and misfits.sum() > dates.sum() / 100:
            raise InputError(f"The date {example(misfits)} cannot be read {_FIRST[order]}. Check date_order.")
        if not order and ("ymd" not in (best, rival) or misfits.sum() > dates.sum() / 10):
            mixed = f"{example(valid[best] & ~valid[rival])} is {_FIRST[best]}"
            mixed += f" but {example(misfits)} is {_FIRST[rival]}"
            return Settled(
                readings[best], problem=f"{mixed}. Mend the dates, or give {option('date_order')}."
            )
    if order:
        return Settled(readings[order], order)
    soon = np.datetime64("now") + 366 * DAY
    possible = possible or [best]
    possible = [name for name in possible if np.mean(readings[name][dates] > soon) < 0.1] or possible
    first = readings[possible[0]]
    if all((readings[name][dates] == first[dates]).all() for name in possible):
        swapped = _half_swapped(stamps, first, among)
        return Settled(first, possible[0] if len(possible) == 1 else "", problem=swapped)
    if smooth := _continuous({name: readings[name][among & ~np.isnat(first)] for name in possible}):
        return Settled(readings[smooth], smooth, "only that makes a continuous track")
    spelt = re.search(r"(?i)\b(d|m|y)\1*\W(d|m|y)\2*\W(d|m|y)\3*\b", hint)
    if spelt and (name := "".join(spelt.groups()).lower()) in possible:
        return Settled(readings[name], name, "the header says")
    if likely in possible:
        return Settled(readings[likely], likely, "in the other files of this form")
    row = np.logical_or.reduce([readings[name] != first for name in possible]) & dates
    choices = " or ".join(
        f"{readings[name][row.argmax()].astype('datetime64[D]')} ({name})" for name in possible
    )
    return Settled(
        first, problem=f"{example(row)} could be {choices}. Say which with {option('date_order')}."
    )


def _instants(stamps: Stamps, date: Integers) -> Instants:
    year, month, day = full_year(date[:, 0]), date[:, 1], date[:, 2]
    valid = (year >= 1900) & (year < 2200) & (month >= 1) & (month <= 12) & (day >= 1)
    firsts = np.arange("1900-01", "2200-02", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int64)
    months = np.where(valid, (year - 1900) * 12 + month - 1, 0)
    days = firsts[months] + day - 1
    valid &= days < firsts[months + 1]
    micros = days * 86_400_000_000 + np.rint(np.nan_to_num(stamps.clock) * 1e6).astype(np.int64)
    return np.where(valid, micros.view("datetime64[us]"), NOT_A_TIME)


def _continuous(readings: dict[str, Instants]) -> str | None:
    """The order under which fixes follow one another, while every other tears them months apart."""
    times = {name: np.unique(each[~np.isnat(each)]) for name, each in readings.items()}
    days = {name: np.unique(each.astype("datetime64[D]")) for name, each in times.items()}
    if min(map(len, days.values())) < 2:
        return None
    gaps = {name: np.mean(np.log(np.diff(each) / DAY)) for name, each in days.items()}
    best, *rivals = sorted(gaps, key=gaps.__getitem__)
    if gaps[rivals[0]] - gaps[best] < np.log(2):
        return None
    # One fix on the first of each month looks like daily fixes, so days alone prove little.
    steps = np.diff(times[best]) / HOUR
    midnights = steps[np.diff(times[best].astype("datetime64[D]")) > np.timedelta64(0, "D")]
    overnight = np.mean(midnights <= min(12.5, 3 * np.median(steps))) >= 0.5
    daily = len(days[best]) >= 4 and len(steps) >= 6 * len(days[best])
    spans = {name: each[-1] - each[0] for name, each in days.items()}
    by_years = len(days[best]) >= 4 and all("ymd" in (best, r) and spans[r] > 3 * spans[best] for r in rivals)
    return best if overnight or daily or by_years else None


def _half_swapped(stamps: Stamps, times: Instants, among: Mask) -> str:
    """Notice a spreadsheet that turned days up to 12 into months, and left the later days as text."""
    known = among & ~np.isnat(times)
    date = calendar(times.astype("datetime64[D]"))
    converted = known & ~stamps.open
    if not converted.any():  # saved as text again, so only the track can show it
        converted = known & (date[:, 2] <= 12)
    if not converted.any() or date[converted, 2].max() > 12:
        return ""
    swapped = np.where(converted, _instants(stamps, date[:, [0, 2, 1]]), times)
    travel = [np.abs(np.diff(each[known]) / DAY).sum() for each in (times, swapped)]
    as_text = stamps.open[known].all()
    if travel[1] < travel[0] / 2 and (not as_text or _in_order(swapped[known]) > _in_order(times[known])):
        return "a spreadsheet seems to have swapped day and month up to the 12th. Use the original file."
    return ""


def _in_order(times: Instants) -> int:
    """How many more rows follow the one before in one direction of time than in the other."""
    return abs(int(np.sign(np.diff(times).view(np.int64)).sum()))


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


def in_utc(times: Instants, stamps: Stamps, zone: tzinfo | None) -> tuple[Instants, list[str]]:
    """Apply each time's own offset, else the zone. Also return notes on the hours when clocks change."""
    stated = ~np.isnan(stamps.offset)
    result = times - np.nan_to_num(stamps.offset).astype("timedelta64[s]") if stated.any() else times.copy()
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
        notes.append(
            f"{twice.sum():,} of the times fall in the hour that {zone} repeats in autumn, so they may be an "
            "hour out."
        )
    if never.any():
        notes.append(
            f"{never.sum():,} of the times fall in the hour that {zone} skips in spring. If the collar kept "
            f"standard time all year, give {option('timezone')} as an offset, such as +01:00."
        )
    return result, notes
