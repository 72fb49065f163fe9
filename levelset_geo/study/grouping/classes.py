"""Sorting a study's ranges into classes, such as the sexes, sites or seasons."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.tracks.phases import JOURNEY, SHUTTLING, STOPOVER, WANDERING
from ...errors import InputError, Named, Note
from ..animals import one_spelling
from ..fixes import Fixes
from ..geo.crs import Crs
from ..ranges import Range, Study, listed_groups
from .groups import Group
from .periods import PHASE, as_text, natural_order, periods_of, split_by

EVERYONE, PERIOD = "all", "period"
# The kinds of phase that count only in classes of their own.
WITHIN_A_JOURNEY = (STOPOVER,)  # its time is in its journey's range too
NO_HOME_RANGE = (JOURNEY, STOPOVER, SHUTTLING, WANDERING)


class Classes(NamedTuple):
    ranges: dict[str, list[Range]]
    notes: list[Note]  # on the ranges whose class is blank, which are in none


def classes_of(study: Study, by: object, skipped_phases: Collection[str] = WITHIN_A_JOURNEY) -> Classes:
    """`by` is "all" or None, "period", "phase", columns or kinds of period, or a class for each id."""
    ranges = {range_.group: range_ for range_ in study.ranges}
    fixes = {group: range_.fixes for group, range_ in ranges.items()}
    found = groups_by_class(fixes, by, skipped_phases, study.ranges[0].plane.crs, study.settings.seasons)
    blank = found.pop("", [])
    text = f"The class of {listed_groups(blank)} is blank, so {'it is' if len(blank) == 1 else 'they are'}"
    animals = tuple(dict.fromkeys(group.id for group in blank))
    return Classes(
        {name: [ranges[group] for group in groups] for name, groups in found.items()},
        [Note.of("no class", f"{text} left out of the classes.", animals=animals)] * bool(blank),
    )


def require_classes(groups: Mapping[Group, Fixes], asked: Mapping[str, Any], crs: Crs, seasons: Any) -> None:
    """Refuse, before any range is estimated, classes that the options of the analyses will ask for."""
    if groups and asked.get("population") is not None:
        groups_by_class(groups, asked["population"], WITHIN_A_JOURNEY, crs, seasons)
    if groups and asked.get("compare") is not None:
        reference_of(
            groups_by_class(groups, asked["compare"], NO_HOME_RANGE, crs, seasons), asked.get("reference")
        )


def reference_of(classes: Collection[str], reference: object) -> str:
    """The class that is named, or else the first."""
    names = [name for name in classes if name]
    chosen = [name for name in names if reference is None or name.casefold() == as_text(reference).casefold()]
    if not chosen:
        raise InputError(f"The reference must be one of the classes {', '.join(names)}; got {reference!r}.")
    return chosen[0]


def groups_by_class(
    groups: Mapping[Group, Fixes], by: Any, skipped_phases: Collection[str], crs: Crs, seasons: Any
) -> dict[str, list[Group]]:
    """The groups of each class. Those with a blank one are under ""."""
    first, its_fixes = next(iter(groups.items()))
    if its_fixes.pooled:
        raise InputError(
            "Classes are made of single animals, but these fixes are pooled. Name the animal's column with ",
            Named("id"),
            ".",
        )
    named = {as_text(id): as_text(name) for id, name in by.items()} if hasattr(by, "items") else None
    kinds = _kinds(by, first, its_fixes) if named is None else ()
    is_by_phase = any(kind.lower() in (PHASE, PERIOD) for kind in kinds)
    classes = {}
    for group, fixes in groups.items():
        if is_by_phase or not (group.phase and group.phase.kind in skipped_phases):
            name = _class_of(group, fixes, kinds, crs, seasons) if named is None else named.get(group.id, "")
            classes[group] = name
    found: dict[str, list[Group]] = defaultdict(list)
    spelling = one_spelling(classes.values())  # F and f are one class
    for group, name in classes.items():
        found[spelling[name]].append(group)
    if not any(found):
        raise InputError("No range has a class: the values that should give it are all blank.")
    animals = [{group.id for group in own} for own in found.values()]
    if sum(map(len, animals)) > len(set().union(*animals)):
        order = calendar_order([(group.id, spelling[name]) for group, name in classes.items()])
    else:
        order = sorted(found, key=natural_order)
    return {name: found[name] for name in order}


def calendar_order(classes: list[tuple[str, str]]) -> list[str]:
    """Each animal's ranges come in that order, so a class that is new follows the animal's one before it."""
    order: list[str] = []
    latest: dict[str, str] = {}
    for animal, name in classes:
        if name not in order:
            order.insert(order.index(latest[animal]) + 1 if animal in latest else len(order), name)
        latest[animal] = name
    return order


def _kinds(by: Any, group: Group, fixes: Fixes) -> tuple[str, ...]:
    if by is None or str(by).strip().lower() == EVERYONE:
        return ()
    columns = list(map(str, fixes.columns.names)) if fixes.columns else []
    try:
        return split_by(by, columns + [PERIOD] * (group.period is not None))
    except InputError:
        advice = ("Choose all, a period that the tracks are split into with ", Named("by"), ", or a column")
        raise InputError(f"There are no classes by {by!r}. ", *advice, f": {', '.join(columns)}.") from None


def _class_of(group: Group, fixes: Fixes, kinds: tuple[str, ...], crs: Crs, seasons: Any) -> str:
    own = {PHASE: group.phase and group.phase.name, PERIOD: group.period}
    parts = [name for kind in kinds if (name := own.get(kind.lower()))]
    if rest := [kind for kind in kinds if not own.get(kind.lower())]:
        labels = periods_of(fixes, crs, rest, seasons if "season" in rest else None)
        names = [labels.names[code] for code in np.unique(labels.codes) if code >= 0]
        if len(names) > 1:
            by = " and ".join(rest)
            raise InputError(
                f"The fixes of {group} are in several classes by {by}, such as {names[0]} and {names[1]}. "
                f"Split the ranges by {by} too, or choose a column that is the same for all of an animal's "
                "fixes."
            )
        return " ".join([*names, *parts]) if names else ""
    return " ".join(parts) or EVERYONE
