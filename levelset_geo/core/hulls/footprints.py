"""An area for the hulls that have none, because their fixes share one spot or one line."""

from dataclasses import replace

import numpy as np

from ..arrays import Integers, Mask
from ..spacing import grain
from ..work import chunks, spread
from .building import wrap
from .chains import runs
from .neighbours import BLOCK_ROOTS
from .shapes import Hulls, Sites

SMALLEST_SIDE = 0.001  # metres
CORNERS = np.array([-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j]) / 2


def with_footprints(hulls: Hulls, which: Mask) -> Hulls:
    """Replace each of some flat hulls by the hull of a small square around each of its fixes.

    The side of a square is the distance between close positions. Where coordinates were rounded, that
    is the step of the rounding, and the square is the ground that the position stands for.
    """
    flat = np.flatnonzero(which)
    if not len(flat):
        return hulls
    pieces = [flat[rows] for rows in chunks(len(flat), 16 * BLOCK_ROOTS)]
    needed = np.zeros(len(hulls.sites), dtype=bool)
    for piece in pieces:
        needed[_vertices(hulls, piece)[1]] = True

    # The corners of the squares become sites too, so all sites are numbered anew.
    old = hulls.sites.keys
    corners = old[needed, None] + CORNERS * max(grain(hulls.sites.xy), SMALLEST_SIDE)
    new, renumbered = np.unique(np.concatenate([old, corners.ravel()]), return_inverse=True)
    sites = Sites(new.real.copy(), new.imag.copy())
    corner_sites = np.zeros((len(old), 4), dtype=np.intp)
    corner_sites[needed] = renumbered[len(old) :].reshape(-1, 4)

    def footprints(piece: Integers) -> Hulls:
        hull, vertex = _vertices(hulls, piece)
        block, bit = np.divmod(np.repeat(hull, 4), BLOCK_ROOTS)
        site = corner_sites[vertex].ravel()
        order = np.argsort(block * len(sites) + site)
        sizes = np.bincount(np.arange(len(piece)) // BLOCK_ROOTS)
        bits = np.uint64(1) << bit[order].astype(np.uint64)
        return wrap(sites, hulls.roots[piece], sizes, block[order], site[order], bits)

    lower, upper = (
        replace(chains, vertices=renumbered.astype(np.int32)[chains.vertices])
        for chains in (hulls.lower, hulls.upper)
    )
    order = np.arange(len(hulls))
    order[flat] = len(hulls) + np.arange(len(flat))
    kept = replace(hulls, sites=sites, lower=lower, upper=upper)
    return Hulls.joined([kept, *spread(footprints, pieces)], order)


def _vertices(hulls: Hulls, which: Integers) -> Integers:
    """The pairs (position in `which`, site) of some hulls' vertices."""
    pairs = [
        [
            np.repeat(np.arange(len(which)), chains.length[which]),
            chains.vertices[runs(chains.start[which], chains.length[which])],
        ]
        for chains in (hulls.lower, hulls.upper)
    ]
    return np.concatenate(pairs, axis=1)
