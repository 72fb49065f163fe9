"""Square cells that are small where fixes are dense: the leaves of a quadtree."""

import numpy as np

from ..arrays import Integers, Points
from ..spacing import grain

DEPTH = 29  # the root square is 2^29 steps wide, and a cell of depth d is 2^(29 - d)
TOP = 3  # the depth of the coarsest windows
SPLIT = 0.5  # a cell splits if it and its eight neighbours hold this many times sqrt(n) positions
OFF_CENTRE = np.array([0.0137, 0.0291]) * np.pi  # keeps the median fix off the cells' edges

_AROUND = np.arange(-1, 2)


def z_order(x: Integers, y: Integers) -> Integers:
    """Interleave the bits of x and y, so that each cell of each depth is one run of codes."""
    return _spaced(x) | _spaced(y) << 1


def _spaced(bits: Integers) -> Integers:
    bits = bits & 0xFFFFFFFF
    for shift, mask in (
        (16, 0x0000FFFF0000FFFF),
        (8, 0x00FF00FF00FF00FF),
        (4, 0x0F0F0F0F0F0F0F0F),
        (2, 0x3333333333333333),
        (1, 0x5555555555555555),
    ):
        bits = (bits | bits << shift) & mask
    return bits


class Cells:
    """The cells, in z-order. Their lattice hangs on medians, so far fixes only add coarse cells."""

    def __init__(self, xy: Points, positions: Points) -> None:
        """`positions` are the distinct rows of `xy`."""
        centre = np.median(positions, axis=0)
        self.spread = float(np.median(np.hypot(*(positions - centre).T)))
        centre += self.spread * OFF_CENTRE
        side = self.spread * 2 ** np.ceil(np.log2(4 * np.abs(positions - centre).max() / self.spread))
        self.origin, self.step = centre - side / 2, side / 2**DEPTH

        x, y, depth = self._leaves(xy, positions)
        code = z_order(x, y)
        order = np.argsort(code)
        self.code, self.depth = code[order], depth[order]
        self.corner = np.column_stack([x, y])[order]  # the south-west one, in steps
        self.side = 1 << (DEPTH - self.depth)
        self.centre = self.corner + self.side[:, None] // 2
        self.area = (self.side * self.step) ** 2

    def __len__(self) -> int:
        return len(self.code)

    def steps(self, xy: Points) -> Points:
        return (xy - self.origin) / self.step

    def metres(self, steps: Points) -> Points:
        return self.origin + steps * self.step

    def holding(self, steps: Points) -> Integers:
        """The cell of each point, or the nearest one for a point outside the root."""
        return np.searchsorted(self.code, _codes(steps), side="right") - 1

    def _leaves(self, xy: Points, positions: Points) -> tuple[Integers, Integers, Integers]:
        distinct = np.sort(_codes(self.steps(positions)))
        repeats = len(positions) < len(xy)
        # Repeats split cells too (a den), but only down to the grain to which coordinates were rounded.
        every = np.sort(_codes(self.steps(xy))) if repeats else distinct
        finest = grain(positions) / self.step if repeats else np.inf
        enough = max(3.0, SPLIT * len(positions) ** 0.5)

        i, j = np.indices((2**TOP, 2**TOP)).reshape(2, -1)
        leaves = []
        for depth in range(TOP, DEPTH - 1):
            side = 1 << (DEPTH - depth)
            first = z_order(i[:, None, None] + _AROUND[:, None], j[:, None, None] + _AROUND) * side**2
            codes = every if side > finest else distinct
            near = (np.searchsorted(codes, first + side**2) - np.searchsorted(codes, first)).sum(axis=(1, 2))
            split = np.repeat((near >= enough) & (depth < DEPTH - 2), 4)
            # Even a cell that does not split is kept as its four quarters, for smooth outlines.
            i, j = (2 * i[:, None] + [0, 1, 0, 1]).ravel(), (2 * j[:, None] + [0, 0, 1, 1]).ravel()
            leaves.append((i[~split] * side // 2, j[~split] * side // 2, np.full((~split).sum(), depth + 1)))
            i, j = i[split], j[split]
            if not len(i):
                break
        x, y, depths = map(np.concatenate, zip(*leaves, strict=True))
        return x, y, depths


def _codes(steps: Points) -> Integers:
    return z_order(*np.clip(steps, 0, 2**DEPTH - 1).astype(np.int64).T)
