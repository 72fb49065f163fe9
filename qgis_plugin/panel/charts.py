"""One animal's timeline, variogram and area curve, as a picture."""

import io
from itertools import groupby
from typing import Any

import numpy as np

from levelset_geo.hosting import ANALYSES, AreaUnit, Study

from ..resources import tr

DOTS = 5000  # the most fixes of one range in the timeline
DPI = 96
LINES = ("-", "--", ":", "-.")


def charts(study: Study, colour: str, width: int, height: int, sharpness: float) -> bytes:
    """A PNG of so many of the screen's points. It may be drawn on any thread."""
    from matplotlib import dates
    from matplotlib.figure import Figure  # Matplotlib would slow the start of QGIS

    figure = Figure((width / DPI, height / DPI), DPI * sharpness, layout="constrained")
    axes = figure.subplot_mosaic("TT;VA")
    unit = study.area_unit
    for range_ in study.ranges:
        every = slice(None, None, len(range_.fixes) // DOTS + 1)
        away = np.hypot(*(range_.plane.xy - np.median(range_.plane.xy, axis=0)).T)
        axes["T"].plot(
            np.asarray(range_.fixes.times)[every], away[every] / 1000, ".", color=colour, markersize=1.5
        )
    axes["T"].xaxis.set_major_locator(ticks := dates.AutoDateLocator(minticks=3, maxticks=7))
    axes["T"].xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))
    variogram = ANALYSES["variogram"].rows(study)
    _curves(axes["V"], variogram, "lag_days", "model_km2", "grey", unit)
    _curves(axes["V"], variogram, "lag_days", "semivar_km2", colour, unit)
    _curves(axes["A"], ANALYSES["area_curve"].rows(study), "days", "area_km2", colour, unit)
    words = {
        "T": (tr("Each fix's distance from the middle (km)"), ""),
        "V": (tr("Variogram ({})").format(unit.symbol), tr("Days between fixes")),
        "A": (tr("Area so far ({})").format(unit.symbol), tr("Days of tracking")),
    }
    for key, (title, across) in words.items():
        axes[key].set_title(title, size=9, loc="left")
        axes[key].set_xlabel(across, size=8)
        axes[key].set_ylim(bottom=0)
        axes[key].tick_params(labelsize=8)
        axes[key].xaxis.get_offset_text().set_fontsize(8)
        axes[key].spines[["top", "right"]].set_visible(False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi="figure")
    return picture.getvalue()


def _curves(axes: Any, rows: list[dict[str, Any]], x: str, y: str, colour: str, unit: AreaUnit) -> None:
    """A line for each level, and a kind of line for each period."""
    for number, (_, of_period) in enumerate(groupby(rows, lambda row: row.get("period"))):
        for _, own in groupby(of_period, lambda row: row.get("level")):
            across, up = np.array([(row[x], row[y]) for row in own], float).T
            axes.plot(across, unit.per_km2 * up, LINES[number % len(LINES)], color=colour, linewidth=1.2)
