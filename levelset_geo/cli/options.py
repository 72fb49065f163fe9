"""The options of ``estimate`` and ``demo``. Those of the methods come from the table of methods."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..io.formats import FORMATS, RASTER_KINDS
from ..methods import DEFAULT_LEVELS, DEFAULT_METHOD, METHODS, Parameter
from ..study.settings import (
    CELL_SIZE,
    INTERVALS,
    MIN_DAYS_SETTING,
    MIN_FIXES_SETTING,
    PREDICTIVE,
    THRESHOLDS_SETTING,
    VALIDATE,
    VISIT_GAP,
)

NUMBERS = "NUMBER..."
_NUMBER_LIST = re.compile(r"([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?%?,?)+", re.IGNORECASE)


class Option(click.Option):
    """An option that is listed under a heading."""

    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class Command(click.Command):
    """A command with sections in its help, whose options may take several numbers: --levels 50 95."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = {flag for option in self.params if option.metavar == NUMBERS for flag in option.opts}
        joined: list[str] = []
        for word in args:
            flag, equals, value = word.partition("=")
            if equals and flag in lists:
                joined += [flag, value]
            elif len(joined) > 1 and joined[-2] in lists and _NUMBER_LIST.fullmatch(word):
                joined[-1] += f" {word}"
            else:
                joined.append(word)
        return super().parse_args(ctx, joined)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                other = "Options" if "--help" in option.opts else "Reading and cleaning"
                sections.setdefault(getattr(option, "section", other), []).append(record)
        for name, records in sorted(sections.items(), key=lambda entry: "parameters" in entry[0]):
            with formatter.section(name):
                formatter.write_dl(records, col_max=24)


def _option(section: str, *flags: str, **settings: Any) -> Callable[..., Any]:
    return click.option(*flags, cls=Option, section=section, **settings)


def _option_for(section: str, parameter: Parameter, help: str | None = None) -> Callable[..., Any]:
    """Values stay text here. The library checks them, with the same messages as in Python."""
    flags = ["--" + parameter.name.replace("_", "-"), *([f"-{parameter.name}"] * (len(parameter.name) == 1))]
    if parameter.kind == "flag":
        return _option(section, *flags, is_flag=True, default=None, help=help or parameter.help)
    metavars = {"numbers": NUMBERS, "polygon": "FILE", "choice": "|".join(parameter.choices)}
    metavar = metavars.get(parameter.kind, "NUMBER")
    return _option(section, *flags, metavar=metavar, help=help or parameter.help)


def _method_options() -> list[Callable[..., Any]]:
    uses: dict[str, dict[Parameter, list[str]]] = defaultdict(lambda: defaultdict(list))
    for method in METHODS.values():
        for parameter in method.parameters:
            uses[parameter.name][parameter].append(method.name)
    options = []
    for meanings in uses.values():
        help = " ".join(f"[{', '.join(methods)}] {each.help}" for each, methods in meanings.items())
        first = next(iter(meanings))
        section = (
            "Expert parameters" if first.advanced else "Method parameters (chosen from the data if left out)"
        )
        options.append(_option_for(section, first, help))
    return options


def _levels(context: click.Context, option: click.Parameter, text: str) -> list[float]:
    try:
        return [float(word) for word in re.sub("[,%]", " ", text).split()]
    except ValueError:
        raise click.BadParameter(f"give percents, such as 50 95; got {text!r}.") from None


def study_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for estimating and for writing."""
    main, groups, output, cores = "Options", "Periods", "Output", "Cores and clusters"
    folder = click.Path(path_type=Path, readable=False)
    options = [
        _option(main, "-o", "--output", "folder", required=True, type=folder, metavar="FOLDER",
                help="The folder for the results."),
        _option(main, "--levels", metavar=NUMBERS, callback=_levels, show_default=True,
                default=" ".join(f"{level:g}" for level in DEFAULT_LEVELS),
                help="The percents of use to outline."),
        _option(main, "-m", "--method", type=click.Choice(list(METHODS), case_sensitive=False),
                metavar="METHOD", default=DEFAULT_METHOD, show_default=True,
                help=" ".join(f"[{name}] {method.when}" for name, method in METHODS.items())),
        _option_for(main, THRESHOLDS_SETTING),
        _option(groups, "--by", metavar="PERIOD", multiple=True,
                help="Split by year, month, season, daynight or a column, or by several: year,season. "
                     "Dates are UTC."),
        _option(groups, "--seasons", metavar="TEXT", help='Your own seasons: "wet=Nov..Apr; dry=May..Oct".'),
        _option_for(groups, MIN_FIXES_SETTING),
        _option_for(groups, MIN_DAYS_SETTING),
        *(_option_for("Future use and uncertainty", flag) for flag in (VALIDATE, PREDICTIVE, INTERVALS)),
        _option(output, "-f", "--format", type=click.Choice(FORMATS, case_sensitive=False), metavar="FORMAT",
                default=FORMATS[0], show_default=True, help=f"Of the polygons: {', '.join(FORMATS)}."),
        _option(output, "--rasters", type=click.Choice([*RASTER_KINDS, "both", "none"], case_sensitive=False),
                metavar="KIND", default="density", show_default=True,
                help="density (use per square metre), volume (isopleth percent), both or none."),
        _option_for(output, CELL_SIZE),
        _option(output, "--report", is_flag=True,
                help="Write report.html: maps, areas, diagnostics, overlap and a Methods paragraph."),
        _option(output, "--overlap", is_flag=True, help="Write the overlap of animals or periods."),
        _option(output, "--habitat", type=click.Path(exists=True), metavar="FILE",
                help="Write the share of each class of this raster or polygon layer in each range."),
        _option(output, "--habitat-column", metavar="COLUMN", help="The class of each habitat polygon."),
        _option_for(output, VISIT_GAP),
        _option(output, "--selection", is_flag=True, help="Plot how parameters were chosen."),
        _option(output, "--overwrite", is_flag=True, help="Replace earlier results in the folder."),
        _option(output, "-q", "--quiet", is_flag=True, help="Print only warnings and errors."),
        _option(cores, "--workers", type=click.IntRange(1), metavar="NUMBER",
                help="The most cores to use (default: all)."),
        _option(cores, "--scheduler", metavar="ADDRESS",
                help="Send the fixes to the Dask cluster at this address, to be estimated there."),
        *_method_options(),
    ]  # fmt: skip
    for option in reversed(options):
        command = option(command)
    return command
