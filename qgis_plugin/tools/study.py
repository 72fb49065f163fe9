"""What the tools that estimate ranges share: every option of a study, and the call of `run_study`."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingParameterBoolean, QgsProcessingParameterFile, QgsProcessingParameterString

from levelset_geo.hosting import (
    DEFAULT_METHOD,
    HEIGHTS,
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
    read_phases,
    run_study,
    stage,
)

from ..layers.saved_study import SavedStudy
from ..resources import tr
from . import parameters
from .fixes import LAYER_OPTIONS, FixesTool
from .run import Run

READING_SHARE = 0.15  # of the progress up to the ranges
MOST_LOGGED = 12  # ranges that each get lines in the log; the result's table has them all


@dataclass(frozen=True)
class EstimatedStudy:
    tracking: Tracking
    options: dict[str, Any]  # those that were given, by the library's names
    reading: dict[str, Any]  # and those by which the layer was read
    study: Study


class StudyTool(FixesTool):
    method: Method | None = None  # None where the user chooses
    warns_at_end = True
    outlines = "levels"  # or "thresholds"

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
        self.declare_fixes(optional=from_saved)
        if from_saved:
            self.add(
                QgsProcessingParameterFile("STUDY", tr("Or a saved study"), extension="gpkg", optional=True),
                tr(
                    "Its fixes and its settings are used. A setting that you change here replaces the saved "
                    "one."
                ),
            )
        self.declare_first()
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

    def given(self, run: Run, tracking: Tracking) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = [(option, _value(run, option, tracking)) for option in self.options()]
        changed = {option.name: value for option, value in values if not _is_default(option, value)}
        return (
            _parse_parameters(run.text("PARAMS"))
            | changed
            | ({"method": self.method.name} if self.method else {})
        )

    def estimate(self, run: Run, share: float) -> EstimatedStudy:
        """Read the fixes, estimate, and write the log, as a `share` of the progress."""
        reading = {option.name: value for option in LAYER_OPTIONS if (value := parameters.given(run, option))}
        pool = {"id": "none"} if run.flag("POOL") else {}
        with stage(share):
            if run.has("STUDY"):
                saved = SavedStudy.open(Path(run.get(self.parameterAsFile, "STUDY")))
                reading = saved.reading | reading
                tracking, options = self._from_saved(run, saved, reading | pool)
            else:
                tracking = self.read(run, READING_SHARE, **pool)
                options = self.given(run, tracking)
            study = run_study(
                tracking.usable,
                tracking.crs,
                Settings.of(**options),
                account=tracking.account,
                analyses=self.to_follow(run),
            )
        _log(run, study)
        return EstimatedStudy(tracking, options, reading, study)

    def to_follow(self, run: Run) -> dict[str, Any]:
        """The options of the analyses that will follow, as far as they can be checked before the work."""
        return {}

    def checkParameterValues(self, given: Any, context: Any) -> tuple[bool, str]:
        if self.parameterDefinition("STUDY") and bool(given.get("STUDY")) == bool(given.get("INPUT")):
            return False, tr("Choose either a layer of GPS fixes or a saved study.")
        return super().checkParameterValues(given, context)

    def _from_saved(
        self, run: Run, saved: SavedStudy, reading: dict[str, Any]
    ) -> tuple[Tracking, dict[str, Any]]:
        source = saved.source("fixes", run.context)
        tracking = self.read(run, READING_SHARE, source, screened=True, **reading)
        fixes = replace(tracking.fixes, pooled=saved.pooled or tracking.fixes.pooled)
        account = replace(saved.account.then(tracking.account), sources=saved.account.sources)
        options, changed = dict(saved.options), self.given(run, tracking)
        method = options.get("method", DEFAULT_METHOD)
        if changed.get("method", method) != method:
            options = {name: value for name, value in options.items() if name in STUDY}
        options |= {
            name: parameters.polygon(run, saved.source(name, run.context), tracking, name)
            for name in saved.polygons
        }
        return replace(tracking, fixes=fixes, account=account), options | changed


def _value(run: Run, option: Option, tracking: Tracking) -> Any:
    """Layers and files are read here, so that a saved study holds what was in them."""
    if option.kind == "polygon":
        name = option.name.upper()
        return parameters.polygon(run, run.source(name), tracking, option.name) if run.has(name) else None
    value = parameters.given(run, option)
    return read_phases(value) if value and option.name == "phases" else value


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
    if len(study.ranges) > MOST_LOGGED:
        lines = [*study.account.sources, study.account.summary]
        lines.append(tr("{:,} ranges. {}.").format(len(study.ranges), estimator_titles(study.ranges)))
    else:
        run.log_account(study.account)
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
