"""settings.toml: the options of a study, for the library, the command and QGIS. See docs/repeating.md.

In memory, settings are one flat mapping from the options' names to their values, with absolute paths. The
file's sections and comments are only for its reader. This module imports nothing heavy.
"""

import functools
import inspect
import json
import os
import re
import textwrap
import tomllib
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta, tzinfo
from numbers import Real
from pathlib import Path
from typing import Any, cast

from .. import __version__
from ..errors import InputError, Named, did_you_mean, printable
from ..habitat_layers import as_layers
from ..methods import DEFAULT_METHOD, SUPPORT
from ..options import CLEANING, DEFAULT_LEVELS, OUTPUT, READING, Function, Option
from ..request import METHOD_PARAMETERS
from ..study.analyses import switches
from ..study.settings import STUDY, is_number

SETTINGS_FILE = "settings.toml"
VERSION = 1
MOST_BYTES = 2**22
WIDTH = 100  # of a comment

SECTIONS: dict[str, Mapping[str, Option]] = {
    "reading": {option.name: option for option in READING},
    "cleaning": {option.name: option for option in CLEANING},
    "study": STUDY,
    "parameters": METHOD_PARAMETERS,
    "analyses": switches(),
    "output": {option.name: option for option in OUTPUT if option.name != "overwrite"},
}
SAVED_OPTIONS = {name: option for section in SECTIONS.values() for name, option in section.items()}
FILE_KINDS = ("file", "polygon", "classes", "surface", "area")
LAYER_KINDS = ("layer", "layers")
NUMBER_KINDS = ("integer", "number", "numbers", "levels")

# Writes an option's table or layer that is only in memory, and returns its path, or None if it cannot.
Store = Callable[[str, Any], Path | None]


