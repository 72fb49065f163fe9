"""Local convex hulls (Getz and Wilmers 2004), united from the densest on."""

import math
from numbers import Real
from typing import Any

import numpy as np
from shapely import MultiPolygon

from ...errors import FitError, InputError
from ..arrays import Floats, Integers, Points
from ..estimate import Estimate, Sample, Selection
from ..grid import Grid
from ..hulls.building import local_hulls
from ..hulls.cover import SURELY, first_holding
from ..hulls.footprints import with_footprints
from ..hulls.limits import require_feasible
from ..hulls.neighbours import Nearest, Rule, Summing, Within
from ..hulls.painting import paint_first
from ..hulls.shapes import Sites
from ..hulls.union import unite
from ..work import stage
from .time import in_space_time, times_of
from .visits import Visits, count_visits


class LocohEstimate(Estimate):
    """The density at a point is the greatest count / (n area) of the hulls that hold it.

    That overestimates, most of all with few neighbours: it integrates to more than 1.
    """

    method = "locoh"

    def __init__(
        self,
        sample: Sample,
        params: dict[str, Any],
        speed: float = 0.0,
        selections: tuple[Selection, ...] = (),
    ) -> None:
        """`params` has a number for k, radius or a. Time counts as distance at `speed` metres a second."""
        super().__init__(sample, params)
        self._selections = selections
        name = next(name for name in ("k", "radius", "a") if name in params)
        size, n = params[name], len(sample)

        fixes = in_space_time(sample, speed)
        require_feasible(fixes, name, size)
        if speed:
            roots, self._hull_of = fixes, np.arange(n)
        else:  # the fixes on one spot root one hull
            sites, self._hull_of = Sites.of(fixes)
            roots = sites.xy
        with stage(0, 0.85):
            found = local_hulls(fixes, roots, _rule(name, size, len(roots)))
        usable = np.flatnonzero(found.count >= 3)  # a stray fix or pair encloses nothing
        if not len(usable):
            raise FitError(f"{name}={size:g} leaves every hull with under 3 fixes. Use a larger {name}.")
        flat = found.hulls.flat & (found.count >= 3)
        with stage(0.85, 0.9):
            self._hulls = with_footprints(found.hulls, flat)

        # Fixes as near as the k-th add no weight to a hull, unless they are all that it has.
        weight = np.where(flat, found.count, size) if name == "k" else found.count
        count, area = found.count[usable], self._hulls.area[usable]
        self._height = np.zeros(len(roots))
        self._height[usable] = height = weight[usable] / (n * area)
        self._densest = usable[np.lexsort((-count, -height))]
        self._order = self._densest if name == "k" else usable[np.lexsort((area, -count))]
        with stage(0.9, 1):  # `_entries`: ascending, the place in that order at which each fix is first held
            self._entries = np.sort(first_holding(self._hulls, self._order, sample.xy, SURELY))

    def visits(self, gap: float) -> Visits:
        """How often the animal came to each fix's hull, where `gap` seconds away end a visit."""
        if isinstance(gap, bool) or not isinstance(gap, Real) or not 0 < float(gap) < math.inf:
            raise InputError(f"The gap between visits is a number of seconds above 0; got {gap!r}.")
        with stage(0, 0.1):
            hulls = with_footprints(self._hulls, self._height == 0)  # strays have no area yet
        with stage(0.1, 1):
            visits, fixes = count_visits(hulls, self.sample.xy, times_of(self.sample), gap)
        return Visits(self.sample.xy, visits[self._hull_of], (fixes / visits)[self._hull_of])

    def selections(self) -> tuple[Selection, ...]:
        return self._selections

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        x, y = self._hulls.sites.x, self._hulls.sites.y
        return float(x[0]), float(y.min()), float(x[-1]), float(y.max())

    def density_on(self, grid: Grid) -> Floats:
        return self._height_at(paint_first(self._hulls, self._densest, grid))

    def percent_on(self, grid: Grid) -> Floats:
        # A hull joins the isopleth as soon as the level passes the share of the fixes held before it.
        order = self._within(100)
        before = np.searchsorted(self._entries, np.arange(len(order)))
        percent = np.append(100 * (before + 1e-3) / len(self.sample), 100)
        return percent[paint_first(self._hulls, order, grid)]

    def _within(self, level: float) -> Integers:
        """The hulls of an isopleth: the fewest, in order, that hold the level's share of the fixes."""
        return self._order[: self._entries[self.sample.needed(level) - 1] + 1]

    def _isopleth(self, level: float) -> MultiPolygon:
        return unite(self._hulls, self._within(level))

    def _threshold(self, level: float) -> float:
        return float(self._height[self._within(level)].min())

    def _level_set(self, threshold: float) -> MultiPolygon:
        return unite(self._hulls, self._order[self._height[self._order] >= threshold])

    def _density(self, xy: Points) -> Floats:
        return self._height_at(first_holding(self._hulls, self._densest, xy))

    def _height_at(self, ranks: Integers) -> Floats:
        return np.append(self._height[self._densest], 0.0)[ranks]


def _rule(name: str, size: float, roots: int) -> Rule:
    if name == "k":
        return Nearest(int(size))
    return Within.radius(size, roots) if name == "radius" else Summing(size)
