"""The adaptive histogram of Singh, Scott and Nowak: the densest cells of a grid whose size is chosen."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import MultiPolygon

from ....errors import FitError, InputError
from ....options import DEFAULT_LEVELS
from ....references import SINGH, Statement
from ...arrays import Floats, Integers, Points, find
from ...estimate import Estimate, PlanarEstimate, Selection
from ...surfaces.contours import CORNERS
from ...surfaces.grid import Grid
from ...surfaces.polygons import as_multipolygon
from ...surfaces.thresholds import RankedThresholds
from ...tracks.outliers import is_near
from ...tracks.sample import Sample
from ...tracks.spacing import Axes, coordinate_precision, neighbour_radii
from ...work import chunks, in_parallel
from .cells import Counts, Square, ancestors, indices, union
from .vernier import (
    LOCAL_WEIGHT,
    mean_resolution,
    penalty_weight,
    resolution_for_regularity,
    select_resolution,
)

MAX_RESOLUTION = 24
# The default's numbers of fixes in a cell, as multiples of sqrt(n); calibrated on simulated ranges.
FULLEST_CELL = 0.8  # the most at the highest threshold; the search starts there
EMPTIEST_CELL = 0.025  # the fewest at the lowest threshold, before its isopleth breaks up
DEN_CONTRAST = 100  # of the highest threshold to the lowest; for a Gaussian it is 10
RESOLUTIONS_SEARCHED = 4  # resolutions
FEWEST_STEPS_IN_CELL = 16  # steps of rounded coordinates; narrower cells must hold whole steps


RULES = {
    "cell": Statement("chosen by the penalised vernier criterion"),
    "resolution": Statement("chosen by the penalised vernier criterion"),
    "outer_resolution": Statement("for the thinly used area beside a den"),
}


def fit(sample: Sample, **given: Any) -> Estimate:
    """The adaptive histogram (Singh, Scott and Nowak 2007): f(A) = (fixes in A) / (n area(A)) in each cell A.

    The size of the cells is given, follows from a known regularity alpha, or is chosen by
    `select_resolution`. `given` holds parameters from the table of methods.
    """
    if given.get("outer_resolution", -1) > given.get("resolution", -1):
        raise InputError("outer_resolution needs a resolution that is at least as high.")
    paper = given.get("penalty") == "paper"
    near = sample if paper else sample[is_near(sample.xy, sample.weights)]
    if "cell" in given:
        return _on_own_axes(sample, near, given, {})
    step = coordinate_precision(near.xy)
    on_lattice = None if paper else Square.on_lattice(near.xy, step)
    if not (paper or "resolution" in given or "alpha" in given):
        chosen, selection = _averaged_choice(sample, near, step, given)
        if not on_lattice or chosen["cell"] >= FEWEST_STEPS_IN_CELL * step:
            return _on_own_axes(sample, near, given, chosen, (selection,))

    square = on_lattice or Square.around(near.xy)
    finest = _finest(square, sample)
    if given.get("resolution", 0) > finest:
        raise FitError(
            f"The cells are too small for fixes spread this widely; give a resolution up to {finest}."
        )
    if "resolution" in given:
        return _histogram(sample, given, {}, square)
    if "alpha" in given:
        resolution = resolution_for_regularity(near.size, given["alpha"], given.get("s_n"))
        rule = {"resolution": Statement("from the known regularity")}
        return _histogram(sample, {"resolution": min(resolution, finest)} | given, rule, square)
    gammas = _tuning_thresholds(near, step, given) * square.side**2
    if paper:
        candidates = range(resolution_for_regularity(near.size, 0, given.get("s_n")) + 1)
    else:
        first = math.ceil(math.log2(square.side / _largest_cell(near.size, gammas / square.side**2, given)))
        candidates = _candidates_from(first, min(finest, round(math.log2(square.side / step))))
    selection = select_resolution(near, square, candidates, gammas, given)
    chosen = {"resolution": int(selection.chosen), "penalty": given.get("penalty", "local")}
    chosen |= {} if paper else _outer_resolution(near.size, gammas, chosen["resolution"])
    return _histogram(sample, chosen | given, _rules(chosen), square, (selection,))


def _on_own_axes(
    sample: Sample,
    near: Sample,
    given: dict[str, Any],
    chosen: dict[str, Any],
    selections: tuple[Selection, ...] = (),
) -> Estimate:
    params = chosen | given
    resolution = params.get("resolution", 0)
    square = Square.centred(Axes.of(near.xy), params["cell"], resolution)
    if square.finest(sample.xy) < resolution:
        raise FitError("The cells are too small for fixes spread this widely; give a larger cell.")
    return _histogram(sample, params, _rules(chosen), square.exact(resolution, sample.xy), selections)


def _averaged_choice(
    sample: Sample, near: Sample, step: float, given: dict[str, Any]
) -> tuple[dict[str, Any], Selection]:
    """The candidates' geometric mean, weighted by their sums: unlike the best one, it cannot jump."""
    axes = Axes.of(near.xy)
    along = near.at(axes.from_map(near.xy))
    thresholds = _tuning_thresholds(along, step, given)
    length = np.ptp(along.xy[:, 0])
    # In quarters of a halving, so that the last digits of a threshold do not move the candidates' cells.
    halvings = max(0, round(4 * math.log2(length / _largest_cell(near.size, thresholds, given))) / 4)
    largest, first = max(2 * step, length / 2**halvings), max(1, math.ceil(halvings))
    square = Square.centred(axes, largest, first)
    finest = min(_finest(square, sample), first + math.floor(math.log2(largest / (2 * step))))
    selection = select_resolution(
        near, square, _candidates_from(first, finest), thresholds * square.side**2, given
    )
    mean = mean_resolution(selection)
    cell, resolution = float(f"{square.side / 2**mean:.5g}"), round(mean)
    den = _outer_resolution(near.size, thresholds * (cell * 2**resolution) ** 2, resolution)
    chosen = {"cell": cell, "resolution": resolution, **den, "penalty": given.get("penalty", "local")}
    return chosen, replace(selection, chosen=mean)


