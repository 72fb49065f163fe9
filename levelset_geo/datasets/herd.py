"""Twelve deer that winter together, and migrate by two routes, with a stopover on each, to summer apart."""

import numpy as np

from ..core.arrays import Floats
from ..study.fixes import Fixes
from .random_walk import ornstein_uhlenbeck

EPSG = 32612  # UTM zone 12 north
ORIGIN = np.array([560_000.0, 4_660_000.0])
START = np.datetime64("2024-01-01T00:00", "us")
ANIMALS, DAYS, HOURS_BETWEEN_FIXES = 12, 366, 4
SPREAD, SPREAD_ON_THE_WAY = 900.0, 350.0  # metres
DEPARTURES = (105, 285)  # days of the year, give or take ten

# Kilometres from the origin. Both routes cross one pass, and the fourth point is the stopover.
ROUTES = (
    ((3, 12), (9, 22), (4, 33), (-4, 42), (-7, 54), (-15, 66)),
    ((3, 12), (9, 22), (19, 29), (25, 41), (22, 53), (28, 68)),
)
STOPOVER = 3


def simulate(seed: int = 0) -> tuple[Fixes, dict[str, Floats]]:
    """The fixes, and the days after `START` on which each animal left and arrived, in spring and autumn."""
    rng = np.random.default_rng(seed)
    hours = np.arange(0, DAYS * 24, HOURS_BETWEEN_FIXES)
    tracks, dates = [], {}
    for number in range(ANIMALS):
        way = 1000 * np.array([(0, 0), *ROUTES[number % 3 == 2]], dtype=float)
        way += rng.normal(size=way.shape) * np.array([2000, 400, 150, 500, 400, 900, 3500])[:, None]
        places = np.insert(way, STOPOVER + 1, way[STOPOVER + 1], axis=0)
        legs = np.hypot(*np.diff(places, axis=0).T)
        spring, autumn = (
            day + rng.uniform(-10, 10) + np.append(0, np.where(each, each / pace, rng.uniform(4, 9)).cumsum())
            for day, each, pace in zip(
                DEPARTURES, (legs, legs[::-1]), rng.uniform(6000, 9000, 2), strict=True
            )
        )
        days, ends = np.r_[spring, autumn], np.r_[spring[[0, -1]], autumn[[0, -1]]]
        centre = [np.interp(hours / 24, days, each) for each in np.vstack([places, places[::-1]]).T]
        spreads = np.r_[SPREAD, np.full(len(places) - 2, SPREAD_ON_THE_WAY), SPREAD]
        spread = np.interp(hours / 24, days, np.tile(spreads, 2))
        tracks.append(np.column_stack(centre) + spread[:, None] * ornstein_uhlenbeck(rng, len(hours), 4))
        dates[f"D{number + 1:02}"] = ends
    animal, step = np.nonzero(rng.random((ANIMALS, len(hours))) < 0.95)  # a collar misses some fixes
    xy, times = (
        (np.array(tracks)[animal, step] + ORIGIN).round(1),
        START + hours[step].astype("timedelta64[h]"),
    )
    return Fixes(xy, np.array(list(dates))[animal], times=times), dates
