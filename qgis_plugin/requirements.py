"""The Python packages that the plugin needs, and how to get them on each platform."""

import os
import re
import sys
from importlib import import_module
from pathlib import Path

FLOORS = {
    "numpy": "1.26",
    "scipy": "1.11",
    "shapely": "2.0",
    "pandas": "2.2",
    "charset_normalizer": "2.0",
}
ALWAYS = ("numpy", "scipy", "shapely")


def unmet(packages: tuple[str, ...] = ALWAYS) -> str:
    """Say which of the packages cannot be used and what to do, or nothing if all is well."""
    faults = {name: fault for name in packages if (fault := _fault(name))}
    if not faults:
        return ""
    wanted = " and ".join(f"{name} {FLOORS[name]} or later ({fault})" for name, fault in faults.items())
    return f"This needs the Python package {wanted}. {advice(list(faults), platform())} Then restart QGIS."


def platform() -> str:
    """How this QGIS was installed."""
    if (Path(sys.prefix) / "conda-meta").is_dir():
        return "conda"
    return "flatpak" if "FLATPAK_ID" in os.environ else sys.platform


def advice(packages: list[str], platform: str) -> str:
    system = " ".join(f"python3-{name}".replace("_", "-") for name in packages)
    pinned = " ".join(f'"{name}>={FLOORS[name]}"'.replace("_", "-") for name in packages)
    pip = f"install --user {pinned}"
    return {
        "win32": "Install the current QGIS from qgis.org, which includes it; "
        f"or run OSGeo4W Setup, choose Advanced Install and select {system}.",
        "darwin": "Install the current QGIS from qgis.org, which includes it.",
        "conda": f"In QGIS's conda environment, run: conda install -c conda-forge {pinned}",
        "flatpak": f"In a terminal, run: flatpak run --command=pip3 org.qgis.qgis {pip}",
    }.get(
        platform,
        f"In a terminal, run: sudo apt install {system} (dnf on Fedora). "
        f"If your system's version is too old, run: python3 -m pip {pip}",
    ).removesuffix(".") + "."


def _fault(name: str) -> str:
    try:
        found = import_module(name).__version__
    except ModuleNotFoundError:
        return "it is not installed"
    except Exception as error:  # a build for another NumPy or GEOS fails in many ways
        return f"it fails to load: {error}"
    return f"{found} is installed" if _release(found) < _release(FLOORS[name]) else ""


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
