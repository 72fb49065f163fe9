"""The report's words on habitat selection: a sentence for each result, and the Methods."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ...references import HARTUNG, LAZARUS, Statement
from ...study.analyses import Row
from ...study.grouping.classes import EVERYONE
from ...study.grouping.groups import Group
from ..labels import format_count, format_significant, join_with_and, ratio_interval_text


def sentences(analysis: str, rows: Sequence[Row]) -> list[str]:
    """What each result says. Other analyses have none."""
    if analysis == "selection_ratios":
        return [_of_ratio(row) for row in rows if not math.isnan(row["ratio"])]
    if analysis != "rsf":
        return []
    of_ranges = {(Group.of_row(row), row["term"]): row for row in rows if row["row"] == "animal"}
    said = []
    for mean in (row for row in rows if row["row"] == "mean"):
        if mean["n_animals"] > 1:
            said.append(_of_coefficient(mean, _animals(mean["id"], mean["n_animals"])))
        elif mean["n_animals"]:
            own = {group: of_ranges[group, mean["term"]] for group in mean["groups"]}
            said += [_of_coefficient(row, str(group)) for group, row in own.items() if row["n_animals"]]
        else:
            said.append(f"{_opening(mean['id'])}{mean['term']} has no estimate: {mean['why_blank']}.")
    return said


def _opening(group: str) -> str:
    return "The term " if group == EVERYONE else f"In the class {group}, the term "


def _animals(group: str, count: int) -> str:
    return f"The {format_count(count, 'animal')}" + ("" if group == EVERYONE else f" in the class {group}")


def _times(value: float, low: float, high: float, than: str) -> str:
    ends = f" ({ratio_interval_text(low, high)})"
    return f"{format_significant(value)} times {than}{ends * (not math.isnan(low + high))}"


def _verb(low: float, high: float, neutral: float) -> str:
    return "selected" if low > neutral else "avoided" if high < neutral else ""


def _of_ratio(row: Row) -> str:
    who, name = _animals(row["group"], row["n_animals"]), row["class"]
    name = f"the class {name}" if name[0].isdigit() or name in ("inside", "outside") else name
    if not row["ratio"]:
        return f"{who} never used {name}."
    ratio = _times(row["ratio"], row["low"], row["high"], "its availability")
    if verb := _verb(row["low"], row["high"], 1):
        return f"{who} {verb} {name}: its use was {ratio}."
    doubt = "" if math.isnan(row["se"]) else ", which shows no clear selection"
    return f"{who} used {name} at {ratio}{doubt}."


def _of_coefficient(row: Row, who: str) -> str:
    from ..plots.selection import step_of, step_text  # Matplotlib comes with them

    step, verb = step_of(row), _verb(row["low"], row["high"], 0)
    ratio, low, high = (
        math.exp(step * row[key]) if abs(step * row[key]) < 14 else math.nan
        for key in ("estimate", "low", "high")
    )
    strength = _times(ratio, low, high, "as much")
    if row["habitat"] is not None:
        what, place = (
            f"{row['habitat']} ({row['layer']}), compared with {row['reference']}",
            "a place in that class",
        )
    elif row["layer_kind"] == "distance":
        side = "near" if verb == "avoided" else "far from"
        what = f"places {side} {row['term']}" if verb else f"the distance to {row['term']}"
        place, verb = f"a place {step_text(row)} farther away", verb and "selected"
    else:
        what = (
            f"{'lower' if verb == 'avoided' else 'higher'} values of {row['term']}" if verb else row["term"]
        )
        place, verb = f"a place with {step_text(row)} more", verb and "selected"
    verdict = f"{who} {verb or 'showed no clear selection for'} {what}."
    return f"{verdict} All else being equal, {place} was used {strength}."


def methods(
    analysis: str, options: Mapping[str, Any], rows: Sequence[Row], widest: float
) -> list[Statement | str]:
    """What follows the analysis's own sentence in Methods. `widest` is the level of the widest isopleth."""
    if analysis == "selection_ratios":
        area = (
            "a study area that we supplied"
            if "available" in options
            else f"each animal's {widest:g}% isopleth"
        )
        use = "the time that they stood for" if rows[0]["by_time"] else "the weights of the ranges"
        return [
            f"The available area was {area}. Use was that of the fixes in it, weighted by {use}, and we left "
            "out fixes and areas that had no class.",
            *_classes({row["group"] for row in rows}, "ratios"),
        ]
    if analysis != "rsf":
        return []
    means = [row for row in rows if row["row"] == "mean"]
    said: list[Statement | str] = [
        f"The covariates were {join_with_and(dict.fromkeys(map(_covariate, rows)))}. We left out fixes and "
        "areas where a layer had no data, and classes that an animal never used."
    ]
    if options.get("sandwich"):
        text = f"Each range's intervals came from an autocorrelation-robust sandwich estimator ({LAZARUS})."
        said.append(Statement(text, (LAZARUS,)))
    if any(row["n_animals"] > 1 for row in means):
        text = (
            "We averaged each coefficient over animals with a random-effects model fitted by REML, with the "
            f"intervals of Hartung and Knapp ({HARTUNG.short[-4:]}). An animal counted once in a mean."
        )
        said += [Statement(text, (HARTUNG,)), *_classes({row["id"] for row in means}, "means")]
    return said


def _covariate(row: Row) -> str:
    if row["habitat"] is not None:
        return f"{row['layer']} (classes, with {row['reference']} as the reference)"
    return f"the distance to {row['layer']} (m)" if row["layer_kind"] == "distance" else row["layer"]


def _classes(names: set[str], what: str) -> list[str]:
    return [f"We computed separate {what} for {join_with_and(sorted(names))}."] * (names != {EVERYONE})
