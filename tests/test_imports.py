"""The rules that keep the start quick, and let QGIS carry the library."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import levelset_geo

PACKAGE = Path(levelset_geo.__file__).parent
HEAVY = {"numpy", "scipy", "shapely", "pandas", "geopandas", "pyproj", "rasterio", "matplotlib", "rich"}


def packages_loaded_by(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    run = subprocess.run([sys.executable, "-c", report + code], capture_output=True, text=True, check=True)
    return {name.split(".")[0] for name in run.stderr.split()}


def carried_files():
    return sorted([*PACKAGE.glob("core/**/*.py"), *PACKAGE.glob("study/**/*.py")])


def test_core_names_only_numpy_scipy_and_shapely_and_study_adds_pandas():
    for path in carried_files():
        allowed = {"numpy", "scipy", "shapely", *sys.stdlib_module_names}
        allowed |= {"pandas"} if path.is_relative_to(PACKAGE / "study") else set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                assert {alias.name.split(".")[0] for alias in node.names} <= allowed, path
            elif isinstance(node, ast.ImportFrom) and not node.level:
                assert node.module.split(".")[0] in allowed, path


def test_core_and_study_load_nothing_else_through_the_package():
    modules = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in carried_files()]
    loaded = packages_loaded_by(f"import levelset_geo.datasets, {', '.join(modules)}")
    assert loaded & (HEAVY | {"click", "pyogrio"}) == {"numpy", "scipy", "shapely", "pandas"}


def test_a_worker_that_fits_a_group_loads_no_pandas():
    assert "pandas" not in packages_loaded_by("import levelset_geo.study.jobs")


def test_imports_inside_the_package_are_relative():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and not node.level:
                assert not node.module.startswith("levelset_geo"), path


@pytest.mark.parametrize(
    "code",
    [
        "import levelset_geo",
        "from levelset_geo.cli import main; main(['--help'])",
        "from levelset_geo.cli import main; main(['estimate', '--help'])",
    ],
)
def test_the_import_and_the_help_load_nothing_heavy(code):
    assert not packages_loaded_by(code) & HEAVY


def test_every_public_name_exists():
    assert all(hasattr(levelset_geo, name) for name in levelset_geo.__all__)
