"""Every method gives the same figures where NumPy's default integer has 32 bits, as NumPy 1's has on Windows.

Run as a script on a system with 64 bits, this writes the figures to the file that LEVELSET_GEO_FIGURES names.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import shapely

from levelset_geo.methods import METHODS
from levelset_geo.study.analyses import ANALYSES
from levelset_geo.study.analyses.habitat import ClassPolygons
from levelset_geo.study.fixes import Fixes
from levelset_geo.study.geo.crs import LOCAL
from levelset_geo.study.rasters.geotiff import rasterize
from levelset_geo.study.run import run_study
from levelset_geo.study.settings import Settings

FIGURES = os.environ.get("LEVELSET_GEO_FIGURES", "")
FEW, MANY = 400, 66_000  # the square of many overflows, with or without a sign
# A density of hulls is flat in places, so the last digit decides on which side of a threshold many cells lie.
TIED = ("population", "representation")
FORMS = [
    ("lch", {"k": 40}),
    ("lch", {"radius": 150}),
    ("locoh", {"a": 3000}),
    ("locoh", {"k": 20, "s": 0.01}),
]
CASES = [
    *((FEW, name, params) for name, params in [*((name, {}) for name in METHODS), *FORMS]),
    *((MANY, name, {"k": 12} if name == "locoh" else {}) for name in METHODS),
    (MANY, *FORMS[0]),
]


def study_of(n, name, params):
    """Fixes a minute apart in 2040, where even seconds overflow, with a den and a far fix."""
    xy = np.random.default_rng(0).normal(size=(n, 2)) * 1000
    xy[::7], xy[1] = xy[0], 300_000
    times = np.datetime64("2040-01-01", "us") + np.arange(n, dtype=np.int64) * 60_000_000
    fixes = Fixes(xy + 4e6, (np.arange(n) % (2 if n == FEW else 1)).astype(str), times=times)
    return run_study(fixes, LOCAL, Settings.of(method=name, **params))


def figures(n, name, params):
    study = study_of(n, name, params)
    range_ = study.ranges[0]
    found = {"isopleths": [(each.polygon.area, each.polygon.length) for each in range_.outlines]}
    if n == FEW:
        for kind in ("density", "volume"):
            values = rasterize(range_, kind, 4000).values.astype(float)
            found[kind] = [*values.sum(axis=0), *values.sum(axis=1)]
        wood = ClassPolygons(np.array([shapely.box(0, 0, 4e6, 5e6)]), ["wood"])
        needed = {"habitat": wood, "visit_gap": 1, "compare": "all", "population": "all"}
        for each in ANALYSES.values():
            # Those without code need heights, and the area curve only fits again.
            applies = each.code and each.method in ("", name) and each.name != "area_curve"
            if applies and (not each.needs or each.needs in needed):
                rows = each.rows(study, **{option: needed[option] for option in [each.needs] if option})
                cells = (cell for row in rows for cell in row.values())
                found[each.name] = [cell for cell in cells if isinstance(cell, int | float | np.number)]
    return {key: np.ravel(values).astype(float).tolist() for key, values in found.items()}


@pytest.mark.skipif(not FIGURES, reason="LEVELSET_GEO_FIGURES is not set")
@pytest.mark.parametrize("case", CASES, ids=str)
def test_ranges_rasters_and_analyses_are_those_of_64_bits(case):
    assert np.dtype(int).itemsize == 4
    expected, found = json.loads(Path(FIGURES).read_text())[str(case)], figures(*case)
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        assert found[key] == pytest.approx(values, rel=0.1 if key in TIED else 1e-3, nan_ok=True), key


if __name__ == "__main__":
    Path(FIGURES).write_text(json.dumps({str(case): figures(*case) for case in CASES}))
