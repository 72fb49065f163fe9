"""A central place, such as a nest, a colony or a den, and the trips that an animal makes from it.

The place that is found is a small spot that holds at least 5 percent of the time, has a nearly empty ring
around it, and has the most returns for its share of time. The ring's outer edge is the radius, but no more
than the median of the neighbours'. A wild fix is no trip or return, and absences or stays of over 30 days
are taken as seasonal. An animal for which none is found takes that of another, if it went there.

A logger gets no fix in a burrow. So a silence of over an hour and over four fix intervals counts as time at
the place, if it starts and ends within one and a half fixes' travel of it. A note says so. With `"auto"`,
the burrow is the spot that the bird was flying to and from at most of its silences, of which there must be
two. Such a trip runs between its own first and last fix, and is complete.

The verdict `central-place forager` needs 20 to 85 percent of the time at that spot, and two trips back to
it, or one in a track of up to two weeks. Outside those shares it needs more trips. Under a fifth of the
time may lie in trips or stays of over 30 days, which rules out migrants.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats, Integers, Mask, Points, first_at_position
from .gaps import continuous, longest_step
from .outliers import is_spike
from .sample import Sample

RESAMPLED_POSITIONS = 600  # positions, evenly spread over the time, that stand for a track
CANDIDATES = 4
LEAST_SHARE = 0.05  # of the time, at a place that is sought
RADII = 2 ** np.arange(-7, -2.9, 0.5)  # that are tried, as shares of how far the animal goes
SMALLEST_RADIUS = 10.0  # metres
MOST_IN_RING = 0.1  # of the time at a place; less is spent in the ring out to twice its radius
TRIP_RADII = 2  # radii; an absence that gets no further is no trip
FORAGER_SHARES = (0.2, 0.85)  # of the time, at the place; beyond them, trips must be weekly
LONGEST_SPELL = 30 * 86_400.0  # of a forager, on one trip or at the place between two
MOST_IN_LONG_SPELLS = 0.2  # of the time
WEEK = 7 * 86_400.0
SILENCE = (4, 3600.0)  # fix intervals and seconds; a longer wait for a fix may be a visit to a burrow
BURROW_STEPS = 1.5  # of travel between two fixes; a bird so near its burrow can be in it by the next
SHORT_TRIP = (3600.0, 30, 0.25)  # the least of these seconds, fix intervals and share of a usual trip
BRIEF_TRACK = 2 * WEEK  # a longer one must show two trips


class Centre(NamedTuple):
    xy: Floats
    radius: float
    share: float  # of the time, within the radius
    trips: int  # that it came back from


def absences(distances: Floats, radius: float, hidden: Mask | None = None) -> Integers:
    """For distances in time order, the first row of each trip and the row after its last.

    `hidden` marks the steps in which the animal was at the place without a fix.
    """
    away = distances > radius
    goes_on = away[1:] & away[:-1] & (True if hidden is None else ~hidden)
    runs = np.column_stack(
        [np.flatnonzero(away & ~np.r_[False, goes_on]), np.flatnonzero(away & ~np.r_[goes_on, False]) + 1]
    )
    far = np.append(0, np.cumsum(distances > TRIP_RADII * radius))
    return runs[far[runs[:, 1]] > far[runs[:, 0]]]


def burrow_visits(seconds: Floats, steps: Floats, distances: Floats, radius: float) -> Mask:
    """Which steps are silences that start and end within a fix's travel of the place, and not both at it."""
    silent = _silences(seconds)
    usual = np.median(distances[distances > radius]) if (distances > radius).any() else 0
    reach = min(radius + BURROW_STEPS * _midway(steps[~silent]), usual / 2)
    farther = np.maximum(distances[1:], distances[:-1])
    return silent & (farther > radius) & (farther <= reach)


