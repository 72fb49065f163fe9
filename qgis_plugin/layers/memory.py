"""What a project keeps for the plugin, as JSON with a version.

The user's exclusions and the panel's settings are entries of the project. How a layer of fixes was imported,
and how a layer of ranges was made, are properties of that layer.

The entries `review` and `review_<layer id>` hold the exclusions of the project and of an open study, and
`panel` and `panel_<layer id>` hold the panel's layer and its boxes. The layer properties
`levelset/imported` and `levelset/origin` say how fixes were read and how ranges were made. Version 1 is the
entry `left_out_<layer id>` of 0.2.0, which still applies, and which the panel converts.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import shapely

from levelset_geo.hosting import InputError

from ..resources import PROVIDER, tr
from .recipe import EARLIER_REASON, Recipe, Struck, packed, unpacked
from .saved_study import SavedStudy, file_of

VERSION = 2  # version 1 is the entry left_out_<layer id> of 0.2.0: the keys of fixes, with spaces between
IMPORTED, ORIGIN = "levelset/imported", "levelset/origin"


def recall(project: Any, name: str) -> dict[str, Any]:
    return _loads(project.readEntry(PROVIDER, name)[0] if project else "")


def keep(project: Any, name: str, data: dict[str, Any]) -> None:
    if recall(project, name) != json.loads(text := _dumps(data)):
        project.writeEntry(PROVIDER, name, text)


def recall_for(layer: Any, name: str, study: SavedStudy | None) -> dict[str, Any]:
    """What was kept for a study's layer no longer counts once the study has been saved again."""
    data = recall(layer.project(), f"{name}_{layer.id()}")
    return data if data.get("stamp") == (study and study.stamp) else {}


def keep_for(layer: Any, name: str, study: SavedStudy | None, data: dict[str, Any]) -> None:
    keep(layer.project(), f"{name}_{layer.id()}", data | {"stamp": study and study.stamp})


def review_of(project: Any, layer: Any, study: SavedStudy | None) -> tuple[Struck, ...]:
    """A saved study has its own exclusions. Other layers share the project's, so a new import has them."""
    kept = recall_for(layer, "review", study) if study else recall(project, "review")
    struck = study.recipe.struck if study and not kept else map(Struck.from_data, kept.get("exclusions", ()))
    keys = project.readEntry(PROVIDER, f"left_out_{layer.id()}")[0].split() if project else []
    earlier = [Struck(EARLIER_REASON, (), tuple(keys))] * bool(keys)
    return (*struck, *earlier)


def keep_review(layer: Any, study: SavedStudy | None, struck: list[Struck]) -> None:
    data = {"exclusions": [each.as_data() for each in struck]}
    if study:
        keep_for(layer, "review", study, data)
    else:
        keep(layer.project(), "review", data)
    layer.project().removeEntry(PROVIDER, f"left_out_{layer.id()}")


def import_of(layer: Any) -> dict[str, Any]:
    """The options by which the layer's files were read and cleaned, if it came from one of our tools."""
    if layer.project() is None and layer.providerType() == "ogr":
        layer = layer.clone()
        layer.loadDefaultStyle()  # Processing opens a file without its style, which holds the property
    return unpacked(_loads(layer.customProperty(IMPORTED, "")).get("options", {}), file_of(layer).parent)


def import_property(options: dict[str, Any], folder: Path) -> dict[str, str]:
    return {IMPORTED: _dumps({"options": packed(options, folder)})}


@dataclass(frozen=True)
class Origin:
    """What a layer of ranges was made from."""

    layer: str  # the id of the fixes' layer
    file: str  # its source, for when it is not in the project
    used: int  # fixes
    recipe: Recipe

    @classmethod
    def of(cls, ranges: Any) -> "Origin | None":
        if not (data := _loads(ranges.customProperty(ORIGIN, ""))):
            return None
        recipe = Recipe.from_data(data, Path())
        polygons = {name: shapely.from_wkb(text) for name, text in data["polygons"].items()}
        return cls(
            data["layer"], data["file"], data["used"], replace(recipe, options=recipe.options | polygons)
        )

    def as_property(self) -> dict[str, str]:
        polygons = {name: polygon.wkb_hex for name, polygon in self.recipe.polygons.items()}
        own = {"layer": self.layer, "file": self.file, "used": self.used, "polygons": polygons}
        return {ORIGIN: _dumps(own | self.recipe.as_data(Path()))}


def _dumps(data: dict[str, Any]) -> str:
    return json.dumps(data | {"version": VERSION})


def _loads(text: str) -> dict[str, Any]:
    data = json.loads(text or "{}")
    if data.get("version", VERSION) > VERSION:
        raise InputError(tr("A newer version of the plugin wrote this project or layer. Update the plugin."))
    return data
