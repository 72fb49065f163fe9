"""Aaron's level sets: the fixes whose density reaches a threshold, and the hulls that they root."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree
from shapely import MultiPolygon

from ..arrays import Floats, Integers, Mask, Points
from ..hulls.building import local_hulls
from ..hulls.cover import SURELY, first_holding
from ..hulls.neighbours import SLACK, Within
from ..hulls.shapes import Hulls, flat_area
from ..hulls.union import unite
from ..work import stage


@dataclass(frozen=True)
class LevelSets:
    """Each array has a value for each distinct position.

    A position's ball is the same at every threshold. So hulls only grow as it falls, and the sets nest.
    """

    xy: Points
    weight: Integers  # its fixes that count toward a level
    density: Floats
    reach: Floats  # squared radius of its ball
    whole: Hulls  # of all the fixes in its ball
    of_kept: bool  # whether a hull has only the fixes that reach the threshold

    def polygon(self, threshold: float) -> MultiPolygon:
        with stage(0, 0.7):
            hulls, which = self._hulls(threshold, np.flatnonzero(self.density >= threshold))
        with stage(0.7, 1):
            return unite(hulls, which)

    def highest_holding(self, needed: int) -> float:
        """The highest threshold whose level set holds `needed` fixes, or as many as any does."""
        unsure = self._holdable.copy()
        needed = min(needed, self.weight[unsure].sum())
        negated, step = np.unique(-self.density, return_inverse=True)
        thresholds, kept = np.abs(negated), np.cumsum(np.bincount(step, self.weight))  # from the highest

        # Narrow a bracket. Only the fixes held at its one end and not at the other are tested again.
        low, high, held_low, held_high = -1, len(thresholds) - 1, 0, self.weight[unsure].sum()
        done = 0.0
        while high - low > 1:
            # Guess by interpolation, taking the fixes held to grow as those kept do.
            share = (needed - 0.5 - held_low) / (held_high - held_low)
            kept_low = kept[low] if low >= 0 else 0
            guess = np.searchsorted(kept, kept_low + np.clip(share, 0.05, 0.95) * (kept[high] - kept_low))
            middle = int(np.clip(guess, low + 1, high - 1))
            with stage(done, done := done + (1 - done) / 3):
                held = self._held(thresholds[middle], unsure)
            total = held_low + self.weight[held].sum()
            if total >= needed:
                high, held_high, unsure = middle, total, held
            else:
                low, held_low, unsure = middle, total, unsure & ~held
        return float(thresholds[high])

    @cached_property
    def _holdable(self) -> Mask:
        """The positions that count and are in some hull with area."""
        holdable = ~self.whole.flat
        solid = np.flatnonzero(holdable)
        holdable[~holdable] = first_holding(self.whole, solid, self.xy[~holdable], SURELY) < len(solid)
        return holdable & (self.weight > 0)

    def _held(self, threshold: float, among: Mask) -> Mask:
        """Which of some positions a level set holds, from the hulls near them alone."""
        roots, held = np.flatnonzero(self.density >= threshold), np.zeros_like(among)
        held[self._with_area(roots, roots[among[roots]])] = True  # a root is in its own hull
        rest = np.flatnonzero(among & ~held)
        tree = cKDTree(self.xy[rest], balanced_tree=False)
        nearest = tree.query(self.xy[roots], distance_upper_bound=np.sqrt(self.reach.max()) * SLACK)[0]
        hulls, which = self._hulls(threshold, roots[np.square(nearest) <= self.reach[roots] * SLACK])
        held[rest] = first_holding(hulls, which, self.xy[rest], SURELY) < len(which)
        return held

    def _with_area(self, kept: Integers, roots: Integers) -> Integers:
        """The roots whose hull surely has area, since a triangle to two of the nearest kept positions has."""
        tree = cKDTree(self.xy[kept], balanced_tree=False)
        distances, nearest = tree.query(self.xy[roots], [2, 4, 6, 8])
        within = np.square(distances) * SLACK <= self.reach[roots, None]
        x, y = (self.xy[kept.take(nearest, mode="clip")] - self.xy[roots, None]).T * within.T
        largest = (x * y[:, None] - y * x[:, None]).max(axis=(0, 1)) / 2
        return roots[largest > flat_area(self.reach[roots]) * SLACK]

    def _hulls(self, threshold: float, roots: Integers) -> tuple[Hulls, Integers]:
        """Some hulls, and which of them are those with area that belong to the roots."""
        kept = self.density >= threshold
        if not self.of_kept or kept.all() or not len(roots):
            return self.whole, roots[~self.whole.flat[roots]]
        hulls = local_hulls(self.xy[kept], self.xy[roots], Within(self.reach[roots])).hulls
        return hulls, np.flatnonzero(~hulls.flat)
