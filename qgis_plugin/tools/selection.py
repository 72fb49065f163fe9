"""The tool for resource-selection functions, which also gives their map and the table of points."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingParameterRasterDestination

from levelset_geo.hosting import (
    ANALYSES,
    InputError,
    Study,
    notes_on,
    qml,
    require_free,
    stage,
    staged_file,
    styles,
    suitability,
    used_available,
)

from ..layers import results
from ..layers.loading import Presentation, when_loaded
from ..layers.writing import Features, write_geotiff
from ..resources import tr
from . import covariates, parameters
from .analyses import AnalysisTool
from .run import Run

(AVAILABLE,) = (option for option in ANALYSES["selection_ratios"].options if option.name == "available")


class ResourceSelection(AnalysisTool):
    def declare(self) -> None:
        super().declare()
        self.add(
            QgsProcessingParameterRasterDestination(
                "SUITABILITY", tr("Map of suitability"), None, True, True
            ),
            tr(
                "Relative selection strength, from the mean coefficients, on the grid of the first raster. "
                "It is blank where a layer goes beyond what was fitted. Each class of animals has a band."
            ),
        )
        help = tr("The fixes and points of the available area, with weights, for a model of your own in R.")
        self.add_layer("USED_AVAILABLE", tr("Used and available points"), "", help, optional=True, made=False)
        area = replace(AVAILABLE, label=tr("Study area for the used and available points"), advanced=True)
        parameters.declare(self, area)

    def perform(self, run: Run) -> None:
        if run.has("SUITABILITY"):
            path = Path(run.get(self.parameterAsOutputLayer, "SUITABILITY"))
            if path.suffix.lower() not in (".tif", ".tiff"):
                raise InputError(tr("The map of suitability is a GeoTIFF, so end its name with .tif."))
            require_free([path], True, run.inputs)
            run.scratch["SUITABILITY"] = run.staged.enter_context(
                staged_file(path, overwrite=True, inputs=run.inputs)
            )
            run.results["SUITABILITY"] = str(path)
        super().perform(run)

    def write_more(self, run: Run, study: Study, options: dict[str, Any], rows: list[Any]) -> None:
        if run.has("SUITABILITY"):
            with stage(0.6):
                raster, notes = suitability(study, options["rsf"], rows)
            path = run.results["SUITABILITY"]
            style = qml.saved_user_style(Path(path)) or styles.suitability_style(raster.values)
            write_geotiff(raster, run.scratch["SUITABILITY"])
            qml.attach(run.scratch["SUITABILITY"], style)
            when_loaded(run.context, path, Presentation(style, earlier=run.earlier))
            for note in notes:
                run.warn(note)
        if run.has("USED_AVAILABLE"):
            area = covariates.study_area(run, "AVAILABLE", results.crs_of(study))
            with stage(0.5):
                table, notes = used_available(study, options["rsf"], area)
            run.write("USED_AVAILABLE", Features(table))
            for note in notes:
                if note not in notes_on(rows):
                    run.warn(note)
