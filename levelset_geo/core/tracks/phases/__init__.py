"""Split a track into stays, the journeys between them, shuttling and wandering.

`halts` cuts the daily positions into the pieces that explain them best, each either a range or a walk.
`end_ranges` tells the halts at which the animal turns back from those on its way. Here they get their dates.

1. Each day's median position stands for it. Wild fixes are ignored.
2. The days are cut into pieces, each a range, steady travel or a random walk. In a range, positions are
   pulled back to a centre, and cross it at least three times. Of all cuts, that with the best BIC wins.
3. Those ranges are the halts, with any other four days or more that keep within a fortieth of the track's
   extent. A halt can be a stay if the animal was there for `min_stay` days of twice as many: 20 by default,
   or a fifth of a shorter track. At either end of the track four days are enough.
4. A halt is on the way if it is nearer to the ranges before and after it than they are to each other. It is
   then a stopover, unless it lasts half a year. The halts that remain are the turning points.
5. A stay takes in the halts around its turning point. Two are in one range unless their centres are three
   times the sum of their standard deviations apart, and a tenth of the track's extent. It also takes in
   excursions of up to 30 days, and moves of under a quarter of the extent that last under three months and
   lead nowhere.
6. A stay ends at the fix after which most lie outside it, put back by the time that the animal took to get
   that far. Arrivals are found in the same way.
7. Besides the halts, two days or more of a journey are a stopover if they are spent within a quarter of a
   day's travel.
8. A journey is wandering if it takes over half a year, or over three months on a way longer than there and
   back.

A track is left whole if it keeps within six radii of its widest stays, or spends most of its days outside
lasting halts. It is then one journey if it leads steadily away. It is wandering if it lasts half a year,
seldom halts, and crosses its own spread no more often than a random walk does. Phases are found in days, so
they do not suit a track of under a few weeks.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from ...arrays import Floats, Integers, Mask, Points
from ..gaps import continuous
from ..outliers import is_spike
from ..sample import Sample
from .end_ranges import (
    HALF_YEAR,
    LONGEST_EXCURSION,
    MINOR_MOVE_SHARE,
    SEASON,
    end_ranges,
    leads_away,
    shuttles,
)
from .halts import DAY, MIN_SEPARATION, SHORTEST_PIECE, Days, Place, find_halts, runs_within

STAY, JOURNEY, STOPOVER, SHUTTLING, WANDERING = "stay", "journey", "stopover", "shuttling", "wandering"

MIN_STAY = 20.0  # days, or a fifth of a shorter track
STAY_RADIUS = 3.0  # median distances from its centre; a fix further out has left a stay
STOPOVER_DAYS = 2.0
STOPOVER_REACH = 0.25  # of a day's travel
MEANDERING = 2.0  # times its extent; a longer way is no journey
ONE_WAY_STEP = DAY / 8
ONE_WAY_RATIO = -math.log(
    0.01
)  # of the squared displacement to the squared steps; 1 random walk in 100 has more
WALK_CROSSINGS = 9.0  # of its own spread; 19 random walks in 20 make fewer, however long they are


class Span(NamedTuple):
    """A phase, by its first and last row of the track. Neighbours share a row."""

    kind: str
    first: int
    last: int


def spans(track: Sample, min_stay: float | None = None) -> list[Span]:
    """The phases of fixes in time order. A stopover lies within its journey, and follows it in the list."""
    last = len(track) - 1
    if len(np.unique(track.seconds // DAY)) < 2 * SHORTEST_PIECE:
        return (
            _journeys(track, continuous(track), Span(JOURNEY, 0, last), [])
            if _is_one_way(track)
            else [Span(STAY, 0, last)]
        )
    rows = np.flatnonzero(~is_spike(track.xy, track.seconds, np.zeros(len(track))))
    xy, seconds = track.xy[rows], track.seconds[rows]
    days = Days.of(xy, seconds)
    min_stay = min_stay or min(MIN_STAY, days.length(range(len(days.xy))) / 5)
    halts = find_halts(days)
    stays = end_ranges(days, halts, min_stay)
    observed = continuous(track)
    lasting = [halt for halt in halts if days.length(halt.days) >= min_stay]
    if stays and _changes_range(days, stays, lasting):
        edges = [0, *(int(rows[row]) for row in _dates(xy, seconds, days, stays)), last]
        least = MINOR_MOVE_SHARE * max(one.distance(other) for one in stays for other in stays)
        if not leads_away(days, stays[0], range(stays[0].days.start), least):
            edges[1] = 0
        if not leads_away(days, stays[-1], range(stays[-1].days.stop, len(days.xy)), least):
            edges[-2] = last
        found = [Span(STAY if at % 2 else JOURNEY, *pair) for at, pair in enumerate(pairwise(edges))]
    elif _is_one_way(track) or (not stays and (_is_directed(days.xy) or _passes_through(xy, lasting))):
        found = [Span(JOURNEY, 0, last)]
    else:
        found = [Span(WANDERING if _wanders(days) and not _is_settled(days, lasting) else STAY, 0, last)]
    for run, distance in shuttles(days, halts, min_stay):
        ends = rows[days.starts[run.start]], rows[days.starts[run.stop] - 1]
        found = _with_shuttling(track.xy, found, Span(SHUTTLING, *map(int, ends)), distance)
    halted = [_rows_of(halt, days, rows, track.xy) for halt in halts]
    return [
        part
        for span in found
        for part in (_journeys(track, observed, span, halted) if span.kind == JOURNEY else [span])
    ]


def _rows_of(halt: Place, days: Days, rows: Integers, xy: Points) -> tuple[int, int]:
    """The first and the last row of the track that lie in a halt."""
    own = rows[days.starts[halt.days.start] : days.starts[halt.days.stop]]
    inside = own[halt.holds(xy[own], float(np.median(np.hypot(*(xy[own] - halt.centre).T))) + 1)]
    return int(inside[0]), int(inside[-1])


def _with_shuttling(xy: Points, found: list[Span], bout: Span, distance: float) -> list[Span]:
    """A bout of shuttling takes in the journeys between its places, and cuts the other phases short."""
    for kind, first, last in found:
        is_crossing = kind == JOURNEY and math.dist(xy[first], xy[last]) < 1.5 * distance
        if is_crossing and first < bout.last and bout.first < last:
            bout = Span(SHUTTLING, min(first, bout.first), max(last, bout.last))
    before = [span._replace(last=min(span.last, bout.first)) for span in found if span.first < bout.first]
    after = [span._replace(first=max(span.first, bout.last)) for span in found if span.last > bout.last]
    return [*before, bout, *after]


def _wanders(days: Days) -> bool:
    """Whether half a year or more shows no pull to a centre, as in the Dickey-Fuller test."""
    crossings = np.square(np.diff(days.xy, axis=0)).sum() / (2 * days.xy.var(axis=0).sum() + 1e-9)
    return np.diff(days.numbers).clip(max=LONGEST_EXCURSION).sum() >= HALF_YEAR and crossings < WALK_CROSSINGS


def _changes_range(days: Days, stays: list[Place], lasting: list[Place]) -> bool:
    """Whether the stays are more than the favourite places of a resident, who visits them in turn.

    Such an animal spends little time in stays, or gets not far beyond the two widest.
    """
    width = np.mean(sorted(stay.radius for stay in stays)[-2:])
    places = np.array([stay.centre for stay in stays] + [days.xy[0], days.xy[-1]])
    return bool(pdist(places).max() > 2 * MIN_SEPARATION * width) and (
        _is_settled(days, stays + lasting) or _is_directed(days.xy)
    )


def _is_settled(days: Days, places: list[Place]) -> bool:
    """Whether most days are spent in these places."""
    return 2 * len({day for place in places for day in place.used.tolist()}) > len(days.xy)


def _meanders(xy: Points, seconds: Floats) -> bool:
    """Whether a journey takes over half a year, or over a season on a way longer than there and back."""
    if not SEASON <= np.ptp(seconds) / DAY <= HALF_YEAR:
        return bool(np.ptp(seconds) / DAY > HALF_YEAR)
    daily = Days.of(xy, seconds).xy
    extent = pdist(daily).max()
    way = [
        daily[run].mean(axis=0) for run in runs_within(daily, range(len(daily)), MINOR_MOVE_SHARE * extent)
    ]
    return bool(np.hypot(*np.diff(way, axis=0).T).sum() > MEANDERING * extent)


def _is_one_way(track: Sample) -> bool:
    """Whether each spell of tracking lasts under a season, and ends farther off than random walks do."""
    for rows in np.split(np.arange(len(track)), _lapses(track.seconds) + 1):
        seconds = track.seconds[rows]
        xy = track.xy[rows[np.unique((seconds - seconds[0]) // ONE_WAY_STEP, return_index=True)[1]]]
        if (
            np.ptp(seconds) > SEASON * DAY
            or math.dist(xy[0], xy[-1]) ** 2 <= ONE_WAY_RATIO * np.square(np.diff(xy, axis=0)).sum()
        ):
            return False
    return True


def _passes_through(xy: Points, halts: list[Place]) -> bool:
    """Whether a track starts and ends far outside all its lasting halts."""
    radii = [math.dist(end, halt.centre) / (halt.radius + 1e-9) for halt in halts for end in (xy[0], xy[-1])]
    return min(radii, default=0) > MIN_SEPARATION


def _lapses(seconds: Floats) -> Integers:
    """The rows after which tracking stopped for longer than a journey can be followed across."""
    return np.flatnonzero(np.diff(seconds) > LONGEST_EXCURSION * DAY)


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


def _journeys(track: Sample, observed: Mask, journey: Span, halts: list[tuple[int, int]]) -> list[Span]:
    """A journey, in parts if tracking lapsed for long, each with its stopovers."""
    _, first, last = journey
    lapses = first + _lapses(track.seconds[first : last + 1])
    found = []
    for start, end in zip([first, *(lapses + 1).tolist()], [*lapses.tolist(), last], strict=True):
        xy, seconds = track.xy[start : end + 1], track.seconds[start : end + 1]
        if _meanders(xy, seconds):
            found.append(Span(WANDERING, start, end))
        elif observed[start:end].any():
            pauses = _stopovers(xy, seconds)
            pauses = [(start + a, start + b) for a, b in pauses]
            pauses += [(a, b) for a, b in halts if start <= a and b <= end]
            found += [Span(JOURNEY, start, end), *_united(pauses)]
    return found


def _united(pauses: list[tuple[int, int]]) -> list[Span]:
    """One stopover for each set of pauses that overlap."""
    united: list[Span] = []
    for first, last in sorted(pauses):
        if united and first <= united[-1].last:
            united[-1] = united[-1]._replace(last=max(last, united[-1].last))
        else:
            united.append(Span(STOPOVER, first, last))
    return united


def _stopovers(xy: Points, seconds: Floats) -> list[tuple[int, int]]:
    """The first and last row of each spell of days in which a journey made next to no headway."""
    days = Days.of(xy, seconds)
    travel = np.sort(np.hypot(*np.diff(days.xy, axis=0).T) / np.diff(days.numbers))
    if len(travel) < 2 * STOPOVER_DAYS:
        return []
    reach = STOPOVER_REACH * travel[np.searchsorted(travel.cumsum(), travel.sum() / 2)]
    pauses: list[tuple[int, int]] = []
    for run in runs_within(days.xy, range(len(days.xy)), reach):
        first, end = run.start, run.stop
        rows = np.arange(days.starts[max(first - 1, 0)], days.starts[min(end + 1, len(days.xy))])
        rows = rows[np.hypot(*(xy[rows] - days.xy[first:end].mean(axis=0)).T) < reach]
        rows = rows[rows > pauses[-1][1]] if pauses else rows
        if end > first + 1 and len(rows) and np.ptp(seconds[rows]) >= STOPOVER_DAYS * DAY:
            pauses.append((int(rows[0]), int(rows[-1])))
    return pauses
