"""The report's tables, each with the words that explain its columns."""

import json
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ...study.analyses import GROUP, Analysis, Row
from ...study.column_titles import LABELS
from ...study.grouping.groups import Group
from ...study.grouping.periods import as_text, natural_order
from ...study.jobs import Outline
from ...study.ranges import Range, Study
from ...study.units import AreaUnit, holds_km2
from ..labels import (
    MISSING,
    format_fixed,
    format_significant,
    interval_of,
    is_doubtful,
    join_with_and,
    outline_name,
)
from ..markup import Content, Element, tag
from .prose import without_zone

MOST_ROWS = 30  # of a table that is shown without a box to scroll in
MOST_PAIRS = 1000
LONG_TEXT = 40  # letters; a longer cell wraps
# A table gives only the date: the times at which trips begin would tell when the sun rose.
CLOCK = re.compile(r"^(\d{4}-\d\d-\d\d)[T ]\d\d:.*")
BY_ANIMAL = "Ordered by animal."


class Line(NamedTuple):
    """A row of a table, and the groups by which the page's search finds it."""

    groups: Sequence[Group]
    cells: Sequence[Content]


def about(groups: Sequence[Group]) -> str | None:
    return json.dumps([[group.id, group.period] for group in groups]) if groups else None


def listing(content: Element, order: str, *, is_long: bool, hint: str = "") -> Element:
    """Rows or cards under a line that says how they are ordered, and whether any are filtered out."""
    words = tag("span", order, class_="by"), " ", tag("span", hint, class_="hint"), " "
    box = tag("div", content, class_="box long" if is_long else "box", tabindex=0)
    return tag(
        "div", tag("p", *words, tag("strong", class_="left"), class_="facts order"), box, class_="listing"
    )


def table(
    head: Sequence[str],
    lines: Sequence[Line],
    *,
    texts: Iterable[int],
    order: str = BY_ANIMAL,
    total: Sequence[str] = (),
) -> Element:
    """`texts` are the places of the columns that hold words. No cell is empty, so each row pastes whole."""
    kinds = dict.fromkeys(texts, "text")

    def row(name: str, cells: Sequence[Content], groups: Sequence[Group] = ()) -> Element:
        written = []
        for at, cell in enumerate(cells):
            wraps = name == "td" and isinstance(cell, str) and len(cell) > LONG_TEXT
            kind = "text long-text" if wraps else kinds.get(at)
            written.append(tag(name, MISSING if cell in (None, "") else cell, class_=kind))
        return tag("tr", *written, data_about=about(groups))

    content = tag(
        "table",
        tag("thead", row("th", head)),
        tag("tbody", *(row("td", line.cells, line.groups) for line in lines)),
        tag("tfoot", row("td", total)) if total else None,
    )
    return listing(content, order, is_long=len(lines) > MOST_ROWS, hint="Click a heading to sort.")


def name(words: object) -> Element:
    return tag("span", str(words), class_="name")


def verdict(range_: Range) -> Element:
    return tag("span", range_.residency.verdict, class_="verdict" + " doubt" * is_doubtful(range_))


def label(column: str) -> str:
    return LABELS.get(column, column.replace("_", " ").capitalize())


def _group_head(study: Study) -> list[str]:
    return [label(column) for column in GROUP if column in study.columns]


def _line(group: Group, *cells: Content) -> Line:
    return Line([group], [*map(name, group.columns.values()), *cells])


def _interval(low: Any, high: Any) -> str:
    if low is None or math.isnan(low):
        return MISSING
    return f"{format_significant(low)} to {'∞' if high == math.inf else format_significant(high)}"


def areas(study: Study) -> list[Content]:
    """A row for each group and level, and why any figure is blank."""
    has_intervals, has_heldout = "low_km2" in study.columns, "heldout" in study.columns
    has_days = any(math.isfinite(range_.residency.days) for range_ in study.ranges)
    is_mixed = len({range_.is_predictive for range_ in study.ranges}) > 1
    size = study.area_unit.square_metres

    def line(range_: Range, outline: Outline) -> Line:
        low, high = interval_of(outline) or (math.nan, math.nan)
        return _line(
            range_.group,
            outline_name(outline),
            format_significant(outline.polygon.area / size),
            *[_interval(low / size, high / size)] * has_intervals,
            verdict(range_),
            *[range_.kind] * is_mixed,
            f"{len(range_.estimate.sample):,}",
            *[format_fixed(range_.residency.days, 0)] * has_days,
            format_fixed(outline.coverage),
            *[format_fixed(outline.extras.get("heldout", math.nan))] * has_heldout,
        )

    names = _group_head(study)
    head = [
        *names,
        "Level",
        f"Area ({study.area_unit.symbol})",
        *["95% interval"] * has_intervals,
        "Verdict",
        *["Range"] * is_mixed,
    ]
    texts = [*range(len(names)), *range(head.index("Verdict"), len(head))]
    head += ["Fixes", *["Days"] * has_days, "Fixes inside (%)", *["Held-out fixes inside (%)"] * has_heldout]
    guide = "Days run from the first fix to the last, less any breaks of over two months." * has_days
    if any(range_.is_predictive for range_ in study.ranges):
        guide += " A long-run range allows for use yet to come, so it often holds more fixes than its level."
    if has_heldout:
        guide += " Held-out fixes are each judged by a range that was fitted without their block of time."
    lines = [line(range_, outline) for range_ in study.ranges for outline in range_.outlines]
    blanks = [
        _line(range_.group, note.public)
        for range_ in study.ranges
        for note in range_.remarks
        if note.kind == "blank"
    ]
    skipped = [_line(group, reason.public, f"{count:,}") for group, count, reason in study.skipped]
    parts: list[Content] = [table(head, lines, texts=texts), tag("p", guide, class_="facts")]
    if blanks:
        parts += [tag("h3", "Why figures are blank"), _reasons([*names, "Why"], blanks)]
    if skipped:
        why = table([*names, "Why", "Fixes"], skipped, texts=range(len(names) + 1))
        parts += [tag("h3", "No range", id="skipped"), why]
    return parts


