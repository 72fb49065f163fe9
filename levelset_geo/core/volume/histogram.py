"""The adaptive histogram of Singh, Scott and Nowak for d = 3. Cells are cubes once height is stretched."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import FitError, InputError
from ...options import DEFAULT_LEVELS
from ...references import SINGH, Statement
from ..arrays import Floats, Integers, Points
from ..estimate import Selection
from ..estimators.histogram.cells import OFF_CENTRE, Counts
from ..estimators.histogram.estimate import RULES
from ..estimators.histogram.vernier import mean_resolution, resolution_for_regularity, select_resolution
from ..surfaces.thresholds import RankedThresholds
from ..tracks.outliers import is_near
from ..tracks.sample import Sample
from ..tracks.spacing import neighbour_radii
from .body import Body
from .estimate import Volume
from .frame import MAP_AXES, Frame, spread_rounded_heights
from .lattice import Lattice
from .limits import Limits

BITS = 21  # of a key, for each axis
MAX_INDEX = 2 ** (BITS - 1)
MOST_BOXES = 2**23
# Numbers of fixes in a cell, as multiples of n^0.4; calibrated on simulated ranges.
FULLEST_CELL = 0.14  # at the lowest threshold; the search starts there
MOST_IN_CELL = 2.0  # a fuller cell is cut in eight
RESOLUTIONS_SEARCHED, MOST_DIVISIONS = 2, 8  # resolutions


def _keys(index: Integers) -> Integers:
    return (index + MAX_INDEX) @ (np.int64(1) << np.array([2 * BITS, BITS, 0], np.int64))


def _indices(keys: Integers) -> Integers:
    return (keys[:, None] >> np.array([2 * BITS, BITS, 0], np.int64)) % (2 * MAX_INDEX) - MAX_INDEX


class CubeCounts(Counts):
    dimensions = 3

    @staticmethod
    def ancestors(keys: Integers, steps: int) -> Integers:
        return _keys(_indices(keys) >> steps)


@dataclass(frozen=True)
class Cube:
    """At resolution j it has 8^j cells. More cells of that size surround it, for far fixes."""

    corner: Floats
    side: float

    @classmethod
    def around(cls, points: Points) -> "Cube":
        """The paper's unit cube: the bounding box, extended along its shorter sides."""
        return cls(points.min(axis=0), float(np.ptp(points, axis=0).max()) * (1 + 1e-12))

    def cell(self, resolution: int) -> float:
        return self.side / 2**resolution

    def finest(self, points: Points) -> int:
        return math.floor(math.log2(self.side * (MAX_INDEX - 1) / np.abs(points - self.corner).max()))

    def keys(self, xy: Points, resolution: int) -> Integers:
        index = np.floor((xy - self.corner) / self.cell(resolution))
        return _keys(index.clip(-MAX_INDEX, MAX_INDEX - 1).astype(np.int64))


class HistogramVolume(Volume):
    method = "histogram"
    blocky = True

    def __init__(self, *fitted: Any, ranking: Floats, form: str) -> None:
        super().__init__(*fitted)
        self.ranking = ranking  # the densities, with ties settled for the cells among fuller neighbours
        self.form = form

    def statement(self) -> Statement:
        own = " with the package's own local penalty in place of the published one"
        return Statement(f"the adaptive histogram ({SINGH})" + own * (self.form != "published"), (SINGH,))

    def _body(self, level: float) -> Body:
        at_fixes = self.lattice.values_at(self.ranking, self.positions)
        lowest = RankedThresholds.of(at_fixes, self.sample.counts).at(level)
        return Body.above(self.lattice, self.ranking, lowest, blocky=True)


def fit(sample: Sample, limits: Limits, given: dict[str, Any]) -> Volume:
    if given.get("outer_resolution", -1) > given.get("resolution", -1):
        raise InputError("outer_resolution needs a resolution that is at least as high.")
    published = "cell" not in given and (
        given.get("penalty") == "paper" or given.keys() & {"resolution", "alpha"}
    )
    spread = sample if published else spread_rounded_heights(sample, limits)
    frame = Frame.of(spread, given, MAP_AXES if published else None)
    placed = frame.placed(spread)
    chosen: dict[str, Any] = {}
    selections: tuple[Selection, ...] = ()
    if not given.keys() & {"cell", "resolution"}:
        chosen, selections = (_as_published if published else _averaged_choice)(placed, frame, limits, given)
    params = chosen | given
    finest = params.get("resolution", 0)
    cube = (
        Cube.around(placed.xy)
        if published
        else _aligned_cube(placed.xy, frame, limits, params["cell"] * 2**finest)
    )
    if cube.finest(placed.xy) < finest:
        raise FitError("The cells are too small for fixes spread this widely; give larger ones.")
    lattice, densities, ranking = _on_lattice(
        placed,
        frame,
        limits,
        cube,
        _leaves(placed, cube, params.get("outer_resolution", finest), finest),
        finest,
    )
    rules = {name: (value, RULES[name]) for name, value in chosen.items()}
    form = "published" if published else "local penalty"
    return HistogramVolume(
        sample, lattice, densities, given, rules, selections, spread.xyz, ranking=ranking, form=form
    )


