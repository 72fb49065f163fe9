"""The figure of ranges in three dimensions: for each group a map, and a view across its long axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from shapely import MultiPolygon

from ...core.arrays import Points
from ...core.tracks.spacing import Axes as MapAxes
from ...core.tracks.spacing import thinned
from ...core.volume import Limits, Terrain
from ...core.work import in_steps
from ...study.analyses.volumes import volume_of
from ...study.ranges import Range, Study
from ...study.settings import Settings
from ..backdrop.printed import outline_path
from ..labels import is_doubtful, outline_text, short_name
from ..theme import INK, MUTED, darker, fill_opacity, range_colours
from .figures import fonts_for
from .map_elements import Viewport, draw_north, draw_scale_bar

SIDE, WIDTH, GAP, HEAD = 2.7, 7.4, 0.5, 0.5  # inches
MOST_FIXES, MOST_GROUPS = 5000, 60
MARGIN = 0.08
LINE_POINTS, LETTERS = 400, [12, -13]  # along the line of the view, and those at which A and B stand


def draw_volumes(figure: Figure, ranges: Sequence[Range], study: Study, *, fixes: bool) -> None:
    """Draw some of a study's ranges, in the colours that their layers have."""
    colours = range_colours(study)
    if len(ranges) > MOST_GROUPS:
        figure.suptitle(omitted_groups_text(ranges), y=1, size=7, color=INK)
    row, ranges = HEAD + SIDE + GAP, ranges[:MOST_GROUPS]
    figure.set_size_inches(WIDTH, tall := row * len(ranges))
    for number, range_ in enumerate(in_steps(ranges, 0.5)):
        bottom = (tall - row * (number + 1) + GAP) / tall
        above = figure.add_axes((0.1 / WIDTH, bottom, SIDE / WIDTH, SIDE / tall))
        beside = figure.add_axes(((SIDE + 0.85) / WIDTH, bottom, (WIDTH - SIDE - 1) / WIDTH, SIDE / tall))
        _draw_group(above, beside, range_, colours[range_.group.id], study.settings, fixes)


def omitted_groups_text(ranges: Sequence[Range]) -> str:
    return f"The first {MOST_GROUPS} of {len(ranges):,} groups are shown." * (len(ranges) > MOST_GROUPS)


def _draw_group(
    above: Axes, beside: Axes, range_: Range, colour: str, settings: Settings, fixes: bool
) -> None:
    volume = volume_of(range_)
    bodies = [
        volume.body(each.level) if each.level else volume.above(each.threshold) for each in range_.outlines
    ]
    shadows = [body.side() for body in bodies]
    keys = []
    for place in reversed(range(len(bodies))):
        look: dict[str, Any] = {
            "facecolor": (colour, fill_opacity(len(bodies))),
            "edgecolor": darker(colour, 0.3),
            "linewidth": 0.6,
        }
        look |= {"linestyle": "--"} if is_doubtful(range_) else {}
        above.add_patch(PathPatch(outline_path([range_.outlines[place].polygon]), **look))
        beside.add_patch(PathPatch(outline_path([shadows[place]]), **look))
        as_seen = 1 - (1 - fill_opacity(len(bodies))) ** (len(bodies) - place)  # over the wider ones
        look["facecolor"] = colour, as_seen
        keys.append(Patch(label=outline_text(range_.outlines[place]), **look))

    xyz = thinned(volume.sample.xyz, MOST_FIXES)
    along = volume.lattice.frame.axes.from_map(xyz[:, :2])[:, 0]
    if fixes:
        dots = {
            "s": 1.2,
            "color": INK,
            "alpha": min(0.6, 15 / len(xyz) ** 0.5),
            "linewidths": 0,
            "rasterized": True,
        }
        above.scatter(*xyz[:, :2].T, **dots)
        beside.scatter(along, xyz[:, 2], **dots)

    extent = _extent(_corners(shadows[-1], np.column_stack([along, xyz[:, 2]])))
    footprint = _corners(range_.outlines[-1].polygon, xyz[:, :2])
    line = _line_of_view(volume.lattice.frame.axes, footprint, extent)
    low, high = _extent(np.vstack([footprint, line[LETTERS]]))
    span = float((high - low).max())
    window = Viewport(range_.plane, (low + high - span) / 2, span, SIDE)
    above.set(
        xlim=window.corner[0] + np.array([0, span]),
        ylim=window.corner[1] + np.array([0, span]),
        xticks=[],
        yticks=[],
    )
    draw_scale_bar(above, window)
    draw_north(above, window)
    name = short_name(range_.group, 40) + f" ({range_.residency.verdict})" * is_doubtful(range_)
    above.set_title(name, loc="left", size=9, color=INK, family=fonts_for(name), parse_math=False)
    beside.legend(
        handles=keys[::-1],
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        fontsize=7,
        borderaxespad=0,
    )
    _frame_side(above, beside, volume.lattice.limits, line, extent, settings)


