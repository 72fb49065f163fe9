"""The formats in which GPS programs write tracks, where these are not tables: GPX, KML tracks and NMEA."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from operator import xor
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse  # nosec B405

import numpy as np
import pandas as pd

from ....core.work import checkpoint
from ....errors import InputError, Note
from ..table import NoFixes, Table, numbers

NMEA = rb"\$[A-Z]{2}(?:RMC|GGA),"
MOST_IN_PREFIX = 8  # words
# No fix, dead reckoning, manual input and simulation, as RMC and GGA sentences mark them.
_UNMEASURED_MODES, _UNMEASURED_QUALITIES = ("N", "E", "M", "S"), ("", "0", "6", "7", "8")
_KINDS = {"trk": "track points", "wpt": "waypoints", "rte": "route points"}
_NUMBERS = ("ele", "sat", "hdop", "vdop", "pdop", "speed", "course")
_TEXTS = {"time": "time", "fix": "fix", "name": "label", "desc": "description", "cmt": "comment"}
_GIVEN_BY_A_DEVICE = (
    r"(?i)^(?!(?:collar|tag|ptt)\W*\d+$).*?(?:\d[-/.:]\d\d?[-/.:]\d|\d{6}|"
    r"\d\d?[ -][a-z]{3}[ -]\d|(?:log|track|trip|day|segment)\W*\d)"
)


def _elements(raw: bytes, form: str) -> Iterator[Element]:
    """Each element of an XML file as it ends, with its tag free of any namespace."""
    if re.search(rb"<!(DOCTYPE|ENTITY)", raw):
        raise InputError(
            f"The {form} file has a DOCTYPE, which could refer to other files. Delete that line."
        )
    try:
        for _, element in iterparse(io.BytesIO(raw.lstrip())):  # nosec B314 (it has no entities)
            element.tag = element.tag.rpartition("}")[2]
            yield element
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"The {form} file is cut short or damaged ({error}). Download it again.") from error


def _joined(tracks: list[tuple[str, list[dict[str, Any]]]]) -> pd.DataFrame:
    """The points of all tracks. Tracks that people have named are animals; a device's logs are not."""
    frame = pd.DataFrame([point for _, points in tracks for point in points])
    names = [name.strip() for name, points in tracks for _ in points]
    if len(distinct := set(names)) > 1:
        logs = all(not name or re.search(_GIVEN_BY_A_DEVICE, name) for name in distinct)
        frame["track" if logs else "individual"] = [name or "unnamed" for name in names]
    elif len(tracks) > 1:  # the fixes will show whether these are several animals
        frame["track"] = np.repeat(np.arange(1, len(tracks) + 1), [len(points) for _, points in tracks])
    return frame


def read_gpx(raw: bytes) -> Table:
    """The track points, or the waypoints or route of a file without a track."""
    found: dict[str, list[Any]] = {kind: [] for kind in _KINDS}
    points: list[dict[str, Any]] = []
    for element in _elements(raw, "GPX"):
        if element.tag in ("trkpt", "wpt", "rtept"):
            checkpoint()
            known = (each for each in element.iter() if each.tag in _NUMBERS or each.tag in _TEXTS)
            cells = {_TEXTS.get(each.tag, each.tag): (each.text or "").strip() or None for each in known}
            points.append({"lon": element.get("lon"), "lat": element.get("lat"), **cells})
            element.clear()
        if element.tag in found and points:
            found[element.tag].append((element.findtext("name", ""), points))
            points = []
    frames = {_KINDS[kind]: _joined(tracks) for kind, tracks in found.items() if tracks}
    if not frames:
        raise NoFixes("The GPX file holds no points.")
    (kind, frame), *others = frames.items()
    for name in frame.columns.intersection(_NUMBERS):
        frame[name] = numbers(frame[name])
    notes = (f"The {kind} were read, and not the {other} ({len(rows):,})." for other, rows in others)
    return Table(frame, notes=tuple(Note.of("not read", note) for note in notes))


