"""Results into feature sinks and GeoTIFFs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsGeometry,
)
from qgis.PyQt.QtCore import QByteArray, QDateTime, QMetaType, QTimeZone

from levelset_geo.hosting import Geometries, OutputError, advance, chunks, escape_formula, styles

from ..resources import tr
from .crs import Transform

CHUNK = 1000  # features
FIELD_TYPES = {  # by NumPy's kind; anything else is text
    "b": QMetaType.Type.Bool,
    "i": QMetaType.Type.LongLong,
    "u": QMetaType.Type.LongLong,
    "f": QMetaType.Type.Double,
    "M": QMetaType.Type.QDateTime,
}
SHAPES = {
    "": Qgis.WkbType.NoGeometry,
    "points": Qgis.WkbType.Point,
    "lines": Qgis.WkbType.LineString,
    "polygons": Qgis.WkbType.MultiPolygon,
    "solids": Qgis.WkbType.MultiPolygonZ,
}
SHAPEFILE_TEXT = 254  # bytes
DIGITS = {"threshold": (33, 24)}  # a Shapefile's usual 15 decimals would round a density
GEOTIFF = ["COMPRESS=DEFLATE", "ZLEVEL=1", "TILED=YES"]


@dataclass(frozen=True)
class Features:
    """A layer to write: columns, a geometry for every row or none, and a style. NaN and NaT become NULL."""

    frame: pd.DataFrame
    style: str = ""
    shape: str = ""  # one of SHAPES
    geometries: Geometries | None = None
    crs: QgsCoordinateReferenceSystem = field(default_factory=QgsCoordinateReferenceSystem)

    @classmethod
    def of_rows(
        cls,
        rows: Sequence[Mapping[str, Any]],
        types: Mapping[str, type],
        style: str = "",
        shape: str = "",
        crs: QgsCoordinateReferenceSystem | None = None,
    ) -> "Features":
        """From the library's rows. With a `shape`, each has a `geometry`."""
        frame = pd.DataFrame(
            {name: _column([row.get(name) for row in rows], kind) for name, kind in types.items()}
        )
        table = cls(frame, style or styles.table_style(rows, shape))
        geometries = np.array([row["geometry"] for row in rows]) if shape else None
        return replace(table, shape=shape, geometries=geometries, crs=crs) if shape else table

    @property
    def kind(self) -> Qgis.WkbType:
        return SHAPES[self.shape]

    def in_crs(self, crs: QgsCoordinateReferenceSystem, datums: QgsCoordinateTransformContext) -> "Features":
        if self.geometries is None or crs == self.crs:
            return self
        moved = shapely.transform(self.geometries, Transform(self.crs, crs, datums))
        return replace(self, geometries=moved, crs=crs)

    def for_format(self, suffix: str) -> "Features":
        """A Shapefile must hold all the text, and in CSV none may pass for a formula."""
        texts = [name for name, column in self.frame.items() if column.dtype.kind not in FIELD_TYPES]
        for name in texts if suffix == ".shp" else ():
            if any(len(str(text).encode()) > SHAPEFILE_TEXT for text in self.frame[name]):
                message = tr("A Shapefile would cut the text of {!r} short; save a GeoPackage.")
                raise OutputError(message.format(name))
        if suffix != ".csv":
            return self
        safe = self.frame.assign(**{name: self.frame[name].map(escape_formula) for name in texts})
        return replace(self, frame=safe.rename(columns=escape_formula))

    def fields(self) -> QgsFields:
        fields = QgsFields()
        for name, column in self.frame.items():
            digits = DIGITS.get(name, ()) if column.dtype.kind == "f" else ()
            fields.append(
                QgsField(name, FIELD_TYPES.get(column.dtype.kind, QMetaType.Type.QString), "", *digits)
            )
        return fields

    def write(self, sink: QgsFeatureSink) -> None:
        parts = chunks(len(self.frame), CHUNK)
        for done, rows in enumerate(parts):
            advance(1 / (2 * len(parts) - done))
            features = []
            for values in zip(*(_plain(column) for _, column in self.frame.iloc[rows].items()), strict=True):
                features.append(feature := QgsFeature())
                feature.setAttributes(list(values))
            if self.geometries is not None:
                for feature, shape in zip(features, shapely.to_wkb(self.geometries[rows]), strict=True):
                    geometry = QgsGeometry()
                    geometry.fromWkb(QByteArray(shape or b""))
                    feature.setGeometry(geometry)
            _require_written(sink.addFeatures(features, QgsFeatureSink.Flag.FastInsert), sink)
        _require_written(sink.flushBuffer(), sink)


def _require_written(written: bool, sink: QgsFeatureSink) -> None:
    if not written:
        raise OutputError(tr("Cannot write the result: {}").format(sink.lastError()))


def _column(values: list[Any], kind: type) -> pd.Series:
    return pd.Series(values, dtype=object if issubclass(kind, str) else float if None in values else kind)


def _plain(column: pd.Series) -> list[Any]:
    """Python's own types: a sink silently refuses NumPy's."""
    if column.dtype.kind == "M":
        utc = QTimeZone.utc()
        moments = column.to_numpy("datetime64[ms]").view(np.int64).tolist()
        values: list[Any] = [QDateTime.fromMSecsSinceEpoch(max(moment, -(2**53)), utc) for moment in moments]
    else:
        values = column.tolist() if column.dtype.kind in FIELD_TYPES else list(map(str, column.tolist()))
    for absent in np.flatnonzero(column.isna().to_numpy()).tolist():
        values[absent] = None
    return values


def write_geotiff(raster: Any, path: Path) -> None:
    """GDAL raises or returns an error code, as other plugins have set it. Both become an OSError."""

    def check(failed: object) -> None:
        if failed:
            raise OSError(gdal.GetLastErrorMsg())

    (rows, columns), names = raster.shape, raster.bands or (raster.tags["kind"],)
    dataset = band = None
    try:
        dataset = gdal.GetDriverByName("GTiff").Create(
            str(path), columns, rows, len(names), gdal.GDT_Float32, GEOTIFF
        )
        check(dataset is None)
        dataset.SetGeoTransform(raster.geotransform)
        dataset.SetProjection(raster.wkt or "")
        dataset.SetMetadata(raster.tags)
        for number, name in enumerate(names, 1):
            band = dataset.GetRasterBand(number)
            band.SetDescription(name)
            band.SetUnitType(raster.tags["units"])
            if raster.nodata is not None:
                band.SetNoDataValue(raster.nodata)
        for row, values in raster.strips():
            check(dataset.WriteRaster(0, row, columns, values.shape[-2], values.tobytes()))
            check(dataset.FlushCache())
    except RuntimeError as error:
        raise OSError(str(error)) from error
    finally:
        band = dataset = None  # closes the file, so that it can be moved or removed
