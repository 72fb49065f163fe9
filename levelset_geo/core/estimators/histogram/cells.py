"""The square that a histogram divides, and sparse counts of the fixes in its cells.

By default the cells lie along the line between the two fixes at the ends of the range. Unless the penalty
is the paper's, two things can change the square:

- Far fixes are left out of the square and of the choice of j. They are the fixes beyond a gap, at least
  three times as far from the median as any other, and at most a tenth of all. They are still counted, in
  cells of the same size outside the square. Only occupied cells are stored.
- Rounded coordinates. Where positions repeat on an exact lattice and a cell would be under 16 steps wide,
  cells follow that lattice and hold whole steps, and the best resolution is taken. Otherwise a chosen cell
  is at least two steps wide.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from shapely import MultiPolygon

from ...arrays import Floats, Integers, Mask, Points, find, first_at_position
from ...tracks.sample import Sample
from ...tracks.spacing import Axes
from ...work import checkpoint

ROW = 2**31 + 16  # a cell's key is (x + MAX_INDEX) * ROW + y + MAX_INDEX
MAX_INDEX = 2**30  # so cells of resolution 24 can be divided six times more
OFF_CENTRE = np.array([0.0137, 0.0291])  # of a cell; keeps the fixes that set the axes off the cells' edges


class Divided(Protocol):
    """A square or a cube, which each resolution divides into cells."""

    def cell(self, resolution: int) -> float: ...
    def keys(self, xy: Points, resolution: int) -> Integers: ...


@dataclass(frozen=True)
class Square:
    """At resolution j it has 2^j by 2^j cells. More cells of that size surround it, for far fixes."""

    corner: Floats  # south-west
    side: float
    axes: Axes | None = None  # in which `corner` is given, if not in the map's
    digit: float = 0.0  # metres; once it is `exact`, its corners on the map are whole multiples of this

    @classmethod
    def centred(cls, axes: Axes, cell: float, resolution: int) -> "Square":
        """The square about the origin of some axes that has this cell at this resolution."""
        return cls(cell * (OFF_CENTRE - 2**resolution / 2), cell * 2**resolution, axes)

    @classmethod
    def around(cls, xy: Points) -> "Square":
        """The paper's unit square: the bounding box, extended north or east."""
        low, high = xy.min(axis=0), xy.max(axis=0)
        side = float((high - low).max())
        while (low + side < high).any():  # by rounding
            side = math.nextafter(side, math.inf)
        return cls(low, side)

    @classmethod
    def on_lattice(cls, xy: Points, step: float) -> "Square | None":
        """If coordinates were rounded to `step` and repeat, a square whose cells hold whole steps.

        Cells of any other size would hold more possible positions and fewer in turn, and show stripes.
        """
        steps = (xy - xy.min(axis=0)) / step
        if first_at_position(xy).all() or np.abs(steps - np.rint(steps)).max() > 1e-6:
            return None
        return cls(xy.min(axis=0) - step / 2, step * 2 ** round(float(steps.max())).bit_length())

    def local(self, xy: Points) -> Points:
        return xy if self.axes is None else self.axes.from_map(xy)

    def cell(self, resolution: int) -> float:
        return self.side / 2**resolution

    def finest(self, xy: Points) -> int:
        """The highest resolution at which the cells of these points can be numbered and told apart."""
        smallest = max(np.abs(self.local(xy) - self.corner).max() / (MAX_INDEX / 2), 1e-13 * np.abs(xy).max())
        return math.floor(math.log2(self.side / smallest))

    def keys(self, xy: Points, resolution: int) -> Integers:
        """The cell of each point. The square's north and east sides belong to it."""
        xy, cell = self.local(xy), self.cell(resolution)
        index = np.rint((xy - self.corner) / cell)
        index -= xy < self.corner + index * cell  # the very edges that polygons get, whatever the rounding
        index -= xy == self.corner + self.side
        return keys_of(index.clip(-MAX_INDEX, MAX_INDEX).astype(np.int64))

    def placed(self, polygon: MultiPolygon, resolution: int) -> MultiPolygon:
        """Turn coordinates that count cells into metres."""
        if self.axes is None:
            return shapely.transform(polygon, lambda index: self.corner + index * self.cell(resolution))
        origin, (cos, sin) = self.axes.origin, self._in_digits(self.axes.direction * self.cell(resolution))
        return shapely.transform(polygon, lambda index: origin + index @ [[cos, sin], [-sin, cos]])

    def exact(self, resolution: int, xy: Points) -> "Square":
        """Moved slightly, so that corners of cells near the points take no rounding and outlines nest."""
        if self.axes is None:
            return self
        square = replace(self, digit=8 * math.ulp(np.abs(xy).max() + self.side))
        edge = square._in_digits(self.axes.direction * self.cell(resolution))
        axes = Axes(square._in_digits(self.axes.to_map(self.corner[None])[0]), edge / math.hypot(*edge))
        return replace(square, corner=np.zeros(2), side=math.hypot(*edge) * 2**resolution, axes=axes)

    def _in_digits(self, metres: Floats) -> Floats:
        return np.rint(metres / self.digit) * self.digit


