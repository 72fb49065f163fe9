"""Home ranges from animals' GPS fixes, as nested polygons and density rasters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import (
    Cancelled,
    FitError,
    InputError,
    LevelsetError,
    OutputError,
    OutputWarning,
    SkippedWarning,
)

if TYPE_CHECKING:
    from .api import home_range
    from .core.estimate import Estimate
    from .core.fitting import fit
    from .datasets import example_fixes, write_example_files
    from .habitat_layers import HabitatLayer, as_classes, as_measurement, distance_to
    from .io.reading.frames import ReadingWarning, account_of, left_out, read_fixes
    from .output.home_ranges import HomeRanges
    from .output.volumes import Volumes
    from .study.screening.account import Account

__version__ = "0.3.0"

# Loaded on first use, so that the import is instant and works in a QGIS without GeoPandas.
_MODULES = {
    "read_fixes": ".io.reading.frames",
    "account_of": ".io.reading.frames",
    "left_out": ".io.reading.frames",
    "home_range": ".api",
    "HomeRanges": ".output.home_ranges",
    "Volumes": ".output.volumes",
    "example_fixes": ".datasets",
    "write_example_files": ".datasets",
    "distance_to": ".habitat_layers",
    "as_classes": ".habitat_layers",
    "as_measurement": ".habitat_layers",
    "HabitatLayer": ".habitat_layers",
    "fit": ".core.fitting",
    "Estimate": ".core.estimate",
    "Account": ".study.screening.account",
    "ReadingWarning": ".io.reading.frames",
}

__all__ = [
    "Account",
    "Cancelled",
    "Estimate",
    "FitError",
    "HabitatLayer",
    "HomeRanges",
    "InputError",
    "LevelsetError",
    "OutputError",
    "OutputWarning",
    "ReadingWarning",
    "SkippedWarning",
    "Volumes",
    "account_of",
    "as_classes",
    "as_measurement",
    "distance_to",
    "example_fixes",
    "fit",
    "home_range",
    "left_out",
    "read_fixes",
    "write_example_files",
]

if not TYPE_CHECKING:  # a type checker that saw it would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
