"""Measure the intervals of observed ranges, and the verdicts, on simulated tracks.

python -m benchmarks.coverage intervals|verdicts [--tracks 100] [--methods lch kde]
"""

import argparse
import itertools
from collections import Counter

import numpy as np

import levelset_geo as lg
from levelset_geo.core.tracks.residency import BRIEF, MOVING, RESIDENT, SHIFTING, residency
from levelset_geo.core.tracks.sample import as_sample
from levelset_geo.core.validation import area_intervals
from levelset_geo.core.work import working
from levelset_geo.methods import METHODS

from .walks import DISPERSAL, MIGRATION, Glider, Resident, schedule, traveller, wanderer

LEVELS = (50.0, 95.0)
FENCED = Resident(fence=(-500, -1000, np.inf, np.inf))
CASES = {
    "round": Resident(),
    "elongated": Resident((2000, 500)),
    "irregular": Resident(),
    "fence given": FENCED,
    "fence not given": FENCED,
    "lake not given": Resident(lake=(600, 0, 500)),
    "momentum": Glider(),
}


def row(*cells):
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def head(*names):
    row(*names)
    row(*["---"] * len(names))


def fits(options, method, case, length):
    """The same tracks for every method, with a generator for further draws."""
    for seed in range(options.tracks):
        rng = np.random.default_rng([options.seed, seed, list(CASES).index(case)])
        times = schedule(rng, options.fixes, length, irregular=case == "irregular")
        yield lg.fit(CASES[case].track(rng, times), method, times=times, predictive=False), rng


def intervals(options):
    """Percent of intervals that hold the true area, and the median of their upper over their lower end."""
    head("Method", "Length", "Case", "Covered 50", "Covered 95", "Width 50", "Width 95")
    for method, length, case in itertools.product(options.methods, options.lengths, options.cases):
        truth = [CASES[case].area(level) / 1e6 for level in LEVELS]
        found = [area_intervals(plain, LEVELS) for plain, _ in fits(options, method, case, length)]
        low, high = np.transpose([list(each.values()) for each in found], (2, 0, 1))
        covered = 100 * ((low <= truth) & (truth <= high)).mean(axis=0)
        row(method, length, case, *(f"{share:.0f}" for share in covered), *np.median(high / low, axis=0))


def verdicts(options):
    """Percent of tracks given each verdict, and the median number of crossings."""
    walkers = [(f"Resident, {length} crossings", length, Resident().track) for length in (3, 10, 20, 50, 200)]
    walkers += [("Elongated resident, 20 crossings", 20, CASES["elongated"].track)]
    walkers += [("Brownian walker", 50, wanderer)]
    for (name, stages), km in itertools.product([("Disperser", DISPERSAL), ("Migrant", MIGRATION)], (8, 30)):
        walkers += [(f"{name}, {km} km", 200, lambda r, t, s=stages, km=km: traveller(r, t, s, 1000 * km))]
    head("Track", RESIDENT, BRIEF, SHIFTING, MOVING, "Crossings")
    for name, length, walk in walkers:
        times = schedule(None, options.fixes, length)
        tracks = (walk(np.random.default_rng([options.seed, seed]), times) for seed in range(options.tracks))
        found = [residency(as_sample(xy, times)) for xy in tracks]
        counts = Counter(each.verdict for each in found)
        shares = [
            round(100 * counts[verdict] / len(found)) for verdict in (RESIDENT, BRIEF, SHIFTING, MOVING)
        ]
        row(name, *shares, round(np.median([each.crossings for each in found])))


if __name__ == "__main__":
    studies = {"intervals": intervals, "verdicts": verdicts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--lengths", nargs="+", type=int, default=[20, 100], help="autocorrelation times")
    parser.add_argument("--tracks", type=int, default=100)
    parser.add_argument("--fixes", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=7, help="the methods' constants were set on other tracks")
    arguments = parser.parse_args()
    with working(workers=1):  # fits this small gain nothing from threads
        studies[arguments.study](arguments)
