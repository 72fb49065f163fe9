"""The real and simulated tracks on which the long-run range is fitted and measured.

A track is an array of seconds, x and y in metres, in order of time.
"""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from levelset_geo.core.tracks.sample import as_sample

from .coverage import CASES
from .landscapes import CELL, KINDS, X, Y, fixes_on, landscape, track_on, true_isopleths
from .walks import Resident, schedule

HOUR, DAY = 3600, 86_400
TEST_POINTS = 200


class Animal(NamedTuple):
    name: str
    species: str
    label: str  # "settled" or "moving"
    track: np.ndarray


def animals(folder):
    """From tracks*.csv.gz (id, t, x, y) and animals.csv (id, label). An id begins with the species."""
    table = pd.concat(map(pd.read_csv, sorted(Path(folder).glob("tracks*.csv.gz"))))
    tracks = {name: rows[["t", "x", "y"]].to_numpy(float) for name, rows in table.groupby("id")}
    listed = pd.read_csv(Path(folder) / "animals.csv").sort_values("id")
    return [
        Animal(name, name.replace("_", "-").split("-")[0], label, tracks[name])
        for name, label in zip(listed["id"], listed["label"], strict=True)
    ]


def sample_of(track):
    return as_sample(track[:, 1:], track[:, 0], "time")


def halves(track):
    """The first and the second half of the time."""
    return np.split(track, [np.searchsorted(track[:, 0], track[[0, -1], 0].mean(), side="right")])


def positions(track):
    """Positions at moments spread evenly through a track's time."""
    fixes = sample_of(track).track
    marks = (np.arange(TEST_POINTS) + 0.5) / TEST_POINTS * fixes.size
    return fixes.xy[np.searchsorted(fixes.counts.cumsum(), marks)]


def thinned(track):
    """A track of fixes at most three hours apart, at 13 hours; or None if that leaves under 120 fixes."""
    rows = [0]
    while (row := np.searchsorted(track[:, 0], track[rows[-1], 0] + 12.75 * HOUR)) < len(track):
        rows.append(row)
    return track[rows] if np.median(np.diff(track[:, 0])) <= 3.1 * HOUR and len(rows) >= 120 else None


def three_stays(animals):
    """For each three settled animals of a species: the species, a track that joins them, and its stays.

    Each stay lasts 100 days, has a standard deviation of 1 km, and lies 8 km from the one before.
    """
    settled = [each for each in animals if each.label == "settled" and len(each.track) >= 400]
    for species, own in groupby(settled, lambda each: each.species):
        tracks = [each.track for each in own]
        for first in range(0, len(tracks) - 2, 3):
            stays = []
            for place, track in enumerate(tracks[first : first + 3]):
                days = np.interp(track[:, 0], track[[0, -1], 0], [100 * place, 100 * place + 99.9])
                xy = (track[:, 1:] - track[:, 1:].mean(axis=0)) / track[:, 1:].std(axis=0).max()
                stays.append(
                    np.column_stack([days * DAY, 1000 * (xy + np.array([8 * place, 3 * (place % 2)]))])
                )
            yield species, np.vstack(stays), stays


def residents(count, seed=0):
    """Simulated residents of 8 to 300 crossings and 10 to 1,000 fixes, with draws from their true use.

    One in five ranges up to twenty times as far, and spends up to nine tenths of its time at a den.
    """
    rng = np.random.default_rng(seed)
    for number in range(count):
        case = list(CASES)[number % len(CASES)]
        crossings, fixes = np.exp(rng.uniform(*np.log([8, 300]))), rng.choice([10, 30, 100, 300, 500, 1000])
        times = schedule(rng, fixes, crossings, irregular=case == "irregular")
        xy, use = CASES[case].track(rng, times), CASES[case].use(rng, TEST_POINTS)
        if number % 5 == 0:
            share, spread, size = rng.uniform(0.15, 0.9), rng.uniform(4, 30), 20 ** rng.random()
            den, xy, use = Resident().use(rng, 1) / 2 * size, xy * size, use * size
            for each, phase in (xy, times / DAY % 1), (use, rng.random(TEST_POINTS)):
                each[phase < share] = rng.normal(den, spread, ((phase < share).sum(), 2))
        yield np.column_stack([times, xy]), use


def landscapes(count, seed=1000):
    """Walks and independent fixes on simulated landscapes, with points and areas of the true isopleths."""
    rng, kinds = np.random.default_rng(seed), [*list(KINDS)[8:], *KINDS]  # those with edges count twice
    for number in range(count):
        density, fixes = (
            landscape(kinds[number % len(kinds)], seed + number),
            rng.choice([500, 1000, 2000, 4000]),
        )
        xy = track_on(density, fixes, number) if number % 5 else fixes_on(density, fixes // 3, number)
        cells = true_isopleths(density).values()
        points = [rng.choice(np.column_stack([X[each], Y[each]]), TEST_POINTS) for each in cells]
        yield (
            np.column_stack([HOUR * np.arange(len(xy)), xy]),
            points,
            [each.sum() * CELL**2 for each in cells],
        )
