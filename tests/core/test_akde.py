import numpy as np
import pytest
import shapely
from scipy import optimize

import levelset_geo as lg
from benchmarks.walks import TAU, Resident, glider
from levelset_geo.core.estimators.akde.bandwidth import bandwidth, optimal_weights
from levelset_geo.core.surfaces.grid import Grid
from levelset_geo.core.tracks.movement import fit_movement

HOURS = np.arange(0, 30 * TAU, 3600)
TIMES = np.union1d(HOURS[:100], HOURS[::5])
XY = glider(np.random.default_rng(0), TIMES, 7200) @ [[2, 0.5], [0, 0.7]]
MODEL = fit_movement(XY, TIMES)
RHO = MODEL.correlation(TIMES[:, None] - TIMES)


def error_of(weights, h2):
    """The mean integrated squared error, by its double sum."""
    return weights @ (1 / (2 * (1 - RHO + h2))) @ weights - 2 / (2 + h2)


def akde(xy=XY, times=TIMES, weights="equal", ctmm_interval=False, **params):
    params["ctmm_interval"] = ctmm_interval
    return lg.fit(xy, "akde", times=times, weights=weights, **params)


def test_the_bandwidth_and_the_bias_are_those_of_the_double_sums():
    weights = np.random.default_rng(0).dirichlet(np.ones(len(TIMES)))
    best = optimize.minimize_scalar(lambda h2: error_of(weights, h2), bounds=(0.01, 2)).x
    expected = (best, 1 - weights @ RHO @ weights + best)
    assert bandwidth(MODEL, TIMES, weights) == pytest.approx(expected, rel=2e-3)


def test_optimal_weights_solve_the_quadratic_programme():
    weights, equal = optimal_weights(MODEL, TIMES), np.full(len(TIMES), 1 / len(TIMES))
    h2, _ = bandwidth(MODEL, TIMES, weights)
    factor = np.linalg.cholesky(1 / (1 - RHO + h2)).T
    exact = optimize.nnls(factor, np.linalg.solve(factor.T, np.ones(len(TIMES))), maxiter=10**5)[0]
    least = error_of(exact / exact.sum(), h2)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    assert error_of(weights, h2) - least < 0.01 * (error_of(equal, h2) - least)


def test_isopleths_are_the_plain_sum_s_contours_at_the_debiased_area():
    estimate, grid = akde(), Grid.over((-12_000, -6000, 12_000, 6000), 80)
    h2, bias = bandwidth(MODEL, TIMES, np.full(len(TIMES), 1 / len(TIMES)))
    whiten = np.linalg.inv(np.linalg.cholesky(h2 * MODEL.covariance)).T
    centres = grid.centres()
    plain = sum(np.exp(-(((centres - fix) @ whiten) ** 2).sum(axis=1) / 2) for fix in XY)
    densest = np.argsort(-plain)
    density = estimate.density(centres)
    assert density.sum() * 80**2 == pytest.approx(1, abs=0.005)
    for level in (50, 95):
        cells = round(np.searchsorted(plain[densest].cumsum(), level / 100 * plain.sum()) / bias)
        assert estimate.isopleth(level).area == pytest.approx(cells * 80**2, rel=0.01)
        assert shapely.contains_xy(estimate.isopleth(level), centres[densest[:cells]]).mean() > 0.99
        assert density[densest[:cells]].sum() * 80**2 == pytest.approx(level / 100, abs=0.005)


def test_a_stray_changes_nothing_but_a_far_stay_is_kept():
    xy = XY.copy()
    xy[50] += 300_000
    without = akde(np.delete(XY, 50, 0), np.delete(TIMES, 50))
    assert akde(xy).isopleth(95).area == pytest.approx(without.isopleth(95).area, rel=1e-3)
    xy[51:55] += 300_000
    assert akde(xy).isopleth(99.5).contains(shapely.Point(xy[52]))


def test_a_support_holds_all_use_and_bounds_the_interval():
    fence = shapely.MultiPoint(XY).convex_hull.buffer(100)
    estimate, grid = akde(support=fence), Grid.over(fence.bounds, 25)
    assert fence.buffer(1e-6).contains(estimate.isopleth(99))
    assert estimate.density_on(grid).sum() * 25**2 == pytest.approx(1, abs=0.005)
    assert estimate.interval(95)[1] == fence.area


def test_the_interval_covers_where_that_of_ctmm_falls_short():
    rng, times = np.random.default_rng(1), np.linspace(0, 5 * TAU, 100)
    fits = [akde(Resident().track(rng, times), times, ctmm_interval=True) for _ in range(100)]
    ours = [each.sample.movement.area_interval(each.isopleth(95).area) for each in fits]
    assert sum(low < 18.82e6 < high for low, high in ours) >= 90
    assert sum(low < 18.82e6 < high for low, high in (each.interval(95) for each in fits)) < 88


@pytest.mark.parametrize("weights", ["time", "optimal"])
def test_a_study_is_predictive_with_an_interval(weights):
    times = TIMES.astype("datetime64[s]")
    rows = lg.home_range(XY, crs="local", time=times, method="akde", weights=weights).isopleths
    estimate = akde(weights=weights)
    assert (set(rows["range"]), set(rows["weights"])) == ({"predictive"}, {weights})
    expected = [estimate.isopleth(95).area, *estimate.interval(95)]
    assert rows[["area_km2", "low_km2", "high_km2"]].iloc[1].to_numpy() * 1e6 == pytest.approx(expected)


def test_without_times_the_user_is_told():
    notes = lg.home_range(XY, crs="local", method="akde").study.notes
    assert "no times" in {note.kind for note in notes}


@pytest.mark.parametrize(
    ("name", "model", "areas", "ends"),
    [
        ("Cilla", "OUF", (92.2241, 401.014), (240.202, 602.366)),
        ("Mvubu", "OUF", (82.4106, 362.358), (197.359, 576.655)),
    ],
)
def test_real_buffalo_give_the_figures_of_ctmm(data, name, model, areas, ends):
    fixes = lg.read_fixes(next((data / "movebank").glob("buffalo*")))
    ranges = lg.home_range(fixes[fixes["id"] == name], method="akde", weights="equal")
    assert ranges.models()["model"].item() == model
    assert ranges.isopleths["area_km2"].tolist() == pytest.approx(areas, rel=0.03)
    assert ranges.isopleths[["low_km2", "high_km2"]].iloc[1].tolist() == pytest.approx(ends, rel=0.05)


def test_equal_weights_give_ctmms_interval_and_the_default_one_that_reaches_higher():
    ours, as_in_r = (lg.fit(XY, "akde", times=TIMES, **options) for options in ({}, {"weights": "equal"}))
    assert as_in_r.params == {"ctmm_interval": True} and as_in_r.interval(95) == akde(
        ctmm_interval=True
    ).interval(95)
    assert ours.interval(95)[1] / ours.isopleth(95).area > as_in_r.interval(95)[1] / as_in_r.isopleth(95).area
