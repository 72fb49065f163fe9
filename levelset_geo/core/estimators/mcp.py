"""The minimum convex polygon (Mohr 1947), with the levels of R's adehabitatHR.

The isopleth of a level is the hull of the fixes whose distance to the mean is at most that quantile.
The method has no density of its own, so we give it one: each ring between the hulls of successive whole
percents gets its share of the fixes, spread evenly, and rings are merged until none is denser than
the one inside it.
"""

from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from ...references import MOHR, Statement
from ..arrays import Floats, Geometries, Integers, Mask, Points
from ..estimate import Estimate, PlanarEstimate
from ..surfaces.grid import Grid
from ..surfaces.polygons import as_multipolygon
from ..surfaces.thresholds import RankedThresholds
from ..tracks.sample import Sample
from ..work import checkpoint

PERCENTS = np.arange(1.0, 101.0)


def fit(sample: Sample) -> Estimate:
    """The minimum convex polygon (Mohr 1947), which takes fixes by their distance from the weighted mean."""
    distance = np.hypot(*(sample.xy - np.average(sample.xy, 0, sample.weights)).T)
    return ConvexPolygons(sample, distance)


class ConvexPolygons(PlanarEstimate):
    method = "mcp"

    def __init__(self, sample: Sample, distance: Floats) -> None:
        super().__init__(sample, {})
        order = np.argsort(distance, kind="stable")
        self._outward, self._distance = sample.xy[order], distance[order]
        counts = sample.counts[order]
        self._held = counts.cumsum()
        # The place of a fix, or of a heavy one's first copy.
        self._begun = self._held - np.maximum(counts - 1, 0)
        self._fewest = _fewest_with_area(self._outward)

    def statement(self) -> Statement:
        return Statement(
            f"minimum convex polygons ({MOHR}) around the fixes nearest to their mean position", (MOHR,)
        )

    def _refit(self, sample: Sample) -> Estimate:
        return fit(sample)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        (west, south), (east, north) = self._outward.min(axis=0), self._outward.max(axis=0)
        return float(west), float(south), float(east), float(north)

    def percent_on(self, grid: Grid) -> Floats:
        return np.append(PERCENTS, 100)[_first_holding(self._hulls, grid.centres())].reshape(grid.shape)

    def _isopleth(self, level: float) -> MultiPolygon:
        return as_multipolygon(_hull(self._outward[: self._count(level)]))

    @property
    def _thresholds(self) -> RankedThresholds:
        return RankedThresholds(self._ring_densities, PERCENTS, 100)

    def _level_set(self, threshold: float) -> MultiPolygon:
        rings = int((self._ring_densities >= threshold).sum())
        return as_multipolygon(self._hulls[rings - 1]) if rings else MultiPolygon()

    def _density(self, xy: Points) -> Floats:
        return np.append(self._ring_densities, 0)[_first_holding(self._hulls, xy)]

    def _count(self, level: float) -> int:
        """How many fixes lie within a level's quantile of the distances, interpolated as R does."""
        place = (self._held[-1] - 1) * level / 100 + 1
        last = max(int(np.searchsorted(self._begun, place + 1e-9, side="right")), self._fewest) - 1
        return int(np.searchsorted(self._distance, self._distance[last], side="right"))

    @cached_property
    def _hulls(self) -> Geometries:
        """The isopleth of each whole percent, grown from the one before."""
        hulls, corners, done = [], self._outward[:0], 0
        for count in map(self._count, PERCENTS):
            hulls.append(_hull(np.concatenate([corners, self._outward[done:count]])))
            corners, done = shapely.get_coordinates(hulls[-1]), count
        return np.array(hulls)

    @cached_property
    def _ring_densities(self) -> Floats:
        """The slopes of the least concave curve above the hulls' shares of the fixes against their areas."""
        shares = np.diff(self._held[[self._count(each) - 1 for each in PERCENTS]], prepend=0) / self._held[-1]
        areas = np.diff(shapely.area(self._hulls), prepend=0).clip(0)
        merged: list[Floats] = []  # share, area and number of rings
        for ring in np.column_stack([shares, areas, np.ones_like(areas)]):
            while merged and ring[0] * merged[-1][1] >= merged[-1][0] * ring[1]:
                ring = ring + merged.pop()
            merged.append(ring)
        share, area, rings = np.transpose(merged)
        return np.repeat(share / area, rings.astype(int))


def _hull(xy: Points) -> Geometry:
    return shapely.convex_hull(shapely.linestrings(xy))


def _fewest_with_area(xy: Points) -> int:
    """How many of the first fixes it takes to leave one spot or one line."""
    offsets = xy - xy[0]
    along = offsets[offsets.any(axis=1).argmax()]
    aside = np.abs(offsets[:, 0] * along[1] - offsets[:, 1] * along[0]) / np.hypot(*along)
    off_line = aside > 1e-13 * np.abs(xy).max()
    return int(off_line.argmax()) + 1 if off_line.any() else len(xy)


def _first_holding(hulls: Geometries, xy: Points) -> Integers:
    """For each point, the first of some nested hulls that holds it, or their number. By bisection."""
    first = np.empty(len(xy), dtype=np.intp)
    pending = [(np.arange(len(xy)), 0, len(hulls))]
    while pending:
        checkpoint()
        rows, low, high = pending.pop()
        if low == high:
            first[rows] = low
        elif len(rows):
            middle = (low + high) // 2
            inside = _in_convex(hulls[middle], xy[rows, 0], xy[rows, 1])
            pending += [(rows[inside], low, middle), (rows[~inside], middle + 1, high)]
    return first


def _in_convex(hull: Geometry, x: Floats, y: Floats) -> Mask:
    """Which points lie between the two sides of a convex polygon. Many times faster than asking GEOS."""
    ring = shapely.get_coordinates(shapely.normalize(hull))  # clockwise
    rise, sides = np.diff(ring[:, 1]), []
    for edges in np.flatnonzero(rise > 0), np.flatnonzero(rise < 0):
        corners = ring[np.union1d(edges, edges + 1)]
        corners = corners[corners[:, 1].argsort()]
        sides.append(np.interp(y, corners[:, 1], corners[:, 0], left=np.nan, right=np.nan))
    return (sides[0] <= x) & (x <= sides[1])
