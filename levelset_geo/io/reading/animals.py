"""Which column names the animal. Names propose one, and the tracks that it makes must bear it out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Floats, Mask
from ...errors import InputError, Named, Note
from ...study.account import MAX_ANIMALS, check_animals
from ...study.headings import key, matching, words
from ...study.suspect_fixes import concerned
from .positions import coordinate_pairs
from .table import fits, listed, texts
from .tangles import Moves, Parting

# Animals and their tags, best first.
_NUMBER = "(?:id|identifier|identity|name|code|number|num|no|nr|n)"
_ANIMAL = "animals?|individuals?|individu[oe]?|individuum|individ|indiv|ind|tier|dier|dyr|djur|subject|особь"
_SPECIES = (
    "bird|bear|wolf|deer|elk|moose|caribou|bison|cat|dog|fox|coyote|lynx|bobcat|lion|puma|cougar|panther|"
    "jaguar|leopard|cheetah|tiger|hyena|elephant|buffalo|giraffe|zebra|boar|pig|hog|sheep|goat|cow|horse|"
    "turtle|tortoise|snake|toad|fish|shark|seal|whale|bat|owl|eagle|vulture|goose|duck|gull|turkey|raccoon"
)
_TAG = "collar|tag|device|transmitter|logger|tracker|ptt|platform|halsband|sender|collier|collare|colar"
_UNIT = f"{_TAG}|gps|unit|argos|deploy|deployment|product|node"
ANIMAL_NAMES = (
    "individuallocalidentifier(?:id)?|localidentifier",
    f"(?:{_ANIMAL}|{_SPECIES}|organism)(?:id|identifier)|id(?:de|del|do)?(?:{_ANIMAL}|{_SPECIES})|aid",
    f"(?:{_ANIMAL}|{_SPECIES}){_NUMBER}?|(?:{_NUMBER}|nom|nombre|nome)(?:de|del|do)?(?:{_ANIMAL})",
    "id|identifier|identity|identifiant|kennung",
    "(?:animal)?nickname|name|nom|nombre|nome|naam|navn|namn",
    f"(?:animal)?(?:ring|band|eartag|bague|anilla){_NUMBER}?",
)
TAG_NAMES = (
    f"(?:{_TAG})name",
    f"taglocalidentifier|(?:{_UNIT})(?:id|identifier)|id(?:{_UNIT})|ptt",
    f"(?:gps|argos)?(?:{_TAG})(?:info)?(?:serial|{_NUMBER}){{1,2}}|(?:{_TAG})?serial{_NUMBER}?|gpssensorscode|ctn|uuid|imei|esn",
    f"{_TAG}|trackid|gpsnumber",
)
# Names that may as well number the rows, so their values decide.
VAGUE_NAMES = f"{ANIMAL_NAMES[3]}|{ANIMAL_NAMES[4]}|uuid|serial{_NUMBER}?|gps(?:id|number)|aid|ind"
LOOSE_NAMES = f"animals?|tier|dier|{ANIMAL_NAMES[4]}"  # that may as well hold a species or an observer
_NOT_AN_ANIMAL = (
    "event|point|fix|rec|row|obj|data|study|site|sat|pos|loc|trip|burst|seg|mess|msg|sensor|type|stat|hab|"
    "class|cell|grid|zone|area|obs|user|proj|prog|spec|tax|group|pack|herd|nest|colon|season|day|step|clus|"
    "track|trk|sess|orig|fence|sched|file|line|source|land|veg|patch|plot|region|global|route|sex|age|year|"
    "treat|country|month"
)

_SERIAL = r"(?!.*(?<!\d)(?:19|20)\d\d(?!\d))(?:[a-z]{1,4}[-_ ]?\d+|\d{3,})[a-z]?"  # and not a year

# Columns that part fixes by place or behaviour, and so may seem to part animals. It takes more to trust them.
_PLACE_OR_STATE = "habit|zone|cell|grid|patch|clust|behav|state"
# Those that tell of the fix itself.
_NEVER = (
    "(?!(?:sensor|satellite)(?:id|tag|serial|name)).*(?:observer|"
    "station|receiver|activ|status|night|photo|light|sensor|"
    "class|qual|satel|dop|valid|flag|error|date|time|hour|minute|second|longit|latit|altit|height|easting|northing).*|"
    "sats?|lc|[xy]|lat|lon|long|day"
)


@dataclass(frozen=True)
class Animals:
    """The animal of each row. Without a `column`, all are one."""

    column: str | None
    ids: NDArray[Any]
    notes: tuple[Note, ...] = ()
    crowded: bool = False  # whether they are often in two places at once


def other_ids(columns: Iterable[str]) -> list[str]:
    """Columns such as ``OtterID``, whose first word may be a species, and ``extra__subject__name``."""
    return [
        column
        for column in columns
        if (len(parts := words(column)) == 2 and parts[1] == "id" and _may_be_species(parts[0]))
        or (len(parts) > 2 and re.fullmatch(f"(?:{_ANIMAL})(?:id|name)", "".join(parts[-2:])))
    ]


def _may_be_species(word: str) -> bool:
    return len(word) > 2 and not re.match(_NOT_AN_ANIMAL, word)


def id_columns(names: Iterable[str]) -> list[str]:
    """Every column whose name could be that of an animal or a tag."""
    names = list(names)
    return list(dict.fromkeys(matching(names, *ANIMAL_NAMES, *TAG_NAMES) + other_ids(names)))


def _counts_up(ids: NDArray[Any]) -> bool:
    counts = np.array([float(cell) if cell.isdecimal() else np.nan for cell in ids[:1000]])
    return len(counts) > 1 and bool(np.mean(np.diff(counts) == 1) > 0.9)


def _counts_fixes(ids: NDArray[Any], points: Floats) -> bool:
    """Whether a column counts each animal's fixes: the track runs down the rows, and not within a value."""
    if not _counts_up(ids):
        return False
    down, within = (
        np.linalg.norm(steps.dropna(), axis=1)
        for steps in (pd.DataFrame(points).diff(), pd.DataFrame(points).groupby(ids).diff())
    )
    return len(within) > 0 and bool(down.mean() < 0.7 * within.mean())


