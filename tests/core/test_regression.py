"""The mixed model against t-tests, and against a fit with dense matrices."""

import numpy as np
import pytest
from scipy import optimize, stats

from levelset_geo.core.regression import regression

CLASSES = np.column_stack([np.ones(16), np.arange(16) >= 8])


@pytest.mark.parametrize("variance", [1e-6, 0.05])
@pytest.mark.parametrize(
    ("animals", "test"), [(np.arange(16), stats.ttest_ind), (np.arange(16) % 8, stats.ttest_rel)]
)
def test_with_equal_errors_it_is_a_t_test(animals, test, variance):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 1, 16)[animals] + rng.normal(0, 0.5, 16) + 0.5 * CLASSES[:, 1]
    found, expected = (
        regression(values, np.full(16, variance), CLASSES, animals)[1],
        test(values[8:], values[:8]),
    )
    assert (found.low, found.high, found.p_value) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue), abs=1e-3
    )


def test_it_equals_a_dense_fit_of_error_contrasts():
    rng = np.random.default_rng(1)
    animals = np.r_[np.arange(15), rng.integers(0, 15, 25)]
    terms = np.column_stack([np.ones(40), rng.normal(6e4, 1e4, 15)[animals], rng.random(40) < 0.5])
    variances = rng.uniform(0.01, 0.4, 40)
    values = (
        terms @ [1, 2e-5, 0.4] + rng.normal(0, 0.6, 15)[animals] + rng.normal(0, np.sqrt(variances + 0.1))
    )
    contrasts = np.linalg.svd(terms)[0][:, 3:]

    def covariance(logs):
        return np.diag(variances + np.exp(logs[0])) + np.exp(logs[1]) * (animals[:, None] == animals)

    def cost(logs):
        return -stats.multivariate_normal(cov=contrasts.T @ covariance(logs) @ contrasts).logpdf(
            values @ contrasts
        )

    weights = np.linalg.inv(covariance(optimize.minimize(cost, [-2, -1], method="Nelder-Mead").x))
    spread = np.linalg.inv(terms.T @ weights @ terms)
    expected, found = spread @ terms.T @ weights @ values, regression(values, variances, terms, animals)
    assert [each.estimate for each in found] == pytest.approx(expected, rel=1e-3)
    # A measurement of the animal has about 13 degrees of freedom, and a class within animals about 26.
    margins = stats.t.ppf(0.975, [13, 13, 26]) * np.sqrt(spread.diagonal())
    assert [each.high - each.estimate for each in found] == pytest.approx(margins, rel=0.05)


def test_many_ranges_of_two_animals_give_no_interval_for_the_difference_between_them():
    animals = np.arange(16) // 8
    values = np.random.default_rng(2).normal(animals, 0.1)
    found = regression(values, np.full(16, 0.01), CLASSES, animals)[1]
    assert found.estimate == pytest.approx(1, abs=0.15) and np.isnan([found.low, found.p_value]).all()
