"""The Python packages that the plugin needs, and how to get them on each platform."""

import os
import re
import sys
from importlib import import_module
from pathlib import Path

from .resources import tr

PYTHON = (3, 11)
MINIMUM_VERSIONS = {
    "numpy": "1.26",
    "scipy": "1.11",
    "shapely": "2.0",
    "pandas": "2.1",
    "matplotlib": "3.6",
    "charset_normalizer": "2.0",
}


def unmet_requirements() -> str:
    """Say what this QGIS lacks and what to do, or nothing if all is well."""
    if sys.version_info < PYTHON:
        return tr(
            "This needs Python {0}.{1} or later, and this QGIS has {2}.{3}. Install the current QGIS from "
            "qgis.org, which includes all that is needed."
        ).format(*PYTHON, *sys.version_info[:2])
    faults = {name: fault for name in MINIMUM_VERSIONS if (fault := _fault(name))}
    if not faults:
        return ""
    wanted = [
        tr("{} {} or later ({})").format(name, MINIMUM_VERSIONS[name], fault)
        for name, fault in faults.items()
    ]
    return tr("This needs the Python package {}. {} Then restart QGIS.").format(
        "; ".join(wanted), advice(list(faults), platform())
    )


def platform() -> str:
    """How this QGIS was installed."""
    if (Path(sys.prefix) / "conda-meta").is_dir():
        return "conda"
    return "flatpak" if "FLATPAK_ID" in os.environ else sys.platform


def advice(packages: list[str], platform: str) -> str:
    system = " ".join(f"python3-{name}" for name in packages).replace("_", "-")
    pinned = " ".join(f'"{name}>={MINIMUM_VERSIONS[name]}"' for name in packages)
    steps = {
        "win32": tr(
            "Install the current QGIS from qgis.org, which includes it; or run OSGeo4W Setup, choose "
            "Advanced Install and select {system}."
        ),
        "darwin": tr("Install the current QGIS from qgis.org, which includes it."),
        "conda": tr("In QGIS's conda environment, run: conda install -c conda-forge {pinned}."),
        "flatpak": tr(
            "In a terminal, run: flatpak run --command=pip3 org.qgis.qgis install --user {pinned}."
        ),
    }
    # A system's own Python refuses pip.
    on_linux = tr(
        "In a terminal, run: sudo apt install {system} (dnf on Fedora). If your system's version is too old, "
        "upgrade the system, or install QGIS from conda-forge or Flathub."
    )
    return steps.get(platform, on_linux).format(system=system, pinned=pinned)


def _fault(name: str) -> str:
    try:
        found = import_module(name).__version__
    except ModuleNotFoundError:
        return tr("it is not installed")
    except Exception as error:  # a build for another NumPy or GEOS fails in many ways
        return tr("it fails to load: {}").format(error)
    return tr("{} is installed").format(found) if _release(found) < _release(MINIMUM_VERSIONS[name]) else ""


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
