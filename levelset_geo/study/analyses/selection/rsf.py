"""The table of resource-selection coefficients: each range's, and their means over classes of animals."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....core.selection.means import Interval, mean_coefficient
from ....core.tracks.residency import DOUBTFUL
from ....core.work import in_parallel
from ....errors import InputError, Named, Note
from ....habitat_layers import CLASSES
from ...grouping.classes import NO_HOME_RANGE, classes_of
from ...grouping.groups import Group
from ...grouping.periods import as_text, natural_order
from ...ranges import Range, Study, listed_groups
from .. import Row, RowsWithNotes
from .covariates import Covariate, off_layer_notes, settled
from .fitting import NEVER_USED, NOT_AVAILABLE, Coefficient, RangeFit, Term, fit_range

ANIMAL, MEAN = "animal", "mean"  # the kinds of row
MOST_NAMED = 3  # groups, for each term in a note


def rsf(
    study: Study,
    rsf: Sequence[Covariate],
    selection_by: object = None,
    reference_class: Any = None,
    sandwich: bool = False,
) -> list[Row]:
    """A row for each range and term, and then one for each class of animals and term."""
    classes, notes = classes_of(study, selection_by, NO_HOME_RANGE)
    ranges = [range_ for range_ in study.ranges if not (range_.phase and range_.phase.kind in NO_HOME_RANGE)]
    covariates, doubts = settled(rsf, study)
    found = in_parallel(lambda range_: fit_range(range_, covariates), ranges, share=0.95)
    fits = {range_.group: fit for range_, fit in zip(ranges, found, strict=True)}
    for each in covariates:
        doubts += off_layer_notes(each.name, {group: fit.off_layer[each.name] for group, fit in fits.items()})
    if not any(fit.selection for fit in found):
        why = found[0].failure if found else "all are journeys"
        raise InputError(f"No range has a resource-selection function: {why}.")
    references = _references(covariates, found, reference_class)
    terms = _terms(covariates, found, references)
    rows, blanks = [], defaultdict(list)
    for group, fit in fits.items():
        for term, about in terms.items():
            own = fit.coefficient(term, about["reference"])
            rows.append({**group.columns, **about, **_of_range(fit, own, sandwich)})
            if isinstance(own, str) and own not in (NOT_AVAILABLE, fit.failure):
                blanks[own].append((term, group))
    for name, members in classes.items():
        if own_fits := {each.group: fits[each.group] for each in members if each.group in fits}:
            rows += [
                {"id": name, "period": None, **about, **_of_class(own_fits, term, about)}
                for term, about in terms.items()
            ]
    notes += doubts + _failure_notes(fits) + _blank_notes(blanks) + _track_notes(study, ranges)
    return RowsWithNotes(rows, notes)


def _references(covariates: Sequence[Covariate], fits: Sequence[RangeFit], given: Any) -> dict[str, str]:
    """For each layer of classes: the one given, or the one that most animals used, and used most."""
    shares: dict[str, dict[str, list[float]]] = {each.name: {} for each in covariates if each.kind == CLASSES}
    for term, share in (item for fit in fits for item in fit.use.items()):
        if term.habitat is not None:
            shares[term.layer].setdefault(term.habitat, []).append(share)
    references = {
        layer: max(own, key=lambda name: (len(own[name]), math.fsum(own[name])))
        for layer, own in shares.items()
    }
    for layer, name in _as_pairs(given, shares):
        if not (having := [each for each, own in shares.items() if name in own and layer in ("", each)]):
            choices = "; ".join(
                f"{each} has {', '.join(sorted(own, key=natural_order))}" for each, own in shares.items()
            )
            raise InputError(
                f"The reference {name!r} is no class that was used: {choices or 'no layer has classes'}."
            )
        references |= dict.fromkeys(having, name)
    return references


def _as_pairs(given: Any, layers: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Layers and classes, from a mapping or from text such as "Shrub" or "cover=Shrub; soil=Clay"."""
    if isinstance(given, Mapping):
        return [(str(layer), as_text(name)) for layer, name in given.items()]
    pairs = [(text.partition("="), text) for text in re.split(r"\s*;\s*", as_text(given)) if text]
    return [
        (left.strip(), right.strip()) if left.strip() in layers and right else ("", text)
        for (left, _, right), text in pairs
    ]


def _terms(
    covariates: Sequence[Covariate], fits: Sequence[RangeFit], references: Mapping[str, str]
) -> dict[Term, Row]:
    """All terms in order, with what their rows share. The keys after `reference` are for words and maps."""
    terms = {}
    for each in covariates:
        reference = references.get(each.name)
        met = {term for fit in fits for term in (*fit.use, *fit.blanks) if term.layer == each.name}
        own = sorted(met - {Term(each.name, reference or "")}, key=lambda term: natural_order(str(term)))
        if not own:
            raise InputError(f"All of the layer {each.name} around the ranges is one class, {reference}.")
        for term in own:
            spreads = [fit.spreads[term] for fit in fits if term in fit.spreads]
            terms[term] = {
                "term": str(term),
                "reference": reference,
                "layer": each.name,
                "habitat": term.habitat,
                "layer_kind": each.kind,
                "spread": float(np.median(spreads)) if spreads else None,
            }
    return terms


