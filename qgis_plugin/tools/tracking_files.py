"""Tracking files as parameters, for the tools that import fixes and update a study."""

import re
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
)

from levelset_geo.hosting import (
    CLEANING,
    READING,
    InputError,
    Named,
    Tracking,
    merge_settings,
    read_tracking,
)

from ..layers.crs import describe_crs
from ..resources import tr
from . import parameters
from .base import Tool
from .fixes_tool import without_empty
from .run import Run
from .settings_files import settings_in


def tracking_files(run: Run, files: str) -> list[str]:
    """Those of a parameter, and the folder."""
    paths = [*run.words(run.tool.parameterAsFileList, files), *filter(None, [run.text("FOLDER")])]
    return [re.sub(r"^/vsig?zip/", "", path) for path in paths]  # as QGIS's History gives them back


def import_options(run: Run) -> dict[str, Any]:
    """The options of reading and cleaning that are given, in forms that JSON and TOML can hold."""
    options = {option.name: parameters.given(run, option) for option in (*READING, *CLEANING)}
    crs = run.get(run.tool.parameterAsCrs, "CRS")
    options["crs"] = crs.authid() or crs.toWkt() or ("local" if run.flag("LOCAL") else None)
    return merge_settings(settings_in(run, "reading", "cleaning"), without_empty(options))


def read_files(run: Run, paths: list[str], options: dict[str, Any]) -> Tracking:
    name = options.get("crs")
    crs = QgsCoordinateReferenceSystem("" if name in (None, "local") else name)
    if name not in (None, "local") and not crs.isValid():
        raise InputError(tr("QGIS does not know the CRS {}. Choose the ").format(name), Named("crs"), ".")
    options = options | {"crs": describe_crs(crs, run.context.transformContext()) if name else None}
    try:
        return read_tracking(paths, **options)
    except InputError as error:
        if getattr(error.__cause__, "name", None) != "openpyxl":
            raise
        advice = tr("This QGIS lacks the Python package openpyxl. In Excel, save the sheet as CSV.")
        raise InputError(advice) from None


def declare_files(tool: Tool, name: str, label: str) -> None:
    files, folder = Qgis.ProcessingSourceType.File, Qgis.ProcessingFileParameterBehavior.Folder
    tool.add(
        QgsProcessingParameterMultipleLayers(name, label, files, optional=True),
        tr("Text tables, Excel workbooks or GPX, also in .gz or .zip. Overlapping downloads are merged."),
    )
    tool.add(
        QgsProcessingParameterFile("FOLDER", tr("Or a folder of them"), folder, optional=True),
        tr("Every tracking file in it is read."),
    )
