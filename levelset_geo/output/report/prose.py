"""What the report says in words: the question that the ranges answer, and the methods for a paper."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ... import __version__
from ...core.tracks.residency import (
    BRIEF,
    CENTRAL,
    DOUBTFUL,
    JOURNEY,
    MIN_CROSSINGS,
    MOVING,
    POOLED,
    RESIDENT,
    SHIFTING,
    TRIPS,
    UNKNOWN,
    WITHIN_ERROR,
)
from ...core.tracks.sample import MIN_FIXES
from ...methods import BRIDGE, method_named
from ...references import FLEMING_2018, Statement
from ...study.analyses import ANALYSES, Row, RowsWithNotes
from ...study.grouping.classes import EVERYONE
from ...study.population import CORRIDOR_LEVEL
from ...study.ranges import Range, Study
from ...study.screening.account import REMOVED, Account
from ..labels import format_count, format_short, join_with_and, outline_name
from . import results, selection

# Each completes "We excluded 12 ...". A reason that is not here is given by its own name.
EXCLUDED = {
    "no position": "without a position",
    "failed fix": "that the receiver marked as failed",
    "flagged": "that the source flagged as outliers",
    "no id": "that named no animal",
    "repeat": "that duplicated another",
    "no time": "without a time",
    "not deployed": "from outside the deployments",
    "after capture": "from the days after capture",
    "outside dates": "from outside the study's dates",
    "high dop": "with a high dilution of precision",
    "too fast": "that implied an excessive speed",
    "thinned": "by thinning",
    "excluded": "by hand",
    "other sensor": "from other sensors",
    "stopped": "from spells in which the collar lay still",
    "no period": "that fell in no period",
    "outside support": "from outside the accessible area",
    "on excluded ground": "from areas that the animals could not use",
    "no height": "without a height",
    "at central place": "at a central place",
    "group skipped": "of tracks that gave no range",
    REMOVED: "after reading [say by what rule]",
}


# What a sentence calls a parameter. Any other is "the radius" or "the parameter k".
NOUNS = {
    "smoothing": "smoothing parameter",
    "support_k": "number of neighbours for the outline",
    "min_fill": "least fill of a hull",
    "cell": "side of a cell",
    "max_gap": "longest step to be bridged",
    "z_scale": "ratio of horizontal to vertical distances",
    "cut": "option for cutting the density",
    "hulls": "option for the hulls of a level set",
    "tune_levels": "levels that chose the resolution",
    "tune_thresholds": "densities that chose the resolution",
    "jumps": "option for densities that jump",
    "s_n": "subdivision of a cell",
}
# The estimator's own sentence, or one of its own, gives these.
SAID_ELSEWHERE = {"support", "static", "window", "margin", "ctmm_interval", "z_scale"}


def question(study: Study, *, bare: bool = False) -> tuple[str, str]:
    """Which of the two questions the ranges answer, and what a level then means."""
    level = study.ranges[0].outlines[-1].level
    observed = sum(not range_.is_predictive for range_ in study.ranges)
    if observed < len(study.ranges):
        meaning = (
            "They outline where its long-run density of use reaches a threshold."
            if level is None
            else f"They are predictive: the {level:g}% range is meant to hold {level:g} percent of its time."
        )
        meaning += (
            " They cannot foresee a shift of range or a season that was not tracked, so most hold less."
        )
        others = (
            f" For {format_count(observed, 'range')}, marked in the table, only the use observed is given."
        )
        return (
            "These ranges answer: where will the animal be, if it goes on living as it did?",
            meaning + others * bool(observed),
        )
    meaning = (
        "They outline where its density of use reached a threshold."
        if level is None
        else f"They are observed ranges: the {level:g}% range outlines {level:g} percent of recorded use."
    )
    meaning += " They do not say where it will be: future use spills over, the more so for a short track."
    heldout = [each.outlines[-1].extras.get("heldout", np.nan) for each in study.ranges]
    if not bare and (known := [value for value in heldout if np.isfinite(value)]):
        held = _spread(list(map(round, known)), " percent")
        meaning += f" Of fixes held out in blocks of time, the ranges held {held}."
    if not study.settings.z:  # a volume has no long-run form
        meaning += " To plan for the future, as for a reserve, use a resident's long-run range."
    return "These ranges answer: where was the animal while it was tracked?", meaning


def parameters_text(range_: Range) -> str:
    """One group's parameters, with every digit that is needed to repeat its fit."""
    params = range_.estimate.params
    return ", ".join(
        name if value is True else f"{name} = {value}{_unit(range_.estimate.method, name)}"
        for name, value in params.items()
        if name != "support"
    )