def _finest(square: Square, sample: Sample) -> int:
    if (finest := min(MAX_RESOLUTION, square.finest(sample.xy))) < 0:
        raise FitError("Nearly all the fixes are on one spot, and the rest are very far from it.")
    return finest


def _candidates_from(first: int, finest: int) -> range:
    first = max(0, min(first, finest))
    return range(first, min(finest + 1, first + RESOLUTIONS_SEARCHED))


def _rules(chosen: dict[str, Any]) -> dict[str, Statement]:
    return {name: RULES[name] for name in chosen if name in RULES}


@dataclass(frozen=True)
class _Layer:
    """The occupied cells of one resolution."""

    resolution: int
    keys: Integers
    ranks: Integers  # among the cells of all layers, from the densest; -1 where the next layer divides it


class RankedCells(NamedTuple):
    """The occupied cells. The arrays run from the densest on."""

    layers: list[_Layer]
    densities: Floats
    held: Floats  # the weight of the fixes in each, together with those before it


def rank_cells(sample: Sample, square: Square, coarsest: int, finest: int) -> RankedCells:
    """Count the fixes, and give each cell A the density f(A) = (fixes in A) / (n area(A))."""
    crowded = FULLEST_CELL * math.sqrt(sample.size)
    pyramid, columns = Counts.of(sample, square, finest).subdivided(coarsest, finest, crowded), []
    for j, cells, present, divided in pyramid:
        whole = present & ~divided
        counts, per_fix = cells.counts[whole], 1 / (sample.size * square.cell(j) ** 2)
        columns.append((counts, counts * per_fix, cells.around(cells.keys[whole]) * per_fix))
    counts, densities, around = map(np.concatenate, zip(*columns, strict=True))

    # Of equally dense cells, those among fuller neighbours come first.
    order = np.lexsort((-around, -densities))
    layers, ranks = [], np.argsort(order)  # hand the ranks back to the layers, in turn
    for j, cells, present, divided in pyramid:
        own = np.full(present.sum(), -1)
        own[~divided[present]], ranks = np.split(ranks, [(present & ~divided).sum()])
        layers.append(_Layer(j, cells.keys[present], own))
    return RankedCells(layers, densities[order], np.cumsum(counts[order]))


def _histogram(
    sample: Sample,
    params: dict[str, Any],
    chosen: dict[str, Statement],
    square: Square,
    selections: tuple[Selection, ...] = (),
) -> Estimate:
    finest = params.get("resolution", 0)
    cells = rank_cells(sample, square, params.get("outer_resolution", finest), finest)
    return Histogram(sample, params, chosen, square, cells, selections)


