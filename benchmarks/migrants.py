"""Tracks whose phases are known: migrants of many kinds, and residents that must not be split."""

import numpy as np
from scipy.signal import lfilter

from levelset_geo.core.tracks.sample import Sample

DAY = 86_400


def between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def ranging(rng, hours, tau_days, spread):
    """An hourly Ornstein-Uhlenbeck walk, in a range up to three times as long as it is wide."""
    memory, noise = np.exp(-1 / (24 * tau_days)), rng.normal(size=(hours, 2))
    noise[1:] *= np.sqrt(1 - memory**2)
    x, y = lfilter([1], [1, -memory], noise, axis=0).T
    return spread * (x + 1j * y * rng.uniform(1 / 3, 1)) * np.exp(2j * np.pi * rng.random())


def recorded(rng, places):
    """Every 1 to 24 hours, with errors of 15 m and a tenth of the fixes missed."""
    hours = np.arange(0, len(places), rng.choice([1, 2, 4, 8, 13, 24]))
    hours = hours[rng.random(len(hours)) < 0.9]
    xy = np.column_stack([places.real, places.imag])[hours] + rng.normal(0, 15, (len(hours), 2))
    return Sample(xy, times=hours.astype("datetime64[h]").astype("datetime64[us]"))


def migrant(rng, *, slow=False):
    """A year with two journeys, and the days on which they begin and end.

    They take 2 to 30 days, over 20 to 2,000 times the spread of a range. Half have a stopover of 3 to 10.
    A `slow` one makes only one or two spreads a day, for 10 to 40 days.
    """
    spread, days = between(rng, 300, 5000), np.arange(365 * 24) / 24
    distance, progress, dates = spread * between(rng, 20, 40 if slow else 2000), np.zeros(len(days)), []
    for start, way in ((rng.uniform(40, 120), 1), (rng.uniform(230, 290), -1)):
        travel, pause = between(rng, 2, 30), rng.uniform(3, 10) * (rng.random() < 0.5)
        travel = distance / spread / rng.uniform(1, 2) if slow else travel
        share = rng.uniform(0.3, 0.7)
        knots = start + np.array([0, share * travel, share * travel + pause, travel + pause])
        progress += way * np.interp(days, knots, [0, share, share, 1])
        dates += [knots[0], knots[-1]]
    route = distance * (progress + 1j * rng.uniform(-0.2, 0.2) * np.sin(np.pi * progress))
    return recorded(rng, route + ranging(rng, len(days), between(rng, 0.2, 5), spread)), np.array(dates)


def resident(rng, kind):
    """Tracked for 1 to 24 months, with a crossing time of 0.2 to 20 days."""
    hours = int(24 * between(rng, 30, 730))
    places, days = ranging(rng, hours, between(rng, 0.2, 20), 1000), np.arange(hours) / 24
    start = rng.uniform(0, days[-1])
    if kind == "den":
        at_den = (days > start) & (days < start + 50) & (rng.random(hours) < 0.8)
        places[at_den] = places[int(24 * start)]
    if kind == "excursion":
        places += np.interp(days, start + np.array([0, 0.5, 1]) * rng.uniform(1, 6), [0, 15_000, 0])
    if kind == "seasons":
        places += 1000 * np.sin(2 * np.pi * (days - start) / 365)
    return recorded(rng, places)


def itinerary(rng, *halts, travel=3):
    """A track through halts, each (kilometres east + 1j * north, days), with `travel` days between them."""
    ends = np.cumsum([days + travel for _, days in halts]) - travel
    knots = np.column_stack([ends - [days for _, days in halts], ends]).ravel()
    days = np.arange(24 * ends[-1]) / 24
    route = np.interp(days, knots, np.repeat([1000 * place for place, _ in halts], 2))
    return recorded(rng, route + ranging(rng, len(days), 0.5, 500))


def wanderer(rng):
    """A year of a random walk."""
    return recorded(rng, 300 * (rng.normal(size=(365 * 24, 2)) @ [1, 1j]).cumsum())
