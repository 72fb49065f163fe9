"""Clipping to a support: the polygon outside which the animal cannot be. None is no limit."""

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from ..arrays import Floats, Mask, Points
from ..work import checkpoint
from .polygons import as_multipolygon, holds, indexed


def clip_polygon(polygon: MultiPolygon, support: Geometry | None, inset: float = 0) -> MultiPolygon:
    """The part of a polygon that lies in the support, and at least `inset` metres from its edge.

    Level sets that share an edge nest exactly if each higher one has a slightly larger inset.
    """
    if support is None:
        return polygon
    if inset:
        nearby = as_multipolygon(support & polygon.envelope.buffer(3 * inset))
        support = nearby.buffer(-inset, join_style="mitre")
    return as_multipolygon(polygon & support)


def clip_density(density: Floats, xy: Points, support: Geometry | None) -> Floats:
    """Set the density to 0, in place, at the points outside the support."""
    if support is not None:
        used = np.flatnonzero(density)
        density[used] *= holds(support, xy[used])
    return density


def clip_bounds(low: Floats, high: Floats, support: Geometry | None) -> tuple[float, float, float, float]:
    """West, south, east and north of the box between two corners, within the bounds of the support."""
    if support is not None:
        low, high = np.maximum(low, support.bounds[:2]), np.minimum(high, support.bounds[2:])
    return float(low[0]), float(low[1]), float(high[0]), float(high[1])


def supported(xy: Points, support: Geometry | None) -> Mask:
    """Which points lie in the support."""
    return np.ones(len(xy), dtype=bool) if support is None else holds(support, xy)


def shares_in(polygon: Geometry, first: Points, spacing: float, size: int) -> Floats:
    """The share of the square around each node, in tiles of `size` by `size` that start at `first`."""
    boxes = shapely.box(*(first - spacing).T, *(first + size * spacing).T)
    polygon = indexed(polygon)
    inside = shapely.contains_properly(polygon, boxes)
    shares = np.zeros((len(first), size, size))
    shares[inside] = 1
    for tile in np.flatnonzero(shapely.intersects(polygon, boxes) & ~inside):
        checkpoint()
        shares[tile] = _tile_shares(
            as_multipolygon(polygon.intersection(boxes[tile])), first[tile], spacing, size
        )
    return shares


def _tile_shares(polygon: Geometry, first: Floats, spacing: float, size: int) -> Floats:
    centres = first + np.indices((size, size)).reshape(2, -1).T * spacing
    shares = holds(polygon, centres).astype(float)
    outline = shapely.get_coordinates(shapely.segmentize(polygon, spacing / 4))
    node = np.rint((outline - first) / spacing).astype(np.intp)
    crossed = np.unique(node[((node >= 0) & (node < size)).all(axis=1)] @ [size, 1])
    squares = shapely.box(*(centres[crossed] - spacing / 2).T, *(centres[crossed] + spacing / 2).T)
    shares[crossed] = shapely.area(shapely.intersection(squares, polygon)) / spacing**2
    return shares.reshape(size, size)
