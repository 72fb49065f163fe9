"""Studies with heights: reading them, limits from rasters, and every result."""

import math

import geopandas
import numpy as np
import pandas
import pytest
import rasterio
import shapely

import levelset_geo as lg
from levelset_geo.cli import main
from levelset_geo.output.theme import animal_colour

UTM, CENTRE = "EPSG:32633", np.array([500_000, 5_000_000])


def boxes(n=1500, **animals):
    """Each animal uses a box of 1 km by 1 km by 100 m evenly, from its own corner."""
    rng = np.random.default_rng(0)
    xyz = np.vstack([rng.uniform(0, [1000, 1000, 100], (n, 3)) + corner for corner in animals.values()])
    columns = {"id": np.repeat(list(animals), n), "alt": xyz[:, 2]}
    return geopandas.GeoDataFrame(columns, geometry=shapely.points(xyz[:, :2] + CENTRE), crs=UTM)


@pytest.fixture(scope="module")
def pair():
    fixes = boxes(a=(0, 0, 0), b=(500, 0, 50)).to_crs(4326)
    return lg.home_range(fixes, (50, 100), z="alt", floor=0, smoothing=4)


@pytest.fixture
def slope(tmp_path):
    """Ground that rises eastwards by a tenth, from 300 m at the centre."""
    east = 10 * (np.arange(400) + 0.5) - 1500
    place = rasterio.Affine(10, 0, CENTRE[0] - 1500, 0, -10, CENTRE[1] + 2500)
    with rasterio.open(tmp_path / "ground.tif", "w", "GTiff", 400, 400, 1, UTM, place, "float32") as file:
        file.write(np.tile(300 + east / 10, (400, 1)), 1)
    return tmp_path / "ground.tif"


def test_volume_takes_the_place_of_area(pair):
    assert "area_km2" not in pair.isopleths
    whole = pair.isopleths.query("level == 100")
    assert whole["volume_km3"].tolist() == pytest.approx([0.1, 0.1], rel=0.15)
    assert whole["z_max"].tolist() == pytest.approx([100, 150], abs=8)
    assert whole.to_crs(UTM).area.tolist() == pytest.approx((whole["foot_km2"] * 1e6).tolist(), rel=0.01)


def test_slices_and_bands(pair):
    cuts = pair.slices([25, 125]).query("level == 100").set_index(["id", "z"])
    assert cuts["area_km2"].tolist() == pytest.approx([1, 0, 0, 1], abs=0.15)
    assert cuts.geometry.isna().tolist() == [False, True, True, False]
    farm = geopandas.GeoSeries([shapely.box(*CENTRE, *np.add(CENTRE, [750, 400]))], crs=UTM)
    shares = pair.band(30, 70, farm)
    for column in ("use_pct", "fixes_pct"):
        assert shares[column].tolist() == pytest.approx([12, 2], abs=1.5)
    assert shares["over_pct"].tolist() == pytest.approx([30, 10], abs=2.5)


def test_overlap_of_two_boxes(pair):
    row = pair.overlap().query("level == 100").iloc[0]
    assert row["shared_km3"] == pytest.approx(0.025, rel=0.25)
    assert row[["hr", "phr", "vi", "ba"]].tolist() == pytest.approx([0.25] * 4, abs=0.05)


@pytest.mark.parametrize("sizes", [{}, {"cell_size": 300, "thickness": 25}])
def test_a_geotiff_has_a_band_for_each_layer(pair, tmp_path, sizes):
    with rasterio.open(pair.to_geotiff(tmp_path, **sizes)[1]) as file:
        thickness, first = float(file.tags()["thickness"]), float(file.tags()["z_first"])
        by_band = file.read().sum(axis=(1, 2), dtype=float) * math.prod(file.res) * thickness
        assert file.descriptions[0] == f"height {first:g} to {first + thickness:g} m"
    assert by_band.sum() == pytest.approx(1)
    assert by_band @ (first + thickness * (np.arange(len(by_band)) + 0.5)) == pytest.approx(100, abs=3)


