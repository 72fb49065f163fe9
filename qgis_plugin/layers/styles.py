"""How each kind of result looks when it is loaded into the project."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsExpression,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsGraduatedSymbolRenderer,
    QgsLayerTree,
    QgsLayerTreeLayer,
    QgsMarkerSymbol,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRendererCategory,
    QgsRendererRange,
    QgsRuleBasedRenderer,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QColor

from levelset_geo.core.arrays import Floats

Style = Callable[[Any], None]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
HUES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
# From little use to much, with opacities that rise too, so that one animal's fringe hides no other's core.
RAMP = (("#fcc95c", 30), ("#f98e3a", 140), ("#d8456c", 200), ("#781c6d", 230), ("#160b39", 240))


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style | None) -> None:
        super().__init__()
        self.style = style

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        if layer.providerType() in ("ogr", "gdal"):
            # A file that was open already gets no new layer, and the old one would show the old result.
            layer.reload()
            layer.setDataSource(layer.source(), layer.name(), layer.providerType())
        if self.style:
            self.style(layer)
        layer.triggerRepaint()
        if layer.project() and (node := layer.project().layerTreeRoot().findLayer(layer)):
            _arrange(node)


def _arrange(node: QgsLayerTreeLayer) -> None:
    """Open the legend of ranges, and lift them above the groups of rasters, which would hide them."""
    layer, group = node.layer(), node.parent()
    if isinstance(layer, QgsRasterLayer):
        node.setExpanded(len(group.children()) == 1)
    elif isinstance(layer.renderer(), QgsRuleBasedRenderer):
        if QgsLayerTree.isGroup(group.children()[0]):
            below, node = node, node.clone()
            group.insertChildNode(0, node)
            group.removeChildNode(below)
        node.setExpanded(True)


_waiting: list[_Styler] = []  # QGIS drops a post-processor that no Python name holds


def when_loaded(context: QgsProcessingContext, destination: str, style: Style | None) -> None:
    """Style an output if it is to be loaded into the project."""
    if context.willLoadLayerOnCompletion(destination):
        styler = _Styler(style)
        _waiting[:] = [*(other for other in _waiting if not sip.isdeleted(other)), styler]
        context.layerToLoadOnCompletionDetails(destination).setPostProcessor(styler)


def hue(index: int) -> QColor:
    """The colour of the index-th group. Past the fixed ones, hues step by the golden angle."""
    if index < len(HUES):
        return QColor(HUES[index])
    return QColor.fromHsvF(index * 0.381966 % 1, 0.8, 0.6 + 0.12 * (index % 3))


def ranges(layer: QgsVectorLayer) -> None:
    """A hue for each group and a darker fill for each smaller polygon, which is drawn on top."""
    names = layer.fields().names()
    keys = [name for name in ("id", "period") if name in names]
    by_level = "level" in names
    step = "level" if by_level else "threshold"
    groups: dict[tuple[str, ...], list[tuple[float, float]]] = {}
    for row in layer.getFeatures(QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)):
        groups.setdefault(tuple(row[key] for key in keys), []).append((row[step], row["area_km2"]))
    root = QgsRuleBasedRenderer.Rule(None)
    for index, group in enumerate(sorted(groups, key=lambda group: str(group[0]))):
        outlines = sorted(groups[group], reverse=not by_level)
        for rank, (value, area) in enumerate(outlines):
            opacity = 0.7 - 0.45 * rank / (len(outlines) - 1) if len(outlines) > 1 else 0.45
            words = [
                *map(str, group),
                f"{value:g}%" if by_level else f"≥ {value:g} per m²",
                f"({area:,.0f} km²)" if area >= 100 else f"({area:.3g} km²)",
            ]
            tests = map(QgsExpression.createFieldEqualityExpression, keys, group)
            matches = " AND ".join([*tests, f'abs("{step}" - {value!r}) <= {value * 1e-9!r}'])
            symbol = fill(hue(index), opacity)
            root.appendChild(QgsRuleBasedRenderer.Rule(symbol, 0, 0, matches, " ".join(words)))
    renderer = QgsRuleBasedRenderer(root)
    renderer.setOrderBy(QgsFeatureRequest.OrderBy([QgsFeatureRequest.OrderByClause('"area_km2"', False)]))
    renderer.setOrderByEnabled(True)
    layer.setRenderer(renderer)


def fill(colour: QColor, opacity: float) -> QgsFillSymbol:
    symbol = QgsFillSymbol.createSimple({"outline_width": "0.3", "joinstyle": "round"})
    inside = QColor(colour)
    inside.setAlphaF(opacity)
    symbol.setColor(inside)
    symbol.symbolLayer(0).setStrokeColor(colour.darker(130))
    return symbol


def plain(colour: str, opacity: float) -> Style:
    """One fill for every polygon."""
    return lambda layer: layer.setRenderer(QgsSingleSymbolRenderer(fill(QColor(colour), opacity)))


def _dot(colour: QColor, millimetres: float) -> QgsMarkerSymbol:
    return QgsMarkerSymbol.createSimple(
        {"color": colour.name(), "outline_style": "no", "size": str(millimetres)}
    )


def fixes(layer: QgsVectorLayer) -> None:
    """Small dots, in the hue that each animal's ranges get."""
    animals = sorted(layer.uniqueValues(layer.fields().lookupField("id")), key=str)
    categories = [
        QgsRendererCategory(animal, _dot(hue(index).darker(120), 0.8), str(animal))
        for index, animal in enumerate(animals)
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer("id", categories))


