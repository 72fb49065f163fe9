import numpy as np
import pytest
import shapely

import levelset_geo as lg
from benchmarks.walks import Resident, schedule
from levelset_geo.core.surfaces.polygons import holds
from levelset_geo.core.validation import area_curve, area_intervals, heldout_coverage
from levelset_geo.methods import METHODS


def track(seed=0, animal=None, count=300, length=30):
    rng = np.random.default_rng(seed)
    times = schedule(rng, count, length)
    return (animal or Resident()).track(rng, times), times


def fitted(method, *arguments, **options):
    xy, times = track(*arguments, **options)
    return lg.fit(xy, method, times=times)


@pytest.mark.parametrize("method", METHODS)
def test_heldout_coverage_is_that_of_five_refits(method):
    xy, times = track()
    estimate = lg.fit(xy, method, times=times)
    inside = 0
    for block in np.split(np.arange(300), 5):
        rest = lg.fit(np.delete(xy, block, 0), method, times=np.delete(times, block), **estimate.params)
        inside += holds(rest.isopleth(95), xy[block]).sum()
    assert heldout_coverage(estimate, [95]) == {95: pytest.approx(inside / 3)}


def test_k_may_exceed_a_part_of_the_track():
    xy, times = track(count=20)
    estimate = lg.fit(xy, "locoh", times=times, k=20)
    curve = area_curve(estimate, [100])
    hulls = [shapely.MultiPoint(xy[:count]).convex_hull.area / 1e6 for count in range(6, 21, 2)]
    assert np.isnan(curve.area_km2[100][:2]).all()
    assert curve.area_km2[100][2:] == pytest.approx(hulls)
    assert curve.days == pytest.approx(times[1::2] / 86_400)


def test_intervals_hold_the_true_area_and_narrow_with_time():
    truth, widths = Resident().area(95) / 1e6, []
    for length in 30, 300:
        low, high = np.transpose(
            [area_intervals(fitted("mcp", seed, length=length), [95])[95] for seed in range(50)]
        )
        assert ((low < truth) & (truth < high)).mean() >= 0.86
        widths.append(np.median(high / low))
    assert np.log(widths[1]) < 0.7 * np.log(widths[0]) < 1


def test_locoh_intervals_allow_for_hulls_that_hug_a_short_track():
    high = [area_intervals(fitted("locoh", seed, length=20), [50])[50][1] for seed in range(20)]
    assert np.mean(np.array(high) > Resident().area(50) / 1e6) >= 0.9


@pytest.mark.parametrize("analysis", [heldout_coverage, area_curve, area_intervals])
def test_times_and_ten_fixes_are_required(analysis):
    with pytest.raises(lg.FitError, match="times of the fixes"):
        analysis(lg.fit(track()[0], "mcp"), [95])
    with pytest.raises(lg.FitError, match="Too few fixes"):
        analysis(fitted("mcp", count=9), [95])
