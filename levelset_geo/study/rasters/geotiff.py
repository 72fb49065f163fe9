"""A range as a raster.

Where a tiny core lies in a vast range, as a migrant's does, no grid that fits in memory resolves
it. The file then gets smaller cells, whose values are computed around the core and repeated elsewhere.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import shapely

from ...core.arrays import Floats
from ...core.population import PopulationEstimate
from ...core.surfaces.grid import Grid
from ...core.work import chunks, distributed, in_parallel, in_steps, thread_count, waiting_work, working
from ...errors import InputError, Note
from ...options import KIND
from ..grouping.groups import Group, file_names
from ..ranges import Range, params_text
from .cell_shares import cells_of, in_strips, shares_on
from .common_grid import CommonGrid
from .grids import FEWEST_IN_CORE, MOST_CELLS, Layout, core_of, planar_estimate
from .regridding import shares_on_grid, values_on_grid

Written = TypeVar("Written")

UNITS = {"density": "1/m2", "volume": "percent", "count": "animals"}
UNUSED = {"density": 0, "volume": 100, "count": 0}
NOTABLE_OFF_GRID = 0.1  # percent of the use
MOST_FILE_CELLS = 100_000_000  # they are written a strip at a time, but users will read them whole
PATCH = 32  # the side of a patch, in cells of the coarse grid
BUSY_SHARE = 0.01  # of the fixes; a patch with this many is computed in detail, like those of the core
NEGLIGIBLE_DENSITY = 0.001  # of the mean density; less is written as 0, or it would take most of such a file
STRIP_ROWS = 256  # a GeoTIFF's tile


@dataclass(frozen=True)
class Raster:
    """Values on a grid, with the CRS and tags of their file."""

    values: Floats  # float32, row 0 northernmost; an unused cell is 0 in a density and 100 in a volume
    grid: Grid
    wkt: str | None  # None for local coordinates
    tags: dict[str, str]


@dataclass(frozen=True)
class RasterFile:
    """What a GeoTIFF holds. It may be larger than memory, so it comes a strip at a time."""

    shape: tuple[int, int]
    geotransform: tuple[float, ...]  # in GDAL's order
    wkt: str | None  # None for local coordinates
    tags: dict[str, str]
    values: Floats  # enough of them to choose colours by
    strip: Callable[[slice], Floats]  # the values of some rows, as float32
    off_grid: float | None = None  # on a common grid, the percent of the use that it does not hold
    bands: tuple[str, ...] = ()  # their names, if there are several; a strip then has them as its first axis
    nodata: float | None = None

    def strips(self) -> Iterator[tuple[int, Floats]]:
        """The first row and the values of each strip."""
        for rows in in_steps(chunks(self.shape[0], STRIP_ROWS)):
            yield rows.start, self.strip(rows)


def off_grid_notes(ranges: Sequence[Range], percents: Sequence[float | None]) -> list[Note]:
    """Say which ranges a common grid cuts. Refuses a grid that holds none of them."""
    if all(percent == 100 for percent in percents):
        raise InputError("No range lies on the grid. Is it of this area, and are both in the right CRS?")
    return [
        Note.of(
            "off grid",
            f"{range_.group}: {percent:g} percent of its use falls off the grid.",
            animals=(range_.group.id,),
        )
        for range_, percent in zip(ranges, percents, strict=True)
        if percent and percent >= NOTABLE_OFF_GRID
    ]


def raster_names(groups: Sequence[Group]) -> list[str]:
    return [f"{name}.tif" for name in file_names(groups)]


def write_rasters(
    ranges: Sequence[Range],
    folders: Mapping[str, Path],
    write: Callable[[RasterFile, Path], Written],
    *,
    cell_size: float | None = None,
    grid: CommonGrid | None = None,
) -> dict[str, list[Written]]:
    """Have `write` make a file for each range in each kind's folder. Return what it returned.

    Each lies on the common `grid`, or else on its own, where an impossible cell size is refused before any is
    made.
    """
    if not folders:
        return {}
    layouts = [Layout.of(range_.snapshot) for range_ in in_steps(ranges, 0.15)]
    names = raster_names([range_.group for range_ in ranges])
    sizes = [math.prod(layout.grid(None if grid else cell_size).shape) for layout in layouts]
    largest_first = sorted(range(len(ranges)), key=lambda index: -sizes[index])
    for folder in folders.values():
        folder.mkdir(exist_ok=True)

    def make(job: tuple[Layout, str]) -> dict[str, Written]:
        layout, name = job
        return {
            kind: write(
                on_grid(layout, kind, grid) if grid else _with_fine_core(layout, kind, cell_size),
                folder / name,
            )
            for kind, folder in folders.items()
        }

    jobs, weights = [(layouts[at], names[at]) for at in largest_first], sorted(sizes, reverse=True)
    # Together, the workers take no more memory than the largest raster that is allowed.
    with working(workers=min(thread_count(), max(1, MOST_CELLS // max(sizes)))):
        done = distributed(make, jobs, weights=weights, share=1, local=True, beside=waiting_work())
    written = dict(zip(largest_first, done, strict=True))
    return {kind: [written[index][kind] for index in range(len(ranges))] for kind in folders}


def rasterize(range_: Range, kind: str = "density", cell_size: float | None = None) -> Raster:
    """A density, which integrates to 1, or the isopleth percent of each cell."""
    return _rasterize_layout(Layout.of(range_), KIND.checked(kind), cell_size)


def _rasterize_layout(layout: Layout, kind: str, cell_size: float | None) -> Raster:
    range_, grid, estimate = layout.range_, layout.grid(cell_size), planar_estimate(layout.range_)
    if kind != "density":
        values = in_strips(_at_centres(range_, kind), grid)
    else:
        # Large cells add up small ones, since the density at a centre says little about them.
        window, resolving = layout.window, layout.resolving
        parts = math.ceil(grid.cell / resolving - 1e-9)
        fine = grid if parts == 1 else Grid.over(window, grid.cell / parts)
        shares = shares_on(estimate, fine)
        if parts > 1:
            shares = np.bincount(cells_of(fine.centres(), grid), shares.ravel(), grid.rows * grid.columns)
        values = shares.reshape(grid.shape) / grid.cell**2
    return Raster(values.astype(np.float32), grid, range_.plane.wkt, tags_of(range_, kind))


def _at_centres(range_: Range, kind: str) -> Callable[[Grid], Floats]:
    """How to get a kind of value that belongs to a cell's centre."""
    if kind == "volume":
        return planar_estimate(range_).percent_on
    if not isinstance(range_.estimate, PopulationEstimate):
        raise InputError("A count of animals is a raster of a population; ask for the population first.")
    return range_.estimate.animals_on


