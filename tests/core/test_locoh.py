import csv
import pickle
from itertools import pairwise

import numpy as np
import pytest
import shapely
from by_the_book import KINDS, ORIGIN, fixes, hulls_of, neighbours, same_ground, union
from hypothesis import given
from hypothesis import strategies as st

import levelset_geo as lg
from levelset_geo.core.estimators.tlocoh import in_space_time, top_speed
from levelset_geo.core.surfaces.grid import Grid

RULES = [{"k": 15}, {"radius": 400}, {"a": 4000}]


def test_areas_equal_those_of_adehabitat(data):
    with (data / "panther" / "pantherjitter.csv").open() as file:
        rows = list(csv.DictReader(file))
    reference = data.parent / "reference" / "adehabitatHR-panther.csv"
    if not reference.exists():
        pytest.skip("the areas from R are not beside the data")
    with reference.open() as file:
        cases = [case for case in csv.DictReader(file) if case["method"] == "locoh"]
    assert len(cases) == 24
    for case in cases:
        xy = [(float(row["X"]), float(row["Y"])) for row in rows if row["CatID"] == case["id"]]
        estimate = lg.fit(xy, "locoh", **{case["parameter"]: float(case["value"])})
        polygon = estimate.isopleth(float(case["level"]))
        assert polygon.area == pytest.approx(float(case["area_m2"]), rel=1e-6)
        assert estimate.coverage(polygon) == pytest.approx(float(case["members_pct"]))


@pytest.mark.parametrize("rule", RULES)
def test_isopleths_density_and_level_sets_follow_the_definitions(rule):
    xy = fixes("cloud", 300)
    estimate = lg.fit(xy, "locoh", **rule)
    members = neighbours(xy, xy, **rule)
    hulls, count = hulls_of(xy, members), members.sum(axis=1)
    order = np.lexsort((shapely.area(hulls), -count))
    held = np.logical_or.accumulate(members[order]).mean(axis=1)
    for level in (10, 50, 95):
        stop = np.argmax(held >= level / 100) + 1
        assert same_ground(estimate.isopleth(level), union(hulls[order[:stop]]))

    solid = shapely.area(hulls) > 0
    hulls, heights = hulls[solid], count[solid] / (len(xy) * shapely.area(hulls[solid]))
    grid = Grid.over((*(ORIGIN - 500), *(ORIGIN + 500)), 40)
    expected = (shapely.intersects_xy(hulls[:, None], *grid.centres().T) * heights[:, None]).max(axis=0)
    np.testing.assert_allclose(estimate.density(grid.centres()), expected)
    np.testing.assert_allclose(estimate.density_on(grid).ravel(), expected)
    threshold = np.quantile(heights, 0.6) * 1.000001
    assert same_ground(estimate.level_set(threshold), union(hulls[heights >= threshold]))
    assert estimate.level_set(1e9).is_empty
    for level in (10, 50, 95):
        inside = shapely.contains_xy(estimate.isopleth(level), *grid.centres().T)
        np.testing.assert_array_equal(estimate.percent_on(grid).ravel() <= level, inside)


@given(
    st.sampled_from(KINDS),
    st.integers(0, 10_000),
    st.sampled_from([{"k": 3}, {"radius": 60}, {"radius": 400}]),
)
def test_hulls_that_leave_strays_out_reach_what_they_can(kind, seed, rule):
    xy = fixes(kind, 400, seed)
    estimate = lg.fit(xy, "locoh", **rule)
    polygons = {level: estimate.isopleth(level) for level in (5, 30, 50, 95, 100)}
    members = neighbours(xy, xy, **rule)
    most = 100 * members[members.sum(axis=1) >= 3].any(axis=0).mean()  # all but strays
    for level, polygon in polygons.items():
        assert polygon.is_valid
        assert estimate.coverage(polygon) >= min(level, most) - 1e-9
    for inner, outer in pairwise(polygons.values()):
        assert inner.difference(outer).area <= 1e-8 * outer.area
    assert np.isfinite(estimate.density(xy)).all()


