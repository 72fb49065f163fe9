"""The Delaunay triangles of some fixes, and the area that a choice of them covers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, QhullError, cKDTree
from shapely import Geometry

from ...arrays import Floats, Integers, Mask, Points
from ...work import checkpoint

THIN = 1e-6  # a triangle's area over the square on its longest side, below which rounding may rule it


@dataclass(frozen=True)
class Triangles:
    """The triangles of the `chosen` ones among some points."""

    xy: Points
    chosen: Mask
    corners: Integers  # of each triangle, as rows of `xy`
    beside: Integers  # the triangle that faces each corner; -1 for none

    @classmethod
    def of(cls, xy: Points, chosen: Mask) -> "Triangles":
        """There are none if the points are too near a line."""
        checkpoint()
        rows = np.flatnonzero(chosen)
        try:
            mesh = Delaunay(xy[rows] - np.median(xy[rows], axis=0))
        except QhullError:
            return cls(xy, chosen, *np.empty((2, 0, 3), np.int32))
        checkpoint()
        return cls(xy, chosen, rows[mesh.simplices], mesh.neighbors)

    @cached_property
    def _sides(self) -> np.ndarray:
        """As complex numbers: a row of those that lead from each corner to the next."""
        places = (self.xy[:, 0] + 1j * self.xy[:, 1]).take(self.corners.T)
        return np.roll(places, -1, axis=0) - places

    @cached_property
    def longest(self) -> Floats:
        """The square on the longest side."""
        return (self._sides.real**2 + self._sides.imag**2).max(axis=0)

    @cached_property
    def area(self) -> Floats:
        return abs((self._sides[0].conj() * self._sides[1]).imag) / 2

    def with_points(self, added: Mask, wanted: Mask) -> tuple["Triangles", Mask]:
        """The triangles once more points are added, and which of them are true.

        Only the new triangles, and what remains of the `wanted` ones, are sure to be true. The area of the
        others is filled with large, false ones, which is far quicker than to triangulate all points again.
        """
        needed = wanted | (self.beside < 0).any(axis=1) | self._encircling(self.xy[added])
        chosen = self.chosen | added
        chosen[self.corners] = False
        chosen[self.corners[needed]] = True
        new = Triangles.of(self.xy, chosen)
        old = shapely.STRtree(shapely.polygons(self.xy[self.corners[needed]]))
        true = added[new.corners].sum(axis=1) > 0
        true[old.query(shapely.points(self.xy[new.corners].mean(axis=1)), predicate="intersects")[0]] = True
        return new, true

    def _encircling(self, points: Points) -> Mask:
        """Which triangles may have one of the points in their circumcircle, and so would give way to it."""
        result = self.area <= THIN * self.longest
        one, other = self._sides[0, ~result], -self._sides[2, ~result]
        to_centre = one * other * (one - other).conj() / (2j * (one.conj() * other).imag)
        centres = self.xy[self.corners[~result, 0]] + np.column_stack([to_centre.real, to_centre.imag])
        result[~result] = cKDTree(points).query(centres)[0] <= abs(to_centre) * (1 + THIN)
        return result

    def sum_over_gaps(self, values: Floats, dropped: Mask) -> Floats:
        """For each triangle, the sum over the connected dropped triangles of which it is one."""
        triangle, side = np.nonzero(dropped[:, None] & np.append(dropped, False)[self.beside])
        ends = triangle.astype(np.int32), self.beside[triangle, side]  # older SciPy takes no wider index
        links = coo_array((np.ones(len(side)), ends), shape=(len(values),) * 2)
        gap = connected_components(links.tocsr(), directed=False)[1]
        return np.bincount(gap, values)[gap]

    def union(self, kept: Mask) -> tuple[Geometry, Integers]:
        """The area of the kept triangles, and the pairs of points along its edge."""
        triangle, facing = np.nonzero(kept[:, None] & ~np.append(kept, False)[self.beside])
        edges = self.corners[triangle[:, None], (facing[:, None] + np.arange(1, 3)) % 3]
        solid = triangle[self.area[triangle] > THIN * self.longest[triangle]]
        inner = shapely.points(self.xy[self.corners[solid]].mean(axis=1))
        faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(self.xy[edges])))
        holding = shapely.STRtree(inner).query(faces, predicate="contains")[0]
        return shapely.union_all(faces[np.unique(holding)]), edges
