"""What the histogram, the kernel estimate and the convex polygon promise alike."""

import numpy as np
import pandas as pd
import pytest
import shapely

import levelset_geo as lg
from levelset_geo.core.surfaces.grid import Grid

UTM = np.array([500_000, 4_000_000])
NOISE = np.random.default_rng(0).normal(size=(4000, 2))
SAMPLES = {
    "plain": NOISE * [900, 500] + UTM,
    "rounded": (NOISE * 300).round(-2) + UTM,
    "a few rounded positions": (NOISE * 80).round(-2) + UTM,
    "one repeated position": np.vstack([NOISE[:1600] * 500, np.zeros((2400, 2))]) + UTM,
    "nest": np.vstack([NOISE[:1500] * 500, NOISE[1500:] * 8]) + UTM,
    "dropped collar": np.vstack([NOISE[:3200] * 500, np.full((800, 2), 50_000)]) + UTM,
}


@pytest.mark.parametrize("method", ["histogram", "kde"])
@pytest.mark.parametrize("scatter", [0, 30, 30_000])
@pytest.mark.parametrize("name", SAMPLES)
def test_far_fixes_hardly_change_the_default(method, name, scatter):
    xy = SAMPLES[name]
    far = UTM + 500_000 + NOISE[: len(xy) // 200] * scatter
    before, after = lg.fit(xy, method), lg.fit(np.vstack([xy, far]), method)
    for level in 50, 95:
        assert after.isopleth(level).area == pytest.approx(before.isopleth(level).area, rel=0.15)


@pytest.mark.parametrize("method", ["histogram", "kde"])
@pytest.mark.parametrize("name", ["rounded", "one repeated position", "nest"])
def test_repeated_positions_do_not_shrink_the_range_to_dust(method, name):
    spread, share = (300, 0.95) if name == "rounded" else (500, 0.87)
    expected = -2 * np.pi * spread**2 * np.log(1 - share)
    assert lg.fit(SAMPLES[name], method).isopleth(95).area == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("method", ["histogram", "kde"])
def test_rasters_agree_with_the_polygons_at_a_nest(method):
    estimate = lg.fit(SAMPLES["nest"], method)
    grid = Grid.over(estimate.bounds, 7)
    assert estimate.density_on(grid).sum() * 7**2 == pytest.approx(1, rel=0.15)
    inside = shapely.contains_xy(estimate.isopleth(95), grid.centres())
    assert ((estimate.percent_on(grid).ravel() <= 95) != inside).sum() < 0.005 * inside.sum()


@pytest.mark.parametrize(
    ("method", "params", "tolerance"), [("mcp", {}, 1e-6), ("kde", {"bandwidth": "href"}, 0.01)]
)
def test_areas_equal_those_of_adehabitathr(data, method, params, tolerance):
    fixes = pd.read_csv(data / "panther/pantherjitter.csv")
    reference = pd.read_csv(data.parent / "reference/adehabitatHR-panther.csv").query("method == @method")
    assert len(reference) >= 4
    for row in reference.itertuples():
        estimate = lg.fit(fixes.loc[fixes.CatID == row.id, ["X", "Y"]], method, **params)
        assert estimate.isopleth(row.level).area == pytest.approx(row.area_m2, rel=tolerance)
        assert method == "mcp" or estimate.params["bandwidth"] == pytest.approx(row.value)
