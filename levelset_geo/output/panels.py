"""The map for a paper: panels of all animals together, and a panel for each group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib import colormaps, patheffects
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Rectangle

from ..core.arrays import Points
from ..core.work import checkpoint
from ..options import Option
from ..study.geo.crs import Transform
from ..study.geo.planes import Plane
from ..study.ranges import Range
from .backdrop import Backdrop, outline_path
from .figures import fonts_for
from .labels import (
    area_text,
    estimator_titles,
    format_count,
    interval_of,
    is_doubtful,
    join_with_and,
    outline_name,
    outline_text,
    short_name,
)
from .map_elements import Viewport, draw_coordinates, draw_north, draw_scale_bar, draw_text
from .sheets import extent
from .theme import CORE_OPACITY, GREY, INK, MUTED, WARNING, MapTheme, darker, fill_opacity

# Inches.
PAGE_WIDTH, SMALLEST_PANEL, LARGEST_PANEL = 7.2, 1.9, 4.6
GAP, TICKS, LINE, LEGEND_ROW = 0.12, 0.14, 0.125, 0.2

VIEW = Option("view", "choice", "View", "", ("panels", "together", "both"))
MOST_PANELS, MOST_PERIODS, MOST_LABELS, MOST_KEYS = 200, 12, 150, 20
SAME_SCALE = 2  # panels share one scale if the widest range is at most this many times the narrowest
LETTER_WIDTH = 0.6 / 72  # inches for each point of type size
DASHES = (0, (4, 2))
HALO = [patheffects.withStroke(linewidth=1.6, foreground="white")]


@dataclass(frozen=True)
class MapOptions:
    """What a map shows beside the outlines."""

    theme: MapTheme
    fixes: bool = True
    coordinates: bool = False
    backdrop: Backdrop = field(default_factory=Backdrop)


class MapPanel(NamedTuple):
    heading: str
    ranges: Sequence[Range]
    plane: Plane
    centre: Points
    span: float


class PanelGrid(NamedTuple):
    """Panels of one kind, in a grid with its key below."""

    panels: list[MapPanel]
    columns: int
    is_together: bool
    keys: list[Artist]
    caption: str


def draw_map(figure: Figure, ranges: Sequence[Range], view: str, look: MapOptions) -> None:
    """Size the figure, and draw in true metres. `view` is "panels", "together" or "both"."""
    blocks = (
        [_shared_panels(ranges, look)] if view == "together" or (view == "both" and len(ranges) > 1) else []
    )
    blocks += [_separate_panels(ranges, look)] if view != "together" else []
    gap, last = GAP + TICKS * look.coordinates, blocks[-1]
    side = float(np.clip((PAGE_WIDTH - GAP) / last.columns - gap, SMALLEST_PANEL, LARGEST_PANEL))
    width = GAP + last.columns * (side + gap)
    if len(blocks) == 1 and last.is_together:
        width = PAGE_WIDTH
    places, keys, down = [], [], GAP
    for block in blocks:
        side = min((width - GAP) / block.columns - gap, 2 * PAGE_WIDTH)
        heading = 0.2 + LINE * (0 if block.is_together else min(2, len(ranges[0].outlines)))
        for index, panel in enumerate(block.panels):
            row, column = divmod(index, block.columns)
            bottom = down + (row + 1) * (heading + side + gap) - gap
            places.append((block, panel, gap + column * (side + gap), bottom, side))
        across = max(1, int(width / 1.25))
        keys.append((block, bottom + gap - GAP, across))
        down = bottom + gap + LEGEND_ROW * (1 + math.ceil(len(block.keys) / across))
    figure.set_size_inches(width, down)

    for block, panel, left, bottom, side in places:
        checkpoint()
        axes = figure.add_axes((left / width, 1 - bottom / down, side / width, side / down))
        corner = panel.centre - panel.span / 2
        _draw_panel(axes, panel, Viewport(panel.plane, corner, panel.span, side), block.is_together, look)
    for block, top, across in keys:
        legend = figure.legend(
            handles=block.keys,
            title=block.caption,
            loc="upper center",
            bbox_to_anchor=(0.5, 1 - top / down),
            ncols=min(len(block.keys), across),
            frameon=False,
            fontsize=7.5,
            title_fontsize=min(7.5, width / (LETTER_WIDTH * len(block.caption))),
            borderaxespad=0.2,
            columnspacing=1.2,
        )
        _as_names(legend.texts)


def draw_on(axes: Axes, ranges: Sequence[Range], look: MapOptions) -> None:
    """Draw all ranges in the fixes' CRS, on axes that may hold other layers."""
    for range_ in ranges:
        polygons = range_.plane.polygons_to_source([outline.polygon for outline in range_.outlines])
        colour = look.theme.animals[range_.group.id]
        _draw_isopleths(axes, range_, polygons, colour)
        axes.update_datalim(shapely.get_coordinates(polygons[-1]))
        if look.fixes:
            _draw_dots(axes, range_.fixes.xy, 1.2, darker(colour, 0.4))
    axes.autoscale_view()
    latitude = np.mean(axes.get_ylim()) if ranges[0].plane.crs.is_geographic else 0
    axes.set_aspect(1 / math.cos(math.radians(np.clip(latitude, -85, 85))))
    look.backdrop.draw(axes, np.asarray, np.asarray)
    _as_names(
        axes.legend(handles=_animal_keys(ranges, look.theme) + look.backdrop.keys, fontsize="small").texts
    )


