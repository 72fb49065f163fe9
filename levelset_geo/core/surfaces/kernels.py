"""A sum of Gaussian kernels, held at the nodes of a lattice that exists only in tiles near the fixes.

Fixes are binned to the nodes, each tile of bins is smoothed by FFT, and the results are added where they
overlap. The spacing depends on the bandwidth alone, so a far cluster costs only its own tiles.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft
from shapely import Geometry, MultiPolygon

from ..arrays import Floats, Integers, Points, find
from ..work import checkpoint, chunks, in_parallel
from .clipping import shares_in
from .contours import contour, polygons_of

NODES_PER_BANDWIDTH = 4
TILE = 48  # nodes that a tile owns along a side
STORED = TILE + 3  # with one node before and two after, which interpolation needs
REACH = 21  # nodes; kernels end here, at a millionth of their height
WINDOW = 100  # of the FFT; holds the two by two tiles that a tile of bins spreads into
MARGIN = 25  # nodes of the window before the bins
MAX_TILES = 40_000  # about 400 MB
ROW = 2**31  # a tile's key is x * ROW + y
SPREAD_TO = np.array([0, 1, ROW, ROW + 1])
BATCH = 32  # tiles handled at once


@dataclass(frozen=True)
class Surface:
    """Node (i, j) lies at ``origin + (i, j) * spacing``."""

    origin: Floats
    spacing: float
    keys: Integers  # ascending
    tiles: Floats  # kernels per unit of kernel height: a lone fix peaks at 1

    @property
    def peak(self) -> float:
        """The highest node."""
        return float(self.tiles.max())

    def at(self, xy: Points) -> Floats:
        """The value at each point, by cubic interpolation."""
        return np.concatenate(in_parallel(lambda part: self._interpolated(xy[part]), chunks(len(xy), 2**15)))

    def above(self, threshold: float) -> MultiPolygon:
        """The polygon where the value is at least a positive threshold."""
        lowest, highest = self.tiles.min(axis=(1, 2)).astype(float), self.tiles.max(axis=(1, 2)).astype(float)
        slack = (highest - lowest) / 3  # interpolation overshoots the nodes by less than this
        crossed = np.flatnonzero((lowest - slack <= threshold) & (threshold <= highest + slack))
        vertices, ring = contour(self._fine_tiles(crossed), threshold)
        return polygons_of(self.origin + vertices * (self.spacing / 2), ring)

    def volumes(self, lowest: float, within: Geometry | None) -> Iterator[tuple[Floats, Floats]]:
        """Batches of the values above `lowest`, with the volume that each stands for within a polygon."""
        step = self.spacing / 2
        for tiles, first_nodes in self._fine_tiles(np.arange(len(self.keys))):
            nodes = tiles[:, :-1, :-1]
            used = nodes > lowest
            values = nodes[used]
            shares = (
                1
                if within is None
                else shares_in(within, self.origin + first_nodes * step, step, 2 * TILE)[used]
            )
            yield values, values * shares * step**2

    def _fine_tiles(self, chosen: Integers) -> Iterator[tuple[Floats, Integers]]:
        """Batches of tiles at half the spacing, each with its far sides, and their first nodes."""
        for part in chunks(len(chosen), BATCH):
            checkpoint()
            tiles = _halved(_halved(self.tiles[chosen[part]].swapaxes(1, 2)).swapaxes(1, 2))
            yield tiles, np.column_stack(np.divmod(self.keys[chosen[part]], ROW)) * 2 * TILE

    def _interpolated(self, xy: Points) -> Floats:
        x, y = ((xy - self.origin) / self.spacing).clip(-1, (ROW - 1) * TILE).T
        (column, i), (row, j) = (np.divmod(np.floor(along).astype(np.int64), TILE) for along in (x, y))
        tile, found = find(self.keys, column * ROW + row)
        near = np.flatnonzero(found)
        corner, flat = ((tile * STORED + i) * STORED + j)[near], self.tiles.ravel()
        up = _cubic_weights(y[near])
        values = np.zeros(len(xy))
        values[near] = sum(
            across * sum(weight * flat[a * STORED + b :].take(corner) for b, weight in enumerate(up))
            for a, across in enumerate(_cubic_weights(x[near]))
        )
        return values.clip(0)


def fits_in_memory(xy: Points, bandwidth: float) -> bool:
    origin, spacing = _lattice(xy, bandwidth)
    if (xy.max(axis=0) - origin).max() > spacing * ROW:
        return False
    for step in sorted({1 + len(xy) // (4 * MAX_TILES), 1}, reverse=True):  # a sample refuses at once
        keys = np.unique(_binned(xy[::step], origin, spacing)[0])
        if len(np.unique(keys[:, None] + SPREAD_TO)) > MAX_TILES:
            return False
    return True


def kernel_sum(xy: Points, bandwidth: float, weights: Floats | None = None) -> Surface:
    """Add up a Gaussian kernel at each fix, as high as its weight."""
    origin, spacing = _lattice(xy, bandwidth)
    key, position = _binned(xy, origin, spacing)
    order = np.argsort(key, kind="stable")
    sources, starts, source = np.unique(key[order], return_index=True, return_inverse=True)
    position, starts = position[order], np.append(starts, len(xy))
    heights = np.ones(len(xy)) if weights is None else weights[order]
    keys = np.unique(sources[:, None] + SPREAD_TO)
    tiles = np.zeros((len(keys), STORED, STORED), dtype=np.float32)
    spectrum = _kernel_spectrum()
    for part in chunks(len(sources), BATCH):
        checkpoint()
        fixes = slice(starts[part.start], starts[part.stop])
        bins = _bins(source[fixes] - part.start, position[fixes], heights[fixes], part.stop - part.start)
        windows = fft.irfft2(fft.rfft2(bins) * spectrum, s=(WINDOW, WINDOW))
        windows[windows < 1e-8] = 0  # the FFT's rounding
        for step in SPREAD_TO:
            i, j = (TILE * index for index in divmod(step, ROW))
            tiles[np.searchsorted(keys, sources[part] + step)] += windows[:, i : i + STORED, j : j + STORED]
    return Surface(origin, spacing, keys, tiles)


def _lattice(xy: Points, bandwidth: float) -> tuple[Floats, float]:
    """An origin and a spacing. Tiles lie on multiples of their side, wherever the outermost fixes are."""
    spacing = bandwidth / NODES_PER_BANDWIDTH
    side = TILE * spacing
    return (np.floor(xy.min(axis=0) / side) - 2) * side, spacing


def _binned(xy: Points, origin: Floats, spacing: float) -> tuple[Integers, Points]:
    """For each fix, the key of the first tile of its window, and its place in that window."""
    position = (xy - origin) / spacing + 1  # a window starts one node before its first tile
    tile = np.floor((position + 0.5 - MARGIN) / TILE).astype(np.int64)
    return tile[:, 0] * ROW + tile[:, 1], position - tile * TILE


def _bins(window: Integers, position: Points, heights: Floats, count: int) -> Floats:
    """Share each fix among nine nodes by a quadratic spline, which adds one variance wherever it lies."""
    node = np.rint(position).astype(np.intp)
    across, up = (((0.5 - t) ** 2 / 2, 0.75 - t * t, (0.5 + t) ** 2 / 2) for t in (position - node).T)
    first = (window * WINDOW + node[:, 0] - 1) * WINDOW + node[:, 1] - 1
    bins = np.zeros(count * WINDOW**2)
    for i in range(3):
        for j in range(3):
            np.add.at(bins[i * WINDOW + j :], first, across[i] * up[j] * heights)
    return bins.reshape(count, WINDOW, WINDOW)


def _kernel_spectrum() -> Floats:
    variance = NODES_PER_BANDWIDTH**2 - 1 / 4  # binning adds the quarter
    offset = fft.fftfreq(WINDOW, 1 / WINDOW)
    square = offset[:, None] ** 2 + offset**2
    kernel = np.exp(-square / (2 * variance)) * (square <= REACH**2 + 1e-9)
    return fft.rfft2(kernel * (2 * np.pi * NODES_PER_BANDWIDTH**2 / kernel.sum())).real


def _cubic_weights(position: Floats) -> tuple[Floats, ...]:
    """Lagrange's weights of the node before a position's own, its own, and the two after."""
    t = (position - np.floor(position)).astype(np.float32)
    outer, inner = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
    return outer * (2 - t), inner * (t - 1), -inner * t, outer * (t + 1)


def _halved(tiles: Floats) -> Floats:
    """Put a node midway between each two along the second axis, by cubic interpolation."""
    fine = np.empty((len(tiles), 2 * TILE + 1, tiles.shape[2]), dtype=tiles.dtype)
    fine[:, ::2] = tiles[:, 1:-1]
    fine[:, 1::2] = (9 * (tiles[:, 1:-2] + tiles[:, 2:-1]) - (tiles[:, :-3] + tiles[:, 3:])) / 16
    return fine
