"""Which column names the animal. Its heading decides, and the fixes can only raise a question."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....errors import Named, Note
from ....study.headings import key, matching, words
from ....study.screening.account import check_animals
from ....study.screening.suspect_fixes import concerned
from ..checks.pooling import IdColumnEvidence, Tracks
from ..layouts import Layout, present
from ..questions import ONE_ANIMAL_EACH, POOL_ANIMALS, Answer, Question
from ..table import cells_match, listed, texts
from .dates import DATE
from .positions import coordinate_pairs
from .quality import sensor_named
from .time_headings import is_time_name

_NUMBER = "(?:id|identifier|identity|name|code|number|num|no|nr|n)"
_ANIMAL = (
    "animals?|individuals?|individu[oe]?|individuum|individ|indiv|ind|tier|dier|dyr|djur|subject|особь|"
    "bird|bear|wolf|deer|elk|moose|caribou|bison|cat|dog|fox|coyote|lynx|bobcat|lion|puma|cougar|panther|"
    "jaguar|leopard|cheetah|tiger|hyena|elephant|buffalo|giraffe|zebra|boar|pig|hog|sheep|goat|cow|horse|"
    "turtle|tortoise|snake|toad|fish|shark|seal|whale|bat|owl|eagle|vulture|goose|duck|gull|turkey|raccoon|"
    "otter|badger|marten|hare|rhino|reindeer|pronghorn|penguin|stork|crane|falcon|hawk|lizard|frog"
)
_TAG = "collar|tag|device|transmitter|logger|tracker|ptt|platform"
_TAG += "|halsband|sender|collier|collare|colar|dispositivo"
_UNIT = f"{_TAG}|gps|unit|argos|deploy|deployment|product|node"
_ID, _NAME = (
    "id|identifier|identity|identifiant|kennung",
    "(?:animal)?nickname|name|nom|nombre|nome|naam|navn|namn",
)
# The headings of animals and of their tags, best first.
ANIMAL_NAMES = (
    "individuallocalidentifier(?:id)?|localidentifier",
    f"(?:{_ANIMAL}|organism)(?:id|identifier)|id(?:de|del|do)?(?:{_ANIMAL})|aid",
    f"(?:{_ANIMAL}){_NUMBER}?|(?:{_NUMBER}|nom|nombre|nome)(?:de|del|do)?(?:{_ANIMAL})",
    _ID,
    _NAME,
    f"(?:animal)?(?:ring|band|eartag|bague|anilla){_NUMBER}?",
)
TAG_NAMES = (
    f"(?:{_TAG}|messenger)name",
    f"taglocalidentifier|(?:{_UNIT})(?:id|identifier)|id(?:{_UNIT})|ptt",
    f"(?:gps|argos)?(?:{_TAG})(?:info)?(?:serial|{_NUMBER}){{1,2}}|(?:{_TAG})?serial{_NUMBER}?|gpssensorscode|"
    "ctn|uuid|imei|esn",
    f"{_TAG}|trackid|gpsnumber|node",
)
_GROUP = f"(?!age|treat|size).*(?:group|pack|herd|troop|pride|clan){_NUMBER}?"  # followed as one
_FREQUENCY = f"(?:{_TAG}|vhf|radio)?(?:freq|frequency|frequenz|frec|frecuencia|mhz)(?:mhz)?"
_UNSURE = len(ANIMAL_NAMES) + len(TAG_NAMES)  # the rank from which the fixes must bear a heading out
_MAY_NUMBER_ROWS = f"{_ID}|{_NAME}|uuid|serial{_NUMBER}?|gps(?:id|number)|aid|ind"
_MAY_BE_SHARED = f"{_ANIMAL}|{_NAME}|{_TAG}|{_GROUP}"  # these may hold a species, an observer or a model
# The first words of headings for the pieces of a track. Pieces that overlap in time are several animals'.
_PIECE = r"track|trk|trip|burst|seg|sess|file|data|layer|source|route|download|(?:line|leg)\b"
# Those for what animals have in common, or pass through.
_TRAIT = (
    f"{_PIECE}|event|point|fix|record|study|site|position|location|message|msg|sensor|type|state|habitat|"
    "class|cell|grid|zone|area|obs|beobacht|crew|initials|user|proj|prog|species|taxon|group|pack|herd|nest|"
    "colon|season|day|step|clus|orig|fence|sched|land ?(?:use|cover|scape)|veg|patch|plot|region|global|sex|"
    "year|treat|countr?y|month|week|behav|verhalt|period|phase|stage|paddock|roost|cover|comment|remark|mort|"
    r"square|quadr|substrat|weather|wetter|firmware|(?:rec|row|pos|loc|hab|age|notes?|mode|wind|sky|moon|tide|"
    r"tree|road|den|cause)\b"
)
# Words, anywhere in a heading, for what describes a single fix.
_MEASUREMENT = (
    r"^(?!(?:sensor|satellite) ?(?:id|serial|name)).*(?:observer|receiver|activ|status|night\b|photo|light|"
    "sensor|class|qual|satel|dop|valid|flag|error|hour|minute|second|altit|elev|height|depth|temp|pressure|"
    "slope|aspect|nlcd|signal|rssi|volt|batt|speed|course|heading|dist|accura|method|visible|outlier|"
    r"fix ?type|2 d 3 d|\b(?:n?sats?|snr|c n)\b)|^(?:lc|z|alt|ele|day|fix|nav|ttff?|s ?vs?)$"
)
_SERIAL = r"[a-z]{1,4}[-_ ]?(?!(?:19|20)\d\d)\d{2,}[a-z]?"  # such as F01, but not a year
_NO_LABEL = rf"true|false|yes|no|[yn01]|(?:{DATE}).*|.*:\d\d"
_DITTO = ('"', "''", "\u201d", "\u3003", "ditto")
_ONE_PER_ANIMAL = "sex[eo]?|species|especie|espece|art|soort|taxon|(?:scientific|common)name"


@dataclass(frozen=True)
class Animals:
    """The animal of each row. Without a `column`, all rows are of one animal."""

    column: str | None
    ids: NDArray[Any]
    notes: tuple[Note, ...] = ()
    simultaneous: bool = False  # whether some animal is often in two places at once


def id_columns(names: Iterable[str]) -> list[str]:
    """Every column whose heading could be that of an animal or a tag, best first."""
    return sorted((name for name in names if _rank(name) is not None), key=lambda name: _rank(name) or 0)


@lru_cache(4096)
def _rank(name: str) -> int | None:
    """The place of a heading in `ANIMAL_NAMES` and `TAG_NAMES`. After them come such as QuollID."""
    patterns, parts = (*ANIMAL_NAMES, *TAG_NAMES), words(name)
    for rank, pattern in enumerate(patterns):
        if re.fullmatch(pattern, key(name)):
            return rank
    of_a_species = len(parts) == 2 and parts[1] == "id" and len(parts[0]) > 2 and not _is_trait(name)
    nested = len(parts) > 2 and re.fullmatch(f"(?:{_ANIMAL}|{_TAG})(?:id|name)", "".join(parts[-2:]))
    of_a_tag = len(parts) == 2 and re.fullmatch(_TAG, parts[1]) and not is_time_name(name)
    return _UNSURE if of_a_species or nested or of_a_tag or re.fullmatch(_FREQUENCY, key(name)) else None


def may_be_shared(column: str) -> bool:
    """Whether a heading, such as Animal or Name, may stand over a value that several animals share."""
    return bool(matching([column], _MAY_BE_SHARED))


def ids_in(column: pd.Series, *, fill: bool = False) -> NDArray[Any]:
    """A column that names the animals, as text. Ditto marks take the id above, as blanks do with `fill`."""
    check_animals(column.nunique(), f" in {column.name!r}")
    ids = pd.Series(texts(column), dtype=object)
    repeats = ids.isin([*_DITTO, *[""] * fill]).to_numpy()
    return ids.to_numpy()[np.maximum.accumulate(np.where(repeats, 0, np.arange(len(ids))))]


def numbers_rows(column: pd.Series) -> bool:
    """Whether a column tells rows apart, and not animals. QGIS fills a new Shapefile's id with 0."""
    n_values = column.nunique()
    if n_values == 1:
        return bool(cells_match(column.dropna()[:1], "0").all())
    return _counts_up(column) if len(column) < 5 else n_values > 0.75 * len(column)


