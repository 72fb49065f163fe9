"""The chance that each fix was truly within a band of heights, in spite of the tag's vertical error.

    recorded height = true height + scale * stated error * Student's t

A resting bird is at the level of the ground or its perch, which the resting fixes around it give. Their
scatter about that level gives the scale and the degrees of freedom, since tags understate their worst errors.
The other fixes' true heights have a histogram, which is estimated by maximum likelihood (a deconvolution).
That fails where the stated error depends on the true height, and is rough where an end of the band is beside
a crowded height.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import cKDTree
from scipy.special import betaln, stdtr

from ..arrays import Floats, Mask, Points
from ..tracks.sample import Sample
from ..work import checkpoint

DOFS = (30.0, 10.0, 6.0, 4.0, 3.0, 2.5, 2.0, 1.5, 1.0)  # of Student's t, from nearly normal to Cauchy's
SCALES = 2 ** (np.arange(-12, 13) / 6)  # from a quarter of the stated error to four times it
EVIDENCE = 5.0  # the log likelihood that another scale than the stated one must gain
UNEVEN = 0.2  # the standard deviation of log errors, below which the heights cannot show their scale
CLOSE_ENOUGH = 3.0  # to the greatest log likelihood; the last of it is gained by fitting noise
BINS = 24  # of equal counts, and as many again that widen away from the median
FEWEST_NEIGHBOURS = 15  # resting fixes that give a level
SAME_PLACE = 500.0  # metres; more than a bad fix is displaced, since its height is wrong along with its place
FEW, MANY = 2000, 10_000  # fixes that are enough for the law of the errors, and for a histogram
TABLE = np.linspace(-16, 0, 1601)  # asinh of the values at which the distribution of t is tabulated


class ErrorLaw(NamedTuple):
    scale: float
    dof: float


def chances_in_band(
    sample: Sample,
    errors: Floats | None,
    resting: Mask,
    band: tuple[float, float],
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> tuple[Floats, Mask]:
    """Each fix's chance, and the fixes that were taken to rest. No true height is beyond the `limits`.

    Slow fixes are not at rest if their heights vary far more than their `errors` allow, as a climber's do.
    """
    heights, law = sample.xyz[:, 2].copy(), None
    if resting.sum() >= FEWEST_NEIGHBOURS:
        own = np.ones(resting.sum()) if errors is None else errors[resting]
        levels = resting_levels(sample.xy[resting], heights[resting], own)
        law = None if errors is None else _law_of_residuals((heights[resting] - levels) / own)
        if law is None or law.scale < SCALES[-1]:
            heights[resting] = levels
        else:
            resting, law = np.zeros_like(resting), None
    else:
        resting = np.zeros_like(resting)
    within = heights.clip(*limits)
    chances = ((band[0] <= within) & (within <= band[1])).astype(float)
    if errors is not None and (free := ~resting).any():
        edges = _edges(heights[free], errors[free], band, limits)
        chances[free] = _deconvolved(
            _Heights(heights[free], errors[free], sample.counts[free], edges), law, band
        )
    return chances, resting


def resting_levels(xy: Points, heights: Floats, errors: Floats) -> Floats:
    """At each fix, the median height of those around it, in which the more exact ones weigh more."""
    known = _evenly(np.lexsort((heights, *xy.T)), MANY)
    known = known[np.argsort(heights[known], kind="stable")]
    cells, cell_of = np.unique((xy - xy.min(axis=0)) // (SAME_PLACE / 4), axis=0, return_inverse=True)
    centres, tree = xy.min(axis=0) + (cells + 0.5) * (SAME_PLACE / 4), cKDTree(xy[known])
    reaches = np.maximum(1.001 * tree.query(centres, [FEWEST_NEIGHBOURS])[0][:, 0], SAME_PLACE)
    levels = np.empty(len(cells))
    for at, (centre, reach) in enumerate(zip(centres, reaches, strict=True)):
        checkpoint()
        near = known[tree.query_ball_point(centre, reach, return_sorted=True)]
        below = np.cumsum(1 / errors[near])
        levels[at] = heights[near[np.searchsorted(below, below[-1] / 2)]]
    return levels[cell_of.ravel()]


def _evenly(values: np.ndarray, most: int) -> np.ndarray:
    step = -(-len(values) // most)
    return values[step // 2 :: step]


def _law_of_residuals(residuals: Floats) -> ErrorLaw:
    squares = (_evenly(np.sort(residuals), FEW) / SCALES[:, None]) ** 2
    costs = [
        (dof + 1) / 2 * np.log1p(squares / dof).mean(axis=1)
        + np.log(SCALES * dof**0.5)
        + betaln(0.5, dof / 2)
        for dof in DOFS
    ]
    row, column = divmod(int(np.argmin(costs)), len(SCALES))
    return ErrorLaw(float(SCALES[column]), DOFS[row])


class _Heights(NamedTuple):
    recorded: Floats
    errors: Floats
    weights: Floats
    edges: Floats  # of the histogram of true heights

    def thinned(self, most: int) -> "_Heights":
        rows = _evenly(np.lexsort((self.weights, self.errors, self.recorded)), most)
        return _Heights(self.recorded[rows], self.errors[rows], self.weights[rows], self.edges)

    def likelihoods(self, law: ErrorLaw, rows: slice = slice(None)) -> Floats:
        """The density of each recorded height, if the true one is spread evenly over each bin."""
        t = (self.edges - self.recorded[rows, None]) / (law.scale * self.errors[rows, None])
        tail = np.interp(-np.arcsinh(np.abs(t)), TABLE, _lower_tail(law.dof))
        chances = np.diff(np.where(t > 0, -tail, tail)) + np.diff(t > 0)  # keeps the digits of both tails
        return chances / np.diff(self.edges) + 1e-30


@cache
def _lower_tail(dof: float) -> Floats:
    return stdtr(dof, np.sinh(TABLE))


def _edges(heights: Floats, errors: Floats, band: tuple[float, float], limits: tuple[float, float]) -> Floats:
    """The band's ends are among them. A limit has a thin bin, since an animal rests on it."""
    middle, unit = np.median(heights), np.median(errors)
    reach = np.arcsinh((np.array([heights.min() - unit, heights.max() + unit]) - middle) / unit)
    widening = middle + unit * np.sinh(np.linspace(reach[0], reach[1], BINS))
    edges = np.r_[widening, np.quantile(heights, np.linspace(0, 1, BINS)), band]
    thin = np.add(limits, [unit / 100, -unit / 100])
    return np.unique(np.r_[edges, thin[np.isfinite(thin)]].clip(*limits).round(6))


