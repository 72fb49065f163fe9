"""Fit the numbers of the long-run range to real and simulated tracks, and measure them on species left out.

python -m benchmarks.fit_long_run FOLDER [--rounds 1]

FOLDER has the real tracks (see `long_run_cases.animals`). The search starts from the numbers in
core/estimators/long_run/parameters.py, and prints new ones for that file. Each round finds how every case's
areas and coverage change with each number, and lowers `loss` on that linear model. At the end the same is
done without each species in turn, and that species is measured with numbers that it had no part in.
"""

import argparse
import warnings
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from levelset_geo.core.estimators import long_run
from levelset_geo.core.estimators.long_run.kernels import kernel_masses, kernel_sums, mixture_weights
from levelset_geo.core.estimators.long_run.mesh import mesh_over
from levelset_geo.core.estimators.long_run.parameters import FITTED, Parameters, Scales
from levelset_geo.core.estimators.long_run.track import scaled_track
from levelset_geo.core.work import distributed
from levelset_geo.processes import running

from . import long_run_cases as sources
from .long_run import real_figures

LEVELS = np.array([0.5, 0.95])
NODES = 1500  # of each case's mesh, that stand for all of it
SCALE_STEP, ODDS_STEP = 0.25, 0.15  # of the finite differences, in logarithms

# What the loss weighs. Real forecasts have the weight 1.
WEIGHTS = {"settled": 1, "moving": 0.1, "resident": 0.6, "landscape": 0.2, "thinned": 0.5, "stays": 0.45}
LEVEL_WEIGHTS = np.array([3, 2])
AREA_COSTS = np.array([0.0, 0.03])  # a share of the time missed is worth this much of the log area
RIDGE = 2.5e-4


@dataclass
class Cases:
    samples: list
    tests: list  # for each case and level, the points whose share inside the isopleth is its coverage
    species: np.ndarray
    rows: dict  # by kind
    true_areas: np.ndarray  # of the landscapes


def all_cases(animals):
    samples, tests, species, rows = [], [], [], defaultdict(list)

    def add(kind, name, track, points=None):
        rows[kind].append(len(samples))
        samples.append(sources.sample_of(track))
        tests.append(np.vstack(points) if points else np.zeros((2 * sources.TEST_POINTS, 2)))
        species.append(name)

    for animal in animals:
        first, second = sources.halves(animal.track)
        add(animal.label, animal.species, first, [sources.positions(second)] * 2)
        if (sparse := sources.thinned(animal.track)) is not None:
            add("dense", animal.species, animal.track)
            add("sparse", animal.species, sparse)
    for name, whole, stays in sources.three_stays(animals):
        for track in whole, *stays:
            add("stays", name, track)
    for track, use in sources.residents(245):
        add("resident", "", track, [use] * 2)
    true_areas = []
    for track, points, areas in sources.landscapes(72):
        add("landscape", "", track, points)
        true_areas.append(areas)
    rows = {kind: np.array(each) for kind, each in rows.items()}
    return Cases(samples, tests, np.array(species), rows, np.array(true_areas))


def summary(job):
    """A case's statistics, kernel sums at sampled nodes and test points, the nodes' areas, and masses."""
    sample, tests, scales = job
    track = scaled_track(sample, None, scales)
    mesh = mesh_over(track, None, scales)
    sums = kernel_sums(track, mesh, scales).reshape(5, -1)
    mean, areas = sums.mean(axis=0) + 1e-12, mesh.areas.ravel()
    order = np.argsort(mean)
    chance = np.cumsum((np.sqrt(mean) * areas)[order], dtype=float)  # importance sampling
    nodes = order[np.searchsorted(chance, (np.arange(NODES) + 0.5) / NODES * chance[-1])]
    at_tests = [mesh.interpolated(each, track.frame.from_metres(tests)) for each in sums]
    stands_for = chance[-1] / NODES / np.sqrt(mean[nodes]) * track.frame.unit**2
    values = np.hstack([sums[:, nodes], at_tests], dtype="f4")
    return np.append(1, track.statistics), values, stands_for, kernel_masses(track).sum(axis=1)


def summaries(cases, scales):
    jobs = [(sample, tests, scales) for sample, tests in zip(cases.samples, cases.tests, strict=True)]
    return tuple(map(np.array, zip(*distributed(summary, jobs), strict=True)))


def outcomes(summed, log_odds, shift=0):
    """For each case: the log areas and the coverages, each at both levels."""
    statistics, sums, areas, totals = summed
    weights = mixture_weights(statistics @ log_odds.T + shift, totals).astype("f4")
    logs = np.log(np.einsum("nc,ncq->nq", weights, sums) + 1e-12)
    order = np.argsort(-logs[:, :NODES])
    ranked, areas = np.take_along_axis(logs, order, 1), np.take_along_axis(areas, order, 1)
    masses, found = np.exp(ranked) * areas, np.empty((2, len(logs), 2))
    shares = (masses.cumsum(axis=1) - masses / 2) / masses.sum(axis=1, keepdims=True)
    for row, (share, log, area) in enumerate(
        zip(shares, ranked, areas.cumsum(axis=1) - areas / 2, strict=True)
    ):
        found[:, row] = np.interp(LEVELS, share, area), np.interp(LEVELS, share, log)
    inside = expit((logs[:, NODES:].reshape(len(logs), 2, -1) - found[1, :, :, None]) / 0.07)
    return np.stack([np.log(found[0]), inside.mean(axis=2)])


