"""The options that say how to read and clean fixes, and the ``inspect`` command."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ..reading_options import CLEANING, READING, Option

_METAVARS = {
    **dict.fromkeys(("id", "x", "y", "time"), "COLUMN"),
    **dict.fromkeys(("start", "end"), "DATE"),
    "crs": "CRS",
    "timezone": "ZONE",
    "sheet": "NAME",
    "deployments": "FILE",
    "drop_days": "DAYS",
    "max_dop": "DOP",
    "max_speed": "SPEED",
    "thin": "INTERVAL",
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which gets those given as `reading`, the keywords of `read_fixes`."""

    @wraps(command)
    def gathered(*arguments: Any, **given: Any) -> Any:
        reading = {option.name: given.pop(option.name) for option in READING + CLEANING}
        reading = {name: value for name, value in reading.items() if value is not None}
        return command(*arguments, reading=reading, **given)

    decorated: Callable[..., Any] = gathered
    for option in reversed(READING + CLEANING):
        decorated = _click_option(option)(decorated)
    return decorated


def _click_option(option: Option) -> Callable[..., Any]:
    kinds = {"number": float, "choice": click.Choice(option.choices, case_sensitive=False)}
    flag = "--" + option.name.replace("_", "-")
    return click.option(
        flag, type=kinds.get(option.kind, str), metavar=_METAVARS.get(option.name), help=option.help
    )


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FIXES...")
@reading_options
def inspect(files: tuple[str, ...], reading: dict[str, Any]) -> None:
    """Show how files of fixes are read, without estimating anything.

    Prints the columns chosen, each animal's time span and fix interval, the account of rows (read,
    left out for each reason, used) and anything that looks wrong. FIXES are files or folders.
    """
    from ..io.reading.frames import read_files

    click.echo(read_files(files, **reading).description())
