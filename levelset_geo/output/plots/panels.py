"""The map for a paper: panels of all animals together, and a panel for each group."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Rectangle

from ...core.arrays import Points
from ...core.work import in_steps
from ...options import Option
from ...study.geo.planes import Plane
from ...study.grouping.classes import EVERYONE, calendar_order
from ...study.jobs import Outline
from ...study.ranges import Range
from ..backdrop import Backdrop, coasts
from ..backdrop.printed import backdrop_keys, credit_of, draw_backdrop, draw_coasts, outline_path
from ..framing import Site, joined, main_extents, site_title, sites_of
from ..labels import (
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
from ..sheets import widest_outline
from ..theme import INK, MUTED, WARNING, MapTheme, darker
from .figures import fonts_for
from .map_elements import (
    Viewport,
    draw_coordinates,
    draw_dots,
    draw_north,
    draw_scale_bar,
    draw_text,
    text_inches,
    thin_dots,
)
from .together import HALO, Symbols, draw_together, extent_in, period_name

# Inches.
PAGE_WIDTH, SMALLEST_PANEL, LARGEST_PANEL = 7.2, 1.9, 4.6
GAP, TICKS, LINE, LEGEND_ROW = 0.12, 0.14, 0.125, 0.2

VIEW = Option("view", "choice", "View", "", ("panels", "together", "both"))
MOST_PANELS, MOST_PERIODS = 200, 12
KEY_POINTS, KEY_ROOM = 7.5, 0.45  # the type size of a key, and the inches that it needs beside its words
SAME_SCALE = 2  # panels share one scale if the widest range is at most this many times the narrowest
LETTER_WIDTH = 0.6 / 72  # inches for each point of type size
CREDIT_POINTS = 6
SEE_THROUGH = 0.55  # the opacity of ranges that lie on a picture


@dataclass(frozen=True)
class MapOptions:
    """What a map shows beside the outlines."""

    theme: MapTheme
    fixes: bool = True
    coordinates: bool = False
    backdrop: Backdrop = field(default_factory=Backdrop)
    caption: str = ""  # of outlines that are not the estimator's own
    shows_shores: bool = False  # through the outlines, and by widening a view that is a little too close


class MapPanel(NamedTuple):
    heading: str
    ranges: Sequence[Range]
    plane: Plane
    centre: Points
    span: float
    sites: Sequence[Site] = ()  # of which it is the overview


class PanelGrid(NamedTuple):
    """Panels of one kind, in a grid with its key below."""

    panels: list[MapPanel]
    columns: int  # or 0 for as many as suit the page
    symbols: Symbols | None  # None where each range has a panel of its own
    keys: list[Artist]
    caption: str


def draw_map(figure: Figure, ranges: Sequence[Range], view: str, look: MapOptions) -> None:
    """Size the figure, and draw in true metres. `view` is "panels", "together" or "both"."""
    blocks = (
        _shared_panels(ranges, look) if view == "together" or (view == "both" and len(ranges) > 1) else []
    )
    blocks += [_separate_panels(ranges, look)] if view != "together" else []
    gap, last, width = GAP + TICKS * look.coordinates, blocks[-1], PAGE_WIDTH
    if not last.symbols:
        side = float(np.clip((PAGE_WIDTH - GAP) / last.columns - gap, SMALLEST_PANEL, LARGEST_PANEL))
        width = GAP + last.columns * (side + gap)
    places, keys, down = [], [], GAP
    for block in blocks:
        columns = block.columns or min(math.ceil(math.sqrt(len(block.panels))), int(width / SMALLEST_PANEL))
        side = min((width - GAP) / columns - gap, 2 * PAGE_WIDTH)
        margin = (width - GAP - columns * (side + gap)) / 2
        heading = 0.2 + LINE * (0 if block.symbols else min(2, len(ranges[0].outlines)))
        has_coasts = look.backdrop.coasts and max(each.span for each in block.panels) >= coasts.LEAST_SPAN
        for index, panel in enumerate(block.panels):
            row, column = divmod(index, columns)
            bottom = down + (row + 1) * (heading + side + gap) - gap
            places.append((block, has_coasts, panel, margin + gap + column * (side + gap), bottom, side))
        down = bottom + gap
        if block.keys:
            widest = max(text_inches(str(key.get_label()), KEY_POINTS) for key in block.keys)
            across = max(1, int(width / (widest + KEY_ROOM)))
            keys.append((block, down - GAP, across))
            down += LEGEND_ROW * (1 + math.ceil(len(block.keys) / across))
    credit = _credit_lines(credit_of(look.backdrop, any(place[1] for place in places)), width - 2 * GAP)
    down += LINE * len(credit)
    figure.set_size_inches(width, down)

    for block, has_coasts, panel, left, bottom, side in in_steps(places, 0.5):
        axes = figure.add_axes((left / width, 1 - bottom / down, side / width, side / down))
        corner = panel.centre - panel.span / 2
        _draw_panel(
            axes, panel, Viewport(panel.plane, corner, panel.span, side), block.symbols, look, has_coasts
        )
    for block, top, across in keys:
        legend = figure.legend(
            handles=block.keys,
            title=block.caption,
            loc="upper center",
            bbox_to_anchor=(0.5, 1 - top / down),
            ncols=min(len(block.keys), across),
            frameon=False,
            fontsize=KEY_POINTS,
            title_fontsize=min(KEY_POINTS, width / (LETTER_WIDTH * len(block.caption))),
            borderaxespad=0.2,
            columnspacing=1.2,
        )
        _as_names(legend.texts)
    if credit:
        figure.text(
            1 - GAP / width, 0.06 / down, "\n".join(credit), size=CREDIT_POINTS, color=MUTED, ha="right"
        )


def draw_on(axes: Axes, ranges: Sequence[Range], look: MapOptions) -> None:
    """Draw all ranges in the fixes' CRS, on axes that may hold other layers."""
    symbols = Symbols([ranges], look.theme)
    for range_ in ranges:
        polygons = range_.plane.polygons_to_source([outline.polygon for outline in range_.outlines])
        symbols.draw(axes, range_, polygons)
        axes.update_datalim(shapely.get_coordinates(polygons[-1]))
        if look.fixes:
            draw_dots(axes, range_.fixes.xy, 1.2, darker(symbols.colour(range_), 0.4))
    axes.autoscale_view()
    latitude = np.mean(axes.get_ylim()) if ranges[0].plane.crs.is_geographic else 0
    axes.set_aspect(1 / math.cos(math.radians(np.clip(latitude, -85, 85))))
    draw_backdrop(axes, look.backdrop, symbols.animals, np.asarray, np.asarray)
    _as_names(axes.legend(handles=symbols.keys + backdrop_keys(look.backdrop), fontsize="small").texts)
    if credit := _credit_lines(credit_of(look.backdrop, False), axes.bbox.width / axes.figure.dpi):
        draw_text(axes, 0.99, 0.01, "\n".join(credit), size=CREDIT_POINTS, color=INK, ha="right", va="bottom")


