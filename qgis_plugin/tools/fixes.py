"""The tools that give fixes, and what all that read a layer of them share."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import shapely
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterString,
    QgsRectangle,
)

from levelset_geo.hosting import (
    CLEANING,
    EXAMPLE,
    METRES,
    READING,
    Answer,
    InputError,
    Named,
    Note,
    Tracking,
    example,
    read_tracking,
    require_free,
    review,
    screen_table,
    stage,
    styles,
)

from ..layers import results
from ..layers.crs import WGS84, describe_crs
from ..layers.loading import Presentation
from ..layers.reading import read_points
from ..layers.writing import Features
from ..resources import PROVIDER, tr
from . import parameters
from .base import LAYER_TYPES, Tool, ToolInfo
from .run import Run

FILE_OPTIONS = (
    "crs",
    "id",
    "x",
    "y",
    "time",
    "sheet",
    "encoding",
)  # a layer has settled these, or has fields
LAYER_OPTIONS = [option for option in READING if option.name not in FILE_OPTIONS]
DEGREES = QgsRectangle(-360, -360, 360, 360)  # the library judges the rest, such as swapped axes
CLEANING_TAGS = tr("clean,outlier,filter,error,spike,speed,dop,thin,deployment,mortality,stopped")


def review_of(layer: Any) -> str:
    """The keys of the layer's fixes that were excluded in the panel, which the project keeps."""
    return layer.project().readEntry(PROVIDER, f"left_out_{layer.id()}")[0] if layer.project() else ""


def keep_review(layer: Any, keys: str) -> None:
    layer.project().writeEntry(PROVIDER, f"left_out_{layer.id()}", keys)


class FixesTool(Tool):
    """A tool that begins with a layer of fixes."""

    warns_at_end = False  # whether the notes on the rows wait for those on the ranges

    def declare_fixes(self, *, optional: bool = False) -> None:
        self.add(
            QgsProcessingParameterFeatureSource(
                "INPUT", tr("GPS fixes"), [LAYER_TYPES["points"]], None, optional
            ),
            tr("Any point layer, in any CRS. Longitude and latitude are fine."),
        )
        self.add(
            parameters.field("ID_FIELD", tr("Field that names the animal")),
            tr("If you leave it empty, a field such as animal_id or collar is used. The log says which."),
        )
        self.add(
            parameters.field("TIME_FIELD", tr("Field with the date and time")),
            tr("If you leave it empty, it is found by its name, even where date and time are two fields."),
        )

    def declare_reading(self) -> None:
        self.add(
            QgsProcessingParameterBoolean("ONE_ANIMAL", tr("All fixes are of one animal"), False),
            tr("No field is then used to tell animals apart."),
            advanced=True,
        )
        self.add(
            parameters.field("CLOCK_FIELD", tr("Field with the clock time")),
            tr("Use this if the field that you chose for the date and time holds only the date."),
            advanced=True,
        )
        for option in LAYER_OPTIONS:
            parameters.declare(self, option, advanced=True)
        self.add(
            QgsProcessingParameterBoolean("LOCAL", tr("A layer without a CRS is in metres"), False),
            tr("For a local grid, such as that of an enclosure."),
            advanced=True,
        )
        self.add(
            QgsProcessingParameterString("LEAVE_OUT", tr("Fixes excluded in the review"), None, True, True),
            tr("The panel fills this in. By default, the layer's own review applies. 'none' uses every fix."),
            advanced=True,
        )

    def parameters_for(self, answer: Answer) -> dict[str, Any]:
        if self.parameterDefinition("ID_FIELD") is None or "repair" in answer.options:  # named as the options
            return super().parameters_for(answer)
        if animal := answer.options.get("id"):
            return {"file": {"ONE_ANIMAL": True}, "none": {"POOL": True}}.get(animal, {"ID_FIELD": animal})
        fields = answer.options["time"].split(",") if "time" in answer.options else []
        return dict(zip(("TIME_FIELD", "CLOCK_FIELD"), fields, strict=False)) if len(fields) < 3 else {}

    def prepare_run(self, run: Run) -> None:
        if (layer := run.layer("INPUT")) is not None:
            run.prepared["reviewed"] = review_of(layer)
            run.prepared["text"] = layer.source() if layer.providerType() == "delimitedtext" else ""

    def screened(self, run: Run, source: Any, **options: Any) -> tuple[Tracking, Any]:
        """Every row of a layer with what became of it, and the id of each row's feature."""
        crs = source.sourceCrs()
        if not crs.isValid() and not run.flag("LOCAL") and not options.get("screened"):
            if not source.sourceExtent().isNull() and not DEGREES.contains(source.sourceExtent()):
                advice = tr(
                    "The layer has no CRS, and its coordinates are not degrees. Set its CRS, or tick "
                )
                raise InputError(advice, Named("local"), ".")
            crs = QgsCoordinateReferenceSystem(WGS84)
        frame, xy = read_points(source, run.prepared.get("text", ""))
        time, clock = run.text("TIME_FIELD") or None, run.text("CLOCK_FIELD")
        chosen = {
            "id": "file" if run.flag("ONE_ANIMAL") else run.text("ID_FIELD") or None,
            "time": [time, clock] if time and clock else time,
        }
        options = chosen | {option.name: parameters.given(run, option) for option in LAYER_OPTIONS} | options
        crs = describe_crs(crs, run.context.transformContext())
        return screen_table(frame, xy, crs, name=source.sourceName(), **options), frame.index.to_numpy()

    def read(self, run: Run, share: float, source: Any = None, **options: Any) -> Tracking:
        """The layer's fixes, as a `share` of the progress. The notes on them go to the log."""
        keys = set((run.text("LEAVE_OUT") or run.prepared.get("reviewed", "")).split()) - {"none"}
        with stage(share):
            excluded = partial(review.among_keys, keys) if keys else None
            tracking, _ = self.screened(run, source or run.source("INPUT"), excluded=excluded, **options)
        if keys and (lost := keys - set(review.fix_keys(tracking.fixes))):
            warning = tr(
                "{} of the fixes that were excluded in the review are not among these, or have changed."
            )
            run.warn(Note.of("review", warning.format(len(lost))))
        if not (tracking.id_column or options.get("id") or run.flag("ONE_ANIMAL")):
            run.caveat = tr("All {:,} fixes were taken to be of one animal, as no field names any.")
            run.caveat = run.caveat.format(tracking.account.used)
            run.feedback.pushWarning(run.caveat)
        return _checked(run, tracking, warn=not self.warns_at_end)

    def declare_cleaned(self) -> None:
        self.add_layer(
            "OUTPUT", tr("Fixes"), "points", tr("With the fields id and time (UTC), and their own.")
        )
        account = tr("For each animal, the rows read, left out for each reason, and used.")
        self.add_layer("ACCOUNT", tr("Account of the rows"), "", account, optional=True)
        self.add_layer(
            "LEFT_OUT", tr("Rows left out"), "points", tr("Each with its reason."), optional=True, made=False
        )

    def write_cleaned(self, run: Run, tracking: Tracking, **first: Any) -> None:
        run.log_account(tracking.account)
        run.write("ACCOUNT", results.account(tracking.account))
        warning = " ".join(self.words(note) for note in tracking.account.remarks if note.animals)
        arrival = Presentation(view=results.view_of(tracking.usable, tracking.crs), warning=warning)
        with stage(0.9):
            run.write("OUTPUT", results.used(tracking, **first), arrival)
        if run.has("LEFT_OUT"):
            run.write("LEFT_OUT", results.left_out(tracking))