class Histogram(PlanarEstimate):
    """All cells have one size, unless there is an `outer_resolution`.

    Then cells start at that size, and the crowded ones are quartered until they reach `resolution`.
    """

    method = "histogram"

    def __init__(
        self,
        sample: Sample,
        params: dict[str, Any],
        chosen: dict[str, Statement],
        square: Square,
        cells: RankedCells,
        selections: tuple[Selection, ...] = (),
    ) -> None:
        super().__init__(sample, params, chosen)
        self.form = "published" if params.get("penalty", "paper") == "paper" else "local penalty"
        self._square, self._selections, self._resolution = square, selections, params.get("resolution", 0)
        self.cell = square.cell(self._resolution)  # metres
        self._layers, self._densities, self._held = cells

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in super().given.items() if (name, value) != ("penalty", "local")}

    @property
    def measures(self) -> dict[str, float]:
        return {} if "cell" in self.params else {"The side of a cell": self.cell}

    def statement(self) -> Statement:
        own = " with the package's own local penalty in place of the published one"
        return Statement(f"the adaptive histogram ({SINGH})" + own * (self.form != "published"), (SINGH,))

    def _refit(self, sample: Sample) -> Estimate:
        return fit(sample, **self.params)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        cells, side = indices(self._layers[0].keys), self._square.cell(self._layers[0].resolution)
        corners = self._square.corner + (cells[:, None] + CORNERS).reshape(-1, 2) * side
        corners = corners if self._square.axes is None else self._square.axes.to_map(corners)
        (west, south), (east, north) = corners.min(axis=0), corners.max(axis=0)
        return float(west), float(south), float(east), float(north)

    def selections(self) -> tuple[Selection, ...]:
        return self._selections

    def percent_on(self, grid: Grid) -> Floats:
        # A cell joins the isopleths as soon as the level passes the share that the cells before it hold.
        percents = 100 * np.minimum((np.append(0, self._held) + 0.01) / self._held[-1], 1)
        return percents[self._rank_at(grid.centres())].reshape(grid.shape)

    def _isopleth(self, level: float) -> MultiPolygon:
        return self._densest(self._thresholds.count(level))

    @property
    def _thresholds(self) -> RankedThresholds:
        return RankedThresholds(self._densities, self._held, self.sample.size)

    def _level_set(self, threshold: float) -> MultiPolygon:
        return self._densest(int((self._densities >= threshold).sum()))

    def _density(self, xy: Points) -> Floats:
        return np.append(self._densities, 0)[self._rank_at(xy)]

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

        return np.concatenate(in_parallel(ranks_of, chunks(len(xy), 2**16)))


def _tuning_thresholds(sample: Sample, precision: float, given: dict[str, Any]) -> Floats:
    """The densities per square metre to tune for: given, or roughly those of some levels."""
    if given.get("tune_thresholds"):
        return np.asarray(given["tune_thresholds"])
    even, shares = sample.evened(), np.divide(given.get("tune_levels", DEFAULT_LEVELS), 100)
    # Many fixes are thinned in this order, which for a track is the same in any CRS.
    order = np.argsort(even.seconds if even.is_track else even.xy[:, 0], kind="stable")
    radii, share = neighbour_radii(even.xy[order])
    return share / (np.pi * np.quantile(radii, shares).clip(precision / 2) ** 2)


def _largest_cell(n: float, thresholds: Floats, given: dict[str, Any]) -> float:
    """The side, in metres, at which the search starts.

    Among a few large cells one often straddles the threshold evenly by luck, which the vernier
    takes for a good fit. So the search starts where the level set has many cells.
    """
    fullest = FULLEST_CELL * math.sqrt(n) * max(1, min((penalty_weight(given) or 0) / LOCAL_WEIGHT, n)) ** 2
    return math.sqrt(fullest / (n * thresholds.max()))


def _outer_resolution(n: float, gammas: Floats, resolution: int) -> dict[str, int]:
    """A resolution for the lowest threshold, if a den or a long tail makes the chosen one too fine for it."""
    outer = max(0, math.floor(math.log(math.sqrt(n) * gammas.min() / EMPTIEST_CELL, 4)))
    steps = 1 if gammas.max() > DEN_CONTRAST * gammas.min() else 2
    return {"outer_resolution": outer} if outer <= resolution - steps else {}
