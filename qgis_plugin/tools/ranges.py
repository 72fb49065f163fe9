"""The tools that draw ranges: the one-click tool, one for each method, and level sets."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingOutputMultipleLayers,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterLayer,
)

from levelset_geo.hosting import (
    ANALYSES,
    CELL_SIZE,
    DEFAULT_METHOD,
    LIKE,
    METHODS,
    OUTPUT_CRS,
    CommonGrid,
    InputError,
    Method,
    Named,
    Note,
    Option,
    Study,
    stage,
)

from ..layers import results
from ..layers.crs import describe_crs, qgis_crs
from ..layers.loading import Presentation
from ..layers.memory import Origin
from ..layers.reading import grid_of
from ..resources import MAIN_TOOL, tr
from . import parameters
from .base import ToolInfo
from .raster_folders import declare_overwrite, write_rasters
from .run import Run
from .settings_files import write_settings
from .study import StudyTool

TAGS = tr("isopleth,utilization distribution,core area,territory,density,heat map,season")
EVERY_CITATION = tuple(f"{method.name}: {method.references[0].full}" for method in METHODS.values())
COMPANION_TABLES = [each for each in ANALYSES.values() if each.comes_with]  # tables that some settings bring
RASTERS = {  # the folder's label, the layers' and the help
    "density": (
        tr("Folder for density rasters"),
        tr("Density rasters"),
        tr("A GeoTIFF for each animal: its utilization distribution, as the share of use per square metre."),
    ),
    "volume": (
        tr("Folder for volume rasters"),
        tr("Volume rasters"),
        tr(
            "A GeoTIFF for each animal, from near 0 in its core to 100 outside. Cells up to 95 are the 95% "
            "range."
        ),
    ),
    "count": (
        tr("Folder for rasters of the number of animals"),
        tr("Numbers of animals"),
        tr("A GeoTIFF for each class: how many animals have each cell in their widest isopleth."),
    ),
}


class RangesTool(StudyTool):
    """A tool whose results are ranges, with their rasters."""

    rasters: tuple[str, ...] = ("density", "volume")

    def declare_ranges(self, title: str, help: str) -> None:
        self.add_layer("OUTPUT", title, "polygons", help)
        for each in COMPANION_TABLES:
            self.add_layer(f"{each.name.upper()}_TABLE", tr(each.title), "", tr(each.help), optional=True)
        parameters.declare(self, OUTPUT_CRS, advanced=True)
        parameters.declare(self, CELL_SIZE, advanced=True)
        like = QgsProcessingParameterRasterLayer("LIKE", tr(LIKE.label), optional=True)
        self.add(like, tr(LIKE.help), advanced=True)
        declare_overwrite(self)
        for kind in self.rasters:
            folder, layers, help = RASTERS[kind]
            self.add(QgsProcessingParameterFolderDestination(kind.upper(), folder, None, True, False), help)
            self.addOutput(QgsProcessingOutputMultipleLayers(f"{kind.upper()}_LAYERS", layers))

    def prepare_run(self, run: Run) -> None:
        super().prepare_run(run)
        if run.has("LIKE") and (layer := run.get(self.parameterAsRasterLayer, "LIKE")) is not None:
            run.prepared["LIKE"] = layer.source(), layer.name(), layer.crs()

    def perform(self, run: Run) -> None:
        folders = {
            kind: Path(run.text(kind.upper())).absolute() for kind in self.rasters if run.has(kind.upper())
        }
        if len(set(folders.values())) < len(folders):
            raise InputError(tr("Give different folders to the different kinds of raster."))
        crs, like = run.output_crs(), _template_grid(run)
        found = self.estimate(run, 0.5 if folders else 0.97)
        study = found.study
        for each in COMPANION_TABLES:
            if run.has(name := f"{each.name.upper()}_TABLE") and getattr(study, each.comes_with):
                run.write(name, results.analysis_table(study, each, each.rows(study)))
        study = self.to_draw(run, study)
        with stage(0.02 if folders else 1):
            fixes = run.prepared["fixes"]
            origin = Origin(fixes.layer, fixes.file, found.tracking.account.used, found.recipe)
            arrival = Presentation(
                warning=results.doubts_message(study),
                properties=origin.as_property(),
                method=study.settings.method * (study is found.study),
            )
            run.write("OUTPUT", results.ranges(study, crs), arrival)
        if "OUTPUT" in run.scratch and study is found.study:
            write_settings(run, Path(run.results["OUTPUT"]), found.recipe, found.tracking)
        if folders:
            size = (size := parameters.given(run, CELL_SIZE)) and CELL_SIZE.checked(size)
            grid = like or (
                CommonGrid.covering(study.ranges, crs, qgis_crs(crs).toWkt(), size) if crs else None
            )
            write_rasters(run, study, folders, cell_size=size, grid=grid)

    def to_draw(self, run: Run, study: Study) -> Study:
        """Write the tool's further outputs, and return the study whose ranges are its result."""
        raise NotImplementedError


