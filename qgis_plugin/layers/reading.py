"""Layers as the tables, polygons and rasters that the library takes."""

from collections.abc import Iterator
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsFeatureSource,
    QgsPalettedRasterRenderer,
    QgsProcessingFeatureSource,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QTime, QUrl

from levelset_geo.hosting import POINT_Z, ClassRaster, Geometries, InputError, Points, advance

from ..resources import tr

REPORT_EVERY = 2000  # features
JULIAN_DAY_OF_1970 = 2_440_588
NO_TIME = np.iinfo(np.int64).min  # NumPy's NaT


def read_points(source: QgsProcessingFeatureSource, text_uri: str = "") -> tuple[pd.DataFrame, Points]:
    """The fields, and the x and y, of each point. Rows are indexed by their feature's id.

    Each part of a multipoint is a row of its own. A feature without geometry gives one row of NaN, so that
    it is counted. `text_uri` is the source of a delimited-text layer.
    """
    _require(source, Qgis.GeometryType.Point, tr("Choose a layer of points; {} is {}."))
    coordinates: list[float] = []
    cells: list[Any] = []
    keys, heights, has_z = [], [], QgsWkbTypes.hasZ(source.wkbType())
    for feature in _features(source):
        geometry = feature.geometry()
        try:
            points = geometry.asMultiPoint() if geometry.isMultipart() else [geometry.asPoint()]
        except (TypeError, ValueError):
            points = []
        if has_z:
            heights += [vertex.z() for vertex in geometry.vertices()] if points else [nan]
        for point in points or [None]:
            coordinates += (nan, nan) if point is None else (point.x(), point.y())
            cells += feature.attributes()
            keys.append(feature.id())
    frame = _frame(source, cells, len(keys))
    if np.nan_to_num(heights).any():
        frame[POINT_Z] = heights
    dates = [field.name() for field in source.fields() if field.type() == QMetaType.Type.QDate]
    if text_uri and dates:
        frame = frame.assign(**_as_written(text_uri, dates, keys))
    return frame.set_axis(keys), np.reshape(coordinates, (-1, 2))


def read_polygons(source: QgsProcessingFeatureSource) -> tuple[pd.DataFrame, Geometries]:
    """The fields and the polygons, with curves made straight."""
    _require(source, Qgis.GeometryType.Polygon, tr("Choose a layer of polygons; {} is {}."))
    features = [feature for feature in _features(source) if not feature.geometry().isEmpty()]
    if not features:
        raise InputError(tr("The layer {} has no polygons.").format(source.sourceName()))
    cells = [value for feature in features for value in feature.attributes()]
    return _frame(source, cells, len(features)), shapely.from_wkb(list(map(well_known_binary, features)))


def well_known_binary(feature: QgsFeature) -> bytes:
    """A feature's geometry as Shapely takes it: flat, and with curves made straight."""
    geometry = feature.geometry()
    geometry.convertToStraightSegment()
    geometry.get().dropZValue()
    geometry.get().dropMValue()
    return geometry.asWkb().data()


def grid_of(source: str, name: str) -> tuple[tuple[float, ...], tuple[int, int]]:
    """A raster file's geotransform and shape. QGIS itself shows a turned raster on another grid."""
    file = gdal.Open(source) if Path(source).exists() else None
    if not (file and (geotransform := file.GetGeoTransform(can_return_null=True))):
        raise InputError(tr("{} has no grid of its own. Choose a georeferenced raster file.").format(name))
    return geotransform, (file.RasterYSize, file.RasterXSize)


