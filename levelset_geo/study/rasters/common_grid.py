"""One grid for all the ranges of a study, in any CRS: another raster's, or one made to cover them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from shapely import MultiPolygon

from ...core.arrays import Floats, Points
from ...errors import InputError, Named
from ...options import CELL_SIZE
from ..geo.crs import LOCAL, RADIUS, Crs, wrapped
from ..geo.equal_area import EqualArea, authalic
from ..geo.planes import Plane
from ..ranges import Range
from .grids import MOST_CELLS, MOST_CHOSEN_CELLS, Bounds, Layout, smallest_cell

MOST_COMMON_CELLS = 500_000_000  # a file is written a strip at a time, and most of it is empty
METRES_IN_DEGREE = math.radians(RADIUS)
LATTICE = np.mgrid[0:1:33j, 0:1:33j].reshape(2, -1).T  # over the unit square


@dataclass(frozen=True)
class CommonGrid:
    """Cells in a CRS's own units. They may be oblong or turned, as those of any raster."""

    geotransform: tuple[float, ...]  # in GDAL's order
    shape: tuple[int, int]
    crs: Crs
    wkt: str | None  # None for plain metres

    def __post_init__(self) -> None:
        if math.prod(self.shape) > MOST_COMMON_CELLS:
            raise InputError(
                f"The grid has {self.shape[1]:,} by {self.shape[0]:,} cells, past the limit of "
                f"{MOST_COMMON_CELLS:,}. Clip that raster to the study area."
            )
        if not abs(np.linalg.det(self.steps)) > 0:
            raise InputError("The grid's cells have no size.")
        if self.crs.is_geographic and abs(self.crs.source(np.array([[0.0, 45]]))[0, 1] - 45) > 1:
            raise InputError("The grid's angles are not degrees. Use a CRS in degrees, or a projected one.")

    @classmethod
    def covering(
        cls,
        ranges: Sequence[Range | Layout],
        crs: Crs | None = None,
        wkt: str | None = None,
        cell_size: float | None = None,
        *,
        most: int = MOST_CHOSEN_CELLS,
    ) -> "CommonGrid":
        """A north-up grid over all ranges, with edges on multiples of the cell, so that two such grids align.

        Without a CRS, it is the ranges' own if they share one, else an equal-area one. Without a size in
        metres, cells resolve every range as far as `most` of them can.
        """
        layouts = list(map(Layout.of, ranges))
        if crs is None:
            crs, wkt = _shared_crs([layout.range_ for layout in layouts])
        unit = crs.metres_per_unit or METRES_IN_DEGREE
        west, south, east, north = _bounds(layouts, crs)
        box = west * unit, south * unit, east * unit, north * unit
        if cell_size is None:
            cell_size = max(min(layout.resolving for layout in layouts), smallest_cell(box, most))
        elif (cell_size := CELL_SIZE.checked(cell_size)) < (smallest := smallest_cell(box, MOST_CELLS)):
            raise InputError(
                f"Cells of {cell_size:g} m would take a common grid past the limit of {MOST_CELLS:,}. "
                f"Give a cell size of {smallest:g} metres or more, or leave out ",
                Named("cell_size"),
                ".",
            )
        cell = 90 / math.ceil(90 * unit / cell_size) if crs.is_geographic else cell_size / unit
        left, bottom = (math.floor(edge / cell + 1e-9) for edge in (west, south))
        right, top = (math.ceil(edge / cell - 1e-9) for edge in (east, north))
        return cls((left * cell, cell, 0.0, top * cell, 0.0, -cell), (top - bottom, right - left), crs, wkt)

    @property
    def origin(self) -> Floats:
        return np.array(self.geotransform[::3])

    @property
    def steps(self) -> Floats:
        """The move in x and y from one row to the next, and from one column to the next."""
        return np.reshape(self.geotransform, (2, 3)).T[:0:-1]

    @property
    def circles_the_earth(self) -> bool:
        """Whether the last column lies beside the first."""
        return self.crs.is_geographic and abs(abs(self.steps[1, 0]) * self.shape[1] - 360) < 1e-3

    def places(self, plane: Plane, xy: Points) -> Points:
        """The row and the column, with their fractions, of points in a range's plane. NaN where they fail."""
        points = _in_crs(plane, self.crs, xy)
        if self.crs.is_geographic:
            middle = (self.origin + np.divide(self.shape, 2) @ self.steps)[0]
            points = np.column_stack([middle + wrapped(points[:, 0] - middle), points[:, 1]])
        return (points - self.origin) @ np.linalg.inv(self.steps)

    def centres(self, rows: slice, columns: slice) -> Points:
        """The centres of a window's cells in the grid's CRS, row by row."""
        return self.origin + (np.mgrid[rows, columns].reshape(2, -1).T + 0.5) @ self.steps

    def centres_in(self, plane: Plane, rows: slice, columns: slice) -> Points:
        """The same in a range's plane."""
        points = self.centres(rows, columns)
        if _is_own(plane, self.crs):
            return points * self.crs.metres_per_unit
        with np.errstate(invalid="ignore"):
            return plane.from_lonlat(self.crs.lonlat(points))

    def areas(self, rows: slice, columns: slice) -> Floats:
        """The square metres of a window's cells: on the map, or for lon/lat on the WGS 84 ellipsoid."""
        area, shape = abs(np.linalg.det(self.steps)), (rows.stop - rows.start, columns.stop - columns.start)
        if self.crs.metres_per_unit:
            return np.broadcast_to(area * self.crs.metres_per_unit**2, shape)
        alike = slice(0, 1) if self.steps[1, 1] == 0 else columns
        lat, height = self.centres(rows, alike)[:, 1].reshape(shape[0], -1), np.hypot(*self.steps[:, 1])
        south, north = (authalic(np.clip(lat + side * height / 2, -90, 90)) for side in (-1, 1))
        return np.broadcast_to(RADIUS**2 * np.radians(area / height) * (np.sin(north) - np.sin(south)), shape)


