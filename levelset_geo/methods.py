"""The table of methods and their parameters, read by the library, the command line and QGIS.

A method named ``m`` is computed by ``fit`` in ``core.estimators.m`` (``long_run`` for ``longrun``).
This module imports nothing heavy.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .errors import InputError, Named
from .options import Option
from .references import (
    AARON,
    FLEMING_2015,
    FLEMING_2017,
    GETZ_2004,
    HORNE,
    KRANSTAUBER,
    LOADER,
    MOHR,
    SINGH,
    WORTON,
    Reference,
)

DEFAULT_METHOD = "longrun"
PLANE_WEIGHTS = "Optimal weights work only in the plane. With heights, weigh by time."


@dataclass(frozen=True)
class Method:
    """An estimator as users meet it."""

    name: str
    title: str
    summary: str
    when: str
    references: tuple[Reference, ...]
    parameters: tuple[Option, ...] = ()
    exclusive: tuple[str, ...] = ()  # at most one of these parameters may be given
    as_in_r: tuple[str, ...] = ()  # flags that are on with equal weights, which ask for R's figures

    def checked(self, given: Mapping[str, Any], weights: object = None) -> dict[str, Any]:
        """Return the given parameters in their own types. None stands for "left out"."""
        known = {parameter.name: parameter for parameter in self.parameters}
        given = {name: value for name, value in given.items() if value is not None}
        if isinstance(weights, str) and weights == "equal":
            given = dict.fromkeys(self.as_in_r, True) | given
        if unknown := [name for name in given if name not in known]:
            raise InputError(
                f"The method {self.name} has no parameter {unknown[0]!r}; "
                f"it takes {', '.join(known) or 'none'}."
            )
        if len(rivals := [name for name in self.exclusive if name in given]) > 1:
            raise InputError(f"Give {self.name} only one of {' and '.join(rivals)}.")
        return {name: known[name].checked(value) for name, value in given.items()}


SUPPORT = Option(
    "support",
    "polygon",
    "Support polygon",
    "Where the animal can be, such as an island or a fenced reserve. No range leaves it.",
)

LONG_RUN = Method(
    "longrun",
    "Long-run range",
    "Estimates where the animal will spend its time if it goes on living as it did. It mixes wide kernels "
    "where the animal was seen once with narrow ones where it returned, and takes its edges from local "
    "convex hulls. Fixes without times get the method lch.",
    "The first choice: it allows for places not yet visited, follows edges and dens, and needs no tuning.",
    (AARON,),
    (SUPPORT,),
)

LCH = Method(
    "lch",
    "Local likelihood with hull edges (or LCH)",
    "Gives the use observed, fitted over the area that the fixes occupy, so that it stays right up to a "
    "shore or a fence. Given a radius or k, it is instead Aaron's bias-corrected local convex hull (LCH), "
    "as published.",
    "To map where the animal was while it was tracked, and for fixes without times. It needs no tuning.",
    (LOADER, AARON),
    (
        Option(
            "radius",
            "number",
            "Radius (metres)",
            "Use Aaron's estimator as published, with the fixes within this many metres. "
            "Larger is smoother and fills more gaps.",
            unit="m",
        ),
        Option(
            "k",
            "integer",
            "Number of neighbours (k)",
            "Use Aaron's estimator with this many nearest fixes in place of a radius. Larger is smoother.",
            minimum=4,
        ),
        SUPPORT,
        Option(
            "smoothing",
            "number",
            "Smoothing",
            "Without a radius or k: how many fixes count as one independent fix. Larger is smoother and "
            "fills more gaps. By default, it is chosen on held-out fixes.",
            minimum=0.25,
            maximum=1e6,
            advanced=True,
        ),
        Option(
            "support_k",
            "integer",
            "Neighbours for the outline",
            "With k: how many nearest fixes make each hull of the outline. Larger fills more gaps.",
            minimum=3,
            advanced=True,
        ),
        Option(
            "cut",
            "choice",
            "Cut the density to",
            "With a radius or k: 'estimated' sets the density to zero outside the union of the hulls, "
            "'none' does not. The default is 'estimated' unless a support polygon is given.",
            choices=("estimated", "none"),
            advanced=True,
        ),
        Option(
            "hulls",
            "choice",
            "Hulls of a level set",
            "With a radius or k: build them from the 'kept' fixes, those above the threshold (default), "
            "or from 'all' fixes (the older form, which is larger).",
            choices=("kept", "all"),
            advanced=True,
        ),
        Option(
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
    "To compare with studies that used LoCoH or T-LoCoH. With equal weights, its areas are those of R's "
    "adehabitatHR.",
    (GETZ_2004,),
    (
        Option(
            "k",
            "integer",
            "Number of neighbours (k)",
            "Fixes in each hull, the root included (default: the square root of their number). "
            "Larger fills more gaps. 'auto' chooses it on held-out fixes.",
            choices=("auto",),
            minimum=3,
        ),
        Option(
            "radius",
            "number",
            "Radius (metres)",
            "Each hull holds the fixes within this many metres of its root. 'auto' chooses it.",
            choices=("auto",),
            unit="m",
        ),
        Option(
            "a",
            "number",
            "Sum of distances (a, metres)",
            "Each hull holds the nearest fixes whose distances to its root add up to at most this. "
            "'auto' chooses it.",
            choices=("auto",),
            unit="m",
        ),
        Option(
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
    (SINGH,),
    (
        Option(
            "resolution",
            "integer",
            "Resolution (j)",
            "The square around the fixes is cut into 2^j by 2^j cells. Each step halves their side.",
            minimum=0,
            maximum=24,
        ),
        Option(
            "outer_resolution",
            "integer",
            "Resolution away from a den",
            "With a resolution: thinly used areas get these larger cells. It is chosen only where a den "
            "needs cells so small that the rest of the range would break up into single cells.",
            minimum=0,
            maximum=24,
            advanced=True,
        ),
        Option(
            "cell",
            "number",
            "Side of a cell (metres)",
            "Cells of this size, laid along the fixes' own long axis so that the CRS does not matter. "
            "Without this or the resolution, it is chosen from the data.",
            minimum=1e-9,
            maximum=1e9,
            unit="m",
            advanced=True,
        ),
        Option(
            "penalty",
            "number",
            "Penalty",
            "How strongly small cells are avoided: 'local' (default), a number that weighs the local "
            "penalty (0.5 by default), or 'paper' for the published one, which needs millions of fixes.",
            choices=("local", "paper"),
            advanced=True,
        ),
        Option(
            "alpha",
            "number",
            "Known regularity (alpha)",
            "How flat the density is at the outline, if known: 0 for a jump, 1 for a slope. "
            "It sets the resolution by the paper's Theorem 1.",
            minimum=0,
            advanced=True,
        ),
        Option(
            "jumps",
            "flag",
            "Allow for jumps",
            "Use the paper's form for densities that jump, as at a fence. It favours smaller cells.",
            advanced=True,
        ),
        Option(
            "tune_levels",
            "numbers",
            "Levels that choose the resolution",
            "One resolution serves all levels, so that they nest. It is chosen for these (default 50, 95).",
            minimum=1,
            maximum=100,
            advanced=True,
        ),
        Option(
            "tune_thresholds",
            "numbers",
            "Densities that choose the resolution",
            "In place of levels: the thresholds, per square metre, whose level sets are wanted.",
            maximum=1e12,
            advanced=True,
        ),
        Option(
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
    (WORTON,),
    (
        Option(
            "bandwidth",
            "number",
            "Bandwidth (metres)",
            "The width of each bump: 'plugin' (default, from the data), 'href' (the reference rule of "
            "R's adehabitatHR, usually too wide) or metres.",
            choices=("plugin", "href"),
            maximum=1e7,
            unit="m",
        ),
        SUPPORT,
    ),
)

AKDE = Method(
    "akde",
    "Autocorrelated kernel density (AKDE)",
    "Fits a movement model to the track, and widens the kernels by how few times the animal crossed its "
    "range. It estimates the long-run range, and always gives an interval for the area.",
    "When a journal or a comparison asks for AKDE. With equal weights, its areas are those of R's ctmm. It "
    "needs times, and spills over shores and fences unless it is given a support polygon.",
    (FLEMING_2015, FLEMING_2017),
    (
        SUPPORT,
        Option(
            "ctmm_interval",
            "flag",
            "Give ctmm's interval",
            "Give the interval for area that R's ctmm prints, to compare with it. Its upper end is too low: "
            "it holds the true area in about 75 to 90 percent of tracks, not 95. By default, it is on only "
            "with equal weights, which ask for R's figures.",
            advanced=True,
            negatable=True,
        ),
    ),
    as_in_r=("ctmm_interval",),
)

BRIDGE = Method(
    "bridge",
    "Brownian bridge",
    "Spreads the time between each two fixes along the way from one to the other, the more widely where the "
    "animal moved erratically. Long gaps are not bridged.",
    "For migration corridors and foraging trips. It shows where the animal went, and is no home range: its "
    "area shrinks as fixes get more frequent. It needs times.",
    (HORNE, KRANSTAUBER),
    (
        Option(
            "window",
            "integer",
            "Window (fixes)",
            "The odd number of fixes from which the variance of motion is estimated at each place along the "
            "track (default 31). Larger is steadier, and slower to follow a change of behaviour.",
            minimum=7,
            maximum=1001,
        ),
        Option(
            "margin",
            "integer",
            "Margin (fixes)",
            "The odd number of fixes at each end of a window in which no change of behaviour is sought "
            "(default 11).",
            minimum=3,
            maximum=499,
        ),
        Option(
            "max_gap",
            "number",
            "Longest step to bridge (hours)",
            "Fixes further apart than this are not joined. By default, it is 25 fix intervals, or as few as "
            "8 where that is over two days.",
            unit="hours",
        ),
        SUPPORT,
        Option(
            "static",
            "flag",
            "One variance for the whole track",
            "Use the original bridge, with one variance of motion and no window.",
            advanced=True,
        ),
    ),
)

MCP = Method(
    "mcp",
    "Minimum convex polygon (MCP)",
    "The convex outline of the fixes nearest to their mean position.",
    "To compare with older studies. It takes in areas that the animal never used.",
    (MOHR,),
)

METHODS = {method.name: method for method in (LONG_RUN, LCH, LOCOH, HISTOGRAM, KDE, AKDE, BRIDGE, MCP)}
METHOD_PARAMETERS = {each.name: each for method in METHODS.values() for each in method.parameters}
IN_SPACE = (LCH, HISTOGRAM, KDE)  # those that take heights


def method_named(name: str) -> Method:
    """Look a method up, in any letter case."""
    if str(name).lower() not in METHODS:
        raise InputError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return METHODS[name.lower()]


def method_for(
    name: str, params: Mapping[str, Any], predictive: bool | None, heights: bool = False
) -> Method:
    """The method that a request means. `longrun` and `lch` answer the two questions that `predictive` asks.

    So the default gives way to `lch` for the use observed, for heights, and for a parameter of `lch`.
    """
    method = method_named(name)
    if method not in (LONG_RUN, LCH):
        return method
    if heights or any(params.get(each.name) is not None for each in LCH.parameters if each is not SUPPORT):
        return LCH
    return method if predictive is None else LONG_RUN if predictive else LCH


def in_three_dimensions(name: str, **options: Any) -> Method:
    """Look a method up for fixes with heights. Refuses any of `options` that is set: they are the plane's."""
    if (method := method_named(name)) not in IN_SPACE:
        raise InputError(
            f"{method.name} works only in the plane. With heights, choose lch, histogram or kde."
        )
    for option, value in options.items():
        if value is not None and value is not False:
            raise InputError(
                Named(option), " works only in the plane. Leave it out, or leave out the heights."
            )
    return method
