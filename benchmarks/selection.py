"""How often the intervals of `rsf` cover a known preference: python benchmarks/selection.py [WALKERS]

Each walker proposes an Ornstein-Uhlenbeck step every ten minutes, and takes it by Metropolis's rule. So its
long-run use is exactly a Gaussian times exp(b'z). The map has forest patches and a smooth measurement.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from scipy import ndimage

import levelset_geo as lg

SPREAD, CELL, CELLS = 1000.0, 50.0, 1200  # metres, metres, and cells along the map's side
DAYS, CROSSING_DAYS, STEPS_PER_DAY = 180, 1.0, 144
GRAINS = {"forest": 150.0, "height": 400.0}  # metres over which each is smoothed
HERD = 5  # walkers in each mean
BETWEEN = 0.3  # the standard deviation of the walkers' own coefficients, where they have a preference
CRS = "EPSG:32633"
WEST, NORTH = 470_000, 5_000_000


def landscape(random: np.random.Generator, path: Path) -> np.ndarray:
    fields = [
        ndimage.gaussian_filter(random.normal(size=(CELLS, CELLS)), grain / CELL) for grain in GRAINS.values()
    ]
    bands = np.array([fields[0] > 0, fields[1] / fields[1].std()], np.float32)
    transform = rasterio.Affine(CELL, 0, WEST, 0, -CELL, NORTH)
    with rasterio.open(path, "w", "GTiff", CELLS, CELLS, 2, CRS, transform, "float32") as file:
        file.write(bands)
        file.descriptions = tuple(GRAINS)
    return bands


def walk(random: np.random.Generator, bands: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Hourly positions east and south of the map's corner, by hour and walker."""
    centres = random.uniform(8 * SPREAD, CELLS * CELL - 8 * SPREAD, (len(coefficients), 2))
    kept = np.exp(-1 / (CROSSING_DAYS * STEPS_PER_DAY))

    def preference(xy: np.ndarray) -> np.ndarray:
        columns, rows = (xy // CELL).astype(int).T
        return (coefficients * bands[:, rows, columns].T).sum(axis=1)

    xy, track = centres, []
    for step in range(-10 * STEPS_PER_DAY, DAYS * STEPS_PER_DAY):
        tried = centres + kept * (xy - centres) + SPREAD * np.sqrt(1 - kept**2) * random.normal(size=xy.shape)
        xy = np.where(
            (np.log(random.random(len(xy))) < preference(tried) - preference(xy))[:, None], tried, xy
        )
        if step >= 0 and step % (STEPS_PER_DAY // 24) == 0:
            track.append(xy)
    return np.array(track)


def covered(table: pd.DataFrame, truth: np.ndarray) -> str:
    """The percent for each term."""
    low, high = (
        table.pivot(index="id", columns="term", values=end)[list(GRAINS)].to_numpy()
        for end in ("low", "high")
    )
    return " ".join(f"{percent:6.1f}" for percent in 100 * ((low <= truth) & (truth <= high)).mean(axis=0))


def main(walkers: int) -> None:
    warnings.simplefilter("ignore")
    random, ids = np.random.default_rng(1), np.array([f"w{number:04}" for number in range(walkers)])
    herds = {name: f"h{number // HERD:04}" for number, name in enumerate(ids)}
    print(f"Percent covered, for {' and '.join(GRAINS)}: default | sandwich | mean of {HERD}")
    with tempfile.TemporaryDirectory() as folder:
        bands = landscape(random, path := Path(folder) / "map.tif")
        for name, mean, between in (("preference", [1.0, 0.5], BETWEEN), ("none", [0.0, 0.0], 0)):
            truth = mean + between * random.normal(size=(walkers, 2))
            tracks = walk(random, bands, truth)
            for schedule, hours in (("hourly", 1), ("daily", 24)):
                east, south = tracks[::hours].T
                times = pd.date_range("2024-01-01", periods=east.shape[1], freq=f"{hours}h", tz="UTC")
                fixes = {"id": ids.repeat(len(times)), "time": np.tile(times, walkers)}
                fixes |= {"x": WEST + east.ravel(), "y": NORTH - south.ravel()}
                ranges = lg.home_range(pd.DataFrame(fixes), crs=CRS, method="mcp", workers=1)
                shares = [covered(ranges.rsf(path, sandwich=sandwich), truth) for sandwich in (False, True)]
                shares.append(covered(ranges.rsf(path, by=herds), np.array(mean)))
                print(f"{name:11}{schedule:7}", " | ".join(shares), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
