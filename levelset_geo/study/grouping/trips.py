"""Each animal's central place, given or found, the fixes there, and its trips."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Integers, Mask, Points
from ...core.tracks.central_place import absences, burrow_visits, find_centre, radius_around, shortest_trip
from ...core.tracks.gaps import continuous
from ...core.tracks.sample import MIN_FIXES
from ...core.work import in_steps
from ...errors import FitError, InputError, Named, Note
from ...references import Statement
from ..fixes import Fixes
from ..geo.crs import RADIUS, Crs, in_metres
from ..geo.planes import Plane

AUTO = "auto"
ENOUGH_TRIPS = 5  # a rule of thumb; fewer get a note, which changes no range
SECOND = np.timedelta64(1, "s")


@dataclass(frozen=True)
class CentralPlace:
    xy: Floats  # in the fixes' CRS
    radius: float


@dataclass(frozen=True)
class Trip:
    """From the last fix at the place to the first one back, where the track has them."""

    start: np.datetime64
    end: np.datetime64
    length: float  # metres
    farthest: float
    n_fixes: int  # away from the place
    complete: bool  # whether it was seen to leave and to return
    gap_seconds: float  # seconds in gaps

    @property
    def seconds(self) -> float:
        return float((self.end - self.start) / SECOND)


@dataclass(frozen=True)
class CentralPlaces:
    """The animals that have a central place."""

    places: dict[str, CentralPlace]
    trips: dict[str, list[Trip]]
    at_place: Mask  # for each fix of the study
    beside_burrow: Mask  # the fixes before and after time in a burrow, for which they do not stand
    statement: Statement
    notes: list[Note]


def find_central_places(
    fixes: Fixes, crs: Crs, place: Any = None, radius: float | None = None, min_trip: Any = None
) -> CentralPlaces:
    """`place` is None or "auto", an x and a y in the fixes' CRS, or those for each animal by its id."""
    given, least = _given_places(place, fixes.animals[0]), None if min_trip is None else _seconds(min_trip)
    if fixes.pooled or not fixes.timed.any():
        if not (given and radius):
            lack = "the fixes have no times" if not fixes.pooled else "the animals are pooled"
            names = (Named("central_place"), " as x,y and ", Named("place_radius"))
            raise InputError(f"A central place cannot be found, since {lack}. Give ", *names, ".")
        tracks = {}
    else:
        tracks = fixes.tracks(fixes.timed)
    places = _places({animal: fixes[rows] for animal, rows in tracks.items()}, crs, given, radius)
    (at_place, beside_burrow), trips, intervals = np.zeros((2, len(fixes)), dtype=bool), {}, []
    for animal, rows in fixes.tracks(np.ones(len(fixes), dtype=bool)).items():
        if own := places.get(animal):
            distances = metres_between(fixes.xy[rows], own.xy[None], crs)
            at_place[rows] = distances <= own.radius
            if animal in tracks:
                timed = rows[fixes.timed[rows]]
                trips[animal], hidden = _trips(fixes[timed], distances[fixes.timed[rows]], own.radius, crs)
                beside_burrow[timed] = np.r_[hidden, False] | np.r_[False, hidden]
                intervals.append(np.diff(fixes.seconds[timed]))
    if not (at_place.any() or beside_burrow.any()):
        raise InputError(*_no_place_message(bool(given), crs))
    if least is None and any(trips.values()):
        durations = np.array([trip.seconds for own in trips.values() for trip in own])
        waits = np.concatenate(intervals)
        least = shortest_trip(durations, float(np.median(waits)) if len(waits) else 0)
    trips = {animal: [trip for trip in own if trip.seconds >= (least or 0)] for animal, own in trips.items()}
    seen = fixes.tracks(at_place | beside_burrow)
    unseen = tuple(name for name in fixes.animals[0] if name not in seen)
    text = f"No fix of {', '.join(unseen)} is at a central place, so all their fixes were used."
    notes = [Note.of("no central place", text, animals=unseen)] * bool(unseen)
    if few := tuple(animal for animal, own in trips.items() if 0 < len(own) < ENOUGH_TRIPS):
        text = (
            f"Fewer than {ENOUGH_TRIPS} trips were recorded of {', '.join(few)}, so their ranges say little "
            "of where they usually go."
        )
        notes.append(Note.of("few trips", text, animals=few))
    if burrowing := tuple(fixes.tracks(beside_burrow)):
        text = (
            f"The logger of {', '.join(burrowing)} fell silent near the central place, and resumed near "
            "it. Such a silence is taken for time in a burrow, which ends one trip and starts the next."
        )
        notes.append(Note.of("burrow", text, animals=burrowing))
    statement = _statement(places, bool(given), least or 0, bool(burrowing))
    return CentralPlaces(places, trips, at_place, beside_burrow, statement, notes)


