"""The library's options as QGIS's parameters, and their values back. The option `k` is `K` in QGIS."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import shapely
from qgis.core import (
    NULL,
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProcessingParameterBand,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDateTime,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterDistance,
    QgsProcessingParameterDuration,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from levelset_geo.hosting import (
    METHODS,
    PERIODS,
    ClassPolygons,
    InputError,
    Option,
    Tracking,
    repaired,
    reproject_near_fixes,
    require_one_side_of_shore,
)

from ..layers.crs import Transform, describe_crs, qgis_crs
from ..layers.reading import class_raster, read_polygons
from ..resources import tr
from . import covariates
from .base import LAYER_TYPES, Tool
from .run import Run

CHOICE_BOX = "levelset_choice"
DECIMAL_COMMA = re.compile(r"(?<!\S)(0,\d+|\d+,\d(?:e-?\d+)?)(?!\S)")  # "97,5", but not "50,95"
DURATIONS = {"days": Qgis.TemporalUnit.Days, "hours": Qgis.TemporalUnit.Hours}
CLASS_LAYER_PARAMETERS = (
    "compare",
    "population",
    "selection_by",
)  # options that take a word such as season, or a field
DEFAULTS = {"visit_gap": 12}  # where the library asks for a value, and the dialog offers one
PLAIN_WORDS = {
    "": tr("Automatic"),
    "true": tr("Yes"),
    "false": tr("No"),
    "daynight": tr("Day and night"),
    "dmy": tr("Day, month, year"),
    "mdy": tr("Month, day, year"),
    "ymd": tr("Year, month, day"),
    "ha": tr("Hectares"),
    "km2": tr("Square kilometres"),
    "mi2": tr("Square miles"),
    "m2": tr("Square metres"),
    **{name: tr(method.title) for name, method in METHODS.items()},
}


def declare(tool: Tool, option: Option, name: str = "", *, advanced: bool = False) -> None:
    """Add the parameter, or the parameters, that stand for an option. Each may be left out."""
    name, label, help = name or option.name.upper(), tr(option.label), tr(option.help)
    advanced |= option.advanced
    option = replace(option, default=DEFAULTS.get(option.name, option.default))
    if option.kind in ("classes", "layer"):
        _declare_classes(tool, name, label, advanced)
    elif option.kind == "layers":
        covariates.declare(tool, name, advanced)
    elif option.kind == "texts":
        periods = QgsProcessingParameterEnum(name, label, list(PERIODS), True, None, True, True)
        help = tr(
            "Gives each animal a range for each period. Months and seasons pool all years, unless Year is "
            "ticked too. Day and night follow the sun. Phase finds a migrant's stays and journeys."
        )
        tool.add(_in_plain_words(periods, PERIODS), help, advanced)
        fields = QgsProcessingParameterField(
            f"{name}_FIELDS", tr("Split by fields"), None, "INPUT", allowMultiple=True, optional=True
        )
        tool.add(fields, tr("Gives each animal a range for each value, such as a breeding stage."), True)
    else:
        tool.add(_definition(option, name, label), help, advanced)
        if _takes_more_than_a_field(option):
            own = field(f"{name}_FIELD", tr("{}: from a field").format(label))
            tool.add(own, tr("Use a field in place of the box above."), advanced)


def field(name: str, label: str, layer: str = "INPUT") -> QgsProcessingParameterField:
    return QgsProcessingParameterField(name, label, None, layer, optional=True)


def given(run: Run, option: Option, crs: QgsCoordinateReferenceSystem | None = None, name: str = "") -> Any:
    """The option's value, for the library to check, or None if it is left out. Layers come in the CRS."""
    name = name or option.name.upper()
    if option.kind == "flag":
        if option.negatable or option.default:
            return run.flag(name) if run.has(name) else None
        return run.flag(name) or None
    if option.kind == "texts":
        periods = run.words(run.tool.parameterAsEnumStrings, name)
        return [*periods, *run.words(run.tool.parameterAsStrings, f"{name}_FIELDS")] or None
    if option.kind == "classes":
        return _classes(run, name, crs)
    if option.kind == "layer":
        layer, own = _class_layer(run, name)
        return layer and [covariates.covariate(run, tr("of habitat"), layer, "classes", own, crs)]
    if option.kind == "layers":
        return covariates.given(run, name, crs)
    if option.kind == "area":
        return covariates.study_area(run, name, crs)
    text = (_takes_more_than_a_field(option) and run.text(f"{name}_FIELD")) or run.text(name)
    if text and option.kind in ("levels", "numbers"):
        return replace(option, kind="numbers").checked(_numbers(text))
    return text or None