def test_a_figure_of_many_groups_shows_the_first_and_says_so(pair, monkeypatch, tmp_path):
    monkeypatch.setattr("levelset_geo.output.plots.side_views.MOST_GROUPS", 1)
    figure = pair.plot(tmp_path / "map.png")
    assert len(figure.axes) == 2
    assert figure.get_suptitle() == "The first 1 of 2 groups are shown."


def test_two_animals_whose_names_give_one_colour_differ_in_the_side_views(tmp_path):
    assert animal_colour("A1") == animal_colour("A01")
    ranges = lg.home_range(boxes(200, A1=(0, 0, 0), A01=(500, 0, 0)), 95, z="alt", smoothing=4)
    first, _, second, _ = (axes.patches[0].get_facecolor() for axes in ranges.plot(tmp_path / "map.png").axes)
    assert math.dist(first, second) > 0.3


def test_the_folder(pair, tmp_path):
    names = {path.name for path in pair.save(tmp_path, crs=UTM, slices=[60], band=(0, 9), report=True)}
    assert {"surfaces.gpkg", "slices.gpkg", "band.csv", "map.png", "density"} <= names
    solid = geopandas.read_file(tmp_path / "surfaces.gpkg", layer=0).iloc[1]
    corners = shapely.get_coordinates(solid.geometry, include_z=True).reshape(-1, 4, 3)[:, :3] - [*CENTRE, 0]
    assert np.linalg.det(corners).sum() / 6e9 == pytest.approx(solid["volume_km3"], rel=0.03)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Volume (km³)" in page
    assert "a floor at 0 m" in page


def test_heights_above_the_ground_and_a_raster_floor(slope):
    fixes = boxes(a=(0, 0, 0))
    fixes["alt"] += 300 + (fixes.geometry.x - CENTRE[0]) / 10
    options = {"z": "alt", "levels": 95, "method": "kde"}
    relative = lg.home_range(fixes.to_crs(4326), elevation=slope, floor=0, **options)
    assert relative.isopleths["z_min"][0] == 0
    assert relative.band(0, 50)["fixes_pct"][0] == pytest.approx(50, abs=3)
    for volumes in (relative, lg.home_range(fixes, floor=slope, **options)):
        x, _, z = shapely.get_coordinates(volumes.surfaces.to_crs(UTM).geometry, include_z=True).T
        assert (z - 300 - (x - CENTRE[0]) / 10).min() == pytest.approx(0, abs=1)


def test_the_geotiff_has_no_use_under_a_raster_floor(slope, tmp_path):
    fixes = boxes(300, a=(0, 0, 0))
    fixes["alt"] += 300 + (fixes.geometry.x - CENTRE[0]) / 10
    (path,) = lg.home_range(fixes, z="alt", floor=slope, method="histogram").to_geotiff(tmp_path, thickness=2)
    with rasterio.open(path) as file:
        values = file.read()
        row, column = np.nonzero(values.any(axis=0))
        lowest = (values != 0).argmax(axis=0)[row, column]
        places = geopandas.GeoSeries.from_xy(*file.xy(row, column), crs=file.crs).to_crs(UTM)
        tops = float(file.tags()["z_first"]) + 2 * (lowest + 1)
        assert values.sum() * 2 * file.res[0] ** 2 == pytest.approx(1, rel=1e-4)
    assert (tops - 300 - (places.x - CENTRE[0]) / 10).min() > -0.6  # half a cell of the ground's raster


@pytest.mark.parametrize(
    ("heading", "named", "written"),
    [
        ("HEIGHT,N,9,2", "height", lambda metres: f"{metres:.3f}".replace(".", ",")),
        ("alt", "alt", "{:,.3f} m".format),
        ("Altitude (ft)", "altitude_ft", lambda metres: metres / 0.3048),
    ],
)
def test_heights_are_read_as_tags_write_them(heading, named, written):
    fixes = boxes(200, a=(0, 0, 950))
    expected = lg.home_range(fixes, z="alt", method="kde").summary[["n_fixes", "z_min", "z_max"]]
    fixes[heading] = fixes.pop("alt").map(written)
    found = lg.home_range(fixes, z=named, method="kde").summary[expected.columns]
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_depths_count_downwards():
    fixes = boxes(400, a=(0, 0, 0)).rename(columns={"alt": "Depth"})
    volumes = lg.home_range(fixes, 95, z="depth", ceiling=0, floor=100, method="histogram")
    assert volumes.isopleths[["z_min", "z_max"]].iloc[0].tolist() == pytest.approx([0, 100], abs=1e-3)
    assert volumes.band(0, 20)["fixes_pct"][0] == pytest.approx(100 * (fixes["Depth"] <= 20).mean())
    assert shapely.get_coordinates(volumes.surfaces.geometry, include_z=True)[:, 2].max() <= 0


