import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.walks import TAU, Resident, glider, wanderer
from levelset_geo.core.tracks.movement import fit_movement
from levelset_geo.core.tracks.movement.likelihood import Likelihood
from levelset_geo.core.tracks.movement.smoothing import true_positions
from levelset_geo.core.tracks.movement.track import as_track
from levelset_geo.errors import FitError

HOUR = 3600.0
HOURLY = np.arange(0, 60 * TAU, HOUR)


def rho(lags, taus):
    """The published correlations, as written."""
    lags = np.abs(lags)
    if len(taus) < 2:
        return np.exp(-lags / taus[0]) if taus else (lags == 0) * 1.0
    p, v = taus
    if p == v:
        return (1 + lags / p) * np.exp(-lags / p)
    return (p * np.exp(-lags / p) - v * np.exp(-lags / v)) / (p - v)


def size(model):
    return np.sqrt(np.linalg.det(model.covariance))


@pytest.fixture(scope="module")
def hourly():
    xy = glider(np.random.default_rng(1), HOURLY, HOUR)
    return xy, fit_movement(xy, HOURLY)


@pytest.mark.parametrize("taus", [(), (TAU,), (TAU, HOUR), (9000.0, 9000.0)])
@pytest.mark.parametrize("elongated", [False, True])
@pytest.mark.parametrize("with_errors", [False, True])
def test_the_likelihood_is_that_of_the_dense_normal_distribution(taus, elongated, with_errors):
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.choice([700, HOUR, 5 * HOUR, 400 * TAU], 40))
    xy = glider(rng, times, HOUR) @ [[1, 0.5], [0, 0.6]]
    errors = rng.uniform(10, 500, 40) if with_errors else None
    track = as_track(xy, times, errors)
    rest = [1e6 / max(taus, default=1), 2.0][: 1 + elongated] if with_errors else []
    value = Likelihood(track, len(taus), elongated)(np.log([*taus, *rest]))

    def cost(mean, covariance):
        whole = np.kron(rho(times[:, None] - times, taus), covariance)
        whole += np.diag(np.repeat(errors, 2) ** 2) if with_errors else 0
        normal = stats.multivariate_normal(np.tile(track.centre + mean, 40), whole)
        return -normal.logpdf(xy.ravel()) - 40 * np.log(2 * np.pi)

    assert value.cost == pytest.approx(cost(value.mean, value.covariance), abs=1e-4)
    turn = np.array([[np.cos(0.05), -np.sin(0.05)], [np.sin(0.05), np.cos(0.05)]])
    assert cost(value.mean + 10, value.covariance) > value.cost
    assert cost(value.mean, turn @ value.covariance @ turn.T) > value.cost - 1e-4


def test_each_model_is_chosen_for_its_own_tracks(hourly):
    rng = np.random.default_rng(2)
    assert fit_movement(rng.normal(size=(300, 2)) * 1000, HOURLY[:300]).name == "independent"
    model = fit_movement(Resident((2000, 500)).track(rng, HOURLY), HOURLY)
    assert (model.name, model.elongated) == ("OU", True)
    assert np.sqrt(np.diag(model.covariance)) == pytest.approx([2000, 500], rel=0.2)
    assert np.isnan(model.speed)
    assert hourly[1].name == "OUF"


def test_intervals_hold_the_truth(hourly):
    truth = {"tau_position": TAU, "tau_velocity": HOUR, "speed": 1000 * np.sqrt(np.pi / 2 / TAU / HOUR)}
    for name, value in truth.items():
        low, high = hourly[1].interval(name)
        assert value / 2.5 < low < value < high < value * 2.5
    assert hourly[1].crossings == pytest.approx(HOURLY[-1] / hourly[1].tau_position)


def test_independent_fixes_give_the_textbook_estimate():
    xy = np.random.default_rng(3).normal(size=(50, 2)) * [3000, 500]
    model = fit_movement(xy, None)
    assert model.covariance == pytest.approx(np.cov(xy.T), rel=1e-6)
    assert model.dof_area == pytest.approx(49)


