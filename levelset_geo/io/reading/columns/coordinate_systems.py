"""The CRS of a table's coordinates: the one that it states, that of its UTM zones, or the user's."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....core.arrays import Points
from ....errors import InputError, Named, Note
from ....study.geo.crs import LOCAL, LONLAT, Crs, utm_to_degrees
from ....study.headings import matching
from ..table import cells_match, listed, texts
from .angles import could_be_degrees, has_numbers

DEGREES = replace(LONLAT, definition="EPSG:4326")
METRES = replace(LOCAL, definition="local")
CrsLookup = Callable[[str], Crs | None]  # by its code; only a GIS library can
_ZONE_NAMES = "(?:gps)?utmzon[ea]|zon[ea]utm|utm", "zon[ea]|huso|fuso|fuseau"


def stated_crs(srids: pd.Series, given: Crs | None, crs_named: CrsLookup | None) -> Crs | None:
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


def checked_crs(xy: Points, crs: Crs | None, columns: str = "") -> Crs:
    """The CRS that was given, or longitude and latitude if the coordinates can be that."""
    if crs is not None:
        return crs
    given = xy[has_numbers(xy)]
    if could_be_degrees(xy) and (not len(given) or (given != np.round(given)).any()):
        return DEGREES
    raise InputError(
        f"The coordinates{columns}, such as {given[0, 0]:.10g}, {given[0, 1]:.10g}, are not degrees and have "
        "no CRS. Give it with ",
        Named("crs"),
        ", such as EPSG:32617, or 'local' for plain metres.",
    )


def unused_crs_note(given: Crs | None, own: Crs) -> tuple[Note, ...]:
    """A note if the file has its `own` CRS, and the user has given another."""
    if given is None or given.definition == own.definition:
        return ()
    return (
        Note.of(
            "crs unused", "The positions have a CRS of their own, so the one that was given is not used."
        ),
    )


def degrees_under_grid(crs: Crs | None, xy: Points) -> bool:
    """Whether the CRS is projected and the fixes are degrees, which form a speck beside its origin."""
    if crs is None or crs.is_geographic or crs.is_local or not could_be_degrees(xy):
        return False
    if len(given := xy[has_numbers(xy)]) < 5:
        return False
    low, middle, high = np.percentile(given, [25, 50, 75], axis=0)
    return bool(0 < np.max(high - low) < max(1, np.hypot(*middle) / 3))


def in_utm_zones(frame: pd.DataFrame, xy: Points, crs: Crs | None) -> tuple[Points, Crs, str] | None:
    """The positions, their CRS and the column of zones, if there is one and `crs` does not serve."""
    for column in matching(frame, *_ZONE_NAMES):
        labels = texts(frame[column])
        for half in matching(frame, "(?:utm|lat|latitude|zone)?(?:band|letter|hemisphere|hemi)")[:1]:
            if cells_match(frame[half], "[a-z]|north|south").any():
                labels = labels + texts(frame[half])
        if zoned := _in_zones(xy, labels, crs):
            return *zoned, column
    return None


def _in_zones(xy: Points, labels: Any, crs: Crs | None) -> tuple[Points, Crs] | None:
    """Positions from UTM coordinates and their zones. None if the given CRS serves, or these are no zones."""
    given = has_numbers(xy)
    zones = {
        label: re.fullmatch(r"(?i)(\d\d?) ?\+?([c-x]|north|south)?", label) for label in set(labels[given])
    }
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
        return xy, crs or next(iter(systems.values()))
    degrees = np.full_like(xy, np.nan)
    for label, system in systems.items():
        rows = given & (labels == label)
        degrees[rows] = system.lonlat(xy[rows])
    return degrees, DEGREES
