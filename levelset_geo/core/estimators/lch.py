"""The bias-corrected local convex hull estimator as Aaron (2021) gives it, and its k-nearest form.

Without a radius or k, the method `lch` is our own estimator, in `local_likelihood`.

A fix that is not kept and lies exactly on an edge of a level set is not counted, since rounding may leave
it outside. In the k-nearest form, fixes at exactly the last neighbour's distance are all included. Where
positions repeat, the two radii are widened to hold 12 and 5 distinct positions (at most `k` and
`support_k`), so that a den has a density. A hull that still has no area gets a footprint at threshold 0, so
this form reaches every level that a support polygon allows.

Each cell of a raster needs a hull of its own, so a large one is computed on a coarse lattice, refined where
the density changes most, and interpolated elsewhere. The cuts stay exact. A volume raster agrees with the
isopleths of 25, 50, 75, 90, 95, 99 and 100 percent. Between two of them, a cell gets the percent of the
fixes whose density is higher than its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from shapely import Geometry, MultiPolygon

from ...errors import FitError, InputError
from ...references import AARON, Statement
from ..arrays import Floats, Integers, Mask, Points
from ..estimate import Estimate, PlanarEstimate
from ..hulls.building import Neighbourhoods, hulls_among, local_hulls, with_footprints
from ..hulls.cover import SURELY, first_holding
from ..hulls.neighbours import SLACK, AtLeast, Nearest, Rule, Within, require_feasible
from ..hulls.painting import paint_polygon
from ..hulls.shapes import Hulls, Sites
from ..hulls.union import unite
from ..surfaces.clipping import clip_bounds, clip_polygon, supported
from ..surfaces.grid import Grid
from ..surfaces.sampling import sampled
from ..surfaces.scatter import cells_at
from ..surfaces.thresholds import SearchedThresholds
from ..tracks.sample import Sample
from ..work import chunks
from .local_likelihood import estimate as local_likelihood

POINTS_AT_A_TIME = 200_000
MIN_FILL = 0.05
DENSITY_POSITIONS = 12  # distinct ones in a hull for the density, at least
OUTLINE_POSITIONS = 5  # and in a hull of the outline
EXACT_LEVELS = (25, 50, 75, 90, 95, 99, 100)  # the levels at which `percent_on` is exact


def fit(sample: Sample, **params: Any) -> Estimate:
    """Aaron's estimator if `params` has a radius or k, and otherwise local likelihood.

    See `LchEstimate` for the density, and `LevelSets` for its isopleths.
    """
    if params.keys() <= {"smoothing", "support"}:
        return local_likelihood.fit(sample, params.get("smoothing"), params.get("support"))
    params, chosen = complete_parameters(params, sample.size)
    for name in ("radius", "k", "support_k"):
        if name in params:
            require_feasible(sample.xy, name, params[name])
    # A density that is not cut needs nothing computed at the fixes, so its level sets wait until asked for.
    sets = level_sets(sample, params) if is_cut(params, params.get("support")) else None
    return LchEstimate(sample, params, chosen, sets)


def is_cut(params: dict[str, Any], support: Geometry | None) -> bool:
    """Whether the density is set to 0 outside the union of the hulls."""
    return bool(params.get("cut", "estimated" if support is None else "none") == "estimated")


def complete_parameters(given: dict[str, Any], n: float) -> tuple[dict[str, Any], dict[str, Statement]]:
    """The parameters of the published form, in any dimension, and the rules of those that were chosen."""
    params, settings = (
        dict(given),
        [name for name in given if name not in ("smoothing", "support", "z_scale")],
    )
    if "smoothing" in params:
        raise InputError(
            f"Give lch only one of smoothing and {settings[0]}, a setting of its published form."
        )
    if "radius" not in params and "k" not in params:
        raise InputError(
            f"{settings[0]} is a setting of Aaron's published estimator. Choose that by giving a radius or "
            f"k too, such as k={max(4, round(n ** (2 / 3)))}, or leave {settings[0]} out."
        )
    if "radius" in params and "support_k" in params:
        raise InputError("Give lch only one of radius and support_k; the radius draws the outline too.")
    chosen = {}
    if "k" in params and "support_k" not in params:
        params["support_k"] = min(params["k"], max(4, round(0.8 * n**0.5)))
        chosen["support_k"] = Statement("0.8 times the square root of the number of fixes, and at most k")
    return params, chosen


@dataclass(frozen=True)
class Balls:
    """The neighbourhoods of any points among some fixes: within `radius`, or else the `k` nearest."""

    fixes: Points
    radius: float | None
    k: int
    positions: int  # distinct ones that the k nearest are widened to, so that a den's hull has area
    weights: Floats | None

    @cached_property
    def sites(self) -> tuple[Sites, Floats]:
        """The distinct positions, and the weight of the fixes at each."""
        sites, site_of = Sites.of(self.fixes)
        return sites, np.bincount(site_of, self.weights)

    def around(self, points: Points) -> Neighbourhoods:
        return local_hulls(self.fixes, points, self._rule(points), self.weights)

    def density(self, points: Points, min_fill: float) -> Floats:
        density = np.zeros(len(points))
        for rows in chunks(len(points), POINTS_AT_A_TIME):
            density[rows] = self.bias_corrected_density(self.around(points[rows]), min_fill)
        return density

    def bias_corrected_density(self, found: Neighbourhoods, min_fill: float) -> Floats:
        """N_o / ((n - N_b) area) where the hull fills enough of its ball and N_b <= n / 2; else 0."""
        hulls, weight = found.hulls, self.sites[1]
        n = weight.sum()
        solid = np.flatnonzero(~hulls.flat & (hulls.area >= min_fill * np.pi * found.reach))
        # The boundary fixes are those on the two chains, which share their ends.
        start, length = hulls.lower.start[solid], hulls.lower.length[solid]
        shared = weight[hulls.lower.vertices[start]] + weight[hulls.lower.vertices[start + length - 1]]
        boundary = (hulls.lower.total(weight) + hulls.upper.total(weight))[solid] - shared
        solid, boundary = solid[boundary <= n / 2], boundary[boundary <= n / 2]
        density = np.zeros(len(hulls))
        inner = np.round(found.count[solid] - boundary, 6)  # sums of weights need not cancel exactly
        density[solid] = inner / ((n - boundary) * hulls.area[solid])
        return density

    def _rule(self, points: Points) -> Rule:
        if self.radius is not None:
            return Within.radius(self.radius, len(points))
        sites, weight = self.sites
        positions = min(self.positions, self.k, len(sites))
        if weight.max() * (positions - 1) < self.k:  # k fixes cannot be on fewer positions
            return Nearest(self.k)
        last = cKDTree(sites.xy, balanced_tree=False).query(points, [positions])[0][:, 0]
        return AtLeast(Nearest(self.k), Within(np.square(last) * (1 + 1e-12)))


@dataclass(frozen=True)
class LevelSets:
    """Each array has a value for each distinct position.

    A position's ball is the same at every threshold. So hulls only grow as it falls, and the sets nest.
    """

    xy: Points
    weight: Floats  # of its fixes
    density: Floats
    reach: Floats  # squared radius of its ball
    whole: Hulls  # of all the fixes in its ball
    of_kept: bool  # whether a hull has only the fixes that reach the threshold

    def polygon(self, threshold: float) -> MultiPolygon:
        hulls, steady = self.whole, np.flatnonzero(self._steady >= threshold)
        if len(roots := self._shrunk(threshold)):
            order = np.append(steady, len(hulls) + np.arange(len(roots)))
            hulls, steady = Hulls.joined([hulls, self._hulls(threshold, roots)], order), np.arange(len(order))
        return unite(hulls, steady[~hulls.flat[steady]])

    def thresholds(self, total: float) -> SearchedThresholds:
        """The rule for levels, of which 100 percent has the weight `total`."""
        return SearchedThresholds(self.density, self.weight, total, self._surely_held >= 0, self._held)

    @cached_property
    def _steady(self) -> Floats:
        """The highest threshold at which each hull is whole: its root and its vertices all reach it."""
        if not self.of_kept:
            return self.density
        at_site = np.full(len(self.whole.sites), self.density.min())  # a footprint's corners come last
        at_site[self.whole.root_sites] = self.density
        return np.minimum(self.density, self.whole.least(at_site, np.arange(len(self.whole))))

    @cached_property
    def _surely_held(self) -> Floats:
        """The highest threshold at which a whole hull with area holds each position; else -1."""
        own = np.where(self.whole.flat, -1, self._steady)  # a root is in its own hull
        order = np.argsort(-own)[: np.count_nonzero(own >= 0)]
        return np.maximum(own, np.append(own[order], -1)[first_holding(self.whole, order, self.xy, SURELY)])

    def _shrunk(self, threshold: float) -> Integers:
        """The roots that reach a threshold, but whose hulls have lost vertices."""
        return np.flatnonzero((self.density >= threshold) & (self._steady < threshold))

    def _held(self, threshold: float, among: Mask) -> Mask:
        """Which of some positions a level set holds. Only shrunk hulls near the doubtful ones are built."""
        held, roots = among & (self._surely_held >= threshold), self._shrunk(threshold)
        rest = np.flatnonzero(among & ~held)
        if not len(roots):
            return held
        tree = cKDTree(self.xy[rest], leafsize=32, balanced_tree=False, compact_nodes=False)
        nearest = tree.query(self.xy[roots], distance_upper_bound=np.sqrt(self.reach[roots].max()) * SLACK)[0]
        if len(roots := roots[np.square(nearest) <= self.reach[roots] * SLACK]):
            hulls = self._hulls(threshold, roots)
            solid = np.flatnonzero(~hulls.flat)
            held[roots[solid]] = True
            rest = rest[~held[rest]]
            held[rest] = first_holding(hulls, solid, self.xy[rest], SURELY) < len(solid)
        return held & among

    def _hulls(self, threshold: float, roots: Integers) -> Hulls:
        """The hulls of the positions that reach a threshold, in the balls of some roots."""
        kept = self.whole.root_sites[self.density >= threshold]
        return hulls_among(self.whole.sites, kept, self.xy[roots], Within(self.reach[roots]))


def _balls(sample: Sample, params: dict[str, Any]) -> Balls:
    return Balls(sample.xy, params.get("radius"), params.get("k", 0), DENSITY_POSITIONS, sample.weights)


def level_sets(sample: Sample, params: dict[str, Any]) -> LevelSets:
    """Estimate the density at each distinct position, and build the hull that it adds to the level sets."""
    balls, min_fill = _balls(sample, params), params.get("min_fill", MIN_FILL)
    sites, weight = balls.sites
    xy = sites.xy
    found = balls.around(xy)
    density, hulls = balls.bias_corrected_density(found, min_fill), found.hulls
    if "k" in params:
        found = Balls(sample.xy, None, params["support_k"], OUTLINE_POSITIONS, sample.weights).around(xy)
        hulls = with_footprints(found.hulls, found.hulls.flat)
    if not density.any():
        name = "k" if "k" in params else "radius"
        raise FitError(
            f"With {name}={params[name]:g} the density is zero at every fix: no hull has a fix "
            f"inside it and fills {min_fill:g} of its disc. Try another {name}, or leave it out."
        )
    return LevelSets(xy, weight, density, found.reach, hulls, params.get("hulls") != "all")


class LchEstimate(PlanarEstimate):
    """The density at x is N_o / ((n - N_b) |C|), for the hull C of the fixes near x.

    N_o of them are inside C and N_b on its boundary. Dividing by the hull's area, not the ball's, keeps
    it right at a hard edge. It is 0 where the hull is under `min_fill` of the ball, as at a lone nest.
    """

    method = "lch"
    integrates_to_one = False
    title = "Bias-corrected local convex hull (LCH)"

    def __init__(
        self, sample: Sample, params: dict[str, Any], chosen: dict[str, Statement], sets: LevelSets | None
    ) -> None:
        super().__init__(sample, params, chosen)
        self._balls, self._built = _balls(sample, params), sets
        self._min_fill = params.get("min_fill", MIN_FILL)
        self._cut = is_cut(params, self.support)

    def statement(self) -> Statement:
        fixed = "radius" in self.params
        form = "a fixed radius" if fixed else "the k nearest fixes in place of its fixed radius"
        return Statement(f"the bias-corrected local convex hull estimator ({AARON}) with {form}", (AARON,))

    def _refit(self, sample: Sample) -> Estimate:
        counts = {
            name: min(self.params[name], len(sample)) for name in ("k", "support_k") if name in self.params
        }
        return fit(sample, **self.params | counts)

    @cached_property
    def support_estimate(self) -> MultiPolygon:
        """The union of the hulls rooted at all the fixes, not cut to any support polygon."""
        return self._sets.polygon(0.0)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        sets = self._sets
        used = sets.density > 0
        wider = self.params["k"] / self.params["support_k"] if "k" in self.params else 1
        margin = 0 if self._cut else np.sqrt(sets.reach[used, None] * wider)
        low = np.min(sets.xy[used] - margin, axis=0)
        high = np.max(sets.xy[used] + margin, axis=0)
        support = np.reshape(self.support_estimate.bounds, (2, 2))
        return clip_bounds(np.minimum(low, support[0]), np.maximum(high, support[1]), self.support)

    def density_on(self, grid: Grid) -> Floats:
        """Exact on small grids; on large ones, interpolated where the density changes least."""
        wanted = np.ones(grid.shape, dtype=bool)
        if self._cut:
            wanted = paint_polygon(self.support_estimate, grid)
        if self.support is not None:
            wanted &= paint_polygon(self.support, grid)
        return self._sampled(grid, wanted)

    def percent_on(self, grid: Grid) -> Floats:
        """Exact at the `EXACT_LEVELS`. Between them it is the percent of the fixes at a higher density."""
        low, high = np.full(grid.shape, 100.0), np.full(grid.shape, 100.0)
        for step in reversed(range(len(EXACT_LEVELS))):
            inside = paint_polygon(self.isopleth(EXACT_LEVELS[step]), grid)
            low[inside], high[inside] = (
                (EXACT_LEVELS[step - 1] if step else 0) + 0.01,
                EXACT_LEVELS[step] - 0.01,
            )
        density = self._sampled(grid, low < 100)
        order = np.argsort(-self._sets.density)
        higher = np.append(0, self._sets.weight[order].cumsum())[
            np.searchsorted(-self._sets.density[order], -density)
        ]
        return np.clip(100 * higher / self.sample.size, low, high)

    @cached_property
    def _sets(self) -> LevelSets:
        return self._built or level_sets(self.sample, self.params)

    def _sampled(self, grid: Grid, wanted: Mask) -> Floats:
        sets, peaks = self._sets, np.zeros(grid.shape)
        cell = cells_at(grid, sets.xy)
        np.maximum.at(peaks.reshape(-1), cell[cell >= 0], sets.density[cell >= 0])
        # As many evaluations as take a third of the work of the fit, or a fraction of a second.
        neighbours = self.params.get("k") or np.median(sets.density * sets.reach) * np.pi * len(self.sample)
        budget = max(len(self.sample) // 3, int(2.5e7 / (neighbours + 200)), 2000)
        return sampled(lambda xy: self._balls.density(xy, self._min_fill), grid, wanted, peaks, budget)

    @cached_property
    def _thresholds(self) -> SearchedThresholds:
        return self._sets.thresholds(self.sample.size)

    def _level_set(self, threshold: float) -> MultiPolygon:
        polygon = self._sets.polygon(threshold) if threshold else self.support_estimate
        return clip_polygon(polygon, self.support)

    def _density(self, xy: Points) -> Floats:
        wanted = supported(xy, self.support) & supported(xy, self.support_estimate if self._cut else None)
        density = np.zeros(len(xy))
        density[wanted] = self._balls.density(xy[wanted], self._min_fill)
        return density
