"""The tool for animals that fly, dive and climb: ranges in three dimensions, and all that is made of them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingOutputMultipleLayers,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterLayer,
)

from levelset_geo.hosting import (
    ANALYSES,
    CELL_SIZE,
    HEIGHTS,
    IN_SPACE,
    OUTPUT_CRS,
    OWN_Z,
    STUDY,
    SUPPORT,
    SURFACES,
    THICKNESS,
    InputError,
    Option,
    Study,
    Tracking,
    notes_on,
    shared_polygons,
)

from ..layers import results
from ..layers.crs import qgis_crs
from ..layers.loading import Presentation
from ..layers.reading import class_raster
from ..resources import tr
from . import parameters
from .base import ToolInfo
from .raster_folders import declare_overwrite, write_rasters
from .run import Run
from .study import StudyTool

PLANAR_OPTIONS = ("thresholds", "error", "phases", "min_stay", "validate", "predictive", "intervals")
(SLICES,), (BAND, BAND_AREA, *CORRECTIONS) = ANALYSES["slices"].options, ANALYSES["band"].options


class VolumesTool(StudyTool):
    about = ToolInfo(
        "volumes",
        tr("Home range in three dimensions"),
        "study",
        tr(
            "Estimates the volume of air or water that each animal uses, from fixes with heights or depths. "
            "It gives footprints, slices, surfaces for the 3D view, and the use within a band of heights."
        ),
        tr("For birds near turbines, and for turtles and fish near nets."),
        tr("3d,volume,height,altitude,depth,dive,flight,rotor,turbine"),
        tuple(f"{method.name}: {method.references[-1].full}" for method in IN_SPACE),
        "volumes",
    )

    def options(self) -> list[Option]:
        """Those of heights come first. Z and the rasters have boxes of their own."""
        offered = {name: option for name, option in STUDY.items() if name not in PLANAR_OPTIONS}
        offered["method"] = replace(
            offered["method"],
            choices=tuple(each.name for each in IN_SPACE),
            default=IN_SPACE[0].name,
            help=tr("lch follows hard surfaces, the histogram gives boxes, and kde is to compare with."),
        )
        offered["z"] = replace(
            offered["z"], choices=(), help=tr("The field of metres. By default, the points' own Z is used.")
        )
        del offered["elevation"]
        options = [*offered.values(), replace(SUPPORT, advanced=True)]
        own = [each for each in options if each.section == HEIGHTS]
        return own + [
            replace(each, advanced=each.advanced or each.name not in ("levels", "method"))
            for each in options
            if each not in own
        ]

    def declare(self) -> None:
        self.declare_study()
        for name in SURFACES:
            label = tr("{} raster").format(tr(STUDY[name].label))
            help = (
                tr("Heights are counted from it.")
                if name == "elevation"
                else tr("Elevations, in place of the metres above.")
            )
            self.add(QgsProcessingParameterRasterLayer(f"{name.upper()}_RASTER", label, optional=True), help)
        for option in (SLICES, BAND, replace(BAND_AREA, kind="polygon"), *CORRECTIONS):
            parameters.declare(self, option)
        crs_help = tr("Of the layers. The 3D view needs a projected one. The rasters keep their own grids.")
        for option in (replace(OUTPUT_CRS, help=crs_help), CELL_SIZE, THICKNESS):
            parameters.declare(self, option, advanced=True)
        declare_overwrite(self)
        self.add_layer(
            "OUTPUT", tr("Footprints"), "polygons", tr("The area under each volume, with its size.")
        )
        self.add_layer(
            "SURFACES",
            tr("Volumes"),
            "polygons",
            tr("Closed surfaces. Open View, 3D Map Views to see them."),
            optional=True,
        )
        self.add_layer(
            "CUTS", tr("Slices"), "polygons", tr("Made if heights of slices are given."), optional=True
        )
        self.add_layer(
            "BAND_USE", tr(ANALYSES["band"].title), "", tr("Made if a band is given."), optional=True
        )
        self.add_layer(
            "OVERLAP",
            tr("Overlap"),
            "",
            tr("The shared volume and the indices of each pair."),
            optional=True,
            made=False,
        )
        self.add_layer(
            "SHARED",
            tr("Shared footprints"),
            "polygons",
            tr("The area under each pair's shared volume."),
            optional=True,
            made=False,
        )
        self.add(
            QgsProcessingParameterFolderDestination(
                "DENSITY", tr("Folder for density rasters"), None, True, False
            ),
            tr("A GeoTIFF for each animal: its use per cubic metre, with a band for each layer of heights."),
        )
        self.addOutput(QgsProcessingOutputMultipleLayers("DENSITY_LAYERS", tr("Density rasters")))
        for name, label, kinds, help in (
            (
                "FIGURE",
                tr("Figure"),
                tr("Figures (*.png *.pdf *.svg)"),
                tr("A map and a side view of each volume."),
            ),
            (
                "REPORT",
                tr("Report"),
                tr("HTML files (*.html)"),
                tr("One page with the views, the tables and Methods."),
            ),
        ):
            self.add(QgsProcessingParameterFileDestination(name, label, kinds, None, True, False), help)

    def prepare_run(self, run: Run) -> None:
        super().prepare_run(run)
        for name in SURFACES:
            if (layer := run.get(self.parameterAsRasterLayer, f"{name.upper()}_RASTER")) is not None:
                run.prepared[name] = class_raster(layer, 1), layer.crs()

    def given(self, run: Run, tracking: Tracking) -> dict[str, Any]:
        given = super().given(run, tracking)
        given["z"] = given.get("z") or OWN_Z
        for name in run.prepared.keys() & set(SURFACES):
            if given.get(name) is not None:
                raise InputError(tr("Give the {} either in metres or as a raster, not both.").format(name))
            raster, crs = run.prepared[name]
            given[name] = parameters.placed(run, raster, crs, qgis_crs(tracking.crs))
        return given

    def perform(self, run: Run) -> None:
        found = self.estimate(run, 0.6)
        study, crs, tables = found.study, run.output_crs(), {}
        if heights := parameters.given(run, SLICES):
            tables["slices"] = ANALYSES["slices"].rows(study, slices=heights)
        if (band := parameters.given(run, BAND)) or run.has("BAND_AREA"):
            area = (
                parameters.polygon(run, run.source("BAND_AREA"), found.tracking, "band_area")
                if run.has("BAND_AREA")
                else None
            )
            corrections = {each.name: parameters.given(run, each) for each in CORRECTIONS}
            tables["band"] = ANALYSES["band"].rows(study, band=band, band_area=area, **corrections)
            for note in notes_on(tables["band"]):
                run.warn(note)
        if run.has("OVERLAP") or run.has("SHARED"):
            tables["overlap"] = ANALYSES["overlap"].rows(study)
            run.write(
                "SHARED",
                results.analysis_table(study, ANALYSES["overlap"], shared_polygons(tables["overlap"])),
            )
        for name, output, shape in (
            ("slices", "CUTS", "polygons"),
            ("band", "BAND_USE", ""),
            ("overlap", "OVERLAP", ""),
        ):
            if name in tables:
                run.write(output, results.analysis_table(study, ANALYSES[name], tables[name], shape))
        doubts = Presentation(warning=results.doubts_message(study, drawn=False))
        run.write("OUTPUT", results.ranges(study, crs), doubts)
        if run.has("SURFACES"):
            run.write("SURFACES", results.solids(study, crs))
        if run.has("DENSITY"):
            cells = {each.name: parameters.given(run, each) for each in (CELL_SIZE, THICKNESS)}
            write_rasters(run, study, {"density": Path(run.text("DENSITY")).absolute()}, **cells)
        _write_pictures(run, study, tables)


def _write_pictures(run: Run, study: Study, tables: dict[str, Any]) -> None:
    """Matplotlib would slow the start of QGIS, so it is loaded here."""
    if run.has("FIGURE"):
        from levelset_geo.output.plots.figures import figure_for
        from levelset_geo.output.plots.side_views import draw_volumes

        with figure_for(run.scratch["FIGURE"], overwrite=False) as figure:
            draw_volumes(figure, study.ranges, study, fixes=True)
    if run.has("REPORT"):
        from levelset_geo.output.report import report_html

        run.scratch["REPORT"].write_text(report_html(study, tables), encoding="utf-8")