def _tuning_thresholds(placed: Sample, frame: Frame, given: dict[str, Any]) -> Floats:
    """The densities in the frame to tune for: given, or roughly those of some levels."""
    if given.get("tune_thresholds"):
        return np.divide(given["tune_thresholds"], frame.z_scale)
    radii, share = neighbour_radii(placed.evened().xy)
    radii = np.quantile(radii, np.divide(given.get("tune_levels", DEFAULT_LEVELS), 100))
    return share / (4 / 3 * math.pi * radii.clip(1e-5 * np.ptp(placed.xy, axis=0).max()) ** 3)


def _as_published(
    placed: Sample, frame: Frame, limits: Limits, given: dict[str, Any]
) -> tuple[dict[str, Any], tuple[Selection, ...]]:
    finest = resolution_for_regularity(placed.size, given.get("alpha", 0), given.get("s_n"), 3)
    if "alpha" in given:
        return {"resolution": finest}, ()
    cube = Cube.around(placed.xy)
    gammas = _tuning_thresholds(placed, frame, given) * cube.side**3
    selection = select_resolution(placed, cube, range(finest + 1), gammas, given, CubeCounts)
    return {"resolution": int(selection.chosen)}, (selection,)


def _averaged_choice(
    placed: Sample, frame: Frame, limits: Limits, given: dict[str, Any]
) -> tuple[dict[str, Any], tuple[Selection, ...]]:
    """The vernier chooses the cells of the lowest threshold, as in the plane. Crowded ones are divided."""
    thresholds, n = _tuning_thresholds(placed, frame, given), placed.size
    largest = (FULLEST_CELL * n**0.4 / (n * thresholds.min())) ** (1 / 3)
    near = placed[is_near(placed.xy[:, :2], placed.weights)]
    first = max(1, math.ceil(math.log2(np.ptp(near.xy, axis=0).max() / largest)))
    cube = _aligned_cube(placed.xy, frame, limits, largest * 2**first)
    gamma = thresholds.min(keepdims=True) * cube.side**3
    selection = select_resolution(
        placed, cube, range(first, first + RESOLUTIONS_SEARCHED), gamma, given, CubeCounts
    )
    mean = mean_resolution(selection)
    divisions = min(MOST_DIVISIONS, int(math.log(thresholds.max() / thresholds.min(), 8)))
    chosen = {"cell": cube.side / 2 ** (mean + divisions)}
    chosen |= {"resolution": divisions, "outer_resolution": 0} if divisions else {}
    return chosen, (Selection("resolution", selection.values, mean, selection.columns),)


def _aligned_cube(points: Points, frame: Frame, limits: Limits, side: float) -> Cube:
    """A cube with a face on the floor or the ceiling: the one given, or where the fixes stop short."""
    lowest, low, high, highest = np.quantile(points[:, 2], [0, 0.02, 0.98, 1])
    floor, ceiling = np.multiply(limits.levels, frame.z_scale)
    ends = [(np.isinf(floor), low - lowest), (np.isinf(ceiling), highest - high)]
    floor, ceiling = (end if np.isfinite(end) else own for end, own in ((floor, lowest), (ceiling, highest)))
    hair = 1e-9 * (highest - lowest)  # keeps the fixes on that face within
    return Cube(
        np.append(OFF_CENTRE * side, floor - hair if ends[0] < ends[1] else ceiling + hair - side), side
    )


def _leaves(placed: Sample, cube: Cube, coarsest: int, finest: int) -> tuple[Integers, Integers, Floats]:
    """The lower and the upper corner of each occupied cell, counted in the finest cells, and its count."""
    crowded, leaves = MOST_IN_CELL * placed.size**0.4, []
    for j, cells, present, divided in CubeCounts.of(placed, cube, finest).subdivided(
        coarsest, finest, crowded
    ):
        index, steps = _indices(cells.keys[present & ~divided]), finest - j
        leaves.append((index << steps, (index + 1) << steps, cells.counts[present & ~divided]))
    low, high, counts = map(np.concatenate, zip(*leaves, strict=True))
    return low, high, counts


def _on_lattice(
    placed: Sample, frame: Frame, limits: Limits, cube: Cube, leaves: tuple[Any, ...], finest: int
) -> tuple[Lattice, Floats, Floats]:
    """The lattice of the cells' sides, their densities within the limits, and their ranking."""
    low, high, counts = leaves
    marks = [np.union1d(low[:, axis], high[:, axis]) for axis in range(3)]
    if math.prod(map(len, marks)) > MOST_BOXES:
        raise FitError("The cells are too small for fixes spread this widely; give larger ones.")
    edges = (corner + each * cube.cell(finest) for corner, each in zip(cube.corner, marks, strict=True))
    lattice = Lattice(frame, limits, tuple(edges))
    cell = np.full(lattice.shape, len(counts))
    ends = [marks[axis].searchsorted(end[:, axis]).tolist() for axis in range(3) for end in (low, high)]
    for number, (west, east, south, north, bottom, top) in enumerate(zip(*ends, strict=True)):
        cell[west:east, south:north, bottom:top] = number

    def summed(values: Floats) -> Floats:
        return np.bincount(cell.ravel(), values.ravel(), len(counts) + 1)[:-1]

    volumes = summed(lattice.volumes)
    densities = np.divide(counts / placed.size, volumes, out=np.zeros(len(volumes)), where=volumes > 0)
    beside = summed(lattice.smoothed(lattice.count(placed), cube.cell(finest) * (high - low).max()))
    ranking = densities * (1 + 1e-6 * beside / placed.size)
    usable = lattice.volumes > 0
    return lattice, np.append(densities, 0)[cell] * usable, np.append(ranking, 0)[cell] * usable
