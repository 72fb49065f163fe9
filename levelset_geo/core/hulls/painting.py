"""Hulls and polygons painted on a grid, column by column."""

import numpy as np
import shapely
from shapely import Geometry

from ..arrays import Floats, Integers, Mask
from ..surfaces.grid import Grid
from ..work import checkpoint, chunks, in_parallel
from .chains import runs
from .shapes import Hulls

BAND_CELLS = 125_000  # for a thread at a time
STROKES = 100_000  # at a time


def paint_first(hulls: Hulls, order: Integers, grid: Grid) -> Integers:
    """What `first_holding` gives for the centre of each cell."""
    x, y = _in_cells(hulls.sites.x, hulls.sites.y, grid)
    start, length = hulls.lower.start[order], hulls.lower.length[order]
    west, east = (np.ceil(x[hulls.lower.vertices[end]]) for end in (start, start + length - 1))
    middle, reach = (grid.north - hulls.roots[order, 1]) / grid.cell, np.sqrt(hulls.extent[order]) / grid.cell
    seen = (middle + reach >= 0) & (middle - reach <= grid.rows)
    first = np.empty(grid.shape, dtype=np.int32)

    def paint(band: slice) -> None:
        # A stroke down a column is two overlapping runs of 2^j cells, entered in table j at their tops.
        columns = band.stop - band.start
        tables = np.full((grid.rows.bit_length(), columns, grid.rows), len(order), dtype=np.int32)
        width = (np.minimum(east, band.stop) - np.maximum(west, band.start)).astype(np.intp)
        ranks = np.flatnonzero(seen & (width > 0)).astype(np.int32)
        pieces = np.split(ranks, np.flatnonzero(np.diff(np.cumsum(width[ranks]) // STROKES)) + 1)
        for piece in pieces:
            column, top = _crossings(x, y, *hulls.upper.edges(order[piece]), band)
            bottom = _crossings(x, y, *hulls.lower.edges(order[piece]), band)[1]
            top = np.ceil(np.clip(top, 0, grid.rows)).astype(np.intp)
            cells = np.clip(bottom + 1, 0, grid.rows).astype(np.intp) - top
            rank = np.where(cells > 0, np.repeat(piece, width[piece]), len(order))
            cells, top = np.maximum(cells, 1), np.minimum(top, grid.rows - 1)
            power = np.frexp(cells)[1] - 1
            entry = (power * columns + (column - band.start)) * grid.rows + top
            np.minimum.at(tables.reshape(-1), entry, rank)
            np.minimum.at(tables.reshape(-1), entry + cells - (1 << power), rank)
            checkpoint()
        # Hand each run down to its two halves, until the runs are single cells.
        for power in range(len(tables) - 1, 0, -1):
            longer, shorter, half = tables[power], tables[power - 1], 1 << (power - 1)
            np.minimum(shorter, longer, out=shorter)
            np.minimum(shorter[:, half:], longer[:, :-half], out=shorter[:, half:])
        first[:, band] = tables[0].T

    in_parallel(paint, chunks(grid.columns, BAND_CELLS // grid.rows))
    return first


def paint_polygon(polygon: Geometry, grid: Grid) -> Mask:
    """Which cells have their centre in a polygon: those with an odd number of its edges above them."""
    xy, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(polygon)), return_index=True)
    x, y = _in_cells(xy[:, 0], xy[:, 1], grid)
    start = np.flatnonzero(ring[1:] == ring[:-1])
    westward = x[start + 1] < x[start]
    column, height = _crossings(x, y, start + westward, start + ~westward, slice(0, grid.columns))
    flips = np.zeros((grid.rows + 1, grid.columns), dtype=bool)
    np.logical_xor.at(flips, (np.ceil(np.clip(height, 0, grid.rows)).astype(np.intp), column), True)
    return np.logical_xor.accumulate(flips[:-1], axis=0)


def _in_cells(x: Floats, y: Floats, grid: Grid) -> tuple[Floats, Floats]:
    """Coordinates in which the centres of the cells are their column and row."""
    return (x - grid.west) / grid.cell - 0.5, (grid.north - y) / grid.cell - 0.5


def _crossings(x: Floats, y: Floats, left: Integers, right: Integers, band: slice) -> tuple[Integers, Floats]:
    """For each edge in turn, the columns of a band that it crosses, and its y there."""
    begin, end = (np.clip(np.ceil(x.take(site)), band.start, band.stop) for site in (left, right))
    wide = np.flatnonzero(end > begin)
    left, right, begin = left.take(wide), right.take(wide), begin.take(wide).astype(np.intp)
    width = end.take(wide).astype(np.intp) - begin
    slope = (y[right] - y[left]) / (x[right] - x[left])
    column = runs(begin, width)
    return column, np.repeat(y[left], width) + (column - np.repeat(x[left], width)) * np.repeat(slope, width)
