"""The pages: an overview, one for each far site, then one that the atlas repeats for each animal."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from qgis.core import (
    QgsCoordinateTransform,
    QgsLayoutItemMap,
    QgsLayoutItemPage,
    QgsLayoutObject,
    QgsPrintLayout,
    QgsProject,
    QgsRectangle,
)

from levelset_geo.hosting import qml, styles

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
from .extents import Extents
from .items import (
    ANIMAL_ROWS,
    FOOT,
    MAP,
    OVERVIEW_ROWS,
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
from .location import add_coordinates, add_frame, add_locator, add_sea

DEFINED = QgsLayoutObject.DataDefinedProperty
REGION = 900_000  # metres; the least height of the overview's locator map
LINE_HEIGHT, LETTER_WIDTH = 0.45, 0.2  # millimetres for each point of type size
CAVEATS_HEIGHT = 65  # millimetres
MOST_SITES = 40  # that get pages. Each holds a copy of the ranges' style, which would swell the project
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
    beneath, colours, extents = [*beneath, *land], colours_of_periods(ranges), Extents(ranges, project)
    sites = extents.sites if len(extents.sites) <= MOST_SITES else []
    layout = _empty_atlas(project, title, ranges, len(sites) + 2)
    views = [add_map(layout, page, ranges.crs()) for page in range(len(sites) + 2)]
    overview, *of_sites, single = views
    layout.setReferenceMap(single)

    numbered = override_style(ranges, partial(without_periods, sites=extents.sites))
    show(overview, [ranges, *beneath], {ranges.id(): numbered})
    extents.frame(overview, extents.pieces)
    _overview(layout, overview, title, ranges, extents)
    named = override_style(ranges, without_periods)
    for view, animals in zip(of_sites, sites, strict=True):
        show(view, [ranges, *beneath], {ranges.id(): named})
        extents.frame(view, animals)
        _overview(layout, view, tr("{}: site {}").format(title, view.page()), ranges, extents, animals)
        add_frame(overview, view, "#1d2530", 0.3)

    layers = [layer for layer in (ranges, fixes) if layer is not None]
    alone = {
        layer.id(): override_style(layer, partial(of_this_animal, field, colours if layer is ranges else {}))
        for layer in layers
        if (field := field_of_animals(layer, ranges))
    }
    show(single, [*layers, *beneath], alone)
    _animal_page(layout, single, title, ranges, colours, extents)
    for view in views:
        add_date_and_logo(layout, view.page(), heading.logo)
    if heading.is_located:
        _locate(layout, views, ranges, land, show)
    return layout


def _empty_atlas(project: QgsProject, title: str, ranges: Any, count: int) -> QgsPrintLayout:
    """Of so many pages. Only the last is repeated for each animal."""
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    layout.setName(title)
    for before in range(count - 1):
        define(layout.pageCollection().page(before), DEFINED.ExcludeFromExports, "@atlas_featurenumber > 1")
        page = QgsLayoutItemPage(layout)
        page.setPageSize("A4", QgsLayoutItemPage.Orientation.Landscape)
        layout.pageCollection().addPage(page)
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
    return layout


def _locate(
    layout: QgsPrintLayout, views: Sequence[QgsLayoutItemMap], ranges: Any, land: list[Any], show: Show
) -> None:
    """Give every page its coordinates and a locator map. Those of the overviews need the `land`."""
    *overviews, single = views
    add_coordinates(single, ranges.crs(), f"coalesce(y({CENTRE}), 0)")
    locators = [add_locator(layout, single, views[0].crs(), views[0].extent().scaled(1.1))]
    show(locators[0], [ranges, *land], {ranges.id(): override_style(ranges, in_grey)})
    for view in overviews:
        centre, side = view.extent().center(), max(REGION, 1.5 * view.extent().height())
        to_source = QgsCoordinateTransform(view.crs(), ranges.crs(), layout.project())
        add_coordinates(view, ranges.crs(), str(to_source.transform(centre).y()))
        if land:
            locators.append(
                add_locator(layout, view, view.crs(), QgsRectangle.fromCenterAndSize(centre, side, side))
            )
            show(locators[-1], land, {})
    for view in [*views, *locators] if land else ():
        add_sea(view)


def _overview(
    layout: QgsPrintLayout,
    view: QgsLayoutItemMap,
    title: str,
    ranges: Any,
    extents: Extents,
    site: Sequence[str] = (),
) -> None:
    """Of the whole study, or of the animals of one site."""
    page, top, which = view.page(), float(MAP[1]), qml.one_of("id", site) if site else "TRUE"
    add_title_north_and_scale(layout, page, view, title)
    everyone = values_of(ranges, "id")
    animals = set(site) or everyone
    is_of_sites = bool(extents.sites) and not site
    if not is_of_sites:
        listed = animals if fits_a_legend(OVERVIEW_ROWS, animals, 2) else set()
        unlisted = everyone - listed | values_of(ranges, "period")
        top = add_legend(layout, page, view, len(listed) + 2, OVERVIEW_ROWS, which, unlisted)
    count, doubted = (
        over("count_distinct", '"id"', each) for each in (which, f"{which} AND {styles.IS_DOUBTFUL}")
    )
    several = filled(tr("{} animals, each with a page of its own."), count)
    sites = tr("They are at {} sites, which are numbered on this map.")
    sites += f" {tr('Each site has a page too.')}" * (len(extents.sites) <= MOST_SITES)
    doubts = tr("{} of them may have no home range, in part or all of the time. Their outlines are dashed.")
    lines = [
        f"if({count} = 1, {quoted(tr('One animal, with a page of its own.'))}, {several})",
        quoted(sites.format(len(extents.sites))) if is_of_sites else "NULL",
        f"if({doubted} AND {count} > 1, {filled(doubts, doubted)}, NULL)",
        quoted(STRAYS) if animals & extents.main_boxes.keys() else "NULL",
    ]
    add_label(layout, page, paragraphs(lines), 9, (SIDE, top, SIDE_WIDTH, FOOT - top))


def _animal_page(
    layout: QgsPrintLayout,
    view: QgsLayoutItemMap,
    title: str,
    ranges: Any,
    colours: Mapping[str, str],
    extents: Extents,
) -> None:
    page, main_boxes = view.page(), extents.main_boxes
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
    add_title_north_and_scale(layout, page, view, "[% @atlas_pagename %]")
    add_label(
        layout,
        page,
        f"{title}, [% @atlas_featurenumber %]/[% @atlas_totalfeatures %]",
        8,
        (SIDE, 9, 45, 11),
    )

    periods = defaultdict(set)
    for feature in ranges.getFeatures() if "period" in ranges.fields().names() else ():
        periods[feature["id"]].add(feature["period"])
    names = max(periods.values(), key=len, default=set())
    is_listed = not colours and fits_a_legend(ANIMAL_ROWS, names, 4)  # with colours, the areas are the key
    top = add_legend(layout, page, view, len(names) + 4, ANIMAL_ROWS, THIS_ANIMAL) if is_listed else MAP[1]
    letters = [len(name) + 6 + 17 * len(values_of(ranges, "level")) for name in names]

    def fits(size: float) -> bool:
        lines = sum(math.ceil(each * LETTER_WIDTH * size / SIDE_WIDTH) for each in letters)
        return size * (LINE_HEIGHT * lines + CAVEATS_HEIGHT / 9) <= FOOT - top

    size = next(filter(fits, (9, 8, 7, 6, 5, 4)[bool(names) :]), 3)
    at_site = {name: tr("Site {}").format(n + 1) for n, each in enumerate(extents.sites) for name in each}
    site = looked_up(at_site, "@atlas_pagename")
    text = paragraphs(
        [areas(ranges, colours), *caveats(ranges), site, f"if({box} IS NULL, NULL, {quoted(STRAYS)})"]
    )
    add_label(layout, page, text, size, (SIDE, top, SIDE_WIDTH, FOOT - top), html=bool(colours))
