"""Time the plugin beside the library, Cancel and the preview: python tools/test_plugin.py -s measure.py

Both read a GeoPackage of lon/lat fixes with ids and times, and write their result to a file.
"""

import sys
import time
from functools import cache

import numpy as np
import pytest
from desktop import launch, pause
from helpers import METHODS, PLUGIN, Log, beside_qgis, in_library, opened, run
from qgis.core import QgsProject
from test_workbench import settle

STUDY = """
import geopandas, numpy, pandas, scipy.signal
animals, count = {size}
random = numpy.random.default_rng(0)
homes = 0.02 * animals**0.5 * random.random((3, animals, 1)) + [[[31]], [[-24]], [[0.1]]]
homes[:2, 0, 0] = 31.01, -23.99
tracks = scipy.signal.lfilter([1], [1, -0.95], random.normal(0, 0.001, (3, animals, count))) + homes
lon, lat, height = tracks.reshape(3, -1)
times = numpy.tile(pandas.date_range("2020", periods=count, freq="2h", tz="UTC"), animals)
number = numpy.arange(animals).repeat(count)
table = dict(id=[f"a{{n}}" for n in number], time=times, sex=numpy.where(number % 2, "f", "m"), up=1e3*height)
geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(lon, lat, crs=4326)).to_file({path!r})
"""
COVER = """
import numpy, rasterio
grid = dict(width=1000, height=1000, crs=4326, transform=rasterio.Affine(1e-3, 0, 30.7, 0, -1e-3, -23.3))
with rasterio.open({cover!r}, "w", count=1, dtype="uint8", **grid) as file:
    file.write(numpy.random.default_rng(0).integers(1, 6, (1, 1000, 1000), "uint8"))
"""
TIMED = """
import time
fit = lambda **given: lg.home_range(lg.read_fixes(path), workers=1, **given)
cover, out, file = {cover!r}, {out!r}, {out!r} + ".gpkg"
for path in {paths!r}:
    start = time.process_time()
    {work}
    result = time.process_time() - start
"""
SIZES = {"warm": (4, 100), "small": (30, 200), "fixes": (30, 2000), "groups": (300, 200)}  # animals, fixes
SAVED = ".to_file(file, overwrite=True)"
# A tool, its parameters, and the same work in the library. The quick kde leaves the plugin's share in view.
KDE, BY_KDE = {"METHOD": "kde", "PREDICTIVE": False}, "fit(method='kde', predictive=False)"
WORK = {
    "default": ("homerange", {}, f"fit(){SAVED}"),
    **{name: (name, {}, f"fit(method={name!r}){SAVED}") for name in [*METHODS, "akde", "bridge"]},
    "rasters": (
        "kde",
        {"PREDICTIVE": False, "DENSITY": "TEMPORARY_OUTPUT"},
        f"(ranges := {BY_KDE}){SAVED}; ranges.to_geotiff(out + path[-9:])",
    ),
    "volumes": ("volumes", {"METHOD": "kde", "Z": "up"}, f"fit(method='kde', z='up'){SAVED}"),
    "levelset": (
        "levelset",
        KDE | {"THRESHOLDS": "1e-7"},
        f"fit(method='kde', predictive=False, thresholds=[1e-7]){SAVED}",
    ),
    **{
        name: (name, KDE | given, f"{BY_KDE}.{name}({arguments}).to_csv(out)")
        for name, given, arguments in [
            *((name, {}, "") for name in ("diagnostics", "models", "phases", "overlap")),
            ("habitat", {"HABITAT_RASTER": "cover.tif"}, "cover"),
            ("compare", {"COMPARE": "sex"}, "'sex'"),
        ]
    },
    "trips": (
        "trips",
        KDE | {"CENTRAL_PLACE": "31.01, -23.99", "PLACE_RADIUS": 500},
        BY_KDE[:-1] + ", central_place='31.01, -23.99', place_radius=500).trips().to_csv(out)",
    ),
    "visits": ("visits", {}, "fit(method='locoh').visits(12).to_file(file)"),
    "population": ("population", KDE, f"{BY_KDE}.population(){SAVED}"),
    "report": ("report", KDE, f"{BY_KDE}.report(out + '.html', overwrite=True)"),
    "cleanfixes": ("cleanfixes", {}, "lg.read_fixes(path).to_file(file)"),
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    in_library(COVER.format(cover=str(folder / "cover.tif")))

    @cache
    def study(size):
        in_library(STUDY.format(size=size, path=(path := str(folder / "{}x{}.gpkg".format(*size)))))
        return path

    return folder, study


@pytest.mark.parametrize("size", ["small", "fixes", "groups"])
@pytest.mark.parametrize("work", WORK)
def test_time(studies, tmp_path, monkeypatch, work, size):
    """CPU seconds, after a run that loads the modules."""
    (folder, study), (tool, given, code) = studies, WORK[work]
    paths = [study(SIZES["warm"]), study(SIZES[size])]
    places = {"paths": paths, "cover": str(folder / "cover.tif"), "out": str(tmp_path / "library")}
    library = in_library(TIMED.format(work=code, **places))
    monkeypatch.chdir(folder)
    for path in paths:
        output = tmp_path / ("plugin.html" if tool == "report" else "plugin.gpkg")
        start = time.process_time()
        with sys.modules[f"{PLUGIN}.levelset_geo.hosting"].working(workers=1):
            run(tool, INPUT=path, OUTPUT=output, **given)
    print(f"\n{work} {SIZES[size]}: library {library:.2f} s, plugin {time.process_time() - start:.2f} s")


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        *((method, {"DENSITY": "TEMPORARY_OUTPUT", "VOLUME": "TEMPORARY_OUTPUT"}) for method in METHODS),
        ("homerange", {"PREDICTIVE": True}),
        ("visits", {}),
        ("report", {"BY": ["daynight"]}),
    ],
)
def test_longest_wait_for_cancel(studies, tool, given):
    """Cancel acts at the next report of progress, so the longest gap between two is the longest wait."""
    path = studies[1]((1, 100_000))
    seen = [(time.perf_counter(), time.process_time(), 0)]

    class Watching(Log):
        def setProgress(self, done):
            seen.append((time.perf_counter(), time.process_time(), done))

    run(tool, Watching(), INPUT=path, **given)
    gaps = np.diff(seen, axis=0)
    worst = gaps[:, 1].argmax()
    print(f"\n{tool}: {gaps[:, 0].max():.2f} s ({gaps[worst, 1]:.2f} CPU, at {seen[worst][2]:.0f} percent)")


