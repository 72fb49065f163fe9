"""The parameters that stand for the layers of habitat selection, and the covariates that they give."""

from dataclasses import replace
from typing import Any

import shapely
from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterMultipleLayers,
    QgsVectorLayerFeatureSource,
)

from levelset_geo.hosting import (
    ClassPolygons,
    Covariate,
    InputError,
    VectorFeatures,
    band_names,
    inside_polygons,
)

from ..layers.crs import Transform
from ..layers.reading import class_raster, read_polygons, well_known_binary
from ..resources import tr
from .base import LAYER_TYPES, Tool
from .run import Run

SOURCES = Qgis.ProcessingSourceType
LISTS = {  # by the library's kind of layer
    "classes": (
        tr("Rasters of classes, such as land cover"),
        SOURCES.Raster,
        tr(
            "Each class is compared with a reference class. The labels of a Paletted/Unique values "
            "style name them."
        ),
    ),
    "measurement": (
        tr("Rasters of measurements, such as elevation"),
        SOURCES.Raster,
        tr("Each band is a term, with a coefficient for one unit more."),
    ),
    "distance": (
        tr("Distances to points, lines or polygons"),
        SOURCES.VectorAnyGeometry,
        tr("Such as roads or water. Each layer is a term, with a coefficient for one metre farther away."),
    ),
}


def declare(tool: Tool, name: str, advanced: bool) -> None:
    for kind, (label, source, help) in LISTS.items():
        tool.add(
            QgsProcessingParameterMultipleLayers(f"{name}_{kind.upper()}", label, source, optional=True),
            help,
            advanced,
        )
    polygons = f"{name}_POLYGONS"
    tool.add(
        QgsProcessingParameterFeatureSource(
            polygons, tr("Polygons, such as vegetation or reserves"), [LAYER_TYPES["polygons"]], optional=True
        ),
        tr("What lies in none of them is the class 'outside'."),
        advanced,
    )
    tool.add(
        QgsProcessingParameterField(
            f"{name}_FIELD", tr("Field with the class of those polygons"), None, polygons, optional=True
        ),
        tr("By default, inside is compared with outside."),
        advanced,
    )


def prepare(run: Run, name: str) -> None:
    """Take what the worker thread needs of the listed layers, while they may be touched."""
    taken = run.prepared[name] = []
    for kind in LISTS:
        for layer in run.get(run.tool.parameterAsLayerList, f"{name}_{kind.upper()}"):
            if kind == "distance":
                taken.append((layer.name(), QgsVectorLayerFeatureSource(layer), kind, layer.crs()))
                continue
            bands = range(1, layer.bandCount() + 1)
            names = band_names(layer.name(), [layer.dataProvider().bandDescription(band) for band in bands])
            taken += [
                (own, class_raster(layer, band), kind, layer.crs())
                for own, band in zip(names, bands, strict=True)
            ]


def given(run: Run, name: str, fixes_crs: Any) -> list[Covariate] | None:
    found = [
        covariate(run, own, _features(layer) if kind == "distance" else layer, kind, crs, fixes_crs)
        for own, layer, kind, crs in run.prepared[name]
    ]
    if run.has(f"{name}_POLYGONS"):
        source, column = run.source(f"{name}_POLYGONS"), run.text(f"{name}_FIELD")
        frame, polygons = read_polygons(source)
        if column and column not in frame:
            raise InputError(tr("The layer {} has no field {}.").format(source.sourceName(), column))
        layer = (
            ClassPolygons(polygons, frame[column].to_numpy(object)) if column else inside_polygons(polygons)
        )
        found.append(covariate(run, source.sourceName(), layer, "classes", source.sourceCrs(), fixes_crs))
    return found or None


def study_area(run: Run, name: str, fixes_crs: Any) -> Covariate | None:
    if not run.has(name):
        return None
    source = run.source(name)
    return covariate(
        run, name, VectorFeatures(read_polygons(source)[1]), "distance", source.sourceCrs(), fixes_crs
    )


def covariate(run: Run, name: str, layer: Any, kind: str, crs: Any, fixes_crs: Any) -> Covariate:
    """A layer without a CRS is in that of the fixes."""
    crs, datums = crs if crs.isValid() else fixes_crs, run.context.transformContext()
    layer = replace(layer, to_layer=Transform(fixes_crs, crs, datums), is_geographic=crs.isGeographic())
    wkt = crs.toWkt(Qgis.CrsWktVariant.Preferred) or None
    return Covariate(name, layer, kind, Transform(crs, fixes_crs, datums), wkt)


def _features(source: QgsVectorLayerFeatureSource) -> VectorFeatures:
    features = source.getFeatures(QgsFeatureRequest().setNoAttributes())
    return VectorFeatures(
        shapely.from_wkb([well_known_binary(each) for each in features if each.hasGeometry()])
    )
