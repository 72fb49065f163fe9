"""A costly, mostly smooth density on a fine grid, from a bounded number of evaluations."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from ..arrays import Floats, Integers, Mask, Points
from .grid import Grid


def sampled(
    density: Callable[[Points], Floats], grid: Grid, wanted: Mask, peaks: Floats, budget: int
) -> Floats:
    """The density at the wanted cells' centres, and 0 at the rest.

    It is exact where the wanted cells are within `budget`. Otherwise it is computed on a coarse lattice
    of cells, whose step is halved again and again: by computing in the squares where the density changes
    most, by interpolation elsewhere. `peaks` holds the density in any cell where it is known roughly, so
    that a peak narrower than a square is not missed.
    """

    def at(rows: Integers, columns: Integers) -> Floats:
        return density(np.column_stack([columns + 0.5, -0.5 - rows]) * grid.cell + [grid.west, grid.north])

    if np.count_nonzero(wanted) <= budget:
        values: Floats = np.zeros(grid.shape)
        values[wanted] = at(*np.nonzero(wanted))
        return values

    # For squares of side 1, 2, 4...: whether each has a wanted cell, and its highest peak.
    pyramid = [(wanted, peaks)]
    while np.count_nonzero(pyramid[-1][0]) > budget / 2:
        pyramid.append((_coarser(pyramid[-1][0]), _coarser(pyramid[-1][1])))
    top = len(pyramid) - 1
    nodes = reduce(np.logical_or, _corners(np.pad(pyramid[top][0], 1)))
    values = np.zeros(nodes.shape)
    values[nodes] = at(*(index << top for index in np.nonzero(nodes)))

    for level in range(top, 0, -1):
        needed, peak = pyramid[level]
        values = values[: needed.shape[0] + 1, : needed.shape[1] + 1]
        low, high = reduce(np.minimum, _corners(values)), reduce(np.maximum, _corners(values), peak)
        # The geometric mean of the relative and the absolute change heeds both outskirts and cores.
        change = np.where(needed, (high - low) / np.sqrt(np.maximum(high, 1e-300)), 0)
        # Each level gets an equal share of the budget, and a square takes about three new nodes.
        rank = max(0, change.size - budget // (6 * top) - 1)
        rows, columns = np.nonzero(change > np.partition(change, rank, axis=None)[rank])
        values = _doubled(_doubled(values).T).T
        nodes = np.zeros(values.shape, dtype=bool)
        for down, across in ((0, 1), (1, 0), (1, 1), (1, 2), (2, 1)):
            nodes[2 * rows + down, 2 * columns + across] = True
        values[nodes] = at(*(index << (level - 1) for index in np.nonzero(nodes)))
    return np.where(wanted, values[: grid.rows, : grid.columns], 0.0)


def _corners(nodes: Floats) -> tuple[Floats, ...]:
    return nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]


def _coarser(values: Floats) -> Floats:
    """The greatest of each two by two."""
    even = np.pad(values, [(0, side % 2) for side in values.shape])
    return reduce(np.maximum, (corner[::2, ::2] for corner in _corners(even)))


def _doubled(values: Floats) -> Floats:
    """With the mean of each two rows between them."""
    finer = np.empty((2 * len(values) - 1, values.shape[1]))
    finer[::2], finer[1::2] = values, (values[:-1] + values[1:]) / 2
    return finer
