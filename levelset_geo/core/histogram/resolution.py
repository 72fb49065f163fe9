"""Choosing a histogram's resolution j by the vernier of Singh, Scott and Nowak.

As in the paper, the square has side 1 here: densities are per square, and a cell's area is 4^-j.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Points
from ..estimate import Selection
from ..spacing import neighbour_radii
from ..work import report
from .cells import Counts, Square

LOCAL_WEIGHT = 0.5
# The default's numbers of fixes in a cell, as multiples of sqrt(n); calibrated on simulated ranges.
FULLEST_CELL = 0.8  # the most at the highest threshold; the search starts there
EMPTIEST_CELL = 0.025  # the fewest at the lowest threshold, before its isopleth falls to dust
DEN_CONTRAST = 100  # of the highest threshold to the lowest; for a Gaussian it is 10
SEARCHED = 4  # resolutions


def slow_growth(n: int) -> float:
    """The paper's s_n, where the user gives none."""
    return max(2.0, math.log(math.log(n)))


def for_regularity(n: int, alpha: float, s_n: float | None) -> int:
    """Theorem 1: the j with 2^-j nearest to s_n (n / log n)^(-1 / (2 + 2 alpha)). At alpha = 0 it is J."""
    return max(0, round(math.log2(n / math.log(n)) / (2 + 2 * alpha) - math.log2(s_n or slow_growth(n))))


def thresholds_of(xy: Points, levels: Sequence[float], grain: float) -> Floats:
    """Rough densities of some levels, per square metre, from nearest neighbours."""
    radii, share = neighbour_radii(xy)
    return share / (np.pi * np.quantile(radii, np.divide(levels, 100)).clip(grain / 2) ** 2)


def local_candidates(n: int, gamma: float, weight: float, finest: int) -> range:
    """The resolutions that the default searches, for its highest threshold.

    Among a few large cells one often straddles the threshold evenly by luck, which the vernier
    takes for a good fit. So the search starts where the level set has many cells.
    """
    fullest = FULLEST_CELL * math.sqrt(n) * max(1, min(weight / LOCAL_WEIGHT, n)) ** 2
    first = min(finest, max(0, math.ceil(math.log(n * gamma / fullest, 4))))
    return range(first, min(finest + 1, first + SEARCHED))


def outer_resolution(n: int, gammas: Floats, resolution: int) -> int | None:
    """A resolution for the lowest threshold, if a den or a long tail makes the chosen one too fine for it."""
    outer = max(0, math.floor(math.log(math.sqrt(n) * gammas.min() / EMPTIEST_CELL, 4)))
    steps = 1 if gammas.max() > DEN_CONTRAST * gammas.min() else 2
    return outer if outer <= resolution - steps else None


def select(
    xy: Points,
    square: Square,
    candidates: range,
    gammas: Floats,
    *,
    weight: float | None,
    s_n: float | None,
    jumps: bool,
) -> Selection:
    """Minimise vernier plus penalty. With no `weight` the penalty is the paper's.

    The local penalty is weight * sqrt(gamma / (n mu)), and each level's terms are divided by its gamma.
    With several levels, each j is judged by the level that gives it the least sum.
    """
    n = len(xy)
    steps = math.floor(math.log2(s_n or slow_growth(n)))
    subcells = Counts.of(xy, square, candidates[-1] + steps)
    terms: list[Floats] = []
    for j in reversed(candidates):
        report(len(terms) / len(candidates))
        verniers = vernier(subcells, j, steps, gammas)
        if weight is None:
            pairs = np.column_stack([verniers, np.full(len(gammas), paper_penalty(subcells, j + steps))])
        else:
            pairs = np.column_stack([verniers / gammas, weight * np.sqrt(4.0 ** (j + steps) / (n * gammas))])
        terms.append(pairs[pairs.sum(axis=1).argmin()] * (2 ** (-(j + steps) / 2) if jumps else 1))
        subcells = subcells.coarser()
    verniers, penalties = np.transpose(terms[::-1])
    columns = {"vernier": verniers, "penalty": penalties, "sum": verniers + penalties}
    columns["cell_m"] = np.array([square.cell(j) for j in candidates])
    return Selection("resolution", np.array(candidates), candidates[columns["sum"].argmin()], columns)


def vernier(subcells: Counts, j: int, steps: int, gammas: Floats) -> Floats:
    """For each gamma, the least over cells of |gamma - densest subcell| + |gamma - sparsest subcell|."""
    _, counts, starts = subcells.families(steps)
    densities = counts * (4.0 ** (j + steps) / counts.sum())
    densest = np.maximum.reduceat(densities, starts)
    sparsest = np.minimum.reduceat(densities, starts) * (np.diff(starts, append=len(counts)) == 4**steps)
    if len(starts) < 4**j:  # an empty cell
        densest, sparsest = np.append(densest, 0), np.append(sparsest, 0)
    return np.array([(np.abs(gamma - densest) + np.abs(gamma - sparsest)).min() for gamma in gammas])


def paper_penalty(cells: Counts, j: int) -> float:
    """Psi(j) = 2 max sqrt(L max(f, L)), with L = 8 log(2^(3j) 16 / delta) / (n mu) and delta = 1 / n."""
    n = int(cells.counts.sum())
    bound = 8 * math.log(2 ** (3 * j) * 16 * n) * 4**j / n
    return 2 * math.sqrt(bound * max(int(cells.counts.max()) * 4**j / n, bound))
