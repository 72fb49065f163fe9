"""From the rows of one group to the work to do for it, and what becomes of each row."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.surfaces.polygons import holds
from ..core.tracks.phases import STAY
from ..core.tracks.residency import JOURNEY, TRIPS, Residency
from ..core.tracks.sample import MIN_FIXES, require_area, weighted
from ..errors import FitError
from .fixes import Fixes
from .geo.crs import Crs
from .geo.planes import Plane
from .geo.support import usable_area
from .grouping.groups import Group
from .grouping.trips import CentralPlaces
from .heights import in_metres
from .jobs import Job
from .location_errors import Source, completed
from .settings import Settings


class RowStatus(IntEnum):
    """What became of a row. One that is in several groups has the last status of those it met."""

    NO_PERIOD = 0
    ZERO_WEIGHT = 1
    AT_CENTRAL_PLACE = 2
    NO_HEIGHT = 3
    GROUP_SKIPPED = 4
    OUTSIDE_SUPPORT = 5
    ON_EXCLUDED_GROUND = 6
    USED = 7


class Prepared(NamedTuple):
    fixes: Fixes  # those that are used
    plane: Plane
    job: Job
    rows: Integers  # with any that lie outside the usable area
    statuses: Integers  # of those rows, if the group gives a range


@dataclass(frozen=True)
class Preparer:
    """Its fixes are those of the whole study, with `raw_weights` and stated errors."""

    fixes: Fixes
    crs: Crs
    settings: Settings
    error_sources: list[Source]
    central_places: CentralPlaces | None

    @cached_property
    def statuses(self) -> Integers:
        """Of each row, if it is in a group that gives no range."""
        statuses = np.full(len(self.fixes), RowStatus.GROUP_SKIPPED, np.uint8)
        if self.fixes.heights is not None:
            statuses[np.isnan(self.fixes.heights)] = RowStatus.NO_HEIGHT
        statuses[self.fixes.counts == 0] = RowStatus.ZERO_WEIGHT
        if self.central_places:
            statuses[self.central_places.at_place] = RowStatus.AT_CENTRAL_PLACE
        return statuses

    def prepare(self, group: Group, rows: Integers) -> Prepared:
        """Raises `FitError` if the group can give no range."""
        settings, verdict = self._settings_and_verdict(group)
        rows = rows[self.statuses[rows] == RowStatus.GROUP_SKIPPED]
        fixes = weighted(completed(self.fixes[rows], self.error_sources), settings.weights)
        where = " with a height" * (settings.z is not None)
        where += " away from the central place" * bool(self.central_places)
        _require_enough(fixes, settings, where)
        plane = Plane.around(fixes.xy, self.crs)
        if plane.projection:
            require_area(fixes.xy)  # projecting would bend a line
        xy, used, statuses = plane.xy, rows, np.full(len(rows), RowStatus.USED, np.uint8)
        support, exclude = settings.params.get("support"), settings.exclude
        if support is not None or exclude is not None:
            usable = usable_area(plane, support, exclude, _largest_given_length(fixes, settings))
            if usable.is_empty and exclude is None:
                raise FitError("The support polygon is far from the fixes. Is it in their CRS?")
            inside = holds(usable, xy)
            statuses[~inside] = RowStatus.ON_EXCLUDED_GROUND if support is None else RowStatus.OUTSIDE_SUPPORT
            if exclude is not None:
                statuses[~inside & holds(exclude, fixes.xy)] = RowStatus.ON_EXCLUDED_GROUND
            fixes, xy, used = fixes[inside], xy[inside], rows[inside]
            settings = replace(settings, params={**settings.params, "support": usable})
            where = " in the support polygon" if exclude is None else " outside the excluded area"
            _require_enough(fixes, settings, where, " Check the polygon and its CRS.")
        fixes = replace(fixes, spells=self._spells(group, used))
        own = replace(
            settings, animals=None, exclude=None, phases=None, central_place=None
        )  # a worker needs none of them
        own = own if settings.z is None else in_metres(own, plane)
        return Prepared(fixes, plane, Job(fixes.at(xy), own, verdict), rows, statuses)

    def _settings_and_verdict(self, group: Group) -> tuple[Settings, Residency | None]:
        """The group's own settings, and its verdict where it is not meant to be a home range."""
        settings = self.settings
        if group.phase and group.phase.kind != STAY:
            message = f"The outline of this {group.phase.kind} is where the animal went, not a home range."
            return settings.of_journeys, Residency(JOURNEY, message)
        if self.central_places and (trips := self.central_places.trips.get(group.id)):
            radius = self.central_places.places[group.id].radius
            message = (
                f"The fixes within {radius:,.0f} m of the central place are "
                f"left out. The outline is of the time away from it (trips in all: {len(trips):,})."
            )
            return settings, Residency(TRIPS, message)
        return settings, None

    def _spells(self, group: Group, rows: Integers) -> Integers | None:
        """A number for each run of rows between which no fix of the animal was left out."""
        times = self._times.get(group.id)
        seconds = self.fixes.seconds[rows]
        if times is None or np.isfinite(seconds).sum() == len(times):
            return None
        return np.searchsorted(times, seconds) - np.searchsorted(np.sort(seconds), seconds)

    @cached_property
    def _times(self) -> dict[str, Floats]:
        return {name: self.fixes.seconds[rows] for name, rows in self.fixes.tracks(self.fixes.timed).items()}


def _largest_given_length(fixes: Fixes, settings: Settings) -> float:
    """The largest length that the user has given, by which a range can spread beyond its fixes."""
    lengths = [settings.params.get(name) for name in ("bandwidth", "radius")]
    errors = 0.0 if fixes.errors is None else float(fixes.errors.max())
    return max(100.0, errors, *(each for each in lengths if isinstance(each, float)))


def _require_enough(fixes: Fixes, settings: Settings, where: str, advice: str = "") -> None:
    if len(fixes) < (needed := max(settings.min_fixes, MIN_FIXES)):
        raise FitError(f"Too few fixes{where}: {len(fixes)}, where at least {needed} are needed.{advice}")
    if settings.min_days:
        days = fixes.days_with_fixes
        if days < settings.min_days:
            raise FitError(
                f"Too few days with fixes{where}: {days}, where at least {settings.min_days:g} are needed."
            )
