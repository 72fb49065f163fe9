"""Classes of animals: their means, their ranges, their corridors, and the files that say so."""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas
import pyproj
import pytest
import rasterio
import shapely
from click.testing import CliRunner
from matplotlib.figure import Figure
from scipy import stats

import levelset_geo as lg
from levelset_geo.cli import commands
from levelset_geo.core.work import working
from levelset_geo.datasets.random_walk import ornstein_uhlenbeck
from levelset_geo.output.backdrop import Backdrop
from levelset_geo.output.plots.classes import draw_corridors
from levelset_geo.study.analyses import ANALYSES

pytestmark = pytest.mark.filterwarnings("ignore:The animals are too few")
SPREAD = 1000.0
CENTRES = {"a": (0, 0), "b": (1500, 0), "c": (30_000, 0)}


def gaussian(count, centre):
    """Evenly spread points whose KDE, with a bandwidth of 600 m, is a round Gaussian of SPREAD."""
    steps = np.arange(count) + 0.5
    places = 0.8 * SPREAD * np.sqrt(-2 * np.log(steps / count)) * np.exp(2.399963j * steps)
    return np.column_stack([places.real, places.imag]) + centre


def table():
    """The first animal has five times the fixes of the others."""
    parts = [
        pandas.DataFrame(gaussian(count, CENTRES[id]), columns=["x", "y"]).assign(id=id, site=site)
        for id, count, site in (("a", 5000, "west"), ("b", 1000, "west"), ("c", 1000, "east"))
    ]
    return pandas.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def ranges():
    return lg.home_range(table(), crs="local", method="kde", bandwidth=600)


def test_a_population_is_the_mean_of_its_animals_densities(ranges):
    population = ranges.population()
    (estimate,) = population.estimates.values()
    x, y = np.mgrid[-5000:35_000:40, -5000:5000:40]
    truth = np.mean(
        [stats.norm.pdf(x, east, SPREAD) * stats.norm.pdf(y, 0, SPREAD) for east, _ in CENTRES.values()], 0
    )
    found = estimate.density(np.column_stack([x.ravel(), y.ravel()]))
    assert np.abs(found - truth.ravel()).sum() * 40**2 < 0.01
    descending = np.sort(truth, axis=None)[::-1]
    areas = np.searchsorted(descending.cumsum() * 40**2, [0.5, 0.95]) * 40**2 / 1e6
    assert population.summary["area_km2"].tolist() == pytest.approx(areas, rel=0.015)
    core, whole = population.isopleths.geometry
    assert whole.is_valid and whole.covers(core) and set(population.summary["n_animals"]) == {3}


def test_the_same_animals_in_lon_lat_across_180_degrees_give_the_same_areas(ranges):
    fixes = table()
    fixes["x"], fixes["y"] = pyproj.Proj(proj="laea", lon_0=179.9, lat_0=60)(
        fixes["x"], fixes["y"], inverse=True
    )
    on_earth = lg.home_range(fixes, crs=4326, method="kde", bandwidth=600).population()
    assert on_earth.summary["area_km2"].tolist() == pytest.approx(
        ranges.population().summary["area_km2"], rel=0.005
    )


def test_the_count_and_the_corridors_follow_the_animals_outlines(ranges, tmp_path):
    a, b = ranges.isopleths.query("level == 95").geometry[:2]
    population = ranges.population("site")
    assert list(population.estimates) == ["east", "west"]
    with rasterio.open(population.to_geotiff(tmp_path, kind="count")[1]) as file:
        counts, (x, y) = file.read(1), file.xy(*np.indices(file.shape).reshape(2, -1))
    np.testing.assert_array_equal(counts.ravel(), sum(shapely.contains_xy(each, x, y) * 1 for each in (a, b)))
    west = ranges.corridors("site", animal_shares=[100]).query("`class` == 'west'")
    assert west["at_least"].tolist() == [1, 2]
    for found, truth in zip(west.geometry, (a | b, a & b), strict=True):
        assert found.symmetric_difference(truth).area < 0.02 * truth.area
    with pytest.raises(lg.InputError, match="raster of a population"):
        ranges.to_geotiff(tmp_path / "own", kind="count")


def test_the_map_of_corridors_says_what_they_are(ranges):
    draw_corridors(figure := Figure(), ANALYSES["corridors"].rows(ranges.study, population="all"), Backdrop())
    assert figure.legends[0].get_title().get_text().startswith("Corridors")


