"""Local convex hulls (Getz and Wilmers 2004), united from the densest on.

A size of "auto" is chosen by the excess mass of its isopleths on held-out fixes.

1. Up to ten sizes are tried, for 0.35 to 8 times the square root of n neighbours.
2. Each is fitted five times, leaving out one block of time, or a fixed fifth of the fixes if there are no
   times.
3. Its isopleths L at 30, 50, 70, 85 and 95 percent score the sum of P(L) - t area(L). P is the share of the
   held-out fixes inside, and t is the density at that outline: the use gained per area gained in a pilot
   fit. The true level set has the highest expected score.
4. The best score wins, among the sizes whose 95 percent isopleth reaches its level if any does.

More than 6,000 are thinned to that number for it, and the size is then scaled so that a hull's count grows
as n^(2/3).

A hull of three or more fixes that has no area gets a footprint: the hull of a small square around each of
its positions. The side is the lower quartile of the distance from a position to the next, so coordinates
rounded to 100 m get 100 m squares. A footprint counts all its fixes: a den keeps its weight, its density is
finite, and levels are reached.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from shapely import MultiPolygon

from ...errors import FitError, InputError
from ...references import GETZ_2004, GETZ_2007, LYONS, Statement
from ..arrays import Floats, Integers, Points
from ..estimate import Estimate, PlanarEstimate, Selection
from ..hulls.building import local_hulls, with_footprints
from ..hulls.cover import SURELY, first_holding
from ..hulls.neighbours import Nearest, Rule, Summing, Within, require_feasible
from ..hulls.painting import paint_first
from ..hulls.shapes import Hulls, Sites
from ..hulls.union import unite
from ..surfaces.grid import Grid
from ..surfaces.polygons import count_holes, holds
from ..surfaces.thresholds import RankedThresholds
from ..tracks.blocks import FOLDS, folds
from ..tracks.sample import Sample
from ..work import in_parallel
from .tlocoh import Visits, choose_s, count_visits, in_space_time, times_of, top_speed

NEIGHBOURS_FOR_S = 10  # neighbours by which s is chosen, where hulls have no fixed number
MOST_FIXES = 6000  # more are thinned for the choice
FEWEST_FIXES = 15
CANDIDATE_FACTORS = 2.0 ** np.arange(
    -1.5, 3.1, 0.5
)  # the neighbours tried, over the square root of the fixes
SIZE_EXPONENTS = {
    "k": 2 / 3,
    "radius": -1 / 6,
    "a": 1 / 2,
}  # powers of n at which a hull's fixes grow as n^(2/3)
SCORED_LEVELS = (30.0, 50.0, 70.0, 85.0, 95.0)


def fit(sample: Sample, **params: Any) -> Estimate:
    """LoCoH, the local convex hull method (Getz and Wilmers 2004; Getz et al. 2007).

    Each fix roots the convex hull of its k nearest fixes, of those within a radius, or of the nearest whose
    distances sum to at most a. An isopleth is the union of the first hulls that together hold its share of
    the fixes. With s, neighbours are nearest in space and time (T-LoCoH; Lyons et al. 2013).
    """
    name = next((name for name in ("radius", "a") if name in params), "k")
    usual_k = max(3, round(sample.size**0.5))
    chosen = {} if name in params else {"k": Statement("the square root of the number of fixes")}
    params = {name: usual_k, **params}
    selections = []

    if params.get("s") == "auto":
        k = NEIGHBOURS_FOR_S if name != "k" else usual_k if params["k"] == "auto" else params["k"]
        selections.append(choose_s(sample, k))
        params["s"] = selections[-1].chosen
        chosen["s"] = Statement("chosen so that time decides the neighbours of about half the hulls")
    speed = params["s"] * top_speed(sample) if params.get("s") else 0.0

    if params[name] == "auto":
        selections.append(choose_size(sample, name, speed))
        params[name] = selections[-1].chosen
        chosen[name] = Statement("chosen on held-out fixes")

    return LocohEstimate(
        sample, params, rank_hulls(sample, name, params[name], speed), chosen, tuple(selections)
    )


class RankedHulls(NamedTuple):
    hulls: Hulls
    hull_of: Integers  # for each fix
    densities: Floats  # of each hull; 0 where it encloses nothing
    densest: Integers  # the hulls that enclose something, from the densest
    order: Integers  # and in the order in which they join the isopleths
    held: Floats  # the weight of the fixes that the hulls hold, up to each in that order


def rank_hulls(sample: Sample, name: str, size: float, speed: float) -> RankedHulls:
    """Build and order the hulls of k-, r- or a-LoCoH, as `name` is "k", "radius" or "a".

    Time counts as distance at `speed` metres a second.
    """
    fixes = in_space_time(sample, speed)
    require_feasible(fixes, name, size)
    if speed:
        roots, hull_of = fixes, np.arange(len(sample))
    else:  # the fixes on one spot root one hull
        sites, hull_of = Sites.of(fixes)
        roots = sites.xy
    found = local_hulls(fixes, roots, _rule(name, size, len(roots)), sample.weights)
    enclosing = ~found.hulls.flat | (found.count >= 3)  # a lone fix or pair encloses nothing
    usable = np.flatnonzero(enclosing)
    if not len(usable):
        raise FitError(f"{name}={size:g} leaves every hull with under 3 fixes. Use a larger {name}.")
    flat = found.hulls.flat & enclosing
    hulls = with_footprints(found.hulls, flat)

    # Fixes as near as the k-th add no weight to a hull, unless they are all that it has.
    weight = np.where(flat, found.count, size) if name == "k" else found.count
    count, area, densities = found.count[usable], hulls.area[usable], np.zeros(len(roots))
    densities[usable] = weight[usable] / (sample.size * area)
    densest = usable[np.lexsort((-count, -densities[usable]))]
    order = densest if name == "k" else usable[np.lexsort((area, -count))]

    entry = first_holding(hulls, order, sample.xy, SURELY)
    held = np.bincount(entry, sample.weights, len(usable) + 1)[:-1].cumsum()
    return RankedHulls(hulls, hull_of, densities, densest, order, held)


class LocohEstimate(PlanarEstimate):
    """The density at a point is the greatest count / (n area) of the hulls that hold it.

    That overestimates, most of all with few neighbours: it integrates to more than 1.
    """

    method = "locoh"
    integrates_to_one = False

    def __init__(
        self,
        sample: Sample,
        params: dict[str, Any],
        hulls: RankedHulls,
        chosen: dict[str, Statement] | None = None,
        selections: tuple[Selection, ...] = (),
    ) -> None:
        super().__init__(sample, params, chosen)
        self._hulls, self._hull_of, self._densities, self._densest, self._order, self._held = hulls
        self._selections = selections

    def statement(self) -> Statement:
        form = "r" if "radius" in self.params else "a" if "a" in self.params else "k"
        sources = (GETZ_2004,) if form == "k" else (GETZ_2004, GETZ_2007)
        text = f"local convex hulls ({form}-LoCoH; {'; '.join(map(str, sources))})"
        if not self.params.get("s"):
            return Statement(text, sources)
        timed = f"with neighbours chosen by time-scaled distance (T-LoCoH; {LYONS})"
        return Statement(f"{text} {timed}", (*sources, LYONS))

    def refit_share(self, sample: Sample) -> Estimate:
        if "k" not in self.params:
            return self.refit(sample)
        k = round(self.params["k"] * math.sqrt(sample.size / self.sample.size))
        return fit(sample.ready(), **self.params | {"k": min(max(3, k), len(sample))})

    def _refit(self, sample: Sample) -> Estimate:
        count = {"k": min(self.params["k"], len(sample))} if "k" in self.params else {}
        return fit(sample, **self.params | count)

    def visits(self, gap: float) -> Visits:
        """How often the animal came to each fix's hull, where `gap` seconds away end a visit."""
        if isinstance(gap, bool) or not isinstance(gap, Real) or not 0 < float(gap) < math.inf:
            raise InputError(f"The gap between visits is a number of seconds above 0; got {gap!r}.")
        hulls = with_footprints(self._hulls, self._densities == 0)  # outliers have no area yet
        visits, fixes = count_visits(hulls, self.sample.xy, times_of(self.sample), gap)
        return Visits(self.sample.xy, visits[self._hull_of], (fixes / visits)[self._hull_of])

    def selections(self) -> tuple[Selection, ...]:
        return self._selections

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        x, y = self._hulls.sites.x, self._hulls.sites.y
        return float(x[0]), float(y.min()), float(x[-1]), float(y.max())

    def density_on(self, grid: Grid) -> Floats:
        return self._density_of_ranks(paint_first(self._hulls, self._densest, grid))

    def percent_on(self, grid: Grid) -> Floats:
        # A hull joins the isopleth as soon as the level passes the share of the fixes held before it.
        order = self._within(100)
        before = np.append(0, self._held[: len(order) - 1])
        percent = np.append(100 * (before + 1e-3) / self.sample.size, 100)
        return percent[paint_first(self._hulls, order, grid)]

    def _within(self, level: float) -> Integers:
        """The hulls of an isopleth: the fewest, in order, that hold the level's share of the fixes."""
        return self._order[: self._thresholds.count(level)]

    def _isopleth(self, level: float) -> MultiPolygon:
        return unite(self._hulls, self._within(level))

    @property
    def _thresholds(self) -> RankedThresholds:
        return RankedThresholds(
            np.minimum.accumulate(self._densities[self._order]), self._held, self.sample.size
        )

    def _level_set(self, threshold: float) -> MultiPolygon:
        return unite(self._hulls, self._order[self._densities[self._order] >= threshold])

    def _density(self, xy: Points) -> Floats:
        return self._density_of_ranks(first_holding(self._hulls, self._densest, xy))

    def _density_of_ranks(self, ranks: Integers) -> Floats:
        return np.append(self._densities[self._densest], 0.0)[ranks]


