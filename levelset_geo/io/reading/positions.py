"""Which columns hold the position, and in which CRS."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Mask, Points
from ...errors import InputError, Named, Note
from ...study.account import has_position
from ...study.geo.crs import LOCAL, LONLAT, Crs, utm_to_degrees
from ...study.headings import key, matching, words
from .table import NoFixes, Sheet, fits, listed, named, numbers, texts, unreadable

DEGREES = replace(LONLAT, definition="EPSG:4326")
METRES = replace(LOCAL, definition="local")
CrsLookup = Callable[[str], Crs | None]  # by its code; only a GIS library can
X_AND_Y = (Named("x"), " and ", Named("y"))
POINT = r"(?i)\s*(?:SRID=(\d+)[;:] *)?POINT ?Z?M? ?\( *(\S+) +([^ )]+)"  # in well-known text
_SIDE = re.compile(r"(?i)^[OLVØÖ](?=[\s\d]|$)|(?<=[\d\s°º'\"\u2032\u2033])[OLVØÖ](?=\s*$)")
_WORDS = {  # for the sides, in other languages
    "W": "west|oeste|ouest|ovest",
    "E": "east|este|leste|ost",
    "S": "south|sur|sul|sud",
    "N": "north|norte|nord",
}
_ROMANCE, _GERMANIC = (
    ".*(?:fecha|hora|heure|jour|individu[oe]?$).*|data|ora",
    ".*(?:datum|zeit|tijd|tier|dier).*",
)
_ZONE_NAMES = "(?:gps)?utmzon[ea]|zon[ea]utm|utm", "zon[ea]|huso|fuso|fuseau"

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
_BEST = "gps|gnss|location"
_HARMLESS = (
    f"(?:{_BEST}|loc|fix|position|pos|point|coordinates?|coordenadas?|coords?|koordinate|koord|decimal|dec|"
    r"degrees?|deg|grad|dd|wgs|utm|zone|nad|etrs|gda|epsg|proj|metres|meters|geo|\d\d+(?!\d))*"
    "(?:ns|ew|[mnewsu])?(?:deg|degrees)?"
)
_SECOND_BEST = "argos|iridium|globalstar|doppler|gsm|cell"
_RECEIVER = "deploy|station|receiver"  # where an animal was detected, or else only where it was tagged
_NOT_A_FIX = (
    "captur|releas|colony|^nest|^site|^home|^trap|observer|err|^sd|sd$|^se$|var|^std|accura|"
    "ecef|^acc|^mag|gyro|activ|^act$|axis|speed|veloc|delta|diff|hemi|dir|^raw[a-z]"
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
    usual = rest in ("", "1") or bool(re.fullmatch(_HARMLESS, rest))
    coarse = bool(re.search(_SECOND_BEST, rest))
    return coarse, kind > 0, not usual and not rest.endswith("1"), kind, not re.search(_BEST, name), not usual


@lru_cache(4096)
def _axis(name: str) -> tuple[int, int, str] | None:
    """A column's row in `_AXES`, 0 for x or 1 for y, and the rest of its name, which its partner shares."""
    whole, parts = re.sub(r"(?<=[a-z]\d)[nsew]$", "", key(name)), words(name)  # Lat1(N) goes with Long1(E)
    if (
        len(parts) == 2
        and re.match("lat|lon", whole)
        and re.fullmatch("|".join(["o", *_WORDS.values()]), parts[1])
    ):
        whole, parts = parts[0], parts[:1]  # Latitud Sur goes with Longitud (O)
    if len(whole) > 60 or (whole[:1].isdigit() and len(parts) > 3):
        return None
    if whole in ("coordsx1", "coordsx2"):  # as R's sp and move write them
        return 2, int(whole[-1]) - 1, "coords"
    for kind, patterns in enumerate(_AXES):
        for which, pattern in enumerate(patterns):
            around = "(?:utm|coord)?" if kind == 3 else f"(?:{_SECOND_BEST})?{_HARMLESS}"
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
            return kind, which, "" if kind == 0 and re.fullmatch(_HARMLESS, rest) else rest
    return None


