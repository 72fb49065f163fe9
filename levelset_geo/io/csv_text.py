"""CSV files that are safe to open in a spreadsheet. It needs only the standard library."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def defused(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value


def write_csv(rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    """Write rows under the names in the first. None and NaN are left blank."""
    text = io.StringIO()
    writer = csv.writer(text)
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(map(defused, row))
        writer.writerow("" if value != value else defused(value) for value in row.values())
    # Excel reads letters beyond ASCII rightly only after a byte-order mark, which some scripts trip on.
    content = text.getvalue()
    path.write_bytes(content.encode("ascii" if content.isascii() else "utf-8-sig"))