def _with_size(sample: Sample, name: str, size: float, speed: float) -> LocohEstimate:
    return LocohEstimate(sample, {name: size}, rank_hulls(sample, name, size, speed))


def _rule(name: str, size: float, roots: int) -> Rule:
    if name == "k":
        return Nearest(int(size))
    return Within.radius(size, roots) if name == "radius" else Summing(size)


def choose_size(sample: Sample, name: str, speed: float) -> Selection:
    """Choose k, radius or a by cross-validation on blocks of time.

    The score is the excess mass P(L) - t area(L) of the isopleths L on held-out fixes, summed over levels.
    The columns "area_km2" and "holes" describe the 95 percent isopleth.
    """
    if min(len(sample), sample.size) < FEWEST_FIXES:
        raise FitError(f"Too few fixes to choose {name}: {sample.size:.0f}, where {FEWEST_FIXES} are needed.")
    sample = sample.evened()
    tried = _thinned(sample)
    fold, sizes = folds(tried), _candidate_sizes(tried, name, speed)
    thresholds = _tuning_thresholds(tried, speed)

    def fitted(part: Sample, size: float) -> LocohEstimate:
        return _with_size(part.ready(), name, _rescaled(name, size, len(part) / len(tried)), speed)

    def score(size: float, out: int) -> float:
        estimate = fitted(tried[fold != out], size)
        polygons = [estimate.isopleth(level) for level in SCORED_LEVELS]
        held = np.array([holds(polygon, tried.xy[fold == out]).mean() for polygon in polygons])
        # The true level set of a threshold t has the highest expected P(L) - t area(L).
        return float((held - thresholds * [polygon.area for polygon in polygons]).sum())

    def measure(size: float) -> tuple[float, ...]:
        try:
            scores = in_parallel(lambda out: score(size, out), range(FOLDS))
            whole = fitted(tried, size)
        except FitError:  # too small to give a hull, or a fold leaves no area
            return (np.nan,) * 4
        outline = whole.isopleth(95)
        return float(np.mean(scores)), outline.area / 1e6, count_holes(outline), whole.coverage(outline)

    measures = np.array(in_parallel(measure, sizes.tolist()))
    usable = ~np.isnan(measures[:, 0])
    if not usable.any():
        raise FitError(f"The fixes are on too few spots to choose {name}; give it as a number.")
    values = [_rescaled(name, size, len(sample) / len(tried)) for size in sizes[usable]]
    scores, areas, holes, coverage = measures[usable].T
    best = np.lexsort((-scores, coverage < 95 - 1e-9))[0]  # a size that covers under 95 percent is last
    return Selection(
        name, np.array(values), values[best], {"score": scores, "area_km2": areas, "holes": holes}
    )


