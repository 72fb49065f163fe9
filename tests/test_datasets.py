import numpy as np
import shapely

from levelset_geo.datasets import simulate


def test_the_simulated_animals_respect_the_lake_and_the_fence_and_use_the_den():
    study = simulate()
    points = shapely.points(study.fixes.xy)
    assert study.land.covers(points).all() and not study.lake.intersects(points).any()
    assert (study.fence.distance(points) < 100).sum() > 50
    assert (study.den.distance(points) < 30).sum() > 200


def test_the_tracks_are_autocorrelated_and_repeatable():
    fixes = simulate().fixes
    assert np.array_equal(fixes.xy, simulate().fixes.xy)
    assert not np.array_equal(fixes.xy[:9], simulate(1).fixes.xy[:9])
    for name in np.unique(fixes.ids):
        x = fixes.xy[fixes.ids == name, 0]
        assert np.corrcoef(x[1:], x[:-1])[0, 1] > 0.5
