"""One record for every option, from which the library, the command line and QGIS make their own.

The tables of reading and cleaning are here. Those of a study are in `study.settings`, of the methods in
`methods`, and of the analyses in `study.analyses`. None of these imports anything heavy.
"""

import functools
import inspect
import math
import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeVar, cast

from .errors import InputError, KeywordError, did_you_mean

DEFAULT_LEVELS = (50.0, 95.0)
FORMATS = ("gpkg", "shp", "geojson", "kml", "parquet")
WEIGHTS = ("time", "equal", "optimal")
DEFAULT_WEIGHTS = "time"
RASTERS = ("density", "volume")  # that every range has
RASTER_KINDS = {**{kind: (kind,) for kind in RASTERS}, "both": RASTERS, "none": ()}
DATE_ORDERS = ("dmy", "mdy", "ymd")

Kind = Literal[
    "integer", "number", "numbers", "levels", "choice", "flag", "polygon",
    "text", "texts", "column", "file", "crs", "classes", "surface", "layer", "layers", "area",
]  # fmt: skip
# These are checked by the code that takes them.
UNCHECKED_KINDS = (
    "text",
    "texts",
    "column",
    "file",
    "crs",
    "classes",
    "surface",
    "layer",
    "layers",
    "area",
)


def checked_level(level: Any) -> float:
    """Return a level as a float, or refuse it."""
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) <= 100:
        raise InputError(f"A level is a percent above 0 and up to 100, such as 95; got {level!r}.")
    percent = float(level)
    if percent < 1:
        raise InputError(f"Levels are percent: write {percent * 100:g}, not {percent:g}.")
    return percent


def checked_height(height: Any, name: str) -> float:
    """Return metres of either sign as a float, or refuse them."""
    return Option(name, "number", "", "", minimum=-1e9, maximum=1e9).checked(height)


def checked_levels(levels: Any) -> tuple[float, ...]:
    """Return one level or several, ascending and without repeats."""
    several = isinstance(levels, Iterable) and not isinstance(levels, str)
    percents = sorted({checked_level(level) for level in (levels if several else [levels])})
    if not percents:
        raise InputError("Give at least one level, such as 95.")
    return tuple(percents)


class UnreadPolygon(NamedTuple):
    """The value of a polygon option that is read later, once the CRS of the fixes is known."""

    source: Any


@dataclass(frozen=True)
class Option:
    """One setting. If it is omitted, it takes its default, or else it is estimated from the data."""

    name: str
    kind: Kind
    label: str
    help: str
    choices: tuple[str, ...] = ()  # words that it takes; a number may take some too
    minimum: float | None = None  # None: any number above zero
    maximum: float = math.inf
    advanced: bool = False
    default: Any = None
    negatable: bool = False  # a flag that can be turned off too
    unit: str = ""
    placeholder: str = ""  # stands for the value in the command's help
    section: str = ""  # the heading that it is listed under

    def checked(self, value: Any) -> Any:
        """Return the value in its own type, or refuse it. Numbers may be given as text."""
        if isinstance(value, str) and value.strip().lower() in self.choices:
            return value.strip().lower()
        if self.kind in UNCHECKED_KINDS or isinstance(value, UnreadPolygon):
            return value
        if self.kind == "levels":
            return checked_levels(value)
        if self.kind == "polygon":
            if getattr(value, "geom_type", None) in ("Polygon", "MultiPolygon") and not value.is_empty:
                return value
            raise InputError(f"{self.name} must be a polygon.")
        if self.kind == "flag":
            if value in (True, False):
                return bool(value)
            raise InputError(f"{self.name} must be true or false; got {value!r}.")
        if self.kind == "numbers":
            items = value.replace(",", " ").split() if isinstance(value, str) else value
            numbers = tuple(map(self._number, items if isinstance(items, Iterable) else [items]))
            if numbers:
                return numbers
        return self._number(value)

    def _number(self, value: Any) -> float:
        try:
            number = math.nan if self.kind == "choice" or isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            number = math.nan
        large_enough = number > 0 if self.minimum is None else number >= self.minimum
        if large_enough and number <= self.maximum and math.isfinite(number):
            if self.kind != "integer":
                return number
            if number.is_integer():
                return int(number)
        raise InputError(f"{self.name} must be {self.expected}; got {value!r}.")

    @property
    def expected(self) -> str:
        """What the parameter takes, in words."""
        noun = {"integer": "a whole number", "number": "a number", "numbers": "numbers"}.get(self.kind)
        low = "above 0" if self.minimum is None else f"from {self.minimum:g}"
        high = f" up to {self.maximum:g}" if math.isfinite(self.maximum) else ""
        return " or ".join([*([f"{noun} {low}{high}"] if noun else []), *map(repr, self.choices)])