def _credit_lines(credit: str, inches: float) -> list[str]:
    return textwrap.wrap(credit, max(20, int(inches / (LETTER_WIDTH * CREDIT_POINTS))))


def _as_names(texts: Sequence[Any]) -> None:
    for text in texts:
        text.set(parse_math=False, family=fonts_for(text.get_text()))


def _separate_panels(ranges: Sequence[Range], look: MapOptions) -> PanelGrid:
    caption = look.caption or estimator_titles(ranges)
    if any(interval_of(range_.outlines[-1]) for range_ in ranges):
        caption += ", with 95% intervals"
    if len(ranges) > MOST_PANELS:
        caption += f". The first {MOST_PANELS} of {len(ranges):,} groups are shown."
        ranges = ranges[:MOST_PANELS]
    views = [
        _view(box, each.estimate.sample.xy) for each, box in zip(ranges, main_extents(ranges), strict=True)
    ]
    spans = [span for _, span in views]
    if max(spans) <= SAME_SCALE * min(spans):
        views = [(centre, max(spans)) for centre, _ in views]
    if look.shows_shores and look.backdrop.coasts and not (look.backdrop.excluded or look.backdrop.support):
        least = coasts.LEAST_SPAN
        views = [(centre, least if least / 3 < span < least else span) for centre, span in views]
    panels = [
        MapPanel(_heading(range_), [range_], range_.plane, *view)
        for range_, view in zip(ranges, views, strict=True)
    ]
    outlines = ranges[0].outlines
    keys: list[Artist] = [
        Patch(label=outline_name(a), **b) for a, b in zip(outlines, _fills(len(outlines), look), strict=True)
    ]
    if look.fixes:
        keys.append(Line2D([], [], linestyle="", marker=".", markersize=3, color=INK, label="Fixes"))
    return PanelGrid(panels, _column_count(ranges), None, keys + backdrop_keys(look.backdrop), caption)