def _thinned(sample: Sample) -> Sample:
    """At most MOST_FIXES, spread evenly over time, or drawn by a fixed shuffle where there are no times."""
    if len(sample) <= MOST_FIXES:
        return sample
    place = folds(sample, len(sample))
    return sample[place * MOST_FIXES % len(sample) < MOST_FIXES]


def _candidate_sizes(sample: Sample, name: str, speed: float) -> Floats:
    """Numbers of neighbours, or the sizes that give three quarters of the positions at least so many."""
    n = len(sample)
    counts = np.unique(np.clip(np.round(CANDIDATE_FACTORS * n**0.5), 4, n // 2).astype(int))
    if name == "k":
        return counts
    fixes = np.unique(in_space_time(sample, speed), axis=0)
    counts = np.minimum(counts, len(fixes))
    distances = cKDTree(fixes).query(fixes[:: 1 + len(fixes) // 300], counts[-1])[0]
    sizes = np.quantile(distances if name == "radius" else distances.cumsum(axis=1), 0.75, axis=0)
    return np.unique([_rescaled(name, size, 1) for size in sizes[counts - 1]])


def _rescaled(name: str, size: float, ratio: float) -> float:
    """The size that suits `ratio` times as many fixes, as a round number."""
    size *= ratio ** SIZE_EXPONENTS[name]
    return max(3, round(size)) if name == "k" else float(f"{size:.3g}")


def _tuning_thresholds(sample: Sample, speed: float) -> Floats:
    """The density at the outline of each scored level: the use gained per area gained, in a pilot fit.

    LoCoH's own density is too high for this, and depends on the size that is being chosen.
    """
    pilot = _with_size(sample, "k", max(4, round(len(sample) ** 0.6)), speed)
    levels = np.array(SCORED_LEVELS)
    margin = np.minimum(10, 0.6 * (100 - levels))
    inner, outer = (
        np.array([pilot.isopleth(level).area for level in levels + side * margin]) for side in (-1, 1)
    )
    # No outline is denser than the mean within it.
    return 1 / np.maximum((outer - inner) / (2 * margin / 100), outer / ((levels + margin) / 100))