def _checked(run: Run, tracking: Tracking, *, warn: bool = True) -> Tracking:
    for note in tracking.account.remarks if warn or not tracking.account.used else ():
        run.warn(note)
    if not tracking.account.used:
        raise InputError(tr("There are no usable fixes: {}").format(tracking.account.summary))
    return tracking


class ImportFixes(FixesTool):
    about = ToolInfo(
        "importfixes",
        tr("Import tracking files"),
        "start",
        tr(
            "Reads files from Movebank, collars and loggers as they come, finds the animal, time and "
            "position, and accounts for every row. It can also clean the fixes."
        ),
        tr(
            "When your fixes are not yet a layer. The log says which columns were used. Cite the owners of "
            "the data."
        ),
        f"{tr('movebank,csv,excel,gpx,argos,load')},{CLEANING_TAGS}",
        page="reading",
    )

    def declare(self) -> None:
        files, folder = Qgis.ProcessingSourceType.File, Qgis.ProcessingFileParameterBehavior.Folder
        self.add(
            QgsProcessingParameterMultipleLayers("INPUT", tr("Tracking files"), files, optional=True),
            tr("Text tables, Excel workbooks or GPX, also in .gz or .zip. Overlapping downloads are merged."),
        )
        self.add(
            QgsProcessingParameterFile("FOLDER", tr("Or a folder of them"), folder, optional=True),
            tr("Every tracking file in it is read."),
        )
        for option in READING:
            if option.kind == "crs":
                help = tr("Only where the file does not say. Longitude and latitude need none.")
                parameters.declare(self, replace(option, help=help))
            else:
                parameters.declare(self, option, advanced=True)
        for option in CLEANING:
            parameters.declare(self, option)
        self.add(
            QgsProcessingParameterBoolean("LOCAL", tr("Coordinates are plain metres"), False),
            tr("For a local grid with no CRS, such as that of an enclosure."),
            advanced=True,
        )
        self.declare_cleaned()

    def prepare_run(self, run: Run) -> None:
        """Its input is files."""

    def perform(self, run: Run) -> None:
        paths = [*run.words(self.parameterAsFileList, "INPUT"), *filter(None, [run.text("FOLDER")])]
        paths = [re.sub(r"^/vsig?zip/", "", path) for path in paths]  # as QGIS's History gives them back
        options = {option.name: parameters.given(run, option) for option in (*READING, *CLEANING)}
        crs = run.get(self.parameterAsCrs, "CRS")
        options["crs"] = METRES if run.flag("LOCAL") else None
        if crs.isValid():
            options["crs"] = describe_crs(crs, run.context.transformContext())
        try:
            with stage(0.5):
                tracking = read_tracking(paths, **options)
        except InputError as error:
            if getattr(error.__cause__, "name", None) != "openpyxl":
                raise
            advice = tr("This QGIS lacks the Python package openpyxl. In Excel, save the sheet as CSV.")
            raise InputError(advice) from None
        require_free(map(Path, run.results.values()), True, tracking.account.files)
        self.write_cleaned(run, _checked(run, tracking))


