"""Polygons from values on square tiles of nodes, by marching squares."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np
import shapely
from shapely import MultiPolygon

from ..arrays import Floats, Geometries, Integers, Points

# A square's corners, anticlockwise, as (x, y). Side i runs from corner i to corner i + 1.
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
CLEARANCE = 1e-4  # of a side; keeping vertices off the nodes keeps rings from touching


def contour(
    batches: Iterable[tuple[Floats, Integers]], threshold: float, steps: Iterable[int] = ()
) -> tuple[Points, Integers]:
    """The rings around the values of at least `threshold`: their vertices, and the ring of each.

    In a batch ``(tiles, first)``, ``tiles[t, i, j]`` is the value at the node ``first[t] + (i, j)``.
    Neighbouring tiles repeat the nodes of their common side, and no contour crosses a side that has no
    neighbour. Coordinates count nodes. `steps` gives batches their own spacings, in those coordinates; a
    finer tile must then be linear between the nodes of a coarser neighbour.
    """
    pieces = [
        _segments(*batch, threshold, step) for batch, step in zip(batches, steps or repeat(1), strict=False)
    ]
    if not sum(len(piece[0]) for piece in pieces):
        return np.empty((0, 2)), np.empty(0, dtype=np.intp)
    vertices, starts, ends = map(np.concatenate, zip(*pieces, strict=True))
    following = np.empty(len(vertices), dtype=np.intp)
    following[np.lexsort(ends.T)] = np.lexsort(starts.T)
    order, ring = cycles(following)
    return vertices[order], ring


def polygons_of(vertices: Points, ring: Integers) -> MultiPolygon:
    """Join rings that do not touch: anticlockwise ones are shells, and the others their holes."""
    if not len(ring):
        return MultiPolygon()
    rings = shapely.linearrings(vertices, indices=ring)
    is_shell = shapely.is_ccw(rings)
    shells, holes = rings[is_shell], rings[~is_shell]
    owner = np.concatenate([np.arange(len(shells)), _smallest_around(shells, holes)])
    order = np.argsort(owner, kind="stable")
    return shapely.multipolygons(
        shapely.polygons(np.concatenate([shells, holes])[order], indices=owner[order])
    )


def _segments(
    tiles: Floats, first_nodes: Integers, threshold: float, step: int
) -> tuple[Points, Integers, Integers]:
    """The contour's segments, with the inside on their left.

    Returns where each starts, and the sides it starts and ends on. Their names sort along each line of the
    lattice, so the two segments that meet on a side have the same rank, whatever their spacings.
    """
    above = tiles >= np.array([threshold])  # an array, so that single-precision tiles do not round it
    count = above[:, 1:].astype(np.int8) + above[:, :-1]
    tile, x, y = np.nonzero((count[:, :, 1:] + count[:, :, :-1]) & 3)
    values = tiles[tile[:, None], x[:, None] + CORNERS[:, 0], y[:, None] + CORNERS[:, 1]].astype(float)
    inside = values >= threshold
    next_inside = np.roll(inside, -1, axis=1)
    square, start = np.nonzero(inside & ~next_inside)

    # A segment ends on the nearest side that leads back inside. Only in a saddle does it matter
    # which way round we look: a high centre joins the two high corners.
    entering = ~inside & next_inside
    turn = np.where(values.mean(axis=1) >= threshold, 1, -1)[square]
    end = (start + turn) % 4
    for _ in range(2):
        end = np.where(entering[square, end], end, (end + turn) % 4)

    origin = (first_nodes[tile] + np.column_stack([x, y]))[square]
    ahead = (start + 1) % 4
    high, low = values[square, start], values[square, ahead]
    share = ((high - threshold) / (high - low)).clip(CLEARANCE, 1 - CLEARANCE)
    vertices = origin + CORNERS[start] + share[:, None] * (CORNERS[ahead] - CORNERS[start])
    midpoints = CORNERS + np.roll(CORNERS, -1, axis=0)

    def name(side: Integers) -> Integers:
        twice, upright = (2 * origin + midpoints[side]) * step, side[:, None] % 2
        return np.hstack([np.where(upright, twice[:, ::-1], twice), upright])

    return vertices * step, name(start), name(end)


def cycles(following: Integers) -> tuple[Integers, Integers]:
    """List the items of a permutation cycle by cycle, and number the cycles. By pointer doubling."""
    head = np.arange(len(following))  # the lowest item within `reach` steps
    steps = np.zeros_like(head)  # how far ahead it is
    jump, reach = following, 1
    while (lower := head[jump] < head).any():
        steps = np.where(lower, steps[jump] + reach, steps)
        head = np.minimum(head, head[jump])
        jump, reach = jump[jump], 2 * reach
    order = np.lexsort((-steps, head))
    return order, np.unique(head[order], return_inverse=True)[1]


def _smallest_around(shells: Geometries, holes: Geometries) -> Integers:
    """For each hole, the innermost shell around it."""
    filled = shapely.polygons(shells)
    shell, hole = shapely.STRtree(shapely.get_point(holes, 0)).query(filled, predicate="contains")
    order = np.lexsort((shapely.area(filled)[shell], hole))
    return shell[order][np.unique(hole[order], return_index=True)[1]]