def metres_between(one: Points, other: Points, crs: Crs) -> Floats:
    """Great-circle distances between points of the fixes' CRS, right to half a percent."""
    if crs.is_local:
        return np.hypot(*(one - other).T) * crs.metres_per_unit
    chords = np.linalg.norm(in_metres(crs.lonlat(one), None) - in_metres(crs.lonlat(other), None), axis=1)
    return 2 * RADIUS * np.arcsin((chords / (2 * RADIUS)).clip(max=1))


def _seconds(duration: Any) -> float:
    """From text such as "1h" or "30 min", a timedelta, or a number of hours."""
    try:
        if isinstance(duration, timedelta | np.timedelta64):
            seconds = pd.Timedelta(duration).total_seconds()
        elif re.search("[a-z:]", text := str(duration).lower().replace(",", ".")):
            seconds = pd.Timedelta(re.sub(r"(?<![a-z])d\b", "D", text)).total_seconds()
        else:
            seconds = 3600 * float(text)
    except (ValueError, OverflowError):
        seconds = np.nan
    if not 0 <= seconds < np.inf:
        raise InputError(Named("min_trip"), f" must be a duration, such as 1h or 30min; got {duration!r}.")
    return seconds


def _given_places(place: Any, animals: list[str]) -> dict[str, Floats]:
    if place is None or (isinstance(place, str) and place == AUTO):
        return {}
    if not isinstance(place, Mapping):
        return dict.fromkeys(animals, _point(place))
    if unknown := sorted(set(map(str, place)) - set(animals)):
        raise InputError(Named("central_place"), f" names {unknown[0]}, which has no fixes.")
    return {str(animal): _point(xy) for animal, xy in place.items()}


def _point(place: Any) -> Floats:
    """From a pair, a Shapely point, or text such as "17.96,57.29" or "17,96; 57,29"."""
    parts = place
    if isinstance(place, str):
        text = place.strip("()[] ")
        parts = [each.replace(",", ".") for each in re.split(r"\s*;\s*|,?\s+", text)]
        parts = parts if len(parts) == 2 else text.split(",")
    try:
        xy = np.array([place.x, place.y] if hasattr(place, "x") else parts, dtype=float).ravel()
    except (TypeError, ValueError):
        xy = np.empty(0)
    if len(xy) != 2 or not np.isfinite(xy).all():
        raise InputError(
            Named("central_place"), f" must be 'auto' or x,y, such as 17.96,57.29; got {place!r}."
        )
    return xy


