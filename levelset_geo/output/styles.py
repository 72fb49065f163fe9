"""How each kind of result looks in QGIS, as the text of a style that travels with its file.

No legend states a figure that a rerun or an edit could outdate: areas are labels, read from the table.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.tracks.residency import DOUBTFUL
from ..study.column_titles import LABELS
from ..study.grouping.periods import natural_order
from ..study.units import AREA_UNITS, KM2, AreaUnit
from . import qml
from .qml import attach as attach
from .theme import GREY, INK, darker, distinct_colours, fill_opacity

Rows = Sequence[Mapping[str, Any]]

SHARED = "#5e3c99"
AVOIDED_TO_SELECTED = ("#7a4a12", "#d2ac66", "#f4f2ea", "#62b3a4", "#0b5d4e")
HEAT = ("#fcc95c", "#f98e3a", "#d8456c", "#781c6d", "#160b39")
MOST_DECIMALS = 6  # smaller numbers, such as densities, are shown as they are

# QGIS expressions, which the layout uses too.
IS_DOUBTFUL = qml.one_of("verdict", DOUBTFUL)
IS_TOO_SMALL_TO_SEE = 'sqrt("area_km2") * 1e6 / @map_scale < 1.5'  # millimetres on the map


def area_text(unit: AreaUnit, column: str = "area_km2") -> str:
    """A QGIS expression for a column of km² in another unit, to three significant digits or more."""
    decimals = "if(@area > 0, max(0, 2 - floor(log10(@area))), 0)"
    number = f"with_variable('area', \"{column}\" * {unit.per_km2!r}, format_number(@area, {decimals}))"
    return f"{number} || ' {unit.symbol}'"


def unit_among(columns: Container[str]) -> AreaUnit:
    """That of a layer of ranges, whose style adds a column in the study's unit unless that is km²."""
    return next((unit for unit in AREA_UNITS.values() if unit != KM2 and f"area_{unit.name}" in columns), KM2)


def ranges_style(rows: Rows, unit: AreaUnit = KM2, colours: Mapping[str, str] | None = None) -> str:
    """A hue for each animal, a hatching for each period, darker cores, and dashes round a doubtful range."""
    rules, periods = qml.Rules("fill"), _periods(rows)
    opacity, colours = _opacity(rows), colours or distinct_colours(periods)
    every_period = list(dict.fromkeys([*max(periods.values(), key=len), *map(_period, rows)]))

    def hatched(period: str, colour: str) -> str:
        angle = 45 + 180 * every_period.index(period) / len(every_period)
        line = qml.symbol("line", "@", qml.layer("SimpleLine", line_color=qml.rgba(colour), line_width=0.2))
        hatching = qml.layer("LinePatternFill", line, angle=angle, distance=2.2)
        return rules.rule(
            period, qml.one_of("period", [period]), [hatching, qml.fill(colour, 0, colour, 0.3)]
        )

    def of_animal(label: str, condition: str, colour: str, own: Sequence[str] = ()) -> str:
        speck = qml.layer(
            "CentroidFill", qml.symbol("marker", "@", qml.dot(colour, 1.8)), when=IS_TOO_SMALL_TO_SEE
        )
        body = qml.fill(colour, opacity / 3 if own else opacity, darker(colour, 0.2), 0.3)
        return rules.rule(label, condition, [body, speck], *(hatched(period, colour) for period in own))

    legend = [
        of_animal(animal, qml.one_of("id", [animal]), colours[animal], list(filter(None, periods[animal])))
        for animal in periods
    ]
    legend.append(of_animal("Other animals", _none_of(periods), GREY))
    levels = sorted({row["level"] for row in rows if row.get("level")})
    if len(levels) > 1:
        shade = qml.fill(INK, 0.16, INK, 0.1)
        legend.append(rules.rule(f"Core ({levels[0]:g}%)", f'"level" = {levels[0]!r}', [shade]))
    outermost = f'"level" >= {levels[-1]!r}' if levels else "TRUE"
    dashes = qml.fill(INK, 0, INK, 0.5, "dash")
    legend.append(rules.rule("May not be a home range", f"{IS_DOUBTFUL} AND {outermost}", [dashes]))

    name = qml.column("id") + """ || ' ' || "period\"""" * any(every_period)
    label = f"{name} || '\\n' || {area_text(unit)} || if({IS_DOUBTFUL}, ' ?', '')"
    column, formula = f"area_{unit.name}", f'"area_km2" * {unit.per_km2!r}'
    converted = qml.tag("field", name=column, expression=formula, type=6, typeName="double")
    return qml.document(
        rules.renderer(legend, largest_first='"area_km2"'),
        qml.labels(label, outermost),
        qml.temporal("start", "end") if any(row.get("start") for row in rows) else "",
        qml.tag("expressionfields", converted * (unit != KM2)),
        _fields([{**row, column: unit.per_km2 * row["area_km2"]} for row in rows]),
        labelsEnabled=1,
    )


