"""What lies under the ranges, and what a map frames."""

import base64
import io
import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import matplotlib
import numpy as np
import pandas
import pyproj
import pytest
import rasterio
import shapely
from click.testing import CliRunner
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.image import imread, imsave
from pages import map_data

import levelset_geo as lg
from levelset_geo.cli.commands import estimate
from levelset_geo.output.backdrop import coasts
from levelset_geo.output.framing import boxes_on, joined, sites_of
from levelset_geo.output.sheets import equal_area_sheet

matplotlib.use("agg")


def table(spread=0.003, **places):
    random, times = np.random.default_rng(0), pandas.date_range("2024-01-01", periods=140, tz="UTC")
    fixes = pandas.concat(
        pandas.DataFrame(random.normal(place, spread, (140, 2)), columns=["lon", "lat"]).assign(
            id=name, time=times
        )
        for name, place in places.items()
    )
    return fixes.assign(lon=(fixes["lon"] + 180) % 360 - 180).reset_index(drop=True)


def colour_at(figure, wkt, lon, lat):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    place = pyproj.Transformer.from_crs(4326, wkt, always_xy=True).transform(lon, lat)
    x, y = figure.axes[0].transData.transform(place)
    return np.asarray(canvas.buffer_rgba())[-int(y), int(x), :3] / 255


def write_quarters(path, bands, dtype):
    """A raster in UTM whose quarters meet at 15 E, 60 N."""
    x, y = pyproj.Transformer.from_crs(4326, 32633, always_xy=True).transform(15, 60)
    values = np.kron(bands, np.ones((1, 50, 50))).astype(dtype)
    transform = rasterio.Affine(100, 0, x - 5000, 0, -100, y + 5000)
    with rasterio.open(path, "w", "GTiff", 100, 100, len(bands), "EPSG:32633", transform, dtype) as raster:
        raster.write(values)
    return path


