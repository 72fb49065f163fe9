import os
import re
import signal
import subprocess
import sys

import geopandas as gpd
import pandas as pd
import pytest
import rasterio

import levelset_geo as lg
from levelset_geo.cli.commands import estimate
from levelset_geo.cli.help import FIRST_PAGE, TOPICS
from levelset_geo.methods import METHODS
from levelset_geo.output.labels import format_significant


def test_estimate_writes_what_the_library_computes(run, collars, tmp_path):
    options = ["--levels", 50, 90, "99%", "--method", "LoCoH", "-k", 12, "--format", "shp"]
    code, out, _ = run("estimate", *options, collars, "-o", tmp_path)
    expected = lg.home_range(collars, (50, 90, 99), method="locoh", k=12).isopleths["area_km2"].tolist()
    assert code == 0
    assert gpd.read_file(tmp_path / "isopleths.shp")["area_km2"].tolist() == sorted(expected, reverse=True)
    assert pd.read_csv(tmp_path / "summary.csv")["area_km2"].tolist() == pytest.approx(expected)
    assert format_significant(expected[1]) in out and "695 rows read" in out
    assert "695 rows read" in (tmp_path / "account.txt").read_text("utf-8")


def test_the_demo_writes_every_default_output(run, tmp_path):
    assert run("demo", "-o", tmp_path, "--quiet") == (0, "", "")
    assert {"isopleths.gpkg", "summary.csv", "map.png", "map.html"} < {
        path.name for path in tmp_path.iterdir()
    }
    assert sorted(path.stem for path in tmp_path.glob("density/*.tif")) == ["Alva", "Birk", "Cora", "Dag"]


def test_skipped_groups_are_named_and_saved(run, collars, tmp_path):
    (tmp_path / "more.csv").write_text(collars.read_text() + "Eira,2024-01-01 00:00:00+00:00,15,60\n")
    code, _, err = run("estimate", tmp_path / "more.csv", "-o", tmp_path, "-m", "mcp", "--rasters", "none")
    assert code == 0 and "Skipped Eira. Too few fixes" in err
    assert pd.read_csv(tmp_path / "skipped.csv")["id"].tolist() == ["Eira"]
    assert not (tmp_path / "density").exists()


def test_the_help_is_short_and_its_topics_hold_every_option(run):
    code, first, _ = run("estimate", "--help")
    assert code == 0 and len(first.splitlines()) < 60
    assert FIRST_PAGE.keys() <= {option.name for option in estimate.params}
    assert all(f"\n  {topic} " in first for topic in TOPICS)
    by_topic = "".join(run("estimate", "--help", topic)[1] for topic in TOPICS)
    for page in (by_topic, run("estimate", "-h", "all")[1]):
        flags = {option.opts[-1] for option in estimate.params if option.name != "files"}
        assert flags <= set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", page, re.MULTILINE))
    for method in METHODS.values():
        assert all(f"--{each.name.replace('_', '-')} " in by_topic for each in method.parameters)


