"""The results of a study: a range for each group, and their rows."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import shapely

from ..core.estimate import Estimate
from ..core.tracks.residency import CENTRAL, DOUBTFUL, JOURNEY, Residency
from ..errors import Named, Note, Parts
from ..methods import BRIDGE, LONG_RUN
from .animals import column_types
from .fixes import Fixes
from .geo.planes import Plane
from .grouping.groups import Group
from .grouping.phases import Phase, Phasing
from .grouping.trips import CentralPlaces
from .jobs import Outline
from .location_errors import Source
from .screening.account import Account
from .settings import Settings
from .units import AREA_UNITS, AreaUnit, unit_suiting

MOST_GROUPS_NAMED = 5  # groups in one note
LEAST_COVERAGE = 0.9  # of its level; an isopleth that covers less has not reached it

# The columns of a result row, with their types. `level` is None in the row of a level set. `period`,
# `phase`, `heldout` and the interval are there only where they were asked for.
COLUMNS = {
    "id": str,
    "period": str,
    "phase": str,
    "level": float,
    "coverage": float,
    "heldout": float,
    "area_km2": float,
    **dict.fromkeys(("volume_km3", "foot_km2", "z_min", "z_max"), float),  # with heights, in its place
    "low_km2": float,
    "high_km2": float,
    "threshold": float,
    "n_fixes": int,
    "n_animals": int,
    "n_doubtful": int,
    "weights": str,
    "method": str,
    "form": str,
    "range": str,
    "verdict": str,
    "start": str,
    "end": str,
    "params": str,
}


class Skipped(NamedTuple):
    """A group that gave no home range."""

    group: Group
    n_fixes: int
    reason: Note


@dataclass(frozen=True)
class Range:
    """The home range of one group."""

    group: Group
    fixes: Fixes  # those used, in the source's CRS
    plane: Plane
    weighting: str  # "equal", "time", "optimal", "given", or for a population "by animal"
    estimate: Estimate  # in the plane's metres
    outlines: list[Outline]  # each within the next
    residency: Residency
    remarks: list[Note]  # from the fit
    traits: Mapping[str, Any] = field(default_factory=dict)  # its animal's row in the table of animals

    @property
    def phase(self) -> Phase | None:
        return self.group.phase

    @property
    def portable(self) -> "Range":
        """For a worker: without the columns of the source, which are those of the whole study."""
        return replace(self, fixes=replace(self.fixes, columns=None))

    @property
    def snapshot(self) -> "Range":
        """Like `portable`, for work beside other work. An estimate stores more as it is used, which must
        not happen while it is being pickled or copied."""
        return replace(self.portable, estimate=copy(self.estimate))

    @property
    def is_predictive(self) -> bool:
        return self.estimate.is_predictive

    @property
    def kind(self) -> str:
        """The word in the column `range`."""
        return "predictive" if self.is_predictive else "observed"

    @property
    def notes(self) -> list[Note]:
        """What to look into: a level not reached, a track that is no home range, and remarks on the fit."""
        notes, widest = [], self.outlines[-1]
        of_fixes = not self.is_predictive and self.estimate.method != BRIDGE.name  # a bridge's is of time
        if widest.level and of_fixes and widest.coverage < LEAST_COVERAGE * widest.level:
            held = f"holds only {widest.coverage:.0f} percent of the fixes. Use larger neighbourhoods."
            notes.append(Note.of("shortfall", f"The {widest.level:g} percent isopleth {held}"))
        is_pooled = self.fixes.pooled and self.estimate.form != "population"
        if self.residency.verdict in (*DOUBTFUL, CENTRAL) or is_pooled:
            notes.append(Note.of("verdict", self.residency.finding, *self.residency.advice))
        if not self.fixes.timed.all() and self.fixes.timed.any():
            use = "have no part in what rests on times" if self.fixes.is_track else "so no times were used"
            missing = f"{(~self.fixes.timed).sum():,} of {len(self.fixes):,} fixes have no time"
            notes.append(
                Note.of("times missing", f"{missing}{', and' if self.fixes.is_track else ','} {use}.")
            )
        return [
            Note.of(note.kind, f"{self.group}: ", *note.parts, animals=(self.group.id,))
            for note in (*notes, *self.remarks)
        ]

    def bounds_with(self, bounds: Sequence[float]) -> tuple[float, ...]:
        """Of the box round its outlines and some other bounds in its plane."""
        return tuple(shapely.total_bounds([shapely.box(*bounds), self.outlines[-1].polygon]))

    def rows(self) -> list[dict[str, Any]]:
        """`COLUMNS` as plain Python values, and `geometry` in the fixes' CRS, for each outline."""
        geometries = self.plane.polygons_to_source([outline.polygon for outline in self.outlines])
        span = [f"{time.astype('datetime64[s]')}Z" for time in self.fixes.span]
        rows = []
        for outline, geometry in zip(self.outlines, geometries, strict=True):
            values = {
                **self.group.columns,
                **({"phase": self.phase.name} if self.phase else {}),
                "level": outline.level,
                "coverage": outline.coverage,
                **({} if "volume_km3" in outline.extras else {"area_km2": outline.polygon.area / 1e6}),
                "threshold": outline.threshold,
                "n_fixes": len(self.estimate.sample),
                "weights": self.weighting,
                "method": self.estimate.method,
                "params": params_text(self.estimate.params),
                **outline.extras,
                "form": self.estimate.form,
                "range": self.kind,
                "verdict": self.residency.verdict,
                "start": min(span, default=None),
                "end": max(span, default=None),
            }
            rows.append(
                {name: values[name] for name in COLUMNS if name in values}
                | {**self.traits, "geometry": geometry}
            )
        return rows


