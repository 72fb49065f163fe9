"""Keeping polygons valid and nested when their coordinates change."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon
from shapely.affinity import translate

from ...core.arrays import Points
from ...core.surfaces.polygons import as_multipolygon, holds
from .crs import Transform

WORLD = (-180.0, -90.0, 180.0, 90.0)


def repaired(polygon: Geometry) -> MultiPolygon:
    """A valid polygon, where rounding made edges cross or parts overlap."""
    if shapely.is_valid(polygon):
        return polygon if isinstance(polygon, MultiPolygon) else as_multipolygon(polygon)
    parts = shapely.get_parts(polygon)
    for index in np.flatnonzero(~shapely.is_valid(parts)):
        shell, *holes = (_filled(shapely.get_coordinates(ring)) for ring in shapely.get_rings(parts[index]))
        parts[index] = shapely.difference(shell, shapely.union_all(holes)) if holes else shell
    return as_multipolygon(shapely.union_all(parts))


def _filled(ring: Points) -> MultiPolygon:
    return as_multipolygon(shapely.make_valid(shapely.polygons(ring)))


def nested(polygons: Sequence[MultiPolygon]) -> list[MultiPolygon]:
    """Make each polygon cover the one before it exactly, where they share edges up to rounding."""
    if _nest(polygons):
        return list(polygons)
    hair = 10.0 ** (np.ceil(np.log10(np.abs(shapely.total_bounds(polygons)).max())) - 13)
    # Where edges are all but parallel, only an overlay on a very fine grid is sure to be right.
    united = list(accumulate(polygons, lambda a, b: as_multipolygon(shapely.union(a, b, grid_size=hair))))
    for grid_size in (None, hair):
        rebuilt = _from_shared_faces(polygons, grid_size, hair)
        unchanged = np.abs(shapely.area(rebuilt) - shapely.area(united)) <= hair * shapely.length(united)
        if unchanged.all() and _nest(rebuilt):
            return rebuilt
    return united  # nested up to rounding


def _nest(polygons: Sequence[MultiPolygon]) -> bool:
    return all(inner.is_empty or outer.covers(inner) for inner, outer in pairwise(polygons))


def _from_shared_faces(
    polygons: Sequence[MultiPolygon], grid_size: float | None, hair: float
) -> list[MultiPolygon]:
    """Cut all outlines at their crossings, and rebuild every polygon from the faces between them."""
    edges = shapely.get_parts(shapely.union_all(shapely.boundary(polygons), grid_size=grid_size))
    faces = shapely.get_parts(shapely.polygonize(edges))
    # A face may trail a spike as thin as rounding, where no point can tell which side it is on.
    bodies = shapely.buffer(faces, -10 * hair, quad_segs=1)
    inside = shapely.get_coordinates(
        shapely.point_on_surface(np.where(shapely.is_empty(bodies), faces, bodies))
    )
    kept = np.logical_or.accumulate([holds(polygon, inside) for polygon in polygons])
    return [as_multipolygon(shapely.union_all(faces[chosen])) for chosen in kept]


def crosses_antimeridian(polygon: MultiPolygon) -> bool:
    """Whether an edge of a lon/lat polygon jumps between 180 and -180."""
    west, _, east, _ = polygon.bounds
    if not east - west > 180:
        return False
    lonlat, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(polygon)), return_index=True)
    return bool(((np.abs(np.diff(lonlat[:, 0])) > 180) & (np.diff(ring) == 0)).any())


def cut_at_antimeridian(polygon: MultiPolygon, to_lonlat: Transform, poles: Points) -> MultiPolygon:
    """Take a polygon of the plane to lon/lat, cut at 180 degrees and closed over any pole it holds.

    `poles` are the places of the north and the south pole in that plane.
    """
    parts = []
    for part in shapely.get_parts(polygon):
        shell, *holes = (_ring_on_map(ring, to_lonlat, poles) for ring in shapely.get_rings(part))
        parts.append(shapely.difference(shell, shapely.union_all(holes)) if holes else shell)
    return as_multipolygon(shapely.union_all(parts))


def _ring_on_map(ring: Geometry, to_lonlat: Transform, poles: Points) -> MultiPolygon:
    lonlat = to_lonlat(shapely.get_coordinates(ring))
    turns = np.concatenate([[0], -np.round(np.diff(lonlat[:, 0]) / 360).cumsum()])
    lonlat[:, 0] += 360 * turns
    north, south = holds(shapely.polygons(ring), poles)
    if turns[-1]:  # once round a pole: draw several laps, so that the two ends fall off the map
        laps = int(np.abs(turns).max()) + 1
        lonlat = np.vstack(
            [lonlat[:-1] + np.array([360 * turns[-1] * lap, 0]) for lap in range(-laps, laps + 1)]
        )
        pole = 90 if north or (not south and lonlat[:, 1].mean() > 0) else -90
        closed = np.vstack([lonlat, [lonlat[-1, 0], pole], [lonlat[0, 0], pole]])
        return as_multipolygon(shapely.intersection(_filled(closed), shapely.box(*WORLD)))
    filled = on_one_map(_filled(lonlat), WORLD)
    return as_multipolygon(shapely.box(*WORLD) - filled) if north and south else filled


def on_one_map(polygon: Geometry, window: tuple[float, float, float, float]) -> MultiPolygon:
    """The part of a lon/lat polygon within a window, whichever turn of the Earth it is written on."""
    box = shapely.box(*window)
    pieces = [as_multipolygon(translate(polygon, shift) & box) for shift in (-360, 0, 360)]
    return as_multipolygon(shapely.union_all(pieces))
