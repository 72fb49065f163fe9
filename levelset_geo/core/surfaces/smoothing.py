"""Gaussian smoothing of masses on a rectangular mesh, in any dimension and with cells of any widths.

Where no mesh could cover the range at the kernel's scale, the sum is held in sparse tiles instead: by
`kernels` for one bandwidth, and by `variable_kernels` for a bandwidth of each point's own.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from ..arrays import Floats, product
from ..work import checkpoint


def smooth(masses: Floats, edges: Sequence[Floats], bandwidths: float | Floats) -> Floats:
    """Spread each cell's mass from its centre by a Gaussian kernel. What falls off the mesh is lost.

    `edges` has the ascending edges of the cells along each axis. The kernel is separable, so its
    `kernel_shares` are applied along each axis in turn.
    """
    checkpoint()
    if not masses.any():
        return masses
    axes, smoothed = set(range(masses.ndim)), np.zeros(masses.shape)
    filled = [np.flatnonzero(masses.any(axis=tuple(axes - {axis}))) for axis in range(masses.ndim)]
    masses, reached = masses[np.ix_(*filled)], []
    for along, rows, bandwidth in zip(edges, filled, np.broadcast_to(bandwidths, len(axes)), strict=True):
        shares = kernel_shares((along[1:] + along[:-1])[rows] / 2, along, bandwidth)
        first, last = np.flatnonzero(shares.any(axis=0))[[0, -1]]
        reached.append(slice(first, last + 1))
        masses = product(np.ascontiguousarray(np.moveaxis(masses, 0, -1)), shares[:, reached[-1]].copy())
    smoothed[tuple(reached)] = masses
    return smoothed


def kernel_shares(centres: Floats, edges: Floats, bandwidths: float | Floats) -> Floats:
    """Along one axis, the share of a mass at each centre (rows) that falls in each cell (columns).

    The cell from a to b gets Phi((b - c) / h) - Phi((a - c) / h) of a mass at c with the bandwidth h.
    """
    deviations = (edges - centres[:, None]) / np.reshape(bandwidths, (-1, 1))
    below, near = (deviations > 0).astype(float), np.abs(deviations) < 8
    below[near] = ndtr(deviations[near])
    shares = np.diff(below)
    shares[shares < 1e-12] = 0
    return shares
