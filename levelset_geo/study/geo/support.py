"""The area that one group can use: a support polygon less an excluded one, cut to its surroundings."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from ...core.arrays import Floats, Geometries, Points
from ...core.surfaces.polygons import as_multipolygon, holds
from ...errors import InputError, Named
from .crs import METRES_PER_DEGREE, Transform
from .planes import Plane, densified
from .reprojection import repaired

MOST_VERTICES = 16_000  # about 0.4 MB
# As shares of the group's extent:
SURROUNDINGS = 3.0  # beyond its fixes; no range gets so far
NEAR = 0.5  # beyond its fixes; a shore with too many vertices is simplified further out first,
FAR_TOLERANCE = 1 / 100  # by this much,
NEAR_TOLERANCES = 2.0 ** np.arange(-15, -7)  # and then here, by the first of these that is enough

# The classes by which a layer states that it maps both sides of a shore.
KINDS = {
    "land": {"land", "mainland", "island"},
    "water": {"water", "open water", "sea", "ocean", "lake", "lagoon", "river"},
}
KEPT_TO = 0.9  # of the fixes; location error puts the rest across the shore


def require_one_side_of_shore(
    polygons: Geometries, fields: Iterable[tuple[Any, Iterable[Any]]], places: Points, name: str
) -> None:
    """Refuse a layer of both land and water, if the fixes (`places`, in its CRS) keep to one of them.

    A layer's polygons are joined, which would erase the shore. Animals that use both may be given both.
    """
    for field, cells in fields if name in ("support", "exclude") else ():
        words = np.array([str(cell).strip().casefold() for cell in cells])
        sides = {kind: polygons[np.isin(words, list(classes))] for kind, classes in KINDS.items()}
        if not all(map(len, sides.values())):
            continue
        points = shapely.STRtree(shapely.points(places[:: len(places) // 1000 + 1]))
        for used, other in (("land", "water"), ("water", "land")):
            if len(np.unique(points.query(sides[used], "intersects")[1])) >= KEPT_TO * len(points):
                raise InputError(
                    "The layer for ",
                    Named(name),
                    f" holds both land and water, by its field {field!r}, and joining them would erase the "
                    f"shore. The fixes keep to the {used}, so give only the polygons of "
                    f"{used if name == 'support' else other}. If you do mean both, dissolve them first.",
                )


def reproject_near_fixes(
    polygon: Geometry, places: Points, unit: float | None, to_fixes: Transform, name: str
) -> MultiPolygon:
    """A layer's polygon in the fixes' CRS. Only their surroundings come: a local CRS holds no continent.

    `places` are the fixes in the layer's CRS, whose unit has `unit` metres, or is a degree (None).
    """
    unit, places = unit or METRES_PER_DEGREE, places[np.isfinite(places).all(axis=1)]
    if len(places):
        margin = min(np.ptp(places, axis=0).max(), 1e6 / unit) + 2e5 / unit
        near = polygon & _box(np.array([places.min(axis=0), places.max(axis=0)]), margin)
    if not len(places) or not near.area:
        raise InputError(f"The {name} layer is far from the fixes. Are both in the right CRS?")
    return repaired(shapely.transform(densified(repaired(near), 250 / unit), to_fixes))


def usable_area(
    plane: Plane, support: Geometry | None, exclude: Geometry | None, bandwidth: float
) -> MultiPolygon:
    """In the plane's metres, from valid polygons in the fixes' CRS. Ranges spread by about `bandwidth`.

    Simplifying only ever takes area away, and never that of a fix.
    """
    corners = np.array([plane.xy.min(axis=0), plane.xy.max(axis=0)])
    extent = float(np.ptp(corners, axis=0).max()) + 2 * bandwidth
    window = _box(corners, SURROUNDINGS * extent)
    usable = window if support is None else _in_window(support, plane, window)
    usable = as_multipolygon(usable if exclude is None else usable - _in_window(exclude, plane, window))
    if shapely.get_num_coordinates(usable) <= MOST_VERTICES:
        return usable
    around = _box(corners, NEAR * extent)
    near, far = as_multipolygon(usable & around), _simplified(usable, FAR_TOLERANCE * extent) - around
    spare, xy = MOST_VERTICES - shapely.get_num_coordinates(far), plane.xy[holds(near, plane.xy)]
    if shapely.get_num_coordinates(near) > spare:
        # Moving the shore seaward leaves about as many vertices as simplifying it does, or fewer.
        enough = (each for each in NEAR_TOLERANCES * extent if _count(near, each) <= 0.8 * spare)
        tolerance = next(enough, NEAR_TOLERANCES[-1] * extent)
        simple = _simplified(as_multipolygon(usable & _box(corners, 1.1 * NEAR * extent)), tolerance) & around
        near = as_multipolygon(simple | (near & _squares_around(xy[~holds(simple, xy)], 4 * tolerance)))
    return as_multipolygon(near | far)


def _box(corners: Floats, margin: float) -> Geometry:
    return shapely.box(*(corners[0] - margin), *(corners[1] + margin))


def _in_window(polygon: Geometry, plane: Plane, window: Geometry) -> MultiPolygon:
    """It is cut first in its own CRS where that is safe, so that a continent need not be converted."""
    with np.errstate(all="ignore"):
        ring = plane.to_source(shapely.get_coordinates(shapely.segmentize(window, window.length / 200)))
    span = np.ptp(ring, axis=0)
    is_whole = np.isfinite(ring).all() and (np.abs(np.diff(ring, axis=0)) < span / 4).all()
    if is_whole and (plane.projection is None or window.length < 8e6):
        cut = _box(np.array([ring.min(axis=0), ring.max(axis=0)]), span.max() / 50)
        turns = (-360, 0, 360) if plane.crs.is_geographic else (0,)
        cuts = (shapely.affinity.translate(cut, turn).bounds for turn in turns)
        polygon = shapely.geometrycollections([shapely.clip_by_rect(polygon, *each) for each in cuts])
    polygon = as_multipolygon(polygon)
    return polygon if polygon.is_empty else as_multipolygon(plane.polygon_to_metres(polygon) & window)


def _count(polygon: Geometry, tolerance: float) -> int:
    return int(shapely.get_num_coordinates(shapely.simplify(polygon, tolerance, preserve_topology=False)))


def _simplified(polygon: Geometry, tolerance: float) -> Geometry:
    """A polygon of fewer vertices that lies within this one."""
    return polygon.simplify(tolerance).buffer(-1.01 * tolerance, join_style="mitre", mitre_limit=2)


def _squares_around(xy: Points, reach: float) -> Geometry:
    return shapely.union_all(shapely.box(*(xy - reach).T, *(xy + reach).T))
