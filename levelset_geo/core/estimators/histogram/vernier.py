"""Choose a histogram's resolution by the penalised vernier criterion of Singh, Scott and Nowak (2007).

As in the paper, the square has side 1 here: densities are per square, and a cell's area is 4^-j.
"""

import math
from typing import Any

import numpy as np

from ...arrays import Floats
from ...estimate import Selection
from ...tracks.sample import Sample
from ...work import checkpoint
from .cells import Counts, Divided

LOCAL_WEIGHT = 0.5  # of the local penalty, where the user gives none


def select_resolution(
    sample: Sample,
    square: Divided,
    candidates: range,
    gammas: Floats,
    given: dict[str, Any],
    kind: type[Counts] = Counts,
) -> Selection:
    """Minimise vernier plus penalty.

    The local penalty is weight * sqrt(gamma / (n mu)), and each level's terms are divided by its gamma.
    With several levels, each j is judged by the level that gives it the least sum.
    """
    weight, s_n, jumps = penalty_weight(given), given.get("s_n"), given.get("jumps")
    n, parts = sample.size, 2.0**kind.dimensions
    steps = math.floor(math.log2(s_n or slow_growth(n)))
    subcells = kind.of(sample, square, candidates[-1] + steps)
    terms: list[Floats] = []
    for j in reversed(candidates):
        checkpoint()
        verniers = vernier(subcells, j, steps, gammas)
        if weight is None:
            pairs = np.column_stack([verniers, np.full(len(gammas), paper_penalty(subcells, j + steps))])
        else:
            pairs = np.column_stack(
                [verniers / gammas, weight * np.sqrt(parts ** (j + steps) / (n * gammas))]
            )
        terms.append(pairs[pairs.sum(axis=1).argmin()] * (2 ** (-(j + steps) / 2) if jumps else 1))
        subcells = subcells.coarser()
    verniers, penalties = np.transpose(terms[::-1])
    columns = {"vernier": verniers, "penalty": penalties, "sum": verniers + penalties}
    columns["cell_m"] = np.array([square.cell(j) for j in candidates])
    return Selection("resolution", np.array(candidates), candidates[columns["sum"].argmin()], columns)


def vernier(subcells: Counts, j: int, steps: int, gammas: Floats) -> Floats:
    """For each gamma, the least over cells of |gamma - densest subcell| + |gamma - sparsest subcell|."""
    _, counts, starts = subcells.families(steps)
    parts = 2**subcells.dimensions
    densities = counts * (float(parts) ** (j + steps) / counts.sum())
    densest = np.maximum.reduceat(densities, starts)
    sparsest = np.minimum.reduceat(densities, starts) * (np.diff(starts, append=len(counts)) == parts**steps)
    if len(starts) < parts**j:  # an empty cell
        densest, sparsest = np.append(densest, 0), np.append(sparsest, 0)
    return np.array([(np.abs(gamma - densest) + np.abs(gamma - sparsest)).min() for gamma in gammas])


def paper_penalty(cells: Counts, j: int) -> float:
    """Psi(j) = 2 max sqrt(L max(f, L)), with L = 8 log(2^(j (d + 1)) 16 / delta) / (n mu); delta = 1 / n."""
    n, d = float(cells.counts.sum()), cells.dimensions
    bound = 8 * math.log(2 ** (j * (d + 1)) * 16 * n) * 2 ** (j * d) / n
    return 2 * math.sqrt(bound * max(float(cells.counts.max()) * 2 ** (j * d) / n, bound))


def mean_resolution(selection: Selection) -> float:
    """Of the candidates, weighted towards those with the smallest sums."""
    return float(np.average(selection.values, weights=selection.columns["sum"] ** -2.0))


def resolution_for_regularity(n: float, alpha: float, s_n: float | None, d: int = 2) -> int:
    """Theorem 1: the j with 2^-j nearest to s_n (n / log n)^(-1 / (d + 2 alpha)). At alpha = 0 it is J."""
    return max(0, round(math.log2(n / math.log(n)) / (d + 2 * alpha) - math.log2(s_n or slow_growth(n))))


def slow_growth(n: float) -> float:
    """The paper's s_n, where the user gives none."""
    return max(2.0, math.log(math.log(n)))


def penalty_weight(given: dict[str, Any]) -> float | None:
    """Of the local penalty; None for the paper's."""
    penalty = given.get("penalty", "local")
    return {"local": LOCAL_WEIGHT, "paper": None}.get(penalty, penalty)
