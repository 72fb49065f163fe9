"""Evenly spread points that stand for an area or a density, so that an integral becomes a count."""

import numpy as np
import shapely
from shapely import Geometry

from ..arrays import Floats, Integers, Points
from .grid import Grid

# No raster or field boundary runs along a lattice turned by this angle, so none is counted with a bias.
_TURN = np.array([[np.cos(0.5536), -np.sin(0.5536)], [np.sin(0.5536), np.cos(0.5536)]])
IRRATIONAL_STEPS = np.array([0.7548776662466927, 0.5698402909980532])  # fill a square evenly


def edges_of(polygon: Geometry) -> Floats:
    """The two ends of every edge of every ring, in the shape (edges, 2, 2)."""
    corners, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(polygon)), return_index=True)
    return np.stack([corners[:-1], corners[1:]], axis=1)[ring[:-1] == ring[1:]]


def over_polygon(polygon: Geometry, count: int) -> Points:
    """About `count` points of a lattice inside a polygon, at one cost however scattered its parts."""
    if not polygon.area:
        return np.empty((0, 2))
    step, origin = np.sqrt(polygon.area / count), np.array(polygon.bounds[:2])
    points = (step * _TURN @ lattice_within((edges_of(polygon) - origin) @ _TURN / step) + origin[:, None]).T
    return points if len(points) else shapely.get_coordinates(shapely.point_on_surface(polygon))


def lattice_within(edges: Floats) -> Floats:
    """The points with whole coordinates inside the polygon of some edges, as a row of x and a row of y."""
    start, end = edges.transpose(1, 0, 2)
    edge, y = whole_numbers(np.minimum(start[:, 1], end[:, 1]), np.maximum(start[:, 1], end[:, 1]))
    start, run = start[edge], (end - start)[edge]
    x = start[:, 0] + (y - start[:, 1]) * run[:, 0] / run[:, 1]
    order = np.lexsort((x, y))  # along each row, crossings alternate between entering and leaving
    span, inside = whole_numbers(x[order][::2], x[order][1::2])
    return np.array([inside, y[order][::2][span]])


def whole_numbers(low: Floats, high: Floats) -> tuple[Integers, Floats]:
    """Every whole number from each `low` to below its `high`, with the index of its interval."""
    counts = (np.ceil(high) - np.ceil(low)).clip(0).astype(np.intp)
    interval = np.repeat(np.arange(len(counts)), counts)
    return interval, np.arange(counts.sum()) + (np.ceil(low) - (np.cumsum(counts) - counts))[interval]


def over_density(density: Floats, grid: Grid, fixes: Points, count: int) -> Points:
    """`count` points that each carry the same share of a raster's use.

    In a cell with over 1 percent of the use, such as a den, they are put on the cell's fixes.
    """
    total = np.cumsum(density, dtype=float)
    cells = np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])
    within, rows = 0.5 + np.arange(count) * IRRATIONAL_STEPS[:, None], cells // grid.columns
    within -= np.floor(within)
    across, down = cells - rows * grid.columns + within[0], rows + within[1]
    points = np.array([grid.west + across * grid.cell, grid.north - down * grid.cell]).T
    cell_of_fix = cells_at(grid, fixes)
    for cell in np.flatnonzero(density > 0.01 * total[-1]):
        if len(own := fixes[cell_of_fix == cell]):
            points[cells == cell] = own[(within[0, cells == cell] * len(own)).astype(np.intp)]
    return points


def cells_at(grid: Grid, xy: Points) -> Integers:
    """The flat index of each point's cell, or -1 off the grid."""
    with np.errstate(invalid="ignore"):
        row, column = (
            np.floor((grid.north - xy[:, 1]) / grid.cell),
            np.floor((xy[:, 0] - grid.west) / grid.cell),
        )
        on_grid = (row >= 0) & (row < grid.rows) & (column >= 0) & (column < grid.columns)
        return np.where(on_grid, row * grid.columns + column, -1).astype(np.intp)
