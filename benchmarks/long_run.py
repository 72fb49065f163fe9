"""Measure the long-run range beside AKDE and the use observed.

python -m benchmarks.long_run residents|landscapes|independent|times [--tracks 100]
python -m benchmarks.long_run real|collars FILE...
"""

import argparse
import itertools
import time
import warnings

import numpy as np
import shapely
from scipy.stats import gmean, multivariate_t

import levelset_geo as lg
from levelset_geo.core.surfaces.polygons import holds
from levelset_geo.core.tracks.sample import as_sample
from levelset_geo.core.work import working
from levelset_geo.study.geo.crs import LONLAT
from levelset_geo.study.geo.planes import Plane

from .coverage import CASES, LEVELS, head, row
from .landscapes import KINDS, error, fixes_on, landscape, track_on, true_isopleths
from .walks import Resident, schedule

FORMS = {"long-run": {}, "observed": {"predictive": False}, "akde": {"method": "akde"}}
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
            if not estimate.is_predictive:  # taken for a migrant
                low = high = np.full(2, np.nan)
            else:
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


def tracks(path):
    """The metres and seconds of each animal in a file, in order of time."""
    for _, fixes in lg.read_fixes(path).to_crs(4326).sort_values("time").groupby("id"):
        xy = Plane.around(fixes.get_coordinates().to_numpy(), LONLAT).xy
        yield xy, fixes["time"].to_numpy("datetime64[s]").astype(float)


def collars(options):
    """The mean factor by which areas change when fixes at most two hours apart are thinned to 13 hours."""
    head("Form", "Animals", "Factor 50", "Factor 95")
    pairs = []
    for xy, seconds in itertools.chain(*map(tracks, options.files)):
        sparse = np.unique(seconds // (13 * 3600), return_index=True)[1]
        if np.median(np.diff(seconds)) <= 2.1 * 3600 and len(sparse) >= 120:
            pairs.append([(xy, seconds), (xy[sparse], seconds[sparse])])
    for name, form in FORMS.items():
        fitted = (lg.fit(xy, times=seconds, **form) for pair in pairs for xy, seconds in pair)
        logs = np.log([[each.isopleth(level).area for level in LEVELS] for each in fitted])
        row(name, len(pairs), *np.exp(np.abs(logs[::2] - logs[1::2]).mean(axis=0)))


def forecast(xy, seconds):
    """For each form, fitted to the first half of the time: its score, and its use and areas on the second."""
    early = seconds <= (seconds.min() + seconds.max()) / 2
    later, scores = as_sample(xy[~early], seconds[~early], "time"), []
    wide = multivariate_t(xy[early].mean(axis=0), np.cov(xy[early].T), df=1).pdf(later.xy)
    for form in FORMS.values():
        estimate = lg.fit(xy[early], times=seconds[early], **form)
        polygons = list(map(estimate.isopleth, LEVELS))
        each_fix = [
            np.log(0.99 * estimate.density(later.xy) + 0.01 * wide),
            *(100 * holds(p, later.xy) for p in polygons),
        ]
        scores.append([*np.average(each_fix, axis=1, weights=later.counts), *shapely.area(polygons)])
    return scores


def real(options):
    """The second half of each track, as predicted from the first. Gains and areas are against akde's."""
    head("File", "Animals", "Form", "Gain", "Won", "Held 50", "Held 95", "Area 50", "Area 95")
    for path in options.files:
        measured = [
            forecast(xy, seconds)
            for xy, seconds in tracks(path)
            if 100 <= (seconds <= (seconds[0] + seconds[-1]) / 2).sum() <= len(xy) - 100
        ]
        scores = np.transpose(measured, (1, 0, 2))
        for form, own in zip(FORMS, scores, strict=True):
            gain, name = own[:, 0] - scores[-1, :, 0], path.rpartition("/")[2]
            held = map(round, [100 * (gain > 0).mean(), *own[:, 1:3].mean(axis=0)])
            row(name, len(own), form, gain.mean(), *held, *gmean(own[:, 3:] / scores[-1, :, 3:]))


if __name__ == "__main__":
    studies = {each.__name__: each for each in (residents, landscapes, independent, times, real, collars)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--lengths", nargs="+", type=int, default=[10, 20, 50, 200], help="crossings")
    parser.add_argument("--tracks", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3, help="landscapes of each kind")
    parser.add_argument("--seed", type=int, default=7, help="the constants were set on other tracks")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with working(workers=1):
        studies[arguments.study](arguments)
