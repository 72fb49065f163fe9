"""Three turtles off a shelving coast. Two feed on the sea bed, and one in open water."""

import numpy as np

from ..study.fixes import Columns, Fixes
from .random_walk import ornstein_uhlenbeck

EPSG = 32755  # UTM zone 55 south
SHORE = np.array([480_000.0, 7_880_000.0])  # the sea is to the east
START = np.datetime64("2024-03-01T00:00", "us")
FIXES, MINUTES_BETWEEN_FIXES = 3000, 30
SLOPE = 0.012  # of the sea bed
# Metres from the shore: the middle of each range, and its spread. Then the share of its time on the bed.
TURTLES = {
    "Kai": (2000, 0, 450, 700, 0.6),
    "Moana": (2600, 900, 550, 550, 0.7),
    "Nalu": (3400, -200, 700, 900, 0),
}


def simulate(seed: int = 0) -> Fixes:
    """With the column `depth`, in metres below the surface."""
    rng, places, depths = np.random.default_rng(seed), [], []
    for east, north, wide, long, on_bed in TURTLES.values():
        x, y = ([east, north] + ornstein_uhlenbeck(rng, FIXES, 6) * [wide, long]).T
        x = np.abs(x) + 50
        above_bed = rng.random(FIXES) < on_bed
        share = np.where(above_bed, 1 - np.abs(rng.normal(0, 0.1, FIXES)), np.abs(rng.normal(0, 0.25, FIXES)))
        places.append(SHORE + np.column_stack([x, y]))
        depths.append((share.clip(0, 1) * SLOPE * x).round(1))
    steps = np.tile(np.arange(FIXES), len(TURTLES))
    return Fixes(
        np.vstack(places),
        np.repeat(np.array(list(TURTLES), object), FIXES),
        times=START + steps * np.timedelta64(MINUTES_BETWEEN_FIXES, "m"),
        columns=Columns({"depth": np.concatenate(depths)}, np.arange(len(steps))),
    )