def test_representation_is_a_left_out_animals_use_inside_the_others_range(ranges):
    inside = ranges.representation("site").set_index("level")["inside_pct"]
    for level in (50, 95):
        radius = np.sqrt(-2 * np.log(1 - level / 100))
        assert inside[level] == pytest.approx(100 * stats.ncx2.cdf(radius**2, 2, 1.5**2), abs=1.5)


def test_a_population_never_leaves_the_support():
    land = shapely.box(-9000, -9000, 700, 9000)
    ranges = lg.home_range(
        table(),
        crs="local",
        method="kde",
        bandwidth=600,
        support=land.union(shapely.box(2e4, -9e3, 4e4, 9e3)),
    )
    for polygon in [
        *ranges.population("site").isopleths.geometry[2:],
        *ranges.corridors("site").geometry[1:],
    ]:
        assert polygon.bounds[2] <= 700 + 1e-6


def test_classes_come_from_columns_periods_or_a_mapping(ranges):
    by_site = ranges.compare("site")
    assert by_site[["class", "n_animals"]].drop_duplicates().to_numpy().tolist() == [["east", 1], ["west", 2]]
    assert by_site.equals(ranges.compare({"a": "west", "b": "west", "c": "east"}))
    assert ranges.compare("SITE", reference="west")["against"].unique().tolist() == ["west"]
    for by, reference, message in (
        ("x", None, "several classes"),
        ("sex", None, "site"),
        ("site", "north", "east, west"),
    ):
        with pytest.raises(lg.InputError, match=message):
            ranges.compare(by, reference=reference)
    seasonal = lg.home_range(lg.example_fixes(), 95, method="mcp", by="year,season")
    found = seasonal.compare("season").set_index("class")
    assert sorted(found.index) == ["autumn", "spring", "summer", "winter"]
    assert found.loc["winter", ["n_animals", "n_ranges"]].tolist() == [4, 8]


def test_the_example_finds_the_ratio_that_it_was_made_with():
    males = lg.home_range(lg.example_fixes(study="sexes"), 95).compare("sex").iloc[1]
    assert 1 < males["ratio_low"] < 1.8 < males["ratio_high"]


def test_a_comparison_and_a_population_reach_the_folder_and_the_report(tmp_path):
    fixes = lg.example_fixes(study="sexes")
    few = fixes.drop_duplicates("id").groupby("sex").head(4)["id"]
    ranges = lg.home_range(fixes[fixes["id"].isin(few)], 95)
    written = ranges.save(
        tmp_path, compare="sex", population="sex", report=True, format="geojson", fixes=False
    )
    names = {"compare.csv", "compare.png", "population.geojson", "corridors.png", "representation.png"}
    assert names <= {path.name for path in written} and (tmp_path / "population/count/male.tif").exists()
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "inverse Gaussian" in page and "classed the ranges by sex" in page and page.count("<img") == 4
    order = ("areas", "compare", "population", "diagnostics", "models", "overlap", "methods")
    assert sorted(order, key=lambda name: page.index(f'<section id="{name}"')) == list(order)
    ranges.save(tmp_path, rasters=(), overwrite=True)
    assert not (tmp_path / "population").exists()


def test_pooling_points_to_the_population():
    pooled = lg.home_range(lg.example_fixes(), method="mcp", id="none")
    assert [note for note in pooled.notes if "population" in note]


def test_an_animal_without_a_class_is_named_wherever_it_is_left_out(ranges, tmp_path):
    sites, said = {"a": "west", "b": "west", "c": None}, "class of c is blank"
    with pytest.warns(UserWarning, match=said):
        ranges.save(tmp_path, rasters=(), compare=sites, report=True)
    assert all(said in (tmp_path / name).read_text("utf-8") for name in ("account.txt", "report.html"))
    assert [note for note in ranges.population(sites).notes if said in note]


def test_a_population_refuses_what_needs_single_animals(ranges, tmp_path):
    population = ranges.population("site")
    for name in ("compare", "models", "variogram", "area_curve", "candidates"):
        with pytest.raises(lg.InputError, match="single animals"):
            getattr(population, name)()
    assert list(population.population({"a": "one", "b": "two", "c": "two"}).estimates) == ["one", "two"]
    written = {path.name for path in population.save(tmp_path, rasters=(), report=True, overlap=True)}
    assert "overlap.csv" in written and "models.csv" not in written


