"""Class means against R's ctmm, numerical integration and simulated populations."""

import numpy as np
import pandas
import pytest
from scipy import integrate, stats

from levelset_geo.core.mean_area import _log_likelihood, mean_of, size_of_interval


def estimated(rng, true):
    sizes = np.exp(rng.uniform(np.log(5), np.log(100), len(true)))
    areas = true * rng.gamma(sizes) / sizes
    return {str(at): pair for at, pair in enumerate(zip(areas, sizes, strict=True))}


@pytest.mark.parametrize(
    ("species", "mean", "ends", "cv"), [("buffalo", 507, (420, 603), 0), ("jaguar", 558, (246, 1092), 1.83)]
)
def test_means_equal_those_of_ctmms_meta(data, species, mean, ends, cv):
    models = pandas.read_csv(data.parent / "reference/ctmm-akde.csv", index_col="id").filter(
        like=species, axis=0
    )
    areas = -2 * np.log(0.05) * np.pi * np.sqrt(models["sigma_major_m2"] * models["sigma_minor_m2"]) / 1e6
    found = mean_of({name: (areas[name], models["dof_area"][name]) for name in models.index})
    assert (found.area, found.cv) == pytest.approx((mean, cv), rel=0.03)
    assert found.interval == pytest.approx(ends, rel=0.15)


def test_the_likelihood_is_the_integral_over_true_areas():
    def density(area, size, mean, spread):
        true = stats.invgauss(spread, scale=mean / spread)
        return integrate.quad(lambda a: stats.gamma.pdf(area, size, scale=a / size) * true.pdf(a), 0, 200)[0]

    areas, sizes = np.array([3.0, 11.0]), np.array([2.5, 40.0])

    def both(mean, spread):
        plain = sum(np.log(density(*pair, mean, spread)) for pair in zip(areas, sizes, strict=True))
        return _log_likelihood(areas, sizes, mean, spread) - plain

    assert both(5, 0.1) == pytest.approx(both(9, 2), abs=1e-6)  # they differ by a constant


def test_intervals_cover():
    rng = np.random.default_rng(0)
    means = [mean_of(estimated(rng, rng.wald(1, 4, 8))) for _ in range(100)]
    assert 0.9 <= np.mean([mean.interval[0] < 1 < mean.interval[1] for mean in means]) < 1


@pytest.mark.parametrize("areas", [[3], [3, 4], [0.001, 3, 900]])
def test_too_few_animals_have_a_mean_and_no_interval(areas):
    found = mean_of({str(area): (area, 20.0) for area in areas})
    assert found.area == pytest.approx(np.mean(areas), rel=0.1) and np.isnan(found.interval).all()


def test_an_interval_gives_back_its_size():
    assert size_of_interval(*7 * stats.chi2.ppf([0.025, 0.975], 24) / 24) == pytest.approx(12)