def loss(found, cases, used):
    """A small area that holds its level, and that the schedule and other stays do not change."""
    (log_area, held), rows = found, cases.rows
    miss = held - LEVELS
    stays = rows["stays"].reshape(-1, 4)
    together = log_area[stays[:, 0]] - np.log(np.exp(log_area[stays[:, 1:]]).sum(axis=1))
    real = (np.hypot(miss, [0.25, 0.02]) + AREA_COSTS * log_area) * LEVEL_WEIGHTS
    simulated = (miss**2 * [1.5, 15] + 2.5 * AREA_COSTS * log_area) * LEVEL_WEIGHTS
    landscapes = rows["landscape"]
    symmetric_difference = np.exp(log_area[landscapes]) / cases.true_areas - 2 * held[landscapes] + 1
    terms = {
        "settled": (real[rows["settled"]], rows["settled"]),
        "moving": (real[rows["moving"]], rows["moving"]),
        "resident": (simulated[rows["resident"]], rows["resident"]),
        "landscape": (symmetric_difference, landscapes),
        "thinned": (np.hypot(log_area[rows["dense"]] - log_area[rows["sparse"]], 0.15), rows["dense"]),
        "stays": (np.hypot(together, 1), stays[:, 0]),
    }
    return sum(WEIGHTS[kind] * values[used[own]].sum(axis=1).mean() for kind, (values, own) in terms.items())


@dataclass
class LinearModel:
    """The outcomes near some parameters, as a linear function of a change in them."""

    cases: Cases
    summed: tuple
    scales: Scales
    log_odds: np.ndarray
    by_scale: np.ndarray  # the slope of each outcome in the log of each scale

    @classmethod
    def of(cls, cases, parameters, step):
        scales, log_odds = parameters.scales, np.array(parameters.log_odds)
        summed = summaries(cases, scales)
        changed = (
            scales._replace(**{name: value * np.exp(step)}) for name, value in scales._asdict().items()
        )
        moved = np.stack([outcomes(summaries(cases, each), log_odds) for each in changed], axis=-1)
        return cls(cases, summed, scales, log_odds, (moved - outcomes(summed, log_odds)[..., None]) / step)

    def improved(self, without="none", steps=1, damping=0.3):
        """The parameters of a lower loss on all cases but those of one species.

        The slopes in the log odds are cheap, and are found anew for each step.
        """
        used, statistics, model = self.cases.species != without, self.summed[0], self
        whiten = np.linalg.inv(np.linalg.cholesky(statistics.T @ statistics / len(statistics)))
        count = self.log_odds.size
        start = np.zeros(count + len(self.scales))

        def total(change, log_odds, here, by_odds):
            odds, scales = change[:count].reshape(3, -1) @ whiten, change[count:]
            found = here + np.einsum("onlc,nc->onl", by_odds, statistics @ odds.T) + self.by_scale @ scales
            ridge = RIDGE * np.square(statistics @ (log_odds + odds).T).sum(axis=1).mean()
            trust = damping * (np.square(change[:count]).sum() / 20 + np.square(scales).sum())
            return loss(found, self.cases, used) + ridge + trust

        for _ in range(steps):
            here = outcomes(self.summed, model.log_odds)
            moved = np.stack(
                [outcomes(self.summed, model.log_odds, each) for each in ODDS_STEP * np.eye(3)], -1
            )
            by_odds = (moved - here[..., None]) / ODDS_STEP
            change = minimize(total, start, (model.log_odds, here, by_odds), options={"gtol": 3e-4}).x
            model = replace(model, log_odds=model.log_odds + change[:count].reshape(3, -1) @ whiten)
            start[count:] = change[count:]
        scales = Scales(*(float(f"{each:.3g}") for each in np.multiply(self.scales, np.exp(start[count:]))))
        return Parameters(scales, tuple(map(tuple, model.log_odds.round(2).tolist())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    animals, parameters = sources.animals(arguments.folder), FITTED
    cases = all_cases(animals)
    with running():
        for number in range(arguments.rounds):
            model = LinearModel.of(cases, parameters, -SCALE_STEP * (-1) ** number)
            parameters = model.improved(steps=3)
            print(parameters, flush=True)
    left_out = {species: model.improved(species, steps=3) for species in {each.species for each in animals}}
    print("With each species left out:")
    real_figures(animals, lambda sample, species: long_run.fit(sample, parameters=left_out[species]))
