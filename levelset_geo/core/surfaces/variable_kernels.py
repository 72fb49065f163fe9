"""A sum of round Gaussians of any widths, each held on a lattice that suits it.

Each lattice has twice the spacing of the one below, and exists only in tiles near its own Gaussians. A tile
holds those, plus all coarser ones by bilinear interpolation. So the sum is continuous where lattices meet,
and a roost of 20 m is resolved within a flyway of 6,000 km.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from shapely import Geometry, MultiPolygon

from ..arrays import Floats, Integers, Points, find
from ..work import checkpoint, chunks
from .clipping import shares_in
from .contours import contour, polygons_of
from .kernels import ROW, SPREAD_TO

NODES_PER_WIDTH = 1.4  # and fewer than twice as many
REACH = 4.25  # widths; Gaussians end here, within half a tile
LEAF = 12  # squares along the side of a quarter of a tile
TILE = 2 * LEAF
MAX_TILES = 40_000  # about 100 MB
GROUP = 16  # Gaussians that one product of matrices adds up
BATCH = 512  # groups, tiles or leaves handled at once
GAUSS_POINT = np.float32(0.5 - 12**-0.5)  # of a square; there its values are as smoothed as on average


class Gaussians(NamedTuple):
    xy: Points
    widths: Floats  # standard deviations
    masses: Floats


@dataclass(frozen=True)
class Leaves:
    """The quarters of one lattice's tiles that no finer lattice covers."""

    spacing: float
    keys: Integers  # ascending
    values: Floats  # at the nodes, with the far sides

    @property
    def first_nodes(self) -> Integers:
        return np.column_stack(np.divmod(self.keys, ROW)) * LEAF


