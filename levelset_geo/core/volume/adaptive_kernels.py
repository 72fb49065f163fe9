"""The default `lch` in three dimensions: local counts over the space that local convex hulls enclose.

Aaron divides a count by the volume of a hull, not of its ball, which keeps it right at a hard surface. Here
the hulls are built once, at just enough fixes to cover the rest, and their union stands for each of them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import softmax

from ...references import AARON, Statement
from ..arrays import Floats, Integers, Mask, Points, product
from ..estimate import Selection
from ..hulls.search import batches
from ..surfaces.thresholds import RankedThresholds
from ..tracks.blocks import folds
from ..tracks.sample import Sample
from ..tracks.spacing import thinned
from ..work import checkpoint, in_parallel, thread_count
from .estimate import Volume
from .frame import MOST_FIXES, Frame, best_stretch, spread_rounded_heights
from .hulls import Hull
from .lattice import Lattice
from .limits import Limits

MOST_SEARCHED = 3000  # fixes, among which the neighbours that set a kernel's width are sought
NARROWEST, WIDEST = 1e-3, 2.0  # radii of neighbours, as multiples of the 95th percentile
BANDWIDTH_FACTOR = 0.6  # of a kernel at a smoothing of 1, in radii of neighbours
BANDWIDTH_RATIO = math.sqrt(2)  # between the widths at which kernels are summed
SMOOTHINGS = BANDWIDTH_RATIO ** (
    3 * np.arange(-1.0, 3)
)  # the candidates; each widens the kernels by one step
BLOCKS, FOLDS = 8, 2  # blocks of time are dealt to the folds in turn
MOST_BOXES_SCORED = 150_000  # boxes; with more, the candidates are scored on boxes twice as large
SCORED_LEVELS = (45, 97)  # the levels between which level sets are scored
SOFTMAX_SCALE = 2.0  # how sharply the weights of the candidates follow their scores
HULL_FIXES = 0.5  # times n^0.6
FEWEST_IN_HULL = 60  # in space, most of fewer fixes are vertices, and their hull leaves out much of the use
COVERED_SHARE = 0.2  # of a hull's fixes, the nearest to its root, need no hull of their own
OUTERMOST_SHARE = 0.2  # of a hull's fixes; the depth that they fill behind a face shows how soft it is
WIDENING, MOST_WIDENING = 1.3, 0.5  # in radii: times the square of that depth, and at most
LEAST_FILL = 0.15  # of a kernel that counts as in the hulls, as Aaron's A; else a lone fix would be a peak
TOUCHING_DISTANCE = 0.25  # in radii; a hull reaches a floor or a ceiling from its fixes that are this near
BATCH_FIXES = 200_000  # in the hulls that threads are given at a time
BY_HELD_OUT = Statement("chosen on held-out fixes")


class AdaptiveKernelVolume(Volume):
    method = "lch"
    form = "local kernels"
    title = "Local kernels with hull edges"
    words = Statement(
        f"adaptive Gaussian kernels, corrected within the union of local convex hulls (after {AARON})",
        (AARON,),
    )


def fit(sample: Sample, limits: Limits, given: dict[str, Any]) -> Volume:
    """A sample-point adaptive kernel estimate, with a boundary correction after Aaron (2021).

        f(x) is proportional to sum_i w_i K(x - X_i; h_i) / (the share of that kernel at x that lies in U)

    U is the union of local convex hulls, and the bandwidth h_i follows the distance from X_i to its
    neighbours. A multiplicative bias correction follows. The smoothing is chosen by cross-validation on
    blocks of time.
    """
    spread = spread_rounded_heights(sample, limits)
    frame = Frame.of(spread, given)
    placed = frame.placed(spread)
    radii = _radii(placed)
    lattice = Lattice.around(frame, limits, placed.xy, radii, 0.25)
    enclosed = _enclosed(lattice, placed.xy) | (lattice.count(placed) > 0)
    usable, widths, shape = lattice.volumes * enclosed, BANDWIDTH_FACTOR * radii, _shape(placed)
    kernels = _Kernels(lattice, usable, placed.xy, widths, shape)
    chosen, selections = {}, []
    if (smoothing := given.get("smoothing")) is None:
        rough = (
            _Kernels(*lattice.halved(usable), placed.xy, widths, shape)
            if usable.size > MOST_BOXES_SCORED
            else kernels
        )
        scores = _cross_validation_scores(rough, placed)
        smoothing = round(
            float(np.exp(softmax(SOFTMAX_SCALE * math.sqrt(placed.size) * scores) @ np.log(SMOOTHINGS))), 2
        )
        chosen["smoothing"] = smoothing, BY_HELD_OUT
        selections.append(Selection("smoothing", SMOOTHINGS, smoothing, {"score": scores}))
    densities = np.zeros(lattice.shape)
    densities[kernels.used] = kernels.density(placed.counts, smoothing)
    return AdaptiveKernelVolume(sample, lattice, densities, given, chosen, tuple(selections), spread.xyz)


def _radii(placed: Sample) -> Floats:
    """At each fix, the radius that holds about sqrt(n) fixes."""
    searched = thinned(placed.evened().xy, MOST_SEARCHED)
    k = max(3, round(len(searched) / math.sqrt(placed.size)))
    radii = cKDTree(searched).query(placed.xy, [k + 1], workers=thread_count())[0][:, 0]
    usual = np.quantile(radii[radii > 0], 0.95) if radii.any() else np.ptp(placed.xy, axis=0).max()
    return radii.clip(NARROWEST * usual, WIDEST * usual)


def _shape(placed: Sample) -> Floats:
    """A kernel's relative width along each axis: it is longer along a long range."""
    powers = (-0.5, 0.5, 0.0)
    return best_stretch(thinned(placed.evened().xy, MOST_FIXES), powers) ** -np.array(powers)


