"""The registry of analyses: tables made from a finished `Study`.

Each entry is a method of `HomeRanges`, an option of the command with its file, a tool in QGIS and a section
of the report. This module imports nothing heavy: an entry's code is loaded when it runs.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from ...errors import InputError, Named, Note
from ...options import Option
from ...references import (
    ALSTON,
    BEAL,
    FIEBERG,
    FLEMING_2014,
    FLEMING_2019,
    FLEMING_2022,
    HARTUNG,
    LYONS,
    MANLY,
    Statement,
)
from ..units import KM2, AreaUnit

if TYPE_CHECKING:
    from ..ranges import Study

Row = dict[str, Any]
GROUP = {"id": str, "period": str}
PERIOD_COLUMNS = ("period", "other_per")


class RowsWithNotes(list[Row]):
    """Rows with notes on them, which every front end passes on, and the options that Methods names.

    They have a `statement` of their own where what was done depends on the data.
    """

    area_unit = KM2  # of their study, for the figures and sentences that people read

    def __init__(
        self, rows: Iterable[Row], notes: Iterable[Note], statement: Statement | None = None, **options: Any
    ) -> None:
        super().__init__(rows)
        self.notes, self.statement, self.options = list(notes), statement, options


def notes_on(rows: Sequence[Row]) -> list[Note]:
    return rows.notes if isinstance(rows, RowsWithNotes) else []


def area_unit_of(rows: Sequence[Row]) -> AreaUnit:
    return rows.area_unit if isinstance(rows, RowsWithNotes) else KM2


@dataclass(frozen=True)
class Analysis:
    """`code` names ``module.function`` in this package. It takes a study and the options, and gives rows."""

    name: str
    title: str
    help: str
    code: str
    columns: Mapping[str, type]
    options: tuple[Option, ...] = ()
    needs: str = ""  # the option that it cannot run without. Giving that asks for it; else a flag does
    written: Literal["always", "on request", "never"] = "on request"  # into the folder of results
    geometry: Literal["", "points", "polygons"] = ""  # of each row, in the fixes' CRS
    on_isopleths: bool = False  # whether level sets will not do
    of_animals: bool = False  # whether the ranges of a population will not do
    method: str = ""  # the only one that it works with
    statement: Statement | None = None  # its sentence in Methods
    private: tuple[str, ...] = ()  # the columns that give a position, which the report leaves out
    figure: str = ""  # ``module.function`` in output/, which draws the rows on a Matplotlib figure
    public_figure: str = ""  # in place of `figure` in the report, where that would tell too much
    figure_name: str = ""  # of its file, if that is not the analysis's own
    implied_by: str = ""  # an option that asks for it as its flag does, but that it can run without
    comes_with: str = ""  # the field of a `Study` that, where it is set, has this written too
    empty: str = ""  # why it can have no rows, for users who get none
    volume_code: str = ""  # in place of `code`, for ranges with heights. Without it, they are refused

    @property
    def is_mapped(self) -> bool:
        """Whether each class of animals gets a layer of the interactive map from it."""
        return self.geometry == "polygons" and "class" in self.columns

    @property
    def switches(self) -> list[Option]:
        """Its options, and for each layer of classes the column that holds them."""
        columns = [
            Option(f"{each.name}_column", "column", "Class", f"The class of each {each.name} polygon.")
            for each in self.options
            if each.kind == "classes"
        ]
        return [*self.options, *columns]

    def rows(self, study: "Study", **options: Any) -> list[Row]:
        """Run it. Options that are left out or None take their defaults."""
        known = {option.name: option for option in self.options}
        if unknown := options.keys() - known:
            raise InputError(
                f"{self.name} has no option {min(unknown)!r}; it takes {', '.join(known) or 'none'}."
            )
        self.require_possible(study.settings)
        if self.of_animals and study.is_population:
            raise InputError(
                f"{self.name} needs the ranges of single animals. Ask it of those that made the population."
            )
        given = {name: known[name].checked(value) for name, value in options.items() if value is not None}
        if self.needs and self.needs not in given:
            raise InputError(f"{self.name} needs {self.needs}.")
        module, function = (self.code if study.settings.z is None else self.volume_code).rsplit(".", 1)
        rows = getattr(import_module(f".{module}", __package__), function)(study, **given)
        found = RowsWithNotes(rows, notes_on(rows), getattr(rows, "statement", None), **given)
        found.area_unit = study.area_unit
        return found

    def require_possible(self, settings: Any) -> None:
        if settings.z is None and not self.code:
            raise InputError(f"{self.title} needs heights. Name their column with ", Named("z"), ".")
        if settings.z is not None and not self.volume_code:
            raise InputError(
                f"{self.title} works only in the plane. Leave it out, or leave out ", Named("z"), "."
            )
        if self.on_isopleths and settings.thresholds:
            raise InputError(f"{self.title} is measured on isopleths; give levels in place of thresholds.")
        if self.method not in ("", settings.method):
            raise InputError(f"{self.title} needs the method {self.method}; choose that method.")

    def columns_of(self, study: "Study") -> dict[str, type]:
        """The columns, less those for periods if the study has none."""
        absent: tuple[str, ...] = () if "period" in study.columns else PERIOD_COLUMNS
        renamed = {} if study.settings.z is None else {"shared_km2": "shared_km3"}
        absent += () if study.settings.z is None else ("ba_low", "ba_high")
        return {renamed.get(name, name): kind for name, kind in self.columns.items() if name not in absent}


CLASSES = "a column such as sex or site, period, season, phase, or all for one class"
POPULATION = Option(
    "population",
    "text",
    "Classes of the population",
    "Gives each class of animals one range, its corridors, and how well the sample stands for it. By "
    f"{CLASSES}.",
    placeholder="CLASS",
)

SELECTION_BY = Option(
    "selection_by",
    "text",
    "Classes of animals",
    f"Averages habitat selection within classes, by {CLASSES}.",
    placeholder="CLASS",
)

KEEP_STILL = Option(
    "keep_still",
    "flag",
    "Include collars that lay still",
    "In comparisons and regressions, include the ranges of collars that lay still, as in a den.",
    advanced=True,
)
MIXED_MODEL = (
    "a linear mixed model of log area (a random-effects meta-regression), in which each area had its own "
    "sampling variance and the ranges of one animal shared a random effect. It was fitted by REML, with "
    f"Hartung-Knapp standard errors ({HARTUNG}) and Satterthwaite's degrees of freedom."
)
FLIGHT_SPEED = 4.0  # m/s; faster than birds walk or drift, and slower than they fly

_ENTRIES = (
    Analysis(
        "diagnostics",
        "Verdicts",
        "For each group, whether its track describes a home range, and the figures behind that.",
        "diagnostics.verdicts",
        {
            **GROUP,
            "verdict": str,
            "n_fixes": int,
            "days": float,
            "crossings": float,
            "cross_days": float,
            "message": str,
        },
        written="always",
        volume_code="diagnostics.verdicts",
    ),
    Analysis(
        "models",
        "Movement models",
        "For each group with times, the movement model that fits best: its time scales, effective sample "
        "size and mean speed, with 95 percent intervals.",
        "diagnostics.models",
        {
            **GROUP,
            "model": str,  # independent, OU or OUF
            "shape": str,  # round or elongated
            "n_fixes": int,
            "n_strays": int,
            "dof_area": float,
            "crossings": float,
            **dict.fromkeys(("cross_days", "cross_low", "cross_high"), float),
            **dict.fromkeys(("veloc_min", "veloc_low", "veloc_high"), float),
            **dict.fromkeys(("speed_kmd", "speed_low", "speed_high"), float),
            **dict.fromkeys(("gauss_km2", "gauss_low", "gauss_high"), float),
            **dict.fromkeys(("major_m", "minor_m", "error_m"), float),
        },
        written="always",
        of_animals=True,
        statement=Statement(
            "We fitted independent, Ornstein-Uhlenbeck (OU) and OU-foraging movement models "
            f"({FLEMING_2014}), isotropic and anisotropic, by exact likelihood with a small-sample "
            f"correction (pHREML; {FLEMING_2019}), and selected among them by AICc.",
            (FLEMING_2014, FLEMING_2019),
        ),
        volume_code="diagnostics.models",
    ),
    Analysis(
        "phases",
        "Stays and journeys",
        "The dates of each animal's stays, journeys and stopovers, in UTC. Edit them, and give the table "
        "back as the phases of a new run.",
        "movements.phases",
        {
            **GROUP,
            **dict.fromkeys(("phase", "kind", "start", "end"), str),
            "days": float,
            "n_fixes": int,
            "moved_km": float,  # from its first fix to its last
        },
        written="never",
        comes_with="phasing",
        figure="displacement.draw_displacement",
        public_figure="displacement.draw_daily_displacement",
        figure_name="displacement",
    ),
    Analysis(
        "strategies",
        "Movement strategies",
        "Whether each animal was a resident, a migrant, a disperser or a nomad, in each year from its first "
        "fix.",
        "strategies.strategies",
        {
            "id": str,
            "year": int,
            **dict.fromkeys(("strategy", "start", "end"), str),
            "n_moves": int,
            "longest_km": float,
            "reason": str,
        },
        of_animals=True,
        comes_with="phasing",
        statement=Statement(
            "We classed each animal-year as resident, migrant, disperser or nomad, by its moves between "
            "ranges and whether it returned."
        ),
    ),
    Analysis(
        "trips",
        "Trips",
        "Each trip from a nest, a colony or a den, with its duration, length and farthest distance. A trip "
        "is complete if the animal was seen to leave and to return.",
        "movements.trips",
        {
            "id": str,
            "trip": int,
            **dict.fromkeys(("start", "end"), str),
            **dict.fromkeys(("hours", "length_km", "max_km"), float),
            "n_fixes": int,
            "complete": str,
            **dict.fromkeys(("gap_hours", "place_x", "place_y", "radius_m"), float),
        },
        written="never",
        comes_with="central_places",
        private=("place_x", "place_y"),
        empty="There are no trips: no fix with a time lies beyond twice the radius of a central place.",
        volume_code="movements.trips",
    ),
    Analysis(
        "variogram",
        "Variogram",
        "How far apart each group's fixes are, by the days between them. A resident's curve levels off.",
        "diagnostics.variogram",
        {
            **GROUP,
            "lag_days": float,
            "semivar_km2": float,
            "pairs": int,
            "var_km2": float,
            "model_km2": float,
        },
        of_animals=True,
        written="never",
        volume_code="diagnostics.variogram",
    ),
    Analysis(
        "area_curve",
        "Area against tracking time",
        "The area of each isopleth as the days add up. A resident's stops growing.",
        "diagnostics.area_curves",
        {**GROUP, "level": float, "days": float, "n_fixes": int, "area_km2": float},
        of_animals=True,
        written="never",
        on_isopleths=True,
    ),
    Analysis(
        "candidates",
        "How parameters were chosen",
        "Each value that was tried for a parameter, and what was measured for it.",
        "diagnostics.candidates",
        {**GROUP, "parameter": str, "candidate": float, "chosen": int, "measure": str, "value": float},
        written="never",
        of_animals=True,
        empty="No parameter was chosen among candidates: each was given or came from a formula, or the "
        "method has none. lch and histogram try candidates for parameters that you omit, and locoh for "
        "k='auto'.",
        volume_code="diagnostics.candidates",
    ),
    Analysis(
        "overlap",
        "Overlap",
        "The indices of overlap and the shared polygon, for each ordered pair of groups and each level.",
        "overlap.overlap",
        {
            **GROUP,
            "other_id": str,
            "other_per": str,
            "level": float,
            "shared_km2": float,
            "hr": float,  # the share of this group's isopleth that the other's covers
            "phr": float,  # the share of the other's use that lies in this group's isopleth
            "vi": float,
            "ba": float,
            **dict.fromkeys(("ba_low", "ba_high"), float),  # its bias-corrected 95 percent interval
            "udoi": float,
            "hellinger": float,
            "same_time": str,  # yes, partly, no or unknown
            "days_both": float,  # for which both were tracked
        },
        (
            Option(
                "conditional",
                "flag",
                "Compare only the use inside each outline",
                "In overlap, compare only the use inside each level's isopleths. Otherwise vi, ba, udoi and "
                "hellinger compare all use, and are the same at every level.",
                advanced=True,
            ),
            Option(
                "all_pairs",
                "flag",
                "Compare all pairs",
                "In overlap with periods, also compare two animals in different periods.",
                advanced=True,
            ),
        ),
        geometry="polygons",
        on_isopleths=True,
        statement=Statement(
            "We measured overlap by the shares of area (HR) and of use (PHR) in common, the volume of "
            "intersection (VI), Bhattacharyya's affinity (BA), the utilization distribution overlap index "
            f"(UDOI) and the Hellinger distance ({FIEBERG}).",
            (FIEBERG,),
        ),
        empty="No two ranges meet, and the pairs are too many to list.",
        volume_code="volumes.overlap",
    ),
    Analysis(
        "habitat",
        "Habitat",
        "The share of each habitat class in each isopleth, by area and by use. It describes the ranges. To "
        "ask what the animals select, use selection ratios or a resource-selection function.",
        "habitat.habitat",
        {
            **GROUP,
            "level": float,
            "class": str,
            "area_km2": float,
            "area_pct": float,
            "use_pct": float,
            "n_fixes": int,
        },
        (
            Option(
                "habitat",
                "classes",
                "Habitat",
                "A raster or a layer of polygons. Gives the share of each of its classes in each range.",
            ),
        ),
        needs="habitat",
        on_isopleths=True,
        statement=Statement(
            "We measured each habitat class's share of the area and of the estimated use in each isopleth."
        ),
    ),
    Analysis(
        "selection_ratios",
        "Selection ratios",
        "Each habitat class's share of the use, over its share of what is available, with a 95 percent "
        "interval from the differences between animals. A ratio above 1 is selection, and below 1 avoidance.",
        "selection.ratios.selection_ratios",
        {
            **dict.fromkeys(("group", "class"), str),
            **dict.fromkeys(("ratio", "low", "high"), float),
            "n_animals": int,
            **dict.fromkeys(("se", "used_pct", "avail_pct"), float),
            "n_fixes": int,
        },
        (
            Option(
                "selection_ratios",
                "layer",
                "Habitat",
                "A raster or polygons of classes, as FILE[;band=B][;column=C][;names=TABLE]. Gives Manly's "
                "selection ratio for each class.",
            ),
            SELECTION_BY,
            Option(
                "available",
                "area",
                "Study area",
                "Polygons of what is available to every animal. By default, each has its widest isopleth.",
            ),
        ),
        needs="selection_ratios",
        of_animals=True,
        figure="selection.draw_ratios",
        statement=Statement(
            f"We computed selection ratios for habitat classes (design III; {MANLY}) with animals as the "
            "replicates, and 95% t intervals on the log scale, not adjusted for multiple comparisons.",
            (MANLY,),
        ),
    ),
    Analysis(
        "rsf",
        "Resource selection",
        "Each range's resource-selection function, weighted by its movement model, and the means over "
        "animals. A coefficient above 0 is selection: of a class against the reference class, of one unit "
        "more of a measurement, or of one metre more of a distance.",
        "selection.rsf.rsf",
        {
            **GROUP,
            "term": str,
            **dict.fromkeys(("estimate", "low", "high", "se"), float),
            "reference": str,
            "row": str,  # animal, or mean, whose id is a class of animals
            "n_animals": int,
            "n_fixes": int,
            "n_eff": float,
            "why_blank": str,
        },
        (
            Option(
                "rsf",
                "layers",
                "Habitat layers",
                "A layer for a resource-selection function; repeat it for more. Write it as "
                "[NAME=][KIND:]FILE[;band=B][;column=C][;names=TABLE], where KIND is classes, "
                "measurement or distance.",
            ),
            SELECTION_BY,
            Option(
                "reference_class",
                "text",
                "Reference class of habitat",
                "The class that the others are compared with, such as Shrub, or cover=Shrub; soil=Clay. "
                "By default, it is the one that the most animals used.",
                placeholder="CLASS",
            ),
            Option(
                "sandwich",
                "flag",
                "Sandwich intervals",
                "Take each range's intervals from how its own selection varied over time. Those from the "
                "movement model, as in ctmm, are wider than they need be where patches are small.",
                advanced=True,
            ),
        ),
        needs="rsf",
        of_animals=True,
        figure="selection.draw_rsf",
        statement=Statement(
            f"We fitted an integrated resource-selection function to each range ({ALSTON}), with a bivariate "
            "Gaussian availability that was estimated with the coefficients. Fixes had the optimal weights "
            "of AKDE, scaled to the effective sample size of the isotropic movement model.",
            (ALSTON,),
        ),
    ),
    Analysis(
        "visits",
        "Counting visits",
        "For LoCoH, each fix with the number of separate visits to its hull and the mean fixes in one.",
        "visits.visits",
        {**GROUP, "time": str, "visits": int, "mean_fixes": float},
        (
            Option(
                "visit_gap",
                "number",
                "Gap between visits (hours)",
                "With locoh, count the separate visits to each hull. This many hours away end a visit.",
                unit="hours",
            ),
        ),
        needs="visit_gap",
        geometry="points",
        of_animals=True,
        method="locoh",
        statement=Statement(f"We counted the separate visits to each hull ({LYONS}).", (LYONS,)),
    ),
    Analysis(
        "compare",
        "Comparison of classes",
        "The mean area of each class of animals, allowing for each animal's own uncertainty, and its ratio "
        "to that of one class. Ratios compare typical areas (geometric means), so they can differ from those "
        "of the means. cv is the spread between animals, over their mean.",
        "compare.compare",
        {
            "class": str,
            "level": float,
            "n_animals": int,
            **dict.fromkeys(
                ("mean_km2", "low_km2", "high_km2", "ratio", "ratio_low", "ratio_high", "p_value"), float
            ),
            "against": str,
            "cv": float,
            "n_ranges": int,
            "n_doubtful": int,
        },
        (
            Option(
                "compare",
                "text",
                "Classes to compare",
                f"Compares mean areas by {CLASSES}.",
                placeholder="CLASS",
            ),
            Option(
                "reference",
                "text",
                "Class to compare against",
                "The class that the others are compared with (default: the first).",
                advanced=True,
                placeholder="CLASS",
            ),
            KEEP_STILL,
        ),
        needs="compare",
        of_animals=True,
        on_isopleths=True,
        figure="classes.draw_forest",
        statement=Statement(
            "We estimated each class's mean area with a hierarchical model in which true areas follow an "
            f"inverse Gaussian distribution and each estimate has a chi-squared error ({FLEMING_2022}). An "
            "animal counted once in a class. Intervals for means were t intervals on the log scale.",
            (FLEMING_2022,),
        ),
    ),
    Analysis(
        "regress",
        "Regression of area",
        "How the natural logarithm of area, in km², depends on the animals' classes and measurements. It "
        "allows for each area's own uncertainty, and for several ranges of one animal.",
        "regress.regress",
        {
            "level": float,
            "term": str,
            **dict.fromkeys(("estimate", "low", "high", "p_value"), float),
            "against": str,
            **dict.fromkeys(("n_animals", "n_ranges"), int),
        },
        (
            Option(
                "regress",
                "text",
                "Terms of the regression",
                "Regresses log area on columns or periods, such as 'sex + mass'. Write log(mass) for a "
                "logarithm, class(site) for numbers that are classes, and sex * season for an interaction.",
                placeholder="TERMS",
            ),
            KEEP_STILL,
        ),
        needs="regress",
        of_animals=True,
        on_isopleths=True,
        statement=Statement(f"We fitted {MIXED_MODEL}", (HARTUNG,)),
    ),
    Analysis(
        "population",
        "Population ranges",
        "One range for each class of animals, from the mean of their densities. Every animal weighs the "
        "same.",
        "population.ranges",
        {
            "class": str,
            "level": float,
            "area_km2": float,
            "threshold": float,
            "n_animals": int,
            "n_doubtful": int,
        },
        (POPULATION,),
        needs="population",
        geometry="polygons",
        on_isopleths=True,
        figure="classes.draw_population",
        statement=Statement(
            "We estimated each class's range from the mean of its animals' utilization distributions, with "
            "equal weight for each animal."
        ),
    ),
    Analysis(
        "corridors",
        "Corridors and shared areas",
        "For each class, the area that lies in the widest isopleths of at least a share of its animals. "
        "For journeys, these are the corridors, and the isopleths are of at least 99 percent.",
        "population.corridors",
        {"class": str, "animal_pct": float, "at_least": int, "n_animals": int, "area_km2": float},
        (
            POPULATION,
            Option(
                "animal_shares",
                "numbers",
                "Shares of the animals (percent)",
                "With a population, outline the areas that these percents of its animals use "
                "(default 10, 20, 50).",
                maximum=100,
                advanced=True,
            ),
        ),
        needs="population",
        geometry="polygons",
        on_isopleths=True,
        figure="classes.draw_corridors",
        statement=Statement(
            "We also mapped the share of the animals whose widest isopleths held each place."
        ),
    ),
    Analysis(
        "representation",
        "How well the sample stands for the population",
        "The percent of a left-out animal's use that falls inside the range of so many others. Once it nears "
        "the level, more animals would add little. Representativeness is its last value for the 50 percent "
        "isopleth, as a percent of 50.",
        "population.representation",
        {"class": str, "level": float, "n_animals": int, "inside_pct": float, "represent": float},
        (POPULATION,),
        needs="population",
        on_isopleths=True,
        figure="classes.draw_representation",
        empty="No class has two animals, so none can be left out.",
        statement=Statement(
            "To judge how well the sample represented each class, we measured the share of a left-out "
            "animal's use that fell inside the range of the others, as their number grew."
        ),
    ),
    Analysis(
        "sites",
        "Important sites of a colony",
        "The area that lies in the 50 percent cores of a share of the colony, with the numbers of birds that "
        "use it. The share of the tracked birds is discounted by how representative they are.",
        "sites.sites",
        {
            "class": str,
            **dict.fromkeys(("colony_pct", "area_km2", "birds_min", "birds_max"), float),
            "at_least": int,
            "n_animals": int,
            "represent": float,
        },
        (
            POPULATION,
            Option(
                "colony_size",
                "integer",
                "Birds in the colony",
                "Outline the important sites of a colony of this many birds, and give the numbers in them.",
                placeholder="BIRDS",
            ),
            Option(
                "colony_shares",
                "numbers",
                "Shares of the colony (percent)",
                "Outline the sites that these percents of the colony use. By default, it is 10, or more "
                "where the sample is under 90 percent representative.",
                maximum=100,
                advanced=True,
            ),
        ),
        implied_by="colony_size",
        geometry="polygons",
        on_isopleths=True,
        of_animals=True,
        figure="classes.draw_sites",
        empty="There are no sites. They need five animals or more, whose cores overlap.",
        statement=Statement(
            "We outlined important sites by the share of the tracked animals whose 50 percent isopleths "
            f"held each place, multiplied by the sample's representativeness ({BEAL}). That was the share of "
            "a left-out animal's use inside the 50 percent isopleth of the others, divided by 50 percent. "
            "In place of any long-run range of trips, the sites took a kernel density whose bandwidth in km "
            "was the log of the trips' median reach in km, or at most a quarter of that reach.",
            (BEAL,),
        ),
    ),
    Analysis(
        "slices",
        "Slicing",
        "The polygons where each volume meets some heights.",
        "",
        {**GROUP, "level": float, "z": float, "area_km2": float},
        (
            Option(
                "slices",
                "numbers",
                "Heights of slices",
                "Cut the volumes at these heights or depths.",
                minimum=-1e9,
            ),
        ),
        needs="slices",
        geometry="polygons",
        on_isopleths=True,
        volume_code="volumes.slices",
    ),
    Analysis(
        "band",
        "Use within a band",
        "The percent of each group's time that it spent between two heights and over any polygons given, "
        "allowing for vertical error. The share of the fixes is as they were recorded, with their errors.",
        "",
        {
            **GROUP,
            **dict.fromkeys(("z_min", "z_max", "use_pct", "fixes_pct"), float),
            "n_fixes": int,
            "over_pct": float,
            "in_flight": float,  # the percent of all time
            "flight_pct": float,  # the percent of that which is in the band
            "n_flight": int,
        },
        (
            Option(
                "band",
                "numbers",
                "Band of heights",
                "Give the share of use between two heights or depths, such as a rotor's: 30 150.",
                minimum=-1e9,
            ),
            Option(
                "band_area",
                "file",
                "Area of the band",
                "Count only the use over these polygons, such as a wind farm.",
            ),
            Option(
                "z_error",
                "column",
                "Vertical error",
                "For the band, the error of the heights: metres, or a column of metres or of VDOP. By "
                "default, the file's own is used. 0 takes the heights as exact.",
                unit="m",
                advanced=True,
            ),
            Option(
                "speed",
                "column",
                "Speed column",
                "For the band, the column of ground speeds, in m/s unless its heading names a unit. "
                "By default, one is used if its unit is sure.",
                advanced=True,
            ),
            Option(
                "flight_speed",
                "number",
                "Least speed in flight (m/s)",
                f"For the band, slower fixes rest on the ground or a perch (default {FLIGHT_SPEED:g}). "
                "0 suits an animal that climbs or hovers.",
                minimum=0,
                advanced=True,
            ),
        ),
        needs="band",
        volume_code="band.band",
    ),
)
ANALYSES = {analysis.name: analysis for analysis in _ENTRIES}


def switches() -> dict[str, Option]:
    """The options that ask for analyses and set them, for a run that writes several."""
    options: list[Option] = []
    for analysis in _ENTRIES:
        if analysis.written == "on request" and not analysis.needs:
            options.append(Option(analysis.name, "flag", analysis.title, analysis.help))
        options += analysis.switches if analysis.written != "never" else ()
    return {option.name: option for option in options}


def require_rsf(given: Mapping[str, Any], **outputs: Any) -> None:
    """Refuse the outputs that are made from the layers of a resource-selection function, if it has none."""
    for name, is_asked in outputs.items():
        if is_asked and given.get("rsf") is None:
            raise InputError(Named(name), " needs habitat layers. Give them with ", Named("rsf"), ".")


def asked_for(given: Mapping[str, Any], study: "Study | None" = None) -> dict[str, dict[str, Any]]:
    """From values of the `switches`: each analysis to run, by name, with its options."""
    if unknown := given.keys() - switches():
        raise InputError(f"There is no option {min(unknown)!r}; analyses take {', '.join(switches())}.")
    return {
        each.name: {option.name: given.get(option.name) for option in each.switches}
        for each in _ENTRIES
        if (each.written == "always" and not (each.of_animals and study and study.is_population))
        or getattr(study, each.comes_with, None)
        or given.get(each.implied_by) is not None
        or (given.get(each.needs) is not None if each.needs else given.get(each.name))
    }
