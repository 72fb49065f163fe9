"""Each animal's stays and journeys, found or given, with their names and their fixes.

A user's rows may overlap, and a fix that two phases share counts once in totals. `min_fixes` and `min_days`
apply only to stays.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Integers
from ...core.tracks.phases import JOURNEY, SHUTTLING, STAY, STOPOVER, WANDERING, spans
from ...core.tracks.residency import MOVING, Residency
from ...core.tracks.sample import MIN_FIXES
from ...core.work import in_steps
from ...errors import FitError, InputError, Named, Note
from ..fixes import Fixes
from ..geo.crs import Crs
from ..geo.planes import Plane
from .seasons import Season, parse_seasons

KINDS = (STAY, JOURNEY, STOPOVER, SHUTTLING, WANDERING)
MINUTE = "datetime64[m]"  # dates are this exact, so that a spreadsheet keeps them
DAY = np.timedelta64(1, "D")
RESIDENT_STAY = "resident stay"
USUAL_STAY = np.timedelta64(120, "D")  # one that tracking cut short is named as if it had lasted this long

# Halves of the year, so that the phases of a herd fall under the same names. North, then south.
STAYS = ("summer=May..Oct; winter=Nov..Apr", "winter=May..Oct; summer=Nov..Apr")
JOURNEYS = ("spring=Feb..Jul; autumn=Aug..Jan", "autumn=Feb..Jul; spring=Aug..Jan")


class Listed(NamedTuple):
    """A row of a user's table, as plain values that a saved study can hold. Times are ISO, in UTC."""

    id: str
    kind: str
    start: str | None
    end: str | None
    name: str


@dataclass(frozen=True)
class Phase:
    """Both of its ends are in it, so a stay and a journey share a fix. None leaves an end open."""

    id: str
    kind: str
    start: Any
    end: Any
    name: str = ""  # the same for all of its class, such as "spring journey"
    period: str = ""  # its own among the animal's phases, such as "2024 spring journey"


@dataclass(frozen=True)
class Phasing:
    """The rows of each phase's fixes, in the order of time."""

    rows: dict[Phase, Integers]
    description: str  # completes "Each track was split by ..."
    notes: list[Note]


def phases_of(
    fixes: Fixes,
    crs: Crs,
    given: Sequence[Listed] | None = None,
    *,
    min_stay: float | None = None,
    seasons: Any = None,
) -> Phasing:
    """The phases that are given, and those that are found for the other animals."""
    if fixes.pooled:
        raise InputError("Phases are those of one animal's track; do not pool the animals.")
    if not fixes.timed.any():
        raise InputError("Splitting by phase needs the time of each fix. ", *fixes.time_remedy)
    tracks = fixes.tracks(fixes.timed)
    listed = _by_animal([Phase(*row) for row in given or ()], list(tracks))
    rows: dict[Phase, Integers] = {}
    for animal, own in in_steps(tracks.items()):
        track = fixes[own]
        minutes = np.asarray(track.times).astype(MINUTE)
        phases = listed.get(animal) or _detect_phases(track, crs, min_stay)
        phases = [
            replace(each, start=_minute_or(each.start, minutes[0]), end=_minute_or(each.end, minutes[-1]))
            for each in phases
        ]
        is_south = not crs.is_local and np.median(crs.lonlat(track.xy)[:, 1]) < 0
        for phase in _name_phases(sorted(phases, key=lambda each: each.start), bool(is_south), seasons):
            rows[phase] = own[_rows_within(minutes, phase)]
    notes = _notes(listed, list(tracks)) + _overlap_notes(list(rows)) if given else []
    return Phasing(rows, _description(bool(given), len(listed) < len(tracks), min_stay), notes)


def as_phase(residency: Residency) -> Residency:
    """A phase's verdict. One that holds a shift of range cannot be mended by splitting by phase."""
    remedy = "To separate them, add a row to the table of phases and pass it back as ", Named("phases"), "."
    return replace(residency, advice=remedy) if residency.verdict == MOVING else residency


def _minute_or(time: Any, otherwise: Any) -> Any:
    return otherwise if time is None else np.datetime64(time).astype(MINUTE)


def _detect_phases(track: Fixes, crs: Crs, min_stay: float | None) -> list[Phase]:
    times, animal = np.asarray(track.times), str(track.ids[0])
    try:
        found = spans(track.at(Plane.around(track.xy, crs).xy), min_stay)
    except FitError:  # its group is skipped later, with the reason
        return [Phase(animal, STAY, None, None)]
    return [Phase(animal, kind, times[first], times[last]) for kind, first, last in found]


