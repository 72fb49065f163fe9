"""Writes the atlas into a PDF, one animal at a time. Every method is for the window's thread."""

from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsLayoutExporter, QgsLayoutItemPage, QgsProject, QgsVectorSimplifyMethod
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QCoreApplication, QEvent, QMarginsF
from qgis.PyQt.QtGui import QPageLayout, QPageSize, QPainter, QPdfWriter

from levelset_geo.hosting import InputError, OutputError

from ..resources import tr
from .layer_styles import Show, copy_layers, link_layers
from .location import countries
from .pages import Heading, study_layout


class PrintJob:
    """`layers` are the ranges, the fixes or None, and those beneath."""

    def __init__(self, heading: Heading, layers: list[Any], path: Path) -> None:
        self.heading, self.layers, self.path = heading, layers, path
        self.project = QgsProject.instance()  # a layout's expressions find its layers there, and nowhere else
        self.borrowed: list[str] = []  # the layers that are in the project only for this job
        self.countries: Any = None
        self.spare: list[str] = []  # the countries, unless a layout that stays needs them
        self.layout: Any = None
        self.writer: Any = None
        self.painter: Any = None
        self.is_blank = True

    def begin(self) -> int:
        """Return the number of animals."""
        for layer in self.layers:
            if layer is not None and layer.project() is not self.project:
                self.borrowed.append(self.project.addMapLayer(layer, False).id())
        if self.heading.is_located and self.layers[0].crs().isValid():
            self.countries = countries(self.project)
        if self.countries is not None and self.countries.project() is not self.project:
            self.spare.append(self.project.addMapLayer(self.countries, False).id())
        self.layout = self._layout(copy_layers)
        context, simplify = self.layout.renderContext(), QgsVectorSimplifyMethod()
        simplify.setSimplifyHints(Qgis.VectorRenderingSimplificationFlag.GeometrySimplification)
        simplify.setSimplifyAlgorithm(Qgis.VectorSimplificationAlgorithm.SnappedToGridGlobal)
        simplify.setThreshold(0.1)  # of a printer's dot, as in QGIS's own export
        context.setSimplifyMethod(simplify)
        context.setTextRenderFormat(Qgis.TextRenderFormat.AlwaysText)
        self.writer = QPdfWriter(str(self.path))
        self.writer.setResolution(round(context.dpi()))
        self.writer.setPageLayout(
            QPageLayout(QPageSize(QPageSize.PageSizeId.A4), QPageLayout.Orientation.Landscape, QMarginsF())
        )
        self.painter = QPainter()
        if not self.painter.begin(self.writer):
            raise OutputError(tr("Cannot write the result: {}").format(self.path.name))
        self.layout.atlas().beginRender()
        return self.layout.atlas().count()

    def print_next(self) -> None:
        """Print the next animal's page, and before the first the overview and any sites."""
        self._require_layers()
        self.layout.atlas().next()
        pages = range(self.layout.pageCollection().pageCount())
        for page in pages if self.is_blank else pages[-1:]:
            if not self.is_blank:
                self.writer.newPage()
            QgsLayoutExporter(self.layout).renderPage(self.painter, page)
            self.is_blank = False
            if page != pages[-1]:
                self._clear(page)

    def keep_layout(self) -> None:
        """Add the layout to the project, beside any earlier one, which the user may have changed."""
        if not self.borrowed:
            self._require_layers()
            taken = {other.name() for other in self.project.layoutManager().layouts()}
            title = self.heading.title
            names = [title, *(f"{title} {number + 2}" for number in range(len(taken)))]
            layout = self._layout(link_layers)
            layout.setName(next(name for name in names if name not in taken))
            self.project.layoutManager().addLayout(layout)
            self.spare.clear()

    def close(self) -> None:
        if self.painter is not None and self.painter.isActive():
            self.painter.end()
        self.painter = self.writer = self.layout = None  # they must go on the thread that made them
        self.project.removeMapLayers([*self.borrowed, *self.spare])

    def _clear(self, page: int) -> None:
        """QGIS would refresh the items of a page that is done for every further animal."""
        self.layout.undoStack().blockCommands(True)
        for item in self.layout.pageCollection().itemsOnPage(page):
            if not isinstance(item, QgsLayoutItemPage):
                self.layout.removeLayoutItem(item)
                QCoreApplication.sendPostedEvents(item, QEvent.Type.DeferredDelete)

    def _layout(self, show: Show) -> Any:
        ranges, fixes, *beneath = self.layers
        return study_layout(self.project, self.heading, ranges, fixes, beneath, self.countries, show)

    def _require_layers(self) -> None:
        if any(layer is not None and sip.isdeleted(layer) for layer in [*self.layers, self.countries]):
            raise InputError(tr("A layer was removed while it was being printed. Nothing was written."))
