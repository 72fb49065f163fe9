"""Numbers, names and lists as maps, tables and prose write them."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ..core.tracks.residency import DOUBTFUL
from ..errors import printable
from ..study.grouping.groups import Group
from ..study.jobs import Outline
from ..study.ranges import Range
from ..study.units import AreaUnit, unit_suiting

MISSING = "\N{EN DASH}"
WIDEST_FACTOR = 1e6  # between the ends of a ratio's interval that a sentence still gives


def format_significant(value: float) -> str:
    """Three significant digits, and never an exponent.

    >>> format_significant(12345.6), format_significant(1.5), format_significant(0.000123456)
    ('12,346', '1.50', '0.000123')
    """
    if not math.isfinite(value):
        return MISSING
    rounded = float(f"{value:.3g}")
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}" if value else "0"


def format_short(value: float) -> str:
    """Like `format_significant`, without trailing zeros."""
    return (
        format_significant(value) if value >= 100 else np.format_float_positional(value, 3, False, False, "-")
    )


def format_fixed(value: float, decimals: int = 1) -> str:
    return f"{value:,.{decimals}f}" if math.isfinite(value) else MISSING


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def ratio_interval_text(low: float, high: float) -> str:
    """The interval of a ratio, for a sentence. Tables give its ends however far apart they are."""
    if high > WIDEST_FACTOR * low:
        return "95% interval too wide to be of use"
    return f"95% interval {format_significant(low)} to {format_significant(high)}"


def join_with_and(items: Iterable[str]) -> str:
    """A list as prose: "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def length_text(metres: float) -> str:
    return f"{metres / 1000:,g} km" if metres >= 1000 else f"{metres:g} m"


def scale_bar_length(most: float) -> float:
    """The longest scale bar of 1, 2 or 5 times a power of ten that fits."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step == 1 or step * power <= most)


def area_text(square_metres: float, unit: AreaUnit, interval: tuple[float, float] | None = None) -> str:
    """At least three significant digits.

    >>> from ..study.units import HECTARE, KM2
    >>> area_text(12_345_678, KM2), area_text(4280, HECTARE), area_text(21_318_213e6, KM2)
    ('12.3 km²', '0.428 ha', '21.3 million km²')
    >>> area_text(5e6, KM2, (4.21e6, 7e6))
    '5 km² (4.21 to 7)'
    """
    size, symbol = unit.square_metres, unit.symbol
    size, symbol = (1e6 * size, f"million {symbol}") if square_metres >= 1e6 * size else (size, symbol)
    ends = f" ({format_short(interval[0] / size)} to {format_short(interval[1] / size)})" if interval else ""
    return f"{format_short(square_metres / size)} {symbol}{ends}"


def interval_of(outline: Outline) -> tuple[float, float] | None:
    """The 95 percent interval of an outline's square metres, if it has one."""
    low, high = (1e6 * outline.extras.get(end, math.nan) for end in ("low_km2", "high_km2"))
    return None if math.isnan(low) else (low, high)


def outline_name(outline: Outline) -> str:
    if (share := outline.extras.get("colony_pct")) is not None:
        return f"≥ {share:g}% of the colony"
    if (share := outline.extras.get("animal_pct")) is not None:
        return f"≥ {share:g}% of animals" if share else "Any animal"
    unit = "m³" if "volume_km3" in outline.extras else "m²"
    return f"≥ {outline.threshold:.3g} per {unit}" if outline.level is None else f"{outline.level:g}%"


def outline_text(outline: Outline, unit: AreaUnit | None = None) -> str:
    """Such as "95%: 5 km² (4.21 to 7)". Without a unit of area, it takes one that suits this outline."""
    if (volume := outline.extras.get("volume_km3")) is not None:
        size, symbol = (1e9 * volume, "m³") if volume < 1e-3 else (volume, "km³")
        return f"{outline_name(outline)}: {format_short(size)} {symbol}"
    area = outline.polygon.area
    return f"{outline_name(outline)}: {area_text(area, unit or unit_suiting([area]), interval_of(outline))}"


def is_doubtful(range_: Range) -> bool:
    return range_.residency.verdict in DOUBTFUL


def estimator_titles(ranges: Iterable[Range]) -> str:
    """The estimator that made the ranges, or several, each with the number of its own."""
    used = Counter(range_.estimate.title for range_ in ranges).most_common()
    return "; ".join(name + f" ({count:,})" * (len(used) > 1) for name, count in used)


def short_name(group: Group | str, longest: int) -> str:
    """A group's name on one line. A long one loses its middle, since names differ at their ends."""
    name = printable(str(group))
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"