@dataclass(frozen=True)
class Unsaved:
    """Stands for a value that no file held, such as an array. It must be given again."""


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The options in a settings file, or in that of a folder of results. `merge_settings` comes next."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(Named("settings"), f" is the path of a {SETTINGS_FILE}; got {type(path).__name__}.")
    file = settings_path(path)
    try:
        with file.open("rb") as opened:
            content = opened.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the settings {file}: {error.strerror}.") from error
    if len(content) > MOST_BYTES:
        raise InputError(f"{file.name} is larger than the limit of {MOST_BYTES >> 20} MB for settings.")
    try:
        return _options_in(tomllib.loads(content.decode("utf-8-sig")), file.parent.resolve())
    except UnicodeDecodeError:
        raise InputError(f"{file.name} is not text in UTF-8. Save it with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        advice = 'Put text in quotes, as in by = "season", and write paths with forward slashes.'
        raise InputError(f"{file.name} cannot be read as settings: {error}. {advice}") from None
    except InputError as error:
        raise InputError(f"{file.name}: ", *error.parts) from None


def settings_path(path: str | os.PathLike[str]) -> Path:
    """The file that is meant by a file or a folder."""
    name = os.path.expanduser(path)  # noqa: PTH111 (it never raises)
    return Path(name, SETTINGS_FILE) if os.path.isdir(name) else Path(name)  # noqa: PTH112


def merge_settings(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """What is given wins, and None undoes a saved option. Another method drops the saved one's parameters."""
    dropped = set()
    if "method" in given and str(given["method"] or DEFAULT_METHOD).lower() != saved.get(
        "method", DEFAULT_METHOD
    ):
        dropped |= METHOD_PARAMETERS.keys() - {SUPPORT.name}
    if given.get("levels") is not None:
        dropped.add("thresholds")
    merged = {**{name: value for name, value in saved.items() if name not in dropped}, **given}
    for name in (name for name, value in merged.items() if isinstance(value, Unsaved)):
        raise InputError(
            "The settings do not hold ",
            Named(name),
            ", which came from no file. Give it again beside them, or take it off their list not_saved.",
        )
    return {name: value for name, value in merged.items() if value is not None}


def taking_settings(
    saved_for: Callable[[dict[str, Any]], Mapping[str, Any]],
) -> Callable[[Function], Function]:
    """Have a function take saved options for the keywords that a call leaves out.

    `saved_for` finds those options from the call's arguments, by name.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        rest = [name for name, each in signature.parameters.items() if each.kind == each.VAR_KEYWORD]

        @functools.wraps(function)
        def merging(*arguments: Any, **keywords: Any) -> Any:
            given = dict(signature.bind(*arguments, **keywords).arguments)
            given |= given.pop(rest[0], {}) if rest else {}
            saved = saved_for(given)
            return function(**merge_settings(saved, given)) if saved else function(*arguments, **keywords)

        return cast(Function, merging)

    return decorate


def settings_among(path: str | os.PathLike[str] | None, names: Container[str]) -> dict[str, Any]:
    """The options of these names in a settings file, if one is given."""
    saved = {} if path is None else read_settings(path)
    return {name: value for name, value in saved.items() if name in names}


def with_absolute_paths(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a value, as they will still be understood from another working folder."""

    def lasting(name: str, value: Any) -> Any:
        is_file = isinstance(value, str | os.PathLike) and _takes_file(SAVED_OPTIONS[name], value)
        return Path(os.path.expanduser(value)).absolute() if is_file else value  # noqa: PTH111

    return {name: lasting(name, value) for name, value in options.items() if value is not None}


def settings_text(
    options: Mapping[str, Any], folder: Path, *, found: Iterable[str] = (), store: Store | None = None
) -> str:
    """The text of a settings file that will lie in `folder`. `found` says which columns were read.

    Options at their defaults are left out, but for the method and levels, which a release may change.
    """
    options = {name: value for name, value in options.items() if value is not None}
    stated = {"method": DEFAULT_METHOD, "levels": DEFAULT_LEVELS}
    if "thresholds" in options:  # they take the place of the levels
        del stated["levels"]
        options.pop("levels", None)
    options = stated | options
    lines, unsaved = [], []
    for title, section in SECTIONS.items():
        lines += [
            "",
            f"[{title}]",
            *(line for each in found if title == "reading" for line in _comment(each)),
        ]
        unset = []
        for name, option in section.items():
            try:
                value = _plain(option, options[name], folder, store) if name in options else None
            except TypeError:
                unsaved.append(name)
                continue
            if value in (None, []) or (name not in stated and _is_default(option, value)):
                unset.append(name)
            else:
                lines += [*_comment(option.label), f"{name} = {_toml(value)}"]
        lines += _comment(f"Not set: {', '.join(unset)}.") if unset and title != "parameters" else []
    head = [
        "# The settings of a levelset-geo study. You may edit them. To repeat it on other fixes:",
        f"#   levelset-geo estimate FIXES --settings {SETTINGS_FILE} -o FOLDER",
        "# Paths start from this file's folder. What is not set takes its default, or is estimated.",
        f"version = {VERSION}",
        f"saved_by = {_toml(__version__)}",
    ]
    if unsaved:
        head += ["# These came from no file, and must be given again.", f"not_saved = {_toml(unsaved)}"]
    return "\n".join([*head, *lines, ""])


def _options_in(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    version, _ = document.pop("version", VERSION), document.pop("saved_by", None)
    if type(version) is not int or version < 1:
        raise InputError(f"version is that of the file's format, such as {VERSION}; got {version!r}.")
    if version > VERSION:
        raise InputError("A newer levelset-geo wrote these settings. Upgrade to read them.")
    unsaved = document.pop("not_saved", [])
    options: dict[str, Any] = {}
    for title, entry in document.items():
        is_section = isinstance(entry, dict) and (title in SECTIONS or title not in SAVED_OPTIONS)
        for written, value in entry.items() if is_section else [(title, entry)]:
            if (name := written.lower().replace("-", "_")) not in SAVED_OPTIONS:
                raise InputError(f"There is no setting {written!r}.{did_you_mean(name, SAVED_OPTIONS)}")
            if name in options:
                raise InputError(f"{name} is set twice. Keep one.")
            options[name] = _checked(SAVED_OPTIONS[name], value, folder)
    names = map(str, unsaved if isinstance(unsaved, list) else [unsaved])
    return {name: Unsaved() for name in names if name in SAVED_OPTIONS} | options


def _is_default(option: Option, value: Any) -> bool:
    """Methods share the names of parameters, but not always their defaults, so those are all written."""
    default = False if option.kind == "flag" and not (option.negatable or option.default) else option.default
    return value == default and option.name not in METHOD_PARAMETERS


def _takes_file(option: Option, value: Any) -> bool:
    return option.kind in FILE_KINDS and not (option.kind == "surface" and is_number(value))


def _checked(option: Option, value: Any, folder: Path) -> Any:
    def located(name: Any) -> str:
        if not isinstance(name, str) or not name:
            raise InputError(f"{option.name} must be the name of a file, in quotes; got {name!r}.")
        return os.path.normpath(folder / os.path.expanduser(name.replace("\\", "/")))  # noqa: PTH111

    if _takes_file(option, value):
        return located(value)
    if option.kind in LAYER_KINDS:
        return _layers_as_text(option, value, located)
    if option.name in METHOD_PARAMETERS:
        return value  # the method checks its own
    if option.kind == "text" and not isinstance(value, list | dict | date):
        return str(value)
    return option.checked(value)


def _plain(option: Option, value: Any, folder: Path, store: Store | None) -> Any:
    """The value as TOML's own types. Raises TypeError if it has no such form."""

    def relative(source: Any) -> str:
        path = source if isinstance(source, str | os.PathLike) else store and store(option.name, source)
        if not path:
            raise TypeError(option.name)
        path = Path(os.path.expanduser(path))  # noqa: PTH111
        path = path.parent.resolve() / path.name
        with suppress(ValueError):  # no path leads from one of Windows' drives to another
            path = Path(os.path.relpath(path, folder.resolve()))
        return path.as_posix()

    if _takes_file(option, value):
        return relative(value)
    if option.kind in LAYER_KINDS:
        return _layers_as_text(option, value, relative)
    if option.kind == "crs":
        return str(getattr(value, "definition", value))
    if option.kind == "column" and not isinstance(value, str | Real):
        raise TypeError(option.name)  # a value for each fix
    if option.kind in NUMBER_KINDS:
        with suppress(InputError):  # the command gives text. Methods differ in the words that they take
            value = option.checked(value)
    return _simple(value)


def _layers_as_text(option: Option, given: Any, path_of: Callable[[Any], str]) -> str | list[str]:
    """The text of each habitat layer, with other paths for its map and its table of names."""
    texts = [
        str(
            replace(
                each, source=path_of(each.source), names=None if each.names is None else path_of(each.names)
            )
        )
        for each in ([] if isinstance(given, list | tuple) and not given else as_layers(given))
    ]
    return texts[0] if option.kind == "layer" and len(texts) == 1 else texts


def _simple(value: Any) -> Any:
    if isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        return int(float(value)) if float(value).is_integer() and abs(float(value)) < 2**53 else float(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    if isinstance(value, tzinfo):
        return str(value)
    if hasattr(value, "items"):
        pairs = ((name, each) for name, each in value.items() if each is not None)
        return {str(_simple(name)): _simple(each) for name, each in pairs}
    if hasattr(value, "tolist"):
        return _simple(value.tolist())
    return list(map(_simple, value))


def _toml(value: Any) -> str:
    """QGIS carries no writer of TOML, whose strings, numbers and flags are written as in JSON.

    >>> print(_toml({"F 1": [11.5, 46], "b": True}))
    { "F 1" = [11.5, 46], "b" = true }
    """
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_toml(name)} = {_toml(each)}' for name, each in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, float):
        return repr(value)
    return re.sub("[\x7f\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))


def _comment(words: str) -> list[str]:
    return textwrap.wrap(printable(words), WIDTH, initial_indent="# ", subsequent_indent="# ")
