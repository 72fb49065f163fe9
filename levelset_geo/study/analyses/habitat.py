"""The share of each class of a raster or polygon layer within each isopleth, by area and by use."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Geometries, Integers, Points
from ...core.surfaces.polygons import holds
from ...core.surfaces.scatter import over_polygon
from ...core.work import advance, checkpoint, chunks, distributed, in_parallel
from ...errors import InputError
from ..geo.crs import Transform
from ..grouping.periods import Periods, as_text, by_value, natural_order
from ..ranges import Range, Study
from . import ANALYSES, Row
from .use_points import UsePoints

POINTS = 50_000  # for each isopleth and for each range's use; shares come out right to about 0.3 points
TILE = 1024  # cells; no larger square of a raster is read at once
MAX_RASTER_CLASSES = 1000
NO_DATA, OUTSIDE = "no data", "outside"
TASKS = 32  # on processes, each opens the file anew

_READING = threading.Lock()  # neither an open raster nor a prepared polygon serves two threads at once

COLUMNS = ANALYSES["habitat"].columns


@dataclass(frozen=True)
class ClassRaster:
    """A raster of classes or of elevations. Only the windows under the ranges are read."""

    shape: tuple[int, int]
    geotransform: tuple[float, ...]  # in GDAL's order
    read: Callable[[slice, slice], Any]  # the rows and columns of a window -> values, masked or NaN if absent
    to_layer: Transform | None = None  # from the fixes' CRS; None if the layer is in it
    is_geographic: bool = False
    names: Mapping[float, str] = field(default_factory=dict)  # for cell values
    is_file: bool = False  # then another process can open it, where any other layer would have to be copied

    def values_at(self, xy: Points) -> Floats:
        """At points in the fixes' CRS. NaN where there is none."""
        return self.cells_at(in_layer(self, xy))

    def classes_at(self, xy: Points) -> Periods:
        """At points `in_layer`."""
        values = self.cells_at(xy)
        if len(distinct := np.unique(values)) > MAX_RASTER_CLASSES:
            raise InputError(
                f"The habitat raster has over {MAX_RASTER_CLASSES:,} different values in one range. "
                "If it is a measurement, such as height, reclassify it into a few classes first."
            )
        named = by_value([self.names.get(value) or as_text(value) for value in distinct.tolist()])
        return Periods(named.names, named.codes[np.searchsorted(distinct, values)])

    @property
    def west(self) -> float:
        return (
            self.geotransform[0] + np.minimum(np.multiply(self.geotransform[1:3], self.shape[::-1]), 0).sum()
        )

    def cells_at(self, xy: Points) -> Floats:
        """The values at points `in_layer`."""
        origin, steps = np.split(np.reshape(self.geotransform, (2, 3)), [1], axis=1)
        with np.errstate(invalid="ignore"):
            cells = np.einsum("ij,jn->in", np.linalg.inv(steps)[::-1], xy.T - origin)
        covered = ((cells >= 0) & (cells < np.reshape(self.shape, (2, 1)))).all(axis=0)
        values = np.full(len(xy), np.nan)
        if covered.any():
            values[covered] = self._of_cells((cells if covered.all() else cells[:, covered]).astype(np.int64))
        return values

    def _of_cells(self, cells: Integers) -> Floats:
        """From their rows and columns. A window that is too large is halved."""
        checkpoint()
        low, high = cells.min(axis=1), cells.max(axis=1) + 1
        if (high - low).max() <= TILE:
            with _READING:
                window = np.ma.asarray(self.read(*map(slice, low.tolist(), high.tolist())))
            return (
                window.take((cells[0] - low[0]) * window.shape[1] + cells[1] - low[1])
                .astype(float)
                .filled(np.nan)
            )
        axis, values = (high - low).argmax(), np.empty(cells.shape[1])
        first = cells[axis] < (low + high)[axis] // 2
        values[first], values[~first] = self._of_cells(cells[:, first]), self._of_cells(cells[:, ~first])
        return values


@dataclass(frozen=True)
class ClassPolygons:
    """Polygons with a class each. Where they overlap, the last one counts, as a map draws it on top.

    What lies in none is the class `OUTSIDE`.
    """

    geometries: Geometries
    classes: ArrayLike
    to_layer: Transform | None = None
    is_geographic: bool = False

    def classes_at(self, xy: Points) -> Periods:
        """At points `in_layer`. The points are sorted by x, so that each polygon looks only at a strip."""
        tree, named, _ = self._index
        order = np.argsort(xy[:, 0])[: np.isfinite(xy[:, 0]).sum()]
        x, y, top = xy[order, 0], xy[order, 1], np.full(len(xy), -1)
        near = np.sort(tree.query(shapely.box(x[0], y.min(), x[-1], y.max()))) if len(x) else order
        west, south, east, north = shapely.bounds(tree.geometries[near]).T
        strips = map(slice, np.searchsorted(x, west), np.searchsorted(x, east, "right"))
        with _READING:
            for at, strip, low, high in list(zip(near, strips, south, north, strict=True))[::-1]:
                rows = strip.start + np.flatnonzero((y[strip] >= low) & (y[strip] <= high))
                if len(rows := rows[top[rows] < 0]):
                    checkpoint()
                    shapely.prepare(polygon := tree.geometries[at])
                    top[rows[shapely.intersects_xy(polygon, x[rows], y[rows])]] = at
        codes, names = np.full(len(xy), -1), tuple(dict.fromkeys((*named.names, OUTSIDE)))
        codes[order] = np.append(named.codes, names.index(OUTSIDE))[top[: len(order)]]
        return Periods(names, codes)

    @property
    def west(self) -> float:
        return self._index[2]

    @cached_property
    def _index(self) -> tuple[shapely.STRtree, Periods, float]:
        pieces, feature = shapely.get_parts(np.asarray(self.geometries, dtype=object), return_index=True)
        areal = (shapely.get_dimensions(pieces) == 2) & ~shapely.is_empty(pieces)
        if not areal.any():
            raise InputError("The habitat layer has no polygons; give a polygon layer or a raster.")
        named = by_value(self.classes)
        west = float(shapely.total_bounds(pieces[areal])[0])
        return shapely.STRtree(pieces[areal]), Periods(named.names, named.codes[feature[areal]]), west


