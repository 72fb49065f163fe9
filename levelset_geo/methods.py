"""The table of methods and their parameters, read by the library, the command line and QGIS.

A method named ``m`` is computed by ``fit`` in ``core.m``. This module imports nothing heavy.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from .errors import InputError

DEFAULT_METHOD = "lch"
DEFAULT_LEVELS = (50.0, 95.0)


def checked_level(level: Any) -> float:
    """Return a level as a float, or refuse it."""
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) <= 100:
        raise InputError(f"A level is a percent above 0 and up to 100, such as 95; got {level!r}.")
    percent = float(level)
    if percent < 1:
        raise InputError(f"Levels are percent: write {percent * 100:g}, not {percent:g}.")
    return percent


def checked_levels(levels: Any) -> tuple[float, ...]:
    """Return one level or several, ascending and without repeats."""
    several = isinstance(levels, Iterable) and not isinstance(levels, str)
    percents = sorted({checked_level(level) for level in (levels if several else [levels])})
    if not percents:
        raise InputError("Give at least one level, such as 95.")
    return tuple(percents)


@dataclass(frozen=True)
class Parameter:
    """One setting of a method. Left out, it is chosen from the data or takes the method's default."""

    name: str
    kind: Literal["integer", "number", "numbers", "choice", "flag", "polygon"]
    label: str
    help: str
    choices: tuple[str, ...] = ()  # words that it takes; a number may take some too
    minimum: float | None = None  # None: any number above zero
    maximum: float = math.inf
    advanced: bool = False

    def checked(self, value: Any) -> Any:
        """Return the value in its own type, or refuse it. Numbers may be given as text."""
        if isinstance(value, str) and value.strip().lower() in self.choices:
            return value.strip().lower()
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