@given(angle=st.floats(0, 6.3), seed=st.integers(0, 99))
def test_turning_moving_and_shuffling_the_fixes_change_nothing(angle, seed):
    rng = np.random.default_rng(seed)
    times, order = HOURLY[:800:4], rng.permutation(200)
    xy = Resident((2000, 700)).track(rng, times)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    model, moved = fit_movement(xy, times), fit_movement(xy[order] @ turn.T + 5e6, times[order] + 1.7e9)
    assert moved.taus == pytest.approx(model.taus, rel=1e-3)
    assert moved.covariance == pytest.approx(turn @ model.covariance @ turn.T, abs=1e-3 * size(model))


@pytest.mark.parametrize(
    "extra",
    [
        5 * TAU + np.arange(3600),
        (HOURLY[:, None] + np.arange(10)).ravel(),
        5 * TAU + np.arange(0, 4 * TAU, 60),
    ],
    ids=["an hour at one a second", "ten seconds every hour", "four days at one a minute"],
)
def test_noisy_bursts_leave_the_time_scales(extra):
    rng, times = np.random.default_rng(4), np.union1d(HOURLY, extra)
    xy = glider(rng, times, HOUR) + rng.normal(size=(len(times), 2)) * 8
    model, plain = fit_movement(xy, times), fit_movement(xy[np.isin(times, HOURLY)], HOURLY)
    assert model.taus == pytest.approx(plain.taus, rel=0.15)
    assert size(model) == pytest.approx(size(plain), rel=0.03)


def test_gps_noise_is_estimated_where_it_hides_the_steps():
    rng = np.random.default_rng(5)
    xy = glider(rng, HOURLY, HOUR, spread=60)
    model = fit_movement(xy + rng.normal(size=xy.shape) * 10, HOURLY)
    assert model.noise == pytest.approx(10, rel=0.2)
    assert model.tau_position == pytest.approx(fit_movement(xy, HOURLY).tau_position, rel=0.2)


@pytest.mark.parametrize("metres", [5e3, 3e5])
def test_a_stray_is_left_out(hourly, metres):
    xy = hourly[0].copy()
    xy[100] += metres
    model = fit_movement(xy, HOURLY)
    assert np.flatnonzero(model.outliers).tolist() == [100]
    assert (size(model), *model.taus) == pytest.approx((size(hourly[1]), *hourly[1].taus), rel=0.01)


def test_fixes_in_the_office_are_left_out(hourly):
    xy = hourly[0].copy()
    xy[:5] += 50 * xy.std()
    model = fit_movement(xy, HOURLY)
    assert np.flatnonzero(model.outliers).tolist() == [0, 1, 2, 3, 4]
    assert size(model) == pytest.approx(size(fit_movement(xy[5:], HOURLY[5:])))


def test_a_move_to_a_place_nearby_joins_the_model_fix_by_fix(hourly):
    """It lies beyond three times the usual distance, but not three times beyond the farthest fix."""
    xy, stay = hourly[0] - hourly[0].mean(axis=0), len(HOURLY) // 20
    xy[-stay:] = 0.1 * xy[-stay:] + [2.8 * np.hypot(*xy.T).max(), 0]
    counts = range(len(xy) - stay + 3, len(xy), 4)
    models = [fit_movement(xy[:count], HOURLY[:count]) for count in counts]
    assert not any(model.outliers.any() for model in models)
    assert np.abs(np.diff(np.log([size(model) for model in models]))).max() < np.log(1.25)


def test_a_year_without_fixes_is_one_crossing(hourly):
    model = fit_movement(hourly[0], HOURLY + (HOURLY > 30 * TAU) * 365 * TAU)
    assert (size(model), model.crossings) == pytest.approx((size(hourly[1]), hourly[1].crossings), rel=0.05)


