"""Check the papers' claims: how fast the Hausdorff error falls, and the bias at a hard edge.

python benchmarks/rates.py [histogram] [lch] [edge]

Prints the tables of rates.md and docs/convergence.md, and redraws their plots. It takes a few minutes.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shapely
from scipy.spatial import cKDTree

import levelset_geo as lg
from levelset_geo.core.surfaces.contours import contour, polygons_of

IMAGES = Path(__file__).parents[1] / "docs/images"
SIDE = 1000.0  # metres; every density lives on this square
SQUARE = shapely.box(0, 0, SIDE, SIDE)
ISLAND = shapely.Point(500, 500).buffer(500, 256)
SIZES = np.array([1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000])
LCH_POLYGONS_UP_TO = 300_000  # fixes; the union of hulls costs n^(5/3)


def lattice(count):
    return (np.indices((count, count)).reshape(2, -1).T + 0.5) * SIDE / count


@dataclass
class Truth:
    """A density in proportion to `shape`, which is at most 2, and the convex set where `shape` reaches 1."""

    shape: Callable
    level_set: shapely.Polygon

    def __post_init__(self):
        self.threshold = 1 / (self.shape(lattice(1000)).mean() * SIDE**2)
        inside = lattice(250)[shapely.contains_xy(self.level_set, lattice(250))]
        self.probes = np.vstack([inside, shapely.get_coordinates(self.level_set.segmentize(1))])

    def sample(self, n, seed):
        rng, kept = np.random.default_rng([n, seed]), np.empty((0, 2))
        while len(kept) < n:
            xy = rng.uniform(0, SIDE, (2 * n, 2))
            kept = np.vstack([kept, xy[rng.uniform(0, 2, len(xy)) < self.shape(xy)]])
        return kept[:n]

    def hausdorff(self, polygon):
        """The distance between the two sets, in metres. NaN if the estimate is empty."""
        if polygon.is_empty:
            return np.nan
        shapely.prepare([polygon, self.level_set])
        corners = shapely.get_coordinates(shapely.convex_hull(polygon))
        too_far = shapely.distance(self.level_set, shapely.points(corners)).max()
        missed = self.probes[~shapely.intersects_xy(polygon, self.probes)]
        outline = cKDTree(shapely.get_coordinates(polygon.segmentize(1)), leafsize=64)
        return max(too_far, outline.query(missed)[0].max(initial=0))


def disc(alpha, seed):
    """The density leaves the threshold as the distance from a circle to the power alpha."""
    rng = np.random.default_rng(seed)  # so that no one alignment with the cells decides
    centre, radius = rng.uniform(440, 560, 2), rng.uniform(270, 330)

    def shape(xy):
        depth = ((radius - np.hypot(*(xy - centre).T)) / radius).clip(-1, 1)
        return 1 + 0.9 * np.sign(depth) * np.abs(depth) ** alpha

    return Truth(shape, shapely.Point(centre).buffer(radius, 256))


def on_island(shape, level_set):
    return Truth(lambda xy: shape(xy) * (np.hypot(*(xy - 500).T) < 500), level_set)


def mean_errors(truths, errors_of):
    """For each name in `errors_of(xy, truth)`, its mean at each size; NaN if any run has none."""
    curves = {}
    for row, n in enumerate(SIZES):
        used = truths if n <= 100_000 else truths[:4]
        runs = [errors_of(truth.sample(n, seed), truth) for seed, truth in enumerate(used)]
        for name in runs[0]:
            curves.setdefault(name, np.full(len(SIZES), np.nan))[row] = np.mean([run[name] for run in runs])
    return curves


def draw_rates(ax, title, curves, predicted, against):
    """Plot and print the errors. Slopes are fitted against `against`, which is n or n / log n."""
    for index, (name, errors) in enumerate(curves.items()):
        known = np.isfinite(errors)
        if known.sum() < 3:
            print(f"| {title} | {predicted:.2f} | {name} | empty |", errors.round(1))
            continue
        slope = np.polyfit(np.log(against[known]), np.log(errors[known]), 1)[0]
        ax.loglog(SIZES, errors, "o-", color=f"C{index}", markersize=4, label=f"{name}: {slope:.2f}")
        print(f"| {title} | {predicted:.2f} | {name} | {slope:.2f} |", errors.round(1))
    start = 0.7 * np.nanmin([errors[0] for errors in curves.values()])
    ax.loglog(SIZES, start * (against / against[0]) ** predicted, "k--", label=f"predicted: {predicted:.2f}")
    ax.set(title=title, xlabel="Fixes")
    ax.legend(title="Slope", fontsize=9, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.17))


def histogram_rates():
    figure, axes = plt.subplots(1, 3, figsize=(11, 4.8), sharey=True, layout="constrained")
    for ax, alpha, title in zip(axes, (0, 1, 2), ("A jump", "alpha = 1", "alpha = 2"), strict=True):

        def errors_of(xy, truth, alpha=alpha):
            def fit(**params):
                return lg.fit(xy, "histogram", tune_thresholds=truth.threshold, **params)

            def error(estimate):
                return truth.hausdorff(estimate.level_set(truth.threshold))

            default = fit()
            j = default.params["resolution"]
            nearby = range(j - 1, j + 3) if alpha == 0 else range(max(0, j - 3), j + 1)
            theorem = fit(alpha=alpha)
            # The theorem leaves its constant open, so cells a quarter as wide test it just as well.
            finer = (
                {"Theorem 1, j + 2": error(fit(resolution=theorem.params["resolution"] + 2))} if alpha else {}
            )
            return {
                "Theorem 1": error(theorem),
                "paper": error(fit(penalty="paper", jumps=alpha == 0)),
                "default": error(default),
                "best j": np.nanmin([error(fit(resolution=i)) for i in nearby]),
                **finer,
            }

        curves = mean_errors([disc(alpha, seed) for seed in range(8)], errors_of)
        draw_rates(ax, title, curves, -1 / (2 + 2 * alpha), SIZES / np.log(SIZES))
    axes[0].set_ylabel("Hausdorff error (m)")
    figure.savefig(IMAGES / "rates-histogram.png", dpi=80)


def lch_radius(n):
    return 500 * n ** (-1 / 6)


def lattice_level_set(estimate, threshold, spacing):
    """The level set of the density, drawn on a lattice and cut to the island."""
    count = int(SIDE / spacing) + 3
    nodes = (np.indices((count, count)).reshape(2, -1).T - 0.5) * spacing
    values = np.pad(estimate.density(nodes).reshape(count, count), 1)
    vertices, ring = contour([(values[None], np.array([[-1, -1]]))], threshold)
    return polygons_of((vertices - 0.5) * spacing, ring).intersection(ISLAND)


def lch_rates():
    cases = {
        "Inside the support": (
            on_island(
                lambda xy: 0.2 + 1.6 * 0.5 ** (((xy - 500) ** 2).sum(axis=1) / 250**2),
                shapely.Point(500, 500).buffer(250, 256),
            ),
            -1 / 3,
        ),
        "Reaching its edge": (
            on_island(
                lambda xy: 1 + 0.8 * np.tanh((xy[:, 0] - 750) / 200),
                ISLAND.intersection(shapely.box(750, 0, SIDE, SIDE)),
            ),
            -1 / 6,
        ),
    }
    figure, axes = plt.subplots(1, 2, figsize=(9, 4.6), sharey=True, layout="constrained")
    for ax, (title, (truth, predicted)) in zip(axes, cases.items(), strict=True):

        def errors_of(xy, truth):
            radius = lch_radius(len(xy))
            estimate = lg.fit(xy, "lch", radius=radius, cut="none")
            polygons = {"density's contour": lattice_level_set(estimate, truth.threshold, radius / 3)}
            if len(xy) <= LCH_POLYGONS_UP_TO:
                polygons["union of hulls"] = estimate.level_set(truth.threshold)
            return {name: truth.hausdorff(polygon) for name, polygon in polygons.items()}

        draw_rates(ax, title, mean_errors([truth] * 8, errors_of), predicted, SIZES)
    axes[0].set_ylabel("Hausdorff error (m)")
    figure.savefig(IMAGES / "rates-lch.png", dpi=80)


def edge_bias(n=2000, samples=40):
    """The mean estimate over the true density, by distance from the shore of an evenly used island."""
    truth = on_island(lambda xy: np.ones(len(xy)), ISLAND)
    depths = np.array([0, 5, 10, 20, 35, 50, 75, 100, 150, 200, 300])
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    points = 500 + (499.99 - depths)[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    methods = {
        "LCH, known support": {"method": "lch", "radius": lch_radius(n), "support": ISLAND},
        "LCH, estimated support": {"method": "lch", "radius": lch_radius(n)},
        "LoCoH": {"method": "locoh"},
        "KDE": {"method": "kde"},
        "KDE, known support": {"method": "kde", "support": ISLAND},
    }
    figure, ax = plt.subplots(figsize=(6.5, 4), layout="constrained")
    print("| Metres from the edge |", " | ".join(map(str, depths)), "|")
    for name, params in methods.items():
        fits = (lg.fit(truth.sample(n, seed), **params) for seed in range(samples))
        runs = [fit.density(points.reshape(-1, 2)).reshape(len(depths), -1).mean(axis=1) for fit in fits]
        ratio = np.array(runs) / truth.threshold
        ax.plot(depths, ratio.mean(axis=0), "o-", markersize=4, label=name)
        cells = " | ".join(f"{mean:.2f}" for mean in ratio.mean(axis=0))
        print(f"| {name} | {cells} | standard error at most {ratio.std(axis=0).max() / samples**0.5:.3f}")
    ax.axhline(1, color="k", linestyle="--", linewidth=1)
    ax.set(xlabel="Distance from the edge (m)", ylabel="Mean estimate / true density")
    ax.legend(fontsize=8, loc="lower right")
    figure.savefig(IMAGES / "edge-bias.png", dpi=80)


if __name__ == "__main__":
    studies = {"histogram": histogram_rates, "lch": lch_rates, "edge": edge_bias}
    for name in sys.argv[1:] or studies:
        studies[name]()
