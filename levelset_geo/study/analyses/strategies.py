"""Whether each animal was a resident, a migrant, a disperser or a nomad, year by year."""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.tracks.phases import JOURNEY, SHUTTLING, STAY, WANDERING
from ...core.tracks.phases.end_ranges import HALF_YEAR, LONGEST_EXCURSION, SEASON
from ..geo.crs import in_metres
from ..grouping.phases import DAY, Phase, phases_of
from ..ranges import Study
from . import Row

RESIDENT, MIGRANT, DISPERSER, NOMAD, UNKNOWN = "resident", "migrant", "disperser", "nomad", "unknown"
YEAR = np.timedelta64(365 * 24 + 6, "h")
RETURN_DUE = 330  # days after it was first seen in a range, a migrant is back there, give or take a month
MOST_MOVES = 3  # of a migrant in a year


class Move(NamedTuple):
    """From one range to the next, or a journey that the track starts or ends with."""

    start: Any
    end: Any
    origin: Floats
    destination: Floats
    since: Any  # when the animal was first seen at the origin

    @property
    def metres(self) -> float:
        return math.dist(self.origin, self.destination)


def strategies(study: Study) -> list[Row]:
    """From the phases, so that corrected dates are followed. An animal's years run from its first fix."""
    fixes, crs = study.fixes, study.ranges[0].plane.crs
    phasing = study.phasing or phases_of(fixes, crs)
    points = (
        in_metres(fixes.xy, crs.metres_per_unit) if crs.is_local else in_metres(crs.lonlat(fixes.xy), None)
    )
    tracks, rows = fixes.tracks(fixes.timed), []
    for animal, of_animal in groupby(phasing.rows.items(), lambda entry: entry[0].id):
        phases = {phase: own for phase, own in of_animal if len(own)}
        times, moves = np.asarray(fixes.times)[tracks[animal]], list(_moves(phases, points))
        for seen in _years(times):
            days = float(np.minimum(np.diff(seen) / DAY, LONGEST_EXCURSION).sum())
            own = [move for move in moves if move.start <= seen[-1] and move.end >= seen[0]]
            strategy, reason = _strategy(own, moves, list(phases), seen, days, times[-1])
            rows.append(
                {
                    "id": animal,
                    "year": seen[0].item().year,
                    "strategy": strategy,
                    "start": str(seen[0].astype("datetime64[D]")),
                    "end": str(seen[-1].astype("datetime64[D]")),
                    "n_moves": len(own),
                    "longest_km": round(max((move.metres for move in own), default=0) / 1000, 2),
                    "reason": reason,
                }
            )
    return rows


def _years(times: Any) -> list[Any]:
    """The times of each year that has any. Less than half a year at the end joins the year before."""
    count = max(1, round((times[-1] - times[0]) / YEAR))
    cuts = np.searchsorted(times, times[0] + YEAR * np.arange(1, count))
    return [seen for seen in np.split(times, cuts) if len(seen)]


def _moves(phases: dict[Phase, Integers], points: Floats) -> Iterator[Move]:
    stays = [phase for phase in phases if phase.kind == STAY]
    centres = {stay: np.median(points[phases[stay]], axis=0) for stay in stays}
    for one, other in pairwise(stays):
        between = [phase for phase in phases if one.start < phase.start < other.start]
        journeys = [phases[phase] for phase in between if phase.kind == JOURNEY]
        move = Move(one.end, other.start, centres[one], centres[other], one.start)
        if journeys:
            way = points[np.concatenate(journeys)]
            farthest = way[np.linalg.norm(way - move.origin, axis=1).argmax()]
            if (
                math.dist(farthest, move.origin) > 3 * move.metres
            ):  # a round trip, with no stay at its far end
                yield move._replace(destination=farthest)
                move = move._replace(origin=farthest)
            yield move
        elif not any(phase.kind == SHUTTLING for phase in between) and _are_apart(
            points[phases[one]], points[phases[other]]
        ):
            yield move  # it fell in a gap, or was made by wandering
    for phase, own in phases.items():
        if phase.kind == JOURNEY and not (stays and stays[0].start < phase.start < stays[-1].start):
            yield Move(phase.start, phase.end, points[own[0]], points[own[-1]], phase.start)


def _are_apart(one: Floats, other: Floats) -> bool:
    """A user's table may part one range into two stays, such as before and after calving."""
    centres = [np.median(each, axis=0) for each in (one, other)]
    radii = [np.median(np.linalg.norm(each - np.median(each, axis=0), axis=1)) for each in (one, other)]
    return math.dist(*centres) > 2 * sum(radii)


def _is_reversed(move: Move, moves: list[Move]) -> bool:
    """Whether the animal later got over halfway back, or had come from there."""
    return any(
        math.dist(other.destination, move.origin) < move.metres / 2
        if other.start >= move.start
        else math.dist(other.origin, move.destination) < move.metres / 2
        for other in moves
    )


def _strategy(
    own: list[Move], moves: list[Move], phases: list[Phase], seen: Any, days: float, last: Any
) -> tuple[str, str]:
    """The strategy of a year with its `own` moves, and the reason for it."""

    def share(kind: str) -> float:
        spans = [
            (min(each.end, seen[-1]) - max(each.start, seen[0])) / DAY for each in phases if each.kind == kind
        ]
        return sum(max(span, 0) for span in spans) / max((seen[-1] - seen[0]) / DAY, 1)

    returns = any(_is_reversed(move, moves) for move in own)
    if share(WANDERING) > 0.5 or (days > HALF_YEAR and not share(STAY) + share(SHUTTLING) and not returns):
        return NOMAD, "It kept to no range for most of the year."
    if len(own) > MOST_MOVES or (len(own) == MOST_MOVES and not returns):
        return NOMAD, "It moved on from one range to another, again and again."
    if returns:
        return MIGRANT, "It moved between ranges, and came back."
    if own and (last - min(move.since for move in own)) / DAY >= RETURN_DUE:
        return DISPERSER, "It left its range, and was not back in the same season of the next year."
    if own:
        return MIGRANT, "Tracking ended before it was due back, so it may be a disperser."
    if days < SEASON:
        return UNKNOWN, "It made no journey, but was tracked for less than a season."
    reason = "It shuttled between two places." if share(SHUTTLING) else "It kept to one range."
    return RESIDENT, reason + " It was tracked for only part of the year." * bool(days < YEAR / DAY - SEASON)