def read_kml_tracks(raw: bytes) -> list[Table]:
    """The timed tracks (gx:Track) of a KML or KMZ file, if it has any. GDAL gives them as bare lines."""
    if raw.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            raw = next((archive.read(name) for name in archive.namelist() if name.endswith(".kml")), b"")
    if not re.search(rb"<(\w+:)?Track\b", raw):
        return []
    tracks = []
    for placemark in (element for element in _elements(raw, "KML") if element.tag == "Placemark"):
        checkpoint()
        points: list[dict[str, Any]] = []
        for track in placemark.iter("Track"):
            times, places = ([each.text or "" for each in track.findall(tag)] for tag in ("when", "coord"))
            if len(times) != len(places):
                raise InputError(
                    f"A track has {len(times):,} times for {len(places):,} points. Export it again."
                )
            cells = (
                [time.strip(), *place.replace(",", " ").split()]
                for time, place in zip(times, places, strict=True)
            )
            points += [dict(zip(("time", "lon", "lat", "ele"), each, strict=False)) for each in cells]
        if points:
            tracks.append((placemark.findtext("name", ""), points))
    return [Table(frame)] if len(frame := _joined(tracks)) else []


def read_nmea(raw: bytes) -> Table:
    """A row for each RMC sentence, with the HDOP and altitude of its GGA; else a row for each GGA.

    The words before it on its line become columns, since they may name the device.
    """
    prefixes: dict[str, list[list[str]]] = {"RMC": [], "GGA": []}
    rows: dict[str, list[list[Any]]] = {"RMC": [], "GGA": []}
    moment, moments, last = None, 0, 0
    for match in re.finditer(rb"\$([A-Z]{2}(?:RMC|GGA),[ -#%-)+-~]*)(?:\*([0-9A-Fa-f]{2}))?", raw):
        checkpoint()
        kind, clock, *cells = match[1].decode().split(",") + [""] * 12
        before, last = re.split(rb"[\r\n]", raw[last : match.start()])[-1], match.end()
        prefixes[kind[2:]].append(
            re.findall(r"(?a)\w(?:[\w.:/+-]*\w)?", before.decode("latin-1"))[:MOST_IN_PREFIX]
        )
        moment, moments = clock[:6], moments + (clock[:6] != moment)
        whole = not match[2] or reduce(xor, match[1]) == int(match[2], 16)
        if kind.endswith("RMC"):
            date = re.sub(
                r"^(\d\d)(\d\d)(\d\d)$", lambda d: f"{19 + (d[3] < '80')}{d[3]}-{d[2]}-{d[1]}", cells[7]
            )
            measured = whole and cells[0] == "A" and cells[10] not in _UNMEASURED_MODES
            rows["RMC"].append([moments, *cells[1:5], measured, f"{date} {clock}Z"])
        else:
            measured = whole and cells[4] not in _UNMEASURED_QUALITIES
            rows["GGA"].append([moments, *cells[:4], measured, cells[6], cells[7], whole and not measured])
    shared = ["moment", "lat", "N/S", "lon", "E/W", "fix status"]
    timed = pd.DataFrame(rows["RMC"], columns=[*shared, "time"])
    precise = pd.DataFrame(rows["GGA"], columns=[*shared, "hdop", "altitude", "rejected"])
    further = precise.drop(columns=shared[1:]).drop_duplicates("moment")
    frame = (timed.merge(further, how="left") if len(timed) else precise).drop(columns="moment")
    frame = frame.join(
        pd.DataFrame(prefixes["RMC"] or prefixes["GGA"]).rename(columns=lambda n: f"prefix {n + 1}")
    )
    for name in ("lon", "lat"):
        degrees, minutes = np.divmod(numbers(frame[name]), 100)
        frame[name] = degrees + minutes / 60
    frame["hdop"], frame["altitude"] = numbers(frame["hdop"]), numbers(frame["altitude"])
    frame["fix status"] = np.where(frame["fix status"] & frame.pop("rejected").ne(True), "ok", "failed")
    dateless = Note.of("no times", "It has no RMC sentences, and the others hold no date.")
    return Table(frame, notes=() if len(timed) else (dateless,))
