"""A Matplotlib figure, for the screen or for a file."""

import base64
import io
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from ...core.work import checkpoint
from ...errors import InputError
from ...io.staging import staged_file
from ...study.analyses import ANALYSES, Analysis, Row
from ...study.ranges import Range
from ..backdrop import Backdrop
from ..labels import short_name

SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff", ".eps")
DPI = 300
MOST_PIXELS = 12e6  # a figure of many panels gets fewer dots per inch,
LEAST_DPI = 90  # as long as its text can be read
LONGEST_SIDE = 30_000  # pixels
EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}  # many journals refuse Type 3 fonts
UNHINTED: Any = {"text.hinting": "no_hinting"}  # hinting is for screens, and takes half the time of a word
PANEL_WIDTH, PANEL_HEIGHT = 2.7, 2.1  # inches, for one measure of a parameter's candidates
# Fonts that come with Windows, macOS and Linux, for the scripts that Matplotlib's own font lacks.
WIDE_FONTS = (
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Leelawadee UI",
    "Arial Unicode MS",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
)


def fonts_for(name: str) -> list[str]:
    """The fonts to try for each letter of an animal's name."""
    installed = () if name.isascii() else get_font_names()
    return [*rcParams["font.family"], *(font for font in WIDE_FONTS if font in installed)]


class ShownOnce(Figure):
    """A notebook shows a cell's value, and then pyplot's open figures. This one closes as it is shown."""

    def _repr_mimebundle_(self, **_: Any) -> None:
        from matplotlib import pyplot

        if "inline" in pyplot.get_backend():
            pyplot.close(self)


@contextmanager
def figure_for(
    path: str | os.PathLike[str] | None, *, overwrite: bool, inputs: Iterable[Path] = ()
) -> Iterator[Figure]:
    """Yield a figure to draw on: pyplot's if there is no path, else one that is then written there."""
    if path is None:
        from matplotlib import pyplot  # starts a window system, which files do not need

        figure = pyplot.figure(FigureClass=ShownOnce)
        try:
            yield figure
        except BaseException:
            pyplot.close(figure)
            raise
        return
    path = Path(path).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write a figure as {path.name}; end its name with {', '.join(SUFFIXES)}.")
    with staged_file(path, overwrite=overwrite, inputs=inputs) as scratch:
        figure = Figure(facecolor="white")
        yield figure
        width, height = figure.get_size_inches()
        dpi = min(DPI, max(LEAST_DPI, math.sqrt(MOST_PIXELS / (width * height))), LONGEST_SIDE / height)
        quick = {"pil_kwargs": {"compress_level": 1}} if path.suffix.lower() == ".png" else {}
        with rc_context(EDITABLE_TEXT | UNHINTED):
            figure.savefig(scratch, dpi=int(dpi), **quick)  # type: ignore[arg-type]


def as_data_url(figure: Figure, dpi: int) -> str:
    """A figure as the source of a picture within a page."""
    with rc_context(UNHINTED):
        figure.savefig(picture := io.BytesIO(), format="png", dpi=dpi, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(picture.getbuffer()).decode()}"


def plot_analysis(
    analysis: Analysis,
    rows: Sequence[Row],
    path: Any,
    *,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
    backdrop: Backdrop | None = None,
) -> Figure:
    """Draw an analysis's figure, and write it if there is a path."""
    with figure_for(path, overwrite=overwrite, inputs=inputs) as figure:
        draw_analysis(figure, analysis, rows, backdrop)
    return figure


def draw_analysis(
    figure: Figure, analysis: Analysis, rows: Sequence[Row], backdrop: Backdrop | None = None
) -> None:
    """The figure of an analysis that gives polygons is a map, and takes any backdrop."""
    module, function = analysis.figure.split(".")
    beneath = [backdrop or Backdrop()] if analysis.geometry == "polygons" else []
    getattr(import_module(f".{module}", __package__), function)(figure, rows, *beneath)


def draw_selections(figure: Figure, ranges: Sequence[Range]) -> None:
    """Draw a row for each chosen parameter of each group, and a panel for each measure."""
    rows = [(range_, selection) for range_ in ranges for selection in range_.estimate.selections()]
    if not rows:
        raise InputError(f"There is nothing to plot. {ANALYSES['candidates'].empty}")
    columns = max(1, *(len(selection.columns) for _, selection in rows))
    width, height = columns * PANEL_WIDTH, len(rows) * PANEL_HEIGHT
    figure.set_size_inches(width, height)
    for row, (range_, selection) in enumerate(rows):
        checkpoint()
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
        heading = f"{short_name(range_.group, 40)}: {selection.parameter} = {selection.chosen:.4g}"
        top = 1 - (row * PANEL_HEIGHT + 0.18) / height
        figure.text(
            0.1 / width, top, heading, size=9, weight="bold", family=fonts_for(heading), parse_math=False
        )
