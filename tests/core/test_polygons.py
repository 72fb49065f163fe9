from concurrent.futures import ThreadPoolExecutor

import numpy as np
import shapely

from levelset_geo.core.surfaces.clipping import shares_in
from levelset_geo.core.surfaces.polygons import holds


def test_threads_may_ask_of_one_polygon_since_it_is_never_indexed_itself():
    disc, xy = shapely.Point(0, 0).buffer(1, quad_segs=900), np.random.default_rng(0).uniform(-1, 1, (200, 2))
    with ThreadPoolExecutor(4) as pool:
        for inside in pool.map(holds, [disc] * 8, [xy] * 8):
            np.testing.assert_array_equal(inside, np.hypot(*xy.T) <= 1)
    shares_in(disc, np.zeros((1, 2)), 0.5, 4)
    assert not shapely.is_prepared(disc)
