import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import levelset_geo as lg
from levelset_geo.core.estimators.histogram.cells import OFF_CENTRE
from levelset_geo.core.tracks.spacing import Axes

UTM = np.array([500_000, 4_000_000])


def gaussian(n, spread=(1000, 600), seed=0):
    return np.random.default_rng(seed).normal(size=(n, 2)) * spread + UTM


def dense_histogram(xy, j):
    """Every cell's density in the unit square."""
    unit = (xy - xy.min(axis=0)) / np.ptp(xy, axis=0).max()
    return np.histogram2d(*unit.T, 2**j, [[0, 1]] * 2)[0] * 4**j / len(xy)


def read_vernier(xy, j, fine, gamma):
    per_side = 2 ** (fine - j)
    blocks = dense_histogram(xy, fine).reshape(2**j, per_side, 2**j, per_side)
    return (abs(gamma - blocks.max(axis=(1, 3))) + abs(gamma - blocks.min(axis=(1, 3)))).min()


def read_penalty(xy, j):
    n = len(xy)
    bound = 8 * math.log(2 ** (3 * j) * 16 / (1 / n)) / (n * 4.0**-j)
    return 2 * np.sqrt(bound * np.maximum(dense_histogram(xy, j), bound)).max()


@pytest.mark.parametrize("jumps", [False, True])
@pytest.mark.parametrize(("n", "s_n", "gammas"), [(500, 2, [2]), (60_000, 2, [0.4, 5]), (20_000, 5, [3])])
def test_the_papers_form_equals_a_dense_reading(n, s_n, gammas, jumps):
    xy = gaussian(n)
    thresholds = np.divide(gammas, np.ptp(xy, axis=0).max() ** 2)
    estimate = lg.fit(xy, "histogram", penalty="paper", s_n=s_n, jumps=jumps, tune_thresholds=thresholds)
    (selection,) = estimate.selections()
    js = np.arange(round(-math.log2(s_n * (n / math.log(n)) ** -0.5)) + 1)
    fine = np.floor(js + math.log2(s_n)).astype(int)
    scale = 2.0 ** (-fine / 2) if jumps else 1
    verniers = np.array([min(read_vernier(xy, j, fine[j], gamma) for gamma in gammas) for j in js]) * scale
    penalties = np.array([read_penalty(xy, int(j)) for j in fine]) * scale
    assert list(selection.values) == list(js)
    assert selection.columns["vernier"] == pytest.approx(verniers)
    assert selection.columns["penalty"] == pytest.approx(penalties)
    assert estimate.params["resolution"] == selection.chosen == (verniers + penalties).argmin()


def test_the_local_form_equals_a_dense_reading():
    xy, threshold = gaussian(3000), 8e-8
    estimate = lg.fit(xy, "histogram", penalty=0.3, tune_thresholds=threshold)
    (selection,) = estimate.selections()
    js, cells = selection.values, selection.columns["cell_m"]
    assert 3000 * threshold * cells[0] ** 2 == pytest.approx(0.8 * math.sqrt(3000), rel=0.19)
    along, verniers = Axes.of(xy).from_map(xy) - OFF_CENTRE * cells[0], []
    for j, cell in zip(js, cells, strict=True):
        counts = np.histogram2d(*along.T, 2 ** (j + 2), [[-cell * 2**j, cell * 2**j]] * 2)[0]
        blocks = counts.reshape(2 ** (j + 1), 2, -1, 2) / (3000 * threshold * (cell / 2) ** 2)
        verniers.append((abs(1 - blocks.max(axis=(1, 3))) + abs(1 - blocks.min(axis=(1, 3)))).min())
    penalties = 0.3 / np.sqrt(3000 * threshold * (cells / 2) ** 2)
    assert selection.columns["vernier"] == pytest.approx(verniers)
    assert selection.columns["penalty"] == pytest.approx(penalties)
    mean = np.average(np.log(cells), weights=(verniers + penalties) ** -2)
    assert estimate.cell == pytest.approx(np.exp(mean), rel=1e-4)


@pytest.mark.parametrize("decimals", [0, 6])
def test_the_default_turns_with_the_map(decimals):
    xy = gaussian(2000).round(decimals)[np.r_[0:2000, 0:20]]
    turned = (xy - UTM) @ [[np.cos(0.5), np.sin(0.5)], [-np.sin(0.5), np.cos(0.5)]]
    one, other = lg.fit(xy, "histogram"), lg.fit(turned, "histogram")
    assert one.params == other.params
    assert one.isopleth(95).area == pytest.approx(other.isopleth(95).area)