def _interval(own: Coefficient, sandwich: bool) -> Interval:
    if sandwich:
        return Interval.around(own.estimate, math.sqrt(own.sandwich_variance), own.freedom)
    return Interval.around(own.estimate, math.sqrt(own.variance))


def _of_range(fit: RangeFit, own: Coefficient | str, sandwich: bool) -> Row:
    return {
        **(Interval() if isinstance(own, str) else _interval(own, sandwich))._asdict(),
        "n_animals": int(not isinstance(own, str)),
        "n_fixes": fit.n_fixes,
        "n_eff": fit.size,
        "why_blank": own if isinstance(own, str) else None,
        "row": ANIMAL,
    }


def _of_class(fits: Mapping[Group, RangeFit], term: Term, about: Row) -> Row:
    """An animal with several ranges in the class counts once, with their mean weighted by precision."""
    by_animal, sizes, counted, reasons = defaultdict(list), defaultdict[str, float](float), [], set()
    for group, fit in fits.items():
        if isinstance(own := fit.coefficient(term, about["reference"]), str):
            reasons.add(own)
        else:
            by_animal[group.id].append(own)
            sizes[group.id] += fit.size
            counted.append(fit)
    animals = list(map(_pooled, by_animal.values()))
    if len(animals) > 1:
        estimates, variances, sandwich_variances, _ = np.transpose(animals)
        if term.habitat is not None:  # its variance falls as a class is used more, which would bias the mean
            size = np.array(list(sizes.values()))
            variances = np.median(variances * size) / size
        interval = mean_coefficient(estimates, variances, sandwich_variances)
    else:  # one animal's own interval is not that of a class
        interval = Interval(animals[0].estimate) if animals else Interval()
    limits = [fit.limits[term] for fit in counted if term in fit.limits]
    why = reasons.pop() if len(reasons) == 1 else "no animal has an estimate"
    return {
        **interval._asdict(),
        "n_animals": len(animals),
        "n_fixes": sum(fit.n_fixes for fit in counted),
        "n_eff": sum(fit.size for fit in counted),
        "why_blank": {0: why, 1: "an interval for a mean needs two animals"}.get(len(animals)),
        "row": MEAN,
        "groups": list(fits),
        "limits": (min(low for low, _ in limits), max(high for _, high in limits)) if limits else None,
        "typical": float(np.mean([fit.use[term] for fit in counted])) if limits else None,
    }


def _pooled(own: Sequence[Coefficient]) -> Coefficient:
    estimates, variances, sandwich_variances, freedoms = np.transpose(own)
    shares = 1 / variances / (1 / variances).sum()
    return Coefficient(
        shares @ estimates, shares**2 @ variances, shares**2 @ sandwich_variances, freedoms.sum()
    )


def _failure_notes(fits: Mapping[Group, RangeFit]) -> list[Note]:
    notes = []
    for why in dict.fromkeys(fit.failure for fit in fits.values() if fit.failure):
        groups = [group for group, fit in fits.items() if fit.failure == why]
        text = f"There is no resource-selection function for {listed_groups(groups)}, since {why}."
        notes.append(Note.of("no estimate", text, animals=tuple(dict.fromkeys(group.id for group in groups))))
    return notes


def _blank_notes(blanks: Mapping[str, list[tuple[Term, Group]]]) -> list[Note]:
    """One for each reason."""
    notes = []
    for why, pairs in blanks.items():
        groups_of = defaultdict(list)
        for term, group in pairs:
            groups_of[term].append(group)
        cases = [
            (term, listed_groups(groups) if len(groups) <= MOST_NAMED else f"{len(groups)} ranges")
            for term, groups in sorted(groups_of.items(), key=lambda pair: natural_order(str(pair[0])))
        ]
        if len(cases) == 1:
            text = f"There is no estimate of {cases[0][0]} for {cases[0][1]}, since {why}."
        else:
            one_layer = len({term.layer for term in groups_of}) == 1
            each = ", ".join(f"{term.habitat if one_layer else term} ({whom})" for term, whom in cases)
            what = f"classes of {cases[0][0].layer}" if one_layer else "terms"
            text = f"Each of these {what} has no estimate for some ranges, since {why}: {each}."
        if why == NEVER_USED:
            text += " A mean is of the animals that used the class, so it understates any avoidance."
        notes.append(
            Note.of("no estimate", text, animals=tuple(dict.fromkeys(group.id for _, group in pairs)))
        )
    return notes


def _track_notes(study: Study, fitted: list[Range]) -> list[Note]:
    """On the tracks that do not meet the model's assumptions."""
    is_split = any(each.phase for each in study.ranges)
    advice = () if is_split else (", so split any migrant's track into phases with ", Named("by"))
    cases = {
        ("Journeys and stopovers have no resource-selection function, since they are no home ranges",): [
            each.group for each in study.ranges if each.phase and each.phase.kind in NO_HOME_RANGE
        ],
        (
            "The resource-selection function assumes a home range",
            *advice,
            ". These tracks may not describe one",
        ): [each.group for each in fitted if each.residency.verdict in DOUBTFUL],
        ("Fixes without times count as independent. If they are a track, these intervals are too narrow",): [
            each.group for each in fitted if not each.fixes.is_track
        ],
    }
    return [
        Note.of(
            "rsf assumptions",
            *parts,
            f": {listed_groups(groups)}.",
            animals=tuple(dict.fromkeys(group.id for group in groups)),
        )
        for parts, groups in cases.items()
        if groups
    ]
