"""A tool for each analysis of the library's registry, and the report."""

from typing import Any

from qgis.core import QgsProcessingParameterBoolean, QgsProcessingParameterFileDestination

from levelset_geo.hosting import (
    ANALYSES,
    METHODS,
    STUDY,
    Analysis,
    InputError,
    Option,
    Study,
    notes_on,
    population_of,
    shared_polygons,
    stage,
)

from ..layers import results
from ..layers.loading import Presentation
from ..layers.world import backdrop_of
from ..resources import tr
from . import parameters
from .base import ToolInfo
from .ranges import EVERY_CITATION, RangesTool
from .run import Run
from .study import StudyTool

# What some tools have beyond their entry in the registry: a title, when to choose it, tags and a page.
WORDS = {
    "diagnostics": (
        tr("Is there a home range?"),
        tr("Before you report areas. An outline of a migration or a few days' track is not a home range."),
        tr("verdict,resident,migration,dispersal,variogram,asymptote"),
        "methods/diagnostics",
    ),
    "models": (
        tr("Movement models"),
        tr("To report how long an animal takes to cross its range, and how many crossings were tracked."),
        tr("ctmm,ou,ouf,autocorrelation,crossing time,effective sample size"),
        "methods/movement",
    ),
    "phases": (
        tr("Dates of stays and journeys"),
        tr("To check a migrant's dates. Save the table, edit it, and give it to Home range."),
        tr("migration,corridor,stopover,segmentation"),
        "phases",
    ),
    "strategies": (
        tr("Resident, migrant, disperser or nomad"),
        tr("To class each animal and year of a partly migratory population."),
        tr("migration,dispersal,nomadism,net squared displacement,nsd"),
        "phases",
    ),
    "sites": (
        tr("Important sites of a colony"),
        tr("To propose a protected area from tracked seabirds. Give the central place too."),
        tr("colony,seabird,kba,iba,protected area,representativeness"),
        "colonies",
    ),
    "trips": (
        tr("Trips from a nest or den"),
        tr("For breeding seabirds and denning animals. The central place is found unless you give it."),
        tr("colony,foraging,seabird,central place"),
        "colonies",
    ),
    "overlap": (
        tr("Overlap between ranges"),
        tr(
            "For territoriality, contact between animals, or fidelity from season to season. hr is the share "
            "of the range that the other's covers, and phr the share of the other's use within it. vi and ba "
            "run from 0 (apart) to 1 (the same use), udoi from 0 to about 1, and hellinger is 0 for the same "
            "use."
        ),
        tr("intersection,fidelity,udoi,bhattacharyya"),
        "methods/overlap",
    ),
    "habitat": (
        tr("Habitat within ranges"),
        tr("To describe what each range holds. To ask what animals select, use Habitat selection."),
        tr("land cover,selection,preference,vegetation"),
        "methods/habitat",
    ),
    "selection_ratios": (
        tr("Habitat selection ratios"),
        tr("To ask which classes of one map several animals use more than their share."),
        tr("manly,preference,avoidance,land cover,use,availability,adehabitat"),
        "habitat-selection",
    ),
    "rsf": (
        tr("Habitat selection function (RSF)"),
        tr("To weigh several layers together, for one animal or many, and to map suitable habitat."),
        tr("resource selection,suitability,preference,distance to roads,used,available,ctmm,amt"),
        "habitat-selection",
    ),
    "visits": (
        tr("Visits to each place"),
        tr("To tell places of many short visits, such as a waterhole, from those of few long ones."),
        tr("revisit,recursion,t-locoh,duration"),
        "methods/locoh",
    ),
    "compare": (
        tr("Comparison of classes"),
        tr("To ask whether sexes, sites or seasons differ in the size of their ranges."),
        tr("mean,meta,ratio,sex,forest plot,difference"),
        "methods/classes",
    ),
    "regress": (
        tr("Regression of area"),
        tr("To ask how the size of a range depends on several things at once, such as sex and body mass."),
        tr("mixed model,covariate,allometry,mass,sex,meta,linear"),
        "methods/classes",
    ),
    "population": (
        tr("Population ranges"),
        tr("For a herd's seasonal ranges and corridors, or a colony's areas at sea."),
        tr("herd,colony,corridor,migration,stopover,pool"),
        "methods/classes",
    ),
}
OWN_OPTIONS = {  # those of a study that an analysis is about
    "phases": ("min_stay",),
    "strategies": ("min_stay",),
    **dict.fromkeys(("trips", "sites"), ("central_place", "place_radius", "min_trip")),
}
FURTHER_OUTPUTS = {"diagnostics": ("variogram", "area_curve"), "population": ("corridors", "representation")}


