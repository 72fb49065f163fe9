"""A regression of log area on the animals' classes and measurements.

The model is in `core/regression.py`. Each log area has the variance of its own chi-squared error. Those
variances are themselves estimates, so with few ranges they are drawn towards their mean. The logarithm of a
long-run or AKDE area is corrected for the bias that its error gives it.
"""

import math
from dataclasses import asdict

import numpy as np

from ...core.tracks.residency import DOUBTFUL
from ...errors import InputError, Named, Note
from ..grouping.classes import NO_HOME_RANGE
from ..ranges import Study, listed_groups
from ..terms import formula_of
from . import Row, RowsWithNotes
from .areas import any_margin, area_and_size, doubts, of_log_areas, without_still


def regress(study: Study, regress: object, keep_still: bool = False) -> list[Row]:
    """A row for each level and term. Estimates are of the natural logarithm of km2."""
    fixes = {range_.group: range_.fixes for range_ in study.ranges}
    formula = formula_of(regress, fixes, study.ranges[0].plane.crs, study.settings.seasons)
    if not (complete := [range_ for range_ in study.ranges if not formula.lacking(range_.group)]):
        raise InputError("No range has a value in every column of ", Named("regress"), ".")
    ranges, notes = without_still(complete, keep_still)
    n_still = len(complete) - len(ranges)
    stays = [group for group in fixes if not (group.phase and group.phase.kind in NO_HOME_RANGE)]
    if blank := list(filter(formula.lacking, stays)):
        text = f"The regression leaves out those with a blank value: {listed_groups(blank)}."
        notes.append(Note.of("no class", text, animals=tuple(dict.fromkeys(group.id for group in blank))))
    terms = formula.terms([range_.group for range_ in ranges])
    matrix = np.column_stack([term.values for term in terms])
    counts = {
        "n_animals": len({range_.group.id for range_ in ranges}),
        "n_ranges": len(ranges),
        "n_doubtful": sum(range_.residency.verdict in DOUBTFUL for range_ in ranges),
        "n_still": n_still,
        "less_margin": any_margin(ranges),
    }
    rows: list[Row] = []
    for at, level in enumerate(study.settings.levels):
        found = of_log_areas(ranges, np.array([area_and_size(range_, at) for range_ in ranges]), matrix)
        rows += [
            {
                "level": level,
                "term": term.name,
                **asdict(each),
                "against": term.against or None,
                **counts,
                "of": term,
            }
            for term, each in zip(terms, found, strict=True)
        ]
    if unsure := list(dict.fromkeys(row["term"] for row in rows if math.isnan(row["low"]))):
        notes.append(
            Note.of("too few", f"The animals are too few to give an interval for {', '.join(unsure)}.")
        )
    return RowsWithNotes(rows, notes + doubts(ranges, "estimates"))
