"""Coordinates as they are written: with N, S, E or W in any language, or in degrees and minutes."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from ....core.arrays import Floats, Mask, Points
from ....errors import InputError
from ....study.headings import key, matching, words
from ..table import cells_match, numbers

_SIDE = re.compile(r"(?i)^[OLVØÖ](?=[\s\d]|$)|(?<=[\d\s°º'\"\u2032\u2033])[OLVØÖ](?=\s*$)")
SIDE_WORDS = {  # for the sides, in other languages
    "W": "west|oeste|ouest|ovest",
    "E": "east|este|leste|ost",
    "S": "south|sur|sul|sud",
    "N": "north|norte|nord",
}
SIDE_WORD = "|".join(["[nsewov]", *SIDE_WORDS.values()])
_ROMANCE, _GERMANIC = (
    ".*(?:fecha|hora|heure|jour|individu[oe]?$).*|data|ora",
    ".*(?:datum|zeit|tijd|tier|dier).*",
)


def has_numbers(xy: Points) -> Mask:
    """Rows with two numbers that are not a receiver's stand-in, such as 0/0 or 200/200."""
    x, y = xy.T
    return np.isfinite(x) & np.isfinite(y) & ((x != y) | ((x != 0) & (np.abs(x) <= 90)))


def could_be_degrees(xy: Points) -> bool:
    """Whether most positions could be degrees, in either order."""
    x, y = np.abs(xy.T)
    given = has_numbers(xy)
    inside = given & (np.maximum(x, y) <= 360) & (np.minimum(x, y) <= 90)
    return bool(2 * np.count_nonzero(inside) >= np.count_nonzero(given))


def coordinates_in(frame: pd.DataFrame, x_name: str, y_name: str, *, degrees: bool) -> Points:
    """The numbers in two columns, with the signs that their cells, headings or neighbours give them."""
    if degrees and re.search(r"(?i)\bd+\.mm", y_name):
        raise InputError(f"{y_name!r} has minutes after the point. Convert both columns to decimal degrees.")
    x, y = _with_letters(frame[x_name]), _with_letters(frame[y_name])
    # An o that latitudes have too is the sign for degrees.
    if (
        not pd.api.types.is_numeric_dtype(x)
        and not y[:1000].astype(str).astype(object).fillna("").str.contains(_SIDE).any()
    ):
        x = _with_english_sides(frame, x, x_name)
    if pd.api.types.is_numeric_dtype(x) or pd.api.types.is_numeric_dtype(y):
        xy = np.column_stack([numbers(x), numbers(y)])
    else:  # together, since 2,904,240 shows what the comma in 494,155 means
        xy = numbers(pd.Series(np.column_stack([x, y]).ravel(), dtype=object)).reshape(-1, 2)
    xy[~np.isfinite(xy)] = np.nan
    beside = _sides_beside(frame, x_name, y_name) if could_be_degrees(xy) or degrees else []
    shared = set(words(x_name)) & set(words(y_name))  # the s of lon_s and lat_s is no side
    for axis, (name, letters, side) in enumerate([(x_name, "ew", "W"), (y_name, "ns", "S")]):
        negative = np.full(len(xy), _side_in_heading(frame, name, shared, degrees=degrees) == side)
        if degrees and (angle := _from_parts(frame, name)) is not None:
            xy[:, axis], negative[:] = angle, False
        sides = f"(?:{key(name)[:3]}[a-z]*?)?(?:{letters}|{letters[::-1]}|hem[a-z]*|dir[a-z]*)"
        for column in [*beside[axis : axis + 1], *(matching(frame, sides) if degrees else ())]:
            cells = _sides(frame, frame[column], name)
            if cells_match(cells.dropna(), "[nsew0]?").mean() > 0.9:  # a failed fix may have 0
                negative |= cells_match(cells, side)
        xy[negative, axis] = -np.abs(xy[negative, axis])
    return xy


def _side_in_heading(frame: pd.DataFrame, name: str, shared: set[str], *, degrees: bool) -> str:
    """The letter for the one side that a heading such as Latitud Sur or W_Long names. E/W names none."""
    parts = words(name) if degrees or name in ("W", "S", "West", "South") else ()
    if len(sides := [word for word in parts if re.fullmatch(SIDE_WORD, word)]) != 1 or sides[0] in shared:
        return ""
    return str(_sides(frame, pd.Series(sides, dtype=object, name=name), name)[0]).upper()


def _sides_beside(frame: pd.DataFrame, x_name: str, y_name: str) -> list[str]:
    """The columns of any name that follow both coordinates and hold their sides, such as W and S."""
    following = dict(pairwise(frame))
    names = [following.get(x_name, ""), following.get(y_name, "")]
    for name, letters in zip(names, ("[ewolv0]", "[ns0]"), strict=True):
        cells = (
            _with_letters(frame[name][:1000].dropna()[:50]) if name and frame[name].dtype.kind == "O" else ()
        )
        if not len(cells) or cells_match(cells, letters).mean() <= 0.9:
            return []
    return names


def _sides(frame: pd.DataFrame, column: pd.Series, coordinate: str) -> pd.Series:
    return _with_english_sides(frame, _with_letters(column), coordinate)


def _with_letters(column: pd.Series) -> pd.Series:
    """The cells with N, S, E and W for the words, such as Oeste."""
    for letter, spellings in SIDE_WORDS.items() if column.dtype.kind == "O" else ():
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


def _from_parts(frame: pd.DataFrame, name: str) -> Floats | None:
    """An angle whose whole degrees, minutes and maybe seconds have a column each."""
    stem = f"{re.escape(key(name)[:3])}(?:g|g?itude)?"
    following = list(frame)[list(frame).index(name) + 1 :][:2]
    parts = [
        matching(frame, f"{stem}(?:{part})") or matching(following, part)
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


def from_packed_minutes(xy: Points) -> Points | None:
    """Degrees from the receivers' own form, in which 6904.5 is 69 degrees and 4.5 minutes, if they are so."""
    degrees, minutes = np.divmod(np.abs(xy), 100)
    given = has_numbers(xy)
    if (degrees[given] <= (180, 90)).all() and (minutes[given] < 60).all():
        return np.sign(xy) * (degrees + minutes / 60)
    return None