def is_given(run: Run, option: Option, name: str) -> bool:
    if option.kind == "layers":
        return bool(run.prepared[name]) or run.has(f"{name}_POLYGONS")
    endings = ("_RASTER", "_POLYGONS") if option.kind in ("classes", "layer") else ("", "_FIELD")
    return any(run.has(name + ending) for ending in endings) or option.name in DEFAULTS


def polygon(run: Run, source: Any, fixes: Tracking, name: str) -> Any:
    """All the polygons of a layer as one, in the fixes' CRS."""
    fields, polygons = read_polygons(source)
    own, crs, datums = source.sourceCrs(), qgis_crs(fixes.crs), run.context.transformContext()
    is_in_place = own == crs or not (own.isValid() and crs.isValid())
    places = fixes.usable.xy if is_in_place else Transform(crs, own, datums)(fixes.usable.xy)
    require_one_side_of_shore(polygons, fields.items(), places, name)
    whole = shapely.union_all(list(map(repaired, polygons)))
    if is_in_place:
        return whole
    unit = describe_crs(own, datums).metres_per_unit
    return reproject_near_fixes(whole, places, unit, Transform(own, crs, datums), name)


def prepare(run: Run, option: Option) -> None:
    """Take an option's raster while its layer may be touched."""
    name = f"{option.name.upper()}_RASTER"
    if option.kind == "layers":
        covariates.prepare(run, option.name.upper())
    if (
        option.kind in ("classes", "layer")
        and (layer := run.get(run.tool.parameterAsRasterLayer, name)) is not None
    ):
        band = run.get(run.tool.parameterAsInt, f"{option.name.upper()}_BAND") or 1
        run.prepared[name] = class_raster(layer, band), layer.crs()


def allow_empty(parameter: QgsProcessingParameterDefinition, word: str) -> None:
    """Take a parameter's default away. In a box of choices, the `word` stands for none."""
    parameter.setDefaultValue(None)
    parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Optional)
    if parameter.type() == "boolean":
        _in_plain_words(parameter, ("true", "false"))
    if choices := parameter.metadata().get("choices"):
        parameter.setMetadata(parameter.metadata() | {"choices": [["", word], *choices]})


def as_parameters(options: Mapping[str, Any]) -> dict[str, Any]:
    """The values that boxes would hold for these options. Tables and polygons are left out."""
    values: dict[str, Any] = {}
    for name, value in options.items():
        if name == "by":
            entries = [value] if isinstance(value, str) else value
            entries = [part.strip() for entry in entries for part in entry.split(",")]
            values["BY"] = [entry for entry in entries if entry in PERIODS] or None
            values["BY_FIELDS"] = [entry for entry in entries if entry not in PERIODS] or None
        elif isinstance(value, list | tuple) and all(isinstance(each, int | float) for each in value):
            values[name.upper()] = ", ".join(f"{each:.15g}" for each in value)
        elif isinstance(value, str | int | float):
            values[name.upper()] = value
    return values


def as_word(value: Any) -> str:
    """A parameter's value as one of its choices."""
    if value is None or value == NULL:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _takes_more_than_a_field(option: Option) -> bool:
    return option.name in CLASS_LAYER_PARAMETERS or (
        option.kind == "column" and bool(option.choices or option.unit)
    )


def _definition(option: Option, name: str, label: str) -> QgsProcessingParameterDefinition:
    kind, default, words = option.kind, option.default, option.choices
    automatic = ("",) * (default is None)
    if kind == "flag" and option.negatable and default is None:
        three_ways = QgsProcessingParameterBoolean(name, label, None, optional=True)
        return _in_plain_words(three_ways, ("", "true", "false"))
    if kind == "flag":
        return QgsProcessingParameterBoolean(name, label, bool(default))
    if kind == "choice":
        choice = QgsProcessingParameterEnum(name, label, list(words), False, default, default is None, True)
        return _in_plain_words(choice, (*automatic, *words))
    if kind in ("polygon", "area"):
        return QgsProcessingParameterFeatureSource(name, label, [LAYER_TYPES["polygons"]], optional=True)
    if kind == "column" and not _takes_more_than_a_field(option):
        return field(name, label)
    if kind == "column" and not option.unit:
        return _in_plain_words(
            QgsProcessingParameterString(name, label, default, optional=True), (*automatic, *words)
        )
    if kind == "surface":
        return _number(replace(option, minimum=-1e9), name, tr("{} (metres)").format(label))
    if kind in ("integer", "number") and not words:  # a spin box takes no words
        return _number(option, name, label)
    if option.placeholder == "DATE":
        return QgsProcessingParameterDateTime(
            name, label, Qgis.ProcessingDateTimeParameterDataType.Date, optional=True
        )
    if kind == "levels":
        return QgsProcessingParameterString(name, label, ", ".join(f"{level:g}" for level in default))
    kinds = {"crs": QgsProcessingParameterCrs, "file": QgsProcessingParameterFile}
    return kinds.get(kind, QgsProcessingParameterString)(name, label, defaultValue=default, optional=True)


