"""The one front door: from screened fixes and settings to a `Study`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from shapely.errors import GEOSException

from ..core.arrays import Floats, Integers, Mask
from ..core.tracks.sample import raw_weights
from ..core.work import in_steps, stage
from ..errors import FitError, InputError, Named, Note, Parts
from ..options import WEIGHTS
from .animals import AnimalTable, with_animals
from .fixes import Columns, Fixes
from .geo.crs import Crs
from .geo.reprojection import repaired
from .grouping.classes import require_classes
from .grouping.groups import Group, split, split_phases
from .grouping.periods import PHASE, periods_of, split_by
from .grouping.phases import Phasing, as_phase, phases_of
from .grouping.trips import find_central_places
from .heights import heights_of
from .jobs import NUMERICAL_FAILURES, run_jobs, why_failed
from .location_errors import stated_errors, unused_notes
from .preparing import Prepared, Preparer, RowStatus
from .ranges import Range, Skipped, Study
from .screening.account import Account
from .settings import Settings
from .terms import formula_of

NOTABLE_EXCLUDED_SHARE = 0.25  # of the fixes


def run_study(
    fixes: Fixes,
    crs: Crs,
    settings: Settings,
    *,
    account: Account | None = None,
    analyses: Mapping[str, Any] | None = None,
) -> Study:
    """Estimate each group's range. Raises `FitError` if no group gives one.

    The fixes have passed `screen`, and `account` tells of the rows that did not. The options of any
    `analyses` that will follow are checked before the long work.
    """
    account = account or Account.of(fixes, np.zeros(len(fixes), np.uint8))
    if not len(fixes):
        raise InputError(f"There are no usable fixes: {account.summary}")
    _require_times(fixes, settings)
    traits: AnimalTable = {}
    if settings.animals:
        fixes, traits, unmatched = with_animals(fixes, settings.animals)
        account = account.noting(*unmatched)
    with stage(1):
        errors, sources = stated_errors(fixes, settings.error)
        fixes = replace(fixes, errors=errors)
        groups, phasing, split_as = _groups(fixes, crs, settings)
        on_heights: list[Note] = []
        if settings.z is not None:
            if phasing:
                raise InputError(
                    "Phases work only in the plane. Split by a column, or leave out ", Named("z"), "."
                )
            heights = heights_of(fixes, settings)
            fixes, on_heights = replace(fixes, heights=heights.metres), heights.notes
            settings = replace(settings, downward=heights.downward)
        fixes = replace(fixes, weights=_raw_weights(fixes, settings))
        central_places = None
        if settings.central_place is not None or settings.place_radius or settings.min_trip is not None:
            central_places = find_central_places(
                fixes, crs, settings.central_place, settings.place_radius, settings.min_trip
            )
            if settings.weights in WEIGHTS:
                fixes = replace(fixes, weights=_without_burrow_time(fixes, central_places.beside_burrow))
        preparer = Preparer(fixes, crs, _with_valid_polygons(settings), sources, central_places)
        prepared: dict[Group, Prepared] = {}
        reasons: dict[Group, Note] = {}
        statuses = np.full(len(fixes), RowStatus.NO_PERIOD, np.uint8)
        for group, rows in in_steps(groups.items(), 0.03):
            statuses[rows] = preparer.statuses[rows]
            try:
                prepared[group] = preparer.prepare(group, rows)
            except (FitError, GEOSException) as error:
                reasons[group] = why_failed(error)

        own_fixes = {group: each.fixes for group, each in prepared.items()}
        require_classes(own_fixes, analyses or {}, crs, settings.seasons)
        if own_fixes and (terms := (analyses or {}).get("regress")) is not None:
            formula_of(terms, own_fixes, crs, settings.seasons)  # a mistake is refused before the work
        largest_first = sorted(prepared, key=lambda group: -len(groups[group]))
        outcomes = run_jobs([prepared[group].job for group in largest_first])
        fitted = dict(zip(largest_first, outcomes, strict=True))

        ranges, result_rows = [], []
        for group, (own, plane, _, rows, own_statuses) in in_steps(prepared.items(), 1):
            if isinstance(outcome := fitted[group], Note):
                reasons[group] = outcome
                continue
            outcome = outcome._replace(residency=as_phase(outcome.residency)) if group.phase else outcome
            range_ = Range(group, own, plane, _weighting(own, settings), *outcome)
            range_ = replace(range_, traits=traits.get(group.id, {}))
            try:
                result_rows += range_.rows()
                ranges.append(range_)
                statuses[rows] = np.maximum(statuses[rows], own_statuses)
            except NUMERICAL_FAILURES as error:
                reasons[group] = why_failed(error)

    skipped = [
        Skipped(group, len(rows), reasons[group]) for group, rows in groups.items() if group in reasons
    ]
    if not ranges:
        raise FitError(*_no_range_message(skipped))
    if all(row["geometry"].is_empty for row in result_rows):
        unit = "square" if settings.z is None else "cubic"
        raise FitError(
            f"The density reaches no threshold anywhere. Thresholds are per {unit} metre: the first group's "
            f"50 percent isopleth is drawn at {ranges[0].estimate.threshold(50):.3g}."
        )
    remarks = unused_notes(fixes) if settings.error is None and settings.z is None else on_heights
    remarks += [note for each in (phasing, central_places) if each for note in each.notes] + _excluded_notes(
        statuses
    )
    account = _extend_account(account, fixes, statuses)
    return Study(
        ranges,
        result_rows,
        skipped,
        account,
        settings,
        split_as,
        fixes,
        sources,
        remarks,
        phasing,
        central_places,
    )


def _with_valid_polygons(settings: Settings) -> Settings:
    params = {name: repaired(each) if name == "support" else each for name, each in settings.params.items()}
    return replace(settings, params=params, exclude=settings.exclude and repaired(settings.exclude))


def _require_times(fixes: Fixes, settings: Settings) -> None:
    needing = settings.on_blocks + ["min_days"] * (settings.min_days > 0)
    if needing and not fixes.timed.any():
        raise InputError(f"{needing[0]} needs the times of the fixes. ", *fixes.time_remedy)


def _groups(fixes: Fixes, crs: Crs, settings: Settings) -> tuple[dict[Group, Integers], Phasing | None, str]:
    """The rows of each group, any phases, and the periods in words. A column named phase comes first."""
    names = fixes.columns.names if fixes.columns else []
    by, seasons, phasing = split_by(settings.by, names), settings.seasons, None
    if settings.phases or (PHASE in by and PHASE not in names):
        phasing = phases_of(fixes, crs, settings.phases, min_stay=settings.min_stay, seasons=seasons)
        by = tuple(name for name in by if name.lower() != PHASE)
        seasons = seasons if "season" in by else None  # else they only name the phases
    labels = periods_of(fixes, crs, by, seasons) if by or seasons else None
    words = " and ".join(each.description for each in (phasing, labels) if each)
    return split_phases(phasing.rows, labels) if phasing else split(fixes, labels), phasing, words


def _raw_weights(fixes: Fixes, settings: Settings) -> Floats:
    """From each animal's whole track, in which the time outside a period is no gap."""
    if settings.weights not in WEIGHTS:
        return (fixes.columns or Columns({}, np.arange(0))).numbers(settings.weights, "weights")
    weights = np.ones(len(fixes))
    for rows in fixes.tracks(np.ones(len(fixes), bool)).values():
        weights[rows] = raw_weights(fixes[rows], settings.weights)
    return weights