def methods_text(
    study: Study, analyses: Mapping[str, Sequence[Row]], *, bare: bool = False
) -> tuple[str, list[str]]:
    """A paragraph on what was done, and the references that it cites. `analyses` has the rows of each.

    A `bare` one leaves places in brackets for the numbers and dates of the fixes, and what follows from them.
    """
    later = {name: analyses[name] for name in analyses if name != "models"}
    has_models = "models" in analyses
    if study.of_animals:  # a population rests on all that was done for its animals
        rows = RowsWithNotes(
            ({**row, "class": row["id"]} for row in study.rows), [], population=study.classed_by
        )
        study, later = study.of_animals, {"population": rows} | later
        has_models = any(range_.fixes.is_track for range_ in study.ranges)
    parts = [
        *(_bare_fixes if bare else _fixes)(study, study.account),
        *([study.central_places.statement] if study.central_places else []),
        *_groups(study),
        _projection(study.ranges),
        *_heights(study),
        *_location_errors(study),
        *_weights(study.ranges),
        ANALYSES["models"].statement if has_models else None,
        *_residency(study),
        *_estimators(study),
        *_parameters(study, bare),
        *_blocks_of_time(study),
        *_analyses(study, later),
    ]
    statements = [part if isinstance(part, Statement) else Statement(str(part)) for part in parts if part]
    references = {reference.full for statement in statements for reference in statement.references}
    return " ".join(statement.text for statement in statements), sorted(references)


def without_zone(text: str, study: Study) -> str:
    """A time zone may be named after the nearest city."""
    zone = str(study.fixes.zone or "UTC")
    return text if zone == "UTC" else text.replace(f" {zone}", " local time")


def animals_text(study: Study) -> str:
    """How many animals the ranges rest on. Pooled ones cannot be counted."""
    if (
        any(range_.residency.verdict == POOLED for range_ in study.ranges)
        and "n_animals" not in study.columns
    ):
        return "several animals, pooled"
    return format_count(len({id for range_ in study.ranges for id in range_.fixes.animals[0]}), "animal")


def _fixes(study: Study, account: Account) -> list[str]:
    spans, span = [range_.fixes.span for range_ in study.ranges], ""
    if all(spans):
        days = np.array(spans).astype("datetime64[D]")
        span = f", taken from {days.min()} to {days.max()} (UTC)"
    sentences = [f"We used {format_count(account.used, 'fix', 'fixes')} of {animals_text(study)}{span}."]
    if account.cleaning:
        sentences.append(f"Our rules for cleaning excluded {join_with_and(account.cleaning)}.")
    if account.left_out:
        reasons = [
            f"{count:,} {EXCLUDED.get(reason, f'as {reason}')}" for reason, count in account.left_out.items()
        ]
        in_all = f"{account.read - account.used:,} in all: " * (len(reasons) > 1)
        sentences.append(f"Of {account.read:,} records, we excluded {in_all}{join_with_and(reasons)}.")
    return sentences


def _bare_fixes(study: Study, account: Account) -> list[str]:
    sentences = [f"We used [number] fixes of {animals_text(study)}, taken from [date] to [date]."]
    if account.cleaning:
        sentences.append(f"Our rules for cleaning excluded {join_with_and(account.cleaning)}.")
    if reasons := [f"[number] {EXCLUDED.get(reason, f'as {reason}')}" for reason in account.left_out]:
        sentences.append(f"Of [number] records, we excluded {join_with_and(reasons)}.")
    return sentences