def visits(layer: QgsVectorLayer) -> None:
    """Darker dots for more visits, in up to five steps of whole numbers."""
    most = layer.maximumValue(layer.fields().lookupField("visits"))
    limits = np.unique(np.ceil(np.linspace(0, most, len(RAMP) + 1))).astype(int).tolist()
    steps = [
        QgsRendererRange(low + 1, high, _dot(QColor(colour), 1.4), f"{low + 1} to {high} visits")
        for (low, high), (colour, _) in zip(pairwise(limits), RAMP, strict=False)
    ]
    layer.setRenderer(QgsGraduatedSymbolRenderer("visits", steps))


def darkest(density: Floats) -> float:
    """The density above which a twentieth of the used cells lie, so that a den does not hide the rest."""
    used = density[density > 0]
    return float(np.quantile(used[used >= np.mean(used) / 10], 0.95))


def density(layer: QgsRasterLayer, peak: float) -> None:
    """Clear where there is no use. It is darkest from `peak` up."""
    stops = [(peak * max(0.01, n / 4), *colour) for n, colour in enumerate(RAMP)]
    _ramp(layer, [(0.0, RAMP[0][0], 0), *stops])


def volume(layer: QgsRasterLayer) -> None:
    """Dark in the core, and clear outside every isopleth."""
    stops = [(99 * n / 4, *colour) for n, colour in enumerate(reversed(RAMP))]
    _ramp(layer, [*stops, (100.0, RAMP[0][0], 0)], " %")


def _ramp(layer: QgsRasterLayer, stops: list[tuple[float, str, int]], unit: str = " per m²") -> None:
    low, high = stops[0][0], stops[-1][0]
    items = []
    for value, name, alpha in stops:
        colour = QColor(name)
        colour.setAlpha(alpha)
        items.append(QgsColorRampShader.ColorRampItem(value, colour, f"{value:.3g}"))
    ramp = QgsColorRampShader(low, high)
    ramp.setColorRampItemList(items)
    ramp.setSourceColorRamp(ramp.createColorRamp())
    legend = QgsColorRampLegendNodeSettings()
    legend.setMinimumLabel(f"{low:.3g}")
    legend.setMaximumLabel(f"{high:.3g}{unit}")
    ramp.setLegendSettings(legend)
    shader = QgsRasterShader(low, high)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    layer.setRenderer(renderer)
