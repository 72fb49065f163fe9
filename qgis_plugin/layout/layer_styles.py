"""How the layers look on one map of the layout: their own style, narrowed to what that map is of."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsExpression,
    QgsFeature,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsGeometry,
    QgsLayoutItemMap,
    QgsMapLayerStyle,
    QgsPalLayerSettings,
    QgsRuleBasedRenderer,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
    QgsWkbTypes,
)
from qgis.PyQt.QtGui import QColor

from levelset_geo.hosting import period_colours

from .expressions import THIS_ANIMAL, looked_up
from .items import OVERVIEW, text_format

MOST_ANIMALS = 10_000  # values of a field that are looked at
LOCATOR_DETAIL = 400  # steps across a locator map
WIDEST_FILTER = 8e6  # metres

# Puts layers on a map, some of them in a style for that map alone, which is given by the layer's id.
Show = Callable[[QgsLayoutItemMap, list[Any], dict[str, str]], None]


def link_layers(view: QgsLayoutItemMap, layers: list[Any], looks: dict[str, str]) -> None:
    """For a layout to keep: it shows the project's own layers."""
    view.setLayers(layers)
    view.setKeepLayerStyles(True)
    view.setLayerStyleOverrides(looks)


def copy_layers(view: QgsLayoutItemMap, layers: list[Any], looks: dict[str, str]) -> None:
    """For a layout to export: QGIS restyles a linked layer for every page, which is most of the work."""
    shown = [layer.clone() if layer.id() in looks else layer for layer in layers]
    for layer, copy in zip(layers, shown, strict=True):
        if copy is not layer:
            copy.setParent(view)
            QgsMapLayerStyle(looks[layer.id()]).writeToLayer(copy)
    is_repeated_locator = view.overviews().size() and view.page() != OVERVIEW
    view.setLayers([_outline_copy(layer, view) for layer in shown] if is_repeated_locator else shown)


def _outline_copy(layer: Any, view: QgsLayoutItemMap) -> Any:
    """What a locator map can show of a layer. Every page repeats it, so detail would swell the PDF."""
    extent, copy = view.extent().scaled(1.1), QgsVectorLayer("MultiPolygon", layer.name(), "memory")
    request = QgsFeatureRequest().setDestinationCrs(view.crs(), layer.transformContext())
    is_wide = extent.width() > WIDEST_FILTER  # then its corners may lie off the Earth, and find nothing
    if not is_wide:
        request.setFilterRect(extent)
    finest, features = extent.width() / LOCATOR_DETAIL, []
    for feature in layer.getFeatures(request):
        box = feature.geometry().boundingBox()
        if not box.intersects(extent) or (is_wide and box.contains(extent)):  # as land at the antipode does
            continue
        parts = sorted(feature.geometry().asGeometryCollection(), key=QgsGeometry.area, reverse=True)
        seen = parts[:1] + [part for part in parts[1:] if part.area() > finest**2]
        features.append(outline := QgsFeature())
        outline.setGeometry(QgsGeometry.collectGeometry([part.simplify(finest) for part in seen]))
    copy.setCrs(view.crs())
    copy.dataProvider().addFeatures(features)
    copy.setRenderer(layer.renderer().clone())
    copy.setScaleBasedVisibility(layer.hasScaleBasedVisibility())
    copy.setMinimumScale(layer.minimumScale())
    copy.setMaximumScale(layer.maximumScale())
    copy.setParent(view)
    return copy


def override_style(layer: Any, change: Callable[[Any, Any], None]) -> str:
    """The layer's own style, with a change to its rules, for one map alone."""
    copy = QgsVectorLayer(f"{QgsWkbTypes.displayString(layer.wkbType())}?crs=EPSG:4326", "", "memory")
    style = QgsMapLayerStyle()
    style.readFromLayer(layer)
    style.writeToLayer(copy)
    if rules := QgsRuleBasedRenderer.convertFromRenderer(copy.renderer()):
        change(copy, rules.rootRule())
        copy.setRenderer(rules)
    style.readFromLayer(copy)
    return style.xmlData()


