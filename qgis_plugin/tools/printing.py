"""The tool that prints ranges: it makes the layout, and exports it as a PDF."""

from functools import partial
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeedback,
    QgsLayoutExporter,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
    QgsProject,
)

from levelset_geo.hosting import InputError, OutputError, checkpoint

from ..layout.layer_styles import copy_layers, link_layers
from ..layout.pages import study_layout
from ..resources import tr
from .base import LAYER_TYPES, Tool, ToolInfo
from .run import Run

NEEDED = ("id", "area_km2", "n_fixes", "method", "range", "verdict", "start", "end")


def is_printable(layer: Any) -> bool:
    return set(NEEDED) <= set(layer.fields().names()) and not layer.extent().isEmpty()


class PrintMaps(Tool):
    about = ToolInfo(
        "printmaps",
        tr("Print maps"),
        "start",
        tr(
            "Writes a PDF with an overview, and a page for each animal with its legend, scale bar, north "
            "arrow, areas and caveats."
        ),
        tr("When the ranges are ready. The layout stays under Project > Layouts, for you to change."),
        tr("pdf,layout,atlas,print,export,figure"),
    )

    def flags(self) -> Any:
        return super().flags() | Qgis.ProcessingAlgorithmFlag.NoThreading  # a layout is part of the project

    def declare(self) -> None:
        self.add(
            QgsProcessingParameterVectorLayer("INPUT", tr("Home ranges"), [LAYER_TYPES["polygons"]]),
            tr(
                "The result of any tool that draws ranges, or a saved study. They are printed in their own "
                "style."
            ),
        )
        self.add(
            QgsProcessingParameterVectorLayer(
                "FIXES", tr("Fixes to show"), [LAYER_TYPES["points"]], optional=True
            ),
            tr("Leave them out of the maps of a sensitive species."),
        )
        self.add(
            QgsProcessingParameterMultipleLayers(
                "BACKGROUND", tr("Layers beneath"), Qgis.ProcessingSourceType.MapLayer, optional=True
            ),
            tr("Such as a base map or the reserve's boundary. The first is on top."),
        )
        self.add(
            QgsProcessingParameterString("TITLE", tr("Title"), tr("Home ranges")),
            tr("Also the layout's name."),
        )
        self.add(
            QgsProcessingParameterFileDestination("OUTPUT", tr("Maps"), tr("PDF files (*.pdf)")),
            tr("A4, landscape."),
        )

    def perform(self, run: Run) -> None:
        ranges, fixes = (run.get(self.parameterAsVectorLayer, name) for name in ("INPUT", "FIXES"))
        layers = [ranges, fixes, *run.get(self.parameterAsLayerList, "BACKGROUND")]
        if ranges is None or not is_printable(ranges):
            advice = tr("Choose a layer of home ranges from this plugin, with the fields {}.")
            raise InputError(advice.format(", ".join(NEEDED)))
        if ranges.isModified():
            raise InputError(tr("Save or discard your edits to the layer {} first.").format(ranges.name()))
        project = QgsProject.instance()  # a layout's expressions find its layers there, and nowhere else
        is_kept = all(layer is None or layer.project() is project for layer in layers)
        for place, layer in enumerate(layers):
            if layer is not None and layer.project() is not project:
                layers[place] = project.addMapLayer(layer.clone(), False)
                if layer.providerType() != "memory":
                    layers[place].loadDefaultStyle()  # Processing opens a file without it
                run.staged.callback(project.removeMapLayer, layers[place].id())
        title = run.text("TITLE")
        make = partial(study_layout, project, title, layers[0], layers[1], layers[2:])
        printed = make(copy_layers)

        pages = QgsFeedback()
        pages.progressChanged.connect(run.feedback.setProgress)
        run.feedback.canceled.connect(pages.cancel)
        settings = QgsLayoutExporter.PdfExportSettings()
        settings.textRenderFormat = Qgis.TextRenderFormat.AlwaysText
        settings.exportMetadata = False
        outcome, error = QgsLayoutExporter.exportToPdf(
            printed.atlas(), str(run.scratch["OUTPUT"]), settings, pages
        )
        checkpoint()
        if outcome != QgsLayoutExporter.ExportResult.Success:
            raise OutputError(tr("Cannot write the result: {}").format(error))
        if is_kept:  # beside any earlier one, which the user may have changed
            taken = {other.name() for other in project.layoutManager().layouts()}
            names = [title, *(f"{title} {number + 2}" for number in range(len(taken)))]
            layout = make(link_layers)
            layout.setName(next(name for name in names if name not in taken))
            project.layoutManager().addLayout(layout)