def _rows_within(minutes: Any, phase: Phase) -> slice:
    """A journey of very few fixes takes in its neighbours, since a bridge needs some."""
    first, end = np.searchsorted(minutes, phase.start), np.searchsorted(minutes, phase.end, "right")
    more = max(0, MIN_FIXES + 1 - (end - first)) // 2 if phase.kind == JOURNEY and end > first else 0
    return slice(max(0, first - more), end + more)


def _by_animal(phases: Sequence[Phase], animals: list[str]) -> dict[str, list[Phase]]:
    """A spreadsheet turns 007 into 7, so a name that is no animal's is matched without its zeros."""
    bare = Counter(animal.lstrip("0") for animal in animals)
    names = {each.lstrip("0"): each for each in animals if bare[each.lstrip("0")] == 1}
    names |= {each: each for each in animals}
    listed: dict[str, list[Phase]] = {}
    for phase in phases:
        animal = names.get(phase.id, phase.id)
        listed.setdefault(animal, []).append(replace(phase, id=animal))
    if listed and not listed.keys() & animals:
        raise InputError(
            "No animal in ",
            Named("phases"),
            f" has fixes. The table has ids such as {phases[0].id}, "
            f"and the fixes have ids such as {animals[0]}.",
        )
    return listed


def _notes(listed: dict[str, list[Phase]], animals: list[str]) -> list[Note]:
    unlisted, unknown = tuple(sorted(set(animals) - set(listed))), sorted(set(listed) - set(animals))
    notes = []
    if unlisted:
        text = f"The table of phases has no row for {', '.join(unlisted)}, so their phases were estimated."
        notes.append(Note.of("phases found", text, animals=unlisted))
    if unknown:
        notes.append(
            Note.of(
                "phases unused",
                f"The table of phases lists {', '.join(unknown)}, for which there are no fixes.",
            )
        )
    return notes


def _overlap_notes(phases: list[Phase]) -> list[Note]:
    """Where one of two dates that should agree was edited. Dates without a clock time share their day."""
    whole, notes = [phase for phase in phases if phase.kind != STOPOVER], []
    for one, other in pairwise(whole):
        if one.id == other.id and (days := (one.end - other.start) / DAY) > 1:
            text = f"{one.id}: {one.period} ends {days:.0f} days after {other.period} starts. Is that meant?"
            notes.append(Note.of("phases overlap", text, animals=(one.id,)))
    return notes


def _name_phases(phases: list[Phase], is_south: bool, seasons: Any) -> list[Phase]:
    """Name each for the season of its middle, and its period for the year that the season began."""
    named: list[Phase] = []
    for phase in phases:
        start, end = phase.start, phase.end
        if phase.kind == STAY and phase is phases[0]:
            start = min(start, end - USUAL_STAY)
        elif phase.kind == STAY and phase is phases[-1]:
            end = max(end, start + USUAL_STAY)
        elif phase.kind == STOPOVER:
            around = [each for each in phases if each.kind == JOURNEY and each.start <= start <= each.end]
            start, end = (around[0].start, around[0].end) if around else (start, end)
        calendar = parse_seasons(seasons or (STAYS if phase.kind == STAY else JOURNEYS)[is_south])
        season, year = _season(start + (end - start) // 2, calendar)
        if phase.kind == STAY and len(phases) == 1:
            name = period = phase.name or RESIDENT_STAY
        elif phase.kind in (SHUTTLING, WANDERING):  # they belong to no season
            name = phase.name or phase.kind
            period = f"{phase.start.astype('datetime64[Y]')} {name}"
        else:
            name = phase.name or f"{season} {phase.kind}".strip()
            period = f"{year} {name}"
        named.append(replace(phase, name=name, period=period))
    seen: Counter[str] = Counter()
    for at, phase in enumerate(named):
        seen[phase.period] += 1
        if seen[phase.period] > 1:
            named[at] = replace(phase, period=f"{phase.period} ({seen[phase.period]})")
    return named


def _season(time: np.datetime64, calendar: Sequence[Season]) -> tuple[str, int]:
    date: Any = time.astype("datetime64[D]").item()
    day = 100 * date.month + date.day
    for season in calendar:
        if season.holds(np.array(day)):
            return season.name, date.year - (day < season.first)
    return "", date.year


def _description(given: bool, found: bool, min_stay: float | None) -> str:
    least = f"{min_stay:g} days" if min_stay else "20 days, or a fifth of a shorter track"
    rule = (
        "found by a penalised likelihood of ranging against travelling, fitted to the daily positions; a "
        f"stay lasted at least {least}, and a halt on the way between two ranges was a stopover"
    )
    if given:
        rule = "at dates that we supplied" + f" or, for animals without any, {rule}" * found
    return f"phase into stays, journeys and stopovers ({rule})"