def _as_names(texts: Sequence[Any]) -> None:
    for text in texts:
        text.set(parse_math=False, family=fonts_for(text.get_text()))


def _separate_panels(ranges: Sequence[Range], look: MapOptions) -> PanelGrid:
    caption = estimator_titles(ranges)
    if any(interval_of(range_.outlines[-1]) for range_ in ranges):
        caption += ", with 95% intervals"
    if len(ranges) > MOST_PANELS:
        caption += f". The first {MOST_PANELS} of {len(ranges):,} groups are shown."
        ranges = ranges[:MOST_PANELS]
    views = [_view(extent(range_), range_.estimate.sample.xy) for range_ in ranges]
    spans = [span for _, span in views]
    if max(spans) <= SAME_SCALE * min(spans):
        views = [(centre, max(spans)) for centre, _ in views]
    panels = [
        MapPanel(str(range_.group), [range_], range_.plane, *view)
        for range_, view in zip(ranges, views, strict=True)
    ]
    outlines = ranges[0].outlines
    keys: list[Artist] = [
        Patch(label=outline_name(a), **b) for a, b in zip(outlines, _fills(len(outlines)), strict=True)
    ]
    if look.fixes:
        keys.append(Line2D([], [], linestyle="", marker=".", markersize=3, color=INK, label="Fixes"))
    return PanelGrid(panels, _column_count(ranges), False, keys + look.backdrop.keys, caption)


