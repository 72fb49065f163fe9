"""The diagnostics of every group, as plain rows. `period` is a column only if the study has periods."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from ...core.fitting import fit
from ...core.reliability.area import area_curve
from ...core.work import spread, stage
from ...errors import FitError
from ..ranges import Range
from .use import Row, require_isopleths

_GROUP = {"id": str, "period": str}
VERDICT_COLUMNS = {
    **_GROUP,
    "verdict": str,
    "n_fixes": int,
    "days": float,
    "crossings": float,
    "cross_days": float,
    "message": str,
}
VARIOGRAM_COLUMNS = {**_GROUP, "lag_days": float, "semivar_km2": float, "pairs": int, "var_km2": float}
AREA_CURVE_COLUMNS = {**_GROUP, "level": float, "days": float, "n_fixes": int, "area_km2": float}


def verdict_rows(ranges: Sequence[Range]) -> list[Row]:
    """One row for each group: whether it has a home range, and the figures behind that."""
    rows = []
    for home in ranges:
        found, count = home.residency, len(home.estimate.sample)
        values = (found.verdict, count, found.days, found.crossings, found.crossing_days, found.message)
        rows += _rows(home, VERDICT_COLUMNS, [values])
    return rows


def variogram_rows(ranges: Sequence[Range]) -> list[Row]:
    """One row for each group and lag. Groups without times have none."""
    rows = []
    for home in ranges:
        if curve := home.residency.variogram:
            lags = zip(
                curve.lag_days.tolist(), curve.semivariance_km2.tolist(), curve.pairs.tolist(), strict=True
            )
            rows += _rows(home, VARIOGRAM_COLUMNS, [(*lag, curve.variance_km2) for lag in lags])
    return rows


def area_curve_rows(ranges: Sequence[Range], *, convex: bool = False) -> list[Row]:
    """One row for each group, level and length of tracking. Groups without times have none.

    With `convex`, the areas are those of convex polygons, which take no time, in place of the group's method.
    """
    require_isopleths(ranges, "Area against time")

    def of_group(home: Range) -> list[Row]:
        sample = home.estimate.sample
        try:
            with stage(0, 0):
                estimate = fit(sample.xy, "mcp", times=sample.times) if convex else home.estimate
            curve = area_curve(estimate, [outline.level or math.nan for outline in home.outlines])
        except FitError:
            return []
        values = [
            (level, *step)
            for level, areas in curve.area_km2.items()
            for step in zip(curve.days.tolist(), curve.n_fixes.tolist(), areas.tolist(), strict=True)
        ]
        return _rows(home, AREA_CURVE_COLUMNS, values)

    weights = [len(home.estimate.sample) for home in ranges]
    return [row for rows in spread(of_group, ranges, weights=weights) for row in rows]


def _rows(home: Range, columns: dict[str, type], values: Iterable[Sequence[Any]]) -> list[Row]:
    return [home.group.columns | dict(zip(list(columns)[len(_GROUP) :], row, strict=True)) for row in values]