def numbers_rows(ids: NDArray[Any]) -> bool:
    """Whether a column of text tells rows apart, not animals: most values differ, or they count up."""
    counting = _counts_up(ids)
    if len(ids) < 5:
        return counting
    return len(set(ids.tolist())) > 0.75 * len(ids) or (counting and len(set(ids[:1000])) > 50)


def ids_in(column: pd.Series) -> NDArray[Any]:
    """A column that names the animals, as text."""
    check_animals(column.nunique(), f" in {column.name!r}")
    return texts(column)


def find_animals(
    frame: pd.DataFrame,
    points: Floats,
    times: Any,
    among: Mask,
    name: str,
    *,
    in_memory: bool,
    sensor: str | None = None,
) -> Animals:
    """The animals of fixes at `points`, in metres, judged by the rows `among`. A lone one gets the `name`.

    In a frame or layer that is `in_memory`, a column called id is the first choice. One animal may
    carry several sensors, so the column `sensor` never parts animals.
    """
    notes: list[Note] = []
    ranks = _named_columns(frame, points, among, notes)
    ranks.sort(key=lambda rank: not (in_memory and "id" in rank))
    ranks = [{"id": rank["id"]} if in_memory and "id" in rank else rank for rank in ranks]
    named = {column: ids for rank in ranks for column, ids in rank.items()}
    ids_of: dict[Any, NDArray[Any]] = {None: np.full(len(frame), name, object)} | named
    moves = Moves.of(points, times, among, ids_of[next(iter(named), None)])
    first = _best_of(ranks[0], moves) if ranks else None
    tags = [frame[sensor]] if sensor and sensor not in named else []
    column = _by_tracks(frame.drop(columns=sensor) if tags else frame, first, ids_of, moves, notes)
    ids = ids_of[column] if column in ids_of else ids_in(frame[column])
    if column != first:
        instead = f", and not {first!r}" if first else ""
        notes.append(
            _note(f"{column!r} was taken for the animal{instead}, since it makes tracks. If it is not")
        )
    elif column and not matching([column], *ANIMAL_NAMES, *TAG_NAMES):
        notes.append(_note(f"{column!r} was taken for the animal. If it is not"))
    if 10 * (blank := np.sum(ids[among] == "")) > among.sum():
        notes.append(
            _note(f"{blank:,} fixes are left out for being blank in {column!r}. If another column names them")
        )
    if (crowded := concerned(ids, times, moves.crowded(ids, *tags))) and not notes:
        twice = (
            f"Many fixes are in two places at once, as if of several animals ({'; '.join(crowded.values())})"
        )
        notes.append(replace(_note(f"{twice}. If a column names them"), animals=tuple(crowded)))
    return Animals(column, ids, tuple(notes), bool(crowded))


def _note(words: str) -> Note:
    return Note.of("animal column", words, ", give ", Named("id"), ".")


