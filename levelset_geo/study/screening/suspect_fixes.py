"""Points out fixes that may not be the animal's. Few are left out unasked: a den looks much the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array

from ...core.arrays import Floats, Integers, Mask
from ...core.tracks.outliers import is_suspect_far, is_suspect_spike, lengths
from ...core.work import in_steps
from ...errors import Named, Note, Parts
from ..fixes import Fixes
from ..geo.crs import METRES_PER_DEGREE, in_metres

LEAP_METRES, LEAP_SPEED = 100_000, 45  # no animal covers this much at so many metres a second
STILL_METRES = 50  # a collar is still while it stays this near to one spot,
STILL_DAYS = 3  # for this long, up to as many days before its last fix,
STILL_DAYS_EARLIER = 14  # or for this long earlier on, when rests at a kill are common
TRIP_METRES, TRIP_FIXES = 500, 5  # so many fixes in a row, this far from the spot, are a trip and no error
ROAMS = 100  # metres that an animal often gets in a day, if its lying still is to be remarkable
SAME_FIXES = 20  # that two ids must share, to be taken for one logger
RANGE_DAYS = 14  # that an animal roams far from its other fixes, if that is a range of its own
KINDS: dict[str, Parts] = {  # of notes, with their opening and their advice
    "far": (
        "Some fixes lie far from all the rest",
        "That alone does not leave them out. If they are errors or predate the capture, delete them or, "
        "where they have times, use deployments, a first date or a maximum speed.",
    ),
    "stopped": (
        "A collar stopped moving",
        "That alone does not leave those fixes out, since it may be a den or a nest. If the collar fell off "
        "or the animal died, leave them out with ",
        Named("drop_stopped"),
        ".",
    ),
}


@dataclass(frozen=True)
class Finding:
    """Some of one animal's fixes that need a look."""

    kind: str  # "far" from all the rest, a "spike" off the track, or a spell of a "stopped" collar
    animal: str
    rows: Integers  # in the order of time
    metres: float = 0  # from the animal's middle to the farthest


