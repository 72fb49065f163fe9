from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import study_of

import levelset_geo as lg
from benchmarks.walks import DISPERSAL, MIGRATION, TAU, Resident, glider, schedule, traveller, wanderer
from levelset_geo.core.tracks.residency import BRIEF, MOVING, POOLED, RESIDENT, SHIFTING, UNKNOWN, residency
from levelset_geo.core.tracks.sample import as_sample
from levelset_geo.core.validation import area_curve
from levelset_geo.study.analyses.diagnostics import area_curves, variogram, verdicts
from levelset_geo.study.fixes import Fixes
from levelset_geo.study.geo.crs import LOCAL, LONLAT
from levelset_geo.study.geo.planes import Plane


def judged(walk, length, seed=0, count=1000, irregular=True):
    rng = np.random.default_rng(seed)
    times = schedule(rng, count, length, irregular=irregular)
    return residency(as_sample(walk(rng, times), times))


@pytest.mark.parametrize("irregular", [False, True])
def test_the_variogram_is_that_of_the_process(irregular):
    curve = judged(Resident().track, 3000, count=30_000, irregular=irregular).variogram
    assert curve.semivariance_km2 == pytest.approx(1 - np.exp(-curve.lag_days), rel=0.25)
    assert np.mean(curve.semivariance_km2 / (1 - np.exp(-curve.lag_days))) == pytest.approx(
        1, abs=0.07
    )  # 3 errors of 2,000 pairs


@pytest.mark.parametrize("length", [10, 30, 200])
def test_crossings_count_autocorrelation_times(length):
    found = [judged(Resident().track, length, seed, irregular=False).crossings for seed in range(30)]
    assert np.median(found) == pytest.approx(length, rel=0.15)


@pytest.mark.parametrize(
    ("walk", "length", "expected"),
    [
        (Resident().track, 40, {RESIDENT}),
        (Resident((4000, 400)).track, 60, {RESIDENT}),
        (Resident().track, 2, {BRIEF}),
        (wanderer, 50, {BRIEF, MOVING}),
        (lambda rng, times: traveller(rng, times, DISPERSAL), 100, {MOVING}),
        (lambda rng, times: traveller(rng, times, MIGRATION), 100, {MOVING}),
    ],
)
@pytest.mark.slow
def test_verdicts(walk, length, expected):
    assert np.mean([judged(walk, length, seed).verdict in expected for seed in range(30)]) >= 0.9


def test_too_few_crossings_in_over_a_year_are_not_blamed_on_the_tracking():
    rng = np.random.default_rng(0)
    times = schedule(rng, 500, 4)
    xy = Resident().track(rng, times)
    assert [residency(as_sample(xy, slower * times)).verdict for slower in (1, 100)] == [BRIEF, SHIFTING]


def test_far_fixes_and_a_gap_of_years_change_little():
    rng = np.random.default_rng(0)
    times = schedule(rng, 1000, 60)
    xy = Resident().track(rng, times)
    plain = residency(as_sample(xy, times))
    xy[:10] += 700_000
    times[500:] += 1000 * TAU
    disturbed = residency(as_sample(xy, times))
    assert disturbed.verdict == plain.verdict == RESIDENT
    assert disturbed.crossings == pytest.approx(plain.crossings, rel=0.15)


def winters(moved):
    """Three winters of 90 days, with the last one `moved` metres away."""
    rng = np.random.default_rng(0)
    times = np.concatenate([schedule(rng, 400, 90) + year * 365 * TAU for year in range(3)])
    xy = Resident().track(rng, times)
    xy[800:, 0] += moved
    return xy, times


def test_a_pooled_season_is_judged_on_the_time_tracked():
    xy, times = winters(0)
    found = residency(as_sample(xy, times))
    assert found.verdict == RESIDENT and "3 spells" in found.message
    assert found.days == pytest.approx(270, abs=1)
    assert found.crossings == pytest.approx(270, rel=0.2)
    assert found.variogram.lag_days.max() < 150
    assert area_curve(lg.fit(xy, "mcp", times=times), [95]).days == pytest.approx(range(27, 271, 27), abs=1)


def test_a_move_between_years_is_dated():
    found = residency(as_sample(*winters(20_000)))
    assert found.verdict == MOVING and " and 1972-" in found.message and "season" not in found.message