def _heading(range_: Range) -> str:
    is_everyone = range_.estimate.form == "population" and str(range_.group) == EVERYONE
    return "All animals" if is_everyone else str(range_.group)


def _shared_panels(ranges: Sequence[Range], look: MapOptions) -> list[PanelGrid]:
    """One panel, or one for each period that several animals share, or an overview and one for each site."""
    sites = sites_of(ranges)
    shown, whole = joined(sites).ranges, _framed("All ranges", joined(sites))
    caption = f"{estimator_titles(ranges)}: {join_with_and(map(outline_name, ranges[0].outlines))}"
    framed = sum(map(len, joined(sites).corners))
    if framed < shapely.get_num_coordinates([widest_outline(range_) for range_ in ranges]).sum():
        caption += ". Far pieces with few fixes may lie off the map"
    if len(sites) > 1:
        frames = [_framed(site_title(site), site) for site in sites[:MOST_PANELS]]
        symbols = Symbols([shown], look.theme)
        overview = PanelGrid([whole._replace(sites=sites)], 1, symbols, [], "")
        return [overview, PanelGrid(frames, 0, symbols, symbols.keys + backdrop_keys(look.backdrop), caption)]
    names = list(map(period_name, shown))
    order = calendar_order([(range_.group.id, name) for range_, name in zip(shown, names, strict=True)])
    periods = {name: list(compress(shown, (each == name for each in names))) for name in order}
    panels = [whole._replace(heading=period or whole.heading, ranges=own) for period, own in periods.items()]
    if len(periods) > min(MOST_PERIODS, len(shown) / 2) or len({each.group.id for each in shown}) == 1:
        panels = [whole]
    symbols = Symbols([panel.ranges for panel in panels], look.theme)
    if symbols.by_period:
        panels = [whole._replace(heading=shown[0].group.id)]
    keys = symbols.keys + backdrop_keys(look.backdrop)
    return [PanelGrid(panels, math.ceil(math.sqrt(len(panels))), symbols, keys, caption)]


