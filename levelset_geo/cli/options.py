"""The commands' options, made from the tables that the library and QGIS use too."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import click

from ..methods import METHODS
from ..options import Option
from . import help

NUMBERS = "NUMBER..."
PLACEHOLDERS = {
    "integer": "NUMBER",
    "number": "NUMBER",
    "numbers": NUMBERS,
    "levels": NUMBERS,
    "column": "COLUMN",
    "crs": "CRS",
    "surface": "METRES|FILE",
    **dict.fromkeys(("polygon", "file", "classes", "area"), "FILE"),
    **dict.fromkeys(("layer", "layers"), "LAYER"),
}
SHORT_FLAGS = {"method": "-m", "format": "-f", "quiet": "-q"}
_NUMBER_LIST = re.compile(r"([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?%?,?)+", re.IGNORECASE)


class Command(click.Command):
    """A command with its help by topic, whose options may take several numbers: --levels 50 95."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self._show_any_topic(ctx, args)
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
        help.write_first_page(self, ctx, formatter)

    def _show_any_topic(self, context: click.Context, args: list[str]) -> None:
        for flag, topic in pairwise(args):
            if flag in context.help_option_names and topic.lower() in help.topics_of(self, context):
                click.echo(help.topic_page(self, context, topic.lower()))
                context.exit()


def add_options(options: Iterable[Option], section: str = help.MAIN) -> Callable[..., Any]:
    """Add options to a command. Most values stay text: the library checks them, as it does in Python."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(list(options)):
            flags, settings = _declaration(option)
            settings |= {
                "cls": help.SectionedOption,
                "section": option.section or section,
                "help": option.help,
            }
            command = click.option(*flags, **settings)(command)
        return command

    return decorate


def method_options() -> list[Option]:
    """One option for each name among the methods' parameters, with the help of each method that has it."""
    uses: dict[str, dict[Option, list[str]]] = defaultdict(lambda: defaultdict(list))
    for method in METHODS.values():
        for parameter in method.parameters:
            uses[parameter.name][parameter].append(method.name)
    options = []
    for meanings in uses.values():
        text = " ".join(f"[{', '.join(methods)}] {each.help}" for each, methods in meanings.items())
        first = next(iter(meanings))
        options.append(replace(first, help=text, section=help.EXPERT if first.advanced else help.METHOD))
    return sorted(options, key=lambda option: option.advanced)


def _declaration(option: Option) -> tuple[list[str], dict[str, Any]]:
    name = option.name.replace("_", "-")
    short = f"-{name}" if len(name) == 1 else SHORT_FLAGS.get(name)
    flags = [*filter(None, [short]), f"--{name}"]
    if option.kind == "flag":
        flags[-1] += f"/--no-{name}" * option.negatable
        return flags, {"is_flag": True, "default": None}
    settings: dict[str, Any] = {"metavar": option.placeholder or PLACEHOLDERS.get(option.kind)}
    if option.kind == "choice":
        settings["type"] = click.Choice(option.choices, case_sensitive=False)
    elif option.kind == "classes":
        settings["type"] = click.Path(exists=True)
    elif option.kind == "levels":
        settings["callback"] = _levels
    if option.default:
        text = " ".join(f"{each:g}" for each in option.default) if option.kind == "levels" else option.default
        settings |= {"default": text, "show_default": True}
    return flags, {**settings, "multiple": option.kind in ("texts", "layers")}


def _levels(context: click.Context, option: click.Parameter, text: str) -> list[float]:
    try:
        return [float(word) for word in re.sub("[,%]", " ", text).split()]
    except ValueError:
        raise click.BadParameter(f"give percents, such as 50 95; got {text!r}.") from None
