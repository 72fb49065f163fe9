"""The two pages: an overview, then one that the atlas repeats for each animal."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsExpression,
    QgsGeometry,
    QgsLayoutItemMap,
    QgsLayoutItemPage,
    QgsLayoutObject,
    QgsPrintLayout,
    QgsProject,
    QgsRectangle,
)

from levelset_geo.hosting import main_pieces, styles

from ..resources import tr
from .expressions import (
    AROUND,
    CENTRE,
    THIS_ANIMAL,
    areas,
    caveats,
    filled,
    in_metres,
    looked_up,
    over,
    own,
    paragraphs,
    quoted,
)
from .items import (
    ANIMAL,
    FOOT,
    MAP,
    OVERVIEW,
    SIDE,
    SIDE_WIDTH,
    add_date_and_logo,
    add_label,
    add_legend,
    add_map,
    add_title_north_and_scale,
    define,
    fits_a_legend,
)
from .layer_styles import (
    Show,
    colours_of_periods,
    field_of_animals,
    in_grey,
    of_this_animal,
    override_style,
    values_of,
    without_periods,
)
from .location import add_coordinates, add_locator

DEFINED = QgsLayoutObject.DataDefinedProperty
REGION = 900_000  # metres; the least height of the overview's locator map
LINE_HEIGHT, LETTER_WIDTH = 0.45, 0.2  # millimetres for each point of type size
CAVEATS_HEIGHT = 65  # millimetres
STRAYS = tr("Small far pieces of outline may lie off this map.")


class Heading(NamedTuple):
    """What the user chose for every page."""

    title: str
    logo: str = ""  # the path of a picture
    is_located: bool = True  # whether the pages tell where the ranges lie


def study_layout(
    project: QgsProject,
    heading: Heading,
    ranges: Any,
    fixes: Any,
    beneath: Sequence[Any],
    countries: Any,
    show: Show,
) -> QgsPrintLayout:
    title, land = heading.title, [] if countries is None else [countries]
    beneath, colours = [*beneath, *land], colours_of_periods(ranges)
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    layout.setName(title)
    second = QgsLayoutItemPage(layout)
    second.setPageSize("A4", QgsLayoutItemPage.Orientation.Landscape)
    layout.pageCollection().addPage(second)
    define(layout.pageCollection().page(OVERVIEW), DEFINED.ExcludeFromExports, "@atlas_featurenumber > 1")
    atlas = layout.atlas()
    atlas.setCoverageLayer(ranges)
    atlas.setPageNameExpression('"id"')
    atlas.setFilterFeatures(True)
    atlas.setFilterExpression("""$id = minimum($id, "id", "area_km2" > 0)""")
    atlas.setSortFeatures(True)
    atlas.setSortExpression(
        r"""regexp_replace("id", '\\d+$', '') || lpad(regexp_substr("id", '\\d*$'), 12, '0')"""
    )
    atlas.setEnabled(True)
    overview, single = add_map(layout, OVERVIEW, ranges.crs()), add_map(layout, ANIMAL, ranges.crs())
    layout.setReferenceMap(single)
    show(overview, [ranges, *beneath], {ranges.id(): override_style(ranges, without_periods)})
    layers = [layer for layer in (ranges, fixes) if layer is not None]
    alone = {
        layer.id(): override_style(layer, partial(of_this_animal, field, colours if layer is ranges else {}))
        for layer in layers
        if (field := field_of_animals(layer, ranges))
    }
    show(single, [*layers, *beneath], alone)
    main_boxes = _frame_study(overview, ranges)
    _overview(layout, overview, title, ranges, bool(main_boxes))
    _animal_page(layout, single, title, ranges, colours, main_boxes)
    for page in (OVERVIEW, ANIMAL):
        add_date_and_logo(layout, page, heading.logo)
    if heading.is_located:
        to_source = QgsCoordinateTransform(overview.crs(), ranges.crs(), project)
        add_coordinates(overview, ranges.crs(), str(to_source.transform(overview.extent().center()).y()))
        add_coordinates(single, ranges.crs(), f"coalesce(y({CENTRE}), 0)")
        study, centre = overview.extent(), overview.extent().center()
        locator = add_locator(layout, ANIMAL, single, overview.crs(), study)
        show(locator, [ranges, *land], {ranges.id(): override_style(ranges, in_grey)})
        if land:
            side = max(REGION, 1.5 * study.height())
            region = QgsRectangle.fromCenterAndSize(centre, side, side)
            show(add_locator(layout, OVERVIEW, overview, overview.crs(), region), land, {})
    return layout


def _frame_study(view: QgsLayoutItemMap, ranges: Any) -> dict[str, str]:
    """Show all but stray pieces. For each animal that has some, return the WKT of a box round the rest."""
    pieces: dict[str, list[Any]] = defaultdict(list)
    for feature in ranges.getFeatures():
        pieces[feature["id"]] += [
            each for each in feature.geometry().asGeometryCollection() if each.area() > 0
        ]
    if ranges.crs().isGeographic():
        largest = (max(each, key=QgsGeometry.area) for each in pieces.values() if each)
        places = sorted((shape.pointOnSurface().asPoint() for shape in largest), key=lambda at: at.x())
        middle = places[len(places) // 2]
        around = QgsExpression(AROUND.format(f"make_point({middle.x()}, {middle.y()})")).evaluate()
        view.setCrs(QgsCoordinateReferenceSystem(around))
    to_view = QgsCoordinateTransform(ranges.crs(), view.crs(), view.layout().project())
    shown, main_boxes = [], {}
    for animal in filter(pieces.get, pieces):
        placed = list(map(QgsGeometry, pieces[animal]))
        for piece in placed:
            piece.transform(to_view)
        boxes = np.array([piece.boundingBox().toRectF().getCoords() for piece in placed]).reshape(-1, 2, 2)
        # A layer holds no fixes, so areas stand for them.
        is_main = main_pieces(boxes, boxes.mean(axis=1), np.array([piece.area() for piece in placed]))
        shown += list(boxes[is_main].reshape(-1, 2))
        if not is_main.all():
            box = QgsGeometry.collectGeometry(list(compress(pieces[animal], is_main))).boundingBox()
            main_boxes[animal] = box.scaled(1.01).asWktPolygon()
    view.zoomToExtent(QgsRectangle(*np.min(shown, axis=0), *np.max(shown, axis=0)).scaled(1.2))
    return main_boxes


def _overview(
    layout: QgsPrintLayout, view: QgsLayoutItemMap, title: str, ranges: Any, has_strays: bool
) -> None:
    add_title_north_and_scale(layout, OVERVIEW, view, title)

    animals = values_of(ranges, "id")
    unlisted = set() if fits_a_legend(OVERVIEW, animals, 2) else animals
    top = add_legend(
        layout, OVERVIEW, view, len(animals - unlisted) + 2, "TRUE", unlisted | values_of(ranges, "period")
    )
    count, doubted = (over("count_distinct", '"id"', which) for which in ("TRUE", styles.IS_DOUBTFUL))
    doubts = tr("{} of them may have no home range, in part or all of the time. Their outlines are dashed.")
    lines = [
        filled(tr("{} animals, each with a page of its own."), count),
        f"if({doubted}, {filled(doubts, doubted)}, NULL)",
        quoted(STRAYS) if has_strays else "NULL",
    ]
    add_label(layout, OVERVIEW, paragraphs(lines), 9, (SIDE, top, SIDE_WIDTH, FOOT - top))


def _animal_page(
    layout: QgsPrintLayout,
    view: QgsLayoutItemMap,
    title: str,
    ranges: Any,
    colours: Mapping[str, str],
    main_boxes: Mapping[str, str],
) -> None:
    view.zoomToExtent(ranges.extent())
    shape, box = own("collect", "$geometry"), looked_up(main_boxes, "@atlas_pagename")
    if main_boxes:
        inside = f"array_filter(geometries_to_array({shape}), intersects(@element, @box))"
        main = f"with_variable('box', geom_from_wkt({box}), collect_geometries({inside}))"
        shape = f"if({box} IS NULL, {shape}, {main})"
    if ranges.crs().isGeographic():
        define(view, DEFINED.MapCrs, AROUND.format(CENTRE))
        shape = in_metres(shape)
    sides = {
        "x_min": DEFINED.MapXMin,
        "x_max": DEFINED.MapXMax,
        "y_min": DEFINED.MapYMin,
        "y_max": DEFINED.MapYMax,
    }
    for function, side in sides.items():
        define(view, side, f"{function}(scale(bounds({shape}), 1.25, 1.25))")
    add_title_north_and_scale(layout, ANIMAL, view, "[% @atlas_pagename %]")
    add_label(
        layout,
        ANIMAL,
        f"{title}, [% @atlas_featurenumber %]/[% @atlas_totalfeatures %]",
        8,
        (SIDE, 9, 45, 11),
    )

    periods = defaultdict(set)
    for feature in ranges.getFeatures() if "period" in ranges.fields().names() else ():
        periods[feature["id"]].add(feature["period"])
    names = max(periods.values(), key=len, default=set())
    is_listed = not colours and fits_a_legend(ANIMAL, names, 4)  # with colours, the areas are the key
    top = add_legend(layout, ANIMAL, view, len(names) + 4, THIS_ANIMAL) if is_listed else MAP[1]
    letters = [len(name) + 6 + 17 * len(values_of(ranges, "level")) for name in names]

    def fits(size: float) -> bool:
        lines = sum(math.ceil(each * LETTER_WIDTH * size / SIDE_WIDTH) for each in letters)
        return size * (LINE_HEIGHT * lines + CAVEATS_HEIGHT / 9) <= FOOT - top

    size = next(filter(fits, (9, 8, 7, 6, 5, 4)[bool(names) :]), 3)
    text = paragraphs(
        [areas(ranges, colours), *caveats(ranges), f"if({box} IS NULL, NULL, {quoted(STRAYS)})"]
    )
    add_label(layout, ANIMAL, text, size, (SIDE, top, SIDE_WIDTH, FOOT - top), html=bool(colours))
