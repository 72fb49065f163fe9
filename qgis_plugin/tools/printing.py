"""The tool that prints ranges: it makes the layout, and exports it as a PDF."""

from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
    QgsProject,
)

from levelset_geo.hosting import InputError, advance

from ..layout.pages import Heading
from ..layout.print_job import PrintJob
from ..main_thread import on_main_thread
from ..resources import tr
from .base import LAYER_TYPES, Tool, ToolInfo
from .run import Run

PRINTED_FIELDS = ("id", "area_km2", "n_fixes", "method", "range", "verdict", "start", "end")


def is_printable(layer: Any) -> bool:
    return set(PRINTED_FIELDS) <= set(layer.fields().names()) and not layer.extent().isEmpty()


class PrintMaps(Tool):
    about = ToolInfo(
        "printmaps",
        tr("Print maps"),
        "start",
        tr(
            "Writes a PDF with an overview, a page for each site if they lie far apart, and a page for each "
            "animal with its legend, scale bar, north arrow, coordinates, locator map, areas and caveats."
        ),
        tr("When the ranges are ready. The layout stays under Project > Layouts, for you to change."),
        tr("pdf,layout,atlas,print,export,figure"),
    )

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
        pictures = tr("Pictures (*.png *.jpg *.jpeg *.svg)")
        self.add(
            QgsProcessingParameterFile("LOGO", tr("Logo"), optional=True, fileFilter=pictures),
            tr("A picture for the upper right corner of every page."),
        )
        self.add(
            QgsProcessingParameterBoolean("LOCATED", tr("Show coordinates, coasts and a locator map"), True),
            tr("Untick it for a sensitive species, so that the pages do not tell where the ranges lie."),
        )
        self.add(
            QgsProcessingParameterFileDestination("OUTPUT", tr("Maps"), tr("PDF files (*.pdf)")),
            tr("A4, landscape."),
        )

    def prepare_run(self, run: Run) -> None:
        ranges, fixes = (run.get(self.parameterAsVectorLayer, name) for name in ("INPUT", "FIXES"))
        layers = [ranges, fixes, *run.get(self.parameterAsLayerList, "BACKGROUND")]
        run.prepared["layers"] = [None if layer is None else _for_main_thread(layer) for layer in layers]

    def perform(self, run: Run) -> None:
        """A layout belongs to the window's thread. It draws one page at a time, and is free in between."""
        layers = run.prepared["layers"]
        on_main_thread(lambda: _require_printable(layers[0]))
        logo = run.get(self.parameterAsFile, "LOGO")
        if logo and not Path(logo).is_file():
            raise InputError(tr("There is no picture {} for the logo.").format(logo))
        job = PrintJob(Heading(run.text("TITLE"), logo, run.flag("LOCATED")), layers, run.scratch["OUTPUT"])
        try:
            pages = on_main_thread(job.begin)
            for page in range(pages):
                on_main_thread(job.print_next)
                advance(1 / (pages - page))
            on_main_thread(job.keep_layout)
        finally:
            on_main_thread(job.close)


def _for_main_thread(layer: Any) -> Any:
    """A layer of the project, or a copy of one that Processing opened."""
    if layer.project() is QgsProject.instance():
        return layer
    copy = layer.clone()
    if layer.providerType() != "memory":
        copy.loadDefaultStyle()  # Processing opens a file without it
    copy.moveToThread(QgsApplication.instance().thread())
    return copy


def _require_printable(ranges: Any) -> None:
    if ranges is None or not is_printable(ranges):
        advice = tr("Choose a layer of home ranges from this plugin, with the fields {}.")
        raise InputError(advice.format(", ".join(PRINTED_FIELDS)))
    if ranges.isModified():
        raise InputError(tr("Save or discard your edits to the layer {} first.").format(ranges.name()))
