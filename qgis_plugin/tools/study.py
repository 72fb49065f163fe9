"""What the tools that estimate ranges share: every option of a study, and the call of `run_study`."""

import json
import re
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFile,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
    QgsVectorLayer,
)

from levelset_geo.hosting import (
    HEIGHTS,
    SAVED_OPTIONS,
    STUDY,
    SUPPORT,
    InputError,
    Method,
    Option,
    Settings,
    Study,
    Tracking,
    digest,
    estimator_titles,
    merge_settings,
    run_study,
    stage,
)

from ..layers.recipe import TABLES, Recipe, is_temporary
from ..layers.saved_study import source_of
from ..resources import tr
from . import parameters
from .base import LAYER_TYPES
from .fixes_tool import FixesTool
from .run import MOST_LOGGED, Run
from .settings_files import declare_settings, settings_in, warn_of_unused_settings

READING_SHARE = 0.15  # of the progress up to the ranges
STARTS = ("SOURCE", "STUDY", "INPUT")  # the parameters that a run can take its fixes from


@dataclass(frozen=True)
class EstimatedStudy:
    tracking: Tracking
    recipe: Recipe
    study: Study


class StudyTool(FixesTool):
    method: Method | None = None  # None where the user chooses
    warns_at_end = True
    outlines = "levels"  # or "thresholds"
    own_options: tuple[str, ...] = ()  # those of a study that its dialog shows, though it starts from one
    inherited: frozenset[str] = frozenset()  # the parameters that its dialog leaves out

    def options(self) -> list[Option]:
        """The library's options that have boxes here. A tool of one method has one for each parameter."""
        absent = {"levels", "thresholds", "method" if self.method else ""} - {self.outlines}
        offered = {
            name: option for name, option in STUDY.items() if name not in absent and option.section != HEIGHTS
        }
        own = {option.name: option for option in self.method_options()}
        first = {name: offered[name] for name in (self.outlines, "method", "by") if name in offered}
        options = first | own | offered
        options.setdefault(SUPPORT.name, replace(SUPPORT, advanced=True))
        return list(options.values())

    def method_options(self) -> tuple[Option, ...]:
        return self.method.parameters if self.method else ()

    def declare_first(self) -> None:
        """Declare what the tool cannot do without, which comes before the many settings of a study."""

    def declare_study(self, *, from_saved: bool = False) -> None:
        """A tool that starts `from_saved` takes the settings from there, unless they are given too."""
        if from_saved:
            kinds = [LAYER_TYPES["polygons"], LAYER_TYPES["points"]]
            self.add(
                QgsProcessingParameterVectorLayer(
                    "SOURCE", tr("Home ranges, a saved study, or fixes"), kinds, optional=True
                ),
                tr(
                    "Ranges and saved studies bring their fixes, exclusions and settings. Plain fixes get "
                    "the default settings."
                ),
            )
            self.declare_first()
            own = self.parameter_names() | {
                option.name.upper()
                for option in self.options()
                if option.name in self.own_options or option in self.method_options()
            }
            self.declare_saved_study()
            self.declare_fixes(optional=True)
            self.declare_options_of_study()
            self.leave_to_study(own)
        else:
            self.declare_fixes()
            self.declare_first()
            self.declare_options_of_study()

    def parameter_names(self) -> set[str]:
        return {each.name() for each in self.parameterDefinitions()}

    def declare_saved_study(self) -> None:
        self.add(
            QgsProcessingParameterFile("STUDY", tr("Saved study"), extension="gpkg", optional=True),
            tr(
                "Its fixes, exclusions and settings are used. A setting that you give replaces the saved one."
            ),
            advanced=True,
        )

    def leave_to_study(self, own: set[str]) -> None:
        """All other parameters are empty by default. Models and scripts have them, and the dialog has not."""
        self.inherited = frozenset(self.parameter_names() - own)
        settings = {option.name.upper() for option in self.options()}
        for each in self.parameterDefinitions():
            advanced = Qgis.ProcessingParameterFlag.Advanced
            if each.name() in self.inherited:
                each.setFlags(each.flags() | advanced)
            elif each.name().lower() in self.own_options:
                each.setFlags(each.flags() & ~advanced)
            if each.name() in settings & self.inherited and each.defaultValue() is not None:
                parameters.allow_empty(each, tr("As in the study"))

    def declare_options_of_study(self) -> None:
        for option in self.options():
            parameters.declare(self, option)
        if not self.method:
            self.add(
                QgsProcessingParameterString("PARAMS", tr("Parameters of the method"), optional=True),
                tr("Such as k=20, radius=500. Parameters that you omit are estimated from the data."),
                advanced=True,
            )
        self.add(
            QgsProcessingParameterBoolean("POOL", tr("Pool all animals into one range"), False),
            tr("For the range of a herd."),
            advanced=True,
        )
        self.declare_reading()
        declare_settings(self)

    def createCustomParametersWidget(self, parent: Any = None) -> Any:
        if not find_spec("processing.gui.AlgorithmDialog"):  # QGIS then shows every parameter
            return None
        from ..study_dialog import StudyDialog  # it needs a window

        return StudyDialog(self.create(), parent)

    def given(self, run: Run, tracking: Tracking) -> dict[str, Any]:
        """The options that are given. One that is given at its default is None, which undoes a saved one."""
        given, is_old = _parse_parameters(run.text("PARAMS")), _was_stored_by_0_2(run)
        for option in self.options():
            value = _value(run, option, tracking)
            if is_old and (option.name, value) == ("method", "lch"):
                run.feedback.pushInfo(tr("METHOD=lch was stored as the default, so it counts as not set."))
            elif not _is_default(option, value):
                given[option.name] = value
            elif run.has(option.name.upper()) and not is_old:
                given.setdefault(option.name, None)
        return given | self.fixed_options(run)

    def fixed_options(self, run: Run) -> dict[str, Any]:
        """Those that the tool sets by itself."""
        return {"method": self.method.name} if self.method else {}

    def settings(self, run: Run, tracking: Tracking, taken_over: Recipe) -> Recipe:
        """The options that are given, over those of a settings file, or else of a study or a result."""
        in_file, given = settings_in(run, "study", "parameters"), self.given(run, tracking)
        files = {name: path for name, path in taken_over.files.items() if not in_file and name not in given}
        options = merge_settings(in_file or taken_over.options, given)
        for name, value in options.items():
            if name in TABLES and isinstance(value, str):  # read here, so that a saved study holds them
                options[name] = TABLES[name](value)
                files |= {} if is_temporary(value) else {name: str(Path(value).absolute())}
            elif isinstance(value, str) and name in SAVED_OPTIONS and SAVED_OPTIONS[name].kind == "polygon":
                if not (layer := QgsVectorLayer(value)).isValid():
                    raise InputError(tr("Cannot read the polygons in {}.").format(value))
                options[name] = parameters.polygon(run, source_of(layer, run.context), tracking, name)
        return Recipe(options, files=files)

    def estimate(self, run: Run, share: float) -> EstimatedStudy:
        """Read the fixes, estimate, and write the log, as a `share` of the progress."""
        fixes = run.prepared["fixes"]
        with stage(share):
            read = self.read(run, READING_SHARE)
            tracking, settings = read.tracking, self.settings(run, read.tracking, fixes.recipe)
            study = run_study(
                tracking.usable,
                tracking.crs,
                Settings.of(**settings.options),
                account=tracking.account,
                analyses=self.to_follow(run),
            )
        _log(run, study)
        warn_of_unused_settings(run)
        if fixes.used not in (None, tracking.account.used):
            run.caveat = tr("The ranges were made from {:,} fixes, but their layer now gives {:,}.")
            run.caveat = run.caveat.format(fixes.used, tracking.account.used)
            run.feedback.pushWarning(run.caveat)
        return EstimatedStudy(
            tracking, replace(read.recipe, options=settings.options, files=settings.files), study
        )

    def to_follow(self, run: Run) -> dict[str, Any]:
        """The options of the analyses that will follow, as far as they can be checked before the work."""
        return {}

    def checkParameterValues(self, given: Any, context: Any) -> tuple[bool, str]:
        if self.parameterDefinition("STUDY") and sum(bool(given.get(name)) for name in STARTS) != 1:
            return False, tr("Choose either home ranges, or a saved study, or a layer of GPS fixes.")
        return super().checkParameterValues(given, context)


