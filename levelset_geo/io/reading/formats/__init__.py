"""From a file's bytes to its tables, by its format: text, an Excel workbook, or one of `gps`."""

import codecs
import csv
import io
import re
import warnings
import zipfile
from contextlib import suppress
from dataclasses import replace
from typing import Any

from charset_normalizer import from_bytes

from ....core.work import checkpoint
from ....errors import InputError, LevelsetError, Named, Note
from ..sources import check_archive
from ..table import NoFixes, Table, chosen_sheets
from .delimited import OTHER_ENCODING, NotText, TableSearch, read_delimited
from .gps import NMEA, read_gpx, read_nmea

MAX_SHEET_CELLS = 50_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Unicode shows itself, but one code page looks like another


def read_tables(raw: bytes, search: TableSearch) -> list[Table]:
    """The tables of a file that have the header sought."""
    if raw.startswith(b"PK\x03\x04"):
        return _workbook(raw, search)
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise NotText("This is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    if re.match(rb"(\xef\xbb\xbf)?\s*<", raw) and b"<gpx" in raw[:4096]:
        return [read_gpx(raw)]
    if re.search(rb"(?m)^\s*" + NMEA, raw[:8192]):
        return [read_nmea(raw)]
    if not re.search(NMEA, raw[:8192]):
        return [_text(raw, search)]
    with suppress(NoFixes):  # a table of fixes may quote their sentences, below its header
        if search.numbered or not re.match(rb"[^\r\n]*" + NMEA, raw):
            return [_text(raw, search)]
    return [read_nmea(raw)]


def _text(raw: bytes, search: TableSearch) -> Table:
    # A table is not prose, so the library gets no sample to judge by.
    encodings = [_codec(search.encoding)] if search.encoding else ENCODINGS
    if (decoded := from_bytes(raw, cp_isolation=encodings, chunk_size=0).best()) is None:
        raise NotText(
            f"This is not a text file in {search.encoding or 'a known encoding'}. If it is text, ",
            *OTHER_ENCODING,
        )
    sheet = read_delimited(text := str(decoded), search)
    # Western words never have so many accents in a row, and those of other alphabets do when misread.
    if not search.encoding and decoded.encoding == "cp1252" and re.search("[\xa1-\xff]{4}", text[:100_000]):
        garbled = Note.of(
            "encoding", "It was read as Western Windows text. If names look garbled, ", *OTHER_ENCODING
        )
        sheet = replace(sheet, notes=(*sheet.notes, garbled))
    return sheet


def _codec(name: str) -> str:
    try:
        return codecs.lookup(str(name)).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise InputError(Named("encoding"), f" must be a name such as cp1251; got {name!r}.") from None


def _workbook(raw: bytes, search: TableSearch) -> list[Table]:
    """Each sheet is turned into CSV, so that it is read by the same rules."""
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
            texts = {title: _sheet_text(book[title]) for title in chosen_sheets(titles, search.sheet)}
    except LevelsetError:
        raise
    except Exception as error:  # openpyxl has no exception of its own for a damaged part
        raise InputError("The workbook is damaged. Open it in Excel and save it again.") from error
    tables, problems = [], []
    for title, text in texts.items():
        try:
            tables += [read_delimited(text, search, title)] if text.strip() else []
        except NoFixes as problem:
            problems.append((f"Sheet {title!r}: ", *problem.parts))
    if not tables:
        raise NoFixes(*problems[0]) if problems else NoFixes("The workbook is empty.")
    return tables


def _sheet_text(sheet: Any) -> str:
    sheet.reset_dimensions()
    text, count, widest = io.StringIO(), 0, 0
    writer = csv.writer(text, lineterminator="\n")
    for row in sheet.iter_rows(values_only=True):
        writer.writerow([re.sub(r"[\r\n]+", " ", cell) if isinstance(cell, str) else cell for cell in row])
        count, widest = count + len(row) + 1, max(widest, len(row))
        if count > MAX_SHEET_CELLS:
            raise InputError(f"A sheet has more than the limit of {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
        checkpoint()
    if widest == 1:  # Excel opened a text file without parting its columns
        return "".join(f"{row[0]}\n" for row in csv.reader(text.getvalue().split("\n")) if row)
    return text.getvalue()
