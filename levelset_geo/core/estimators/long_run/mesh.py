"""A mesh of rows and columns that lie close where the animal returned, and far apart elsewhere.

So a den, a second stay or an outlier costs the rest little. Values are bilinear between the nodes.
"""

from dataclasses import dataclass

import numpy as np
from shapely import Geometry

from ...arrays import Floats, Integers, Points, product
from ...surfaces.clipping import areas_in
from ...surfaces.scatter import whole_numbers
from ...surfaces.smoothing import kernel_shares
from ...work import checkpoint
from .parameters import Scales
from .track import ScaledTrack

MOST_FINE, MOST_COARSE = 300, 120  # nodes along an axis, for the revisited fixes and for all
GROWTH = 0.2  # of the spacing, for each unit of distance from the fix that needs it
REACH = 4.5  # bandwidths of the widest kernel, from the outermost fixes to the end of the mesh
ADDED_VARIANCE = 5 / 12  # in squared spacings, from binning, averaging over cells and interpolating


@dataclass(frozen=True)
class Mesh:
    x: Floats
    y: Floats
    usable: Floats | None = None  # the area of each node's cell that lies in the support, if there is one

    @property
    def areas(self) -> Floats:
        """The area that each node stands for."""
        if self.usable is not None:
            return self.usable
        return np.outer(*(np.diff(_edges(nodes)).astype(np.float32) for nodes in (self.x, self.y)))

    def nodes(self) -> Points:
        """All of them, row by row."""
        return np.stack(np.meshgrid(self.x, self.y, indexing="ij"), axis=-1).reshape(-1, 2)

    def binned(self, points: Points, masses: Floats) -> Floats:
        """For each row of masses at the points, the mass at each node."""
        first, a, b = self._cells(points)
        shape = len(self.x), len(self.y)
        nodes = first + np.array([0, 1, shape[1], shape[1] + 1])[:, None]
        weights = np.array([(1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b])
        sums = [np.bincount(nodes.ravel(), (weights * row).ravel(), shape[0] * shape[1]) for row in masses]
        return np.array(sums, np.float32).reshape(-1, *shape)

    def interpolated(self, values: Floats, points: Points) -> Floats:
        first, a, b = self._cells(points)
        flat, rest = values.ravel(), 1 - b
        near, far = (rest * flat[at:].take(first) + b * flat[at + 1 :].take(first) for at in (0, len(self.y)))
        return near + a * (far - near)

    def at_places(self, places: Points) -> Points:
        """Coordinates, from ones that count the nodes."""
        axes = zip(places.T, (self.x, self.y), strict=True)
        return np.column_stack([np.interp(each, np.arange(len(nodes)), nodes) for each, nodes in axes])

    def triangles_at_nodes(self, vertices: Floats) -> Integers:
        """Which of some triangles, that tile the whole mesh, each node lies in.

        On a line of nodes, a triangle has those between the two edges that are crossed. Neighbours compute
        their common edge alike, so rounding leaves no node out.
        """
        from_left = vertices[:, :, :1].argsort(axis=1)
        left, middle, right = np.take_along_axis(vertices, from_left, axis=1).transpose(1, 2, 0)
        triangle, line = whole_numbers(np.searchsorted(self.x, left[0]), np.searchsorted(self.x, right[0]))
        left, middle, right = (each[:, triangle] for each in (left, middle, right))
        x = self.x[line.astype(np.intp)]
        edges = (left, right), np.where(x < middle[0], (left, middle), (middle, right))
        crossings = [y0 + (x - x0) * (y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in edges]
        span, node = whole_numbers(*np.searchsorted(self.y, np.sort(crossings, axis=0)) + line * len(self.y))
        found = np.zeros((len(self.x), len(self.y)), np.intp)
        found.put(node.astype(np.intp), triangle[span])
        return found

    def _cells(self, points: Points) -> tuple[Integers, Floats, Floats]:
        """For each point, the flat index of its cell's first node, and how far across and up it lies."""
        across, up = (
            np.interp(values, nodes, np.arange(len(nodes)).clip(max=len(nodes) - 1 - 1e-9))
            for values, nodes in zip(points.T, (self.x, self.y), strict=True)
        )
        i, j = np.floor(across), np.floor(up)
        return (i * len(self.y) + j).astype(np.intp), across - i, up - j


class Kernel:
    """A round Gaussian kernel on a mesh, narrowed by the variance that the mesh itself adds."""

    def __init__(self, mesh: Mesh, bandwidth: float) -> None:
        self._across, self._up = (_kernel_matrix(nodes, bandwidth) for nodes in (mesh.x, mesh.y))

    def density(self, masses: Floats) -> Floats:
        """The sum of a kernel at each node, as heavy as its mass."""
        checkpoint()
        return product(product(masses, self._up).T, self._across).T


def mesh_over(track: ScaledTrack, support: Geometry | None, scales: Scales) -> Mesh:
    """A mesh that resolves each fix's narrowest kernel. The support is in the track's units."""
    fine = 1 / np.maximum(np.sqrt(track.at_site) / scales.site, 3 * track.revisited / scales.hull).clip(1e-3)
    coarse = np.full(len(fine), scales.smooth)
    x, y = (_nodes(values, fine, coarse, REACH * scales.exploring) for values in track.points.T)
    return Mesh(x, y, None if support is None else areas_in(support, _edges(x), _edges(y)).astype(np.float32))


def _nodes(values: Floats, fine: Floats, coarse: Floats, reach: float) -> Floats:
    """Nodes that meet two demands for spacing. Each has its own limit, so outliers cannot starve a den."""
    order = np.argsort(values)
    demands = [_graded(values[order], each[order], reach) for each in (fine, coarse)]
    probes = np.unique(np.concatenate([nodes for nodes, _ in demands]))
    rank = np.zeros(len(probes))
    for (nodes, count), most in zip(demands, (MOST_FINE, MOST_COARSE), strict=True):
        rank += np.interp(probes, nodes, np.linspace(0, min(count, most), len(nodes)))
    return np.interp(np.linspace(0, rank[-1], round(rank[-1]) + 1), rank, probes)


def _graded(values: Floats, spacings: Floats, reach: float) -> tuple[Floats, float]:
    """For a spacing at each of ascending values, which grows with the distance from them: 1,000 points in
    that proportion, and the number of steps that it takes."""
    values = np.r_[values[0] - reach, values, values[-1] + reach]
    spacings, slope = np.r_[np.inf, spacings, np.inf], GROWTH * values
    spacings = np.minimum(
        np.minimum.accumulate(spacings - slope) + slope,
        np.minimum.accumulate((spacings + slope)[::-1])[::-1] - slope,
    )
    # Between two values the spacing rises to a peak and falls again, by a constant factor for each step.
    peaks = (spacings[1:] + spacings[:-1] + np.diff(slope)) / 2
    rising, falling = (np.log(peaks / each).clip(0) / GROWTH for each in (spacings[:-1], spacings[1:]))
    before = np.append(0, np.cumsum(rising + falling))
    steps = np.linspace(0, before[-1], 1000)
    gap = np.searchsorted(before[:-1], steps, side="right") - 1
    done, left = steps - before[gap], before[gap + 1] - steps
    nodes = np.where(
        done < rising[gap],
        values[gap] + spacings[gap] * np.expm1(GROWTH * done) / GROWTH,
        values[gap + 1] - spacings[gap + 1] * np.expm1(GROWTH * left) / GROWTH,
    )
    return nodes, float(before[-1])


def _edges(nodes: Floats) -> Floats:
    return np.concatenate([nodes[:1], (nodes[1:] + nodes[:-1]) / 2, nodes[-1:]])


def _kernel_matrix(nodes: Floats, bandwidth: float) -> Floats:
    """Along one axis, the density around each node (columns) of a unit mass at each node (rows)."""
    edges = _edges(nodes)
    spacings = np.diff(edges)
    narrowed = np.sqrt(np.maximum(bandwidth**2 - ADDED_VARIANCE * spacings**2, bandwidth**2 / 4))
    return (kernel_shares(nodes, edges, narrowed) / spacings).astype(np.float32)
