import geopandas
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from studies import study_of

from levelset_geo import InputError
from levelset_geo.core.surfaces.scatter import over_polygon
from levelset_geo.io.projections import describe_crs
from levelset_geo.io.user_maps import open_habitat
from levelset_geo.methods import METHODS
from levelset_geo.study.analyses.habitat import NO_DATA, OUTSIDE, TILE, ClassPolygons, ClassRaster, habitat
from levelset_geo.study.fixes import Fixes
from levelset_geo.study.geo.crs import LOCAL, LONLAT
from levelset_geo.study.geo.equal_area import EqualArea

XY = np.random.default_rng(1).normal(size=(400, 2)) * 1000
FIELDS = {"wood": shapely.box(-9e3, -9e3, 0, 9e3), "marsh": shapely.box(0, -9e3, 9e3, 500)}


def one_animal(xy=XY, crs=LOCAL, method="mcp", levels=(50, 95), **params):
    fixes = Fixes(xy, np.array(["a"] * len(xy)))
    return study_of(fixes, crs, method=method, **params, levels=levels)


def column(rows, name, level=95):
    return {row["class"]: row[name] for row in rows if row["level"] == level}


def exact_shares(polygon):
    shares = {name: 100 * (polygon & field).area / polygon.area for name, field in FIELDS.items()}
    return shares | {OUTSIDE: 100 - sum(shares.values())}


@given(st.integers(0, 1000))
def test_a_lattice_fills_scattered_parts_in_proportion(seed):
    rng = np.random.default_rng(seed)
    centres = shapely.points(rng.uniform(0, 1e6, (4, 2)))
    rings = shapely.buffer(centres, rng.uniform(5, 20, 4)) - shapely.buffer(centres, 3)
    points = over_polygon(shapely.MultiPolygon(list(rings)), 20_000)
    counts = [shapely.intersects_xy(ring.buffer(1e-6), *points.T).sum() for ring in rings]
    assert sum(counts) == len(points)
    assert np.divide(counts, 20_000) == pytest.approx(
        shapely.area(rings) / shapely.area(rings).sum(), abs=0.002
    )


@pytest.mark.parametrize("method", METHODS)
def test_shares_by_area_equal_the_intersections(method):
    study = one_animal(method=method)
    (range_,) = study.ranges
    rows = habitat(study, ClassPolygons(np.array(list(FIELDS.values())), list(FIELDS)))
    for level, polygon in ((outline.level, outline.polygon) for outline in range_.outlines):
        assert column(rows, "area_pct", level) == pytest.approx(exact_shares(polygon), abs=0.1)
        assert sum(column(rows, "area_km2", level).values()) == pytest.approx(polygon.area / 1e6)
        assert sum(column(rows, "use_pct", level).values()) == pytest.approx(100)
        inside = shapely.intersects_xy(polygon, *XY.T)
        assert column(rows, "n_fixes", level)["wood"] == (inside & (XY[:, 0] < 0)).sum()


def test_share_by_use_is_the_integral_of_the_density():
    layer = ClassPolygons(
        np.array([shapely.box(-9e3, -9e3, 9e3, 9e3), shapely.box(-300, -9e3, 300, 9e3)]), [1, 2.0]
    )
    rows = habitat(one_animal(method="kde", bandwidth=400, levels=99.9), layer)
    strip = np.mean(stats.norm.cdf(300, XY[:, 0], 400) - stats.norm.cdf(-300, XY[:, 0], 400))
    assert column(rows, "use_pct", 99.9) == pytest.approx({"1": 100 - 100 * strip, "2": 100 * strip}, abs=0.2)


def test_a_den_keeps_its_use():
    study = one_animal(np.vstack([XY, np.tile([200.0, 100.0], (400, 1))]), method="locoh")
    rows = habitat(study, ClassPolygons(np.array([shapely.Point(200, 100).buffer(150)]), ["den"]))
    assert column(rows, "use_pct")["den"] == pytest.approx(100 * 0.5 / 0.95, abs=5)
    assert column(rows, "area_pct")["den"] < 1


