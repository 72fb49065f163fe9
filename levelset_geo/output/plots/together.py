"""Several ranges on one printed panel: their colours, their keys, and names that keep clear of each other."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib import patheffects
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Rectangle

from ...core.arrays import Points
from ...core.work import in_steps
from ...study.geo.crs import Transform
from ...study.geo.planes import Plane
from ...study.ranges import Range
from ..backdrop.printed import outline_path
from ..framing import Site, boxes_on
from ..labels import format_count, is_doubtful, short_name
from ..sheets import OUTWARDS, box_of, box_ring
from ..theme import CORE_OPACITY, GREY, INK, MUTED, MapTheme, darker, fill_opacity
from .figures import fonts_for
from .map_elements import Viewport, draw_dots, text_inches, thin_dots

MOST_LABELS, MOST_KEYS = 150, 20
DASHES = (0, (4, 2))
HATCHES = ("////", "\\\\\\\\", "....", "----", "||||", "xxxx", "++++", "oo")
HALO = [patheffects.withStroke(linewidth=1.6, foreground="white")]
LABEL_POINTS, LABEL_HEIGHT, LABEL_GAP = 7, 0.11, 0.03  # the last two in inches


def period_name(range_: Range) -> str:
    """What a range shares with other animals' ranges: a phase has the same name in every year."""
    return range_.phase.name if range_.phase else range_.group.period or ""


class Symbols:
    """Colour tells the animal, and hatching its period. With one animal, colour tells the period."""

    def __init__(self, panels: Sequence[Sequence[Range]], theme: MapTheme) -> None:
        self.ranges, self.theme = [range_ for panel in panels for range_ in panel], theme
        self.animals = list(dict.fromkeys(range_.group.id for range_ in self.ranges))
        is_mixed = any(len(set(map(period_name, panel))) > 1 for panel in panels)
        shown = {range_.group.period for range_ in self.ranges}
        self.periods = [period for period in theme.periods if period in shown and is_mixed]
        self.by_period = is_mixed and len(self.animals) == 1
        is_hatched = not self.by_period and len(self.periods) <= len(HATCHES)
        self.hatches = dict(zip(self.periods, HATCHES, strict=False)) if is_hatched else {}

    def colour(self, range_: Range) -> str:
        id, period = range_.group.id, range_.group.period
        return self.theme.periods[str(period)] if self.by_period else self.theme.animals[id]

    def label(self, range_: Range) -> str:
        group = range_.group
        return short_name(str(group.period) if self.by_period else group if self.periods else group.id, 24)

    def draw(self, axes: Axes, range_: Range, polygons: Sequence[shapely.Geometry]) -> None:
        colour, dashes = self.colour(range_), DASHES if is_doubtful(range_) else "solid"
        hatch = self.hatches.get(str(range_.group.period))
        fill = (colour, fill_opacity(len(polygons)) / (2 if hatch else 1))
        for polygon in polygons[::-1]:
            style: Any = {"fc": fill, "ec": colour, "lw": 0.7, "ls": dashes, "joinstyle": "round"}
            axes.add_artist(PathPatch(outline_path([polygon]), hatch=hatch, **style))
            hatch = None

    @property
    def keys(self) -> list[Artist]:
        names, noun = (self.periods, "period") if self.by_period else (self.animals, "animal")
        colours = self.theme.periods if self.by_period else self.theme.animals
        named = {name: colours[name] for name in names}
        keys: list[Artist] = [
            Patch(label=short_name(name, 20), facecolor=(colour, CORE_OPACITY), edgecolor=colour)
            for name, colour in (
                named if len(named) <= MOST_KEYS else {format_count(len(named), noun): GREY}
            ).items()
        ]
        keys += [
            Patch(label=short_name(period, 20), fill=False, edgecolor=MUTED, hatch=hatch)
            for period, hatch in self.hatches.items()
        ]
        if any(map(is_doubtful, self.ranges)):
            keys.append(Patch(label="May not be a home range", fill=False, edgecolor=MUTED, linestyle=DASHES))
        return keys


