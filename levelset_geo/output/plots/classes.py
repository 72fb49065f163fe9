"""Figures of classes of animals: their means, their ranges, and how well a sample stands for them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
from shapely import MultiPolygon

from ...study.analyses import Row, area_unit_of
from ...study.analyses.population import animals_in
from ..backdrop import Backdrop
from ..labels import format_significant
from ..theme import INK, MapTheme, distinct_colours
from .figures import fonts_for
from .panels import MapOptions, draw_map

MOST_ANIMALS = 40  # each with a line of its own; more are dots on their class's line


def draw_forest(figure: Figure, rows: Sequence[Row]) -> None:
    """A panel for each level, with each animal's area and interval above those of its class."""
    levels = sorted({row["level"] for row in rows})
    unit, colours = area_unit_of(rows), distinct_colours(row["class"] for row in rows)
    first = [row for row in rows if row["level"] == levels[0]]
    is_full = sum(row["n_animals"] for row in first) <= MOST_ANIMALS
    lines = sum(1.6 + is_full * row["n_animals"] for row in first)
    margin = max(1.6, 0.6 + 0.07 * max(len(row["class"]) for row in first))  # for the names
    figure.set_size_inches(min(margin, 6) + 3.2 * len(levels), 0.9 + (0.2 if is_full else 0.3) * lines)
    figure.set_layout_engine("constrained")
    panels = figure.subplots(1, len(levels), sharey=True, squeeze=False)[0]
    for axes, level in zip(panels, levels, strict=True):
        names: dict[float, tuple[str, bool]] = {}
        line = 0.0
        for row in (row for row in rows if row["level"] == level):
            colour = colours[row["class"]]
            for animal, km2 in row["animals"].items():
                area, low, high = np.multiply(km2, unit.per_km2)
                if is_full:
                    axes.plot([low, high], [line, line], color=colour, linewidth=0.8)
                    names[line] = animal, False
                axes.plot(area, line, "o", color=colour, markersize=3, alpha=1 if is_full else 0.4)
                line += is_full
            mean = [unit.per_km2 * row[key] for key in ("mean_km2", "low_km2", "high_km2")]
            axes.plot(mean[1:], [line, line], color=INK, linewidth=2)
            axes.plot(mean[0], line, "D", color=INK, markersize=6)
            axes.annotate(
                _summary(row, mean), (1.02, line), xycoords=("axes fraction", "data"), size=7, va="center"
            )
            names[line] = f"{row['class']} (n = {row['n_animals']})", True
            line += 1.6
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(axes.get_xlim())) < 2 else (1,))
        )
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_ylim(line - 0.8, -0.8)
        _finish(axes, f"{level:g}% area ({unit.symbol})")
    panels[0].set_yticks(list(names), [name for name, _ in names.values()], parse_math=False)
    for label, (name, is_class) in zip(panels[0].get_yticklabels(), names.values(), strict=True):
        label.set(family=fonts_for(name), weight="bold" if is_class else "normal")


def _summary(row: Row, mean: Sequence[float]) -> str:
    """The class's mean and interval, and under it any ratio."""

    def with_interval(value: float, low: float, high: float) -> str:
        ends = f" ({format_significant(low)} to {format_significant(high)})" if np.isfinite(low) else ""
        return format_significant(value) + ends

    ratio = f"\nratio {with_interval(row['ratio'], row['ratio_low'], row['ratio_high'])}"
    return with_interval(*mean) + ratio * (row["class"] != row["against"])


def draw_population(figure: Figure, rows: Sequence[Row], backdrop: Backdrop) -> None:
    ranges = {row["class"]: row["range_"] for row in rows}
    draw_map(
        figure,
        list(ranges.values()),
        "panels",
        MapOptions(MapTheme(area_unit_of(rows)), fixes=False, backdrop=backdrop),
    )


def draw_corridors(figure: Figure, rows: Sequence[Row], backdrop: Backdrop) -> None:
    """A map for each class, with the area that any animal uses, and the corridors of larger shares."""
    shares = sorted({0, *(row["animal_pct"] for row in rows if row["at_least"] > 1)}, reverse=True)
    ranges = []
    for _, of_class in groupby(rows, lambda row: row["class"]):
        own = {row["at_least"]: row for row in of_class}
        range_, count = own[1]["range_"], own[1]["n_animals"]
        widest, outlines = range_.outlines[-1], []
        for share in shares:
            polygon = own.get(animals_in(share, count), {}).get("in_metres", MultiPolygon())
            outlines.append(widest._replace(polygon=polygon, extras=widest.extras | {"animal_pct": share}))
        ranges.append(replace(range_, outlines=outlines))
    caption = "Corridors, where the animals' widest isopleths overlap"
    look = MapOptions(MapTheme(area_unit_of(rows)), fixes=False, backdrop=backdrop, caption=caption)
    draw_map(figure, ranges, "panels", look)


def draw_sites(figure: Figure, rows: Sequence[Row], backdrop: Backdrop) -> None:
    """A map for each class, with the area that each share of the colony uses."""
    shares, ranges = sorted({row["colony_pct"] for row in rows}, reverse=True), []
    for _, of_class in groupby(rows, lambda row: row["class"]):
        own = {row["colony_pct"]: row for row in of_class}
        range_, represent = own[min(own)]["range_"], own[min(own)]["represent"]
        widest, outlines = range_.outlines[-1], []
        for share in shares:
            row = own.get(share, {})
            birds = {name: row[name] for name in ("birds_min", "birds_max") if name in row}
            extras = widest.extras | birds | {"colony_pct": share, "represent": represent}
            outlines.append(widest._replace(polygon=row.get("in_metres", MultiPolygon()), extras=extras))
        ranges.append(replace(range_, outlines=outlines))
    caption = "Important sites, where the animals' 50% cores overlap"
    look = MapOptions(
        MapTheme(area_unit_of(rows)), fixes=False, backdrop=backdrop, caption=caption, shows_shores=True
    )
    draw_map(figure, ranges, "panels", look)


def draw_representation(figure: Figure, rows: Sequence[Row]) -> None:
    """For the widest level, a curve for each class. It reaches the dashed line once animals are enough."""
    level = max(row["level"] for row in rows)
    figure.set_size_inches(6, 3.2)
    figure.set_layout_engine("constrained")
    colours = distinct_colours(row["class"] for row in rows)
    axes, curves, names = figure.subplots(), [], []
    for name, own in groupby((row for row in rows if row["level"] == level), lambda row: row["class"]):
        points = np.transpose([(row["n_animals"], row["inside_pct"]) for row in own])
        curves += axes.plot(*points, "o-", markersize=3, linewidth=1, color=colours[name])
        percent = next(row["represent"] for row in rows if (row["class"], row["level"]) == (name, level))
        names.append(f"{name}: {percent:.1f}% representative")
    axes.axhline(level, color=INK, linewidth=0.8, linestyle="--")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylim(0, 100)
    axes.set_ylabel(f"Another animal's use inside the {level:g}% range (%)", size=8)
    _finish(axes, "Animals in the range")
    for text in figure.legend(
        curves, names, loc="outside right upper", frameon=False, fontsize=8
    ).get_texts():
        text.set(parse_math=False, family=fonts_for(text.get_text()))


def _finish(axes: Axes, label: str) -> None:
    axes.set_xlabel(label, size=8)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)