def _number(option: Option, name: str, label: str) -> QgsProcessingParameterDefinition:
    is_duration = option.unit in DURATIONS and option.default is not None  # QGIS's box for one is never empty
    if option.unit == "m" or is_duration:
        label = re.sub(r" \(\w+\)$", "", label)  # the box shows the unit, and lets the user change it
        kind = QgsProcessingParameterDistance if option.unit == "m" else QgsProcessingParameterDuration
        number = kind(name, label, option.default, optional=True)
        number.setDefaultUnit(DURATIONS.get(option.unit, Qgis.DistanceUnit.Meters))
    else:
        types = Qgis.ProcessingNumberParameterType
        kind = types.Integer if option.kind == "integer" else types.Double
        number = QgsProcessingParameterNumber(name, label, kind, option.default, optional=True)
    number.setMinimum(option.minimum or 0)
    if math.isfinite(option.maximum):
        number.setMaximum(option.maximum)
    return number


def _in_plain_words(parameter: Any, words: tuple[str, ...]) -> QgsProcessingParameterDefinition:
    choices = [[word, PLAIN_WORDS.get(word) or tr(word.capitalize())] for word in words]
    parameter.setMetadata({"widget_wrapper": {"widget_type": CHOICE_BOX}, "choices": choices})
    return parameter


def _numbers(text: str) -> str:
    """Numbers typed in any way, such as "50% and 97,5%", as the library reads them."""
    text = re.sub(r"""[][()'"%&]|\b(and|percent)\b""", " ", text)
    text = re.sub(r",(?=\d)", ".", text) if ";" in text else text.replace(", ", " ")
    return DECIMAL_COMMA.sub(lambda match: match[0].replace(",", "."), text).replace(";", " ")


def _declare_classes(tool: Tool, name: str, label: str, advanced: bool) -> None:
    raster, polygons = f"{name}_RASTER", f"{name}_POLYGONS"
    tool.add(
        QgsProcessingParameterRasterLayer(raster, tr("{} raster").format(label), optional=True),
        tr(
            "Class codes, such as land cover. If it is styled as Paletted/Unique values, its labels name "
            "them."
        ),
        advanced,
    )
    band = QgsProcessingParameterBand(f"{name}_BAND", tr("Band"), 1, raster, optional=True)
    tool.add(band, tr("The raster's band of class codes."), advanced=True)
    tool.add(
        QgsProcessingParameterFeatureSource(
            polygons, tr("Or {} polygons").format(label.lower()), [LAYER_TYPES["polygons"]], optional=True
        ),
        tr("Use polygons in place of a raster."),
        advanced,
    )
    classes = field(f"{name}_FIELD", tr("Field with the class of each polygon"), polygons)
    tool.add(classes, tr("The field that names each polygon's class."), advanced)


def _classes(run: Run, name: str, fixes_crs: Any) -> Any:
    layer, crs = _class_layer(run, name)
    return None if layer is None else placed(run, layer, crs, fixes_crs)


def _class_layer(run: Run, name: str) -> tuple[Any, Any]:
    """The raster or the polygons, and their CRS."""
    layer, crs = run.prepared.get(f"{name}_RASTER", (None, None))
    if run.has(f"{name}_POLYGONS"):
        if layer is not None:
            raise InputError(tr("Give the classes either as a raster or as polygons, not both."))
        source, column = run.source(f"{name}_POLYGONS"), run.text(f"{name}_FIELD")
        if (place := source.fields().lookupField(column)) < 0:
            raise InputError(tr("Choose the field that holds the class of each polygon."))
        frame, polygons = read_polygons(source)
        layer, crs = ClassPolygons(polygons, frame.iloc[:, place].to_numpy(object)), source.sourceCrs()
    return layer, crs


def placed(run: Run, layer: Any, crs: Any, fixes_crs: Any) -> Any:
    """A raster or polygons of classes in a CRS, with the way to it from the fixes'."""
    in_degrees = (crs if crs.isValid() else fixes_crs).isGeographic()
    to_layer = Transform(fixes_crs, crs, run.context.transformContext())
    return replace(layer, to_layer=to_layer, is_geographic=in_degrees)
