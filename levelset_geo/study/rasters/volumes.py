"""A range in three dimensions as files hold it: closed surfaces, and a raster with a band for each layer."""

import math

import numpy as np
import shapely
from scipy.sparse import coo_array

from ...core.arrays import Floats, Integers
from ...core.surfaces.clipping import supported
from ...core.surfaces.grid import Grid
from ...core.surfaces.scatter import cells_at
from ...core.volume import Limits
from ...core.volume.lattice import Lattice
from ...core.work import checkpoint
from ...errors import InputError, Named
from ..analyses import Row
from ..analyses.volumes import volume_of
from ..geo.crs import Crs
from ..ranges import Range, Study
from .geotiff import RasterFile, tags_of

WINDOW_LEVEL, WINDOW_MARGIN = 99, 0.1  # a raster covers this volume, and this share of its size around
CELLS, BANDS = 256, 32  # along the longer side, and about how many, where the user gives no sizes
MOST_VALUES, MOST_BANDS = 50_000_000, 1000
PROBES = 3  # along each side of a cell


def surfaces(study: Study, crs: Crs | None = None) -> list[Row]:
    """The rows with closed surfaces of triangles, in a CRS or the fixes'. Z is upwards, and not relative."""
    if crs and (crs.is_local or study.ranges[0].plane.crs.is_local):
        raise InputError("Local coordinates have no place on the Earth, so they cannot be reprojected.")
    rows = iter(study.rows)
    return [
        next(rows) | {"geometry": _surface(range_, outline.level, outline.threshold, crs)}
        for range_ in study.ranges
        for outline in range_.outlines
    ]


def _surface(range_: Range, level: float | None, threshold: float, crs: Crs | None) -> shapely.MultiPolygon:
    checkpoint()
    volume = volume_of(range_)
    xyz, triangles = (volume.body(level) if level else volume.above(threshold)).surface()
    if not len(triangles):
        return shapely.MultiPolygon()
    elevation = volume.lattice.limits.elevation
    heights = xyz[:, 2] + (elevation.at(xyz[:, :2]) if elevation else 0)
    xy = crs.source(range_.plane.to_lonlat(xyz[:, :2])) if crs else range_.plane.to_source(xyz[:, :2])
    corners = np.column_stack([xy, heights])[triangles]
    if (crs or range_.plane.crs).is_geographic:  # a triangle on 180 degrees stays whole
        corners[..., 0] = np.unwrap(corners[..., 0], period=360)
    return shapely.multipolygons(shapely.polygons(corners))


def layered_raster(
    range_: Range, upward: int, cell_size: float | None = None, thickness: float | None = None
) -> RasterFile:
    """The density per cubic metre. Bands ascend in the users' own heights or depths, and integrate to 1."""
    volume = volume_of(range_)
    lattice, shares = volume.lattice, volume.shares
    body = volume.body(max(WINDOW_LEVEL, range_.outlines[-1].level or 0))
    low, high = np.reshape(body.footprint().bounds, (2, 2))
    margin = WINDOW_MARGIN * (high - low)
    cell = cell_size or _round_below((high - low + 2 * margin).max() / CELLS, (1, 1.5, 2, 3, 4, 5, 7.5))
    grid = Grid.over((*(low - margin), *(high + margin)), cell)
    span = np.add(body.span, WINDOW_MARGIN * np.ptp(body.span) * np.array([-1, 1])).clip(
        *lattice.heights[[0, -1]]
    )
    span = np.sort(upward * span.clip(*lattice.limits.levels))
    thickness = thickness or _round_below(1.5 * np.ptp(span) / BANDS, (1, 2, 5))
    first, last = math.floor(span[0] / thickness + 1e-6), math.ceil(span[1] / thickness - 1e-6)
    if last - first > MOST_BANDS or (last - first) * grid.rows * grid.columns > MOST_VALUES:
        advice = ("Give a larger ", Named("cell_size"), " or ", Named("thickness"), ".")
        raise InputError(f"The raster of {range_.group} would be too large. ", *advice)
    planes = thickness * np.arange(first, max(last, first + 1) + 1)
    layers = lattice.heights.clip(*lattice.limits.levels)
    overlaps = np.abs(np.diff((upward * planes).clip(layers[:-1, None], layers[1:, None])))
    by_band = shares.reshape(-1, len(overlaps)) @ (overlaps / np.diff(layers).clip(1e-300)[:, None])
    masses = _within(lattice.limits, grid, upward * planes, _onto(grid, lattice) @ by_band)
    masses = masses.T.reshape(-1, *grid.shape)
    values = (masses / (masses.sum() * cell**2 * thickness)).astype(np.float32)
    word = "height" if upward > 0 else "depth"
    tags = tags_of(range_, "density") | {"units": "1/m3", "z": word}
    tags |= {"z_first": f"{planes[0]:.10g}", "thickness": f"{thickness:.10g}"}
    names = tuple(f"{word} {plane:.10g} to {plane + thickness:.10g} m" for plane in planes[:-1])
    geotransform = grid.west, cell, 0.0, grid.north, 0.0, -cell
    return RasterFile(
        grid.shape, geotransform, range_.plane.wkt, tags, values, lambda rows: values[:, rows], bands=names
    )


def _within(limits: Limits, grid: Grid, planes: Floats, masses: Floats) -> Floats:
    """Boxes reach past uneven limits. Move each cell's use into the bands that are within them."""
    if limits.are_even:
        return masses
    xy = grid.centres()
    floor, ceiling = limits.at(xy)
    kept = masses * (np.diff(planes.clip(floor[:, None], ceiling[:, None])) != 0)
    kept[~supported(xy, limits.support)] = 0
    if not kept.any():  # cells so large that no centre is allowed
        return masses
    return kept * (masses.sum(axis=1) / kept.sum(axis=1).clip(1e-300))[:, None]


def _onto(grid: Grid, lattice: Lattice) -> coo_array:
    """The share of each column of boxes in each cell. One between the probes goes by its centre."""
    count, flat = grid.rows * grid.columns, lattice.areas.size
    cells: list[Integers] = []
    columns: list[Integers] = []
    for offset in (np.indices((PROBES, PROBES)).reshape(2, -1).T + 0.5) / PROBES - 0.5:
        column = lattice.boxes(lattice.frame.axes.from_map(grid.centres() + offset * grid.cell))
        cells.append(np.flatnonzero(column >= 0))
        columns.append(column[column >= 0])
    hits = np.bincount(np.concatenate(columns), minlength=flat)
    corners = [lattice.columns(across, along) for across in (0, 1) for along in (0, 1)]
    whole = np.all([cells_at(grid, corner) >= 0 for corner in corners], axis=0)
    # A column that reaches off the grid gives only the share that its probes stand for.
    probes: Floats = np.where(whole, hits, lattice.areas.ravel() * (PROBES / grid.cell) ** 2).clip(1)
    centres = cells_at(grid, lattice.columns())
    missed = np.flatnonzero((hits == 0) & (centres >= 0))
    cell, column = np.concatenate([*cells, centres[missed]]), np.concatenate([*columns, missed])
    return coo_array((1 / probes[column], (cell, column)), shape=(count, flat)).tocsr()


def _round_below(most: float, steps: tuple[float, ...]) -> float:
    unit = 10.0 ** math.floor(math.log10(most))
    return max(step * unit for step in (0.5, *steps) if step * unit <= most)