def sizes_without_counts(study: Study) -> list[Content]:
    """Each size and verdict, and the groups without one, with no figure that rests on a count of fixes."""
    names = _group_head(study)
    shown = (*GROUP, "level", "area_km2", "low_km2", "high_km2", "volume_km3", "foot_km2", "range", "verdict")
    columns = {name: kind for name, kind in study.columns.items() if name in shown}
    _, sizes = analysis_table(Analysis("sizes", "", "", "", columns), study.rows, study.area_unit)
    parts: list[Content] = [tag("div", sizes, id="doubts")]
    if study.skipped:
        groups = [_line(each.group) for each in study.skipped]
        parts += [tag("h3", "No range", id="skipped"), table(names, groups, texts=range(len(names)))]
    return parts


def animals(study: Study) -> list[Content]:
    """What the table of animals says of each."""
    columns = study.trait_columns
    traits = {range_.group.id: range_.traits for range_ in study.ranges}
    lines = [_line(Group(id), *map(as_text, own.values())) for id, own in traits.items()]
    texts = [0, *(place for place, kind in enumerate(columns.values(), 1) if kind is str)]
    return [table([label("id"), *columns], lines, texts=texts)]


def doubts(study: Study) -> list[Content]:
    """The ranges that may not be home ranges, together."""
    doubtful = [range_ for range_ in study.ranges if is_doubtful(range_)]
    lines = [_line(range_.group, verdict(range_), range_.residency.message) for range_ in doubtful]
    head = [*_group_head(study), "Verdict", "Why"]
    return [tag("h3", "In doubt", id="doubts"), _reasons(head, lines)] if lines else []


def _reasons(head: Sequence[str], lines: Sequence[Line]) -> Element:
    """A table of words that ends in a sentence."""
    return tag("div", table(head, lines, texts=range(len(head))), class_="reasons")


def overlap(rows: Sequence[Row], unit: AreaUnit) -> list[Content]:
    """Each pair that overlaps, once, with the most alike first."""
    both_ways: dict[tuple[Group, Group], list[Row]] = {}
    for row in rows:
        pair = Group.of_row(row), Group(row["other_id"], row.get("other_per"))
        both_ways.setdefault(pair, []).append(row)
    order = {pair: at for at, pair in enumerate(both_ways)}
    pairs = [(a, b) for a, b in order if order[a, b] < order[b, a]]
    meeting = [pair for pair in pairs if both_ways[pair][-1]["shared_km2"] > 0]
    meeting.sort(key=lambda pair: (pair[0].id == pair[1].id, -both_ways[pair][-1]["ba"]))
    text = f"Pairs that overlap: {len(meeting):,} of the {len(pairs):,} compared."
    if "period" in rows[0]:
        text += " A pair is two animals in one period, or one animal in two."
    if apart := sum(both_ways[a, b][0]["same_time"] == "no" for a, b in meeting if a.id != b.id):
        text += (
            f" In {apart:,} the two animals were never tracked at the same time, so they may not have met."
        )
    if len(meeting) > MOST_PAIRS:
        text += f" Here are the first {MOST_PAIRS:,}; the table of overlap (overlap.csv) has them all."
    if not meeting:
        return [tag("p", text)]

    has_intervals = any(row["ba_high"] > 0 for row in rows)

    def figures(one: Row, other: Row) -> list[str]:
        indices = [one["hr"], other["hr"], one["phr"], other["phr"]]
        indices += [one[index] for index in ("vi", "ba", "udoi", "hellinger")]
        return [
            f"{one['level']:g}%",
            format_significant(unit.per_km2 * one["shared_km2"]),
            *(format_fixed(each, 2) for each in indices),
            *[MISSING if math.isnan(one["ba_low"]) else f"{one['ba_low']:.2f} to {one['ba_high']:.2f}"]
            * has_intervals,
        ]

    lines = [
        Line([a, b], [name(a), name(b), one["same_time"], *figures(one, other)])
        for a, b in meeting[:MOST_PAIRS]
        for one, other in zip(both_ways[a, b], both_ways[b, a], strict=True)
    ]
    head = [
        "A",
        "B",
        "Tracked at the same time",
        "Level",
        f"Shared ({unit.symbol})",
        "HR of A",
        "HR of B",
        "PHR of A",
        "PHR of B",
    ]
    guide = (
        "HR of A is the share of A's area that B's covers. PHR of A is the share of B's use that lies in A's "
        "range. VI (volume of intersection) and BA (Bhattacharyya's affinity) run from 0, no use in common, "
        "to 1, the same use. UDOI passes 1 where both concentrate on the same spots. The Hellinger distance "
        "runs from 0, the same use, to 1.41."
    )
    head += ["VI", "BA", "UDOI", "Hellinger"]
    if has_intervals:
        head += ["95% interval of BA"]
        guide += " The interval is corrected for the bias that makes estimated ranges look less alike."
    order_text = "Ordered by BA, the most alike first."
    if "period" in rows[0]:
        order_text += " Pairs of different animals come before an animal with itself."
    indices = table(head, lines, texts=(0, 1, 2), order=order_text)
    return [tag("p", text), indices, tag("p", guide, class_="facts")]


