"""What a table says of the quality of its own rows: failed fixes, outliers, sensors and precision."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers, Mask
from ....errors import InputError, Named, Note
from ....study.headings import key, matching
from ....study.screening.account import Reason
from ..layouts import ARGOS_Z, FALSE, TRUE, Layout, present
from ..table import cells_match, column_named, each_value, numbers, text, texts
from .positions import Positions

# Headings that speak of the fix in any table, with the values that reject it.
_FIX_STATUS = "(?:gps)?(?:fix(?:status|attempt|type|result|quality|mode)?|nav|navigation)|gpsstatus|2d3d"
_FAILED = r".*(fail|time.?out|timed.out|no.?fix|no.?sat|not.?enough|invalid|no.?gps).*|(no|none|bad)\.?"
_ARGOS_CLASS = "argos(?:class|quality)|(?:argos)?(?:lc|(?:loc|location)(?:class|quality))"
_OUTLIER, _VALID = "(?:[a-z]+marked|is)?outlier", "manuallymarkedvalid"
# Headings that may speak of something else, such as a nest or an observer. They only give a note.
_DOUBTFUL_FLAGS = {"visible|valid": FALSE, "status": _FAILED, "userflag|predeployment(?:data)?": TRUE}
# The most precise first, each with the words for it.
SENSORS = {
    "GPS": "(fast(loc)?)?(gps|gnss)(fix|collar|[23]d)?|fastloc",
    "acoustic": "acoustic(telemetry)?",
    "radio": "(radio|vhf)(transmitter|telemetry|tracking)?",
    "Argos": "argos(dopplershift)?|doppler",
    "Sigfox": "sigfox(geolocation)?",
    "cell": "cell(ular|id|tower)?",
    "geolocator": "(solar)?geolocator|gls",
    "sighting": "birdring|naturalmark|sighting",
}
_SENSOR_WORDS = re.compile("|".join(f"(?P<{name}>{words})" for name, words in SENSORS.items()), re.IGNORECASE)
_SENSOR_HEADING = "(?!.*(?:download|upload|transmi)).*(?:sensor|method|type|tech).*|device"


def flagged_rows(frame: pd.DataFrame, layout: Layout, sensors: NDArray[Any]) -> Integers:
    """Each row's `Reason`, as the table's own flags give it."""

    def rows_with(headings: list[str], values: str) -> Mask:
        found = [cells_match(frame[name], values) for name in headings]
        return np.logical_or.reduce([np.zeros(len(frame), bool), *found])

    marked = np.zeros(len(frame), np.uint8)
    outliers = rows_with(matching(frame, _OUTLIER), TRUE)
    marked[outliers & ~rows_with(matching(frame, _VALID), TRUE)] = Reason.FLAGGED
    for flag in layout.flags:
        marked[rows_with(present(frame, flag.heading), flag.values)] = flag.reason
    marked[rows_with(matching(frame, _FIX_STATUS), _FAILED)] = Reason.FAILED_FIX
    if classes := matching(frame, _ARGOS_CLASS):  # Argos may also have carried a GPS fix
        marked[rows_with(classes, ARGOS_Z) & (sensors != "GPS")] = Reason.FAILED_FIX
    return marked


def flag_notes(frame: pd.DataFrame, kept: Mask) -> list[Note]:
    """Notes on the columns that may reject some of the rows that are `kept`."""
    notes = []
    for heading, values in _DOUBTFUL_FLAGS.items():
        for name in matching(frame, heading):
            if len(cells := texts(frame[name][cells_match(frame[name], values) & kept])):
                rule = f"{name}={','.join(dict.fromkeys(cells))[:60]}"
                doubt = f"{name!r} may mark {len(cells):,} of the fixes as unusable. They are kept. "
                notes.append(
                    Note.of("flags", doubt, "To leave them out, give ", Named("flagged"), f" as {rule!r}.")
                )
    return notes


def flagged_by_user(frame: pd.DataFrame, rules: str) -> Mask:
    """The rows that match any of some rules such as ``Status=failed,test; Visible=N``."""
    rows = np.zeros(len(frame), bool)
    for rule in str(rules).split(";"):
        name, equals, values = rule.partition("=")
        if not equals:
            raise InputError(Named("flagged"), f" must be such as 'Status=failed'; got {rule!r}.")
        wanted = {text(value).casefold() for value in values.split(",")}
        column = frame[column_named(frame, name.strip(), "flagged")]
        rows |= pd.Series(texts(column), dtype=object).str.casefold().isin(wanted).to_numpy()
    return rows


def sensor_named(cell: Any) -> str:
    """The key in `SENSORS` for a word such as FastGPS or VHF, or else an empty text."""
    match = _SENSOR_WORDS.fullmatch(re.sub(r"[\W_]", "", str(cell)[:40]))
    return str(match.lastgroup) if match else ""


def sensors_in(frame: pd.DataFrame, layout: Layout, positions: Positions) -> NDArray[Any]:
    """Each row's key in `SENSORS`, or an empty text where the table does not say."""

    def sensor(cell: Any) -> str:
        return layout.sensor_codes.get(text(cell)) or sensor_named(cell)

    for name in present(frame, layout.sensor_column):
        return each_value(frame[name], sensor, "", object)
    longitudes = [positions.pair.x] if positions.pair else matching(frame, ".*lon(?:g|gitude)?")
    if any("gps" in key(name) for name in longitudes):
        return np.full(len(frame), "GPS", object)
    for name, cells in frame.iloc[:: len(frame) // 20 + 1].items():
        if name != "sensor_use" and any(isinstance(cell, str) and sensor(cell) for cell in cells.tolist()):
            found = each_value(frame[name], sensor, "", object)
            # Without GPS among them, words such as VHF and Argos may say how the data were downloaded.
            if np.mean(found != "") > 0.5 and ("GPS" in found or matching([name], _SENSOR_HEADING)):
                return found
    return np.full(len(frame), layout.sensor, object)


def dilution(frame: pd.DataFrame) -> Floats | None:
    """Each row's horizontal dilution of precision, else that of any other kind."""
    kinds = ("hdop|horizontaldilution", "dop", "pdop|positionaldilution")
    for name in matching(frame, *(f"(?:gps)?(?:{kind})" for kind in kinds)):
        if not np.isnan(values := numbers(frame[name])).all():
            return values
    return None
