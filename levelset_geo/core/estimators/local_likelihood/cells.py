"""Count fixes in square cells that are small where they are dense: the leaves of a quadtree."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree
from shapely import Geometry

from ...arrays import Floats, Integers, Mask, Points, first_at_position
from ...surfaces.polygons import holds
from ...surfaces.scatter import IRRATIONAL_STEPS
from ...tracks.sample import Sample
from ...tracks.spacing import Axes, coordinate_precision
from ...work import checkpoint

DEPTH = 29  # the root square is 2^29 steps wide, and a cell of depth d is 2^(29 - d)
TOP = 3  # the depth of the largest cells
SPLIT_COUNT = (
    0.45  # times sqrt(n): with more fixes in its 3 by 3 cells one splits, and firmly at twice as many
)
QUADRANTS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])  # in z-order

WIDE_SPLIT_RATIO = 18  # or if the five by five cells around its parent hold this many times as many
ROOT_SIDE_RATIO = 3  # the root square's side over the length of the range; no window then reaches round it

_PROBES = np.array([[-1, -3], [3, -1], [-3, 1], [1, 3]]) / 8  # one per quarter; no two share a row or column
_OFF_CENTRE = np.array([0.0037, 0.0091]) * np.pi  # keeps the fixes that set the axes off the cells' edges

Splits = dict[int, tuple[Integers, Floats]]  # by depth: each square's first code, and how firmly it split


class Cells:
    """Cells that tile a root square, in z-order."""

    def __init__(self, axes: Axes, step: float, corner: Integers, depth: Integers, splits: Splits) -> None:
        self.axes, self.step = axes, step  # from the root's first corner, and in metres
        self.corner, self.depth = corner, depth  # the first corners, in steps
        self._splits = splits
        self.code = z_order(*corner.T)
        self.side = 1 << (DEPTH - depth)
        self.centre = corner + self.side[:, None] // 2
        self.area = (self.side * step) ** 2

    def __len__(self) -> int:
        return len(self.code)

    def steps(self, xy: Points) -> Points:
        return self.axes.from_map(xy) / self.step

    def metres(self, steps: Points) -> Points:
        return self.axes.to_map(steps * self.step)

    def holding(self, steps: Points) -> Integers:
        """The cell of each point, or the nearest one for a point outside the root."""
        return np.searchsorted(self.code, _codes(steps), side="right") - 1

    def count(self, sample: Sample) -> Floats:
        return np.bincount(self.holding(self.steps(sample.xy)), sample.counts, len(self))

    def split_weight(self, depth: int, cells: Integers) -> Floats:
        """From 0 to 1, how firmly the square of this depth around each of some cells was split."""
        codes, split_weight = self._splits[depth]
        return split_weight[np.searchsorted(codes, self.code[cells], side="right") - 1]

    def quarters_in(self, polygon: Geometry | None, counts: Floats) -> Integers:
        """How many quarters of each cell lie in the polygon; at least one where the cell holds a fix."""
        if polygon is None:
            return np.full(len(self), 4)
        probes = self.metres((self.centre[:, None] + self.side[:, None, None] * _PROBES).reshape(-1, 2))
        return np.maximum(holds(polygon, probes).reshape(-1, 4).sum(axis=1), counts > 0)

    def quartered(self) -> "Cells":
        corner = self.corner[:, None] + self.side[:, None, None] // 2 * QUADRANTS
        return Cells(self.axes, self.step, corner.reshape(-1, 2), np.repeat(self.depth + 1, 4), self._splits)


def cells_over(sample: Sample, near: Mask) -> tuple[Cells, Mask]:
    """Cells for the fixes, and which of them the fixes `near` the rest would have had on their own.

    The lattice hangs on two of the near fixes, so it turns with the map, and no other fix moves it.
    """
    axes = Axes.of(sample.xy[near])
    offsets = axes.from_map(sample.xy)
    home = ROOT_SIDE_RATIO * np.ptp(offsets[near, 0])
    root = home * 2 ** max(0, np.ceil(np.log2(ROOT_SIDE_RATIO * abs(offsets).max() / home)))
    first, step = home * _OFF_CENTRE - root / 2, float(root / 2**DEPTH)
    codes = _codes((offsets - first) / step)
    order = np.argsort(codes)
    codes, before = codes[order], np.append(0, sample.counts[order].cumsum())
    finest = max(4, 1e-8 * abs(sample.xy).max() / step)  # in steps; smaller cells would be lost to rounding
    enough = SPLIT_COUNT * max(45, sample.counts[near].sum()) ** 0.5

    def around(index: Integers, side: int, reach: int) -> Floats:
        """The fixes in each cell and those up to `reach` cells from it."""
        shift = np.arange(-reach, reach + 1)
        start = z_order(index[:, :1, None] + shift[:, None], index[:, 1:, None] + shift) * side**2
        return (before[codes.searchsorted(start + side**2)] - before[codes.searchsorted(start)]).sum(
            axis=(1, 2)
        )

    index = (2 * np.indices((2 ** (TOP - 1),) * 2, np.int64).reshape(2, -1).T[:, None] + QUADRANTS).reshape(
        -1, 2
    )
    corners, depths, splits = [], [], {}
    for depth in range(TOP, DEPTH - 1):
        checkpoint()
        side = 1 << (DEPTH - depth)
        # The wider count keeps an empty cell from being left with a window that is full of distant fixes.
        close, wide = around(index, side, 1), around(index[::4] // 2, 2 * side, 2).repeat(4)
        split_weight = (np.maximum(close, wide / WIDE_SPLIT_RATIO) / enough - 1).clip(0, 1) * (side > finest)
        split, start = split_weight > 0, z_order(*index.T) * side**2
        splits[depth] = np.sort(start), split_weight[np.argsort(start)]
        corners.append(index[~split] * side)
        depths.append(np.full(len(corners[-1]), depth, np.int64))
        index = (2 * index[split, None] + QUADRANTS).reshape(-1, 2)
        if not len(index):
            break
    corner = np.concatenate(corners)
    order = np.argsort(z_order(*corner.T))
    cells = Cells(
        Axes(axes.to_map(first[None])[0], axes.direction),
        step,
        corner[order],
        np.concatenate(depths)[order],
        splits,
    )
    return cells, abs(cells.centre - 2 ** (DEPTH - 1)).max(axis=1) * step < home / 2


def expand_weights(sample: Sample) -> Sample:
    """Whole weights as so many fixes, since repeats are laid out by `spread_repeats`."""
    if sample.weights is None or (sample.weights % 1).any():
        return sample
    return replace(sample, weights=None)[np.repeat(np.arange(len(sample)), sample.weights.astype(np.intp))]


def spread_repeats(sample: Sample, near: Mask, support_polygon: Geometry | None) -> Sample:
    """Lay the repeats of each position out as a Gaussian bump, just wide enough to meet its neighbours'.

    A point has no area and so no finite density. The first fix at each position stays where it is.
    """
    repeat = ~first_at_position(sample.xy)
    if not repeat.any():
        return sample
    positions = sample.xy[~repeat]
    stacked, stack = np.unique(np.cumsum(~repeat)[repeat] - 1, return_inverse=True)
    gaps = cKDTree(positions, balanced_tree=False).query(positions[stacked], [5])[0][:, 0]
    width = np.minimum(gaps / 2, coordinate_precision(sample.xy[near]))[stack]
    # Each bump starts its spiral at a point set by its own place, so no other fix and no turn changes it.
    axes = Axes.of(sample.xy[near])
    start = 0.5 + axes.from_map(positions[stacked])[stack].T * 1e4 / np.ptp(
        axes.from_map(sample.xy[near])[:, 0]
    )
    number = np.arange(len(stack)) - np.searchsorted(stack, stack)
    out, turn = (start + (1 + number) * IRRATIONAL_STEPS[:, None]) % 1
    shift = np.zeros(len(sample), dtype=complex)
    shift[repeat] = (
        width * np.sqrt(-2 * np.log(1 - 0.99 * out)) * np.exp(2j * np.pi * turn) * complex(*axes.direction)
    )
    offsets = np.column_stack([shift.real, shift.imag])
    if support_polygon is not None:
        for factor in (-1, 0.1, -1, 0):  # mirror what leaves the polygon, then draw it in
            offsets[~holds(support_polygon, sample.xy + offsets)] *= factor
    return sample.at(sample.xy + offsets)


def z_order(x: Integers, y: Integers) -> Integers:
    """Interleave the bits of x and y, so that each cell of each depth is one run of codes."""
    return _spaced(x) | _spaced(y) << 1


def _spaced(bits: Integers) -> Integers:
    bits = bits & (2**DEPTH - 1)  # the root square wraps round; its margins are empty
    for shift, mask in (
        (16, 0x0000FFFF0000FFFF),
        (8, 0x00FF00FF00FF00FF),
        (4, 0x0F0F0F0F0F0F0F0F),
        (2, 0x3333333333333333),
        (1, 0x5555555555555555),
    ):
        bits = (bits | bits << shift) & mask
    return bits


def _codes(steps: Points) -> Integers:
    return z_order(*np.clip(steps, 0, 2**DEPTH - 1).astype(np.int64).T)
