"""Whether the day, the month or the year comes first in dates such as 05/07/11."""

import re
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Mask
from ....errors import InputError, Named, Parts
from .dates import DAY, HOUR, ORDERS, Instants, WrittenTimes

_FIRST = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class OrderedDates:
    """Times as the clock showed them. With a `problem`, they serve only to tell rows apart."""

    times: Instants
    order: str = ""  # if there was a choice
    reason: str = ""
    problem: Parts = ()

    @property
    def explained(self) -> str:
        """The order and its reason, in words."""
        return ", as ".join(filter(None, [_FIRST.get(self.order), self.reason]))


def choose_order(
    written: WrittenTimes, among: Mask, *, order: str | None = None, heading: str = "", elsewhere: str = ""
) -> OrderedDates:
    """Give every date one order: the user's, or the only one that the calendar allows for the rows `among`.

    Where it allows several, take the one that makes a continuous track, else the one that the `heading`
    spells out, as in "dd/mm/yyyy", else the one that was found `elsewhere`.
    """
    judged = written.ambiguous & (among if (written.ambiguous & among).any() else True)
    if not judged.any():
        return OrderedDates(written.reading("ymd"))
    readings = {name: written.reading(name) for name in ORDERS}
    valid = {name: ~np.isnat(times) & judged for name, times in readings.items()}
    if not (dates := np.logical_or.reduce(list(valid.values()))).any():
        return OrderedDates(readings["dmy"])
    possible = [name for name in ORDERS if (valid[name] == dates).all()]

    def example(rows: Mask) -> str:
        return str(written.text[rows.argmax()]).replace(" ", "/")

    best = order or max(valid, key=lambda name: valid[name].sum())
    if best not in possible:
        misfits = dates & ~valid[best]
        rival = max(valid, key=lambda name: valid[name][misfits].sum())
        if order and misfits.sum() > dates.sum() / 100:
            wrong = f"The date {example(misfits)} cannot be read {_FIRST[order]}. Check "
            raise InputError(wrong, Named("date_order"), ".")
        # A stray 31/02/21 is a slip, not a year; but one 01/13/21 shows that the order is mixed.
        if not order and ("ymd" not in (best, rival) or misfits.sum() > dates.sum() / 10):
            mixed = f"{example(valid[best] & ~valid[rival])} is {_FIRST[best]}"
            mixed += f" but {example(misfits)} is {_FIRST[rival]}"
            mend = f"{mixed}. No ", Named("date_order"), " reads both, so mend the dates in the file."
            return OrderedDates(readings[best], problem=mend)
    if order or len(possible) < 2:
        return OrderedDates(readings[best], best)
    first = readings[possible[0]]
    if not (differs := np.logical_or.reduce([readings[name] != first for name in possible]) & dates).any():
        return OrderedDates(first)
    spelt = re.search(r"(?i)\b(d|m|y)\1*\W(d|m|y)\2*\W(d|m|y)\3*\b", heading)
    for name, reason in (
        (
            _continuous({name: readings[name][among] for name in possible}),
            "only that makes a continuous track",
        ),
        ("".join(spelt.groups()).lower() if spelt else "", "the header says"),
        (elsewhere, "in the other files with these columns"),
    ):
        if name in possible:
            return OrderedDates(readings[name], name, reason)
    days = " or ".join(f"{readings[name][differs.argmax()].astype('M8[D]')} ({name})" for name in possible)
    return OrderedDates(
        first, problem=(f"{example(differs)} could be {days}. Say which with ", Named("date_order"), ".")
    )


def _continuous(readings: dict[str, Instants]) -> str:
    """The order under which fixes follow one another, while every other tears them months apart, if any."""
    times = {name: np.unique(each[~np.isnat(each)]) for name, each in readings.items()}
    days = {name: np.unique(each.astype("datetime64[D]")) for name, each in times.items()}
    if min(map(len, days.values())) < 2:
        return ""
    gaps = {name: np.mean(np.log(np.diff(each) / DAY)) for name, each in days.items()}
    best, *rivals = sorted(gaps, key=gaps.__getitem__)
    if gaps[rivals[0]] - gaps[best] < np.log(2):
        return ""
    # One fix on the first of each month looks like daily fixes, so days alone prove little.
    steps = np.diff(times[best]) / HOUR
    midnights = steps[np.diff(times[best].astype("datetime64[D]")) > np.timedelta64(0, "D")]
    overnight = np.mean(midnights <= min(12.5, 3 * np.median(steps))) >= 0.5
    daily = len(days[best]) >= 4 and len(steps) >= 6 * len(days[best])
    spans = {name: each[-1] - each[0] for name, each in days.items()}
    by_years = len(days[best]) >= 4 and all("ymd" in (best, r) and spans[r] > 3 * spans[best] for r in rivals)
    return best if overnight or daily or by_years else ""
