"""The report's words on comparisons, regressions and bands: a sentence for each result, and the Methods."""

import math
from collections.abc import Sequence

from ...references import HARTUNG, WINNER, Statement
from ...study.analyses import MIXED_MODEL, Row, area_unit_of
from ...study.grouping.classes import EVERYONE
from ...study.grouping.groups import Group
from ..labels import format_count, format_significant, join_with_and, ratio_interval_text

SIGNIFICANT = 0.05
MOST_SENTENCES = 40  # the table has every result


def sentences(analysis: str, rows: Sequence[Row]) -> list[str]:
    """Other analyses have none."""
    writer = {"compare": _of_classes, "regress": _of_terms, "band": _of_band}.get(analysis)
    return writer(rows)[:MOST_SENTENCES] if writer else []


def methods(analysis: str, rows: Sequence[Row]) -> list[Statement | str]:
    """What follows the analysis's own sentence in Methods."""
    said: list[Statement | str] = []
    if analysis == "overlap" and any(row.get("ba_high", 0) > 0 for row in rows):
        said.append(
            Statement(f"Intervals for BA were corrected for small-sample bias ({WINNER}).", (WINNER,))
        )
    if analysis == "compare" and len({row["class"] for row in rows}) > 1:
        said.append(
            Statement(f"Ratios between classes, and their tests, came from {MIXED_MODEL}", (HARTUNG,))
        )
        said.append(f"The reference class for ratios was {rows[0]['against']}.")
    if analysis == "regress":
        terms = {
            row["term"] + f" (against {row['against']})" * bool(row["against"]): 0
            for row in rows
            if row["of"].kind != "intercept"
        }
        ranges, animals = (
            format_count(rows[0]["n_ranges"], "range"),
            format_count(rows[0]["n_animals"], "animal"),
        )
        said.append(f"The terms were {join_with_and(terms)}, fitted to {ranges} of {animals}.")
        if doubtful := rows[0]["n_doubtful"]:
            said.append(f"Of those ranges, {doubtful:,} did not meet the criteria of residency.")
    what = {"compare": "comparison", "regress": "regression"}.get(analysis)
    if what and rows[0]["less_margin"]:
        said.append(f"The {what} took each long-run area without the margin that is drawn for a short track.")
    if what and (still := rows[0]["n_still"]):
        said.append(f"We left {format_count(still, 'range')} out of the {what}, since the collar lay still.")
    return said


def _of_classes(rows: Sequence[Row]) -> list[str]:
    said, unit = [], area_unit_of(rows)
    if any(row["less_margin"] for row in rows):
        said.append(
            "A long-run range is drawn with a margin for a short track, and counts here without it. So these "
            "areas are smaller than those in the table of areas."
        )
    for row in sorted(rows, key=lambda row: row["level"]):
        name, animals = row["class"], format_count(row["n_animals"], "animal")
        whose = f"the {animals}" if name == EVERYONE else f"the class {name} ({animals})"
        area, low, high = (unit.per_km2 * row[key] for key in ("mean_km2", "low_km2", "high_km2"))
        mean = f"{format_significant(area)} {unit.symbol} ({_interval(low, high)})"
        said.append(f"The mean {row['level']:g}% area of {whose} was {mean}.")
        if name != row["against"]:
            ratio = _times(
                row["ratio"], row["ratio_low"], row["ratio_high"], row["p_value"], f" as in {row['against']}"
            )
            said[-1] += f" Its typical range was {ratio}."
    return said


def _of_terms(rows: Sequence[Row]) -> list[str]:
    rows = [row for row in rows if row["of"].kind != "intercept"]
    given = "With the other terms held equal, " * (len({row["of"].variable for row in rows}) > 1)
    if any(row["of"].kind == "interaction" for row in rows):
        given = "With the other terms at 0 or at their reference class, "
    said = [_of_term(row, given) for row in rows]
    return [each[0].upper() + each[1:] for each in said]


def _of_term(row: Row, given: str) -> str:
    term, area = row["of"], f"{row['level']:g}% area"
    if term.kind == "interaction":
        effect = format_significant(row["estimate"]) + _test(
            _interval(row["low"], row["high"]), row["p_value"]
        )
        return f"for the logarithm of the {area}, the interaction {term.name} was {effect}."
    if term.kind == "class":
        step, opening = 1.0, f"the {area} where {term.variable} is {term.class_} was"
    elif term.kind == "log":
        step, opening = math.log(2), f"each doubling of {term.variable} went with a {area}"
    else:
        step = 10.0 ** round(math.log10(term.values.std()))
        opening = f"each increase of {step:g} in {term.variable} went with a {area}"
    ratio, low, high = (math.exp(min(step * row[key], 700)) for key in ("estimate", "low", "high"))
    than = f" as where it is {term.against}" * bool(term.against)
    return f"{given}{opening} {_times(ratio, low, high, row['p_value'], than)}."


def _of_band(rows: Sequence[Row]) -> list[str]:
    said = []
    for row in rows:
        where = f"between {row['z_min']:g} and {row['z_max']:g} m" + " over the polygons" * row["has_area"]
        said.append(f"{Group.of_row(row)} spent {row['use_pct']:.2f}% of its time {where}.")
        if row["n_flight"]:
            flight = f"{row['in_flight']:.1f}% of its time ({format_count(row['n_flight'], 'fix', 'fixes')})"
            said[-1] += f" It flew for {flight}, and {row['flight_pct']:.1f}% of that flight was there."
    return said


def _times(ratio: float, low: float, high: float, p_value: float, than: str) -> str:
    interval = _interval(low, high) if math.isnan(low) else ratio_interval_text(low, high)
    return f"{format_significant(ratio)} times as large{than}{_test(interval, p_value)}"


def _test(interval: str, p_value: float) -> str:
    p = "" if math.isnan(p_value) else "; p < 0.001" if p_value < 0.001 else f"; p = {p_value:.2g}"
    return f" ({interval}{p})" + ", which could be chance" * (p_value >= SIGNIFICANT)


def _interval(low: float, high: float) -> str:
    if math.isnan(low):
        return "too few animals for an interval"
    return f"95% interval {format_significant(low)} to {format_significant(high)}"