def volumes_style(rows: Rows, colours: Mapping[str, str], *, solid: bool = False) -> str:
    """For footprints, or for `solid` surfaces, which the 3-D view shows with the outer ones see-through."""
    animals = list(dict.fromkeys(row["id"] for row in rows))
    flat = _by_animal(
        "fill",
        {animal: colours[animal] for animal in sorted(animals, key=natural_order)},
        lambda colour: qml.fill(colour, _opacity(rows), darker(colour, 0.2), 0.3, "no" if solid else "solid"),
    )
    core = min(row["level"] or 0 for row in rows)
    shells = [
        (
            f"""{qml.one_of("id", [animal])} AND coalesce("level", 0) {test} {core!r}""",
            colours[animal],
            opacity,
        )
        for animal in animals
        for test, opacity in (("=", 1.0), (">", 0.35))
    ]
    return qml.document(flat, qml.solids(shells) * solid, _fields(rows))


def layers_style(tags: Mapping[str, str], values: Floats, colour: str) -> str:
    """For a raster with a band for each layer of heights. It shows the most used one."""
    band = int(values.sum(axis=(1, 2)).argmax())
    style = raster_style(tags, values[band], colour)
    return style.replace('band="1"', f'band="{band + 1}"').replace("m²", "m³")


def fixes_style(colours: Mapping[str, str], *, timed: bool) -> str:
    """Small dots, in each animal's hue."""
    dots = _by_animal("marker", colours, lambda colour: qml.dot(darker(colour, 0.2), 0.8))
    return qml.document(dots, qml.temporal("time", "time") * timed, _fields([{"id": "", "time": ""}]))


def tracks_style(colours: Mapping[str, str]) -> str:
    """A thin line for each step from fix to fix."""
    lines = _by_animal(
        "line",
        colours,
        lambda colour: qml.layer("SimpleLine", line_color=qml.rgba(colour, 0.4), line_width=0.15),
    )
    step = {"id": "", "start": "", "end": "", "length_m": 100.5, "speed_kmh": 0.1}
    return qml.document(lines, qml.temporal("start", "end"), _fields([step]))


def marks_style(field: str, kinds: Mapping[str, str]) -> str:
    """A shape and a label for each value of a field, such as the reason that a fix was left out."""
    rules, shapes = qml.Rules("marker"), ("triangle", "diamond", "square", "cross_fill", "pentagon", "star")
    legend = [
        rules.rule(
            label,
            qml.one_of(field, [kind]),
            [qml.dot(HEAT[n % 4], 3.2, shapes[n % len(shapes)], outline=INK)],
        )
        for n, (kind, label) in enumerate(kinds.items())
    ]
    return qml.document(rules.renderer(legend))


def table_style(rows: Rows, geometry: str = "") -> str:
    """For the rows of an analysis. Points are darker for more of their first count, and polygons plain."""
    counts = [name for name, value in rows[0].items() if isinstance(value, int)] if rows else []
    renderer = ""
    if geometry == "polygons" and rows and "class" in rows[0]:  # nested, so that the inner ones are darker
        rules, colours = qml.Rules("fill"), distinct_colours(row["class"] for row in rows)
        renderer = rules.renderer(
            [
                rules.rule(
                    name,
                    qml.one_of("class", [name]),
                    [qml.fill(colours[name], _opacity(rows, "class"), INK, 0.3)],
                )
                for name in dict.fromkeys(row["class"] for row in rows)
            ]
        )
    elif geometry == "polygons":
        renderer = _plain(SHARED, 0.35)
    elif geometry == "points" and counts:
        renderer = _graduated(counts[0], max(row[counts[0]] for row in rows))
    timed = bool(geometry and rows and "time" in rows[0])
    return qml.document(renderer, qml.temporal("time", "time") * timed, _fields(rows))


def land_style() -> str:
    return qml.document(_plain("#9aa584", 0.15))


