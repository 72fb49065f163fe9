"""What is timed inside a process of its own: python -m benchmarks.speed.cases NAME JSON_ARGUMENTS."""

import json
import math
import resource
import sys
import time

import numpy as np

import levelset_geo as lg
from levelset_geo.core.surfaces.grid import Grid

from . import baseline
from .inputs import INTERVAL, save_cover, save_files, save_fixes, save_herd, save_study
from .processes import megabytes

LEVELS = (25, 50, 75, 95)


def timed(work, tries=1):
    """The least seconds and the result. Only quick work is tried again."""
    least = math.inf
    for _ in range(tries):
        start = time.perf_counter()
        result = work()
        least = min(least, time.perf_counter() - start)
        if least > 0.3:
            break
    return least, result


def fit(path, method, params, has_times, raster):
    """Four isopleths from an array, and then perhaps a raster of a million cells over all the fixes."""
    xy = np.fromfile(path).reshape(-1, 2)

    def draw(xy):
        if method == "baseline":
            return None, baseline.isopleths(xy, params["k"], LEVELS)
        times = INTERVAL * np.arange(len(xy), dtype=float) if has_times else None
        estimate = lg.fit(xy, method=method, times=times, **params)
        return estimate, [estimate.isopleth(level) for level in LEVELS]

    if method != "baseline":
        lg.fit(xy[:: len(xy) // 50], method=method).isopleth(50)  # imports are not timed
    seconds, (estimate, polygons) = timed(lambda: draw(xy), tries=3)
    peak = megabytes(resource.getrusage(resource.RUSAGE_SELF))
    figures = {"seconds": seconds, "mb": peak, "areas": [polygon.area for polygon in polygons]}
    if raster and estimate:
        grid = Grid(xy[:, 0].min(), xy[:, 1].max(), np.ptp(xy, axis=0).max() / 1000, 1000, 1000)
        figures["raster"] = timed(lambda: estimate.density_on(grid))[0]
    return figures


def script(path, folder, method, params):
    """What a user's script does. The whole process is timed."""
    ranges = lg.home_range(path, method=method, **params)
    ranges.to_file(f"{folder}/ranges.gpkg")
    ranges.to_geotiff(f"{folder}/density")
    return {}


def output(path, folder, name):
    """One output of the default method, without the reading and the fit."""
    ranges, target = lg.home_range(path), f"{folder}/ranges"
    writers = {
        "density": lambda: ranges.to_geotiff(target),
        "volume": lambda: ranges.to_geotiff(target, kind="volume"),
        "map.png": lambda: ranges.plot(f"{target}.png"),
        "map.html": lambda: ranges.explore(f"{target}.html"),
        "report": lambda: ranges.report(f"{target}.html"),
    }
    return {"seconds": timed(writers.get(name, lambda: ranges.to_file(f"{target}.{name}")))[0]}


def call(path, options, name=None, *arguments):
    """`home_range` on fixes that are read already, or else one method of its result."""
    fixes = lg.read_fixes(path)
    seconds, ranges = timed(lambda: lg.home_range(fixes, **options))
    return {"seconds": timed(lambda: getattr(ranges, name)(*arguments))[0] if name else seconds}


def read(path):
    return {"seconds": timed(lambda: lg.read_fixes(path))[0]}


if __name__ == "__main__":
    inputs = save_fixes, save_study, save_herd, save_files, save_cover
    cases = {case.__name__: case for case in (*inputs, fit, script, output, read, call)}
    print(json.dumps(cases[sys.argv[1]](*json.loads(sys.argv[2]))))
