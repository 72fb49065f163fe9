"""Selection by a class of animals, with the animals as the replicates.

Selection ratios are design III of Manly et al. (2002). If animal j of J has the use u_j of a class, where
no selection would give e_j, then

    w = sum(u_j) / sum(e_j),    var(w) = J / (J - 1) * sum((u_j - w e_j)^2) / sum(e_j)^2.

Coefficients are averaged with a random-effects model. For a class of habitat, the weights follow the
animals' effective sample sizes, since their own variances would favour those that used it most. The
interval (Hartung and Knapp 2001) rests on the scatter between the animals, and is never narrower than their
own sandwich errors allow. An animal with several ranges in a class counts once.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ..arrays import Floats

Z = 1.959964  # of a 95 percent interval


class Interval(NamedTuple):
    """An estimate, its standard error and its 95 percent interval. What cannot be known is NaN."""

    estimate: float = math.nan
    se: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def around(cls, estimate: float, se: float, freedom: float = math.inf) -> "Interval":
        """By Student's t with so many degrees of freedom."""
        half = se * (Z if freedom == math.inf else float(special.stdtrit(freedom, 0.975)))
        return cls(float(estimate), float(se), float(estimate - half), float(estimate + half))


def mean_coefficient(estimates: Floats, variances: Floats, sandwich_variances: Floats) -> Interval:
    """The mean of two or more animals' coefficients, under b_j ~ Normal(b, tau2 + v_j).

    The variance between animals, tau2, is fitted by REML. The interval is Hartung and Knapp's (2001), which
    rests on the scatter of the estimates. A few animals may agree by chance, so it is never narrower than
    their own sandwich errors allow. The v_j are the `variances`, which are steady but often too large,
    scaled to the typical size of the `sandwich_variances`, which are right on average but noisy.
    """
    variances = variances * max(np.median(sandwich_variances / variances), 1e-6)

    def shares_for(between: float) -> Floats:
        return 1 / (between + variances) / (1 / (between + variances)).sum()

    def restricted_cost(spread: float) -> float:
        totals = spread**2 + variances
        residuals = estimates - shares_for(spread**2) @ estimates
        return float((np.log(totals) + residuals**2 / totals).sum() + np.log((1 / totals).sum()))

    widest = float(np.ptp(estimates) + np.sqrt(variances.min()))
    best = optimize.minimize_scalar(restricted_cost, bounds=(0, widest), options={"xatol": 1e-6 * widest})
    shares, freedom = shares_for(best.x**2), len(estimates) - 1
    mean = float(shares @ estimates)
    by_scatter = Interval.around(mean, math.sqrt(shares @ (estimates - mean) ** 2 / freedom), freedom)
    within = Interval.around(mean, math.sqrt(shares**2 @ sandwich_variances))
    return max(by_scatter, within, key=lambda each: each.high)


def selection_ratio(used: Floats, expected: Floats) -> Interval:
    """Manly's ratio for one class of habitat in design III, from each animal's use and expected use.

        w = sum u / sum e,    var(w) = J / (J - 1) sum (u - w e)^2 / (sum e)^2

    The interval is Student's on the log scale, so it stays above zero. It needs two animals that had the
    class available, and some use.
    """
    if not expected.sum():
        return Interval()
    ratio, animals, freedom = (
        float(used.sum() / expected.sum()),
        len(used),
        int(np.count_nonzero(expected)) - 1,
    )
    if not (freedom and ratio):
        return Interval(ratio)
    se = math.sqrt(animals / (animals - 1) * ((used - ratio * expected) ** 2).sum()) / float(expected.sum())
    logs = Interval.around(math.log(ratio), se / ratio, freedom)
    return Interval(ratio, se, math.exp(logs.low), math.exp(min(logs.high, 700)))
