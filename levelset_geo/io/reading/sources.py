"""From the paths that the user gives to local files and their bytes: folders, archives and limits."""

import bz2
import gzip
import lzma
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.work import checkpoint
from ...errors import InputError, Note
from ..ownership import own_files, with_sidecars
from .table import listed

MAX_BYTES = 2 * 2**30  # of one file, unpacked
MAX_FILES = 10_000  # in one folder or archive
MAX_PACKING = 200  # tables pack about tenfold; an archive that swells more than this is refused

PACKED = (".gz", ".bz2", ".xz")
TABLES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".log", ".pos", ".nmea", ".xlsx", ".xlsm", ".gpx", *PACKED)
LAYERS = (
    ".shp", ".gpkg", ".geojson", ".geojsonl", ".json", ".kml", ".kmz", ".gml", ".fgb", ".sqlite", ".gdb",
    ".mif", ".parquet", ".dbf", ".ods", ".xls",
)  # fmt: skip
DAMAGED = (zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True)
class LocalFile:
    """One local file."""

    path: Path
    label: str  # as messages name it
    found: bool = False  # in a folder or an archive, not named by the user
    archive: Path | None = None  # that it was unpacked from

    @property
    def stem(self) -> str:
        """The name without its suffix, which names the animal of a file without ids."""
        return Path(self.path.stem).stem if self.path.suffix.lower() in PACKED else self.path.stem

    def read(self) -> bytes:
        """The file's bytes, unpacked."""
        return b"".join(self._pieces()) if self._opener else self._whole()

    def sizes(self) -> Iterator[int]:
        """What the file unpacks to, a piece at a time, so that the count can stop early."""
        if self._opener:
            return map(len, self._pieces())
        if zipfile.is_zipfile(self.path):  # a workbook, for one
            with zipfile.ZipFile(self.path) as archive:
                return (member.file_size for member in archive.infolist())
        return iter([self.path.stat().st_size])

    @property
    def _opener(self) -> Any:
        with self.path.open("rb") as file:
            start = re.sub(rb"^BZh\d", b"BZh9", file.read(8))
        return next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)

    def _whole(self) -> bytes:
        check_size(size := self.path.stat().st_size, size)
        return self.path.read_bytes()

    def _pieces(self) -> Iterator[bytes]:
        with self._opener(self.path) as stream:
            while piece := stream.read(2**24):
                check_size(stream.tell(), self.path.stat().st_size)
                checkpoint()
                yield piece


@contextmanager
def explained(label: str) -> Iterator[None]:
    """Turn what goes wrong with a file into an `InputError` that names it."""
    try:
        yield
    except InputError as error:
        error.args = (f"{label}: ", *error.parts)
        raise
    except DAMAGED as error:
        raise InputError(f"{label}: The file is cut short or damaged. Download it again.") from error
    except OSError as error:
        raise InputError(f"{label}: The file cannot be read: {error.strerror or error}.") from error
    except ModuleNotFoundError as error:
        raise InputError(f"{label}: Reading it needs the Python package {error.name}. Install it.") from error


def check_size(size: int, packed: int) -> None:
    """Refuse a file past the limits."""
    if size > MAX_BYTES:
        raise InputError(
            f"The file is larger than the limit of {MAX_BYTES / 2**30:g} GB. Split it by animal or year."
        )
    _check_packing(size, packed)


def _check_packing(size: int, packed: int) -> None:
    if size > max(2**26, MAX_PACKING * packed):
        raise InputError(
            f"The file unpacks to over {MAX_PACKING} times its size, which is the limit. "
            "If it does hold fixes, unpack it yourself."
        )


def check_archive(archive: zipfile.ZipFile) -> None:
    """Refuse an archive past the limits, by its table of contents."""
    members = archive.infolist()
    check_size(sum(each.file_size for each in members), sum(each.compress_size for each in members))
    if len(members) > MAX_FILES:
        raise InputError(f"The archive holds more than the limit of {MAX_FILES:,} files.")


