"""Slow, literal readings of the hull methods' definitions, and awkward fixes to try them on."""

import numpy as np
import shapely
from scipy.spatial.distance import cdist

ORIGIN = np.array([500_000.0, 4_000_000.0])
KINDS = ("cloud", "track", "rounded", "turned", "bent", "den", "line", "far")


def fixes(kind, n, seed=0):
    rng = np.random.default_rng(seed)
    xy = rng.normal(size=(n, 2)) * 300 + rng.integers(2, size=(n, 1)) * [900, 200]
    if kind == "track":
        xy = np.cumsum(np.cumsum(rng.normal(size=(n, 2)), axis=0) % 60 - 30, axis=0)
    if kind in ("rounded", "turned", "bent"):
        xy = np.round(xy, -2)
    if kind == "turned":  # fixes on a line only to within rounding
        xy = xy @ [[np.cos(0.4), np.sin(0.4)], [-np.sin(0.4), np.cos(0.4)]]
    if kind == "bent":  # as rounded degrees are, once projected
        xy = xy + 1e-8 * xy[:, ::-1] ** 2
    if kind == "den":
        xy[: n // 3] = xy[0]
    if kind == "line":
        xy[: n // 3] = [2000, 0] + rng.uniform(0, 500, (n // 3, 1)) * [1, seed % 3 * 0.7]
    if kind == "far":
        xy[:3] += 700_000
    return xy + ORIGIN


def neighbours(xy, roots, k=None, radius=None, a=None):
    """A row for each root: which fixes are its neighbours."""
    distances = cdist(roots, xy, "sqeuclidean")
    ascending = np.sort(distances, axis=1)
    if radius is not None:
        return distances <= radius**2
    if k is not None:
        return distances <= ascending[:, [k - 1]]
    return distances <= np.where(np.sqrt(ascending).cumsum(axis=1) <= a, ascending, 0).max(axis=1)[:, None]


def hulls_of(xy, members):
    return np.array([shapely.multipoints(xy[row, :2]).convex_hull for row in members])


def same_ground(first, second):
    return shapely.symmetric_difference(first, second).area <= 1e-8 * max(first.area, second.area)


def union(hulls):
    return shapely.union_all(hulls[shapely.area(hulls) > 1e-4])


def corrected_density(xy, points, min_fill=0.05, **rule):
    members, density = neighbours(xy, points, **rule), []
    for point, row, hull in zip(points, members, hulls_of(xy, members), strict=True):
        reach = rule.get("radius") or np.hypot(*(xy[row] - point).T).max()
        inner = shapely.contains_xy(hull, *xy[row].T).sum()
        boundary = row.sum() - inner
        usable = hull.area > 0 and hull.area >= min_fill * np.pi * reach**2 and boundary <= len(xy) / 2
        density.append(inner / ((len(xy) - boundary) * hull.area) if usable else 0.0)
    return np.array(density)