def test_a_run_ends_with_one_line_for_each_kind_and_the_most_important_first(run, tmp_path):
    herd = lg.example_fixes(study="herd").iloc[::6]
    few = [herd.iloc[n : n + 2].assign(id=name) for n, name in ((0, "Eira"), (5, "Frej"))]
    pd.concat([herd, *(each.set_geometry(each.translate(900, 0)) for each in few)]).to_file(
        tmp_path / "herd.gpkg"
    )
    code, _, err = run("estimate", tmp_path / "herd.gpkg", "-o", tmp_path, "-m", "mcp", "--rasters", "none")
    skipped, *others, last = err.splitlines()
    migrants = (pd.read_csv(tmp_path / "diagnostics.csv")["verdict"] == "migrating or dispersing").sum()
    assert code == 0 and "Skipped Eira" in skipped and "Frej" in skipped and "account.txt" in last
    (line,) = [line for line in others if "migrating" in line]
    assert migrants > 1 and f"{migrants} of 12 tracks" in line
    assert (tmp_path / "account.txt").read_text("utf-8").count("migrating") == migrants


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--levels", "0.95"], "write 95"),
        (["--levels", "50", "-5"], "above 0"),
        (["--levels=high"], "give percents"),
        (["--method", "guess"], "'guess' is not one of"),
        (["--method", "mcp", "--k", "5"], "no parameter 'k'"),
        (["--method", "locoh", "--k", "5000"], "5000"),
        (["--radius", "wide"], "radius must be"),
        (["--method", "mcp", "--cell-size", "0.01"], "Use a cell size of"),
        (["--id", "nothing"], "nothing"),
        (["missing.csv"], "missing.csv"),
        (["--colour"], "No such option"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(run, collars, tmp_path, options, message):
    code, out, err = run("estimate", collars, "-o", tmp_path / "out", *options)
    assert code and not out and not list(tmp_path.iterdir())
    assert err.startswith("Error: ") and err.count("\n") == 1 and message in err.replace("5,000", "5000")


def test_a_fault_of_ours_is_one_line_too(run, tmp_path, monkeypatch):
    monkeypatch.setattr("levelset_geo.datasets.example_fixes", lambda: {}["key"])
    code, _, err = run("demo", "-o", tmp_path / "out")
    assert code == 1 and err.count("\n") == 1 and "KeyError" in err
    monkeypatch.setenv("LEVELSET_GEO_DEBUG", "1")
    with pytest.raises(KeyError):
        run("demo", "-o", tmp_path / "out")


@pytest.mark.parametrize(("option", "message"), [("--bandwidth", "no parameter"), ("--visit-gap", "locoh")])
def test_another_methods_option_is_refused_before_any_file_is_read(run, tmp_path, option, message):
    assert message in run("estimate", "missing.csv", "-o", tmp_path, option, 3)[2]


def test_the_folder_is_checked_before_any_file_is_read(run, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert "--overwrite" in run("estimate", "missing.csv", "-o", tmp_path)[2]
    assert "Cannot write to" in run("estimate", "missing.csv", "-o", tmp_path / "summary.csv" / "out")[2]
    assert (tmp_path / "summary.csv").read_text() == "mine"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_stops_cleanly(tmp_path):
    screen, terminal = os.openpty()
    command = [
        sys.executable,
        "-m",
        "levelset_geo",
        "demo",
        "-o",
        tmp_path / "out",
        "-m",
        "kde",
        "--cell-size",
        "3",
    ]
    shown = b""
    with subprocess.Popen(
        command,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        while b"Writing" not in shown or not (tmp_path / "out").exists():
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"Stopped." not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 130 and b"Traceback" not in shown and b"%" in shown
    assert not list(tmp_path.iterdir())


def test_results_take_one_crs_and_then_another_rasters_grid(run, collars, tmp_path):
    quick = ("estimate", collars, "-m", "mcp", "--overlap", "-o")
    assert run(*quick, tmp_path / "a", "--output-crs", "EPSG:3035", "--cell-size", 200)[0] == 0
    assert {gpd.read_file(path, layer=0).crs.to_epsg() for path in tmp_path.glob("a/*.gpkg")} == {3035}
    assert len({grid_of(path) for path in tmp_path.glob("a/density/*.tif")}) == 1

    run(*quick, tmp_path / "b")
    like = tmp_path / "b/density/Birk.tif"
    code, _, err = run(*quick, tmp_path / "c", "--like", like, "--rasters", "both")
    assert code == 0 and "of its use falls off the grid" in err and "Birk: 0" not in err
    assert {grid_of(path) for path in tmp_path.glob("c/*/*.tif")} == {grid_of(like)}
    assert "is an input" in run(*quick, tmp_path / "b", "--like", like, "--overwrite")[2]
    assert "not known" in run("estimate", "missing.csv", "-o", tmp_path, "--output-crs", "moon")[2]


def grid_of(path):
    with rasterio.open(path) as file:
        return file.crs.to_wkt(), file.transform, file.shape


def test_a_comparison_is_printed(run, collars, tmp_path):
    options = "-m", "akde", "--by", "daynight", "--compare", "period", "--rasters", "none"
    code, printed, _ = run("estimate", collars, "-o", tmp_path, *options)
    row = pd.read_csv(tmp_path / "compare.csv").iloc[-1]
    assert code == 0 and f"ratio to {row.against}" in printed
    assert (
        f"{row['class']} 4 95% {format_significant(row.mean_km2)} {format_significant(row.low_km2)} to"
        in " ".join(printed.split())
    )


def test_the_table_shows_intervals_and_a_missing_selection_gives_its_reason(run, collars, tmp_path):
    code, printed, errors = run(
        "estimate", collars, "-o", tmp_path, "-m", "mcp", "--intervals", "--selection"
    )
    row = pd.read_csv(tmp_path / "summary.csv").iloc[1]
    area, low, high = map(format_significant, row[["area_km2", "low_km2", "high_km2"]])
    assert code == 0 and f"{area} {low} to {high}" in " ".join(printed.split())
    assert "No parameter was chosen among candidates" in errors and not (tmp_path / "selection.png").exists()