class MethodTool(RangesTool):
    def __init__(self, method: Method) -> None:
        super().__init__(method)
        self.method = method
        citations = tuple(reference.full for reference in method.references)
        words = tr(method.title), "methods", tr(method.summary), tr(method.when), f"{method.name},{TAGS}"
        page = "long-run" if method.name == "longrun" else method.name
        self.about = ToolInfo(method.name, *words, citations, f"methods/{page}")

    def declare(self) -> None:
        self.declare_study()
        help = tr("A polygon for each animal and level, with its area and a verdict on the track.")
        method = "" if self.name() == MAIN_TOOL else f" ({self.name()})"  # so that two can be told apart
        self.declare_ranges(tr("Home ranges") + method, help)
        if self.method_options():
            tried = ANALYSES["candidates"]
            self.add_layer("SELECTION", tr(tried.title), "", tr(tried.help), optional=True, made=False)

    def to_draw(self, run: Run, study: Study) -> Study:
        if run.has("SELECTION"):
            run.write(
                "SELECTION",
                results.analysis_table(study, ANALYSES["candidates"], ANALYSES["candidates"].rows(study)),
            )
        return study


def _template_grid(run: Run) -> CommonGrid | None:
    if "LIKE" not in run.prepared:
        return None
    source, name, crs = run.prepared["LIKE"]
    if run.has("CELL_SIZE"):
        raise InputError(tr("Give one of "), Named("like"), tr(" and "), Named("cell_size"), ".")
    return CommonGrid(
        *grid_of(source, name), describe_crs(crs, run.context.transformContext()), crs.toWkt() or None
    )


class HomeRange(MethodTool):
    def __init__(self) -> None:
        super().__init__(METHODS[DEFAULT_METHOD])
        self.entry = ()
        self.about = ToolInfo(
            MAIN_TOOL,
            tr("Home range"),
            "start",
            tr(
                "Draws each animal's core area (50 percent of its use) and home range (95 percent) from its "
                "GPS fixes. The outlines follow shores, fences and holes, and their areas are true in any "
                "CRS."
            ),
            tr("Start here. There is nothing to tune: pick the layer and press Run."),
            TAGS,
            self.about.citations,
        )

    def method_options(self) -> tuple[Option, ...]:
        return ()

    def fixed_options(self, run: Run) -> dict[str, Any]:
        """A settings file may name any method."""
        return {}

    def options(self) -> list[Option]:
        """A newcomer sees only the levels and the periods."""
        return [replace(each, advanced=each.name not in ("levels", "by")) for each in super().options()]


class LevelSet(StudyTool):
    outlines = "thresholds"
    own_options = ("thresholds",)
    about = ToolInfo(
        "levelset",
        tr("Level set at a density"),
        "study",
        tr(
            "Outlines the area where an animal's density of use reaches a threshold. 1e-7 per square metre "
            "is 10 percent of use per km²; the threshold field of a home range shows the scale for your "
            "animals."
        ),
        tr(
            "To hold several animals to one intensity of use. An isopleth holds the same share of each "
            "animal's use, however thinly that is spread."
        ),
        tr("threshold,contour,hotspot,density"),
        EVERY_CITATION,
    )

    def declare(self) -> None:
        self.declare_study(from_saved=True)
        self.add_layer("OUTPUT", tr("Level sets"), "polygons", tr("A polygon for each animal and density."))

    def perform(self, run: Run) -> None:
        if not run.has("THRESHOLDS"):
            raise InputError(tr("Give one or several "), Named("thresholds"), ".")
        study = self.estimate(run, 0.97).study
        for row in study.rows:
            if row["geometry"].is_empty:
                group = " ".join(filter(None, [row["id"], row.get("period")]))
                message = tr("The density of {} nowhere reaches {:g} per m².").format(group, row["threshold"])
                run.warn(Note.of("empty", message))
        run.write("OUTPUT", results.ranges(study), Presentation(warning=results.doubts_message(study)))