def analysis_table(analysis: Analysis, rows: Sequence[Row], unit: AreaUnit) -> list[Content]:
    """The rows of any analysis, without the columns that are private or empty."""
    kinds = {
        column: kind
        for column, kind in analysis.columns.items()
        if column not in analysis.private and any(_cell(row.get(column), kind) != MISSING for row in rows)
    }
    intro = analysis.help
    if analysis.geometry == "points":
        kinds = {
            column: kind if column in GROUP else float
            for column, kind in kinds.items()
            if _kept(column, kind)
        }
        rows, intro = _medians(rows, kinds), f"{intro} Here is each group's median."
    names = list(kinds)
    in_km2 = list(filter(holds_km2, names))
    rows = [row | {each: row.get(each) and unit.per_km2 * row[each] for each in in_km2} for row in rows]
    # The two ends of an interval share a cell.
    high_of = {
        low: high
        for low in names
        if "low" in low.split("_") and (high := low.replace("low", "high")) in kinds
    }
    shown = [column for column in names if column not in high_of.values()]

    def cell(row: Row, column: str) -> Content:
        if column in high_of:
            return _interval(row[column], row[high_of[column]])
        if column == "level":
            return f"{row[column]:g}%"
        if column == "year":
            return str(row[column])
        text = _cell(row.get(column), kinds[column])
        return name(text) if column in GROUP else text

    lines = [
        Line([Group.of_row(row)] if "id" in row else [], [cell(row, each) for each in shown]) for row in rows
    ]
    head = ["95% interval" if column in high_of else label(column) for column in shown]
    head = [words.replace("km²", unit.symbol) for words in head]
    texts = [at for at, column in enumerate(shown) if kinds[column] is str]
    order = BY_ANIMAL if shown[0] == "id" else f"Ordered by {head[0].lower()}."
    return [tag("p", intro), table(head, lines, texts=texts, order=order)]


def _kept(column: str, kind: type) -> bool:
    return column in GROUP or kind is not str


def _cell(value: Any, kind: type) -> str:
    if value is None or value != value:
        return MISSING
    if kind is float:
        return "∞" if value == math.inf else f"{value:.2e}" if 0 < value < 1e-5 else format_significant(value)
    return f"{int(value):,}" if kind is int else CLOCK.sub(r"\1", str(value))


def _medians(rows: Sequence[Row], columns: Iterable[str]) -> list[Row]:
    """One row for each group, from a row for each fix."""
    by_group = defaultdict(list)
    for row in rows:
        by_group[Group.of_row(row)].append(row)
    figures = [column for column in columns if column not in GROUP]
    return [
        {**group.columns, **{column: statistics.median(row[column] for row in own) for column in figures}}
        for group, own in by_group.items()
    ]


def rows(study: Study) -> list[Content]:
    """The account: where the rows came from, what became of each animal's, and the notes on them."""
    account = study.account
    counts = sorted(account.rows(), key=lambda row: natural_order(row["id"]))
    outcomes = list(counts[0])[1:]
    lines = [_line(Group(row["id"] or "(none)"), *(f"{row[key]:,}" for key in outcomes)) for row in counts]
    total = ["Whole study", *(f"{sum(row[key] for row in counts):,}" for key in outcomes)]
    head = ["Animal or collar", *(key.capitalize().replace("dop", "DOP") for key in outcomes)]
    notes = [tag("li", without_zone(note.public, study)) for note in account.remarks]
    files = list(dict.fromkeys(path.name for path in account.files))  # its sources name a CRS and a time zone
    return [
        tag("p", account.summary),
        table(head, lines, texts=[0], total=total),
        tag("ul", *notes, class_="cautions") if notes else None,
        tag("p", f"Read from {join_with_and(files)}.", class_="facts") if files else None,
    ]