def _places(
    tracks: dict[str, Fixes], crs: Crs, given: dict[str, Floats], radius: float | None
) -> dict[str, CentralPlace]:
    """Animals that were given a place share one radius. One whose own is not found takes another's."""
    found, radii = {}, []
    for animal, track in in_steps(tracks.items(), 0.1):
        if len(track) < MIN_FIXES or not track.is_track or (animal in given and radius):
            continue
        try:
            plane = Plane.around(track.xy, crs)
        except FitError:  # its group is skipped later, with the reason
            continue
        sample = track.at(plane.xy)
        if animal in given:
            radii.append(radius_around(sample, plane.to_metres(given[animal][None])[0]))
        elif centre := find_centre(sample):
            found[animal] = CentralPlace(plane.to_source(centre.xy[None])[0], radius or centre.radius)
    found = {
        animal: _limit_to_neighbours(place, list(found.values()), crs) for animal, place in found.items()
    }
    if given and not radius:
        if not (known := sorted(filter(None, radii))):
            advice = (
                "Check ",
                Named("central_place"),
                f", which is {_axes(crs)}, or give ",
                Named("place_radius"),
                ".",
            )
            raise InputError("The fixes are not concentrated at the central place. ", *advice)
        radius = known[len(known) // 2]
    places = found | {animal: CentralPlace(xy, radius or 0) for animal, xy in given.items()}
    for animal in tracks.keys() - places.keys():
        visits = [  # for each metre of radius, or the widest would always win
            (metres_between(tracks[animal].xy, each.xy[None], crs) <= each.radius).sum() / each.radius
            for each in found.values()
        ]
        if any(visits):
            places[animal] = list(found.values())[int(np.argmax(visits))]
    return places


def _limit_to_neighbours(place: CentralPlace, places: list[CentralPlace], crs: Crs) -> CentralPlace:
    """No wider than the median of the places within it, since an animal's short trips can inflate its own."""
    near = metres_between(np.array([each.xy for each in places]), place.xy[None], crs) <= place.radius
    radii = sorted(each.radius for each in compress(places, near))
    return CentralPlace(place.xy, min(place.radius, radii[(len(radii) - 1) // 2]))


def _trips(track: Fixes, distances: Floats, radius: float, crs: Crs) -> tuple[list[Trip], Mask]:
    """All absences, however brief, and which steps were spent in a burrow."""
    times, steps = np.asarray(track.times), metres_between(track.xy[1:], track.xy[:-1], crs)
    hidden = burrow_visits(track.seconds, steps, distances, radius)
    observed = np.r_[False, continuous(track) & ~hidden, False]
    known = observed | np.r_[False, hidden, False]
    travelled = np.append(0, steps.cumsum())
    gap_seconds = np.append(0, (np.diff(track.seconds) * ~observed[1:-1]).cumsum())
    runs: Integers = absences(distances, radius, hidden)
    trips = []
    for away, back in runs.tolist():
        first, last = away - int(observed[away]), back - 1 + int(observed[back])
        length, gaps = (float(each[last] - each[first]) for each in (travelled, gap_seconds))
        farthest, complete = float(distances[away:back].max()), bool(known[away] and known[back])
        trips.append(Trip(times[first], times[last], length, farthest, back - away, complete, gaps))
    return trips, hidden


def _axes(crs: Crs) -> str:
    return "longitude,latitude" if crs.is_geographic else "x,y in the fixes' CRS"


def _no_place_message(given: bool, crs: Crs) -> tuple[str | Named, ...]:
    if given:
        return "No fix is at the central place. Check ", Named("central_place"), f", which is {_axes(crs)}."
    lack = "No central place was found: no animal keeps making short trips from one small spot. Give "
    return lack, Named("central_place"), " as x,y and ", Named("place_radius"), "."


def _statement(places: dict[str, CentralPlace], given: bool, least: float, burrows: bool) -> Statement:
    low, *_, high = (f"{radius:,.0f}" for radius in sorted(2 * [each.radius for each in places.values()]))
    which = " that we supplied" if given else ", the small spot to which most of its trips led back"
    return Statement(
        f"We left out the fixes within {low if low == high else f'{low} to {high}'} m of each animal's "
        f"central place{which}, and counted as a trip each absence that went beyond twice that distance"
        + f" and lasted at least {least / 60:,.4g} minutes" * bool(least)
        + "."
        + " A silence of the logger that began and ended near the place counted as time in a burrow."
        * burrows
    )
