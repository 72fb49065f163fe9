"""Choose the bandwidth place by place, and the smoothing, by how well they predict fixes left out."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from ...arrays import Floats, Integers, Mask, find
from ...tracks.blocks import equal_time_blocks
from ...tracks.sample import Sample
from ...work import checkpoint, in_parallel
from .cells import DEPTH, TOP, Cells
from .windows import CORNERS, Fits, Windows

PENALTY = 0.7, 0.13  # optimism counts the first plus the second times log(n): the best of many fits is taken
EDGE_PENALTY = 1.4  # what it counts in the score of a whole blend, which judges the outline
BLOCKS = 8  # of time; they are dealt to two folds in turn, so that each season is in both
SCORED_SHARES = (0.45, 0.97)  # the shares of use between which level sets are scored
SOFTMAX_SCALE = 6.0  # times sqrt(n): how closely a block's vote for a smoothing follows its scores

_NEIGHBOURS = (np.arange(-1, 2, dtype=np.int64)[:, None] * (1 << 32) + np.arange(-1, 2)).ravel()
_NEARNESS = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5]).ravel()
_QUARTERS = np.array([[-1, 1, -1, 1], [-1, -1, 1, 1]]) / 4  # their centres in a cell, in z-order


class _Depth:
    """The windows of one depth, and the cells under them. Each cell lies between four windows."""

    def __init__(self, windows: Windows, depth: int, served: Mask) -> None:
        keys, cells = windows.keys[depth], windows.cells
        self.windows = slice(windows.first[depth], windows.first[depth] + len(keys))
        self.cells = np.flatnonzero(served)
        self.finer_weight = cells.split_weight(
            depth, self.cells
        )  # how far smaller windows count; 0 where there are none
        spacing = 2 << (DEPTH - depth)
        (column, row), self._offset = np.divmod(cells.centre[self.cells].T, spacing)
        self._offset, self._width = self._offset / spacing, cells.side[self.cells] / spacing
        self.window = np.searchsorted(keys, (column << 32 | row) + CORNERS[:, None])  # (4, cells)
        self.bilinear = _bilinear_weights(*self._offset)
        self.spread = _rows(self.bilinear.T, self.window.T, len(keys))  # from windows to cells
        self.gather = self.spread.T
        around, found = find(keys, keys[:, None] + _NEIGHBOURS)
        self.pool = _rows(found * _NEARNESS, around, len(keys))  # sums 3 by 3 windows

    def at_centres(self, fits: Fits) -> Floats:
        """The densities of each cell's four windows."""
        return self._densities(fits, *self._offset)

    def at_quarters(self, fits: Fits) -> tuple[Floats, Floats]:
        """The windows' weights and densities, by window, quarter and cell."""
        x, y = self._offset[:, None] + _QUARTERS[:, :, None] * self._width
        return _bilinear_weights(x, y), self._densities(fits, x, y)

    def _densities(self, fits: Fits, x: Floats, y: Floats) -> Floats:
        window = (self.window + self.windows.start).reshape(2, 2, *[1] * (x.ndim - 1), -1)
        return fits.density(window, np.stack([x, x - 1]), np.stack([y, y - 1])[:, None]).reshape(4, *x.shape)


def _top_depth(cells: Cells, home: Mask) -> int:
    return TOP + round(np.log2(cells.area.sum() / cells.area[home].sum()) / 2)


def _bilinear_weights(x: Floats, y: Floats) -> Floats:
    """Bilinear weights of the four windows."""
    return np.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])


def _rows(values: Floats, columns: Integers, width: int) -> csr_array:
    starts = np.arange(0, values.size + 1, values.shape[1])
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(len(values), width))


@dataclass(frozen=True)
class Blend:
    """Arrays with one column for each smoothing."""

    fits: Fits
    coarse_weight: Floats  # by window: how far it replaces the blend of the smaller ones
    intensity: Floats  # by cell: fixes per square metre
    score: Floats  # by cell: the penalised log-likelihood, per independent fix