def test_the_points_own_z_is_used_only_when_asked(tmp_path):
    flat = boxes(200, a=(0, 0, 5))
    points = flat[["id"]].set_geometry(flat.force_3d(flat["alt"].to_numpy()))
    points.to_file(tmp_path / "fixes.gpkg")
    assert "area_km2" in lg.home_range(points, method="kde").isopleths
    expected = lg.home_range(flat, z="alt", method="kde").isopleths["volume_km3"].tolist()
    array = shapely.get_coordinates(points.geometry, include_z=True)
    for source, more in ((points, {}), (tmp_path / "fixes.gpkg", {}), (array, {"crs": UTM})):
        found = lg.home_range(source, z="geometry", method="kde", **more)
        assert found.isopleths["volume_km3"].tolist() == expected


def test_fixes_without_a_height_are_counted():
    fixes = boxes(100, a=(0, 0, 0), b=(0, 0, 0))
    fixes["alt"] = fixes["alt"].map(lambda height: f"{height:.1f}".replace(".", ","))
    fixes.loc[:2, "alt"], fixes.loc[100:, "alt"] = ["", "-99999,99", "n/a"], None
    with pytest.warns(UserWarning, match="Too few fixes with a height"):
        volumes = lg.home_range(fixes, z="alt", method="kde")
    assert volumes.isopleths["n_fixes"][0] == 97
    assert "103 no height" in volumes.account.summary


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"z": "height"}, "no column 'height'.*alt"),
        ({"z": "geometry"}, "no Z"),
        ({"z": "id"}, "holds no heights"),
        ({"z": np.zeros(50)}, "Every height"),
        ({"floor": 0}, "needs heights"),
        ({"z": "alt", "method": "mcp"}, "only in the plane"),
        ({"z": "alt", "intervals": True}, "only in the plane"),
        ({"z": "alt", "floor": "absent.tif"}, "metres or a raster"),
        ({"z": "alt", "floor": 9, "ceiling": 3}, "must lie below"),
        ({"z": "alt", "ceiling": -5}, "above the ceiling"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(lg.InputError, match=words):
        lg.home_range(boxes(50, a=(0, 0, 0)), **options)


def test_the_planes_analyses_are_absent_or_refused(pair, tmp_path):
    assert not {"area_curve", "compare", "population", "to_xarray", "habitat"} & {*dir(pair)}
    with pytest.raises(lg.InputError, match="only in the plane"):
        pair.save(tmp_path, compare="all")
    with pytest.raises(lg.InputError, match="no keyword 'like'"):
        pair.save(tmp_path, like="grid.tif")
    with pytest.raises(lg.InputError, match="needs heights"):
        lg.home_range(boxes(50, a=(0, 0, 0)), method="mcp").save(tmp_path, slices=[1])
    assert list(pair[next(iter(pair))]) == list(pair)[:1]


def test_the_command(tmp_path, slope, capsys):
    boxes(a=(0, 0, 450)).to_file(fixes := tmp_path / "fixes.gpkg")
    geopandas.GeoSeries([shapely.box(*CENTRE, *(CENTRE + 500))], crs=UTM).to_file(
        farm := tmp_path / "farm.gpkg"
    )
    options = f"--z alt --elevation {slope} --floor -5 --band -5 900 --band-area {farm}"
    with pytest.raises(SystemExit):
        main(["estimate", str(fixes), "-o", str(tmp_path / "out"), *options.split()])
    assert "95% km3" in capsys.readouterr().out
    assert pandas.read_csv(tmp_path / "out" / "band.csv")["use_pct"][0] == pytest.approx(25, abs=3)
