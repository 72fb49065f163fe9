"""A table of used and available points, for models that users fit themselves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ....core.surfaces.scatter import over_polygon
from ....core.work import advance
from ....errors import FitError, InputError, Note
from ...grouping.classes import NO_HOME_RANGE, classes_of
from ...grouping.periods import Periods
from ...ranges import Study, listed_groups
from .available import available_areas, fixes_within, outside_notes
from .covariates import Covariate, Values, is_known, off_layer_notes, settled
from .fitting import weighted_fixes

POINTS = 10_000  # available to each range
AVAILABLE_WEIGHT = 1000.0  # so large that a logistic regression gives a point process's coefficients
OWN_COLUMNS = ("id", "period", "used", "weight", "time", "x", "y")


def used_available(
    study: Study, layers: Sequence[Covariate], available: Covariate | None = None
) -> tuple[pd.DataFrame, list[Note]]:
    """The fixes in each available area, and a lattice over it, with each layer's value at them.

    The weights of a range's fixes add up to its effective sample size, less the share of those left out.
    """
    covariates, notes = settled(layers, study)
    if taken := [each.name for each in covariates if each.name in OWN_COLUMNS]:
        raise InputError(f"The table has a column {taken[0]} of its own. Give that layer another name.")
    (ranges,) = classes_of(study, None, NO_HOME_RANGE).ranges.values()
    areas, tables, unmodelled = available_areas(study, ranges, available), [], []
    off_layer: dict[str, dict] = {each.name: {} for each in covariates}
    for done, range_ in enumerate(ranges):
        advance(1 / (len(ranges) - done + 1))
        sample, plane, area = range_.estimate.sample, range_.plane, areas[range_.group]
        try:
            rows, weights = weighted_fixes(range_)
        except FitError:
            unmodelled.append(range_.group)
            continue
        points, inside = over_polygon(area, POINTS), fixes_within(range_, area)[rows]
        rows, weights, xy = rows[inside], weights[inside], np.vstack([sample.xy, points])
        values = {each.name: each.at_fixes(plane, xy) for each in covariates}
        for name, own in values.items():
            off_layer[name][range_.group] = int((~is_known(own)[: len(sample)]).sum()), len(sample)
        kept = np.append(rows, len(sample) + np.arange(len(points)))
        x, y = plane.to_source(xy[kept]).T
        table = {
            **range_.group.columns,
            "used": (kept < len(sample)).astype(np.int64),
            "weight": np.append(weights, np.full(len(points), AVAILABLE_WEIGHT)),
            "time": pd.to_datetime(
                np.append(sample.seconds[rows], np.full(len(points), np.nan)), unit="s", utc=True
            ).round("ms"),
            "x": x,
            "y": y,
            **{name: _column(own)[kept] for name, own in values.items()},
        }
        tables.append(pd.DataFrame(table)[np.all([is_known(own)[kept] for own in values.values()], axis=0)])
    if not tables:
        raise InputError("No track has a movement model to weight its fixes by.")
    notes += [note for name, counts in off_layer.items() for note in off_layer_notes(name, counts)]
    notes += outside_notes(ranges, areas) if available else []
    if unmodelled:
        notes.append(
            Note.of("no model", f"No movement model fits {listed_groups(unmodelled)}, which the table lacks.")
        )
    return pd.concat(tables, ignore_index=True), notes


def _column(values: Values) -> np.ndarray:
    return values.labels if isinstance(values, Periods) else values
