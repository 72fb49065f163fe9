"""What the maps of a study show: each animal without its stray pieces, and the sites that lie far apart."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsExpression,
    QgsGeometry,
    QgsLayoutItemMap,
    QgsProject,
    QgsRectangle,
    QgsUnitTypes,
)

from levelset_geo.hosting import far_sites, main_pieces

from .expressions import AROUND


class Extents:
    def __init__(self, ranges: Any, project: QgsProject) -> None:
        self.crs, self.project = ranges.crs(), project
        self.pieces: dict[str, list[QgsGeometry]] = defaultdict(list)  # of each animal, less its strays
        for feature in ranges.getFeatures():
            for piece in filter(QgsGeometry.area, feature.geometry().asGeometryCollection()):
                self.pieces[feature["id"]].append(piece)
        animals, crs = list(self.pieces), self._crs_around(self.pieces)
        self.main_boxes: dict[str, str] = {}  # as WKT, round the other pieces of each animal that has strays
        extents = []
        for animal in animals:
            boxes, areas = self._measured([animal], crs)
            is_main = main_pieces(boxes, boxes.mean(axis=1), areas)  # areas stand for the fixes
            self.pieces[animal] = kept = list(compress(self.pieces[animal], is_main))
            extents.append([boxes[is_main, 0].min(axis=0), boxes[is_main, 1].max(axis=0)])
            if not is_main.all():
                box = QgsGeometry.collectGeometry(kept).boundingBox()
                self.main_boxes[animal] = box.scaled(1.01).asWktPolygon()
        metres = QgsUnitTypes.fromUnitToUnitFactor(crs.mapUnits(), Qgis.DistanceUnit.Meters)
        self.sites = [[animals[at] for at in own] for own in far_sites(metres * np.array(extents))]

    def frame(self, view: QgsLayoutItemMap, animals: Iterable[str]) -> None:
        view.setCrs(crs := self._crs_around(animals))
        corners = self._measured(animals, crs)[0].reshape(-1, 2)
        view.zoomToExtent(QgsRectangle(*corners.min(axis=0), *corners.max(axis=0)).scaled(1.2))

    def _crs_around(self, animals: Iterable[str]) -> QgsCoordinateReferenceSystem:
        """That of the ranges or, for degrees, a projection centred on the middle one of some animals."""
        if not self.crs.isGeographic():
            return self.crs
        largest = (max(self.pieces[animal], key=QgsGeometry.area) for animal in animals)
        places = sorted((shape.pointOnSurface().asPoint() for shape in largest), key=lambda at: at.x())
        middle = places[len(places) // 2]
        around = QgsExpression(AROUND.format(f"make_point({middle.x()}, {middle.y()})")).evaluate()
        return QgsCoordinateReferenceSystem(around)

    def _measured(self, animals: Iterable[str], crs: QgsCoordinateReferenceSystem) -> tuple[Any, Any]:
        """The box and the area of each of some animals' pieces, in a CRS."""
        transform = QgsCoordinateTransform(self.crs, crs, self.project)
        placed = [QgsGeometry(piece) for animal in animals for piece in self.pieces[animal]]
        for piece in placed:
            piece.transform(transform)
        boxes = np.array([piece.boundingBox().toRectF().getCoords() for piece in placed])
        return boxes.reshape(-1, 2, 2), np.array([piece.area() for piece in placed])
