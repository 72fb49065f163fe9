"""Round windows of every size over the cells, and the density fitted within each.

A window's density is its fixes over the usable area in it, as in Aaron's estimator, with a slope and a
curvature besides: the log of it is the quadratic of the highest local likelihood.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Integers, product
from ...work import chunks, in_parallel
from .cells import DEPTH, TOP, Cells, z_order

RADIUS = 5.2  # of a window, in squares of its own depth; windows are centred two squares apart
RIDGE = np.array([0, 1, 1, 1, 1, 1]) * 0.004  # keeps the fit of a nearly empty window finite
PRIOR_FIXES = 0.1  # spread evenly over each window, so that no density is zero
FLOOR_FIXES = 1.0  # added evenly to each fit, so that a tight cluster does not empty the area around it
NEWTON_STEPS = 6
CONVERGED = 0.05  # twice the rise in log-likelihood for which no further step is taken
CORNERS = np.array([0, 1 << 32, 1, 1 << 32 | 1])  # from the key of a block to those of its four windows
_CHUNK = 4000

_OFFSETS = np.arange(-5, 5)
_ACROSS, _UP = np.meshgrid(_OFFSETS + 0.5, _OFFSETS + 0.5, indexing="ij")
_IN_DISC = np.hypot(_ACROSS, _UP) < RADIUS
_X, _Y = _ACROSS[_IN_DISC], _UP[_IN_DISC]
_KERNEL = 1 - (_X**2 + _Y**2) / RADIUS**2
_BILINEAR = np.maximum(0, 1 - abs(_X) / 2) * np.maximum(0, 1 - abs(_Y) / 2)


def _terms(x: Floats, y: Floats) -> Floats:
    return np.column_stack([np.ones_like(x), x, y, x * x, np.sqrt(2) * x * y, y * y])


_TERMS = _terms(_X / 4, _Y / 4)
_PRODUCTS = (_TERMS[:, :, None] * _TERMS[:, None]).reshape(-1, 36)


@dataclass(frozen=True)
class Fits:
    """The last axis of each array counts the windows."""

    coefficients: Floats  # of the log of the fixes per square metre
    ceiling: Floats  # the highest log that the fit may take, where it is extrapolated
    floor: Floats  # fixes per square metre added everywhere in the window
    optimism: Floats  # how far the log at a fix would fall if that fix were left out

    def density(self, window: Integers, x: Floats, y: Floats) -> Floats:
        """At offsets from the windows' centres, in units of their spacing."""
        level, east, north, east2, both, north2 = self.coefficients.take(window, axis=1)
        log = level + x * (east + x * east2 + y * both) + y * (north + y * north2)
        return np.exp(np.clip(log, -200, self.ceiling.take(window))) + self.floor.take(window)


