"""Every method gives the same results where NumPy's default integer has 32 bits."""

from importlib import import_module

import numpy as np
import pytest
import shapely
from narrow_integers import method, narrow, operated

from levelset_geo.methods import METHODS

FORMS = [(name, {}) for name in METHODS] + [
    ("lch", {"k": 40}),
    ("lch", {"radius": 150}),
    ("locoh", {"a": 3000}),
    ("locoh", {"k": 20, "s": 0.01}),
]


def wide(module):
    return import_module(f"levelset_geo.{module}")


def study_in(package, n, name, params, animals=1):
    """Fixes a minute apart in 2040, where even seconds overflow, with a den and a far fix."""
    xy = np.random.default_rng(0).normal(size=(n, 2)) * 1000
    xy[::7], xy[1] = xy[0], 300_000
    times = np.datetime64("2040-01-01", "us") + np.arange(n, dtype=np.int64) * 60_000_000
    fixes = package("study.fixes").Fixes(xy + 4e6, (np.arange(n) % animals).astype(str), times=times)
    settings = package("study.settings").Settings.of(method=name, **params)
    return package("study.run").run_study(fixes, package("study.geo.crs").LOCAL, settings)


def outcome(package, study):
    range_ = study.ranges[0]
    rasters = [
        package("study.rasters.geotiff").rasterize(range_, kind, 4000).values
        for kind in ("density", "volume")
    ]
    return [outline.polygon.wkb for outline in range_.outlines], [raster.tobytes() for raster in rasters]


def analyses(package, study):
    wood = np.array([shapely.box(0, 0, 4e6, 5e6)])
    needed = {"habitat": package("study.analyses.habitat").ClassPolygons(wood, ["wood"]), "visit_gap": 1}
    needed |= dict.fromkeys(("compare", "population"), "all")
    return [
        repr(each.rows(study, **{option: needed[option] for option in [each.needs] if option}))
        for each in package("study.analyses").ANALYSES.values()
        if each.method in ("", study.settings.method) and each.name != "area_curve"  # it only refits
        if each.code  # the others need heights
    ]


def test_the_imitation_overflows_as_windows_does():
    assert operated(np.multiply, method(np.arange)(70_000), 70_000)[-1] == 69_999 * 70_000 - 2**32
    assert method(np.ones(3, bool).cumsum)().dtype == method(np.ones(3).astype)(int).dtype == np.int32
    assert method(np.arange)(3, dtype=np.int64).dtype == np.int64
    assert narrow("core.surfaces.contours").CORNERS.dtype == np.int32


@pytest.mark.parametrize(("name", "params"), FORMS, ids=str)
def test_ranges_rasters_and_analyses_are_the_same(name, params):
    results = []
    for package in (narrow, wide):
        study = study_in(package, 400, name, params, animals=2)
        results.append((outcome(package, study), analyses(package, study)))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("name", "params"),
    [(name, {"k": 12} if name == "locoh" else {}) for name in METHODS] + FORMS[-4:-3],
    ids=str,
)
def test_so_many_fixes_that_their_square_overflows(name, params):
    one, other = (study_in(package, 66_000, name, params).ranges[0] for package in (narrow, wide))
    assert [each.polygon.wkb for each in one.outlines] == [each.polygon.wkb for each in other.outlines]
