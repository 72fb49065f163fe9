"""A layer that maps both sides of a shore is never joined in silence."""

import geopandas
import numpy as np
import pytest
import shapely

import levelset_geo as lg

WATER = shapely.box(500_000, 5_000_000, 505_000, 5_005_000)
LAND = WATER.buffer(20_000, join_style="mitre") - WATER
OFFSETS = np.random.default_rng(0).normal(0, 300, (100, 2))
FISH = np.abs(OFFSETS) + WATER.bounds[:2]


def lagoon(*kinds, crs=32633):
    return geopandas.GeoDataFrame({"kind": kinds}, geometry=[WATER, LAND], crs=32633).to_crs(crs)


def ranges_of(xy, **options):
    return lg.home_range(xy, crs=32633, method="kde", **options)


@pytest.mark.parametrize("crs", [32633, 4326])
@pytest.mark.parametrize(("option", "wanted"), [("support", "water"), ("exclude", "land")])
def test_land_and_water_are_refused_with_the_side_to_give(option, wanted, crs):
    layer = lagoon("Water ", "land", crs=crs)
    with pytest.raises(lg.InputError, match=f"both land and water.*'kind'.*only the polygons of {wanted}"):
        ranges_of(FISH, **{option: layer})
    ranges = ranges_of(FISH, **{option: layer.iloc[[int(wanted == "land")]]})
    assert ranges.isopleths.within(WATER.buffer(2)).all() and "cuts no" not in str(ranges.notes)


def test_an_animal_that_uses_both_keeps_both():
    otter = OFFSETS + np.array([500_000, 5_002_000])
    assert set(ranges_of(otter, support=lagoon("water", "land")).summary["n_fixes"]) == {100}


@pytest.mark.parametrize(
    "layer", [lagoon("vatten", "mark"), lagoon(1, 0), lagoon("water", "land").dissolve()]
)
def test_in_any_other_words_a_note_says_that_nothing_was_cut(layer):
    assert sum("cuts no range" in note for note in ranges_of(FISH, support=layer).notes) == 1
