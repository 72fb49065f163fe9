"""How the layers look on one map of the layout: their own style, narrowed to what that map is of."""

from collections.abc import Callable
from typing import Any

from qgis.core import (
    Qgis,
    QgsExpression,
    QgsLayoutItemMap,
    QgsMapLayerStyle,
    QgsPalLayerSettings,
    QgsRuleBasedRenderer,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
    QgsWkbTypes,
)

from .expressions import THIS_ANIMAL
from .items import text_format

MOST_ANIMALS = 10_000  # values of a field that are looked at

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
    view.setLayers(shown)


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


def of_this_animal(field: str, layer: Any, root: Any) -> None:
    only = QgsRuleBasedRenderer.Rule(
        None, filterExp=THIS_ANIMAL.replace('"id"', QgsExpression.quotedColumnRef(field))
    )
    while root.children():
        only.appendChild(root.takeChildAt(0))
    root.appendChild(only)
    layer.setLabelsEnabled(False)  # the page says it all beside the map


def without_periods(layer: Any, root: Any) -> None:
    for rule in (rule for rule in root.children() if rule.symbol()):
        while rule.children():
            rule.removeChildAt(0)
    names = QgsPalLayerSettings()
    names.fieldName = """if("area_km2" = maximum("area_km2", "id"), ' ' || "id" || ' ', NULL)"""
    names.isExpression = True
    names.placement, names.dist, names.centroidInside = Qgis.LabelPlacement.AroundPoint, 1.5, True
    text = text_format(8)
    text.buffer().setEnabled(True)
    names.setFormat(text)
    names.obstacleSettings().setIsObstacle(False)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(names))
