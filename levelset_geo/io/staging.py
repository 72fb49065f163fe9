"""Writing files whole or not at all, and never over an input. It needs only the standard library."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import Named, OutputError
from .ownership import RECORD, is_users_style, with_sidecars

SCRATCH = ".writing-"


def file_identities(paths: Iterable[Path]) -> set[object]:
    """An identity for each existing file, which is the same under any spelling or link."""
    found: set[object] = set()
    for path in paths:
        with suppress(OSError, ValueError):
            status = path.stat()  # some network drives number no files
            found.add((status.st_dev, status.st_ino) if status.st_ino else path.resolve())
    return found


def require_free(paths: Iterable[Path], overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse to write where something is already, unless `overwrite` is set and it can and may go."""
    read = file_identities(inputs)
    for path in filter(os.path.lexists, paths):
        if path.is_dir():
            raise OutputError(f"Cannot write {path}: a folder has that name.")
        if file_identities([path]) & read:
            raise OutputError(f"{path} is an input, and would be lost. Write the results somewhere else.")
        if not overwrite:
            advice = "Choose another name, or replace it with "
            raise OutputError(f"{path} exists already. {advice}", Named("overwrite"), ".")
        require_closed(path)


def require_closed(path: Path) -> None:
    """Windows lets nobody replace a file that is open in another program."""
    if path.is_file():
        try:
            path.open("r+b").close()
            path.replace(path)
        except PermissionError as error:
            raise _in_use_error(path) from error


def _in_use_error(path: Path) -> OutputError:
    return OutputError(
        f"Cannot replace {path}: it is open in another program, such as Excel or a GIS, or it is "
        "read-only. Close it, and try again."
    )


@contextmanager
def staging(
    folder: Path,
    *,
    overwrite: bool,
    inputs: Iterable[Path] = (),
    outdated: Callable[[list[Path]], Iterable[Path]] = lambda targets: (),
) -> Iterator[Path]:
    """Yield an empty folder, whose files all move into `folder` if the block ends without an error.

    `outdated` is then told where they will go, and returns other files to remove in the same step.
    After an error or Ctrl-C, `folder` is as it was. A style never stands in the way: see `_style_stays`.
    """
    empty: list[Path] = []  # folders that go if nothing is left in them
    try:
        _make_folder(folder, empty)
        with _scratch_in(folder) as (new, old):
            yield new
            files = [path for path in sorted(new.rglob("*")) if path.is_file()]
            files = [path for path in files if not _style_stays(folder / path.relative_to(new), overwrite)]
            targets = [folder / path.relative_to(new) for path in files]
            going = [part for path in (*outdated(targets), *targets) for part in with_sidecars(path)]
            replaced = list(filter(os.path.lexists, dict.fromkeys(going)))
            for path in replaced:
                require_free([path], overwrite or path.suffix == ".qml", inputs)
            for target in targets:
                _make_folder(target.parent, empty)
            # A folder's record leaves last and arrives first, so that a kill leaves no file unaccounted for.
            replaced.sort(key=lambda path: path.name == RECORD)
            backups = [(path, old / str(number)) for number, path in enumerate(replaced)]
            _move_all([*backups, *zip(files, targets, strict=True)])
            empty += sorted({each for path in replaced for each in path.parents if folder in each.parents})
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write to {folder}: {error.strerror or error}.") from error
    finally:
        for path in reversed(empty):
            with suppress(OSError):
                path.rmdir()


def _style_stays(path: Path, overwrite: bool) -> bool:
    """QGIS gives ranges.shp and ranges.kml one ranges.qml. It stays if it is the user's, or in use."""
    if path.suffix != ".qml" or not path.is_file():
        return False
    users = (each for each in path.parent.iterdir() if each.stem == path.stem and each != path)
    return is_users_style(path) or (not overwrite and any(users))


@contextmanager
def staged_file(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a path to write in place of `path`. It moves there, with any sidecars, at the end."""
    inputs = list(inputs)
    with staging(path.parent, overwrite=overwrite, inputs=inputs) as scratch:
        require_free(with_sidecars(path), overwrite, inputs)
        yield scratch / path.name


@contextmanager
def _scratch_in(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Yield folders for the new files and the old, beside a lock that shows that their run is alive.

    `tempfile` will not do: on Windows it retries for hours in a folder that is not writable, and what is
    moved out of its folders stays private to its owner.
    """
    _clear_leftovers(folder)
    scratch = folder / f"{SCRATCH}{secrets.token_hex(4)}"
    try:
        with _lock_of(scratch).open("xb") as lock:
            with suppress(OSError):  # where a drive has no locks, nobody can take one to clear this either
                _acquire_lock(lock)
            for name in ("new", "old"):
                (scratch / name).mkdir(parents=True)
            yield scratch / "new", scratch / "old"
    finally:
        _remove(scratch)


def _clear_leftovers(folder: Path) -> None:
    """Remove the scratch folders of runs that were killed. The system has freed their locks."""
    for scratch in folder.glob(f"{SCRATCH}*"):
        with suppress(OSError):
            if scratch.is_symlink() or {path.name for path in scratch.iterdir()} - {"new", "old"}:
                continue
            with _lock_of(scratch).open("ab") as lock:
                _acquire_lock(lock)
            _remove(scratch)


def _lock_of(scratch: Path) -> Path:
    return scratch.with_name(f"{scratch.name}.lock")


def _acquire_lock(lock: BinaryIO) -> None:
    """Lock a file until it is closed. Raises OSError if another run has it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        _lock_of(scratch).unlink()


def _make_folder(folder: Path, made: list[Path]) -> None:
    made += reversed([path for path in (folder, *folder.parents) if not path.exists()])
    if folder.is_file():
        raise OutputError(f"Cannot write to {folder}: it is a file, where a folder is needed.")
    folder.mkdir(parents=True, exist_ok=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            if os.path.lexists(source):  # where case is ignored, two names may be one file
                done.append((source, target))
                try:
                    source.replace(target)
                except PermissionError as error:
                    raise _in_use_error(min(source, target, key=lambda path: len(path.parts))) from error
    except BaseException:
        for source, target in reversed(done):
            if not os.path.lexists(source):
                target.replace(source)
        raise
