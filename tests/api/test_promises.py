"""Valid, nested, repeatable ranges with true areas, wherever the fixes are."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import shapely

import levelset_geo as lg
from levelset_geo.core.estimators import mcp
from levelset_geo.datasets import simulate
from levelset_geo.methods import METHODS

CLOUD = np.random.default_rng(0).normal(0, 2000, (200, 2))


def cloud_at(lon, lat):
    plane = f"+proj=laea +lon_0={lon} +lat_0={lat} +datum=WGS84"
    return gpd.GeoSeries.from_xy(*CLOUD.T, crs=plane).to_crs(4326)


def geodesic_km2(isopleths):
    geod = pyproj.Geod(ellps="WGS84")
    return [-geod.geometry_area_perimeter(each)[0] / 1e6 for each in isopleths.to_crs(4326).normalize()]


def assert_valid_and_nested(isopleths):
    assert isopleths.is_valid.all() and set(isopleths.geom_type) == {"MultiPolygon"}
    for _, rows in isopleths.groupby("id"):
        assert all(outer.covers(inner) for inner, outer in pairwise(rows.geometry))


@pytest.mark.parametrize("method", METHODS)
def test_isopleths_are_valid_nested_and_measured_in_the_fixes_crs(fixes, method):
    lonlat = fixes.to_crs(4326)
    isopleths = lg.home_range(lonlat, (30, 50, 90, 95), method=method).isopleths
    columns = "id level coverage area_km2 threshold n_fixes weights method form range verdict start end"
    assert [name for name in isopleths if name not in ("low_km2", "high_km2")] == [
        *columns.split(),
        "params",
        "geometry",
    ]
    assert isopleths.crs == lonlat.crs
    assert_valid_and_nested(isopleths)
    assert geodesic_km2(isopleths) == pytest.approx(isopleths["area_km2"].tolist(), rel=1e-5)
    for row in isopleths.itertuples():
        own = lonlat[lonlat["id"] == row.id]
        assert row.n_fixes == len(own)
        assert row.coverage == pytest.approx(100 * own.intersects(row.geometry).mean(), abs=0.21)


@pytest.mark.parametrize("method", METHODS)
def test_in_a_projected_crs_the_polygons_are_the_estimates_own(fixes, method):
    result = lg.home_range(fixes, (30, 50, 90, 95), method=method)
    assert_valid_and_nested(result.isopleths)
    assert (result.isopleths.area / 1e6).tolist() == pytest.approx(
        result.isopleths["area_km2"].tolist(), rel=1e-8
    )


@pytest.mark.parametrize("method", METHODS)
def test_row_order_and_threads_change_nothing(fixes, method):
    lonlat = fixes.to_crs(4326)
    one = lg.home_range(lonlat, method=method, workers=1).isopleths
    other = lg.home_range(lonlat.sample(frac=1, random_state=1), method=method, workers=4).isopleths
    pd.testing.assert_frame_equal(one.to_wkb(), other.to_wkb(), check_exact=True)


@pytest.mark.parametrize("method", METHODS)
def test_params_passed_back_give_the_same_range(fixes, method):
    alva = fixes[fixes["id"] == "Alva"]
    first = lg.home_range(alva, method=method).isopleths
    again = lg.home_range(alva, method=method, **json.loads(first["params"][0])).isopleths
    assert again["area_km2"].tolist() == pytest.approx(first["area_km2"].tolist(), rel=1e-9)


def test_any_executor_gives_the_same_ranges_and_they_pickle(fixes, ranges):
    with ThreadPoolExecutor(2) as executor:
        sent = lg.home_range(fixes, method="locoh", k=20, executor=executor)
    assert pickle.loads(pickle.dumps(sent)).isopleths.to_wkb().equals(ranges.isopleths.to_wkb())


@pytest.mark.parametrize(
    ("lon", "lat", "crs", "as_it_is"),
    [
        (15, 60, 32633, True),  # UTM
        (-74, 41, 2263, True),  # US survey feet
        (-2, 53, 27700, True),  # a national grid on another datum
        (15, 60, 4326, False),
        (-100, 40, 4267, False),  # NAD27
        (2, 47, 4807, False),  # grads from Paris
        (15, 60, 3857, False),
        (15, 0, 3857, False),
        (40, 20, 32633, False),  # UTM, far from its zone
        (100, 60, "ESRI:54009", False),  # equal in area but not in length
        (180, 52, 4326, False),
        (180, 52, 3857, False),
        (180, 52, 3832, False),  # Mercator centred on the Pacific
        (180, 52, 32660, True),
        (0, 90, 4326, False),
        (0, -90, 3031, False),
    ],
)
def test_areas_are_true_in_any_crs(lon, lat, crs, as_it_is, tmp_path):
    points = cloud_at(lon, lat).to_crs(crs)
    result = lg.home_range(points, (50, 100), method="mcp")
    isopleths, true_km2 = result.isopleths, shapely.MultiPoint(CLOUD).convex_hull.area / 1e6
    assert isopleths.crs == points.crs
    assert_valid_and_nested(isopleths)
    assert points.intersects(isopleths.geometry[1]).all()
    assert isopleths["area_km2"][1] == pytest.approx(true_km2, rel=0.01 if as_it_is else 1e-4)
    if as_it_is:
        unit = points.crs.axis_info[0].unit_conversion_factor
        assert isopleths["area_km2"][1] == pytest.approx(points.union_all().convex_hull.area * unit**2 / 1e6)

    in_lonlat = gpd.read_file(result.to_file(tmp_path / "ranges.geojson")).sort_values("level")
    assert_valid_and_nested(in_lonlat)
    assert geodesic_km2(in_lonlat)[1] == pytest.approx(true_km2, rel=1e-3)

    with rasterio.open(result.to_geotiff(tmp_path)[0]) as raster:
        assert pyproj.CRS(raster.crs).axis_info[0].unit_name == "metre"
        assert raster.read(1).sum() * raster.res[0] ** 2 == pytest.approx(1, abs=1e-5)
        x, y = raster.xy(*np.indices(raster.shape).reshape(2, -1))
        centre = [np.average(values, weights=raster.read(1).ravel()) for values in (x, y)]
        assert np.hypot(*(points.to_crs(raster.crs).get_coordinates().mean() - centre)) < 300


def test_longitudes_from_0_to_360_give_the_same_range():
    lonlat = cloud_at(180, -40).get_coordinates().to_numpy()
    plain, turned = (
        lg.home_range(xy, method="kde").isopleths for xy in (lonlat, lonlat + (lonlat < -90) * 360)
    )
    assert turned["area_km2"].tolist() == pytest.approx(plain["area_km2"].tolist(), rel=1e-4)
    assert turned.total_bounds[[0, 2]].tolist() == [-180, 180]
    assert_valid_and_nested(turned)


def test_metres_without_a_crs_are_refused_unless_declared_local():
    with pytest.raises(lg.InputError, match=r"(?i)crs"):
        lg.home_range(CLOUD, method="mcp")
    isopleths = lg.home_range(CLOUD, 100, method="mcp", crs="local").isopleths
    assert isopleths.crs is None and isopleths.geometry[0].equals(shapely.MultiPoint(CLOUD).convex_hull)


def test_a_bad_group_stops_no_other_and_every_row_is_counted(fixes):
    birk = fixes[fixes["id"] == "Birk"]
    few, still = birk[:3].assign(id="few"), birk[:9].assign(id="still", geometry=birk.geometry.iloc[0])
    rows = pd.concat(
        [birk, few, still.set_crs(birk.crs, allow_override=True), birk[:2], birk[:4]], ignore_index=True
    )
    rows.loc[len(rows) - 4 :, "geometry"] = None
    rows["visible"] = rows.index != 10
    with pytest.warns(UserWarning, match="2 skipped"):
        result = lg.home_range(rows, 95, method="mcp", flagged="visible=False")
    assert result.isopleths[["id", "n_fixes"]].values.tolist() == [["Birk", len(birk) - 1]]
    assert result.skipped["id"].tolist() == ["few", "still"]
    assert "Too few" in result.skipped["reason"][0] and "one spot" in result.skipped["reason"][1]
    assert result.account.left_out == {"no position": 4, "flagged": 1, "repeat": 2, "group skipped": 12}
    assert (result.account.read, result.account.used) == (len(rows), len(birk) - 1)


@pytest.mark.parametrize("crs", [32633, 4326, 3857])
@pytest.mark.parametrize("form", ["polygon", "layer", "file"])
def test_no_range_leaves_a_support_given_in_any_form(fixes, crs, form, tmp_path):
    study = simulate()
    land = gpd.GeoSeries([study.land], crs=study.epsg).segmentize(100)
    land.to_crs(4326).to_file(tmp_path / "land.gpkg")
    support = {"polygon": land.to_crs(crs)[0], "layer": land.to_crs(3035), "file": tmp_path / "land.gpkg"}
    result = lg.home_range(fixes.to_crs(crs), 95, method="kde", support=support[form])
    polygons = result.isopleths.to_crs(study.epsg)
    assert polygons.within(study.land.buffer(0.05)).all()
    assert polygons.distance(study.lake)[0] < 0.05 and polygons.distance(study.fence)[1] < 0.05


@pytest.mark.parametrize(
    ("lon", "lat", "crs"), [(180, 52, 4326), (180, 52, 3857), (180, 52, 3832), (0, 90, 4326), (0, -90, 3031)]
)
def test_a_support_may_be_a_whole_ocean_with_one_island(lon, lat, crs):
    points = cloud_at(lon, lat).to_crs(crs)
    island = points[np.hypot(*(CLOUD - 1500).T) < 900].union_all().convex_hull
    edges = {4326: (180, 90), 3857: (20_037_508.34, 2e7), 3832: (1e7, 1e7), 3031: (3e6, 3e6)}[crs]
    ocean = shapely.box(*np.negative(edges), *edges) - island
    free, bounded = (
        lg.home_range(points, 95, method="kde", bandwidth=900, support=support).isopleths
        for support in (None, ocean)
    )
    assert (bounded.geometry[0] & island).area < 0.02 * island.area
    assert bounded["area_km2"][0] == pytest.approx(free["area_km2"][0], rel=0.1)


def test_level_sets_are_drawn_at_the_thresholds(fixes, ranges):
    thresholds = ranges.isopleths["threshold"][:2].tolist()
    result = lg.home_range(fixes, method="locoh", k=20, thresholds=thresholds[::-1]).isopleths
    assert result["level"].isna().all() and result["threshold"][:2].tolist() == thresholds
    assert (result.geometry[0] ^ ranges.estimates["Alva"].level_set(thresholds[0])).area < 1e-3


def test_a_numerical_failure_in_one_group_stops_no_other(fixes, monkeypatch):
    def failing_for_birk(sample):
        if sample.xy[:, 0].mean() > 501_000:
            raise ZeroDivisionError("division by zero")
        return fit(sample)

    fit = mcp.fit
    monkeypatch.setattr(mcp, "fit", failing_for_birk)
    with pytest.warns(UserWarning, match="Birk.*ZeroDivisionError"):
        assert set(lg.home_range(fixes, method="mcp").isopleths["id"]) == {"Alva"}


def test_an_estimate_can_be_asked_about_places_in_its_projection(fixes):
    result = lg.home_range(fixes.to_crs(4326), 50, method="mcp")
    polygon = result.isopleths.to_crs(result.projections["Alva"]).geometry[0]
    assert polygon.hausdorff_distance(result.estimates["Alva"].isopleth(50)) < 0.01


def test_progress_only_rises_and_can_cancel(fixes):
    shares = []
    lg.home_range(fixes, method="kde", progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1

    def cancel(share):
        if share > 0.2:
            raise lg.Cancelled

    with pytest.raises(lg.Cancelled):
        lg.home_range(fixes, method="kde", progress=cancel)


def test_the_animal_and_the_time_may_be_in_the_index(fixes):
    plain = lg.home_range(fixes, method="mcp", by="season").summary
    indexed = fixes.rename(columns={"time": "t"}).set_index(["id", "t"])
    assert lg.home_range(indexed, time="t", method="mcp", by="season").summary.equals(plain)