def test_equal_times_dates_alone_and_missing_times(hourly):
    xy, plain = hourly
    twice = fit_movement(np.vstack([xy, xy]), np.tile(HOURLY, 2))
    assert (size(twice), twice.dof_area) == pytest.approx((size(plain), plain.dof_area), rel=1e-3)
    dated = fit_movement(xy, HOURLY // TAU * TAU)
    assert size(dated) == pytest.approx(size(plain), rel=0.1)
    assert 0.4 < dated.dof_area / plain.dof_area < 1.1
    gappy = fit_movement(xy, np.where(np.arange(len(xy)) % 50, HOURLY, np.nan))
    assert gappy.taus == pytest.approx(plain.taus, rel=0.05)


def test_a_den_a_wanderer_and_a_straight_flight_give_finite_models(hourly):
    rng, at_den = np.random.default_rng(6), HOURLY % TAU < 16 * HOUR
    denning = np.where(at_den[:, None], 0, hourly[0])
    assert size(fit_movement(denning, HOURLY)) == pytest.approx(denning.var(axis=0).mean(), rel=0.15)
    for xy in wanderer(rng, HOURLY), np.column_stack([HOURLY, HOURLY + rng.normal(size=len(HOURLY))]):
        model = fit_movement(xy, HOURLY)
        assert 0 < model.dof_area < 8
        assert np.isfinite(model.covariance).all()


def test_fixes_on_one_spot_are_refused():
    with pytest.raises(FitError, match="one spot"):
        fit_movement(np.ones((20, 2)), HOURLY[:20])


@given(seed=st.integers(0, 10**6), count=st.integers(5, 30), with_errors=st.booleans())
def test_any_small_track_gives_a_usable_model(seed, count, with_errors):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.choice([0, 1, 60, HOUR, 400 * TAU], count))
    xy = rng.standard_t(2, (count, 2)).cumsum(axis=0) * 10 ** rng.uniform(0, 4)
    model = fit_movement(xy, times, rng.choice([0, 10, 3000.0], count) if with_errors else None)
    assert np.linalg.eigvalsh(model.covariance).min() > 0
    assert 0 < model.dof_area <= count + 1
    assert np.isfinite([*model.taus, *model.area_interval(1.0)]).all()


def test_a_long_track_is_fitted_by_its_runs():
    times = np.arange(60_000) * HOUR / 4
    model = fit_movement(glider(np.random.default_rng(7), times, HOUR), times)
    assert (*model.taus, model.crossings) == pytest.approx((TAU, HOUR, times[-1] / TAU), rel=0.1)


def test_true_positions_are_the_dense_conditional_distribution():
    rng = np.random.default_rng(8)
    times, errors = np.sort(rng.integers(0, 9 * TAU, 150)) * 1.0, rng.choice([50, 300, 1000.0], 150)
    times[51] = times[50]
    xy = glider(rng, times, 9000, spread=[2000, 600]) + rng.normal(size=(150, 2)) * errors[:, None]
    model = fit_movement(np.delete(xy, 51, 0), np.delete(times, 51), np.delete(errors, 51))
    assert (model.name, model.elongated) == ("OUF", True)
    prior = np.kron(rho(times[:, None] - times, model.taus), model.covariance)
    gain = prior @ np.linalg.inv(prior + np.diag(np.repeat(errors, 2) ** 2))
    positions, left = true_positions(model, xy, times, errors)
    assert positions == pytest.approx(model.mean + (gain @ (xy - model.mean).ravel()).reshape(-1, 2), abs=1)
    assert left == pytest.approx(np.diag(prior - gain @ prior).reshape(-1, 2).mean(axis=1), rel=0.01)


@pytest.mark.parametrize("stated_share", [1, 0.5, 2])
def test_errors_of_several_classes_are_revised(stated_share):
    rng = np.random.default_rng(9)
    xy, errors = Resident((2000, 2000)).track(rng, HOURLY[::2]), rng.choice([250, 1000, 5000.0], 720)
    model = fit_movement(xy + rng.normal(size=xy.shape) * errors[:, None], HOURLY[::2], errors * stated_share)
    assert size(model) == pytest.approx(size(fit_movement(xy, HOURLY[::2])), rel=0.12)
    assert np.median(model.errors[errors == 5000]) == pytest.approx(5000, rel=0.15)