@dataclass(frozen=True)
class Positions:
    """Each row's position, NaN where it has none."""

    xy: Points
    crs: Crs
    source: str  # the columns, in words
    notes: tuple[Note, ...] = ()
    of_receivers: bool = False


def find_positions(
    sheet: Sheet, *, crs: Crs | None, x: str | None, y: str | None, crs_named: CrsLookup | None = None
) -> Positions:
    """Read the named columns, else a layer's geometry, else the best columns that hold values."""
    frame = sheet.frame
    if x is not None and y is not None:
        x, y = named(frame, x, "x"), named(frame, y, "y")
        pair = Pair(x, y, any(each.degrees for each in coordinate_pairs([x, y])))
        xy = _coordinates(frame, pair)
    elif sheet.xy is not None:
        own = sheet.crs or checked_crs(sheet.xy, crs)
        if _degrees_under(own, sheet.xy):
            raise InputError(
                "The coordinates seem to be longitude and latitude, but their CRS is not in degrees. "
                "Set the layer's CRS to EPSG:4326, without transforming it."
            )
        return Positions(sheet.xy, own, "the geometry", _unused(crs, own))
    elif not coordinate_pairs(frame) and (name := _point_column(frame)):
        cells = frame[name].astype(str).str.extract(POINT)
        xy = np.column_stack([numbers(cells[1]), numbers(cells[2])])
        if stated := _stated_crs(cells[0], crs, crs_named):
            return Positions(xy, stated, repr(name), _unused(crs, stated))
        return _located(frame, Pair(name, name, degrees=crs is None and _in_degrees(xy)), xy, crs)
    else:
        pair, xy = _best_pair(frame)
    notes = [*unreadable(frame[pair.x], np.isnan(xy[:, 0]), "numbers")]
    notes += unreadable(frame[pair.y], np.isnan(xy[:, 1]), "numbers")
    if pair.degrees or not (crs and crs.is_local):
        same = np.flatnonzero(xy[:, 0] == xy[:, 1])
        xy[same[np.isin(np.abs(xy[same, 0]), (0, 999, 9999, 99999, 999999))]] = np.nan
    if not has_position(xy, degrees=False).any():
        return Positions(xy, crs or DEGREES, f"{pair.x!r} and {pair.y!r}", tuple(notes))
    found = _located(frame, pair, xy, crs)
    return replace(found, notes=(*notes, *found.notes), of_receivers=pair.of_receivers)


def _stated_crs(srids: pd.Series, given: Crs | None, crs_named: CrsLookup | None) -> Crs | None:
    """The CRS that points in well-known text name. An SRID of 0 names none."""
    codes = sorted({f"EPSG:{int(code)}" for code in srids.dropna().unique()} - {"EPSG:0"})
    if len(codes) > 1:
        raise InputError(f"The points are in several CRSs: {listed(codes)}. Export them in one.")
    if not codes:
        return None
    if codes[0] == DEGREES.definition:
        return DEGREES
    if crs_named:
        return crs_named(codes[0])
    if given is None:
        raise InputError(f"The points say that they are in {codes[0]}. Choose that as ", Named("crs"), ".")
    return given


def _point_column(frame: pd.DataFrame) -> str | None:
    cells = {name: column.dropna()[:20].astype(str) for name, column in frame.items()}
    return next((name for name in cells if cells[name].str.match(POINT).any()), None)


def _best_pair(frame: pd.DataFrame) -> tuple[Pair, Points]:
    pairs = coordinate_pairs(frame)
    if not pairs:
        raise NoFixes(
            f"None of the columns {listed(frame, 20)} is known to hold coordinates. Name them with ",
            *X_AND_Y,
            ".",
        )
    for _, equals in groupby(pairs, key=lambda pair: pair.rank):
        filled = [(pair, xy) for pair in equals if _given(xy := _coordinates(frame, pair)).any()]
        filled = [(pair, xy) for pair, xy in filled if not _is_acceleration(frame, pair, xy)]
        if filled:
            pair, xy = max(filled, key=lambda each: _given(each[1]).sum())
            gaps = [np.abs(other - xy) for _, other in filled if other is not xy]
            if any((gap > (1e-3 if _in_degrees(xy) else 1)).any() for gap in gaps):
                rivals = "; ".join(f"{each.x!r} and {each.y!r}" for each, _ in filled)
                raise InputError(
                    f"Several pairs of columns could hold the position: {rivals}. Choose with ", *X_AND_Y, "."
                )
            return pair, xy
    if _is_acceleration(frame, pairs[0], xy := _coordinates(frame, pairs[0])):
        raise NoFixes("X, Y and Z seem to be accelerations. If not, give ", *X_AND_Y, ".")
    return pairs[0], xy