def test_wait_for_the_preview(tmp_path, archive):
    finished = launch("measure.preview", tmp_path, archive)
    assert finished.returncode == 0, finished.stderr
    print((tmp_path / "preview.txt").read_text())


def preview(folder):
    """In the desktop: from a change of the levels to the new preview of 5,000 fixes, the best of three."""
    from qgis.utils import plugins

    beside_qgis("-c", STUDY.format(size=(1, 5000), path=str(folder / "fixes.gpkg")), cwd=folder)
    QgsProject.instance().addMapLayer(opened(folder / "fixes.gpkg"))
    plugins[PLUGIN].desktop.show_panel()
    settle(panel := plugins[PLUGIN].desktop.panel)
    panel.animals.setCurrentItem(panel.animals.topLevelItem(0))
    lines = [""]
    for place in range(panel.tuning.method.count()):
        panel.tuning.method.setCurrentIndex(place)
        settle(panel)
        waits = []
        for level in (90, 91, 92):
            ticks, cpu = [time.perf_counter()], time.process_time()
            panel.tuning.shared.set("LEVELS", f"50, {level}")
            while panel.is_busy:
                pause(0.01)
                ticks.append(time.perf_counter())
            waits.append((ticks[-1] - ticks[0], time.process_time() - cpu, np.diff(ticks).max()))
        figures = "{:.2f} s ({:.2f} CPU), the window still for {:.2f} s".format(*np.min(waits, axis=0))
        lines.append(f"{panel.tuning.method.currentData()}: {figures}")
    panel.close()
    (folder / "preview.txt").write_text("\n".join(lines))
