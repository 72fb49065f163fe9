import numpy as np
import pyproj
from hypothesis import example, given
from hypothesis import strategies as st

from levelset_geo.study.geo.crs import APPROXIMATION_TOLERANCE, approximate_transform
from levelset_geo.study.geo.equal_area import EqualArea


@given(st.integers(-180, 180), st.integers(-90, 90))
@example(0, 90)
@example(0, -90)
@example(180, 0)
def test_it_is_the_projection_that_its_wkt_names(lon, lat):
    projection = EqualArea(float(lon), float(lat))
    metres = np.random.default_rng(0).uniform(-3e6, 3e6, (50, 2))
    lonlat = projection.inverse(metres)
    by_proj = pyproj.Transformer.from_crs(4326, projection.wkt, always_xy=True).transform(*lonlat.T)
    assert np.abs(np.column_stack(by_proj) - metres).max() < 0.01
    assert np.abs(projection.forward(lonlat) - metres).max() < 1e-5


def test_far_fixes_do_not_move_the_centre():
    near = np.random.default_rng(0).normal([11, 46], 0.01, (100, 2))
    assert EqualArea.around(np.vstack([near, np.tile([-120, -30], (10, 1))])) == EqualArea(11, 46)


def test_the_centre_of_fixes_across_180_degrees_is_among_them():
    centre = EqualArea.around(np.array([[179.9, 10], [-179.9, 10], [180.2, 10], [179.8, 10.0]]))
    assert abs(centre.lon) > 179.9


@given(st.integers(-180, 180), st.integers(-90, 90), st.floats(2, 6.5))
@example(180, 0, 3)
@example(0, 90, 3)
@example(10, 60, 4)
def test_a_quickened_transform_stays_close_to_the_true_one(lon, lat, log_reach):
    true, reach = EqualArea(float(lon), float(lat)).inverse, 10**log_reach
    xy = np.random.default_rng(0).uniform(-reach, reach, (500, 2))
    errors = np.abs(approximate_transform(true, (-reach, -reach, reach, reach))(xy) - true(xy))
    assert (errors <= 1.5 * APPROXIMATION_TOLERANCE * np.ptp(true(xy), axis=0)).all()