@dataclass(frozen=True)
class Method:
    """An estimator as users meet it."""

    name: str
    title: str
    summary: str
    when: str
    citations: tuple[str, ...]
    parameters: tuple[Parameter, ...] = ()
    exclusive: tuple[str, ...] = ()  # at most one of these parameters may be given

    def checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the given parameters in their own types. None stands for "left out"."""
        known = {parameter.name: parameter for parameter in self.parameters}
        given = {name: value for name, value in given.items() if value is not None}
        if unknown := [name for name in given if name not in known]:
            raise InputError(
                f"The method {self.name} has no parameter {unknown[0]!r}; "
                f"it takes {', '.join(known) or 'none'}."
            )
        if len(rivals := [name for name in self.exclusive if name in given]) > 1:
            raise InputError(f"Give {self.name} only one of {' and '.join(rivals)}.")
        return {name: known[name].checked(value) for name, value in given.items()}


SUPPORT = Parameter(
    "support",
    "polygon",
    "Support polygon",
    "Where the animal can be, such as an island or a fenced reserve. No range leaves it.",
)

LCH = Method(
    "lch",
    "Bias-corrected local convex hull (LCH)",
    "Counts the fixes around each place and divides by the area that they really occupy, so that "
    "density stays right up to a shore or a fence. It chooses its own scales from the data.",
    "The first choice: it follows hard edges, holes and dens, and needs no tuning.",
    (
        "Aaron, C. (2021). Local convex hull density and level set estimation. Talk, Université "
        "Clermont-Auvergne, 17 September 2021 (joint work with R. Fraiman).",
    ),
    (
        Parameter(
            "radius",
            "number",
            "Radius (metres)",
            "Use Aaron's estimator as published, with the fixes within this many metres. "
            "Larger is smoother and fills more gaps.",
        ),
        Parameter(
            "k",
            "integer",
            "Number of neighbours (k)",
            "Use Aaron's estimator with this many nearest fixes in place of a radius. Larger is smoother.",
            minimum=4,
        ),
        SUPPORT,
        Parameter(
            "smoothing",
            "number",
            "Smoothing",
            "Without a radius or k: how many fixes count as one independent fix. Larger is smoother and "
            "fills more gaps. Left out, it is chosen on held-out fixes.",
            minimum=0.25,
            maximum=1e6,
            advanced=True,
        ),
        Parameter(
            "support_k",
            "integer",
            "Neighbours for the outline",
            "With k: how many nearest fixes make each hull of the outline. Larger fills more gaps.",
            minimum=3,
            advanced=True,
        ),
        Parameter(
            "cut",
            "choice",
            "Cut the density to",
            "With a radius or k: 'estimated' sets the density to zero outside the union of the hulls, "
            "'none' does not. The default is 'estimated' unless a support polygon is given.",
            choices=("estimated", "none"),
            advanced=True,
        ),
        Parameter(
            "hulls",
            "choice",
            "Hulls of a level set",
            "With a radius or k: build them from the 'kept' fixes, those above the threshold (default), "
            "or from 'all' fixes (the older form, which is larger).",
            choices=("kept", "all"),
            advanced=True,
        ),
        Parameter(
            "min_fill",
            "number",
            "Least fill of a hull (A)",
            "With a radius or k: a hull that fills less than this share of its disc gives no density "
            "(default 0.05).",
            minimum=0,
            maximum=1,
            advanced=True,
        ),
    ),
    exclusive=("radius", "k"),
)

LOCOH = Method(
    "locoh",
    "Local convex hull (LoCoH)",
    "Draws a small hull around each fix and its neighbours, and unites the hulls from the densest on.",
    "To compare with studies that used LoCoH or T-LoCoH. Its areas equal those of R's adehabitatHR.",
    (
        "Getz, W. M. and Wilmers, C. C. (2004). A local nearest-neighbor convex-hull construction of "
        "home ranges and utilization distributions. Ecography 27, 489-505.",
    ),
    (
        Parameter(
            "k",
            "integer",
            "Number of neighbours (k)",
            "Fixes in each hull, the root included (default: the square root of their number). "
            "Larger fills more gaps. 'auto' chooses it on held-out fixes.",
            choices=("auto",),
            minimum=3,
        ),
        Parameter(
            "radius",
            "number",
            "Radius (metres)",
            "Each hull holds the fixes within this many metres of its root. 'auto' chooses it.",
            choices=("auto",),
        ),
        Parameter(
            "a",
            "number",
            "Sum of distances (a, metres)",
            "Each hull holds the nearest fixes whose distances to its root add up to at most this. "
            "'auto' chooses it.",
            choices=("auto",),
        ),
        Parameter(
            "s",
            "number",
            "Weight of time (s)",
            "Above 0, neighbours must be close in time too (T-LoCoH). 'auto' makes time decide the "
            "neighbours of about half the hulls. Needs times.",
            choices=("auto",),
            minimum=0,
            advanced=True,
        ),
    ),
    exclusive=("k", "radius", "a"),
)

HISTOGRAM = Method(
    "histogram",
    "Adaptive histogram",
    "Counts the fixes in square cells, whose size it chooses from the data, and keeps the densest cells.",
    "For very many fixes, or when results must be grid cells. Its outlines are blocky.",
    (
        "Singh, A., Scott, C. and Nowak, R. (2007). Adaptive Hausdorff estimation of density level sets. "
        "Technical Report ECE-07-06, University of Wisconsin-Madison.",
    ),
    (
        Parameter(
            "resolution",
            "integer",
            "Resolution (j)",
            "The square around the fixes is cut into 2^j by 2^j cells. Each step halves their side.",
            minimum=0,
            maximum=24,
        ),
        Parameter(
            "outer_resolution",
            "integer",
            "Resolution away from a den",
            "With a resolution: thinly used ground gets these larger cells. It is chosen only where a den "
            "needs cells so small that the rest of the range would fall to dust.",
            minimum=0,
            maximum=24,
            advanced=True,
        ),
        Parameter(
            "penalty",
            "number",
            "Penalty",
            "How strongly small cells are avoided: 'local' (default), a number that weighs the local "
            "penalty (0.5 by default), or 'paper' for the published one, which needs millions of fixes.",
            choices=("local", "paper"),
            advanced=True,
        ),
        Parameter(
            "alpha",
            "number",
            "Known regularity (alpha)",
            "How flat the density is at the outline, if known: 0 for a jump, 1 for a slope. "
            "It sets the resolution by the paper's Theorem 1.",
            minimum=0,
            advanced=True,
        ),
        Parameter(
            "jumps",
            "flag",
            "Allow for jumps",
            "Use the paper's form for densities that jump, as at a fence. It favours smaller cells.",
            advanced=True,
        ),
        Parameter(
            "tune_levels",
            "numbers",
            "Levels that choose the resolution",
            "One resolution serves all levels, so that they nest. It is chosen for these (default 50, 95).",
            minimum=1,
            maximum=100,
            advanced=True,
        ),
        Parameter(
            "tune_thresholds",
            "numbers",
            "Densities that choose the resolution",
            "In place of levels: the thresholds, per square metre, whose level sets are wanted.",
            maximum=1e12,
            advanced=True,
        ),
        Parameter(
            "s_n",
            "number",
            "Subdivision (s_n)",
            "The vernier compares subcells about this many times narrower than a cell.",
            minimum=2,
            maximum=64,
            advanced=True,
        ),
    ),
    exclusive=("tune_levels", "tune_thresholds"),
)

KDE = Method(
    "kde",
    "Kernel density (KDE)",
    "Spreads each fix into a Gaussian bump, and outlines where the sum is highest.",
    "For smooth ranges without hard edges, and to report beside other methods. It spills over shores "
    "and fences unless it is given a support polygon.",
    (
        "Worton, B. J. (1989). Kernel methods for estimating the utilization distribution in home-range "
        "studies. Ecology 70, 164-168.",
    ),
    (
        Parameter(
            "bandwidth",
            "number",
            "Bandwidth (metres)",
            "The width of each bump: 'plugin' (default, from the data), 'href' (the reference rule of "
            "R's adehabitatHR, usually too wide) or metres.",
            choices=("plugin", "href"),
            maximum=1e7,
        ),
        SUPPORT,
    ),
)

MCP = Method(
    "mcp",
    "Minimum convex polygon (MCP)",
    "The convex outline of the fixes nearest to their mean position.",
    "To compare with older studies. It takes in ground that the animal never used.",
    (
        "Mohr, C. O. (1947). Table of equivalent populations of North American small mammals. "
        "The American Midland Naturalist 37, 223-249.",
    ),
)

METHODS = {method.name: method for method in (LCH, LOCOH, HISTOGRAM, KDE, MCP)}


def method_named(name: str) -> Method:
    """Look a method up, in any letter case."""
    if str(name).lower() not in METHODS:
        raise InputError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return METHODS[name.lower()]
