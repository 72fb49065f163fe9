"""Every feature on real studies, and on ten times their fixes or animals. Run it on a quiet machine:

python -m benchmarks.speed.features FOLDER [FEATURE ...] [--sizes SIZE ...] [--ways WAY ...] [--qgis ENV]

FOLDER holds data/ and studies/, with the files that are named below. Each way reads the fixes, estimates the
ranges and writes the result. The command draws its two maps too. The library's cell ends with the longest
time for which its progress stood still.
"""

import argparse
import json
import math
import sys
import time
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .__main__ import markdown
from .processes import command_line, new_folder, qgis_process, run
from .sections import cost, number

# Each study's file, the columns that it needs, and the degrees by which copies of its animals are scattered.
STUDIES = {
    "jaguars": ("data/tables/jaguar.csv.gz", [], 0.2),
    "deer": ("studies/migrants/mule_deer.csv.gz", [], 0.02),
    "elk": ("studies/habitat/elk.csv.gz", [], 0.005),
    "boobies": ("studies/colony/boobies.csv.gz", [], 0.0001),
    "oystercatcher": ("data/movebank/oystercatcher-2019.csv.gz", ["height-above-msl"], 0.01),
}
SIZES = {"real": (1, 1), "fixes": (10, 1), "animals": (1, 10)}  # times the fixes of each, and the animals
COVER = "studies/habitat/landcover.tif"


class Feature(NamedTuple):
    study: str
    settings: dict  # of `home_range`, by the names that all three ways share
    call: str = "to_file(out + '.gpkg')"  # on its result
    flags: tuple = ()  # of the command
    tool: str = "homerange"
    parameters: tuple = ()  # of the tool; {out} and {cover} are filled in


def analysis(study, name, value=None, settings=None, parameter=None):
    """One whose call, flag and tool all have its name."""
    call = f"{name}({'' if value is None else 'cover' if value == '{cover}' else repr(value)})"
    flag = f"--{name.replace('_', '-')}" + ("" if value is None else f"={value}")
    given = () if value is None else (f"{parameter or name}={value}",)
    return Feature(study, settings or {}, call, (flag,), name, given)


HEIGHTS = {"z": "height-above-msl"}
FEATURES = {
    "longrun": Feature("jaguars", {}),
    **{
        name: Feature("jaguars", {"method": name}, tool=name)
        for name in ("lch", "locoh", "histogram", "kde", "akde", "bridge", "mcp")
    },
    "rasters": Feature(
        "jaguars", {}, "to_geotiff(out)", ("--rasters=density",), parameters=("density={out}",)
    ),
    "months": Feature("deer", {"by": "month"}),
    "validate": Feature("deer", {"method": "lch", "validate": True, "intervals": True}, tool="lch"),
    "overlap": analysis("jaguars", "overlap"),
    "compare": analysis("jaguars", "compare", "sex"),
    "regress": analysis("jaguars", "regress", "sex"),
    "report": Feature(
        "jaguars", {}, "report(out + '.html')", ("--report",), "report", ("output={out}.html",)
    ),
    "strategies": analysis("elk", "strategies"),
    "phases": Feature("deer", {"by": "phase"}),
    "population": Feature(
        "deer",
        {"by": "phase"},
        "save(out, population='phase')",
        ("--population=phase", "--rasters=density"),
        "population",
        ("population=phase", "corridors={out}.gpkg", "representation={out}.csv", "density={out}"),
    ),
    "sites": analysis("boobies", "sites", settings={"central_place": "auto"}),
    "habitat": analysis("elk", "habitat", "{cover}", parameter="habitat_raster"),
    "ratios": analysis("elk", "selection_ratios", "{cover}", parameter="selection_ratios_raster"),
    "rsf": analysis("elk", "rsf", "{cover}", parameter="rsf_classes"),
    "suitability": Feature(
        "elk",
        {},
        "suitability(cover, out + '.tif')",
        ("--rsf={cover}", "--suitability"),
        "rsf",
        ("rsf_classes={cover}", "suitability={out}.tif"),
    ),
    "volumes": Feature("oystercatcher", HEIGHTS, tool="volumes"),
    "band": Feature(
        "oystercatcher", HEIGHTS, "band(30, 150)", ("--band", "30", "150"), "volumes", ("band=30,150",)
    ),
}


