"""Which halts are the ranges at the ends of journeys, and between which of them an animal shuttles."""

import math
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import pdist

from ...work import checkpoint
from .halts import MIN_SEPARATION, SHORTEST_PIECE, Days, Place

SAME_RANGE_SHARE = 0.1  # of the distance between the farthest ranges; halts so near are in one range
MINOR_MOVE_SHARE = 0.25  # of that distance; to go no further, and be back within a season, is no journey
LONGEST_EXCURSION = 30  # days; and the longest gap within a journey
SEASON, HALF_YEAR = 91, 183  # days
SHUTTLING_SHARE = 0.8  # of the days of shuttling, that are spent at its two places


def end_ranges(days: Days, halts: list[Place], min_stay: float) -> list[Place]:
    """The ranges at which the track turns back, starts or ends, each with the halts around it.

    A halt is on the way if it is nearer to the ranges before and after it than they are to each other.
    That holds however long it lasts, up to the half year that would make it the main range of its year.
    """
    extent = _extent([halt for halt in halts if _lasts(days, halt, min_stay, 0)])
    lasting = [halt for halt in halts if _lasts(days, halt, min_stay, SAME_RANGE_SHARE * extent)]
    if not lasting:
        return []
    # A track that starts or ends on the move still shows which halts were on the way.
    count = len(days.xy)
    start = [Place.of(days, np.arange(2))] * (lasting[0].days.start >= SHORTEST_PIECE)
    end = [Place.of(days, np.arange(count - 2, count))] * (lasting[-1].days.stop <= count - SHORTEST_PIECE)
    places = start + lasting + end
    extent = _extent(places)
    turns = _turning_points(days, places, extent)
    edges = [0, *(_parting(days, halts, one[0], other[0]) for one, other in pairwise(turns)), count]
    ranges = []
    for at, (turn, (first, stop)) in enumerate(zip(turns, pairwise(edges), strict=True)):
        others = [each[0] for each in turns[max(at - 1, 0) : at + 2] if each is not turn]
        own = [
            halt.used
            for halt in halts
            if first <= halt.days.start < stop
            and (any(_is_part(halt, each, extent) for each in turn) or _is_beyond(halt, turn[0], others))
        ]
        if own and (len(turn[0].used) >= SHORTEST_PIECE or sum(map(len, own)) >= min_stay):
            ranges.append(Place.of(days, np.concatenate(own)))
    return _joined(days, ranges, extent)


def shuttles(days: Days, halts: list[Place], min_stay: float) -> list[tuple[range, float]]:
    """The runs of days spent going to and fro between two places, each with the distance between those.

    A migrant crosses twice a year. Shuttling is three crossings or more, each within a season of the last,
    which leave at least `min_stay` days at both places.
    """
    least = _extent(halts) / 3
    places: list[Place] = []  # each once, by its longest halt
    for halt in sorted(halts, key=lambda halt: -len(halt.used)):
        places += [halt] * all(_apartness(halt, each, least) >= 1 for each in places)
    found = []
    for at, one in enumerate(places):
        for other in places[:at]:
            checkpoint()
            distance = one.distance(other)
            here, there = (each.holds(days.xy, 2 * SAME_RANGE_SHARE * distance) for each in (one, other))
            seen = np.flatnonzero(here != there)
            crossings = np.flatnonzero(np.diff(here[seen]))
            rests = np.flatnonzero(np.diff(days.numbers[seen[crossings]]) > SEASON)
            for bout in np.split(crossings, rests + 1):
                if len(bout) >= 3:
                    run, inner = (
                        range(seen[bout[0]], seen[bout[-1] + 1] + 1),
                        seen[bout[0] + 1 : bout[-1] + 1],
                    )
                    is_shared = min(here[inner].sum(), there[inner].sum()) >= min_stay
                    found += [(run, distance)] * bool(is_shared and len(inner) >= SHUTTLING_SHARE * len(run))
    kept: list[tuple[range, float]] = []
    for run, distance in sorted(found, key=lambda each: -len(each[0])):
        kept += [(run, distance)] * all(run.stop <= each.start or each.stop <= run.start for each, _ in kept)
    return kept


def leads_away(days: Days, stay: Place, during: range, least_move: float = 0) -> bool:
    """Whether so many days are a journey from a stay: most of them lie far from it, and to one side."""
    if len(during) < SHORTEST_PIECE:
        return False
    offsets = days.xy[during] - stay.centre
    far = np.median(np.hypot(*offsets.T)) > max(least_move, 2 * MIN_SEPARATION * stay.radius)
    return bool(far and np.square(offsets.mean(axis=0)).sum() > offsets.var(axis=0).sum())


def _extent(places: list[Place]) -> float:
    return float(pdist([place.centre for place in places]).max()) if len(places) > 1 else 0.0


def _lasts(days: Days, halt: Place, min_stay: float, reach: float) -> bool:
    """Whether tracking cut it short, or the animal was there for `min_stay` days of twice as many."""
    if halt.days.start < SHORTEST_PIECE or halt.days.stop > len(days.xy) - SHORTEST_PIECE:
        return True
    around = np.abs(days.numbers - days.numbers[halt.used].mean()) < min_stay
    return days.length(halt.days) >= min_stay or halt.holds(days.xy[around], reach).sum() >= min_stay


def _apartness(one: Place, other: Place, least_move: float) -> float:
    """Below 1 for two places that are in one range."""
    return min(one.separation(other) / MIN_SEPARATION, one.distance(other) / (least_move or 1e-9))


