"""A north-up grid of square cells."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Points

BLOCK = 8  # cells along the side of a square that `sparsely` takes or leaves as a whole


@dataclass(frozen=True)
class Grid:
    """Row 0 is the northernmost. Lengths are metres."""

    west: float
    north: float
    cell: float
    rows: int
    columns: int

    @classmethod
    def over(cls, bounds: tuple[float, float, float, float], cell: float) -> "Grid":
        """The grid that covers (west, south, east, north), with edges on multiples of `cell`."""
        west, south, east, north = (int(np.floor(edge / cell)) for edge in bounds)
        return cls(west * cell, (north + 1) * cell, cell, north - south + 1, east - west + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.west, self.north - self.rows * self.cell, self.west + self.columns * self.cell, self.north

    @property
    def x(self) -> Floats:
        """The centres of the columns."""
        return self.west + (np.arange(self.columns) + 0.5) * self.cell

    @property
    def y(self) -> Floats:
        """The centres of the rows, descending."""
        return self.north - (np.arange(self.rows) + 0.5) * self.cell

    def divided(self, parts: int) -> "Grid":
        """The same extent, with each cell cut into `parts` by `parts`."""
        return Grid(self.west, self.north, self.cell / parts, self.rows * parts, self.columns * parts)

    def sparsely(self, values_at: Callable[[Points], Floats], lows: Points, highs: Points) -> Floats:
        """The values at the centres, of a function that is 0 outside some boxes, as along a route."""
        blocks = -(-np.array(self.shape) // BLOCK)
        first = np.array([self.north - highs[:, 1], lows[:, 0] - self.west]) / (BLOCK * self.cell)
        last = np.array([self.north - lows[:, 1], highs[:, 0] - self.west]) / (BLOCK * self.cell)
        (top, left), (bottom, right) = np.clip([first, last + 1], 0, blocks[:, None]).astype(np.intp)
        edges = np.zeros(blocks + 1, np.intp)
        for row, column, sign in ((top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1)):
            np.add.at(edges, (row, column), sign)
        reached = (edges.cumsum(axis=0).cumsum(axis=1) > 0).repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)
        (rows, columns), values = np.nonzero(reached[: self.rows, : self.columns]), np.zeros(self.shape)
        values[rows, columns] = values_at(np.column_stack([self.x[columns], self.y[rows]]))
        return values

    def centres(self) -> Points:
        """The centre of every cell, row by row."""
        return np.array([np.tile(self.x, self.rows), np.repeat(self.y, self.columns)]).T
