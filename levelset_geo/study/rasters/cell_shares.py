"""The share of use in each cell of a grid: the integral of the estimate's density over it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...core.arrays import Floats, Integers, Points
from ...core.estimate import PlanarEstimate
from ...core.surfaces.grid import Grid
from ...core.work import checkpoint, chunks, in_steps

STRIP_CELLS = 4_000_000
NOTABLE_SHARE = 0.001  # of all use; a peak that could put less into a square is left alone
DEN_SHARE = 0.01  # of the fixes, in one cell
PEAK_RATIO = 3  # a peak is this many times the density one square away, in three of four directions
MOST_HALVINGS = 24
DIAGONALS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])  # two are low at any shore or fence
AROUND = np.mgrid[-2:3, -2:3].reshape(2, -1).T
CENTRE_AND_QUARTERS = np.array([[0.5, 0.5], [0.25, 0.25], [0.25, 0.75], [0.75, 0.25], [0.75, 0.75]])


def in_strips(values_on: Callable[[Grid], Floats], grid: Grid) -> Floats:
    """Evaluate a grid a few million cells at a time, which bounds the memory."""
    values = np.empty(grid.shape)
    for rows in in_steps(chunks(grid.rows, STRIP_CELLS // grid.columns)):
        strip = replace(grid, north=grid.north - rows.start * grid.cell, rows=rows.stop - rows.start)
        values[rows] = values_on(strip)
    return values


def cells_of(xy: Points, grid: Grid) -> Integers:
    """The flat index of each point's cell, or of the nearest cell."""
    rows = np.clip((grid.north - xy[:, 1]) // grid.cell, 0, grid.rows - 1)
    columns = np.clip((xy[:, 0] - grid.west) // grid.cell, 0, grid.columns - 1)
    return (rows * grid.columns + columns).astype(np.intp)


def shares_on(estimate: PlanarEstimate, grid: Grid) -> Floats:
    """Each cell's share of the use on the grid. They add up to 1, if there is any.

    A cell's share is the density at its centre times its area. The centre would miss or inflate a peak as
    narrow as the cell, as at a den, so around those the density is summed over ever smaller squares.
    """
    shares = in_strips(estimate.density_on, grid) * grid.cell**2
    sample = estimate.sample
    on_grid = ((sample.xy > grid.bounds[:2]) & (sample.xy < grid.bounds[2:])).all(axis=1)
    if not on_grid.any():
        return shares / (shares.sum() or 1)
    xy, counts = sample.xy[on_grid], sample.counts[on_grid]
    notable = np.arange(0, counts.sum(), sample.size * NOTABLE_SHARE)
    probes = xy[np.unique(np.searchsorted(counts.cumsum(), notable).clip(max=len(xy) - 1))]
    peaks = _resolve_peaks(estimate, grid, shares, probes)
    if estimate.integrates_to_one and shares.any():
        return shares / shares.sum()
    of_fixes = np.bincount(cells_of(xy, grid), counts / counts.sum(), shares.size).reshape(grid.shape)
    return _with_dens(shares, of_fixes, cells_of(peaks, grid)) if shares.any() else of_fixes


def _resolve_peaks(estimate: PlanarEstimate, grid: Grid, shares: Floats, fixes: Points) -> Points:
    """Mend `shares` where the density has a narrow peak at one of these fixes, and return those fixes."""
    corner, heights, found = np.array([grid.west, grid.north]), estimate.density(fixes), fixes[:0]
    for parts in 2.0 ** np.arange(MOST_HALVINGS):
        checkpoint()
        side, step = grid.cell / parts, np.array([1, -1]) * grid.cell / parts
        narrow = heights * side**2 > NOTABLE_SHARE
        beside = estimate.density((fixes[narrow, None] + side * DIAGONALS).reshape(-1, 2)).reshape(-1, 4)
        narrow[narrow] = heights[narrow] > PEAK_RATIO * np.sort(beside)[:, 2]
        fixes, heights = fixes[narrow], heights[narrow]
        if not len(fixes):
            break
        found = fixes if parts == 1 else found
        # Each of these squares is a quarter of one from the round before, so its own value is in `shares`.
        squares = np.unique((np.floor((fixes - corner) / step)[:, None] + AROUND).reshape(-1, 2), axis=0)
        squares = squares[((squares >= 0) & (squares / parts < grid.shape[::-1])).all(axis=1)]
        points = corner + (squares[:, None] + CENTRE_AND_QUARTERS) * step
        density = estimate.density(points.reshape(-1, 2)).reshape(-1, 5)
        columns, rows = (squares // parts).astype(np.intp).T
        np.add.at(shares, (rows, columns), (density[:, 1:].mean(axis=1) - density[:, 0]) * side**2)
    shares.clip(0, out=shares)
    return found


def _with_dens(shares: Floats, of_fixes: Floats, peaks: Integers) -> Floats:
    """Scale to 1 a density that only ranks places. Its height says little of a den, which gets its fixes."""
    dens = np.zeros(shares.shape, dtype=bool)
    dens.flat[peaks] = of_fixes.flat[peaks] >= DEN_SHARE
    if dens.any():
        dens = ndimage.maximum_filter(dens, 3)
        shares[dens] = 0
    if not shares.any():
        return of_fixes
    return np.where(dens, of_fixes, shares * (of_fixes[~dens].sum() / shares.sum()))
