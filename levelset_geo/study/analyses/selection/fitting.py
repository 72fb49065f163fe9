"""The resource-selection function of one range: its weights, its terms, and those that have no estimate.

Availability is always an ellipse, whereas ctmm may make it a circle. A gradient that is even across the range
has no estimate, because it cannot be told from the position of the range. Intervals from the effective sample
size are on the safe side, since an animal passes between small patches more often than it crosses its range.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers, Mask
from ....core.estimators.akde.bandwidth import optimal_weights
from ....core.selection.quadrature import quadrature_around
from ....core.selection.rsf import Locations, Selection, fit_selection
from ....core.tracks.movement import fit_movement
from ....errors import FitError
from ...grouping.periods import Periods
from ...ranges import Range
from .covariates import Covariate, Values, is_known

POINTS_PER_FIX, FEWEST_POINTS, MOST_POINTS = 50, 40_000, 150_000  # of the quadrature
FITTED_WITHIN = 3  # standard deviations of the fixes; what lies farther off has no say in the fit
FEWEST_FIXES, MOST_TERMS = 10, 60
LIGHTEST = 1e-3  # of the mean weight, so that a class with a fix in it counts as used

NEVER_USED, NOT_AVAILABLE = "it was never used", "it was not available"
TOO_SMALL = "its area is too small to measure"
CONSTANT = "it does not vary around the range"
AT_EXTREME = "all fixes lie at its lowest or highest value"
EVEN = "it changes so evenly across the range that it cannot be told from the range's own place and shape"


class Term(NamedTuple):
    """A measurement or a distance, or one class of a layer."""

    layer: str
    habitat: str | None = None

    def __str__(self) -> str:
        return self.layer if self.habitat is None else f"{self.layer}: {self.habitat}"


class WeightedFixes(NamedTuple):
    """A track as its movement model weighs it."""

    rows: Integers  # of the range's sample, in the order of time; outliers of the model are left out
    weights: Floats  # they add up to the effective sample size


class Coefficient(NamedTuple):
    estimate: float
    variance: float
    sandwich_variance: float
    freedom: float  # of the sandwich variance


@dataclass
class RangeFit:
    """Classes are fitted against the commonest of their layer, and `coefficient` gives any other contrast."""

    n_fixes: int = 0
    size: float = math.nan  # the effective sample size
    off_layer: dict[str, tuple[int, int]] = field(default_factory=dict)  # the fixes without data, of how many
    use: dict[Term, float] = field(
        default_factory=dict
    )  # a measurement's mean, or a class's share, at the fixes
    spreads: dict[Term, float] = field(default_factory=dict)  # a measurement's standard deviation there
    limits: dict[Term, tuple[float, float]] = field(default_factory=dict)  # of the values that were fitted
    blanks: dict[Term, str] = field(default_factory=dict)  # why a term has no estimate
    failure: str = ""  # why none has
    terms: list[Term] = field(default_factory=list)
    selection: Selection | None = None

    def coefficient(self, term: Term, reference: str | None) -> Coefficient | str:
        """Against the reference class, if it is a class; or else why there is none."""
        base = Term(term.layer, reference)
        if self.selection is None:
            return self.failure
        if term in self.blanks or term not in self.use:
            return self.blanks.get(term, NOT_AVAILABLE)
        if term.habitat is not None and (base in self.blanks or base not in self.use):
            return f"the reference class, {reference}, has none: {self.blanks.get(base, NOT_AVAILABLE)}"
        contrast = np.array([(each == term) - (each == base != term) for each in self.terms], float)
        draws = self.selection.influence @ contrast
        estimate, variance = (
            contrast @ self.selection.coefficients,
            contrast @ self.selection.covariance @ contrast,
        )
        return Coefficient(float(estimate), float(variance), float(np.mean(draws**2)), len(draws))


def weighted_fixes(range_: Range) -> WeightedFixes:
    """AKDE's optimal weights, times any that the user gave. The size is that of the round movement model."""
    sample = range_.estimate.sample
    model, (rows, seconds) = sample.movement, sample.modelled
    weights = np.maximum(optimal_weights(model, seconds), LIGHTEST / len(rows))
    if range_.weighting == "given":
        weights *= sample.counts[rows]
    if model.elongated and model.taus:
        xy = sample.xy if sample.measured is None else sample.measured
        model = fit_movement(xy, sample.seconds, sample.errors, may_be_elongated=False)
    return WeightedFixes(rows, weights * model.dof_area / weights.sum())


def fit_range(range_: Range, covariates: Sequence[Covariate]) -> RangeFit:
    fit = RangeFit()
    try:
        _fit(fit, range_, covariates)
    except FitError as error:
        fit.failure = str(error).rstrip(".")
    return fit


