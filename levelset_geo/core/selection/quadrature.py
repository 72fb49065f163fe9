"""The points over which a resource-selection function is integrated."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Points
from ..surfaces.scatter import IRRATIONAL_STEPS

REACH = 6.0  # standard deviations of the fixes; a Gaussian has a hundred-millionth of its mass beyond
CELLS = 128  # along each side of the square that is divided into strata
SPREAD = 1.3  # the points are spread this much wider than the fixes, since availability may be too


class Quadrature(NamedTuple):
    """Points that each stand for an area. Standard coordinates give the fixes mean 0 and covariance I."""

    xy: Points  # metres
    standard: Points
    areas: Floats  # in standard coordinates
    standard_fixes: Points


def quadrature_around(fixes: Points, weights: Floats, count: int) -> Quadrature:
    """About `count` evenly spread points, closest together where the fixes are. Weights sum to 1.

    Half follow a Gaussian and half the fixes, so that a small patch that the animal uses is measured well.
    """
    centre = np.einsum("n,ni->i", weights, fixes)
    root = np.linalg.cholesky(np.einsum("n,ni,nj->ij", weights, fixes - centre, fixes - centre))
    standard_fixes = np.einsum("ij,nj->ni", np.linalg.inv(root), fixes - centre)
    reach = max(REACH, np.hypot(*standard_fixes.T).max() + 1)
    edges, side = np.linspace(-reach, reach, CELLS + 1, retstep=True)
    corners = np.stack(np.meshgrid(edges[:-1], edges[:-1], indexing="ij"), axis=-1).reshape(-1, 2)
    radii = np.hypot(*(corners + side / 2).T)
    gaussian = np.exp(-((radii / SPREAD) ** 2) / 2)
    of_fixes = np.sqrt(np.histogramdd(standard_fixes, [edges, edges], weights=weights)[0].ravel())
    shares = (gaussian / gaussian.sum() + of_fixes / of_fixes.sum()) / 2
    counts = np.ceil(count * shares).astype(np.intp) * (radii < reach)
    cell = np.repeat(np.arange(len(counts)), counts)
    within = (0.5 + np.arange(len(cell))[:, None] * IRRATIONAL_STEPS) % 1
    standard = corners[cell] + side * within
    return Quadrature(
        centre + np.einsum("ij,nj->ni", root, standard), standard, side**2 / counts[cell], standard_fixes
    )