@dataclass(frozen=True)
class Pyramid:
    """Heights are on a scale on which a tenth is the mean over the tiles that have any."""

    origin: Floats
    lattices: list[Leaves]  # from the finest

    @property
    def peak(self) -> float:
        return max(float(leaves.values.max()) for leaves in self.lattices)

    @cached_property
    def boxes(self) -> tuple[Points, Points]:
        """The south-west and the north-east corners of the leaves, outside which there is no height."""
        lows, highs = (
            self.origin + np.vstack([(each.first_nodes + side) * each.spacing for each in self.lattices])
            for side in (0, LEAF)
        )
        return lows, highs

    def at(self, xy: Points) -> Floats:
        heights, left = np.zeros(len(xy)), np.arange(len(xy))
        x, y = (xy - self.origin).T.copy()
        for leaves, refined in zip(self.lattices[::-1], self._refined[::-1], strict=True):
            checkpoint()
            place = (np.array([x[left], y[left]]) / leaves.spacing).clip(-1, (ROW - 1) * LEAF)
            node = np.floor(place).astype(np.int64)
            keys = node[0] // LEAF * ROW + node[1] // LEAF
            row, found = find(leaves.keys, keys)
            node, row = node.compress(found, axis=1), row[found]
            (i, j), (a, b) = node - node // LEAF * LEAF, place.compress(found, axis=1) - node
            low, high = (
                (1 - b) * leaves.values[row, i + step, j] + b * leaves.values[row, i + step, j + 1]
                for step in (0, 1)
            )
            heights[left[found]] = (1 - a) * low + a * high
            left = left[~found][find(refined, keys[~found])[1]] if len(refined) else left[:0]
        return heights

    @cached_property
    def _refined(self) -> list[Integers]:
        """For each lattice, the keys of the places where finer ones have leaves."""
        refined = [np.empty(0, np.int64)]
        for finer, coarser in pairwise(self.lattices):
            x, y = np.divmod(np.append(finer.keys, refined[-1]), ROW)
            step = round(coarser.spacing / finer.spacing)
            refined.append(np.unique(x // step * ROW + y // step))
        return refined

    def above(self, threshold: float) -> MultiPolygon:
        finest, batches, level = self.lattices[0].spacing, [], np.array([threshold])
        for leaves in self.lattices:
            flat = leaves.values.reshape(len(leaves.keys), -1)
            crossed = (flat.min(axis=1) < level) & (level <= flat.max(axis=1))
            batches.append((leaves.values[crossed], leaves.first_nodes[crossed]))
        steps = [round(leaves.spacing / finest) for leaves in self.lattices]
        vertices, ring = contour(batches, threshold, steps)
        return polygons_of(self.origin + vertices * finest, ring)

    def volumes(self, lowest: float, within: Geometry | None) -> Iterator[tuple[Floats, Floats]]:
        """Batches of the heights above `lowest`, with the volume that each stands for within a polygon."""
        for leaves in self.lattices:
            centres = self.origin + (leaves.first_nodes + 0.5) * leaves.spacing
            for part in chunks(len(leaves.keys), 4 * BATCH):
                checkpoint()
                nodes = leaves.values[part]
                across = nodes[:, :-1] + GAUSS_POINT * np.diff(nodes, axis=1)
                squares = across[:, :, :-1] + GAUSS_POINT * np.diff(across, axis=2)
                used = squares > lowest
                shares = 1 if within is None else shares_in(within, centres[part], leaves.spacing, LEAF)[used]
                yield squares[used], squares[used] * shares * leaves.spacing**2


def pyramid_of(gaussians: Gaussians) -> Pyramid | None:
    """The sum, or None if it would not fit in memory."""
    octave = np.floor(np.log2(gaussians.widths / NODES_PER_WIDTH)).astype(np.intp)
    octaves = range(int(octave.min()), int(octave.max()) + 1)
    side = TILE * 2.0 ** octaves[-1]
    origin = (np.floor(gaussians.xy.min(axis=0) / side) - 1) * side
    place = (gaussians.xy - origin) / 2.0 ** octave[:, None]
    corner = np.floor(place / TILE - 0.5).astype(np.int64)  # the first of the four tiles that each reaches
    source = corner[:, 0] * ROW + corner[:, 1]

    keys = {octaves[0] - 1: np.empty(0, np.int64)}
    for each in octaves:
        reached = np.unique(source[octave == each])[:, None] + SPREAD_TO
        keys[each] = np.union1d(reached, _parents(keys[each - 1]))
    if sum(map(len, keys.values())) > MAX_TILES:
        return None

    area = len(keys[octaves[-1]]) * side**2
    heights = gaussians.masses * (area / 10 / gaussians.masses.sum()) / 4.0**octave
    lattices, coarser = [], np.zeros((len(keys[octaves[-1]]), LEAF + 1, LEAF + 1), np.float32)
    for each in reversed(octaves):
        own = np.flatnonzero(octave == each)
        own = own[np.argsort(source[own], kind="stable")]
        in_nodes = Gaussians(place[own] - corner[own] * TILE, gaussians.widths[own] / 2.0**each, heights[own])
        tiles = _summed(in_nodes, source[own], keys[each])
        for part in chunks(len(tiles), BATCH):
            tiles[part] += _halved(_halved(coarser[part]))
        quarters = (2 * keys[each][:, None] + SPREAD_TO).ravel()
        coarser = _quarters(tiles, keys[each], keys[each - 1])
        rest = np.setdiff1d(quarters, keys[each - 1])
        values = _quarters(tiles, keys[each], rest)
        if (used := values.any(axis=(1, 2))).any():
            lattices.append(Leaves(2.0**each, rest[used], values[used]))
    return Pyramid(origin, lattices[::-1])


def _parents(keys: Integers) -> Integers:
    x, y = np.divmod(keys, ROW)
    return x // 2 * ROW + y // 2


def _quarters(tiles: Floats, keys: Integers, wanted: Integers) -> Floats:
    """Quarters of tiles, by the keys that they have as tiles of the next finer lattice."""
    views = np.lib.stride_tricks.sliding_window_view(tiles, (LEAF + 1, LEAF + 1), (1, 2))[:, ::LEAF, ::LEAF]
    return views[np.searchsorted(keys, _parents(wanted)), wanted // ROW % 2, wanted % 2]


def _halved(tiles: Floats) -> Floats:
    """Put a node midway between each two along the second axis, and swap it with the third."""
    fine = np.empty((len(tiles), 2 * tiles.shape[1] - 1, tiles.shape[2]), np.float32)
    fine[:, ::2], fine[:, 1::2] = tiles, (tiles[:, :-1] + tiles[:, 1:]) / 2
    return fine.swapaxes(1, 2)


def _summed(gaussians: Gaussians, source: Integers, keys: Integers) -> Floats:
    """The tiles of one lattice. Lengths count nodes from each Gaussian's `source` tile, which ascend."""
    tiles = np.zeros((len(keys), TILE + 1, TILE + 1), np.float32)
    rank = np.arange(len(source)) - np.searchsorted(source, source)
    starts = np.append(np.flatnonzero(rank % GROUP == 0), len(source))
    for part in chunks(len(starts) - 1, BATCH):
        checkpoint()
        rows = slice(starts[part.start], starts[part.stop])
        slot = rank[rows] % GROUP
        profiles = np.zeros((2, part.stop - part.start, GROUP, 2 * TILE), np.float32)
        across, up = (_profiles(centres, gaussians.widths[rows]) for centres in gaussians.xy[rows].T)
        profiles[:, np.cumsum(slot == 0) - 1, slot] = across * gaussians.masses[rows, None], up
        windows, sources = profiles[0].swapaxes(1, 2) @ profiles[1], source[starts[part]]
        first = np.flatnonzero(np.diff(sources, prepend=-1))
        ones, columns = np.ones(len(sources), np.float32), np.arange(len(sources))
        adding = csr_array((ones, columns, np.append(first, len(sources))))  # the groups of each source
        windows = (adding @ windows.reshape(len(sources), -1)).reshape(-1, 2 * TILE, 2 * TILE)
        for step in SPREAD_TO:
            i, j = (TILE * index for index in divmod(step, ROW))
            reached = np.searchsorted(keys, sources[first] + step)
            tiles[reached, :TILE, :TILE] += windows[:, i : i + TILE, j : j + TILE]
    # The far sides are copied, since a contour needs neighbours to agree to the last digit.
    east, has_east = find(keys, keys + ROW)
    tiles[has_east, TILE] = tiles[east[has_east], 0]
    north, has_north = find(keys, keys + 1)
    tiles[has_north, :, TILE] = tiles[north[has_north], :, 0]
    return tiles


def _profiles(centres: Floats, widths: Floats) -> Floats:
    """A Gaussian of unit sum along two tiles, narrowed by the variance that interpolation will add."""
    offsets = np.arange(2 * TILE, dtype=np.float32) - centres.astype(np.float32)[:, None]
    exponents = offsets**2 * (-0.5 / (widths**2 - 1 / 6)).astype(np.float32)[:, None]
    end = np.float32(-(REACH**2) / 2)
    heights = (np.exp(np.maximum(exponents, end)) - np.exp(end)) * (exponents > end)
    return heights / heights.sum(axis=1, keepdims=True)
