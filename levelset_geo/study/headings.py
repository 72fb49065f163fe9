"""The names of columns are compared as keys: lower case, without accents or punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def plain(text: str) -> str:
    """The text without accents, and with ordinary forms of digits, letters and spaces."""
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, less a dBase type (``DOP,N,4,1``) and the mark of a repeated name (``#2``)."""
    name = re.sub(r"(?i),[cndlf](,\d+)*$| #\d+$", "", plain(name[:200]).strip())
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def without_dbase_types(text: str) -> str:
    """A heading, or a text that quotes some, as a person would write it.

    >>> without_dbase_types("The column 'DOP,N,4,1' is beside UTC_DATE,D")
    "The column 'DOP' is beside UTC_DATE"
    """
    return re.sub(r"(?<=\w),[CNDLF](,\d+)*(?![\w-]|,\w)", "", text)


def key(name: str) -> str:
    """The form in which names are compared.

    >>> key("location.long"), key("Date & Time [GMT]"), key("LATITUDE,N,12,7")
    ('locationlong', 'datetimegmt', 'latitude')
    """
    return "".join(words(name))


def matching(columns: Iterable[str], *patterns: str) -> list[str]:
    """The columns whose whole key fits a pattern, those of the first pattern first."""
    columns = list(columns)
    return list(dict.fromkeys(c for pattern in patterns for c in columns if re.fullmatch(pattern, key(c))))


def lookup(columns: Iterable[str], name: str) -> str | None:
    """The column that the user means by a name, in any case or punctuation."""
    columns = list(columns)
    if name in columns:
        return name
    return next((column for column in columns if key(column) == key(name) != ""), None)
