"""What tells where a map lies: coordinates on its edges, the countries under it, and a locator map."""

from typing import Any

from qgis.core import (
    QgsFillSymbol,
    QgsLayoutItemMap,
    QgsLayoutItemMapGrid,
    QgsLayoutItemMapOverview,
    QgsLayoutObject,
    QgsPrintLayout,
    QgsProject,
    QgsRectangle,
    QgsSingleSymbolRenderer,
)

from levelset_geo.hosting import coasts

from ..layers.world import open_countries
from ..resources import tr
from .items import LOCATOR, add_map, define, text_format

Grid = QgsLayoutItemMapGrid
DEFINED = QgsLayoutObject.DataDefinedProperty
TICK_SPACING = 0.035  # metres on the paper, at least
METRES_PER_DEGREE = 111_000
CLOSEST_SCALE = 500_000  # of the countries: a page is then 100 km wide, and closer their coasts look wrong
IS_COUNTRIES = "levelset/countries"  # the property that marks our layer of them


def countries(project: QgsProject) -> Any:
    """The Natural Earth countries that come with QGIS, or None. A project needs only one such layer."""
    for layer in project.mapLayers().values():
        if layer.customProperty(IS_COUNTRIES):
            return layer
    layer = open_countries()
    if not layer.isValid():
        return None
    style = {"color": coasts.LAND, "outline_color": "#9aa2ad", "outline_width": "0.15"}
    layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple(style)))
    layer.setLabelsEnabled(False)
    layer.setScaleBasedVisibility(True)
    layer.setMinimumScale(0)
    layer.setMaximumScale(CLOSEST_SCALE)
    layer.setReadOnly(True)
    layer.setCustomProperty(IS_COUNTRIES, True)
    return layer


def add_sea(view: QgsLayoutItemMap) -> None:
    """Under the countries, at the scales at which they are drawn."""
    define(view, DEFINED.BackgroundColor, f"if(@map_scale >= {CLOSEST_SCALE}, '{coasts.SEA}', '#ffffff')")
    view.refreshDataDefinedProperty(DEFINED.BackgroundColor)


def add_coordinates(view: QgsLayoutItemMap, crs: Any, latitude: str) -> None:
    """Ticks in the ranges' CRS on the left and the lower edge. `latitude` is an expression."""
    grid = view.grid()
    grid.setEnabled(True)
    grid.setCrs(crs)
    grid.setStyle(Grid.GridStyle.FrameAnnotationsOnly)
    grid.setFrameStyle(Grid.FrameStyle.ExteriorTicks)
    grid.setFrameWidth(1)
    least, number = f"@map_scale * {TICK_SPACING}", "format_number(@grid_number, 0)"
    spacings = [least, least]
    if crs.isGeographic():
        degrees = f"{least} / {METRES_PER_DEGREE}"
        spacings = [f"{degrees} / max(0.05, cos(radians({latitude})))", degrees]
        sides = "if(@grid_axis = 'x', if(@grid_number < 0, 'W', 'E'), if(@grid_number < 0, 'S', 'N'))"
        number = f"regexp_replace(format_number(abs(@grid_number), 6, 'en'), '[.]?0*$', '') || '°' || {sides}"
    for key, spacing in zip((DEFINED.MapGridIntervalX, DEFINED.MapGridIntervalY), spacings, strict=True):
        define(grid, key, _round_up(spacing))
    grid.setAnnotationEnabled(True)
    grid.setAnnotationFormat(Grid.AnnotationFormat.CustomFormat)
    grid.setAnnotationExpression(number)
    grid.setAnnotationTextFormat(text_format(7))
    grid.setAnnotationDirection(Grid.AnnotationDirection.Vertical, Grid.BorderSide.Left)
    shown = {
        Grid.BorderSide.Left: Grid.DisplayMode.LatitudeOnly,
        Grid.BorderSide.Bottom: Grid.DisplayMode.LongitudeOnly,
    }
    for side in (*shown, Grid.BorderSide.Right, Grid.BorderSide.Top):
        grid.setAnnotationDisplay(shown.get(side, Grid.DisplayMode.HideAll), side)
        grid.setFrameDivisions(shown.get(side, Grid.DisplayMode.HideAll), side)
    grid.refresh()
    view.updateBoundingRect()


def add_locator(
    layout: QgsPrintLayout, of: QgsLayoutItemMap, crs: Any, extent: QgsRectangle
) -> QgsLayoutItemMap:
    """A small map of an extent, with a red frame round what another map shows."""
    locator = add_map(layout, of.page(), crs, LOCATOR)
    locator.setId(tr("Locator map"))
    locator.zoomToExtent(extent)
    add_frame(locator, of, "#d7191c", 0.9)
    return locator


def add_frame(view: QgsLayoutItemMap, of: QgsLayoutItemMap, colour: str, width: float) -> None:
    """On one map, round what another shows."""
    view.overviews().addOverview(frame := QgsLayoutItemMapOverview(of.displayName(), view))
    frame.setLinkedMap(of)
    style = {"style": "no", "outline_color": colour, "outline_width": str(width), "joinstyle": "miter"}
    frame.setFrameSymbol(QgsFillSymbol.createSimple(style))


def _round_up(value: str) -> str:
    """An expression for the next of 1, 2 and 5 times a power of ten."""
    step = "array_first(array_filter(array(1, 2, 5, 10), @element * @power >= @least)) * @power"
    return f"with_variable('least', {value}, with_variable('power', 10 ^ floor(log10(@least)), {step}))"
