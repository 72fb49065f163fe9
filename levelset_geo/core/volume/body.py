"""A region of space on a lattice: its volume, its footprint, its slices and its closed surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely import MultiPolygon

from ..arrays import Floats, Integers, Mask, Points
from ..surfaces.clipping import clip_polygon
from ..surfaces.contours import contour, polygons_of
from ..surfaces.polygons import as_multipolygon
from .lattice import Lattice

# Margins end here, so an outline passes midway between two boxes where the density jumps.
WIDEST_MARGIN = 0.5


@dataclass(frozen=True)
class Body:
    lattice: Lattice
    margins: Floats  # of each box: from 0 up inside, and negative outside. Outlines are where it passes 0
    blocky: bool = False  # whether outlines follow the boxes' own sides

    @classmethod
    def above(cls, lattice: Lattice, values: Floats, threshold: float, *, blocky: bool = False) -> "Body":
        with np.errstate(divide="ignore"):
            margins = np.log(values / max(threshold, 1e-200)).clip(-WIDEST_MARGIN, WIDEST_MARGIN)
        return cls(lattice, margins.astype(np.float32), blocky)

    def within(self, kept: Mask) -> "Body":
        return Body(self.lattice, np.where(kept, self.margins, -WIDEST_MARGIN), self.blocky)

    @cached_property
    def inside(self) -> Mask:
        return self.margins >= 0

    @cached_property
    def volume(self) -> float:
        return float(self.lattice.volumes[self.inside].sum())

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest height of its outline."""
        lattice, margins = self.lattice, self.margins.max(axis=(0, 1))
        if not len(layers := np.flatnonzero(margins >= 0)):
            return np.nan, np.nan
        ends, centres = lattice.heights[[layers[0], layers[-1] + 1]], _nodes(lattice.heights)[1:-1]
        for end, pair in enumerate(([layers[0] - 1, layers[0]], [layers[-1] + 1, layers[-1]])):
            if not self.blocky and 0 <= pair[0] < len(margins):
                ends[end] = np.interp(0, margins[pair], centres[pair])
        low, high = ends.clip(*lattice.limits.levels)
        return float(low), float(high)

    def holds(self, xyz: Points) -> Mask:
        return self.lattice.values_at(self.inside, xyz)

    def footprint(self) -> MultiPolygon:
        return self._on_map(self.margins.max(axis=2))

    def slice(self, height: float) -> MultiPolygon:
        lattice = self.lattice
        if not lattice.heights[0] <= height <= lattice.heights[-1]:
            return MultiPolygon()
        low, high = (each.reshape(lattice.areas.shape) for each in lattice.limits.at(lattice.columns()))
        layer = np.searchsorted(lattice.heights[1:-1], height, "right")
        layer -= bool(layer and height >= lattice.limits.levels[1] and lattice.heights[layer] == height)
        margins, centres = self.margins[:, :, layer], _nodes(lattice.heights)[1:-1]
        beside = layer + (1 if height > centres[layer] else -1)
        if not self.blocky and 0 <= beside < len(centres):  # blend the two, unless a limit comes between
            share = (height - centres[layer]) / (centres[beside] - centres[layer])
            share *= lattice.volumes[:, :, beside] > 0
            margins = margins + share * (self.margins[:, :, beside] - margins)
        return self._on_map(np.where((low <= height) & (height <= high), margins, -WIDEST_MARGIN))

    def side(self, axis: int = 0) -> MultiPolygon:
        """Its shadow from the side, in metres along an axis of the frame, and height."""
        return self._outline(self.margins.max(axis=1 - axis), self.lattice.edges[axis], self.lattice.heights)

    def _on_map(self, margins: Floats) -> MultiPolygon:
        lattice = self.lattice
        polygon = shapely.transform(self._outline(margins, *lattice.edges[:2]), lattice.frame.axes.to_map)
        polygon = polygon if polygon.is_valid else as_multipolygon(shapely.make_valid(polygon))
        return clip_polygon(polygon, lattice.limits.support)

    def _outline(self, margins: Floats, x: Floats, y: Floats) -> MultiPolygon:
        if self.blocky:
            column, row = np.nonzero(np.diff(margins >= 0, prepend=False, append=False))
            runs = shapely.box(x[column[::2]], y[row[::2]], x[column[::2] + 1], y[row[1::2]])
            return as_multipolygon(shapely.union_all(runs))
        padded = np.pad(margins, 1, constant_values=-WIDEST_MARGIN)
        vertices, ring = contour([(padded[None], np.zeros((1, 2), np.intp))], 0.0)
        return polygons_of(_placed(vertices, [_nodes(x), _nodes(y)]), ring)

    def surface(self) -> tuple[Points, Integers]:
        """Vertices on the map, and triangles that close round the body, anticlockwise from outside.

        It is a surface net: a face for each side between a box inside and one outside. Unless the body is
        blocky, each corner moves to the mean of the places beside it where the margins pass 0.
        """
        margins, lattice = np.pad(self.margins, 1, constant_values=-WIDEST_MARGIN), self.lattice
        faces, crossings = [], []
        for axis, step in enumerate(np.eye(3, dtype=np.intp)):
            before = np.argwhere(np.diff(margins >= 0, axis=axis))
            here, there = margins[tuple(before.T)], margins[tuple((before + step).T)]
            one, other = np.roll(step, 1), np.roll(step, 2)
            corners = before[:, None] - np.array([0 * one, one, one + other, other])
            corners = np.ravel_multi_index(tuple(np.moveaxis(corners, -1, 0)), margins.shape)
            faces.append(np.where(here[:, None] >= 0, corners, corners[:, ::-1]))
            crossings.append(before + step * (here / (here - there))[:, None])
        corners, quads = np.unique(np.concatenate(faces).ravel(), return_inverse=True)
        if self.blocky:
            vertices = _placed(np.column_stack(np.unravel_index(corners, margins.shape)), list(lattice.edges))
        else:
            sums = [np.bincount(quads, along.repeat(4)) for along in np.concatenate(crossings).T]
            means = np.column_stack(sums) / np.bincount(quads)[:, None]
            vertices = _placed(means, [_nodes(each) for each in lattice.edges])
        xyz = lattice.frame.to_map(vertices)
        xyz[:, 2] = xyz[:, 2].clip(*lattice.limits.at(xyz[:, :2]))
        return xyz, quads.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _nodes(edges: Floats) -> Floats:
    """The centres of the boxes, and of one more at each end."""
    edges = np.pad(edges, 1, "reflect", reflect_type="odd")
    return (edges[1:] + edges[:-1]) / 2


def _placed(indices: Points, marks: list[Floats]) -> Points:
    return np.column_stack(
        [np.interp(along, np.arange(len(each)), each) for along, each in zip(indices.T, marks, strict=True)]
    )
