import numpy as np
import pandas as pd
import pytest
import shapely

import levelset_geo as lg
from benchmarks.walks import TAU, Resident
from levelset_geo.output.report.prose import methods_text
from levelset_geo.study.fixes import Columns, Fixes
from levelset_geo.study.location_errors import ARGOS, completed, recognised, stated_errors

NAN = np.nan


def with_columns(columns):
    count = len(next(iter(columns.values())))
    return Fixes(
        np.zeros((count, 2)),
        np.full(count, "a", object),
        columns=Columns(pd.DataFrame(columns, dtype=object), np.arange(count)),
    )


@pytest.mark.parametrize(
    ("columns", "metres"),
    [
        ({"gps:hdop": [1.0, 2.0]}, [7, 14]),
        ({"DOP,N,4,1": ["1,5", "0"]}, [10.5, NAN]),
        ({"PDOP": [9, 9], "HDOP": [1, None], "VDOP": [5, 5]}, [7, 63]),
        ({"HDOP": [1, 2], "HorAccuracy": [12, -99999.9]}, [12 / 2**0.5, 14]),
        ({"eobs:horizontal-accuracy-estimate": [3.5, 80]}, [3.5 / 2**0.5, 80 / 2**0.5]),
        ({"GPS Horizontal Error": ["6.5", ""], "Error": [1, 2]}, [6.5 / 2**0.5, NAN]),
        ({"error_m": [6.5, 8]}, [6.5, 8]),
        ({"argos:lc": ["3", "B", "z", ""]}, [250, 5000, 10_000, NAN]),
        ({"Fix": ["2", "A"]}, [500, 2000]),
        ({"Ptt": [9, 9], "Quality": [2.0, 1.0]}, [500, 1000]),
        ({"argos:error-radius": [700, None], "argos:lc": ["1", "B"]}, [700 / 2**0.5, 5000]),
    ],
)
def test_columns_are_recognised(columns, metres):
    assert stated_errors(with_columns(columns), "auto")[0] == pytest.approx(metres, nan_ok=True)


def test_columns_that_only_look_like_errors_are_not():
    columns = {
        "Fix": [2, 3],
        "class": ["A", "B"],
        "lc": [1, 2],
        "VDOP": [1, 2],
        "positionerror": ["NA", "NA"],
    }
    assert recognised(with_columns(columns | {"vertical-error-numerical": [3, 4]}).columns) == []


@pytest.mark.parametrize(
    ("error", "metres"),
    [(20, [20, 20]), ("20", [20, 20]), ("SD", [3, 40]), ("my dop", [7, 14]), ("grade", [250, 5000])],
)
def test_a_number_or_a_named_column(error, metres):
    fixes = with_columns({"sd": [3, 40], "my dop": [1, 2], "grade": ["3", "B"]})
    assert stated_errors(fixes, error)[0].tolist() == metres


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (-1, "from 0"),
        (NAN, "from 0"),
        (True, "from 0"),
        ("hdop", "are sex"),
        ("auto", "No column"),
        ("sex", "no"),
    ],
)
def test_refusals(error, words):
    with pytest.raises(lg.InputError, match=words):
        stated_errors(with_columns({"sex": ["f", "m"]}), error)


def test_blanks_get_a_usual_error_but_an_animal_without_any_gets_none():
    fixes = with_columns({"hdop": [1, 3, None, None]})
    errors, sources = stated_errors(fixes, "auto")
    fixes = Fixes(fixes.xy, fixes.ids, errors=errors)
    assert completed(fixes[:3], sources).errors.tolist() == [7, 21, 14]
    assert completed(fixes[2:], sources).errors is None


@pytest.fixture(scope="module")
def argos():
    """A true track, and a table of its Argos fixes."""
    rng = np.random.default_rng(0)
    times, classes = np.sort(rng.uniform(0, 100 * TAU, 700)), rng.choice(list("3210AB"), 700)
    xy = Resident((2000, 2000)).track(rng, times)
    x, y = (xy + rng.normal(size=xy.shape) * [[ARGOS[each.lower()]] for each in classes]).T
    table = pd.DataFrame({"x": x, "y": y, "time": times.astype("datetime64[s]"), "lc": classes})
    return table.assign(x=xy[:, 0], y=xy[:, 1]).drop(columns="lc"), table


@pytest.mark.parametrize("method", ["akde", "kde"])
def test_an_argos_track_gives_the_area_of_the_true_one(argos, method):
    true, plain, modelled = (
        lg.home_range(table, 95, crs="local", method=method, error=error)
        for table, error in zip([*argos, argos[1]], [None, None, "auto"], strict=True)
    )
    area = true.isopleths["area_km2"].item()
    assert modelled.isopleths["area_km2"].item() == pytest.approx(area, rel=0.15)
    assert plain.isopleths["area_km2"].item() > 2 * area
    told = ["errors unused" in {note.kind for note in each.study.notes} for each in (true, plain, modelled)]
    assert told == [False, True, False]


def test_no_fix_is_moved_out_of_the_support_and_small_errors_move_none_far(argos):
    xy, times = argos[0][["x", "y"]].to_numpy(), argos[0]["time"].to_numpy()
    fence = shapely.MultiPoint(xy).convex_hull.buffer(1)
    moved = lg.fit(xy, "kde", times=times, error=1000, support=fence).sample
    assert len(moved) == len(xy) and shapely.contains_xy(fence, moved.xy).all()
    moved = lg.fit(xy, "mcp", times=times, error=5).sample
    assert 0 < np.abs(moved.xy - moved.measured).max() < 10


@pytest.mark.parametrize(
    ("error", "words"), [("auto", "the fixes' Argos classes"), (800, "of 800 m in each")]
)
def test_methods_tells_of_errors_and_optimal_weights(argos, error, words):
    ranges = lg.home_range(argos[1][:150], crs="local", method="akde", error=error, weights="optimal")
    text, references = methods_text(ranges.study, {"models": []})
    assert words in text and "optimal weights" in text and "bootstrap" not in text
    assert len([each for each in references if each.startswith("Fleming")]) == 5


def error_circle(error, level):
    return -2 * np.pi * np.log(1 - level / 100) * error**2 / 1e6


@pytest.mark.parametrize("method", ["longrun", "lch", "akde", "kde", "locoh", "mcp"])
@pytest.mark.parametrize("error", [20, 26, 100])
def test_an_error_that_hides_the_movement_gives_the_error_circle_and_says_so(method, error):
    xy, times = np.random.default_rng(1).normal(0, 25, (200, 2)), pd.date_range("2024", periods=200, freq="h")
    rows = lg.home_range(xy, time=times, crs="local", method=method, error=error).isopleths
    ratios = rows["area_km2"] / error_circle(error, rows["level"])
    assert ratios.between(0.5 if method == "locoh" else 0.75, 1.7).all()
    assert set(rows["verdict"]) == {"movement within error"}


@pytest.mark.parametrize("method", ["longrun", "lch", "akde", "kde"])
def test_a_core_at_a_receiver_is_no_smaller_than_the_error_of_one_fix(method):
    rng = np.random.default_rng(0)
    receivers = rng.choice(5, 100, p=[0.6, 0.1, 0.1, 0.1, 0.1]).repeat(3)
    xy, times = rng.normal(0, 1000, (5, 2))[receivers], pd.date_range("2024", periods=300, freq="h")
    rows = lg.home_range(xy, 50, time=times, crs="local", method=method, error=200).isopleths
    assert rows["area_km2"].item() > error_circle(200, 50)
