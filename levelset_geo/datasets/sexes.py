"""Sixteen residents of one wood, tracked for different times, of which the males range more widely."""

import numpy as np

from ..study.fixes import Columns, Fixes
from .random_walk import ornstein_uhlenbeck

EPSG = 32633  # UTM zone 33 north
ORIGIN = np.array([430_000.0, 5_420_000.0])
START = np.datetime64("2024-03-01T00:00", "us")
EACH, HOURS_BETWEEN_FIXES = 8, 6
SPREAD = 600.0  # metres, of the usual female
MALE_AREA, CV = 1.8, 0.2  # over a female's, and between animals of one sex


def simulate(seed: int = 0) -> Fixes:
    """The fixes, with the column `sex`."""
    rng = np.random.default_rng(seed)
    tracks, ids, sexes, steps = [], [], [], []
    for sex, area in (("female", 1.0), ("male", MALE_AREA)):
        for number in range(1, EACH + 1):
            count = int(rng.integers(200, 800))
            spread = SPREAD * np.sqrt(area * rng.wald(1, CV**-2))
            tracks.append(rng.normal(ORIGIN, 1800) + spread * ornstein_uhlenbeck(rng, count, 6))
            ids += [f"{sex[0].upper()}{number}"] * count
            sexes += [sex] * count
            steps.append(np.arange(count))
    times = START + (HOURS_BETWEEN_FIXES * np.concatenate(steps)).astype("timedelta64[h]")
    columns = Columns({"sex": np.array(sexes)}, np.arange(len(ids)))
    return Fixes(np.vstack(tracks).round(1), np.array(ids), times=times, columns=columns)
