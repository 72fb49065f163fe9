"""The two pages: an overview, then one that the atlas repeats for each animal."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsExpression,
    QgsLayoutItemMap,
    QgsLayoutItemPage,
    QgsLayoutObject,
    QgsPrintLayout,
    QgsProject,
)

from levelset_geo.hosting import styles

from ..resources import tr
from .expressions import AROUND, CENTRE, THIS_ANIMAL, areas, caveats, filled, in_metres, over, own, paragraphs
from .items import (
    ANIMAL,
    FOOT,
    MAP,
    MOST_COLUMNS,
    MOST_ROWS,
    OVERVIEW,
    SIDE,
    SIDE_WIDTH,
    add_label,
    add_legend,
    add_map,
    add_title_north_and_scale,
    define,
)
from .layer_styles import Show, field_of_animals, of_this_animal, override_style, values_of, without_periods

DEFINED = QgsLayoutObject.DataDefinedProperty


def study_layout(
    project: QgsProject, title: str, ranges: Any, fixes: Any, beneath: Sequence[Any], show: Show
) -> QgsPrintLayout:
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    layout.setName(title)
    page = QgsLayoutItemPage(layout)
    page.setPageSize("A4", QgsLayoutItemPage.Orientation.Landscape)
    layout.pageCollection().addPage(page)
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
    overview, single = add_map(layout, OVERVIEW, ranges), add_map(layout, ANIMAL, ranges)
    layout.setReferenceMap(single)
    show(overview, [ranges, *beneath], {ranges.id(): override_style(ranges, without_periods)})
    layers = [layer for layer in (ranges, fixes) if layer is not None]
    alone = {
        layer.id(): override_style(layer, partial(of_this_animal, field))
        for layer in layers
        if (field := field_of_animals(layer, ranges))
    }
    show(single, [*layers, *beneath], alone)
    _overview(layout, overview, title, ranges)
    _animal_page(layout, single, title, ranges)
    return layout


def _overview(layout: QgsPrintLayout, view: QgsLayoutItemMap, title: str, ranges: Any) -> None:
    shapes = [feature.geometry() for feature in ranges.getFeatures() if not feature.geometry().isEmpty()]
    if ranges.crs().isGeographic():
        places = sorted((shape.pointOnSurface().asPoint() for shape in shapes), key=lambda at: at.x())
        middle = places[len(places) // 2]
        around = QgsExpression(AROUND.format(f"make_point({middle.x()}, {middle.y()})")).evaluate()
        view.setCrs(QgsCoordinateReferenceSystem(around))
        for shape in shapes:
            shape.transform(QgsCoordinateTransform(ranges.crs(), view.crs(), layout.project()))
    extent = shapes[0].boundingBox()
    for shape in shapes:
        extent.combineExtentWith(shape.boundingBox())
    view.zoomToExtent(extent.scaled(1.2))
    add_title_north_and_scale(layout, OVERVIEW, view, title)

    animals = values_of(ranges, "id")
    unlisted = animals if len(animals) > MOST_COLUMNS * MOST_ROWS[OVERVIEW] - 2 else set()
    top = add_legend(
        layout, OVERVIEW, view, len(animals - unlisted) + 2, "TRUE", unlisted | values_of(ranges, "period")
    )
    count, doubted = (over("count_distinct", '"id"', which) for which in ("TRUE", styles.IS_DOUBTFUL))
    doubts = tr("{} of them may have no home range, in part or all of the time. Their outlines are dashed.")
    lines = [
        filled(tr("{} animals, each with a page of its own."), count),
        f"if({doubted}, {filled(doubts, doubted)}, NULL)",
    ]
    add_label(layout, OVERVIEW, paragraphs(lines), 9, (SIDE, top, SIDE_WIDTH, FOOT - top))


def _animal_page(layout: QgsPrintLayout, view: QgsLayoutItemMap, title: str, ranges: Any) -> None:
    view.zoomToExtent(ranges.extent())
    shape = own("collect", "$geometry")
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
        (SIDE, 12, SIDE_WIDTH, 8),
    )

    periods = defaultdict(set)
    for feature in ranges.getFeatures() if "period" in ranges.fields().names() else ():
        periods[feature["id"]].add(feature["period"])
    most = max(map(len, periods.values()), default=0)
    listed = most <= MOST_COLUMNS * MOST_ROWS[ANIMAL] - 4
    top = add_legend(layout, ANIMAL, view, most + 4, THIS_ANIMAL) if listed else MAP[1]
    size = min(8 if most else 9, max(4, (FOOT - top - 55) / (0.45 * max(1, most))))
    add_label(
        layout,
        ANIMAL,
        paragraphs([areas(ranges), *caveats(ranges)]),
        size,
        (SIDE, top, SIDE_WIDTH, FOOT - top),
    )
