"""What an editor, a type checker and a mistyping user see of the library."""

import inspect
import os
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import levelset_geo as lg
from levelset_geo.options import CLEANING, READING
from levelset_geo.request import METHOD_PARAMETERS
from levelset_geo.study.analyses import ANALYSES, switches
from levelset_geo.study.settings import STUDY

METHODS = [
    function
    for result in (lg.HomeRanges, lg.Volumes)
    for name, function in inspect.getmembers(result, inspect.isfunction)
    if not name.startswith("_")
]
SCRIPT = """
import levelset_geo as lg

fixes = lg.example_fixes()
ranges: lg.HomeRanges = lg.home_range(fixes, (50, 95), method="locoh", k=20, by="season", timezone="UTC")
alva: lg.HomeRanges = ranges["Alva"]
estimates: list[lg.Estimate] = [ranges.estimates[key] for key in ranges]
account: lg.Account = ranges.account
ranges.overlap(all_pairs=True), ranges.diagnostics(), ranges.save("out", overlap=True), len(ranges)
volumes: lg.Volumes = lg.home_range("divers.csv", z="depth", ceiling=0)
volumes.slices([10, 20])

lg.home_range(fixes, min_fixes="many")  # wrong
lg.home_rnage  # wrong
ranges.overlap(al_pairs=True)  # wrong
ranges.slices([10])  # wrong
volumes.to_xarray()  # wrong
"""


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return {each.name: each for each in found if each.name != "self" and each.kind != each.VAR_KEYWORD}


def test_home_range_spells_out_every_setting_with_its_default():
    own = parameters(lg.home_range)
    assert {name: own[name].default for name in STUDY} == {name: each.default for name, each in STUDY.items()}
    options = {*STUDY, *METHOD_PARAMETERS, *(each.name for each in (*READING, *CLEANING))}
    assert own.keys() - options == {"fixes", "settings", "workers", "executor", "progress"}


def test_the_overloads_agree_with_home_range():
    own, overloads = parameters(lg.home_range), list(map(parameters, typing.get_overloads(lg.home_range)))
    assert {name for each in overloads for name in each} == own.keys()
    assert all(each[name] == own[name] for each in overloads for name in each if name != "z")


@pytest.mark.parametrize("function", [lg.home_range, lg.fit, *METHODS], ids=lambda each: each.__qualname__)
def test_a_signature_is_in_the_source_with_its_types(function):
    source = inspect.getsource(function)
    assert f"def {function.__name__}(" in source
    assert all(f"{name}: " in source for name in parameters(function))


def test_every_analysis_is_a_method_that_takes_its_options():
    for name, analysis in ANALYSES.items():
        for result, possible in ((lg.HomeRanges, analysis.code), (lg.Volumes, analysis.volume_code)):
            assert hasattr(result, name) == bool(possible), name
            if possible and not analysis.needs:
                options = ["by" if each.name == "population" else each.name for each in analysis.options]
                assert [*parameters(getattr(result, name))] == options
    assert {"overlap", "habitat", "compare", "population"} <= switches().keys()


def test_a_misspelt_keyword_gets_the_nearest_name(ranges, tmp_path):
    for call, nearest in (
        (lambda: lg.home_range("missing.csv", timzone="UTC"), "timezone"),
        (lambda: lg.home_range("missing.csv", method="kde", bandwith=3), "bandwidth"),
        (lambda: ranges.overlap(conditonal=True), "conditional"),
        (lambda: ranges.save(tmp_path, visits_gap=3), "visit_gap"),
        (lambda: ranges.plot(animal="Alva"), "animals"),
    ):
        with pytest.raises(lg.InputError, match=f"Did you mean '{nearest}'"):
            call()


@pytest.mark.slow
def test_mypy_accepts_a_users_script_and_finds_its_mistakes(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    # mypy treats what is on Python's path as an installed package, which needs its py.typed.
    environment = {**os.environ, "PYTHONPATH": str(Path(lg.__file__).parent.parent)}
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "script.py"]
    printed = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    found = {int(line.split(":")[1]) for line in printed.splitlines() if ": error: " in line}
    assert found == {n for n, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}, printed


def test_results_are_collections_of_groups(fixes, ranges, tmp_path):
    assert len(ranges) == 2 and list(ranges) == ["Alva", "Birk"] and "Birk" in ranges and "Cora" not in ranges
    birk, alone = ranges["Birk"], lg.home_range(fixes[fixes["id"] == "Birk"], method="locoh", k=20)
    assert isinstance(birk, lg.HomeRanges) and birk.isopleths.equals(alone.isopleths)
    assert birk.account.rows() == alone.account.rows() and birk.phases().equals(alone.phases())
    birk.save(tmp_path, report=True)
    assert not any(b"Alva" in path.read_bytes() for path in tmp_path.rglob("*.*"))
    with pytest.raises(KeyError, match="Did you mean 'Alva'"):
        ranges["alva"]


def test_a_group_is_an_animal_in_a_period(fixes):
    numbered = fixes.assign(id=fixes["id"].map({"Alva": 7, "Birk": 8}))
    ranges = lg.home_range(numbered, method="mcp", by="daynight")
    assert list(ranges[7]) == [("7", "day"), ("7", "night")]
    assert [list(ranges[key]) for key in ranges] == [[key] for key in ranges.estimates]


@pytest.mark.parametrize(
    ("study", "options", "table"),
    [("herd", {"by": "phase"}, "phases"), ("colony", {"central_place": "auto"}, "trips")],
)
def test_one_animal_keeps_its_own_phases_and_trips(study, options, table):
    fixes = lg.example_fixes(study=study)
    *_, first, last = fixes["id"].unique()
    ranges = lg.home_range(fixes[fixes["id"].isin([first, last])], method="mcp", **options)
    whole, part = getattr(ranges, table)(), getattr(ranges[last], table)()
    assert len(part) and part.equals(whole[whole["id"] == last].reset_index(drop=True))


def test_a_warning_can_be_filtered_by_its_class_and_points_at_the_users_line(fixes):
    few = fixes.drop(fixes.index[fixes["id"] == "Birk"][3:])
    with pytest.warns(lg.SkippedWarning) as caught:
        ranges = lg.home_range(few, method="mcp")
    assert caught[0].filename == __file__
    with pytest.raises(KeyError, match="Birk was skipped"):
        ranges["Birk"]
