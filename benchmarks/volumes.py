"""Ranges in three dimensions: volumes on known densities, the error at a hard surface, time and memory.

    python benchmarks/volumes.py [volumes] [surface] [speed] [published]
        [--rscript PATH] [--samples N] [--fixes N]

The comparison at a surface needs an Rscript that has the package ks. `published` takes half a minute,
and runs only when it is named.
"""

import argparse
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.interpolate import RegularGridInterpolator

import levelset_geo as lg

FIXES, LEVEL, POINTS = 5000, 95, 200_000
KS = """
files <- commandArgs(TRUE); x <- as.matrix(read.table(files[1]))
fit <- ks::kde(x, H = ks::Hpi(x), gridsize = rep(61, 3), binned = FALSE)
writeBin(c(unlist(fit$eval.points), fit$estimate, fit$cont[["5%"]]), files[2])
"""


class Ellipsoid:
    """A Gaussian, kilometres wide and tens of metres high."""

    spread = np.array([2000, 1000, 50])
    box = np.array([-4.5 * spread, 4.5 * spread])

    def draw(self, rng, n):
        return rng.normal(size=(n, 3)) * self.spread

    def density(self, xyz):
        return np.exp(-np.square(xyz / self.spread).sum(axis=1) / 2)


class Layer(Ellipsoid):
    """The half of it below a surface, where it is densest."""

    box = Ellipsoid.box * [[1, 1, 1], [1, 1, 0.3]]

    def draw(self, rng, n):
        xyz = super().draw(rng, n)
        return np.column_stack([xyz[:, :2], -np.abs(xyz[:, 2])])

    def density(self, xyz):
        return super().density(xyz) * (xyz[:, 2] <= 0)


class Slope(Layer):
    """The same under a surface that tilts."""

    box = np.array([[-9000, -4500, -400], [9000, 4500, 250]])

    def draw(self, rng, n):
        xyz = super().draw(rng, n)
        return xyz + 0.02 * xyz[:, :1] * [0, 0, 1]

    def density(self, xyz):
        return super().density(xyz - 0.02 * xyz[:, :1] * [0, 0, 1])


class Shells:
    """Two hollow ellipsoids, one above the other, each used evenly between 0.6 and 1 of its radii."""

    radii, centres, hollow = np.array([1000, 1000, 40]), np.array([[0, 0, 50], [0, 0, 150]]), 0.6
    box = np.array([[-1500, -1500, -20], [1500, 1500, 220]])

    def draw(self, rng, n):
        ways = rng.normal(size=(n, 3))
        ways *= (rng.uniform(self.hollow**3, 1, n) ** (1 / 3) / np.linalg.norm(ways, axis=1))[:, None]
        return ways * self.radii + self.centres[rng.integers(2, size=n)]

    def density(self, xyz):
        out = np.linalg.norm((xyz[:, None] - self.centres) / self.radii, axis=2).min(axis=1)
        return 1.0 * ((out >= self.hollow) & (out <= 1))


class Thermals:
    """A roost, a tall column and a broad layer."""

    centres = np.array([[0, 0, 30], [2500, 500, 400], [1000, -800, 150]])
    spreads, shares = np.array([[150, 150, 12], [200, 200, 130], [1200, 900, 40]]), np.array([0.3, 0.3, 0.4])
    box = np.array([[-3500, -4200, -150], [5500, 2600, 950]])

    def draw(self, rng, n):
        part = rng.choice(3, n, p=self.shares)
        return self.centres[part] + self.spreads[part] * rng.normal(size=(n, 3))

    def density(self, xyz):
        parts = np.exp(-np.square((xyz[:, None] - self.centres) / self.spreads).sum(axis=2) / 2)
        return parts @ (self.shares / self.spreads.prod(axis=1))


class Ring:
    """A thin band round a reef."""

    middle, spread = np.array([2000, -20]), np.array([150, 5])  # outwards and upwards
    box = np.array([[-2800, -2800, -45], [2800, 2800, 5]])

    def draw(self, rng, n):
        angle, (out, up) = rng.uniform(0, 2 * np.pi, n), rng.normal(self.middle, self.spread, (n, 2)).T
        return np.column_stack([out * np.cos(angle), out * np.sin(angle), up])

    def density(self, xyz):
        place = np.column_stack([np.hypot(xyz[:, 0], xyz[:, 1]), xyz[:, 2]])
        return np.exp(-np.square((place - self.middle) / self.spread).sum(axis=1) / 2) / place[:, 0]


class Lake:
    """A bowl that is used ever less with depth."""

    radii, box = np.array([2000, 1000, 30]), np.array([[-2500, -1300, -40], [2500, 1300, 8]])

    def draw(self, rng, n):
        xyz = rng.uniform(-self.radii, self.radii * [1, 1, 0], (6 * n, 3))
        return xyz[rng.random(len(xyz)) < self.density(xyz)][:n]

    def density(self, xyz):
        return np.exp(xyz[:, 2] / 12) * (xyz[:, 2] <= 0) * (np.square(xyz / self.radii).sum(axis=1) <= 1)