def test_pooled_fixes_have_no_classes():
    pooled = lg.home_range(table(), crs="local", method="mcp", id="none")
    for ask in (pooled.compare, pooled.population):
        with pytest.raises(lg.InputError, match="pooled"):
            ask()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--compare", "sex"], "no classes by 'sex'"),
        (["--population", "period"], "no classes by 'period'"),
        (["--population", "phase"], "no phases"),
        (["--compare", "x"], "several classes"),
        (["--compare", "site", "--reference", "north"], "east, west"),
    ],
)
def test_the_command_refuses_bad_classes_before_it_estimates(options, message, tmp_path, monkeypatch):
    table().to_csv(tmp_path / "fixes.csv", index=False)
    monkeypatch.setattr("levelset_geo.study.run.run_jobs", None)
    files = [str(tmp_path / "fixes.csv"), "--crs", "local", "-o", str(tmp_path / "out")]
    assert message in str(CliRunner().invoke(commands, ["estimate", *files, *options]).exception)


def test_an_animals_ranges_far_apart_take_no_memory_for_the_ground_between():
    parts = [
        pandas.DataFrame(gaussian(200, (place, place)), columns=["x", "y"]).assign(id="a", stop=name)
        for name, place in (("north", 4e5), ("south", 0))
    ]
    stops = lg.home_range(pandas.concat(parts), crs="local", method="kde", bandwidth=600, by="stop")
    tracemalloc.start()
    area = stops.corridors()["area_km2"].sum()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert area == pytest.approx(stops.summary.query("level == 95")["area_km2"].sum(), rel=0.01)
    assert peak < 60e6


@pytest.mark.parametrize("method", ["longrun", "akde"])
@pytest.mark.filterwarnings("ignore::levelset_geo.errors.OutputWarning")
def test_brief_tracks_do_not_inflate_a_mean(method):
    rng, animals, count = np.random.default_rng(0), 40, 72  # 12 crossings each
    xy = np.vstack([SPREAD * ornstein_uhlenbeck(rng, count, 6) for _ in range(animals)])
    times = np.tile(np.arange(count) * 4, animals).astype("datetime64[h]")
    ranges = lg.home_range(
        xy, 95, id=np.arange(animals).repeat(count), time=times, crs="local", method=method
    )
    assert ranges.compare()["mean_km2"].item() == pytest.approx(-2 * np.pi * np.log(0.05), rel=0.2)


def test_a_population_is_the_same_on_other_processes():
    one, other = (lg.home_range(lg.example_fixes(), method="kde") for _ in range(2))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool, working(executor=pool):
        there = one.population().isopleths
    assert there.geometry.equals(other.population().isopleths.geometry)


def test_the_forest_plot_draws_the_figures_of_the_comparison(tmp_path):
    fixes = lg.example_fixes(study="sexes")
    some = fixes.groupby("sex")["id"].transform(lambda ids: ids.isin(ids.unique()[:3]))
    ranges = lg.home_range(fixes[some].iloc[::4], method="akde")
    table = ranges.compare("sex", reference="male")
    figure = ranges.plot_comparison(tmp_path / "forest.png", by="sex", reference="male")
    assert (tmp_path / "forest.png").read_bytes().startswith(b"\x89PNG")
    for axes, (level, rows) in zip(figure.axes, table.groupby("level"), strict=True):
        means, animals = (
            [each.get_xdata()[0] for each in axes.lines if each.get_marker() == mark] for mark in "Do"
        )
        bars = [each.get_xdata() for each in axes.lines if each.get_linewidth() == 2]
        assert means == pytest.approx(rows["mean_km2"].tolist())
        assert np.array(bars) == pytest.approx(rows[["low_km2", "high_km2"]].to_numpy())
        assert sorted(animals) == pytest.approx(
            sorted(ranges.summary.set_index("level").loc[level, "area_km2"])
        )
    labels = {label.get_text() for label in figure.axes[0].get_yticklabels()}
    assert labels == {*ranges, "male (n = 3)", "female (n = 3)"}
    with pytest.raises(lg.OutputError, match="overwrite"):
        ranges.plot_comparison(tmp_path / "forest.png", by="sex")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["longrun", "mcp"])
def test_the_report_says_why_means_lie_below_the_drawn_areas(method, tmp_path):
    ranges = lg.home_range(lg.example_fixes(study="sexes").iloc[::8], method=method, workers=1)
    ranges.report(tmp_path / "report.html", compare="sex", regress="sex")
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in ("counts here without it", "The comparison took each", "The regression took each"):
        assert (words in page) == (method == "longrun")
