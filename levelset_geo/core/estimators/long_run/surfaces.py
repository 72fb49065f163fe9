"""The candidate densities of a track, from the broadest to the finest. Widths are in the mesh's units."""

import numpy as np
from scipy.special import expit

from ...arrays import Floats, product
from .mesh import Mesh
from .occupation import Occupation
from .pace import nearness

BROAD = 0.7
SMOOTH = 0.5
EDGED = (1.0, 0.2)
IS_EDGED = slice(2, 4)  # among the candidates
# Widths, with the share of time that must be spent, and spent again, within one for it to apply.
FINE = {1 / 4: 0.0005, 1 / 8: 0.002, 1 / 16: 0.002, 1 / 32: 0.002, 1 / 256: 0.02}
WIDTHS = (BROAD, SMOOTH, *EDGED, *FINE)  # of the candidates, in their order
TAIL = 4.0

TRAIL, CLOSING = 0.11, 0.2  # the track is widened by the one, and gaps narrower than the other are closed
VISITED, SURROUNDED = 0.1, 0.8
OUTER = -2 * np.log(0.05)  # squared standard deviations that hold 95 percent of a Gaussian
UNCUTTING = 3  # steps towards the Gaussian of which a support leaves only part
ROUNDNESS = 14.0  # independent draws that it takes to believe an elongation


def candidates(mesh: Mesh, masses: Floats, returned: Floats, shape: Floats | None = None) -> Floats:
    """Each candidate's density for each of some `masses`, given their `returns`.

    The fine ones follow `shape` within their width, if there is one.
    """
    wide, smooth = mesh.blurred(masses, 1), mesh.blurred(masses, SMOOTH)
    again = masses * returned[0]  # an edge drawn round a place seen once would make a knob of it
    once = mesh.blurred(masses - again, SMOOTH)
    mask = _used_ground(mesh, again, smooth)
    edged = mask * wide / mesh.blurred(mask * mesh.ground, 1)
    surfaces = [
        mesh.blurred(masses, BROAD),
        mesh.spread_over(wide, masses, SMOOTH),
        *(once + mesh.spread_over(edged, again, width) for width in EDGED),
        *_fine(mesh, masses, smooth, returned, shape),
    ]
    return mesh.normalised(np.array(surfaces))


def tail(mesh: Mesh, masses: Floats) -> Floats:
    """Ground far beyond the fixes, for excursions and for a range that shifts."""
    return mesh.normalised(mesh.blurred(masses, TAIL))


def ends(mesh: Mesh, blocks: Floats, occupation: Occupation) -> Floats:
    """Ground round the first and the last block of time, which lie nearest to the time not tracked.

    Time counts by its square root, so that one long rest there does not become a core.
    """
    masses = _without_far(mesh, blocks[0] + blocks[-1], occupation)
    return mesh.normalised(mesh.blurred(masses / np.sqrt(mesh.blurred(masses, 1 / 4)), BROAD))


def _without_far(mesh: Mesh, masses: Floats, occupation: Occupation) -> Floats:
    x, y = mesh.x / occupation.axes.spread[0], mesh.y / occupation.axes.spread[1]
    return masses * nearness(np.add.outer(x * x, y * y))


def _moments(mesh: Mesh, masses: Floats, occupation: Occupation) -> tuple[Floats, Floats]:
    """The centre and the covariance of each of some masses, without far fixes."""
    weights = _without_far(mesh, masses, occupation)
    across, up = (np.vander(nodes, 3, increasing=True) for nodes in (mesh.x, mesh.y))
    sums = np.einsum("mxj,xi->mij", product(weights, up), across)  # of each x^i y^j
    sums /= sums[:, :1, :1] + 1e-300
    centres, squares = sums[:, [1, 0], [0, 1]], sums[:, [[2, 1], [1, 0]], [[0, 1], [1, 2]]]
    return centres, squares - centres[:, None] * centres[:, :, None] + 1e-6 * np.eye(2)


