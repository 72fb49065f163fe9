"""The phases of each track, and the trips from each central place."""

import numpy as np

from ..phases import phases_of
from ..ranges import Study
from ..trips import find_central_places, metres_between
from . import Row

HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")


def phases(study: Study) -> list[Row]:
    """Those that the study was split by, or else those that it would be."""
    fixes, crs = study.fixes, study.ranges[0].plane.crs
    rows = []
    for phase, own in (study.phasing or phases_of(fixes, crs)).rows.items():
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
            }
        )
    return rows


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
