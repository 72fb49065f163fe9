"""A range as a raster: the choice of its grid, and its values."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Integers, Mask, Points
from ..core.estimate import Estimate
from ..core.grid import Grid
from ..core.reliability.predictive import observed
from ..core.work import chunks, stage
from ..errors import InputError
from .ranges import Range, params_text
from .settings import CELL_SIZE, KIND

Bounds = tuple[float, float, float, float]

UNITS = {"density": "1/m2", "volume": "percent"}

COVERED_LEVEL = 95.0  # every raster covers this isopleth,
CELLS_ACROSS = 120  # which is at least this many cells wide
CELLS_IN_CORE = 400  # the smallest has this many, while the range takes at most QUICK_CELLS,
FEWEST_IN_CORE = 150  # and this many while it takes at most MOST_CHOSEN_CELLS
QUICK_CELLS = 150_000
MOST_CHOSEN_CELLS = 4_000_000
MOST_CELLS = 50_000_000  # for a cell size that the user gives
TAILS = np.array([0, 0.001, 0.01])  # shares of the fixes that a grid may leave off on each side
ROUND_SIZES = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10])
NOTABLE_SHARE = 0.001  # of all use, in one cell


@dataclass(frozen=True)
class Raster:
    """All that a GeoTIFF needs."""

    values: Floats  # float32, row 0 northernmost; unused ground is 0 in a density and 100 in a volume
    grid: Grid
    wkt: str | None  # None for local coordinates
    tags: dict[str, str]

    @property
    def geotransform(self) -> tuple[float, float, float, float, float, float]:
        """In GDAL's order."""
        return self.grid.west, self.grid.cell, 0.0, self.grid.north, 0.0, -self.grid.cell


def grid_for(home: Range, cell_size: float | None = None) -> Grid:
    """The grid of a range's raster. It is quick, so call it for every group before writing any."""
    window, cell = _window_and_cell(home)
    if cell_size is None:
        return Grid.over(window, cell)
    grid = Grid.over(window, CELL_SIZE.checked(cell_size))
    if grid.rows * grid.columns > MOST_CELLS:
        raise InputError(
            f"Cells of {grid.cell:g} m would make the raster of {home.group} {grid.columns:,} by "
            f"{grid.rows:,}, past the limit of {MOST_CELLS:,} cells. Use a cell size of "
            f"{_smallest_cell(window, MOST_CELLS):g} m or more, or leave it out."
        )
    return grid


def rasterize(home: Range, kind: str = "density", cell_size: float | None = None) -> Raster:
    """A density, which integrates to 1, or the isopleth percent of each cell."""
    kind, grid, estimate = KIND.checked(kind), grid_for(home, cell_size), home.estimate
    if kind == "volume":
        values = _in_strips(estimate.percent_on, grid)
    else:
        # Large cells add up small ones, since the density at a centre says little about them.
        window, resolving = _window_and_cell(home)
        parts = math.ceil(grid.cell / resolving - 1e-9)
        fine = grid if parts == 1 else Grid.over(window, grid.cell / parts)
        shares = _shares(estimate, fine)
        if parts > 1:
            shares = np.bincount(_cells(fine.centres(), grid), shares.ravel(), grid.rows * grid.columns)
        values = shares.reshape(grid.shape) / grid.cell**2
    tags = {
        **home.group.columns,
        "kind": kind,
        "units": UNITS[kind],
        "range": "predictive" if home.is_predictive and kind == "volume" else "observed",
        "method": estimate.method,
        "params": params_text(estimate.params),
        "n_fixes": str(len(estimate.sample)),
    }
    return Raster(values.astype(np.float32), grid, home.frame.wkt, tags)


def _window_and_cell(home: Range) -> tuple[Bounds, float]:
    """The ground that a raster covers, and the cell size that resolves the range there."""
    estimate = home.estimate
    core_area, needed = _core_area_and_box(home)
    sides = np.ptp(needed, axis=0)
    cell = max(math.sqrt(core_area / CELLS_IN_CORE), math.sqrt(sides.prod() / QUICK_CELLS))
    cell = _rounded(min(cell, math.sqrt(core_area / FEWEST_IN_CORE), sides.max() / CELLS_ACROSS))

    whole = np.reshape(estimate.bounds, (2, 2))
    widest = home.outlines[-1].polygon
    drawn = needed if widest.is_empty else np.reshape(widest.bounds, (2, 2))
    low, high = (np.quantile(estimate.sample.xy, tails, axis=0) for tails in (TAILS, 1 - TAILS))
    all_fixes, nearly_all, most_fixes = np.stack([low, high], axis=1)

    def around(*boxes: Floats, margin: float = 0.1) -> Bounds:
        corners = np.vstack([needed, *boxes])
        low, high = corners.min(axis=0), corners.max(axis=0)
        reach = margin * math.sqrt((high - low).prod())
        low, high = np.clip(whole[0], low - reach, low), np.clip(whole[1], high, high + reach)
        return float(low[0]), float(low[1]), float(high[0]), float(high[1])

    # Faint tails and far fixes are taken in only while that keeps the grid small.
    for window, most in (
        (around(drawn, whole), QUICK_CELLS / 2),
        (around(drawn, all_fixes, margin=0.15), 2 * QUICK_CELLS),
        (around(drawn, nearly_all), 6 * QUICK_CELLS),
        (around(drawn, most_fixes), MOST_CHOSEN_CELLS),
        (around(most_fixes), MOST_CHOSEN_CELLS),
    ):
        if math.prod(Grid.over(window, cell).shape) <= most:
            return window, cell
    return around(), max(cell, _smallest_cell(around(), MOST_CHOSEN_CELLS))