def _is_acceleration(frame: pd.DataFrame, pair: Pair, xy: Points) -> bool:
    """Whether bare X and Y, beside a Z, are all a few g and change sign."""
    if key(pair.x) != "x" or not (z := matching(frame, "z")):
        return False
    xyz = np.nan_to_num(np.column_stack([xy, numbers(frame[z[0]])]))
    return bool(np.abs(xyz).max() <= 16 and (xyz < 0).any() and (xyz[:, 2] % 1).any())


def _from_parts(frame: pd.DataFrame, name: str) -> Floats | None:
    """An angle whose whole degrees, minutes and maybe seconds have a column each."""
    stem = f"{re.escape(key(name)[:3])}(?:g|g?itude)?"
    parts = [
        matching(frame, f"{stem}(?:{part})")
        for part in ("d|deg|degrees?|", "m|min|minutes?", "s|sec|seconds?")
    ]
    if not (parts[0] and parts[1]) or not any(name in part for part in parts):
        return None
    degrees, *rest = (numbers(frame[part[0]]) for part in parts if part)
    if (degrees % 1 > 0).any():
        return None
    return np.copysign(
        np.abs(degrees) + sum(np.nan_to_num(v) / 60**n for n, v in enumerate(rest, 1)), degrees
    )


def _given(xy: Points) -> Mask:
    """Rows with two numbers that are not a receiver's stand-in, such as 0/0 or 200/200."""
    x, y = xy.T
    return np.isfinite(x) & np.isfinite(y) & ((x != y) | ((x != 0) & (np.abs(x) <= 90)))


def _coordinates(frame: pd.DataFrame, pair: Pair) -> Points:
    x, y = _with_letters(frame[pair.x]), _with_letters(frame[pair.y])
    # An o that latitudes have too is the sign for degrees.
    if (
        not pd.api.types.is_numeric_dtype(x)
        and not y[:1000].astype(str).astype(object).fillna("").str.contains(_SIDE).any()
    ):
        x = _with_english_sides(frame, x, pair.x)
    if pd.api.types.is_numeric_dtype(x) or pd.api.types.is_numeric_dtype(y):
        xy = np.column_stack([numbers(x), numbers(y)])
    else:  # together, since 2,904,240 shows what the comma in 494,155 means
        xy = numbers(pd.Series(np.column_stack([x, y]).ravel(), dtype=object)).reshape(-1, 2)
    xy[~np.isfinite(xy)] = np.nan
    beside = _sides_beside(frame, pair) if _in_degrees(xy) or pair.degrees else []
    for axis, (name, letters, side) in enumerate([(pair.x, "ew", "W"), (pair.y, "ns", "S")]):
        last = pd.Series(words(name)[1:][-1:] if pair.degrees else (), dtype=object, name=name)
        negative = np.full(len(xy), fits(_sides(frame, last, name), side).any())
        if pair.degrees and (angle := _from_parts(frame, name)) is not None:
            xy[:, axis], negative[:] = angle, False
        sides = f"(?:{key(name)[:3]}[a-z]*?)?(?:{letters}|{letters[::-1]}|hem[a-z]*|dir[a-z]*)"
        for column in [*beside[axis : axis + 1], *(matching(frame, sides) if pair.degrees else ())]:
            cells = _sides(frame, frame[column], name)
            if fits(cells.dropna(), "[nsew]?").mean() > 0.9:
                negative |= fits(cells, side)
        xy[negative, axis] = -np.abs(xy[negative, axis])
    return xy


