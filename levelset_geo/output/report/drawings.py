"""The small SVG pictures of one group: its map, its variogram and its area against time.

Matplotlib chooses the ticks. A whole figure of its own for each would take minutes in a large study.
"""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from matplotlib.ticker import MaxNLocator

from ...core.arrays import Floats, Points
from ...core.estimators.long_run import LongRunEstimate
from ...core.tracks.residency import Variogram
from ...study.analyses import Row
from ...study.ranges import Range
from ...study.units import AreaUnit
from ..labels import format_short, length_text, outline_name, scale_bar_length
from ..markup import Element, tag
from ..sheets import MapSheet, placed_extent
from ..theme import fill_opacity

WIDTH, HEIGHT = 300, 200
LEFT, RIGHT, TOP, BOTTOM = 48, 266, 26, 166  # of a chart's axes
FINE = 4  # a map's coordinates are whole numbers, this many to a pixel
TICKS = MaxNLocator(5, steps=[1, 2, 5, 10])


def small_map(range_: Range, sheet: MapSheet, dots: int) -> Element:
    """The outlines, with up to `dots` of the fixes and a scale bar."""
    polygons = shapely.transform(
        [each.polygon for each in range_.outlines], lambda xy: sheet.place(range_, xy)
    )
    frames = shapely.box(*np.reshape(sheet.frames, (-1, 4)).T)
    low, high = shapely.total_bounds(frames).reshape(2, 2) if sheet.frames else placed_extent(range_, sheet)
    metres = float(((high - low) / (WIDTH - 16, HEIGHT - 30)).max())  # in one pixel
    centre = FINE * np.array([WIDTH / 2, HEIGHT / 2 - 9])

    def placed(points: Points) -> Points:
        return np.round((points - (low + high) / 2) * (FINE, -FINE) / metres + centre).astype(np.int64)

    layers = [tag("path", d=_path(placed(shapely.get_coordinates(each))), class_="axis") for each in frames]
    for polygon in reversed(polygons):
        rings = shapely.get_rings(shapely.get_parts(polygon))
        simple = shapely.simplify(rings, metres / FINE, preserve_topology=False)
        rings = np.where(shapely.is_empty(simple), rings, simple)  # a speck stays a speck
        path = "".join(_path(placed(shapely.get_coordinates(ring))) + "z" for ring in rings)
        layers.append(tag("path", d=path, class_="range", fill_opacity=str(fill_opacity(len(polygons)))))
    if dots:
        xy = range_.estimate.sample.xy
        xy = sheet.place(range_, xy[:: math.ceil(len(xy) / dots)])
        spots = np.unique(placed(xy[np.isfinite(xy[:, 0])]), axis=0)
        spots = spots[((spots >= 0) & (spots <= 2 * centre)).all(axis=1)]
        layers.append(tag("path", d="".join(f"M{x} {y}h0" for x, y in spots.tolist()), class_="fixes"))
    bar = scale_bar_length(WIDTH / 4 * metres)
    return _picture(
        f"Map of {range_.group}",
        tag("g", *layers, transform=f"scale({1 / FINE})"),
        tag("path", d=f"M8 {HEIGHT - 11}v4h{bar / metres:.1f}v-4", class_="axis"),
        _text(14 + bar / metres, HEIGHT - 6, length_text(bar), "start"),
    )


def variogram_chart(curve: Variogram, unit: AreaUnit) -> Element:
    """The semivariance, the fitted model's, and dashed, the variance at which a resident's levels off."""
    lags = np.append(0, curve.lag_days)
    lines = [
        (lags[[0, -1]], np.full(2, unit.per_km2 * curve.variance_km2), "guide", ""),
        (lags, np.append(0, unit.per_km2 * curve.model_km2), "model", ""),
        (lags, np.append(0, unit.per_km2 * curve.semivariance_km2), "curve", ""),
    ]
    return _chart(f"Variogram ({unit.symbol})", "Days between fixes", lines)


def area_chart(range_: Range, rows: Sequence[Row], convex: bool, unit: AreaUnit) -> Element:
    """A line for each level, from the group's rows of the area curve."""
    lines = []
    for outline in range_.outlines:
        steps = [(row["days"], row["area_km2"]) for row in rows if row["level"] == outline.level]
        days, areas = np.array(steps).T
        known = np.isfinite(areas)
        lines.append((days[known], unit.per_km2 * areas[known], "curve", outline_name(outline)))
    is_own = not isinstance(range_.estimate, LongRunEstimate)
    what = "Convex polygon" if convex else "Area" if is_own else "Observed area"
    return _chart(f"{what} so far ({unit.symbol})", "Days of tracking", lines)


def _chart(title: str, x_title: str, lines: Sequence[tuple[Floats, Floats, str, str]]) -> Element:
    """Each line is its x, its y, its style and a label for its end. Both axes start at zero."""
    most = np.max([(across.max(initial=0), up.max(initial=0)) for across, up, *_ in lines], axis=0)
    xs, ys = (TICKS.tick_values(0, end or 1) for end in most)
    origin, scale = (LEFT, BOTTOM), np.array([(RIGHT - LEFT) / xs[-1], (TOP - BOTTOM) / ys[-1]])
    parts = [_text(LEFT, 15, title, "start"), _text((LEFT + RIGHT) / 2, HEIGHT - 6, x_title)]
    for y in ys:
        height = BOTTOM + y * scale[1]
        parts.append(tag("path", d=f"M{LEFT} {height:.0f}H{RIGHT}", class_="grid" if y else "axis"))
        parts.append(_text(LEFT - 4, height + 3, format_short(y), "end"))
    parts += [_text(LEFT + x * scale[0], BOTTOM + 13, format_short(x)) for x in xs]
    labelled = math.inf
    for across, up, style, label in lines:
        points = np.round(np.column_stack([across, up]) * scale + origin).astype(int)
        parts.append(tag("path", d=_path(points), class_=style))
        if label and len(points):
            labelled = min(points[-1, 1] + 3, labelled - 10)  # clear of the label below
            parts.append(_text(points[-1, 0] + 3, labelled, label, "start"))
    return _picture(title, *parts)


def _path(points: Points) -> str:
    steps = np.diff(points, axis=0, prepend=0).tolist()
    return "".join(f"{'l' if at else 'M'}{x} {y}" for at, (x, y) in enumerate(steps))


def _text(x: float, y: float, words: str, anchor: str = "middle") -> Element:
    return tag("text", words, x=f"{x:.0f}", y=f"{y:.0f}", text_anchor=anchor)


def _picture(label: str, *parts: Element) -> Element:
    return tag("svg", *parts, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=label)
