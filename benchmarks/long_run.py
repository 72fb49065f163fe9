"""Measure the long-run range beside AKDE and the use observed.

python -m benchmarks.long_run residents|landscapes|independent|times [--tracks 100]
python -m benchmarks.long_run real FOLDER [--method akde]
"""

import argparse
import itertools
import time
import warnings
from functools import cache

import numpy as np
import shapely
from scipy.stats import gmean

import levelset_geo as lg
from levelset_geo.core.fitting import fit_sample
from levelset_geo.core.surfaces.polygons import holds
from levelset_geo.core.work import working

from . import long_run_cases as sources
from .coverage import CASES, LEVELS, head, row
from .landscapes import KINDS, error, fixes_on, landscape, track_on, true_isopleths
from .walks import Resident, schedule

FORMS = {"long-run": {}, "observed": {"predictive": False}, "akde": {"method": "akde"}}
FORECASTS = ("Held", "AKDE held", "Extra at its area", "Area over its")
EDGED = ("island", "lakes", "fence", "shore", "valleys", "woodlots", "dens", "step")


def residents(options):
    """True use inside the ranges, their mean area over the truth, and how their intervals do."""
    measures = ("Use", "Area", "Covered")
    head(
        "Crossings",
        "Case",
        *(f"{name} {level:g}" for name in measures for level in LEVELS),
        "Width",
        "Of akde",
    )
    for length, case in itertools.product(options.lengths, options.cases):
        animal, measured, widths = CASES[case], [], []
        truth = np.array([animal.area(level) for level in LEVELS])
        for seed in range(options.tracks):
            rng = np.random.default_rng([options.seed, seed, length, list(CASES).index(case)])
            times = schedule(rng, 500, length, irregular=case == "irregular")
            support = animal.support if case == "fence given" else None
            estimate, future = (
                lg.fit(animal.track(rng, times), times=times, support=support),
                animal.use(rng, 2000),
            )
            polygons = list(map(estimate.isopleth, LEVELS))
            low, high = np.transpose(list(map(estimate.interval, LEVELS)))
            usual = estimate.sample.movement.area_interval(1)  # akde's
            widths.append([high[1] / low[1], high[1] / low[1] * usual[0] / usual[1]])
            held = [100 * holds(polygon, future).mean() for polygon in polygons]
            measured.append(
                [*held, *shapely.area(polygons) / truth, *100 * ((low <= truth) & (truth <= high))]
            )
        means = np.mean(measured, axis=0)
        row(
            length,
            case,
            *map("{:.1f}".format, means[:2]),
            *means[2:4],
            *map(round, means[4:]),
            *np.median(widths, axis=0),
        )


def landscapes(options):
    """Error against the true isopleths, over that of akde, on walks of 1,000 and 4,000 fixes."""
    head("Landscape", "long-run", "observed")
    ratios = []
    for kind in EDGED:
        errors = []
        for count, seed in itertools.product((1000, 4000), range(options.seed, options.seed + options.seeds)):
            density = landscape(kind, seed)
            xy, truth = track_on(density, count, seed), true_isopleths(density)
            errors.append(
                [error(lg.fit(xy, times=3600 * np.arange(count), **form), truth) for form in FORMS.values()]
            )
        ratios.append(gmean(errors)[:2] / gmean(errors)[2])
        row(kind, *ratios[-1])
    row("all", *gmean(ratios))


def independent(options):
    """Error on independent fixes that have times, over that on the same fixes without."""
    head("Fixes", "Error")
    for count in 50, 300, 2000:
        ratios = []
        for kind in KINDS:
            density = landscape(kind, options.seed)
            xy, truth = fixes_on(density, count, options.seed), true_isopleths(density)
            ratios.append(error(lg.fit(xy, times=3600 * np.arange(count)), truth) / error(lg.fit(xy), truth))
        row(count, gmean(ratios))


def times(options):
    """Seconds of one core from fixes to two isopleths; the best of three."""
    head("Fixes", "long-run", "observed", "Ratio")
    for count in 100, 1000, 10_000, 100_000, 1_000_000:
        rng = np.random.default_rng(options.seed)
        clock = schedule(rng, count, 50)
        xy, seconds = Resident().track(rng, clock), np.empty((3, 2))
        for turn, column in np.ndindex(seconds.shape):
            start = time.process_time()
            estimate = lg.fit(xy, times=clock, predictive=not column)
            for level in LEVELS:
                estimate.isopleth(level)
            seconds[turn, column] = time.process_time() - start
        ours, observed = seconds.min(axis=0)
        row(f"{count:,}", ours, observed, ours / observed)