class Windows:
    """Each depth has a window on every corner of the cells that split one depth above it."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.keys: dict[int, Integers] = {}  # by depth: column << 32 | row of each centre, sorted
        for depth in range(TOP, int(cells.depth.max()) + 1):
            column, row = (cells.corner[cells.depth >= depth] >> (DEPTH - depth + 1)).T
            blocks = column << 32 | row
            blocks = blocks[np.diff(blocks, prepend=-1) != 0]
            self.keys[depth] = np.unique(blocks[:, None] + CORNERS)
        counts = [len(keys) for keys in self.keys.values()]
        self.first = dict(zip(self.keys, np.cumsum([0, *counts]).tolist(), strict=False))
        keys, depths = (
            np.concatenate(list(self.keys.values())),
            np.repeat(np.array(list(self.keys), np.int64), counts)[:, None],
        )
        self.side = (1 << (DEPTH - depths)) * cells.step

        pieces = chunks(len(keys), _CHUNK)
        self._squares = in_parallel(lambda rows: _Squares(cells, keys[rows], depths[rows]), pieces, share=0)

    def fit(self, counts: Floats, usable: Integers) -> Fits:
        """Fit every window to the fixes in each cell, given the quarters of each cell that are usable."""
        # Areas are summed as integers: they differ too much for floats.
        fixes, area = (np.append(0, np.cumsum(each)) for each in (counts, usable * self.cells.side**2))
        parts = in_parallel(
            lambda some: _fit(some.sum(fixes), some.sum(area) / (4.0 * some.span)), self._squares
        )
        coefficients, ceiling, optimism = map(np.concatenate, zip(*parts, strict=True))
        to_metres = 2 * np.log(self.side[:, 0])
        coefficients[:, 0] -= to_metres
        floor = FLOOR_FIXES / len(_X) / self.side[:, 0] ** 2
        per_spacing = coefficients * _terms(*np.full((2, 1), 0.5))  # the fit's unit is two spacings
        return Fits(per_spacing.T.copy(), ceiling - to_metres, floor, optimism)


class _Squares:
    """The squares of some windows. Each is a run of cells, or a share of one larger cell."""

    def __init__(self, cells: Cells, keys: Integers, depths: Integers) -> None:
        i, j = 2 * (keys[:, None] >> 32) + _OFFSETS, 2 * (keys[:, None] & 0xFFFFFFFF) + _OFFSETS
        i, j = np.clip(i, 0, (1 << depths) - 1), np.clip(j, 0, (1 << depths) - 1)
        self.span = 1 << 2 * (DEPTH - depths)  # the codes in a square
        code = z_order(i[:, :, None], j[:, None])[:, _IN_DISC] * self.span
        self._start = (np.searchsorted(cells.code, code, side="right") - 1).astype(np.int32)
        self._stop = np.searchsorted(cells.code, code + self.span).astype(np.int32)
        self._share = np.minimum(1, self.span / cells.side.take(self._start) ** 2).astype(
            np.float32
        )  # powers of 4

    def sum(self, before: Floats) -> Floats:
        """For each square, from the sum of some values over the cells before each cell."""
        return (before.take(self._stop) - before.take(self._start)).astype(float) * self._share


def _fit(fixes: Floats, usable_area: Floats) -> tuple[Floats, Floats, Floats]:
    """Maximise the kernel-weighted Poisson likelihood by Newton's method, backing off where it overshoots."""
    weight = np.maximum(usable_area, 1e-6) * _KERNEL
    observed = product(fixes * _KERNEL + PRIOR_FIXES / _KERNEL.sum() * weight, _TERMS)
    total = observed[:, 0]
    coefficients, step = np.zeros_like(observed), np.zeros_like(observed)
    expected, best = np.empty_like(weight), np.full(len(total), -np.inf)
    rows = np.arange(len(total))  # the windows still moving
    for left in range(NEWTON_STEPS, -1, -1):
        trial = coefficients[rows] + step[rows]
        mass = product(trial, _TERMS.T)  # worked on in place: this is where the time goes
        peak = mass.max(axis=1)
        mass -= peak[:, None]
        np.exp(np.maximum(mass, -200, out=mass), out=mass)
        mass *= weight.take(rows, axis=0)
        scale = total[rows] / mass.sum(axis=1)
        mass *= scale[:, None]
        trial[:, 0] += np.log(scale) - peak
        likelihood = (trial * (observed[rows] - RIDGE / 2 * trial)).sum(axis=1)
        better = likelihood >= best[rows]
        rows, worse, trial, mass = rows[better], rows[~better], trial[better], mass.compress(better, axis=0)
        coefficients[rows], best[rows], expected[rows] = trial, likelihood[better], mass
        if left:
            information = _information(mass)
            slope = observed[rows] - information[:, 0] - RIDGE * trial
            newton = np.linalg.solve(information, slope[:, :, None])[:, :, 0]
            newton_decrement = abs((newton * slope).sum(axis=1))
            step[rows] = newton / np.maximum(1, np.sqrt(newton_decrement / total[rows]))[:, None]
            step[worse] /= 4
            rows = np.concatenate([rows[newton_decrement > CONVERGED], worse])

    central = expected * _BILINEAR
    middle = (central / _KERNEL).sum(axis=1)  # the fixes expected there
    leverage = (np.linalg.inv(_information(expected)).reshape(-1, 36) * product(central, _PRODUCTS)).sum(
        axis=1
    )
    log = product(coefficients, _TERMS.T)
    ceiling = np.where(usable_area > 0, log, log.min(axis=1, keepdims=True)).max(axis=1)
    return coefficients, ceiling, leverage / middle


def _information(expected: Floats) -> Floats:
    return product(expected, _PRODUCTS).reshape(-1, 6, 6) + np.diag(RIDGE)
