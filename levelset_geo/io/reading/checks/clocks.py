"""Times that are real dates and yet may be wrong. They stand, with a note, unless the user asks for a repair.

The one exception is a date such as 05/07/11, which the file leaves open to two readings.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Integers, Mask
from ....errors import Named, Note
from ....study.fixes import Fixes
from ....study.screening.suspect_fixes import concerned
from ..columns.dates import DAY, NOT_A_TIME, Instants, in_utc
from ..columns.times import Times

YEAR = 365 * DAY
ROLLOVER = 1024 * 7 * DAY  # GPS counts weeks in ten bits
EPOCHS = np.array(["1900", "1904", "1970", "1980", "1980-01-06", "2000", "2001", "2010"], "datetime64[D]")
# For each of the `REPAIRS` that concerns times, the suspicion and what the repair does.
SUSPICIONS = {
    "swapped-dates": ("Day and month seem to be swapped in the dates up to the 12th", "swapped back"),
    "bare-dates": ("Some dates have no clock time, unlike the rest, which puts them at midnight", "removed"),
    "rollover": ("Some times seem to be 1,024 weeks early, as after a GPS week rollover", "moved forward"),
    "unset-clock": (
        "A track starts on a day from which clocks count, as if its clock was not set",
        "removed",
    ),
}


def check_dates(times: Times, ids: NDArray[Any], among: Mask, repairs: Collection[str]) -> Times:
    """Look in one table for animals whose day and month are swapped, or whose dates lack a clock time."""
    if times.values is None or times.written is None or times.problem:
        return times
    cells, local = times.written, times.written.reading(times.order or "ymd")
    rows = np.flatnonzero(among & ~np.isnat(times.values))
    no_clock = np.isnan(cells.clock)
    if not len(rows) or (np.ptp(local[rows]) < 25 * DAY and np.ptp(no_clock[rows].view(np.int8)) == 0):
        return times
    found = {(kind, repaired): np.zeros(len(ids), bool) for kind in SUSPICIONS for repaired in (False, True)}
    for places in pd.Series(rows).groupby(ids[rows]).indices.values():
        own = rows[places]
        suspect, is_clear = _swapped_rows(local[own])
        is_open = is_clear and times.order_inferred and cells.ambiguous[own].any()
        found["swapped-dates", bool(is_open or "swapped-dates" in repairs)][own[suspect]] = True
        if no_clock[own].any() and not no_clock[own].all():
            own = own[np.argsort(local[own], kind="stable")]
            if _on_schedule(local[own])[no_clock[own]].mean() < 0.5:  # R leaves out 00:00:00
                found["bare-dates", "bare-dates" in repairs][own[no_clock[own]]] = True
    values = times.values
    if (swap := found["swapped-dates", True]).any():
        values = in_utc(np.where(swap, _swapped(local), local), cells, times.written_zone)[0]
    values = np.where(found["bare-dates", True], NOT_A_TIME, values)
    notes = [
        _note(*case, ids, times.values, np.flatnonzero(some)) for case, some in found.items() if some.any()
    ]
    return replace(times, values=values, notes=(*times.notes, *notes))


def _swapped(times: Instants) -> Instants:
    """The times with day and month changed over, where the day could be a month."""
    years, months, days = (times.astype(f"datetime64[{unit}]") for unit in "YMD")
    day, month = (days - months).view(np.int64), (months - years).view(np.int64)
    other = years + day.view("timedelta64[M]") + month.view("timedelta64[D]") + (times - days)
    return np.where(day < 12, other, times)


def _swapped_rows(times: Instants) -> tuple[Mask, bool]:
    """Which of an animal's dates, in the file's order, seem to have day and month swapped, and if clearly so.

    It is clear if swapping every date up to the 12th puts the rows in order of time, or gathers days that
    are strewn over the year into the span that the days after the 12th show.
    """
    days = times.astype("datetime64[D]")
    other = _swapped(days)
    steps, other_steps = np.diff(days) / DAY, np.diff(other) / DAY
    turns, other_turns = (min(np.sum(each > 0), np.sum(each < 0)) for each in (steps, other_steps))
    if turns and not other_turns and np.abs(other_steps).sum() < np.abs(steps).sum() / 3:
        return other != days, True
    if len(sure := np.unique(days[days - days.astype("datetime64[M]") >= 12 * DAY])) < 3:
        return np.zeros(len(days), bool), False
    outside, then_outside = (
        (each < sure[0] - 31 * DAY) | (each > sure[-1] + 31 * DAY) for each in (days, other)
    )
    strewn = np.unique(days[outside])
    n_months = len(np.unique(strewn.astype("datetime64[M]")))
    if n_months < 3 or len(strewn) < 6:
        return np.zeros(len(days), bool), False
    if len(strewn) > max(7, n_months) and then_outside.sum() <= outside.sum() / 10:  # and no monthly visits
        return other != days, True
    return outside & (then_outside[outside].mean() < 0.1), False


def _on_schedule(times: Instants) -> Mask:
    """Which of some ascending times go on from the two before them, or lead to the next two, within a day."""
    steps = np.pad(np.diff(times) / DAY, 2, constant_values=np.nan)
    even = (np.abs(np.diff(steps)) < steps[1:] / 10) & (steps[1:] < 0.6)
    return (even[:-2] | even[2:]) & (steps[1:-2] != 0) & (steps[2:-1] != 0)


def check_gaps(fixes: Fixes, used: Mask, repairs: Collection[str]) -> tuple[Fixes, list[Note]]:
    """Look at each animal's gaps of over two years for a rollover or an unset clock."""
    if fixes.times is None:
        return fixes, []
    times, notes = fixes.times.copy(), []
    found = _beyond_gaps(fixes, times, used)
    found.pop("outlying", None)
    for kind, rows in found.items():
        notes.append(_note(kind, kind in repairs, fixes.ids, fixes.times, rows))
        if kind in repairs:
            times[rows] = times[rows] + ROLLOVER if kind == "rollover" else NOT_A_TIME
    return replace(fixes, times=times) if found.keys() & set(repairs) else fixes, notes


