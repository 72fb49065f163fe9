"""The adaptive histogram of Singh, Scott and Nowak: the densest cells of a grid whose size is chosen."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon

from ...errors import FitError, InputError
from ...methods import DEFAULT_LEVELS
from ..arrays import Floats, Integers, Mask, Points, find
from ..estimate import Estimate, Sample, Selection
from ..grid import Grid
from ..polygons import as_multipolygon
from ..spacing import grain, without_far
from ..work import chunks, spread, stage
from . import resolution as rules
from .cells import Counts, Square, ancestors, indices, union

MAX_RESOLUTION = 24


def fit(sample: Sample, **given: Any) -> Estimate:
    """`given` holds parameters from the table of methods. A `resolution` overrides those that choose one."""
    if given.get("outer_resolution", -1) > given.get("resolution", -1):
        raise InputError("outer_resolution needs a resolution that is at least as high.")
    paper = given.get("penalty") == "paper"
    near = sample.xy if paper else without_far(sample.xy)
    step = grain(near)
    on_lattice = None if paper else Square.on_lattice(near, step)
    square = on_lattice or Square.around(near)
    finest = min(MAX_RESOLUTION, square.finest(sample.xy))
    if finest < 0:
        raise FitError("Nearly all the fixes are on one spot, and the rest are very far from it.")
    if given.get("resolution", 0) > finest:
        raise FitError(
            f"The cells are too small for fixes spread this widely; give a resolution up to {finest}."
        )
    if "resolution" in given:
        return Histogram(sample, given, square, ())
    if "alpha" in given:
        resolution = rules.for_regularity(len(near), given["alpha"], given.get("s_n"))
        return Histogram(sample, {"resolution": min(resolution, finest)} | given, square, ())
    if not paper:  # cells narrower than two steps of rounded coordinates would show stripes
        finest = min(finest, max(0, math.floor(math.log2(square.side / step)) - (0 if on_lattice else 1)))
    thresholds = given.get("tune_thresholds") or rules.thresholds_of(
        near, given.get("tune_levels", DEFAULT_LEVELS), step
    )
    with stage(0.2, 0.6):
        chosen, selection = _by_vernier(near, square, np.asarray(thresholds) * square.side**2, finest, given)
    with stage(0.6, 1):
        return Histogram(sample, chosen | given, square, (selection,))


def _by_vernier(
    xy: Points, square: Square, gammas: Floats, finest: int, given: dict[str, Any]
) -> tuple[dict[str, Any], Selection]:
    n, penalty, s_n = len(xy), given.get("penalty", "local"), given.get("s_n")
    if penalty == "paper":
        weight, candidates = None, range(rules.for_regularity(n, 0, s_n) + 1)
    else:
        weight = rules.LOCAL_WEIGHT if penalty == "local" else penalty
        candidates = rules.local_candidates(n, gammas.max(), weight, finest)
    selection = rules.select(
        xy, square, candidates, gammas, weight=weight, s_n=s_n, jumps=given.get("jumps", False)
    )
    resolution = int(selection.chosen)
    outer = None if weight is None else rules.outer_resolution(n, gammas, resolution)
    beside_den = {} if outer is None else {"outer_resolution": outer}
    return {"resolution": resolution, **beside_den, "penalty": penalty}, selection


@dataclass(frozen=True)
class _Layer:
    """The occupied cells of one resolution."""

    resolution: int
    keys: Integers
    ranks: Integers  # among the cells of all layers, from the densest; -1 where the next layer divides it


class Histogram(Estimate):
    """All cells have one size, unless there is an `outer_resolution`.

    Then cells start at that size, and the crowded ones are quartered until they reach `resolution`.
    """

    method = "histogram"

    def __init__(
        self, sample: Sample, params: dict[str, Any], square: Square, selections: tuple[Selection, ...]
    ) -> None:
        super().__init__(sample, params)
        self._square, self._selections, self._resolution = square, selections, params["resolution"]
        self.cell = square.cell(self._resolution)  # metres
        pyramid = _pyramid(
            sample.xy, square, params.get("outer_resolution", self._resolution), self._resolution
        )
        columns = []
        for j, cells, present, divided in pyramid:
            whole = present & ~divided
            counts, per_fix = cells.counts[whole], 1 / (len(sample) * square.cell(j) ** 2)
            columns.append((counts, counts * per_fix, cells.around(cells.keys[whole]) * per_fix))
        counts, densities, around = map(np.concatenate, zip(*columns, strict=True))
        # Of equally dense cells, those among fuller neighbours come first.
        order = np.lexsort((-around, -densities))
        self._densities, self._held = densities[order], np.cumsum(counts[order])
        self._layers, ranks = [], np.argsort(order)  # hand the ranks back to the layers, in turn
        for j, cells, present, divided in pyramid:
            own = np.full(present.sum(), -1)
            own[~divided[present]], ranks = np.split(ranks, [(present & ~divided).sum()])
            self._layers.append(_Layer(j, cells.keys[present], own))

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        cells, side = indices(self._layers[0].keys), self._square.cell(self._layers[0].resolution)
        (west, south), (east, north) = self._square.corner + np.array([cells.min(0), cells.max(0) + 1]) * side
        return float(west), float(south), float(east), float(north)

    def selections(self) -> tuple[Selection, ...]:
        return self._selections

    def percent_on(self, grid: Grid) -> Floats:
        # A cell joins the isopleths at the first fix that the cells before it do not hold.
        percents = 100 * np.minimum(np.append(0, self._held) + 1, self._held[-1]) / self._held[-1]
        return percents[self._rank_at(grid.centres())].reshape(grid.shape)

    def _isopleth(self, level: float) -> MultiPolygon:
        return self._densest(self._last_rank(level) + 1)

    def _threshold(self, level: float) -> float:
        return float(self._densities[self._last_rank(level)])

    def _level_set(self, threshold: float) -> MultiPolygon:
        return self._densest(int((self._densities >= threshold).sum()))

    def _density(self, xy: Points) -> Floats:
        return np.append(self._densities, 0)[self._rank_at(xy)]

    def _last_rank(self, level: float) -> int:
        return int(np.searchsorted(self._held, self.sample.needed(level)))

    def _densest(self, count: int) -> MultiPolygon:
        """The polygon of the first cells. It is built in whole numbers of the smallest cell, so exactly."""
        parts = [
            union(
                layer.keys[(layer.ranks >= 0) & (layer.ranks < count)],
                2 ** (self._resolution - layer.resolution),
            )
            for layer in self._layers
        ]
        joined = parts[0] if len(parts) == 1 else as_multipolygon(shapely.union_all(parts))
        return self._square.placed(joined, self._resolution)

    def _rank_at(self, xy: Points) -> Integers:
        """The rank of each point's cell; one past the last where the cell is empty."""

        def ranks_of(part: slice) -> Integers:
            keys = self._square.keys(xy[part], self._resolution)
            ranks, pending = np.full(len(keys), len(self._held)), np.arange(len(keys))
            for layer in self._layers:
                row, found = find(layer.keys, ancestors(keys[pending], self._resolution - layer.resolution))
                ranks[pending] = np.where(found, layer.ranks[row], len(self._held))
                pending = pending[ranks[pending] < 0]
            return ranks

        return np.concatenate(spread(ranks_of, chunks(len(xy), 2**16)))


def _pyramid(xy: Points, square: Square, coarsest: int, finest: int) -> list[tuple[int, Counts, Mask, Mask]]:
    """From the coarsest resolution on: its counts, which cells are in use, and which of those are divided."""
    counts = [Counts.of(xy, square, finest)]
    for _ in range(coarsest, finest):
        counts.append(counts[-1].coarser())
    crowded = rules.FULLEST_CELL * math.sqrt(len(xy))
    pyramid, parents = [], None
    for j, cells in enumerate(reversed(counts), coarsest):
        present = (
            np.ones(len(cells.keys), bool) if parents is None else find(parents, ancestors(cells.keys, 1))[1]
        )
        divided = present & (cells.counts > crowded) & (j < finest)
        pyramid.append((j, cells, present, divided))
        if not len(parents := cells.keys[divided]):
            break
    return pyramid