def test_a_lone_den_keeps_its_weight_and_takes_little_ground():
    xy = fixes("cloud", 500)
    xy[:300] = den = ORIGIN - 5000
    estimate = lg.fit(xy, "locoh", k=12)
    core = estimate.isopleth(50)
    assert core.contains(shapely.Point(den))
    assert core.area < 100**2
    assert estimate.density(den)[0] * core.area == pytest.approx(0.6)


def test_rounding_to_100_m_moves_the_outline_by_about_half_a_step():
    xy = fixes("cloud", 8000)
    exact, rounded = lg.fit(xy, "locoh"), lg.fit(np.round(xy, -2), "locoh")
    for level in (50, 95):
        outline = rounded.isopleth(level)
        assert outline.buffer(-50).area < exact.isopleth(level).area < outline.buffer(50).area


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("kind", ["rounded", "den"])
def test_row_order_threads_and_pickling_change_nothing(kind, rule):
    xy = fixes(kind, 7000 if "k" in rule else 700)
    first = lg.fit(xy, "locoh", workers=1, **rule)
    second = lg.fit(np.random.default_rng(0).permutation(xy), "locoh", workers=3, **rule)
    assert first.isopleth(80).wkb == pickle.loads(pickle.dumps(second)).isopleth(80).wkb


@pytest.mark.parametrize(
    ("params", "message"),
    [({"k": 31}, "only 30 fixes"), ({"radius": 0.01}, "larger radius"), ({"s": 0.1}, "time of every fix")],
)
def test_settings_that_cannot_work_are_explained(params, message):
    with pytest.raises(lg.FitError, match=message):
        lg.fit(fixes("cloud", 30), "locoh", **params)


@pytest.mark.parametrize("name", ["k", "radius", "a"])
def test_a_chosen_size_keeps_a_lake_and_can_be_passed_back(name):
    xy = np.random.default_rng(0).uniform(-1000, 1000, (700, 2))
    xy = xy[np.hypot(*xy.T) > 500]
    estimate = lg.fit(xy, "locoh", **{name: "auto"})
    (selection,) = estimate.selections()
    assert list(selection.columns) == ["score", "area_km2", "holes"]
    assert estimate.params == {name: selection.values[selection.columns["score"].argmax()]}
    assert selection.values[0] < selection.chosen < selection.values[-1]
    assert not estimate.isopleth(95).intersects(shapely.Point(0, 0).buffer(300))
    assert lg.fit(xy[::-1], "locoh", **estimate.params).isopleth(95).wkb == estimate.isopleth(95).wkb


def test_a_choice_among_three_spots_is_refused():
    with pytest.raises(lg.FitError, match="too few spots"):
        lg.fit([[0, 0]] * 40 + [[50, 0], [0, 50]], "locoh", k="auto")


def timed_track():
    return fixes("track", 300), np.cumsum(np.random.default_rng(0).uniform(600, 3000, 300))


def fastest_usual_step(xy, times):
    steps = zip(np.hypot(*np.diff(xy, axis=0).T), np.diff(times), strict=True)
    usual = np.median(np.diff(times))
    return max(metres / seconds for metres, seconds in steps if abs(seconds - usual) <= 0.02 * usual)


def test_a_hurried_fix_off_the_schedule_does_not_set_the_top_speed():
    times = np.append(3600.0 * np.arange(20), 3605)
    xy = np.append(np.column_stack([360 * np.arange(20), np.arange(20) % 2]), [[400, 0]], axis=0)
    assert top_speed(lg.fit(xy, "mcp", times=times).sample) == pytest.approx(0.1, rel=1e-4)


def test_s_picks_neighbours_in_space_and_time():
    xy, times = timed_track()
    fastest = fastest_usual_step(xy, times)
    stretched = np.column_stack([xy, 0.5 * fastest * times])
    hulls = hulls_of(xy, neighbours(stretched, stretched, k=12))
    hulls = hulls[np.argsort(shapely.area(hulls))]
    held = np.logical_or.accumulate(shapely.intersects_xy(hulls[:, None], *xy.T)).mean(axis=1)
    timed, plain = (
        lg.fit(xy, "locoh", times=times, weights="equal", k=12, s=s).isopleth(80) for s in (0.5, 0)
    )
    assert same_ground(timed, union(hulls[: np.argmax(held >= 0.8) + 1]))
    assert not same_ground(timed, plain)
    assert plain.wkb == lg.fit(xy, "locoh", k=12).isopleth(80).wkb