def _counts_up(column: pd.Series) -> bool:
    steps = np.diff(pd.to_numeric(column.iloc[:1000].astype(object), errors="coerce").to_numpy(float))
    return len(steps) > 0 and bool(np.mean(steps == 1) > 0.9)


def find_animals(
    frame: pd.DataFrame, layout: Layout, tracks: Tracks, name: str, *, prefer_id: bool, fill: bool
) -> Animals:
    """Take the column with the best heading, or else one animal of this `name`, unless there is a doubt.

    With `prefer_id`, as in a frame or a layer, a column called id is the first choice.
    """
    ranks = _ranked_columns(frame, layout, tracks, prefer_id)
    blank = [] if fill else [each for each in ranks if _blank_share(frame[each], tracks) > 0.5]
    blank = [each for each in blank if ranks[each] > 0]  # Movebank leaves undeployed fixes without an animal
    usable = [each for each in ranks if each not in blank]
    if blank and not usable and ranks[blank[0]] < _UNSURE and frame[blank[0]].nunique() > 1:
        others = _unnamed_candidates(frame, tracks, np.zeros(len(frame)), ranks)[0]
        answers = [Answer.of_columns(frame, id=other) for other in others]
        answers += [
            Answer({"repair": "fill-ids"}, "each name holds for the blank rows below it"),
            ONE_ANIMAL_EACH,
        ]
        raise Question.of(f"{blank[0]!r} seems to name the animal, but is mostly blank.", answers)
    column = usable[0] if usable else None
    ids = ids_in(frame[column], fill=fill) if column else np.full(len(frame), name, object)
    in_two_places = concerned(ids, tracks.times, tracks.in_two_places(ids))
    notes = [
        _note(f"{each!r} is mostly blank, and was passed over. If it names the animal") for each in blank[:1]
    ]
    if column is None:
        notes += _check_unnamed(frame, tracks, ids, bool(in_two_places))
        return Animals(None, ids, tuple(notes))
    notes = notes if blank and ranks[blank[0]] < ranks[column] else []
    _check_rivals(frame, tracks, ids, {each: ranks[each] for each in usable}, bool(in_two_places))
    if ranks[column] >= _UNSURE:
        evidence = tracks.evidence(np.zeros(len(ids)), ids)
        if len(set(ids)) > 1 and not _makes_tracks(frame[column][tracks.among], evidence):
            answers = [Answer.of_columns(frame, id=column), ONE_ANIMAL_EACH]
            raise Question.of(f"It is unclear whether {column!r} names the animal.", answers)
        notes.append(_note(f"{column!r} was taken for the animal. If it is not"))
    if (share := np.mean(ids[tracks.among] == "") if tracks.among.any() else 0) > 0.1:
        notes.append(
            _note(f"{share:.0%} of the fixes are blank in {column!r}, and are left out. If that is wrong")
        )
    if cases := "; ".join(in_two_places.values()):
        doubt = f"Many fixes are in two places at once, as if of several animals ({cases})"
        notes.append(_note(f"{doubt}. If another column names them", tuple(in_two_places)))
    return Animals(column, ids, tuple(notes), bool(in_two_places))