Function = TypeVar("Function", bound=Callable[..., Any])


# Keywords that mean the same in every function.
COMMON_KEYWORDS = {
    "overwrite": ("bool", "Replace existing files. An input is never replaced."),
    "settings": (
        "path, optional",
        "The settings.toml of an earlier run. Keywords that you give win over it, and None undoes one.",
    ),
    "workers": (
        "int, optional",
        "The most cores to use. By default it is all, or the number that made the ranges.",
    ),
    "executor": (
        "concurrent.futures.Executor, optional",
        "It does the work on groups, as on a Dask cluster.",
    ),
    "progress": ("callable, optional", "Called with the share done. It cancels by raising `Cancelled`."),
    "animals": ("str or list of str, optional", "The animals to draw. By default, all are drawn."),
    "fixes": ("bool", "Draw the fixes. False leaves only the outlines."),
    "level": ("float", "A percent of use, from 1 to 100."),
    "by": (
        "str or mapping, optional",
        'What gives each range its class: a column such as ``"sex"``, ``"period"``, ``"season"`` or '
        '``"phase"``, or a mapping from each animal\'s id. By default, all are one class.',
    ),
    "reference": (
        "str, optional",
        "The class that the others' means are divided by. The default is the first.",
    ),
}
DOCSTRING_TYPES = {
    "integer": "int",
    "number": "float",
    "numbers": "list of float",
    "levels": "float or list of float",
    "flag": "bool",
    "polygon": "polygon, GeoDataFrame or path",
    "texts": "str or list of str",
    "column": "str, number or array",
    "file": "path",
    "crs": "CRS",
    "surface": "float, path or DataArray",
    "classes": "path, GeoDataFrame or DataArray",
    "layer": "path, GeoDataFrame, DataArray or HabitatLayer",
    "layers": "dict, list, path or HabitatLayer",
    "area": "polygon, GeoDataFrame or path",
}


def documented(options: Iterable[Option] = ()) -> Callable[[Function], Function]:
    """Complete a docstring's Parameters from `options` and `COMMON_KEYWORDS`, where it lacks them."""

    def decorate(function: Any) -> Any:
        keywords = _keywords(function, options)
        known = COMMON_KEYWORDS | {
            each.name: (DOCSTRING_TYPES.get(each.kind, "str"), each.help) for each in options
        }
        start, returns, end = (inspect.getdoc(function) or "").partition("\n\nReturns\n")
        summary, _, written = start.partition("\n\nParameters\n----------")
        entries = {
            name: f"\n{name} : {kind}\n{textwrap.indent(textwrap.fill(words, 96), '    ')}"
            for name, (kind, words) in known.items()
            if name in keywords
        }
        entries |= {name: entry for entry, name in re.findall(r"(\n(\S+).*(?:\n .*)*)", written)}
        ordered = [entries.pop(name) for name in keywords if name in entries]
        listed = "".join([*ordered, *entries.values()])
        heading = "\n\nParameters\n----------" * bool(listed)
        function.__doc__ = f"{summary}{heading}{listed}{returns}{end}"
        return function

    return decorate


def public(options: Iterable[Option] = (), also: Iterable[str] = ()) -> Callable[[Function], Function]:
    """Make a function `documented`, and have it answer a misspelt keyword with the nearest name.

    If the function takes ``**keywords``, those are the names of `options`, and the undocumented `also`.
    """

    def decorate(function: Function) -> Function:
        known = [*_keywords(function, options), *also]

        @functools.wraps(documented(options)(function))
        def checking(*arguments: Any, **keywords: Any) -> Any:
            if unknown := [name for name in keywords if name not in known]:
                name = function.__name__
                advice = did_you_mean(unknown[0], known) or f" Python's help on {name} lists its keywords."
                raise KeywordError(f"{name} has no keyword {unknown[0]!r}.{advice}")
            return function(*arguments, **keywords)

        return cast(Function, checking)

    return decorate


