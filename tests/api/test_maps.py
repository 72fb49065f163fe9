import subprocess
import sys

import geopandas
import matplotlib
import numpy as np
import pyproj
import pytest
import shapely
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread

import levelset_geo as lg

matplotlib.use("agg")


def test_the_map_has_a_panel_for_each_animal_and_leaves_the_lake_empty(ranges, tmp_path):
    figure = ranges.plot(tmp_path / "map.png", fixes=False)
    assert [axes.texts[0].get_text() for axes in figure.axes] == ["Alva", "Birk"]
    assert [text.get_text() for text in figure.legends[0].texts] == ["50%", "95%"]
    image = imread(tmp_path / "map.png")

    def colour_at(x, y):
        left, up = (figure.axes[0].transData + figure.transFigure.inverted()).transform((x, y))
        return image[int((1 - up) * len(image)), int(left * image.shape[1]), :3].tolist()

    core, whole = ranges.isopleths.geometry[:2]
    in_core, in_rest = (each.buffer(-50).representative_point().coords[0] for each in (core, whole - core))
    assert colour_at(500_000, 6_650_000) == [1, 1, 1]
    assert sum(colour_at(*in_core)) < sum(colour_at(*in_rest)) < 3


def test_the_scale_bar_is_as_long_as_it_says(ranges):
    axes = ranges.plot(animals="Birk").axes[0]
    kilometres = float(axes.texts[-1].get_text().removesuffix(" km"))
    assert np.ptp(axes.lines[-1].get_xdata()) * np.ptp(axes.get_xlim()) == pytest.approx(1000 * kilometres)
    with pytest.raises(lg.InputError, match="Alva, Birk"):
        ranges.plot(animals="Zed")


def test_like_ranges_share_one_scale(ranges):
    first, second = (np.ptp(axes.get_xlim()) for axes in ranges.plot().axes)
    assert first == pytest.approx(second)


@pytest.mark.parametrize(
    ("centre", "crs", "north"),
    [((10, 50), 4326, (0, 1)), ((2e6, 0), 3031, (1, 0)), ((0, 0), 3031, None), ((0, 0), "local", None)],
)
def test_the_arrow_points_north_where_there_is_one_north(centre, crs, north):
    xy = np.random.default_rng(0).normal(centre, 0.01 if crs == 4326 else 1000, (40, 2))
    axes = lg.home_range(xy, crs=crs, method="mcp").plot(fixes=False).axes[0]
    assert ("N" in [text.get_text() for text in axes.texts]) == (north is not None)
    if north:
        tail, tip = axes.lines[0].get_xydata()[:2]
        assert (tip - tail) / np.hypot(*(tip - tail)) == pytest.approx(north, abs=0.01)


def test_the_headings_of_ocean_ranges_stay_over_their_panels(tmp_path):
    xy = np.random.default_rng(0).normal(0, 15, (200, 2))
    figure = lg.home_range(xy, crs=4326, id=np.arange(200) % 10, method="mcp").plot(tmp_path / "map.png")
    renderer = FigureCanvasAgg(figure).get_renderer()
    assert all(axes.texts[1].get_window_extent(renderer).x1 <= axes.bbox.x1 for axes in figure.axes)


def test_a_map_of_too_many_groups_says_that_it_shows_the_first(ranges, monkeypatch):
    monkeypatch.setattr("levelset_geo.output.plots.panels.MOST_PANELS", 1)
    figure = ranges.plot()
    assert len(figure.axes) == 1 and "first 1 of 2" in figure.legends[0].get_title().get_text()


def test_a_pdf_has_no_type_3_font(ranges, tmp_path):
    ranges.plot(tmp_path / "map.pdf")
    assert b"/Type3" not in (tmp_path / "map.pdf").read_bytes()


def test_the_selection_plot_marks_what_was_chosen(fixes, ranges, tmp_path):
    result = lg.home_range(fixes, method="histogram")
    figure = result.plot_selection(tmp_path / "selection.svg", animals="Alva")
    assert round(figure.axes[0].lines[1].get_xdata()[0]) == result.estimates["Alva"].params["resolution"]
    with pytest.raises(lg.InputError, match="nothing to plot"):
        ranges.plot_selection()


def colour_in(path, axes, x, y):
    image = imread(path)
    left, up = (axes.transData + axes.figure.transFigure.inverted()).transform((x, y))
    return image[int((1 - up) * len(image)), int(left * image.shape[1]), :3]


def test_each_panel_gives_its_verdict_and_its_intervals(fixes):
    ranges = lg.home_range(fixes, method="mcp", intervals=True)
    words = "\n".join(text.get_text() for text in ranges.plot(animals="Alva").axes[0].texts)
    row = ranges.summary.iloc[1]
    assert f"95%: {row.area_km2:.3g} km² ({row.low_km2:.3g} to {row.high_km2:.3g})" in words
    assert f"{row.verdict}; observed" in words


def test_animals_are_drawn_together_in_their_true_places(fixes):
    ranges = lg.home_range(fixes.to_crs(4326), 95, method="mcp")
    together, *apart = ranges.plot(view="both").axes
    drawn = [shapely.Polygon(patch.get_path().vertices) for patch in together.patches[1:]]
    true = ranges.isopleths.to_crs(fixes.crs).geometry
    assert len(apart) == 2 and {"Alva", "Birk"} <= {text.get_text() for text in together.texts}
    assert (drawn[0] & drawn[1]).area == pytest.approx((true[0] & true[1]).area, rel=0.01)
    seasons = lg.home_range(fixes, method="mcp", by="season").plot(view="together").axes
    assert [axes.texts[0].get_text() for axes in seasons] == ["spring", "summer", "autumn", "winter"]


