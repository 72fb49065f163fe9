"""A whole study in one GeoPackage. These are its layers.

- `ranges`, `fixes`, `tracks`: the isopleths, the usable fixes with all their fields, and the steps between
  them.
- `support`, `exclude`: those polygons, if they were given.
- `left_out`, `account`: the rows that were left out, each with its reason, and their counts.
- `exclusions`: the animal, times and reason of each exclusion. It is a copy, for reading.
- `changes`: what the last update changed, until the study is saved again.
- `diagnostics`, `models`, and any `phases` or `trips`: the tables of those analyses.
- `layer_styles`: the styles.
- `levelset_study`: rows of `name` and a JSON `value`: `format_version` (2), `saved_by` (the version),
  `options` (by their Python names), `polygons` (the options that are layers), `reading`, `imported` (how
  the files were read and cleaned), `files` (your tables of animals and phases), `exclusions`, `pooled` and
  `account`. A file is given by a relative path and an absolute one, which are tried in that order.

Format 1, from 0.2.0, opens too. A later format is refused.
"""

import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt import sip

from levelset_geo import __version__
from levelset_geo.hosting import (
    Account,
    Exclusion,
    Fixes,
    InputError,
    OutputError,
    Points,
    Reason,
    qml,
    review,
    stage,
)

from ..resources import tr
from .reading import read_points, read_polygons
from .recipe import EARLIER_REASON, Recipe, Struck
from .sidecars import edited_content, with_edits
from .writing import Features

FORMAT_VERSION = 2
RECORD = "levelset_study"  # the table of names and JSON values
EXCLUDED = Reason.EXCLUDED.label


@dataclass(frozen=True)
class SavedStudy:
    """What it takes to estimate a study's ranges again from its layer `fixes`, and to add to them."""

    path: Path
    recipe: Recipe
    pooled: bool
    account: Account
    stamp: int = 0  # differs between saves that differ. Projects store it, so its formula must not change

    @classmethod
    def open(cls, path: Path) -> "SavedStudy":
        texts = {row["name"]: row["value"] for row in _layer(path, RECORD).getFeatures()}
        try:
            record = {name: json.loads(text) for name, text in texts.items()}
            if record["format_version"] > FORMAT_VERSION:
                raise InputError(
                    tr("{} was saved by a newer version of the plugin. Update it.").format(path.name)
                )
            recipe = Recipe.from_data(record, path.parent)
            study = cls(path, recipe, record["pooled"], Account.from_data(record["account"]))
            polygons = {
                name: shapely.union_all(read_polygons(study.source(name))[1]) for name in record["polygons"]
            }
        except (KeyError, TypeError, json.JSONDecodeError):
            raise InputError(tr("The table {} in {} is damaged.").format(RECORD, path.name)) from None
        recipe = replace(recipe, options=recipe.options | polygons)
        if record["format_version"] == 1 and EXCLUDED in study.account.left_out:
            recipe = replace(recipe, struck=_struck_in_format_1(*study.left_out(excluded=True)))
        stamp = zlib.crc32(repr(texts).encode() + edited_content(path))
        return replace(study, recipe=with_edits(path, recipe), stamp=stamp)

    def uri(self, name: str) -> str:
        return f"{self.path}|layername={name}"

    def source(self, name: str) -> QgsProcessingFeatureSource:
        return source_of(_layer(self.path, name), QgsProcessingContext())

    def left_out(self, *, excluded: bool) -> tuple[pd.DataFrame, Points]:
        """The rows that were `excluded`, which can be restored, or else those left out for other reasons."""
        frame, xy = read_points(self.source("left_out"))
        wanted = (frame["reason"] == EXCLUDED).to_numpy(bool) == excluded
        return frame[wanted], xy[wanted]

    @property
    def account_before_review(self) -> Account:
        """The excluded rows count as used, and the notes on suspect fixes are gone: both are found anew.

        Those that the file no longer holds stay excluded. 0.2.0 dropped them when it saved a study again.
        """
        held = Counter(self.left_out(excluded=True)[0]["id"])
        excluded = {
            animal: -min(counts.get(EXCLUDED, 0), held[animal])
            for animal, counts in self.account.counts.items()
        }
        remarks = tuple(note for note in self.account.remarks if not note.animals)
        return replace(self.account.leaving_out(excluded, EXCLUDED), remarks=remarks)

    def record(self) -> Features:
        values = {
            "format_version": FORMAT_VERSION,
            "saved_by": __version__,
            "account": self.account.as_data(),
            "pooled": self.pooled,
            "polygons": list(self.recipe.polygons),
            **self.recipe.as_data(self.path.parent),
        }
        texts = [json.dumps(value, ensure_ascii=False) for value in values.values()]
        return Features(pd.DataFrame({"name": list(values), "value": texts}))


