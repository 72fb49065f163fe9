"""Which columns hold the position."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import numpy as np
import pandas as pd

from ....core.arrays import Points
from ....errors import InputError, Named, Note
from ....study.geo.crs import Crs
from ....study.headings import key, matching, words
from ....study.screening.account import has_position
from ..layouts import Layout, present
from ..questions import Answer, NotTracks, Question
from ..table import NoFixes, Table, column_named, listed, numbers, unreadable
from .angles import SIDE_WORD, coordinates_in, could_be_degrees, from_packed_minutes, has_numbers
from .coordinate_systems import (
    DEGREES,
    CrsLookup,
    checked_crs,
    degrees_under_grid,
    in_utm_zones,
    stated_crs,
    unused_crs_note,
)

X_AND_Y = (Named("x"), " and ", Named("y"))
POINT = r"(?i)\s*(?:SRID=(\d+)[;:] *)?POINT ?Z?M? ?\( *(\S+) +([^ )]+)"  # in well-known text

# Coordinates: for degrees, grids and bare axes, the words for x and for y.
_AXES = (
    (
        "longitudine|longitude|longitud|longtitude|longitute|long|lon|lng|(?:geogr)?lae?ngengrad|lae?nge|"
        "lengtegraad|lengdegrad|længdegrad|pituusaste|długosc|долгота|经度|経度",
        "latitudine|lattitude|latitude|latitud|latt|lat|(?:geogr)?breitengrad|breite|breedtegraad|"
        "breddegrad|leveysaste|szerokosc|широта|纬度|緯度",
    ),
    (
        "eastings?|east|rechtswert|ostwert|este|leste|øst|ost",
        "northings?|north|hochwert|nordwert|norte|nord",
    ),
    ("x", "y"),
    ("e", "n"),
)
_PRECISE = "gps|gnss|location"
_QUALIFIERS = (
    f"(?:{_PRECISE}|loc|fix|position|pos|point|coordinates?|coordenadas?|coords?|koordinate|koord|decimal|dec|"
    r"degrees?|deg|grad|dd|wgs|utm|zone|nad|etrs|gda|epsg|proj|metres|meters|geo|\d\d+(?!\d))*"
    "(?:ns|ew|[mnewsu])?(?:deg|degrees)?"
)
_COARSE = "argos|iridium|globalstar|doppler|gsm|cell"
_RECEIVER = "deploy|station|receiver"  # where an animal was detected, or else only where it was tagged
_NOT_A_FIX = (
    "captur|releas|ringing|^init|colony|^nest|^site|^home|^trap|observer|err|^sd|sd$|^se$|var|^std|accura|"
    "tagging|tagdep|ecef|^acc|^mag|gyro|activ|^act$|axis|speed|veloc|delta|diff|hemi|dir|^raw[a-z]"
)


@dataclass(frozen=True)
class Pair:
    """Two columns that may hold the position. The lowest rank is the best."""

    x: str
    y: str
    degrees: bool = False  # named as longitude and latitude
    rank: tuple[int, ...] = ()
    of_receivers: bool = False


def coordinate_pairs(columns: Iterable[str]) -> list[Pair]:
    """The pairs of coordinate columns, best first.

    >>> coordinate_pairs(["Iridium Lat", "Iridium Lon", "Easting", "Northing", "GPS Lat", "GPS Lon"])[0].x
    'GPS Lon'
    """
    found: dict[tuple[int, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for column in columns:
        if axis := _axis(column):
            kind, which, rest = axis
            found[kind, rest][which].append(column)
    pairs = sorted(
        (
            Pair(x, y, kind == 0, _rank(kind, rest, key(x)), bool(re.search(_RECEIVER, rest)))
            for (kind, rest), (xs, ys) in found.items()
            for x, y in zip(xs, ys, strict=False)
        ),
        key=lambda pair: pair.rank,
    )
    return [pair for pair in pairs if not pair.of_receivers] or pairs


def _rank(kind: int, rest: str, name: str) -> tuple[int, ...]:
    usual = rest in ("", "1") or bool(re.fullmatch(_QUALIFIERS, rest))
    coarse = bool(re.search(_COARSE, rest))
    return (
        coarse,
        kind > 0,
        not usual and not re.fullmatch(f"(?:{_COARSE}|sol|solution)?{_QUALIFIERS}1", rest),  # Argos gives two
        kind,
        not re.search(_PRECISE, name),
        not usual,
    )


@lru_cache(4096)
def _axis(name: str) -> tuple[int, int, str] | None:
    """A column's row in `_AXES`, 0 for x or 1 for y, and the rest of its name, which its partner shares."""
    whole, parts = re.sub(r"(?<=[a-z]\d)[nsew]$", "", key(name)), words(name)  # Lat1(N) goes with Long1(E)
    bare = [word for word in parts if not re.fullmatch(SIDE_WORD, word)]
    if len(bare) == 1 and re.match("lat|lon", bare[0]):
        whole, parts = bare[0], (bare[0],)  # Latitud Sur goes with Longitud (O)
    if len(whole) > 60 or (whole[:1].isdigit() and len(parts) > 3):
        return None
    if whole in ("coordsx1", "coordsx2"):  # as R's sp and move write them
        return 2, int(whole[-1]) - 1, "coords"
    for kind, patterns in enumerate(_AXES):
        for which, pattern in enumerate(patterns):
            around = "(?:utm|coord)?" if kind == 3 else f"(?:{_COARSE})?{_QUALIFIERS}"
            if len(whole) <= 40 and (match := re.fullmatch(rf"({around})(?:{pattern})({around}\d?)", whole)):
                rest = match[1] + match[2]
            elif kind < 3 and (at := [i for i, word in enumerate(parts) if re.fullmatch(pattern, word)]):
                rest = "".join(parts[: at[0]] + parts[at[0] + 1 :])
            else:
                continue
            if re.search(_NOT_A_FIX, rest) or (kind and rest == "d"):
                return None
            if kind < 2:  # Long_X goes with Lat_Y
                rest = "" if rest == "xy"[which] else rest
            return kind, which, "" if kind == 0 and re.fullmatch(_QUALIFIERS, rest) else rest
    return None