def test_parameters_without_a_cell_keep_the_square_of_the_paper():
    xy = gaussian(2000)
    estimate = lg.fit(xy, "histogram", resolution=5, penalty="local")
    corners = (
        (shapely.get_coordinates(estimate.isopleth(95)) - xy.min(axis=0)) * 32 / np.ptp(xy, axis=0).max()
    )
    np.testing.assert_allclose(corners, corners.round(), atol=1e-9)


def test_a_given_cell_is_used():
    estimate = lg.fit(gaussian(2000), "histogram", cell=250)
    cells = estimate.isopleth(95).area / 250**2
    assert estimate.cell == pytest.approx(250) and cells == pytest.approx(round(cells))


@pytest.mark.parametrize(("alpha", "resolution"), [(0, 4), (1, 2), (2, 1)])
def test_known_regularity_follows_theorem_1(alpha, resolution):
    # n / log n = 2020 and s_n = 2.29, so 2^j is near 19.6, 2.9 and 1.55.
    assert lg.fit(gaussian(20_000), "histogram", alpha=alpha).params["resolution"] == resolution


@given(st.integers(0, 1000), st.integers(0, 6), st.integers(1, 4))
def test_density_and_level_sets_equal_a_dense_reading(seed, j, least):
    xy = gaussian(400, seed=seed)
    side = np.ptp(xy, axis=0).max()
    expected = dense_histogram(xy, j).ravel() / side**2
    centres = xy.min(axis=0) + (np.indices((2**j, 2**j)).reshape(2, -1).T + 0.5) * side / 2**j
    estimate = lg.fit(xy, "histogram", resolution=j)
    threshold = (least - 0.5) / (400 * estimate.cell**2)
    polygon = estimate.level_set(threshold)
    assert estimate.density(centres) == pytest.approx(expected, rel=1e-9, abs=0)
    assert polygon.is_valid
    assert (shapely.contains_xy(polygon, centres) == (expected >= threshold)).all()
    assert polygon.area == pytest.approx((expected >= threshold).sum() * estimate.cell**2)


def test_tied_cells_are_taken_only_until_the_level_is_reached():
    estimate = lg.fit(gaussian(1000), "histogram", resolution=20)
    assert estimate.coverage(estimate.isopleth(50)) == 50


def error(estimate, spread):
    """Mean relative symmetric difference from a Gaussian's 50 and 95 percent ellipses."""
    circle = shapely.Point(0, 0).buffer(1, 64)
    errors = []
    for level in 50, 95:
        axes = np.multiply(spread, math.sqrt(-2 * math.log(1 - level / 100)))
        truth = shapely.Polygon(shapely.get_coordinates(circle) * axes + UTM)
        errors.append(estimate.isopleth(level).symmetric_difference(truth).area / truth.area)
    return np.mean(errors)


def test_the_default_is_near_the_best_resolution():
    ratios = []
    for spread in (1000, 1000), (1500, 200):
        for n in 100, 500, 2000, 8000:
            xy = gaussian(n, spread, seed=n)
            best = min(error(lg.fit(xy, "histogram", resolution=j), spread) for j in range(2, 8))
            ratios.append(error(lg.fit(xy, "histogram"), spread) / best)
    assert np.mean(ratios) < 1.3


def test_a_nest_gets_small_cells_and_the_ground_around_it_large_ones():
    estimate = lg.fit(np.vstack([gaussian(3000, 10), gaussian(2000, 1000, seed=1)]), "histogram")
    assert estimate.params["outer_resolution"] < estimate.params["resolution"]
    # The densest 5/6 of the nest, and the densest 7/8 of the ground.
    assert estimate.isopleth(50).area == pytest.approx(2 * np.pi * 10**2 * math.log(6), rel=0.2)
    assert estimate.isopleth(95).area == pytest.approx(2 * np.pi * 1000**2 * math.log(8), rel=0.2)


def test_cells_hold_whole_steps_of_rounded_coordinates():
    estimate = lg.fit(gaussian(20_000, 300).round(-2), "histogram")
    assert estimate.cell == 100
    assert len(estimate.isopleth(50).geoms) == 1


def test_a_larger_penalty_gives_larger_cells():
    xy = gaussian(5000)
    assert lg.fit(xy, "histogram", penalty=4).cell > lg.fit(xy, "histogram", penalty=0.1).cell


def test_impossible_resolutions_are_refused():
    xy = np.vstack([gaussian(200, 10), UTM + 700_000])
    with pytest.raises(lg.FitError, match=r"give a resolution up to \d+"):
        lg.fit(xy, "histogram", resolution=24)
    with pytest.raises(lg.FitError, match="give a larger cell"):
        lg.fit(xy, "histogram", cell=1e-6)
    with pytest.raises(lg.InputError, match="outer_resolution needs a resolution"):
        lg.fit(xy, "histogram", outer_resolution=2)