class WithAnalyses(StudyTool):
    """A tool that takes the options of some analyses."""

    def analyses(self) -> list[Analysis]:
        raise NotImplementedError

    def declare_options(self, analysis: Analysis, advanced: bool = False) -> None:
        for option in analysis.options:
            if not self.parameterDefinition(name := _name(analysis, option)):  # analyses may share one
                parameters.declare(self, option, name, advanced=advanced)

    def prepare_run(self, run: Run) -> None:
        super().prepare_run(run)
        for option in (option for analysis in self.analyses() for option in analysis.options):
            parameters.prepare(run, option)

    def to_follow(self, run: Run) -> dict[str, Any]:
        return {
            option.name: parameters.given(run, option, name=_name(analysis, option))
            for analysis in self.analyses()
            for option in analysis.options
            if option.kind == "text"
        }

    def values(self, run: Run, analysis: Analysis, study: Study) -> dict[str, Any]:
        crs = results.crs_of(study)
        return {
            option.name: parameters.given(run, option, crs, _name(analysis, option))
            for option in analysis.options
        }


def _name(analysis: Analysis, option: Option) -> str:
    """An option that shares its name with one of the study takes the analysis's before it, as COMPARE_BY."""
    return (f"{analysis.name}_{option.name}" if option.name in STUDY else option.name).upper()


class AnalysisTool(WithAnalyses):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        self.analysis, self.method = analysis, METHODS.get(analysis.method)
        title, when, tags, page = WORDS.get(
            analysis.name, (tr(analysis.title), "", analysis.name, "reference")
        )
        own = (
            tuple(reference.full for reference in analysis.statement.references) if analysis.statement else ()
        )
        citations = own if self.method else own + EVERY_CITATION
        self.about = ToolInfo(analysis.name, title, "study", tr(analysis.help), when, tags, citations, page)
        self.own_options = OWN_OPTIONS.get(analysis.name, ())
        self.is_of_pairs = "other_id" in analysis.columns  # its table has each pair twice, and its map once

    def analyses(self) -> list[Analysis]:
        return [self.analysis]

    def declare_first(self) -> None:
        self.declare_options(self.analysis)

    def declare(self) -> None:
        analysis = self.analysis
        self.declare_study(from_saved=True)
        self.add_layer(
            "OUTPUT", tr(analysis.title), "" if self.is_of_pairs else analysis.geometry, tr(analysis.help)
        )
        if self.is_of_pairs and analysis.geometry:
            help = tr("The polygon that each pair has in common, at each level.")
            self.add_layer("SHARED", tr("Shared area"), "polygons", help, optional=True)
        for name in FURTHER_OUTPUTS.get(analysis.name, ()):
            self.add_layer(
                name.upper(), tr(ANALYSES[name].title), "", tr(ANALYSES[name].help), optional=True, made=False
            )
        if analysis.figure:
            self.add(
                QgsProcessingParameterFileDestination(
                    "FIGURE", tr("Figure"), tr("Figures (*.png *.pdf *.svg)"), None, True, False
                ),
                tr("The same results as a figure."),
            )

    def perform(self, run: Run) -> None:
        analysis = self.analysis
        further = [ANALYSES[name] for name in FURTHER_OUTPUTS.get(analysis.name, ()) if run.has(name.upper())]
        for option in analysis.options:
            if option.name == analysis.needs and not parameters.is_given(
                run, option, _name(analysis, option)
            ):
                message = (
                    tr("Give the {} as a raster or as polygons.")
                    if option.kind in ("classes", "layer")
                    else tr("Give the {}.")
                )
                raise InputError(message.format(tr(option.label).lower()))
        study = self.estimate(run, 0.9 if analysis.written == "always" and not further else 0.5).study
        with stage(0.9 if not further else 0.1):
            rows = analysis.rows(study, **(options := self.values(run, analysis, study)))
        for note in notes_on(rows):
            run.warn(note)
        for other in further:
            run.write(other.name.upper(), results.analysis_table(study, other, other.rows(study)))
        table = results.analysis_table(study, analysis, rows, "" if self.is_of_pairs else None)
        run.write("OUTPUT", table, Presentation(warning=results.doubts_message(study, drawn=False)))
        if run.has("SHARED"):
            run.write("SHARED", results.analysis_table(study, analysis, shared_polygons(rows)))
        if run.has("FIGURE"):
            # Matplotlib would slow the start of QGIS.
            from levelset_geo.output.plots.figures import plot_analysis

            plot_analysis(analysis, rows, run.scratch["FIGURE"], backdrop=backdrop_of(study))
        self.write_more(run, study, options, rows)

    def write_more(self, run: Run, study: Study, options: dict[str, Any], rows: list[Any]) -> None:
        """Write what a tool has beside the table of its analysis."""


