"""One fit for each group of a study, and the rows of its results."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from shapely import MultiPolygon

from ..core.arrays import Points
from ..core.estimate import Estimate
from ..core.fitting import MIN_FIXES, fit
from ..core.work import Progress, report, spread, stage, working
from ..errors import FitError, InputError
from ..methods import DEFAULT_LEVELS, DEFAULT_METHOD, Parameter, checked_levels, method_named
from .account import Account
from .crs import Crs
from .fixes import Fixes
from .frames import Frame
from .groups import Group, split
from .periods import Periods

MIN_FIXES_SETTING = Parameter(
    "min_fixes", "integer", "Fewest fixes", "Skip groups with fewer fixes than this.", minimum=1
)
MIN_DAYS_SETTING = Parameter(
    "min_days", "number", "Fewest days", "Skip groups with fixes on fewer days than this.", minimum=0
)
THRESHOLDS_SETTING = Parameter(
    "thresholds", "numbers", "Density thresholds", "Densities, per square metre, to outline.", minimum=0
)

# The columns of a result row, with their types. `period` is there only if the study has periods,
# and `level` is None in the row of a level set.
COLUMNS = {
    "id": str,
    "period": str,
    "level": float,
    "coverage": float,
    "area_km2": float,
    "threshold": float,
    "n_fixes": int,
    "method": str,
    "params": str,
}


class Outline(NamedTuple):
    """An isopleth or a level set, in metres."""

    level: float | None
    threshold: float
    coverage: float
    polygon: MultiPolygon


class Skipped(NamedTuple):
    """A group that gave no home range."""

    group: Group
    n_fixes: int
    reason: str


@dataclass(frozen=True)
class Range:
    """The home range of one group."""

    group: Group
    frame: Frame
    estimate: Estimate  # in the frame's metres
    outlines: list[Outline]  # each within the next

    def rows(self) -> list[dict[str, Any]]:
        """`COLUMNS` as plain Python values, and `geometry` in the fixes' CRS, for each outline."""
        geometries = self.frame.polygons_to_source([outline.polygon for outline in self.outlines])
        return [
            {
                "id": self.group.id,
                **({} if self.group.period is None else {"period": self.group.period}),
                "level": outline.level,
                "coverage": outline.coverage,
                "area_km2": outline.polygon.area / 1e6,
                "threshold": outline.threshold,
                "n_fixes": len(self.estimate.sample),
                "method": self.estimate.method,
                "params": params_text(self.estimate.params),
                "geometry": geometry,
            }
            for outline, geometry in zip(self.outlines, geometries, strict=True)
        ]


@dataclass(frozen=True)
class Study:
    """The ranges of all groups, their rows, and the groups that were skipped."""

    ranges: list[Range]
    rows: list[dict[str, Any]] = field(repr=False)
    skipped: list[Skipped]
    no_period: dict[str, int]  # by animal, the fixes that are in no group

    @property
    def columns(self) -> dict[str, type]:
        return {name: kind for name, kind in COLUMNS.items() if name in self.rows[0]}

    def accounted(self, account: Account) -> Account:
        """Continue the account of the rows with those that went into no range."""
        unused: Counter[str] = Counter()
        for skipped in self.skipped:
            unused[skipped.group.id] += skipped.n_fixes
        return account.leaving_out(self.no_period, "no period").leaving_out(unused, "group skipped")


def params_text(params: Mapping[str, Any]) -> str:
    """Parameters as JSON, to pass back for the same result. A support polygon is not written out."""
    plain = {name: value for name, value in params.items() if name != "support"}
    return json.dumps(plain, default=lambda value: value.tolist())


