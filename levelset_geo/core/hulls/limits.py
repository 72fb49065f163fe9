"""Refuse, before any long work, neighbourhoods that the fixes or the machine cannot supply."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from ...errors import FitError
from ..arrays import Floats

# The number of fixes times the number of neighbours of each. A sum of distances has no short cut.
MOST_PAIRS = {"k": 3e10, "radius": 3e10, "a": 1e10}


def require_feasible(fixes: Floats, name: str, size: float) -> None:
    """Check the setting `name`: "radius", "a", or a number of neighbours."""
    n, kind = len(fixes), name if name in MOST_PAIRS else "k"
    if kind == "k" and size > n:
        raise FitError(f"{name} is {size}, but there are only {n} fixes. Use {name}={n} or less.")
    most = MOST_PAIRS[kind] / n
    if n <= most:
        return
    # Distances from some fixes to a thinned sample, each of which stands for `step` fixes.
    step = math.ceil(n / 4000)
    distances = np.sort(cdist(fixes[:: math.ceil(n / 200)], fixes[step // 2 :: step]), axis=1)

    def neighbours(size: float) -> float:
        if kind == "a":
            return float((distances.cumsum(axis=1) * step <= size).sum(axis=1).mean() * step)
        # The lower quartile leaves out a nest, which costs little.
        return size if kind == "k" else float(np.quantile((distances <= size).sum(axis=1), 0.25) * step)

    if neighbours(size) <= most:
        return
    # Advise the largest round value, of 5, 2, 1, 0.5 and so on times a power of ten, that works.
    smaller = (
        digit * 10.0**power for power in range(min(15, int(math.log10(size))), -4, -1) for digit in (5, 2, 1)
    )
    workable = next((value for value in smaller if neighbours(value) <= most), None)
    advice = "Use k" if workable is None else f"Use {name}={workable:.15g} or less"
    raise FitError(
        f"{name}={size:.15g} gives each of {n:,} fixes about {min(n, neighbours(size)):,.0f} neighbours, "
        f"past the limit of {most:,.0f} for so many fixes. {advice}, or thin the fixes."
    )
