"""The weighted, integrated resource-selection function (Alston et al. 2023).

Use has a density p(s) proportional to exp(b'z(s)) times a Gaussian, which is what is available. The
coefficients b and the Gaussian together maximise

    N sum_i w_i log p(s_i),

where the weights w sum to 1 and N is the effective sample size. The Gaussian's log is linear in x, y, x2, y2
and xy, so the whole is one exponential family, with a concave likelihood. It has no maximum where the fixes
all lie at an extreme of the covariates, and no single one where covariates are collinear.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ...errors import FitError
from ..arrays import UNTHREADED, Floats, Points
from ..work import checkpoint, chunks

MOST_INFLATION = 100  # of a coefficient's variance by the other terms; beyond it, the term is collinear
RIDGE = 1e-9  # added to a correlation matrix, so that exactly collinear terms can still be inverted
MOST_STEPS = 40
STANDARD_NORMAL = (0, 0, -0.5, -0.5, 0)  # its coefficients of x, y, x2, y2 and xy
FEWEST_COSINES, MOST_COSINES, SIZE_PER_COSINE = 4, 40, 3


class Locations(NamedTuple):
    """Fixes in the order of time with their weights, or quadrature points with their areas."""

    standard: Points  # see `Quadrature`
    weights: Floats
    covariates: Floats  # a row for each term


class Selection(NamedTuple):
    """A fitted function. Each array runs over the terms."""

    coefficients: Floats
    covariance: Floats  # the inverse Hessian over N
    influence: Floats  # independent draws of the coefficients' error, from the track itself; one to a row
    collinear: dict[int, int | None]  # each term that cannot be estimated, and its partner; None for position


def fit_selection(used: Locations, available: Locations, size: float) -> Selection:
    """Fit by Newton's method. Every covariate must vary. Raises `FitError` if there is no maximum."""
    weights, count = used.weights / used.weights.sum(), len(used.covariates)
    at_fixes, around = _terms(used), _terms(available)
    log_areas = np.log(available.weights)
    start = special.softmax(log_areas - (available.standard**2).sum(axis=1) / 2)
    centre, scales = np.einsum("kn,n->k", at_fixes, weights), np.sqrt(np.diag(_moments(around, start)[1]))
    for terms in (at_fixes, around):
        terms -= centre[:, None]
        terms /= scales[:, None]
    correlation = _moments(around, start)[1]
    point = np.append(np.zeros(count), STANDARD_NORMAL) * scales
    point, inverse = _maximise(around, log_areas, point, _independent_directions(correlation))
    errors = np.einsum("jk,kn,n->jn", inverse[:count] / scales[:count, None], at_fixes, weights)
    return Selection(
        (point / scales)[:count],
        (inverse / np.outer(scales, scales))[:count, :count] / size,
        _cosine_sums(errors, weights, size),
        _collinear(correlation, count),
    )


def _terms(locations: Locations) -> Floats:
    x, y = locations.standard.T
    return np.vstack([locations.covariates, x, y, x * x, y * y, x * y])


def _moments(terms: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance."""
    mean = np.einsum("kn,n->k", terms, shares)
    covariance, roots = np.zeros((len(terms), len(terms))), np.sqrt(shares)
    for rows in chunks(len(shares), UNTHREADED // covariance.size):
        scaled = (terms[:, rows] - mean[:, None]) * roots[rows]
        covariance += scaled @ scaled.T
    return mean, covariance


def _independent_directions(correlation: Floats) -> Floats:
    """Columns that span all changes of the coefficients that change the density."""
    values, vectors = np.linalg.eigh(correlation)
    return vectors[:, values > 100 * RIDGE]


def _maximise(terms: Floats, log_areas: Floats, point: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """The best coefficients and the inverse Hessian, for terms whose mean over the fixes is 0."""

    def evaluate(point: Floats) -> tuple[float, Floats]:
        logs = log_areas + np.einsum("k,kn->n", point, terms)
        values = np.exp(logs - logs.max())
        return float(logs.max() + np.log(values.sum())), values / values.sum()

    cost, shares = evaluate(point)
    for _ in range(MOST_STEPS):
        checkpoint()
        slope, curvature = _moments(terms, shares)
        curvature = directions.T @ curvature @ directions
        if not np.linalg.eigvalsh(curvature)[0] > RIDGE:
            break
        inverse = directions @ np.linalg.inv(curvature) @ directions.T
        step = -inverse @ slope
        if np.abs(step).max() < 1e-4:
            return point + step, inverse
        step /= max(1, np.abs(step).max())  # a rare class that is much used would be overshot by far
        while (tried := evaluate(point + step))[0] > cost + 1e-12:
            step /= 2
        point, (cost, shares) = point + step, tried
    raise FitError("the fixes lie at an extreme of the layers, so selection has no finite estimate")


def _cosine_sums(errors: Floats, weights: Floats, size: float) -> Floats:
    """The sums of each fix's influence, weighted by slow cosines of time.

    They are nearly independent, and each has the variance of the plain sum, however the fixes are
    autocorrelated. Their mean square is the sandwich variance (Lazarus et al. 2018).
    """
    count = int(np.clip(size / SIZE_PER_COSINE, FEWEST_COSINES, MOST_COSINES))
    angles = np.pi * (np.cumsum(weights) - weights / 2)
    return np.sqrt(2) * np.array(
        [np.einsum("jn,n->j", errors, np.cos(k * angles)) for k in range(1, count + 1)]
    )


def _collinear(correlation: Floats, count: int) -> dict[int, int | None]:
    """The covariates with too high a variance inflation factor, each with the term that explains it most."""
    precision = np.linalg.inv(correlation + RIDGE * np.eye(len(correlation)))
    inflation = np.diag(precision)
    partial = np.abs(precision) / np.sqrt(np.outer(inflation, inflation)) - np.eye(len(precision))
    partners = {int(term): int(partial[term].argmax()) for term in np.flatnonzero(inflation > MOST_INFLATION)}
    return {term: other if other < count else None for term, other in partners.items() if term < count}