@dataclass(frozen=True)
class Positions:
    """Each row's position, NaN where it has none."""

    xy: Points
    crs: Crs
    source: str  # the columns, in words
    notes: tuple[Note, ...] = ()
    pair: Pair | None = None  # None for a layer's geometry


def with_side_headings(table: Table, layout: Layout) -> Table:
    """Put the headings right where a maker leaves out those of the cells N/S and E/W."""
    names = list(table.frame)
    if not layout.unheaded_sides or len(matching(names[-2:], r"column\d+")) < 2:
        return table
    for heading, side in ((layout.y, "N/S"), (layout.x, "E/W")):
        for name in present(names, heading):
            names.insert(names.index(name) + 1, side)
    notes = tuple(note for note in table.notes if note.kind != "headings")
    return replace(table, frame=table.frame.set_axis(names[: table.frame.shape[1]], axis=1), notes=notes)


def find_positions(
    table: Table, layout: Layout, crs: Crs | None, x: str | None, y: str | None, crs_named: CrsLookup | None
) -> Positions:
    """Read the columns that the user named, else a layer's geometry, else the best columns with values."""
    frame = table.frame
    if x is not None and y is not None:
        x, y = column_named(frame, x, "x"), column_named(frame, y, "y")
        pair = Pair(x, y, any(each.degrees for each in coordinate_pairs([x, y])))
        xy = coordinates_in(frame, x, y, degrees=pair.degrees)
    elif table.xy is not None:
        own = table.crs or checked_crs(table.xy, crs)
        if degrees_under_grid(own, table.xy):
            raise InputError(
                "The coordinates seem to be longitude and latitude, but their CRS is not in degrees. "
                "Set the layer's CRS to EPSG:4326, without transforming it."
            )
        return Positions(table.xy, own, "the geometry", unused_crs_note(crs, own))
    elif not coordinate_pairs(frame) and (name := _point_column(frame)):
        cells = frame[name].astype(str).str.extract(POINT)
        xy = np.column_stack([numbers(cells[1]), numbers(cells[2])])
        if stated := stated_crs(cells[0], crs, crs_named):
            return Positions(xy, stated, repr(name), unused_crs_note(crs, stated))
        return _with_crs(frame, Pair(name, name, degrees=crs is None and could_be_degrees(xy)), xy, crs)
    else:
        pair, xy = _best_pair(frame, layout)
    notes = [*unreadable(frame[pair.x], np.isnan(xy[:, 0]), "numbers")]
    notes += unreadable(frame[pair.y], np.isnan(xy[:, 1]), "numbers")
    if pair.degrees or not (crs and crs.is_local):
        same = np.flatnonzero(xy[:, 0] == xy[:, 1])
        xy[same[np.isin(np.abs(xy[same, 0]), (0, 999, 9999, 99999, 999999))]] = np.nan
    if layout.decimal_minutes and (unpacked := from_packed_minutes(100 * xy)) is not None:
        xy = unpacked
    if not has_position(xy, degrees=False).any():
        return Positions(xy, crs or DEGREES, f"{pair.x!r} and {pair.y!r}", tuple(notes))
    found = _with_crs(frame, pair, xy, crs)
    return replace(found, notes=(*notes, *found.notes), pair=pair)


