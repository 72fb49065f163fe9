"""Bridges, phases and coasts against their targets: python -m benchmarks.journeys [bridge|phases|coast]"""

import os
import pickle
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas
import shapely

import levelset_geo as lg
from levelset_geo.core.tracks.phases import JOURNEY, spans

from .migrants import DAY, migrant, resident

RUNS = 200


def timed(xy, seconds, levels):
    start = time.process_time()
    estimate = lg.fit(xy, "bridge", times=seconds, error=20, workers=1)
    return [estimate.isopleth(level) for level in levels], time.process_time() - start


def bridge():
    tracks = pandas.read_csv(Path(os.environ["LEVELSET_GEO_DATA"]).parent / "reference" / "tracks.csv.gz")
    track = tracks[tracks["id"] == "buffalo_Mvubu"]
    runs = [timed(track[["x", "y"]], track["t"], (50, 95)) for _ in range(5)]
    areas, seconds = shapely.area(runs[0][0]) / 1e6, min(seconds for _, seconds in runs)
    print(f"Mvubu: {areas.round(2)} km2 (move: 9.38, 68.1) in {seconds:.2f} s (move: 8.9)")

    rng = np.random.default_rng(0)
    for count, wander in ((600, 2000), (600, 0), (100_000, 20)):
        xy = rng.normal([6e6 / count, 0], wander, (count, 2)).cumsum(axis=0)
        tracemalloc.start()
        (corridor,), _ = timed(xy + rng.normal(0, 20, xy.shape), np.arange(count) * 25 * DAY / count, [95])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        longest = max(part.bounds[2] - part.bounds[0] for part in corridor.geoms)
        print(f"6,000 km in {count:,} fixes: unbroken for {longest / 1000:,.0f} km, {peak / 1e6:.0f} MB")


def phases():
    for slow in (False, True):
        errors = []
        for seed in range(RUNS):
            track, dates = migrant(np.random.default_rng(seed), slow=slow)
            rows = [row for span in spans(track) if span.kind == JOURNEY for row in span[1:]]
            errors.append(np.abs(track.seconds[rows] / DAY - dates) if len(rows) == 4 else np.full(4, np.inf))
        print(
            f"Migrants{' (slow)' * slow}: both journeys found in {np.isfinite(errors).mean():.1%}; dates "
            f"within two days {np.mean(np.less_equal(errors, 2)):.1%}; median {np.median(errors):.2f} days"
        )
    for kind in ("plain", "den", "excursion", "seasons"):
        found = [spans(resident(np.random.default_rng(seed), kind)) for seed in range(RUNS)]
        split = np.mean([each[0].kind == JOURNEY or len(each) > 1 for each in found])
        print(f"Residents ({kind}): {split:.1%} split")


def coast():
    rng = np.random.default_rng(0)
    for name, length in (("a long coast", 2e6), ("a coast that the animals range all along", 4e4)):
        x = np.linspace(0, length, 100_000)
        y = (rng.normal(size=len(x)) * length / len(x)).cumsum()
        land = shapely.Polygon([*zip(x, y, strict=True), (length, -1e6), (0, -1e6)])
        east = rng.uniform(length / 2 - 2e4, length / 2 + 2e4, 5000)
        xy = np.column_stack([east, np.interp(east, x, y) + rng.exponential(3000, len(east))])
        start = time.process_time()
        ranges = lg.home_range(
            xy, id=np.arange(5000) % 10, crs="local", method="kde", exclude=land, workers=1
        )
        seconds = (time.process_time() - start) / 10
        size = max(len(pickle.dumps(each.params["support"])) for each in ranges.estimates.values())
        ashore = ranges.isopleths.intersection(land).area.max()
        print(f"{name}: {size / 1e6:.2f} MB and {seconds:.2f} s a group, {ashore:.2g} m2 on land")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("bridge", "phases", "coast"):
        {"bridge": bridge, "phases": phases, "coast": coast}[name]()
