"""A range on a common grid.

The use is first integrated on square cells in the range's own plane, no larger than the grid's. Each of
these then hands its share to the cells that it covers. So no use is lost or made, in any CRS and at any cell
size, and what falls off the grid is known.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers, Points
from ...core.surfaces.grid import Grid
from ...core.surfaces.scatter import cells_at
from ...core.work import checkpoint, chunks
from ...errors import InputError
from ..geo.crs import Transform, approximate_transform
from ..ranges import Range
from .cell_shares import in_strips, shares_on
from .common_grid import CommonGrid
from .grids import MOST_CELLS, MOST_CHOSEN_CELLS, Layout, planar_estimate

TILES = 64  # across a range, to find the part of it that is on the grid
PIECES_OBLIQUE, PIECES_PARALLEL = (
    4,
    1.5,
)  # pieces for each cell that a side crosses so; fewer would show ripples
MOST_PIECES = 1000  # across one of the range's cells; more is asked only at a pole, or where a map tears
AT_A_TIME, IN_CACHE = 500_000, 20_000


class Window(NamedTuple):
    """The values on the part of a grid that a range reaches: ``whole[rows, columns] = values``."""

    rows: slice
    columns: slice
    values: Floats


EMPTY_WINDOW = Window(slice(0, 0), slice(0, 0), np.zeros((0, 0)))


def shares_on_grid(range_: Range | Layout, grid: CommonGrid) -> Window:
    """Each cell's share of a range's use. They add up to 1, less the share that falls off the grid."""
    layout = Layout.of(range_)
    if not (intersection := _Intersection.of(layout, grid)):
        return EMPTY_WINDOW
    estimate, own, fine = planar_estimate(layout.range_), layout.grid(), intersection.finer(1)
    if intersection.part.shape == own.shape:
        shares = shares_on(estimate, fine)
    else:
        in_part = shares_on(estimate, own)[intersection.own_cells]
        shares = in_part if fine == intersection.part else shares_on(estimate, fine) * in_part.sum()

    rows, columns = intersection.window
    window = Window(rows, columns, np.zeros((rows.stop - rows.start, columns.stop - columns.start)))
    used = np.flatnonzero(shares)
    place = approximate_transform(partial(grid.places, layout.range_.plane), fine.bounds)
    for chunk in chunks(len(used), AT_A_TIME):
        row, column = np.divmod(used[chunk], fine.columns)
        places, sides = _squares(grid, place, np.column_stack([fine.x[column], fine.y[row]]), fine.cell)
        _distribute(shares.take(used[chunk]), places, sides, grid, window)
    return window


def values_on_grid(
    layout: Layout, grid: CommonGrid, values_on: Callable[[Grid], Floats], beyond: float
) -> Window:
    """The value at the centre of each cell, from a function of the range's own grids."""
    if not (intersection := _Intersection.of(layout, grid)):
        return EMPTY_WINDOW
    fine, (rows, columns) = intersection.finer(3), intersection.window
    own = np.append(in_strips(values_on, fine), beyond)
    values = np.empty((rows.stop - rows.start, columns.stop - columns.start))
    for strip in chunks(len(values), AT_A_TIME // values.shape[1]):
        checkpoint()
        xy = grid.centres_in(
            layout.range_.plane, slice(rows.start + strip.start, rows.start + strip.stop), columns
        )
        values[strip] = own[cells_at(fine, xy)].reshape(-1, values.shape[1])
    return Window(rows, columns, values)


class _Intersection(NamedTuple):
    """Where a range's own grid and a common grid overlap."""

    own_cells: tuple[slice, slice]
    part: Grid  # those cells
    window: tuple[slice, slice]  # in the common grid
    metres: float  # the shorter side of a common cell there

    @classmethod
    def of(cls, layout: Layout, grid: CommonGrid) -> "_Intersection | None":
        own = layout.grid()
        size = math.ceil(max(own.shape) / TILES)
        tiles = Grid(own.west, own.north, size * own.cell, *(math.ceil(side / size) for side in own.shape))
        place = approximate_transform(partial(grid.places, layout.range_.plane), tiles.bounds)
        places, sides = (
            np.moveaxis(each, -1, 0) for each in _squares(grid, place, tiles.centres(), tiles.cell)
        )
        reach = np.abs(sides).sum(axis=1) * 0.75  # half would do, if no map bent
        low, high = places - reach, places + reach
        meets = ((high > 0) & (low < grid.shape)).all(axis=1)
        if not meets.any():
            return None
        low, high = np.floor(low[meets].min(axis=0)), np.ceil(high[meets].max(axis=0))
        if grid.circles_the_earth and (low[1] < 0 or high[1] > grid.shape[1]):
            low[1], high[1] = 0, grid.shape[1]
        if np.prod(np.minimum(high, grid.shape) - np.maximum(low, 0)) > 2 * MOST_CELLS:
            raise InputError(
                f"{layout.range_.group} covers over {2 * MOST_CELLS:,} cells of the grid. Use larger ones."
            )
        found = np.argwhere(meets.reshape(tiles.shape)) * size
        rows, columns = _within(found.min(axis=0), found.max(axis=0) + size, own.shape)
        west, north = own.west + columns.start * own.cell, own.north - rows.start * own.cell
        part = Grid(west, north, own.cell, rows.stop - rows.start, columns.stop - columns.start)
        metres = tiles.cell / np.median(np.linalg.norm(sides[meets], axis=1).max(axis=1))
        return cls((rows, columns), part, _within(low, high, grid.shape), float(metres))

    def finer(self, across: int) -> Grid:
        """`part`, with about so many cells across a common one, as far as memory allows."""
        wanted = math.ceil(across * self.part.cell / self.metres - 0.05)
        return self.part.divided(
            max(1, min(wanted, math.isqrt(MOST_CHOSEN_CELLS // math.prod(self.part.shape))))
        )


def _within(low: Floats, high: Floats, shape: tuple[int, int]) -> tuple[slice, slice]:
    (top, left), (bottom, right) = np.clip([low, high], 0, shape).astype(np.intp).tolist()
    return slice(top, bottom), slice(left, right)


def _squares(grid: CommonGrid, place: Transform, centres: Points, side: float) -> tuple[Floats, Floats]:
    """Squares of a plane, which `place` puts in the grid: the centres by axis, and sides by side and axis.

    The squares run along the last dimension, where NumPy is quickest.
    """
    places, nudge = place(centres).T, 1 / 256
    sides = np.array([place(centres + way * side * nudge).T - places for way in np.eye(2)])
    if grid.crs.is_geographic:  # a nudge may cross the meridian where longitudes start again
        turn = np.array([360, 0]) @ np.linalg.inv(grid.steps)
        sides -= np.round(turn @ sides / (turn @ turn))[:, None] * turn[:, None]
    return places, sides / nudge


def _distribute(shares: Floats, places: Floats, sides: Floats, grid: CommonGrid, window: Window) -> None:
    """Cut each square into pieces smaller than the grid's cells, and add those to the window."""
    counts = np.ceil(PIECES_OBLIQUE * np.abs(sides).min(axis=1) + PIECES_PARALLEL * np.abs(sides).max(axis=1))
    torn = ~(counts.max(axis=0) <= MOST_PIECES)
    counts[:, torn], sides[..., torn] = 1, 0
    first, second = counts.clip(1).astype(np.intp)
    kinds = np.where(np.isfinite(places).all(axis=0), first * (MOST_PIECES + 1) + second, 0)
    for kind in np.flatnonzero(np.bincount(kinds)[1:]) + 1:
        pieces = np.array(divmod(kind, MOST_PIECES + 1))
        offsets = (np.mgrid[: pieces[0], : pieces[1]].reshape(2, -1, 1) + 0.5) / pieces[:, None, None] - 0.5
        alike = np.flatnonzero(kinds == kind)
        for chunk in chunks(len(alike), IN_CACHE // pieces.prod()):
            checkpoint()
            squares = alike[chunk]
            one, other = sides.take(squares, axis=2)[:, :, None]
            centres = places.take(squares, axis=1)[:, None] + offsets[0] * one + offsets[1] * other
            widths = np.sqrt((one / pieces[0]) ** 2 + (other / pieces[1]) ** 2).clip(1e-9, 1)
            _add_boxes(shares[squares] / pieces.prod(), centres - widths / 2, widths, grid, window)


def _add_boxes(shares: Floats, corners: Floats, widths: Floats, grid: CommonGrid, window: Window) -> None:
    """Share each box among the four cells that it may touch, by area."""
    first = np.floor(corners)
    down, across = ((corners + widths - first - 1) / widths).clip(0, 1)
    (height, width), flat = window.values.shape, window.values.reshape(-1)
    rows, columns = first[:, None] + np.array([0, 1])[:, None, None]  # each box's first, and its second
    columns = (columns % grid.shape[1] if grid.circles_the_earth else columns) - window.columns.start
    rows, parts_down = _kept(rows - window.rows.start, shares * np.array([1 - down, down]), height)
    columns, parts_across = _kept(columns, np.array([1 - across, across]), width)
    np.add.at(flat, (rows[:, None] * width + columns).ravel(), (parts_down[:, None] * parts_across).ravel())


def _kept(places: Floats, parts: Floats, count: int) -> tuple[Integers, Floats]:
    """Places among so many rows or columns, and their parts, which are 0 for those beyond."""
    within = places.clip(0, count - 1)
    return within.astype(np.intp), parts * (within == places)
