"""From a file's bytes to tables: delimited text, Excel workbooks and GPX."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ....core.arrays import Points
from ....core.work import chunks, report
from ....errors import InputError, LevelsetError
from ..columns.names import listed, lookup
from .gpx import gpx_points
from .header import MAX_PREAMBLE, Layout, Wanted, cells, find_layout
from .sources import NoFixes, check_archive

if TYPE_CHECKING:
    from ..columns.positions import Crs

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 50_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is taken
_TOTAL = r"(?i)(?:grand )?(?:totals?|totale?|sum|summe|gesamt|mean|average|count)\W*"
_HEAD = 2**20  # bytes in which the header is sought
_OVERFLOW = "\n"  # names the column that catches cells beyond the header's


@dataclass(frozen=True)
class Table:
    """The rows of one file, sheet or layer. The index counts rows of data from 0."""

    frame: pd.DataFrame
    sheet: str = ""
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row of units
    notes: tuple[str, ...] = ()
    xy: Points | None = None  # a layer's geometry
    crs: "Crs | None" = None


class NotText(NoFixes):
    """A file is not a table, but may be a layer."""


def read_tables(raw: bytes, wanted: Wanted, is_text: Callable[[str], bool], sheet: str | None) -> list[Table]:
    """The tables of a file that have a `wanted` header. Columns whose name `is_text` stay text."""
    if raw.startswith(b"PK\x03\x04"):
        return _workbook(raw, wanted, is_text, sheet)
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise NotText("This is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    if re.match(rb"(\xef\xbb\xbf)?\s*<", raw) and b"<gpx" in raw[:4096]:
        frame, notes = gpx_points(raw)
        return [Table(frame, notes=notes)]
    return [_delimited(_as_utf8(raw), wanted, is_text)]


def _as_utf8(raw: bytes) -> bytes:
    from charset_normalizer import from_bytes

    found = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
    best = min(found, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    data = None if best is None else raw if best.encoding == "utf_8" and not best.bom else best.output()
    if data is None or len(re.findall(rb"[\x00-\x08\x0e-\x19]", data[:4096])) > len(data[:4096]) / 20:
        raise NotText("This is not a text file in a known encoding. Save the table as CSV (UTF-8) or .xlsx.")
    return data


def _delimited(data: bytes, wanted: Wanted, is_text: Callable[[str], bool], sheet: str = "") -> Table:
    for old, new in ((b"\r\n", b"\n"), (b"\r", b"\n"), (b"\0", b""), (b"\x1a", b"")):
        if old[:1] in data:
            data = data.replace(old, new)
    if not data or data.isspace():
        raise InputError("The file is empty.")
    head = data[:_HEAD].split(b"\n", MAX_PREAMBLE + 201)
    if len(head) > MAX_PREAMBLE + 201 or (len(data) > _HEAD and len(head) > 1):
        head.pop()  # not one whole line
    lines = [line.decode(errors="ignore") for line in head]
    layout = find_layout(lines, wanted)
    if not layout.sample:
        raise NoFixes("The table has a header but no rows.")
    codes = np.frombuffer(data, np.uint8)
    rows = sum(int(np.count_nonzero(codes[piece] == ord("\n"))) for piece in chunks(len(codes), _HEAD))
    width = len(layout.names)
    if rows > MAX_ROWS or width > MAX_COLUMNS or rows * width > MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} rows of {width:,} columns. The limits are {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Split it, or leave columns out."
        )
    _check_end(data, layout)
    body = memoryview(data)[sum(len(line) + 1 for line in head[: layout.start]) :]
    frame = _data_rows(_parsed(body, layout, is_text, rows), wanted(layout.names)[0])
    if len(frame) < rows - layout.start and b'"' in data:
        _check_quotes(frame, layout)
    notes = []
    if len(long := frame.index[frame.pop(_OVERFLOW).notna()]):
        notes.append(
            f"{len(long):,} of the rows have more cells than the header, so their values may be in the wrong "
            f"columns. The first is data row {long[0] + 1}."
        )
    nameless = [name for name in frame if re.fullmatch(r"column \d+", name) and frame[name].isna().all()]
    return Table(frame.drop(columns=nameless) if nameless else frame, sheet, layout.units, tuple(notes))


def _check_end(data: bytes, layout: Layout) -> None:
    """Refuse a file whose last line has no end and lacks cells, unless it is a footer."""
    last = data[-_HEAD:].rpartition(b"\n")[2].decode(errors="ignore")
    row = cells(last, layout.separator)
    if not re.search(r"\d", last) or len(row) >= min(map(len, layout.sample[:-1] or [layout.names])):
        return
    footer = re.fullmatch(_TOTAL, row[0]) or last.startswith("#") or (len(row) == 1 and last[0].isalpha())
    if not footer:
        raise InputError(
            f"The file is cut short in its last line, {last[:60]!r}. Download it again, "
            "or delete that line to use the rest."
        )


def _check_quotes(frame: pd.DataFrame, layout: Layout) -> None:
    """Refuse a table in which a stray quotation mark has made whole rows into one cell."""
    for name in (name for name in frame if frame[name].dtype.kind == "O"):
        cells = frame[name].dropna().astype(str)
        for row, cell in cells[cells.str.contains("\n", regex=False)].items():
            if cell.count(layout.separator) >= len(layout.names) - 1 and layout.separator != " ":
                raise InputError(
                    f"A quotation mark in {name!r} of data row {row + 1} is not closed. Delete it."
                )


class _Joined(io.RawIOBase):
    """A header and a body as one file, without a second copy of the body in memory."""

    def __init__(self, header: bytes, body: memoryview) -> None:
        self.pieces = [memoryview(header), body]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        at = 0 if len(self.pieces[0]) else 1
        piece, self.pieces[at] = self.pieces[at][: len(buffer)], self.pieces[at][len(buffer) :]
        buffer[: len(piece)] = piece
        return len(piece)


def _parsed(body: memoryview, layout: Layout, is_text: Callable[[str], bool], rows: int) -> pd.DataFrame:
    names = [*layout.names, _OVERFLOW]
    padded = {i for row in layout.sample for i, cell in enumerate(row) if re.fullmatch(r"0\d+", cell)}
    joined = "\n".join(cell for row in layout.sample for cell in row)
    commas, points = (len(re.findall(rf"(?m)^-?\d+{mark}\d+$", joined)) for mark in (",", r"\."))
    header = layout.separator.join(map(str, range(len(names)))).encode() + b"\n"
    pieces: list[pd.DataFrame] = []
    try:
        for piece in pd.read_csv(
            io.BufferedReader(_Joined(header, body)),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=0,
            names=names,
            usecols=range(len(names)),
            index_col=False,
            dtype={name: object for i, name in enumerate(names) if is_text(name) or i in padded},
            decimal="," if commas > points and layout.separator != "," else ".",
            skipinitialspace=True,
            keep_default_na=False,
            na_values=["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"],
            low_memory=False,
            chunksize=max(1, 500_000 // len(names)),
        ):
            pieces.append(piece)
            report(sum(map(len, pieces)) / (rows + 1))
    except pd.errors.ParserError as error:
        raise InputError(
            "A quotation mark is never closed, so the file is cut short or damaged. Download it again."
        ) from error
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # pandas 2, on a piece's empty columns
        frame = pd.concat(pieces)
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        if len({piece[name].dtype for piece in pieces}) > 1:  # numbers in one piece, words in another
            frame[name] = frame[name].astype(str).where(frame[name].notna())
    return frame


def _data_rows(frame: pd.DataFrame, needed: str) -> pd.DataFrame:
    """Drop what is no row of data: totals at the end, empty rows, comments and repeats of the header."""
    labels = frame.iloc[-5:, 0].astype(str)
    if len(totals := labels.index[labels.str.fullmatch(_TOTAL, na=False) & ~labels.duplicated(keep=False)]):
        frame = frame.drop(index=totals)
    column = frame[needed]
    doubtful = frame[column.isna() if column.dtype.kind in "fi" else column.isna() | (column == needed)]
    if doubtful.empty:
        return frame
    first = doubtful.iloc[:, 0].astype(str).str.strip()
    comment = first.str.match(r"(#|//|```)(?!\d)") & doubtful[needed].isna()
    empty = doubtful.isna().all(axis=1)
    return frame.drop(index=doubtful.index[empty | comment | doubtful[needed].notna()])


def _workbook(raw: bytes, wanted: Wanted, is_text: Callable[[str], bool], sheet: str | None) -> list[Table]:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        check_archive(archive)
        if "xl/workbook.xml" not in archive.namelist():
            raise NotText("This is an archive but not a workbook. Unpack it, or end its name with .zip.")
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about styles and other things that are not read
            book = load_workbook(io.BytesIO(raw), read_only=True, data_only=True, keep_links=False)
            titles = [each.title for each in book.worksheets]
            texts = {title: _sheet_text(book[title]) for title in chosen_sheets(titles, sheet)}
    except LevelsetError:
        raise
    except Exception as error:  # openpyxl has no exception of its own for a damaged part
        raise InputError("The workbook is damaged. Open it in Excel and save it again.") from error
    tables, problems = [], []
    for title, text in texts.items():
        try:
            tables += [_delimited(text, wanted, is_text, title)] if text.strip() else []
        except NoFixes as problem:
            problems.append(f"Sheet {title!r}: {problem}")
    if not tables:
        raise NoFixes(problems[0] if problems else "The workbook is empty.")
    return tables


def chosen_sheets(titles: list[str], sheet: str | None) -> list[str]:
    """The sheet or layer that the user named, or all of them."""
    if sheet is None:
        return titles
    if (title := lookup(titles, sheet)) is None:
        raise InputError(f"There is no sheet or layer {sheet!r}; there are {listed(titles, 20)}.")
    return [title]


def _sheet_text(sheet: Any) -> bytes:
    """A sheet as CSV, so that it is read by the same rules."""
    sheet.reset_dimensions()
    text, count = io.StringIO(), 0
    writer = csv.writer(text, lineterminator="\n")
    for row in sheet.iter_rows(values_only=True):
        writer.writerow([" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row])
        count += len(row) + 1
        if count > MAX_SHEET_CELLS:
            raise InputError(f"A sheet has more than the limit of {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
        report(0)
    return text.getvalue().encode()