def _ranked_columns(frame: pd.DataFrame, layout: Layout, tracks: Tracks, prefer_id: bool) -> dict[str, float]:
    """The columns that could name the animal, best first, each with its rank."""
    ranks: dict[str, float] = {name: _rank(name) or 0 for name in id_columns(frame)}
    groups = [name for name in matching(frame, _GROUP) if frame[name].nunique() > 1]
    ranks |= {name: _UNSURE + 1 for name in groups if name not in ranks}
    # A column that the user has added under a heading such as AnimalID still comes before the maker's.
    for wanted, rank in ((layout.animal, ANIMAL_NAMES.index(_ID)), (layout.tag, len(ANIMAL_NAMES))):
        for place, name in enumerate(present(frame, wanted)):
            ranks[name] = min(ranks.get(name, rank), rank - 0.5 + place / 10)
    if prefer_id and "id" in frame:
        ranks["id"] = -1
    usable: dict[str, float] = {}
    for name in sorted(ranks, key=ranks.__getitem__):
        column = frame[name][tracks.among]
        vague = matching([name], _MAY_NUMBER_ROWS) or ranks[name] >= _UNSURE
        of_sensors = all(map(sensor_named, column.dropna().unique()))  # or empty; Device may hold GPS or VHF
        if not of_sensors and not (vague and numbers_rows(column)):
            share = _blank_share(frame[name], tracks)
            partly_named = share > 0 and matching([name], TAG_NAMES[0])  # the tag's number then serves better
            usable |= {name: _UNSURE - 1 if partly_named else ranks[name]} if share < 1 else {}
    return dict(sorted(usable.items(), key=lambda item: item[1]))


