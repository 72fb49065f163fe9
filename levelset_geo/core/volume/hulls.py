"""Convex hulls in space, and the points or boxes that they hold."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull, QhullError, cKDTree
from scipy.spatial.distance import cdist

from ..arrays import Floats, Integers, Mask, Points
from ..work import chunks, in_parallel, stage
from .lattice import Lattice

ON_FACE = 1e-9  # of a hull's size
NEAR_FACE = 1e-6  # likewise; a hull that only rules points out allows for rounding
BLOCK_BALLS, BLOCK_PAIRS = 24, 400_000  # the most balls, and the most distances, that are taken together
SCATTERED = 32  # one hull in so many comes first; those fill most of a union, and leave the rest little to do


@dataclass(frozen=True)
class Hull:
    """It is built about its root, which keeps the digits that large coordinates would lose."""

    root: Floats
    radius: float  # that reaches all its points
    faces: Floats  # the outward normal and the offset of each
    volume: float

    @classmethod
    def of(cls, root: Floats, points: Points, *, joggled: bool = False) -> "Hull | None":
        """None if the points enclose no volume. Joggled, a flat hull counts as a very thin one."""
        offsets = points - root
        if len(points) < 4:
            return None
        try:
            hull = ConvexHull(offsets, qhull_options="QJ" if joggled else None)
        except QhullError:
            return None
        radius = float(np.einsum("pa,pa->p", offsets, offsets).max()) ** 0.5
        return cls(root, radius, hull.equations, hull.volume)

    def beyond(self, points: Points) -> Floats:
        """How far each point is outside the farthest face, in radii: about 0 on the boundary."""
        offsets, farthest = np.ones((4, len(points))), np.empty(len(points))
        offsets[:3] = (points - self.root).T
        for some in chunks(len(points), 2**18 // self.faces.size):  # too few for BLAS to thread
            farthest[some] = (self.faces @ offsets[:, some]).max(axis=0)
        return farthest / self.radius

    def paint(self, lattice: Lattice, inside: Mask) -> None:
        """Mark the boxes whose centres it holds within its radius. It clears none, so threads may share."""
        offsets = [centres - middle for centres, middle in zip(lattice.centres, self.root, strict=True)]
        block = tuple(slice(*each.searchsorted([-self.radius, self.radius])) for each in offsets)
        x, y, z = (np.square(each[part]) for each, part in zip(offsets, block, strict=True))
        boxes = ~inside[block] & ((x[:, None] + y)[..., None] <= self.radius**2 - z)
        centres = lattice.centres_of(boxes, block)
        boxes[boxes] = self.beyond(centres) <= 0
        inside[block][boxes] = True


@dataclass(frozen=True)
class Balls:
    """The neighbourhoods of some roots."""

    roots: Points
    radii: Floats

    def __len__(self) -> int:
        return len(self.roots)

    def __getitem__(self, which: Integers | Mask | slice) -> "Balls":
        return Balls(self.roots[which], self.radii[which])

    def boxed(self, points: Points, which: Integers) -> Integers:
        """Those of some points that lie in the box around all the balls."""
        reach = self.radii * (1 + NEAR_FACE)
        for roots, along in zip(self.roots.T, points.T, strict=True):
            places = along[which]
            which = which[(places >= (roots - reach).min()) & (places <= (roots + reach).max())]
        return which

    def holding(self, points: Points) -> Mask:
        """A row for each ball, and a column for each point."""
        return cdist(self.roots, points, "sqeuclidean") <= np.square(self.radii)[:, None]


def in_union(balls: Balls, fixes: Points, points: Points) -> Mask:
    """Which points lie in or on the hull of the fixes in some ball.

    Threads share what is found, which spares them hulls. A union is the same in any order.
    """
    inside = np.zeros(len(points), bool)

    def mark(balls: Balls, near: Integers, unsure: Integers) -> None:
        """Halve the balls, with the fixes and the points around them, until they make a block."""
        if not len(unsure := balls.boxed(points, unsure[~inside[unsure]])):
            return
        near, half = balls.boxed(fixes, near), len(balls) // 2
        if half and len(balls) > min(BLOCK_BALLS, BLOCK_PAIRS / (len(near) + len(unsure))):
            in_parallel(lambda some: mark(some, near, unsure), [balls[:half], balls[half:]], share=1)
        else:
            inside[unsure[_in_block(balls, fixes.take(near, 0), points.take(unsure, 0))]] = True

    if len(balls):
        balls = balls[cKDTree(balls.roots, leafsize=4, compact_nodes=False).indices]  # each half is compact
        for some in (balls[::SCATTERED], balls):
            with stage(0.1):
                mark(some, np.arange(len(fixes)), np.arange(len(points)))
    return inside


def _in_block(balls: Balls, fixes: Points, points: Points) -> Mask:
    """`in_union` for a few balls. A hull is built only if it may add a point."""
    members, possible, inside = balls.holding(fixes), balls.holding(points), np.zeros(len(points), bool)
    # The hull of several balls' fixes holds the hull of each, so it rules points out for them all.
    wanted = possible.any(axis=1)
    if wanted.sum() > 2 and (joint := Hull.of(balls.roots[0], fixes[members[wanted].any(axis=0)])):
        unsure = np.flatnonzero(possible.any(axis=0))
        possible[:, unsure[joint.beyond(points.take(unsure, 0)) > NEAR_FACE]] = False
    for ball in np.argsort(-possible.sum(axis=1)):
        unsure = np.flatnonzero(possible[ball] & ~inside)
        if len(unsure) and (hull := Hull.of(balls.roots[ball], fixes.compress(members[ball], 0))):
            inside[unsure] = hull.beyond(points.take(unsure, 0)) <= ON_FACE
    return inside
