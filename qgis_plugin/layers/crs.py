"""QGIS's coordinate reference systems, as the facts and functions that the library asks for."""

import struct

import numpy as np
from osgeo import osr
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsGeometry,
)

from levelset_geo.core.arrays import Points
from levelset_geo.study.crs import LOCAL, LONLAT, Crs, Transform

WGS84 = "EPSG:4326"
_LINE_HEADER = struct.Struct("<BII")  # of well-known binary: byte order, type, number of vertices


def transform(
    source: QgsCoordinateReferenceSystem,
    target: QgsCoordinateReferenceSystem,
    datums: QgsCoordinateTransformContext,
) -> Transform:
    """A function of (n, 2) arrays. They cross into QGIS as one line, so no Python runs for each point."""
    projection = QgsCoordinateTransform(source, target, datums)

    def apply(xy: Points) -> Points:
        line = QgsGeometry()
        line.fromWkb(_LINE_HEADER.pack(1, 2, len(xy)) + np.asarray(xy, "<f8").tobytes())
        try:
            line.transform(projection)
        except QgsCsException:
            return np.full((len(xy), 2), np.nan)
        return np.frombuffer(line.asWkb().data(), "<f8", offset=_LINE_HEADER.size).reshape(-1, 2).copy()

    return apply


def described(crs: QgsCoordinateReferenceSystem, datums: QgsCoordinateTransformContext) -> Crs:
    """No CRS means plain metres."""
    if not crs.isValid():
        return LOCAL
    crs = crs.horizontalCrs()
    if crs.authid() == WGS84:
        return LONLAT
    lonlat = QgsCoordinateReferenceSystem(WGS84)
    there, back = transform(crs, lonlat, datums), transform(lonlat, crs, datums)
    if crs.isGeographic():
        return Crs(None, None, there, back)
    reference = osr.SpatialReference(crs.toWkt(Qgis.CrsWktVariant.Preferred))
    unit = reference.GetLinearUnits()
    if not reference.IsProjected():
        return Crs(unit)
    if unit != 1:
        reference.SetLinearUnitsAndUpdateParameters("metre", 1.0)
    return Crs(unit, reference.ExportToWkt(["FORMAT=WKT2"]), there, back)
