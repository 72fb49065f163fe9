"""The options of one run, sorted by their use and checked once, before any file is read.

The library and the command both make a `Request`. This module imports nothing heavy.
"""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

from .methods import METHOD_PARAMETERS
from .options import CLEANING, READING, UnreadPolygon
from .study.settings import STUDY, Settings


@dataclass(frozen=True)
class Request:
    """What `home_range` or the command was asked to estimate."""

    given: Mapping[str, Any]  # the options as they came
    reading: Mapping[str, Any]  # those of `read_fixes`, which checks them
    settings: Settings  # in which each polygon is still an `UnreadPolygon`
    columns: Mapping[str, Any]  # arrays that were given in place of a column, by their names in `settings`

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Request":
        """Check options that are values or text. None stands for an option that is left out."""
        options = {name: value for name, value in given.items() if value is not None}
        reading = {
            each.name: options.pop(each.name) for each in (*READING, *CLEANING) if each.name in options
        }
        kinds = {name: option.kind for name, option in (METHOD_PARAMETERS | STUDY).items()}
        columns = {}
        for name, value in options.items():
            if kinds.get(name) == "polygon":
                options[name] = UnreadPolygon(value)
            elif kinds.get(name) == "column" and isinstance(value, Sized) and not isinstance(value, str):
                options[name], columns[f"given {name}"] = f"given {name}", value
        return cls(given, reading, Settings.of(**options), columns)
