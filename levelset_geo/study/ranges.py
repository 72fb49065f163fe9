"""One fit for each group of a study, and the rows of its results."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Integers
from ..core.estimate import Estimate
from ..core.fitting import MIN_FIXES, as_sample
from ..core.reliability.predictive import PredictiveEstimate
from ..core.reliability.residency import BRIEF, MOVING, Residency
from ..core.work import Progress, report, stage, working
from ..errors import FitError, InputError
from ..methods import DEFAULT_LEVELS, DEFAULT_METHOD, SUPPORT, checked_levels, method_named
from .account import Account
from .crs import Crs
from .fixes import Fixes
from .frames import Frame
from .groups import Group, split
from .jobs import NUMERICAL_FAILURES, Job, Outline, Request, failure_text, run_jobs
from .periods import Periods
from .settings import INTERVALS, MIN_DAYS_SETTING, MIN_FIXES_SETTING, PREDICTIVE, THRESHOLDS_SETTING, VALIDATE

NEARLY = 0.9  # of its level; an isopleth that covers less has not reached it

# The columns of a result row, with their types. `level` is None in the row of a level set. `period`,
# `heldout`, the interval and `range` ("predictive") are there only where they were asked for.
COLUMNS = {
    "id": str,
    "period": str,
    "level": float,
    "coverage": float,
    "heldout": float,
    "area_km2": float,
    "low_km2": float,
    "high_km2": float,
    "threshold": float,
    "n_fixes": int,
    "method": str,
    "range": str,
    "params": str,
}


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
    residency: Residency

    @property
    def is_predictive(self) -> bool:
        return isinstance(self.estimate, PredictiveEstimate)

    @property
    def shortfall(self) -> str:
        """A sentence if the widest isopleth holds far fewer fixes than its level."""
        widest = self.outlines[-1]
        if widest.level is None or self.is_predictive or widest.coverage >= NEARLY * widest.level:
            return ""
        return (
            f"The {widest.level:g} percent isopleth holds only {widest.coverage:.0f} percent of the fixes. "
            "Use larger neighbourhoods, or check any support polygon."
        )

    def rows(self) -> list[dict[str, Any]]:
        """`COLUMNS` as plain Python values, and `geometry` in the fixes' CRS, for each outline."""
        geometries = self.frame.polygons_to_source([outline.polygon for outline in self.outlines])
        rows = []
        for outline, geometry in zip(self.outlines, geometries, strict=True):
            values = {
                **self.group.columns,
                "level": outline.level,
                "coverage": outline.coverage,
                "area_km2": outline.polygon.area / 1e6,
                "threshold": outline.threshold,
                "n_fixes": len(self.estimate.sample),
                "method": self.estimate.method,
                "params": params_text(self.estimate.params),
                **outline.extras,
                **({"range": "predictive"} if self.is_predictive else {}),
            }
            rows.append({name: values[name] for name in COLUMNS if name in values} | {"geometry": geometry})
        return rows

    def selection_rows(self) -> list[dict[str, Any]]:
        """A row for each measure of each candidate of the parameters that were chosen."""
        return [
            {
                **self.group.columns,
                "parameter": selection.parameter,
                "candidate": float(candidate),
                "chosen": int(candidate == selection.nearest),
                "measure": measure,
                "value": float(value),
            }
            for selection in self.estimate.selections()
            for measure, values in selection.columns.items()
            for candidate, value in zip(selection.values, values, strict=True)
        ]


