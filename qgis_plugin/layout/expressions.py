"""The layout's texts and extents, as QGIS expressions on the ranges: they follow an edit or a rerun."""

from collections.abc import Mapping, Sequence
from typing import Any

from qgis.core import (
    QgsExpression,
)

from levelset_geo.hosting import DOUBTFUL, METHODS, styles

from ..resources import tr

THIS_ANIMAL = '"id" = @atlas_pagename'
AROUND = "'PROJ:+proj=laea +datum=WGS84 +lon_0=' || x({0}) || ' +lat_0=' || y({0})"
CENTRE = "point_on_surface(@atlas_geometry)"
quoted = QgsExpression.quotedString


def in_metres(shape: str) -> str:
    """A shape's corners in the projection around the `CENTRE`, which QGIS 3.40's `transform` cannot do."""
    hulls = f"collect_geometries(array_foreach(geometries_to_array({shape}), convex_hull(@element)))"
    lon, lat, lat0 = "radians(x(@element) - x(@centre))", "radians(y(@element))", "radians(y(@centre))"
    size = f"6371000 * sqrt(2 / (1 + sin({lat0}) * sin({lat}) + cos({lat0}) * cos({lat}) * cos({lon})))"
    east = f"cos({lat}) * sin({lon})"
    north = f"(cos({lat0}) * sin({lat}) - sin({lat0}) * cos({lat}) * cos({lon}))"
    corners = f"geometries_to_array(nodes_to_points({hulls}))"
    placed = f"array_foreach({corners}, make_point({size} * {east}, {size} * {north}))"
    return f"with_variable('centre', {CENTRE}, collect_geometries({placed}))"


def areas(ranges: Any, colours: Mapping[str, str]) -> str:
    """A line for each level, or with periods, for each period. With their colours it is a key, in HTML."""
    names = ranges.fields().names()
    unit = styles.unit_among(names)
    outline = """"level" || '%'""" if "level" in names else """'≥ ' || to_string("threshold")"""
    area = f"{outline} || ' ' || {styles.area_text(unit)}"
    if "period" in names:
        same = '"period" = @element'
        doubt = _where(f"{same} AND {styles.IS_DOUBTFUL}", "\N{NO-BREAK SPACE}?")
        is_mixed = own("count_distinct", '"range"') + " > 1"
        kind = _where(f"{same} AND \"range\" = 'observed'", tr(" (observed)"))
        name = "@element"
        if colours:
            colour = looked_up(colours, "@element")
            text = "replace(@element, array('&', '<'), array('&amp;', '&lt;'))"
            name = f"""'<span style="color:', {colour}, '">■</span> ', {text}"""
        line = f"concat({name}, ': ', {_joined(area, ', ', same)}, if({is_mixed}, {kind}, ''), {doubt})"
        periods = "array_distinct({})".format(own("array_agg", '"period"', "TRUE", "''", '"start"'))
        return f"array_to_string(array_foreach({periods}, {line}), '\\n')"
    if "low_km2" in names:
        low, high = (styles.area_text(unit, end) for end in ("low_km2", "high_km2"))
        area += f" || coalesce({filled(tr(' ({} to {})'), low, high)}, '')"
    return _joined(area, "\n")


def caveats(ranges: Any) -> list[str]:
    outline = "level" if "level" in ranges.fields().names() else "threshold"
    count = own("sum", '"n_fixes"', f""""{outline}" = attribute(@atlas_feature, '{outline}')""")
    days = [
        f"nullif(left({own(end, field)}, 10), '0')" for end, field in (("min", '"start"'), ("max", '"end"'))
    ]
    tracked = filled(tr("{} fixes"), f"format_number({count}, 0)")
    tracked += f" || coalesce({filled(tr(', {} to {}'), *days)}, '')"
    if "phase" in ranges.fields().names():  # phases share fixes, so their sum would be too high
        tracked = filled(tr("{} to {}"), *days)
    doubt = tr("Caution: {}. A dashed outline may not be a home range.")
    return [
        *(_where(f'"verdict" = {quoted(verdict)}', doubt.format(tr(verdict))) for verdict in DOUBTFUL),
        _where(
            "\"range\" = 'predictive'",
            tr("A long-run range: the area that should hold this share of future use."),
        ),
        _where(
            "\"range\" = 'observed'", tr("An observed range: the area used while the animal was tracked.")
        ),
        tracked,
        *(
            _where(f'"method" = {quoted(name)}', tr("Method: {}").format(tr(each.title)))
            for name, each in METHODS.items()
        ),
    ]


def looked_up(texts: Mapping[str, str], key: str) -> str:
    """An expression for the text of a key, or NULL."""
    return f"map({', '.join(quoted(word) for pair in texts.items() for word in pair)})[{key}]"


def over(function: str, value: str, condition: str, *more: str) -> str:
    """An expression for an aggregate over the ranges."""
    return f"aggregate(@atlas_layerid, {', '.join([quoted(function), value, condition, *more])})"


def own(function: str, value: str, condition: str = "TRUE", *more: str) -> str:
    return over(function, value, f"{THIS_ANIMAL} AND {condition}", *more)


def _joined(value: str, between: str, condition: str = "TRUE") -> str:
    return own("concatenate", value, condition, quoted(between), '"area_km2"')


def _where(condition: str, text: str) -> str:
    """The text if any of the animal's ranges meets the condition, and else NULL."""
    return f"if({own('count', '1', condition)}, {quoted(text)}, NULL)"


def filled(text: str, *values: str) -> str:
    """An expression for a text with a value in place of each {}."""
    parts = [quoted(part) for part in text.split("{}")]
    return " || ".join(
        [parts[0], *(f"({value}) || {part}" for value, part in zip(values, parts[1:], strict=True))]
    )


def paragraphs(expressions: Sequence[str]) -> str:
    present = f"array_filter(array({', '.join(expressions)}), @element IS NOT NULL)"
    return f"[% array_to_string({present}, '\\n\N{NO-BREAK SPACE}\\n') %]"  # HTML drops an empty line
