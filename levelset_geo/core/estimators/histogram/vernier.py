"""Choose a histogram's resolution by the penalised vernier criterion of Singh, Scott and Nowak (2007).

As in the paper, the square has side 1 here: densities are per square, and a cell's area is 4^-j.

Each cell has subcells at j' = floor(j + log2 s_n). For the threshold g and a cell's area m,

    vernier V_j = min over cells of |g - max f(subcell)| + |g - min f(subcell)|
    penalty P_j = 2 max over cells of sqrt(L max(f(cell), L)),  L = 8 log(2^(3j) 16 n) / (n m).

The paper takes the j from 0 to J with the least V_j + P_j', where 2^-J is nearest to s_n (n / log
n)^(-1/2). With a known regularity alpha (Theorem 1), 2^-j is nearest to s_n (n / log n)^(-1 / (2 + 2
alpha)). For jumps (section 6.1), both terms are multiplied by 2^(-j'/2). Several levels (section 6.3) take
the smallest vernier, so they share one resolution and nest. The default differs in these ways:

- The penalty is local: 0.5 sqrt(g / (n m')), with m' a subcell's area. Each level's two terms are divided
  by its g, and the level with the least sum counts.
- Four sizes of cell are searched, each half the last, from one that expects about 0.8 sqrt(n) fixes at the
  highest threshold. Among larger cells, one often straddles the threshold evenly by luck, and the vernier
  takes that for a good fit. This bound gives more of the accuracy than the vernier does. A penalty above
  0.5 raises it in proportion to the square.
- `cell` is the geometric mean of the four, each weighted by the inverse square of its sum. The best one
  alone would halve or double with a few fixes more, and change the areas by a fifth.

Cells small enough for a nest would break the rest of the range into one cell for each fix. When that would
happen, the default also chooses an `outer_resolution`, the finest at which a cell at the lowest threshold
expects 0.025 sqrt(n) fixes. Cells start at that size, and any with more than 0.8 sqrt(n) fixes is
quartered, down to `resolution`. All levels share this one partition, so they still nest.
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
