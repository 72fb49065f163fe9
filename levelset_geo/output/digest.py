"""What needs a look at the end of a run: one line for each kind of note, the most important first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..core.tracks.residency import BRIEF, CENTRAL, MOVING, SHIFTING, WITHIN_ERROR
from ..errors import Note
from ..study.grouping.groups import Group
from ..study.ranges import Range, Skipped, Study
from .labels import format_count

MOST_NAMED = 8  # groups in one line
MOST_JOINED = 3  # notes of one kind in one line
OTHER = ""  # stands for every kind that is not listed

# The kinds of notes in the order of their importance.
IMPORTANCE = (
    # Fixes or ranges are missing.
    *("skipped", "not read", "unreadable"),
    # The fixes may be misread, or are not those of a living animal.
    *(
        "crs assumed",
        "bearings",
        "headings",
        "flags",
        "animal column",
        "names",
        "copies",
        "date order",
        "wrong clock",
    ),
    *("far", "stopped", "much excluded", "unit", "depths"),
    # An outline may not be a home range.
    *(MOVING, WITHIN_ERROR, SHIFTING, BRIEF, "few trips", CENTRAL),
    *("verdict", "shortfall", "doubtful means", "off grid"),
    OTHER,
    # Nothing is wrong, but more could be asked for.
    *("errors unused", "zone unused", "crs unused", "blank"),
)

# Each completes "3 of 10 tracks ...".
VERDICTS = {
    MOVING: "seem to be of migrating or dispersing animals, for which one outline is not a home range",
    CENTRAL: "seem to be of central-place foragers, whose ranges are dominated by a nest, a colony or a den",
    BRIEF: "are too brief, so their home ranges are uncertain and probably larger",
    SHIFTING: "are of animals that shifted their range, for which shorter periods may each have a home range",
    WITHIN_ERROR: "show no movement beyond the location error, so their outlines only show that error",
}


def digest(study: Study, more: Iterable[Note] = ()) -> list[Note]:
    """One note for each kind among those on the rows, the ranges and the skipped groups, and any `more`."""
    lines = [*_on_skipped(study.skipped), *_on_ranges(study.ranges)]
    by_kind: dict[str, list[Note]] = defaultdict(list)
    for note in dict.fromkeys([*study.account.remarks, *study.general_notes, *more]):
        by_kind[note.kind].append(note)
    for kind, notes in by_kind.items():
        parts = [part for note in notes[:MOST_JOINED] for part in (" ", *note.parts)][1:]
        if others := notes[MOST_JOINED:]:
            parts.append(f" ({format_count(len(others), 'more note')} of this kind.)")
        lines.append(Note.of(kind, *parts))
    return sorted(lines, key=lambda note: IMPORTANCE.index(note.kind if note.kind in IMPORTANCE else OTHER))


def _on_skipped(skipped: Sequence[Skipped]) -> Iterator[Note]:
    by_reason: dict[str, list[Skipped]] = defaultdict(list)
    for each in skipped:
        by_reason[each.reason.kind].append(each)
    for first, *others in by_reason.values():
        also = [f" Also skipped: {_named([each.group for each in others])}."] if others else []
        yield Note.of("skipped", f"Skipped {first.group}. ", *first.reason.parts, *also)


def _on_ranges(ranges: Sequence[Range]) -> Iterator[Note]:
    by_kind: dict[str, list[tuple[Range, Note]]] = defaultdict(list)
    for range_ in ranges:
        verdict = range_.residency.verdict
        for note in range_.notes:
            kind = verdict if note.kind == "verdict" and verdict in VERDICTS else note.kind
            by_kind[kind].append((range_, note))
    for kind, noted in by_kind.items():
        (first, note), groups = noted[0], list(dict.fromkeys(range_.group for range_, _ in noted))
        if len(groups) == 1:
            yield Note.of(kind, *note.parts)
        elif kind in VERDICTS:
            finding = f"{len(groups):,} of {len(ranges):,} tracks {VERDICTS[kind]}: {_named(groups)}."
            advice = first.residency.advice
            yield Note.of(kind, finding, *([" ", *advice] if advice else []))
        else:
            yield Note.of(kind, *note.parts, f" There is a similar note on {_named(groups[1:])}.")


def _named(groups: Sequence[Group]) -> str:
    names = ", ".join(map(str, groups[:MOST_NAMED]))
    return f"{names} and {len(groups) - MOST_NAMED:,} more" if len(groups) > MOST_NAMED else names
