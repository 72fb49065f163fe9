"""The tool that saves a whole study in one GeoPackage."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from qgis.core import QgsProcessingParameterBoolean, QgsProcessingParameterFileDestination

from levelset_geo.hosting import (
    ANALYSES,
    OutputError,
    Reason,
    Tracking,
    asked_for,
    checkpoint,
    qml,
    require_free,
    staging,
    styles,
)

from ..layers import results
from ..layers.loading import Presentation
from ..layers.saved_study import RECORD, SavedStudy, replace_contents, table_of, write_package
from ..layers.writing import Features
from ..resources import tr
from .base import ToolInfo
from .fixes_tool import LAYER_OPTIONS
from .inputs import joined, layers_of
from .ranges import EVERY_CITATION, TAGS
from .run import Run, layers_in
from .settings_files import polygon_layer, write_settings
from .study import EstimatedStudy, StudyTool

ON_THE_MAP = ("changes", "ranges", "fixes", "tracks", "support", "exclude")  # from the top down
OUR_LAYERS = {*ON_THE_MAP, "left_out", "account", "exclusions", *ANALYSES, RECORD}


class SaveStudy(StudyTool):
    about = ToolInfo(
        "savestudy",
        tr("Save a study"),
        "start",
        tr(
            "Estimates the ranges, and saves them in one GeoPackage with the fixes, tracks, tables, settings "
            "and styles."
        ),
        tr(
            "To keep a study or hand it on. Overlap, habitat, the report and the other analyses can start "
            "from it."
        ),
        f"{tr('geopackage,archive,export')},{TAGS}",
        EVERY_CITATION,
    )

    def declare(self) -> None:
        self.declare_fixes(optional=True)
        self.declare_options_of_study()
        self.declare_saved_study()
        self.inherited = frozenset({"STUDY"})  # the panel opens a study, and shows its settings
        self.add(
            QgsProcessingParameterFileDestination("OUTPUT", tr("Study"), tr("GeoPackage (*.gpkg)")),
            tr("It holds every fix, so share it as you would the fixes."),
        )
        self.add(
            QgsProcessingParameterBoolean("OPEN", tr("Open the study's layers"), True),
            tr("They come in a group of the file's name."),
        )

    def destination(self, run: Run) -> Path:
        return Path(run.get(self.parameterAsFileOutput, "OUTPUT"))

    def prepare_run(self, run: Run) -> None:
        super().prepare_run(run)
        run.unstaged.add("OUTPUT")
        run.prepared["path"] = self.destination(run)
        fixes = run.prepared["fixes"]
        is_same = fixes.study and fixes.study.path.resolve() == run.prepared["path"].resolve()
        if is_same and fixes.source.featureCount() < fixes.study.source("fixes").featureCount():
            advice = tr("The study's fixes are filtered or selected, and the rest would be lost.")
            raise OutputError(f"{advice} {tr('Clear the filter, or choose another name.')}")
        in_project = layers_of(run.context.project(), run.prepared["path"])
        run.prepared["open"] = {table_of(layer) or "ranges": layer.source() for layer in in_project}
        for layer in (layer for layer in in_project if layer.isEditable()):
            raise OutputError(tr("Stop editing the layer {} first.").format(layer.name()))

    def perform(self, run: Run) -> None:
        require_own_file(run.prepared["path"])
        self.save(run, self.estimate(run, 0.7), {})

    def save(self, run: Run, found: EstimatedStudy, more: dict[str, Features]) -> None:
        """Write the study with `more` layers. One that is there already is filled anew, as it may be open."""
        path, study, tracking = run.prepared["path"], found.study, found.tracking
        layers = _layers(found, run.prepared["fixes"].study, path) | more
        write_settings(run, path, found.recipe, tracking)
        scratch = run.staged.enter_context(staging(path.parent, overwrite=True)) / path.name
        write_package(scratch, layers, path)
        if RECORD in layers_in(path):
            checkpoint()
            replace_contents(path, scratch)
            scratch.unlink()
        run.results["OUTPUT"] = str(path)
        first = Presentation(
            warning=results.doubts_message(study), view=results.view_of(tracking.usable, tracking.crs)
        )
        is_open = run.prepared["open"]
        new = ON_THE_MAP if not is_open else ("changes", "ranges")  # what the user has removed stays away
        for name, features in layers.items() if run.flag("OPEN") and run.context.project() else ():
            if name in is_open or name in new:
                style = qml.saved_user_style(path, name) or features.style
                arrival = (
                    replace(first, style=style) if name == "ranges" else Presentation(style, name != "tracks")
                )
                source, place = is_open.get(name, f"{path}|layername={name}"), [*ON_THE_MAP, name].index(name)
                run.load(source, name.capitalize(), path.stem, arrival, place=-place)


def require_own_file(path: Path) -> None:
    if path.suffix.lower() != ".gpkg":
        raise OutputError(tr("A study's name ends in .gpkg; got {}.").format(path.name))
    there = layers_in(path)
    if others := there - OUR_LAYERS if RECORD in there else there:
        message = tr("{} holds other layers, which would be lost: {}. Choose another name.")
        raise OutputError(message.format(path, ", ".join(sorted(others))))
    if RECORD not in there:
        require_free([path], True)


def _layers(found: EstimatedStudy, earlier: SavedStudy | None, path: Path) -> dict[str, Features]:
    study, tracking, recipe = found.study, found.tracking, found.recipe
    layers = {"ranges": results.ranges(study), "fixes": results.used(tracking)}
    if tracking.usable.timed.any() and not tracking.fixes.pooled:
        layers["tracks"] = results.tracks(tracking.usable, tracking.crs)
    for name, polygon in recipe.polygons.items():
        layers[name] = polygon_layer(name, polygon, tracking, styles.land_style())
    layers |= {"left_out": _left_out(tracking, earlier), "account": results.account(study.account)}
    if spans := [span for each in recipe.struck for span in each.spans]:
        layers["exclusions"] = Features(pd.DataFrame(spans))
    for analysis in (ANALYSES[name] for name in asked_for({}, study)):
        layers[analysis.name] = results.analysis_table(study, analysis, analysis.rows(study))
    # The saved fixes have their own id and time, and are clean.
    reading = {each.name: recipe.reading[each.name] for each in LAYER_OPTIONS if each.name in recipe.reading}
    saved = SavedStudy(
        path.absolute(), replace(recipe, reading=reading), tracking.fixes.pooled, tracking.account
    )
    return layers | {RECORD: saved.record()}


def _left_out(tracking: Tracking, earlier: SavedStudy | None) -> Features:
    """With the rows that an `earlier` save left out."""
    now = results.left_out(tracking)
    if earlier is None or not len((before := earlier.left_out(excluded=False))[1]):
        return now
    frame, xy = joined(before, (now.frame, tracking.fixes.xy[tracking.reasons != Reason.USED]))
    return results.left_out_rows(frame.drop(columns="fid").reset_index(drop=True), xy, tracking.crs)