def truth(shape):
    """Even points, which of them the true region holds, and its volume."""
    rng = np.random.default_rng(1)
    points = rng.uniform(*shape.box, (POINTS, 3))
    inside = shape.density(points) >= np.quantile(shape.density(shape.draw(rng, POINTS)), 1 - LEVEL / 100)
    even = isinstance(shape, Shells)  # any 95 percent of it will do
    return points, inside, inside.mean() * np.ptp(shape.box, axis=0).prod() * (LEVEL / 100 if even else 1)


def samples(shape, count, fixes=FIXES):
    return [shape.draw(np.random.default_rng(100 + seed), fixes) for seed in range(count)]


def volumes(arguments):
    print(f"{LEVEL} percent volume over the true one, {arguments.fixes:,} fixes: mean (least to most)")
    for shape in (Ellipsoid(), Layer(), Shells(), Thermals(), Ring(), Lake()):
        true, drawn = truth(shape)[2], samples(shape, arguments.samples, arguments.fixes)
        for method in ("lch", "histogram", "kde"):
            ratios = [lg.fit(xyz, method).volume(LEVEL) / true for xyz in drawn]
            spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
            print(f"  {type(shape).__name__:10} {method:10} {np.mean(ratios):.2f} {spread}", flush=True)


def held_by_ks(rscript, xyz, points):
    with tempfile.TemporaryDirectory() as folder:
        fixes, result = Path(folder, "fixes"), Path(folder, "result")
        np.savetxt(fixes, xyz)
        subprocess.run([rscript, "-e", KS, fixes, result], check=True, capture_output=True)
        axes, grid, threshold = np.split(np.fromfile(result), [3 * 61, -1])
    grid = grid.reshape(61, 61, 61).T
    return RegularGridInterpolator(tuple(axes.reshape(3, -1)), grid, bounds_error=False)(points) >= threshold


def surface(arguments):
    print("Error at a hard surface (symmetric difference over the true volume), and its ratio to ks::kde's")
    for shape in (Layer(), Slope()):
        points, inside, _ = truth(shape)
        drawn = samples(shape, arguments.samples, arguments.fixes)
        held = {"ks::kde": [held_by_ks(arguments.rscript, xyz, points) for xyz in drawn]}
        for method in ("lch", "histogram", "kde"):
            held[method] = [lg.fit(xyz, method).contains(points, LEVEL) for xyz in drawn]
            if type(shape) is Layer:
                held[f"{method}, ceiling"] = [
                    lg.fit(xyz, method, ceiling=0).contains(points, LEVEL) for xyz in drawn
                ]
        errors = {name: np.mean(np.not_equal(each, inside)) / inside.mean() for name, each in held.items()}
        for name, error in errors.items():
            print(
                f"  {type(shape).__name__:6} {name:20} {error:.3f} {error / errors['ks::kde']:.2f}",
                flush=True,
            )


def speed(arguments):
    print("100,000 fixes, two levels with their polygons, one thread: seconds in the plane and in space")
    xyz = Layer().draw(np.random.default_rng(0), 100_000)
    for method in ("lch", "histogram", "kde"):
        seconds = []
        for fixes in (xyz[:, :2], xyz):
            lg.fit(fixes[:200], method)
            start = time.process_time()
            estimate = lg.fit(fixes, method, workers=1)
            estimate.isopleth(50), estimate.isopleth(95)
            seconds.append(time.process_time() - start)
        print(f"  {method:10} {seconds[0]:.2f} {seconds[1]:.2f}  x {seconds[1] / seconds[0]:.1f}", flush=True)
    print_peak_memory()


def published(arguments):
    print("Aaron's published form, 100,000 fixes, k=316, two levels with their polygons, all cores")
    xyz = Layer().draw(np.random.default_rng(0), 100_000)
    lg.fit(xyz[:200], "lch", k=20)
    start, cpu = time.perf_counter(), time.process_time()
    estimate = lg.fit(xyz, "lch", k=316)
    estimate.isopleth(50), estimate.isopleth(95)
    print(f"  {time.perf_counter() - start:.1f} s by the clock, {time.process_time() - cpu:.1f} s of CPU")
    print_peak_memory()


def print_peak_memory():
    print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["volumes", "surface", "speed"])
    parser.add_argument("--rscript", default=shutil.which("Rscript"))
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--fixes", type=int, default=FIXES)
    given = parser.parse_args()
    for part in given.parts:
        if part == "surface" and not given.rscript:
            print("There is no Rscript, so no comparison with ks::kde.")
        else:
            {"volumes": volumes, "surface": surface, "speed": speed, "published": published}[part](given)