def _named_columns(
    frame: pd.DataFrame, points: Floats, among: Mask, notes: list[Note]
) -> list[dict[str, NDArray[Any]]]:
    """The ids in each column that is named as an animal's or a tag's, and could be one, best first."""
    tags, others = matching(frame, *TAG_NAMES), other_ids(frame)
    ranks: list[dict[str, NDArray[Any]]] = []
    partial: list[dict[str, NDArray[Any]]] = []
    for columns in [*(matching(frame, pattern) for pattern in (*ANIMAL_NAMES, *TAG_NAMES)), others]:
        found = {}
        for name in columns:
            vague = bool(matching([name], VAGUE_NAMES)) or columns is others
            count = frame[name].nunique()
            if count > MAX_ANIMALS and (ranks or (vague and count > 0.75 * len(frame))):
                continue  # it numbers the rows, or a better column is found already
            if not (ids := ids_in(frame[name]))[among].any() or (vague and numbers_rows(ids[among])):
                continue
            if vague and ((ids[among] == "0").all() or _counts_fixes(ids[among], points[among])):
                continue  # a blank Shapefile's id is 0
            if 2 * np.sum(ids[among] == "") > among.sum() and not matching([name], ANIMAL_NAMES[0]):
                if ids[0] and len(set(ids) - {""}) == np.sum(
                    ids != ""
                ):  # as a heading, on its first row alone
                    ids = pd.Series(ids).where(ids != "").ffill().to_numpy(object)
                    notes.append(
                        _note(f"Each name in {name!r} was taken to hold for the blank rows below it. If not")
                    )
                else:
                    notes += (
                        []
                        if ranks
                        else [_note(f"{name!r} is mostly blank, and was passed over. If it names the animal")]
                    )
                    continue
            for tag in (
                tags if vague else ()
            ):  # "40991 moved" may be an animal or a phase, so the tag is its equal
                if tag != name and _extends(ids[among], (own := texts(frame[tag]))[among]):
                    found[tag] = own
                    break
            found[name] = ids
        if found:
            first, ids = next(iter(found.items()))
            # Some tags have no name, but all may have a number.
            (partial if first in tags and not ids[among].all() else ranks).append(found)
    return ranks + partial


def _best_of(equals: dict[str, NDArray[Any]], moves: Moves) -> str:
    """Among columns with equally good names, the one that makes tracks, if they differ at all."""
    whole = [
        a for a in equals if not any(moves.parting(equals[a], equals[b]).untangles for b in equals if b != a)
    ]
    if len({pd.factorize(equals[name][moves.rows])[0].tobytes() for name in whole}) != 1:
        raise _several(equals)
    return whole[0]


def _several(columns: Iterable[str]) -> InputError:
    return InputError(
        f"Several columns could name the animal: {listed(columns)}. Choose with ", Named("id"), "."
    )


def _by_tracks(
    frame: pd.DataFrame, first: str | None, ids_of: dict[Any, NDArray[Any]], moves: Moves, notes: list[Note]
) -> str | None:
    """The `first` column, unless another makes better tracks."""
    if first and matching([first], ANIMAL_NAMES[0]):
        return first  # Movebank has checked it
    named = [name for name in ids_of if name not in (None, first)]
    known = {*ids_of, *(name for pair in coordinate_pairs(frame) for name in (pair.x, pair.y))}
    unknown = [name for name in frame if name not in known and _could_be_ids(frame[name].iloc[moves.rows])]
    cells = {name: ids_of.get(name, frame[name]) for name in named + unknown}
    partings = {name: moves.parting(ids_of[first], column) for name, column in cells.items()}
    better = [name for name in named if partings[name].untangles or _outranks(name, first, ids_of, moves)]
    better += [name for name in unknown if _overrules(frame[name], partings[name], first)]
    # Downloads that were pasted one below the other: the clock starts again just where the column changes.
    blocks = [name for name in unknown if not first and _in_blocks(frame[name])]
    stacked = [
        n for n in blocks if (p := partings[n]).alternates and (p.shortening < 0.8 or not p.one_schedule)
    ]
    better = better or [n for n in stacked if partings[n].shortening < 1.25 and not _is_place_or_state(n)]
    # Tags that were out one after another, in different places.
    serials = [name for name in blocks if not _is_trait(name) and _are_serials(frame[name])]
    better = better or [name for name in serials if partings[name].apart and not partings[name].brief]
    if not better:
        # A lone Name or Animal over several collars may be an observer or a species.
        lone = first and matching([first], LOOSE_NAMES) and len(set(ids_of[first][moves.rows])) == 1
        doubts = [
            n
            for n, each in partings.items()
            if (each.leaps if n in unknown and _is_place_or_state(n) else each.untangles)
            or (each.apart and not _is_trait(n) and (not first or (lone and n in named)))
            or ((not first or lone) and _in_turn(frame[n], each))
        ]
        if doubts := sorted(dict.fromkeys(doubts + stacked), key=_is_trait):
            which = "it" if len(doubts) == 1 else "one of them"
            seem = f"The fixes may make a track for each {listed(doubts, 4)}, but were not parted so"
            notes.append(_note(f"{seem}. If {which} is the animal"))
        return first
    rivals = [*better, *filter(None, [first])]
    whole = [
        name
        for name in better
        if not any(moves.parting(cells[name], ids_of.get(r, frame[r])).untangles for r in rivals if r != name)
    ]
    if not whole:
        raise _several(rivals)
    if whole[0] in named:
        return whole[0]
    return min(
        whole,
        key=lambda name: (_is_trait(name), not fits(frame[name], r".*\d.*").all(), frame[name].nunique()),
    )


