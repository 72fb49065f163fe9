"""A Matplotlib figure, for the screen or for a file."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from ..errors import InputError
from ..io.staging import staged_file

SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff", ".eps")
DPI = 300
MOST_PIXELS = 12e6  # a figure of many panels gets fewer dots per inch,
LEAST_DPI = 90  # as long as its text can be read
LONGEST_SIDE = 30_000  # pixels
EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}  # many journals refuse Type 3 fonts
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


@contextmanager
def figure_for(path: str | os.PathLike[str] | None, *, overwrite: bool) -> Iterator[Figure]:
    """Yield a figure to draw on: pyplot's if there is no path, else one that is then written there."""
    if path is None:
        from matplotlib import pyplot  # starts a window system, which files do not need

        figure = pyplot.figure()
        try:
            yield figure
        except BaseException:
            pyplot.close(figure)
            raise
        return
    path = Path(path).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write a figure as {path.name}; end its name with {', '.join(SUFFIXES)}.")
    with staged_file(path, overwrite=overwrite) as scratch:
        figure = Figure(facecolor="white")
        yield figure
        width, height = figure.get_size_inches()
        dpi = min(DPI, max(LEAST_DPI, math.sqrt(MOST_PIXELS / (width * height))), LONGEST_SIDE / height)
        quick = {"pil_kwargs": {"compress_level": 1}} if path.suffix.lower() == ".png" else {}
        with rc_context(EDITABLE_TEXT):
            figure.savefig(scratch, dpi=int(dpi), **quick)  # type: ignore[arg-type]
