"""A finished study as a collection of groups, with what its tables, maps and files all need."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, Self

import pandas
from geopandas import GeoDataFrame

from ...core.estimate import Estimate
from ...core.work import Progress, stage, thread_count
from ...errors import Note, OutputWarning, did_you_mean, warn
from ...io.ownership import files_among
from ...processes import running
from ...study.analyses import ANALYSES, Analysis, Row, asked_for, notes_on
from ...study.grouping.groups import Group
from ...study.ranges import Study
from ...study.units import holds_km2
from ..folder_settings import RunSettings
from ..labels import format_significant
from ..markup import tag, to_html
from .subset import subset

Key = str | tuple[str, str]  # of a group: its id, or its id and period
MOST_SHOWN = 40  # rows or notes


class Results:
    """The base of `HomeRanges` and `Volumes`."""

    def __init__(
        self, study: Study, crs: Any, inputs: Iterable[Path] = (), asked: RunSettings | None = None
    ) -> None:
        self.study, self._asked = study, asked or RunSettings()
        self.inputs = {*inputs, *study.account.files}
        self.account = study.account
        self.saved_tables: dict[str, list[Row]] = {}  # of the analyses in the last `save`, by name
        self._crs, self._workers = crs, thread_count()
        numbers = {name: kind for name, kind in study.columns.items() if kind is not str}
        self.isopleths = GeoDataFrame(study.rows, geometry="geometry", crs=crs).astype(numbers)
        self.skipped = pandas.DataFrame(
            [(group.id, group.period, n_fixes, str(reason)) for group, n_fixes, reason in study.skipped],
            columns=["id", "period", "n_fixes", "reason"],
        ).drop(columns=[] if "period" in study.columns else "period")
        self.estimates: dict[Key, Estimate] = {_key(range_.group): range_.estimate for range_ in study.ranges}
        self.projections = {_key(range_.group): range_.plane.wkt for range_ in study.ranges}

    def __len__(self) -> int:
        """The number of groups that have a range."""
        return len(self.estimates)

    def __iter__(self) -> Iterator[Key]:
        """Each group's id, or its (id, period)."""
        return iter(self.estimates)

    def __contains__(self, key: object) -> bool:
        return any(_matches(group, key) for group in self._groups)

    def __getitem__(self, key: Key | int | tuple[int, str]) -> Self:
        """The ranges of one animal, or with (id, period) those of one group."""
        if key not in self:
            raise KeyError(self._why_missing(key))
        study = subset(self.study, lambda group: _matches(group, key))
        part = type(self)(study, self._crs, self.inputs, self._asked)
        part._workers = self._workers
        return part

    def _why_missing(self, key: object) -> str:
        for group, _, reason in self.study.skipped:
            if _matches(group, key):
                return f"{group} was skipped. {reason}"
        nearest = did_you_mean(key, (group.id for group in self._groups)) if isinstance(key, str) else ""
        return f"There is no range for {key!r}.{nearest or ' list(ranges) gives the groups.'}"

    def __repr__(self) -> str:
        table = self._shown.to_string(
            index=False, max_rows=MOST_SHOWN, float_format=format_significant, na_rep=""
        )
        return "\n".join([table, *self._footnotes])

    def _repr_html_(self) -> str:
        table = self._shown.to_html(
            index=False, max_rows=MOST_SHOWN, float_format=format_significant, na_rep=""
        )
        return table + to_html(tag("div", *(tag("p", line) for line in self._footnotes)))

    @property
    def _shown(self) -> pandas.DataFrame:
        table, unit = self.summary, self.study.area_unit
        areas = [name for name in table if holds_km2(name) and name not in self.study.trait_columns]
        table[areas] *= unit.per_km2
        table = table.rename(columns={name: name.replace("km2", unit.name) for name in areas})
        return table.drop(columns=["threshold", "form", "start", "end", "params"])

    @property
    def _footnotes(self) -> list[str]:
        lines = [f"Skipped {group}. {reason}" for group, _, reason in self.study.skipped]
        lines += [f"Note: {note}" for note in self.notes]
        more = [f"{len(lines) - MOST_SHOWN:,} more are in .skipped and .notes."] * (len(lines) > MOST_SHOWN)
        return [self.account.summary, *lines[:MOST_SHOWN], *more]

    @property
    def summary(self) -> pandas.DataFrame:
        """The isopleths without their geometry."""
        return pandas.DataFrame(self.isopleths.drop(columns="geometry"))

    @property
    def notes(self) -> list[str]:
        """What to look into: odd fixes, and tracks that seem not to describe a home range."""
        return [*self.account.notes, *map(str, self.study.notes)]

    @property
    def _groups(self) -> list[Group]:
        return [range_.group for range_ in self.study.ranges]

    @property
    def _is_local(self) -> bool:
        return self.study.ranges[0].plane.crs.is_local

    def _running(
        self, progress: Progress | None = None, workers: int | None = None, executor: Executor | None = None
    ) -> AbstractContextManager[None]:
        """By default, `workers` is the number that made the ranges."""
        return running(progress, self._workers if workers is None else workers, executor)

    def _rows(self, analysis: Analysis, given: Mapping[str, Any]) -> list[Row]:
        """Run an analysis. A layer of classes is opened with the column and the names given beside it."""
        options = dict(given)
        self.inputs |= files_among(options.values())
        with ExitStack() as opened:
            for name in (option.name for option in analysis.options if option.kind == "classes"):
                from ...io.user_maps import open_habitat

                column, names = options.pop(f"{name}_column", None), options.pop(f"{name}_names", None)
                options[name] = opened.enter_context(
                    open_habitat(options[name], self._crs, column=column, names=names)
                )
            for option in analysis.options:
                if option.kind in ("layer", "layers", "area") and options.get(option.name) is not None:
                    from ...io.covariates import open_option

                    options[option.name] = open_option(option, options[option.name], self._crs, opened)
            rows = analysis.rows(self.study, **options)
        if analysis.empty and not rows:
            warn(Note.of(f"no {analysis.name}", analysis.empty), OutputWarning)
        for note in notes_on(rows):
            warn(note, OutputWarning)
        return rows

    def _tables(self, asked: Mapping[str, Mapping[str, Any]]) -> dict[str, list[Row]]:
        """The rows of some analyses, each with its options."""
        tables, quick = {}, asked_for({}, self.study)
        for name, options in asked.items():
            with stage(0.01 if name in quick else 0.3):
                tables[name] = self._rows(ANALYSES[name], options)
        return tables


def _matches(group: Group, key: object) -> bool:
    """Whether a key names the group or its animal. An id that is a number stands for its text."""
    return tuple(map(str, key)) == _key(group) if isinstance(key, tuple) else str(key) == group.id


def _key(group: Group) -> Key:
    return group.id if group.period is None else (group.id, group.period)
