"""Overlap between animals or periods, by the indices of Fieberg and Kochanny (2005)."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon

from ...core.affinity import FittedGaussian, affinity_interval
from ...core.arrays import Floats
from ...core.surfaces.polygons import as_multipolygon, holds
from ...core.work import advance
from ..geo.crs import Transform
from ..geo.planes import Plane
from ..ranges import Range, Study
from . import Row
from .pairs import Pair, rows_of_pairs
from .use_points import UsePoints

POINTS = 2**14  # for each range; the indices come out right to about 0.003
UNKNOWN = {"ba_low": math.nan, "ba_high": math.nan}


def overlap(study: Study, *, conditional: bool = False, all_pairs: bool = False) -> list[Row]:
    """The indices and the shared `geometry` (in the fixes' CRS, or None), for each ordered pair and level.

    Pairs have the animal or the period in common, unless `all_pairs`. With `conditional`, VI, BA, UDOI
    and Hellinger compare the use inside each level's isopleths, rescaled to 1, in place of all use.
    """
    rows = rows_of_pairs(study, all_pairs, partial(_compare_pairs, conditional=conditional))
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


def _compare_pairs(
    ranges: dict[int, Range], pairs: list[Pair], conditional: bool
) -> Iterator[tuple[list[Row], list[Row]]]:
    """Only the points of the first ones, and of one second one, are held at a time."""
    uses, firsts = dict[int, UsePoints](), {i for i, _ in pairs}
    for done, (i, j) in enumerate(pairs):
        advance(1 / (len(pairs) - done))
        if j not in uses:
            uses = {at: use for at, use in uses.items() if at in firsts}
        uses |= {at: UsePoints.of(ranges[at], POINTS) for at in (i, j) if at not in uses}
        yield _compare(uses[i], uses[j], conditional)


def _compare(a: UsePoints, b: UsePoints, conditional: bool) -> tuple[list[Row], list[Row]]:
    """The indices at each level, from a's side and from b's.

    The integrals are sums over the points of both. Together those have the density f + g, so each weighs
    1 / (f + g): every term is bounded, and each range is resolved at its own scale.
    """
    to_a, to_b = b.transform_to(a.range_.plane), a.transform_to(b.range_.plane)
    in_a, in_b = to_a(b.xy), to_b(a.xy)
    f, g = np.append(a.own_density, a.density(in_a)), np.append(b.density(in_b), b.own_density)
    common = np.flatnonzero((f > 0) & (g > 0))
    f, g = f[common], g[common]
    weights = 1 / (POINTS * (f + g))
    whole = indices(f, g, weights, 1.0)
    interval = UNKNOWN if conditional else _affinity_interval(whole["ba"], a.range_, b.range_)
    from_a: list[Row] = []
    from_b: list[Row] = []
    outlines = (a.range_.outlines, b.range_.outlines, _shared(a.range_, b.range_, to_a))
    for one, other, (area, geometry) in zip(*outlines, strict=True):
        b_visits, a_visits = holds(one.polygon, in_a), holds(other.polygon, in_b)
        if conditional:
            a_home, b_home = holds(one.polygon, a.xy), holds(other.polygon, b.xy)
            f_inside = f * np.append(a_home, b_visits)[common] / (a_home.mean() or 1)
            g_inside = g * np.append(a_visits, b_home)[common] / (b_home.mean() or 1)
            both = indices(f_inside, g_inside, weights, area)
        else:
            both = whole | {"udoi": area * whole["udoi"]}
        both |= interval
        for rows, outline, visited in ((from_a, one, b_visits), (from_b, other, a_visits)):
            hr = min(1.0, area / outline.polygon.area) if area else 0.0
            phr = np.count_nonzero(visited) / POINTS
            rows.append({"shared_km2": area / 1e6, "hr": hr, "phr": phr, **both, "geometry": geometry})
    return from_a, from_b


def _affinity_interval(affinity: float, a: Range, b: Range) -> dict[str, float]:
    if not (_has_interval(a) and _has_interval(b)):
        return UNKNOWN
    ends = (
        affinity_interval(affinity, _gaussian(a, a.plane), _gaussian(b, a.plane)) if affinity else (0.0, 0.0)
    )
    return dict(zip(UNKNOWN, ends, strict=True))


def _has_interval(range_: Range) -> bool:
    """The interval is of the ranges in the long run, which the use observed does not estimate."""
    return range_.is_predictive and range_.fixes.is_track


def _gaussian(range_: Range, plane: Plane) -> FittedGaussian:
    """Its movement model's, in any group's plane."""
    model = range_.estimate.sample.movement
    axes = np.linalg.cholesky(model.covariance).T
    moved = plane.to_metres(range_.plane.to_source(model.mean + np.vstack([[0, 0], axes])))
    axes = moved[1:] - moved[0]
    # The mean of an autocorrelated track gains one independent fix in two crossings.
    dof_mean = 1 + model.crossings / 2 if model.taus else model.crossings
    return FittedGaussian(moved[0], axes.T @ axes, dof_mean, model.dof_area)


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


def _shared(a: Range, b: Range, to_a: Transform) -> list[tuple[float, MultiPolygon | None]]:
    """At each level, the square metres in both isopleths, and that polygon in the fixes' CRS."""
    own, other = (each.outlines[-1].polygon for each in (a, b))
    rim = to_a(shapely.get_coordinates(shapely.segmentize(other, other.length / 100 or 1)))
    if not shapely.intersects(own, shapely.box(*rim.min(axis=0), *rim.max(axis=0))):
        return [(0.0, None)] * len(a.outlines)
    small, large = sorted((a, b), key=lambda range_: range_.outlines[-1].polygon.length)
    moved = [large.plane.polygon_from(small.plane, outline.polygon) for outline in small.outlines]
    shared = [
        as_multipolygon(each.polygon & other) for each, other in zip(large.outlines, moved, strict=True)
    ]
    present = [polygon for polygon in shared if not polygon.is_empty]
    geometries = iter(large.plane.polygons_to_source(present) if present else [])
    return [(polygon.area, None if polygon.is_empty else next(geometries)) for polygon in shared]
