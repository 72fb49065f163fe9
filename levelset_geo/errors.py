"""What the package says to users: errors and notes. Each says what is wrong and what to do.

Both are records. Code asks for a note's `kind`, and never reads the wording.
"""

import inspect
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any


@dataclass(frozen=True)
class Named:
    """An option within a message, which each way in spells as its users know it."""

    name: str

    def __str__(self) -> str:
        return f"{self.name}= (--{self.name.replace('_', '-')})"


@dataclass(frozen=True)
class Private:
    """Words within a note that the report withholds, such as a coordinate, a cell's text or a path."""

    text: str

    def __str__(self) -> str:
        return self.text


Part = str | Named | Private
Parts = tuple[Part, ...]


def message_text(parts: Parts, spell: Callable[[Named], str] = str) -> str:
    """A message as text.

    >>> message_text(("Give ", Named("date_order"), "."))
    'Give date_order= (--date-order).'
    """
    return "".join(spell(part) if isinstance(part, Named) else str(part) for part in parts)


def printable(text: str) -> str:
    """Users' text on one line, without any code in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


@dataclass(frozen=True)
class Note:
    """Something that the user should look into."""

    kind: str
    parts: Parts
    animals: tuple[str, ...] = ()  # those that it concerns

    @classmethod
    def of(cls, kind: str, *parts: Part, animals: tuple[str, ...] = ()) -> "Note":
        return cls(kind, parts, animals)

    @classmethod
    def from_data(cls, data: Any) -> "Note":
        """The note that `as_data` describes."""
        types = {each.__name__: each for each in (str, Named, Private)}
        return cls(
            data["kind"], tuple(types[kind](text) for kind, text in data["parts"]), tuple(data["animals"])
        )

    def as_data(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        parts = [(type(part).__name__, getattr(part, "name", str(part))) for part in self.parts]
        return {"kind": self.kind, "parts": parts, "animals": self.animals}

    @property
    def public(self) -> str:
        """The text, for a file that is handed on."""
        return message_text(tuple("[withheld]" if isinstance(part, Private) else part for part in self.parts))

    def __str__(self) -> str:
        return message_text(self.parts)


class LevelsetError(Exception):
    """Base of every error that a user can put right."""

    def __init__(self, *parts: Part) -> None:
        Exception.__init__(self, *parts)

    @property
    def parts(self) -> Parts:
        return self.args

    def __str__(self) -> str:
        return message_text(self.parts)


class InputError(LevelsetError, ValueError):
    """A file, column or setting cannot be used."""


class KeywordError(InputError, TypeError):
    """A function was given a keyword that it does not take."""


class FitError(InputError):
    """These fixes give no home range. In a study the group is skipped and the rest go on."""


class OutputError(LevelsetError, OSError):
    """A result cannot be written."""


class SkippedWarning(UserWarning):
    """Some groups gave no home range. The result's `skipped` lists them."""


class OutputWarning(UserWarning):
    """A result lacks something that was asked for: a table is empty, or use falls off a grid."""


class Cancelled(LevelsetError):
    """Raised by a progress callback to stop the work."""


def warn(message: "str | Note", category: type[Warning]) -> None:
    """Issue a warning that points at the user's own line: the first caller outside this package."""
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, depth = frame.f_back, depth + 1
    warnings.warn(category(message), stacklevel=depth)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or "" if none is near.

    >>> did_you_mean("timzone", ["time", "timezone"])
    " Did you mean 'timezone'?"
    """
    by_lower_case = {each.lower(): each for each in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
