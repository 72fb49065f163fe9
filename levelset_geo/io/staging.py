"""Writing files whole or not at all. It needs only the standard library."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import OutputError

# Files that describe another, and would describe it wrongly once it is replaced.
SIDECARS = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qpj"),
    ".tif": (".tif.aux.xml", ".tif.ovr"),
    ".gpkg": (".gpkg-wal", ".gpkg-shm"),
}


def require_free(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse to write where something is already, unless it is a file and `overwrite` is set."""
    for path in paths:
        if path.is_dir():
            raise OutputError(f"Cannot write {path}: a folder has that name.")
        if not overwrite and os.path.lexists(path):
            raise OutputError(
                f"{path} exists already. Choose another name, or replace it with --overwrite "
                "(overwrite=True in Python)."
            )


@contextmanager
def staging(folder: Path, *, overwrite: bool, outdated: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files all move into `folder` if the block ends without an error.

    `outdated` files are removed in the same step. After an error or Ctrl-C, `folder` is as it was.
    """
    made: list[Path] = []
    try:
        _make_folder(folder, made)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            files = [path for path in sorted(new.rglob("*")) if path.is_file()]
            targets = [folder / path.relative_to(new) for path in files]
            replaced = [path for path in _with_sidecars([*targets, *outdated]) if os.path.lexists(path)]
            require_free(replaced, overwrite)
            for target in targets:
                _make_folder(target.parent, made)
            backups = [(path, old / str(number)) for number, path in enumerate(replaced)]
            _move_all([*backups, *zip(files, targets, strict=True)])
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write to {folder}: {error.strerror or error}.") from error
    finally:
        for path in reversed(made):
            with suppress(OSError):
                path.rmdir()  # only if it is still empty


@contextmanager
def staged_file(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a path to write in place of `path`. It moves there, with any sidecars, at the end."""
    with staging(path.parent, overwrite=overwrite) as scratch:
        require_free([path], overwrite)
        yield scratch / path.name


def _make_folder(folder: Path, made: list[Path]) -> None:
    made += reversed([path for path in (folder, *folder.parents) if not path.exists()])
    if folder.is_file():
        raise OutputError(f"Cannot write to {folder}: it is a file, where a folder is needed.")
    folder.mkdir(parents=True, exist_ok=True)


def _with_sidecars(paths: list[Path]) -> list[Path]:
    sidecars = [path.with_suffix(end) for path in paths for end in SIDECARS.get(path.suffix.lower(), ())]
    return list(dict.fromkeys([*paths, *sidecars]))


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            done.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(done):
            if not os.path.lexists(source):
                target.replace(source)
        raise
