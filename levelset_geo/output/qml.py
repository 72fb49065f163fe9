"""The parts of a QGIS style (QML), as text, and how one is attached to a file. It needs no QGIS."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from html import escape
from pathlib import Path
from typing import Any

from ..errors import OutputError

NAME = "levelset"  # of our styles in a GeoPackage
MARK, FRESH = "levelset/look", "fresh"  # a property of the layer, which the plugin uses to notice changes
GENERATOR = 'generator="levelset-geo"'  # QGIS drops it when the user saves a style

STYLES_TABLE = """CREATE TABLE IF NOT EXISTS layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256), f_table_schema TEXT(256),
    f_table_name TEXT(256), f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT, styleSLD TEXT,
    useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30),
    update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')))"""
LISTED = """INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier, srs_id)
    VALUES ('layer_styles', 'attributes', 'layer_styles', 0)"""
OLD_STYLE = "DELETE FROM layer_styles WHERE f_table_name = :table AND styleName = :name"
NEW_STYLE = """INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name, f_geometry_column,
    styleName, styleQML, useAsDefault)
    SELECT '', '', table_name, coalesce(column_name, ''), :name, :style, 1
    FROM gpkg_contents LEFT JOIN gpkg_geometry_columns USING (table_name)
    WHERE table_name = coalesce(:table, table_name) AND table_name != 'layer_styles'"""

DEFAULT_STYLE = """SELECT styleQML FROM layer_styles
    WHERE useAsDefault AND f_table_name = coalesce(:table, f_table_name) ORDER BY update_time DESC"""


def attach(path: Path, style: str, table: str | None = None) -> None:
    """Make QGIS open a file in this style. A GeoPackage holds it; any other gets a .qml beside it.

    `table` names the layer, in a GeoPackage of several.
    """
    if path.suffix.lower() != ".gpkg":
        path.with_suffix(".qml").write_text(style, encoding="utf-8")
        return
    try:
        with closing(sqlite3.connect(path)) as package, package:
            package.execute(STYLES_TABLE)
            package.execute(LISTED)
            for statement in (OLD_STYLE, NEW_STYLE):
                package.execute(statement, {"name": NAME, "style": style, "table": table})
    except sqlite3.Error as error:
        raise OutputError(f"Cannot write the style of {path.name}: {error}.") from error


def saved_user_style(path: Path, table: str | None = None) -> str:
    """The default style that the user has saved for a file, if any, so that a new result can keep it."""
    style = ""
    with suppress(OSError, UnicodeError, sqlite3.Error):
        if path.suffix.lower() != ".gpkg":
            style = path.with_suffix(".qml").read_text(encoding="utf-8")
        elif path.is_file():
            with closing(sqlite3.connect(path)) as package:
                (style,) = package.execute(DEFAULT_STYLE, {"table": table}).fetchone() or [""]
    return "" if GENERATOR in style or not style.startswith("<") else style


def document(*parts: str, **attributes: Any) -> str:
    mark = tag("customproperties", options({MARK: FRESH}))
    style = tag("qgis", *parts, mark, generator="levelset-geo", version="3.40.0", **attributes)
    return f"<!DOCTYPE qgis>\n{style}"


def tag(element: str, /, *children: str, **attributes: Any) -> str:
    """The children are markup, and the attributes text."""
    pairs = "".join(f' {name}="{text(value)}"' for name, value in attributes.items())
    return f"<{element}{pairs}>{''.join(children)}</{element}>\n"


def text(value: Any) -> str:
    return escape("".join(letter if letter >= " " else " " for letter in str(value)))


def literal(value: str) -> str:
    r"""Text within a QGIS expression.

    >>> print(literal("O'Hara\\1"))
    'O''Hara\\1'
    """
    return "'" + value.translate({39: "''", 92: "\\\\", 10: "\\n", 9: "\\t"}) + "'"


def column(name: str) -> str:
    """A field within a QGIS expression. KML has an id and an end of its own, so there GDAL renames ours."""
    return f"""coalesce(attribute('{name}2'), "{name}")""" if name in ("id", "end") else f'"{name}"'


def one_of(field: str, values: Iterable[str]) -> str:
    return f"{column(field)} IN ({', '.join(map(literal, values))})"


def options(values: Mapping[str, Any], **name: str) -> str:
    items = [
        options(value, name=key)
        if isinstance(value, Mapping)
        else tag("Option", name=key, value=value, type="QString")
        for key, value in values.items()
    ]
    return tag("Option", *items, type="Map", **name)


def rgba(colour: str, opacity: float = 1) -> str:
    return ",".join(map(str, [*bytes.fromhex(colour[1:]), round(255 * opacity)]))


def layer(kind: str, *inner: str, when: str = "", **values: Any) -> str:
    """One layer of a symbol. It is drawn only where the expression `when` holds."""
    condition = {"properties": {"enabled": {"active": "true", "type": 3, "expression": when}}}
    defined = tag("data_defined_properties", options(condition)) if when else ""
    return tag("layer", options(values), defined, *inner, **{"class": kind, "enabled": 1})


def symbol(kind: str, name: Any, *layers: str) -> str:
    return tag("symbol", *layers, type=kind, name=name, alpha=1, clip_to_extent=1)


