"""A whole study in one GeoPackage. docs/qgis.md describes the format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt import sip

from levelset_geo import __version__
from levelset_geo.hosting import Account, InputError, OutputError, qml, stage

from ..resources import tr
from .writing import Features

FORMAT_VERSION = 1
RECORD = "levelset_study"  # the table of names and JSON values


@dataclass(frozen=True)
class SavedStudy:
    """What it takes to estimate a study's ranges again from its layer `fixes`."""

    path: Path
    options: dict[str, Any]  # by the library's names
    polygons: list[str]  # the options that are layers of the file, such as support
    reading: dict[str, Any]
    pooled: bool
    account: Account

    @classmethod
    def open(cls, path: Path) -> "SavedStudy":
        table = _layer(path, RECORD)
        try:
            record = {row["name"]: json.loads(row["value"]) for row in table.getFeatures()}
            if record["format_version"] > FORMAT_VERSION:
                raise InputError(
                    tr("{} was saved by a newer version of the plugin. Update it.").format(path.name)
                )
            account = Account.from_data(record["account"])
            return cls(
                path, record["options"], record["polygons"], record["reading"], record["pooled"], account
            )
        except (KeyError, TypeError, json.JSONDecodeError):
            raise InputError(tr("The table {} in {} is damaged.").format(RECORD, path.name)) from None

    def source(self, name: str, context: QgsProcessingContext) -> QgsProcessingFeatureSource:
        source = QgsProcessingFeatureSource(layer := _layer(self.path, name), context)
        source.layer = layer  # which must live as long
        return source

    def record(self) -> Features:
        values = {
            "format_version": FORMAT_VERSION,
            "saved_by": __version__,
            "account": self.account.as_data(),
        }
        values |= {key: getattr(self, key) for key in ("options", "polygons", "reading", "pooled")}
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


def _layer(path: Path, name: str) -> QgsVectorLayer:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    layer = QgsVectorLayer(f"{path}|layername={name}", name, "ogr", options)
    if not layer.isValid():
        advice = tr("{} is no saved study: it has no layer {}. The tool Save a study makes one.")
        raise InputError(advice.format(path.name, name))
    return layer
