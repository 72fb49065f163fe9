"""Names that may join two animals, or split one."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Mask
from ....errors import InputError, Named, Note
from ....study.fixes import Fixes
from ....study.screening.cleaning import Cleaning
from ..columns.animals import id_columns, may_be_shared
from ..fix_tables import FixTable
from ..questions import ONE_ANIMAL_EACH, Answer, Question
from ..table import listed
from .pooling import Tracks


def require_distinct_animals(
    tables: list[FixTable], fixes: Fixes, used: Mask, sensors: NDArray[Any], unit: float | None
) -> None:
    """Ask if one name, such as a species, stands in several files whose fixes run side by side."""
    table_of_row = np.repeat(np.arange(len(tables)), [len(table.frame) for table in tables])
    for animal, rows in fixes.tracks(used & fixes.timed).items():
        numbers = table_of_row[rows]
        first = tables[numbers[0]]
        if not (column := first.animals.column) or np.count_nonzero(np.diff(numbers)) < 2 * len(set(numbers)):
            continue
        tracks = Tracks(fixes.xy[rows], unit, fixes.local_times[rows], used[rows], sensors[rows])
        evidence = tracks.evidence(fixes.ids[rows], numbers)
        apart = evidence.step_ratio < 0.5 or len(tracks.in_two_places(fixes.ids[rows]))
        if evidence.alternates and (apart or (may_be_shared(column) and not first.layout.name)):
            labels = listed(tables[number].label for number in np.unique(numbers))
            doubt = f"{labels} all have {animal!r} under {column!r}, yet seem to be of different animals."
            answers = (
                Answer.of_columns(first.frame, id=name)
                for name in {column: 0} | dict.fromkeys(id_columns(first.frame))
            )
            raise Question.of(doubt, [*answers, ONE_ANIMAL_EACH])


def check_names(tables: list[FixTable], fixes: Fixes, cleaning: Cleaning) -> list[Note]:
    """Notes on names that may join two animals or split one."""
    names = pd.Series([name for name in fixes.animals[0] if name], dtype=object)
    stems = pd.Series(
        [t.animals.ids[0] for t in tables if not t.animals.column and len(t.frame)], dtype=object
    )
    collars = set(names) if cleaning.deployments is None else {each.collar for each in cleaning.deployments}
    if cleaning.deployments is not None and collars.isdisjoint(names):
        unmatched = f"The deployments are of {listed(sorted(collars), 4)}, the fixes of {listed(names, 4)}"
        raise InputError(unmatched, ". Write the collars alike, or name their column with ", Named("id"), ".")
    alike = names[names.str.normalize("NFKC").str.casefold().str.rstrip(".").duplicated(keep=False)]
    doubts = {
        "The ids {} differ only in how they are typed, and are taken for different animals.": alike,
        "Files of the same name are taken for one animal: {}.": stems[stems.duplicated()].unique(),
        "The deployments do not list {}, whose fixes are left out.": names[~names.isin(collars)],
    }
    return [
        Note.of("names", doubt.format(listed(animals, len(animals))), animals=tuple(animals))
        for doubt, animals in doubts.items()
        if len(animals)
    ]
