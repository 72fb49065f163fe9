"""Aaron's bias-corrected local convex hull estimator, as published, for d = 3."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...errors import FitError, InputError
from ...references import AARON, Statement
from ..arrays import Floats, Mask, Points
from ..estimators.lch import MIN_FILL, completed
from ..surfaces.thresholds import SearchedThresholds
from ..tracks.sample import Sample
from ..work import checkpoint, chunks, in_parallel
from .body import Body
from .estimate import Volume
from .frame import Frame
from .hulls import ON_FACE, Hull, in_hull, unpainted
from .lattice import Lattice
from .limits import Limits

MOST_NEIGHBOURS = 5e7  # over all balls; about five minutes' work
TASK_BALLS = 256


def fit(sample: Sample, limits: Limits, given: dict[str, Any]) -> Volume:
    params, rules = completed(given, sample.size)
    if max(params.get("k", 0), params.get("support_k", 0)) > len(sample):
        raise FitError(f"k is more than the {len(sample):,} fixes; give a smaller one, or leave it out.")
    chosen = {name: (params[name], rule) for name, rule in rules.items()}
    return PublishedVolume(sample, limits, params, given, chosen)


class PublishedVolume(Volume):
    """The density at x is N_o / ((n - N_b) |C|), for the hull C of the fixes in the ball about x.

    A level set unites, for each fix that reaches the threshold, the hull of such fixes in its ball. Its
    volume is measured on the lattice, where each box of the support has the density of its nearest fix.
    """

    method = "lch"
    integrates_to_one = False
    title = "Bias-corrected local convex hull (LCH)"
    words = Statement(f"the bias-corrected local convex hull estimator ({AARON})", (AARON,))

    def __init__(
        self, sample: Sample, limits: Limits, params: dict[str, Any], given: dict[str, Any], chosen: Any
    ) -> None:
        self.params, self._frame = params, Frame.of(sample, given)
        self._points, self._weights = self._frame.from_map(sample.xyz), sample.counts
        self._tree = cKDTree(self._points)
        self._reach = self._radii(self._points, "support_k")
        probes = self._points[:: 1 + len(sample) // 200]
        if self._tree.query_ball_point(probes, self._radii(probes, "k"), return_length=True).mean() > (
            MOST_NEIGHBOURS / len(sample)
        ):
            raise InputError("The balls hold too many fixes. Give a smaller radius or k, or leave it out.")
        self._at_fixes = self._corrected(self._points)
        if not self._at_fixes.any():
            raise FitError("The density is zero at every fix. Try another radius or k, or leave it out.")
        self._densest = np.argsort(-self._at_fixes, kind="stable")
        sizes = self._reach.clip(1e-3 * self._reach.max())
        self.lattice = lattice = Lattice.around(self._frame, limits, self._points, sizes, 0.01)
        boxes = self.above(0).inside.nonzero()
        centres = np.column_stack([each[at] for each, at in zip(lattice.centres, boxes, strict=True)])
        densities = np.zeros(lattice.shape)
        densities[boxes] = self._at_fixes[self._tree.query(centres)[1]]
        super().__init__(sample, lattice, densities, given, chosen)

    def _radii(self, points: Points, count: str) -> Floats:
        if "radius" in self.params:
            return np.full(len(points), self.params["radius"])
        return self._tree.query(points, [self.params[count]])[0][:, 0] * (1 + 1e-12)

    def _corrected(self, points: Points) -> Floats:
        density, n = np.zeros(len(points)), self._weights.sum()
        least = self.params.get("min_fill", MIN_FILL) * 4 / 3 * math.pi

        def correct(rows: slice) -> None:
            radii = self._radii(points[rows], "k")
            balls = self._tree.query_ball_point(points[rows], radii)
            for row, radius, ball in zip(range(rows.start, rows.stop), radii, balls, strict=True):
                near = np.array(ball, np.intp)
                fixes, weights = self._points.take(near, 0), self._weights.take(near)
                if (hull := Hull.of(points[row], fixes)) and hull.volume >= least * radius**3:
                    inner = hull.beyond(fixes) < -ON_FACE
                    if (boundary := weights[~inner].sum()) <= n / 2:
                        density[row] = weights[inner].sum() / ((n - boundary) * hull.volume)

        in_parallel(correct, chunks(len(points), TASK_BALLS))
        return density * self._frame.z_scale

    def _members(self, root: int, kept: Mask) -> Points:
        """The fixes of a root's hull."""
        near = np.array(self._tree.query_ball_point(self._points[root], self._reach[root]))
        return self._points.take(near if self.params.get("hulls") == "all" else near[kept[near]], 0)

    def _roots(self, kept: Mask) -> Iterator[int]:
        """From the densest: their hulls are the fullest, and leave the others less to do."""
        for root in self._densest[kept[self._densest]].tolist():
            checkpoint()
            yield root

    def above(self, threshold: float) -> Body:
        kept, inside = self._at_fixes >= threshold, np.zeros(self.lattice.shape, bool)
        for root in self._roots(kept):
            block, boxes, centres = unpainted(self.lattice, inside, self._points[root], self._reach[root])
            if len(centres) and (hull := Hull.of(self._points[root], self._members(root, kept))):
                inside[block][boxes] = hull.beyond(centres) <= ON_FACE
        return Body.above(self.lattice, inside & (self.lattice.volumes > 0), 0.5)

    def held(self, points: Points, threshold: float) -> Mask:
        """Which points of the frame lie in a level set, exactly."""
        kept, inside = self._at_fixes >= threshold, np.zeros(len(points), bool)
        tree, near_some = cKDTree(points), kept.copy()
        near_some[kept] = tree.query(self._points[kept])[0] <= self._reach[kept]
        for root in self._roots(near_some):
            near = np.array(tree.query_ball_point(self._points[root], self._reach[root]), np.intp)
            if len(near := near[~inside[near]]):
                inside[near] = in_hull(self._points[root], self._members(root, kept), points[near])
        return inside

    def holds_fixes(self, threshold: float, body: Body) -> Mask:
        return self.held(self._points, threshold)

    @cached_property
    def _thresholds(self) -> SearchedThresholds:
        holdable = self.held(self._points, 0)
        return SearchedThresholds(self._at_fixes, self._weights, self.sample.size, holdable, self._held_among)

    def _held_among(self, threshold: float, among: Mask) -> Mask:
        held = among.copy()
        held[among] = self.held(self._points[among], threshold)
        return held

    def _density(self, xy: Points) -> Floats:
        limits, points = self.lattice.limits, self._frame.from_map(xy)
        wanted = limits.allow(xy)
        if self.params.get("cut", "estimated" if limits.support is None else "none") == "estimated" and len(
            xy
        ):
            wanted &= self.held(points, 0)
        density = np.zeros(len(xy))
        density[wanted] = self._corrected(points[wanted])
        return density
