"""The library's results, as features that are ready to be written."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import shapely
from qgis.core import QgsRectangle, QgsReferencedRectangle

from levelset_geo.hosting import (
    DOUBTFUL,
    Account,
    Analysis,
    Crs,
    Fixes,
    Points,
    Reason,
    Study,
    Tracking,
    animal_colours,
    drawing_order,
    isopleth_layer,
    qml,
    review,
    styles,
    surface_layer,
    without_dbase_types,
)

from ..resources import tr
from .crs import qgis_crs
from .writing import Features


def crs_of(study: Study) -> Any:
    return qgis_crs(study.ranges[0].plane.crs)


def ranges(study: Study, crs: Crs | None = None) -> Features:
    """The isopleths, or the footprints of volumes, in a CRS or else the fixes'."""
    rows, style = isopleth_layer(study, _if_other(crs, study))
    columns = {name: kind for name, kind in study.columns.items() if name != "level" or study.rows[0][name]}
    ordered = [rows[place] for place in drawing_order(rows)]
    return Features.of_rows(ordered, columns, style, "polygons", qgis_crs(crs) if crs else crs_of(study))


def solids(study: Study, crs: Crs | None) -> Features:
    rows, style = surface_layer(study, _if_other(crs, study))
    return Features.of_rows(rows, study.columns, style, "solids", qgis_crs(crs) if crs else crs_of(study))


def _if_other(crs: Crs | None, study: Study) -> Crs | None:
    """None, unless it differs from the CRS of the fixes."""
    return crs if crs and qgis_crs(crs) != crs_of(study) else None


def doubts_message(study: Study, *, drawn: bool = True) -> str:
    """What the message bar says of the doubtful ranges, and of the groups without a range."""
    doubtful = [str(range_.group) for range_ in study.ranges if range_.residency.verdict in DOUBTFUL]
    skipped = [str(each.group) for each in study.skipped]
    doubt = tr("{} of {} ranges may not be home ranges: {}.")
    doubt += " " + (
        tr("They have a dashed outline, and the field Verdict says why.")
        if drawn
        else tr("The log says why.")
    )
    return " ".join(
        [doubt.format(len(doubtful), len(study.ranges), first_names(doubtful))] * bool(doubtful)
        + [tr("There is no range for {}; the log says why.").format(first_names(skipped))] * bool(skipped)
    )


def analysis_table(
    study: Study, analysis: Analysis, rows: Sequence[Any], shape: str | None = None
) -> Features:
    shape = analysis.geometry if shape is None else shape
    return Features.of_rows(rows, analysis.columns_of(study), "", shape, crs_of(study))


def account(account: Account) -> Features:
    rows = account.rows()
    return Features(pd.DataFrame(rows), styles.table_style(rows))


def points(
    fixes: Fixes, crs: Crs, table: pd.DataFrame | None = None, style: str = "", **first: Any
) -> Features:
    """Fixes with `id`, any `time`, the columns `first`, and those of their source's `table`."""
    frame = pd.DataFrame({"id": fixes.ids} | ({} if fixes.times is None else {"time": fixes.times}) | first)
    for name, column in () if table is None else table.reset_index(drop=True).items():
        if name not in ("id", "time", "fid", *first) or not _repeats(column, frame.get(name)):
            taken = {"fid", "geom", *map(str.lower, frame)}
            free = name
            while free.lower() in taken:
                free += "_"
            frame[free] = column
    style = style or styles.fixes_style(animal_colours(fixes, crs), timed=fixes.times is not None)
    return Features(frame, _with_plain_headings(style, frame), "points", _shapes(fixes.xy), qgis_crs(crs))


def _with_plain_headings(style: str, frame: pd.DataFrame) -> str:
    """QGIS then shows a collar's DOP,N,4,1 as DOP. The field keeps its name."""
    plain = {name: without_dbase_types(name) for name in frame}
    aliases = (qml.tag("alias", field=name, name=alias) for name, alias in plain.items() if alias != name)
    return style.replace("<aliases>", "<aliases>" + "".join(aliases), 1)


def used(tracking: Tracking, **first: Any) -> Features:
    return points(tracking.usable, tracking.crs, tracking.table[tracking.reasons == Reason.USED], **first)


def left_out(tracking: Tracking) -> Features:
    rows = tracking.reasons != Reason.USED
    reasons = np.array([Reason(code).label for code in tracking.reasons[rows].tolist()], object)
    style = _reasons_style(reasons)
    return points(tracking.fixes[rows], tracking.crs, tracking.table[rows], style, reason=reasons)


def left_out_rows(frame: pd.DataFrame, xy: Points, crs: Crs) -> Features:
    """From a table that has the columns of `left_out` already."""
    return Features(frame, _reasons_style(frame["reason"]), "points", _shapes(xy), qgis_crs(crs))


def _reasons_style(reasons: Any) -> str:
    return styles.marks_style("reason", {reason: reason for reason in sorted(set(reasons))})


def _shapes(xy: Points) -> Any:
    return np.where(np.isfinite(xy).all(axis=1), shapely.points(xy), np.array(None))


def tracks(fixes: Fixes, crs: Crs) -> Features:
    columns, lines = review.steps(fixes, crs)
    style = styles.tracks_style(animal_colours(fixes, crs))
    return Features(pd.DataFrame(columns), style, "lines", lines, qgis_crs(crs))


def view_of(fixes: Fixes, crs: Crs) -> QgsReferencedRectangle:
    return rectangle(review.main_bounds(fixes, crs), crs)


def rectangle(bounds: Any, crs: Crs) -> QgsReferencedRectangle:
    return QgsReferencedRectangle(QgsRectangle(*bounds.tolist()), qgis_crs(crs))


def _repeats(column: pd.Series, ours: pd.Series | None) -> bool:
    """Whether a source's column is one that we write anew, such as the `id` of a layer that we wrote."""
    if ours is None or column.name not in ("id", "time"):
        return column.name != "time"
    if column.dtype.kind == "M":
        column = pd.Series(column.to_numpy("datetime64[us]"))
    return bool((column.astype(str) == ours.astype(str)).all())


def first_names(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (
        tr(" and {} more").format(len(names) - most) if len(names) > most else ""
    )