def save_enlarged(source, columns, scatter, denser, copies, path):
    """Further fixes wander between the real ones. Copies of an animal live nearby, in later years."""
    import geopandas
    import numpy as np
    import pandas

    import levelset_geo as lg

    fixes, rng, tracks = lg.read_fixes(source).dropna(subset=["time", *columns]), np.random.default_rng(0), []
    for place, (name, own) in enumerate(fixes.sort_values("time").groupby("id")):
        seconds = (own["time"] - pandas.Timestamp(0, tz="UTC")).dt.total_seconds()
        real = np.array(
            [seconds, own.geometry.x, own.geometry.y, *(own[each].astype(float) for each in columns)]
        )
        rows = np.arange((len(own) - 1) * denser + 1) / denser
        values = np.array([np.interp(rows, np.arange(len(own)), each) for each in real])
        steps = np.append(np.hypot(*np.diff(real[1:3])), 0)[rows.astype(int)]
        values[1:3] += rng.normal(size=(2, len(rows))) * steps * np.sqrt(rows % 1 * (1 - rows % 1)) / 4
        for copy in range(copies):
            lon, lat = values[1:3] + bool(copy) * rng.normal(0, scatter, (2, 1))
            times = pandas.to_datetime(values[0].round() - copy * 365 * 86_400, unit="s", utc=True)
            table = {"id": f"{name}-{copy}", "time": times, "sex": "fm"[place % 2]}
            table |= dict(zip(columns, values[3:], strict=True))
            tracks.append(
                geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(lon, lat, crs=4326))
            )
    pandas.concat(tracks).to_file(path)


def in_library(name, path, out, cover):
    import levelset_geo as lg
    from levelset_geo.processes import running

    feature, moved = FEATURES[name], {-1: time.perf_counter()}

    def progress(share):
        moved.setdefault(share, time.perf_counter())

    def still():
        times = sorted([*moved.values(), time.perf_counter()])
        moved.clear()
        progress(-1)
        return max(later - earlier for earlier, later in zip(times, times[1:], strict=False))  # noqa: RUF007

    ranges = lg.home_range(path, progress=progress, **feature.settings)
    waits = [still()]
    with running(progress):
        eval(f"ranges.{feature.call}", {"ranges": ranges, "out": out, "cover": cover})
    print(json.dumps(max(*waits, still())))


def in_own_process(function, *arguments):
    given = json.dumps(arguments, default=str)
    return run(sys.executable, "-m", __spec__.name, "--call", function.__name__, given)


@cache
def enlarged(folder, study, size):
    file, *facts = STUDIES[study]
    in_own_process(save_enlarged, folder / file, *facts, *SIZES[size], path := new_folder() / "fixes.gpkg")
    return path


def measured(name, size, way, options):
    feature, out, cover = FEATURES[name], new_folder() / "result", options.folder / COVER
    path = enlarged(options.folder, feature.study, size)
    if way == "library":
        figures = in_own_process(in_library, name, path, out, cover)
        return f"{cost(figures, options.clock)}; {number(float(figures.get('printed', math.nan)))} s"
    if way == "command":
        flags = [
            f"--{key.replace('_', '-')}={value}".removesuffix("=True")
            for key, value in feature.settings.items()
        ]
        flags += ["--rasters=none", *(flag.format(cover=cover) for flag in feature.flags)]
        return cost(command_line(path, *flags), options.clock)
    given = dict(each.format(out=out, cover=cover).split("=") for each in feature.parameters)
    given = {"input": path, "output": out.with_name("main.gpkg"), **feature.settings, **given}
    return cost(qgis_process(options.qgis, feature.tool, **given), options.clock)


def table(options):
    cases = [(size, way) for size in options.sizes for way in options.ways]
    yield ["Feature", "Study", *(f"{size}, {way}" for size, way in cases)]
    for name in options.features or FEATURES:
        yield [name, FEATURES[name].study, *(measured(name, *case, options) for case in cases)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("features", nargs="*", help=f"any of {', '.join(FEATURES)} (default: all)")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--ways", nargs="+", choices=("library", "command", "qgis"), default=["library"])
    parser.add_argument("--qgis", type=Path, help="an environment made by tools/test_plugin.py")
    parser.add_argument("--clock", choices=("seconds", "cpu"), default="seconds")
    options = parser.parse_args()
    if set(options.features) - set(FEATURES) or ("qgis" in options.ways and not options.qgis):
        parser.error(f"the features are {', '.join(FEATURES)}; the way qgis needs --qgis")
    for line in markdown(table(options)):
        print(line, flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        warnings.simplefilter("ignore")
        {each.__name__: each for each in (save_enlarged, in_library)}[sys.argv[2]](*json.loads(sys.argv[3]))
    else:
        main()