def _overrules(column: pd.Series, parting: Parting, first: str | None) -> bool:
    """Whether a column of unknown name is the animal. The better the `first` is named, the more it takes."""
    if _is_place_or_state(str(column.name)) and not parting.certain:
        return False
    if first and matching([first], ANIMAL_NAMES[1], *TAG_NAMES[1:3]):
        return (parting.clashes or parting.interleaved) and parting.shortening < 0.5
    # Plain words or single digits may be the two ends of a daily journey, such as roost and feed.
    numbered = parting.leaps and fits(column.dropna(), r".*\d.*" + "(?<=..)" * parting.one_schedule).all()
    unscheduled = parting.leaps and not first and not parting.one_schedule
    return parting.clashes or parting.interleaved or bool(numbered) or unscheduled


def _in_turn(column: pd.Series, parting: Parting) -> bool:
    """Whether its values may be animals that were tracked one after another. No track can show that they are.

    Where tracking runs on through every change, it is likelier a trait, such as the month, or a measurement.
    """
    if key(name := str(column.name)) == "track":  # as in GPX, where one may be a day's log or a bird's trip
        return parting.in_turn or parting.alternates
    if not parting.in_turn:
        return False
    label = _are_serials(column) or not (_is_trait(name) or fits(column, r"-?\d*[.,]\d+").any())
    return not parting.brief and (parting.pauses or label)


def _are_serials(column: pd.Series) -> bool:
    return bool(fits(column.dropna(), _SERIAL).all())


def _is_place_or_state(name: str) -> bool:
    return bool(re.search(_PLACE_OR_STATE, key(name)))


def _is_trait(name: str) -> bool:
    """Whether a name is that of something which animals share, such as Sex or Site."""
    return bool(re.match(_NOT_AN_ANIMAL, key(name))) or _is_place_or_state(name)


def _in_blocks(column: pd.Series) -> bool:
    return bool((np.diff(pd.factorize(column)[0]) >= 0).all())


def _could_be_ids(cells: pd.Series) -> bool:
    if (
        re.fullmatch(_NEVER, key(str(cells.name)))
        or cells.dtype.kind in "bMm"
        or not cells.notna().mean() > 0.9
    ):
        return False
    try:
        return cells.nunique() <= len(cells) / 3 and not fits(cells, "true|false|yes|no").all()
    except TypeError:  # lists and the like
        return False


def _outranks(rival: str, first: str | None, ids_of: dict[Any, NDArray[Any]], moves: Moves) -> bool:
    """Whether a loosely named column, such as Name or Animal, holds observers or species beside a real id."""
    if first is None or not matching([first], LOOSE_NAMES):
        return False
    ids, other = ids_of[first], ids_of[rival]
    pairs = set(zip(ids[moves.rows], other[moves.rows], strict=True))
    names, others = ({pair[side] for pair in pairs} for side in (0, 1))
    if any(re.search(r"\d", name) for name in names) or matching([rival], ANIMAL_NAMES[4]) or "" in others:
        return False
    if matching([first], ANIMAL_NAMES[4]):  # a collar does not go back and forth between animals
        numbered = all(re.search(r"\d", name) for name in others)
        back = moves.parting(other, ids)
        shared = len(pairs) > len(others) and moves.parting(ids, other).alternates
        return numbered and not back.untangles and (back.alternates or shared)
    species = all(re.search(rf"(?i)\b(?:{_SPECIES})\b", name) for name in names)
    finer = len(pairs) == len(others) > len(names)
    return (species and len(pairs) == len(others)) or (
        finer and (bool(matching([rival], ANIMAL_NAMES[3])) or moves.parting(ids, other).alternates)
    )


def _extends(ids: NDArray[Any], tags: NDArray[Any]) -> bool:
    """Whether most ids are the tag with something added."""
    pairs = set(zip(ids, tags, strict=True))
    return 2 * sum(len(tag) > 2 and tag in name and tag != name for name, tag in pairs) > len(pairs)
