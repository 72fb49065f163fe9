"""From cleaning options as users write them, and their deployment table, to a `Cleaning`."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, Named
from ...study.headings import key, matching
from ...study.screening.cleaning import Cleaning, Deployment
from .columns.animals import ANIMAL_NAMES, TAG_NAMES
from .columns.times import TimeSettings
from .exclusions import read_exclusions
from .small_tables import END, START, limits, read_small_table
from .table import listed, texts

_SPEEDS = {"": 1, "m/s": 1, "km/h|kmh|kph": 1 / 3.6, "km/d|km/day": 1 / 86.4, "mph": 0.44704}
_INTERVALS = {"s|secs?|seconds?": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600, "d|days?": 86400}
_DEATH = "(?:animal)?(?:(?:death|mortality|mort|dropoff)date|date(?:of)?(?:death|mortality|dropoff)|died)"
_DATED = "(?!.*(?:capture|birth|born|hatch|produc|updated|zone)).*(?:date|time).*"
_PLACE = ".*(?:latitude|longitude|easting|northing).*|.*(?:lat|lon|long)|[xy]"


def cleaning_from(given: Mapping[str, Any], settings: TimeSettings) -> Cleaning:
    """Check the options of `options.CLEANING`."""
    deployments, exclusions = given.get("deployments"), given.get("exclusions")
    cleaning = Cleaning(
        None if deployments is None else read_deployments(deployments, settings, given.get("encoding")),
        _amount(given, "drop_days", {"|d|days?": 1}, "a number of days", zero=True),
        _moment(given.get("start"), "start", settings),
        _moment(given.get("end"), "end", settings),
        _amount(given, "max_dop", {"": 1}, "a number above 0"),
        _amount(given, "max_speed", _SPEEDS, "metres per second, or such as 10km/h"),
        _amount(given, "thin", _INTERVALS, "an interval with its unit, such as 30min, 4h or 1d"),
        bool(given.get("drop_stopped")),
        () if exclusions is None else read_exclusions(exclusions, settings, given.get("encoding")),
    )
    if cleaning.start is not None and cleaning.end is not None and cleaning.start > cleaning.end:
        raise InputError(Named("start"), " is later than ", Named("end"), ".")
    return cleaning


def _amount(
    given: Mapping[str, Any], name: str, units: Mapping[str, float], rule: str, *, zero: bool = False
) -> float | None:
    if (value := given.get(name)) is None:
        return None
    value = f"{value.total_seconds()}s" if isinstance(value, timedelta) else value
    for unit, size in units.items():
        if match := re.fullmatch(rf"(\d+\.?\d*|\.\d+) *(?:{unit})", str(value).strip().lower()):
            amount = float(match[1]) * size
            if math.isfinite(amount) and (amount > 0 or zero):
                return amount
    raise InputError(Named(name), f" must be {rule}; got {value!r}.")


def _moment(value: Any, name: str, settings: TimeSettings) -> np.datetime64 | None:
    if value is None:
        return None
    written = value.isoformat() if isinstance(value, date | datetime) else str(value)
    sides = (name, "") if name == "start" else ("", name)
    (start,), (end,) = limits(pd.DataFrame({name: [written]}), *sides, settings)
    return end if start is None else start


def _needed(columns: list[str]) -> list[str]:
    """The columns that make a header a deployment table's, which has two of animal, collar and dates."""
    found = [matching(columns, *patterns) for patterns in (ANIMAL_NAMES, TAG_NAMES)]
    dates = matching(columns, START, END)
    return found[0] + found[1] if sum(map(bool, [*found, dates])) > 1 else []


def read_deployments(
    given: Any, settings: TimeSettings, encoding: str | None = None
) -> tuple[Deployment, ...]:
    """Read a file or DataFrame of collar, animal, start and end."""
    wrong = "A deployment table needs columns named collar, animal, start and end, or Movebank's."
    return read_small_table(
        given, "deployments", _needed, wrong, lambda frame: _deployments(frame, settings), encoding
    )


def _deployments(frame: pd.DataFrame, settings: TimeSettings) -> tuple[Deployment, ...]:
    filled = [name for name in frame if texts(frame[name]).any()]
    animals, collars = matching(filled, *ANIMAL_NAMES), matching(filled, *TAG_NAMES[1:], TAG_NAMES[0])
    collars.sort(key=lambda name: key(name).startswith("deploy"))  # which numbers deployments, not tags
    if not animals + collars:
        raise InputError("The table names no collar and no animal.")
    ends = matching(filled, END)
    starts = [name for name in matching(filled, START) if name not in ends + collars]
    # Movebank tells a capture from the start of the deployment. Elsewhere it is the start, failing another.
    movebank = bool(matching(frame, "deploy(?:on|off)(?:date|timestamp)|capturetimestamp"))
    proper = [name for name in starts if "capture" not in key(name)]
    starts = proper if proper or movebank else starts
    deaths = matching(filled, _DEATH)
    unknown = [name for name in matching(filled, _DATED) if name not in starts + ends + deaths]
    if unknown and not movebank and not (matching(frame, START) and matching(frame, END, _DEATH)):
        raise InputError(f"It is unclear what {listed(unknown)} holds. Name the columns start and end.")
    sides = []
    for names in (starts, ends):
        dates = [name for name in names if "date" in key(name)]
        clocks = [name for name in names if re.search("time(?!stamp)", key(name)) and name not in dates]
        names = [name for name in names if "timestamp" in key(name)] or dates or names
        if dates and clocks and names[0] == dates[0]:
            days = np.array([re.sub("[ T]00:00:00$", "", day) for day in texts(frame[dates[0]])], object)
            frame = frame.assign(**{dates[0]: days + " " + texts(frame[clocks[0]])})
        sides.append(next(iter(names), ""))
    ids = texts(frame[(collars + animals)[0]]), texts(frame[(animals + collars)[0]])
    firsts, lasts = limits(frame, sides[0], sides[1], settings)
    for death in deaths:  # the collar may have been fetched long after
        pairs = zip(lasts, limits(frame, sides[0], death, settings)[1], strict=True)
        lasts = [min((end for end in pair if end is not None), default=None) for pair in pairs]
    # Further columns, such as the sex, go with the fixes. Where an animal was caught does not.
    own = [*(collars + animals)[:1], *animals[:1], *starts, *ends, *deaths, *matching(filled, _PLACE)]
    further = {name: texts(frame[name]) for name in filled if name not in own}
    traits = (tuple((name, cells[row]) for name, cells in further.items()) for row in range(len(frame)))
    rows = zip(*ids, firsts, lasts, traits, strict=True)
    deployments = tuple(Deployment(*row) for row in rows if row[0] and row[1])
    for each in deployments:
        if each.start is not None and each.end is not None and each.end < each.start:
            raise InputError(f"The deployment of {each.collar} on {each.animal} ends before it starts.")
    return deployments
