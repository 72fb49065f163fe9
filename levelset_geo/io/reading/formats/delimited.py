"""A table from delimited text. Its header and separator are found below any title, preamble or comments."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from ....errors import InputError, Named, Note
from ..columns.positions import POINT, X_AND_Y
from ..table import NoFixes, Table, listed, unique_names

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000
MAX_PREAMBLE = 500  # lines
SAMPLE_ROWS = 200
SEPARATORS = ",;\t| "
OTHER_ENCODING = (
    "give ",
    Named("encoding"),
    ", such as cp1251 or shift_jis, or save the file as CSV (UTF-8).",
)
_HEAD = 2**20  # characters in which the header is sought
_FIGURE = re.compile(r"[-+(\u2212]?\d")
_UNIT = re.compile(r"(?i)[\[(].*[\])]|[-=]+|.*(°|yy|hh:|deg).*|m|km|utc|gmt|dd|units?|met(er|re)s?")
_TOTAL = r"(?i)(?:grand )?(?:totals?|totale?|sum|summe|gesamt|mean|average|count)\W*"
_OVERFLOW = "\n"  # names the column that catches cells beyond the header's


@dataclass(frozen=True)
class TableSearch:
    """What table is sought in a file, and where."""

    header: Callable[
        [list[str]], Sequence[str]
    ]  # of a line's cells, those that make it the header; else none
    is_text: Callable[[str], bool]  # whether a column must be kept as it is written
    numbered: bool = False  # whether the user has given columns by number, so that no header is needed
    sheet: str | None = None
    encoding: str | None = None
    wanted: tuple[str, ...] = ()  # the columns that the user has named
    in_words: bool = False  # whether rows may hold no figure, or be absent: all below the header is data


class NotText(NoFixes):
    """A file is not a table, but may be a layer."""


@dataclass(frozen=True)
class TextShape:
    """How a table lies in its text."""

    separator: str
    names: list[str]  # distinct, and one for every column
    units: dict[str, str]  # from the rows between the header and the data
    start: int  # the number of lines before the data
    sample: list[list[str]]  # the first rows of data
    matched: bool  # whether some row has just as many cells as the header
    above: int  # rows of data under an earlier header, which are not read


def read_delimited(text: str, search: TableSearch, title: str = "") -> Table:
    """The table that is sought."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\0", "").replace("\x1a", "")  # filler that loggers and old programs leave
    if "SRID=" in text[:_HEAD].upper():  # its semicolon parts no cells
        text = re.sub(r"(?i)(SRID=\d+);", r"\1:", text)
    shape = _find_shape(text, search)
    if shape.separator == " " and not shape.matched:  # names or cells have spaces of their own
        text = re.sub(r"(?<=\S) {2,}(?=\S)", "\t", text)
        if not (shape := _find_shape(text, search)).matched:
            raise InputError("Spaces part the columns, but the rows do not match the header. Save it as CSV.")
    text = "".join(text.split("\n", shape.start)[shape.start :])
    rows, width = text.count("\n"), len(shape.names)
    check_shape(rows, width)
    if not search.in_words:
        _check_end(text, shape)
    frame = _data_rows(_parsed(text, shape, search.is_text), [*search.header(shape.names), *shape.names][0])
    if len(frame) < rows and '"' in text:
        _check_quotes(frame, shape)
    doubts = []
    if shape.above > 2:
        doubts.append(f"The {shape.above} rows under an earlier header with other columns were not read.")
    if len(long := frame.index[frame.pop(_OVERFLOW).notna()]):
        doubts.append(
            f"{len(long):,} of the rows have more cells than the header, so their values may be in the wrong "
            f"columns. The first is data row {long[0] + 1}."
        )
    notes = [Note.of("layout", doubt) for doubt in doubts]
    if not shape.matched and frame[shape.names[-1]].notna().any() and shape.names[-1].startswith("column "):
        notes.append(
            Note.of("headings", "The rows have more cells than the header, whose headings may not fit.")
        )
    return Table(frame, title, shape.units, tuple(notes))


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table past the limits."""
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has more than the limit of {MAX_COLUMNS:,} columns. Leave columns out.")
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} rows of {columns:,} columns. The limits are {MAX_ROWS:,} rows "
            f"and {MAX_CELLS:,} cells. Split it, or leave columns out."
        )


def cells(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    line = line[:100_000].strip() if separator == " " else line[:100_000]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _find_shape(text: str, search: TableSearch) -> TextShape:
    """Take as the header the line that could be it, and has the most rows of data below it."""
    lines = text[:_HEAD].split("\n")[: MAX_PREAMBLE + SAMPLE_ROWS]
    if not any(map(str.strip, lines)):
        raise InputError("The file is empty.")
    if not re.match(r"\s*(<|\[?\s*\{)", text):  # XML and JSON have long lines, and are no tables
        check_shape(0, max(line.rstrip(each).count(each) for line in lines for each in SEPARATORS[:-1]))
    for separators in (SEPARATORS[:-1], " "):  # spaces part words too, so they come last
        found = [
            (*header, separator) for separator in separators for header in _headers(lines, separator, search)
        ]
        if found:
            _, at, separator = max(found, key=lambda header: header[0])
            above = sum(rows for rows, line, each in found if line < at and each == separator)
            if search.in_words:
                names = unique_names(cells(lines[at], separator))
                return TextShape(separator, names, {}, at + 1, [names], True, 0)
            return _shape(lines, at, separator, above)
    if re.search("[\1-\x08]", text[:4096]):
        raise NotText("This is not a text file. Save it as CSV (UTF-8).")
    if not (shape := _by_its_rows(lines)):
        raise NoFixes(f"There is no table of fixes in the first {MAX_PREAMBLE} lines.")
    if search.numbered or any(re.match(POINT, cell) for row in shape.sample for cell in row):
        return shape
    raise _unknown_columns(shape, search.wanted)


def _unknown_columns(shape: TextShape, wanted: tuple[str, ...]) -> NoFixes:
    """A refusal that shows the header, or else the first row, with the number of each column."""
    headed = shape.names != unique_names([""] * len(shape.names))
    row = shape.names if headed else shape.sample[0]
    samples = [f" ({cell[:30]})" * headed for cell in shape.sample[0]] + [""] * len(row)
    shown = ", ".join(f"{n + 1}: {cell[:30]!r}{samples[n]}" for n, cell in enumerate(row[:40]))
    garbled = () if shown.isascii() else (" If that looks garbled, ", *OTHER_ENCODING)
    if headed:
        lack = (
            f"There are no columns {listed(wanted)}" if wanted else "No column is known to hold coordinates"
        )
        problem = (
            f"{lack}. The columns, with their first values, are {shown}. Give their names or numbers with "
        )
        absent = (
            ". If one column holds both, split it in two. "
            "If it has none, such as detections without the receivers' places, add them."
        )
        return NoFixes(problem, *X_AND_Y, absent, *garbled)
    problem = f"The table has no header. Its first row is {shown}. Add a line of names, or give the "
    times = ", and those of the date and time with ", Named("time"), "."
    return NoFixes(problem, "columns' numbers with ", *X_AND_Y, *times, *garbled)


def _by_its_rows(lines: list[str]) -> TextShape | None:
    """The shape of a table whose header is unknown or missing, from rows of figures of one width."""
    widths = {}
    for separator in "\t;|, ":  # a comma or a space may also stand within a cell
        rows = [cells(line, separator) for line in lines]
        figures = [sum(_is_figure(cell) + 2 * bool(re.match(POINT, cell)) for cell in row) for row in rows]
        widths[separator] = [
            len(row) * (len(row) > 1 < count) for row, count in zip(rows, figures, strict=True)
        ]
    if not (most := max(sum(map(bool, each)) for each in widths.values())):
        return None
    separator, own = next(each for each in widths.items() if 2 * sum(map(bool, each[1])) > most)
    width = Counter(filter(None, own)).most_common(1)[0][0]
    start = next(at for at, each in enumerate(own) if 2 * each > width)
    for at in range(start - 1, max(-1, start - 200), -1):  # rows without a fix may come first
        row = cells(lines[at], separator)
        if abs(len(row) - width) <= 1 < len(row) and not any(map(_is_figure, row)) and any(row):
            return _shape(lines, at, separator, 0)
    sample = [row for line in lines[start : start + SAMPLE_ROWS] if any(row := cells(line, separator))]
    return TextShape(separator, unique_names([""] * max(map(len, sample))), {}, start, sample, True, 0)


def _headers(lines: list[str], separator: str, search: TableSearch) -> list[tuple[int, int]]:
    """For each possible header, the rows of data before the next one, and its line."""
    headers: list[tuple[int, int]] = []
    current: list[str] = []
    for at, line in enumerate(lines):
        if separator not in line or (row := cells(line, separator)) == current:
            continue
        figures = sum(map(_is_figure, row))
        if (
            at < MAX_PREAMBLE
            and figures < len(row) / 2
            and search.header([c for c in row if not _is_figure(c)])
        ):
            if search.in_words:
                return [(0, at)]
            headers.append((0, at))
            current = row
        elif headers and figures and len(row) > len(current) / 3:
            headers[-1] = (headers[-1][0] + 1, headers[-1][1])
            if headers[-1][0] > 50:
                break
    return headers


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.match(cell))


def _shape(lines: list[str], at: int, separator: str, above: int) -> TextShape:
    names = cells(lines[at].lstrip("# ") if separator == " " else lines[at], separator)
    start, units = at + 1, []
    for row in (cells(line, separator) for line in lines[start : start + 5]):
        unlike = [cell for cell in row if cell and not _UNIT.fullmatch(cell[:60])]
        if any(map(_is_figure, row)) or len(unlike) > len(list(filter(None, row))) * 0.7:
            break
        start += 1
        units.append(row)
    sample = [row for line in lines[start : start + SAMPLE_ROWS] if any(row := cells(line, separator))]
    if not sample:
        raise NoFixes("The table has a header but no rows.")
    numbered = all(len(row) == len(names) + 1 and row[0].isdigit() for row in sample)
    if numbered and lines[at].startswith('"') and len({row[0] for row in sample if row[-1]}) > 1:
        names.insert(0, "")  # R's write.table gives its row numbers no name
    usual = Counter(map(len, sample)).most_common(1)[0][0]
    matched = len(names) in map(len, sample)
    names = unique_names(names + [""] * (usual - len(names)))
    hints = {name: " ".join(row[i] for row in units if i < len(row)) for i, name in enumerate(names)}
    return TextShape(separator, names, hints, start, sample, matched, above)


def _check_end(text: str, shape: TextShape) -> None:
    """Refuse a file whose last line has no end and lacks cells, unless it is a footer."""
    last = text[-_HEAD:].rpartition("\n")[2]
    row = cells(last, shape.separator)
    if not re.search(r"\d", last) or len(row) >= min(map(len, shape.sample[:-1] or [shape.names])):
        return
    footer = re.fullmatch(_TOTAL, row[0]) or last.startswith("#") or (len(row) == 1 and last[0].isalpha())
    if not footer:
        raise InputError(
            f"The file is cut short in its last line, {last[:60]!r}. Download it again, "
            "or delete that line to use the rest."
        )


def _check_quotes(frame: pd.DataFrame, shape: TextShape) -> None:
    """Refuse a table in which a stray quotation mark has made whole rows into one cell."""
    for name in (name for name in frame if frame[name].dtype.kind == "O"):
        cells = frame[name].dropna().astype(str)
        for row, cell in cells[cells.str.contains("\n", regex=False)].items():
            if cell.count(shape.separator) >= len(shape.names) - 1 and shape.separator != " ":
                raise InputError(
                    f"A quotation mark in {name!r} of data row {row + 1} is not closed. Delete it."
                )


def _parsed(text: str, shape: TextShape, is_text: Callable[[str], bool]) -> pd.DataFrame:
    names = [*shape.names, _OVERFLOW]
    padded = {
        i for row in shape.sample for i, cell in enumerate(row) if cell[:1] == "0" and cell[1:].isdecimal()
    }
    as_text = [name for i, name in enumerate(names) if is_text(name) or i in padded]
    joined = "\n".join(cell for row in shape.sample for cell in row)
    commas, points = (len(re.findall(rf"(?m)^-?\d+{mark}\d+$", joined)) for mark in (",", r"\."))
    header = shape.separator.join(map(str, range(len(names)))) + "\n"  # so that no row is the longest
    try:
        return pd.read_csv(
            io.BytesIO((header + text).encode()),
            sep=r"\s+" if shape.separator == " " else shape.separator,
            header=0,
            names=names,
            usecols=range(len(names)),
            index_col=False,
            dtype=dict.fromkeys(as_text, str),
            decimal="," if commas > points and shape.separator != "," else ".",
            skipinitialspace=True,
            keep_default_na=False,
            na_values=["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(
            "A quotation mark is never closed, so the file is cut short or damaged. Download it again."
        ) from error


def _data_rows(frame: pd.DataFrame, needed: str) -> pd.DataFrame:
    """Drop what is no row of data: totals at the end, empty rows, comments and repeats of the header."""
    last = [str(cell) for cell in frame[frame.columns[0]].array[-5:]]
    if totals := [
        n - len(last) for n, cell in enumerate(last) if re.fullmatch(_TOTAL, cell) and last.count(cell) == 1
    ]:
        frame = frame.drop(index=frame.index[totals])
    column = frame[needed]
    if column.dtype.kind in "fi" and not column.hasnans:
        return frame
    if column.dtype.kind == "O" and (others := column.isin(frame.columns.drop(needed))).any():
        raise InputError(
            f"Data row {others.idxmax() + 1} is a second header, with the columns in another order. "
            "Save the two tables as two files."
        )
    doubtful = frame[column.isna() if column.dtype.kind in "fi" else column.isna() | (column == needed)]
    if doubtful.empty:
        return frame
    first = doubtful.iloc[:, 0].astype(str).str.strip()
    comment = first.str.match(r"(#|//|```)(?!\d)") & doubtful[needed].isna()
    empty = doubtful.isna().all(axis=1)
    return frame.drop(index=doubtful.index[empty | comment | doubtful[needed].notna()])
