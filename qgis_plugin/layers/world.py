"""The Natural Earth countries that come with QGIS, which has not the library's coasts."""

from functools import cache
from pathlib import Path

import shapely
from qgis.core import QgsApplication, QgsVectorLayer

from levelset_geo.hosting import Backdrop, Study, coasts, places_of

from ..resources import tr


def open_countries() -> QgsVectorLayer:
    """The layer is not valid in a QGIS that was built without its world map."""
    path = Path(QgsApplication.pkgDataPath(), "resources", "data", "world_map.gpkg")
    return QgsVectorLayer(f"{path}|layername=countries", tr("Countries (Natural Earth)"), "ogr")


def backdrop_of(study: Study) -> Backdrop:
    """For the figure of an analysis: coasts where it is wide, and central places."""
    has_coasts = not study.ranges[0].plane.crs.is_local and open_countries().isValid()
    world = coasts.World("Coasts and borders: Natural Earth", lambda _: _shapes())
    return Backdrop(places=places_of(study), coasts=has_coasts, world=world)


@cache
def _shapes() -> coasts.Coasts:
    layer = open_countries()
    polygons = shapely.get_parts(
        shapely.from_wkb([feature.geometry().asWkb().data() for feature in layer.getFeatures()])
    )
    return coasts.Coasts(
        [(shapely.STRtree(polygons), coasts.LAND)], shapely.STRtree(shapely.boundary(polygons))
    )
