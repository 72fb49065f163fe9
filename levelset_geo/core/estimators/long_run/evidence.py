"""Weigh the candidate surfaces on blocks of time that they did not see."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Mask
from . import surfaces
from .mesh import Mesh, corners
from .occupation import Occupation

BLOCKS = 8  # each overlaps the next by half
PRIOR = 0.5  # crossings' worth of belief in equal weights
EXCURSIONS = 0.03  # the tail's weight in held-out scores, so that one excursion cannot decide them
STEPS = 60
WIDENINGS = (1.1, 2.2)  # of the bells that the candidates must beat


@dataclass(frozen=True)
class Evidence:
    """What the blocks of time say."""

    weights: Floats  # of the candidates
    gain: float  # their mixture's mean log density, less that of the bells
    detail: float  # what the edged and the fine ones add to the best of the smooth ones
    thinness: float  # how much denser the time is along the track than on the ground that other blocks cover
    returned: Floats  # the `surfaces.returns` of all the time


def binned(mesh: Mesh, occupation: Occupation) -> tuple[Floats, Floats]:
    """The masses of all the time, and of each block. A fix passes gradually from one block to the next."""
    nodes, weights = corners(mesh.x, mesh.y, occupation.points)
    weights *= occupation.shares
    shape, size, timed = mesh.ground.shape, mesh.ground.size, len(occupation.clock)
    later, block = np.modf((occupation.clock * BLOCKS - 0.5).clip(0, BLOCKS - 1 - 1e-9))
    first = (nodes[:, :timed] + size * block.astype(np.intp)).ravel()
    blocks = np.bincount(first, (weights[:, :timed] * (1 - later)).ravel(), BLOCKS * size)
    blocks += np.bincount(first + size, (weights[:, :timed] * later).ravel(), BLOCKS * size)
    whole = np.bincount(nodes.ravel(), weights.ravel(), size)
    return whole.reshape(1, *shape).astype(np.float32), blocks.reshape(-1, *shape).astype(np.float32)


def weigh(whole: Mesh, blocks: Floats, occupation: Occupation) -> Evidence:
    """Predict each block from those that do not adjoin it, and find the mixture that does so best."""
    mesh, blocks = whole.coarser(), whole.coarsened(blocks)
    shares = blocks.sum(axis=(1, 2))
    used = (np.abs(np.subtract.outer(*[np.arange(BLOCKS)] * 2)) > 1).astype(np.float32)
    used /= (used @ shares)[:, None] + 1e-6
    others, held = np.einsum("mb,bxy->mxy", used, blocks), blocks > 0
    time = blocks[held] / shares.sum()
    tail = np.broadcast_to(surfaces.tail(mesh, blocks.sum(axis=0)), held.shape)[held]
    returned = surfaces.returns(mesh, blocks, np.vstack([used, np.ones_like(shares)]))
    candidates = surfaces.candidates(mesh, others, returned[:, :-1])[:, held] / tail
    bells = np.array([surfaces.bells(mesh, others, occupation, each)[held] / tail for each in WIDENINGS])
    # The mixtures are of the candidates; of the bells; of those and the smooth candidates; and of all.
    place, count = np.arange(-len(bells), len(candidates)), len(candidates)
    members = np.array([place >= 0, place < 0, place < surfaces.IS_EDGED.start, place < count])
    densities, crossings = (
        np.ascontiguousarray(np.concatenate([bells, candidates])),
        occupation.pace.crossings,
    )
    weights, (score, plain, smooth, every) = _best_mixtures(densities, members, time, crossings)
    covered = mesh.blurred(others, 1 / 4) + 0.05 * mesh.blurred(others, surfaces.SMOOTH) + 1e-3
    thinness = (time * np.log(mesh.blurred(blocks.sum(axis=0), 1 / 16) / covered)[held]).sum()
    return Evidence(
        weights[0, -count:], score - plain, every - smooth, float(thinness), whole.refined(returned[:, -1:])
    )


def _best_mixtures(densities: Floats, members: Mask, time: Floats, crossings: float) -> tuple[Floats, Floats]:
    """For each row of members, the weights that best explain the time, and their mean log density.

    They are found by expectation-maximisation.
    """
    weights = (members / members.sum(axis=1, keepdims=True)).astype(np.float32)
    prior = PRIOR / crossings * weights
    for _ in range(STEPS):
        mixed = np.einsum("mc,cn->mn", weights, densities) + EXCURSIONS
        weights = weights * np.einsum("cn,mn->mc", densities, time / mixed) + prior
        weights /= weights.sum(axis=1, keepdims=True)
    return weights, (time * np.log(mixed)).sum(axis=1, dtype=float)