def test_a_chosen_s_makes_half_the_hulls_unbroken_runs():
    xy, times = fixes("cloud", 300), timed_track()[1]
    estimate = lg.fit(xy, "locoh", times=times, k=8, s="auto")
    (selection,) = estimate.selections()
    fastest = fastest_usual_step(xy, times)
    stretched = np.column_stack([xy, estimate.params["s"] * fastest * times])
    unbroken = np.mean([np.ptp(np.flatnonzero(row)) == 7 for row in neighbours(stretched, stretched, k=8)])
    assert unbroken == selection.columns["time_selected"][selection.values == selection.chosen]
    assert 0.3 < unbroken < 0.7


@pytest.mark.parametrize("s", [0, 0.05])
def test_visits_are_runs_of_the_fixes_in_a_hull(s):
    xy, times = timed_track()
    estimate = lg.fit(xy, "locoh", times=times, weights="equal", k=12, s=s)
    fastest = fastest_usual_step(xy, times)
    xy, times = estimate.sample.xy, estimate.sample.seconds
    stretched = np.column_stack([xy, s * fastest * times])
    inside = shapely.intersects_xy(hulls_of(xy, neighbours(stretched, stretched, k=12))[:, None], *xy.T)
    expected = np.array([1 + (np.diff(np.sort(times[row])) >= 7200).sum() for row in inside])
    found = estimate.visits(7200)
    assert expected.max() > 1
    np.testing.assert_array_equal(found.visits, expected)
    np.testing.assert_allclose(found.fixes_per_visit, inside.sum(axis=1) / expected)
    with pytest.raises(lg.InputError, match="seconds above 0"):
        estimate.visits(0)


@pytest.mark.parametrize("s", [0, 0.05])
def test_with_time_weights_visits_are_to_the_hull_whose_fixes_weigh_k(s):
    xy, times = timed_track()
    estimate = lg.fit(xy, "locoh", times=times, k=12, s=s)
    fastest = fastest_usual_step(xy, times)
    xy, times, weights = estimate.sample.xy, estimate.sample.seconds, estimate.sample.weights
    assert np.ptp(weights) > 0.1
    stretched = np.column_stack([xy, s * fastest * times])
    expected = []
    for root in stretched:
        nearest = np.argsort(np.linalg.norm(stretched - root, axis=1))
        members = nearest[: np.argmax(weights[nearest].cumsum() >= 12) + 1]
        inside = shapely.intersects_xy(shapely.multipoints(xy[members]).convex_hull, *xy.T)
        expected.append(1 + (np.diff(np.sort(times[inside])) >= 7200).sum())
    np.testing.assert_array_equal(estimate.visits(7200).visits, expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rule", [{"k": 25, "s": 0.02}, {"k": 25}, {"radius": 150}])
def test_visits_count_the_fixes_in_hulls_of_any_shape_and_number(kind, rule):
    times = np.cumsum(np.random.default_rng(0).choice([0, 600, 3600], 1500)).astype(float)
    estimate = lg.fit(fixes(kind, 1500), "locoh", times=times, weights="equal", **rule)
    xy, times, found = estimate.sample.xy, estimate.sample.seconds, estimate.visits(7200)
    stretched = in_space_time(estimate.sample, rule.get("s", 0) * top_speed(estimate.sample))
    members = neighbours(stretched, stretched[::27], k=rule.get("k"), radius=rule.get("radius"))
    assert (found.visits >= 1).all()
    for row, hull in zip(range(0, len(xy), 27), hulls_of(xy, members), strict=True):
        if hull.area > 10:
            held = np.sort(times[shapely.distance(hull, shapely.points(xy)) < 1e-8])
            assert found.visits[row] == 1 + (np.diff(held) >= 7200).sum()
            assert found.visits[row] * found.fixes_per_visit[row] == pytest.approx(len(held))
