"""Clipping to a support: the polygon outside which the animal cannot be. None is no limit."""

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from ..arrays import Floats, Mask, Points
from ..work import checkpoint
from .polygons import as_multipolygon, holds, indexed
from .scatter import edges_of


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


def areas_in(polygon: Geometry, x: Floats, y: Floats) -> Floats:
    """The exact area of a polygon in each rectangle between the lines `x` and `y`, by Green's theorem."""
    within = as_multipolygon(polygon & shapely.box(x[0], y[0], x[-1], y[-1]))
    start, end = edges_of(shapely.normalize(within)).swapaxes(0, 1)  # the inside is on the right
    # Cut the edges where they cross a line, so that each piece lies in one rectangle.
    edges, cuts = [np.arange(len(start))] * 2, [np.zeros(len(start)), np.ones(len(start))]
    for lines, one, other in zip((x, y), start.T, end.T, strict=True):
        first = np.searchsorted(lines, np.minimum(one, other))
        counts = np.searchsorted(lines, np.maximum(one, other)) - first
        edge = np.repeat(np.arange(len(counts)), counts)
        crossed = lines[np.arange(len(edge)) + (first - np.cumsum(counts) + counts)[edge]]
        edges.append(edge)
        cuts.append((crossed - one[edge]) / (other - one)[edge])
    edge, cut = np.concatenate(edges), np.concatenate(cuts)
    order = np.lexsort((cut, edge))
    points = (start[edge] + cut[:, None] * (end - start)[edge])[order]
    middle, fall = (points[1:] + points[:-1]) / 2, -np.diff(points[:, 1]) * (np.diff(edge[order]) == 0)
    middle = middle.clip([x[0], y[0]], [x[-1], y[-1]])
    left = x[(np.searchsorted(x, middle[:, 0], side="right") - 1).clip(max=len(x) - 2)]
    own, falls = (
        np.histogramdd(middle, (x, y), weights=each)[0] for each in (fall * (middle[:, 0] - left), fall)
    )
    areas = own + (np.cumsum(falls[::-1], axis=0)[::-1] - falls) * np.diff(x)[:, None]
    return np.where(areas > 1e-9 * np.outer(np.diff(x), np.diff(y)), areas, 0)
