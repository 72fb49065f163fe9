"""Overlap between animals or periods, by the indices of Fieberg and Kochanny (2005)."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon

from ...core.affinity import FittedGaussian, affinity_interval
from ...core.arrays import Floats, Mask, Points
from ...core.surfaces.polygons import as_multipolygon, holds, in_box, indexed
from ..geo.crs import Transform
from ..geo.planes import Plane
from ..ranges import Range, Study
from . import Row
from .pairs import Sides, rows_of_pairs
from .use_points import UsePoints

POINTS = 2**14  # for each range; the indices come out right to about 0.003
UNKNOWN = {"ba_low": math.nan, "ba_high": math.nan}


def overlap(study: Study, *, conditional: bool = False, all_pairs: bool = False) -> list[Row]:
    """The indices and the shared `geometry` (in the fixes' CRS, or None), for each ordered pair and level.

    Pairs have the animal or the period in common, unless `all_pairs`. With `conditional`, VI, BA, UDOI
    and Hellinger compare the use inside each level's isopleths, rescaled to 1, in place of all use.
    """
    rows = rows_of_pairs(study, all_pairs, _Compared, partial(_compare, conditional=conditional))
    known = {
        (each.group.id, each.group.period) for each in study.ranges if _has_interval(each) and not conditional
    }
    for row in (row for row in rows if "ba_low" not in row):  # those too far apart to be compared
        pair = {(row["id"], row.get("period")), (row["other_id"], row.get("other_per"))}
        row |= dict.fromkeys(UNKNOWN, 0.0) if pair <= known else UNKNOWN
    return rows


def shared_polygons(rows: Sequence[Row]) -> list[Row]:
    """The rows that have a shared polygon, each pair in one order only."""
    first: dict[Any, Row] = {}
    for row in rows:
        if row["geometry"] is not None:
            pair = frozenset([(row["id"], row.get("period")), (row["other_id"], row.get("other_per"))])
            first.setdefault((pair, row["level"]), row)
    return list(first.values())


class _Compared:
    """What is worked out once for a range, however many pairs it is in."""

    def __init__(self, range_: Range) -> None:
        self.range_, self.use = range_, UsePoints.of(range_, POINTS)
        self.polygons = [indexed(outline.polygon) for outline in range_.outlines]
        widest = range_.outlines[-1].polygon
        self.rim = shapely.get_coordinates(shapely.segmentize(widest, widest.length / 100 or 1))

    @cached_property
    def at_home(self) -> list[Mask]:
        """For each outline, which of its own points it holds."""
        return [holds(polygon, self.use.xy, is_indexed=True) for polygon in self.polygons]

    @cached_property
    def _axes(self) -> Points:
        """The centre of its movement model and the ends of two axes, in the fixes' CRS."""
        model = self.range_.estimate.sample.movement
        axes = np.linalg.cholesky(model.covariance).T
        return self.range_.plane.to_source(model.mean + np.vstack([[0, 0], axes]))

    def gaussian_in(self, plane: Plane) -> FittedGaussian:
        """Its movement model's, in any group's plane."""
        model, moved = self.range_.estimate.sample.movement, plane.to_metres(self._axes)
        axes = moved[1:] - moved[0]
        # The mean of an autocorrelated track gains one independent fix in two crossings.
        dof_mean = 1 + model.crossings / 2 if model.taus else model.crossings
        return FittedGaussian(moved[0], axes.T @ axes, dof_mean, model.dof_area)

    @cached_property
    def gaussian(self) -> FittedGaussian:
        return self.gaussian_in(self.range_.plane)


def _compare(a: _Compared, b: _Compared, conditional: bool) -> Sides | None:
    """The indices at each level, from a's side and from b's, unless the two lie apart.

    The integrals are sums over the points of both. Together those have the density f + g, so each weighs
    1 / (f + g): every term is bounded, and each range is resolved at its own scale.
    """
    b_in_a = b.use.placed_in(a.range_.plane)
    if not _boxes_meet(a.use.bounds, b_in_a.bounds):
        return None
    a_in_b = a.use.placed_in(b.range_.plane)
    # Only the points that may lie in the other's range can count.
    of_a, of_b = (
        np.flatnonzero(in_box(there.bounds, own.use.xy)) for own, there in ((a, b_in_a), (b, a_in_b))
    )
    a_xy, b_xy = a.use.xy.T.take(of_a, axis=1).T, b.use.xy.T.take(of_b, axis=1).T
    in_a, in_b = b_in_a.transform(b_xy), a_in_b.transform(a_xy)
    f = np.append(a.use.own_density[of_a], a.use.density(in_a))
    g = np.append(b.use.density(in_b), b.use.own_density[of_b])
    common = np.flatnonzero((f > 0) & (g > 0))
    f, g = f[common], g[common]
    weights = 1 / (POINTS * (f + g))
    whole = indices(f, g, weights, 1.0)
    interval = UNKNOWN if conditional else _affinity_interval(whole["ba"], a, b)
    from_a: list[Row] = []
    from_b: list[Row] = []
    shared = _shared(a, b, b_in_a.transform)
    for level, (one, other, (area, geometry)) in enumerate(zip(a.polygons, b.polygons, shared, strict=True)):
        b_visits, a_visits = holds(one, in_a, is_indexed=True), holds(other, in_b, is_indexed=True)
        if conditional:
            a_home, b_home = a.at_home[level], b.at_home[level]
            f_inside = f * np.append(a_home[of_a], b_visits)[common] / (a_home.mean() or 1)
            g_inside = g * np.append(a_visits, b_home[of_b])[common] / (b_home.mean() or 1)
            both = indices(f_inside, g_inside, weights, area)
        else:
            both = whole | {"udoi": area * whole["udoi"]}
        both |= interval
        for rows, polygon, visited in ((from_a, one, b_visits), (from_b, other, a_visits)):
            hr = min(1.0, area / polygon.area) if area else 0.0
            phr = np.count_nonzero(visited) / POINTS
            rows.append({"shared_km2": area / 1e6, "hr": hr, "phr": phr, **both, "geometry": geometry})
    return from_a, from_b


def _boxes_meet(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return all(one[axis] <= other[axis + 2] and other[axis] <= one[axis + 2] for axis in (0, 1))


def _affinity_interval(affinity: float, a: _Compared, b: _Compared) -> dict[str, float]:
    if not (_has_interval(a.range_) and _has_interval(b.range_)):
        return UNKNOWN
    ends = affinity_interval(affinity, a.gaussian, b.gaussian_in(a.range_.plane)) if affinity else (0.0, 0.0)
    return dict(zip(UNKNOWN, ends, strict=True))


def _has_interval(range_: Range) -> bool:
    """The interval is of the ranges in the long run, which the use observed does not estimate."""
    return range_.is_predictive and range_.fixes.is_track


def indices(f: Floats, g: Floats, weights: Floats, shared_area: float) -> dict[str, float]:
    """The indices of Fieberg and Kochanny (2005), from two densities at points with weights for integration.

    volume of intersection      VI = integral of min(f, g)
    Bhattacharyya's affinity    BA = integral of sqrt(f g)
    UD overlap index            UDOI = shared area * integral of f g
    Hellinger distance          sqrt(2 (1 - BA))
    """
    affinity = min(1.0, float((np.sqrt(f * g) * weights).sum()))
    return {
        "vi": min(1.0, float((np.minimum(f, g) * weights).sum())),
        "ba": affinity,
        "udoi": shared_area * float((f * g * weights).sum()),
        "hellinger": math.sqrt(2 * (1 - affinity)),
    }


def _shared(a: _Compared, b: _Compared, to_a: Transform) -> list[tuple[float, MultiPolygon | None]]:
    """At each level, the square metres in both isopleths, and that polygon in the fixes' CRS."""
    x, y = to_a(b.rim).T
    if not shapely.intersects(a.polygons[-1], shapely.box(x.min(), y.min(), x.max(), y.max())):
        return [(0.0, None)] * len(a.polygons)
    small, large = sorted((a.range_, b.range_), key=lambda range_: range_.outlines[-1].polygon.length)
    moved = [large.plane.polygon_from(small.plane, outline.polygon) for outline in small.outlines]
    shared = [
        as_multipolygon(each.polygon & other) for each, other in zip(large.outlines, moved, strict=True)
    ]
    present = [polygon for polygon in shared if not polygon.is_empty]
    geometries = iter(large.plane.polygons_to_source(present) if present else [])
    return [(polygon.area, None if polygon.is_empty else next(geometries)) for polygon in shared]
