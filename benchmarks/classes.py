"""Do class means cover the truth, and are ratios and regressions as sure as they say?

Residents are simulated and fitted once for each collar. Classes are then drawn from them, with true areas
that vary between animals, which only scales an estimate.
Run: python benchmarks/classes.py [NAME=VALUE ...]
"""

import sys

import numpy as np
from scipy import stats

import levelset_geo as lg
from levelset_geo.core.mean_area import mean_of
from levelset_geo.core.regression import regression
from levelset_geo.datasets.random_walk import ornstein_uhlenbeck
from levelset_geo.study.analyses.areas import area_and_size, log_areas

POOL, DRAWS, ANIMALS = 200, 2000, 8
# The crossings of the range, and the fixes in each.
COLLARS = {"usual": (40, 6), "sparse": (40, 2), "brief": (12, 6), "long": (150, 6)}
TRUE_KM2, RATIO = -2 * np.pi * np.log(0.05), 1.5


def fitted(crossings, per_crossing, options):
    """For each animal, its 95 percent area over the truth, and its effective size."""
    rng, count = np.random.default_rng([crossings, per_crossing]), crossings * per_crossing
    xy = np.vstack([1000 * ornstein_uhlenbeck(rng, count, per_crossing) for _ in range(POOL)])
    times = (1e9 + np.tile(np.arange(count) * 86_400 / per_crossing, POOL)).astype("datetime64[s]")
    study = lg.home_range(xy, 95, id=np.arange(POOL).repeat(count), time=times, crs="local", **options).study
    return np.array([area_and_size(range_, 0) for range_ in study.ranges]) / [TRUE_KM2, 1]


def drawn(rng, pool, cv, count=ANIMALS):
    areas, sizes = rng.choice(pool, count).T
    return areas * rng.wald(1, cv**-2, count), sizes


def covers(rng, pool, cv):
    low, high = mean_of(dict(enumerate(zip(*drawn(rng, pool, cv), strict=True)))).interval
    return low < 1 < high


def differences(rng, pools, cv, counts):
    """Whether the model, and a t-test on logs, find a difference: without one, and with RATIO."""
    areas, sizes = np.hstack([drawn(rng, pool, cv, count) for pool, count in zip(pools, counts, strict=True)])
    second = np.arange(len(areas)) >= counts[0]
    terms, found = np.column_stack([np.ones(len(areas)), second]), []
    for own in (areas, areas * RATIO**second):
        found.append(
            regression(*log_areas(own, sizes, are_unbiased=True), terms, np.arange(len(own)))[1].p_value
        )
        found.append(stats.ttest_ind(np.log(own[second]), np.log(own[~second])).pvalue)
    return np.less(found, 0.05)


def covers_effects(rng, pool, cv):
    """Twelve animals have one to four ranges each. Sex and mass are the animal's, and season the range's."""
    animals = np.arange(12).repeat(rng.integers(1, 5, 12))
    terms = np.column_stack(
        [animals >= 0, animals % 2, rng.normal(60, 15, 12)[animals], np.arange(len(animals)) % 2]
    )
    truth, (areas, sizes) = np.array([0, 0.5, 0.01, 0.3]), drawn(rng, pool, 0.2, len(animals))
    areas = areas * np.exp(terms @ truth + rng.normal(0, cv, 12)[animals])
    found = regression(*log_areas(areas, sizes, are_unbiased=True), terms, animals)
    return [each.low < true < each.high for each, true in zip(found[1:], truth[1:], strict=True)]


def percents(trial, *arguments, draws=DRAWS):
    rng = np.random.default_rng(0)
    return np.round(100 * np.mean([trial(rng, *arguments) for _ in range(draws)], axis=0), 1)


def report(pools):
    mixed = np.vstack(list(pools.values()))
    designs = {
        "mixed collars, 8 and 8": ((mixed, mixed), (8, 8)),
        "mixed collars, 4 and 4": ((mixed, mixed), (4, 4)),
        "mixed collars, 3 and 12": ((mixed, mixed), (3, 12)),
        **{
            f"usual and {name}": ((pools["usual"], pool), (8, 8))
            for name, pool in pools.items()
            if name != "sparse"
        },
    }
    print(
        "Mean area over the truth:", {name: pool[:, 0].mean().round(3).item() for name, pool in pools.items()}
    )
    for cv in (0.3, 0.7):
        print(f"CV {cv}: percent of intervals that hold the truth")
        print(
            "  means",
            {name: percents(covers, pool, cv, draws=DRAWS // 8).item() for name, pool in pools.items()},
        )
        print("  effects of sex, mass and season", percents(covers_effects, mixed, cv, draws=DRAWS // 4))
        print(
            f"Percent of differences found by the model and by a t-test: false ones, then a ratio of {RATIO}"
        )
        for name, (own, counts) in designs.items():
            print(f"  {name:25}", percents(differences, own, cv, counts), flush=True)


if __name__ == "__main__":
    given = dict(word.split("=") for word in sys.argv[1:])
    report({name: fitted(*collar, given) for name, collar in COLLARS.items()})