def _blank_share(column: pd.Series, tracks: Tracks) -> float:
    return float(1 - cells_match(column[tracks.among], ".+").mean())


def _check_rivals(
    frame: pd.DataFrame, tracks: Tracks, ids: NDArray[Any], ranks: dict[str, float], in_two_places: bool
) -> None:
    """Ask if another column has as good a claim as the first of `ranks`, which gave the `ids`."""
    column, *others = ranks
    shared = may_be_shared(column) and ranks[column] == int(ranks[column])  # unless a layout names it
    rivals = []
    for other in (name for name in others if ranks[name] < _UNSURE or ranks[name] == ranks[column]):
        cells = frame[other]
        if ranks[other] == ranks[column] or (shared and matching([other], _ID)):
            rivals += [] if _same_groups(ids[tracks.among], cells[tracks.among]) else [other]
        elif (shared or in_two_places) and tracks.evidence(ids, cells).alternates:
            rivals.append(other)  # one animal seldom wears two tags at a time
        elif shared and tracks.evidence(texts(cells), ids).alternates:
            rivals.append(other)  # and a tag does not go back and forth between animals
    if not rivals and (shared or in_two_places if len(set(ids)) == 1 else shared and in_two_places):
        rivals = _unnamed_candidates(frame, tracks, ids, ranks)[0]
    if rivals:
        answers = (Answer.of_columns(frame, id=name) for name in (column, *rivals))
        raise Question.of("Several columns could name the animal.", answers)
    if matching([column], _MAY_NUMBER_ROWS) and _counts_up(frame[column]):
        in_rounds = tracks.has_times and not np.any(np.diff(tracks.seconds) < 0)
        if not in_rounds or (len(set(ids)) ** 2 > len(ids) and np.all(np.diff(tracks.seconds) > 0)):
            answers = (Answer.of_columns(frame, id=name) for name in ranks)
            doubt = f"{column!r} counts up from row to row, so it may number the fixes and not the animals."
            raise Question.of(doubt, [*answers, ONE_ANIMAL_EACH])


def _same_groups(one: Any, other: Any) -> bool:
    return np.array_equal(pd.factorize(one)[0], pd.factorize(texts(other))[0])


