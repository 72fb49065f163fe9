import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from levelset_geo import FitError
from levelset_geo.core.selection.distances import distances_to
from levelset_geo.core.selection.means import mean_coefficient, selection_ratio
from levelset_geo.core.selection.quadrature import quadrature_around
from levelset_geo.core.selection.rsf import Locations, fit_selection


def stripes(xy):
    return np.sin(4 * xy[:, 0] + xy[:, 1])[None]


def fitted(xy, weights, covariates, size):
    points = quadrature_around(xy, weights, 40_000)
    used = Locations(points.standard_fixes, weights, covariates(xy))
    return fit_selection(used, Locations(points.standard, points.areas, covariates(points.xy)), size)


def test_the_fit_is_the_maximum_of_the_weighted_likelihood_on_a_plain_grid():
    random = np.random.default_rng(0)
    xy = random.normal(size=(900, 2)) @ [[1, 0.4], [0, 0.7]]
    xy = xy[random.random(900) < np.exp(stripes(xy)[0] - 1)]
    weights, grid = random.dirichlet(np.full(len(xy), 3)), np.mgrid[-6:6:120j, -6:6:120j].reshape(2, -1).T

    def terms(xy):
        return np.vstack([stripes(xy), xy.T, xy.T**2, xy.prod(axis=1)])

    around, mean = terms(grid), terms(xy) @ weights
    best = optimize.minimize(lambda b: special.logsumexp(b @ around) - b @ mean, [0, 0, 0, -1, -1, 0]).x
    hessian = 25 * np.cov(around, aweights=special.softmax(best @ around), ddof=0)
    fit = fitted(xy, weights, stripes, 25)
    assert fit.coefficients[0] == pytest.approx(best[0], abs=0.005)
    assert fit.covariance[0, 0] == pytest.approx(np.linalg.inv(hessian)[0, 0], rel=0.01)


def test_the_sandwich_sees_that_repeated_fixes_add_nothing():
    xy = np.random.default_rng(1).normal(size=(400, 2))
    fit = fitted(xy.repeat(10, axis=0), np.full(4000, 1 / 4000), stripes, 400)
    assert np.mean(fit.influence**2) == pytest.approx(fit.covariance[0, 0], rel=0.5)


def test_fixes_at_an_extreme_have_no_estimate():
    xy = np.random.default_rng(2).normal(size=(400, 2))
    xy = xy[stripes(xy)[0] > 0]
    with pytest.raises(FitError, match="no finite estimate"):
        fitted(xy, np.full(len(xy), 1 / len(xy)), lambda xy: 1.0 * (stripes(xy) > 0), 50)


def test_the_quadrature_integrates_a_gaussian():
    points = quadrature_around(np.random.default_rng(3).gamma(2, size=(200, 2)), np.full(200, 0.005), 40_000)
    assert points.areas @ stats.norm.pdf(points.standard).prod(axis=1) == pytest.approx(1, abs=1e-3)


def test_a_mean_of_equally_precise_animals_is_students():
    estimates, variances = np.array([0.2, 1.4, -0.3, 0.9, 2.0]), np.full(5, 0.01)
    mean = mean_coefficient(estimates, variances, variances)
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(estimates, 0).confidence_interval())


def test_animals_that_agree_by_chance_keep_their_own_uncertainty():
    mean = mean_coefficient(np.array([0.5, 0.501]), np.ones(2), np.ones(2))
    assert mean.high - mean.estimate == pytest.approx(1.96 / 2**0.5, rel=1e-3)


def test_an_imprecise_animal_counts_less():
    variances = np.array([0.01, 0.01, 0.01, 100])
    assert mean_coefficient(np.array([1, 1.1, 0.9, 9]), variances, variances).estimate < 1.01


def test_manlys_ratio_by_hand():
    ratio = selection_ratio(np.array([10.0, 30, 20]), np.array([10.0, 10, 10]))
    assert (ratio.estimate, ratio.se) == pytest.approx((2, (1.5 * 200) ** 0.5 / 30))
    assert 0 < ratio.low < 2 < ratio.high


@given(st.integers(0, 1000))
def test_distances_equal_those_of_geos(seed):
    random = np.random.default_rng(seed)
    features = np.array([*shapely.linestrings(random.normal(size=(3, 4, 2))), shapely.Point(1, 2)])
    xy = 2 * random.normal(size=(50, 2))
    exact = shapely.distance(shapely.points(xy)[:, None], features).min(axis=1)
    assert distances_to(features, xy) == pytest.approx(exact, abs=2e-3)
