"""The displacement plot: distance from the start against time, with the phases shaded."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ...core.tracks.phases import JOURNEY, SHUTTLING, STAY, STOPOVER, WANDERING
from ...core.work import in_steps
from ...study.analyses import Row
from ..theme import INK
from .figures import fonts_for

COLOURS = {
    STAY: "#cfe8dc",
    JOURNEY: "#f5b861",
    STOPOVER: "#9a7bc0",
    SHUTTLING: "#9ccbf0",
    WANDERING: "#efe79a",
}
STOPOVER_HEIGHT = 0.12  # of a panel; it is a bar at the foot of its journey
MOST_ANIMALS = 60


def draw_displacement(figure: Figure, rows: Sequence[Row]) -> None:
    """A panel for each animal, from the rows of the table of phases."""
    animals = [list(own) for _, own in groupby(rows, lambda row: row["id"])]
    if len(animals) > MOST_ANIMALS:
        figure.suptitle(f"The first {MOST_ANIMALS} of {len(animals)} animals", size=9)
    animals = animals[:MOST_ANIMALS]
    columns = 1 if len(animals) <= 3 else 2 if len(animals) <= 16 else 3
    lines = math.ceil(len(animals) / columns)
    width, height = max(7.5, 4.5 * columns), 0.6 + (2.4 if columns == 1 else 1.7) * lines
    figure.set_size_inches(width, height)
    margins = {
        "left": 0.75 / width,
        "right": 1 - 0.15 / width,
        "top": 1 - 0.45 / height,
        "bottom": 0.7 / height,
    }
    grid = figure.add_gridspec(lines, columns, hspace=0.55, wspace=0.14, **margins)
    for at, own in enumerate(in_steps(animals)):
        axes = figure.add_subplot(grid[divmod(at, columns)])
        draw_track(axes, own)
        axes.set_title(
            own[0]["id"], size=9, loc="left", pad=3, parse_math=False, family=fonts_for(own[0]["id"])
        )
    figure.supylabel("Distance from the first fix (km)", size=9, x=0.1 / width)
    add_legend(figure, rows, "lower center")


def draw_daily_displacement(figure: Figure, rows: Sequence[Row]) -> None:
    """For the report, by whole days, since the hours at which an animal moves tell its longitude."""
    daily = []
    for _, own in groupby(rows, lambda row: row["id"]):
        phases = list(own)
        times, km = phases[0]["displacement"]
        medians = pd.Series(km).groupby(times.astype("datetime64[D]")).median()
        curve = medians.index.to_numpy(), medians.to_numpy()
        daily += [
            row | {"displacement": curve, "start": row["start"][:10], "end": row["end"][:10]}
            for row in phases
        ]
    draw_displacement(figure, daily)


def draw_track(axes: Axes, rows: Sequence[Row]) -> None:
    """One animal's curve and phases."""
    times, km = rows[0]["displacement"]
    axes.plot(times, km, color=INK, linewidth=0.7)
    for row in rows:
        kind, (start, end) = (
            row["kind"],
            dates.date2num(np.array([row["start"], row["end"]], "datetime64[m]")),
        )
        top, edge = STOPOVER_HEIGHT if kind == STOPOVER else 1, COLOURS[kind] if kind == JOURNEY else "white"
        # The edge keeps a journey of a few hours in sight.
        axes.axvspan(
            start,
            end,
            0,
            top,
            facecolor=COLOURS[kind],
            edgecolor=edge,
            linewidth=0.6,
            zorder=0.5 * (kind != STAY),
        )
    axes.xaxis.set_major_locator(ticks := dates.AutoDateLocator(minticks=4, maxticks=9))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))
    axes.xaxis.get_offset_text().set_fontsize(7)
    axes.margins(x=0)
    axes.set_ylim(bottom=0)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)


def add_legend(figure: Figure, rows: Sequence[Row], where: Any) -> None:
    kinds = {row["kind"] for row in rows}
    patches = [
        Patch(color=colour, label=kind.capitalize()) for kind, colour in COLOURS.items() if kind in kinds
    ]
    figure.legend(handles=patches, loc=where, ncols=len(patches), frameon=False, fontsize=8)
