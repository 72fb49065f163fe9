"""What every reader gives: a table of rows."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from ....core.arrays import Points
from ....errors import InputError
from ..columns.names import listed, lookup

if TYPE_CHECKING:
    from ..columns.positions import Crs


@dataclass(frozen=True)
class Table:
    """The rows of one file, sheet or layer. The index counts rows of data from 0."""

    frame: pd.DataFrame
    sheet: str = ""
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row of units
    notes: tuple[str, ...] = ()
    xy: Points | None = None  # a layer's geometry
    crs: "Crs | None" = None


def chosen_sheets(titles: list[str], sheet: str | None) -> list[str]:
    """The sheet or layer that the user named, or all of them."""
    if sheet is None:
        return titles
    if (title := lookup(titles, sheet)) is None:
        raise InputError(f"There is no sheet or layer {sheet!r}; there are {listed(titles, 20)}.")
    return [title]