def _without_burrow_time(fixes: Fixes, beside_burrow: Mask) -> Floats:
    """The weights, in which the fixes on either side of a silence in a burrow count as usual ones."""
    weights = np.array(fixes.weights)
    for rows in fixes.tracks(fixes.timed).values() if beside_burrow.any() else ():
        own = rows[beside_burrow[rows]]
        weights[own] = np.minimum(weights[own], np.median(weights[rows]))
    return weights


def _weighting(fixes: Fixes, settings: Settings) -> str:
    if fixes.weights is None and settings.weights != "optimal":
        return "equal"
    return settings.weights if settings.weights in WEIGHTS else "given"


def _extend_account(account: Account, fixes: Fixes, statuses: Integers) -> Account:
    """Continue the account of the rows with those that went into no range."""
    names, codes = fixes.animals
    for status in list(RowStatus)[:-1]:
        counts = pd.Series(codes[statuses == status]).value_counts()
        rows = {names[code]: count for code, count in counts.items()}
        account = account.leaving_out(rows, status.name.lower().replace("_", " "))
    return account


def _excluded_notes(statuses: Integers) -> list[Note]:
    if (share := np.mean(statuses == RowStatus.ON_EXCLUDED_GROUND)) < NOTABLE_EXCLUDED_SHARE:
        return []
    found = f"{100 * share:.0f} percent of the fixes are in the excluded area, and were left out. "
    advice = ("If they are at a colony, give ", Named("central_place"), " too. If not, check the polygons.")
    return [Note.of("much excluded", found, *advice)]


def _no_range_message(skipped: Sequence[Skipped]) -> Parts:
    if not skipped:
        return ("There are no usable fixes.",)
    first = skipped[0]
    others = f" None of the other {len(skipped) - 1} groups gave one either." if len(skipped) > 1 else ""
    return (f"No home range for {first.group}. ", *first.reason.parts, others)
