"""The settings of a study. Each field is a keyword in Python, an option of the command and a box in QGIS.

This module imports nothing heavy.
"""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

from ..errors import InputError, Named
from ..methods import (
    BRIDGE,
    DEFAULT_METHOD,
    METHODS,
    PLANE_WEIGHTS,
    SUPPORT,
    in_three_dimensions,
    method_for,
    method_named,
)
from ..options import DEFAULT_LEVELS, DEFAULT_WEIGHTS, WEIGHTS, Z_SCALE, Kind, Option, checked_height
from .units import AREA_UNITS, AUTOMATIC

MAIN, GROUPS, RELIABILITY = "Options", "Periods", "Future use and uncertainty"
COLONIES = "Colonies, dens and shores"
HEIGHTS = "Heights and depths"
OWN_Z = "geometry"
PHASE = "phase"
SURFACES = ("elevation", "floor", "ceiling")  # each is metres, or a `ClassRaster` of elevations


def _setting(section: str, default: Any, kind: Kind, label: str, help: str, **more: Any) -> Any:
    option = {"kind": kind, "label": label, "help": help, "default": default, "section": section, **more}
    return field(default=default, metadata=option)


@dataclass(frozen=True)
class Settings:
    """Make them with `Settings.of`, which checks them."""

    levels: Sequence[float] = _setting(
        MAIN,
        DEFAULT_LEVELS,
        "levels",
        "Levels (percent of use inside each outline)",
        "The percents of use to outline. By custom, 50 is the core area and 95 the home range.",
    )
    method: str = _setting(
        MAIN,
        DEFAULT_METHOD,
        "choice",
        "Method",
        " ".join(f"[{name}] {method.when}" for name, method in METHODS.items()),
        choices=tuple(METHODS),
        placeholder="METHOD",
    )
    animals: Mapping[str, Mapping[str, Any]] | None = _setting(  # as io.reading.animal_table reads it
        MAIN,
        None,
        "file",
        "Table of animals",
        "A table with each animal's id and further columns, such as sex, mass and site. They join the "
        "results, and can give the classes of a comparison.",
    )
    error: float | str | None = _setting(
        MAIN,
        None,
        "column",
        "Location error",
        "Allow for error in the positions: metres (the standard deviation of each coordinate), a column, or "
        "'auto' for a recognised column of accuracy, Argos classes or DOP.",
        choices=("auto",),
        unit="m",
        placeholder="METRES|COLUMN",
    )
    thresholds: Sequence[float] | None = _setting(
        MAIN,
        None,
        "numbers",
        "Density thresholds",
        "Outline where the density, per square metre, reaches each of these, in place of the levels.",
        minimum=0,
    )
    weights: str = _setting(
        MAIN,
        DEFAULT_WEIGHTS,
        "column",
        "Weights of the fixes",
        "'time' counts each fix by the time that it stands for, so that bursts and changed schedules do not "
        "pull the range. 'equal' counts all the same, as R does. 'optimal' gives ctmm's optimal weights, "
        "which are made for akde. Or name a column of weights.",
        choices=WEIGHTS,
        advanced=True,
        placeholder="time|equal|optimal|COLUMN",
    )
    by: str | Sequence[str] | None = _setting(
        GROUPS,
        None,
        "texts",
        "Split into periods",
        "Split each animal by year, month, season, daynight, phase or a column, or by several: year,season. "
        "'phase' finds a migrant's stays, which get ranges, and its journeys, which get bridges. "
        "Dates are in the time zone, or UTC.",
        placeholder="PERIOD",
    )
    seasons: str | Mapping[str, Any] | None = _setting(
        GROUPS,
        None,
        "text",
        "Your own seasons",
        'Your own seasons, such as "wet=Nov..Apr; dry=May..Oct" or "calving=15 May..30 Jun". By default, '
        "they are the four seasons of the animal's hemisphere.",
        advanced=True,
    )
    phases: Sequence[Any] | None = _setting(  # the `Listed` rows that io.reading.phases reads
        GROUPS,
        None,
        "file",
        "Your own dates of stays and journeys",
        "Split by the phases in this table, such as an edited phases.csv. It needs id, kind, start and end.",
        advanced=True,
    )
    min_stay: float | None = _setting(
        GROUPS,
        None,
        "number",
        "Shortest stay (days)",
        "With phases, a shorter halt is part of a journey. "
        "By default, it is 20 days, or a fifth of the track.",
        advanced=True,
        unit="days",
        placeholder="DAYS",
    )
    min_fixes: int = _setting(
        GROUPS,
        5,
        "integer",
        "Fewest fixes",
        "Skip groups with fewer fixes than this.",
        minimum=1,
        advanced=True,
    )
    min_days: float = _setting(
        GROUPS,
        0,
        "number",
        "Fewest days",
        "Skip groups with fixes on fewer days than this.",
        unit="days",
        minimum=0,
        advanced=True,
    )
    exclude: Any = _setting(  # noqa: RUF009 (a polygon in the fixes' CRS)
        COLONIES,
        None,
        "polygon",
        "Area to exclude",
        "Where the animal cannot be, such as land for a seabird or lakes for a deer. No range enters it, and "
        "fixes on it are left out.",
    )
    central_place: str | Sequence[float] | Mapping[str, Any] | None = _setting(
        COLONIES,
        None,
        "text",
        "Central place (nest, colony or den)",
        "Leave out the fixes at a nest, a colony or a den, and list the trips from it. 'auto' finds each "
        "animal's own. Or give x,y in the fixes' CRS, longitude first.",
        choices=("auto",),
        placeholder="auto|X,Y",
    )
    place_radius: float | None = _setting(
        COLONIES,
        None,
        "number",
        "Radius of the central place (metres)",
        "Fixes this near are at the central place. By default, it is chosen from the fixes.",
        unit="m",
        placeholder="METRES",
    )
    min_trip: str | float | None = _setting(
        COLONIES,
        None,
        "text",
        "Shortest trip",
        "A briefer absence from the central place is no trip. Write it as 1h or 30min; a plain number is "
        "hours. By default, it is an hour, or less where the fixes are dense or the trips are brief.",
        placeholder="DURATION",
    )
    z: str | None = _setting(
        HEIGHTS,
        None,
        "column",
        "Height or depth",
        f"Estimate volumes in place of areas, from this column of metres. '{OWN_Z}' takes the points' own Z.",
        choices=(OWN_Z,),
        placeholder=f"COLUMN|{OWN_Z}",
    )
    downward: bool | None = _setting(
        HEIGHTS,
        None,
        "flag",
        "The column counts downwards",
        "The column holds depths, and so do all numbers that you give. By default, that is so if its name "
        "has 'depth' in it and its mean is positive.",
        negatable=True,
        advanced=True,
    )
    elevation: Any = _setting(  # noqa: RUF009
        HEIGHTS,
        None,
        "surface",
        "Elevation of the terrain",
        "Count heights from the ground: a raster of its elevations, or metres.",
    )
    floor: Any = _setting(  # noqa: RUF009
        HEIGHTS,
        None,
        "surface",
        "Floor",
        "No volume passes below it: metres, or a raster of elevations such as the ground or the sea bed.",
    )
    ceiling: Any = _setting(  # noqa: RUF009
        HEIGHTS,
        None,
        "surface",
        "Ceiling",
        "No volume passes above it: metres, such as 0 for the sea's surface, or a raster of elevations.",
    )
    z_scale: float | None = _setting(
        HEIGHTS,
        None,
        "number",
        Z_SCALE.label,
        Z_SCALE.help,
        minimum=Z_SCALE.minimum,
        maximum=Z_SCALE.maximum,
        advanced=True,
    )
    validate: bool = _setting(
        RELIABILITY,
        False,
        "flag",
        "Measure coverage on held-out time",
        "Add the column heldout: the percent of fixes inside the range fitted without their block of time.",
        advanced=True,
    )
    predictive: bool | None = _setting(
        RELIABILITY,
        None,
        "flag",
        "Long-run range",
        "On, a level is a share of the animal's time in the long run; off, of the use observed. By default, "
        "it is on for the methods longrun and akde. Fixes without times get the use observed.",
        negatable=True,
    )
    intervals: bool = _setting(
        RELIABILITY,
        False,
        "flag",
        "Intervals for the areas",
        "Add the columns low_km2 and high_km2: a 95 percent interval for the area, from blocks of time. "
        "Long-run ranges always have their own.",
        advanced=True,
    )
    area_unit: str = _setting(
        MAIN,
        AUTOMATIC,
        "choice",
        "Unit of area",
        "The unit of the areas on maps, in the report and on the screen: ha, km2, acres, mi2 (square miles) "
        "or m2. 'auto' takes one that suits the whole study. The column area_km2 always stays.",
        choices=(AUTOMATIC, *AREA_UNITS),
        advanced=True,
        placeholder="UNIT",
    )
    params: Mapping[str, Any] = field(default_factory=dict)  # the method's; `support` is in the fixes' CRS
    bridging: Mapping[str, Any] = field(default_factory=dict)  # the parameters of journeys' bridges
    limits: Any = None  # with heights, a group's `Limits` in its own metres

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """From options and the method's parameters together, as values or text. None leaves one out."""
        given = {name: value for name, value in given.items() if value is not None}
        method_named(given.get("method", DEFAULT_METHOD))  # its error lists the methods
        settings = cls(**{name: STUDY[name].checked(given.pop(name)) for name in STUDY if name in given})
        method = method_for(settings.method, given, settings.predictive, heights=settings.z is not None)
        # A predictive range can be bounded by a support polygon, whatever the method.
        bound = given.pop("support", None) if settings.predictive else None
        own = [each.name for each in BRIDGE.parameters if each is not SUPPORT and each.name in given]
        bridging = BRIDGE.checked({name: given[name] for name in own})
        if method is not BRIDGE and (
            settings.phases is not None or PHASE in map(kind_of, entries_of(settings.by))
        ):
            given = {name: value for name, value in given.items() if name not in own}
        if settings.exclude is not None and SUPPORT not in method.parameters and not settings.predictive:
            able = ", ".join(name for name, each in METHODS.items() if SUPPORT in each.parameters)
            raise InputError(f"{method.name} cannot keep out of an excluded area. Choose from {able}.")
        if method is BRIDGE and settings.weights not in WEIGHTS:
            raise InputError("A bridge counts each step by its duration, and takes no column of weights.")
        params = method.checked(given, settings.weights) | (
            {} if bound is None else {"support": SUPPORT.checked(bound)}
        )
        if settings.on_blocks and settings.thresholds:
            raise InputError(f"{settings.on_blocks[0]} works with levels, not with thresholds.")
        return replace(settings, method=method.name, params=params, bridging=bridging)._with_heights()

    def _with_heights(self) -> "Settings":
        """Refuse what needs heights or cannot take them, and read the surfaces that are numbers."""
        given = {
            name: value
            for name in (*SURFACES, "z_scale", "downward")
            if (value := getattr(self, name)) is not None
        }
        if self.z is None:
            if given:
                raise InputError(
                    Named(next(iter(given))), " needs heights. Name their column with ", Named("z"), "."
                )
            return self
        flat = {
            name: getattr(self, name) for name in ("error", "phases", "validate", "predictive", "intervals")
        }
        in_three_dimensions(self.method, **flat)
        if self.weights == "optimal":
            raise InputError(PLANE_WEIGHTS)
        numbers = {name: checked_height(given[name], name) for name in SURFACES if is_number(given.get(name))}
        return replace(self, **numbers, z=OWN_Z if self.z is True else self.z, predictive=False)  # type: ignore[arg-type]

    @property
    def upward(self) -> int:
        """What turns users' heights into those that count upwards."""
        return -1 if self.downward else 1

    @property
    def of_journeys(self) -> "Settings":
        """A journey gets a bridge, however short it is, and nothing that is meant for a home range."""
        params = {**self.bridging, **{name: each for name, each in self.params.items() if name == "support"}}
        kept = {name: getattr(self, name) for name in ("levels", "thresholds", "error", "exclude")}
        weights = DEFAULT_WEIGHTS if self.weights == "optimal" else self.weights
        return Settings(method=BRIDGE.name, weights=weights, predictive=False, params=params, **kept)

    @property
    def on_blocks(self) -> list[str]:
        """The settings in force that need blocks of time."""
        return [name for name in ("validate", "intervals") if getattr(self, name)]


def entries_of(by: Any, whole: Container[str] = ()) -> list[str]:
    """The names in `by`, a list or text such as "year,season". Those that are `whole` may hold a comma."""
    several = isinstance(by, Iterable) and not isinstance(by, str)
    entries = map(str, by if several else filter(None, [by]))
    parted = ([each] if each in whole else map(str.strip, re.split("[,+]", each)) for each in entries)
    return [name for names in parted for name in names if name]


def kind_of(name: str) -> str:
    """The kind of period that a name may stand for, as "Day/night" and "seasons" do."""
    return re.sub("[^a-z]", "", name.lower()).removesuffix("s")


def is_number(surface: Any) -> bool:
    """Whether a surface is given as metres, perhaps in text, and not as a raster."""
    return isinstance(surface, Real | str) and bool(
        re.fullmatch(r"[-+]?([\d.]+(e[-+]?\d+)?|nan|inf)", str(surface).strip())
    )


STUDY = {each.name: Option(each.name, **each.metadata) for each in fields(Settings) if each.metadata}
