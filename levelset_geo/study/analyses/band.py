"""The use within a band of heights, such as a rotor's, allowing for vertical error and for flight."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import shapely
from shapely import Geometry

from ...core.arrays import Floats
from ...core.surfaces.polygons import holds
from ...core.volume import Volume
from ...core.volume.height_errors import chances_in_band
from ...core.volume.lattice import Lattice
from ...core.work import in_steps
from ...errors import InputError, Named, Note
from ...references import Statement
from ..fixes import Fixes
from ..headings import key, lookup, matching, words
from ..heights import METRES_IN
from ..numbers import numbers_in
from ..ranges import Range, Study, listed_groups
from . import FLIGHT_SPEED, Row, RowsWithNotes

METRES_PER_DOP = 7.0  # rough, as the heights themselves revise it
# Whole names, in lower case without punctuation.
_ERRORS = (
    "(gps|gnss)?(v|ver|vert|vertical|z|alt|altitude|height|depth)(acc|accuracy|error)(estimate|numerical)?(m|ft)?",
    "(gps)?(vdop|verticaldilution.*)",
)
_SPEED = "(gps|gnss)?(ground)?speed(2d)?"
_SPEED_UNITS = {
    "kmh|kmph|kph|kmhr": 1 / 3.6,
    "kn|kts?|knots?": 0.514444,
    "mph": 0.44704,
    "cms": 0.01,
    "ms|mps": 1.0,
}


class _Measure(NamedTuple):
    """A quantity that each fix has: a column and what converts it, or without a column one value for all."""

    column: str | None
    factor: float

    def of(self, fixes: Fixes) -> Floats:
        if self.column is None or fixes.columns is None:
            return np.full(len(fixes), self.factor)
        values = numbers_in(fixes.columns.values(self.column)) * self.factor
        return np.where(np.isfinite(values) & (values >= 0), values, np.nan)


def band(
    study: Study,
    band: Sequence[float],
    band_area: Geometry | None = None,
    z_error: str | float | None = None,
    speed: str | None = None,
    flight_speed: float = FLIGHT_SPEED,
) -> list[Row]:
    """The percent of each group's time that is in the band, and over `band_area` in the fixes' CRS."""
    if len(band) != 2 or band[0] == band[1]:
        raise InputError(Named("band"), " takes two heights, such as 30 150.")
    if band_area is not None and not getattr(band_area, "area", 0):
        raise InputError(Named("band_area"), " must be polygons.")
    low, high = sorted(np.multiply(band, study.settings.upward))
    errors = _vertical_errors(study.fixes, z_error)
    speeds = _speeds(study.fixes, speed) if flight_speed and study.settings.upward > 0 else None
    are_exact = z_error is not None and errors is None
    rows = []
    for range_ in in_steps(study.ranges, 0.9):
        area = None if band_area is None else range_.plane.polygon_to_metres(band_area)
        shares = _shares(range_, (low, high), area, errors, speeds, flight_speed, are_exact)
        rows.append({**range_.group.columns, "z_min": min(band), "z_max": max(band), **shares})
    notes = _notes(study, rows, errors, speeds, flight_speed, are_exact)
    return RowsWithNotes(rows, notes, _statement(rows, errors, flight_speed))


def _shares(
    range_: Range,
    band: tuple[float, float],
    area: Geometry | None,
    errors: _Measure | None,
    speeds: _Measure | None,
    flight_speed: float,
    are_exact: bool,
) -> Row:
    volume, fixes = cast(Volume, range_.estimate), range_.fixes
    sample, lattice = fixes.at(range_.plane.to_metres(fixes.xy)), volume.lattice
    metres, pace = _completed(errors, fixes), speeds.of(fixes) if speeds else np.full(len(fixes), np.nan)
    slow = (pace < flight_speed) & (not are_exact)
    chances, resting = chances_in_band(sample, metres, slow, band, lattice.limits.levels)
    heights = sample.xyz[:, 2].clip(*lattice.limits.at(sample.xy))
    recorded = (band[0] <= heights) & (heights <= band[1])
    inside = np.ones(len(sample), bool) if area is None else holds(area, sample.xy)
    over = np.ones(lattice.areas.shape) if area is None else _covered(lattice, area)
    whole, in_band = (
        (volume.densities * usable).sum(axis=2) for usable in (lattice.volumes, lattice.usable_volumes(*band))
    )

    def percent(values: np.ndarray, among: np.ndarray | slice = slice(None)) -> float:
        weights = sample.counts[among]
        return 100 * float(values[among] @ weights / weights.sum()) if len(weights) else math.nan

    # The density tells the place more steadily than a few fixes do, but it holds their errors of height.
    is_corrected = metres is not None or resting.any()
    use = chances * inside if is_corrected else recorded * (in_band * over).sum() / (in_band.sum() or 1)
    flying = pace >= flight_speed
    return {
        "use_pct": percent(use),
        "fixes_pct": percent(recorded & inside),
        "n_fixes": int((recorded & inside).sum()),
        "over_pct": 100 * float((whole * over).sum() / whole.sum()),
        "in_flight": percent(flying, np.isfinite(pace)),
        "flight_pct": percent(use, flying),
        "n_flight": int(flying.sum()) if np.isfinite(pace).any() else None,
        "has_area": area is not None,
        "has_errors": metres is not None,
        "rests": bool(resting.any()),
    }


def _completed(errors: _Measure | None, fixes: Fixes) -> Floats | None:
    """With the usual error where a fix has none, or the 0 that tags write for none."""
    if errors is None or not (known := (metres := errors.of(fixes)) > 0).any():
        return None
    return np.where(known, metres, np.median(metres[known]))


def _covered(lattice: Lattice, polygon: Geometry) -> Floats:
    """The share of each column of boxes that a polygon covers."""
    polygon = shapely.make_valid(shapely.transform(polygon, lattice.frame.axes.from_map))
    shapely.prepare(polygon)
    x, y = lattice.edges[:2]
    boxes = shapely.box(x[:-1, None], y[:-1], x[1:, None], y[1:])
    shares = shapely.contains_properly(polygon, boxes).astype(float)
    cut = shapely.intersects(polygon, boxes) & (shares == 0)
    shares[cut] = shapely.area(shapely.intersection(boxes[cut], polygon)) / lattice.areas[cut]
    return shares


def _names(fixes: Fixes) -> list[str]:
    return fixes.columns.names if fixes.columns else []


def _vertical_errors(fixes: Fixes, given: str | float | None) -> _Measure | None:
    def in_metres(name: str) -> _Measure:
        unit = next((METRES_IN[word] for word in words(name) if word in METRES_IN), 1.0)
        return _Measure(name, METRES_PER_DOP if re.search("dop|dilution", key(name)) else unit)

    if given is None:
        return _first_with_values(list(map(in_metres, matching(_names(fixes), *_ERRORS))), fixes)
    if column := lookup(_names(fixes), str(given)):
        return _required(in_metres(column), fixes, "z_error")
    if not 0 <= (metres := numbers_in([str(given)])[0]) < 1e6:
        known = f" The columns are {', '.join(map(str, _names(fixes)[:40]))}." * bool(_names(fixes))
        raise InputError(Named("z_error"), f" must be metres from 0, or a column; got {given!r}.{known}")
    return _Measure(None, metres) if metres else None


def _speeds(fixes: Fixes, given: str | None) -> _Measure | None:
    """Unasked, a column is used only if its unit is sure: named in its heading, or Movebank's."""

    def in_metres_a_second(name: str) -> _Measure:
        units = (each for unit, each in _SPEED_UNITS.items() if re.fullmatch(f".*({unit})", key(name)))
        return _Measure(name, next(units, 1.0))

    if given is None:
        sure = matching(_names(fixes), "groundspeed", f"{_SPEED}({'|'.join(_SPEED_UNITS)})")
        return _first_with_values(list(map(in_metres_a_second, sure)), fixes)
    if not (column := lookup(_names(fixes), given)):
        known = ", ".join(map(str, _names(fixes)[:40])) or "none"
        raise InputError(f"There is no column {given!r} for ", Named("speed"), f"; there are {known}.")
    return _required(in_metres_a_second(column), fixes, "speed")


