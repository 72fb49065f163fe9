"""The elements of a printed map: text, dots, a north arrow, a scale bar and a grid of coordinates."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from ...core.arrays import Points
from ...study.geo.crs import wrapped
from ...study.geo.planes import Plane
from ..labels import length_text, scale_bar_length
from ..theme import INK, MUTED
from .figures import fonts_for

GRID: Any = {"colors": "#d5d9de", "linewidths": 0.4, "linestyles": "solid", "zorder": 0.6}


@dataclass(frozen=True)
class Viewport:
    """A square of a plane, and its size on the paper."""

    plane: Plane
    corner: Points
    span: float  # metres
    side: float  # inches

    def holds(self, xy: Points) -> Any:
        return ((xy >= self.corner) & (xy <= self.corner + self.span)).all(axis=1)


def draw_text(axes: Axes, x: float, y: float, text: str, **style: Any) -> None:
    axes.text(x, y, text, transform=axes.transAxes, parse_math=False, **style)


def text_inches(text: str, points: float, weight: str = "normal") -> float:
    """The width of one line."""
    font = FontProperties(family=fonts_for(text), weight=weight, size=points)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def thin_dots(xy: Points, window: Viewport, size: float) -> Points:
    """Dots of so many points that would pile up are drawn once, or they would hide the core."""
    places = (xy - window.corner) // (window.span * size / (72 * window.side))
    return xy[np.unique(places[:, 0] * 1e4 + places[:, 1], return_index=True)[1]]


def draw_dots(axes: Axes, xy: Points, size: float, colour: str) -> None:
    style: Any = {"marker": "o", "markersize": size, "markeredgewidth": 0, "alpha": 0.55, "linestyle": ""}
    axes.add_artist(Line2D(*xy.T, color=colour, rasterized=len(xy) > 3000, **style))


def draw_north(axes: Axes, window: Viewport) -> None:
    """An arrow, unless north is unknown or turns across the panel, as it does near a pole."""
    if window.plane.crs.is_local:
        return
    places = window.corner + window.span * np.array([[0.5, 0.5], [0, 1], [1, 1], [0, 0], [1, 0]])
    steps = places[:, None] + window.span / 100 * np.array([[0, 0], [1, 0], [0, 1]])
    latitude = window.plane.to_lonlat(steps.reshape(-1, 2))[:, 1].reshape(-1, 3)
    north, *at_corners = (latitude[:, 1:] - latitude[:, :1]) @ [1, 1j]
    if not (np.abs(np.angle(np.multiply(at_corners, np.conj(north)))) < math.radians(25)).all():
        return
    # Inches along the arrow and across it: its tail, its head, and the letter.
    shape = np.array([-0.1, 0.05, 0.025j, 0.05, -0.025j, 0.11]) * north / abs(north)
    inset = [[0.13 + 0.06 * abs(north.real / abs(north))], [0.2]]
    x, y = 1 + (np.array([shape.real, shape.imag]) - inset) / window.side
    axes.add_artist(Line2D(x[:-1], y[:-1], transform=axes.transAxes, color=INK, linewidth=0.7, zorder=5))
    draw_text(axes, x[-1], y[-1], "N", size=6.5, color=INK, ha="center", va="center_baseline")


def draw_scale_bar(axes: Axes, window: Viewport) -> None:
    length = scale_bar_length(window.span / 3)
    x = np.array([0, 0, 1, 1]) * length / window.span + 0.04
    y = 0.035 + np.array([0.03, 0, 0, 0.03]) / window.side
    axes.add_artist(Line2D(x, y, transform=axes.transAxes, color=INK, linewidth=0.9, zorder=5))
    draw_text(axes, 0.04, 0.035 + 0.06 / window.side, length_text(length), size=6.5, color=INK)


def draw_coordinates(axes: Axes, window: Viewport) -> None:
    """A grid in the fixes' CRS, from the lower and the left edge. None where it turns back, as at a pole."""
    along, in_degrees = np.linspace(0, window.span, 50), window.plane.crs.is_geographic
    nodes = window.corner + np.stack(np.meshgrid(along, along), axis=-1)
    sources = window.plane.to_source(nodes.reshape(-1, 2)).reshape(nodes.shape)
    for index, (axis, sides) in enumerate(((axes.xaxis, "EW"), (axes.yaxis, "NS"))):
        field = sources[..., index]
        if in_degrees:
            field = np.unwrap(np.unwrap(field, period=360), period=360, axis=0)
        edge, values = nodes.take(0, axis=index), field.take(0, axis=index)
        order = slice(None, None, 1 if values[-1] > values[0] else -1)
        values, places = values[order], edge[order, index]
        if not (np.diff(values) > 0).all():
            axis.set_ticks([])
            continue
        ticks = MaxNLocator(round(1.6 * window.side), steps=[1, 2, 5, 10]).tick_values(values[0], values[-1])
        ticks = ticks[(ticks > values[0]) & (ticks < values[-1])].round(9)
        if len(ticks):  # the lines show how coordinates bend across a wide map
            axes.contour(*nodes.T.swapaxes(1, 2), field, ticks, **GRID)
        if in_degrees:
            texts = [
                f"{abs(tick):.9g}°{sides[int(tick < 0)] if tick % 180 else ''}" for tick in wrapped(ticks)
            ]
        else:
            texts = [f"{tick:,.10g}" for tick in ticks]
        upright: dict[str, Any] = {"rotation": 90, "va": "center"} if index else {}
        axis.set_ticks(np.interp(ticks, values, places), texts, size=6, color=MUTED, **upright)
    axes.tick_params(length=2.5, width=0.6, pad=1.5, color=MUTED)