def bells(mesh: Mesh, masses: Floats, occupation: Occupation, widening: float) -> Floats:
    """For each of some masses, a bell with `widening` times the 95 percent area of their Gaussian.

    Where crossings are few it has the longer tails of Student's t, and takes its shape from the strides: a
    walker's are as elongated as its range, and far more numerous than its crossings.
    """
    centres, covariances = _gaussians(mesh, masses, occupation)
    strides = _reshaped(occupation.pace.strides, np.diag(occupation.axes.metres**-2), occupation.fixes)
    precisions = np.linalg.inv(widening * _reshaped(covariances, strides, occupation.pace.crossings))
    squared = _squared(mesh, centres, precisions)
    freedom = occupation.pace.crossings + 3
    squared *= np.expm1(OUTER / freedom) / OUTER
    log = -(freedom / 2 + 1) * np.log1p(squared)
    return mesh.normalised(np.exp(log.clip(min=-30).astype(np.float32)))


def _reshaped(covariances: Floats, usual: Floats, count: float) -> Floats:
    """Covariances of the same areas in the `usual` shape, but for what `count` draws show to differ."""
    root = np.linalg.cholesky(usual)
    variances, turn = np.linalg.eigh(np.linalg.inv(root) @ covariances @ np.linalg.inv(root).T)
    aspect = np.log(variances[..., 1:] / variances[..., :1]) / 2
    aspect *= aspect**2 / (aspect**2 + ROUNDNESS / count)
    variances = np.sqrt(variances.prod(axis=-1, keepdims=True)) * np.exp(aspect * [-1, 1])
    return (root @ turn * variances[..., None, :]) @ (root @ turn).swapaxes(-1, -2)


def _gaussians(mesh: Mesh, masses: Floats, occupation: Occupation) -> tuple[Floats, Floats]:
    """The centres and covariances of Gaussians that have the masses' moments, once cut to the support."""
    centres, covariances = wanted = _moments(mesh, masses, occupation)
    for _ in range(UNCUTTING * mesh.confined):
        heights = np.exp(-np.minimum(_squared(mesh, centres, np.linalg.inv(covariances)), 60) / 2)
        cut = _moments(mesh, heights * mesh.ground, occupation)
        stretch = np.linalg.cholesky(wanted[1]) @ np.linalg.inv(np.linalg.cholesky(cut[1]))
        centres, covariances = centres + wanted[0] - cut[0], stretch @ covariances @ stretch.swapaxes(1, 2)
    return centres, covariances


def _squared(mesh: Mesh, centres: Floats, precisions: Floats) -> Floats:
    """Each node's squared Mahalanobis distance from each centre."""
    (xx, xy), (_, yy) = precisions.T[..., None, None]
    x, y = (mesh.x - centres[:, :1])[:, :, None], (mesh.y - centres[:, 1:])[:, None]
    return xx * x * x + 2 * xy * x * y + yy * y * y


def _used_ground(mesh: Mesh, masses: Floats, smooth: Floats) -> Floats:
    """Near 1 on ground that the track covers, and near 0 past a shore or a fence: a soft closing."""
    visited = -np.expm1(-mesh.blurred(masses, TRAIL) / (VISITED * smooth + 1e-4))
    return expit(((mesh.blurred(visited * mesh.ground, CLOSING) - SURROUNDED) / 0.03).clip(min=-12))


def returns(mesh: Mesh, blocks: Floats, used: Floats) -> Floats:
    """For each fine width and each row of weights for the blocks, how surely each place was returned to.

    That goes by the product of its use in blocks of time that do not adjoin.
    """
    first, second = np.triu_indices(len(blocks), 2)
    pairs, found = 2 * used[:, first] * used[:, second], []
    for width, share in FINE.items():
        visits = mesh.blurred(blocks, width) * (2 * np.pi * width**2 / share) + 1e-6
        again = np.einsum("mp,pxy->mxy", pairs, visits[first] * visits[second])
        found.append(again / (1 + again))
    return np.array(found)


def _fine(mesh: Mesh, masses: Floats, smooth: Floats, returned: Floats, shape: Floats | None) -> list[Floats]:
    """For each width, a blur that is that fine at places returned to, and wider elsewhere."""
    surfaces, wider, before, last = [], np.zeros_like(masses), smooth, SMOOTH
    for width, surely in zip(FINE, returned, strict=True):
        masses = masses * surely
        wider = wider + np.maximum(before - mesh.blurred(masses, last), 0)
        before, last = mesh.blurred(masses, width), width
        surfaces.append(wider + (before if shape is None else mesh.spread_over(shape, masses, width)))
    return surfaces