def _was_stored_by_0_2(run: Run) -> bool:
    """Whether the parameters are those of a model, or a line of the History, from 0.1.0 or 0.2.0.

    QGIS stores every parameter that a tool has, also those left alone. So these have all that the tools had
    then, and lack SETTINGS, which came later. A value at the default of the time was nobody's choice.
    """
    names = run.parameters.keys()
    return names >= {"POOL", "LOCAL", "MIN_FIXES", "SEASONS"} and "SETTINGS" not in names


def _value(run: Run, option: Option, tracking: Tracking) -> Any:
    if option.kind == "polygon":
        name = option.name.upper()
        return parameters.polygon(run, run.source(name), tracking, option.name) if run.has(name) else None
    return parameters.given(run, option)


def _is_default(option: Option, value: Any) -> bool:
    return value is None or (option.default is not None and option.checked(value) == option.default)


def _parse_parameters(text: str) -> dict[str, Any]:
    """Parameters written as "k=20, cut=none", or as the JSON of a result's `params`."""
    try:
        if text.startswith("{"):
            return json.loads(text)
        pairs = [pair.split("=") for pair in re.split(r"[\s,;]+(?=\w+\s*=)", text) if pair]
        flags = {"true": True, "false": False}
        return {name.strip().lower(): flags.get(value.strip().lower(), value) for name, value in pairs}
    except ValueError:
        raise InputError(
            tr("Write the parameters of the method as k=20, cut=none; got {!r}.").format(text)
        ) from None


def format_parameters(params: Any, digits: int = 6) -> str:
    """Parameters as `_parse_parameters` reads them."""
    return ", ".join(
        f"{name}={value:.{digits}g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in params.items()
        if isinstance(value, str | int | float)
    )


def _log(run: Run, study: Study) -> None:
    """Say what was read and how it was fitted, and end with what needs a look."""
    run.log_account(study.account)
    if len(study.ranges) > MOST_LOGGED:
        lines = [tr("{:,} ranges. {}.").format(len(study.ranges), estimator_titles(study.ranges))]
    else:
        lines = [
            tr("{}: {:,} fixes. {}. {}").format(
                each.group, len(each.fixes), tr(each.estimate.title), format_parameters(each.estimate.params)
            )
            for each in study.ranges
        ]
    for line in lines:
        run.feedback.pushInfo(line)
    for note in digest(study):
        run.warn(note)