def _shared_panels(ranges: Sequence[Range], look: MapOptions) -> PanelGrid:
    """One panel, or one for each period if several animals share a few of them."""
    sources = np.vstack([range_.fixes.xy[:: len(range_.fixes) // 20 + 1] for range_ in ranges])
    plane = Plane.around(sources, ranges[0].plane.crs)
    corners = [
        _transform_into(plane, each)(shapely.get_coordinates(shapely.box(*extent(each).ravel())))
        for each in ranges
    ]
    xy = np.vstack(corners)
    view = _view(np.array([xy.min(axis=0), xy.max(axis=0)]), xy)
    periods: dict[str | None, list[Range]] = {}
    for range_ in ranges:
        periods.setdefault(range_.group.period, []).append(range_)
    if not len(periods) <= min(MOST_PERIODS, len(ranges) / 2):
        periods = {None: list(ranges)}
    panels = [MapPanel(period or "All ranges", own, plane, *view) for period, own in periods.items()]
    caption = f"{estimator_titles(ranges)}: {join_with_and(map(outline_name, ranges[0].outlines))}"
    columns = math.ceil(math.sqrt(len(panels)))
    return PanelGrid(panels, columns, True, _animal_keys(ranges, look.theme) + look.backdrop.keys, caption)


def _animal_keys(ranges: Sequence[Range], theme: MapTheme) -> list[Artist]:
    animals = dict.fromkeys(range_.group.id for range_ in ranges)
    keys: list[Artist] = [
        Patch(
            label=short_name(name, 16),
            facecolor=(theme.animals[name], CORE_OPACITY),
            edgecolor=theme.animals[name],
        )
        for name in animals
    ]
    if len(keys) > MOST_KEYS:
        keys = [
            Patch(label=format_count(len(keys), "animal"), facecolor=(GREY, CORE_OPACITY), edgecolor=MUTED)
        ]
    if any(map(is_doubtful, ranges)):
        keys.append(Patch(label="May not be a home range", fill=False, edgecolor=MUTED, linestyle=DASHES))
    return keys


def _fills(count: int) -> list[dict[str, Any]]:
    colours = colormaps["YlOrRd"](np.linspace(0.62, 0.14, count) if count > 1 else [0.3])
    return [{"facecolor": fill, "edgecolor": fill[:3] * 0.6, "linewidth": 0.5} for fill in colours]


def _column_count(ranges: Sequence[Range]) -> int:
    """Near a square; where every animal has as many periods, each starts a row."""
    columns = len(ranges) if len(ranges) <= 3 else math.ceil(math.sqrt(len(ranges)))
    _, counts = np.unique([range_.group.id for range_ in ranges], return_counts=True)
    regular = len(counts) > 1 and 1 < counts.min() == counts.max() <= MOST_PERIODS
    return int(counts[0]) * max(1, columns // int(counts[0])) if regular else columns


def _view(corners: Points, xy: Points) -> tuple[Points, float]:
    """The centre and the side of a square around a box and the points near it."""
    low, high = corners
    margin = 0.25 * (high - low).max()
    near = np.vstack([corners, xy[((xy >= low - margin) & (xy <= high + margin)).all(axis=1)]])
    return (near.min(axis=0) + near.max(axis=0)) / 2, 1.27 * float(np.ptp(near, axis=0).max())


def _transform_into(plane: Plane, range_: Range) -> Transform:
    return lambda xy: plane.to_metres(range_.plane.to_source(xy))


def _draw_panel(axes: Axes, panel: MapPanel, window: Viewport, is_together: bool, look: MapOptions) -> None:
    (west, south), span, side = window.corner, window.span, window.side
    axes.set(xlim=(west, west + span), ylim=(south, south + span), frame_on=False)
    axes.add_artist(
        Rectangle((west, south), span, span, fill=False, ec="#aab1ba", lw=0.6, clip_on=False, zorder=6)
    )
    look.backdrop.draw(axes, window.plane.to_source, window.plane.to_metres)
    lines = 0 if is_together else min(2, len(panel.ranges[0].outlines))
    name = short_name(panel.heading, int(side * 12))
    draw_text(
        axes,
        0,
        1 + (0.06 + LINE * lines) / side,
        name,
        size=9,
        weight="bold",
        color=INK,
        family=fonts_for(name),
    )
    if is_together:
        _draw_together(axes, panel.ranges, window, look)
    else:
        _draw_alone(axes, panel.ranges[0], window, look)
    if look.coordinates:
        draw_coordinates(axes, window)
    else:
        axes.set_axis_off()
    draw_north(axes, window)
    draw_scale_bar(axes, window)


def _draw_alone(axes: Axes, range_: Range, window: Viewport, look: MapOptions) -> None:
    xy, side, outlines = range_.estimate.sample.xy, window.side, range_.outlines
    for outline, style in zip(outlines[::-1], _fills(len(outlines))[::-1], strict=True):
        if outline is outlines[0] and outline.polygon.area < (window.span * 0.06 / side) ** 2:
            # A core of a few dots' size would be lost under its own fixes.
            style = {**style, "edgecolor": style["facecolor"], "linewidth": 1.2, "zorder": 3}
        axes.add_artist(PathPatch(outline_path([outline.polygon]), joinstyle="round", **style))
    shown = xy[window.holds(xy)]
    if look.fixes:
        size = float(np.clip(12 * side / math.sqrt(len(shown) + 1), 0.75, 2))
        _draw_dots(axes, _thin_dots(shown, window, size), size, INK)

    ends, unit = outlines[:: max(1, len(outlines) - 1)], look.theme.area_unit
    areas = "\n".join(
        outline_text(each, unit) if each.level else area_text(each.polygon.area, unit) for each in ends
    )
    draw_text(axes, 0, 1 + 0.05 / side, areas, size=7, color=MUTED)
    # Without fixes the map is for sharing, and their numbers by day and night would give the latitude.
    if look.fixes:
        beyond = f"\n{len(xy) - len(shown):,} off the map" if len(shown) < len(xy) else ""
        draw_text(axes, 0.97, 0.03, f"{len(xy):,} fixes{beyond}", size=6.5, color=MUTED, ha="right")
    verdict, doubts = range_.residency.verdict, outlines[-1].extras.get("n_doubtful")
    if animals := outlines[-1].extras.get("n_animals"):
        verdict = format_count(int(animals), "animal")
        verdict += f", {format_count(int(doubts), 'range')} in doubt" if doubts else ""
    colour, weight = (WARNING, "bold") if is_doubtful(range_) or doubts else (MUTED, "normal")
    verdict += f"; {range_.kind}"
    size = min(6.5, (side - 0.35) / (LETTER_WIDTH * len(verdict)))
    draw_text(axes, 0.03, 1 - 0.05 / side, verdict, size=size, color=colour, weight=weight, va="top")


def _draw_together(axes: Axes, ranges: Sequence[Range], window: Viewport, look: MapOptions) -> None:
    inch = window.span / window.side
    taken: list[shapely.Polygon] = []
    by_period = len({range_.group.period for range_ in ranges}) > 1
    for range_ in sorted(ranges, key=lambda each: -each.outlines[-1].polygon.area):
        checkpoint()
        into, colour = _transform_into(window.plane, range_), look.theme.animals[range_.group.id]
        simple = shapely.simplify([outline.polygon for outline in range_.outlines], inch / 600)
        polygons = shapely.transform(simple, into)
        _draw_isopleths(axes, range_, polygons, colour)
        if polygons[-1].is_empty:
            continue
        largest = shapely.get_coordinates(max(shapely.get_parts(polygons[-1]), key=shapely.area))
        if np.ptp(largest, axis=0).max() < 0.05 * inch:  # too small to see
            axes.add_artist(
                Line2D(
                    *largest[:1].T, marker="o", markersize=3.5, color=colour, mec="white", mew=0.4, zorder=3
                )
            )
        elif look.fixes:
            _draw_dots(
                axes, _thin_dots(into(range_.estimate.sample.xy), window, 1.2), 0.8, darker(colour, 0.4)
            )
        name = short_name(str(range_.group) if by_period else range_.group.id, 24)
        x, y = largest[largest[:, 1].argmax()] + (0, 0.03 * inch)
        half = 3.7 * LETTER_WIDTH * len(name) * inch
        x = np.clip(x, window.corner[0] + half, window.corner[0] + window.span - half)
        room = shapely.box(x - half, y, x + half, y + 0.11 * inch)
        if len(taken) < MOST_LABELS and not shapely.intersects(room, taken).any():
            taken.append(room)
            style: Any = {
                "size": 7,
                "ha": "center",
                "va": "bottom",
                "color": darker(colour, 0.4),
                "zorder": 5,
            }
            _as_names([axes.text(x, y, name, path_effects=HALO, **style)])


def _draw_isopleths(axes: Axes, range_: Range, polygons: Sequence[shapely.Geometry], colour: str) -> None:
    dashes = DASHES if is_doubtful(range_) else "solid"
    for polygon in polygons[::-1]:
        fill = (colour, fill_opacity(len(polygons)))
        axes.add_artist(
            PathPatch(outline_path([polygon]), fc=fill, ec=colour, lw=0.7, ls=dashes, joinstyle="round")
        )


def _thin_dots(xy: Points, window: Viewport, size: float) -> Points:
    """Dots of so many points that would pile up are drawn once, or they would hide the core."""
    places = (xy - window.corner) // (window.span * size / (72 * window.side))
    return xy[np.unique(places[:, 0] * 1e4 + places[:, 1], return_index=True)[1]]


def _draw_dots(axes: Axes, xy: Points, size: float, colour: str) -> None:
    style: Any = {"marker": "o", "markersize": size, "markeredgewidth": 0, "alpha": 0.55, "linestyle": ""}
    axes.add_artist(Line2D(*xy.T, color=colour, rasterized=len(xy) > 3000, **style))
