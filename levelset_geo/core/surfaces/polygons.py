"""Small operations on the polygons that estimators return."""

from copy import copy

import shapely
from shapely import Geometry, MultiPolygon

from ..arrays import Mask, Points


def as_multipolygon(geometry: Geometry) -> MultiPolygon:
    """The parts of a geometry that have area."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    parts = parts[shapely.area(parts) > 0]
    return shapely.multipolygons(parts) if len(parts) else MultiPolygon()


def indexed(polygon: Geometry) -> Geometry:
    """A copy for quick questions. GEOS builds its index as it is asked, and crashes if threads share one."""
    shapely.prepare(own := copy(polygon))
    return own


def in_box(bounds: tuple[float, ...], xy: Points) -> Mask:
    (west, south, east, north), (x, y) = bounds, xy.T
    return (x >= west) & (x <= east) & (y >= south) & (y <= north)


def holds(polygon: Geometry, xy: Points, *, is_indexed: bool = False) -> Mask:
    """Which points lie inside or on the polygon. It may be one that this thread has `indexed`."""
    inside, (x, y) = in_box(polygon.bounds, xy), xy.T  # far quicker than asking GEOS
    if inside.any():
        quick = polygon if is_indexed else indexed(polygon)
        inside[inside] = shapely.intersects_xy(quick, x[inside], y[inside])
    return inside


def count_holes(polygon: Geometry) -> int:
    return int(shapely.get_num_interior_rings(shapely.get_parts(polygon)).sum())
