"""Lengths that describe a set of fixes, and that neither far fixes nor dens can sway."""

import math

import numpy as np
from scipy.spatial import cKDTree

from .arrays import Floats, Mask, Points, first_at_position

PROBES = 2000  # fixes at which a distance is measured
MAX_FIXES = 20_000  # that are searched for neighbours
FAR_SHARE = 0.1  # at most this share of the fixes can be far
FAR_GAP = 3  # they are this many times as far from the median as any of the rest


def is_near(xy: Points) -> Mask:
    """Which fixes lie inside the first wide gap among the outermost distances from the median."""
    distance = np.hypot(*(xy - np.median(xy, axis=0)).T)
    outer = np.sort(distance)[-math.ceil(FAR_SHARE * len(xy)) - 1 :]
    for last in outer[:-1][outer[1:] > FAR_GAP * outer[:-1]]:
        near = distance <= last
        if np.ptp(xy[near], axis=0).any():
            return near
    return np.ones(len(xy), dtype=bool)


def without_far(xy: Points) -> Points:
    return xy[is_near(xy)]


def neighbour_radii(xy: Points) -> tuple[Floats, float]:
    """Ascending radii that hold about sqrt(n) other fixes, at evenly chosen fixes; and the share held."""
    searched = _thinned(xy, MAX_FIXES)
    k = max(2, round(len(searched) / len(xy) ** 0.5))
    tree = cKDTree(searched, balanced_tree=False)
    return np.sort(tree.query(_thinned(searched, PROBES), [k + 1])[0][:, 0]), k / len(searched)


def outer_spacing(radii: Floats) -> float:
    """The typical one of `neighbour_radii` in the thinly used part of the range.

    It is the mean over the sparsest 30 to 10 percent of the fixes, leaving aside those that repeat one
    position so often that the radius is zero. The sparsest 3 percent of all never count.
    """
    zero = float((radii == 0).mean())
    shares = np.minimum(zero + (1 - zero) * np.linspace(0.7, 0.9, 21), 0.97)
    picked = radii[(shares * (len(radii) - 1)).astype(int)]
    return float(np.exp(np.log(picked).mean())) if picked.all() else 0.0


def grain(xy: Points) -> float:
    """How close distinct positions come: the step, where coordinates were rounded. `xy` is sorted."""
    distinct = xy[first_at_position(xy)]
    tree = cKDTree(distinct, balanced_tree=False, compact_nodes=False)
    return float(np.quantile(tree.query(_thinned(distinct, PROBES), [2])[0], 0.25))


def _thinned(xy: Points, count: int) -> Points:
    return xy if len(xy) <= count else xy[((np.arange(count) + 0.5) * len(xy) / count).astype(int)]
