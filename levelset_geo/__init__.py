"""Home ranges from animals' GPS fixes, as nested polygons and density rasters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import Cancelled, FitError, InputError, LevelsetError, OutputError

if TYPE_CHECKING:
    from .core.fitting import fit as fit

__version__ = "0.1.0"

# Loaded on first use, so that the import is instant and works in a QGIS without GeoPandas.
_HOMES = {"fit": ".core.fitting"}

__all__ = ["Cancelled", "FitError", "InputError", "LevelsetError", "OutputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
