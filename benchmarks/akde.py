"""Measure the movement models and AKDE: against ctmm, on simulated tracks, and for speed.

python -m benchmarks.akde ctmm|stray|speed --reference FOLDER   (with tracks.csv.gz and ctmm-akde.csv)
python -m benchmarks.akde intervals|argos|weights|scaling [--tracks 400]
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
import pandas as pd

import levelset_geo as lg
from levelset_geo.core.tracks.movement import fit_movement
from levelset_geo.core.work import working
from levelset_geo.study.location_errors import ARGOS

from .coverage import head, row
from .walks import TAU, Resident, glider, schedule

LEVELS = (50, 95)
TRUE_AREAS = -2 * np.pi * np.log(1 - np.array(LEVELS) / 100)  # of a round Gaussian of variance 1
CLASSES, CLASS_SHARES = list("3210ab"), [0.05, 0.08, 0.12, 0.1, 0.25, 0.4]


def areas(estimate):
    return np.array([estimate.isopleth(level).area for level in LEVELS])


def references(options):
    """Each of ctmm's results, with its track."""
    tracks = pd.read_csv(options.reference / "tracks.csv.gz").groupby("id")
    for theirs in pd.read_csv(options.reference / "ctmm-akde.csv").itertuples():
        track = tracks.get_group(theirs.id)
        yield theirs, track[["x", "y"]].to_numpy(float), track["t"].to_numpy(float)


def ctmm(options):
    """Percent by which each figure differs from ctmm's."""
    names = ["N", "50", "95", "Low", "High", "Optimal 95", "Default low", "Default high"]
    head("Track", "ctmm's N", "Same model", *names)
    found = []
    for theirs, xy, times in references(options):
        ours = lg.fit(xy, "akde", times=times, weights="equal", ctmm_interval=True)
        model, area = ours.sample.movement, ours.isopleth(95).area
        best = lg.fit(xy, "akde", times=times, weights="optimal").isopleth(95).area
        ends = [theirs.akde95_low_km2, theirs.akde95_high_km2]
        km2 = np.array([*areas(ours), *ours.interval(95), best, *model.area_interval(area)]) / 1e6
        ratios = km2 / [theirs.akde50_km2, theirs.akde95_km2, *ends, theirs.wakde95_km2, *ends]
        found.append(100 * (np.append(model.dof_area / theirs.dof_area, ratios) - 1))
        same = theirs.model == model.name + " anisotropic" * model.elongated
        row(theirs.id, theirs.dof_area, same, *found[-1])
    row("Largest", "", "", *np.nanmax(np.abs(found), axis=0))


def stray(options):
    """The largest percent by which one fix 300 km away, first, midway or last, changes an area."""
    head("Fixes", "50", "95")
    for count in (50, 200, None):
        changes = []
        for _, xy, times in references(options):
            step = len(xy) // (count or len(xy))
            xy, times = xy[::step], times[::step]
            for at in (0, len(xy) // 2, len(xy) - 1):
                plain = areas(lg.fit(np.delete(xy, at, 0), "akde", times=np.delete(times, at)))
                moved = xy + (np.arange(len(xy)) == at)[:, None] * [3e5, 0]
                changes.append(100 * np.abs(areas(lg.fit(moved, "akde", times=times)) / plain - 1))
        row(count or "all", *np.max(changes, axis=0))


def seconds_for(work, repeats=5):
    """The least processor time of some repeats."""

    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(repeats))


def speed(options):
    """Milliseconds for buffalo_Mvubu."""
    xy, times = next(track for theirs, *track in references(options) if theirs.id == "buffalo_Mvubu")
    dates = times.astype("datetime64[s]")
    head("Work", "ms")
    for name, work in {
        "The model": lambda: fit_movement(xy, times),
        "The model of 200 fixes": lambda: fit_movement(xy[::13], times[::13]),
        "fit, to two isopleths": lambda: areas(lg.fit(xy, "akde", times=times)),
        "home_range": lambda: lg.home_range(xy, crs="local", time=dates, method="akde"),
        "fit, with optimal weights": lambda: areas(lg.fit(xy, "akde", times=times, weights="optimal")),
        "fit, with error=20": lambda: areas(lg.fit(xy, "akde", times=times, error=20)),
    }.items():
        row(name, round(1000 * seconds_for(work)))