def _groups(study: Study) -> list[str]:
    sentences = []
    if "period" in study.columns:
        split = without_zone(study.split, study)
        sentences.append(
            f"Each track was split by {split}, giving {format_count(len(study.ranges), 'range')}."
        )
    needed = [f"at least {study.settings.min_fixes:,} fixes"] * (study.settings.min_fixes > MIN_FIXES)
    needed += [f"fixes on at least {study.settings.min_days:g} days"] * (study.settings.min_days > 0)
    if needed:
        sentences.append(f"A range needed {join_with_and(needed)}.")
    if study.skipped:
        sentences.append(f"{format_count(len(study.skipped), 'group')} gave no range.")
    return sentences


def _projection(ranges: Sequence[Range]) -> str:
    if ranges[0].plane.crs.is_local:
        return "Coordinates were taken as metres on a plane."
    centred = sum(range_.plane.projection is not None for range_ in ranges)
    equal_area = "a Lambert azimuthal equal-area projection (WGS 84) centred on its fixes"
    if centred == len(ranges):
        return f"Each range was computed in {equal_area}."
    own = "Ranges were computed in the fixes' own projected coordinate system"  # its name may be a county's
    return (
        f"{own}; where that distorts by over 1% ({centred} of them), in {equal_area}."
        if centred
        else f"{own}."
    )


def _heights(study: Study) -> list[str]:
    settings = study.settings
    if settings.z is None:
        return []
    kind = (
        "depths" if settings.downward else "heights" + " above the ground" * (settings.elevation is not None)
    )
    limits = [
        f"a {name} " + (f"at {value:g} m" if isinstance(value, float) else "from a raster of elevations")
        for name in ("floor", "ceiling")
        if (value := getattr(settings, name)) is not None
    ]
    bounded = (
        f"They were bounded by {join_with_and(limits)}, and fixes beyond were moved onto it."
        if limits
        else ""
    )
    scale = f"A metre of height counted as {settings.z_scale:g} m horizontally." if settings.z_scale else ""
    return list(filter(None, [f"Ranges were volumes, from the fixes' {kind}.", bounded, scale]))


def _location_errors(study: Study) -> list[str]:
    if all(range_.estimate.sample.errors is None for range_ in study.ranges):
        return []
    if kinds := list(dict.fromkeys(source.kind for source in study.error_sources)):
        source = f"taken from the fixes' {join_with_and(kinds)} and rescaled to agree with each track"
    else:
        source = f"with a standard deviation of {str(study.settings.error).rstrip('m ')} m in each coordinate"
    moved = any(range_.estimate.method != BRIDGE.name for range_ in study.ranges)
    how = ", and moved each fix to the position that the movement model expected" * moved
    return [f"We modelled location error, {source}{how}."]


def _weights(ranges: Sequence[Range]) -> list[Statement | str]:
    """A bridge weighs each step by its duration, whatever the weights."""
    kinds = {range_.weighting for range_ in ranges if range_.estimate.method != BRIDGE.name}
    sentences: dict[str, Statement | str] = {
        "optimal": Statement(f"Fixes had the optimal weights of AKDE ({FLEMING_2018}).", (FLEMING_2018,)),
        "time": "Each fix was weighted by the time that it represents, so that a level is a share of time.",
        "given": "Fixes were weighted by values that we supplied.",
    }
    if kinds == {"equal"}:
        return ["Fixes had equal weights."]
    return [text for kind, text in sentences.items() if kind in kinds]


def _outlines(range_: Range) -> str:
    names = join_with_and(map(outline_name, range_.outlines))
    return (
        f"level sets of the density of use ({names})"
        if range_.outlines[0].level is None
        else f"{names} isopleths"
    )


def _estimators(study: Study) -> list[Statement]:
    """The estimator that was really used. Where groups differ, each with the number of its ranges."""
    used = defaultdict(list)
    for range_ in study.ranges:
        used[range_.estimate.statement()].append(range_.phase.kind if range_.phase else "range")
    opening = f"We estimated {_outlines(study.ranges[0])} with levelset-geo {__version__}"
    if len(used) == 1:
        return [replace(each, text=f"{opening}, using {each.text}.") for each in used]
    shares = []
    for each, kinds in sorted(used.items(), key=lambda pair: -len(pair[1])):
        which = join_with_and(format_count(count, kind) for kind, count in Counter(kinds).items())
        shares.append(replace(each, text=f"For {which} we used {each.text}."))
    return [Statement(f"{opening}."), *shares]


