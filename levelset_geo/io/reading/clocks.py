"""Times that are real dates and yet wrong: a rollover, a clock never set or lost, day and month swapped."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers, Mask
from ...errors import Note
from ...study.fixes import Fixes
from ...study.geo.crs import in_metres
from ...study.suspect_fixes import concerned, dated
from .dates import DAY, NOT_A_TIME, Instants, swapped_dates
from .times import Times

YEAR = 365 * DAY
ROLLOVER = 1024 * 7 * DAY  # GPS counts weeks in ten bits
EPOCHS = np.array(["1900", "1904", "1970", "1980", "1980-01-06", "2000", "2001", "2010"], "datetime64[D]")
DOUBTS = {
    "bare dates": "Some dates have no clock time, unlike the rest. These fixes are kept, without their times",
    "few clocks": "Most dates have no clock time, so those of these fixes are not used either",
    "rollover": "A GPS week rollover put times 1,024 weeks out. They have been put right",
    "unset": "A clock was never set. These fixes are kept, without their times",
    "from epoch": "A track starts on the day from which clocks count, as if its clock was never set",
    "stray": "Some times lie years from all the rest, as if the clock was wrong. They are kept",
    "swapped back": "Day and month were swapped in some rows, as the track shows. They have been put right",
    "swapped": "Day and month seem swapped in some rows. Fixes up to each 12th are kept, without their times",
}


def with_bare_dates(times: Times, ids: NDArray[Any], among: Mask) -> Times:
    """Where only some of an animal's dates have a clock time, the commoner kind decides for all.

    A date alone is midnight only where the schedule has a fix then, since R and others leave out 00:00:00.
    """
    if times.values is None or times.clocks is None:
        return times
    values, rows = times.values.copy(), np.flatnonzero(among & ~np.isnat(times.values))
    rows = rows[np.argsort(values[rows], kind="stable")]
    untimed, unclocked = np.zeros((2, len(values)), bool)
    for places in pd.Series(rows).groupby(ids[rows]).indices.values():
        bare = np.isnan(times.clocks[own := rows[places]])
        if bare.any() and not bare.all() and _on_schedule(values[own])[bare].mean() < 0.5:
            if bare.mean() < 0.5:
                untimed[own[bare]] = True
            else:
                unclocked[own[~bare]] = True
    values[untimed] = NOT_A_TIME
    values[unclocked] -= np.rint(times.clocks[unclocked] * 1e6).astype("timedelta64[us]")
    notes = []
    for doubt, some in (("bare dates", untimed), ("few clocks", unclocked)):
        if cases := concerned(ids, times.values, np.flatnonzero(some)):
            notes.append(
                Note.of(
                    "dates alone", f"{DOUBTS[doubt]} ({'; '.join(cases.values())}).", animals=tuple(cases)
                )
            )
    return replace(times, values=values, notes=(*times.notes, *notes))


def _on_schedule(times: Instants) -> Mask:
    """Which of some ascending times go on from the two before them, or lead to the next two, within a day."""
    steps = np.pad(np.diff(times) / DAY, 2, constant_values=np.nan)
    even = (np.abs(np.diff(steps)) < steps[1:] / 10) & (steps[1:] < 0.6)
    return (even[:-2] | even[2:]) & (steps[1:-2] != 0) & (steps[2:-1] != 0)


def checked_clocks(
    fixes: Fixes, used: Mask, unit: float | None, *, raw: bool
) -> tuple[Instants | None, list[Note]]:
    """The times, mended where the track shows how, and notes. `raw` times are as a device wrote them."""
    if fixes.times is None:
        return None, []
    times, cases = fixes.times.copy(), defaultdict(list)
    tracks = fixes.tracks(used & fixes.timed)
    for animal, rows in tracks.items():
        found = _across_gaps(times, rows)
        rows = np.sort(rows[~np.isnat(times[rows])])
        ahead, points = fixes.local_times[rows] - fixes.times[rows], in_metres(fixes.xy[rows], unit)
        found += _swapped_rows(times, rows, ahead, points)
        if raw and len(rows) and times[rows].min().astype("datetime64[D]") in EPOCHS[[0, 2, 4, 5]]:
            found.append(("from epoch", rows))
        for doubt, some in found:
            cases[doubt].append((animal, some))
    known = np.sort(times[used & ~np.isnat(times)])
    if not cases and len(known) > 1 and np.diff(known).max() > 15 * YEAR:  # one collar against the others
        last = known[np.diff(known).argmax()]
        future = known[-1] > np.datetime64("now") + YEAR
        for animal in (animal for animal, rows in tracks.items() if (times[rows[-1]] > last) == future):
            cases["stray"].append((animal, tracks[animal]))
    return times, [
        Note.of(
            "wrong clock",
            f"{DOUBTS[doubt]} ({'; '.join(f'{a}: {len(rows):,}{dated(fixes, rows)}' for a, rows in each)}).",
            animals=tuple(dict.fromkeys(animal for animal, _ in each)),
        )
        for doubt, each in cases.items()
    ]


def _across_gaps(times: Instants, rows: Integers) -> list[tuple[str, Integers]]:
    """Judge and mend one animal's `times` on either side of each gap of years. `rows` are in their order."""
    found: list[tuple[str, Integers]] = []
    while len(rows) > 1 and (gaps := np.diff(times[rows])).max() > 2 * YEAR:
        early, late = np.split(rows, [gaps.argmax() + 1])
        few, many = sorted((early, late), key=len)
        rare = 4 * len(few) <= len(rows)
        overlap = min(times[early[-1]] + ROLLOVER, times[late[-1]]) - max(
            times[early[0]] + ROLLOVER, times[late[0]]
        )
        if overlap > -31 * DAY and (rare or overlap < 2 * DAY):
            ahead = times[late[-1]] > np.datetime64("now") + YEAR
            times[late if ahead else early] += -ROLLOVER if ahead else ROLLOVER
            return [*found, ("rollover", late if ahead else early)]
        since = (times[early[0]] - EPOCHS) / DAY  # an epoch from before GPS is wrong all its year
        unset = ((since > -2) & (since < np.where(EPOCHS.astype(str) < "1981", 365, 7))).any()
        if unset and gaps.max() > 5 * YEAR:
            times[early], rows = NOT_A_TIME, late
            found.append(("unset", early))
        elif rare and gaps.max() > 2 * np.ptp(times[many]):
            rows = many
            found.append(("stray", few))
        else:
            break
    return found