Layer = ClassRaster | ClassPolygons


class Placed(Protocol):
    """Any layer in a CRS of its own."""

    @property
    def to_layer(self) -> Transform | None: ...

    @property
    def is_geographic(self) -> bool: ...

    @property
    def west(self) -> float: ...


def in_layer(layer: Placed, xy: Points) -> Points:
    """Points in the layer's CRS, with longitudes on its turn of the Earth (-180 to 180, or 0 to 360)."""
    xy = np.array(layer.to_layer(xy) if layer.to_layer else xy, dtype=float)
    xy[~np.isfinite(xy).all(axis=1)] = np.nan
    if layer.is_geographic:
        xy[:, 0] -= 360 * np.floor((xy[:, 0] - layer.west) / 360)
    return xy


def habitat(study: Study, habitat: Layer) -> list[Row]:
    """`COLUMNS` for each group, level and class. Within one isopleth, each kind of share adds up to 100.

    Every isopleth has a row for every class found in any of them. An area beyond all polygons is
    "outside", and any other with no class is "no data".
    """
    ranges = [range_.portable for range_ in study.ranges]
    parts = [ranges[rows] for rows in chunks(len(ranges), -(-len(ranges) // TASKS))]
    is_file = isinstance(habitat, ClassRaster) and habitat.is_file
    run = partial(distributed, local=True) if is_file else in_parallel
    counted = run(partial(_tallies, layer=habitat), parts, share=0.95)
    outlines = [(range_, outline) for range_ in ranges for outline in range_.outlines]
    tallies = [each for part in counted for each in part]
    found = {name for counts in tallies for counter in counts for name in counter}
    if not found - {NO_DATA, OUTSIDE}:
        raise InputError(
            "The habitat layer has no data inside any range. Does it cover them, and is its CRS right?"
        )
    classes = sorted(found, key=lambda name: (name == NO_DATA, name == OUTSIDE, natural_order(name)))
    columns, rows = ANALYSES["habitat"].columns_of(study), []
    for (range_, outline), (area, use, fixes) in zip(outlines, tallies, strict=True):
        for name in classes:
            share = area[name] / (area.total() or np.nan)
            values = (
                *(range_.group.id, range_.group.period, outline.level, name),
                *(share * outline.polygon.area / 1e6, 100 * share),
                *(100 * use[name] / (use.total() or np.nan), fixes[name]),
            )
            rows.append({key: value for key, value in zip(COLUMNS, values, strict=True) if key in columns})
    return rows


def _tallies(ranges: list[Range], layer: Layer) -> list[list[Counter[str]]]:
    tallies = []
    for done, range_ in enumerate(ranges):
        tallies += _tally(range_, layer)
        advance(1 / (len(ranges) - done))
    return tallies


def _tally(range_: Range, layer: Layer) -> list[list[Counter[str]]]:
    """For each isopleth, count by class: points spread over its area, points of use, and fixes."""
    use, polygons = UsePoints.of(range_, POINTS), [outline.polygon for outline in range_.outlines]
    spread = [use.xy, *(over_polygon(polygon, POINTS) for polygon in polygons)]
    to_layer = use.transform_through(partial(in_layer, layer))
    sets = [in_layer(layer, range_.fixes.xy), *map(to_layer, spread)]
    found = layer.classes_at(np.concatenate([each.T for each in sets], axis=1).T)
    of_fixes, of_use, *of_areas = np.split(found.codes, np.cumsum([len(each) for each in sets[:-1]]))
    fixes = range_.plane.to_metres(range_.fixes.xy)

    def counted(codes: Integers) -> Counter[str]:
        counts, counter = np.bincount(codes + 1), Counter[str]()
        for code in np.flatnonzero(counts).tolist():
            counter[found.names[code - 1] if code else NO_DATA] += int(counts[code])
        return counter

    tallies, inside = [], np.zeros(len(use.xy), bool)
    for polygon, area in zip(polygons, of_areas, strict=True):
        inside[~inside] = holds(polygon, use.xy[~inside])  # each isopleth holds the one before
        tallies.append([counted(area), counted(of_use[inside]), counted(of_fixes[holds(polygon, fixes)])])
    return tallies