def _parameters(study: Study, bare: bool) -> list[Statement | str]:
    """What the user set, and what was chosen from the data, by which rule."""
    estimates = [range_.estimate for range_ in study.ranges]
    asked = {*study.settings.params, *study.settings.bridging} - SAID_ELSEWHERE
    units = {name: _unit(each.method, name) for each in estimates for name in each.params}
    given, chosen, measures = defaultdict(list), defaultdict(list), defaultdict(list)
    for estimate in estimates:
        for name in asked & estimate.given.keys():
            given[name].append(estimate.params[name])
        for name, rule in estimate.chosen.items():
            chosen[name, rule].append(_rounded(estimate.params[name]))
        for words, metres in estimate.measures.items():
            measures[words].append(_rounded(metres))
    settings = [f"the {_noun(name)} to {_spread(given[name], units[name])}" for name in sorted(given)]
    sentences: list[Statement | str] = [f"We set {join_with_and(settings)}."] if settings else []
    spread = (lambda values, unit: f"[value]{unit}") if bare else _spread
    for (name, rule), values in chosen.items():
        some = f" in {format_count(len(values), 'range')}" * (len(values) < len(estimates))
        text = f"The {_noun(name)}, {rule.text}, was {spread(values, units[name])}{some}."
        sentences.append(Statement(text, rule.references))
    sentences += [f"{words} was {spread(values, ' m')}." for words, values in measures.items()]
    if "support" in study.settings.params:
        sentences.append("Ranges were confined to a polygon of the area that the animals could reach.")
    if study.settings.exclude is not None:
        sentences.append("Ranges were kept out of polygons of the areas that the animals could not use.")
    return sentences


def _blocks_of_time(study: Study) -> list[str]:
    observed = [range_ for range_ in study.ranges if not range_.is_predictive]
    predictive = [range_ for range_ in study.ranges if range_.is_predictive]
    sentences = []
    if predictive:
        which = f"Of the ranges, {len(predictive):,}" if observed else "The ranges"
        verb = "is" if observed and len(predictive) == 1 else "are"
        sentences.append(f"{which} {verb} predictive, estimating use in the long run.")
        if untimed := sum(not range_.fixes.is_track for range_ in predictive):
            where = f" in {format_count(untimed, 'range')}" * (untimed < len(study.ranges))
            sentences.append(f"For want of times, fixes were treated as independent{where}.")
    if observed:
        which = "The rest" if predictive else "The ranges"
        bridged = any(range_.estimate.method == BRIDGE.name for range_ in observed)
        assuming = "" if bridged else ", and treat fixes as independent"
        sentences.append(f"{which} describe the use observed during tracking{assuming}.")
    if "heldout" in study.columns:
        sentences.append(
            "We measured their coverage on five consecutive blocks of time, each left out in turn."
        )
    if observed and study.settings.intervals:
        sentences.append(
            "Nominal 95% intervals for area came from a half-sample bootstrap of eight blocks of time."
        )
    return sentences


def _residency(study: Study) -> list[str]:
    ranges = [range_ for range_ in study.ranges if range_.residency.verdict not in (JOURNEY, TRIPS)]
    unit = "stay" if study.phasing else "animal-period" if "period" in study.columns else "track"
    verdicts = Counter(range_.residency.verdict for range_ in ranges)
    findings = {
        CENTRAL: "showed central-place foraging",
        RESIDENT: "met these criteria",
        BRIEF: "had too few crossings",
        SHIFTING: "showed a shifting range",
        WITHIN_ERROR: "moved less than the location error",
        MOVING: "showed migration or dispersal",
        UNKNOWN: "could not be judged",
    }
    if not verdicts.keys() & {RESIDENT, CENTRAL, *DOUBTFUL}:
        return ["Range residency could not be checked."] * (UNKNOWN in verdicts)
    found = [f"{count:,} {findings.get(kind, f'showed a {kind}')}" for kind, count in verdicts.most_common()]
    outcome = f"Of {format_count(len(ranges), unit)}, {join_with_and(found)}."
    if len(verdicts) == 1:
        outcome = f"{'Every' if len(ranges) > 1 else 'The'} {unit} {findings[ranges[0].residency.verdict]}."
    return [
        "We considered an animal range-resident if its median position did not shift over time and it "
        f"crossed its range at least {MIN_CROSSINGS} times, according to the fitted movement model. {outcome}"
    ]