@pytest.mark.parametrize(
    ("centre", "land", "sea"),
    [((-18, 63), (-18, 64.6), (-18, 61.4)), ((180, 70.2), (-179.3, 71.2), (-179, 69.9))],
    ids=["Iceland", "Wrangel Island"],
)
def test_a_wide_map_has_land_and_sea_in_their_places(centre, land, sea):
    fixes = table(a=centre)
    fixes.loc[:1, "lat"] += np.array([1.8, -1.8])
    ranges = lg.home_range(fixes, 100, method="mcp")
    land, sea = ((lon + 1.2, lat) for lon, lat in (land, sea))  # beside the range
    figure = ranges.plot(coasts=True, fixes=False)
    assert colour_at(figure, ranges.projections["a"], *land) == pytest.approx(to_rgb(coasts.LAND), abs=0.01)
    assert colour_at(figure, ranges.projections["a"], *sea) == pytest.approx(to_rgb(coasts.SEA), abs=0.01)
    assert colour_at(ranges.plot(fixes=False), ranges.projections["a"], *sea).tolist() == [1, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_southern_ocean_stays_sea_whatever_lies_opposite_the_maps_centre(seed):
    lonlat = np.random.default_rng(seed).uniform((-180, -60), (180, -45), (12, 2))
    ranges = lg.home_range(lonlat, 100, crs=4326, method="mcp")
    axes = ranges.plot(coasts=True, fixes=False).axes[0]
    to_plane = pyproj.Transformer.from_crs(4326, ranges.projections["all"], always_xy=True).transform
    land = [shapely.Polygon(ring) for ring in axes.patches[2].get_path().to_polygons()]
    for place, is_land in (((60, -80), True), ((-130, -50), False), ((80, -35), False)):
        assert shapely.contains_xy(land, *to_plane(*place)).any() == is_land


def test_an_image_lies_in_its_place_in_both_maps(tmp_path):
    red_in_north_west = [[[255, 0], [0, 0]], [[0, 0], [0, 0]], [[0, 255], [255, 255]]]
    path = write_quarters(tmp_path / "photo.tif", red_in_north_west, "uint8")
    ranges = lg.home_range(table(a=(15, 60)), 100, method="mcp")
    figure = ranges.plot(context=[path, shapely.Point(15, 60)], fixes=False)
    for lon, lat, strongest in ((14.986, 60.007, 0), (15.014, 60.007, 2), (14.986, 59.994, 2)):
        assert colour_at(figure, ranges.projections["a"], lon, lat).argmax() == strongest

    picture, points = map_data(ranges.explore(context=[path, shapely.Point(15, 60)]).html)["layers"]
    (west, south, east, north), url = picture["images"][0].values()
    image = imread(io.BytesIO(base64.b64decode(url.split(",")[1])))
    rows, columns = (np.flatnonzero(line[:, 0] > 0.5).max() / len(image) for line in (image[:, 5], image[5]))
    assert (west + columns * (east - west), north - rows * (north - south)) == pytest.approx(
        (15, 60), abs=1e-3
    )
    assert np.multiply(points["shapes"][0]["steps"], points["shapes"][0]["step"]) == pytest.approx((15, 60))


def test_the_command_takes_several_layers_and_keeps_them_from_what_is_shared(tmp_path):
    cover = write_quarters(tmp_path / "cover.tif", [[[1, 2], [3, 3]]], "int16")
    relief = write_quarters(tmp_path / "relief.tif", [[[0.5, 2], [3, 9]]], "float32")
    table(a=(15, 60)).to_csv(tmp_path / "fixes.csv", index=False)

    def run(name, *options):
        words = [tmp_path / "fixes.csv", "-o", tmp_path / name, "-m", "mcp", "--rasters", "none", *options]
        assert CliRunner().invoke(estimate, list(map(str, words)), catch_exceptions=False).exit_code == 0
        return map_data((tmp_path / name / "map.html").read_text("utf-8"))

    (legend := tmp_path / "legend.csv").write_text("code,name\n1,wood\n2,meadow\n")
    layers = run("first", "--context", f"Hills={relief}", "--context", f"{cover};names={legend}", "--report")[
        "layers"
    ]
    assert {layer["name"]: list(layer["keys"]) for layer in layers} == {
        "Hills": [],
        "cover": ["wood", "meadow", "cover 3"],
    }
    assert "layers" not in map_data((tmp_path / "first" / "report.html").read_text("utf-8"))
    assert run("again", "--settings", tmp_path / "first")["layers"] == layers
    shared = run("shared", "--context", cover, "--no-fixes")
    assert shared["isPrivate"] and "layers" not in shared


def test_a_table_of_names_may_give_the_classes_their_colours(tmp_path):
    cover = write_quarters(tmp_path / "cover.tif", [[[1, 2], [3, 3]]], "int16")
    (legend := tmp_path / "legend.csv").write_text(
        "code,name,Color\n1,wood,Dark Green\n2,lake,#0000ff\n3,bog,\n"
    )
    ranges = lg.home_range(table(a=(15, 60)), method="mcp")
    ranges.explore(tmp_path / "map.html", context=lg.as_classes(cover, names=legend))
    keys = map_data((tmp_path / "map.html").read_text("utf-8"))["layers"][0]["keys"]
    assert (keys["wood"], keys["lake"]) == ("#006400", "#0000ff") and len(set(keys.values())) == 3
    legend.write_text("code,name,colour\n1,wood,leafy\n")
    with pytest.raises(lg.InputError, match="'leafy' is no colour"):
        ranges.plot(context=lg.as_classes(cover, names=legend))


def test_a_basemap_comes_only_on_request_and_with_its_attribution(ranges):
    assert map_data(ranges.explore().html)["basemap"] is None
    for asked, credit in (
        (True, "OpenTopoMap"),
        ("satellite", "Esri"),
        ("OpenStreetMap.Mapnik", "OpenStreetMap"),
    ):
        basemap = map_data(ranges.explore(basemap=asked).html)["basemap"]
        assert credit in basemap["attribution"] and "{z}" in basemap["url"]


@pytest.fixture
def server():
    """Of tiles that are red east of 15 E and green north of 60 N. It lists the paths that were asked for."""

    class TileServer(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            if not self.path.endswith("?key=secret&kind=map"):
                return self.send_error(403)
            zoom, x, y = map(int, self.path.split(".")[0].split("/")[1:])
            steps = (np.mgrid[:256, :256] + np.reshape([y, x], (2, 1, 1)) * 256 + 0.5) / 128 / 2**zoom - 1
            lon, lat = pyproj.Transformer.from_crs(3857, 4326, always_xy=True).transform(
                steps[1] * 20037508.34, -steps[0] * 20037508.34
            )
            imsave(tile := io.BytesIO(), np.dstack([lon > 15, lat > 60, 0 * lon]), format="png")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(tile.getvalue())

    with ThreadingHTTPServer(("127.0.0.1", 0), TileServer) as server:
        server.asked, server.root = [], f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}.png"
        server.url = server.root + "?key=secret&kind=map"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("lon", "red_side"), [(15, 1), (180, -1)])
