"""A saved study in the project: its layers, and its settings or the project's as the values of boxes."""

from pathlib import Path
from typing import Any

from qgis.core import QgsProject, QgsVectorLayer

from levelset_geo.hosting import DEFAULT_METHOD, method_for

from ..layers.recipe import TABLES, is_temporary
from ..layers.saved_study import SavedStudy, table_of
from ..layers.sidecars import sidecar
from ..tools.inputs import layers_of
from ..tools.parameters import as_parameters
from ..tools.run import layers_in


def open_study(path: Path) -> Any:
    """Add the study's layers in a group, unless its fixes are there already. Return the layer of fixes."""
    study, project = SavedStudy.open(path), QgsProject.instance()
    layers = {table_of(layer): layer for layer in layers_of(project, path)}
    if "fixes" not in layers:
        group, there = project.layerTreeRoot().insertGroup(0, path.stem), layers_in(path) - layers.keys()
        for name in (name for name in ("ranges", "fixes", "tracks", *study.recipe.polygons) if name in there):
            layers[name] = project.addMapLayer(QgsVectorLayer(study.uri(name), name.capitalize()), False)
            group.addLayer(layers[name]).setItemVisibilityChecked(name != "tracks")
    return layers["fixes"]


def values_of(study: SavedStudy) -> dict[str, Any]:
    recipe = study.recipe
    layers = {table_of(layer): layer.id() for layer in layers_of(QgsProject.instance(), study.path)}
    polygons = {name: layers.get(name, study.uri(name)) for name in recipe.polygons}
    asked = recipe.options.get("method", DEFAULT_METHOD)
    method = {"method": method_for(asked, recipe.options, recipe.options.get("predictive")).name}
    copies = {name: sidecar(study.path, f"{name}.csv") for name in TABLES if name in recipe.options}
    files = {name: str(path) for name, path in copies.items() if path.is_file()} | recipe.files
    return as_parameters(recipe.reading | recipe.options | files | polygons | method)


def to_keep(values: dict[str, Any], project: QgsProject) -> dict[str, Any]:
    """With paths as the project writes them, so that they move with it. Temporary files are left out."""
    paths = {name: path for name, path in values.items() if name.lower() in TABLES}
    lasting = {name: project.writePath(path) for name, path in paths.items() if not is_temporary(path)}
    return {name: value for name, value in values.items() if name not in paths} | lasting


def from_kept(values: dict[str, Any], project: QgsProject) -> dict[str, Any]:
    return values | {name: project.readPath(path) for name, path in values.items() if name.lower() in TABLES}