def _keywords(function: Callable[..., Any], options: Iterable[Option]) -> list[str]:
    """The parameters of a function, with the names of `options` in place of its ``**keywords``."""
    names: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        is_rest = parameter.kind == parameter.VAR_KEYWORD
        names += [option.name for option in options] if is_rest else [parameter.name]
    return list(dict.fromkeys(names))


READING = (
    Option(
        "crs",
        "crs",
        "CRS of the coordinates",
        "The coordinate system, such as EPSG:32617, where the file does not say. Longitude and latitude "
        "need none. 'local' means plain metres.",
    ),
    Option(
        "id",
        "text",
        "Animal column",
        "The column that names the animal. 'file' uses each file's name, and 'none' pools all fixes.",
        placeholder="COLUMN",
    ),
    Option(
        "x",
        "text",
        "X column",
        "The column of longitudes or eastings, by name or by number from 1.",
        placeholder="COLUMN",
    ),
    Option(
        "y",
        "text",
        "Y column",
        "The column of latitudes or northings, by name or by number from 1.",
        placeholder="COLUMN",
    ),
    Option(
        "time",
        "text",
        "Time column",
        "The column of times, or several with commas between, such as Date,Time. 'none' reads no times.",
        placeholder="COLUMN",
    ),
    Option(
        "timezone",
        "text",
        "Time zone",
        "The zone of times that do not state one, such as Europe/Rome or -05:00 (default UTC). "
        "Months and seasons begin at its midnight.",
        placeholder="ZONE",
    ),
    Option(
        "date_order",
        "choice",
        "Order of dates",
        "Whether the day, the month or the year comes first, where dates such as 05/07/11 do not show it.",
        DATE_ORDERS,
    ),
    Option(
        "sheet",
        "text",
        "Sheet or layer",
        "The sheet of a workbook, or the layer, that holds the fixes.",
        placeholder="NAME",
    ),
    Option(
        "encoding",
        "text",
        "Text encoding",
        "The code page of text that is neither Unicode nor Western Windows, such as cp1251 or shift_jis.",
        placeholder="NAME",
    ),
    Option(
        "sensor",
        "text",
        "Sensor",
        "Where fixes are of several sensors, those to use, such as argos, or gps,radio, or all. By default, "
        "a poorer sensor is used only for the time that no better one covers.",
        placeholder="NAME",
    ),
    Option(
        "flagged",
        "text",
        "Rows to leave out",
        "Leave out the rows with these values in a column, such as Status=failed,test; Visible=N.",
        placeholder="COLUMN=VALUE",
    ),
    Option(
        "repair",
        "text",
        "Repairs",
        "Repairs that a note has suggested, with commas between: swapped-dates, bare-dates, rollover, "
        "unset-clock or fill-ids. By default, nothing is repaired.",
        placeholder="NAME",
    ),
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
        unit="days",
        placeholder="DAYS",
    ),
    Option(
        "start",
        "text",
        "First date",
        "Leave out fixes before this date or time, such as 2024-03-01.",
        placeholder="DATE",
    ),
    Option(
        "end",
        "text",
        "Last date",
        "Leave out fixes after this date or time. The whole day is kept.",
        placeholder="DATE",
    ),
    Option(
        "max_dop",
        "number",
        "Maximum DOP",
        "Leave out fixes whose dilution of precision is above this.",
        placeholder="DOP",
    ),
    Option(
        "drop_stopped",
        "flag",
        "Drop stopped collars",
        "Leave out the spells in which a collar lay still for days. A den or a nest looks the same.",
    ),
    Option(
        "max_speed",
        "text",
        "Maximum speed",
        "Leave out fixes that the animal could reach only faster than this: metres per second, or with a "
        "unit, such as 10km/h.",
        placeholder="SPEED",
    ),
    Option(
        "thin",
        "text",
        "Thin to an interval",
        "Keep one fix per interval, such as 30min, 4h or 1d.",
        placeholder="INTERVAL",
    ),
    Option(
        "exclusions",
        "file",
        "Table of exclusions",
        "Leave out the fixes in a table of id, start, end and reason. It applies to any later download.",
    ),
)