@dataclass(frozen=True)
class Study:
    """The ranges of all groups, their rows, and the groups that were skipped."""

    ranges: list[Range]
    rows: list[dict[str, Any]] = field(repr=False)
    skipped: list[Skipped]
    account: Account
    settings: Settings = field(repr=False)
    split: str  # the periods, in words
    fixes: Fixes = field(repr=False)  # all that the study was given
    error_sources: Sequence[Source] = ()  # the columns that gave location errors
    remarks: Sequence[Note] = ()  # on the run as a whole
    phasing: Phasing | None = field(default=None, repr=False)
    central_places: CentralPlaces | None = field(default=None, repr=False)
    of_animals: "Study | None" = field(default=None, repr=False)  # what a population was made from
    classed_by: object = field(default=None, repr=False)  # and what gave each of those its class
    derived: dict[Any, "Study"] = field(default_factory=dict, repr=False)  # its populations, once made

    def __post_init__(self) -> None:
        """A column that only some ranges have, such as a long-run range's interval, is blank in the rest."""
        outlines = [outline for range_ in self.ranges for outline in range_.outlines]
        blank = {name: math.nan for outline in outlines for name in outline.extras}
        for outline in outlines:
            outline.extras.update(blank | outline.extras)
        self.rows[:] = [
            {name: row[name] for name in COLUMNS if name in row} | row
            for row in (blank | row for row in self.rows)
        ]

    @property
    def columns(self) -> dict[str, type]:
        return {name: kind for name, kind in COLUMNS.items() if name in self.rows[0]} | self.trait_columns

    @cached_property
    def area_unit(self) -> AreaUnit:
        """The one that was asked for, or else one that suits the animals' widest outlines."""
        widest = (range_.outlines[-1].polygon.area for range_ in (self.of_animals or self).ranges)
        return AREA_UNITS.get(self.settings.area_unit) or unit_suiting(widest)

    @property
    def trait_columns(self) -> dict[str, type]:
        """Those that come from the table of animals."""
        return column_types(self.settings.animals or {}) if self.ranges[0].traits else {}

    @property
    def is_population(self) -> bool:
        """Whether its ranges are those of classes of animals."""
        return self.of_animals is not None

    @property
    def notes(self) -> list[Note]:
        """The notes on all ranges. Those on the rows are in the account."""
        return [*self.general_notes, *(note for range_ in self.ranges for note in range_.notes)]

    @property
    def general_notes(self) -> list[Note]:
        """Those that are not about one range."""
        notes = [*self.remarks, *self._not_long_run()]
        some_observed = not all(range_.is_predictive for range_ in self.ranges)
        if some_observed and "low_km2" in self.columns and not self.settings.intervals:
            blank = "The intervals of observed ranges are blank, since only long-run ranges have their own. "
            notes.append(Note.of("blank", blank, Named("intervals"), " adds them."))
        if "support" in self.settings.params and not any(map(_nears_its_bounds, self.ranges)):
            idle = (
                " cuts no range, since its edge is far from them all. A layer's polygons are joined: if it "
                "maps both sides of a shore or a fence, give only the side that the animals use."
            )
            notes.append(Note.of("support unused", "The polygon for ", Named("support"), idle))
        return notes

    def _not_long_run(self) -> Iterator[Note]:
        """Why some ranges are of the use observed, in a run that asked for the long-run ones."""
        if not (self.settings.method == LONG_RUN.name or self.settings.predictive):
            return
        why: dict[tuple[str, Parts], list[Group]] = defaultdict(list)
        for range_ in self.ranges:
            fixes = range_.fixes
            if range_.is_predictive or range_.residency.verdict == JOURNEY:
                continue
            if not fixes.is_track and fixes.timed.all():
                why["no times", ("the fixes all have the same time.",)].append(range_.group)
            elif not fixes.is_track:
                why["no times", ("the fixes have no times. ", *fixes.time_remedy)].append(range_.group)
            elif fixes.pooled:
                why["times unused", ("the times of several animals make no one track.",)].append(range_.group)
        for (kind, reason), groups in why.items():
            names = "" if len(groups) == len(self.ranges) else f" for {listed_groups(groups)}"
            text = f"The use observed is given{names}, not the long-run range, because "
            yield Note.of(kind, text, *reason, animals=tuple(dict.fromkeys(group.id for group in groups)))


def _nears_its_bounds(range_: Range) -> bool:
    hull, support = range_.outlines[-1].polygon.convex_hull, range_.estimate.support
    return support is None or not support.contains(hull.buffer(hull.length / 100, quad_segs=2))


def listed_groups(groups: Sequence[Group]) -> str:
    """For a note, the first few."""
    return ", ".join(
        map(str, groups[:MOST_GROUPS_NAMED])
    ) + f" and {len(groups) - MOST_GROUPS_NAMED} more" * (len(groups) > MOST_GROUPS_NAMED)


def params_text(params: Mapping[str, Any]) -> str:
    """Parameters as JSON, to pass back for the same result. A support polygon is not written out."""
    plain = {name: value for name, value in params.items() if name != "support"}
    return json.dumps(plain, default=lambda value: value.tolist())
