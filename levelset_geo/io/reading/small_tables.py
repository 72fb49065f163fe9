"""What the user's small tables share: finding the header, and reading starts and ends."""

import re
from collections.abc import Callable
from datetime import UTC
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...errors import InputError
from ...study.headings import key
from .columns.date_order import choose_order
from .columns.dates import DAY, in_utc, parse_times
from .columns.times import TimeSettings
from .formats import read_tables
from .formats.delimited import TableSearch
from .sources import LocalFile, explained, local_path
from .table import MISSING, NoFixes, cells_match, listed, texts

Content = TypeVar("Content")

_AROUND = "(?:date|day|time|timestamp|utc|gmt|local|of|deploy|deployment|collar|tag|tracking)*"
_START = "(?:start|first|begin|from|on|capture|release|deploy|deployed|deployment|fitted|inicio|debut|von)"
_END = "(?:end|stop|to|until|off|last|finish|retrieval|retrieved|recovery|removed|removal|ende|fin|bis)"
START, END = (f"{_AROUND}{side}{_AROUND}" for side in (_START, _END))
_ALMOST_A_DAY = DAY - np.timedelta64(1, "us")


def read_small_table(
    given: Any,
    label: str,
    needed: Callable[[list[str]], list[str]],
    wrong: str,
    read: Callable[[pd.DataFrame], Content],
    encoding: str | None = None,
    *,
    in_words: bool = False,
) -> Content:
    """`read` a file or DataFrame. `needed` picks columns from its header, or else `wrong` is the error."""
    if isinstance(given, pd.DataFrame):
        frame = given.rename(columns=str)
    else:
        path = local_path(given)
        with explained(label := path.name):
            try:
                search = TableSearch(needed, lambda _: True, encoding=encoding, in_words=in_words)
                frame = read_tables(LocalFile(path, label).read(), search)[0].frame
            except NoFixes as error:
                raise InputError(wrong) from error
    with explained(label):
        if not needed(list(frame)):
            raise InputError(wrong)
        return read(frame)


def limits(
    frame: pd.DataFrame, start: str, end: str, settings: TimeSettings, *, midnight_is_bare: bool = True
) -> list[list[Any]]:
    """Starts and ends in UTC, or None, in one order of dates. An end without a clock time closes its day."""
    names = [name for name in (start, end) if name]
    columns = [texts(frame[name]) if name else np.full(len(frame), "", object) for name in (start, end)]
    cells = pd.Series(np.concatenate(columns), dtype=object)
    written = parse_times(cells)
    settled = choose_order(written, np.ones(len(cells), bool), order=settings.order, heading=" ".join(names))
    if settled.problem:
        raise InputError(f"The dates in {listed(names)} are unclear: ", *settled.problem)
    if len(bad := cells[np.isnat(settled.times) & ~cells_match(cells, MISSING.pattern)]):
        raise InputError(f"{listed(bad[:1])} in {listed(names)} is not a date. Write it as 2024-03-01.")
    bare = np.isnan(written.clock)
    if (
        midnight_is_bare and start and not (written.clock > 0).any()
    ):  # a workbook adds 00:00 to its bare dates
        bare[:] = True
    times = np.where(
        bare & (np.arange(len(cells)) >= len(frame)), settled.times + _ALMOST_A_DAY, settled.times
    )
    zone = UTC if re.search("utc|gmt|^deployo(n|ff)", key(start or end)) else settings.zone
    found = [None if np.isnat(time) else time for time in in_utc(times, written, zone)[0]]
    return [found[: len(frame)], found[len(frame) :]]