def _core_area_and_box(home: Range) -> tuple[float, Floats]:
    """The area of the smallest isopleth, and the corners of the box that every raster must cover."""
    estimate = observed(home.estimate)
    isopleths = {each.level: each.polygon for each in home.outlines if each.level}
    core = isopleths[min(isopleths)] if isopleths else estimate.isopleth(50)
    outer = isopleths[COVERED_LEVEL] if COVERED_LEVEL in isopleths else estimate.isopleth(COVERED_LEVEL)
    return core.area or math.inf, np.reshape(estimate.bounds if outer.is_empty else outer.bounds, (2, 2))


def _rounded(size: float) -> float:
    """The largest round size that is at most `size`, from a millimetre."""
    size = max(size, 0.001)
    sizes = ROUND_SIZES * 10.0 ** math.floor(math.log10(size))
    return round(float(sizes[sizes <= size * (1 + 1e-9)][-1]), 6)


def _smallest_cell(window: Bounds, most: int) -> float:
    cell = _rounded(math.sqrt((window[2] - window[0]) * (window[3] - window[1]) / most))
    while math.prod(Grid.over(window, cell).shape) > most:
        cell = _rounded(cell * 1.34)
    return cell


def _in_strips(values_on: Callable[[Grid], Floats], grid: Grid) -> Floats:
    """Evaluate a grid a few million cells at a time, which bounds the memory."""
    values = np.empty(grid.shape)
    for rows in chunks(grid.rows, MOST_CHOSEN_CELLS // grid.columns):
        with stage(rows.start / grid.rows, rows.stop / grid.rows):
            strip = replace(grid, north=grid.north - rows.start * grid.cell, rows=rows.stop - rows.start)
            values[rows] = values_on(strip)
    return values


def _cells(xy: Points, grid: Grid) -> Integers:
    """The flat index of each point's cell, or of the nearest cell."""
    rows = np.clip((grid.north - xy[:, 1]) // grid.cell, 0, grid.rows - 1)
    columns = np.clip((xy[:, 0] - grid.west) // grid.cell, 0, grid.columns - 1)
    return (rows * grid.columns + columns).astype(np.intp)


def _shares(estimate: Estimate, grid: Grid) -> Floats:
    """The share of use in each cell. They add up to 1.

    A cell's share is the density at its centre times its area, except where the density has a peak
    about as narrow as the cell, as at a den. The centre would miss such a peak or inflate it, so the
    cell gets the share of the fixes there.
    """
    with stage(0, 0.9):
        shares = _in_strips(estimate.density_on, grid)
    shares *= grid.cell**2
    xy = estimate.sample.xy
    xy = xy[((xy >= grid.bounds[:2]) & (xy <= grid.bounds[2:])).all(axis=1)]
    cells = _cells(xy, grid)
    counts = np.bincount(cells, minlength=shares.size).reshape(grid.shape)
    with stage(0.9, 1):
        peaks = _narrow_peaks(estimate, grid, shares, xy, cells, counts)
    shares[peaks] = 0
    if not shares.any():
        return counts / counts.sum()
    if not peaks.any():
        return shares / shares.sum()

    # What the cells around a peak already hold of its fixes is not counted twice.
    around, found = ndimage.label(ndimage.binary_dilation(peaks, np.ones((5, 5))))
    near = around > 0
    excess = np.bincount(around[near], counts[near] / len(xy) - shares[near], found + 1)
    own = np.bincount(around[peaks], counts[peaks] / len(xy), found + 1)
    kept = np.clip(excess / np.maximum(own, 1e-300), 0, 1)
    peak_shares = counts[peaks] / len(xy) * kept[around[peaks]]
    shares *= max(0.0, 1 - peak_shares.sum()) / shares.sum()
    shares[peaks] = peak_shares
    return shares


def _narrow_peaks(
    estimate: Estimate, grid: Grid, shares: Floats, xy: Points, cells: Integers, counts: Integers
) -> Mask:
    """The cells of notable use in which the density is far above that at their corners, or one cell out."""
    crowded = (counts >= max(3, NOTABLE_SHARE * len(xy))) & (counts > 1.5 * len(xy) * shares)
    spiked = shares > NOTABLE_SHARE
    if spiked.any():
        spiked &= shares > 3 * ndimage.uniform_filter(shares, 3, mode="constant")
        spiked |= shares > 0.05
    peaks = np.zeros(grid.shape, dtype=bool)
    suspects = np.flatnonzero(crowded | spiked)
    if not len(suspects):
        return peaks
    centres = np.column_stack([grid.x[suspects % grid.columns], grid.y[suspects // grid.columns]])
    order = np.argsort(cells, kind="stable")
    middle = np.searchsorted(cells[order], suspects) + counts.flat[suspects] // 2
    fixes = np.where(counts.flat[suspects][:, None] > 0, xy[order[np.minimum(middle, len(xy) - 1)]], centres)
    corners = grid.cell / 2 * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    probes = np.concatenate([fixes[:, None], centres[:, None] + np.vstack([corners, 3 * corners])], axis=1)
    probed = estimate.density(probes.reshape(-1, 2)).reshape(-1, 9) * grid.cell**2
    highest = np.maximum(probed[:, 0], shares.flat[suspects])
    # Three of four corners must be low, since two are at any shore or fence.
    near, far = np.sort(probed[:, 1:].reshape(-1, 2, 4))[:, :, 2].T
    peaks.flat[suspects] = (highest > NOTABLE_SHARE) & ((highest > 4 * near) | (highest > 20 * far))
    return peaks
