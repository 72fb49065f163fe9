"""The tables. Each section takes the options, and yields a header and then its rows."""

import math
import sys

from levelset_geo.methods import METHODS as ALL_METHODS

from . import processes
from .processes import (
    METHODS,
    case,
    command_line,
    files,
    fit,
    herd,
    new_folder,
    qgis_process,
    run,
    settings,
    study,
    tutorial_herd,
)

OURS = [name for name in METHODS if name != "baseline"]
FORMATS = ["gpkg", "shp", "geojson", "kml", "parquet"]
HEAVY = {"numpy", "scipy", "shapely", "pandas", "geopandas", "pyproj", "rasterio", "matplotlib"}
WITH_OVERLAP = "--overlap", "--report", "--rasters=none"
STUDY_SIZE = 1.35  # the fixes of the simulated study, over the third size


def number(value):
    if math.isnan(value):
        return "unfinished"
    return f"{float(f'{value:.2g}'):g}" if value < 10 else f"{value:,.0f}"


def cost(figures, clock="seconds"):
    if figures is None:
        return ""
    return (
        "unfinished" if math.isnan(figures["mb"]) else f"{number(figures[clock])} s, {figures['mb']:,.0f} MB"
    )


def sizes_of(name, shape, options):
    """A million hulls take long, so they are built on the track alone, and never by the baseline."""
    is_slow = METHODS[name][1] and (shape != "track" or name == "baseline")
    return options.sizes[:-1] if is_slow else options.sizes


def on_one_core(path, *flags):
    return cost(command_line(path, "--workers=1", *flags), "cpu")


def costs(options):
    yield ["Method", *(f"{count:,} fixes" for count in options.sizes)]
    for name in ALL_METHODS:
        yield [f"`{name}`", *(on_one_core(study(count), f"--method={name}") for count in options.sizes)]


def studies(options):
    yield ["Study", "Polygons, rasters and maps", "With the report"]
    _, medium, large, _ = options.sizes
    paths = {f"6 animals, {3 * medium:,} fixes": study(3 * medium, 6)}
    count = round(STUDY_SIZE * large)
    many = f"{options.animals} animals, {count:,} fixes"
    paths[f"`{options.study.name}`" if options.study else many] = options.study or study(
        count, options.animals
    )
    for name, path in paths.items():
        yield [name, cost(command_line(path)), cost(command_line(path, "--report"))]
    by_phase = tutorial_herd(), "--by=phase", "--population=phase"
    yield [
        "The tutorial's herd, with its corridors",
        cost(command_line(*by_phase)),
        cost(command_line(*by_phase, "--report")),
    ]


def herds(options):
    many, cover = options.herd, new_folder() / "cover.tif"
    some, more, close = 3 * many // 10, 3 * many, herd(many)
    case("save_cover", cover)
    yield ["Work", "Cost"]
    for work, figures in {
        f"{many:,} animals: the fits alone, on one core": lambda: case("call", close, {"workers": 1}),
        "The same on all cores": lambda: case("call", close, {}),
        "The command, with overlap and the report, without rasters": lambda: command_line(
            close, *WITH_OVERLAP
        ),
        "The same on one core": lambda: command_line(close, *WITH_OVERLAP, "--workers=1"),
        "The command, with rasters": lambda: command_line(close),
        f"The report alone, on {more:,} animals that do not meet": lambda: case(
            "call", herd(more, 50, 20_000), {"method": "mcp"}, "report", new_folder() / "report.html"
        ),
        f"Habitat alone, on {some:,} animals": lambda: case("call", herd(some), {}, "habitat", cover),
        f"The fits of a year of {some:,} animals, by month": lambda: case(
            "call", herd(some, 730, hours=12), {"by": "month"}
        ),
        f"Reading {many:,} files": lambda: case("read", files(many, 200)),
        f"Reading {some:,} files of 1,000 fixes from one colony": lambda: case(
            "read", files(some, 1000, True)
        ),
    }.items():
        yield [work, cost(figures())]