def fill(colour: str, opacity: float, outline: str, width: float, line: str = "solid") -> str:
    edge: dict[str, Any] = {"outline_color": rgba(outline), "outline_width": width, "outline_style": line}
    return layer("SimpleFill", color=rgba(colour, opacity), joinstyle="round", **edge)


def dot(colour: str, size: float, shape: str = "circle", outline: str = "") -> str:
    edge = {"outline_color": rgba(outline or colour), "outline_style": "solid" if outline else "no"}
    return layer("SimpleMarker", name=shape, color=rgba(colour), size=size, **edge)


class Rules:
    """A renderer that draws a feature once for each rule that it meets. Each rule is a row of the legend."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.symbols: list[str] = []

    def rule(self, label: str, condition: str, layers: Iterable[str], *children: str) -> str:
        number = len(self.symbols)
        self.symbols.append(symbol(self.kind, number, *layers))
        return tag("rule", *children, label=label, filter=condition, symbol=number, key=f"rule{number}")

    def renderer(self, rules: Iterable[str], largest_first: str = "") -> str:
        parts = [tag("rules", *rules, key="root"), tag("symbols", *self.symbols)]
        if largest_first:
            parts.append(tag("orderby", tag("orderByClause", text(largest_first), asc=0, nullsFirst=0)))
        return tag("renderer-v2", *parts, type="RuleRenderer", enableorderby=int(bool(largest_first)))


def solids(shells: Iterable[tuple[str, str, float]]) -> str:
    """How the 3-D view draws polygons with Z: a condition, a colour and an opacity for each rule."""
    rules = []
    for number, (condition, colour, opacity) in enumerate(shells):
        placing = {
            "alt-clamping": "absolute",
            "alt-binding": "vertex",
            "culling-mode": "back",
            "rendered-facade": 3,
        }
        material = tag(
            "material",
            diffuse=rgba(colour),
            ambient=rgba(colour),
            specular=rgba("#000000"),
            ka=0.5,
            opacity=opacity,
        )
        shape = tag("symbol", tag("data", **placing), material, type="polygon", material_type="phong")
        rules.append(tag("rule", shape, filter=condition, key=f"solid{number}"))
    whole = tag("vector-layer-3d-tiling", **{"zoom-levels-count": 1})  # each tile would read every surface
    return tag("renderer-3d", whole, tag("rules", *rules, key="solids"), type="rulebased")


def labels(expression: str, shown: str) -> str:
    """One label for each polygon for which `shown` holds."""
    halo = tag("text-buffer", bufferDraw=1, bufferSize=0.8, bufferColor=rgba("#ffffff"), bufferOpacity=0.85)
    settings = tag(
        "settings",
        tag(
            "text-style",
            halo,
            fieldName=expression,
            isExpression=1,
            fontSize=9,
            fontWeight=50,
            namedStyle="Regular",
            textColor=rgba("#202020"),
        ),
        tag("text-format", multilineAlign=1),
        tag("placement", placement=0, centroidInside=1, dist=1),
        tag("rendering", drawLabels=1, obstacle=0),
    )
    return tag("labeling", tag("rules", tag("rule", settings, filter=shown, key="label")), type="rule-based")


def temporal(start: str, end: str) -> str:
    """For the Temporal Controller. As expressions, the fields may hold times or their text."""
    spans = {"startExpression": f'to_datetime("{start}")', "endExpression": f"to_datetime({column(end)})"}
    return tag("temporal", enabled=1, mode=4, limitMode=1, **spans)


def field_formats(aliases: Mapping[str, str], decimals: Mapping[str, int]) -> str:
    """How the attribute table heads and rounds the fields. The values stay whole."""
    limits = {"Min": -1e15, "Max": 1e15, "AllowNull": "true", "Style": "SpinBox"}
    rounded = [
        tag(
            "field",
            tag("editWidget", tag("config", options({"Precision": digits, **limits})), type="Range"),
            name=field,
        )
        for field, digits in decimals.items()
    ]
    named = [tag("alias", field=field, name=alias) for field, alias in aliases.items()]
    return tag("fieldConfiguration", *rounded) + tag("aliases", *named)


def ramp(stops: Iterable[tuple[float, str, float]], unit: str, *, is_even: bool = True) -> str:
    """A raster's colours, from stops of value, colour and opacity. A legend lists uneven stops singly."""
    stops = list(stops)
    low, high = stops[0][0], stops[-1][0]
    items = [
        tag("item", value=value, color=colour, alpha=round(255 * opacity), label=f"{value:.3g}")
        for value, colour, opacity in stops
    ]
    legend = tag(
        "rampLegendSettings",
        useContinuousLegend=int(is_even),
        orientation=2,
        minimumLabel=f"{low:.3g}",
        maximumLabel=f"{high:.3g} {unit}",
    )
    limits = {"minimumValue": low, "maximumValue": high}
    shader = tag(
        "rastershader", tag("colorrampshader", *items, legend, colorRampType="INTERPOLATED", **limits)
    )
    classes = {"classificationMin": low, "classificationMax": high}
    return tag(
        "pipe", tag("rasterrenderer", shader, type="singlebandpseudocolor", band=1, opacity=1, **classes)
    )
