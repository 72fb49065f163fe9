"""Where a run's fixes come from: a layer, a saved study, or whatever a layer of ranges was made from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import Qgis, QgsProcessingUtils

from levelset_geo.hosting import InputError, Points

from ..layers.memory import Origin, import_of, review_of
from ..layers.reading import read_points
from ..layers.recipe import Recipe
from ..layers.saved_study import SavedStudy, file_of, source_of, study_behind, table_of
from ..resources import tr
from .run import Run

NO_FEATURE = -1  # the feature id of a row that is not in the layer


@dataclass(frozen=True)
class FixesInput:
    """It is made on the thread that owns the layers, and may be read on any."""

    source: Any
    recipe: Recipe = field(default_factory=Recipe)  # what the run takes over, unless it is given otherwise
    study: SavedStudy | None = None
    layer: str = ""  # its id
    file: str = ""  # its source, if GDAL can open that again
    text_uri: str = ""  # the source of a delimited-text layer
    used: int | None = None  # by the result that the run starts from

    def rows(self) -> tuple[pd.DataFrame, Points]:
        """A study's excluded rows are among them, so that an exclusion can be undone."""
        rows = read_points(self.source, self.text_uri)
        if self.study is None:
            return rows
        frame, xy = self.study.left_out(excluded=True)
        return joined(rows, (frame.drop(columns="reason").set_axis([NO_FEATURE] * len(frame)), xy))


def joined(first: tuple[pd.DataFrame, Points], second: tuple[pd.DataFrame, Points]) -> Any:
    """Two tables of points as one. Times without a zone are in UTC."""
    parts = [part for part in (first, second) if len(part[1])] or [first]
    if len(parts) == 1:
        return parts[0]
    frames = [
        frame.assign(**{name: pd.to_datetime(frame[name], utc=True) for name in _times_in(frame)})
        for frame, _ in parts
    ]
    order = list(dict.fromkeys([*frames[0], *frames[1]]))
    whole = pd.concat([frame.dropna(axis=1, how="all") for frame in frames]).reindex(columns=order)
    return whole, np.concatenate([xy for _, xy in parts])


def _times_in(frame: pd.DataFrame) -> list[str]:
    return [name for name, column in frame.items() if column.dtype.kind == "M"]


def input_of(run: Run) -> FixesInput:
    """From the parameter INPUT, STUDY or SOURCE."""
    if run.has("STUDY"):
        return _of_study(run, SavedStudy.open(Path(run.get(run.tool.parameterAsFile, "STUDY"))))
    if not run.has("SOURCE"):
        return of_layer(run, run.layer("INPUT"), run.source("INPUT"))
    if (layer := run.layer("SOURCE")) is None:
        raise InputError(run.tool.invalidSourceError(run.parameters, "SOURCE"))
    if study := study_behind(layer):
        return _of_study(run, study)
    if layer.geometryType() == Qgis.GeometryType.Point:
        return of_layer(run, layer, source_of(layer, run.context))
    return _of_result(run, layer)


def of_layer(run: Run, layer: Any, source: Any) -> FixesInput:
    """A study's own fixes bring its exclusions, and only those of its settings that no box can hold."""
    if layer is None:
        return FixesInput(source)
    study, kind = study_behind(layer), layer.providerType()
    recipe = Recipe(imported=import_of(layer))
    if study:
        saved = study.recipe
        boxless = {
            name: value
            for name, value in saved.options.items()
            if name not in saved.files and (name == "phases" or isinstance(value, dict))
        }
        recipe = Recipe(boxless, saved.reading, saved.imported)
    recipe = replace(recipe, struck=review_of(run.context.project(), layer, study))
    file, text = (layer.source() if kind == each else "" for each in ("ogr", "delimitedtext"))
    return FixesInput(source, recipe, study, layer.id(), file, text)


def layers_of(project: Any, path: Path) -> list[Any]:
    """The project's layers that are read from a file."""
    layers = project.mapLayers().values() if project else ()
    return [layer for layer in layers if file_of(layer).resolve() == path.resolve()]


def _of_study(run: Run, study: SavedStudy) -> FixesInput:
    """With the exclusions as they are in the panel, where they may have changed since it was saved."""
    project, recipe = run.context.project(), study.recipe.with_current_tables()
    for layer in layers_of(project, study.path):
        if table_of(layer) == "fixes":
            recipe = replace(recipe, struck=review_of(project, layer, study))
    return FixesInput(study.source("fixes"), recipe, study, file=study.uri("fixes"))


def _of_result(run: Run, ranges: Any) -> FixesInput:
    if (origin := Origin.of(ranges)) is None:
        advice = tr(
            "The layer {} does not say which fixes it was made from. Choose ranges that were estimated in "
            "this project, a saved study, or the fixes."
        )
        raise InputError(advice.format(ranges.name()))
    for name in filter(None, (origin.layer, origin.file)):
        if (layer := QgsProcessingUtils.mapLayerFromString(name, run.context)) is not None:
            found = of_layer(run, layer, source_of(layer, run.context))
            return replace(found, recipe=origin.recipe, used=origin.used)
    advice = tr(
        "The fixes that {} was made from are no longer in the project. Choose a saved study or fixes."
    )
    raise InputError(advice.format(ranges.name()))
