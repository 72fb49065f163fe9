"""The use of space by a class of animals: the mean of their densities, on cells kept only where used."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from scipy.sparse import csr_array
from shapely import MultiPolygon

from ..errors import FitError
from ..references import Statement
from .arrays import Floats, Integers, Points, find
from .estimate import Estimate, PlanarEstimate
from .estimators.histogram.cells import MAX_INDEX, ROW, indices, keys_of
from .hulls.painting import paint_polygon
from .surfaces.clipping import clip_density, clip_polygon
from .surfaces.contours import contour, polygons_of
from .surfaces.grid import Grid
from .surfaces.polygons import as_multipolygon
from .surfaces.thresholds import InterpolatedThresholds
from .tracks.sample import Sample
from .work import chunks, in_steps

CORE_LEVEL = 50.0
TILE = 16  # cells along the side of a piece that is contoured
USE_POINTS = (50, 40_000, 5000)  # for `representation`: the fewest for an animal, all together, and the most
ORDERS = 30  # in which animals are added there


@dataclass(frozen=True)
class CellValues:
    """A value in some of the square cells of a lattice. It is 0 in all the rest."""

    side: float
    keys: Integers  # ascending
    values: Floats

    @classmethod
    def of_grid(cls, values: Floats, grid: Grid) -> "CellValues":
        """From a grid whose edges are on multiples of its cell."""
        column, row = np.nonzero(values[::-1].T)  # in the order of their keys
        row = grid.rows - 1 - row
        index = np.floor(np.column_stack([grid.x[column], grid.y[row]]) / grid.cell).astype(np.int64)
        return cls(grid.cell, keys_of(index), values[row, column].astype(float))

    @classmethod
    def summed(cls, parts: Sequence["CellValues"], weights: Sequence[float] | Floats) -> "CellValues":
        if len(parts) == 1:
            return cls(parts[0].side, parts[0].keys, parts[0].values * weights[0])
        keys, cell = np.unique(np.concatenate([part.keys for part in parts]), return_inverse=True)
        values = np.concatenate([part.values * weight for part, weight in zip(parts, weights, strict=True)])
        return cls(parts[0].side, keys, np.bincount(cell, values))

    @classmethod
    def within(cls, polygon: MultiPolygon, side: float) -> "CellValues":
        """1 in the cells whose centre is in a polygon. Its parts may lie a continent apart."""
        parts = []
        for part in shapely.get_parts(polygon):
            grid = Grid.over(part.bounds, side)
            parts.append(cls.of_grid(paint_polygon(as_multipolygon(part), grid), grid))
        return cls.summed(parts, [1] * len(parts))

    @property
    def indices(self) -> Integers:
        return indices(self.keys)

    def of(self, keys: Integers) -> Floats:
        place, found = find(self.keys, keys)
        return np.where(found, self.values[place], 0)

    def at(self, xy: Points) -> Floats:
        """Interpolated between the cells' centres."""
        index, within = np.divmod((xy / self.side - 0.5).clip(-MAX_INDEX, MAX_INDEX), 1)
        keys, (x, y) = keys_of(index.astype(np.int64)), within.T
        south, north = ((1 - x) * self.of(keys + up) + x * self.of(keys + up + ROW) for up in (0, 1))
        return (1 - y) * south + y * north

    def above(self, threshold: float) -> MultiPolygon:
        """Where the interpolated value is at least a positive threshold."""
        high = self.indices[self.values >= threshold]
        corners = np.unique([keys_of((high - step) // TILE * TILE) for step in np.ndindex(2, 2)])
        nodes = np.arange(TILE + 1, dtype=np.int64)
        batches = (
            (self.of(first[:, None, None] + nodes[:, None] * ROW + nodes), indices(first))
            for first in (corners[rows] for rows in chunks(len(corners), 2000))
        )
        vertices, ring = contour(batches, threshold)
        return polygons_of((vertices + 0.5) * self.side, ring)


@dataclass(frozen=True)
class Member:
    """One animal, in its population's plane."""

    shares: CellValues  # of its use; they add up to 1
    outline: MultiPolygon  # its widest isopleth


class PopulationEstimate(PlanarEstimate):
    """The population's utilization distribution, f = (f_1 + ... + f_m) / m over its m animals.

    Every animal weighs the same, and a level is a share of the mass of f.
    """

    form = "population"

    def __init__(
        self, sample: Sample, members: Sequence[Member], like: Estimate, params: dict[str, Any]
    ) -> None:
        """`sample` pools their fixes, and `like` is an estimate of the kind that most of them have."""
        super().__init__(sample, params)
        self.members, self.method, self._statement, self._title = (
            members,
            like.method,
            like.statement(),
            like.title,
        )
        self.is_predictive = like.is_predictive
        self._inside_core = math.nan  # `representation` finds it along with its own levels
        side = members[0].shares.side
        self._cells = CellValues.summed(
            [each.shares for each in members], [1 / len(members) / side**2] * len(members)
        )

    @property
    def title(self) -> str:
        return f"Population range: {self._title}"

    def statement(self) -> Statement:
        words = "the mean of the animals' densities, with every animal weighing the same. For each we used"
        return Statement(f"{words} {self._statement.text}", self._statement.references)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        cells, side = self._cells.indices, self._cells.side
        (west, south), (east, north) = (cells.min(axis=0) - 1) * side, (cells.max(axis=0) + 2) * side
        return float(west), float(south), float(east), float(north)

    def density_on(self, grid: Grid) -> Floats:
        return grid.sparsely(self._density, *self._boxes)

    def percent_on(self, grid: Grid) -> Floats:
        return self._thresholds.levels_of(self.density_on(grid))

    def animals_on(self, grid: Grid) -> Floats:
        """How many animals have each cell's centre in their widest isopleth."""
        count = np.zeros(grid.shape)
        for member in in_steps(self.members):
            west, south, east, north = member.outline.bounds
            rows = np.flatnonzero((south <= grid.y) & (grid.y <= north))
            columns = np.flatnonzero((west <= grid.x) & (grid.x <= east))
            if len(rows) and len(columns):
                corner = grid.west + columns[0] * grid.cell, grid.north - rows[0] * grid.cell
                window = Grid(*corner, grid.cell, len(rows), len(columns))
                count[np.ix_(rows, columns)] += paint_polygon(member.outline, window)
        return count

    def counts_of(self, polygons: Sequence[MultiPolygon]) -> CellValues:
        """How many of some polygons, one for each animal, hold the centre of each cell."""
        own = [
            CellValues.within(polygon, self._cells.side)
            for polygon in in_steps(polygons, 0.1)
            if not polygon.is_empty
        ]
        return CellValues.summed(own, [1] * len(own))

    def used_by(self, animals: int, counts: CellValues | None = None) -> MultiPolygon:
        """The area of at least so many animals, to within a cell: by `counts`, or their widest isopleths."""
        return clip_polygon((counts or self._counts).above(animals - 0.5), self.support)

    @property
    def representativeness(self) -> float:
        """An animal's use inside the core of all the others, as a percent of what a perfect sample gives.

        With more and more animals an isopleth holds just its level, so that is the curve's asymptote.
        """
        if math.isnan(self._inside_core):
            self.representation([])
        return min(100.0, 100 * self._inside_core / CORE_LEVEL)

    def representation(self, levels: Sequence[float]) -> tuple[Integers, Floats]:
        """Numbers of animals; and for each, by level, the percent of another's use inside their isopleth.

        It is the mean over fixed shuffles of the animals, and over all that each leaves out.
        """
        count, levels = len(self.members), [*levels, CORE_LEVEL]
        sizes = (
            np.unique(np.geomspace(1, count - 1, 16).round().astype(int))
            if count > 17
            else np.arange(1, count)
        )
        each = int(np.clip(USE_POINTS[1] // count, USE_POINTS[0], USE_POINTS[2]))
        marks = (np.arange(each) + 0.5) / each
        shares = [member.shares for member in self.members]
        points = np.concatenate([own.keys[np.searchsorted(own.values.cumsum(), marks)] for own in shares])
        rows = [csr_array(own.of(points)[None]) for own in shares]  # each animal's density at all points
        held, tried = np.zeros((2, len(sizes), len(levels)))
        for order in in_steps(_orders(count), 0.1):
            total, done = np.zeros(len(points)), 0
            for step, size in enumerate(sizes):
                for animal in order[done:size]:
                    total[rows[animal].indices] += rows[animal].data
                density, done = total.reshape(count, each)[order], int(size)
                ascending = np.sort(density[:size], axis=None)  # thrice as quick as `np.quantile`
                places = (1 - np.divide(levels, 100)) * (len(ascending) - 1)
                thresholds = np.interp(places, np.arange(len(ascending)), ascending)
                held[step] += [np.count_nonzero(density[size:] >= least) / each for least in thresholds]
                tried[step] += count - size
        inside = 100 * held / tried
        self._inside_core = float(inside[-1, -1])
        return sizes, inside[:, :-1]

    @cached_property
    def _boxes(self) -> tuple[Points, Points]:
        """The tiles that have any density, with the cell around them into which it is interpolated."""
        first = indices(np.unique(keys_of(self._cells.indices // TILE))) * TILE
        return (first - 1) * self._cells.side, (first + TILE + 1) * self._cells.side

    @cached_property
    def _counts(self) -> CellValues:
        return self.counts_of([member.outline for member in self.members])

    def _refit(self, sample: Sample) -> Estimate:
        raise FitError("A population's range is made from its animals' ranges, not from fixes.")

    @cached_property
    def _thresholds(self) -> InterpolatedThresholds:
        descending = np.sort(self._cells.values)[::-1]
        return InterpolatedThresholds(100 * np.cumsum(descending) / descending.sum(), descending)

    def _level_set(self, threshold: float) -> MultiPolygon:
        return clip_polygon(self._cells.above(max(threshold, self._thresholds.densities[-1])), self.support)

    def _density(self, xy: Points) -> Floats:
        return clip_density(self._cells.at(xy), xy, self.support)


def _orders(count: int) -> list[Integers]:
    """Shuffles in which the animals take turns to come last, each as often as another if they are few."""
    rng = np.random.default_rng(0)
    lasts = np.resize(rng.permutation(count), count * -(-ORDERS // count) if count <= 4 * ORDERS else ORDERS)
    return [np.append(rng.permutation(np.delete(np.arange(count), last)), last) for last in lasts]