EXAMPLE = Option(
    "study",
    "choice",
    "Simulated study",
    "residents: four animals by a lake and a fence. sexes: eight males and eight females. herd: twelve "
    "migrating deer. colony: eight seabirds. divers: three turtles, with depths.",
    ("residents", "sexes", "herd", "colony", "divers"),
    default="residents",
    placeholder="STUDY",
)

Z_SCALE = Option(
    "z_scale",
    "number",
    "Vertical scale",
    "The horizontal metres that count like one metre of height. By default, it is estimated from the data.",
    minimum=1e-9,
    maximum=1e9,
    advanced=True,
)

THICKNESS = Option(
    "thickness",
    "number",
    "Thickness of a raster's layers (metres)",
    "With heights, each band of a raster is a layer this thick. By default, there are about 30.",
    unit="m",
    placeholder="METRES",
)

CELL_SIZE = Option(
    "cell_size",
    "number",
    "Cell size (metres)",
    "The side of a raster cell. By default, each group gets cells that resolve its smallest isopleth.",
    minimum=0.001,
    maximum=1e7,
)
LIKE = Option(
    "like",
    "classes",
    "Grid of the rasters",
    "A raster, such as land cover. Every group's raster is written on exactly its grid.",
)
OUTPUT_CRS = Option(
    "output_crs",
    "crs",
    "CRS of the results",
    "The coordinate system of the polygons, such as EPSG:3035. The rasters then share one grid in it.",
)
KIND = Option(
    "kind",
    "choice",
    "Raster values",
    "'density' is the share of use per square metre; 'volume' is the isopleth percent of each cell; for a "
    "population, 'count' is the number of animals that use it.",
    choices=(*RASTERS, "count"),
)

# What a run writes, beside its analyses. Each is a keyword of `HomeRanges.save`, where `output_crs` is `crs`.
COASTS = Option(
    "coasts",
    "flag",
    "Coasts and borders",
    "Draw coasts and borders on maps that are over 100 km wide. They need no network. By default, they are "
    "drawn unless the map is one for sharing, without fixes.",
    negatable=True,
)
BASEMAP = Option(
    "basemap",
    "text",
    "Basemap",
    "Put the maps on tiles from the internet: terrain, satellite, streets, a provider's name, or an address "
    "with {z}, {x} and {y}. That server learns where the animals are. By default, no map makes a network "
    "request.",
    placeholder="NAME",
)
OUTPUT = (
    Option(
        "format",
        "choice",
        "Format",
        f"The file format of the polygons: {', '.join(FORMATS)}.",
        FORMATS,
        default=FORMATS[0],
        placeholder="FORMAT",
    ),
    Option(
        "rasters",
        "choice",
        "Rasters",
        "The rasters of the utilization distribution to write: density (use per square metre), volume "
        "(isopleth percent), both or none.",
        tuple(RASTER_KINDS),
        default="density",
        placeholder="KIND",
    ),
    CELL_SIZE,
    THICKNESS,
    LIKE,
    OUTPUT_CRS,
    Option(
        "report",
        "flag",
        "Report",
        "Write report.html: maps, areas, diagnostics, overlap and a Methods paragraph.",
    ),
    Option(
        "fixes",
        "flag",
        "Show the fixes",
        "Draw the fixes on the maps. Without them, the maps and the report do not tell where the animals "
        "are, and can be shared. The polygons and rasters always do.",
        negatable=True,
    ),
    Option(
        "context",
        "layers",
        "Context",
        "A layer to draw under the ranges on the maps: a raster, such as a hillshade, or points, lines or "
        "polygons. 'cover.tif;names=legend.csv' names a raster's classes. Repeat the option for several.",
    ),
    COASTS,
    BASEMAP,
    Option("coordinates", "flag", "Coordinates", "Mark the edges of map.png with coordinates."),
    Option("selection", "flag", "Selection", "Plot how parameters were chosen."),
    Option("suitability", "flag", "Suitability", "With rsf, map the relative selection strength."),
    Option("used_available", "flag", "Used and available", "With rsf, write a table for your own models."),
    Option("overwrite", "flag", "Overwrite", "Replace the results of an earlier run in the folder."),
)
