"""A level is a share of time: the weights themselves, and every method under them."""

import numpy as np
import pandas
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import levelset_geo as lg
from levelset_geo.core.hulls.building import local_hulls
from levelset_geo.core.hulls.neighbours import Nearest, Summing, Within
from levelset_geo.core.tracks.sample import as_sample
from levelset_geo.core.tracks.weights import in_fixes, time_weights
from levelset_geo.core.validation import heldout_coverage

HOUR, DAY = 3600.0, 86_400.0


def missing(seconds, share, seed=0):
    """As a collar takes them: some are missed, and each comes up to three minutes late."""
    rng = np.random.default_rng(seed)
    return (seconds + rng.uniform(0, 180, len(seconds)))[rng.random(len(seconds)) >= share]


@given(st.integers(60, 3000), st.floats(0, 0.3), st.integers(0, 99))
def test_one_schedule_with_missed_fixes_and_a_gap_gets_equal_weights(count, share, seed):
    seconds = missing(HOUR * np.arange(count), share, seed)
    seconds[len(seconds) // 3 :] += 365 * DAY
    assert in_fixes(time_weights(seconds)) is None


@pytest.mark.parametrize(("first", "then"), [(1, 13), (13, 1), (1, 2), (4, 6), (1 / 12, 4), (1, 24)])
@pytest.mark.parametrize("days", [15, 75, 135])
def test_each_schedule_weighs_the_time_that_it_lasted(first, then, days):
    seconds = np.r_[np.arange(0, days * DAY, first * HOUR), np.arange(days * DAY, 150 * DAY, then * HOUR)]
    seconds = missing(seconds, 0.1)
    assert np.average(seconds < days * DAY, weights=time_weights(seconds)) == pytest.approx(
        days / 150, abs=0.05
    )


def test_a_duty_cycle_gives_the_night_its_half():
    seconds = (DAY * np.arange(60)[:, None] + HOUR * np.r_[0:12, 12:24:4]).ravel()
    by_day = seconds % DAY < 12 * HOUR
    halves = np.where(seconds % DAY == 0, 0.2, np.where(seconds % DAY == 12 * HOUR, 0.2, by_day))
    assert np.average(halves, weights=time_weights(seconds)) == pytest.approx(0.5, abs=0.04)


def test_a_fix_alone_in_a_long_gap_weighs_no_more_than_a_scheduled_one():
    seconds = np.r_[np.arange(0, 4 * DAY, 300), np.arange(4 * DAY, 60 * DAY, 4 * HOUR), 200 * DAY, 400 * DAY]
    weights = time_weights(seconds)
    assert weights[-2] == pytest.approx(weights[-100]) == pytest.approx(48 * weights[500])


def test_rows_in_any_order_and_without_a_time_keep_their_weights():
    seconds = np.r_[np.arange(0, 9 * DAY, HOUR), np.arange(9 * DAY, 40 * DAY, 6 * HOUR), np.nan]
    order = np.random.default_rng(0).permutation(len(seconds))
    weights = time_weights(seconds)
    assert np.isfinite(weights).all()
    np.testing.assert_array_equal(time_weights(seconds[order]), weights[order])


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("mcp", {}),
        ("kde", {}),
        ("kde", {"bandwidth": "href"}),
        ("locoh", {}),
        ("locoh", {"radius": 400}),
        ("locoh", {"a": 6000}),
        ("histogram", {}),
        ("histogram", {"penalty": "paper"}),
        ("lch", {}),
        ("lch", {"radius": 500}),
        ("lch", {"k": 40}),
    ],
)
def test_a_weight_of_two_is_a_fix_taken_twice(method, params):
    rng = np.random.default_rng(1)
    xy = rng.normal(0, 700, (900, 2))
    counts = np.where(xy[:, 0] > 0, rng.integers(1, 4, len(xy)), 1)
    repeated = lg.fit(xy.repeat(counts, axis=0), method, **params)
    for scale in (1, 0.125):
        weighted = lg.fit(xy, method, weights=scale * counts, **params)
        assert weighted.params == pytest.approx(repeated.params)
        np.testing.assert_allclose(weighted.density(xy / 2), repeated.density(xy / 2), rtol=1e-5)
        for level in (50, 95):
            one, other = weighted.isopleth(level), repeated.isopleth(level)
            assert one.symmetric_difference(other).area < 1e-5 * other.area
            assert weighted.coverage(one) == pytest.approx(repeated.coverage(one))