def _swapped_rows(
    times: Instants, rows: Integers, ahead: Instants, points: Floats
) -> list[tuple[str, Integers]]:
    """Find and mend one animal's swapped dates. `rows` are in the file's order, and its clock is `ahead`."""
    written = times[rows] + ahead
    if len(rows) < 6 or np.ptp(written) < 25 * DAY:
        return []
    other = swapped_dates(written)
    both = np.column_stack([written, other]).astype("datetime64[D]").view(np.int64)
    starts = np.flatnonzero(np.r_[True, np.diff(both[:, 0]) != 0])
    swap = np.zeros(len(rows), bool)
    if len(starts) < 20_000 and np.abs(np.diff(both[:, 0])).max() >= 25:
        swap = np.repeat(_in_order(both[starts]), np.diff(starts, append=len(rows)))
    if not swap.any():  # the rows may have been sorted since
        first, second = np.unique(both[starts], axis=0).T
        dates = first.astype("datetime64[D]")
        sure = first[dates - dates.astype("datetime64[M]") >= 12 * DAY]
        outside, back = (_beyond(days, sure) for days in (first, second))
        months = np.unique(first[outside].view("datetime64[D]").astype("datetime64[M]"))
        scattered = len(months) >= 3 and back[outside].mean() < 0.2
        if _joins_up(points, written, other) or (scattered and back[first != second].mean() < 0.1):
            swap = other != written
        elif scattered:
            times[rows[other != written]] = NOT_A_TIME
            return [("swapped", rows[other != written])]
    times[rows[swap]] += (other - written)[swap]
    return [("swapped back", rows[swap])] if swap.any() else []


def _beyond(days: Integers, sure: Integers) -> Mask:
    """Which days lie outside the time that those after the 12th show the animal to have been tracked."""
    return (
        np.abs(days - np.clip(days, sure[0], sure[-1])) > 13 if len(sure) >= 3 else np.zeros(len(days), bool)
    )


def _joins_up(points: Floats, written: Instants, other: Instants) -> bool:
    """Whether the steps from each day to the next are far shorter, beyond chance, with the `other` dates."""
    logs = []
    for times in (written, other):
        order = np.argsort(times, kind="stable")
        doubtful = (other != written)[order]
        nights = np.flatnonzero(
            np.diff(times[order].astype("datetime64[D]").view(np.int64)) * (doubtful[1:] | doubtful[:-1])
        )
        logs.append(np.log(10 + np.linalg.norm(points[order[nights + 1]] - points[order[nights]], axis=1)))
    if min(map(len, logs)) < 10:
        return False
    error = np.sqrt(sum(each.var() / len(each) for each in logs))
    return bool(logs[0].mean() - logs[1].mean() > max(0.4, 4 * error))


def _in_order(both: Integers) -> Mask:
    """Which days of a file to take the second way, if that alone puts them in order and close together."""
    costs, paths = [0.0, 0.5], []
    for before, now in zip(both[:-1].tolist(), both[1:].tolist(), strict=True):
        ways = [[costs[a] + abs(now[b] - before[a]) + b / 2 for a in (0, 1)] for b in (0, 1)]
        costs = [min(way) for way in ways]
        paths.append([int(way[1] < way[0]) for way in ways])
    chosen = [int(costs[1] < costs[0])]
    for path in reversed(paths):
        chosen.append(path[chosen[-1]])
    swap = np.array(chosen[::-1], bool)
    steps, mended = np.diff(both[:, 0]), np.diff(np.where(swap, both[:, 1], both[:, 0]))
    turns, left = (min(np.sum(each > 0), np.sum(each < 0)) for each in (steps, mended))
    snug = np.abs(mended[swap[1:] | swap[:-1]]) <= max(3, 3 * np.median(np.abs(mended)))
    anchored = np.sum(both[:, 0] == both[:, 1]) >= 2
    sure = (
        anchored and snug.any() and snug.mean() > 0.9 and np.median(np.abs(mended)) <= 7 and 4 * left <= turns
    )
    return swap & bool(sure and (turns > 0 or swap.sum() >= 3))
