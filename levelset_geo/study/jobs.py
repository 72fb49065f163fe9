"""The work on one group, in metres, and running it for many."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from shapely import MultiPolygon
from shapely.errors import GEOSException

from ..core.estimate import Estimate
from ..core.estimators.akde import optimally_weighted
from ..core.estimators.long_run import LongRunEstimate
from ..core.fitting import fit_sample
from ..core.tracks.residency import MOVING, Residency, residency
from ..core.tracks.sample import Sample
from ..core.validation import area_intervals, heldout_coverage
from ..core.volume import fit_volume
from ..core.work import distributed
from ..errors import FitError, InputError, Named, Note
from .settings import Settings

NUMERICAL_FAILURES = (ArithmeticError, GEOSException, IndexError, MemoryError, RuntimeError, ValueError)


class Job(NamedTuple):
    """All that a worker, perhaps on another machine, needs for one group. Both are in its own metres."""

    sample: Sample
    settings: Settings
    verdict: Residency | None = None  # where the study knows what the fixes are


class Outline(NamedTuple):
    """An isopleth or a level set, in metres."""

    level: float | None
    threshold: float
    coverage: float
    polygon: MultiPolygon
    extras: dict[str, float]  # further columns that were asked for


class Fitted(NamedTuple):
    estimate: Estimate
    outlines: list[Outline]  # each within the next
    residency: Residency
    notes: list[Note]


def run_jobs(jobs: Sequence[Job]) -> list[Fitted | Note]:
    """For each job in turn, its result or the reason that there is none."""
    return distributed(_run, jobs, weights=[len(job.sample) for job in jobs], share=0.95)


def _run(job: Job) -> Fitted | Note:
    """One group's failure is an outcome, so that it never stops the rest."""
    try:
        return _fitted(job.sample.ready(), job.settings, job.verdict)
    except (InputError, *NUMERICAL_FAILURES) as error:
        return why_failed(error)


def why_failed(error: Exception) -> Note:
    if isinstance(error, InputError):
        return Note("no range", error.parts)
    if isinstance(error, MemoryError):
        return Note.of(
            "no memory", "The memory ran out. Use fewer workers, a coarser setting, or fewer fixes."
        )
    # The error's own words are left out, since those of GEOS quote a position.
    advice = "Try another method"
    if isinstance(error, GEOSException):  # it has one type for all its failures
        advice += " or, if the memory may have run out, fewer workers"
    return Note.of("failed", f"The calculation failed ({type(error).__name__}). {advice}.")


def _fitted(sample: Sample, settings: Settings, verdict: Residency | None) -> Fitted:
    if settings.z is not None:
        return _fitted_volume(sample, settings, verdict)
    if settings.weights == "optimal":
        sample = optimally_weighted(sample)
    estimate = fit_sample(sample, settings.method, settings.params, settings.predictive)
    outlines, notes = outlines_of(estimate, settings), list(estimate.notes)
    asked = settings.predictive and isinstance(estimate, LongRunEstimate) and not settings.thresholds
    if settings.validate or asked:
        notes += _measure(heldout_coverage, ("heldout",), estimate, outlines)
    if not settings.thresholds and estimate.interval(settings.levels[0]):
        notes += _measure(_own_intervals, ("low_km2", "high_km2"), estimate, outlines)
    elif settings.intervals:
        notes += _measure(area_intervals, ("low_km2", "high_km2"), estimate, outlines)
    return Fitted(estimate, outlines, verdict or residency(estimate.sample), notes)


def _fitted_volume(sample: Sample, settings: Settings, verdict: Residency | None) -> Fitted:
    """Each outline is a footprint. The verdict is on the track across the map."""
    scale = {"z_scale": settings.z_scale} if settings.z_scale else {}
    volume = fit_volume(sample, settings.method, {**settings.params, **scale}, settings.limits)
    outlines = outlines_of(volume, settings)
    for place, outline in enumerate(outlines):
        body = volume.body(outline.level) if outline.level else volume.above(outline.threshold)
        inside = volume.holds_fixes(outline.threshold, body)
        z_min, z_max = sorted(settings.upward * end + 0 for end in body.span)
        extras = {
            "volume_km3": body.volume / 1e9,
            "foot_km2": outline.polygon.area / 1e6,
            "z_min": z_min,
            "z_max": z_max,
        }
        coverage = 100 * float(volume.sample.counts[inside].sum() / volume.sample.size)
        outlines[place] = outline._replace(coverage=coverage, extras=extras)
    verdict = verdict or residency(volume.sample)
    if verdict.verdict == MOVING:  # phases work only in the plane
        verdict = replace(verdict, advice=("Choose periods that keep them apart, with ", Named("by"), "."))
    return Fitted(volume, outlines, verdict, volume.notes)


def _own_intervals(estimate: Estimate, levels: Sequence[float]) -> dict[float, tuple[float, ...]]:
    return {level: tuple(end / 1e6 for end in estimate.interval(level) or ()) for level in levels}


def outlines_of(estimate: Estimate, settings: Settings) -> list[Outline]:
    def outline(level: float | None, threshold: float, polygon: MultiPolygon) -> Outline:
        if level and polygon.is_empty:
            raise FitError(f"The {level:g} percent isopleth has no area with these parameters.")
        return Outline(level, float(threshold), estimate.coverage(polygon), polygon, {})

    if settings.thresholds:
        descending = sorted(set(settings.thresholds), reverse=True)
        return [outline(None, threshold, estimate.level_set(threshold)) for threshold in descending]
    return [outline(level, estimate.threshold(level), estimate.isopleth(level)) for level in settings.levels]


def _measure(
    measure: Callable[..., dict[Any, Any]],
    columns: tuple[str, ...],
    estimate: Estimate,
    outlines: list[Outline],
) -> list[Note]:
    """Add columns. A group that cannot be measured keeps its range, with blanks and a note that says why."""
    by_level, notes = {}, []
    try:
        by_level = measure(estimate, [outline.level for outline in outlines])
    except FitError as error:
        blank = f"{' and '.join(columns)} {'is' if len(columns) == 1 else 'are'} blank. "
        notes.append(Note.of("blank", blank, *error.parts))
    for outline in outlines:
        values = by_level.get(outline.level, (math.nan,) * len(columns))
        outline.extras.update(
            zip(columns, map(float, values if isinstance(values, tuple) else [values]), strict=True)
        )
    return notes