def _check_unnamed(frame: pd.DataFrame, tracks: Tracks, ids: NDArray[Any], in_two_places: bool) -> list[Note]:
    """Ask before the fixes of a table without an animal's column are taken for those of one animal."""
    likely, possible = _unnamed_candidates(frame, tracks, ids, ())
    if not likely and tracks.are_pasted_tracks():
        doubt = (
            "The times start again further down, on another track, as if several animals' fixes were pasted "
            "below each other. If so, add a column that names the animal in every row."
        )
        raise Question.of(doubt, [ONE_ANIMAL_EACH, POOL_ANIMALS])
    differing = [name for name in matching(frame, _ONE_PER_ANIMAL) if frame[name][tracks.among].nunique() > 1]
    if likely or in_two_places or differing:
        sign = f"{likely[0]!r} changes where the track breaks" if likely else "many are in two places at once"
        sign = f"they differ in {differing[0]!r}" if differing else sign
        doubt = f"No heading is known to name the animal, yet the fixes may be of several, since {sign}."
        answers = (Answer.of_columns(frame, id=name) for name in likely or possible)
        raise Question.of(doubt, [*answers, ONE_ANIMAL_EACH, POOL_ANIMALS])
    doubt = (
        f"No heading is known to name the animal, so the fixes are taken for one. If {listed(possible, 4)}"
    )
    return [_note(f"{doubt} names several")] if possible else []


def _unnamed_candidates(
    frame: pd.DataFrame, tracks: Tracks, ids: NDArray[Any], judged: Iterable[str]
) -> tuple[list[str], list[str]]:
    """The columns of labels that must be asked about, and those that only get a note.

    Labels under an unknown heading are asked about unless one track runs on through their changes.
    """
    coordinates = {name for pair in coordinate_pairs(frame) for name in (pair.x, pair.y)}
    likely, possible = [], []
    for name in sorted((name for name in frame if name not in {*judged, *coordinates}), key=_is_trait):
        cells, heading = frame[name][tracks.among], " ".join(words(name))
        if is_time_name(name) or re.search(_MEASUREMENT, heading) or not _holds_labels(cells):
            continue
        evidence = tracks.evidence(ids, frame[name])
        overlapping = re.match(_PIECE, heading) and (evidence.alternates or not tracks.has_times)
        unknown = overlapping or not _is_trait(name)
        counts = cells.dtype.kind in "fi" and cells.min() == 0  # ids start at 1
        doubtful = not (evidence.unbroken or counts) or re.search(r"ID$|\b[Ii]d(?![a-z])", name)
        if _makes_tracks(cells, evidence) or (unknown and doubtful):
            likely.append(name)
        elif not cells_match(cells, r"\d\d?").any() if unknown else tracks.has_times and evidence.successive:
            possible.append(name)
    return likely, possible


def _makes_tracks(cells: pd.Series, evidence: IdColumnEvidence) -> bool:
    """Whether a column seems to divide the supposed animals into several. A trait needs stronger signs."""
    if _is_trait(str(cells.name)):
        # Even the patches of one range shorten steps, by the root of their number.
        separate = evidence.step_ratio * np.sqrt(evidence.n_tracks) < 0.5
        return evidence.alternates and bool(separate or evidence.own_schedules)
    separate = evidence.step_ratio < min(0.75, 1 - 2 / np.sqrt(len(cells)))
    side_by_side = evidence.alternates and (separate or evidence.own_schedules)
    return bool(side_by_side or evidence.successive or cells_match(cells, _SERIAL).all())


def _holds_labels(cells: pd.Series) -> bool:
    """Whether a column is filled with a few values that recur, as ids do."""
    if cells.name == "track":  # as in GPX, where it may be named by a date
        return bool(cells.nunique() > 1)
    if cells.dtype.kind in "bMm" or not cells.notna().mean() > 0.9:
        return False
    if cells.dtype.kind in "fi" and (cells.min() < 0 or (cells.min() < 100 and (cells % 1 > 0).any())):
        return False  # a measurement, unlike a radio frequency such as 150.12
    try:
        return 2 <= cells.nunique() <= len(cells) / 4 and not cells_match(cells, _NO_LABEL).all()
    except TypeError:  # cells that hold lists
        return False


def _is_trait(name: str) -> bool:
    return bool(re.match(_TRAIT, " ".join(words(name))))


def _note(doubt: str, animals: tuple[str, ...] = ()) -> Note:
    return Note.of("animal column", doubt, ", give ", Named("id"), ".", animals=animals)