@dataclass(frozen=True)
class Counts:
    """The cells that hold fixes, by ascending key, and how many each holds."""

    keys: Integers
    counts: Floats
    dimensions: ClassVar[int] = 2

    @staticmethod
    def ancestors(keys: Integers, steps: int) -> Integers:
        return ancestors(keys, steps)

    @classmethod
    def of(cls, sample: Sample, square: Divided, resolution: int) -> "Counts":
        keys = square.keys(sample.xy, resolution)
        if sample.weights is None:  # this needs only a plain sort
            return cls(*np.unique(keys, return_counts=True))
        keys, cell = np.unique(keys, return_inverse=True)
        return cls(keys, np.bincount(cell, sample.weights))

    def families(self, steps: int) -> tuple[Integers, Floats, Integers]:
        """The keys of the cells `steps` resolutions coarser, our counts grouped by them, and group starts."""
        parents = self.ancestors(self.keys, steps)
        order = np.argsort(parents, kind="stable")
        starts = np.flatnonzero(np.diff(parents[order], prepend=-1))
        return parents[order[starts]], self.counts[order], starts

    def coarser(self) -> "Counts":
        keys, counts, starts = self.families(1)
        return type(self)(keys, np.add.reduceat(counts, starts))

    def subdivided(
        self, coarsest: int, finest: int, crowded: float
    ) -> list[tuple[int, "Counts", Mask, Mask]]:
        """Start from coarse cells, and divide those that hold more than `crowded` until they are our own.

        For each resolution from the coarsest: its counts, which cells are in use, and which are divided.
        """
        counts = [self]
        for _ in range(coarsest, finest):
            counts.append(counts[-1].coarser())
        pyramid, parents = [], None
        for j, cells in enumerate(reversed(counts), coarsest):
            present = np.ones(len(cells.keys), bool)
            if parents is not None:
                present = find(parents, self.ancestors(cells.keys, 1))[1]
            divided = present & (cells.counts > crowded) & (j < finest)
            pyramid.append((j, cells, present, divided))
            if not len(parents := cells.keys[divided]):
                break
        return pyramid

    def around(self, keys: Integers) -> Floats:
        """The mean count in the five by five cells around each of some cells, weighted to the middle."""
        total = np.zeros(len(keys))
        for x in range(-2, 3):
            checkpoint()
            for y in range(-2, 3):
                row, found = find(self.keys, keys + (x * ROW + y))
                total += self.counts[row] * found * (math.comb(4, x + 2) * math.comb(4, y + 2))
        return total / 256


def indices(keys: Integers) -> Integers:
    """The column and row of each cell, counted from the square's south-west corner."""
    return np.column_stack(np.divmod(keys, ROW)) - MAX_INDEX


def ancestors(keys: Integers, steps: int) -> Integers:
    """The cell that holds each cell, `steps` resolutions coarser."""
    return keys_of(indices(keys) >> steps)


def union(keys: Integers, side: int) -> MultiPolygon:
    """Unite cells, given by ascending key: into runs along a column, then the runs that share a side."""
    if not len(keys):
        return MultiPolygon()
    starts_run = np.diff(keys, prepend=-2) > 1
    run = np.cumsum(starts_run, dtype=np.int32) - 1  # older SciPy's graphs take no wider index
    boxes = shapely.box(
        *side * indices(keys[starts_run]).T, *side * (indices(keys[np.roll(starts_run, -1)]) + 1).T
    )
    beside, found = find(keys, keys + ROW)
    sides = coo_array((np.ones(found.sum()), (run[found], run[beside[found]])), shape=(len(boxes),) * 2)
    patch = connected_components(sides, directed=False)[1]
    order, sizes = np.argsort(patch, kind="stable"), np.bincount(patch)
    boxes, starts = boxes[order], np.cumsum(sizes) - sizes
    patches = boxes[starts]
    for joined in np.flatnonzero(sizes > 1):
        checkpoint()
        patches[joined] = shapely.union_all(boxes[starts[joined] : starts[joined] + sizes[joined]])
    return shapely.multipolygons(patches)


def keys_of(index: Integers) -> Integers:
    """The key of each cell, from its column and row."""
    return (index[:, 0] + MAX_INDEX) * ROW + (index[:, 1] + MAX_INDEX)
