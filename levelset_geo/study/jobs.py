"""The work on one group, in metres, and running it for many on threads or on an executor."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from typing import Any, NamedTuple

from numpy.typing import NDArray
from shapely import MultiPolygon
from shapely.errors import GEOSException

from ..core.arrays import Points
from ..core.estimate import Estimate
from ..core.fitting import fit
from ..core.reliability.area import area_intervals
from ..core.reliability.heldout import heldout_coverage, predictive
from ..core.reliability.residency import Residency, residency
from ..core.work import report, spread, stage
from ..errors import FitError, InputError
from ..methods import method_named

NUMERICAL_FAILURES = (ArithmeticError, GEOSException, IndexError, MemoryError, RuntimeError, ValueError)
REFITS = 5  # about what each measure on blocks of time costs, in fits


class Request(NamedTuple):
    """What is asked for every group."""

    method: str
    levels: Sequence[float]
    thresholds: Sequence[float]  # descending; if there are any, they stand in for the levels
    validate: bool
    predictive: bool
    intervals: bool


class Job(NamedTuple):
    """All that a worker, perhaps on another machine, needs for one group."""

    xy: Points
    times: NDArray[Any] | None
    params: dict[str, Any]
    request: Request


class Outline(NamedTuple):
    """An isopleth or a level set, in metres."""

    level: float | None
    threshold: float
    coverage: float
    polygon: MultiPolygon
    extras: dict[str, float]  # further columns that were asked for


Outcome = tuple[Estimate, list[Outline], Residency] | str  # or the reason that there is none


def run_jobs(jobs: Sequence[Job], executor: Executor | None) -> list[Outcome]:
    """The outcome of each job, in their order."""
    if executor is None:
        return spread(_run, jobs, weights=[len(job.xy) for job in jobs])
    futures = [executor.submit(_run, job) for job in jobs]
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


def _run(job: Job) -> Outcome:
    """One group's failure is an outcome, so that it never stops the rest."""
    try:
        estimate, outlines = _estimate(job)
        return estimate, outlines, residency(estimate.sample)
    except InputError as error:
        return str(error)
    except NUMERICAL_FAILURES as error:
        return failure_text(error)


def failure_text(error: Exception) -> str:
    if isinstance(error, MemoryError) or "bad_alloc" in str(error):
        return "The memory ran out. Use fewer workers, a coarser setting, or fewer fixes."
    return f"The calculation failed ({type(error).__name__}: {error}). Try another method."


def _estimate(job: Job) -> tuple[Estimate, list[Outline]]:
    request, params = job.request, dict(job.params)
    support = params.get("support")
    if not method_takes_support(request.method):
        params.pop("support", None)  # it only bounds the predictive range
    first = 1 / (1 + REFITS * ((request.predictive or request.validate) + request.intervals))
    second = first * (1 + REFITS * (request.predictive or request.validate))

    with stage(0, 0.7 * first):
        estimate = fit(job.xy, request.method, times=job.times, **params)
    with stage(0.7 * first, first):
        outlines = _outlines(estimate, request)
    with stage(first, second):
        if request.predictive:
            estimate = predictive(estimate, request.levels, support=support)
            outlines = _outlines(estimate, request)
        if request.predictive or request.validate:
            _measure(heldout_coverage, ("heldout",), estimate, outlines)
    if request.intervals:
        with stage(second, 1):
            _measure(area_intervals, ("low_km2", "high_km2"), estimate, outlines)
    return estimate, outlines


def method_takes_support(method: str) -> bool:
    return any(parameter.name == "support" for parameter in method_named(method).parameters)


def _outlines(estimate: Estimate, request: Request) -> list[Outline]:
    outlines, wanted = [], request.thresholds or request.levels
    for done, value in enumerate(wanted):
        with stage(done / len(wanted), (done + 1) / len(wanted)):
            if request.thresholds:
                level, threshold, polygon = None, value, estimate.level_set(value)
            else:
                level, polygon, threshold = value, estimate.isopleth(value), estimate.threshold(value)
                if polygon.is_empty:
                    raise FitError(f"The {level:g} percent isopleth has no area with these parameters.")
            outlines.append(Outline(level, float(threshold), estimate.coverage(polygon), polygon, {}))
    return outlines


def _measure(
    measure: Callable[..., dict[Any, Any]],
    columns: tuple[str, ...],
    estimate: Estimate,
    outlines: list[Outline],
) -> None:
    """Add columns. A group too small to split into blocks keeps its range, and gets NaN."""
    try:
        by_level = measure(estimate, [outline.level for outline in outlines])
    except FitError:
        by_level = {}
    for outline in outlines:
        values = by_level.get(outline.level, (math.nan,) * len(columns))
        outline.extras.update(
            zip(columns, map(float, values if isinstance(values, tuple) else [values]), strict=True)
        )
