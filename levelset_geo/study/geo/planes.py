"""The plane of true metres in which one group is estimated, and the way back from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from ...core.arrays import Points
from ...errors import FitError, InputError
from .crs import METRES_PER_DEGREE, Crs, wrapped
from .equal_area import EqualArea
from .reprojection import crosses_antimeridian, cut_at_antimeridian, nested, on_one_map, repaired

SCALE_TOLERANCE = 0.01
LONGEST_EDGE = 1000.0  # metres; straight in one CRS, it bends by centimetres in another
MOST_ADDED_VERTICES = 50_000
WEB_MERCATOR = re.compile("pseudo.mercator|mercator.auxiliary.sphere", re.IGNORECASE)


@dataclass(frozen=True)
class Plane:
    """The fixes' own CRS in metres, or else an equal-area projection centred on the group."""

    crs: Crs
    projection: EqualArea | None
    source_xy: Points = field(repr=False)  # the group's fixes as given
    xy: Points = field(repr=False)  # and in metres

    @classmethod
    def around(cls, xy: Points, crs: Crs) -> "Plane":
        """Choose the plane for one group's fixes."""
        if crs.metric_wkt and (np.abs(xy) <= (360, 90)).all() and 0 < np.ptp(xy, axis=0).max() < 5:
            raise FitError("The coordinates are degrees, but their CRS is a projected one. Set EPSG:4326.")
        if crs.metres_per_unit and (crs.is_local or _scale_is_true(xy, crs, crs.metres_per_unit)):
            return cls(crs, None, xy, xy * crs.metres_per_unit)
        lonlat = crs.lonlat(xy)
        if lost := int((~np.isfinite(lonlat).all(axis=1)).sum()):
            raise FitError(
                f"{lost} of {len(xy)} fixes lie outside the area of their CRS. Is it the right one?"
            )
        projection = EqualArea.around(lonlat)
        if crs.is_geographic:
            xy = np.column_stack([wrapped(xy[:, 0]), xy[:, 1]])
        return cls(crs, projection, xy, projection.forward(lonlat))

    @property
    def wkt(self) -> str | None:
        """The CRS of this plane, which rasters carry. None for local coordinates."""
        return self.projection.wkt if self.projection else self.crs.metric_wkt

    def to_metres(self, xy: Points) -> Points:
        """Points of the fixes' CRS, in this plane."""
        if self.projection is None:
            return xy * self.crs.metres_per_unit
        return self.projection.forward(self.crs.lonlat(xy))

    def to_source(self, xy: Points) -> Points:
        """Points of this plane, in the fixes' CRS."""
        if self.projection is None:
            return xy / self.crs.metres_per_unit
        return self.crs.source(self.projection.inverse(xy))

    def to_lonlat(self, xy: Points) -> Points:
        """Points of this plane, in WGS 84 degrees."""
        return self.projection.inverse(xy) if self.projection else self.crs.lonlat(self.to_source(xy))

    def from_lonlat(self, lonlat: Points) -> Points:
        """Points in WGS 84 degrees, in this plane."""
        return self.projection.forward(lonlat) if self.projection else self.to_metres(self.crs.source(lonlat))

    def polygon_to_metres(self, polygon: Geometry) -> MultiPolygon:
        """A polygon of the fixes' CRS, in this plane. Parts very far from the fixes are left off."""
        if self.projection is None:
            return repaired(shapely.transform(polygon, self.to_metres))
        step = LONGEST_EDGE / 4 / (self.crs.metres_per_unit or METRES_PER_DEGREE)
        near = repaired(polygon)
        if not self.crs.is_geographic:
            near = shapely.transform(densified(near, step), self.crs.lonlat)
            if crosses_antimeridian(near):  # the CRS is whole there, and so is this plane
                return repaired(shapely.transform(near, self.projection.forward))
            near, step = repaired(near), LONGEST_EDGE / METRES_PER_DEGREE
        near = densified(on_one_map(near, self._surroundings(self.projection)), step)
        return repaired(
            shapely.transform(near, self.to_metres if self.crs.is_geographic else self.projection.forward)
        )

    def polygon_from(self, other: "Plane", polygon: MultiPolygon) -> MultiPolygon:
        """A polygon of another group's plane, in this one."""
        if other.projection == self.projection:
            return polygon
        dense = shapely.segmentize(polygon, LONGEST_EDGE)
        return repaired(shapely.transform(dense, lambda xy: self.to_metres(other.to_source(xy))))

    def _surroundings(self, centre: EqualArea) -> tuple[float, float, float, float]:
        """A wide lon/lat box around the fixes. It avoids the far side of the Earth, where the plane tears."""
        reach = min(120, 5 + 3 * np.hypot(*self.xy.T).max() / METRES_PER_DEGREE)
        widest = 180 if reach < 2 * abs(centre.lat) - 10 else 170
        width = min(widest, reach / np.cos(np.radians(min(89.9, abs(centre.lat) + reach))))
        south, north = max(-90, centre.lat - reach), min(90, centre.lat + reach)
        return centre.lon - width, south, centre.lon + width, north

    def polygons_to_source(self, polygons: Sequence[MultiPolygon]) -> list[MultiPolygon]:
        """Polygons of this plane, each within the next, in the fixes' CRS: valid, and still nested."""
        if self.projection is None:
            return nested([repaired(shapely.transform(each, self._to_source_exactly)) for each in polygons])
        poles = self.projection.poles
        outlines = shapely.boundary([each for each in polygons if not each.is_empty])
        to_pole = shapely.distance(outlines, shapely.multipoints(poles)).min(initial=np.inf)
        longest = shapely.length(outlines).max(initial=1.0)
        step = max(min(LONGEST_EDGE, to_pole / 100), 5 * longest / MOST_ADDED_VERTICES)
        dense = shapely.segmentize(polygons, step)
        return nested([repaired(self._unprojected(each, self.projection, poles)) for each in dense])

    def polygons_in(self, crs: Crs, polygons: Sequence[MultiPolygon]) -> list[MultiPolygon]:
        """Like `polygons_to_source`, to any other CRS on the Earth."""
        if crs.is_local or self.crs.is_local:
            raise InputError("Local coordinates have no place on the Earth, so they cannot be reprojected.")
        lonlat = self.crs.lonlat(self.source_xy)
        projection = self.projection or EqualArea.around(lonlat)
        if self.projection is None:
            dense = [densified(each, LONGEST_EDGE) for each in polygons]
            polygons = shapely.transform(dense, lambda xy: projection.forward(self.to_lonlat(xy)))
        if not np.isfinite(crs.source(projection.inverse(shapely.get_coordinates(polygons)))).all():
            raise InputError(
                "A range lies outside the area of the CRS that was asked for. Is it the right one?"
            )
        return Plane(crs, projection, crs.source(lonlat), projection.forward(lonlat)).polygons_to_source(
            polygons
        )

    def _unprojected(self, polygon: MultiPolygon, projection: EqualArea, poles: Points) -> Geometry:
        lonlat = shapely.transform(polygon, projection.inverse)
        if not (crosses_antimeridian(lonlat) and self._tears_at_antimeridian(lonlat.bounds[1])):
            return shapely.transform(polygon, self._to_source_exactly)
        if self.crs.is_geographic:
            return cut_at_antimeridian(polygon, self._to_source_exactly, poles)
        cut = cut_at_antimeridian(polygon, projection.inverse, poles)
        fixes = _Lookup(projection.inverse(self.xy), self.source_xy)
        return shapely.transform(shapely.segmentize(cut, 0.1), lambda xy: fixes.over(xy, self.crs.source(xy)))

    def _tears_at_antimeridian(self, lat: float) -> bool:
        west, east = self.crs.source(np.array([[179.999, lat], [-179.999, lat]]))
        return self.crs.is_geographic or not np.hypot(*(east - west)) < 1e5

    def _to_source_exactly(self, xy: Points) -> Points:
        """Like `to_source`, but a vertex on a fix gets that fix's coordinates, so it stays on it."""
        unchanged = self.projection is None and self.crs.metres_per_unit == 1
        return xy if unchanged else self._fixes.over(xy, self.to_source(xy))

    @cached_property
    def _fixes(self) -> "_Lookup":
        return _Lookup(self.xy, self.source_xy)


