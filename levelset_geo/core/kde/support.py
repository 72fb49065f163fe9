"""How much of the ground around each node of a lattice lies within a support polygon."""

import numpy as np
import shapely
from shapely import Geometry

from ..arrays import Floats, Points
from ..polygons import as_multipolygon, holds
from ..work import report


def shares_in(polygon: Geometry, first: Points, spacing: float, size: int) -> Floats:
    """The share of the square around each node, in tiles of `size` by `size` that start at `first`."""
    boxes = shapely.box(*(first - spacing).T, *(first + size * spacing).T)
    shapely.prepare(polygon)
    inside = shapely.contains_properly(polygon, boxes)
    shares = np.zeros((len(first), size, size))
    shares[inside] = 1
    for tile in np.flatnonzero(shapely.intersects(polygon, boxes) & ~inside):
        report(0)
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
