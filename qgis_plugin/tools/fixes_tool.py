"""What all tools that begin with a layer of fixes share: its fields, its reading, and the exclusions."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterString,
    QgsRectangle,
)

from levelset_geo.hosting import (
    CLEANING,
    READING,
    Answer,
    InputError,
    Named,
    Note,
    Points,
    Tracking,
    excluded_fixes,
    merge_settings,
    qml,
    review,
    screen_table,
    stage,
)

from ..layers import results
from ..layers.crs import WGS84, describe_crs
from ..layers.loading import Presentation
from ..layers.memory import import_property
from ..layers.recipe import EARLIER_REASON, Recipe, Struck, is_struck, rows_struck
from ..resources import tr
from . import parameters
from .base import LAYER_TYPES, Tool
from .inputs import FixesInput, input_of
from .run import Run
from .settings_files import settings_in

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


@dataclass(frozen=True)
class ReadFixes:
    tracking: Tracking
    recipe: Recipe  # without the options of a study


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
            tr(
                "The panel fills this in. By default, the review in the panel applies. 'none' uses every fix."
            ),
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
        run.prepared["fixes"] = input_of(run)

    def reading(self, run: Run, fixes: FixesInput) -> dict[str, Any]:
        """The options by which the layer is read and cleaned, and `local`."""
        time, clock = run.text("TIME_FIELD"), run.text("CLOCK_FIELD")
        chosen = {
            "id": "none" if run.flag("POOL") else "file" if run.flag("ONE_ANIMAL") else run.text("ID_FIELD"),
            "time": [time, clock] if time and clock else time,
            "local": run.flag("LOCAL"),
            **{option.name: parameters.given(run, option) for option in LAYER_OPTIONS},
        }
        return fixes.recipe.reading | _from_settings(run, fixes) | without_empty(chosen)

    def screened(
        self, run: Run, fixes: FixesInput, rows: tuple[pd.DataFrame, Points], **options: Any
    ) -> Tracking:
        """Every row with what became of it."""
        source, is_local = fixes.source, options.pop("local", False)
        crs = source.sourceCrs()
        if not crs.isValid() and not is_local and not fixes.study:
            if not source.sourceExtent().isNull() and not DEGREES.contains(source.sourceExtent()):
                advice = tr(
                    "The layer has no CRS, and its coordinates are not degrees. Set its CRS, or tick "
                )
                raise InputError(advice, Named("local"), ".")
            crs = QgsCoordinateReferenceSystem(WGS84)
        crs = describe_crs(crs, run.context.transformContext())
        tracking = screen_table(*rows, crs, name=source.sourceName(), screened=bool(fixes.study), **options)
        if not fixes.study:
            return tracking
        earlier = fixes.study.account_before_review
        return replace(
            tracking,
            fixes=replace(tracking.fixes, pooled=fixes.study.pooled or tracking.fixes.pooled),
            account=replace(earlier.then(tracking.account), sources=earlier.sources),
        )

    def read(self, run: Run, share: float, **cleaning: Any) -> ReadFixes:
        """The fixes without those excluded, as a `share` of the progress. Notes on them go to the log."""
        fixes, keys = run.prepared["fixes"], run.text("LEAVE_OUT").split()
        reading = self.reading(run, fixes) | without_empty(cleaning)
        struck = [Struck(EARLIER_REASON, (), tuple(set(keys) - {"none"}))] if keys else fixes.recipe.struck
        with stage(share):
            rows = run.prepared.get("rows") or fixes.rows()
            tracking = self.screened(run, fixes, rows, excluded=partial(is_struck, struck), **reading)
        is_unnamed = not (tracking.id_column or reading.get("id"))
        if is_unnamed:
            run.caveat = tr("All {:,} fixes were taken to be of one animal, as no field names any.")
            run.caveat = run.caveat.format(tracking.account.used)
            run.feedback.pushWarning(run.caveat)
        cleaned = {option.name: reading[option.name] for option in CLEANING if option.name in reading}
        imported = (fixes.recipe.imported or {k: v for k, v in reading.items() if k != "local"}) | cleaned
        if is_unnamed or reading.get("id") in ("none", "file"):
            imported["id"] = "none"  # in a file, too, all fixes are then one animal's
        kept = _exclusions_in_force(run, tracking, fixes, struck)
        recipe = Recipe({}, reading, imported, {}, kept)
        return ReadFixes(require_usable(run, tracking, warn=not self.warns_at_end), recipe)

    def declare_cleaned(self) -> None:
        self.add_layer(
            "OUTPUT", tr("Fixes"), "points", tr("With the fields id and time (UTC), and their own.")
        )
        account = tr("For each animal, the rows read, left out for each reason, and used.")
        self.add_layer("ACCOUNT", tr("Account of the rows"), "", account, optional=True)
        self.add_layer(
            "LEFT_OUT", tr("Rows left out"), "points", tr("Each with its reason."), optional=True, made=False
        )

    def write_cleaned(self, run: Run, tracking: Tracking, imported: dict[str, Any], **first: Any) -> None:
        """The layer keeps the options by which it was `imported`, so that a study can take later files."""
        run.log_account(tracking.account)
        run.write("ACCOUNT", results.account(tracking.account))
        warning = " ".join(self.words(note) for note in tracking.account.remarks if note.animals)
        kept = import_property(imported, Path(run.results.get("OUTPUT", "")).absolute().parent)
        view = results.view_of(tracking.usable, tracking.crs)
        with stage(0.9):
            used, mark = results.used(tracking, **first), {qml.MARK: qml.FRESH}
            style = used.style.replace(qml.options(mark), qml.options(mark | kept))  # for other projects
            run.write(
                "OUTPUT",
                replace(used, style=style),
                Presentation(view=view, warning=warning, properties=kept),
            )
        if run.has("LEFT_OUT"):
            run.write("LEFT_OUT", results.left_out(tracking))


def without_empty(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def _from_settings(run: Run, fixes: FixesInput) -> dict[str, Any]:
    """What a settings file says of reading and cleaning, less what was done when the layer was imported."""
    saved, done = settings_in(run, "reading", "cleaning"), fixes.recipe.imported
    names, fields = [option.name for option in (*LAYER_OPTIONS, *CLEANING)], fixes.source.fields().names()
    if not (done or fixes.study):
        names += [name for name in ("id", "time") if saved.get(name) in ("none", *fields)]
    undone = {name: saved[name] for name in names if name in saved and saved[name] != done.get(name)}
    if "deployments" in done:  # its ids are animals by now, and no longer collars
        undone.pop("deployments", None)
    return merge_settings(undone, {})


def _exclusions_in_force(run: Run, tracking: Tracking, given: FixesInput, applied: Any) -> tuple[Struck, ...]:
    """The exclusions that concern these animals, with their spans. Those that match no fix are named."""
    fixes, reviewed, kept = tracking.fixes, given.recipe.struck, []
    animals, excluded, lost = set(fixes.animals[0]), is_struck(applied, fixes), []
    unclaimed = excluded.copy()
    for each, rows in zip(reviewed, rows_struck(fixes, reviewed), strict=True):
        is_ours = len(rows) or given.study or any(span.id in animals for span in each.spans)
        if is_ours and excluded[rows].all():
            kept.append(each if each.spans or not len(rows) else Struck.of(fixes, rows, each.reason))
            lost += [span for span in each.spans if span.id in animals or not len(rows)]
            unclaimed[rows] = False
    for note in excluded_fixes(fixes, lost)[1] if lost else ():
        run.warn(note)
    keys = {key for each in applied if each.reason == EARLIER_REASON and not each.spans for key in each.keys}
    if keys and (missing := keys - set(review.fix_keys(fixes))):
        warning = tr("{} of the fixes that were excluded in the review are not among these, or have changed.")
        run.warn(Note.of("review", warning.format(len(missing))))
    if unclaimed.any():
        kept.append(Struck.of(fixes, np.flatnonzero(unclaimed), EARLIER_REASON))
    return tuple(kept)


def require_usable(run: Run, tracking: Tracking, *, warn: bool = True) -> Tracking:
    for note in tracking.account.remarks if warn or not tracking.account.used else ():
        run.warn(note)
    if not tracking.account.used:
        raise InputError(tr("There are no usable fixes: {}").format(tracking.account.summary))
    return tracking