def findings(fixes: Fixes, used: Mask, unit: float | None) -> list[Finding]:
    """What is suspect among the `used` fixes. `unit` is as for `in_metres`."""
    found = []
    for animal, rows in in_steps(fixes.tracks(used).items(), 0.5):
        points = in_metres(fixes.xy.take(rows, axis=0), unit)
        times = np.full(len(rows), "NaT", "datetime64[us]") if fixes.times is None else fixes.times[rows]
        timed = slice(np.isnat(times).sum(), None)
        some = points[:: len(rows) // 1001 + 1]  # a real fix is the middle, also where there are two halves
        distances = lengths(points - some[lengths(some - np.median(some, axis=0)).argmin()])
        far, spikes = is_suspect_far(distances), np.zeros(len(rows), bool)
        far[timed] &= ~_travelled_to(points[timed], times[timed], distances[timed], far[timed])
        spikes[timed] = is_suspect_spike(points[timed])
        for kind, apart in (("far", far), ("spike", spikes & ~far)):
            if apart.any():
                found.append(Finding(kind, animal, rows[apart], distances[apart].max()))
        for spell in still_spells(points[timed], times[timed]):
            found.append(Finding("stopped", animal, rows[(times >= spell[0]) & (times <= spell[1])]))
    return found


def suspects(fixes: Fixes, used: Mask, *, unit: float | None) -> list[Note]:
    """Notes on the `findings`, which name every animal with its dates."""
    cases: dict[str, list[tuple[str, str]]] = {kind: [] for kind in KINDS}
    for each in findings(fixes, used, unit):
        kind = "stopped" if each.kind == "stopped" else "far"
        far = f": {len(each.rows):,}, up to {each.metres / 1000:,.{int(each.metres < 1e4)}f} km away"
        cases[kind].append((each.animal, each.animal + far * (kind == "far") + dated(fixes, each.rows)))
    notes = []
    for kind, (opening, *advice) in KINDS.items():
        if cases[kind]:
            animals, lines = zip(*cases[kind], strict=True)
            parts = f"{opening} ({'; '.join(lines)}). ", *advice
            notes.append(Note(kind, parts, tuple(dict.fromkeys(animals))))
    return notes + _same_fixes_notes(fixes, used)


def _same_fixes_notes(fixes: Fixes, used: Mask) -> list[Note]:
    """On pairs of ids of which one has most of its fixes, time and place alike, in common with the other."""
    names, codes = fixes.animals
    rows = np.flatnonzero(used & fixes.clocked)
    if len(names) < 2:
        return []
    keys = (
        hash_array(fixes.seconds[rows])
        + 3 * hash_array(fixes.xy[rows, 0])
        + 5 * hash_array(fixes.xy[rows, 1])
    )
    if not (is_shared := pd.Series(keys).duplicated(keep=False).to_numpy()).any():
        return []
    table = pd.DataFrame({"key": keys[is_shared], "animal": codes[rows[is_shared]]}).drop_duplicates()
    table["first"] = table.groupby("key")["animal"].transform("min")
    shared = table[table["animal"] != table["first"]].groupby(["first", "animal"]).size()
    totals = np.bincount(codes[rows], minlength=len(names))
    pairs: dict[Any, Any] = shared.to_dict()
    twins = {
        (names[one], names[other]): count
        for (one, other), count in pairs.items()
        if count >= max(SAME_FIXES, min(totals[one], totals[other]) / 2)
    }
    listed = "; ".join(f"{one} and {other}: {count:,}" for (one, other), count in twins.items())
    text = (
        f"Some animals have the same fixes, at the same times and places ({listed}). If that is one logger "
        "under two ids, leave one of them out, or it counts twice in every result for the population."
    )
    animals = tuple(dict.fromkeys(name for pair in twins for name in pair))
    return [Note.of("same fixes", text, animals=animals)] * bool(twins)


def dated(fixes: Fixes, rows: Integers) -> str:
    """The days of some rows, as words that follow an animal's name."""
    return "" if fixes.times is None else _days(fixes.times[rows])


def concerned(ids: Any, times: Any, rows: Integers) -> dict[str, str]:
    """For each animal among some rows, its name and their days."""
    own = {animal: rows[ids[rows] == animal] for animal in sorted(set(ids[rows]))}
    return {animal: animal + ("" if times is None else _days(times[own[animal]])) for animal in own}


def _days(times: Any) -> str:
    if not len(times := times[~np.isnat(times)]):
        return ""
    first, last = np.datetime_as_string(np.array([times.min(), times.max()]), "D")
    return f" on {first}" if first == last else f" from {first} to {last}"


def placeholders(fixes: Fixes, used: Mask, unit: float | None) -> Mask:
    """The fixes on a spot that means no position: the track keeps leaping to it and back, impossibly."""
    found = np.zeros(len(fixes), bool)
    if not used.any() or np.ptp(fixes.xy[used], axis=0).max() * (unit or METRES_PER_DEGREE) < LEAP_METRES / 2:
        return found
    for rows in fixes.tracks(used & fixes.clocked).values():
        steps = lengths(np.diff(in_metres(fixes.xy[rows], unit), axis=0))
        leaps = steps > np.maximum(LEAP_METRES, LEAP_SPEED * np.diff(fixes.seconds[rows]))
        if leaps.sum() >= 4:
            spots = np.unique(fixes.xy[rows] @ [1, 1j], return_inverse=True)[1]
            ends = np.column_stack([spots[:-1], spots[1:]])
            met, leapt, partners = (
                np.bincount(each.ravel(), minlength=len(rows))
                for each in (ends[steps > 0], ends[leaps], np.unique(np.sort(ends[leaps]), axis=0))
            )
            found[rows] = ((partners >= 3) & (leapt >= np.maximum(4, 0.8 * met)))[spots]
    return found


def _travelled_to(points: Floats, times: Any, distances: Floats, far: Mask) -> Mask:
    """Of far fixes in time order, the runs of a day or more that the animal reached or left step by step.

    So are those of weeks in which it roamed there. A collar that awaits its animal lies still. And where the
    animal went out and came back by steps, as on a foraging trip, nothing within twice that reach is far.
    """
    travelled, reach = np.zeros(len(far), bool), 0.0
    for first, end in np.flatnonzero(np.diff(far, prepend=False, append=False)).reshape(-1, 2):
        days = (times[end - 1] - times[first]) / np.timedelta64(1, "D")
        steps = lengths(np.diff(points[max(first - 1, 0) : end + 1], axis=0))
        farthest = distances[first:end].max()
        if first and end < len(far) and steps.max() < 0.75 * farthest and days < RANGE_DAYS:
            reach = max(reach, farthest)
        if days >= 1:
            spread = np.median(lengths(points[first:end] - np.median(points[first:end], axis=0)))
            is_range = days >= RANGE_DAYS and end - first >= RANGE_DAYS and spread > ROAMS
            travelled[first:end] = is_range or steps.max() < farthest / 2
    return travelled | (distances < 2 * reach)


def still_spells(points: Floats, times: Any) -> list[tuple[Any, Any]]:
    """The first and last time of each long spell on one spot, unless the animal is always that slow."""
    if len(times) < 10:
        return []
    hours = times.view(np.int64) // 3_600_000_000
    hourly = np.flatnonzero(np.diff(hours, append=hours[-1] + 1))  # the last fix of each hour
    track = points, times
    points, times, hours = points.T.take(hourly, axis=1).T, times[hourly], hours[hourly]
    before, here, after = points[:-2], points[1:-1], points[2:]
    steady = points.copy(order="K")  # the median of each three, which is without lone errors
    steady[1:-1] = np.minimum(np.maximum(here, np.minimum(before, after)), np.maximum(before, after))
    moves = np.flatnonzero(lengths(np.diff(steady, axis=0)) > STILL_METRES)
    firsts, lasts = np.r_[0, moves + 1], np.r_[moves, len(points) - 1]
    needed = _days_needed(hours[-1] - hours[lasts])
    spells: list[slice] = []
    moving = np.ones(len(points), bool)
    for spell in np.flatnonzero((lasts - firsts >= 9) & (hours[lasts] - hours[firsts] >= 24 * needed)):
        spot = steady[firsts[spell] : lasts[spell] + 1]
        near = lengths(spot - np.median(spot, axis=0)) <= STILL_METRES
        if near.mean() >= 0.9 and moving[lasts[spell]]:
            free = spells[-1].stop if spells else 0
            spells.append(
                _whole_spell(points, max(free, firsts[spell] + near.argmax()), lasts[spell] + 1, free)
            )
            moving[spells[-1]] = False
    if spells and not _roams(steady, hours, moving):
        spells = [
            spell for spell in spells if moving.mean() < 0.25 and _only_jitters(points[spell], hours[spell])
        ]
    ends = [(times[spell][0].astype("datetime64[h]"), times[spell][-1]) for spell in spells]
    return [part for first, last in ends for part in _between_trips(*track, first, last)]


def _days_needed(hours_before_end: Any) -> Any:
    return np.where(hours_before_end <= 24 * STILL_DAYS, STILL_DAYS, STILL_DAYS_EARLIER)


def _between_trips(points: Floats, times: Any, first: Any, last: Any) -> list[tuple[Any, Any]]:
    """The parts of a spell that are still long enough without its trips, which hourly fixes can miss."""
    rows, hour = np.flatnonzero((times >= first) & (times <= last)), np.timedelta64(1, "h")
    away = lengths(points[rows] - np.median(points[rows], axis=0)) > TRIP_METRES
    runs = np.flatnonzero(np.diff(away, prepend=False, append=False)).reshape(-1, 2)
    if not len(trips := runs[runs[:, 1] - runs[:, 0] >= TRIP_FIXES]):
        return [(first, last)]
    parts = [times[each] for each in np.split(rows, trips.ravel())[::2] if len(each)]
    return [
        (part[0], part[-1])
        for part in parts
        if (part[-1] - part[0]) / hour >= 24 * _days_needed((times[-1] - part[-1]) / hour)
    ]


def _whole_spell(points: Floats, first: int, stop: int, free: int) -> slice:
    """A spell, grown past its errors while four fixes in five are on its spot, back to the row `free`."""
    distances = lengths(points - np.median(points[first:stop], axis=0))
    gains = np.where(distances <= max(STILL_METRES, 2.5 * np.median(distances[first:stop])), 1, -4)
    back, on = (np.r_[0, side].cumsum().argmax() for side in (gains[free:first][::-1], gains[stop:]))
    return slice(first - back, stop + on)


def _roams(points: Floats, hours: Integers, moving: Mask) -> bool:
    """Whether the animal, while `moving`, gets well away within most of a day on one day in four."""
    start = np.flatnonzero(moving)
    end = np.minimum(np.searchsorted(hours, hours[start] + 18), len(hours) - 1)
    days = np.maximum((hours[end] - hours[start]) / 24, 1)
    return len(start) > 0 and np.quantile(lengths(points[end] - points[start]) / np.sqrt(days), 0.75) > ROAMS


def _only_jitters(points: Floats, hours: Integers) -> bool:
    """Whether several fixes a day lie no farther apart after half the spell than from one to the next."""
    half = len(points) // 2
    soon, late = (np.median(lengths(points[lag:] - points[:-lag])) for lag in (1, half))
    return np.median(np.diff(hours)) <= 8 and late <= 1.3 * soon