def _framed(heading: str, site: Site) -> MapPanel:
    sources = np.vstack([range_.fixes.xy[:: len(range_.fixes) // 20 + 1] for range_ in site.ranges])
    plane = Plane.around(sources, site.ranges[0].plane.crs)
    corners = extent_in(plane, site)
    return MapPanel(heading, site.ranges, plane, *_view(corners, corners))


def _fills(count: int, look: MapOptions) -> list[dict[str, Any]]:
    colours = colormaps["YlOrRd"](np.linspace(0.62, 0.14, count) if count > 1 else [0.3])
    colours[:, 3] = SEE_THROUGH if look.backdrop.has_pictures or look.shows_shores else 1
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


def _draw_panel(
    axes: Axes, panel: MapPanel, window: Viewport, symbols: Symbols | None, look: MapOptions, has_coasts: bool
) -> None:
    (west, south), span, side = window.corner, window.span, window.side
    axes.set(xlim=(west, west + span), ylim=(south, south + span), frame_on=False)
    axes.add_artist(
        Rectangle((west, south), span, span, fill=False, ec="#aab1ba", lw=0.6, clip_on=False, zorder=6)
    )
    if has_coasts:
        draw_coasts(axes, look.backdrop.world, window.plane, side)
    animals = {animal for range_ in panel.ranges for animal in (range_.group.id, *range_.fixes.animals[0])}
    draw_backdrop(axes, look.backdrop, animals, window.plane.to_source, window.plane.to_metres)
    lines = 0 if symbols else min(2, len(panel.ranges[0].outlines))
    name = short_name(panel.heading, int(side * 16))
    size = min(9, side / max(text_inches(name, 1, "bold"), 1e-9))
    top = 1 + (0.06 + LINE * lines) / side
    draw_text(axes, 0, top, name, size=size, weight="bold", color=INK, family=fonts_for(name))
    if symbols:
        draw_together(axes, panel.ranges, window, symbols, fixes=look.fixes, sites=panel.sites)
    else:
        _draw_alone(axes, panel.ranges[0], window, look)
    if look.coordinates:
        draw_coordinates(axes, window)
    else:
        axes.set_axis_off()
    draw_north(axes, window)
    draw_scale_bar(axes, window)
    for text in axes.texts if look.backdrop.has_pictures else ():
        text.set(path_effects=HALO)


def _draw_alone(axes: Axes, range_: Range, window: Viewport, look: MapOptions) -> None:
    xy, side, outlines = range_.estimate.sample.xy, window.side, range_.outlines
    for outline, style in zip(outlines[::-1], _fills(len(outlines), look)[::-1], strict=True):
        if outline.polygon.area < (window.span * 0.06 / side) ** 2:  # of a few dots' size
            style = {**style, "linewidth": 1.2}
            if outline is outlines[0]:  # a core would be lost under its own fixes
                style |= {"edgecolor": style["facecolor"], "zorder": 3}
        axes.add_artist(PathPatch(outline_path([outline.polygon]), joinstyle="round", **style))
    shown = xy[window.holds(xy)]
    if look.fixes:
        size = float(np.clip(12 * side / math.sqrt(len(shown) + 1), 0.75, 2))
        draw_dots(axes, thin_dots(shown, window, size), size, INK)

    ends, unit = outlines[:: max(1, len(outlines) - 1)], look.theme.area_unit
    areas = "\n".join(
        (outline_text(each, unit) if each.level else area_text(each.polygon.area, unit)) + _birds(each)
        for each in ends
    )
    widest = max(text_inches(line, 1) for line in areas.split("\n"))
    draw_text(axes, 0, 1 + 0.05 / side, areas, size=min(7, side / widest), color=MUTED)
    # Without fixes the map is for sharing, and their numbers by day and night would give the latitude.
    if look.fixes:
        beyond = f"\n{len(xy) - len(shown):,} off the map" if len(shown) < len(xy) else ""
        draw_text(axes, 0.97, 0.03, f"{len(xy):,} fixes{beyond}", size=6.5, color=MUTED, ha="right")
    elif not window.holds(shapely.get_coordinates(outlines[-1].polygon)).all():
        draw_text(axes, 0.97, 0.03, "Part is off the map", size=6.5, color=MUTED, ha="right")
    verdict, doubts = range_.residency.verdict, outlines[-1].extras.get("n_doubtful")
    if animals := outlines[-1].extras.get("n_animals"):
        verdict = format_count(int(animals), "animal")
        verdict += f", {format_count(int(doubts), 'range')} in doubt" if doubts else ""
    colour, weight = (WARNING, "bold") if is_doubtful(range_) or doubts else (MUTED, "normal")
    represent = outlines[-1].extras.get("represent")
    verdict += f"; {range_.kind}" if represent is None else f" tracked; {represent:.1f}% representative"
    size = min(6.5, (side - 0.35) / (LETTER_WIDTH * len(verdict)))
    draw_text(axes, 0.03, 1 - 0.05 / side, verdict, size=size, color=colour, weight=weight, va="top")


def _birds(outline: Outline) -> str:
    least, most = (outline.extras.get(name, math.nan) for name in ("birds_min", "birds_max"))
    return "" if math.isnan(least) else f", used by {least:,.0f} to {most:,.0f} birds"
