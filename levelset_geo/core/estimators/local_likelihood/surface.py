"""A continuous surface through values at the cells' centres, and its exact contours.

Each cell is a fan of flat triangles from its centre to the corners on its rim, its neighbours' included.
"""

import numpy as np
from shapely import MultiPolygon

from ...arrays import Floats, Integers, Points
from ...surfaces.contours import cycles, polygons_of
from ...work import chunks, in_parallel
from .cells import DEPTH, QUADRANTS, Cells

LOG_FLOOR = -250.0  # the value on the edge of the root square and beyond, which closes every contour
_CHUNK = 50_000


class CellMesh:
    """The nodes are the cells' centres, then their corners."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        x, y = (cells.corner[:, None] + cells.side[:, None, None] * QUADRANTS).T
        keys = np.sort(x << 32 | y, axis=None)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        corners = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
        self.nodes = cells.metres(np.concatenate([cells.centre, corners]))
        self._outer = ((corners == 0) | (corners == 2**DEPTH)).any(axis=1)
        around = cells.holding((corners[:, None] - QUADRANTS).reshape(-1, 2))
        self._around = around.reshape(-1, 4).T.copy()  # the four cells at each corner

        # All rims lie along one axis: 5 times the cell's number, plus 0 to 4 once around it.
        knots, first = np.unique(self._polar(around, corners.repeat(4, axis=0))[0], return_index=True)
        node, opening = len(cells) + first // 4, knots % 5 == 0
        knots, node = np.concatenate([knots, knots[opening] + 4]), np.concatenate([node, node[opening]])
        order = np.argsort(knots, kind="stable")
        self._knots, self._rim = knots[order], node[order]
        start = np.flatnonzero(self._knots % 5 < 4)
        centre = (self._knots[start] // 5).astype(np.intp)
        self._triangles = np.stack([centre, self._rim[start], self._rim[start + 1]])

    def at_nodes(self, values: Floats) -> Floats:
        """Values at all nodes from those of the cells. The weights keep a plane flat."""
        weights = 1 / self.cells.side.take(self._around)
        corners = (weights * values.take(self._around)).sum(axis=0) / weights.sum(axis=0)
        return np.concatenate([values, np.where(self._outer, LOG_FLOOR, corners)])

    def at(self, heights: Floats, xy: Points) -> Floats:
        """The height of a surface at the points."""
        values, rim = np.empty(len(xy)), heights[self._rim]

        def fill(rows: slice) -> None:
            steps = np.clip(self.cells.steps(xy[rows]), 0, 2**DEPTH)
            cell = self.cells.holding(steps)
            around, out = self._polar(cell, steps)
            on_rim, order = np.empty_like(out), np.argsort(around)  # a search in order is far quicker
            on_rim[order] = np.interp(around[order], self._knots, rim)
            values[rows] = (1 - out) * heights[cell] + out * on_rim

        in_parallel(fill, chunks(len(xy), _CHUNK))
        return values

    def above(self, heights: Floats, level: float) -> MultiPolygon:
        """The polygon where the surface is above `level`."""
        high = heights > max(level, LOG_FLOOR)
        count = high.take(self._triangles).sum(axis=0, dtype=np.uint8)
        start = self._triangles[:, (count == 1) | (count == 2)].T  # anticlockwise
        end = np.roll(start, -1, axis=1)
        leaving, entering = high[start] & ~high[end], high[end] & ~high[start]
        # Each piece of contour runs from a triangle's side that leads down to the one that leads up.
        top, low = start[leaving], end[leaving]
        following = np.empty(len(top), dtype=np.intp)
        following[np.argsort(end[entering] << 32 | start[entering])] = np.argsort(top << 32 | low)
        order, ring = cycles(following)
        share = np.clip((level - heights[low]) / (heights[top] - heights[low]), 1e-6, 1 - 1e-6)
        return polygons_of(
            (self.nodes[low] + share[:, None] * (self.nodes[top] - self.nodes[low]))[order], ring
        )

    def _polar(self, cell: Integers, steps: Points) -> tuple[Floats, Floats]:
        """Where the ray from a cell's centre through a point meets the rim, and how far out the point is."""
        x, y = ((steps - self.cells.centre.take(cell, axis=0)) / (self.cells.side[cell, None] / 2)).T
        out = np.maximum(abs(x), abs(y))
        along = (x + y) / np.maximum(out, 1e-300) / 2
        return 5 * cell + np.where(x >= y, 1 + along, 3 - along), out