def estimate_study(
    fixes: Fixes,
    crs: Crs,
    *,
    method: str = DEFAULT_METHOD,
    params: Mapping[str, Any] | None = None,
    levels: float | Iterable[float] = DEFAULT_LEVELS,
    thresholds: float | Iterable[float] | None = None,
    periods: Periods | None = None,
    min_fixes: int = MIN_FIXES,
    min_days: float = 0,
    progress: Progress | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Study:
    """Estimate each group's range from fixes that passed `screen`. Raises `FitError` if no group gives one.

    `thresholds` asks for level sets in place of isopleths.
    A support polygon among the `params` is in the fixes' CRS.
    """
    params = method_named(method).checked(params or {})
    levels = checked_levels(levels)
    descending = [] if thresholds is None else sorted(set(THRESHOLDS_SETTING.checked(thresholds)))[::-1]
    min_fixes, min_days = MIN_FIXES_SETTING.checked(min_fixes), MIN_DAYS_SETTING.checked(min_days)
    if min_days and fixes.times is None:
        raise InputError("min_days needs the times of the fixes; name their column.")

    with working(progress, workers):
        groups = split(fixes, periods)
        frames, jobs, reasons = {}, {}, {}
        for group, rows in groups.items():
            report(0)
            own = fixes[rows]
            try:
                _require_enough(own, min_fixes, min_days)
                frames[group] = frame = Frame.around(own.xy, crs)
                jobs[group] = _Job(frame.xy, own.times, method, _in_metres(params, frame), levels, descending)
            except FitError as error:
                reasons[group] = str(error)

        with stage(0, 0.95):
            largest_first = sorted(jobs, key=lambda group: -len(groups[group]))
            outcomes = _run([jobs[group] for group in largest_first], executor)
        fitted = dict(zip(largest_first, outcomes, strict=True))

        ranges, result_rows = [], []
        for done, group in enumerate(jobs):
            report(0.95 + 0.05 * done / len(jobs))
            if isinstance(outcome := fitted[group], str):
                reasons[group] = outcome
            else:
                ranges.append(Range(group, frames[group], *outcome))
                result_rows += ranges[-1].rows()
        report(1)

    skipped = [
        Skipped(group, len(rows), reasons[group]) for group, rows in groups.items() if group in reasons
    ]
    if not ranges:
        raise FitError(_why_nothing(skipped))
    no_period = Counter([] if periods is None else fixes.ids[periods.codes < 0].tolist())
    return Study(ranges, result_rows, skipped, no_period)


def _require_enough(fixes: Fixes, min_fixes: int, min_days: float) -> None:
    if len(fixes) < min_fixes:
        raise FitError(f"Too few fixes: {len(fixes)}, where at least {min_fixes} are needed.")
    if min_days and fixes.times is not None:
        days = len(np.unique(fixes.times[~np.isnat(fixes.times)].astype("datetime64[D]")))
        if days < min_days:
            raise FitError(f"Too few days with fixes: {days}, where at least {min_days:g} are needed.")


def _in_metres(params: dict[str, Any], frame: Frame) -> dict[str, Any]:
    if "support" not in params:
        return params
    support = frame.polygon_to_metres(params["support"])
    if support.is_empty:
        raise FitError("The support polygon is far from the fixes. Is it in their CRS?")
    return {**params, "support": support}


def _why_nothing(skipped: Sequence[Skipped]) -> str:
    if not skipped:
        return "There are no usable fixes."
    first = skipped[0]
    others = f" None of the other {len(skipped) - 1} groups gave one either." if len(skipped) > 1 else ""
    return f"No home range for {first.group}. {first.reason}{others}"


class _Job(NamedTuple):
    """All that a worker, perhaps on another machine, needs for one group."""

    xy: Points
    times: NDArray[Any] | None
    method: str
    params: dict[str, Any]
    levels: Sequence[float]
    thresholds: Sequence[float]


_Outcome = tuple[Estimate, list[Outline]] | str  # or the reason that there is none


def _fit_group(job: _Job) -> _Outcome:
    try:
        with stage(0, 0.7):
            estimate = fit(job.xy, job.method, times=job.times, **job.params)
        outlines = []
        wanted = job.thresholds or job.levels
        for done, value in enumerate(wanted):
            with stage(0.7 + 0.3 * done / len(wanted), 0.7 + 0.3 * (done + 1) / len(wanted)):
                outlines.append(_level_set(estimate, value) if job.thresholds else _isopleth(estimate, value))
    except FitError as error:
        return str(error)
    return estimate, outlines


def _isopleth(estimate: Estimate, level: float) -> Outline:
    polygon = estimate.isopleth(level)
    return Outline(level, float(estimate.threshold(level)), estimate.coverage(polygon), polygon)


def _level_set(estimate: Estimate, threshold: float) -> Outline:
    polygon = estimate.level_set(threshold)
    return Outline(None, threshold, estimate.coverage(polygon), polygon)


def _run(jobs: Sequence[_Job], executor: Executor | None) -> list[_Outcome]:
    if executor is None:
        return spread(_fit_group, jobs, weights=[len(job.xy) for job in jobs])
    futures = [executor.submit(_fit_group, job) for job in jobs]
    pending = set(futures)
    try:
        while pending:
            finished, pending = wait(pending, timeout=0.2, return_when=FIRST_COMPLETED)
            for future in finished:
                future.result()  # an error stops the study now, not after the rest
            report(1 - len(pending) / len(futures))
    finally:
        for future in pending:
            future.cancel()
    return [future.result() for future in futures]
