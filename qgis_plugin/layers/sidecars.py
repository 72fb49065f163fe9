"""The settings.toml and tables that lie beside a result. The user may edit them, and then they count."""

import json
import zlib
from dataclasses import replace
from pathlib import Path

from levelset_geo.hosting import SECTIONS, SETTINGS_FILE, read_exclusions, read_settings

from .recipe import Recipe, Struck

EXCLUSIONS_FILE = "exclusions.csv"
CHECKSUMS = b"# So that QGIS can tell if you have edited these files: "


def sidecar(result: Path, name: str) -> Path:
    return result.with_name(f"{result.stem}.{name}")


def with_checksums(settings: Path, text: str) -> bytes:
    """The content of a settings file, which vouches for itself and for the other files in its folder."""
    sums = {path.name: zlib.crc32(path.read_bytes()) for path in sorted(settings.parent.iterdir())}
    sums[settings.name] = zlib.crc32(text.encode())
    return text.encode() + CHECKSUMS + f"{json.dumps(sums)}\n".encode()


def is_edited(result: Path, path: Path) -> bool:
    """Whether a file is there, and is not as it was written with the result."""
    settings = sidecar(result, SETTINGS_FILE)
    text, _, footer = (settings.read_bytes() if settings.is_file() else b"").partition(CHECKSUMS)
    try:
        sums = json.loads(footer)
    except ValueError:
        sums = {}
    return path.is_file() and sums.get(path.name) != zlib.crc32(
        text if path == settings else path.read_bytes()
    )


def edited_content(study: Path) -> bytes:
    """The content of those files beside a study that the user has changed."""
    paths = (sidecar(study, name) for name in (EXCLUSIONS_FILE, SETTINGS_FILE))
    return b"".join(path.read_bytes() for path in paths if is_edited(study, path))


def with_edits(study: Path, recipe: Recipe) -> Recipe:
    """A saved study's recipe, as the user has changed it in the files beside the study."""
    if is_edited(study, table := sidecar(study, EXCLUSIONS_FILE)):
        listed = dict.fromkeys(read_exclusions(table))
        whole = [each for each in recipe.struck if all(span in listed for span in each.spans)]
        known = {span for each in whole for span in each.spans}
        added = (Struck(span.reason, (span,)) for span in listed if span not in known)
        recipe = replace(recipe, struck=(*whole, *added))
    if is_edited(study, settings := sidecar(study, SETTINGS_FILE)):
        saved = read_settings(settings)
        if isinstance(named := saved.get("exclusions"), str) and Path(named).resolve() == table.resolve():
            del saved["exclusions"]
        options, imported = (
            {name: value for name, value in saved.items() if name in {**SECTIONS[one], **SECTIONS[other]}}
            for one, other in (("study", "parameters"), ("reading", "cleaning"))
        )
        recipe = replace(recipe, options=options, imported=imported, files={})
    return recipe
