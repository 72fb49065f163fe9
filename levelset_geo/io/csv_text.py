"""CSV files that are safe to open in a spreadsheet. It needs only the standard library."""

import csv
import io
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value


def unescape_formula(cell: str) -> str:
    """The text that `escape_formula` was given."""
    return cell[1:] if escape_formula(cell[1:]) == cell else cell


def write_csv(rows: Sequence[Mapping[str, Any]], path: Path, columns: Collection[str] = ()) -> None:
    """Write these columns of the rows, or else those of the first. None and NaN are left blank."""
    text, columns = io.StringIO(), columns or rows[0]
    writer = csv.writer(text)
    writer.writerow(map(escape_formula, columns))
    for row in rows:
        writer.writerow(["" if (value := row[name]) != value else escape_formula(value) for name in columns])
    # Excel reads letters beyond ASCII rightly only after a byte-order mark, which some scripts trip on.
    content = text.getvalue()
    path.write_bytes(content.encode("ascii" if content.isascii() else "utf-8-sig"))