def scaling(options):
    """Seconds from fixes to two isopleths, for a fix every 15 minutes."""
    times = np.arange(10**6) * 900.0
    xy = glider(np.random.default_rng(options.seed), times, 3600)
    head("Fixes", "Time weights", "Optimal weights", "error=20")
    for n in (10**3, 10**4, 10**5, 10**6):
        given = ({"weights": "time"}, {"weights": "optimal"}, {"error": 20})
        works = [
            lambda n=n, each=each: areas(lg.fit(xy[:n], "akde", times=times[:n], **each)) for each in given
        ]
        row(n, *(seconds_for(work, 1) for work in works))


def intervals(options):
    """Percent of intervals that hold the true area, and the mean area over the true one."""
    walkers = {"OU": Resident().track, "OUF": lambda rng, times: glider(rng, times, TAU / 12)}
    sparse = ("OU, fixes as good as independent", Resident().track)
    head("Process", "Crossings", "Covered 50", "Covered 95", "ctmm's interval, 95", "Area 50", "Area 95")
    for (name, walk), length in [*itertools.product(walkers.items(), (5, 20, 100)), (sparse, 5000)]:
        rng, found = np.random.default_rng([options.seed, length]), []
        for _ in range(options.tracks):
            times = schedule(rng, 500, length)
            estimate = lg.fit(walk(rng, times), "akde", times=times, ctmm_interval=True)
            ratios = areas(estimate) / TRUE_AREAS / 1e6
            ends = [*map(estimate.sample.movement.area_interval, ratios)]
            ends.append(np.array(estimate.interval(95)) / TRUE_AREAS[1] / 1e6)
            found.append([100 * (low <= 1 <= high) for low, high in ends] + list(ratios))
        means = np.mean(found, axis=0)
        row(name, length, *(f"{mean:.1f}" for mean in means[:3]), *means[3:])


def argos(options):
    """The mean 95 percent area over the true one, for 800 Argos fixes at random times in 100 crossings."""
    stated = np.array([ARGOS[name] for name in CLASSES], dtype=float)
    kinds = {
        "As the classes say": lambda rng, size: rng.normal(size=size),
        "Twice that": lambda rng, size: 2 * rng.normal(size=size),
        "Half that": lambda rng, size: rng.normal(size=size) / 2,
        "Long tails, twice as wide as high": lambda rng, size: rng.standard_t(3, size) * [1.4, 0.7],
    }
    head("Range's s.d. (km)", "Errors", "True positions", "Errors ignored", "Errors modelled")
    for spread, (name, draw) in itertools.product((2000, 5000), kinds.items()):
        rng, found = np.random.default_rng([options.seed, spread]), []
        for _ in range(max(1, options.tracks // 10)):
            times, errors = schedule(rng, 800, 100, irregular=True), rng.choice(stated, 800, p=CLASS_SHARES)
            true = Resident((spread, spread)).track(rng, times)
            seen = true + draw(rng, (800, 2)) * errors[:, None]
            cases = ((true, None), (seen, None), (seen, errors))
            found.append(
                [areas(lg.fit(xy, options.method, times=times, error=each))[1] for xy, each in cases]
            )
        row(spread // 1000, name, *np.mean(found, axis=0) / TRUE_AREAS[1] / spread**2)


def weights(options):
    """The mean and the root mean square error of the 95 percent area, in percent of the true one."""
    hours = np.arange(0, 60 * TAU, 3600)
    schedules = {
        "Hourly": hours,
        "Hourly for 10 crossings, then 13-hourly": np.union1d(hours[:240], hours[::13]),
        "4-hourly, and every 5 minutes for 2": np.union1d(hours[::4], 9 * TAU + np.arange(0, 2 * TAU, 300)),
        "Hourly in one crossing of four": hours[hours // TAU % 4 == 0],
    }
    head("Schedule", "equal", "time", "optimal")
    for name, times in schedules.items():
        rng, cells = np.random.default_rng(options.seed), []
        tracks = [Resident().track(rng, times) for _ in range(max(1, options.tracks // 8))]
        for how in ("equal", "time", "optimal"):
            found = np.array(
                [lg.fit(xy, "akde", times=times, weights=how).isopleth(95).area for xy in tracks]
            )
            errors = 100 * (found / TRUE_AREAS[1] / 1e6 - 1)
            cells.append(f"{errors.mean():+.0f}, {np.sqrt(np.mean(errors**2)):.0f}")
        row(name, *cells)


if __name__ == "__main__":
    studies = {each.__name__: each for each in (ctmm, stray, speed, scaling, intervals, argos, weights)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--reference", type=Path, default=Path())
    parser.add_argument("--method", default="akde", help="for the Argos study")
    parser.add_argument("--tracks", type=int, default=400)
    parser.add_argument("--seed", type=int, default=11, help="the constants were set on other tracks")
    arguments = parser.parse_args()
    with working(workers=1):
        studies[arguments.study](arguments)
