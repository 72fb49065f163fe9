import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from levelset_geo.core.surfaces.contours import contour, polygons_of

ORIGIN = np.zeros((1, 2), dtype=int)


def outline(values, threshold):
    return polygons_of(*contour([(values[None], ORIGIN)], threshold))


@given(st.integers(0, 10_000), st.booleans())
def test_contours_of_noise_are_valid_nested_and_hold_the_high_nodes(seed, ties):
    values = np.random.default_rng(seed).uniform(0, 4, (15, 15))
    values = np.pad(values.round() if ties else values, 1)
    nodes = np.indices(values.shape).reshape(2, -1).T
    polygons = {threshold: outline(values, threshold) for threshold in (1, 2, 3)}
    for threshold, polygon in polygons.items():
        assert polygon.is_valid
        assert (shapely.contains_xy(polygon, nodes) == (values.ravel() >= threshold)).all()
    assert polygons[1].covers(polygons[2]) and polygons[2].covers(polygons[3])


def test_a_hole_in_an_island_in_a_hole_goes_to_the_island():
    distance = np.hypot(*np.indices((61, 61)) - 30)
    rings = outline(np.sin(distance / 2 - 2) * (distance < 25), 0.5)
    assert rings.is_valid
    assert [len(part.interiors) for part in rings.geoms] == [1, 1]


def test_tiles_join_without_a_seam():
    values = np.pad(np.random.default_rng(0).random((19, 9)), 1)
    halves = [(values[None, :11], ORIGIN), (values[None, 10:], np.array([[10, 0]]))]
    assert polygons_of(*contour(halves, 0.4)).equals(outline(values, 0.4))
