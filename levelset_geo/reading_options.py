"""The table of reading and cleaning options, read by the command line and QGIS.

Each is a keyword of `read_fixes`, and may be given as text. This module imports nothing heavy.
"""

from dataclasses import dataclass
from typing import Literal

DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class Option:
    """One setting. Left out, it is found from the file, or that cleaning is not done."""

    name: str
    kind: Literal["text", "number", "choice", "file", "crs"]
    label: str
    help: str
    choices: tuple[str, ...] = ()


READING = (
    Option(
        "crs",
        "crs",
        "CRS of the coordinates",
        "The coordinate system, such as EPSG:32617, where the file does not say. Longitude and latitude "
        "need none. 'local' means plain metres.",
    ),
    Option("id", "text", "Animal column", "The column that names the animal. 'file' uses each file's name."),
    Option("x", "text", "X column", "The column of longitudes or eastings."),
    Option("y", "text", "Y column", "The column of latitudes or northings."),
    Option(
        "time",
        "text",
        "Time column",
        "The column of times, or several with commas between, such as Date,Time. 'none' reads no times.",
    ),
    Option(
        "timezone",
        "text",
        "Time zone",
        "The zone of times that do not state one, such as Europe/Rome or -05:00 (default UTC).",
    ),
    Option(
        "date_order",
        "choice",
        "Order of dates",
        "Whether the day, the month or the year comes first, where dates such as 05/07/11 do not show it.",
        DATE_ORDERS,
    ),
    Option("sheet", "text", "Sheet or layer", "The sheet of a workbook, or the layer, that holds the fixes."),
)

CLEANING = (
    Option(
        "deployments",
        "file",
        "Deployment table",
        "A table of collar, animal, start and end, or Movebank reference data. Each fix goes to the "
        "animal that wore the collar then, and the rest are left out.",
    ),
    Option(
        "drop_days",
        "number",
        "Days to drop after capture",
        "Leave out this many days from the start of each deployment, or from each animal's first fix.",
    ),
    Option("start", "text", "First date", "Leave out fixes before this date or time, such as 2024-03-01."),
    Option("end", "text", "Last date", "Leave out fixes after this date or time. The whole day is kept."),
    Option("max_dop", "number", "Maximum DOP", "Leave out fixes whose dilution of precision is above this."),
    Option(
        "max_speed",
        "text",
        "Maximum speed",
        "Leave out fixes that the animal could reach only faster than this: metres per second, or with a "
        "unit, such as 10km/h.",
    ),
    Option("thin", "text", "Thin to an interval", "Keep one fix per interval, such as 30min, 4h or 1d."),
)
