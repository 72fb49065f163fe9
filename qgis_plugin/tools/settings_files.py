"""settings.toml in QGIS: a run takes one, and writes one beside its result, for the command to repeat it."""

import json
import zlib
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import shapely
from qgis.core import QgsProcessingParameterFile

from levelset_geo.hosting import (
    SECTIONS,
    SETTINGS_FILE,
    Listed,
    Tracking,
    read_exclusions,
    read_settings,
    settings_text,
    staging,
    write_csv,
    write_exclusions,
)

from ..layers.crs import qgis_crs
from ..layers.recipe import Recipe
from ..layers.saved_study import write_package
from ..layers.writing import Features
from ..resources import tr
from .base import Tool
from .run import Run

CHECKSUMS = "# So that QGIS can tell if you have edited these files: "
PHASE_COLUMNS = ("id", "kind", "phase", "start", "end")


def declare_settings(tool: Tool, *, advanced: bool = True) -> None:
    kinds = tr("Settings (*.toml)")
    tool.add(
        QgsProcessingParameterFile(
            "SETTINGS", tr("Settings of an earlier run"), optional=True, fileFilter=kinds
        ),
        tr("A settings.toml from QGIS, Python or the command. What you give here replaces what it says."),
        advanced,
    )


def settings_in(run: Run, *sections: str) -> dict[str, Any]:
    """The options of those sections of the settings file, if one is given."""
    saved = read_settings(run.text("SETTINGS")) if run.has("SETTINGS") else {}
    return {name: value for name, value in saved.items() if any(name in SECTIONS[each] for each in sections)}


def write_settings(run: Run, result: Path, recipe: Recipe, tracking: Tracking) -> None:
    """Write the settings, and the tables and polygons that they need, under the name of the result."""
    folder = result.absolute().parent
    scratch = run.staged.enter_context(staging(folder, overwrite=True))
    settings = f"{result.stem}.{SETTINGS_FILE}"

    def store(option: str, value: Any) -> Path | None:
        name = f"{result.stem}.{option}.{'gpkg' if isinstance(value, shapely.Geometry) else 'csv'}"
        if option == "exclusions":
            write_exclusions(value, scratch / name)
        elif option == "animals":
            write_csv([{"id": id, **row} for id, row in value.items()], scratch / name)
        elif option == "phases":
            rows = [Listed(*each) for each in value]
            write_csv([row._asdict() | {"phase": row.name} for row in rows], scratch / name, PHASE_COLUMNS)
        elif isinstance(value, shapely.Geometry):
            write_package(scratch / name, {option: polygon_layer(option, value, tracking)}, scratch / name)
        else:
            return None
        return folder / name

    options = recipe.imported | recipe.options | recipe.files
    if spans := [span for each in recipe.struck for span in each.spans]:
        earlier = options.get("exclusions")
        options["exclusions"] = (*(read_exclusions(earlier) if earlier else ()), *spans)
    if any(not each.spans for each in recipe.struck):
        warning = tr("Some exclusions are not in {}, since no animal and time name their fixes.")
        run.feedback.pushWarning(warning.format(settings))
    text = settings_text(options, folder, found=tracking.account.sources, store=store)
    sums = {path.name: zlib.crc32(path.read_bytes()) for path in sorted(scratch.iterdir())}
    sums[settings] = zlib.crc32(text.encode())
    (scratch / settings).write_bytes(f"{text}{CHECKSUMS}{json.dumps(sums)}\n".encode())
    _keep_edited(run, folder / settings, scratch)


def polygon_layer(name: str, polygon: Any, tracking: Tracking, style: str = "") -> Features:
    whole = shapely.multipolygons([shapely.get_parts(polygon)])
    return Features(pd.DataFrame({"name": [name]}), style, "polygons", whole, qgis_crs(tracking.crs))


def _keep_edited(run: Run, settings: Path, scratch: Path) -> None:
    """A file that would be replaced, and is not as we wrote it, is kept under another name."""
    text, _, footer = (settings.read_bytes() if settings.is_file() else b"").partition(CHECKSUMS.encode())
    try:
        sums = json.loads(footer)
    except ValueError:
        sums = {}
    for old in [settings.with_name(new.name) for new in scratch.iterdir()]:
        if old.is_file() and sums.get(old.name) != zlib.crc32(text if old == settings else old.read_bytes()):
            copies = (old.with_stem(f"{old.stem} (yours, {number})") for number in count(1))
            kept = next(path for path in copies if not path.exists())
            (scratch / kept.name).write_bytes(old.read_bytes())
            run.feedback.pushWarning(tr("You have edited {}. It is kept as {}.").format(old.name, kept.name))