def polygons_in(crs: Crs, ranges: Sequence[Range]) -> list[MultiPolygon]:
    """The polygon of each of a study's rows in another CRS: valid, nested, and cut where its map ends."""
    return [
        polygon
        for range_ in ranges
        for polygon in range_.plane.polygons_in(crs, [outline.polygon for outline in range_.outlines])
    ]


def _is_own(plane: Plane, crs: Crs) -> bool:
    """Whether a CRS is the plane's, but for its unit."""
    if plane.crs.is_local != crs.is_local:
        raise InputError("Only one of the fixes and the grid has a CRS on the Earth; give both one.")
    return not crs.is_geographic and crs.metric_wkt == plane.wkt


def _in_crs(plane: Plane, crs: Crs, xy: Points) -> Points:
    points = xy / crs.metres_per_unit if _is_own(plane, crs) else crs.source(plane.to_lonlat(xy))
    return np.where(np.isfinite(points), points, np.nan)


def _shared_crs(ranges: Sequence[Range]) -> tuple[Crs, str | None]:
    plane = ranges[0].plane
    if plane.crs.is_local:
        return LOCAL, None
    if all(range_.plane.wkt == plane.wkt for range_ in ranges):
        return Crs(1.0, plane.wkt, plane.to_lonlat, plane.from_lonlat), plane.wkt
    middles = [each.plane.to_lonlat(np.median(each.plane.xy, axis=0)[None]) for each in ranges]
    projection = EqualArea.around(np.vstack(middles))
    return Crs(1.0, projection.wkt, projection.inverse, projection.forward), projection.wkt


def _bounds(layouts: Sequence[Layout], crs: Crs) -> Bounds:
    """The box around the ranges' own rasters. In lon/lat it may run on past 180 degrees."""
    found = []
    for layout in layouts:
        (low, high), plane = np.reshape(layout.window, (2, 2)), layout.range_.plane
        found.append(_in_crs(plane, crs, low + LATTICE * (high - low)))
        if crs.is_geographic:
            poles = plane.from_lonlat(np.array([[0.0, 90], [0, -90]]))
            held = ((low <= poles) & (poles <= high)).all(axis=1)
            found += [np.array([[-180, lat], [0, lat], [180, lat]]) for lat in np.array([90.0, -90])[held]]
    points = np.vstack(found)
    x, y = points[np.isfinite(points).all(axis=1)].T
    if not len(x):
        raise InputError(
            "The ranges lie outside the area of the CRS that was asked for. Is it the right one?"
        )
    if crs.is_geographic and np.abs(y).max() < 90:
        x = min(x, x % 360, key=lambda lon: round(float(np.ptp(lon)), 6))
        x = x if np.ptp(x) < 330 else np.array([-180.0, 180.0])
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())