def test_excluded_ground_and_a_context_layer_in_another_crs_are_drawn_in_place(fixes, tmp_path):
    support = shapely.box(490_000, 6_640_000, 510_000, 6_660_000) - shapely.Point(500_000, 6_650_000).buffer(
        500
    )
    spot = shapely.Point(497_000, 6_652_800)
    geopandas.GeoSeries([spot.buffer(150)], crs=fixes.crs).to_crs(4326).to_file(tmp_path / "pond.gpkg")
    ranges = lg.home_range(fixes, 50, method="kde", support=support)
    figure = ranges.plot(tmp_path / "map.png", animals="Alva", fixes=False)
    assert colour_in(tmp_path / "map.png", figure.axes[0], 500_000, 6_650_000) == pytest.approx(
        0.87, abs=0.03
    )

    ranges = lg.home_range(fixes, method="mcp")
    axes = ranges.plot(tmp_path / "pond.png", view="together", context=tmp_path / "pond.gpkg").axes[0]
    assert shapely.Polygon(axes.patches[1].get_path().vertices).centroid.distance(spot) < 1
    with pytest.raises(lg.InputError, match="Cannot read"):
        ranges.plot(context=tmp_path / "absent.shp")


def test_coordinates_mark_their_true_places(fixes):
    ranges = lg.home_range(fixes.to_crs(4326), method="mcp")
    axes = ranges.plot(animals="Alva", coordinates=True).axes[0]
    edge = [(x, axes.get_ylim()[0]) for x in axes.get_xticks()]
    lon, _ = pyproj.Transformer.from_crs(ranges.projections["Alva"], 4326, always_xy=True).transform(
        *np.transpose(edge)
    )
    assert len(edge) > 1
    assert [float(text.get_text().removesuffix("°E")) for text in axes.get_xticklabels()] == pytest.approx(
        lon, abs=1e-5
    )


def test_ranges_are_drawn_on_the_users_axes_in_the_fixes_crs(fixes):
    ranges = lg.home_range(fixes.to_crs(4326), method="mcp")
    _, axes = pyplot.subplots()
    before = pyplot.get_fignums()
    assert ranges.plot(ax=axes) is axes and pyplot.get_fignums() == before
    assert axes.dataLim.extents == pytest.approx(ranges.isopleths.total_bounds)
    assert axes.get_aspect() == pytest.approx(2, rel=0.01)  # at 60 degrees north


NOTEBOOK = """
from IPython.core.interactiveshell import InteractiveShell
shell, shown = InteractiveShell.instance(), []
shell.enable_gui = lambda gui=None: None
shell.display_formatter.active_types = shell.display_formatter.format_types
shell.display_pub.publish = lambda data, *_, **__: shown.append(data)
shell.displayhook.write_format_data = lambda data, *_: shown.append(data)
shell.run_cell("%matplotlib inline")
shell.run_cell("import levelset_geo as lg; r = lg.home_range(lg.example_fixes()[::40], method='mcp')")
for cell in ("r.plot()", "figure = r.plot()", "r.plot('map.png')", "r"):
    shown.clear()
    shell.run_cell(cell).raise_error()
    kind = "text/html" if cell == "r" else "image/png"
    assert sum(kind in data for data in shown) == 1, cell
"""


def test_a_notebook_shows_a_plot_once(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    subprocess.run([sys.executable, "-c", NOTEBOOK], cwd=tmp_path, check=True)


def test_a_result_shows_as_a_table_whose_names_stay_text(fixes):
    shown = lg.home_range(fixes.replace({"id": {"Alva": "<b>"}}), method="mcp")._repr_html_()
    assert "<td>&lt;b&gt;</td>" in shown and "<th>area_km2</th>" in shown and "rows read" in shown


def test_an_empty_table_of_candidates_says_why(fixes):
    with pytest.warns(UserWarning, match="No parameter was chosen among candidates"):
        assert lg.home_range(fixes, method="kde").candidates().empty


@pytest.mark.parametrize("dims", [("y", "x"), ("lat", "lon")])
def test_habitat_takes_a_data_array(fixes, dims):
    xarray = pytest.importorskip("xarray")
    ranges = lg.home_range(fixes, method="mcp")
    crs, x, y = (fixes.crs, 500_000, 6_650_000) if "x" in dims else (4326, 15, 60)
    steps = (np.arange(100) - 49.5) * (200 if "x" in dims else 0.004)
    classes = np.where(steps[:, None] < 0, 1, 2) + 0 * steps  # west and east, with x as the first dimension
    attributes = {"flag_values": [1, 2], "flag_meanings": "west east"}
    array = xarray.DataArray(classes, {dims[1]: x + steps, dims[0]: y + steps}, attrs=attributes)
    halves = [shapely.box(x + side * steps[-1], y + steps[0], x, y + steps[-1]) for side in (-1, 1)]
    layer = geopandas.GeoDataFrame({"side": ["west", "east"]}, geometry=halves, crs=crs)
    found, expected = (ranges.habitat(each).set_index(["id", "level", "class"]) for each in (array, layer))
    assert found["area_pct"].to_dict() == pytest.approx(expected["area_pct"].to_dict(), abs=0.5)