def targets(options):
    small, medium, large, huge = options.sizes

    def row(work, measure, sense, bound, unit, shapes=options.shapes):
        cells = []
        for value in map(measure, shapes):
            is_met = value >= bound if sense == "at least" else value <= bound
            cells.append(number(value) if is_met else f"**{number(value)} (miss)**")
        return [work, f"{unit}: {sense} {bound:,g}", *cells]

    def once(work, value, *target):
        return row(work, lambda _: value, *target, shapes=[None])

    def seconds(name, count, k=None):
        return lambda shape: fit(name, shape, count, k)["seconds"]

    def over(above, below):
        return lambda shape: above(shape) / below(shape)

    def faster(name, count, bound, k=None):
        ratio = over(seconds("baseline", count, k), seconds(name, count, k))
        work = f"{name}{f' = {k}' if k else ''}, {count:,} fixes"
        return row(work, ratio, "at least", bound, "speed over the baseline's")

    def area_error(shape):
        ours, theirs = (
            fit(name, shape, large, None).get("areas", [math.nan]) for name in ("locoh, k", "baseline")
        )
        return max(round(1e6 * abs(one / other - 1), 3) for one, other in zip(ours, theirs, strict=False))

    def raster(name, count):
        return lambda shape: fit(name, shape, count, None)["raster"] / max(1, seconds(name, count)(shape))

    def worst(*measures):
        return lambda shape: max((each(shape) for each in measures), key=lambda v: (math.isnan(v), v))

    yield ["Work", "Target", *options.shapes]
    yield faster("locoh, k", large, 10)
    yield row("Its areas against the baseline's", area_error, "at most", 1, "parts per million")
    yield from (faster("locoh, k", count, 1.5) for count in (small, medium))
    yield from (faster("locoh, k", count, 1.5, k=25) for count in (small, medium, large))
    for name in ("locoh, radius", "locoh, a"):
        for count in (medium, large):
            ratio = over(seconds(name, count), seconds("locoh, k", count))
            yield row(f"{name}, {count:,} fixes", ratio, "at most", 2, "time over that by k")
    yield faster("lch", large, 2)
    ratio = over(seconds("baseline", large), seconds("lch", large))(options.shapes[0])
    yield once(f"lch, {large:,} fixes without times", ratio, "at least", 20, "speed over the baseline's")
    ratio = over(seconds("lch", medium), seconds("baseline", medium))
    yield row(f"lch, {medium:,} fixes", ratio, "at most", 3, "time over the baseline's")
    yield from (faster(name, large, 20) for name in ("histogram", "kde", "mcp"))
    for name in OURS:
        ratio = worst(raster(name, medium), raster(name, large))
        yield row(f"Raster: {name}", ratio, "at most", 1, "time over the fit's, or a second")
    growth = over(seconds("lch", huge), seconds("lch", large))
    yield row(f"lch, {huge:,} fixes", growth, "at most", 15, f"time over that of {large:,}")
    yield row("Its memory", lambda shape: fit("lch", shape, huge, None)["mb"], "at most", 2000, "MB")

    path = options.study or study(round(STUDY_SIZE * large), options.animals, "csv")
    ratio = command_line(path)["seconds"] / seconds("baseline", large)(options.shapes[0])
    work = (
        f"`levelset-geo estimate` on {path.name if options.study else f'{options.animals} simulated animals'}"
    )
    yield once(work, ratio, "at most", 0.9, f"time over the baseline's at {large:,}")
    both, one = (command_line(herd(options.herd), *WITH_OVERLAP, *more) for more in ([], ["--workers=1"]))
    ratio = both["seconds"] / seconds("baseline", large)(options.shapes[0])
    work = f"The command on {options.herd:,} animals, with overlap and the report"
    yield once(work, ratio, "at most", 3.5, f"time over the baseline's at {large:,}")
    yield once("Its memory", both["mb"], "at most", 1000, "MB")
    yield once("Its gain from more cores", one["seconds"] / both["seconds"], "at least", 1.7, "times")
    reading = case("read", study(huge, 20, "csv"))["seconds"]
    yield once(f"Reading {huge:,} Movebank rows", reading, "at most", 5, "seconds")
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    for work, code in (
        ("`import levelset_geo`", "import levelset_geo"),
        ("`levelset-geo --help`", "from levelset_geo.cli import main; main(['--help'])"),
    ):
        loaded = run(sys.executable, "-c", listing + code)["printed"].split()
        yield once(work, len(HEAVY.intersection(loaded)), "at most", 0, "heavy imports")


def methods(options):
    yield ["Method", "Fixes", *(f"{count:,}" for count in options.sizes)]
    for name in METHODS:
        for shape in options.shapes:
            yield [name, shape, *(cost(fit(name, shape, n, None)) for n in sizes_of(name, shape, options))]


def interfaces(options):
    yield ["Method", "Fixes", "Python script", "Command line", "`qgis_process`"]
    for name in OURS:
        for count in options.sizes if name == "lch" else options.sizes[1:2]:
            (method, params), path, folder = settings(name, "track", count), study(count), new_folder()
            script = case("script", path, new_folder(), method, params)
            command = command_line(path, f"--method={method}", *(f"--{k}={v}" for k, v in params.items()))
            paths = {"input": path, "output": folder / "ranges.gpkg", "density": folder / "density"}
            qgis = options.qgis and qgis_process(options.qgis, method, **paths, **params)
            yield [name, f"{count:,}", cost(script), cost(command), cost(qgis)]


def outputs(options):
    count = options.sizes[1]
    yield ["Output", "The call alone", "Command line", "`qgis_process`"]
    for name in [*FORMATS, "density", "volume", "map.png", "map.html", "report"]:
        path, folder, tool = study(count), new_folder(), "homerange"
        flags, paths = None, None  # the command always draws both maps, and QGIS draws its own
        if name in FORMATS:
            flags = [f"--format={name}", "--rasters=none"]
            paths = name != "parquet" and {"output": folder / f"ranges.{name}"}  # few builds of QGIS have it
        elif name in ("density", "volume"):
            flags, paths = [f"--rasters={name}"], {"output": folder / "ranges.gpkg", name: folder / name}
        elif name == "report":
            flags, paths, tool = ["--report", "--rasters=none"], {"output": folder / "report.html"}, name
        qgis = qgis_process(options.qgis, tool, input=path, **paths) if options.qgis and paths else None
        command = command_line(path, *flags) if flags else None
        yield [name, cost(case("output", path, new_folder(), name)), cost(command), cost(qgis)]


def adehabitat(options):
    yield ["adehabitatHR", "Fixes", "Its cost", "Ours", "Our cost", "Speed over R's"]
    for function, name in (("LoCoH.k", "locoh, k"), ("kernelUD", "kde"), ("mcp", "mcp")):
        for count in options.sizes[: 1 if function == "LoCoH.k" else 2]:
            theirs = processes.adehabitat(options.rscript, function, options.shapes[0], count)
            ours = fit(name, options.shapes[0], count, None)
            ratio = number(theirs["seconds"] / ours["seconds"])
            yield [f"`{function}`", f"{count:,}", cost(theirs), name, cost(ours), ratio]


SECTIONS = {
    section.__name__: section
    for section in (costs, studies, herds, targets, methods, interfaces, outputs, adehabitat)
}
