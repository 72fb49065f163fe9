"""Run each case in a process of its own, and only once.

A child's peak memory starts from its parent's, so the parent imports nothing heavy until all have run.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from tools import build_plugin, test_plugin

ROOT = Path(__file__).resolve().parents[2]
TIME_LIMIT, R_TIME_LIMIT = 600, 40  # seconds for one case

# Each name's method, and the parameter that sets its number of neighbours.
METHODS = {
    "lch": ("lch", None),
    "lch, published": ("lch", "k"),
    "locoh, k": ("locoh", "k"),
    "locoh, radius": ("locoh", "radius"),
    "locoh, a": ("locoh", "a"),
    "histogram": ("histogram", None),
    "kde": ("kde", None),
    "mcp": ("mcp", None),
    "baseline": ("baseline", "k"),
}
R_CALLS = {
    "LoCoH.k": "MCHu2hrsize(LoCoH.k(fixes, k = round(sqrt(length(fixes)))), levels, plotit = FALSE)",
    "kernelUD": "{ use <- kernelUD(fixes, grid = 200); lapply(levels, getverticeshr, x = use) }",
    "mcp": "lapply(levels, mcp, xy = fixes)",
}
R_SCRIPT = (
    "suppressMessages(library(adehabitatHR)); levels <- c(25, 50, 75, 95); path <- commandArgs(TRUE)[1]; "
    "fixes <- SpatialPoints(matrix(readBin(path, 'double', file.size(path)), ncol = 2, byrow = TRUE)); "
    "cat('', system.time(%s)[['elapsed']])"
)

_scratch = tempfile.TemporaryDirectory()


def new_folder():
    return Path(tempfile.mkdtemp(dir=_scratch.name))


def megabytes(usage):
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def _watch(process, limit, done, totals):
    """Note the megabytes of a process and its workers together, and stop it at the limit."""
    end = time.monotonic() + limit
    while not done.wait(0.25):
        if time.monotonic() > end:
            process.kill()
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            totals.append(sum(each.memory_info().rss for each in (parent, *parent.children())) / 1e6)


def run(*command, env=None, limit=TIME_LIMIT):
    """The `seconds`, those of `cpu`, peak `mb` and what was `printed`. After a failure, all are NaN."""
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=ROOT, env=env, stdout=printed, stderr=errors)
        done, totals = threading.Event(), [0.0]
        threading.Thread(target=_watch, args=(process, limit, done, totals), daemon=True).start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        done.set()
        printed.seek(0)
        errors.seek(0)
        figures = defaultdict(lambda: math.nan)
        if process.returncode:
            print(f"Failed after {seconds:.0f} s:", *command, errors.read()[-500:], file=sys.stderr)
            return figures
        cpu = usage.ru_utime + usage.ru_stime
        return figures | {
            "seconds": seconds,
            "cpu": cpu,
            "mb": max(megabytes(usage), *totals),
            "printed": printed.read(),
        }


def case(name, *arguments):
    """Run a function of cases.py. The figures that it returns replace those of its whole process."""
    figures = run(sys.executable, "-m", "benchmarks.speed.cases", name, json.dumps(arguments, default=str))
    return figures | json.loads(figures.get("printed", "{}"))


@cache
def fixes(shape, count):
    path = new_folder() / "fixes.bin"
    return path, case("save_fixes", path, shape, count)


@cache
def study(count, animals=1, suffix="gpkg"):
    path = new_folder() / f"fixes.{suffix}"
    case("save_study", path, count, animals)
    return path


@cache
def herd(animals, fixes=200, spacing=2500, hours=4):
    path = new_folder() / "fixes.csv"
    case("save_herd", path, animals, fixes, spacing, hours)
    return path


@cache
def files(animals, fixes, is_colony=False):
    case("save_files", folder := new_folder(), animals, fixes, is_colony)
    return folder


@cache
def tutorial_herd():
    run(sys.executable, "-m", "levelset_geo", "example", "--study=herd", "-o", folder := new_folder())
    return folder / "fixes.csv"


def settings(name, shape, count):
    method, parameter = METHODS[name]
    return method, {parameter: fixes(shape, count)[1][parameter]} if parameter else {}


@cache
def fit(name, shape, count, k):
    method, params = settings(name, shape, count)
    raster = k is None and 1000 < count <= 100_000
    return case(
        "fit", fixes(shape, count)[0], method, {"k": k} if k else params, shape != "independent", raster
    )


@cache
def command_line(path, *options):
    return run(sys.executable, "-m", "levelset_geo", "estimate", path, "-o", new_folder(), *options)


@cache
def _with_plugin(prefix):
    """The variables of a QGIS that has the plugin enabled in a fresh profile."""
    home = new_folder()
    with zipfile.ZipFile(build_plugin.build(home)) as archive:
        archive.extractall(home / "profiles/default/python/plugins")
    env = test_plugin.variables(prefix) | {"QGIS_CUSTOM_CONFIG_PATH": str(home)}
    run("qgis_process", "plugins", "enable", build_plugin.NAME, env=env)
    return env


def qgis_process(prefix, tool, **parameters):
    pairs = [f"{name.upper()}={value}" for name, value in parameters.items()]
    return run("qgis_process", "run", f"levelset:{tool}", "--", *pairs, env=_with_plugin(prefix))


@cache
def adehabitat(rscript, function, shape, count):
    figures = run(rscript, "-e", R_SCRIPT % R_CALLS[function], fixes(shape, count)[0], limit=R_TIME_LIMIT)
    return figures | {"seconds": float(figures.get("printed", "nan").split()[-1])}
