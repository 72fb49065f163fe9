"""The table of animals: what is known of each, such as its sex, mass and site."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, Named, Note
from .fixes import Columns, Fixes
from .headings import key

# For each id, a value under each column: a number, text, or None for a blank. JSON can hold it.
AnimalTable = Mapping[str, Mapping[str, Any]]
MOST_NAMED = 30  # ids in one note


def match_ids(given: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The known id that each given one stands for. Case and leading zeros count only where they must.

    >>> match_ids(["m03", "7", "X"], ["M03", "007"])
    {'m03': 'M03', '7': '007'}
    """

    def loose(id: str) -> str:
        return re.sub(r"^0+(?=\d+$)", "", id.casefold())  # a spreadsheet drops those zeros

    given_set, known_set, alike = set(given), set(known), defaultdict(list)
    for id in known_set - given_set:
        alike[loose(id)].append(id)
    matches = {id: [id] if id in known_set else alike[loose(id)] for id in given}
    return {id: found[0] for id, found in matches.items() if len(found) == 1}


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case.

    >>> one_spelling(["f", "F", "M", "F"])
    {'F': 'F', 'M': 'M', 'f': 'F'}
    """
    counts = Counter(names)
    usual: dict[str, str] = {}
    ranked = sorted(counts, key=lambda name: (-counts[name], name))
    return {name: usual.setdefault(name.casefold(), name) for name in ranked}


def with_animals(fixes: Fixes, table: AnimalTable) -> tuple[Fixes, AnimalTable, list[Note]]:
    """The fixes with the table's columns, a row for each of their animals, and notes on unmatched ids.

    A column of the table takes the place of any that the fixes have under its name.
    """
    if fixes.pooled:
        raise InputError(
            "A table of animals needs single animals, but these fixes are pooled. Leave out ",
            Named("animals"),
            ", or name the animal's column with ",
            Named("id"),
            ".",
        )
    names, codes = fixes.animals
    matches, blank = match_ids(table, names), dict.fromkeys(next(iter(table.values())))
    rows = dict.fromkeys(names, blank) | {name: table[id] for id, name in matches.items()}
    own = fixes.columns or Columns({}, np.arange(len(fixes)))
    replaced = set(map(key, blank))
    source = {name: own.source[name] for name in own.names if key(str(name)) not in replaced}
    animal_of_row = np.full(own.rows.max() + 1, -1)
    animal_of_row[own.rows] = codes
    for column in blank:
        places, values = pd.factorize(np.array([rows[name][column] for name in names], object))
        source[column] = pd.Categorical.from_codes(np.append(places, -1)[animal_of_row], values)
    unknown = [id for id in table if id not in matches]
    absent = [name for name in names if rows[name] is blank]
    texts = [f"These ids in the table of animals match no usable fix: {_listed(unknown)}."] * bool(unknown)
    texts += [f"The table of animals has no row for {_listed(absent)}, whose columns are blank."] * bool(
        absent
    )
    notes = [Note.of("animals unmatched", text) for text in texts]
    return replace(fixes, columns=Columns(source, own.rows)), rows, notes


def column_types(table: AnimalTable) -> dict[str, type]:
    """Whether each column holds text or numbers."""
    return {
        column: str if any(isinstance(row[column], str) for row in table.values()) else float
        for column in next(iter(table.values()), ())
    }


def _listed(ids: Sequence[str]) -> str:
    return ", ".join(ids[:MOST_NAMED]) + f" and {len(ids) - MOST_NAMED:,} more" * (len(ids) > MOST_NAMED)