def _line_of_view(axes: MapAxes, footprint: Points, extent: tuple[Points, Points]) -> Points:
    """Points on the map, along the long axis through the middle of the footprint."""
    across = axes.from_map(footprint)[:, 1]
    along = np.linspace(extent[0][0], extent[1][0], LINE_POINTS)
    return axes.to_map(np.column_stack([along, np.full(LINE_POINTS, (across.min() + across.max()) / 2)]))


def _frame_side(
    above: Axes, beside: Axes, limits: Limits, line: Points, extent: tuple[Points, Points], settings: Settings
) -> None:
    """The line of the view on the map, the limits along it, and the axes."""
    (start, bottom), (end, top) = extent
    along = np.linspace(start, end, len(line))
    above.plot(*line[LETTERS].T, color=MUTED, linewidth=0.5, linestyle=":")
    for letter, place, x in zip("AB", line[LETTERS], (0.03, 0.97), strict=True):
        above.annotate(letter, place, size=7, color=INK, ha="center", va="center")
        beside.text(x, 0.97, letter, transform=beside.transAxes, size=7, color=INK, ha="center", va="top")
    for limit, heights, beyond in zip(
        (limits.floor, limits.ceiling), limits.at(line), (bottom, top), strict=True
    ):
        if isinstance(limit, Terrain):  # true only on the line, so it hides nothing
            beside.plot(along, heights.clip(bottom - 1, top + 1), color=MUTED, linewidth=0.7)
        elif bottom < limit < top:
            beside.axhspan(limit, beyond, color="#d9dde2", linewidth=0, zorder=0)
    unit, metres = ("km", 1000) if end - start > 3000 else ("m", 1)
    stretch = SIDE / (top - bottom) * (end - start) / (WIDTH - SIDE - 1)
    word = "Depth" if settings.downward else "Height" + " above the ground" * (limits.elevation is not None)
    beside.set(xlim=(start, end), ylim=(bottom, top))
    ticks = beside.xaxis.get_major_locator().tick_values(0, (end - start) / metres)
    ticks = [tick for tick in ticks if 0 <= tick <= (end - start) / metres]
    beside.set_xticks([start + tick * metres for tick in ticks], [f"{tick:,.10g}" for tick in ticks])
    beside.yaxis.set_major_formatter(lambda height, _: f"{height * settings.upward + 0:,.10g}")
    beside.set_xlabel(
        f"From A to B ({unit}). Heights are stretched {float(f'{stretch:.2g}'):,g} times", size=7, color=INK
    )
    beside.set_ylabel(f"{word} (m)", size=7, color=INK)
    beside.tick_params(labelsize=6.5, length=2.5, width=0.6, color=MUTED)
    for spine in (*above.spines.values(), *beside.spines.values()):
        spine.set(color=MUTED, linewidth=0.6)


def _corners(polygon: MultiPolygon, otherwise: Points) -> Points:
    return otherwise if polygon.is_empty else shapely.get_coordinates(polygon)


def _extent(points: Points) -> tuple[Points, Points]:
    margin = MARGIN * np.ptp(points, axis=0)
    return points.min(axis=0) - margin, points.max(axis=0) + margin