def tags_of(range_: Range, kind: str) -> dict[str, str]:
    return {
        **range_.group.columns,
        "kind": kind,
        "units": UNITS[kind],
        "range": range_.kind,
        "method": range_.estimate.method,
        "params": params_text(range_.estimate.params),
        "n_fixes": str(len(range_.estimate.sample)),
    }


def on_grid(layout: Layout, kind: str, grid: CommonGrid) -> RasterFile:
    """A range's raster on a common grid. A density integrates to the share of the use that is on it."""
    rows, columns, values = shares_on_grid(layout, grid)
    off_grid = round(max(0.0, 100 - 100 * float(values.sum())), 2)
    if kind != "density":
        rows, columns, values = values_on_grid(layout, grid, _at_centres(layout.range_, kind), UNUSED[kind])
    elif values.size:
        np.divide(values, grid.areas(rows, columns), out=values, where=values > 0)

    def strip(wanted: slice) -> Floats:
        whole = np.full((wanted.stop - wanted.start, grid.shape[1]), UNUSED[kind], np.float32)
        _paste(values, rows.start - wanted.start, columns.start, whole)
        return whole

    tags = {**tags_of(layout.range_, kind), "off_grid_percent": f"{off_grid:g}"}
    return RasterFile(grid.shape, grid.geotransform, grid.wkt, tags, values, strip, off_grid)


