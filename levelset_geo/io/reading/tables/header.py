"""Finds the header of a table in text, below any title, preamble or comments, and the separator."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..columns.names import listed, option
from .sources import NoFixes

MAX_PREAMBLE = 500  # lines
SAMPLE_ROWS = 200
SEPARATORS = ",;\t| "
_UNIT = re.compile(r"(?i)[\[(].*[\])]|[-=]+|.*(°|yy|hh:|deg).*|m|km|utc|gmt|dd|units?|met(er|re)s?")

# Given the cells of a line, the names of the columns that make it the header sought; else none.
Wanted = Callable[[list[str]], Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """How a table lies in its text."""

    separator: str
    names: list[str]  # distinct, and one for every column
    units: dict[str, str]  # from the rows between the header and the data
    start: int  # the number of lines before the data
    sample: list[list[str]]  # the first rows of data
    matched: bool  # whether some row has just as many cells as the header
    above: int  # rows of data under an earlier header, which are not read


def cells(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    line = line[:100_000].strip() if separator == " " else line[:100_000]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def find_layout(lines: list[str], wanted: Wanted) -> Layout:
    """Take as the header the wanted line that has the most rows of data below it."""
    for separators in (SEPARATORS[:-1], " "):  # spaces part words too, so they come last
        found = [
            (*header, separator) for separator in separators for header in _headers(lines, separator, wanted)
        ]
        if found:
            _, at, separator = max(found, key=lambda header: header[0])
            above = sum(rows for rows, line, each in found if line < at and each == separator)
            return _layout(lines, at, separator, above)
    widest = max((cells(line, each) for line in lines[:30] for each in SEPARATORS[:-1]), key=len, default=[])
    raise NoFixes(
        f"No header with columns of coordinates was found in the first {MAX_PREAMBLE} lines. The table "
        f"starts with {listed(widest, 20)}. Name the columns with {option('x')} and {option('y')}."
    )


def _headers(lines: list[str], separator: str, wanted: Wanted) -> list[tuple[int, int]]:
    """For each possible header, the rows of data before the next one, and its line."""
    headers: list[tuple[int, int]] = []
    current: list[str] = []
    for at, line in enumerate(lines):
        if separator not in line or (row := cells(line, separator)) == current:
            continue
        figures = sum(map(_is_figure, row))
        if at < MAX_PREAMBLE and figures < len(row) / 2 and wanted([c for c in row if not _is_figure(c)]):
            headers.append((0, at))
            current = row
        elif headers and figures and len(row) > len(current) / 3:
            headers[-1] = (headers[-1][0] + 1, headers[-1][1])
            if headers[-1][0] > 50:
                break
    return headers


def _is_figure(cell: str) -> bool:
    return bool(re.match(r"[-+(\u2212]?\d", cell))


def _layout(lines: list[str], at: int, separator: str, above: int) -> Layout:
    names = cells(lines[at].lstrip("# ") if separator == " " else lines[at], separator)
    start, units = at + 1, []
    for row in (cells(line, separator) for line in lines[start : start + 5]):
        unlike = [cell for cell in row if cell and not _UNIT.fullmatch(cell[:60])]
        if any(map(_is_figure, row)) or len(unlike) > len(list(filter(None, row))) * 0.7:
            break
        start += 1
        units.append(row)
    sample = [row for line in lines[start : start + SAMPLE_ROWS] if any(row := cells(line, separator))]
    numbered = all(len(row) == len(names) + 1 and row[0].isdigit() for row in sample)
    if numbered and lines[at].startswith('"') and len({row[0] for row in sample if row[-1]}) > 1:
        names.insert(0, "")  # R's write.table gives its row numbers no name
    usual = Counter(map(len, sample)).most_common(1)[0][0] if sample else 0
    matched = len(names) in map(len, sample)
    names = distinct(names + [""] * (usual - len(names)))
    hints = {name: " ".join(row[i] for row in units if i < len(row)) for i, name in enumerate(names)}
    return Layout(separator, names, hints, start, sample, matched, above)


def distinct(names: list[str]) -> list[str]:
    """Name the nameless columns, and number the names that repeat in any case."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    result = []
    for place, name in enumerate(names, 1):
        base = name = name or f"column {place}"
        while name.casefold() in taken:
            repeats[base.casefold()] += 1
            name = f"{base} #{repeats[base.casefold()] + 1}"
        taken.add(name.casefold())
        result.append(name)
    return result
