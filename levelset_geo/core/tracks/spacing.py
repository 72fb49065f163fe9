"""Lengths and axes that describe a set of fixes, and that neither far fixes nor dens can sway."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Points, first_at_position

PROBES = 2000  # fixes at which a distance is measured
MAX_FIXES = 20_000  # that are searched for neighbours


@dataclass(frozen=True)
class Axes:
    """Coordinates in metres, with x along a direction of the map."""

    origin: Floats
    direction: Floats  # of length 1

    @classmethod
    def of(cls, xy: Points) -> "Axes":
        """Axes that turn with the map and rest on two fixes alone: the ends of the fixes' longest reach.

        The origin is midway between those, and x points to the end that is farther from the mean.
        """
        ends = [mean := xy.mean(axis=0)]
        for _ in range(3):
            ends.append(xy[np.einsum("ij,ij->i", offsets := xy - ends[-1], offsets).argmax()])
        start, end = sorted(ends[-2:], key=lambda each: math.dist(each, mean))
        return cls((start + end) / 2, (end - start) / math.dist(start, end))

    def from_map(self, xy: Points) -> Points:
        (x, y), (cos, sin) = (xy - self.origin).T, self.direction
        return np.column_stack([x * cos + y * sin, y * cos - x * sin])

    def to_map(self, xy: Points) -> Points:
        (x, y), (cos, sin) = xy.T, self.direction
        return self.origin + np.column_stack([x * cos - y * sin, y * cos + x * sin])


def neighbour_radii(xy: Points) -> tuple[Floats, float]:
    """Ascending radii that hold about sqrt(n) other fixes, at evenly chosen fixes; and the share held."""
    searched = thinned(xy, MAX_FIXES)
    k = max(2, round(len(searched) / len(xy) ** 0.5))
    tree = cKDTree(searched, balanced_tree=False)
    return np.sort(tree.query(thinned(searched, PROBES), [k + 1])[0][:, 0]), k / len(searched)


def outer_spacing(radii: Floats) -> float:
    """The typical one of `neighbour_radii` in the thinly used part of the range.

    It is the mean over the sparsest 30 to 10 percent of the fixes, leaving aside those that repeat one
    position so often that the radius is zero. The sparsest 3 percent of all never count.
    """
    zero = float((radii == 0).mean())
    shares = np.minimum(zero + (1 - zero) * np.linspace(0.7, 0.9, 21), 0.97)
    picked = radii[(shares * (len(radii) - 1)).astype(int)]
    return float(np.exp(np.log(picked).mean())) if picked.all() else 0.0


def coordinate_precision(xy: Points) -> float:
    """How close distinct positions come: the step, where coordinates were rounded. `xy` is sorted."""
    distinct = xy[first_at_position(xy)]
    tree = cKDTree(distinct, balanced_tree=False, compact_nodes=False)
    return float(np.quantile(tree.query(thinned(distinct, PROBES), [2])[0], 0.25))


def thinned(xy: Points, count: int) -> Points:
    return xy if len(xy) <= count else xy[((np.arange(count) + 0.5) * len(xy) / count).astype(int)]