class _Lookup:
    """The coordinates that fixes were given with, found by their place in another plane."""

    def __init__(self, places: Points, given: Points) -> None:
        keys = places[:, 0] + 1j * places[:, 1]
        order = np.argsort(keys)
        self.keys, self.given = keys[order], given[order]

    def over(self, places: Points, computed: Points) -> Points:
        """`computed`, with the given coordinates wherever a place is a fix's."""
        keys = places[:, 0] + 1j * places[:, 1]
        nearest = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where((self.keys[nearest] == keys)[:, None], self.given[nearest], computed)


def densified(polygon: MultiPolygon, step: float) -> MultiPolygon:
    return shapely.segmentize(polygon, max(step, polygon.length / MOST_ADDED_VERTICES))


def _scale_is_true(xy: Points, crs: Crs, metres_per_unit: float) -> bool:
    """Whether lengths and areas are right to 1 percent at the middle and the corners of the fixes."""
    if WEB_MERCATOR.search(crs.metric_wkt or ""):
        return False
    low, middle, high = np.quantile(xy, [0.02, 0.5, 0.98], axis=0)
    places = np.array([middle, low, high, [low[0], high[1]], [high[0], low[1]]])
    metres = 100.0
    steps = np.array([[0, 0], [1, 0], [0, 1]]) * metres / metres_per_unit
    lonlat = crs.lonlat((places[:, None] + steps).reshape(-1, 2)).reshape(-1, 3, 2)
    if not np.isfinite(lonlat).all():
        return False
    true_metres = np.array([EqualArea.around(corner).forward(corner) for corner in lonlat])
    scales = np.linalg.svd((true_metres[:, 1:] - true_metres[:, :1]) / metres, compute_uv=False)
    return bool(max(np.abs(scales - 1).max(), np.abs(scales.prod(axis=1) - 1).max()) <= SCALE_TOLERANCE)
