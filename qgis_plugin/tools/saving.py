"""The tool that saves a whole study in one GeoPackage."""

from dataclasses import replace
from pathlib import Path

import shapely
from qgis.core import (
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFileDestination,
)

from levelset_geo.hosting import (
    ANALYSES,
    OutputError,
    asked_for,
    qml,
    styles,
)

from ..layers import results
from ..layers.loading import Presentation
from ..layers.saved_study import RECORD, SavedStudy, write_package
from ..layers.writing import Features
from ..resources import tr
from .base import ToolInfo
from .ranges import EVERY_CITATION, TAGS
from .run import Run, layers_in
from .study import StudyTool

OUR_LAYERS = {"ranges", "fixes", "tracks", "support", "exclude", "left_out", "account", *ANALYSES, RECORD}


class SaveStudy(StudyTool):
    about = ToolInfo(
        "savestudy",
        tr("Save a study"),
        "start",
        tr(
            "Estimates the ranges, and saves them in one GeoPackage with the fixes, tracks, tables, settings "
            "and styles."
        ),
        tr(
            "To keep a study or hand it on. Overlap, habitat, the report and the other analyses can start "
            "from it."
        ),
        f"{tr('geopackage,archive,export')},{TAGS}",
        EVERY_CITATION,
    )

    def declare(self) -> None:
        self.declare_study(from_saved=True)
        self.add(
            QgsProcessingParameterFileDestination("OUTPUT", tr("Study"), tr("GeoPackage (*.gpkg)")),
            tr("It holds every fix, so share it as you would the fixes."),
        )
        self.add(
            QgsProcessingParameterBoolean("OPEN", tr("Open the study's layers"), True),
            tr("They come in a group of the file's name."),
        )

    def perform(self, run: Run) -> None:
        path = Path(run.results["OUTPUT"])
        if path.suffix.lower() != ".gpkg":
            raise OutputError(tr("A study's name ends in .gpkg; got {}.").format(path.name))
        there = layers_in(path)
        if others := there - OUR_LAYERS if RECORD in there else there:
            message = tr("{} holds other layers, which would be lost: {}. Choose another name.")
            raise OutputError(message.format(path, ", ".join(sorted(others))))
        found = self.estimate(run, 0.7)
        study, tracking, crs = found.study, found.tracking, results.crs_of(found.study)
        polygons = {
            name: value for name, value in found.options.items() if isinstance(value, shapely.Geometry)
        }
        plain = {name: value for name, value in found.options.items() if name not in polygons}
        saved = SavedStudy(
            path, plain, list(polygons), found.reading, tracking.fixes.pooled, tracking.account
        )
        layers = {"ranges": results.ranges(study), "fixes": results.used(tracking)}
        if tracking.usable.timed.any() and not tracking.fixes.pooled:
            layers["tracks"] = results.tracks(tracking.usable, tracking.crs)
        for name, polygon in polygons.items():
            row = {"name": name, "geometry": shapely.multipolygons(shapely.get_parts(polygon))}
            layers[name] = Features.of_rows([row], {"name": str}, styles.land_style(), "polygons", crs)
        shown = list(layers)
        layers |= {"left_out": results.left_out(tracking), "account": results.account(study.account)}
        for analysis in (ANALYSES[name] for name in asked_for({}, study)):
            layers[analysis.name] = results.analysis_table(study, analysis, analysis.rows(study))
        layers[RECORD] = saved.record()
        write_package(run.scratch["OUTPUT"], layers, path)
        if run.flag("OPEN") and run.context.project():
            first = Presentation(
                warning=results.doubts_message(study), view=results.view_of(tracking.usable, tracking.crs)
            )
            for place, name in enumerate(shown):
                style = qml.saved_user_style(path, name) or layers[name].style
                arrival = (
                    replace(first, style=style) if name == "ranges" else Presentation(style, name != "tracks")
                )
                run.load(f"{path}|layername={name}", name.capitalize(), path.stem, arrival, place=-place)