def _first_with_values(measures: list[_Measure], fixes: Fixes) -> _Measure | None:
    return next((each for each in measures if (each.of(fixes) > 0).any()), None)


def _required(measure: _Measure, fixes: Fixes, option: str) -> _Measure:
    if not _first_with_values([measure], fixes):
        raise InputError(f"The column {measure.column!r} for ", Named(option), " holds no numbers above 0.")
    return measure


def _notes(
    study: Study,
    rows: list[Row],
    errors: _Measure | None,
    speeds: _Measure | None,
    flight_speed: float,
    are_exact: bool,
) -> list[Note]:
    notes = []
    if speeds and any(row["rests"] for row in rows):
        found = (
            f"Fixes slower than {flight_speed:g} m/s in {speeds.column!r} are taken to rest on the ground, "
            "the water or a perch. For an animal that climbs or hovers, set "
        )
        notes.append(Note.of("flight", found, Named("flight_speed"), " to 0."))
    elif not speeds and flight_speed and study.settings.upward > 0:
        unsure = matching(_names(study.fixes), _SPEED)
        found = f"The unit of {unsure[0]!r} is not stated, so it was not used. " if unsure else ""
        advice = (
            "Without speeds, GPS error while a bird rests can pass for flight. Name any column of m/s with "
        )
        notes += [Note.of("no speed", found, advice, Named("speed"), ".")] * bool(unsure or errors)
    raw = [each.group for each, row in zip(study.ranges, rows, strict=True) if not row["has_errors"]]
    if (
        raw and not are_exact and study.settings.upward > 0
    ):  # depths come from pressure, which is exact enough
        whose = "" if len(raw) == len(rows) else f" for {listed_groups(raw)}"
        found = (
            f"No vertical error is known{whose}. GPS heights are often wrong by tens of metres, which moves "
        )
        advice = "time into the band and out of it. Give metres or a column as "
        notes.append(Note.of("no vertical error", found, advice, Named("z_error"), "."))
    return notes


def _statement(rows: list[Row], errors: _Measure | None, flight_speed: float) -> Statement:
    sentences = ["We took the use in a band of heights from the fixes."]
    if any(row["rests"] for row in rows):
        sentences.append(
            f"We took fixes slower than {flight_speed:g} m/s to be at rest, at the median height of the "
            "resting fixes around them, and the others to be in flight."
        )
    if errors and any(row["has_errors"] for row in rows):
        source = (
            "the tags' stated vertical error" if errors.column else f"a vertical error of {errors.factor:g} m"
        )
        sentences.append(
            f"We corrected the distribution of heights for {source} by maximum-likelihood deconvolution, "
            "with Student's t errors."
        )
    return Statement(" ".join(sentences))