class CleanFixes(FixesTool):
    about = ToolInfo(
        "cleanfixes",
        tr("Clean fixes"),
        "start",
        tr(
            "Copies a layer of fixes without those that you ask to leave out, and accounts for every row. "
            "The field suspect marks what still needs a look: far, spike or stopped."
        ),
        tr("To clean by rule. To judge fixes one by one, use Review in the panel."),
        CLEANING_TAGS,
        page="reading",
    )

    def declare(self) -> None:
        self.declare_fixes()
        for option in CLEANING:
            parameters.declare(self, option)
        self.declare_reading()
        self.declare_cleaned()

    def perform(self, run: Run) -> None:
        tracking = self.read(run, 0.5, **{option.name: parameters.given(run, option) for option in CLEANING})
        self.write_cleaned(run, tracking, suspect=review.suspect_kinds(tracking.usable, tracking.crs))


class Tracks(FixesTool):
    about = ToolInfo(
        "tracks",
        tr("Track lines"),
        "start",
        tr("Joins each fix to the animal's next, with the step's times, length and speed."),
        tr("To see the order of the fixes, to find errors, or to play a track in the Temporal Controller."),
        tr("path,trajectory,step,line,speed,animation,outlier"),
    )

    def declare(self) -> None:
        self.declare_fixes()
        self.declare_reading()
        self.add_layer("OUTPUT", tr("Tracks"), "lines", tr("A line for each step."))

    def perform(self, run: Run) -> None:
        tracking = self.read(run, 0.5)
        if not tracking.usable.timed.any():
            raise InputError(tr("Tracks need the time of each fix. Choose the "), Named("time"), ".")
        run.log_account(tracking.account)
        arrival = Presentation(view=results.view_of(tracking.usable, tracking.crs))
        run.write("OUTPUT", results.tracks(tracking.usable, tracking.crs), arrival)


class ExampleStudy(Tool):
    about = ToolInfo(
        "examplestudy",
        tr("Load the example study"),
        "start",
        tr("Loads simulated GPS fixes: of residents, a migrating herd, a seabird colony or divers."),
        tr("To try the other tools before you use your own data. The animals are invented: cite nothing."),
        tr("demo,sample,tutorial"),
    )

    def declare(self) -> None:
        parameters.declare(self, EXAMPLE, "EXAMPLE")
        self.add_layer("OUTPUT", tr("Example fixes"), "points", tr("With the fields id and time."))
        land = tr("A support polygon for the residents, or the area to exclude for the colony.")
        self.add_layer("LAND", tr("Example land"), "polygons", land, optional=True)

    def perform(self, run: Run) -> None:
        study = example(parameters.given(run, EXAMPLE, name="EXAMPLE") or EXAMPLE.default)
        crs = QgsCoordinateReferenceSystem.fromEpsgId(study.epsg)
        if study.land:
            land = [{"name": "land", "geometry": shapely.multipolygons(shapely.get_parts(study.land))}]
            run.write("LAND", Features.of_rows(land, {"name": str}, styles.land_style(), "polygons", crs))
        columns = study.fixes.columns
        further = {name: columns.values(name).tolist() for name in columns.names} if columns else {}
        system = describe_crs(crs, run.context.transformContext())
        run.write("OUTPUT", results.points(study.fixes, system, None, "", **further))
        if run.context.willLoadLayerOnCompletion(run.results["OUTPUT"]):
            run.context.layerToLoadOnCompletionDetails(run.results["OUTPUT"]).layerSortKey = 1  # on top
