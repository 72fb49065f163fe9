import numpy as np
import pytest
import shapely
from scipy.spatial import ConvexHull

import levelset_geo as lg
from levelset_geo.core.surfaces.grid import Grid

XY = np.random.default_rng(0).normal(size=(366, 2)) * [900, 400] + [500_000, 4_000_000]


@pytest.mark.parametrize("level", [10, 50, 72.5, 95, 100])
def test_isopleth_is_the_hull_of_the_fixes_within_the_quantile(level):
    distance = np.hypot(*(XY - XY.mean(axis=0)).T)
    kept = XY[distance <= np.quantile(distance, level / 100)]
    assert lg.fit(XY, "mcp").isopleth(level).area == pytest.approx(ConvexHull(kept).volume, rel=1e-9)


def test_density_of_an_even_disc_is_even():
    xy = np.random.default_rng(1).uniform(-1000, 1000, (40_000, 2))
    estimate = lg.fit(xy[np.hypot(*xy.T) < 1000], "mcp")
    density = estimate.density([[300, 0], [0, -600], [1100, 0]])
    assert density == pytest.approx([1 / (np.pi * 1e6)] * 2 + [0], rel=0.05)


def test_density_integrates_to_one_and_agrees_with_level_sets():
    estimate = lg.fit(XY, "mcp")
    grid = Grid.over(estimate.bounds, 15)
    density, percent = estimate.density_on(grid).ravel(), estimate.percent_on(grid).ravel()
    assert density.sum() * 15**2 == pytest.approx(1, rel=3e-3)
    for level in 50, 95:
        threshold = estimate.threshold(level)
        level_set = estimate.level_set(threshold)
        assert level_set.covers(estimate.isopleth(level))
        assert ((density >= threshold) == shapely.intersects_xy(level_set, grid.centres())).all()
        assert ((percent <= level) == shapely.intersects_xy(estimate.isopleth(level), grid.centres())).all()
    assert (estimate.density(XY) > 0).all()
    assert estimate.level_set(1).is_empty


def test_a_den_at_the_mean_still_gives_a_polygon():
    estimate = lg.fit(np.vstack([XY, np.tile(XY.mean(axis=0), (2000, 1))]), "mcp")
    assert estimate.isopleth(50).area > 0
    assert np.isfinite(estimate.threshold(50))
