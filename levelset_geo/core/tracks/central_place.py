"""A central place, such as a nest, a colony or a den, and the trips that an animal makes from it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats, Integers, Points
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
BRIEF_TRACK = 2 * WEEK  # a longer one must show two trips


class Centre(NamedTuple):
    xy: Floats
    radius: float
    share: float  # of the time, within the radius
    trips: int  # that it came back from


def absences(distances: Floats, radius: float) -> Integers:
    """For distances in time order, the first row of each trip and the row after its last."""
    runs = np.flatnonzero(np.diff(distances > radius, prepend=False, append=False)).reshape(-1, 2)
    far = np.append(0, np.cumsum(distances > TRIP_RADII * radius))
    return runs[far[runs[:, 1]] > far[runs[:, 0]]]


def find_centre(track: Sample) -> Centre | None:
    """Of the spots where fixes in time order gather sharply, the one that the most trips lead back to."""
    track = track[~is_spike(track.xy, track.seconds, np.zeros(len(track)))]  # a wild fix is no trip or return
    positions = _resampled(track)
    crowding, nearest = KDTree(positions).query(positions, round(LEAST_SHARE * RESAMPLED_POSITIONS))
    crowding, found = crowding[:, -1], []
    for _ in range(CANDIDATES):
        xy = np.median(positions[nearest[crowding.argmin()]], axis=0)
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
    return _radius(_distances(_resampled(track), xy))


def forager(track: Sample, *, seems_to_shift: bool = False) -> Centre | None:
    """The central place, if the track is one of trips from it throughout.

    Little time there is enough only for a track whose trips would else be taken for a shift of range.
    """
    centre = find_centre(track)
    if not centre or (centre.share < FORAGER_SHARES[0] and not seems_to_shift):
        return None
    spells = _spells(track, absences(_distances(track.xy, centre.xy), centre.radius))
    whole = spells.sum()
    if FORAGER_SHARES[0] <= centre.share <= FORAGER_SHARES[1]:
        commutes = centre.trips > (whole > BRIEF_TRACK)
    else:  # it may be a resident with excursions, or a traveller's resting place
        commutes = centre.trips >= max(3, whole / WEEK) and spells.max() < whole / 2
    return centre if commutes and spells[spells > LONGEST_SPELL].sum() < MOST_IN_LONG_SPELLS * whole else None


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