class WindowSizes:
    """Fits any counts on one set of cells."""

    def __init__(self, cells: Cells, home: Mask) -> None:
        self.cells, self.home, self._windows = cells, home, Windows(cells)
        # The cells at home are not served by the larger windows that only far fixes call for.
        largest = np.where(home, np.minimum(cells.depth, _top_depth(cells, home)), 0)
        self._layers = [
            _Depth(self._windows, depth, (largest <= depth) & (depth <= cells.depth))
            for depth in sorted(self._windows.keys, reverse=True)
        ]

    def blend(self, counts: Floats, usable: Integers, smoothings: Floats) -> Blend:
        """From the smallest windows up, let each replace the finer blend as far as it predicts better."""
        fits = self._windows.fit(counts, usable)
        area = self.cells.area * usable / 4
        penalty = PENALTY[0] + PENALTY[1] * np.log1p(counts[self.home].sum() / smoothings)
        intensity, optimism = np.ones((2, len(counts), len(smoothings)))
        coarse_weights = np.empty((len(fits.optimism), len(smoothings)))
        for layer in self._layers:
            checkpoint()
            density, own = layer.at_centres(fits), fits.optimism[layer.windows, None]
            fixes, usable_area = (
                counts[layer.cells] * layer.finer_weight,
                area[layer.cells] * layer.finer_weight,
            )
            finer, finer_optimism = intensity[layer.cells], optimism[layer.cells]

            # What the finer blend gains in likelihood over each window, and the freedom it spends on that.
            fitted = layer.bilinear * (fixes * np.log(density) - usable_area * density)
            likelihood = np.bincount(layer.window.ravel(), fitted.ravel(), len(own))[:, None]
            expected = usable_area[:, None] * finer
            gain = layer.gather @ (fixes[:, None] * np.log(finer) - expected) - likelihood
            freedom = layer.gather @ (expected * finer_optimism) - own * (layer.gather @ expected)
            gain, freedom = layer.pool @ gain, np.maximum(layer.pool @ freedom, 1e-3)
            coarse_weight = expit((penalty * freedom - gain / smoothings) / np.sqrt(freedom + 1))
            coarse_weights[layer.windows] = coarse_weight

            weight = (1 - layer.finer_weight[:, None] * (1 - coarse_weight[layer.window])) * layer.bilinear[
                :, :, None
            ]
            kept = np.maximum(1 - weight.sum(axis=0), 0)
            intensity[layer.cells] = np.einsum("wcs,wc->cs", weight, density) + kept * finer
            spent = np.einsum("wcs,wc->cs", weight, own[layer.window, 0])
            optimism[layer.cells] = spent + kept * finer_optimism
        likelihood = counts[:, None] * np.log(intensity) - area[:, None] * intensity
        score = likelihood / smoothings - EDGE_PENALTY * counts[:, None] * optimism
        return Blend(fits, coarse_weights, intensity, score)

    def at_quarters(self, blend: Blend) -> Floats:
        """The intensity of a blend with one smoothing, in each quarter of each cell."""
        intensity = np.zeros((4, len(self.cells)))
        for layer in self._layers:
            checkpoint()
            bilinear, density = layer.at_quarters(blend.fits)
            coarse_weight = 1 - layer.finer_weight * (1 - blend.coarse_weight[layer.windows, 0][layer.window])
            weight = bilinear * coarse_weight[:, None]
            kept = np.maximum(1 - weight.sum(axis=0), 0)
            intensity[:, layer.cells] = (weight * density).sum(axis=0) + kept * intensity[:, layer.cells]
        return intensity.T

    def nearby(self, values: Floats) -> list[tuple[Integers, Floats]]:
        """For each size of window: its cells, and the sums of `values` around each."""
        return [
            (layer.cells, layer.spread @ (layer.pool @ (layer.gather @ values[layer.cells])))
            for layer in self._layers
        ]


def candidates(sample: Sample) -> Floats:
    """Smoothings of 1, 2, 4 and so on, up to an eighth of the fixes."""
    return 2.0 ** np.arange(np.clip(int(np.log2(sample.size / 4)), 2, 12))


def cross_validate_smoothing(sizes: WindowSizes, track: Sample, usable: Integers) -> tuple[float, Floats]:
    """The smoothing of a track, and the mean score of each candidate.

    Each block of time votes for a mean of the candidates, weighted by their scores on it and against high
    values. Unlike the best candidate, the mean vote cannot jump, and no resting place decides it.
    """
    smoothings, block = candidates(track), equal_time_blocks(track, BLOCKS)
    counts = np.array([sizes.cells.count(track[block == each]) for each in np.unique(block)])
    odd, area = np.unique(block) % 2 == 1, sizes.cells.area * usable / 4 * sizes.home

    def score(held: Mask) -> Floats:
        intensity = sizes.blend(counts[~held].sum(axis=0), usable, smoothings).intensity
        return _excess_mass(intensity / (area @ intensity), area, counts[held])

    scores = np.concatenate(in_parallel(score, [odd, ~odd]))
    weights, logs = np.append(counts[odd].sum(axis=1), counts[~odd].sum(axis=1)), np.log(smoothings)
    votes = softmax(SOFTMAX_SCALE * np.sqrt(track.size) * scores - 2 * logs, axis=1) @ logs
    return round(float(np.exp(np.average(votes, weights=weights))), 2), np.average(scores, 0, weights)


def _excess_mass(density: Floats, area: Floats, held: Floats) -> Floats:
    """P(L) - t area(L) of the level sets L of each column, averaged over log t, for each row of counts."""
    thresholds = []
    for column in density[:, [0, -1]].T:
        order = np.argsort(-column)
        thresholds.append(column[order[np.searchsorted(np.cumsum((column * area)[order]), SCORED_SHARES)]])
    low, high = np.min(thresholds), np.max(thresholds)
    clipped = np.clip(density, low, high)
    inside = np.einsum("bc,cs->bs", held, np.log(clipped / low)) / held.sum(axis=1, keepdims=True)
    return (inside - area @ (clipped - low)) / max(np.log(high / low), 2)  # even use has no span
