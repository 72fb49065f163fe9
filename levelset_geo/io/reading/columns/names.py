"""What column names mean. Names are compared as keys: lower case, without accents or punctuation."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ....errors import InputError


def plain(text: str) -> str:
    """The text without accents, and with ordinary forms of digits, letters and spaces."""
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, less a dBase type (``DOP,N,4,1``) and the mark of a repeated name (``#2``)."""
    name = re.sub(r"(?i),[cndlf](,\d+)*$| #\d+$", "", plain(name[:200]).strip())
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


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


def named(columns: Iterable[str], name: str, option: str) -> str:
    """As `lookup`, but refuse a name that is not there."""
    columns = list(columns)
    if (column := lookup(columns, name)) is None:
        raise InputError(f"There is no column {name!r} for {option}. The columns are {listed(columns, 40)}.")
    return column


def listed(items: Iterable[object], most: int = 8) -> str:
    """Users' names or values, quoted, for a message of one line."""
    texts = [repr(str(item)[:60]) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def option(name: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{name}= (--{name.replace('_', '-')})"


# Coordinates: for degrees, grids and bare axes, the words for x and for y.
_AXES = (
    (
        "longitudine|longitude|longitud|longtitude|longitute|long|lon|lng|(?:geogr)?lae?ngengrad|lae?nge|"
        "lengtegraad|lengdegrad|længdegrad|pituusaste|długosc|долгота|经度|経度",
        "latitudine|lattitude|latitude|latitud|latt|lat|(?:geogr)?breitengrad|breite|breedtegraad|"
        "breddegrad|leveysaste|szerokosc|широта|纬度|緯度",
    ),
    (
        "eastings?|east|rechtswert|ostwert|este|leste|øst|ost",
        "northings?|north|hochwert|nordwert|norte|nord",
    ),
    ("x", "y"),
    ("e", "n"),
)
_BEST = "gps|gnss|location"
_HARMLESS = (
    f"(?:{_BEST}|loc|fix|position|pos|point|coordinates?|coordenadas?|coords?|koordinate|koord|decimal|dec|"
    r"degrees?|deg|grad|dd|wgs|utm|zone|nad|etrs|gda|epsg|proj|metres|meters|geo|\d\d+(?!\d))*"
    "(?:ns|ew|[mnewsu])?(?:deg|degrees)?"
)
_SECOND_BEST = "argos|iridium|globalstar|doppler|gsm|cell"
_NOT_A_FIX = (
    "deploy|captur|releas|colony|^nest|^site|^home|^trap|observer|station|err|^sd|sd$|^se$|var|^std|accura|"
    "ecef|^acc|^mag|gyro|activ|^act$|axis|speed|veloc|delta|diff|hemi|dir|^raw[a-z]"
)


@dataclass(frozen=True)
class Pair:
    """Two columns that may hold the position. The lowest rank is the best."""

    x: str
    y: str
    degrees: bool = False  # named as longitude and latitude
    rank: tuple[int, ...] = ()


def coordinate_pairs(columns: Iterable[str]) -> list[Pair]:
    """The pairs of coordinate columns, best first.

    >>> coordinate_pairs(["Iridium Lat", "Iridium Lon", "Easting", "Northing", "GPS Lat", "GPS Lon"])[0].x
    'GPS Lon'
    """
    found: dict[tuple[int, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for column in columns:
        if axis := _axis(column):
            kind, which, rest = axis
            found[kind, rest][which].append(column)
    return sorted(
        (
            Pair(x, y, kind == 0, _rank(kind, rest, key(x)))
            for (kind, rest), (xs, ys) in found.items()
            for x, y in zip(xs, ys, strict=False)
        ),
        key=lambda pair: pair.rank,
    )


def _rank(kind: int, rest: str, name: str) -> tuple[int, ...]:
    usual = rest in ("", "1") or bool(re.fullmatch(_HARMLESS, rest))
    coarse = bool(re.search(_SECOND_BEST, rest))
    return coarse, kind > 0, not usual and not rest.endswith("1"), kind, not re.search(_BEST, name), not usual


@lru_cache(4096)
def _axis(name: str) -> tuple[int, int, str] | None:
    """A column's row in `_AXES`, 0 for x or 1 for y, and the rest of its name, which its partner shares."""
    whole, parts = key(name), words(name)
    if len(whole) > 60 or (whole[:1].isdigit() and len(parts) > 3):
        return None
    if whole in ("coordsx1", "coordsx2"):  # as R's sp and move write them
        return 2, int(whole[-1]) - 1, "coords"
    for kind, patterns in enumerate(_AXES):
        for which, pattern in enumerate(patterns):
            around = "(?:utm|coord)?" if kind == 3 else f"(?:{_SECOND_BEST})?{_HARMLESS}"
            if len(whole) <= 40 and (match := re.fullmatch(rf"({around})(?:{pattern})({around}\d?)", whole)):
                rest = match[1] + match[2]
            elif kind < 3 and (at := [i for i, word in enumerate(parts) if re.fullmatch(pattern, word)]):
                rest = "".join(parts[: at[0]] + parts[at[0] + 1 :])
            else:
                continue
            if re.search(_NOT_A_FIX, rest) or (kind and rest == "d"):
                return None
            if kind < 2:  # Long_X goes with Lat_Y
                rest = "" if rest == "xy"[which] else rest
            return kind, which, "" if kind == 0 and re.fullmatch(_HARMLESS, rest) else rest
    return None


# Animals and their tags, best first.
_NUMBER = "(?:id|identifier|identity|name|code|number|num|no|nr|n)"
_ANIMAL = "animals?|individuals?|individu[oe]?|individuum|individ|indiv|ind|tier|dier|dyr|djur|subject|особь"
_SPECIES = (
    "bird|bear|wolf|deer|elk|moose|caribou|bison|cat|dog|fox|coyote|lynx|bobcat|lion|puma|cougar|panther|"
    "jaguar|leopard|cheetah|tiger|hyena|elephant|buffalo|giraffe|zebra|boar|pig|hog|sheep|goat|cow|horse|"
    "turtle|tortoise|snake|toad|fish|shark|seal|whale|bat|owl|eagle|vulture|goose|duck|gull|turkey|raccoon"
)
_TAG = "collar|tag|device|transmitter|logger|tracker|ptt|platform|halsband|sender|collier|collare|colar"
_UNIT = f"{_TAG}|gps|unit|argos|deploy|deployment|product|node"
ANIMAL_NAMES = (
    "individuallocalidentifier(?:id)?|localidentifier",
    f"(?:{_ANIMAL}|{_SPECIES}|organism)(?:id|identifier)|id(?:de|del|do)?(?:{_ANIMAL}|{_SPECIES})|aid",
    f"(?:{_ANIMAL}|{_SPECIES}){_NUMBER}?|(?:{_NUMBER}|nom|nombre|nome)(?:de|del|do)?(?:{_ANIMAL})",
    "id|identifier|identity|identifiant|kennung",
    "(?:animal)?nickname|name|nom|nombre|nome|naam|navn|namn",
    f"(?:animal)?(?:ring|band|eartag|bague|anilla){_NUMBER}?",
)
TAG_NAMES = (
    f"(?:{_TAG})name",
    f"taglocalidentifier|(?:{_UNIT})(?:id|identifier)|id(?:{_UNIT})|ptt",
    f"(?:gps|argos)?(?:{_TAG})(?:info)?(?:serial|{_NUMBER}){{1,2}}|(?:{_TAG})?serial{_NUMBER}?|gpssensorscode|ctn|uuid|imei|esn",
    f"{_TAG}|trackid|gpsnumber",
)
# Names that may as well number the rows, so their values decide.
VAGUE_NAMES = f"{ANIMAL_NAMES[3]}|{ANIMAL_NAMES[4]}|uuid|serial{_NUMBER}?|gps(?:id|number)|aid|ind"
_NOT_AN_ANIMAL = (
    "event|point|fix|rec|row|obj|data|study|site|sat|pos|loc|trip|burst|seg|mess|msg|sensor|type|stat|hab|"
    "class|cell|grid|zone|area|obs|user|proj|prog|spec|tax|group|pack|herd|nest|colon|season|day|step|clus|"
    "track|trk|sess|orig|fence|sched|file|line|source|land|veg|patch|plot|region|global|route|sex|age|year"
)


def other_ids(columns: Iterable[str]) -> list[str]:
    """Columns such as ``OtterID``, whose first word may be a species."""
    return [
        column
        for column in columns
        if len(parts := words(column)) == 2
        and parts[1] == "id"
        and len(parts[0]) > 2
        and not re.match(_NOT_AN_ANIMAL, parts[0])
    ]