def _sides_beside(frame: pd.DataFrame, pair: Pair) -> list[str]:
    """The columns of any name that follow both coordinates and hold their sides, such as W and S."""
    following = dict(pairwise(frame))
    names = [following.get(pair.x, ""), following.get(pair.y, "")]
    for name, letters in zip(names, ("[ewolv]", "[ns]"), strict=True):
        cells = _with_letters(frame[name][:1000].dropna()[:50]) if name else ()
        if not len(cells) or fits(cells, letters).mean() <= 0.9:
            return []
    return names


def _sides(frame: pd.DataFrame, column: pd.Series, coordinate: str) -> pd.Series:
    return _with_english_sides(frame, _with_letters(column), coordinate)


def _with_letters(column: pd.Series) -> pd.Series:
    """The cells with N, S, E and W for the words, such as Oeste."""
    for letter, spellings in _WORDS.items() if column.dtype.kind == "O" else ():
        word = re.compile(rf"(?i)(?<![a-z])(?:{spellings})(?![a-z])")
        if any(word.search(str(cell)) for cell in column.iloc[:: len(column) // 1000 + 1]):
            column = column.astype(object).replace(word, letter, regex=True)
    return column


def _with_english_sides(frame: pd.DataFrame, column: pd.Series, longitude: str) -> pd.Series:
    """The cells with E and W for other languages' letters. O is Oeste in some of them and Ost in others."""
    cells = column.astype(str).astype(object).where(column.notna(), "")
    sides = {"L": "E", "Ø": "E", "Ö": "E", "V": "W"}
    if not cells.str.contains(_SIDE).any():
        return column
    if cells.str.findall(_SIDE).explode().isin(["o", "O"]).any():
        letters = set(cells.str.upper().str.findall(r"(?<![A-Z])[A-Z](?![A-Z])").explode())
        clues = [
            (letters & set("EL"), letters & set("WV")),
            (re.search("longitud(?!e)", key(longitude)), re.search("lae?nge|lengte", key(longitude))),
            (matching(frame, _ROMANCE), matching(frame, _GERMANIC)),
        ]
        west = next((bool(west) for west, east in clues if bool(west) != bool(east)), None)
        if west is None:
            raise InputError(
                f"The O in {column.name!r} is west in some languages and east in others. Write W or E."
            )
        sides["O"] = "W" if west else "E"
    return cells.str.replace(_SIDE, lambda side: sides[side[0].upper()], regex=True).where(column.notna())


def _in_degrees(xy: Points) -> bool:
    """Whether most positions could be degrees, in either order."""
    x, y = np.abs(xy.T)
    given = _given(xy)
    inside = given & (np.maximum(x, y) <= 360) & (np.minimum(x, y) <= 90)
    return bool(2 * np.count_nonzero(inside) >= np.count_nonzero(given))


def checked_crs(xy: Points, crs: Crs | None, columns: str = "") -> Crs:
    """The CRS that was given, or longitude and latitude if the coordinates can be that."""
    if crs is not None:
        return crs
    given = xy[_given(xy)]
    if _in_degrees(xy) and (not len(given) or (given != np.round(given)).any()):
        return DEGREES
    raise InputError(
        f"The coordinates{columns}, such as {given[0, 0]:.10g}, {given[0, 1]:.10g}, are not degrees and have "
        "no CRS. Give it with ",
        Named("crs"),
        ", such as EPSG:32617, or 'local' for plain metres.",
    )


def _unused(given: Crs | None, own: Crs) -> tuple[Note, ...]:
    if given is None or given.definition == own.definition:
        return ()
    return (
        Note.of(
            "crs unused", "The positions have a CRS of their own, so the one that was given is not used."
        ),
    )


def _located(frame: pd.DataFrame, pair: Pair, xy: Points, crs: Crs | None) -> Positions:
    source = " and ".join(dict.fromkeys(map(repr, (pair.x, pair.y))))
    in_degrees = _in_degrees(xy)
    if in_degrees and (pair.degrees or _degrees_under(crs, xy)):
        own = crs if crs and crs.is_geographic else DEGREES
        return Positions(xy, own, source, _unused(crs, own))
    if pair.degrees and crs is None and (unpacked := _from_nmea(xy)) is not None:
        note = Note.of("degrees and minutes", f"{source} were read as degrees and minutes (ddmm.mm).")
        return Positions(unpacked, DEGREES, source, (note,))
    if not in_degrees and (crs is None or (crs.metres_per_unit == 1 and not crs.is_local)):
        for column in matching(frame, *_ZONE_NAMES):
            labels = texts(frame[column])
            for half in matching(frame, "(?:utm|lat|latitude|zone)?(?:band|letter|hemisphere|hemi)")[:1]:
                labels = (
                    labels + texts(frame[half]) if fits(frame[half], "[a-z]|north|south").any() else labels
                )
            if zoned := _zoned(xy, labels, crs, f"{source} in the UTM zones of {column!r}"):
                return zoned
    own = checked_crs(xy, crs, f" in {source}")
    guess = f"{source} were taken for longitude and latitude. If they are metres, give ", Named("crs"), "."
    return Positions(xy, own, source, (Note("crs assumed", guess),) if crs is None else ())


def _degrees_under(crs: Crs | None, xy: Points) -> bool:
    """Whether the CRS is projected and the fixes are degrees, which form a speck beside its origin."""
    if crs is None or crs.is_geographic or crs.is_local or not _in_degrees(xy):
        return False
    if len(given := xy[_given(xy)]) < 5:
        return False
    low, middle, high = np.percentile(given, [25, 50, 75], axis=0)
    return bool(0 < np.max(high - low) < max(1, np.hypot(*middle) / 3))


def _from_nmea(xy: Points) -> Points | None:
    """Degrees from the receivers' own form, in which 6904.5 is 69 degrees and 4.5 minutes."""
    degrees, minutes = np.divmod(np.abs(xy), 100)
    given = _given(xy)
    if (degrees[given] <= (180, 90)).all() and (minutes[given] < 60).all() and (minutes[given] % 1).any():
        return np.sign(xy) * (degrees + minutes / 60)
    return None


def _zoned(xy: Points, labels: Any, crs: Crs | None, source: str) -> Positions | None:
    """Positions from UTM coordinates and their zones. None if the given CRS serves, or these are no zones."""
    given = _given(xy)
    zones = {label: re.fullmatch(r"(?i)(\d\d?) ?([c-x]|north|south)?", label) for label in set(labels[given])}
    parts = {
        label: (int(z[1]), (z[2] or "").upper()) for label, z in zones.items() if z and 0 < int(z[1]) <= 60
    }
    letters = {letter for _, letter in parts.values()}
    if not parts or set(zones) - set(parts) - {""} or np.median(np.abs(xy[given, 0] - 5e5)) > 5e5:
        return None
    if crs is not None and len({number for number, _ in parts.values()}) == 1 and len(letters) == 1:
        return None
    systems = {}
    for label, (number, letter) in parts.items():
        south = letter == "SOUTH" or "C" <= letter <= "M"
        if letter == "S":  # the southern hemisphere, or the band from 32 to 40 degrees north
            in_band = 3.5e6 < np.median(xy[given & (labels == label), 1]) < 4.5e6
            south = not in_band
            letter = "" if in_band and not letters & {"R", "T"} else letter
        if not letter:
            if crs is None:
                raise InputError(
                    f"The UTM zone {label!r} does not settle the hemisphere. Give ",
                    Named("crs"),
                    f": EPSG:{32600 + number} for the north or EPSG:{32700 + number} for the south.",
                )
            south = crs.lonlat(np.array([[5e5, 5e6]]))[0, 1] < 0
        convert = partial(utm_to_degrees, zone=number, south=south)
        systems[label] = Crs(
            1.0, to_lonlat=convert, definition=f"EPSG:{(32700 if south else 32600) + number}"
        )
    if len({system.definition for system in systems.values()}) == 1:
        return Positions(xy, crs or next(iter(systems.values())), source)
    degrees = np.full_like(xy, np.nan)
    for label, system in systems.items():
        rows = given & (labels == label)
        degrees[rows] = system.lonlat(xy[rows])
    return Positions(degrees, DEGREES, source)
