"""The phases of each track, and the trips from each central place."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.tracks.gaps import longest_step
from ..fixes import Fixes
from ..geo.crs import Crs
from ..grouping.phases import Phasing, phases_of
from ..grouping.trips import find_central_places, metres_between
from ..ranges import Study
from . import Row

CURVE_POINTS = 4000  # of one animal in the displacement plot
HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")


def phases(study: Study) -> list[Row]:
    """Those that the study was split by, or else those that it would be."""
    fixes, crs = study.fixes, study.ranges[0].plane.crs
    return phase_rows(fixes, crs, study.phasing or phases_of(fixes, crs))


def phase_rows(fixes: Fixes, crs: Crs, phasing: Phasing) -> list[Row]:
    """Each carries its animal's `displacement`, for the plot."""
    tracks, curves, rows = fixes.tracks(fixes.timed), {}, []
    for phase, own in phasing.rows.items():
        if phase.id not in curves:
            curves[phase.id] = displacement(fixes[tracks[phase.id]], crs)
        apart = metres_between(fixes.xy[own[:1]], fixes.xy[own[-1:]], crs).sum() if len(own) else 0
        rows.append(
            {
                "id": phase.id,
                "period": phase.period,
                "phase": phase.name,
                "kind": phase.kind,
                "start": _text(phase.start, "m"),
                "end": _text(phase.end, "m"),
                "days": round(float((phase.end - phase.start) / DAY), 2),
                "n_fixes": len(own),
                "moved_km": round(float(apart) / 1000, 2),
                "displacement": curves[phase.id],
            }
        )
    return rows


def displacement(track: Fixes, crs: Crs) -> tuple[Any, Floats]:
    """Times, and kilometres from the first fix, without wild fixes. The curve breaks at each gap."""
    km = metres_between(track.xy, track.xy[:1], crs) / 1000
    kept = np.ones(len(km), bool)
    kept[1:-1] = np.minimum(np.abs(np.diff(km[:-1])), np.abs(np.diff(km[1:]))) <= np.abs(
        km[2:] - km[:-2]
    ) + np.quantile(km, 0.99)
    times, km = np.asarray(track.times)[kept], km[kept]
    gaps = np.flatnonzero(np.diff(track.seconds[kept]) > longest_step(track)) + 1
    every = len(km) // CURVE_POINTS + 1
    rows = np.unique(np.r_[0 : len(km) : every, gaps - 1, gaps, len(km) - 1])
    breaks = np.searchsorted(rows, gaps)
    return np.insert(times[rows], breaks, times[gaps]), np.insert(km[rows], breaks, np.nan)


def trips(study: Study) -> list[Row]:
    """From the study's central places, or else from those that are found."""
    central_places = study.central_places or find_central_places(study.fixes, study.ranges[0].plane.crs)
    return [
        {
            "id": animal,
            "trip": number,
            "start": _text(trip.start, "s"),
            "end": _text(trip.end, "s"),
            "hours": float((trip.end - trip.start) / HOUR),
            "length_km": trip.length / 1000,
            "max_km": trip.farthest / 1000,
            "n_fixes": trip.n_fixes,
            "complete": "yes" if trip.complete else "no",
            "gap_hours": trip.gap_seconds / 3600,
            "place_x": float(central_places.places[animal].xy[0]),
            "place_y": float(central_places.places[animal].xy[1]),
            "radius_m": central_places.places[animal].radius,
        }
        for animal, own in central_places.trips.items()
        for number, trip in enumerate(own, 1)
    ]


def _text(time: np.datetime64, unit: str) -> str:
    """In UTC, as spreadsheets take dates."""
    return str(time.astype(f"datetime64[{unit}]")).replace("T", " ")
