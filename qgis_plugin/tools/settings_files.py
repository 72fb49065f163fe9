"""settings.toml in QGIS: a run takes one, and writes one beside its result, for the command to repeat it."""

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
from ..layers.sidecars import EXCLUSIONS_FILE, is_edited, sidecar, with_checksums
from ..layers.writing import Features
from ..resources import tr
from .base import Tool
from .run import Run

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


def warn_of_unused_settings(run: Run) -> None:
    """A file from Python or the command may ask for analyses and outputs, which here are tools and boxes."""
    asked = settings_in(run, "analyses", "output")
    usual = {"fixes": True}  # which the command always writes
    if unused := [name for name, value in asked.items() if value != usual.get(name)]:
        warning = tr(
            "QGIS does not take analyses or output from a settings file, so these had no effect: {}. "
            "For an analysis, run its tool under 'Study the ranges', and fill in its boxes."
        )
        run.feedback.pushWarning(warning.format(", ".join(unused)))


def write_settings(run: Run, result: Path, recipe: Recipe, tracking: Tracking) -> None:
    """Write the settings, and the tables and polygons that they need, under the name of the result."""
    folder = result.absolute().parent
    scratch = run.staged.enter_context(staging(folder, overwrite=True))
    settings = sidecar(result, SETTINGS_FILE).name

    def store(option: str, value: Any) -> Path | None:
        name = sidecar(result, f"{option}.{'gpkg' if isinstance(value, shapely.Geometry) else 'csv'}").name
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
        options["exclusions"] = tuple(dict.fromkeys([*(read_exclusions(earlier) if earlier else ()), *spans]))
    elif "exclusions" not in options and sidecar(result, EXCLUSIONS_FILE).exists():
        options["exclusions"] = ()  # the earlier table must not stay
    if any(not each.spans for each in recipe.struck):
        warning = tr("Some exclusions are not in {}, since no animal and time name their fixes.")
        run.feedback.pushWarning(warning.format(settings))
    text = settings_text(options, folder, found=tracking.account.sources, store=store)
    (scratch / settings).write_bytes(with_checksums(scratch / settings, text))
    _keep_edited(run, result, scratch)


def polygon_layer(name: str, polygon: Any, tracking: Tracking, style: str = "") -> Features:
    whole = shapely.multipolygons([shapely.get_parts(polygon)])
    return Features(pd.DataFrame({"name": [name]}), style, "polygons", whole, qgis_crs(tracking.crs))


def _keep_edited(run: Run, result: Path, scratch: Path) -> None:
    """A file that would be replaced, and is not as we wrote it, is kept under another name."""
    for old in [result.with_name(new.name) for new in scratch.iterdir()]:
        if is_edited(result, old):
            copies = (old.with_stem(f"{old.stem} (yours, {number})") for number in count(1))
            kept = next(path for path in copies if not path.exists())
            (scratch / kept.name).write_bytes(old.read_bytes())
            run.feedback.pushWarning(tr("You have edited {}. It is kept as {}.").format(old.name, kept.name))
