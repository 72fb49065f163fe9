"""The share of time in a band of heights, against simulated truth and a real oystercatcher."""

import numpy as np
import pandas
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import levelset_geo as lg
from levelset_geo.core.tracks.sample import Sample
from levelset_geo.core.volume.height_errors import chances_in_band

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def wader(count=3000, slope=0.0):
    """It stands at 10 m, and flies for a tenth of its time. Its tag understates its worst errors."""
    rng = np.random.default_rng(0)
    flying, (x, y) = rng.random(count) < 0.1, rng.normal(0, 800, (2, count))
    true = 10 + slope * x + flying * rng.lognormal(3.3, 0.9, count)
    errors = 16 * rng.lognormal(0, 0.6, count)
    columns = {"x": x, "y": y, "id": "a", "alt": true + errors * rng.standard_t(3, count)}
    columns |= {"vertical-error-numerical": errors, "ground-speed": np.where(flying, 12.0, 0.5)}
    return pandas.DataFrame(columns), true, flying


def volumes(fixes, **options):
    return lg.home_range(fixes, 95, crs="local", z="alt", method="histogram", **options)


def percent_between(heights, low=30, high=150):
    return 100 * np.mean((low <= heights) & (heights <= high))


@pytest.mark.parametrize(
    ("without", "points"), [([], 1), (["vertical-error-numerical"], 1), (["ground-speed"], 2.5)]
)
def test_error_while_it_stands_is_not_use_at_rotor_height(without, points):
    fixes, true, _ = wader()
    row = volumes(fixes.drop(columns=without)).band(30, 150).iloc[0]
    assert row["use_pct"] == pytest.approx(percent_between(true), abs=points)
    assert row["fixes_pct"] == pytest.approx(percent_between(fixes["alt"])) and row["fixes_pct"] > 17


def test_flight_and_polygons():
    fixes, true, flying = wader()
    found = volumes(fixes)
    row = found.band(30, 150).iloc[0]
    assert (row["in_flight"], row["n_flight"]) == pytest.approx((100 * flying.mean(), flying.sum()))
    assert row["flight_pct"] == pytest.approx(percent_between(true[flying]), abs=8)
    east = found.band(30, 150, shapely.box(0, -9e3, 9e3, 9e3))["use_pct"].item()
    assert east == pytest.approx(percent_between(true * (fixes["x"] > 0)), abs=0.8)
    parts = [found.band(*ends)["use_pct"].item() for ends in ((-1e4, 30), (150, 1e4))]
    assert sum(parts) + row["use_pct"] == pytest.approx(100, abs=0.5)
    assert found.band(30, 150, z_error=0)["use_pct"].item() == pytest.approx(row["fixes_pct"])


def test_a_bird_that_stands_on_a_hill_is_at_the_hills_height():
    fixes, true, _ = wader(slope=0.05)
    assert volumes(fixes).band(30, 150)["use_pct"].item() == pytest.approx(percent_between(true), abs=4)


def test_slow_fixes_at_many_exact_heights_are_a_climbers():
    fixes = wader(1000)[0].assign(alt=np.linspace(0, 40, 1000), **{"vertical-error-numerical": 0.5})
    assert volumes(fixes).band(30, 150)["use_pct"].item() == pytest.approx(25, abs=1)


def test_columns_are_read_in_the_units_that_they_name_and_in_any_order():
    fixes = wader(600)[0]
    expected = volumes(fixes).band(30, 150)
    fixes["speed_km/h"] = 3.6 * fixes.pop("ground-speed")
    fixes["Vertical accuracy (ft)"] = fixes.pop("vertical-error-numerical") / 0.3048
    pandas.testing.assert_frame_equal(volumes(fixes[::-1]).band(30, 150), expected, rtol=1e-4)


def test_a_speed_of_unknown_unit_is_used_only_when_it_is_named(tmp_path):
    found = volumes(wader(600)[0].rename(columns={"ground-speed": "Speed"}))
    with pytest.warns(UserWarning, match="unit of 'Speed'"):
        assert found.band(30, 150)["in_flight"].isna().all()
    found.save(tmp_path, rasters=(), band=(30, 150), speed="speed", report=True)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "It flew for" in page and "slower than 4 m/s" in page and "deconvolution" in page
    for options in ({"speed": "pace"}, {"z_error": "wobble"}, {"z_error": -1}, {"speed": "id"}):
        with pytest.raises(lg.InputError, match=next(iter(options))):
            found.band(30, 150, **options)


def test_an_oystercatcher_is_seldom_at_rotor_height(data):
    found = lg.home_range(data / "movebank/oystercatcher-2019.csv.gz", 95, z="height-above-msl", method="kde")
    row = found.band(30, 150).set_index("id").loc["5515867"]
    assert 0.2 < row["use_pct"] < 1 and row["fixes_pct"] > 12


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.integers(5, 80), st.floats(-3, 3), st.floats(-3, 3), st.floats(0, 1), st.booleans(), st.integers(0, 99)
)
def test_any_heights_and_errors_give_chances(count, log_spread, log_error, share_resting, has_floor, seed):
    rng = np.random.default_rng(seed)
    heights, errors = (
        (10**log_spread * rng.standard_t(2, count)).round(),
        10**log_error * rng.lognormal(size=count),
    )
    sample = Sample(rng.normal(0, 2000, (count, 2)), heights=heights)
    limits = (0 if has_floor else -np.inf, np.inf)
    resting = rng.random(count) < share_resting
    chances, whole = (
        chances_in_band(sample, errors, resting, band, limits)[0] for band in ((30, 150), (-1e9, 1e9))
    )
    assert ((chances >= 0) & (chances <= 1 + 1e-9)).all() and whole == pytest.approx(1)