def raster_style(tags: Mapping[str, str], values: Floats, colour: str) -> str:
    """From clear, where there is no use, through the animal's hue to near black."""
    shades = [
        (colour, 0.15),
        (colour, 0.6),
        (colour, 0.9),
        (darker(colour, 0.4), 0.95),
        (darker(colour, 0.7), 1),
    ]
    if tags["kind"] == "volume":
        stops = [(99 * n / 4, *shade) for n, shade in enumerate(reversed(shades))]
        return qml.document(qml.ramp([*stops, (100, colour, 0)], "%"))
    used = values[values > 0]
    # A twentieth of the used cells are darkest, so that a den does not hide the rest.
    peak = float(np.quantile(used[used >= used.mean() / 10], 0.95))
    stops = [(peak * max(0.01, n / 4), *shade) for n, shade in enumerate(shades)]
    return qml.document(
        qml.ramp([(0, colour, 0), *stops], "animals" if tags["kind"] == "count" else "per m²")
    )


def _opacity(rows: Rows, name: str = "id") -> float:
    """Of each polygon, where those of one animal or class, in one period, are nested."""
    return fill_opacity(max(Counter((row[name], _period(row)) for row in rows).values()))


def suitability_style(values: Floats) -> str:
    """From brown where a place is avoided, through pale at 1, to green. The scale is logarithmic."""
    logs = np.abs(np.log(values[values > 0]))
    reach = max(0.1, float(np.quantile(logs, 0.95))) if len(logs) else 1.0
    stops = np.exp(np.linspace(-reach, reach, len(AVOIDED_TO_SELECTED))).tolist()
    colours = [(stop, colour, 1) for stop, colour in zip(stops, AVOIDED_TO_SELECTED, strict=True)]
    return qml.document(qml.ramp(colours, "times", is_even=False))


def _period(row: Mapping[str, Any]) -> str:
    return row.get("period") or ""


def _periods(rows: Rows) -> dict[str, list[str]]:
    """Each animal's periods, in the order of the rows."""
    periods: dict[str, dict[str, None]] = defaultdict(dict)
    for row in rows:
        periods[row["id"]][_period(row)] = None
    return {animal: list(periods[animal]) for animal in sorted(periods, key=natural_order)}


def _none_of(animals: Iterable[str]) -> str:
    """An animal that the user renames stays on the map."""
    return f"NOT coalesce({qml.one_of('id', animals)}, FALSE)"


def _by_animal(kind: str, colours: Mapping[str, str], drawn: Any) -> str:
    entries = [*((name, name, colour) for name, colour in colours.items()), ("", "Other animals", GREY)]
    categories = [
        qml.tag("category", value=value, label=label, symbol=n, type="string", render="true")
        for n, (value, label, _) in enumerate(entries)
    ]
    symbols = [qml.symbol(kind, n, drawn(colour)) for n, (*_, colour) in enumerate(entries)]
    parts = qml.tag("categories", *categories), qml.tag("symbols", *symbols)
    return qml.tag("renderer-v2", *parts, type="categorizedSymbol", attr="id")


def _plain(colour: str, opacity: float) -> str:
    symbol = qml.symbol("fill", 0, qml.fill(colour, opacity, darker(colour, 0.25), 0.3))
    return qml.tag("renderer-v2", qml.tag("symbols", symbol), type="singleSymbol")


def _graduated(field: str, most: int) -> str:
    rules, limits = (
        qml.Rules("marker"),
        sorted({math.ceil(most * n / len(HEAT)) for n in range(len(HEAT) + 1)}),
    )
    return rules.renderer(
        [
            rules.rule(
                f"{low + 1} to {high} {field}",
                f'"{field}" BETWEEN {low + 1} AND {high}',
                [qml.dot(colour, 1.4)],
            )
            for (low, high), colour in zip(pairwise(limits), HEAT, strict=False)
        ]
    )


def _fields(rows: Rows) -> str:
    """Plain headings, and decimals enough to give a column's smaller values three digits."""
    names = list(rows[0]) if rows else []
    decimals: dict[str, int] = {}
    for name in names:
        sizes = [
            abs(value)
            for row in rows
            if isinstance(value := row.get(name), float) and 0 < abs(value) < math.inf
        ]
        if sizes:
            needed = max(0, 2 - math.floor(math.log10(np.quantile(sizes, 0.1))))
            whole = all(size.is_integer() for size in sizes)
            decimals |= {name: needed * (not whole)} if needed <= MOST_DECIMALS else {}
    titles = {f"area_{unit.name}": f"Area ({unit.symbol})" for unit in AREA_UNITS.values()} | LABELS
    return qml.field_formats({name: titles[name] for name in names if name in titles}, decimals)
