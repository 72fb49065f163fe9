"""Forest plots of habitat selection."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ...study.analyses import Row
from ...study.grouping.classes import EVERYONE
from ...study.grouping.groups import Group
from ..labels import format_short, short_name
from ..theme import INK, MUTED, distinct_colours
from .figures import fonts_for

MOST_LINES = 45  # with more, animals are dots on the line of their mean
LONGEST_LABEL = 50  # characters, without the remark in brackets


class Line(NamedTuple):
    """One estimate with its interval. A mean may carry its animals' estimates as dots."""

    label: str
    values: tuple[float, float, float]  # the estimate, and the ends of its interval
    colour: str
    is_mean: bool = True
    dots: Sequence[float] = ()


def step_of(row: Row) -> float:
    """The round change in a measurement for which its coefficient is shown: about its spread."""
    return 10.0 ** math.floor(math.log10(2 * row["spread"])) if row["spread"] else 1.0


def step_text(row: Row) -> str:
    step = step_of(row)
    unit = " m" if row["layer_kind"] == "distance" else " unit" if step == 1 else " units"
    return (f"{step:,.0f}" if step >= 1 else format_short(step)) + unit


def draw_ratios(figure: Figure, rows: Sequence[Row]) -> None:
    """A line for each class, the most selected first. A dot is an animal."""
    has_groups = len({row["group"] for row in rows}) > 1
    has_several = any(row["n_animals"] > 1 for row in rows)
    order: dict[str, int] = {}
    for row in sorted(rows, key=lambda row: -np.nan_to_num(row["ratio"])):
        order.setdefault(row["class"], len(order))
    colours = distinct_colours(row["group"] for row in rows) if has_groups else {}
    lines = [
        Line(
            _label(row["class"], row["group"] if has_groups else None) + _why_no_interval(row, has_several),
            (row["ratio"] or math.nan, row["low"], row["high"]),
            colours[row["group"]] if has_groups else INK,
            dots=[ratio for ratio in row["animals"].values() if ratio] * (row["n_animals"] > 1),
        )
        for row in sorted(rows, key=lambda row: order[row["class"]])
    ]
    _draw(figure, {"Selection ratio, with its 95% interval. Above 1 is selected": lines}, is_log=True)


def _label(*names: str | None) -> str:
    """A habitat and whose use it is. If they are too long together, each is shortened by itself."""
    given = [name for name in names if name]
    longest = LONGEST_LABEL if sum(map(len, given)) <= LONGEST_LABEL else LONGEST_LABEL // len(given)
    return ", ".join(short_name(name, longest) for name in given)


def _why_no_interval(row: Row, has_several_animals: bool) -> str:
    if row["ratio"] == 0:
        return " (never used)"
    if row["n_animals"] == 1:
        return " (one animal)" * has_several_animals
    return " (too uncertain)" * (math.isnan(row["low"]) and not math.isnan(row["se"]))


def draw_rsf(figure: Figure, rows: Sequence[Row]) -> None:
    """A panel for each layer, with each animal's coefficient and interval above those of its class."""
    means = [row for row in rows if row["row"] == "mean"]
    of_ranges = {(Group.of_row(row), row["term"]): row for row in rows if row["row"] == "animal"}
    is_full = len(rows) <= MOST_LINES or all(len(row["groups"]) == 1 for row in means)
    terms = list(dict.fromkeys(row["term"] for row in means))
    panels: dict[str, list[Line]] = {}
    colours = distinct_colours(mean["id"] for mean in means)
    for mean in sorted(means, key=lambda row: terms.index(row["term"])):
        step, lines = step_of(mean), panels.setdefault(_axis_title(mean), [])
        own = {group: of_ranges[group, mean["term"]] for group in mean["groups"]}
        colour = INK if mean["id"] == EVERYONE else colours[mean["id"]]
        if is_full:
            for group, row in own.items():
                label = _label(mean["habitat"], str(group))
                lines.append(Line(label, _values(row, step), MUTED if colour == INK else colour, False))
        if len(own) > 1 or not is_full:
            name = mean["id"] if mean["id"] != EVERYONE else "mean" * (is_full or not mean["habitat"])
            label = f"{_label(mean['habitat'], name)} (n = {mean['n_animals']})"
            dots = [] if is_full else [step * row["estimate"] for row in own.values()]
            lines.append(Line(label, _values(mean, step), colour, True, dots))
    _draw(figure, panels, is_log=False)


def _values(row: Row, step: float) -> tuple[float, float, float]:
    return step * row["estimate"], step * row["low"], step * row["high"]


def _axis_title(row: Row) -> str:
    more = "farther" if row["layer_kind"] == "distance" else "more"
    per = f"against {row['reference']}" if row["habitat"] is not None else f"for {step_text(row)} {more}"
    return f"{row['layer']}: coefficient {per}, with its 95% interval"


def _draw(figure: Figure, panels: dict[str, list[Line]], *, is_log: bool) -> None:
    heights = [0.19 * len(lines) + 0.15 for lines in panels.values()]
    figure.set_size_inches(6.5, min(100, sum(heights) + 0.55 * len(panels)))
    figure.set_layout_engine("constrained")
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, lines) in zip(column, panels.items(), strict=True):
        _draw_lines(axes, lines)
        axes.axvline(float(is_log), color=MUTED, linewidth=0.8, linestyle="--")
        if is_log:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(
                LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(axes.get_xlim())) < 3 else (1,))
            )
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            _cut_wide_intervals(axes, lines)
        axes.set_xlabel(title, size=8, parse_math=False, family=fonts_for(title))
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)


def _cut_wide_intervals(axes: Axes, lines: Sequence[Line]) -> None:
    """A few very wide intervals run off the plot, so that the others stay legible."""
    estimates, lows, highs = np.transpose([line.values for line in lines])
    if np.isfinite(highs).any():
        shown = np.concatenate([[0], estimates, *(line.dots for line in lines)])
        margin, (left, right) = 2 * np.nanmedian(highs - lows), axes.get_xlim()
        axes.set_xlim(max(left, np.nanmin(shown) - margin), min(right, np.nanmax(shown) + margin))


def _draw_lines(axes: Axes, lines: Sequence[Line]) -> None:
    for at, (_, (estimate, low, high), colour, is_mean, dots) in enumerate(lines):
        axes.plot(
            dots,
            [at] * len(dots),
            "o",
            color=MUTED if colour == INK else colour,
            markersize=2.5,
            alpha=0.35,
            mew=0,
        )
        axes.plot([low, high], [at, at], color=colour, linewidth=2 if is_mean else 0.9)
        axes.plot(estimate, at, "D" if is_mean else "o", color=colour, markersize=5 if is_mean else 3)
    axes.set_ylim(len(lines) - 0.3, -0.7)
    axes.set_yticks(range(len(lines)), [line.label for line in lines], parse_math=False)
    has_animals = not all(line.is_mean for line in lines)
    for label, line in zip(axes.get_yticklabels(), lines, strict=True):
        label.set(family=fonts_for(line.label), weight="bold" if line.is_mean and has_animals else "normal")