def shortest_trip(durations: Floats, interval: float) -> float:
    """The seconds under which an absence is a flight around the colony, from those of all absences.

    It is an hour, as is usual for seabirds, unless dense fixes or brief trips show that less is a trip.
    """
    usual = _midway(durations)
    most, intervals, share = SHORT_TRIP
    return float(60 * (min(most, intervals * interval, share * usual) // 60))


def find_centre(track: Sample) -> Centre | None:
    """Of the spots where fixes in time order gather sharply, the one that the most trips lead back to."""
    track = track[~is_spike(track.xy, track.seconds, np.zeros(len(track)))]  # a wild fix is no trip or return
    if burrow := _find_burrow(track):
        return burrow
    positions = _resampled(track)
    tree, count, new = (
        KDTree(positions),
        round(LEAST_SHARE * RESAMPLED_POSITIONS),
        first_at_position(positions),
    )
    crowding, found = tree.query(positions[new], [count])[0][new.cumsum() - 1, 0], []
    for _ in range(CANDIDATES):
        xy = np.median(positions[tree.query(positions[crowding.argmin()], count)[1]], axis=0)
        distances = _distances(positions, xy)
        if radius := _radius(distances):
            xy = np.median(positions[distances <= radius], axis=0)
            found.append(Centre(xy, radius, float(np.mean(distances <= radius)), _returns(track, xy, radius)))
        crowding[distances <= max(radius or 0, 2 * crowding.min())] = np.inf
        if np.isinf(crowding).all():
            break
    return max((each for each in found if each.trips), key=lambda each: each.trips * each.share, default=None)


def radius_around(track: Sample, xy: Floats) -> float | None:
    """The radius of a known place, if the fixes gather there."""
    burrow = _find_burrow(track)
    if burrow and _distances(burrow.xy[None], xy)[0] <= 4 * burrow.radius:
        return burrow.radius
    return _radius(_distances(_resampled(track), xy))


def forager(track: Sample, *, seems_to_shift: bool = False) -> Centre | None:
    """The central place, if the track is one of trips from it throughout.

    Little time there is enough only for a track whose trips would else be taken for a shift of range.
    """
    centre = find_centre(track)
    if not centre or (centre.share < FORAGER_SHARES[0] and not seems_to_shift):
        return None
    spells = _spells(track, _trips_from(track, centre.xy, centre.radius))
    whole = spells.sum()
    if FORAGER_SHARES[0] <= centre.share <= FORAGER_SHARES[1]:
        commutes = centre.trips > (whole > BRIEF_TRACK)
    else:  # it may be a resident with excursions, or a traveller's resting place
        commutes = centre.trips >= max(3, whole / WEEK) and spells.max() < whole / 2
    return centre if commutes and spells[spells > LONGEST_SPELL].sum() < MOST_IN_LONG_SPELLS * whole else None


def _find_burrow(track: Sample) -> Centre | None:
    """The spot that the animal is travelling to or from whenever its logger falls silent, if there is one."""
    xy, silent = track.xy, _silences(track.seconds)
    steps = np.hypot(*np.diff(xy, axis=0).T)
    at = np.flatnonzero(silent[1:-1] & ~silent[:-2] & ~silent[2:]) + 1
    if len(at) < 2:
        return None
    ends, beside, travel = np.r_[xy[at], xy[at + 1]], np.r_[xy[at - 1], xy[at + 2]], _midway(steps[~silent])
    if np.median(np.hypot(*(ends - beside).T)) <= travel / 4:
        return None  # it was at rest, so it gets fixes where it rests
    spot = np.median(ends + (ends - beside) / 2, axis=0)
    radius = float(f"{max(SMALLEST_RADIUS, travel / 4):.2g}")
    resting = xy[1:][~silent & (steps < radius / 2) & (_distances(xy[1:], spot) <= travel)]
    spot = np.median(resting, axis=0) if len(resting) else spot  # a fix at the entrance tells more
    distances = _distances(xy, spot)
    hidden = burrow_visits(track.seconds, steps, distances, radius)
    homing = (distances[at - 1] > distances[at]) & (distances[at + 2] > distances[at + 1])
    if (hidden[at] & homing).sum() < max(2, len(at) / 2):
        return None
    within = hidden | (np.maximum(distances[1:], distances[:-1]) <= radius)
    share = np.diff(track.seconds)[within].sum() / np.ptp(track.seconds)
    return Centre(spot, radius, float(share), int(hidden.sum()))


def _silences(seconds: Floats) -> Mask:
    waits = np.diff(seconds)
    return waits > max(SILENCE[0] * np.median(waits), SILENCE[1]) if len(waits) else waits > 0


def _midway(values: Floats) -> float:
    """Half of their sum lies in values above this: of steps it is one of travel, and not one of rest."""
    ascending = np.sort(values)
    return float(ascending[np.searchsorted(ascending.cumsum(), ascending.sum() / 2)]) if len(values) else 0.0


def _trips_from(track: Sample, xy: Floats, radius: float) -> Integers:
    distances, steps = _distances(track.xy, xy), np.hypot(*np.diff(track.xy, axis=0).T)
    return absences(distances, radius, burrow_visits(track.seconds, steps, distances, radius))


def _spells(track: Sample, trips: Integers) -> Floats:
    """The seconds outside gaps before the first trip, on it, before the next, and so on to the end."""
    clock = np.append(0, np.cumsum(np.diff(track.seconds) * continuous(track)))
    return np.diff(clock[(trips - [0, 1]).ravel()], prepend=0, append=clock[-1])


def _returns(track: Sample, xy: Floats, radius: float) -> int:
    """The trips that lead back to a spot. A migrant's seasonal range or stopover has none.

    A migrant is away for a season, and most of its time at such a range is in stays as long.
    """
    trips = absences(_distances(track.xy, xy), radius)
    spells = _spells(track, trips)
    stays, away = spells[::2], spells[1::2]
    if stays[stays > LONGEST_SPELL].sum() > stays.sum() / 2:
        return 0
    return int(((trips[:, 0] > 0) & (trips[:, 1] < len(track)) & (away <= LONGEST_SPELL)).sum())


def _resampled(track: Sample) -> Points:
    clock = np.append(0, np.cumsum(np.minimum(np.diff(track.seconds), longest_step(track))))
    marks = (np.arange(RESAMPLED_POSITIONS) + 0.5) / RESAMPLED_POSITIONS * clock[-1]
    return track.xy[np.searchsorted((clock[1:] + clock[:-1]) / 2, marks)]


def _distances(xy: Points, centre: Floats) -> Floats:
    return np.hypot(*(xy - centre).T)


def _radius(distances: Floats) -> float | None:
    """The smallest radius that parts the time at a spot from the rest, if the spot is small and distinct."""
    ascending = np.sort(distances)
    radii = RADII * ascending[int(0.97 * len(ascending))]
    within, around = (np.searchsorted(ascending, each) for each in (radii, 2 * radii))
    clear = (within >= LEAST_SHARE * len(ascending)) & (around - within < MOST_IN_RING * within)
    clear &= 2 * radii >= SMALLEST_RADIUS
    return float(f"{2 * radii[clear.argmax()]:.2g}") if clear.any() else None
