"""From a file's bytes to tables, by the reader for its form."""

import re
from collections.abc import Callable

from .delimited import read_delimited
from .gpx import gpx_points
from .header import Wanted
from .sources import NotText
from .table import Table
from .workbook import read_workbook

# The first that fits is taken. The library gets no sample to judge by, since a table is not prose.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_tables(raw: bytes, wanted: Wanted, is_text: Callable[[str], bool], sheet: str | None) -> list[Table]:
    """The tables of a file that have a `wanted` header. Columns whose name `is_text` stay text."""
    if raw.startswith(b"PK\x03\x04"):
        return read_workbook(raw, wanted, is_text, sheet)
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise NotText("This is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    if re.match(rb"(\xef\xbb\xbf)?\s*<", raw) and b"<gpx" in raw[:4096]:
        frame, notes = gpx_points(raw)
        return [Table(frame, notes=notes)]
    from charset_normalizer import from_bytes

    text = from_bytes(raw, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False).best()
    if text is None:
        raise NotText
    return [read_delimited(str(text), wanted, is_text)]