def test_the_printed_map_has_a_basemap_in_its_place_with_its_attribution(server, lon, red_side):
    ranges = lg.home_range(table(a=(lon, 60)), 100, method="mcp")
    figure = ranges.plot(basemap=server.url, fixes=False)
    for east, north in itertools.product((-1, 1), repeat=2):
        near_meridian = lon + 0.001 * east, 60 + 0.009 * north
        near_parallel = lon + 0.017 * east, 60 + 0.0004 * north
        for place in (near_meridian, near_parallel):
            red, green, _ = colour_at(figure, ranges.projections["a"], *place) > 0.9
            assert (red, green) == (east == red_side, north == 1)
    assert figure.texts[-1].get_text() == "Basemap: 127.0.0.1"
    assert len(server.asked) == len(set(server.asked)) <= 25


def test_tiles_are_fetched_only_on_request_and_a_failure_writes_nothing(server, tmp_path):
    ranges = lg.home_range(table(a=(15, 60)), 100, method="mcp")
    ranges.explore(basemap=server.url)
    ranges.save(tmp_path / "plain", rasters=[], basemap="tiles/{z}/{x}/{y}.png")
    assert server.asked == []
    ranges.save(tmp_path / "tiled", rasters=[], basemap=server.url, report=True)
    assert server.asked and "127.0.0.1" not in (tmp_path / "tiled/report.html").read_text("utf-8")
    assert (imread(tmp_path / "tiled/map.png") != imread(tmp_path / "plain/map.png")[:1, :1]).any(
        axis=2
    ).mean() > 0.5

    with pytest.raises(lg.InputError, match=r"Cannot fetch the tiles of the basemap from 127\.0\.0\.1\. "):
        ranges.plot(tmp_path / "map.png", basemap=server.root + "?key=wrong")
    assert not (tmp_path / "map.png").exists()
    with pytest.warns(lg.OutputWarning, match="The printed maps have no basemap. Cannot fetch"):
        ranges.save(tmp_path / "offline", rasters=[], basemap=server.root + "?key=wrong")
    assert (tmp_path / "offline/map.png").read_bytes() == (tmp_path / "plain/map.png").read_bytes()
    assert "key=wrong" in (tmp_path / "offline/map.html").read_text("utf-8")
    with pytest.raises(lg.InputError, match="starts with http"):
        ranges.plot(basemap="tiles/{z}/{x}/{y}.png")
    with pytest.raises(lg.InputError, match="near a pole"):
        lg.home_range(table(a=(15, 87)), method="mcp").plot(basemap=server.url)


def test_a_close_panel_beside_a_wide_one_has_the_colour_of_its_land_or_sea():
    fixes = table(inland=(20, 50), ocean=(-30, 40), shore=(-9.5, 38.78), wide=(20, 50))
    fixes.loc[fixes["id"] == "wide", "lat"] += np.linspace(0, 2, 140)
    fixes.loc[fixes["id"] == "shore", "lon"] += np.linspace(-0.04, 0.04, 140)
    figure = lg.home_range(fixes, 100, method="mcp").plot()
    (canvas := FigureCanvasAgg(figure)).draw()
    for axes, tint in zip(figure.axes, (coasts.LAND, coasts.SEA, "white", coasts.LAND), strict=True):
        x, y = axes.transAxes.transform((0.03, 0.8)).astype(int)
        assert np.asarray(canvas.buffer_rgba())[-y, x, :3] / 255 == pytest.approx(to_rgb(tint), abs=0.01)


def test_a_stray_of_the_whole_track_does_not_set_the_view_of_its_season():
    fixes = table(a=(11, 46))
    fixes.loc[:11, "lat"] += 6.6  # a fifth of the winter
    ranges = lg.home_range(fixes, 99, method="kde", bandwidth=150, by="season")
    assert ranges.isopleths.total_bounds[3] > 52
    assert max(np.ptp(axes.get_ylim()) for axes in ranges.plot().axes) < 10_000


def test_among_many_animals_those_of_one_site_look_unlike():
    places = {f"{number}": (number * 7 % 12, 40 + number / 1e3) for number in range(60)}
    groups = map_data(lg.home_range(table(**places), method="mcp").explore().html)["groups"]
    for a, b in itertools.combinations(groups, 2):
        least = 0.15 * (places[a["id"]][0] == places[b["id"]][0])
        assert np.linalg.norm(np.subtract(to_rgb(a["colour"]), to_rgb(b["colour"]))) > least


