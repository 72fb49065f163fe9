"""Do class means cover the truth, and do two collars make two classes seem to differ?

Residents are simulated and fitted once for each collar. Classes are then drawn from them, with true areas
that vary between animals, which only scales an estimate.
Run: python benchmarks/classes.py [NAME=VALUE ...]
"""

import sys

import numpy as np

import levelset_geo as lg
from levelset_geo.core.mean_area import mean_of, ratio_of
from levelset_geo.datasets.random_walk import ornstein_uhlenbeck
from levelset_geo.study.analyses.compare import area_and_size

POOL, DRAWS, ANIMALS = 200, 1000, 8
COLLARS = {"usual": (40, 6), "dense": (40, 24), "sparse": (40, 2), "brief": (12, 6), "long": (150, 6)}
TRUE_KM2 = -2 * np.pi * np.log([0.5, 0.05])


def fitted(crossings, per_crossing, options):
    """For each animal and level, its area over the truth and its effective size."""
    rng, count = np.random.default_rng([crossings, per_crossing]), crossings * per_crossing
    xy = np.vstack([1000 * ornstein_uhlenbeck(rng, count, per_crossing) for _ in range(POOL)])
    times = (1e9 + np.tile(np.arange(count) * 86_400 / per_crossing, POOL)).astype("datetime64[s]")
    study = lg.home_range(xy, id=np.arange(POOL).repeat(count), time=times, crs="local", **options).study
    found = np.array([[area_and_size(range_, at) for at in (0, 1)] for range_ in study.ranges])
    found[:, :, 0] /= TRUE_KM2
    return found


def drawn(rng, pool, cv, name):
    true = rng.wald(1, cv**-2, ANIMALS) if cv else np.ones(ANIMALS)
    animals = rng.choice(pool, ANIMALS, replace=False)
    return mean_of({f"{name}{at}": (area * true[at], size) for at, (area, size) in enumerate(animals)})


if __name__ == "__main__":
    given = dict(word.split("=") for word in sys.argv[1:])
    pools = {name: fitted(*collar, given) for name, collar in COLLARS.items()}
    for name, pool in pools.items():
        print(f"{name:7} area over the truth at 50 and 95:", pool[:, :, 0].mean(axis=0).round(3))
    print("At 95 percent: coverage of each collar's mean, and false differences from the usual collar")
    for cv in (0, 0.3, 0.7):
        rng, cells = np.random.default_rng(0), []
        usual = [drawn(rng, pools["usual"][:, 1], cv, "usual") for _ in range(DRAWS)]
        for name, pool in pools.items():
            means = [drawn(rng, pool[:, 1], cv, "other") for _ in range(DRAWS)]
            covered = np.mean([mean.interval[0] < 1 < mean.interval[1] for mean in means])
            differ = np.mean([ratio_of(*pair).p_value < 0.05 for pair in zip(means, usual, strict=True)])
            cells.append(f"{name} {100 * covered:.1f} / {100 * differ:.1f}")
        print(f"CV {cv:<4}", "   ".join(cells))