def _analyses(study: Study, analyses: Mapping[str, Sequence[Row]]) -> list[Statement | str | None]:
    """Each one's sentence, after its classes and before its settings. What several share is said once."""
    parts: list[Statement | str | None] = []
    for name, rows in analyses.items():
        options = rows.options if isinstance(rows, RowsWithNotes) else {}
        if name in ("compare", "population"):
            parts.append(_classes(options.get(name), rows))
            if doubtful := sum({row["class"]: row["n_doubtful"] for row in rows}.values()):
                parts.append(
                    f"We included {format_count(doubtful, 'range')} that did not meet the criteria "
                    "of residency."
                )
        statement = getattr(rows, "statement", None) or ANALYSES[name].statement
        parts += [statement, *_settings(study, name, options, rows), *results.methods(name, rows)]
        parts += selection.methods(name, options, rows, max(study.settings.levels))
    return list(dict.fromkeys(parts))


def _classes(by: Any, rows: Sequence[Row]) -> str:
    sizes = {row["class"]: format_count(row["n_animals"], "animal") for row in rows}
    if list(sizes) == [EVERYONE]:
        return "All animals formed one class."
    columns = (
        None if by is None or hasattr(by, "items") else re.split("[,+]", by) if isinstance(by, str) else by
    )
    how = f"by {join_with_and(str(each).strip() for each in columns)}" if columns else "as follows"
    classes = join_with_and(f"{name} ({size})" for name, size in sizes.items())
    return f"We classed the ranges {how}: {classes}."


def _settings(study: Study, analysis: str, options: Mapping[str, Any], rows: Sequence[Row]) -> list[str]:
    """What a reader needs to repeat an analysis."""
    sentences = []
    if options.get("conditional"):
        sentences.append("The last four compared only the use inside each isopleth.")
    if gap := options.get("visit_gap"):
        sentences.append(f"A visit ended after {gap:g} hours away.")
    if band := options.get("band"):
        over = ", over polygons that we supplied" * ("band_area" in options)
        sentences.append(f"The band ran from {min(band):g} to {max(band):g} m{over}.")
    if analysis == "corridors":
        shares = sorted({row["animal_pct"] for row in rows if row["at_least"] > 1})
        more = (
            f", and by at least {join_with_and(f'{each:g}%' for each in shares)} of the animals"
            if shares
            else ""
        )
        sentences.append(f"We outlined the area used by any one animal{more}.")
        if study.phasing:
            sentences.append(f"For journeys we used at least the {CORRIDOR_LEVEL:g}% isopleth.")
    return sentences


def _rounded(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _spread(values: Sequence[Any], unit: str) -> str:
    """The one value that all groups have, or the extremes and the median."""
    if not all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        return " or ".join(dict.fromkeys(map(_in_words, values)))
    if min(values) == max(values):
        return f"{values[0]:,g}{unit}"
    low, middle, high = map(format_short, (min(values), statistics.median(values), max(values)))
    return f"between {low} and {high}{unit}" + f" (median {middle})" * (len(values) > 2)


def _in_words(value: Any) -> str:
    return join_with_and(f"{each:g}" for each in value) if isinstance(value, tuple | list) else str(value)


def _noun(parameter: str) -> str:
    """
    >>> _noun("k"), _noun("outer_resolution"), _noun("cell")
    ('parameter k', 'outer resolution', 'side of a cell')
    """
    return NOUNS.get(parameter) or "parameter " * (len(parameter) == 1) + parameter.replace("_", " ")


def _unit(method: str, parameter: str) -> str:
    units = {each.name: each.unit for each in method_named(method).parameters}
    return f" {units[parameter]}" if units.get(parameter) else ""