def _deconvolved(heights: _Heights, law: ErrorLaw | None, band: tuple[float, float]) -> Floats:
    """Each fix's posterior chance. EM starts from an even histogram, and stops before it grows spikes."""
    law, few = law or _law_of_heights(heights.thinned(FEW)), heights.thinned(MANY)
    likelihoods = few.likelihoods(law)
    goal = _greatest_log_likelihood(likelihoods, few.weights) - CLOSE_ENOUGH
    widths, unit = np.diff(heights.edges), np.median(heights.errors)
    shares = np.minimum(widths, unit) / np.minimum(widths, unit).sum()
    for _ in range(3000):
        if few.weights @ np.log(densities := likelihoods @ shares) >= goal:
            break
        shares *= (few.weights / densities) @ likelihoods / few.weights.sum()
    middles = heights.edges[:-1] + widths / 2
    in_band = shares * ((band[0] <= middles) & (middles <= band[1]))
    parts = (heights.likelihoods(law, slice(at, at + MANY)) for at in range(0, len(heights.recorded), MANY))
    return np.concatenate([part @ in_band / (part @ shares) for part in parts])


def _law_of_heights(heights: _Heights) -> ErrorLaw:
    """Without resting fixes, the law shows in how the heights spread as their stated errors grow."""

    @cache
    def score(at: int, dof: float) -> float:
        checkpoint()
        return _greatest_log_likelihood(heights.likelihoods(ErrorLaw(SCALES[at], dof)), heights.weights)

    stated = at = len(SCALES) // 2
    scores = {}
    for dof in DOFS:
        while np.log(heights.errors).std() > UNEVEN:
            best = max(at, max(at - 1, 0), min(at + 1, len(SCALES) - 1), key=lambda each: score(each, dof))
            if best == at:
                break
            at = best
        scores[at, dof] = score(at, dof) - EVIDENCE
        scores[stated, dof] = score(stated, dof)
    at, dof = max(scores, key=scores.__getitem__)
    return ErrorLaw(float(SCALES[at]), dof)


def _greatest_log_likelihood(likelihoods: Floats, weights: Floats) -> float:
    """Over the mixture weights of fixed components, by Newton steps that keep them from falling below 0."""
    total, count = weights.sum(), likelihoods.shape[1]
    shares = weights @ (likelihoods / likelihoods.sum(axis=1, keepdims=True)) / total
    score = weights @ np.log(likelihoods @ shares)
    for _ in range(50):
        slopes = likelihoods / (likelihoods @ shares)[:, None]
        curvature = (slopes.T * weights) @ slopes
        size = np.sqrt(curvature.diagonal()) + 1e-9
        root = np.linalg.cholesky(curvature / np.outer(size, size) + 1e-9 * np.eye(count))
        pull = np.linalg.solve(root, (2 * weights @ slopes - total) / size)
        target = nnls(root.T, pull, maxiter=50 * count)[0] / size
        steps = shares + np.outer([0.999, 0.9, 0.5, 0.1], target / target.sum() - shares)
        scores = weights @ np.log(likelihoods @ steps.T)
        if (gain := scores.max() - score) > 0:
            shares, score = steps[scores.argmax()], scores.max()
        if gain < 0.01:
            break
    return float(score)
