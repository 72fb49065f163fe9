"""Regressions of area, the ratios of classes that they give, and collars that lay still."""

import numpy as np
import pandas
import pytest
from click.testing import CliRunner

import levelset_geo as lg
from levelset_geo.cli import commands
from levelset_geo.datasets.random_walk import ornstein_uhlenbeck

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MASSES = (30, 45, 60, 90, 40, 55, 80, 110)


def study():
    """Area is in proportion to mass, and twice as large in males."""
    rng, parts = np.random.default_rng(0), []
    for at, mass in enumerate(MASSES):
        x, y = (150 * np.sqrt(mass * (1 + (at >= 4))) * ornstein_uhlenbeck(rng, 240, 1)).T
        times = pandas.date_range("2021-05-02", periods=240, freq="6h")
        own = {"id": f"a{at}", "sex": "male" if at >= 4 else "female", "mass": mass, "site": at % 2}
        parts.append(pandas.DataFrame({"x": x, "y": y, "time": times, **own}))
    return pandas.concat(parts, ignore_index=True)


def estimated(fixes, **options):
    return lg.home_range(fixes, 95, crs="local", method="kde", bandwidth="href", **options)


@pytest.fixture(scope="module")
def ranges():
    return estimated(study())


def test_it_finds_the_effects_that_the_animals_were_made_with(ranges):
    found = ranges.regress("sex + log(mass)").set_index("term")
    assert list(found.index) == ["intercept", "sex: male", "log(mass)"]
    assert found["estimate"][1:].tolist() == pytest.approx([np.log(2), 1], abs=0.15)
    assert (found["p_value"][1:] < 0.01).all()
    assert ranges.regress(["Sex", "log(MASS)"]).set_index("term").equals(found)
    assert ranges.regress("class(sex, male) * class(site)")["term"].tolist()[1:] == [
        "sex: female",
        "site: 1",
        "sex: female x site: 1",
    ]


def test_a_ratio_of_classes_is_the_same_model(ranges):
    ratio, term = ranges.compare("sex").iloc[1], ranges.regress("sex").iloc[1]
    expected = [*np.exp(term[["estimate", "low", "high"]].tolist()), term["p_value"]]
    assert ratio[["ratio", "ratio_low", "ratio_high", "p_value"]].tolist() == pytest.approx(expected)


def test_several_periods_of_an_animal_are_not_more_animals(ranges):
    monthly = estimated(study(), by="month").regress("sex + month").set_index("term")
    whole = ranges.regress("sex").set_index("term")
    assert monthly.loc["sex: male", "p_value"] == pytest.approx(whole.loc["sex: male", "p_value"], rel=0.3)
    assert monthly["high"].iloc[2] - monthly["low"].iloc[2] < 0.5  # each animal is its own control


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("sex + weight", "no column 'weight'"),
        ("sex +", "joined by"),
        ("x", "several classes"),
        ("log(sex)", "holds 'female'"),
        ("log(site)", "above 0"),
        ("class(mass)", "so many terms"),
        ("site + class(site)", "follows from"),
        ("class(sex, calf)", "female, male"),
    ],
)
def test_a_formula_that_cannot_be_fitted_is_refused(ranges, terms, message):
    with pytest.raises(lg.InputError, match=message):
        ranges.regress(terms)


def test_an_animal_without_a_measurement_is_named():
    fixes = study().astype({"mass": str})
    fixes.loc[fixes["id"] == "a2", "mass"] = "NA"
    with pytest.warns(UserWarning, match="blank value: a2"):
        assert set(estimated(fixes).regress("mass")["n_animals"]) == {7}


@pytest.mark.parametrize(("first_still", "days"), [(0, 0.25), (100, 0.25), (0, 2)])
def test_a_still_collar_is_left_out_and_named(ranges, first_still, days):
    fixes = study()
    still = fixes[fixes["id"] == "a0"].assign(id="dropped")
    still["time"] = still["time"][0] + pandas.to_timedelta(days * np.arange(240), "D")
    still.loc[first_still:, ["x", "y"]] = np.random.default_rng(1).normal(0, 8, (240 - first_still, 2))
    found = estimated(pandas.concat([fixes, still]))
    for ask in (lg.HomeRanges.compare, lg.HomeRanges.regress):
        with pytest.warns(UserWarning, match="were left out, since the collar lay still: dropped"):
            pandas.testing.assert_frame_equal(ask(found, "sex"), ask(ranges, "sex"))
    assert found.compare("sex", keep_still=True)["n_animals"].tolist() == [5, 4]


def test_a_class_of_two_says_that_it_has_no_interval(ranges):
    with pytest.warns(UserWarning, match=r"too few .* small \(2 animals\)"):
        found = ranges.compare({f"a{at}": "small" if at < 2 else "large" for at in range(8)})
    assert found["low_km2"].isna().tolist() == [False, True]


def test_the_command_writes_the_table_and_a_sentence_for_each_result(tmp_path):
    study().to_csv(path := tmp_path / "fixes.csv", index=False)
    words = ["estimate", str(path), "-o", str(tmp_path / "out"), "--crs", "local", "-m", "mcp", "--report"]
    words += ["--rasters", "none"]
    done = CliRunner().invoke(commands, [*words, "--regress", "sex + mass", "--compare", "sex"])
    assert done.exit_code == 0 and "sex: male" in done.output
    assert len(pandas.read_csv(tmp_path / "out/regress.csv")) == 6
    page = (tmp_path / "out/report.html").read_text("utf-8")
    for said in ("where sex is male was", "each increase of 10 in mass", "typical range was", "mixed model"):
        assert said in page


def test_classes_that_were_tracked_for_unlike_times_are_pointed_out():
    fixes = study().query("sex == 'male' or time < '2021-05-22'")
    with pytest.warns(UserWarning, match="male was typically tracked on 60 days, and female on 20"):
        estimated(fixes).compare("sex")
