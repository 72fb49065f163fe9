"""The tools that give fixes: import, cleaning, track lines and the example."""

from dataclasses import replace
from pathlib import Path

import shapely
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingParameterBoolean,
)

from levelset_geo.hosting import (
    CLEANING,
    EXAMPLE,
    READING,
    InputError,
    Named,
    example,
    require_free,
    review,
    stage,
    styles,
)

from ..layers import results
from ..layers.crs import describe_crs
from ..layers.loading import Presentation
from ..layers.writing import Features
from ..resources import tr
from . import parameters
from .base import Tool, ToolInfo
from .fixes_tool import FixesTool, require_usable
from .run import Run
from .settings_files import declare_settings
from .tracking_files import declare_files, import_options, read_files, tracking_files

CLEANING_TAGS = tr("clean,outlier,filter,error,spike,speed,dop,thin,deployment,mortality,stopped")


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
        declare_files(self, "INPUT", tr("Tracking files"))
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
        declare_settings(self)
        self.declare_cleaned()

    def prepare_run(self, run: Run) -> None:
        """Its input is files."""

    def perform(self, run: Run) -> None:
        options = import_options(run)
        with stage(0.5):
            tracking = read_files(run, tracking_files(run, "INPUT"), options)
        require_free(map(Path, run.results.values()), True, tracking.account.files)
        self.write_cleaned(run, require_usable(run, tracking), options)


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
        read = self.read(run, 0.5, **{option.name: parameters.given(run, option) for option in CLEANING})
        suspect = review.suspect_kinds(read.tracking.usable, read.tracking.crs)
        self.write_cleaned(run, read.tracking, read.recipe.imported, suspect=suspect)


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
        tracking = self.read(run, 0.5).tracking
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