def _fit(fit: RangeFit, range_: Range, covariates: Sequence[Covariate]) -> None:
    sample, plane = range_.estimate.sample, range_.plane
    at_fixes = {each.name: each.at_fixes(plane, sample.xy) for each in covariates}
    fit.off_layer = {name: (int((~is_known(own)).sum()), len(sample)) for name, own in at_fixes.items()}
    rows, weights = weighted_fixes(range_)
    on_layers = np.all([is_known(own)[rows] for own in at_fixes.values()], axis=0)
    rows, weights = rows[on_layers], weights[on_layers]
    _require_enough(sample.xy[rows])
    count = int(np.clip(POINTS_PER_FIX * len(rows), FEWEST_POINTS, MOST_POINTS))
    points = quadrature_around(sample.xy[rows], weights / weights.sum(), count)
    around = {each.name: each.at_available(plane, points.xy) for each in covariates}
    is_near = np.hypot(*points.standard.T) < FITTED_WITHIN
    used = {name: _at(own, rows) for name, own in at_fixes.items()}
    is_used, is_available = _estimable(fit, used, around, is_near)
    _require_enough(sample.xy[rows[is_used]])
    used = {name: _at(own, is_used) for name, own in used.items()}
    around = {name: _at(own, is_available) for name, own in around.items()}
    fit.n_fixes, fit.size = int(is_used.sum()), float(weights[is_used].sum())
    _choose_terms(fit, used, around, weights[is_used] / fit.size, is_near[is_available])
    if len(fit.terms) > MOST_TERMS:
        raise FitError(f"there are over {MOST_TERMS} terms; merge some classes")
    fit.selection = fit_selection(
        Locations(points.standard_fixes[is_used], weights[is_used], _design(fit.terms, used)),
        Locations(points.standard[is_available], points.areas[is_available], _design(fit.terms, around)),
        fit.size,
    )
    for term, partner in fit.selection.collinear.items():
        fit.blanks[fit.terms[term]] = (
            EVEN if partner is None else f"it is collinear with {fit.terms[partner]}"
        )


def _require_enough(xy: Floats) -> None:
    if len(xy) < FEWEST_FIXES or np.linalg.matrix_rank(xy - xy[0], 1e-3) < 2:
        raise FitError(f"fewer than {FEWEST_FIXES} fixes lie on the layers, or all on one line")


def _at(values: Values, rows: Integers | Mask) -> Values:
    return Periods(values.names, values.codes[rows]) if isinstance(values, Periods) else values[rows]


def _present(classes: Periods, rows: Mask) -> set[str]:
    return {classes.names[code] for code in np.flatnonzero(np.bincount(classes.codes[rows]))}


def _among(classes: Periods, names: set[str]) -> Mask:
    return np.array([*(name in names for name in classes.names), False])[classes.codes]


def _estimable(
    fit: RangeFit, used: Mapping[str, Values], around: Mapping[str, Values], is_near: Mask
) -> tuple[Mask, Mask]:
    """The fixes and the points that stay in the fit.

    A class that is never used has a coefficient of minus infinity, which takes its area out of what is
    available. So it is taken out beforehand, and likewise all but the one extreme value that every fix has.
    """
    is_available = np.all([is_known(own) for own in around.values()], axis=0)
    is_used = np.all([is_known(own) for own in used.values()], axis=0)
    for name, own in used.items():
        other = around[name]
        if not (is_used.any() and is_available.any()):
            raise FitError("too little of the range lies on the layers")
        if isinstance(own, Periods) and isinstance(other, Periods):
            visited, offered = _present(own, is_used), _present(other, is_available)
            nearby = _present(other, is_available & is_near)
            fit.blanks |= {Term(name, each): NEVER_USED for each in sorted(nearby - visited)}
            fit.blanks |= {Term(name, each): TOO_SMALL for each in sorted(visited - offered)}
            is_used &= _among(own, offered)
            is_available &= _among(other, visited)
        elif not (isinstance(own, Periods) or isinstance(other, Periods)):
            low, high = other[is_available].min(), other[is_available].max()
            if low == high:
                fit.blanks[Term(name)] = CONSTANT
            elif (own <= low).all() or (own >= high).all():
                fit.blanks[Term(name)] = AT_EXTREME
                is_available &= other == (low if own[0] <= low else high)
    return is_used, is_available


def _choose_terms(
    fit: RangeFit, used: Mapping[str, Values], around: Mapping[str, Values], weights: Floats, is_near: Mask
) -> None:
    for name, own in used.items():
        other = around[name]
        if isinstance(own, Periods) and isinstance(other, Periods):
            shares = zip(own.names, np.bincount(own.codes, weights).tolist(), strict=False)
            fit.use |= {Term(name, each): share for each, share in shares if share}
            counts = np.bincount(other.codes)
            commonest_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
            fit.terms += [Term(name, other.names[code]) for code in commonest_first[1:]]
            offered = {other.names[code] for code in commonest_first}
            fit.blanks |= {
                term: TOO_SMALL for term in fit.use if term.layer == name and term.habitat not in offered
            }
        elif not (isinstance(own, Periods) or isinstance(other, Periods)):
            term, fitted = Term(name), np.append(own, other[is_near])
            fit.use[term] = float(np.einsum("n,n", weights, own))
            spread = math.sqrt(np.einsum("n,n", weights, (own - fit.use[term]) ** 2))
            fit.spreads[term] = spread if (fitted % 1).any() else max(spread, 1)  # whole numbers step by 1
            fit.limits[term] = float(fitted.min()), float(fitted.max())
            if not np.ptp(other):
                fit.blanks.setdefault(term, CONSTANT)
            fit.terms += [term] * (term not in fit.blanks)


def _design(terms: Sequence[Term], values: Mapping[str, Values]) -> Floats:
    """A row for each term: a measurement, or 1 in a class and 0 elsewhere."""
    design = np.empty((len(terms), len(is_known(next(iter(values.values()))))))
    for row, term in zip(design, terms, strict=True):
        own = values[term.layer]
        row[:] = _among(own, {str(term.habitat)}) if isinstance(own, Periods) else own
    return design
