"""Habitat selection of animals whose fixes were drawn with a known preference."""

import os
import re
import warnings
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from click.testing import CliRunner
from scipy import optimize, special

import levelset_geo as lg
from levelset_geo.cli import commands

CRS, WEST, NORTH, CELL, CELLS = "EPSG:32633", 490_000, 5_010_000, 100, 200
ROWS, COLUMNS = np.mgrid[:CELLS, :CELLS]
COVER = np.where((ROWS // 3 + COLUMNS // 3) % 2, 1, 2)  # wood and meadow, in squares of 300 m
COVER[98:102, 104:108] = 3  # a lake, which is never used
HEIGHT = 500 + 100 * np.sin(ROWS / 2)
NAMES = {1: "wood", 2: "meadow", 3: "lake"}
ROADS = shapely.MultiLineString([[(x, 4.99e6), (x, 5.01e6)] for x in range(WEST, WEST + 20_001, 1300)])
TRUTH = {"cover: wood": 1.0, "height": 0.005, "road": -0.002}
STUDIES = Path(os.environ.get("LEVELSET_GEO_DATA", "absent")).parent / "studies"

pytestmark = pytest.mark.filterwarnings("ignore::levelset_geo.OutputWarning")


def write(path, *bands, names=None, **more):
    transform = rasterio.Affine(CELL, 0, WEST, 0, -CELL, NORTH)
    with rasterio.open(
        path, "w", "GTiff", CELLS, CELLS, len(bands), CRS, transform, "float32", **more
    ) as file:
        file.write(np.array(bands, "float32"))
        file.descriptions = names or [None] * len(bands)
    return path


def at(band, x, y):
    return band[((NORTH - np.asarray(y)) // CELL).astype(int), ((np.asarray(x) - WEST) // CELL).astype(int)]


@pytest.fixture(scope="module")
def fixes():
    random, animals = np.random.default_rng(4), []
    for number, name in enumerate("ABCD"):
        x, y = random.normal((500_000 + 200 * number, 5_000_000), 900, (3000, 2)).T
        logs = (
            (at(COVER, x, y) == 1) + 0.005 * at(HEIGHT, x, y) - 0.002 * ROADS.distance(shapely.points(x, y))
        )
        kept = np.flatnonzero((random.random(3000) < np.exp(logs - 4)) & (at(COVER, x, y) != 3))[:500]
        times = pd.date_range("2024-01-01", periods=len(kept), freq="12h", tz="UTC")
        animals.append(
            pd.DataFrame({"id": name, "sex": "fm"[number % 2], "time": times, "x": x[kept], "y": y[kept]})
        )
    return pd.concat(animals, ignore_index=True)


@pytest.fixture(scope="module")
def ranges(fixes):
    return lg.home_range(fixes, crs=CRS, method="mcp", levels=100, workers=1)


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret-valley")
    geopandas.GeoSeries([ROADS], crs=CRS).segmentize(500).to_crs(4326).to_file(folder / "roads.gpkg")
    return {
        "cover": lg.as_classes(write(folder / "cover.tif", COVER), names=NAMES),
        "height": write(folder / "height.tif", HEIGHT),
        "road": lg.distance_to(folder / "roads.gpkg"),
    }


def notes_of(call, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return call(*arguments, **keywords), " ".join(str(each.message) for each in caught)


def test_the_known_preference_is_found_and_an_unused_class_gets_no_number(ranges, layers):
    means, notes = notes_of(ranges.rsf, layers, by="all", reference="meadow")
    means = means.set_index("term")
    for term, truth in TRUTH.items():
        assert means.estimate[term] == pytest.approx(truth, rel=0.2)
        assert means.low[term] < truth < means.high[term]
    assert means.reference["cover: wood"] == "meadow"
    assert np.isnan(means.estimate["cover: lake"])
    assert "no estimate of cover: lake for 4 ranges, since it was never used" in notes


def test_another_reference_turns_the_coefficient_round(ranges, layers):
    usual, other = (
        ranges["A"].rsf(layers["cover"], reference=name).dropna(subset="se") for name in (None, "meadow")
    )
    assert (usual.term.item(), usual.reference.item()) == ("cover: meadow", "wood")
    assert (usual.low.item(), usual.high.item()) == pytest.approx((-other.high.item(), -other.low.item()))


def test_fixes_repeated_minutes_apart_do_not_narrow_the_interval(fixes, ranges, layers):
    own = fixes[fixes["id"] == "A"]
    jitter = np.random.default_rng(0).normal(size=(3, len(own)))
    bursts = pd.concat(
        [own.assign(time=own.time + pd.Timedelta(minutes=5 * n), x=own.x + jitter[n]) for n in range(3)]
    )
    again = lg.home_range(bursts, crs=CRS, method="mcp").rsf(layers["height"])
    assert again.se.item() > 0.9 * ranges["A"].rsf(layers["height"]).se.item()


def test_fixes_in_degrees_and_in_any_order_give_the_same(fixes, ranges, layers):
    own = fixes[fixes["id"] == "B"].sample(frac=1, random_state=0)
    points = geopandas.GeoDataFrame(own[["id", "time"]], geometry=shapely.points(own.x, own.y), crs=CRS)
    ours, theirs = ranges["B"].rsf(layers), lg.home_range(points.to_crs(4326), method="mcp").rsf(layers)
    assert ((ours.estimate - theirs.estimate) / ours.se).abs().max() < 0.15


def test_bands_are_terms_and_those_that_cannot_be_estimated_say_why(ranges, tmp_path):
    bands = {
        "m": HEIGHT,
        "ft": 3.28 * HEIGHT,
        "east": COLUMNS + 0.5,
        "flat": 0 * HEIGHT,
        "dry": COVER != 3,
        "wood": COVER == 1,
    }
    table = ranges["A"].rsf(write(tmp_path / "all.tif", *bands.values(), names=list(bands))).set_index("term")
    assert list(table.dropna(subset="estimate").index) == ["wood"]
    assert table.estimate["wood"] == pytest.approx(1, abs=0.3)
    for term, why in {
        "m": "collinear with ft",
        "east": "evenly",
        "flat": "not vary",
        "dry": "highest",
    }.items():
        assert why in table.why_blank[term]


def test_fixes_off_a_layer_are_counted_and_named(fixes, ranges, tmp_path):
    path = write(tmp_path / "part.tif", np.where(COLUMNS < 100, -1, COVER), nodata=-1)
    off = ((fixes["id"] == "A") & (fixes.x < 500_000)).sum()
    for analysis in (ranges.rsf, ranges.selection_ratios, ranges.used_available):
        table, notes = notes_of(analysis, path)
        assert f"A loses {off} ({off / 5:.0f} percent)" in notes
    assert table.x.min() > 500_000


def test_many_blanks_are_told_in_one_short_sentence(fixes, ranges, tmp_path):
    lakes = np.where((COVER == 3) & (ROWS < 100), 4, COVER)
    cover = lg.as_classes(write(tmp_path / "cover.tif", lakes), names={**NAMES, 4: "bog"})
    assert "since it was never used: bog (4 ranges), lake (4 ranges)." in notes_of(ranges.rsf, cover)[1]
    own = fixes.assign(herd=np.where(fixes["id"] == "A", "north", "south"))
    herds = lg.home_range(own, crs=CRS, method="mcp", levels=100, workers=1)
    _, notes = notes_of(herds.selection_ratios, cover, by="herd")
    assert "ratios of north have no intervals" in notes and "(north)" not in notes


def test_the_figure_names_habitat_and_class_in_full(fixes, layers):
    own = fixes.assign(stage=np.where(fixes["sex"] == "f", "summer stay", "winter stay"))
    ranges = lg.home_range(own, crs=CRS, method="mcp", workers=1)
    cover = lg.as_classes(layers["cover"].source, names={**NAMES, 1: "Moderate Conifer Forest"})
    axes = ranges.plot_rsf(cover, by="stage", reference="meadow").axes[0]
    assert "Moderate Conifer Forest, winter stay (n = 2)" in [
        each.get_text() for each in axes.get_yticklabels()
    ]


def test_ratios_in_a_study_area_are_the_counts_over_the_cells(fixes, ranges, layers):
    area = shapely.box(498_000, 4_998_000, 503_000, 5_002_000)
    inside, cells = fixes[shapely.contains_xy(area, fixes.x, fixes.y)], COVER[80:120, 80:130]
    given = geopandas.GeoSeries([area], crs=CRS).to_crs(4326)
    table, notes = notes_of(ranges.selection_ratios, layers["cover"], available=given, by="sex")
    assert "Fixes outside the study area" in notes
    for row in table.rename(columns={"class": "cover"}).itertuples():
        code, own = {name: code for code, name in NAMES.items()}[row.cover], inside[inside.sex == row.group]
        assert row.ratio == pytest.approx((at(COVER, own.x, own.y) == code).mean() / (cells == code).mean())
        assert (row.n_animals, np.isnan(row.low)) == (2, code == 3)


def test_two_unlike_animals_get_no_absurd_interval(tmp_path):
    cover = lg.as_classes(write(tmp_path / "cover.tif", 1 + (COLUMNS >= 100)), names=NAMES)
    xy = np.random.default_rng(0).normal((500_000, 5_000_000), 500, (400, 2))
    xy[:, 0] += np.repeat([-1000, 1000], 200)
    ranges = lg.home_range(xy, 100, id=np.repeat(["A", "B"], 200), crs=CRS, method="mcp")
    area = shapely.box(495_000, 4_995_000, 505_000, 5_005_000)
    table, notes = notes_of(ranges.selection_ratios, cover, available=area)
    assert table[["low", "high"]].isna().all(axis=None) and "too few animals" in notes
    assert table.ratio.tolist() == pytest.approx([1, 1], abs=0.05) and (table.se > 0.9).all()

    xy[:, 0] = np.where(np.arange(400) % 200 < np.repeat([160, 190], 200), 499_000, 501_000) + xy[:, 1] % 100
    ranges = lg.home_range(xy, 100, id=np.repeat(["A", "B"], 200), crs=CRS, method="mcp")
    wood = ranges.selection_ratios(cover, available=area).set_index("class").loc["wood"]
    assert (wood.ratio, wood.high) == pytest.approx(
        (1.75, 2)
    )  # half of the area can at most hold all the use


def test_the_space_beyond_polygons_is_outside(fixes, ranges):
    reserve = shapely.box(499_500, 4_990_000, 510_000, 5_010_000)
    layer = geopandas.GeoDataFrame({"name": ["Park"]}, geometry=[reserve], crs=CRS)
    hull, own = ranges["A"].isopleths.geometry.item(), fixes[fixes["id"] == "A"]
    table = ranges["A"].selection_ratios(layer).set_index("class")
    assert table.ratio["outside"] == pytest.approx(
        (own.x < 499_500).mean() * hull.area / (hull - reserve).area, rel=0.005
    )
    assert set(ranges["A"].habitat(layer)["class"]) == {"Park", "outside"}
    assert ranges["A"].rsf({"reserve": reserve}).term.item() == "reserve: outside"


def test_the_table_of_points_has_true_distances_and_gives_the_preference_in_a_logistic_regression(
    ranges, layers
):
    pond = shapely.Point(500_300, 5_000_100).buffer(400)
    table = ranges["A"].used_available(layers | {"pond": lg.distance_to(pond)})
    points = shapely.points(table.x, table.y)
    assert table.road.to_numpy() == pytest.approx(ROADS.distance(points), abs=0.1)
    assert table.pond.to_numpy() == pytest.approx(pond.distance(points), abs=0.1)
    assert table.weight[table.used == 1].sum() == pytest.approx(ranges["A"].rsf(layers).n_eff[0])
    design = np.array([np.ones(len(table)), table.cover == "wood"])

    def cost(b):
        return -table.weight @ special.log_expit((2 * table.used - 1) * (b @ design))

    assert optimize.minimize(cost, [-10, 0]).x[1] == pytest.approx(1, abs=0.3)


def test_suitability_is_the_exponent_of_the_means_and_masked_beyond_the_fit(ranges, layers, tmp_path):
    height = np.where(ROWS < 10, 3000, HEIGHT)  # a mountain, far from the animals
    own = {"cover": layers["cover"], "height": write(tmp_path / "mountain.tif", height)}
    means = ranges.rsf(own, by="sex").set_index(["id", "term"]).estimate
    with rasterio.open(ranges.suitability(own, tmp_path / "map.tif", by="sex")) as file:
        assert (file.descriptions, file.crs, file.transform.c, np.isnan(file.nodata)) == (
            ("f", "m"),
            CRS,
            WEST,
            True,
        )
        strength = file.read(2)
    assert np.isnan(strength[(ROWS < 10) | (COVER == 3)]).all()
    rest = np.log(strength) - means["m", "height"] * height - means["m", "cover: meadow"] * (COVER == 2)
    assert np.isfinite(rest).mean() > 0.85
    assert np.nanstd(rest) < 1e-5
    for taken, overwrite in ((tmp_path / "map.tif", False), (own["height"], True), (layers["height"], True)):
        with pytest.raises(lg.OutputError):
            ranges.suitability(own, taken, overwrite=overwrite)


def test_the_command_writes_it_all_and_the_report_tells_no_place(fixes, ranges, layers, tmp_path):
    fixes.to_csv(tmp_path / "fixes.csv", index=False)
    (tmp_path / "legend.csv").write_text("code,name\n1,<b>wood\n2,meadow\n3,lake\n")
    cover = f"{layers['cover'].source};names={tmp_path / 'legend.csv'}"
    words = [
        tmp_path / "fixes.csv",
        "--crs",
        CRS,
        "-m",
        "mcp",
        "-o",
        out := tmp_path / "out",
        "--rasters",
        "none",
    ]
    words += ["--rsf", cover, "--rsf", layers["height"], "--selection-ratios", cover, "--selection-by", "sex"]
    words += ["--reference-class", "meadow", "--suitability", "--used-available", "--report", "--workers", 1]
    result = CliRunner().invoke(commands.commands["estimate"], list(map(str, words)))
    assert result.exit_code == 0, result.output
    files = {
        "rsf.png",
        "selection_ratios.csv",
        "selection_ratios.png",
        "suitability.tif",
        "used_available.csv",
    }
    assert files < {path.name for path in out.iterdir()}
    assert re.search(r"\nhabitat +class +animals +selection ratio +interval\n", result.output)
    assert re.search(r"\ncover: <b>wood +f +meadow +2 +[01]\.\d+ +\S+ to \S+\n", result.output)
    assert set(pd.read_csv(out / "rsf.csv")["id"]) == {*"ABCD", "f", "m"}
    page = re.sub(r'(?s)src="data:[^"]*"|<script.*?</script>', "", (out / "report.html").read_text("utf-8"))
    assert "The 2 animals in the class f never used lake." in page
    assert re.search(r"a place with 100 units more was used 1\.\d+ times as much \(95% interval", page)
    assert all(
        words in page for words in ("Alston et al. 2023", "Manly et al. 2002", "with meadow as the reference")
    )
    assert not re.search(r"secret-valley|<b>wood|32633|49\d,?\d{3}\b|5,?00\d,?\d{3}\b", page)


def test_periods_are_classes_and_one_that_is_off_the_map_stops_nothing(fixes, layers, tmp_path):
    own = fixes[fixes["id"].isin(["A", "B"])].assign(
        stage=lambda table: np.where(table.index % 500 < 300, "early", "late")
    )
    own = own.assign(x=own.x + 50_000 * (own.stage == "late"))
    ranges = lg.home_range(own, crs=CRS, method="mcp", by="stage", workers=1)
    _, notes = notes_of(
        ranges.save, tmp_path, rsf=layers["height"], selection_by="period", suitability=True, rasters=[]
    )
    assert "no resource-selection function for A late, B late, since fewer than 10 fixes" in notes
    assert "no map of suitability for late" in notes
    means = pd.read_csv(tmp_path / "rsf.csv").query("row == 'mean'")
    assert dict(zip(means["id"], means.n_animals, strict=True)) == {"early": 2, "late": 0}


def test_bad_layers_are_refused_in_plain_words(ranges, layers, tmp_path):
    one, cover = ranges["A"], layers["cover"]
    for call, words in [
        (lambda: one.rsf({}), "at least one"),
        (lambda: one.rsf("https://example.invalid/cover.tif"), "There is no file"),
        (lambda: one.rsf(layers["road"].source), "distance_to"),
        (lambda: one.rsf(lg.distance_to(layers["height"])), "is a raster"),
        (lambda: one.rsf(f"{layers['height']};band=2"), "no band '2'"),
        (lambda: one.rsf([cover, cover]), "Two layers are named cover"),
        (lambda: one.rsf(cover, reference="bog"), "cover has meadow, wood"),
        (lambda: one.rsf(write(tmp_path / "none.tif", 0 * COVER, nodata=0)), "no data at any fix"),
        (lambda: one.selection_ratios(layers), "one layer of classes"),
        (lambda: one.selection_ratios(cover, available=shapely.box(0, 0, 1, 1)), "No fix lies"),
        (lambda: one.save(tmp_path / "out", suitability=True), "needs habitat layers"),
    ]:
        with pytest.raises(lg.InputError, match=words):
            call()


@pytest.mark.skipif(not STUDIES.exists(), reason="needs the real studies")
def test_the_red_deer_agrees_with_ctmm():
    track = pd.read_csv(STUDIES / "reference/ctmm_thinned_deer1.csv")[["id", "time", "lon", "lat"]]
    (row,) = (
        lg.home_range(track, method="mcp").rsf({"forest": STUDIES / "habitat/sh_forest.tif"}).itertuples()
    )
    assert (row.term, row.estimate, row.se) == (
        "forest",
        pytest.approx(0.787, abs=0.03),
        pytest.approx(0.558, rel=0.02),
    )