def _point_column(frame: pd.DataFrame) -> str | None:
    cells = {name: column.dropna()[:20].astype(str) for name, column in frame.items()}
    return next((name for name in cells if cells[name].str.match(POINT).any()), None)


def _best_pair(frame: pd.DataFrame, layout: Layout) -> tuple[Pair, Points]:
    """The layout's pair, or else the best that has values. Equally good pairs must agree."""
    own = zip(present(frame, layout.x), present(frame, layout.y), strict=False)
    pairs = [*(Pair(x, y, degrees=True) for x, y in own), *coordinate_pairs(frame)]
    if not pairs:
        doubt = f"None of the columns {listed(frame, 20)} is known to hold coordinates. Name them with "
        raise NoFixes(doubt, *X_AND_Y, ".")
    for _, equals in groupby(pairs, key=lambda pair: pair.rank):
        found = {pair: coordinates_in(frame, pair.x, pair.y, degrees=pair.degrees) for pair in equals}
        counts = {pair: has_numbers(xy).sum() for pair, xy in found.items()}
        best = max(counts, key=counts.__getitem__)
        if counts[best]:
            filled = [pair for pair in counts if 2 * counts[pair] > counts[best]]  # and no scratch columns
            tolerance = 1e-3 if len(filled) > 1 and could_be_degrees(found[best]) else 1
            if any((np.abs(found[pair] - found[best]) > tolerance).any() for pair in filled if pair != best):
                answers = (Answer.of_columns(frame, x=pair.x, y=pair.y) for pair in filled)
                raise Question.of("Several pairs of columns could hold the position.", answers)
            if _is_acceleration(frame, best, found[best]):
                answers = (Answer.of_columns(frame, x=pair.x, y=pair.y) for pair in pairs)
                raise NotTracks.of("X, Y and Z seem to be accelerations.", answers)
            return best, found[best]
    return pairs[0], coordinates_in(frame, pairs[0].x, pairs[0].y, degrees=pairs[0].degrees)


def _is_acceleration(frame: pd.DataFrame, pair: Pair, xy: Points) -> bool:
    """Whether bare X and Y, beside a Z, are all a few g and change sign."""
    if key(pair.x) != "x" or not (z := matching(frame, "z")):
        return False
    xyz = np.nan_to_num(np.column_stack([xy, numbers(frame[z[0]])]))
    return bool(np.abs(xyz).max() <= 16 and (xyz < 0).any() and (xyz[:, 2] % 1).any())


def _with_crs(frame: pd.DataFrame, pair: Pair, xy: Points, crs: Crs | None) -> Positions:
    source = " and ".join(dict.fromkeys(map(repr, (pair.x, pair.y))))
    in_degrees = could_be_degrees(xy)
    if in_degrees and (pair.degrees or degrees_under_grid(crs, xy)):
        own = crs if crs and crs.is_geographic else DEGREES
        return Positions(xy, own, source, unused_crs_note(crs, own))
    if (
        pair.degrees
        and crs is None
        and (xy % 1 > 0).any()
        and (unpacked := from_packed_minutes(xy)) is not None
    ):
        note = Note.of("degrees and minutes", f"{source} were read as degrees and minutes (ddmm.mm).")
        return Positions(unpacked, DEGREES, source, (note,))
    may_be_utm = not in_degrees and (crs is None or (crs.metres_per_unit == 1 and not crs.is_local))
    if may_be_utm and (zoned := in_utm_zones(frame, xy, crs)):
        return Positions(*zoned[:2], f"{source} in the UTM zones of {zoned[2]!r}")
    own = checked_crs(xy, crs, f" in {source}")
    guess = f"{source} were taken for longitude and latitude. If they are metres, give ", Named("crs"), "."
    return Positions(xy, own, source, (Note("crs assumed", guess),) if crs is None else ())
