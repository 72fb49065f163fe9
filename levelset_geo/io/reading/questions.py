"""Where the rules leave a real doubt, reading stops and offers the options that settle it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from ...errors import InputError, Named, Part
from .table import NoFixes, listed, text

MOST_ANSWERS = 8
_CHOOSE, _GIVE = " Choose one of these:", " To read it, give:"


@dataclass(frozen=True)
class Given(Named):
    """An option with its value, spelt so that it can be pasted into a script or a command."""

    value: str

    def __str__(self) -> str:
        argument = self.value if re.fullmatch(r"[\w.,-]+", self.value) else f'"{self.value}"'
        return f"{self.name}={self.value!r} (--{self.name} {argument})"


@dataclass(frozen=True)
class Answer:
    """One way to read a table: the options that choose it, and what it holds or means."""

    options: dict[str, str]
    meaning: str

    @classmethod
    def of_columns(cls, frame: pd.DataFrame, **options: str | tuple[str, ...]) -> "Answer":
        """The answer that names columns, shown with their first values."""
        names = {option: (own,) if isinstance(own, str) else own for option, own in options.items()}
        columns = [name for own in names.values() for name in own]
        samples = (listed(map(text, frame[name].dropna().unique()[:3])) for name in columns)
        meaning = "; ".join(f"{name!r} holds {cells}" for name, cells in zip(columns, samples, strict=True))
        return cls({option: ",".join(own) for option, own in names.items()}, meaning)


ONE_ANIMAL_EACH = Answer({"id": "file"}, "each file, sheet or layer is one animal")
POOL_ANIMALS = Answer({"id": "none"}, "the fixes are of several animals, to be pooled")


class Question(InputError):
    """A table can be read in several ways. QGIS lets the user pick one of the `answers`."""

    answers: tuple[Answer, ...] = ()

    @property
    def doubt(self) -> str:
        """The message without the answers."""
        return str(self).partition(_CHOOSE if len(self.answers) > 1 else _GIVE)[0]

    @classmethod
    def of(cls, doubt: str, answers: Iterable[Answer]) -> "Question":
        """The error whose message states the doubt and lists the answers, one to a line."""
        answers = tuple(answers)
        answers = answers[:-2][: MOST_ANSWERS - 2] + answers[-2:]
        parts: list[Part] = [doubt, _CHOOSE if len(answers) > 1 else _GIVE]
        for answer in answers:
            for place, (option, value) in enumerate(answer.options.items()):
                parts += [" and " if place else "\n  ", Given(option, value)]
            parts.append(f": {answer.meaning}.")
        question = cls(*parts)
        question.answers = answers
        return question


class NotTracks(Question, NoFixes):
    """A table has positions, but they do not seem to be those of a tracked animal."""
