"""A Matplotlib figure, for the screen or for a file."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure

from ..errors import InputError
from ..io.staging import staged_file

SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".tif", ".eps")
DPI = 300
MOST_PIXELS = 12e6  # a figure of many panels gets fewer dots per inch,
LEAST_DPI = 90  # as long as its text can be read
LONGEST_SIDE = 30_000  # pixels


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
        quick = {"pil_kwargs": {"compress_level": 2}} if path.suffix.lower() == ".png" else {}
        figure.savefig(scratch, dpi=int(dpi), **quick)  # type: ignore[arg-type]