def _enclosed(lattice: Lattice, points: Points) -> Mask:
    """The boxes in the union of the hulls of each root's nearest distinct positions."""
    sites = np.unique(points, axis=0)
    on_limit, inside = _on_nearest_limit(lattice, sites), np.zeros(lattice.shape, bool)
    gaps = np.abs(on_limit[:, 2] - sites[:, 2])

    def paint(neighbours: tuple[Integers, float]) -> None:
        near, radius = neighbours
        fixes, touching = sites.take(near, 0), near[gaps.take(near) < TOUCHING_DISTANCE * radius]
        if hull := Hull.of(fixes[0], np.vstack([fixes, on_limit[touching]]), joggled=True):
            _widened(hull, fixes).paint(lattice, inside)

    for batch in batches(_covering_neighbours(sites), lambda each: len(each[0]), BATCH_FIXES):
        in_parallel(paint, batch, share=0.01)
    return inside


def _covering_neighbours(sites: Points) -> Iterator[tuple[Integers, float]]:
    """For just enough roots to cover the rest: the root and its nearest sites, and the radius of those."""
    k = min(len(sites), max(FEWEST_IN_HULL, round(HULL_FIXES * len(sites) ** 0.6)))
    tree, covered = cKDTree(sites), np.zeros(len(sites), bool)
    reach = WIDEST * np.quantile(tree.query(thinned(sites, 500), [k])[0], 0.95)  # no hull to a far fix
    loneliness = tree.query(sites, [min(k, 4)], workers=thread_count())[0][:, 0]
    # The loneliest fixes come first, since they lie on the outline.
    for root in np.argsort(-loneliness, kind="stable").tolist():
        if not covered[root]:
            checkpoint()
            distances, near = tree.query(sites[root], k)
            near = near[distances <= reach]
            covered[near[: round(COVERED_SHARE * k)]] = True
            yield near, distances[len(near) - 1]


def _widened(hull: Hull, fixes: Points) -> Hull:
    """Move each face out: slightly where the fixes crowd against it, and far where they thin out."""
    rank, inward = round(OUTERMOST_SHARE * len(fixes)), product(-hull.faces[:, :3], (fixes - hull.root).T)
    inward.partition(rank)
    depths = (inward[:, rank] - hull.faces[:, 3]) / hull.radius
    outward = hull.radius * np.minimum(WIDENING * depths**2, MOST_WIDENING)
    faces = hull.faces - outward[:, None] * [0, 0, 0, 1]
    return replace(hull, faces=faces, radius=hull.radius + outward.max())


def _on_nearest_limit(lattice: Lattice, points: Points) -> Points:
    xyz = lattice.frame.to_map(points)
    floor, ceiling = lattice.limits.at(xyz[:, :2])
    nearest = np.where(xyz[:, 2] - floor < ceiling - xyz[:, 2], floor, ceiling)
    return np.column_stack([points[:, :2], nearest * lattice.frame.z_scale])


class _Kernels:
    """Each fix's kernel, over the share of it that falls in the `usable` volume of the boxes."""

    def __init__(
        self, lattice: Lattice, usable: Floats, points: Points, widths: Floats, shape: Floats
    ) -> None:
        self.lattice, self.boxes, self.used = lattice, lattice.boxes(points), usable > 0
        self._usable, self.usable = usable, usable[self.used]
        self._unit = np.median(widths) * shape
        self._steps = np.log(widths / np.median(widths)) / math.log(BANDWIDTH_RATIO)
        self._places = (self.used.cumsum() - 1)[self.boxes].clip(0)  # of the fixes, among the used boxes
        self._reached: dict[int, Floats] = {}

    def density(self, weights: Floats, smoothing: float) -> Floats:
        """In the used boxes. A second pass, with the weights divided by the first, reduces its bias."""
        first = self._summed(weights, smoothing)
        first *= self._summed(weights / first[self._places].clip(1e-9 * np.median(first) + 1e-300), smoothing)
        return first / (first * self.usable).sum()

    def _summed(self, weights: Floats, smoothing: float) -> Floats:
        """A fix is shared between the two bandwidths beside its own."""
        steps, total = self._steps + math.log(smoothing, BANDWIDTH_RATIO) / 3, np.zeros(len(self.usable))
        for step in range(math.floor(steps.min()), math.ceil(steps.max()) + 1):
            counts = self.lattice.counted(self.boxes, weights * (1 - np.abs(steps - step)).clip(0))
            if step not in self._reached:
                self._reached[step] = np.maximum(self._smoothed(self._usable, step), LEAST_FILL * self.usable)
            total += self._smoothed(counts, step) / self._reached[step]
        return total

    def _smoothed(self, masses: Floats, step: int) -> Floats:
        return self.lattice.smoothed(masses, self._unit * BANDWIDTH_RATIO**step)[self.used]


def _cross_validation_scores(kernels: _Kernels, placed: Sample) -> Floats:
    """For each candidate, the excess mass P(L) - t volume(L) of its level sets L, integrated over log t."""
    fold = folds(placed, BLOCKS) % FOLDS

    def score(held_out: int) -> Floats:
        held = kernels.lattice.counted(kernels.boxes, placed.counts * (fold == held_out))[kernels.used]
        densities = [kernels.density(placed.counts * (fold != held_out), each) for each in SMOOTHINGS]
        high, low = map(RankedThresholds.of(densities[1], densities[1] * kernels.usable).at, SCORED_LEVELS)
        clipped = np.clip(densities, low, high)
        return (np.log(clipped / low) * (held / (held.sum() or 1)) - (clipped - low) * kernels.usable).sum(
            axis=1
        )

    return np.mean(in_parallel(score, range(FOLDS)), axis=0)
