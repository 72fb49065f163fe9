"""Adding a later download to a study: which of its fixes are new, and what they change."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Mask
from .fixes import Fixes
from .grouping.periods import natural_order
from .screening.review import fix_keys


def known_fixes(earlier: Fixes, later: Fixes) -> Mask:
    """The later fixes that the study has already: by animal and time, or without a clock time by position.

    Positions are not compared where there is a time, since downloads round them differently.
    """

    def names(fixes: Fixes) -> pd.MultiIndex:
        seconds = np.floor(fixes.seconds) if fixes.times is not None else np.nan
        return pd.MultiIndex.from_arrays([fixes.ids, np.where(fixes.clocked, seconds, fix_keys(fixes))])

    return np.asarray(names(later).isin(names(earlier)))


def after_capture(earlier: Fixes, later: Fixes, days: float) -> Mask:
    """The later fixes in an animal's first days. One that the study has was not caught again."""
    dropped, known = np.zeros(len(later), bool), earlier.tracks(earlier.timed)
    for animal, rows in later.tracks(later.timed).items():
        seconds = later.seconds[rows]
        start = earlier.seconds[known[animal][0]] if animal in known else seconds[0] + days * 86400
        dropped[rows] = seconds < start
    return dropped


def changes(before: Iterable[Mapping[str, Any]], after: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A row for each isopleth of either run, with its fixes, area and verdict in both."""

    def by_isopleth(rows: Iterable[Mapping[str, Any]]) -> dict[tuple[Any, ...], Mapping[str, Any]]:
        return {(row["id"], row.get("period") or None, row["level"]): row for row in rows}

    old, new, rows = by_isopleth(before), by_isopleth(after), []
    for name in sorted(new | old, key=lambda name: natural_order(name[0])):
        was, now = old.get(name, {}), new.get(name, {})
        ratio = now["area_km2"] / was["area_km2"] if now and was.get("area_km2") else None
        rows.append(
            {
                **dict(zip(("id", "period", "level"), name, strict=True)),
                "was_fixes": was.get("n_fixes"),
                "n_fixes": now.get("n_fixes"),
                "was_km2": was.get("area_km2"),
                "area_km2": now.get("area_km2"),
                "change_pct": None if ratio is None else 100 * (ratio - 1),
                "was": was.get("verdict"),
                "verdict": now.get("verdict"),
            }
        )
    return rows
