"""Which files in a folder of results are ours to replace. It needs only the standard library.

A run leaves a record of the files that it wrote, with a digest of each. A file that is not in the record, or
has changed since, is the user's. So is all of a folder without a record.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from ..errors import OutputError
from ..habitat_layers import sources_of

RECORD = ".levelset-geo.json"
VERSION = 1
SQLITE_HEADER = 100  # bytes; a GIS rewrites the counters in them when it only opens a GeoPackage
RASTER_TAGS = rb'(?s)<Item name="kind">(density|volume|suitability)</Item>.*<Item name="n_fixes">'
TAGS_WITHIN = 2**16  # bytes from either end of a GeoTIFF

# Files that belong to another, and would describe it wrongly once it is replaced.
SIDECARS = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qpj"),
    ".tif": (".tif.aux.xml", ".tif.ovr"),
    ".gpkg": (".gpkg-wal", ".gpkg-shm"),
}


def with_sidecars(path: Path) -> list[Path]:
    """A file, and the names of all that may belong to it."""
    return [path, *(path.with_suffix(end) for end in SIDECARS.get(path.suffix.lower(), ()))]


def files_among(values: Iterable[object]) -> set[Path]:
    """The existing files that some of a call's arguments name: its inputs."""
    values = [source for value in values for source in sources_of(value)]
    names = (os.path.expanduser(each) for each in values if isinstance(each, str | os.PathLike))  # noqa: PTH111
    return {Path(name).absolute() for name in names if os.path.isfile(name)}  # noqa: PTH113 (neither raises)


def is_users_style(path: Path) -> bool:
    """Whether it is a style that someone has saved from QGIS, which opens the file otherwise than we do."""
    return path.suffix == ".qml" and path.is_file() and not path.read_bytes().startswith(b"<!DOCTYPE qgis>")


def require_our_rasters(paths: Iterable[Path]) -> None:
    """Refuse to replace a file that only shares a raster's name."""
    for path in paths:
        if path.exists() and not _has_our_tags(path):
            raise OutputError(f"levelset-geo did not write {path}. Move it, or choose another folder.")


def _has_our_tags(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(TAGS_WITHIN)
        file.seek(max(len(start), path.stat().st_size - TAGS_WITHIN))
        return bool(re.search(RASTER_TAGS, start + file.read()))


def write_record(folder: Path) -> None:
    """Record every file in a folder that holds only new results."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    digests = {path.relative_to(folder).as_posix(): _digest(path) for path in files}
    (folder / RECORD).write_text(json.dumps({"version": VERSION, "sha256": digests}, indent=1), "ascii")


def own_files(folder: Path) -> set[Path]:
    """The files that a run wrote and that are still as it left them, each as ``folder / name``."""
    recorded = {path: digest for path, digest in _recorded_digests(folder).items() if _lies_in(folder, path)}
    changed = {path for path, digest in recorded.items() if not _matches_digest(path, digest)}
    # A Shapefile with one edited part is the user's as a whole.
    theirs = [parts for parts in map(with_sidecars, recorded) if changed.intersection(parts)]
    return set(recorded).difference(*theirs)


def _recorded_digests(folder: Path) -> dict[Path, str]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        newer = record["version"] > VERSION
        digests = {} if newer else dict(record["sha256"].items())
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}  # a missing or damaged record vouches for nothing
    if newer:
        raise OutputError(f"A newer levelset-geo wrote {folder}. Upgrade, or choose another folder.")
    return {folder / name: digest for name, digest in digests.items() if _is_relative_path(name)}


def _is_relative_path(name: str) -> bool:
    path = PureWindowsPath(name)  # it knows both slashes, and drives
    return name.isprintable() and not path.anchor and ".." not in path.parts


def _lies_in(folder: Path, path: Path) -> bool:
    """Whether it is a file that is reached through no link."""
    try:
        return path.is_file() and path.resolve() == folder.resolve() / path.relative_to(folder)
    except OSError:
        return False


def _matches_digest(path: Path, digest: str) -> bool:
    journal = path.with_name(f"{path.name}-wal")  # holds a GeoPackage's latest edits
    try:
        return _digest(path) == digest and not (journal.exists() and journal.stat().st_size)
    except OSError:
        return False


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        file.seek(SQLITE_HEADER if path.suffix == ".gpkg" else 0)
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