@dataclass(frozen=True)
class Study:
    """The ranges of all groups, their rows, and the groups that were skipped."""

    ranges: list[Range]
    rows: list[dict[str, Any]] = field(repr=False)
    skipped: list[Skipped]
    ungrouped: dict[str, Counter[str]]  # the fixes that are in no group, by reason and animal
    given: dict[str, Any] = field(repr=False)  # the method's parameters as the user gave them
    split: str  # the periods, in words
    min_fixes: int
    min_days: float

    @property
    def columns(self) -> dict[str, type]:
        return {name: kind for name, kind in COLUMNS.items() if name in self.rows[0]}

    @property
    def doubts(self) -> list[str]:
        """A sentence for each group whose track seems not to describe a home range, or misses a level."""
        doubtful = [home for home in self.ranges if home.residency.verdict in (MOVING, BRIEF)]
        return [
            *(f"{home.group}: {shortfall}" for home in self.ranges if (shortfall := home.shortfall)),
            *(f"{home.group}: {home.residency.message}" for home in doubtful),
        ]

    def accounted(self, account: Account) -> Account:
        """Continue the account of the rows with those that went into no range."""
        unused: Counter[str] = Counter()
        for skipped in self.skipped:
            unused[skipped.group.id] += skipped.n_fixes
        for reason, rows in {**self.ungrouped, "group skipped": unused}.items():
            account = account.leaving_out(rows, reason)
        return account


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
    validate: bool = False,
    predictive: bool = False,
    intervals: bool = False,
    progress: Progress | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Study:
    """Estimate each group's range from fixes that passed `screen`. Raises `FitError` if no group gives one.

    `thresholds` asks for level sets in place of isopleths.
    A support polygon among the `params` is in the fixes' CRS.
    """
    descending = [] if thresholds is None else sorted(set(THRESHOLDS_SETTING.checked(thresholds)))[::-1]
    flags = VALIDATE.checked(validate), PREDICTIVE.checked(predictive), INTERVALS.checked(intervals)
    request = Request(method_named(method).name, checked_levels(levels), descending, *flags)
    params = _checked_params(params or {}, request)
    min_fixes, min_days = MIN_FIXES_SETTING.checked(min_fixes), MIN_DAYS_SETTING.checked(min_days)
    _require_possible(request, fixes, min_days)

    with working(progress, workers):
        groups, ungrouped = _grouped(fixes, periods, need_times=request.predictive)
        frames, jobs, reasons = {}, {}, {}
        for group, rows in groups.items():
            report(0)
            own = fixes[rows]
            try:
                _require_enough(own, min_fixes, min_days)
                frames[group] = frame = Frame.around(own.xy, crs)
                if frame.projection:
                    as_sample(own.xy)  # refuses fixes on one line, which projecting would bend
                jobs[group] = Job(frame.xy, own.times, _in_metres(params, frame), request)
            except FitError as error:
                reasons[group] = str(error)

        with stage(0, 0.95):
            largest_first = sorted(jobs, key=lambda group: -len(groups[group]))
            outcomes = run_jobs([jobs[group] for group in largest_first], executor)
        fitted = dict(zip(largest_first, outcomes, strict=True))

        ranges, result_rows = [], []
        for done, group in enumerate(jobs):
            report(0.95 + 0.05 * done / len(jobs))
            if isinstance(outcome := fitted[group], str):
                reasons[group] = outcome
                continue
            home = Range(group, frames[group], *outcome)
            try:
                result_rows += home.rows()
                ranges.append(home)
            except NUMERICAL_FAILURES as error:
                reasons[group] = failure_text(error)
        report(1)

    skipped = [
        Skipped(group, len(rows), reasons[group]) for group, rows in groups.items() if group in reasons
    ]
    if not ranges:
        raise FitError(_why_nothing(skipped))
    if all(row["geometry"].is_empty for row in result_rows):
        raise FitError(_why_empty(ranges[0].estimate))
    described = "" if periods is None else periods.description
    return Study(ranges, result_rows, skipped, ungrouped, params, described, min_fixes, min_days)


def _grouped(
    fixes: Fixes, periods: Periods | None, *, need_times: bool
) -> tuple[dict[Group, Integers], dict[str, Counter[str]]]:
    """The rows of each group, and the count of those that are in none."""
    groups, untimed = split(fixes, periods), Counter[str]()
    if need_times and fixes.times is not None:
        for group, rows in groups.items():
            timed = rows[~np.isnat(fixes.times[rows])]
            if len(timed):  # a group with no time at all is skipped, and named
                groups[group] = timed
                untimed[group.id] += len(rows) - len(timed)
    no_period = Counter([] if periods is None else fixes.ids[periods.codes < 0].tolist())
    return groups, {"no period": no_period, "no time": +untimed}


def _checked_params(params: Mapping[str, Any], request: Request) -> dict[str, Any]:
    """A predictive range can be bounded by a support polygon, whatever the method."""
    method = method_named(request.method)
    if request.predictive and params.get("support") is not None:
        return method.checked({**params, "support": None}) | {"support": SUPPORT.checked(params["support"])}
    return method.checked(params)


def _require_possible(request: Request, fixes: Fixes, min_days: float) -> None:
    on_blocks = [name for name in ("validate", "predictive", "intervals") if getattr(request, name)]
    if on_blocks and request.thresholds:
        raise InputError(f"{on_blocks[0]} works with levels, not with thresholds.")
    if request.predictive and request.intervals:
        raise InputError("Intervals are for the observed range; leave out predictive or intervals.")
    if (on_blocks or min_days) and (fixes.times is None or np.isnat(fixes.times).all()):
        remedy = fixes.time_problem or "Name their column."
        raise InputError(f"{[*on_blocks, 'min_days'][0]} needs the times of the fixes. {remedy}")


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


def _why_empty(estimate: Estimate) -> str:
    return (
        "The density reaches no threshold anywhere. Thresholds are per square metre: the first group's "
        f"50 percent isopleth is drawn at {estimate.threshold(50):.3g}."
    )
