"""A linear mixed model of values that are each uncertain: a random-effects meta-regression.

    value = terms @ coefficients + the animal's effect + the range's own + an error of known variance

The variances of the two effects are estimated by restricted maximum likelihood (REML). Standard errors are
scaled by the residuals (Hartung and Knapp 2001), and Student's t has Satterthwaite's degrees of freedom. With
equal errors this is the two-sample t-test, or the paired one for animals that are all in both of two classes.
It assumes that animals vary alike in every class.
"""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import stdtr, stdtrit

from .arrays import Floats, Integers

FEWEST_DOF = 1.5  # with one degree of freedom, an interval is 25 standard errors wide
STARTS = (0.01, 0.3, 1.0)  # shares of the residual variance, from the best of which the search starts


@dataclass(frozen=True)
class Coefficient:
    """The 95 percent interval and the p-value are NaN where the animals are too few."""

    estimate: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan


def regression(values: Floats, variances: Floats, terms: Floats, animals: Integers) -> list[Coefficient]:
    """One for each column of `terms`, which must be independent. `animals` count from 0."""
    count, width = terms.shape
    plain = np.linalg.lstsq(terms, values, rcond=None)[0]
    unit = float(np.mean((values - terms @ plain) ** 2))
    if count <= width or unit < 1e-20:
        return [Coefficient(float(each)) for each in plain]
    basis, triangle = np.linalg.qr(terms)  # so that the units of a measurement cannot matter
    members = sparse.csr_array((np.ones(count), (animals, np.arange(count))))
    model = _Model(values / unit**0.5, variances / unit, basis, members)
    effects = 1 + (members.shape[0] < count)  # with one range each, the animal's effect is the range's
    start = min(np.array(list(product(STARTS, repeat=effects))), key=model.cost)
    spreads = minimize(model.cost, start, method="L-BFGS-B", bounds=[(0, None)] * effects).x
    contrasts = np.linalg.inv(triangle) * unit**0.5
    estimates, covariance, squares, _ = model.solved(spreads)
    errors = np.sqrt(((contrasts @ covariance) * contrasts).sum(axis=1) * squares / (count - width))
    # The scaling allows for unequal errors, so the degrees of freedom are those that equal ones would give.
    even = replace(model, variances=np.full(count, np.median(model.variances)))
    found = []
    for estimate, error, dof in zip(
        (contrasts @ estimates).tolist(), errors.tolist(), even.dofs(spreads, contrasts), strict=True
    ):
        if dof >= FEWEST_DOF:
            margin, p_value = float(stdtrit(dof, 0.975)) * error, 2 * stdtr(dof, -abs(estimate) / error)
            found.append(Coefficient(estimate, estimate - margin, estimate + margin, float(p_value)))
        else:
            found.append(Coefficient(estimate))
    return found


@dataclass(frozen=True)
class _Model:
    """`spreads` are the variances of the range's own effect and, if it is given, of the animal's."""

    values: Floats
    variances: Floats
    terms: Floats
    members: sparse.csr_array  # a row for each animal, with a 1 for each of its ranges

    def _precision(self, spreads: Floats) -> tuple[Floats, Floats, float]:
        """An animal's inverse covariance is diag(w) - k w w'. Gives w, k and the log determinant of all."""
        own, between = spreads[0], sum(spreads[1:])
        weights = 1 / (self.variances + own)
        inflation = 1 + between * (self.members @ weights)
        return weights, between / inflation, float(np.log(inflation).sum() - np.log(weights).sum())

    def solved(self, spreads: Floats) -> tuple[Floats, Floats, float, float]:
        """The weighted estimates, their covariance, the residual sum of squares, and REML's penalty."""
        weights, shared, log_determinant = self._precision(spreads)
        both = np.column_stack([self.terms, self.values])
        sums = self.members @ (weighted := both * weights[:, None])
        products = both.T @ weighted - (sums.T * shared) @ sums
        covariance = np.linalg.inv(products[:-1, :-1])
        estimates = covariance @ products[:-1, -1]
        squares = float(products[-1, -1] - products[-1, :-1] @ estimates)
        return estimates, covariance, squares, log_determinant - np.linalg.slogdet(covariance)[1]

    def cost(self, spreads: Floats) -> float:
        """Twice the negative restricted log likelihood."""
        return sum(self.solved(spreads)[2:])

    def dofs(self, spreads: Floats, contrasts: Floats) -> Floats:
        """Satterthwaite's 2 v^2 / Var(v) for the variance v of each contrast."""
        weights, shared, _ = self._precision(spreads)
        sums, covariance = self.members @ sparse.diags(weights), self.solved(spreads)[1]
        precision = sparse.diags(weights) - sums.T @ sparse.diags(shared) @ sums
        scores = precision @ self.terms
        roots = [sparse.identity(len(weights)), self.members][: len(spreads)]  # of each effect's covariance
        reduced = [root @ scores for root in roots]
        information = np.empty((len(roots), len(roots)))
        for (i, a), (j, b) in product(enumerate(roots), repeat=2):
            # Half the sum of squares of a P b', where P = precision - scores @ covariance @ scores'.
            whole, left, right = a @ precision @ b.T, reduced[i] @ covariance, reduced[j]
            crossed = (left * (whole @ right)).sum()
            information[i, j] = (
                whole.power(2).sum() / 2 - crossed + ((left.T @ left) * (right.T @ right)).sum() / 2
            )
        slopes = np.array([((each @ covariance @ contrasts.T) ** 2).sum(axis=0) for each in reduced])
        variance = ((contrasts @ covariance) * contrasts).sum(axis=1)
        ridge = 1e-10 * information.trace() * np.eye(len(roots))  # an effect that nothing shows gives no dof
        return 2 * variance**2 / (slopes * np.linalg.solve(information + ridge, slopes)).sum(axis=0)
