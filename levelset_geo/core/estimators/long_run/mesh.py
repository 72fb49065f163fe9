"""A mesh of rows and columns that lie close where time is spent, and far apart elsewhere.

So its size is fixed, and a den, a second centre or a stray fix costs the rest little. Values on it are
bilinear between the nodes. Arrays end in the two axes of the mesh; masses are shares of the time.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from scipy.special import ndtr
from shapely import Geometry

from ...arrays import Floats, Integers, Points, product
from ...surfaces.polygons import as_multipolygon
from ...surfaces.scatter import edges_of
from ...work import checkpoint

NODES = 177  # along each axis; odd, so that every other node makes a coarser mesh
ANCHORS = 48  # quantiles of the time, round which the nodes gather
STEPS = np.array([-5, -2.5, -1, -0.4, 0, 0.4, 1, 2.5, 5])  # from each, at which their pull is worked out
REACH = 18.0  # units from the centre, at least
FAINT = np.float32(1e-12)  # no blurred value is less, which keeps ratios finite


@dataclass(frozen=True)
class Mesh:
    x: Floats
    y: Floats
    quarters: Floats  # the usable area of each quarter of each square between four nodes
    confined: bool  # whether a support cuts the ground
    _kernels: dict[float, tuple[Floats, Floats, Floats]] = field(default_factory=dict)

    @classmethod
    def over(cls, points: Points, shares: Floats, support: Geometry | None) -> "Mesh":
        x, y = (_nodes(values, shares) for values in points.T)
        sides = [np.interp(np.arange(2 * NODES - 1) / 2, np.arange(NODES), nodes) for nodes in (x, y)]
        quarters = np.outer(*map(np.diff, sides)) if support is None else _areas_in(support, *sides)
        return cls(x, y, quarters, support is not None)

    def coarser(self) -> "Mesh":
        quarters = self.quarters.reshape(2 * [len(self.x) - 1, 2]).sum(axis=(1, 3))
        return Mesh(self.x[::2], self.y[::2], quarters, self.confined)

    def coarsened(self, masses: Floats) -> Floats:
        """Masses on the `coarser` mesh."""
        return _transformed(masses, *(_hats(nodes, nodes[::2]) for nodes in (self.x, self.y)))

    def refined(self, values: Floats) -> Floats:
        """Values from the `coarser` mesh."""
        return _transformed(values, *(_hats(nodes, nodes[::2]).T for nodes in (self.x, self.y)))

    @cached_property
    def ground(self) -> Floats:
        """The usable area that each node stands for."""
        return _transformed(self.quarters.astype(np.float32), self._quartering, self._quartering)

    def at_quarters(self, values: Floats) -> Floats:
        return _transformed(values, self._quartering.T, self._quartering.T)

    @cached_property
    def _quartering(self) -> Floats:
        return _hats(np.arange(2 * len(self.x) - 2) / 2 + 0.25, np.arange(len(self.x)))

    def nodes(self) -> Points:
        return np.stack(np.meshgrid(self.x, self.y, indexing="ij"), axis=-1)

    def total(self, densities: Floats) -> Floats:
        return (densities * self.ground).sum(axis=(-2, -1), keepdims=True)

    def normalised(self, densities: Floats) -> Floats:
        return densities / self.total(densities)

    def blurred(self, masses: Floats, width: float) -> Floats:
        """The mass under a Gaussian kernel at each node, over the usable ground under it."""
        checkpoint()
        if width not in self._kernels:
            across, up = _kernel(self.x, width), _kernel(self.y, width)
            self._kernels[width] = across, up, 1 / (self._ground_under(across, up) + 1e-9)
        across, up, per_ground = self._kernels[width]
        values = _transformed(masses, across, up) * per_ground
        values += FAINT
        return values

    def _ground_under(self, across: Floats, up: Floats) -> Floats:
        if self.confined:
            return _transformed(self.ground, across, up)
        return np.outer(product(self.ground[:, 0], across), product(self.ground[0], up) / self.ground[0, 0])

    def spread_over(self, shape: Floats, masses: Floats, width: float) -> Floats:
        """Share out each mass over the ground near it, in proportion to `shape`."""
        return shape * self.blurred(masses / self.blurred(shape * self.ground, width), width)


def corners(x: Floats, y: Floats, points: Points) -> tuple[Integers, Floats]:
    """The four nodes around each point, as flat indices, and their bilinear weights."""
    (a, i), (b, j) = (
        np.modf(np.interp(values, nodes, np.arange(len(nodes))).clip(max=len(nodes) - 1 - 1e-9))
        for values, nodes in zip(points.T, (x, y), strict=True)
    )
    nodes = (i * len(y) + j).astype(np.intp) + np.array([0, 1, len(y), len(y) + 1])[:, None]
    return nodes, np.array([(1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b])


def _nodes(values: Floats, shares: Floats) -> Floats:
    """A quarter of the nodes follow the time closely, over half cover the range, and the rest thin out."""
    order = np.argsort(values)
    passed = np.cumsum(shares[order]) - shares[order] / 2
    anchors = np.interp((np.arange(ANCHORS) + 0.5) / ANCHORS, passed, values[order])
    gaps = 1 / (1 / (2 * np.gradient(anchors) + 1e-4) + 1)
    low, high = min(values.min() - REACH / 3, -REACH), max(values.max() + REACH / 3, REACH)
    beside = (anchors + np.multiply.outer(STEPS, [gaps, np.ones(ANCHORS)])).ravel()
    probes = np.unique(
        np.r_[np.sinh(np.linspace(np.arcsinh(low), np.arcsinh(high), 300)), beside].clip(low, high)
    )
    offsets, far = probes[:, None] - anchors, np.arcsinh(probes / 2)
    close, around = np.arctan(offsets / gaps).mean(axis=1) / np.pi, np.tanh(offsets / 2.2).mean(axis=1) / 2
    rank = 0.25 * close + 0.6 * around + 0.15 * far / 6
    return np.interp(np.linspace(rank[0], rank[-1], NODES), rank, probes)


def _hats(values: Floats, nodes: Floats) -> Floats:
    """The weight of each node (columns) in linear interpolation at each value (rows)."""
    place = np.interp(values, nodes, np.arange(len(nodes)))
    return np.maximum(1 - np.abs(place[:, None] - np.arange(len(nodes))), 0).astype(np.float32)


def _kernel(nodes: Floats, width: float) -> Floats:
    """The mean density around each node (columns) of a unit mass at each node (rows), blurred."""
    sides = np.r_[nodes[0], (nodes[1:] + nodes[:-1]) / 2, nodes[-1]]
    deviations = (sides - nodes[:, None]) / width
    below, near = (deviations > 0).astype(float), np.abs(deviations) < 5.6
    below[near] = ndtr(deviations[near])
    return (np.diff(below, axis=1) / np.diff(sides)).astype(np.float32)


def _transformed(values: Floats, across: Floats, up: Floats) -> Floats:
    """Apply a matrix along each axis of the mesh."""
    return product(product(values, up).swapaxes(-1, -2), across).swapaxes(-1, -2)


def _areas_in(polygon: Geometry, x: Floats, y: Floats) -> Floats:
    """The exact area of a polygon in each rectangle between the lines `x` and `y`, by Green's theorem."""
    within = as_multipolygon(polygon & shapely.box(x[0], y[0], x[-1], y[-1]))
    start, end = edges_of(shapely.normalize(within)).swapaxes(0, 1)  # the inside is on the right
    # Cut the edges where they cross a line, so that each piece lies in one rectangle.
    edges, cuts = [np.arange(len(start))] * 2, [np.zeros(len(start)), np.ones(len(start))]
    for lines, one, other in zip((x, y), start.T, end.T, strict=True):
        first = np.searchsorted(lines, np.minimum(one, other))
        counts = np.searchsorted(lines, np.maximum(one, other)) - first
        edge = np.repeat(np.arange(len(counts)), counts)
        crossed = lines[np.arange(len(edge)) + (first - np.cumsum(counts) + counts)[edge]]
        edges.append(edge)
        cuts.append((crossed - one[edge]) / (other - one)[edge])
    edge, cut = np.concatenate(edges), np.concatenate(cuts)
    order = np.lexsort((cut, edge))
    points = (start[edge] + cut[:, None] * (end - start)[edge])[order]
    middle, fall = (points[1:] + points[:-1]) / 2, -np.diff(points[:, 1]) * (np.diff(edge[order]) == 0)
    middle = middle.clip([x[0], y[0]], [x[-1], y[-1]])
    left = x[(np.searchsorted(x, middle[:, 0], side="right") - 1).clip(max=len(x) - 2)]
    own, falls = (
        np.histogramdd(middle, (x, y), weights=each)[0] for each in (fall * (middle[:, 0] - left), fall)
    )
    areas = own + (np.cumsum(falls[::-1], axis=0)[::-1] - falls) * np.diff(x)[:, None]
    return np.where(areas > 1e-9 * np.outer(np.diff(x), np.diff(y)), areas, 0)
