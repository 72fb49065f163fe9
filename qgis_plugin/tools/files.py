"""The files that a run reads and writes. As everywhere in QGIS, an output replaces the file of its name."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)

from levelset_geo.errors import OutputError

PROVIDER_PREFIX = re.compile(r"\w{2,}:")  # as in "memory:" or "ogr:dbname=", but not "C:"
TO_ADD = "To add a layer to a GeoPackage, choose 'Save to GeoPackage' beside the output."


def is_temporary(destination: str) -> bool:
    return destination.startswith(("memory:", "TEMPORARY_OUTPUT"))


def is_file(destination: str) -> bool:
    return not is_temporary(destination) and not PROVIDER_PREFIX.match(destination)


def as_written(path: Path) -> Path:
    """The name that QGIS really gives a vector file."""
    if "|" in path.name:
        raise OutputError(f"{path.name} is not the name of a file. {TO_ADD}")
    if not QgsVectorFileWriter.driverForExtension(path.suffix):
        return path.with_name(f"{path.name}.gpkg")
    return path.with_suffix(".shp") if path.suffix.lower() == ".shp" else path


def inputs(tool: QgsProcessingAlgorithm, parameters: Any, context: QgsProcessingContext) -> Iterator[Path]:
    """The files behind a run's inputs. Layers may be touched only on the thread that prepares it."""
    for definition in tool.parameterDefinitions():
        name, kind = definition.name(), definition.type()
        if not (value := parameters.get(name)):
            continue
        if kind == "multilayer":
            yield from map(Path, tool.parameterAsFileList(parameters, name, context))
        elif kind == "file":
            yield (path := Path(tool.parameterAsFile(parameters, name, context)))
            yield from (each for each in path.glob("*") if each.suffix.lower() in (".csv", ".xlsx", ".gpx"))
        elif kind in ("source", "raster"):
            source = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
            if (layer := tool.parameterAsLayer({name: source}, name, context)) is not None:
                parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
                yield Path(parts.get("path") or "")


def require_harmless(path: Path, read: Iterable[Path], written: Iterable[Path]) -> None:
    """Refuse an output that would take more with it than the one layer that it replaces."""
    if path.resolve() in map(Path.resolve, written):
        raise OutputError(f"Two outputs would be saved as {path}. Give each its own name. {TO_ADD}")
    if not path.is_file():
        return
    if any(each.is_file() and path.samefile(each) for each in read):
        raise OutputError(f"{path} holds this tool's input, which would be lost. Choose another name.")
    if path.suffix.lower() in (".gpkg", ".sqlite"):
        layers = [layer.name() for layer in QgsProviderRegistry.instance().querySublayers(str(path))]
        if len(set(layers) - {"layer_styles"}) > 1:
            raise OutputError(
                f"{path} holds several layers, which would be lost. Choose another name. {TO_ADD}"
            )