def class_raster(layer: QgsRasterLayer, band: int) -> ClassRaster:
    """It reads from a copy of the layer's data provider, which a worker thread may use."""
    provider, extent, name = layer.dataProvider().clone(), layer.extent(), layer.name()
    west, north = extent.xMinimum(), extent.yMaximum()
    width, height = layer.rasterUnitsPerPixelX(), layer.rasterUnitsPerPixelY()

    def read(rows: slice, columns: slice) -> Any:
        window = QgsRectangle(
            west + columns.start * width,
            north - rows.stop * height,
            west + columns.stop * width,
            north - rows.start * height,
        )
        block = provider.block(band, window, columns.stop - columns.start, rows.stop - rows.start)
        if not (block.isValid() and block.convert(Qgis.DataType.Float64)):
            raise InputError(tr("Cannot read class codes from band {} of the raster {}.").format(band, name))
        values = np.frombuffer(block.data().data(), float).reshape(block.height(), block.width())
        absent = values == block.noDataValue()
        for own in provider.userNoDataValues(band):
            absent |= (values >= own.min()) & (values <= own.max())
        return np.where(absent, np.nan, values)

    renderer = layer.renderer()
    classes = renderer.classes() if isinstance(renderer, QgsPalettedRasterRenderer) else []
    names = {each.value: each.label for each in classes}
    return ClassRaster(
        (layer.height(), layer.width()), (west, width, 0, north, 0, -height), read, names=names
    )


def _frame(source: QgsFeatureSource, cells: list[Any], count: int) -> pd.DataFrame:
    """From the values of so many rows, one row after another."""
    columns, fields = {}, source.fields()
    for place, field in enumerate(fields):
        values = cells[place :: len(fields)]
        if field.type() == QMetaType.Type.QDateTime:
            columns[field.name()] = _datetimes(values)
        else:
            is_plain = set(map(type, values)) <= {str, int, float}
            columns[field.name()] = pd.Series(values if is_plain else list(map(_plain, values)))
    return pd.DataFrame(columns, index=range(count))


def _plain(value: Any) -> Any:
    """Dates and clock times become their text. NULL, a QVariant in Qt 5, becomes None, as a list does."""
    if isinstance(value, str | int | float):
        return value
    return value.toString(Qt.DateFormat.ISODate) or None if isinstance(value, QDate | QTime) else None


def _datetimes(values: list[Any]) -> pd.Series:
    """Times in UTC if they state a zone, and else as they are written, whatever this computer's zone is."""
    counts, zoned = [], False
    for value in values:
        if not isinstance(value, QDateTime) or not value.date().isValid():
            counts.append(NO_TIME)
        elif value.timeSpec() == Qt.TimeSpec.LocalTime:
            days = value.date().toJulianDay() - JULIAN_DAY_OF_1970
            counts.append(days * 86_400_000 + value.time().msecsSinceStartOfDay())
        else:
            counts.append(value.toMSecsSinceEpoch())
            zoned = True
    times = pd.Series(np.array(counts, np.int64).view("datetime64[ms]").astype("datetime64[us]"))
    return times.dt.tz_localize("UTC") if zoned else times


def _as_written(uri: str, names: list[str], keys: list[int]) -> dict[str, list[Any]]:
    """QGIS takes a column for dates alone if one of its times does not exist in this computer's zone."""
    as_text = "".join(f"&field={QUrl.toPercentEncoding(name).data().decode()}:text" for name in names)
    layer = QgsVectorLayer(uri + as_text, "", "delimitedtext")
    names = [name for name in names if name in layer.fields().names()]  # not joined or virtual ones
    written = {feature.id(): [_plain(feature[name]) for name in names] for feature in layer.getFeatures()}
    return {name: [written[key][place] for key in keys] for place, name in enumerate(names)}


def _require(source: QgsProcessingFeatureSource, kind: Qgis.GeometryType, message: str) -> None:
    found = QgsWkbTypes.geometryType(source.wkbType())
    if found not in (kind, Qgis.GeometryType.Unknown):
        holds = tr("a {} layer").format(QgsWkbTypes.geometryDisplayString(found).lower())
        if found == Qgis.GeometryType.Null:
            holds = tr("a plain table. Import tracking files turns a table of coordinates into points")
        raise InputError(message.format(source.sourceName(), holds))


def _features(source: QgsProcessingFeatureSource) -> Iterator[QgsFeature]:
    """Invalid geometries come too: the library counts or repairs them, where QGIS would stop."""
    count = max(1, source.featureCount())
    unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    for done, feature in enumerate(source.getFeatures(QgsFeatureRequest(), unchecked)):
        if not done % REPORT_EVERY:
            advance(min(1, REPORT_EVERY / max(1, 2 * count - done)))  # reading is half of its stage
        yield feature