def write_package(path: Path, layers: Mapping[str, Features], styles_from: Path) -> None:
    """Write a new GeoPackage. Styles that the user saved in the one that it will replace are kept."""
    for done, (name, features) in enumerate(layers.items()):
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.layerName = "GPKG", name
        if done:
            options.actionOnExistingFile = QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
        writer = QgsVectorFileWriter.create(
            str(path),
            features.fields(),
            features.kind,
            features.crs,
            QgsCoordinateTransformContext(),
            options,
        )
        try:
            if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
                raise OutputError(tr("Cannot write the result: {}").format(writer.errorMessage()))
            left = sum(len(each.frame) + 1 for each in list(layers.values())[done:])
            with stage(len(features.frame) / left):
                features.write(writer)
        finally:
            sip.delete(writer)
    for name, features in layers.items():
        if style := qml.saved_user_style(styles_from, name) or features.style:
            qml.attach(path, style, name)


def replace_contents(path: Path, new: Path) -> None:
    """Copy one GeoPackage into another, in one transaction. Windows lets nobody replace an open file."""

    def require_unlocked(status: int, *pages: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError(tr("another program is using it"))

    try:
        with closing(sqlite3.connect(new)) as source, closing(sqlite3.connect(path, 30)) as target:
            source.backup(target, progress=require_unlocked)
    except sqlite3.Error as error:
        raise OutputError(tr("Cannot replace {}: {}.").format(path.name, error)) from error


def file_of(layer: Any) -> Path:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return Path(parts.get("path") or "")


def table_of(layer: Any) -> str:
    """A layer's name within its file, or "" if its source gives none."""
    return (
        QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("layerName") or ""
    )


def study_behind(layer: Any) -> "SavedStudy | None":
    """The saved study whose fixes or ranges a layer is."""
    path = file_of(layer)
    is_ours = path.suffix.lower() == ".gpkg" and table_of(layer) in ("", "fixes", "ranges")
    return SavedStudy.open(path) if is_ours and _layer_or_none(path, RECORD) is not None else None


def fixes_in(frame: pd.DataFrame, xy: Points) -> Fixes:
    """From rows that we wrote, with `id` and any `time`."""
    times = frame["time"].to_numpy("datetime64[us]") if "time" in frame else None
    return Fixes(xy, frame["id"].to_numpy(object), times=times)


def source_of(layer: Any, context: QgsProcessingContext) -> QgsProcessingFeatureSource:
    source = QgsProcessingFeatureSource(layer, context)
    source.layer = layer  # which must live as long
    return source


def _layer_or_none(path: Path, name: str) -> QgsVectorLayer | None:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    layer = QgsVectorLayer(f"{path}|layername={name}", name, "ogr", options)
    return layer if layer.isValid() else None


def _layer(path: Path, name: str) -> QgsVectorLayer:
    if (layer := _layer_or_none(path, name)) is None:
        advice = tr("{} is no saved study: it has no layer {}. The tool Save a study makes one.")
        raise InputError(advice.format(path.name, name))
    return layer


def _struck_in_format_1(frame: pd.DataFrame, xy: Points) -> tuple[Struck, ...]:
    """It kept only the excluded rows. Each animal's become one exclusion, with a span for each fix."""
    fixes = fixes_in(frame, xy)
    times = fixes.times
    return tuple(
        Struck(
            EARLIER_REASON,
            tuple(
                Exclusion(animal, time, time, EARLIER_REASON)
                for time in (() if times is None else times[rows[fixes.clocked[rows]]])
            ),
            tuple(review.fix_keys(fixes[rows])),
        )
        for animal, rows in fixes.tracks(np.ones(len(fixes), bool)).items()
    )