def local_path(given: Any) -> Path:
    """The path of a file or folder that exists here. Nothing is ever fetched."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Expected the path of a file or folder; got {type(given).__name__}.")
    name = str(os.fspath(given))
    if re.match(r"[A-Za-z][\w+.-]+:[/\\]|[/\\]vsi\w+[/\\?]", name):
        raise InputError(f"{name} is not a local file. Download it first: nothing is read over a network.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser fails on Excel's ~$ files)
    if not name or not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113 (never raise)
        raise InputError(f"There is no file or folder {name!r}.")
    return path


def given_paths(paths: Any) -> list[Path]:
    """One path or several, each once."""
    several = (
        isinstance(paths, Iterable) and not isinstance(paths, str | bytes) and not hasattr(paths, "columns")
    )
    found = {path.resolve(): path for path in map(local_path, paths if several else [paths])}
    if not found:
        raise InputError("Give at least one file of fixes.")
    return list(found.values())


def sources(paths: list[Path], scratch: Path, notes: list[Note]) -> list[LocalFile]:
    """The files at some paths. Archives go into `scratch`. The limits hold for all together."""
    found: list[LocalFile] = []
    for path in paths:
        folder = path.is_dir() and path.suffix.lower() != ".gdb"
        found += _in_folder(path, notes) if folder else [LocalFile(path, path.name)]
    files, packed, unpacked = [], 0, 0
    for source in found:
        members = _unpacked(source, scratch, notes) if source.path.suffix.lower() == ".zip" else [source]
        files += members
        with explained(source.label):
            size, own = source.path.stat().st_size, 0
            packed += size
            for piece in (piece for each in members if each.path.is_file() for piece in each.sizes()):
                own, unpacked = own + piece, unpacked + piece
                check_size(own, size)
                _check_packing(unpacked, packed)
    return files


def _in_folder(folder: Path, notes: list[Note]) -> list[LocalFile]:
    """The folder's own tracking files, or else those of the folders in it. Earlier results are not fixes."""
    files = _listing(folder, deep=False)
    if not any(map(_is_known, files)):
        files = _listing(folder, deep=True)
    elif inner := [p.name for p in sorted(folder.iterdir()) if _is_users(p) and p not in files]:
        notes.append(
            Note.of(
                "not read", f"The folders inside {folder.name} were not read: {listed(inner, len(inner))}."
            )
        )
    return [LocalFile(file, file.relative_to(folder).as_posix(), True) for file in _known(files, notes)]


def _is_users(folder: Path) -> bool:
    """Whether this is a folder with more in it than our results."""
    if not folder.is_dir() or not _visible(folder.name):
        return False
    ours = own_files(folder.parent) | own_files(folder)
    return any(path.is_file() and _visible(path.name) and path not in ours for path in folder.rglob("*"))


def _visible(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX")) and name.lower() not in ("thumbs.db", "desktop.ini")


def _listing(folder: Path, *, deep: bool) -> list[Path]:
    """The visible files, without our results and the parts of a Shapefile."""
    files: list[Path] = []
    ours: set[Path] = set()
    for parent, folders, names in os.walk(folder):
        ours |= own_files(Path(parent))
        names += [name for name in folders if name.lower().endswith(".gdb")]
        folders[:] = [name for name in folders if deep and _visible(name) and name not in names]
        files += [path for name in names if _visible(name) and (path := Path(parent, name)) not in ours]
        if len(files) > MAX_FILES and sum(map(_is_known, files)) > MAX_FILES:
            raise InputError(f"The folder holds more than the limit of {MAX_FILES:,} files.")
    parts = {str(part).lower() for file in files for part in with_sidecars(file)[1:]}
    return sorted(file for file in files if str(file).lower() not in parts)


def _is_known(path: Path) -> bool:
    return path.suffix.lower() in (*TABLES, *LAYERS, ".zip") and (path.is_file() or path.is_dir())


def _known(files: list[Path], notes: list[Note]) -> list[Path]:
    if others := [file.name for file in files if not _is_known(file)]:
        skipped = f"Files of other kinds were not read: {listed(others, len(others))}."
        notes.append(Note.of("not read", skipped, " To read one, give it as a file of its own."))
    return list(filter(_is_known, files))


def _unpacked(source: LocalFile, scratch: Path, notes: list[Note]) -> list[LocalFile]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with explained(source.label), zipfile.ZipFile(source.path) as archive:
        check_archive(archive)
        for member in archive.infolist():
            try:
                archive.extract(member, folder)
            except RuntimeError as error:
                raise InputError("The archive has a password or a rare packing. Unpack it first.") from error
            checkpoint()
    files = _known(_listing(folder, deep=True), notes)
    labels = {file: f"{source.label}/{file.relative_to(folder).as_posix()}" for file in files}
    found = source.found or len(files) > 1
    return [LocalFile(file, label, found, source.path.resolve()) for file, label in labels.items()]
