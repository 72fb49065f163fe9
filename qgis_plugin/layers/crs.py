"""QGIS's coordinate reference systems, as the facts and functions that the library asks for."""

import struct
import threading
from dataclasses import replace
from functools import cached_property
from typing import Any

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

from levelset_geo.hosting import METRES, Crs, Points

WGS84 = "EPSG:4326"
_LINE_HEADER = struct.Struct("<BII")  # of well-known binary: byte order, type, number of vertices
_osr_lock = threading.Lock()


class Transform:
    """A function of (n, 2) arrays from one CRS to another, which asks no server for a datum grid.

    Where PROJ_NETWORK is on, QGIS's own transforms fetch grids, even to list the choices. So they serve only
    where the user has chosen one for the project. Without both CRSs, points stay as they are.
    """

    def __init__(self, source: Any, target: Any, datums: QgsCoordinateTransformContext) -> None:
        self.source, self.target, self.datums = source, target, datums

    def __call__(self, xy: Points) -> Points:
        if not (self.source.isValid() and self.target.isValid() and len(xy)) or self.source == self.target:
            return xy
        try:
            if self.datums.hasTransform(self.source, self.target):
                return _by_qgis(xy, QgsCoordinateTransform(self.source, self.target, self.datums))
            with _osr_lock, osr.ExceptionMgr(useExceptions=False):  # a point that fails is infinite
                return np.array(self._offline.TransformPoints(np.ascontiguousarray(xy, float)))[:, :2]
        except (QgsCsException, RuntimeError):
            return np.full((len(xy), 2), np.nan)

    @cached_property
    def _offline(self) -> Any:
        """Made while GDAL is off the network, it holds only the operations whose grids are here."""
        setting = osr.GetPROJEnableNetwork()
        osr.SetPROJEnableNetwork(False)
        try:
            return osr.CoordinateTransformation(_reference(self.source), _reference(self.target))
        finally:
            osr.SetPROJEnableNetwork(setting)


def _by_qgis(xy: Points, projection: QgsCoordinateTransform) -> Points:
    """The points cross into QGIS as one line, so that no Python runs for each."""
    line = QgsGeometry()
    line.fromWkb(_LINE_HEADER.pack(1, 2, len(xy)) + np.asarray(xy, "<f8").tobytes())
    line.transform(projection)
    return np.frombuffer(line.asWkb().data(), "<f8", offset=_LINE_HEADER.size).reshape(-1, 2).copy()


def _reference(crs: QgsCoordinateReferenceSystem) -> Any:
    reference = osr.SpatialReference(crs.horizontalCrs().toWkt(Qgis.CrsWktVariant.Preferred))
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return reference


def describe_crs(crs: QgsCoordinateReferenceSystem, datums: QgsCoordinateTransformContext) -> Crs:
    """No CRS means plain metres."""
    return replace(_crs_properties(crs.horizontalCrs(), datums), definition=crs) if crs.isValid() else METRES


def qgis_crs(crs: Crs) -> QgsCoordinateReferenceSystem:
    return QgsCoordinateReferenceSystem("" if crs is METRES else crs.definition)


def _crs_properties(crs: QgsCoordinateReferenceSystem, datums: QgsCoordinateTransformContext) -> Crs:
    if crs.authid() == WGS84:
        return Crs(None)
    lonlat = QgsCoordinateReferenceSystem(WGS84)
    there, back = Transform(crs, lonlat, datums), Transform(lonlat, crs, datums)
    if crs.isGeographic():
        return Crs(None, None, there, back)
    reference = _reference(crs)
    unit = reference.GetLinearUnits()
    if not reference.IsProjected():
        return Crs(unit)
    if unit != 1:
        reference.SetLinearUnitsAndUpdateParameters("metre", 1.0)
    return Crs(unit, reference.ExportToWkt(["FORMAT=WKT2"]), there, back)
