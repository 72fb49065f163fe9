"""The tool that adds a later download to a saved study, and says what changed."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import (
    NULL,
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
)

from levelset_geo.hosting import (
    CLEANING,
    READING,
    Account,
    Answer,
    AreaUnit,
    Fixes,
    InputError,
    Named,
    Option,
    Reason,
    Tracking,
    after_capture,
    area_text,
    changes,
    format_short,
    known_fixes,
    stage,
)

from ..layers import results
from ..layers.crs import Transform, qgis_crs
from ..layers.loading import announce
from ..layers.recipe import rows_struck
from ..layers.saved_study import fixes_in
from ..layers.writing import Features
from ..resources import tr
from . import parameters
from .base import LAYER_TYPES, Tool, ToolInfo
from .fixes_tool import FILE_OPTIONS
from .inputs import FixesInput, joined, of_layer
from .ranges import EVERY_CITATION
from .run import Run
from .saving import SaveStudy, require_own_file
from .tracking_files import declare_files, import_options, read_files, tracking_files

CHANGE_COLUMNS = {
    **{"id": str, "period": str, "level": float, "was_fixes": int, "n_fixes": int},
    **{"was_km2": float, "area_km2": float, "change_pct": float, "was": str, "verdict": str},
}


class UpdateStudy(SaveStudy):
    about = ToolInfo(
        "updatestudy",
        tr("Update a study"),
        "start",
        tr(
            "Adds new fixes to a saved study, and estimates its ranges again with the same settings and "
            "exclusions. Its layers are refreshed in place, and the table Changes says what is different."
        ),
        tr("When the next download arrives. It may hold only the new fixes, or all of them again."),
        tr("month,download,append,repeat,rerun,refresh"),
        EVERY_CITATION,
    )

    def options(self) -> list[Option]:
        return []

    def declare(self) -> None:
        self.add(
            QgsProcessingParameterFile("STUDY", tr("Saved study"), extension="gpkg"),
            tr("The file that Save a study wrote."),
        )
        declare_files(self, "FILES", tr("New tracking files"))
        self.add(
            QgsProcessingParameterFeatureSource(
                "LAYER", tr("Or a layer of new fixes"), [LAYER_TYPES["points"]], optional=True
            ),
            tr("The fixes that the study has already are passed over."),
        )
        remembered = tr("If you leave it empty, it is as when the study's fixes were imported.")
        for option in (*CLEANING, *READING):
            parameters.declare(self, option, advanced=True)
            definition = self.parameterDefinition(option.name.upper())
            definition.setHelp(f"{definition.help()} {remembered}")
        self.add(
            QgsProcessingParameterFileDestination(
                "OUTPUT", tr("Save as another study"), tr("GeoPackage (*.gpkg)"), None, True, False
            ),
            tr("If you leave it empty, the study itself is updated."),
        )
        self.add(
            QgsProcessingParameterBoolean("OPEN", tr("Open or refresh the study's layers"), True),
            tr("Layers that are open keep their names and any style of yours."),
        )
        self.addOutput(QgsProcessingOutputString("SUMMARY", tr("What changed")))

    def parameters_for(self, answer: Answer) -> dict[str, Any]:
        return Tool.parameters_for(self, answer)

    def destination(self, run: Run) -> Path:
        return super().destination(run) if run.has("OUTPUT") else run.prepared["fixes"].study.path

    def reading(self, run: Run, fixes: FixesInput) -> dict[str, Any]:
        """The boxes here are for the new fixes."""
        return dict(fixes.recipe.reading)

    def prepare_run(self, run: Run) -> None:
        super().prepare_run(run)
        if run.has("LAYER"):
            run.prepared["later"] = of_layer(run, run.layer("LAYER"), run.source("LAYER"))

    def perform(self, run: Run) -> None:
        require_own_file(run.prepared["path"])
        fixes = run.prepared["fixes"]
        before: list[dict[str, Any]] = [
            {name: None if value == NULL else value for name, value in feature.attributeMap().items()}
            for feature in fixes.study.source("ranges").getFeatures()
        ]
        with stage(0.25):
            added = self._add_fixes(run, fixes)
        found = self.estimate(run, 0.6)
        rows = changes(before, found.study.rows)
        has_periods = any(row["period"] for row in rows)
        columns = {name: kind for name, kind in CHANGE_COLUMNS.items() if name != "period" or has_periods}
        self.save(run, found, {"changes": Features.of_rows(rows, columns)})
        self.headline = _headline(added, {row["id"] for row in before})
        lines = [self.headline, *filter(None, (_in_words(row, found.study.area_unit) for row in rows))]
        run.results["SUMMARY"] = "\n".join(lines)
        for line in lines:
            run.feedback.pushInfo(line)

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> dict[str, Any]:
        announce(self.headline)
        return {}

    def _add_fixes(self, run: Run, fixes: FixesInput) -> Counter[str]:
        """Put the new fixes after the study's, and return how many each animal has gained."""
        study, rows = run.prepared["fixes"].study, fixes.rows()
        earlier = fixes_in(*rows)
        imported = (fixes.recipe.imported or fixes.recipe.reading) | import_options(run)
        # Without deployments, the first days would be counted from the start of every download.
        first_days = None if "deployments" in imported else imported.get("drop_days")
        tracking = self._read_later(run, imported | ({"drop_days": None} if first_days else {}))
        frame = results.used(tracking).frame
        if study.pooled or imported.get("id") == "none":
            frame["id"] = earlier.ids[0]
        to_study = Transform(qgis_crs(tracking.crs), fixes.source.sourceCrs(), run.context.transformContext())
        later = replace(fixes_in(frame, to_study(tracking.usable.xy)), zone=tracking.fixes.zone)
        _require_same_kind(rows[0], earlier, later)
        if tracking.crs.is_local == fixes.source.sourceCrs().isValid():
            raise InputError(
                tr("Only one of the study and the new fixes has a CRS, so they cannot be joined.")
            )
        is_early = (
            after_capture(earlier, later, float(first_days)) if first_days else np.zeros(len(later), bool)
        )
        is_new = ~known_fixes(replace(earlier, zone=later.zone), later) & ~is_early
        reasons = np.select([is_new, is_early], [Reason.USED, Reason.AFTER_CAPTURE], Reason.REPEAT)
        account = tracking.account.then(Account.of(later, reasons))
        for note in (note for note in account.remarks if not note.animals):
            run.warn(note)
        run.feedback.pushInfo(tr("New files: {}").format(account.summary))
        struck = run.prepared["later"].recipe.struck if "later" in run.prepared else ()
        taken = zip(struck, rows_struck(later[is_new], struck), strict=True)
        struck = (*fixes.recipe.struck, *(each for each, own in taken if len(own)))
        run.prepared["rows"] = joined(rows, (frame[is_new], later.xy[is_new]))
        run.prepared["fixes"] = replace(
            fixes,
            recipe=replace(fixes.recipe, imported=imported, struck=tuple(dict.fromkeys(struck))),
            study=replace(study, account=_both(study.account, account)),
        )
        return Counter(later.ids[is_new])

    def _read_later(self, run: Run, options: dict[str, Any]) -> Tracking:
        paths, layer = tracking_files(run, "FILES"), run.prepared.get("later")
        if bool(paths) == bool(layer):
            raise InputError(tr("Choose either new tracking files or a layer of new fixes."))
        if layer is None:
            return read_files(run, paths, options)
        has_our_fields = {"id", "time"} <= set(layer.source.fields().names())
        settled = set(FILE_OPTIONS) - (set() if has_our_fields else {"id", "time"})
        done = layer.recipe.imported  # when the layer itself was imported
        undone = {name: value for name, value in options.items() if name not in settled and name not in done}
        own = {name: value for name, value in import_options(run).items() if name in ("id", "time")}
        is_local = not run.prepared["fixes"].source.sourceCrs().isValid()
        return self.screened(run, layer, layer.rows(), local=is_local, **undone | own)


