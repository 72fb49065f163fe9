"""The look of ranges that lie over those of another method: bare outlines, in a colour for the method."""

from levelset_geo.hosting import METHODS, AreaUnit, qml, styles

from ..resources import tr

COLOURS = ("#000000", "#0033cc", "#cc00cc", "#007a33", "#d10000", "#5e3c99", "#8a5200", "#006d77")


def outline_style(method: str, unit: AreaUnit) -> str:
    colour, rules = COLOURS[list(METHODS).index(method) % len(COLOURS)], qml.Rules("fill")
    is_widest = """"level" = maximum("level")"""
    legend = [
        rules.rule(tr("{}: widest outline").format(method), is_widest, [qml.fill(colour, 0, colour, 0.7)]),
        rules.rule(tr("{}: cores").format(method), f"NOT {is_widest}", [qml.fill(colour, 0, colour, 0.3)]),
    ]
    label = f"""'{method} ' || {styles.area_text(unit)} || if({styles.IS_DOUBTFUL}, ' ?', '')"""
    return qml.document(rules.renderer(legend), qml.labels(label, is_widest), labelsEnabled=1)
