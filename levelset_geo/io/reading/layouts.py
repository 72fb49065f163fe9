"""The exports of makers and portals, as data. CONTRIBUTING.md says how to add one.

Headings are compared without case or punctuation, and "A|B" means A, or else B. Whatever an entry leaves
out, or a file lacks, is found by the general rules in `columns`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ...study.headings import lookup
from ...study.screening.account import Reason

TRUE = r"(true|t|yes|y|1|wahr|vrai|verdadero)\.?"
FALSE = r"(false|f|no|n|0|falsch|faux|falso)\.?"
ARGOS_Z = r"(l|lc)?(z\.?|-9)"  # the class of a location that Argos itself rejects


@dataclass(frozen=True)
class Flag:
    """A row is left out when its cell under `heading` matches `values`, a regular expression."""

    heading: str
    values: str
    reason: Reason = Reason.FAILED_FIX


@dataclass(frozen=True)
class Layout:
    """One maker's table. tests/io/layouts has an invented file of each, named after it."""

    name: str = ""
    known_by: tuple[str, ...] = ()  # headings that together occur in no other table
    x: str = ""
    y: str = ""
    time: str = ""  # commas join the columns of one time, as in "Date,Time"
    utc: bool = False  # whether the maker's times are always in UTC
    date_order: str | None = None  # where the maker always writes one that the digits do not show
    animal: str = ""
    tag: str = ""  # names the animal when no other column does
    not_ids: str = ""  # headings that only look like those of animals or tags
    flags: tuple[Flag, ...] = ()
    sensor_column: str = ""
    sensor_codes: Mapping[str, str] = field(default_factory=dict)  # from a cell to a key of `SENSORS`
    sensor: str = ""  # of every row, where no column says
    unheaded_sides: bool = False  # whether cells of N/S and E/W follow the coordinates, without headings
    decimal_minutes: bool = False  # whether 09.4255 means 9 degrees and 42.55 minutes
    replaces_download: bool = False  # whether the other files of its download only repeat its fixes


LAYOUTS = (
    Layout(
        "Movebank",
        known_by=("location-long|individual-local-identifier|event-id", "visible|sensor-type|sensor_type_id"),
        x="location-long", y="location-lat", time="timestamp", utc=True,
        animal="individual-local-identifier", tag="tag-local-identifier",
        flags=(Flag("visible", FALSE, Reason.FLAGGED), Flag("eobs:status", "[b-d]")),
        sensor_column="sensor-type|sensor_type_id",
        sensor_codes={
            "653": "GPS", "1239574236": "acoustic", "673": "radio", "82798": "Argos", "2299894820": "Sigfox",
            "3886361": "geolocator", "397": "sighting", "2365682": "sighting",
        },
    ),
    Layout("e-obs", known_by=("eobs:status",), flags=(Flag("eobs:status", "[b-d]"),)),
    Layout(
        "Vectronic",
        known_by=("CollarID|idcollar|COLLAR_CODE", "SCTS_Date|SCTS [UTC]|scts|ECEF_X|ECEF_X [m]"),
        time="UTC_Date,UTC_Time|Acq. Time [UTC]|acquisitiontime", utc=True,
        tag="CollarID|idcollar|COLLAR_CODE",
    ),
    Layout("Lotek", known_by=("Device Name", "Device ID"), time="Date & Time [GMT]", tag="Device Name"),
    Layout(
        "Lotek PinPoint",
        known_by=("Status", "RTC-date"), time="RTC-date,RTC-time", flags=(Flag("Status", "(?!valid).+"),),
    ),
    Layout(
        "Telonics",
        known_by=("Acquisition Time", "Acquisition Start Time"),
        x="GPS Longitude", y="GPS Latitude", time="Acquisition Time", tag="CTN",
    ),
    Layout(
        "ATS",
        known_by=("CollarSerialNumber", "Julianday"),
        time="Year,Julianday,Hour,Minute", tag="CollarSerialNumber",
    ),
    Layout(
        "ATS store-on-board",
        known_by=("Blocknumber", "Num_of_sats"),
        x="Longitude", y="Latitude", time="Year,Day,Hour,Minutes", unheaded_sides=True, decimal_minutes=True,
    ),
    Layout(
        "CTT",
        known_by=("GPS_date_YYYY-MM-DD|GPS_YYYY-MM-DD_HH:MM:SS",),
        time="GPS_date_YYYY-MM-DD,GPS_utc_HH:MM:SS|GPS_YYYY-MM-DD_HH:MM:SS", utc=True, tag="serial",
    ),
    Layout(
        "CTT Flicker",
        known_by=("time_at_fix", "fix_method"), time="time_at_fix",
        sensor_column="fix_method", sensor_codes={"SCELL": "cell", "MCELL": "cell"},
    ),
    Layout(
        "Wildlife Computers Locations",
        known_by=("Ptt", "Type", "Quality"), time="Date", utc=True, animal="DeployID", tag="Ptt",
        flags=(Flag("Quality", ARGOS_Z),), sensor_column="Type", replaces_download=True,
    ),
    Layout(
        "Wildlife Computers FastGPS",
        known_by=("InitLat", "InitLon"),
        x="Longitude", y="Latitude", time="Day,Time", utc=True, animal="Name", sensor="GPS",
    ),
    Layout(
        "Argos",
        known_by=("Platform ID No.", "Loc. date"),
        x="Longitude", y="Latitude", time="Loc. date", utc=True, tag="Platform ID No.", sensor="Argos",
    ),
    Layout(
        "Microwave Telemetry",
        known_by=("Lat1(N)", "Long1(E)"), x="Long1(E)", y="Lat1(N)", flags=(Flag("Fix", ARGOS_Z),),
    ),
    Layout("Ornitela", known_by=("device_id", "UTC_datetime"), time="UTC_datetime", tag="device_id"),
    Layout("Columbus", known_by=("INDEX", "TAG", "LATITUDE N/S"), date_order="ymd", not_ids="TAG"),
    Layout("Druid", known_by=("UUID", "Collecting time"), time="Collecting time", tag="UUID"),
    Layout(
        "UvA-BiTS",
        known_by=("device_info_serial",), time="date_time", utc=True, tag="device_info_serial",
        flags=(Flag("userflag", rf"-?[1-9]\d*|{TRUE}", Reason.FLAGGED),),
    ),
    Layout(
        "EarthRanger",
        known_by=("groupby_col", "fixtime"), time="fixtime", animal="extra__subject__name|groupby_col",
        flags=(Flag("junk_status", TRUE, Reason.FLAGGED),),
    ),
)  # fmt: skip
NO_LAYOUT = Layout()


@lru_cache(256)
def layout_of(headings: tuple[str, ...]) -> Layout:
    """The first layout whose headings the table has."""
    known = (each for each in LAYOUTS if all(present(headings, wanted) for wanted in each.known_by))
    return next(known, NO_LAYOUT)


def present(headings: Iterable[str], wanted: str) -> list[str]:
    """The table's own spellings of the alternatives in `wanted`, in their order.

    >>> present(["lon", "Sensor.Type"], "sensor_type_id|sensor-type")
    ['Sensor.Type']
    """
    return [found for name in wanted.split("|") if name and (found := lookup(headings, name))]