def _require_same_kind(frame: pd.DataFrame, earlier: Fixes, later: Fixes) -> None:
    """Refuse fixes that would spoil the study: without its times, or named after its animals' collars."""
    if len(later) and earlier.timed.any() and not later.timed.any():
        raise InputError(
            tr("The study's fixes have times, and the new ones have none. Name the "), Named("time"), "."
        )
    unknown = set(later.animals[0]) - set(earlier.animals[0])
    for _, column in (
        frame.select_dtypes(exclude=["number", "datetimetz", "datetime"]).items() if unknown else ()
    ):
        for row in np.flatnonzero(column.isin(unknown))[:1]:
            advice = tr("The new fixes are named {}, which in the study is a collar of {}. Give the ")
            raise InputError(advice.format(column.iloc[row], earlier.ids[row]), Named("deployments"), ".")


def _both(earlier: Account, later: Account) -> Account:
    """The account of two readings together. Their notes have been in the log."""
    counts = {
        animal: dict(Counter(earlier.counts.get(animal)) + Counter(later.counts.get(animal)))
        for animal in {**earlier.counts, **later.counts}
    }
    sources = tuple(dict.fromkeys(earlier.sources + later.sources))
    return Account(counts, sources, (), later.cleaning or earlier.cleaning)


def _headline(added: Counter[str], known: set[str]) -> str:
    if not added:
        return tr("There are no new fixes.")
    new = sorted(set(added) - known)
    headline = tr("{:,} new fixes, of {}.").format(added.total(), results.first_names(sorted(added)))
    return f"{headline} {tr('New animals: {}.').format(results.first_names(new))}" if new else headline


def _in_words(row: dict[str, Any], unit: AreaUnit) -> str:
    """One isopleth's change, or "" if there is none."""
    name = " ".join(filter(None, [row["id"], row["period"], f"{row['level']:g}%"]))
    if row["area_km2"] is None:
        return tr("{}: there is no range now.").format(name)
    if row["was_km2"] is None:
        return tr("{}: new, {}.").format(name, area_text(1e6 * row["area_km2"], unit))
    if row["n_fixes"] == row["was_fixes"] and abs(row["change_pct"] or 0) < 0.05:
        return ""
    line = tr("{}: from {} to {}, with {:+,} fixes.")
    was, now = format_short(unit.per_km2 * row["was_km2"]), area_text(1e6 * row["area_km2"], unit)
    line = line.format(name, was, now, row["n_fixes"] - row["was_fixes"])
    verdict = tr("The verdict was '{}', and is now '{}'.").format(row["was"], row["verdict"])
    return line if row["was"] == row["verdict"] else f"{line} {verdict}"
