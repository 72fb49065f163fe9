"""The terms of a regression, such as "sex + log(mass)": from a formula to a number for each range."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..errors import InputError, Named
from .fixes import Fixes
from .geo.crs import Crs
from .grouping.classes import NO_HOME_RANGE, PERIOD, groups_by_class, reference_of
from .grouping.groups import Group
from .grouping.periods import KINDS, PHASE
from .headings import lookup
from .numbers import numbers_in

MISSING = ("", "na", "n/a", "nan", "null")  # as tables write it
MOST_TERMS = 100
_CALL = re.compile(r"(log|class)\s*\((.+)\)", re.IGNORECASE)


class Variable(NamedTuple):
    """A class or a measurement of each group that has one."""

    name: str
    kind: str  # "class", "measurement" or "log"
    values: dict[Group, Any]
    reference: str | None = None  # the class that the user compares the others with


class Term(NamedTuple):
    """A column of the model."""

    name: str
    kind: str  # that of its variable, or "intercept" or "interaction"
    values: Floats
    variable: str = ""
    class_: str = ""
    against: str = ""


class Formula(NamedTuple):
    variables: dict[str, Variable]
    effects: list[tuple[str, ...]]  # one variable, or those of an interaction

    def lacking(self, group: Group) -> bool:
        return any(group not in each.values for each in self.variables.values())

    def terms(self, groups: Sequence[Group]) -> list[Term]:
        """For groups that lack nothing. Refuses terms that these cannot tell apart."""
        terms = [Term("intercept", "intercept", np.ones(len(groups)))]
        own = {name: _terms_of(variable, groups) for name, variable in self.variables.items()}
        for parts in (parts for effect in self.effects for parts in product(*map(own.__getitem__, effect))):
            name, values = (
                " x ".join(each.name for each in parts),
                np.prod([each.values for each in parts], 0),
            )
            terms.append(parts[0] if len(parts) == 1 else Term(name, "interaction", values))
            if len(terms) > min(MOST_TERMS, len(groups) - 1):
                found = f"{len(groups)} ranges cannot bear so many terms; the most is {len(terms) - 1}. "
                raise InputError(
                    found, "Give ", Named("regress"), " fewer columns, or ones with fewer classes."
                )
            columns = np.array([each.values / (np.linalg.norm(each.values) or 1) for each in terms])
            if np.linalg.matrix_rank(columns, tol=1e-9) < len(terms):
                found = f"In these ranges, the term {name!r} follows from those before it, so its effect "
                raise InputError(found, "cannot be told from theirs. Leave it out of ", Named("regress"), ".")
        return terms


def formula_of(text: Any, groups: Mapping[Group, Fixes], crs: Crs, seasons: Any) -> Formula:
    """Names are joined by + or commas, and by * for an interaction with its main effects."""
    text = " + ".join(map(str, text)) if isinstance(text, list | tuple) else str(text)
    fixes = next(iter(groups.values()))
    columns = list(map(str, fixes.columns.names)) if fixes.columns else []
    sums = re.split(r"[+,](?![^(]*\))", text.rpartition("~")[2])
    products = [[word.strip() for word in each.split("*")] for each in sums]
    if not all(map(all, products)) or sum(2 ** len(each) for each in products) > 2 * MOST_TERMS:
        raise InputError(
            Named("regress"), f" takes a few columns joined by +, such as 'sex + mass'; got {text!r}."
        )
    read = {word: _read(word, columns) for each in products for word in each}
    skipped = () if any(name in (PHASE, PERIOD) for name, *_ in read.values()) else NO_HOME_RANGE
    variables = {word: _variable(*each, groups, skipped, crs, seasons) for word, each in read.items()}
    effects = [
        effect for each in products for size in range(len(each)) for effect in combinations(each, size + 1)
    ]
    return Formula(variables, sorted(dict.fromkeys(effects), key=len))


def _read(word: str, columns: list[str]) -> tuple[str, str, str | None]:
    """The column or the kind of period, the function round it, and any reference class."""
    function, reference = "", None
    if word not in columns and (call := _CALL.fullmatch(word)):
        word, comma, rest = (each.strip() for each in call[2].partition(","))
        function, reference = call[1].lower(), rest if comma else None
    if not (name := lookup(columns, word) or lookup((*KINDS, PERIOD), word)):
        known = ", ".join([*columns[:40], "or a period that the tracks are split into"])
        raise InputError(f"There is no column {word!r} for ", Named("regress"), f". Choose from {known}.")
    return name, function, reference


def _variable(
    name: str,
    function: str,
    reference: str | None,
    groups: Mapping[Group, Fixes],
    skipped: Collection[str],
    crs: Crs,
    seasons: Any,
) -> Variable:
    """A column of numbers is a measurement. Periods, such as years, are classes."""
    found = groups_by_class(groups, [name], skipped, crs, seasons)
    texts = [text for text in found if text.lower() not in MISSING]
    numbers = numbers_in(texts)
    words = [text for text, number in zip(texts, numbers, strict=True) if not np.isfinite(number)]
    is_class = name in (*KINDS, PERIOD) or 2 * len(words) > len(texts)
    if function == "class" or (is_class and not function):
        first = None if reference is None else reference_of(texts, reference)
        return Variable(name, "class", {group: text for text in texts for group in found[text]}, first)
    if words:
        advice = f"Correct it or leave it blank, or write class({name}) if the column holds classes."
        raise InputError(f"The column {name!r} holds {words[0]!r} where a number is needed. {advice}")
    if function == "log":
        if (numbers <= 0).any():
            raise InputError(f"log({name}) needs numbers above 0, and the column holds {numbers.min():g}.")
        numbers = np.log(numbers)
    values = {group: number for text, number in zip(texts, numbers, strict=True) for group in found[text]}
    return Variable(name, function or "measurement", values)


def _terms_of(variable: Variable, groups: Sequence[Group]) -> list[Term]:
    name, values = variable.name, np.array([variable.values[group] for group in groups])
    if len(present := set(values.tolist())) < 2:
        raise InputError(f"All the ranges have the same {name}, so it has no effect to estimate.")
    if variable.kind != "class":
        return [Term(f"log({name})" if variable.kind == "log" else name, variable.kind, values, name)]
    classes = [each for each in dict.fromkeys(variable.values.values()) if each in present]
    first = reference_of(classes, variable.reference)
    return [
        Term(f"{name}: {each}", "class", 1.0 * (values == each), name, each, first)
        for each in classes
        if each != first
    ]