def test_the_colony_and_excluded_land_are_layers():
    island = shapely.box(15.002, 60, 15.01, 60.01)
    ranges = lg.home_range(
        table(a=(15, 60)), method="kde", exclude=island, central_place=(15, 60), place_radius=50
    )
    land, colony = map_data(ranges.explore().html)["layers"]
    assert (land["name"], colony["name"]) == ("Excluded area", "Central place")
    corners = np.cumsum(np.reshape(land["shapes"][0]["steps"], (-1, 2)), axis=0) * land["shapes"][0]["step"]
    assert shapely.Polygon(corners).bounds == pytest.approx(island.bounds, abs=1e-4)


def test_sites_are_told_by_the_outlines_themselves_as_in_the_qgis_atlas():
    ranges = lg.home_range(table(a=(-57, -19), b=(-57.01, -19), c=(-109, 29)), 100, method="mcp")
    sheet, site = equal_area_sheet(ranges.study.ranges), joined(sites_of(ranges.study.ranges))
    placed = ranges.isopleths.set_index("id").to_crs(
        f"+proj=laea +datum=WGS84 +lon_0={sheet.projection.lon} +lat_0={sheet.projection.lat}"
    )
    bounds = placed.bounds.loc[[range_.group.id for range_ in site.ranges]].to_numpy()
    assert boxes_on(sheet.place, site).reshape(-1, 4) == pytest.approx(bounds, abs=1)


def test_far_sites_get_an_overview_and_a_frame_each():
    ranges = lg.home_range(table(a=(-57, -19), b=(-57.01, -19), c=(-90, 17)), method="mcp")
    overview, north, south = ranges.plot(view="together").axes
    assert [each.texts[0].get_text() for each in (north, south)] == ["Site 1: 1 animal", "Site 2: 2 animals"]
    assert np.ptp(overview.get_xlim()) > 4e6 and np.ptp(south.get_xlim()) < 5000


@pytest.mark.parametrize(("far", "is_framed"), [(10, False), (60, True)])
@pytest.mark.parametrize("by", [None, "season"])
def test_a_far_piece_sets_the_view_only_if_it_holds_many_fixes(far, is_framed, by):
    fixes = table(a=(11, 46))
    fixes.loc[30 : 29 + far, "lat"] += 6.6
    ranges = lg.home_range(fixes, 99, method="kde", bandwidth=150, by=by)
    assert ranges.isopleths.total_bounds[3] > 52
    assert (np.ptp(ranges.plot(view="together").axes[0].get_ylim()) > 700_000) == is_framed
    heights = [each["main"][3] * each["step"] for each in map_data(ranges.explore().html)["groups"]]
    assert (max(heights) > 6) == is_framed


def test_a_stray_piece_does_not_set_the_view_of_a_map_without_coordinates():
    fixes = table(a=(11, 46))
    fixes.loc[30:39, "lat"] += 0.2
    ranges = lg.home_range(fixes, 99, method="kde", bandwidth=150)
    (group,) = map_data(ranges.explore(fixes=False).html)["groups"]
    assert ranges.isopleths.total_bounds[3] > 46.2 and group["main"][3] * group["step"] < 5000


def test_one_animals_seasons_have_their_own_colours():
    figure = lg.home_range(table(a=(11, 46)), 95, method="mcp", by="season").plot(view="together")
    assert [text.get_text() for text in figure.legends[0].texts][:2] in (
        ["spring", "winter"],
        ["winter", "spring"],
    )
    assert len({patch.get_edgecolor() for patch in figure.axes[0].patches[1:]}) == 2


def test_names_neither_pile_up_nor_leave_the_map():
    places = {f"WWW animal {number}": (11 + 0.004 * number, 46) for number in range(15)}
    figure = lg.home_range(table(**places), method="mcp").plot(view="together")
    renderer, axes = FigureCanvasAgg(figure).get_renderer(), figure.axes[0]
    names = [
        shapely.box(*each.get_window_extent(renderer).extents)
        for each in axes.texts
        if "WWW" in each.get_text()
    ]
    assert len(names) > 5 and all(shapely.box(*axes.bbox.extents).contains(name) for name in names)
    assert not any(a.intersects(b) for a, b in itertools.combinations(names, 2))
