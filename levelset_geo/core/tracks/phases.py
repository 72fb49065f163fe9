"""Split a track into stays and the journeys between them.

The daily positions are first cut into the pieces that explain them best, each either a range or a walk.
Neighbouring ranges that overlap are then joined. Those that last are stays, and each ends at the last
fix within it.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from ..arrays import Floats, Integers, Mask, Points
from ..work import checkpoint
from .gaps import continuous
from .outliers import is_spike
from .sample import Sample

STAY, JOURNEY, STOPOVER = "stay", "journey", "stopover"

DAY = 86_400.0
MIN_STAY = 20.0  # days, or a fifth of a shorter track
SHORTEST_PIECE = 4  # days of a range; the stays that tracking cuts short need no more
MIN_CROSSINGS = 3  # that a piece needs, to be a range
BIC_PENALTY = 2.5  # for each piece, times the log of the number of days: the BIC of its five parameters
MIN_SEPARATION = 3.0  # times the sum of two ranges' standard deviations along the line between them
MIN_DRIFT_RATIO = 0.25  # of its daily steps; a centre that moves less is that of a drifting range
MINOR_MOVE_SHARE = 0.05  # of the distance between the farthest stays; a shorter move is within a stay
STAY_RADIUS = 3.0  # median distances from its centre; a fix further out has left a stay
LONGEST_EXCURSION = 30 * DAY  # and the longest gap within a journey
STOPOVER_DAYS = 2.0
STOPOVER_REACH = 0.25  # of a day's travel


class Span(NamedTuple):
    """A phase, by its first and last row of the track. Neighbours share a row."""

    kind: str
    first: int
    last: int


@dataclass(frozen=True)
class Days:
    """The days that have fixes: the median position of each, and the scatter of its fixes about that."""

    xy: Points
    scatter: Floats  # a covariance for each
    starts: Integers  # the first row of each, and the end
    numbers: Floats

    @classmethod
    def of(cls, xy: Points, seconds: Floats) -> "Days":
        numbers, starts, day, counts = np.unique(seconds // DAY, True, True, True)
        ranked = np.column_stack([values[np.lexsort((values, day))] for values in xy.T])
        centres = (ranked[starts + (counts - 1) // 2] + ranked[starts + counts // 2]) / 2
        offsets = xy - centres[day]
        scatter = np.add.reduceat(offsets[:, :, None] * offsets[:, None], starts) / counts[:, None, None]
        return cls(centres, scatter, np.append(starts, len(xy)), numbers)

    def length(self, days: range) -> float:
        return float(self.numbers[days[-1]] - self.numbers[days[0]] + 1)


@dataclass(frozen=True)
class Place:
    """A run of days, with the centre and the covariance of the fixes on those spent in a range."""

    days: range
    used: Integers
    centre: Floats
    covariance: Floats

    @classmethod
    def of(cls, track: Days, used: Integers) -> "Place":
        centre = np.median(track.xy[used], axis=0)
        offsets = track.xy[used] - centre
        squares = track.scatter[used] + offsets[:, :, None] * offsets[:, None]
        # The days of leaving and arriving, and brief excursions, are no part of the range.
        usual = np.argsort(np.trace(squares, axis1=1, axis2=2))[: min(len(used) - 1, int(0.9 * len(used)))]
        return cls(range(used[0], used[-1] + 1), used, centre, squares[usual].mean(axis=0))

    def distance(self, other: "Place") -> float:
        return math.dist(self.centre, other.centre)

    def separation(self, other: "Place") -> float:
        """Their distance, over the sum of their standard deviations along it."""
        line = other.centre - self.centre
        spread = sum(math.sqrt(abs(line @ each.covariance @ line)) for each in (self, other))
        return float(line @ line) / (spread + 1e-9)


def spans(track: Sample, min_stay: float | None = None) -> list[Span]:
    """The phases of fixes in time order. A stopover lies within its journey, and follows it in the list."""
    whole = [Span(STAY, 0, len(track) - 1)]
    if len(np.unique(track.seconds // DAY)) < 2 * SHORTEST_PIECE:
        return whole
    rows = np.flatnonzero(~is_spike(track.xy, track.seconds, np.zeros(len(track))))
    xy, seconds = track.xy[rows], track.seconds[rows]
    days = Days.of(xy, seconds)
    stays = _stays(days, min_stay or min(MIN_STAY, days.length(range(len(days.xy))) / 5))
    if not stays:
        return [Span(JOURNEY, 0, len(track) - 1)] if _is_directed(days.xy) else whole
    if not _changes_range(days, stays):
        return whole

    edges = [0, *(int(rows[row]) for row in _dates(xy, seconds, days, stays)), len(track) - 1]
    if not _leads_away(days, stays[0], range(stays[0].days.start)):
        edges[1] = 0
    if not _leads_away(days, stays[-1], range(stays[-1].days.stop, len(days.xy))):
        edges[-2] = edges[-1]
    found, observed = [], continuous(track)
    for index, (first, last) in enumerate(pairwise(edges)):
        found += [Span(STAY, first, last)] if index % 2 else _journeys(track, observed, first, last)
    return found


def _ranging_segments(days: Days) -> list[range]:
    """The runs of days spent in one range, in the cut of the track that has the best penalised likelihood.

    In a range, each day's position is pulled back to a centre, as in an Ornstein-Uhlenbeck process. On slow
    travel that centre moves steadily, and on a walk there is none. All three costs follow from cumulative
    sums, so every cut is tried.
    """
    z, day = (days.xy - np.median(days.xy, axis=0)) @ np.array([1, 1j]), np.arange(len(days.xy))
    steps = np.abs(np.diff(z, prepend=z[0])) ** 2
    floor = max(float(np.median(steps)) / 20, 1.0)  # or a den would outweigh all else
    places, moments, squares, strides = (
        np.append(0, each.cumsum()) for each in (z, day * z, np.abs(z) ** 2, steps)
    )
    penalty, count = BIC_PENALTY * math.log(len(z)), len(z)
    best, start, ranging = np.zeros(count + 1), np.zeros(count + 1, np.intp), np.zeros(count + 1, bool)
    for end in range(1, count + 1):
        checkpoint()
        n = (end - day[:end]).astype(float)
        mean = (places[end] - places[:end]) / n
        spread = np.maximum(squares[end] - squares[:end] - n * np.abs(mean) ** 2, 0)
        within, first, last = strides[end] - strides[1 : end + 1], z[:end] - mean, z[end - 1] - mean
        as_range = _ranging_cost(n, spread + n * floor, within + n * floor, first, last)

        lever = np.maximum(n * (n * n - 1) / 12, 1)
        drift = (moments[end] - moments[:end] - n * mean * (day[:end] + end - 1) / 2) / lever
        spread, half = np.maximum(spread - lever * np.abs(drift) ** 2, 0) + n * floor, drift * (n - 1) / 2
        within = np.maximum(within - 2 * (drift.conj() * (last - first - half)).real, 0) + n * floor
        as_travel = _ranging_cost(n, spread, within, first + half, last - half) + math.log(count)
        drifts = (np.abs(half) ** 2 < MIN_SEPARATION**2 * spread / n) | (
            np.abs(drift) ** 2 < MIN_DRIFT_RATIO**2 * within / n
        )
        as_travel[drifts] = np.inf

        as_other = np.minimum(as_travel, n * np.log((strides[end] - strides[:end]) / n + floor))
        costs = best[:end] + np.minimum(as_range, as_other)
        cut = start[end] = costs.argmin()
        best[end], ranging[end] = costs[cut] + penalty, as_range[cut] <= as_other[cut]
    pieces, end = [], count
    while end:
        pieces += [range(start[end], end)] if ranging[end] else []
        end = start[end]
    return pieces[::-1]


def _ranging_cost(n: Floats, spread: Floats, steps: Floats, first: Floats, last: Floats) -> Floats:
    """Minus the log likelihood of n days, from their ends and their sums of squared offsets and steps."""
    autocorrelation = (1 - steps / (2 * spread)).clip(0, 1 - 1e-9)
    ends = np.abs(first) ** 2 + np.abs(last) ** 2
    residual = (1 - autocorrelation) ** 2 * spread + autocorrelation * (steps + (1 - autocorrelation) * ends)
    cost = n * np.log(residual / n) - np.log1p(-(autocorrelation**2))
    return np.where((n < SHORTEST_PIECE) | (n * (1 - autocorrelation) < MIN_CROSSINGS), np.inf, cost)


def _stays(days: Days, min_stay: float) -> list[Place]:
    def lasts(place: Place) -> bool:
        cut_short = place.days.start < SHORTEST_PIECE or place.days.stop > len(days.xy) - SHORTEST_PIECE
        return cut_short or days.length(place.days) >= min_stay

    places = [Place.of(days, np.array(piece)) for piece in _ranging_segments(days)]
    stays = list(filter(lasts, _joined(days, places, 0)))
    farthest = max((one.distance(other) for one in stays for other in stays), default=0)
    places = _joined(days, _joined(days, places, 0), MINOR_MOVE_SHARE * farthest)
    return _joined(days, list(filter(lasts, places)), MINOR_MOVE_SHARE * farthest)


def _joined(days: Days, places: list[Place], least_move: float) -> list[Place]:
    """Join successive places that are not apart, the closest first, unless a long journey lies between."""

    def separation(one: Place, other: Place) -> float:
        between = range(one.days.stop, other.days.start)
        is_long = len(between) and days.length(between) * DAY > LONGEST_EXCURSION
        if is_long and all(_leads_away(days, each, between, least_move) for each in (one, other)):
            return math.inf
        return min(one.separation(other) / MIN_SEPARATION, one.distance(other) / (least_move or 1e-9))

    places, gaps = list(places), [separation(*pair) for pair in pairwise(places)]
    while min(gaps, default=1) < 1:
        at = int(np.argmin(gaps))
        places[at : at + 2] = [Place.of(days, np.append(places[at].used, places[at + 1].used))]
        near = max(at - 1, 0)
        gaps[near : at + 2] = [separation(*pair) for pair in pairwise(places[near : at + 2])]
    return places


def _leads_away(days: Days, stay: Place, during: range, least_move: float = 0) -> bool:
    """Whether so many days are a journey from a stay: most of them lie far from it, and to one side."""
    if len(during) < SHORTEST_PIECE:
        return False
    offsets = days.xy[during] - stay.centre
    far = np.median(np.hypot(*offsets.T)) > max(
        least_move, 2 * MIN_SEPARATION * math.sqrt(np.trace(stay.covariance))
    )
    return bool(far and np.square(offsets.mean(axis=0)).sum() > offsets.var(axis=0).sum())


def _changes_range(days: Days, stays: list[Place]) -> bool:
    """Whether the stays are more than the favourite places of a resident, who visits them in turn.

    Such an animal spends little time in stays, or gets not far beyond the widest of them.
    """
    settled = sum(len(stay.days) for stay in stays) / len(days.xy)
    widest = max(math.sqrt(np.trace(stay.covariance)) for stay in stays)
    places = np.array([stay.centre for stay in stays] + [days.xy[0], days.xy[-1]])
    return bool(pdist(places).max() > 2 * MIN_SEPARATION * widest) and (
        settled > 1 / 3 or _is_directed(days.xy)
    )


def _is_directed(xy: Points) -> bool:
    """Whether a track gets three times as far as a random walk of its steps would."""
    return bool(np.square(xy - xy[0]).sum(axis=1).max() > 9 * np.square(np.diff(xy, axis=0)).sum())


def _dates(xy: Points, seconds: Floats, days: Days, stays: list[Place]) -> list[int]:
    """The first and the last row of each stay."""
    middles = [0, *(days.starts[stay.used[len(stay.used) // 2]] for stay in stays), len(xy) - 1]
    dates = [0]
    for at, stay in enumerate(stays):
        before, middle, after = middles[at : at + 3]
        own = np.concatenate([xy[days.starts[day] : days.starts[day + 1]] for day in stay.used])
        radii = np.hypot(*(own - stay.centre).T)
        reach = max(STAY_RADIUS * np.median(radii), np.quantile(radii, 0.95))
        apart = [stay.distance(each) for each in stays[max(at - 1, 0) : at + 2] if stay.separation(each) > 1]
        reach = min(reach, min(apart, default=math.inf) / 2)
        for rows in (np.arange(middle, max(before, dates[-1]) - 1, -1), np.arange(middle, after + 1)):
            distances, clock = np.hypot(*(xy[rows] - stay.centre).T), np.abs(seconds[rows] - seconds[middle])
            dates.append(int(rows[_departure(distances / (reach or 1), clock)]))
    return dates[1:]


def _departure(reaches: Floats, clock: Floats) -> int:
    """The fix at which an animal set out, from its distances from a centre in units of its range's reach.

    It left the range at the fix after which most lie outside. It set out earlier, by the time that such a
    distance took it next.
    """
    passed = [int(np.where(reaches <= each, 1, -1).cumsum().argmax()) for each in (1, 2, 3)]
    lead = np.diff(clock[passed]).min() if passed[-1] < len(clock) - 1 else 0
    return min(passed[0], int(np.searchsorted(clock, clock[passed[0]] - lead)))


def _journeys(track: Sample, observed: Mask, first: int, last: int) -> list[Span]:
    """The journey between two rows, in parts if tracking lapsed for long, each with its stopovers."""
    lapses = first + np.flatnonzero(np.diff(track.seconds[first : last + 1]) > LONGEST_EXCURSION)
    found = []
    for start, end in zip([first, *(lapses + 1).tolist()], [*lapses.tolist(), last], strict=True):
        if observed[start:end].any():
            pauses = _stopovers(track.xy[start : end + 1], track.seconds[start : end + 1])
            found += [Span(JOURNEY, start, end), *(Span(STOPOVER, start + a, start + b) for a, b in pauses)]
    return found


def _stopovers(xy: Points, seconds: Floats) -> list[tuple[int, int]]:
    """The first and last row of each spell of days in which a journey made next to no headway."""
    days = Days.of(xy, seconds)
    travel = np.sort(np.hypot(*np.diff(days.xy, axis=0).T) / np.diff(days.numbers))
    if len(travel) < 2 * STOPOVER_DAYS:
        return []
    reach = STOPOVER_REACH * travel[np.searchsorted(travel.cumsum(), travel.sum() / 2)]
    pauses: list[tuple[int, int]] = []
    first = 0
    while first < len(days.xy):
        end = first + 1
        while end < len(days.xy) and math.dist(days.xy[end], days.xy[first:end].mean(axis=0)) < reach:
            end += 1
        rows = np.arange(days.starts[max(first - 1, 0)], days.starts[min(end + 1, len(days.xy))])
        rows = rows[np.hypot(*(xy[rows] - days.xy[first:end].mean(axis=0)).T) < reach]
        rows = rows[rows > pauses[-1][1]] if pauses else rows
        if end > first + 1 and len(rows) and np.ptp(seconds[rows]) >= STOPOVER_DAYS * DAY:
            pauses.append((int(rows[0]), int(rows[-1])))
        first = end
    return pauses