def test_a_world_raster_from_0_to_360_is_read_in_small_windows():
    lonlat = np.column_stack(pyproj.Proj(proj="laea", lon_0=180, lat_0=0)(*XY.T, inverse=True))
    sizes = []

    def read(rows, columns):
        east = np.mgrid[rows, columns][1] >= 1_800_000
        sizes.append(east.size)
        return east

    world = (0, 1e-4, 0, 90, 0, -1e-4)
    layer = ClassRaster((1_800_000, 3_600_000), world, read, None, True, {0: "Asia", 1: "America"})
    shares = column(habitat(one_animal(lonlat, LONLAT), layer), "area_pct")
    west = exact_shares(one_animal().ranges[0].outlines[1].polygon)["wood"]
    assert shares == pytest.approx({"Asia": west, "America": 100 - west}, abs=0.1)
    assert max(sizes) <= TILE**2
    assert len(sizes) <= 4


def test_files_in_another_crs(tmp_path):
    utm, origin = pyproj.CRS(32632), np.array([500_000, 5_000_000])
    cells = np.full((180, 180), 255, dtype="uint8")
    cells[:, :90], cells[85:, 90:] = 1, 2
    corner = rasterio.Affine(100, 0, origin[0] - 9e3, 0, -100, origin[1] + 9e3)
    with rasterio.open(tmp_path / "cover.tif", "w", "GTiff", 180, 180, 1, utm, corner, "uint8", 255) as file:
        file.write(cells, 1)
    shapes = geopandas.GeoSeries(list(FIELDS.values()), crs=utm).translate(*origin).segmentize(100)
    frame = geopandas.GeoDataFrame({"Cover": list(FIELDS), "plot": [1, 2]}, geometry=shapes.to_crs(3035))
    frame.to_file(tmp_path / "cover.gpkg")

    crs = pyproj.CRS(4326)
    study = one_animal(describe_crs(utm).lonlat(XY + origin), LONLAT)
    expected = exact_shares(one_animal().ranges[0].outlines[1].polygon)
    for name, options, rest in (
        ("cover.tif", {"names": {1: "wood", 2: "marsh"}}, NO_DATA),
        ("cover.gpkg", {"column": "cover"}, OUTSIDE),
    ):
        own = {rest if key == OUTSIDE else key: share for key, share in expected.items()}
        with open_habitat(tmp_path / name, crs, **options) as layer:
            assert column(habitat(study, layer), "area_pct") == pytest.approx(own, abs=0.1)

    (tmp_path / "notes.txt").write_text("not a map")
    for source, own, message in [
        (frame, crs, "Cover, plot"),
        (tmp_path / "notes.txt", crs, "Cannot read"),
        (tmp_path / "missing.tif", crs, "no habitat file"),
        (tmp_path / "cover.tif", None, "give both"),
    ]:
        with pytest.raises(InputError, match=message), open_habitat(source, own):
            pass


def test_layers_that_say_nothing_are_refused():
    def heights(rows, columns):
        return np.random.default_rng(0).random(np.mgrid[rows, columns][0].shape)

    for layer, message in [
        (ClassPolygons(np.array([shapely.box(1e6, 0, 2e6, 1)]), ["far"]), "no data inside"),
        (ClassPolygons(np.array([shapely.Point(0, 0), None]), ["well", ""]), "no polygons"),
        (ClassRaster((200, 200), (-1e4, 100, 0, 1e4, 0, -100), heights), "reclassify"),
    ]:
        with pytest.raises(InputError, match=message):
            habitat(one_animal(), layer)


def test_a_nest_in_a_vast_range_keeps_its_side_of_a_boundary():
    rng = np.random.default_rng(0)
    xy = np.vstack([rng.normal(0, 15, (300, 2)), rng.uniform(0, 6e4, (100, 2))])
    study = one_animal(EqualArea(10.0, 60.0).inverse(xy), LONLAT, method="locoh", k=12)
    sides = np.array([shapely.box(0, 50, 10, 70), shapely.box(10, 50, 20, 70)])
    rows, core = habitat(study, ClassPolygons(sides, ["west", "east"], None, True)), study.rows[0]["geometry"]
    west = 100 * (core & sides[0]).area / core.area
    assert column(rows, "area_pct", 50)["west"] == pytest.approx(west, abs=0.3)