def _is_part(halt: Place, of: Place, extent: float) -> bool:
    """Whether a halt is in the range of a turning point: it surrounds it, or lies close beside it."""
    if halt.distance(of) > MINOR_MOVE_SHARE * extent:
        return bool(halt.holds(of.centre[None])[0])
    return _apartness(halt, of, SAME_RANGE_SHARE * extent) < 1


def _is_beyond(halt: Place, turn: Place, others: list[Place]) -> bool:
    """Whether a halt lies a little past a turning point, and so on the way to neither of its neighbours."""
    return bool(others) and all(
        2 * halt.distance(turn) < turn.distance(each) < halt.distance(each) for each in others
    )


def _gap(days: Days, one: Place, other: Place, extent: float) -> float:
    """The `_apartness` of successive places. It is infinite if a long journey lies between them."""
    between = range(one.days.stop, other.days.start)
    if len(between) and days.length(between) > LONGEST_EXCURSION:
        least = max(MINOR_MOVE_SHARE * extent, one.distance(other))
        if all(leads_away(days, each, between, least) for each in (one, other)):
            return math.inf
    return _apartness(one, other, SAME_RANGE_SHARE * extent)


def _turning_points(days: Days, places: list[Place], extent: float) -> list[list[Place]]:
    """Leave out the places on the way and the minor moves, the slightest first, until none is left.

    Each place that is left comes with its outposts, which lie a minor move beyond it and are used far less.
    """
    turns = [[place] for place in places]
    there = {id(place): days.numbers[place.holds(days.xy, SAME_RANGE_SHARE * extent / 2)] for place in places}

    def visit(place: Place) -> float:
        """The days for which the animal was there, without leaving for longer than an excursion."""
        seen, day = there[id(place)], days.numbers[place.used[len(place.used) // 2]]
        visits = np.split(seen, np.flatnonzero(np.diff(seen) > LONGEST_EXCURSION) + 1)
        return max([days.length(place.days), *(len(each) for each in visits if day in each)])

    def is_outpost(place: Place, of: Place) -> bool:
        is_minor = place.distance(of) < MINOR_MOVE_SHARE * extent and visit(place) < SEASON
        return is_minor and 2 * len(there[id(place)]) < len(there[id(of)])

    def neighbours(at: int) -> list[int]:
        return [each for each in (at - 1, at + 1) if 0 <= each < len(turns)]

    def detour(at: int) -> float:
        """How much shorter the way is without a place."""
        near = [turns[each][0] for each in neighbours(at)]
        return sum(map(turns[at][0].distance, near)) - near[0].distance(near[-1])

    def is_on_the_way(at: int) -> bool:
        near = [turns[each][0] for each in neighbours(at)]
        return len(near) == 2 and max(map(turns[at][0].distance, near)) < near[0].distance(near[1])

    def drop(at: int) -> bool:
        place, near = turns[at][0], {each: turns[each][0] for each in neighbours(at)}
        gaps = [
            _gap(days, *((other, place) if each < at else (place, other)), extent)
            for each, other in near.items()
        ]
        if math.inf in gaps or (min(gaps) >= 1 and any(is_outpost(other, place) for other in near.values())):
            return False
        is_minor = (
            max(map(place.distance, near.values())) < MINOR_MOVE_SHARE * extent and visit(place) < SEASON
        )
        hosts = [each for each, other in near.items() if is_outpost(place, other)]
        if len(near) == 1 and is_minor and not is_on_the_way(*near):  # the track's own end
            hosts = list(near)
        if is_on_the_way(at):
            is_spare = visit(place) < HALF_YEAR
        elif hosts:
            turns[hosts[0]] += turns[at]
            is_spare = True
        else:
            is_spare = is_minor and len(near) == 2
        if is_spare or min(gaps) < 1:
            del turns[at]
            return True
        return False

    while len(turns) > 1 and any(map(drop, sorted(range(len(turns)), key=detour))):
        checkpoint()
    return turns


def _parting(days: Days, halts: list[Place], one: Place, other: Place) -> int:
    """The day between two successive ranges on which the animal was farthest from both."""
    xy = days.xy[one.days.stop - 1 : other.days.start + 1]
    if len(xy) < 3:
        return other.days.start
    distances = np.minimum(*(np.hypot(*(xy[1:] - each.centre).T) for each in (one, other)))
    if distances.max() < one.distance(other):  # no round trip: the day that best divides them
        xy = days.xy.copy()
        for halt in halts:  # a halt is not cut in two
            xy[halt.used] = halt.centre
        xy = xy[one.days.stop - 1 : other.days.start + 1]
        nearer = np.hypot(*(xy - one.centre).T) < np.hypot(*(xy - other.centre).T)
        return one.days.stop + int(np.where(nearer, 1, -1).cumsum()[:-1].argmax())
    return one.days.stop + int(distances.argmax())


def _joined(days: Days, places: list[Place], extent: float) -> list[Place]:
    """Join successive places that are not apart, the closest first."""
    places, gaps = list(places), [_gap(days, *pair, extent) for pair in pairwise(places)]
    while min(gaps, default=1) < 1:
        at = int(np.argmin(gaps))
        places[at : at + 2] = [Place.of(days, np.append(places[at].used, places[at + 1].used))]
        near = max(at - 1, 0)
        gaps[near : at + 2] = [_gap(days, *pair, extent) for pair in pairwise(places[near : at + 2])]
    return places