@pytest.fixture(scope="module")
def burst():
    """A resident's 200 days at 4 hours, and the same with four days at 5 minutes."""
    seconds, memory = np.arange(0, 200 * DAY, 300), np.exp(-300 / DAY)
    steps = np.random.default_rng(3).normal(0, 1000 * np.sqrt(1 - memory**2), (len(seconds), 2))
    xy, scheduled = lfilter([1], [1, -memory], steps, axis=0), seconds % (4 * HOUR) == 0
    more = scheduled | (np.abs(seconds - 90 * DAY) < 2 * DAY)
    return (xy[scheduled], seconds[scheduled]), (xy[more], seconds[more])


@pytest.mark.parametrize("method", ["lch", "histogram", "locoh", "kde", "mcp"])
def test_a_burst_of_fixes_hardly_changes_an_area(burst, method):
    plain, more = (lg.fit(xy, method, times=times, weights="time") for xy, times in burst)
    for level in (50, 95):
        assert more.isopleth(level).area == pytest.approx(plain.isopleth(level).area, rel=0.1)


def test_coverage_is_a_share_of_time(burst):
    (xy, times), (more_xy, more_times) = burst
    plain, more = lg.fit(xy, "mcp", times=times), lg.fit(more_xy, "mcp", times=more_times, weights="time")
    west = shapely.box(-1e4, -1e4, 0, 1e4)
    assert more.coverage(west) == pytest.approx(plain.coverage(west), abs=0.3)
    assert heldout_coverage(more, [50])[50] == pytest.approx(heldout_coverage(plain, [50])[50], abs=1.5)


def test_a_study_says_which_weights_it_used(burst):
    xy, seconds = burst[1]
    table = pandas.DataFrame(
        {"x": xy[:, 0], "y": xy[:, 1], "time": pandas.to_datetime(seconds + 1e9, unit="s")}
    )
    table["Effort"] = np.arange(len(table)) % 3

    def study(weights):
        return lg.home_range(table, 50, crs="local", method="mcp", weights=weights)

    for weights, word in (("time", "time"), ("equal", "equal"), ("effort", "given")):
        assert study(weights).summary["weights"].tolist() == [word]
    assert study("equal").summary["area_km2"][0] == lg.fit(xy, "mcp").isopleth(50).area / 1e6
    by_column = study("Effort")
    assert by_column.summary.equals(study(table["Effort"].to_numpy()).summary)
    assert by_column.summary["area_km2"][0] == pytest.approx(
        lg.fit(xy.repeat(table["Effort"], axis=0), "mcp").isopleth(50).area / 1e6
    )
    assert by_column.account.left_out == {"zero weight": (table["Effort"] == 0).sum()}
    for wrong, message in (("nothing", "Effort"), ("x", "negative"), ([1, 2], "one for each fix")):
        with pytest.raises(lg.InputError, match=message):
            study(wrong)


def test_day_and_night_of_one_schedule_keep_equal_weights():
    ranges = lg.home_range(lg.example_fixes(), method="mcp", by="daynight", weights="time")
    assert set(ranges.summary["weights"]) == {"equal"}


@pytest.mark.parametrize("rule", [Nearest(900), Nearest(7), Summing(4000), Within.radius(900, 3000)])
def test_neighbours_under_any_weights_equal_a_plain_reading(rule):
    rng = np.random.default_rng(2)
    sample = as_sample(rng.normal(0, 700, (3000, 2)), weights=rng.lognormal(0, 1, 3000))
    found = local_hulls(sample.xy, sample.xy, rule, sample.weights)
    for root in range(0, len(sample), 97):
        distances = np.hypot(*(sample.xy - sample.xy[root]).T)
        members, total = [], 0.0
        for fix in np.argsort(distances):
            weight, distance = sample.weights[fix], distances[fix]
            if isinstance(rule, Nearest):
                enough, total = total >= rule.k, total + weight
            elif isinstance(rule, Summing):
                enough, total = total + min(weight, 1) * distance > rule.a, total + weight * distance
            else:
                enough = distance > 900
            if enough:
                break
            members.append(fix)
        assert found.count[root] == pytest.approx(sample.weights[members].sum())
        assert found.hulls.area[root] == pytest.approx(
            shapely.MultiPoint(sample.xy[members]).convex_hull.area
        )