def _paste(values: Floats, row: int, column: int, strip: Floats) -> None:
    """Put values into a strip, as far as they lie in it. Their first row may be above it."""
    piece = values[max(0, -row) : max(0, len(strip) - row)]
    strip[max(0, row) :][: len(piece), column : column + piece.shape[1]] = piece


def _subdivided_file(coarse: Raster, parts: int, patches: dict[tuple[int, int], Floats]) -> RasterFile:
    """A raster with each cell cut into `parts` by `parts`, and patches of detail by their first cell."""
    grid = coarse.grid.divided(parts)

    def strip(rows: slice) -> Floats:
        whole = coarse.values[np.arange(rows.start, rows.stop) // parts].repeat(parts, 1)
        for (row, column), patch in patches.items():
            _paste(patch, row - rows.start, column, whole)
        return whole

    geotransform = grid.west, grid.cell, 0.0, grid.north, 0.0, -grid.cell
    return RasterFile(grid.shape, geotransform, coarse.wkt, coarse.tags, coarse.values, strip)


def _with_fine_core(layout: Layout, kind: str, cell_size: float | None) -> RasterFile:
    """Like `rasterize`, with cells cut smaller if the size is left out and the core needs it."""
    range_, coarse = layout.range_, _rasterize_layout(layout, kind, cell_size)
    grid, core = coarse.grid, core_of(range_)
    wanted = math.ceil(grid.cell * math.sqrt(FEWEST_IN_CORE / (core.area or math.inf)) - 1e-6)
    parts = min(wanted, math.isqrt(MOST_FILE_CELLS // coarse.values.size))
    if cell_size is not None or parts < 2:
        return _subdivided_file(coarse, 1, {})
    if coarse.tags["kind"] == "density":
        kept = np.where(coarse.values < NEGLIGIBLE_DENSITY * coarse.values.mean(), 0, coarse.values)
        coarse = replace(coarse, values=kept / np.float32(kept.sum(dtype=float) * grid.cell**2))

    def patch(corner: tuple[int, int]) -> Floats:
        row, column = corner
        known = coarse.values[row : row + PATCH, column : column + PATCH]
        west, north = grid.west + column * grid.cell, grid.north - row * grid.cell
        fine = Grid(west, north, grid.cell, *known.shape).divided(parts)
        if kind != "density":
            return _at_centres(range_, kind)(fine)
        shares = shares_on(planar_estimate(range_), fine)  # the patch keeps its share of all use
        return shares * known.sum(dtype=float) * parts**2

    corners = _patch_corners(range_, grid)
    patches = zip(corners, in_parallel(patch, corners), strict=True)
    placed = {(row * parts, column * parts): values for (row, column), values in patches if values.any()}
    return _subdivided_file(coarse, parts, placed)


def _patch_corners(range_: Range, grid: Grid) -> list[tuple[int, int]]:
    """The first row and column of each patch that meets the core or holds many fixes."""
    side, xy = PATCH * grid.cell, range_.estimate.sample.xy
    patches = Grid(grid.west, grid.north, side, math.ceil(grid.rows / PATCH), math.ceil(grid.columns / PATCH))
    centres = patches.centres()
    chosen = np.bincount(cells_of(xy, patches), minlength=len(centres)) >= BUSY_SHARE * len(xy)
    boxes = shapely.box(*(centres - side / 2).T, *(centres + side / 2).T)
    chosen[shapely.STRtree(boxes).query(shapely.get_parts(core_of(range_)), "intersects")[1]] = True
    return [(row, column) for row, column in (PATCH * np.argwhere(chosen.reshape(patches.shape))).tolist()]