def outlying_times(fixes: Fixes, used: Mask) -> list[Note]:
    """On a few fixes that lie years from the rest of their track, for no known reason."""
    if fixes.times is None or (rows := _beyond_gaps(fixes, fixes.times, used).get("outlying")) is None:
        return []
    return [_note("outlying", False, fixes.ids, fixes.times, rows)]


def _beyond_gaps(fixes: Fixes, times: Instants, used: Mask) -> dict[str, Integers]:
    """The rows that a gap of over two years makes suspect, by the likely cause."""
    timed, found = used & fixes.timed, defaultdict(list)
    if not timed.any() or np.ptp(times[timed]) <= 2 * YEAR:
        return {}
    for rows in fixes.tracks(timed).values():
        while len(rows) > 1 and (gaps := np.diff(times[rows])).max() > 2 * YEAR:
            early, late = np.split(rows, [gaps.argmax() + 1])
            few, many = sorted((early, late), key=len)
            since_epoch = (times[early[0]] - EPOCHS) / DAY
            if ((since_epoch > -1) & (since_epoch < 2)).any():
                kind, suspect, rows = "unset-clock", early, late
            elif (
                abs(times[late[-1]] - times[early[0]] - ROLLOVER) < 31 * DAY
                or abs(gaps.max() - ROLLOVER) < 31 * DAY
            ):
                kind, suspect, rows = "rollover", early, late
            elif 4 * len(few) <= len(rows) and gaps.max() > 2 * np.ptp(times[many]):
                kind, suspect, rows = "outlying", few, many
            else:
                break
            found[kind].append(suspect)
    return {kind: np.concatenate(rows) for kind, rows in found.items()}


def _note(kind: str, repaired: bool, ids: NDArray[Any], times: Instants, rows: Integers) -> Note:
    cases = concerned(ids, times, rows)
    which = f"{len(rows):,} fixes: {'; '.join(cases.values())}"
    if kind == "outlying":
        doubt = (
            f"Some times lie years from the rest of their track ({which}). If the clock was wrong, list "
            "those dates in a table of exclusions, and give it as "
        )
        return Note.of("wrong clock", doubt, Named("exclusions"), ".", animals=tuple(cases))
    suspicion, repair = SUSPICIONS[kind]
    advice = f"They are used as written. To have the times {repair}, give ", Named("repair"), f" as {kind!r}."
    outcome = (f"The times have been {repair}.",) if repaired else advice
    return Note.of("wrong clock", f"{suspicion} ({which}). ", *outcome, animals=tuple(cases))