class Population(RangesTool, AnalysisTool):
    """Its result is ranges like any other, with the analyses that take the same classes."""

    rasters = ("density", "volume", "count")

    def declare(self) -> None:
        self.declare_study(from_saved=True)
        self.declare_options(ANALYSES["corridors"])
        self.declare_ranges(tr(self.analysis.title), tr(self.analysis.help))
        for each in map(ANALYSES.__getitem__, FURTHER_OUTPUTS[self.analysis.name]):
            self.add_layer(each.name.upper(), tr(each.title), each.geometry, tr(each.help), optional=True)

    def to_draw(self, run: Run, study: Study) -> Study:
        by = self.values(run, self.analysis, study)["population"] or "all"
        with stage(0.4):
            population = population_of(study, by)
        for note in notes_on(self.analysis.rows(study, population=by)):
            run.warn(note)
        for each in map(ANALYSES.__getitem__, FURTHER_OUTPUTS[self.analysis.name]):
            if run.has(each.name.upper()):
                rows = each.rows(study, **self.values(run, each, study) | {"population": by})
                run.write(each.name.upper(), results.analysis_table(study, each, rows))
        return population


class Report(WithAnalyses):
    about = ToolInfo(
        "report",
        tr("Report of the study"),
        "study",
        tr(
            "Writes one HTML page that opens offline: maps, areas, the account of the rows, diagnostics, "
            "overlap, and a Methods paragraph."
        ),
        tr("To check a study as a whole, to hand it on, or to write it up. The page lists what to cite."),
        tr("html,summary,methods,share"),
        page="report",
    )

    def analyses(self) -> list[Analysis]:
        """Those that an option asks for. The report runs the usual ones by itself."""
        return [
            each
            for each in ANALYSES.values()
            if (each.needs or each.implied_by) and each.code and not each.method and each.written != "never"
        ]

    def declare(self) -> None:
        self.declare_study(from_saved=True)
        for analysis in self.analyses():
            self.declare_options(analysis, advanced=analysis.name in ("selection_ratios", "rsf"))
        self.add(
            QgsProcessingParameterBoolean("SHOW_FIXES", tr("Show the fixes on the maps"), True),
            tr("Untick it before you share the report of a sensitive species. The outlines are still in it."),
        )
        self.add(
            QgsProcessingParameterFileDestination("OUTPUT", tr("Report"), tr("HTML files (*.html)")),
            tr("It opens in any browser."),
        )

    def perform(self, run: Run) -> None:
        from levelset_geo.output.report import report_html  # Matplotlib would slow the start of QGIS

        study, tables = self.estimate(run, 0.3).study, {}
        for analysis in self.analyses():
            values = self.values(run, analysis, study)
            if values[analysis.needs or analysis.implied_by] is not None:
                with stage(0.2):
                    tables[analysis.name] = analysis.rows(study, **values)
        run.scratch["OUTPUT"].write_text(
            report_html(study, tables, fixes=run.flag("SHOW_FIXES")), encoding="utf-8"
        )
