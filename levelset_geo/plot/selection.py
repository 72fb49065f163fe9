"""How parameters were chosen: what was measured for each candidate."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from ..core.work import report
from ..errors import InputError
from ..study.ranges import Range
from .figures import fonts_for
from .labels import title

PANEL_WIDTH, PANEL_HEIGHT = 2.7, 2.1  # inches


def draw_selections(figure: Figure, ranges: Sequence[Range]) -> None:
    """Draw a row for each chosen parameter of each group, and a panel for each measure."""
    rows = [(home, selection) for home in ranges for selection in home.estimate.selections()]
    if not rows:
        raise InputError(
            "No parameter was chosen among candidates, so there is nothing to plot. Leave out the "
            "parameters of lch or histogram, or give locoh k='auto'."
        )
    columns = max(1, *(len(selection.columns) for _, selection in rows))
    width, height = columns * PANEL_WIDTH, len(rows) * PANEL_HEIGHT
    figure.set_size_inches(width, height)
    for row, (home, selection) in enumerate(rows):
        report(0)
        values = np.asarray(selection.values, dtype=float)
        for column, (name, measured) in enumerate(selection.columns.items()):
            left, bottom = column * PANEL_WIDTH + 0.65, height - (row + 1) * PANEL_HEIGHT + 0.45
            size = (PANEL_WIDTH - 0.8) / width, (PANEL_HEIGHT - 0.8) / height
            axes = figure.add_axes((left / width, bottom / height, *size))
            axes.plot(values, measured, marker="o", markersize=3, linewidth=1, color="#27496d")
            axes.axvline(selection.chosen, color="#d9480f", linewidth=1, linestyle="--")
            if values.min() > 0 and values.max() > 8 * values.min() and np.ptp(np.diff(values)) > 0:
                axes.set_xscale("log")
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
                axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
                axes.xaxis.set_minor_formatter(NullFormatter())
            if (np.mod(measured, 1) == 0).all():
                axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
            axes.set_xlabel(selection.parameter, size=8)
            axes.set_ylabel(name, size=8)
            axes.tick_params(labelsize=7)
            axes.yaxis.get_offset_text().set_fontsize(7)
            axes.spines[["top", "right"]].set_visible(False)
        heading = f"{title(home.group, 40)}: {selection.parameter} = {selection.chosen:.4g}"
        top = 1 - (row * PANEL_HEIGHT + 0.18) / height
        figure.text(
            0.1 / width, top, heading, size=9, weight="bold", family=fonts_for(heading), parse_math=False
        )