class Labels:
    """Puts each name at the first side of its shape that is free and within the panel, or leaves it out."""

    def __init__(self, axes: Axes, window: Viewport) -> None:
        self.axes, self.inch = axes, window.span / window.side
        self.inside = window.corner + np.array([[0], [window.span]]) - LABEL_GAP * self.inch * OUTWARDS
        (west, south), (east, north) = self.inside
        scale_bar = shapely.box(
            west, south, west + 0.38 * window.span, south + 0.04 * window.span + 0.15 * self.inch
        )
        self.taken = [scale_bar, shapely.box(east - 0.25 * self.inch, north - 0.32 * self.inch, east, north)]

    def add(self, name: str, corners: Points, colour: str, weight: str = "normal") -> None:
        if len(self.taken) >= MOST_LABELS:
            return
        half = np.array([text_inches(name, LABEL_POINTS, weight) + LABEL_GAP, LABEL_HEIGHT]) * self.inch / 2
        sides = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
        edges = corners[(corners @ sides.T).argmax(axis=0)]
        for centre in [*edges + sides * (half + LABEL_GAP * self.inch), box_of(corners).mean(axis=0)]:
            moved = np.clip(centre, *(self.inside - half * OUTWARDS))
            room = shapely.box(*(moved + half * OUTWARDS).ravel())
            if (np.abs(moved - centre) <= half).all() and not shapely.intersects(room, self.taken).any():
                self.taken.append(room)
                style: Any = {
                    "size": LABEL_POINTS,
                    "weight": weight,
                    "color": colour,
                    "family": fonts_for(name),
                }
                style |= {"ha": "center", "va": "center", "zorder": 5, "path_effects": HALO}
                self.axes.text(moved[0], moved[1], name, parse_math=False, **style)
                return


def transform_into(plane: Plane, range_: Range) -> Transform:
    return lambda xy: plane.to_metres(range_.plane.to_source(xy))


def extent_in(plane: Plane, site: Site) -> Points:
    """The lower and the upper corner of a site."""
    return box_of(boxes_on(lambda range_, xy: transform_into(plane, range_)(xy), site).reshape(-1, 2))


def _simplified(polygon: shapely.Geometry, tolerance: float) -> shapely.Geometry:
    """For drawing only, where parts may touch: to keep them apart takes thirty times as long."""
    parts = shapely.get_parts(polygon)
    simple = shapely.simplify(parts, tolerance, preserve_topology=False)
    kept = np.where(shapely.is_empty(simple), parts, simple)  # a speck stays a speck
    return shapely.MultiPolygon(list(shapely.get_parts(kept)))


def draw_together(
    axes: Axes,
    ranges: Sequence[Range],
    window: Viewport,
    symbols: Symbols,
    *,
    fixes: bool,
    sites: Sequence[Site],
) -> None:
    """An overview of `sites` frames and numbers those, and names no range."""
    inch, labels = window.span / window.side, Labels(axes, window)
    for range_ in in_steps(sorted(ranges, key=lambda each: -each.outlines[-1].polygon.area), 0.05):
        into, colour = transform_into(window.plane, range_), symbols.colour(range_)
        polygons = shapely.transform(
            [_simplified(each.polygon, inch / 600) for each in range_.outlines], into
        )
        symbols.draw(axes, range_, polygons)
        parts = [
            each
            for each in shapely.get_parts(polygons[-1])
            if window.holds(shapely.get_coordinates(each)).any()
        ]
        if not parts:
            continue
        largest = shapely.get_coordinates(max(parts, key=shapely.area))
        if np.ptp(largest, axis=0).max() < 0.05 * inch:  # too small to see
            dot: Any = {"marker": "o", "markersize": 3.5, "mec": "white", "mew": 0.4, "zorder": 3}
            axes.add_artist(Line2D(*largest[:1].T, color=colour, **dot))
        elif fixes and not sites:
            draw_dots(axes, thin_dots(into(range_.estimate.sample.xy), window, 1.2), 0.8, darker(colour, 0.4))
        if not sites:
            labels.add(symbols.label(range_), largest, darker(colour, 0.4))
    for number, site in enumerate(sites):
        low, high = extent_in(window.plane, site) + math.sqrt(window.side) * inch / 70 * OUTWARDS
        axes.add_artist(Rectangle(low, *(high - low), fill=False, edgecolor=INK, linewidth=0.5, zorder=4))
        middles = box_ring(np.array([low, high]))[1::2]
        labels.add(str(number + 1), middles, INK, "bold")
