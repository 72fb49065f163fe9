import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import levelset_geo as lg
from levelset_geo.output.report import results, selection

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial-study.md"


@pytest.fixture(scope="module")
def ranges(fixes):
    return lg.home_range(fixes, method="mcp")


def test_a_report_replaces_nothing_unasked(ranges, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("mine")
    with pytest.raises(lg.OutputError, match="exists already"):
        ranges.report(path)
    assert path.read_text() == "mine"
    assert "Home-range report" in ranges.report(path, overwrite=True).read_text("utf-8")
    with pytest.raises(lg.InputError, match=r"\.html"):
        ranges.report(tmp_path / "report.pdf")


def test_a_cancelled_report_leaves_nothing(ranges, tmp_path):
    def cancel(share):
        if share > 0.5:
            raise lg.Cancelled

    with pytest.raises(lg.Cancelled):
        ranges.report(tmp_path / "new" / "report.html", progress=cancel)
    assert not list(tmp_path.iterdir())


def test_an_earlier_report_does_not_outlive_its_results(ranges, tmp_path):
    assert tmp_path / "report.html" in ranges.save(tmp_path, rasters=(), report=True)
    ranges.save(tmp_path, rasters=(), overwrite=True)
    assert not (tmp_path / "report.html").exists()


@pytest.mark.slow
def test_the_tutorials_commands_lead_from_collar_files_to_the_report(tmp_path):
    for block in re.findall(r"```bash\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            command = [sys.executable, "-m", "levelset_geo", *shlex.split(line)[1:]]
            command += ["--method", "mcp"] * ("estimate" in command)  # the default runs in its Python half
            subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    summary = pandas.read_csv(tmp_path / "study" / "summary.csv")
    assert set(summary["id"]) == {"Alva", "Birk", "Cora", "Dag"} and len(summary) == 4 * 2 * 2
    assert (tmp_path / "study" / "overlap.csv").exists()
    page = (tmp_path / "study" / "report.html").read_text("utf-8")
    for phrase in (
        "the first 3 days after capture",
        "a DOP above 10",
        "240 from outside the deployments",
        "Held-out fixes",
    ):
        assert phrase in page


@pytest.mark.parametrize(
    ("low", "high", "words"), [(0.5, 8, "0.500 to 8.00"), (1e-6, 7e5, "too wide to be of use")]
)
def test_a_sentence_gives_no_absurd_interval_for_a_ratio(low, high, words):
    row = {"class": "wood", "group": "all", "n_animals": 2, "ratio": 2, "se": 1, "low": low, "high": high}
    assert f"(95% interval {words})" in selection.sentences("selection_ratios", [row])[0]
    row |= {"level": 95, "against": "field", "ratio_low": low, "ratio_high": high, "p_value": 0.5}
    row |= {"mean_km2": 2, "low_km2": 1, "high_km2": 4, "less_margin": False}
    assert f"(95% interval {words}; p = 0.5)" in results.sentences("compare", [row])[0]
