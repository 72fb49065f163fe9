"""Aaron's bias-corrected local convex hull estimator, as published, for d = 3."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...errors import FitError, InputError
from ...references import AARON, Statement
from ..arrays import Floats, Mask, Points
from ..estimators.lch import MIN_FILL, complete_parameters, is_cut
from ..surfaces.thresholds import SearchedThresholds
from ..tracks.sample import Sample
from ..work import chunks, in_parallel, thread_count
from .body import Body
from .estimate import Volume
from .frame import Frame
from .hulls import ON_FACE, Balls, Hull, in_union
from .lattice import Lattice
from .limits import Limits

MOST_NEIGHBOURS = 5e7  # over all balls; a few minutes' work at most
TASK_BALLS = 256


def fit(sample: Sample, limits: Limits, given: dict[str, Any]) -> Volume:
    params, rules = complete_parameters(given, sample.size)
    if max(params.get("k", 0), params.get("support_k", 0)) > len(sample):
        raise FitError(f"k is more than the {len(sample):,} fixes; give a smaller one, or leave it out.")
    chosen = {name: (params[name], rule) for name, rule in rules.items()}
    hulls = LocalHulls(sample, Frame.of(sample, given), params)
    if hulls.mean_neighbours() > MOST_NEIGHBOURS / len(sample):
        raise InputError("Each fix has too many neighbours. Give a smaller radius or k, or omit both.")
    hulls.fit()
    if not hulls.at_fixes.any():
        raise FitError("The density is zero at every fix. Try another radius or k, or leave it out.")

    lattice = Lattice.around(
        hulls.frame, limits, hulls.points, hulls.reach.clip(1e-3 * hulls.reach.max()), 0.01
    )
    boxes, densities = hulls.above(lattice, 0).inside, np.zeros(lattice.shape)
    densities[boxes] = hulls.at_fixes[hulls.tree.query(lattice.centres_of(boxes), workers=thread_count())[1]]
    return LchVolume(sample, lattice, densities, given, chosen, hulls=hulls)


class LocalHulls:
    """The fixes in the frame, the density at each, and the hulls of their balls."""

    def __init__(self, sample: Sample, frame: Frame, params: dict[str, Any]) -> None:
        self.params, self.frame = params, frame
        self.points, self.weights = frame.from_map(sample.xyz), sample.counts
        self.tree = cKDTree(self.points)
        self.reach = self._radii(self.points, "support_k")

    def fit(self) -> None:
        """Estimate the density at each fix. This is the long step, and level sets need it."""
        self.at_fixes = self.density(self.points)

    def mean_neighbours(self) -> float:
        """The fixes in a ball, judged from about 200 of them."""
        probes = self.points[:: 1 + len(self.points) // 200]
        return float(self.tree.query_ball_point(probes, self._radii(probes, "k"), return_length=True).mean())

    def density(self, points: Points) -> Floats:
        density, n = np.zeros(len(points)), self.weights.sum()
        least = self.params.get("min_fill", MIN_FILL) * 4 / 3 * math.pi

        def correct(rows: slice) -> None:
            radii = self._radii(points[rows], "k")
            balls = self.tree.query_ball_point(points[rows], radii)
            for row, radius, ball in zip(range(rows.start, rows.stop), radii, balls, strict=True):
                near = np.array(ball, np.intp)
                fixes, weights = self.points.take(near, 0), self.weights.take(near)
                if (hull := Hull.of(points[row], fixes)) and hull.volume >= least * radius**3:
                    inner = hull.beyond(fixes) < -ON_FACE
                    if (boundary := weights[~inner].sum()) <= n / 2:
                        density[row] = weights[inner].sum() / ((n - boundary) * hull.volume)

        in_parallel(correct, chunks(len(points), TASK_BALLS))
        return density * self.frame.z_scale

    def above(self, lattice: Lattice, threshold: float) -> Body:
        inside = lattice.volumes > 0
        inside[inside] = self.held(lattice.centres_of(inside), threshold)
        return Body.above(lattice, inside, 0.5)

    def held(self, points: Points, threshold: float) -> Mask:
        """Which points of the frame lie in a level set, exactly."""
        balls = Balls(self.points, self.reach)[self.at_fixes >= threshold]
        return in_union(balls, self.points if self.params.get("hulls") == "all" else balls.roots, points)

    def held_among(self, threshold: float, among: Mask) -> Mask:
        held = among.copy()
        held[among] = self.held(self.points[among], threshold)
        return held

    def _radii(self, points: Points, count: str) -> Floats:
        if "radius" in self.params:
            return np.full(len(points), self.params["radius"])
        return self.tree.query(points, [self.params[count]], workers=thread_count())[0][:, 0] * (1 + 1e-12)


class LchVolume(Volume):
    """The density at x is N_o / ((n - N_b) |C|), for the hull C of the fixes in the ball about x.

    A level set unites, for each fix that reaches the threshold, the hull of such fixes in its ball. Its
    volume is measured on the lattice, where each box of the support has the density of its nearest fix.
    """

    method = "lch"
    integrates_to_one = False
    title = "Bias-corrected local convex hull (LCH)"
    words = Statement(f"the bias-corrected local convex hull estimator ({AARON})", (AARON,))

    def __init__(self, *fitted: Any, hulls: LocalHulls) -> None:
        super().__init__(*fitted)
        self._hulls = hulls

    def above(self, threshold: float) -> Body:
        return self._hulls.above(self.lattice, threshold)

    def held(self, points: Points, threshold: float) -> Mask:
        """Which points of the frame lie in a level set, exactly."""
        return self._hulls.held(points, threshold)

    def holds_fixes(self, threshold: float, body: Body) -> Mask:
        return self.held(self._hulls.points, threshold)

    @cached_property
    def _thresholds(self) -> SearchedThresholds:
        hulls = self._hulls
        holdable = hulls.held(hulls.points, 0)
        return SearchedThresholds(hulls.at_fixes, hulls.weights, self.sample.size, holdable, hulls.held_among)

    def _density(self, xy: Points) -> Floats:
        points, wanted = self._hulls.frame.from_map(xy), self.lattice.limits.allow(xy)
        if is_cut(self.params, self.support) and len(xy):
            wanted &= self.held(points, 0)
        density = np.zeros(len(xy))
        density[wanted] = self._hulls.density(points[wanted])
        return density
