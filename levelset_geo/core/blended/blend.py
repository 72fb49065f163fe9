"""Choose the size of window place by place, by how well each size predicts fixes left out of it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from ..arrays import Floats, Integers, Mask
from ..work import report
from .cells import DEPTH
from .windows import CORNERS, Windows

PENALTY = 1.4  # times the leave-one-out optimism; above 1, since the best of several sizes is taken
DOUBT = 0.7  # the larger, the more evenly two sizes are averaged

_NEIGHBOURS = (np.arange(-1, 2)[:, None] * (1 << 32) + np.arange(-1, 2)).ravel()
_NEARNESS = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5]).ravel()


@dataclass(frozen=True)
class _Layer:
    """The windows of one depth, and the cells under them. Each cell lies between four windows."""

    first: int  # the number of the layer's first window
    cells: Integers
    finest: Mask  # the cells that have no smaller windows
    window: Integers  # (cells, 4), counted from `first`
    x: Floats  # (cells, 4): from each window to the cell, in spacings
    y: Floats
    hat: csr_array  # cells by windows; each row adds up to 1
    pool: csr_array  # windows by windows: sums each with its eight neighbours

    def matrix(self, values: Floats) -> csr_array:
        return csr_array((values.ravel(), self.hat.indices, self.hat.indptr), shape=self.hat.shape)


def _layer(windows: Windows, depth: int) -> _Layer:
    keys, cells = windows.keys[depth], np.flatnonzero(windows.cells.depth > depth)
    x, y = (windows.cells.centre[cells] / (1 << (DEPTH - depth + 1))).T
    column, row = x.astype(np.int64), y.astype(np.int64)
    blocks = column << 32 | row
    new = np.diff(blocks, prepend=-1) != 0
    window = np.searchsorted(keys, blocks[new, None] + CORNERS)[np.cumsum(new) - 1]
    x, y = (x - column)[:, None] - [0, 1, 0, 1], (y - row)[:, None] - [0, 0, 1, 1]
    around = keys[:, None] + _NEIGHBOURS
    found = np.searchsorted(keys, around).clip(max=len(keys) - 1)
    return _Layer(
        windows.first[depth],
        cells,
        windows.cells.depth[cells] == depth + 1,
        window,
        x,
        y,
        _rows((1 - abs(x)) * (1 - abs(y)), window, len(keys)),
        _rows((keys[found] == around) * _NEARNESS, found, len(keys)),
    )


def _rows(values: Floats, columns: Integers, width: int) -> csr_array:
    starts = np.arange(0, values.size + 1, values.shape[1])
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(len(values), width))


@dataclass(frozen=True)
class Blend:
    """One row for each cell, and one column for each smoothing."""

    intensity: Floats  # fixes per square metre
    score: Floats  # the penalised log-likelihood of the cell, per independent fix


class Blender:
    """Fits any counts on one set of cells."""

    def __init__(self, windows: Windows) -> None:
        self.windows, self.cells = windows, windows.cells
        self.layers = [_layer(windows, depth) for depth in sorted(windows.keys, reverse=True)]

    def blend(self, counts: Integers, usable: Integers, smoothings: Floats) -> Blend:
        """From the smallest windows up, let each window replace the finer blend as far as it predicts better."""
        fits = self.windows.fit(counts, usable)
        area = self.cells.area * usable / 4
        intensity, optimism = np.ones((2, len(counts), len(smoothings)))
        for layer in self.layers:
            report(1)
            hat = layer.hat.data.reshape(-1, 4)
            log = fits.log_density(layer.first + layer.window, layer.x, layer.y)
            density = np.exp(log)
            own = fits.optimism[layer.first : layer.first + layer.hat.shape[1], None]
            fixes, ground = (
                np.where(layer.finest, 0, values[layer.cells])[:, None] for values in (counts, area)
            )
            finer, finer_optimism = intensity[layer.cells], optimism[layer.cells]

            summed, expected = layer.hat.T, ground * finer
            likelihood = np.bincount(
                layer.window.ravel(), (hat * (fixes * log - ground * density)).ravel(), len(own)
            )
            gain = layer.pool @ (summed @ (fixes * np.log(finer) - expected) - likelihood[:, None])
            freedom = layer.pool @ (summed @ (expected * finer_optimism) - own * (summed @ expected))
            freedom = np.maximum(freedom, 1e-3)
            trust = expit((PENALTY * freedom - gain / smoothings) / (DOUBT * np.sqrt(freedom + 1)))

            weighted, kept = layer.matrix(hat * density), np.maximum(1 - layer.hat @ trust, 0)
            finer, finer_optimism = (
                weighted @ trust + kept * finer,
                layer.hat @ (trust * own) + kept * finer_optimism,
            )
            finer[layer.finest] = (hat[layer.finest] * density[layer.finest]).sum(axis=1, keepdims=True)
            finer_optimism[layer.finest] = (layer.hat @ own)[layer.finest]
            intensity[layer.cells], optimism[layer.cells] = np.maximum(finer, 1e-100), finer_optimism
        expected = area[:, None] * intensity
        likelihood = counts[:, None] * np.log(intensity) - expected
        return Blend(intensity, likelihood / smoothings - PENALTY * optimism * expected)

    def nearby(self, values: Floats) -> list[tuple[Integers, Floats]]:
        """For each size of window: its cells, and the sums of `values` around each."""
        return [
            (layer.cells, layer.hat @ (layer.pool @ (layer.hat.T @ values[layer.cells])))
            for layer in self.layers
        ]