def test_nights_alone_count_as_the_whole_track_does():
    rng = np.random.default_rng(0)
    times = schedule(rng, 4800, 200)
    xy, night = Resident().track(rng, times), times % TAU < TAU / 2
    whole, nights = residency(as_sample(xy, times)), residency(as_sample(xy[night], times[night]))
    assert (nights.days, nights.crossings) == pytest.approx((whole.days, whole.crossings), rel=0.15)


def test_fixes_months_apart_are_one_spell():
    times = np.arange(40) * 70 * TAU
    assert residency(as_sample(Resident().track(np.random.default_rng(0), times), times)).days == 39 * 70


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.tuples(*[st.integers(0, 2)] * 2, st.sampled_from([0, 1, 3600, 1e9])), min_size=2, max_size=200
    )
)
def test_any_fixes_get_a_verdict(rows):
    rows = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), *rows], dtype=float)
    found = residency(as_sample(rows[:, :2], rows[:, 2]))
    assert found.verdict == UNKNOWN or 1 <= found.crossings <= len(rows)


def test_tables_leave_out_groups_without_times():
    rng = np.random.default_rng(0)
    seconds = schedule(rng, 400, 100)
    times = seconds.astype("datetime64[s]").astype("datetime64[us]")
    times[199:] = "NaT"  # the one of the first animal costs it nothing
    fixes = Fixes(Resident().track(rng, seconds), np.repeat(["a", "b"], 200), times=times)
    study = study_of(fixes, LOCAL, method="mcp")
    assert [row["verdict"] for row in verdicts(study)] == [RESIDENT, UNKNOWN]
    assert {row["id"] for row in variogram(study) + area_curves(study)} == {"a"}
    assert area_curves(study)[-1]["area_km2"] == study.ranges[0].outlines[-1].polygon.area / 1e6


@pytest.mark.parametrize(("name", "verdict"), [("vulture.csv.gz", MOVING), ("buffalo.zip", RESIDENT)])
def test_real_animals(data, name, verdict):
    for _, fixes in lg.read_fixes(data / "movebank" / name).groupby("id"):
        xy = Plane.around(fixes.get_coordinates().to_numpy(), LONLAT).xy
        assert residency(as_sample(xy, fixes["time"].to_numpy("datetime64[us]"))).verdict == verdict


def test_models_are_a_table_in_days_minutes_and_kilometres():
    times = np.arange(0, 100 * TAU, 1800)
    xy = glider(np.random.default_rng(1), times, 3600)
    ranges = lg.home_range(xy, crs="local", time=times.astype("datetime64[s]"), method="mcp")
    (row,) = ranges.models().itertuples()
    assert (row.model, row.n_fixes, row.n_strays) == ("OUF", len(xy), 0)
    assert row.cross_low < 1 < row.cross_high and row.veloc_low < 60 < row.veloc_high
    assert row.speed_low < np.sqrt(np.pi / 2 * 24) < row.speed_high
    assert row.gauss_low < 18.82 < row.gauss_high
    assert ranges.diagnostics()["crossings"].item() == row.crossings
    curve = ranges.variogram()
    assert curve["model_km2"].to_numpy() == pytest.approx(curve["semivar_km2"], rel=0.25)


def test_too_few_crossings_never_read_as_enough():
    found = [judged(Resident().track, 9, seed, count=200) for seed in range(40)]
    assert any(9.5 < each.crossings < 10 for each in found)
    assert not any("about 10 times" in each.message for each in found if each.verdict == BRIEF)


def test_a_drifting_range_is_not_resident_however_often_the_model_has_it_crossed():
    found = judged(lambda rng, times: traveller(rng, times, ((0, 0), (1, 1)), 8000), 200)
    assert found.crossings > 20 and found.verdict != RESIDENT


def test_pooled_animals_have_no_model_and_are_not_called_resident():
    found = residency(replace(as_sample(*winters(0)), pooled=True))
    assert (found.verdict, found.model, found.variogram) == (POOLED, None, None)


@pytest.mark.parametrize(("away", "verdict"), [(0.08, {RESIDENT, BRIEF}), (0.3, {MOVING})])
def test_an_excursion_is_no_migration_at_any_fix_rate(away, verdict):
    times = schedule(None, 2400, 200)
    stages = ((0, 0), (0.49, 0), (0.5, 1), (0.5 + away, 1), (0.51 + away, 0), (1, 0))
    xy = traveller(np.random.default_rng(0), times, stages, 10_000)
    assert {residency(as_sample(xy[::step], times[::step])).verdict for step in (1, 4, 12)} <= verdict
