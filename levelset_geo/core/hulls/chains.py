"""The lower and upper chains of many convex hulls at once (Andrew's monotone chain, in rounds).

Points are in order of x, then y, and a chain runs from a hull's first point to its last. A point with
others below it on both sides is not on the lower chain, which rules out most points cheaply.
"""

import numpy as np

from ..arrays import Floats, Integers, Mask

STRAIGHT = 1e-8  # radians; a fix on an edge stays a vertex even if rounding has moved it inward
PLAIN_ROUNDS = 6  # of `tighten`, before it looks past a point's next neighbours

BIT_VALUES = (1 << np.arange(8, dtype=np.uint8))[:, None]


def surrounded(y: Floats) -> Mask:
    """Which points of one hull have others above and below them on both sides."""
    highest, lowest = np.maximum.accumulate, np.minimum.accumulate
    roof = np.minimum(highest(y), highest(y[::-1])[::-1])
    floor = np.maximum(lowest(y), lowest(y[::-1])[::-1])
    return (floor < y) & (y < roof)


def outer_members(block: Integers, height: Integers, bits: Integers) -> tuple[Integers, Integers]:
    """Clear the bits of the hulls on whose lower chain a point cannot be; and so for the upper chain.

    Each block has up to 64 hulls, and lists the points of any of them, with a bit for each hull that has
    the point. Bitwise sums over a coarse table of the points then serve all of a block's hulls at once.
    """
    sizes = np.bincount(block)
    side = int(1.5 * np.sqrt(len(block) / len(sizes))) + 1
    # A member's column follows its place by x within its block, and its row its place by y.
    column = (np.arange(len(block)) - (np.cumsum(sizes) - sizes)[block]) * side // sizes[block]
    row, span = np.empty_like(column), len(block)
    by_height = np.sort((block * (height.max() + 1) + height) * span + np.arange(span)) % span  # an argsort
    row[by_height] = column
    table = np.zeros((side + 2, side + 2, len(sizes)), dtype=np.uint64)
    cell = ((row + 1) * (side + 2) + column + 1) * len(sizes) + block
    np.bitwise_or.at(table.reshape(-1), cell, bits)
    outer = []
    for step in (1, -1):
        # Each cell gathers the hulls with a member below it (then above it) and to its left, or its right.
        left = table.copy()
        _gather(left[::step])
        right = left.copy()
        _gather(left.swapaxes(0, 1))
        _gather(right.swapaxes(0, 1)[::-1])
        next_row = cell - step * (side + 2) * len(sizes)
        outer.append(bits & ~(left.take(next_row - len(sizes)) & right.take(next_row + len(sizes))))
    return outer[0], outer[1]


def _gather(table: Integers) -> None:
    """Add to each row, in place, the bits of the rows before it."""
    np.bitwise_or.accumulate(table, axis=0, out=table)


def unpack(bits: Integers) -> tuple[Integers, Integers]:
    """The pairs (bit, position) of the bits that are set. Those of one bit come together, ascending."""
    octets = bits.astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T.ravel()
    filled = np.flatnonzero(octets != 0)  # few are, so only these are unpacked
    octet = filled // len(bits)
    set_bits = [np.flatnonzero(row) for row in (octets.take(filled) & BIT_VALUES) != 0]
    which = np.concatenate(set_bits)
    bit = (8 * octet).take(which) + np.repeat(np.arange(8), list(map(len, set_bits)))
    return bit, (filled - octet * len(bits)).take(which)


def tighten(chain: Integers, x: Floats, y: Floats) -> Integers:
    """The positions of the distinct points that remain when each chain is pulled tight from below.

    Each round drops every *dent*: a point above the line between the points before and after it.
    """
    position, kept = np.arange(len(chain)), np.ones(len(chain), dtype=bool)
    gaps, rounds = position[:0], 0
    while len(chain) > 2:
        dx, dy = x[1:] - x[:-1], y[1:] - y[:-1]
        dents = np.flatnonzero(_dented(dx[:-1], dy[:-1], dx[1:], dy[1:]) & (chain[:-2] == chain[2:])) + 1
        if not len(dents):
            break
        if (rounds := rounds + 1) > PLAIN_ROUNDS:
            dents = np.concatenate([dents, _dents_across(chain, x, y, gaps)])
        kept[position.take(dents)] = False
        # Only the chains that changed go into the next round.
        changed = np.zeros(chain.max() + 1, dtype=bool)
        changed[chain.take(dents)] = True
        loose = changed.take(chain)
        loose[dents] = False
        rest = np.flatnonzero(loose)
        if rounds >= PLAIN_ROUNDS:
            gaps = np.unique(np.searchsorted(rest, dents))
        chain, x, y, position = chain.take(rest), x.take(rest), y.take(rest), position.take(rest)
    return np.flatnonzero(kept)


def _dented(dx_in: Floats, dy_in: Floats, dx_out: Floats, dy_out: Floats) -> Mask:
    return dx_in * dy_out - dy_in * dx_out < -STRAIGHT * (dx_in * dx_out + dy_in * dy_out).clip(0, np.inf)


def _dents_across(chain: Integers, x: Floats, y: Floats, gaps: Integers) -> Integers:
    """The points above a chord across the gap on either side of them, where a point was last removed.

    A long smooth run, such as a road, would otherwise lose just one point a round.
    """
    here = np.arange(1, len(chain) - 1)
    following = np.searchsorted(gaps, here, side="right")
    dented = np.zeros(len(here), dtype=bool)
    for before, after in (
        (here - 1, np.append(gaps, len(chain) - 1)[following]),
        (np.append(0, gaps - 1)[following], here + 1),
    ):
        steps = x[1:-1] - x[before], y[1:-1] - y[before], x[after] - x[1:-1], y[after] - y[1:-1]
        dented |= _dented(*steps) & (chain[before] == chain[after])
    return here[dented]


def runs(starts: Integers, lengths: Integers) -> Integers:
    """The ranges from each start, one after another."""
    before = np.cumsum(lengths) - lengths
    return np.repeat(starts - before, lengths) + np.arange(lengths.sum())
