from itertools import pairwise

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st

from levelset_geo.core.surfaces.polygons import as_multipolygon
from levelset_geo.study.geo.crs import LONLAT
from levelset_geo.study.geo.equal_area import EqualArea
from levelset_geo.study.geo.planes import Plane
from levelset_geo.study.geo.reprojection import nested, repaired


def geodesic_area(polygon):
    clockwise = shapely.normalize(polygon)
    return -pyproj.Geod(ellps="WGS84").geometry_area_perimeter(clockwise)[0]


@pytest.mark.slow
@settings(max_examples=6)
@given(
    st.sampled_from([0.0, 179.99, 180.0, -179.7, 90.0]),
    st.sampled_from([0.0, 60.0, 89.0, 89.97, 90.0, -90.0, -89.2]),
    st.sampled_from([3e3, 1e5, 1e6]),
    st.integers(0, 1000),
)
@example(0.0, 0.0, 3e3, 200)
@example(0.0, 90.0, 3e3, 0)
@example(180.0, 60.0, 1e5, 1)
def test_nested_polygons_come_back_valid_and_nested_anywhere_on_earth(lon, lat, size, seed):
    random = np.random.default_rng(seed)
    triangles = shapely.polygons(random.normal(0, size, (12, 1, 2)) + random.normal(0, size, (12, 3, 2)))
    polygons = [as_multipolygon(shapely.union_all(triangles[:count])) for count in (3, 7, 12)]
    projection = EqualArea(lon, lat)
    xy = shapely.get_coordinates(triangles)
    back = Plane(LONLAT, projection, projection.inverse(xy), xy).polygons_to_source(polygons)

    assert all(outer.covers(inner) for inner, outer in pairwise(back))
    probes = random.normal(0, size, (300, 2))
    for flat, round in zip(polygons, back, strict=True):
        assert round.is_valid and shapely.box(-180, -90, 180, 90).covers(round)
        assert geodesic_area(round) == pytest.approx(flat.area, rel=1e-3)
        agree = shapely.contains_xy(flat, probes) == shapely.contains_xy(round, projection.inverse(probes))
        assert agree.mean() > 0.99


def test_a_ring_around_the_pole_keeps_its_hole():
    ring = as_multipolygon(shapely.Point(0, 0).buffer(2e5) - shapely.Point(0, 0).buffer(1e5))
    projection, xy = EqualArea(0, -90), np.ones((1, 2))
    (back,) = Plane(LONLAT, projection, projection.inverse(xy), xy).polygons_to_source([ring])
    assert back.bounds == pytest.approx((-180, -89.1, 180, -88.2), abs=0.02)


def test_nesting_mends_a_sliver_and_changes_nothing_else():
    outer, inner = shapely.box(0, 0, 10, 10), shapely.Polygon([(1, 1), (10 + 1e-9, 3), (10 + 1e-9, 7)])
    first, second = nested([as_multipolygon(inner), as_multipolygon(outer)])
    assert second.covers(first)
    assert (first.area, second.area) == pytest.approx((inner.area, outer.area))


@pytest.mark.parametrize("origin", [0, 5e6])
def test_nesting_unions_that_share_edges_moves_no_ground(origin):
    for seed in range(14, 54):
        random = np.random.default_rng(seed)
        corners = origin + random.normal(0, 3e3, (12, 1, 2)) + random.normal(0, 3e3, (12, 3, 2))
        polygons = [as_multipolygon(shapely.union_all(shapely.polygons(corners[:n]))) for n in (3, 7, 12)]
        mended = nested(polygons)
        assert all(outer.is_valid and outer.covers(inner) for inner, outer in pairwise(mended))
        assert shapely.area(mended) == pytest.approx(shapely.area(polygons), abs=0.1)


def test_repair_unites_overlapping_parts_and_keeps_holes():
    holed = shapely.box(0, 0, 4, 4) - shapely.box(1, 1, 2, 2)
    assert repaired(shapely.MultiPolygon([holed, shapely.box(3, 0, 6, 4)])).area == 23
