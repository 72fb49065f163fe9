"""The grid of a range's raster: the extent that it covers, and the size of its cells."""

import math
from dataclasses import dataclass

import numpy as np
from shapely import MultiPolygon

from ...core.arrays import Floats
from ...core.estimate import PlanarEstimate
from ...core.estimators.long_run import LongRunEstimate
from ...core.hulls.painting import paint_polygon
from ...core.surfaces.grid import Grid
from ...errors import InputError
from ...methods import BRIDGE
from ...options import CELL_SIZE
from ..ranges import Range

Bounds = tuple[float, float, float, float]

COVERED_LEVEL = 95.0  # every raster covers this isopleth,
CELLS_ACROSS = 120  # which is at least this many cells wide
BRIDGED_LEVEL = 99.8  # a bridge's covers this one too, while the grid stays small
CELLS_IN_CORE = 400  # the smallest has this many, while the range takes at most QUICK_CELLS,
FEWEST_IN_CORE = 150  # and this many while it takes at most MOST_CHOSEN_CELLS
CELLS_IN_WIDTH = 2.5  # and a thin isopleth is this many cells wide, on average,
AREA_TOLERANCE = 0.03  # with its area this near to that of the cells whose centres it holds
QUICK_CELLS = 150_000
MOST_CHOSEN_CELLS = 4_000_000
MOST_CELLS = 50_000_000  # for a cell size that the user gives
TAILS = np.array([0, 0.001, 0.01])  # shares of the fixes that a grid may leave off on each side
ROUND_SIZES = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10])


@dataclass(frozen=True)
class Layout:
    """Where a range's raster lies. Working it out is quick, so do that for every group before writing any."""

    range_: Range
    window: Bounds  # the extent that it covers
    resolving: float  # the cell size that resolves the range there

    @classmethod
    def of(cls, range_: "Range | Layout") -> "Layout":
        return range_ if isinstance(range_, Layout) else cls(range_, *_window_and_cell(range_))

    def grid(self, cell_size: float | None = None) -> Grid:
        if cell_size is None:
            return Grid.over(self.window, self.resolving)
        grid = Grid.over(self.window, CELL_SIZE.checked(cell_size))
        if grid.rows * grid.columns > MOST_CELLS:
            raise InputError(
                f"Cells of {grid.cell:g} m would make the raster of {self.range_.group} {grid.columns:,} by "
                f"{grid.rows:,}, past the limit of {MOST_CELLS:,} cells. Use a cell size of "
                f"{smallest_cell(self.window, MOST_CELLS):g} m or more, or leave it out."
            )
        return grid


def _window_and_cell(range_: Range) -> tuple[Bounds, float]:
    """The extent that a raster covers, and the cell size that resolves the range there."""
    estimate = range_.estimate
    core, outer = core_of(range_), _covered(range_)
    core_area, needed = (
        core.area or math.inf,
        np.reshape((estimate if outer.is_empty else outer).bounds, (2, 2)),
    )
    sides = np.ptp(needed, axis=0)
    cell = max(math.sqrt(core_area / CELLS_IN_CORE), math.sqrt(sides.prod() / QUICK_CELLS))
    cell = _rounded(min(cell, math.sqrt(core_area / FEWEST_IN_CORE), sides.max() / CELLS_ACROSS))
    finest = smallest_cell(tuple(needed.ravel()), MOST_CHOSEN_CELLS)
    while cell > finest and not all(_resolves(cell, each) for each in (core, outer)):
        cell = _rounded(0.99 * cell)

    whole = np.reshape(estimate.bounds, (2, 2))
    widest = range_.outlines[-1].polygon
    if estimate.method == BRIDGE.name:  # one long step spreads its time far beyond the fixes
        widest = estimate.isopleth(max(BRIDGED_LEVEL, range_.outlines[-1].level or 0))
    drawn = needed if widest.is_empty else np.reshape(widest.bounds, (2, 2))
    low, high = (np.quantile(estimate.sample.xy, tails, axis=0) for tails in (TAILS, 1 - TAILS))
    all_fixes, nearly_all, most_fixes = np.stack([low, high], axis=1)

    def around(*boxes: Floats, margin: float = 0.1) -> Bounds:
        corners = np.vstack([needed, *boxes])
        low, high = corners.min(axis=0), corners.max(axis=0)
        reach = margin * math.sqrt((high - low).prod())
        low, high = np.clip(whole[0], low - reach, low), np.clip(whole[1], high, high + reach)
        return float(low[0]), float(low[1]), float(high[0]), float(high[1])

    if isinstance(estimate, LongRunEstimate):  # its faint tail holds too much of the time to leave off
        return around(drawn, whole), max(cell, smallest_cell(around(drawn, whole), MOST_CHOSEN_CELLS // 2))
    # Faint tails and far fixes are taken in only while that keeps the grid small.
    for window, most in (
        (around(drawn, whole), MOST_CHOSEN_CELLS / 4 if range_.is_predictive else QUICK_CELLS / 2),
        (around(drawn, all_fixes, margin=0.15), 2 * QUICK_CELLS),
        (around(drawn, nearly_all), 6 * QUICK_CELLS),
        (around(drawn, most_fixes), MOST_CHOSEN_CELLS),
        (around(most_fixes), MOST_CHOSEN_CELLS),
    ):
        if math.prod(Grid.over(window, cell).shape) <= most:
            return window, cell
    return around(), max(cell, smallest_cell(around(), MOST_CHOSEN_CELLS))


def planar_estimate(range_: Range) -> PlanarEstimate:
    """The estimate of a range that is to be laid on a raster."""
    if not isinstance(range_.estimate, PlanarEstimate):
        raise InputError("A range in three dimensions has no flat raster.")
    return range_.estimate


def core_of(range_: Range) -> MultiPolygon:
    """The smallest isopleth. Beside level sets, it is the 50 percent one."""
    return range_.outlines[0].polygon if range_.outlines[0].level else range_.estimate.isopleth(50)


def _covered(range_: Range) -> MultiPolygon:
    """The isopleth that every raster must cover."""
    drawn = [each.polygon for each in range_.outlines if each.level == COVERED_LEVEL]
    return drawn[0] if drawn else range_.estimate.isopleth(COVERED_LEVEL)


def _resolves(cell: float, polygon: MultiPolygon) -> bool:
    """Whether cells show a polygon unbroken and at its area. Along a canal, many cells alone do not."""
    if not polygon.area:
        return True
    if CELLS_IN_WIDTH * cell > 2 * polygon.area / polygon.length:
        return False
    held = paint_polygon(polygon, Grid.over(polygon.bounds, cell)).sum()
    return bool(abs(held * cell**2 / polygon.area - 1) <= AREA_TOLERANCE)


def _rounded(size: float) -> float:
    """The largest round size that is at most `size`, from a millimetre."""
    size = max(size, 0.001)
    sizes = ROUND_SIZES * 10.0 ** math.floor(math.log10(size))
    return round(float(sizes[sizes <= size * (1 + 1e-9)][-1]), 6)


def smallest_cell(window: Bounds, most: int) -> float:
    """The smallest round size of which at most so many cells cover a window."""
    cell = _rounded(math.sqrt((window[2] - window[0]) * (window[3] - window[1]) / most))
    while math.prod(Grid.over(window, cell).shape) > most:
        cell = _rounded(cell * 1.34)
    return cell