def values_of(layer: Any, field: str) -> set[str]:
    return set(map(str, layer.uniqueValues(layer.fields().lookupField(field), MOST_ANIMALS)))


def field_of_animals(layer: Any, ranges: Any) -> str:
    """The field whose values are most like the ranges' animals. For a pooled range there is none."""
    animals = values_of(ranges, "id")
    likeness = {"": 0.0}
    for name in sorted(layer.fields().names(), key=lambda name: name != "id"):
        values = values_of(layer, name)
        likeness[name] = len(values & animals) / len(values | animals)
        if likeness[name] == 1:
            break
    return max(likeness, key=likeness.__getitem__)


def colours_of_periods(ranges: Any) -> dict[str, str]:
    """Empty unless the style is still ours, which hatches each period under its animal's rule."""
    renderer = ranges.renderer()
    if "period" not in ranges.fields().names() or not isinstance(renderer, QgsRuleBasedRenderer):
        return {}
    listed = [rule.label() for animal in renderer.rootRule().children() for rule in animal.children()]
    periods = values_of(ranges, "period")
    return period_colours(name for name in [*listed, *sorted(periods)] if name in periods) if listed else {}


def by_period(colours: Mapping[str, str], root: Any) -> None:
    """On one animal's page, a colour for each period takes the place of the hatchings."""
    for rule in [rule for rule in root.children() if rule.children()]:
        root.removeChild(rule)
    for place, (period, colour) in enumerate(colours.items()):
        symbol = QgsFillSymbol.createSimple({"outline_color": colour, "outline_width": "0.45"})
        fill = QColor(colour)
        fill.setAlphaF(0.25)
        symbol.setColor(fill)
        condition = QgsExpression.createFieldEqualityExpression("period", period)
        root.insertChild(place, QgsRuleBasedRenderer.Rule(symbol, filterExp=condition, label=period))


def in_grey(layer: Any, root: Any) -> None:
    """For the locator map."""
    while root.children():
        root.removeChildAt(0)
    symbol = QgsFillSymbol.createSimple(
        {"color": "#b4bac2", "outline_color": "#8a929c", "outline_width": "0.15"}
    )
    root.appendChild(QgsRuleBasedRenderer.Rule(symbol))
    layer.setLabelsEnabled(False)


def of_this_animal(field: str, colours: Mapping[str, str], layer: Any, root: Any) -> None:
    if colours:
        by_period(colours, root)
    only = QgsRuleBasedRenderer.Rule(
        None, filterExp=THIS_ANIMAL.replace('"id"', QgsExpression.quotedColumnRef(field))
    )
    while root.children():
        only.appendChild(root.takeChildAt(0))
    root.appendChild(only)
    layer.setLabelsEnabled(False)  # the page says it all beside the map


def without_periods(layer: Any, root: Any, sites: Sequence[Sequence[str]] = ()) -> None:
    """For an overview, which names each animal, or else numbers each of some sites."""
    for rule in (rule for rule in root.children() if rule.symbol()):
        while rule.children():
            rule.removeChildAt(0)
    names = QgsPalLayerSettings()
    numbers = {animals[0]: str(number + 1) for number, animals in enumerate(sites)}
    name = looked_up(numbers, '"id"') if sites else '"id"'
    names.fieldName = f"""if("area_km2" = maximum("area_km2", "id"), ' ' || {name} || ' ', NULL)"""
    names.isExpression = True
    names.placement, names.dist, names.centroidInside = Qgis.LabelPlacement.AroundPoint, 1.5, True
    text = text_format(8)
    text.buffer().setEnabled(True)
    text.setForcedBold(bool(sites))
    names.setFormat(text)
    if sites:
        names.placementSettings().setOverlapHandling(Qgis.LabelOverlapHandling.AllowOverlapIfRequired)
    names.obstacleSettings().setIsObstacle(False)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(names))
