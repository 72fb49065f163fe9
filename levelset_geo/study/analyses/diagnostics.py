"""Whether each track describes a home range, and how its parameters were chosen."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.estimators import mcp
from ...core.estimators.long_run import observed
from ...core.tracks.residency import DAY
from ...core.validation import area_curve
from ...core.work import distributed
from ...errors import FitError
from ..ranges import Range, Study
from . import ANALYSES, GROUP, Row

# From seconds and metres to days, minutes and kilometres a day.
UNITS = {"tau_position": 1 / DAY, "tau_velocity": 1 / 60, "speed": DAY / 1000}


def verdicts(study: Study) -> list[Row]:
    rows = []
    for range_ in study.ranges:
        found, count = range_.residency, len(range_.estimate.sample)
        values = (found.verdict, count, found.days, found.crossings, found.crossing_days, found.message)
        rows += _rows(range_, "diagnostics", [values])
    return rows


def models(study: Study) -> list[Row]:
    """One row for each group that is one animal's track. What its model lacks is NaN."""
    rows = []
    for range_ in study.ranges:
        if model := range_.residency.model:
            minor, major = np.sqrt(np.linalg.eigvalsh(model.covariance)).tolist()
            ellipse = -2 * math.log(0.05) * math.pi * major * minor / 1e6  # holds 95 percent
            scales = [
                each * unit
                for name, unit in UNITS.items()
                for each in (getattr(model, name), *model.interval(name))
            ]
            shape = "elongated" if model.elongated else "round"
            counts = (len(model.outliers), int(model.outliers.sum()), model.dof_area, model.crossings)
            sizes = (ellipse, *model.area_interval(ellipse), major, minor, model.usual_error)
            rows += _rows(range_, "models", [(model.name, shape, *counts, *scales, *sizes)])
    return rows


def variogram(study: Study) -> list[Row]:
    """One row for each group and lag. Groups without times have none."""
    rows = []
    for range_ in study.ranges:
        if curve := range_.residency.variogram:
            variance = np.full(len(curve.pairs), curve.variance_km2)
            columns = (curve.lag_days, curve.semivariance_km2, curve.pairs, variance, curve.model_km2)
            rows += _rows(range_, "variogram", zip(*(column.tolist() for column in columns), strict=True))
    return rows


def area_curves(study: Study, *, convex: bool = False) -> list[Row]:
    """One row for each group, level and length of tracking. Groups without times have none.

    With `convex`, the areas are those of convex polygons, which take no time, in place of the group's method.
    """
    return _of_each(study, partial(_area_curve, levels=study.settings.levels, convex=convex))


def _area_curve(range_: Range, levels: Sequence[float], convex: bool) -> list[Row]:
    try:
        curve = area_curve(mcp.fit(range_.estimate.sample) if convex else observed(range_.estimate), levels)
    except FitError:
        return []
    values = [
        (level, *step)
        for level, areas in curve.area_km2.items()
        for step in zip(curve.days.tolist(), curve.n_fixes.tolist(), areas.tolist(), strict=True)
    ]
    return _rows(range_, "area_curve", values)


def candidates(study: Study) -> list[Row]:
    """One row for each measure of each candidate of the parameters that were chosen among candidates."""
    return _of_each(study, _candidates)


def _candidates(range_: Range) -> list[Row]:
    values = [
        (selection.parameter, float(candidate), int(candidate == selection.nearest), measure, float(value))
        for selection in range_.estimate.selections()
        for measure, values in selection.columns.items()
        for candidate, value in zip(selection.values, values, strict=True)
    ]
    return _rows(range_, "candidates", values)


def _of_each(study: Study, rows_of: Callable[[Range], list[Row]]) -> list[Row]:
    ranges = [range_.portable for range_ in study.ranges]
    weights = [len(range_.fixes) for range_ in ranges]
    return [row for rows in distributed(rows_of, ranges, weights=weights, share=0.7) for row in rows]


def _rows(range_: Range, analysis: str, values: Iterable[Sequence[Any]]) -> list[Row]:
    names = list(ANALYSES[analysis].columns)[len(GROUP) :]
    return [range_.group.columns | dict(zip(names, row, strict=True)) for row in values]