def real(options):
    """The figures of the committed numbers, on the tracks that they were fitted to."""
    real_figures(sources.animals(options.folder), lambda sample, _: fit_sample(sample, options.method, {}))


def real_figures(animals, fit):
    """Print the measures on real tracks. `fit` takes a sample and its species, and gives an estimate."""

    def areas(track, species):
        return _areas(fit(sources.sample_of(track), species))

    head("Animals", "Count", *(f"{name} {level:g}" for name in FORECASTS for level in LEVELS))
    for label in "settled", "moving":
        scores = np.array([_forecast(each, fit) for each in animals if each.label == label])
        held, akde_held, extra, log_areas = scores.mean(axis=0)
        row(label, len(scores), *held, *akde_held, *extra, *np.exp(log_areas))

    factors, apart = [], []
    for animal in animals:
        if (sparse := sources.thinned(animal.track)) is not None:
            pair = [fit(sources.sample_of(each), animal.species) for each in (animal.track, sparse)]
            lows, highs = np.transpose([list(map(each.interval, LEVELS)) for each in pair], (2, 0, 1))
            factors.append(np.abs(np.log(_areas(pair[0]) / _areas(pair[1]))))
            apart.append(lows.max(axis=0) > highs.min(axis=0))
    stays = [
        areas(whole, species) / sum(areas(each, species) for each in own)
        for species, whole, own in sources.three_stays(animals)
    ]
    long = [each for each in animals if len(each.track) >= 400][::4]
    jumps = np.array([_largest_jump(each, areas) for each in long])
    head("Measure", "Count", *(f"Level {level:g}" for level in LEVELS))
    row("Thinned, mean factor", len(factors), *np.exp(np.mean(factors, axis=0)))
    row("Thinned, 95th percentile", len(factors), *np.exp(np.percentile(factors, 95, axis=0)))
    row("Thinned, percent of intervals apart", len(apart), *100 * np.mean(apart, axis=0))
    for percentile in 10, 50, 90:
        row(f"Three stays, {percentile}th percentile", len(stays), *np.percentile(stays, percentile, axis=0))
    row("One more fix, tracks over 1.25", len(jumps), *(jumps > 1.25).sum(axis=0))
    row("One more fix, largest factor", len(jumps), *jumps.max(axis=0))


def _areas(estimate):
    return shapely.area(list(map(estimate.isopleth, LEVELS)))


def _forecast(animal, fit):
    """`FORECASTS` at both levels, of the second half of a track from its first."""
    early, later = map(sources.sample_of, sources.halves(animal.track))
    ours, akde = fit(early, animal.species), fit_sample(early, "akde", {})

    def held(estimate, levels):
        return [
            100 * np.average(holds(estimate.isopleth(each), later.xy), weights=later.counts)
            for each in levels
        ]

    ladder = [10, 30, 50, 60, 70, 80, 90, 95, 98, 99.5]
    ladder_areas = shapely.area(list(map(ours.isopleth, ladder)))
    alike = np.interp(np.log(_areas(akde)), np.log(ladder_areas + 1e-9), held(ours, ladder))
    return (
        held(ours, LEVELS),
        held(akde, LEVELS),
        alike - held(akde, LEVELS),
        np.log(_areas(ours) / _areas(akde)),
    )


def _largest_jump(animal, areas):
    """The factors by which one more fix changes the areas, sought by bisection from 200 to 1,000 fixes."""
    logs = cache(lambda count: np.log(areas(animal.track[:count], animal.species)))
    steps = itertools.pairwise(np.geomspace(200, min(len(animal.track), 1000), 8).astype(int))
    while True:
        low, high = max(steps, key=lambda step: np.abs(logs(step[0]) - logs(step[1])).max())
        if high - low <= 1:
            return np.exp(np.abs(logs(low) - logs(high)))
        steps = itertools.pairwise([low, (low + high) // 2, high])


if __name__ == "__main__":
    studies = {each.__name__: each for each in (residents, landscapes, independent, times, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("folder", nargs="?", help="of real tracks; see long_run_cases.animals")
    parser.add_argument("--method", default="longrun")
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--lengths", nargs="+", type=int, default=[10, 20, 50, 200], help="crossings")
    parser.add_argument("--tracks", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3, help="landscapes of each kind")
    parser.add_argument("--seed", type=int, default=7, help="the constants were set on other tracks")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with working(workers=1):
        studies[arguments.study](arguments)
