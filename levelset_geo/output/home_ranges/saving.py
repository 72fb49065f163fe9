"""Writing the folder of results, as far as areas and volumes share it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

from ...annotations import Location
from ...core.work import Progress
from ...io.ownership import files_among
from ...io.writers import checked_format
from ...study.analyses import ANALYSES, asked_for
from ..folder import planned_files, results_folder, write_results
from ..report import report_html
from .maps import Maps


class Contents(NamedTuple):
    """What `save` is asked to write."""

    format: str
    kinds: Sequence[str]  # of rasters
    crs: Any
    selection: bool
    report: bool
    fixes: bool
    analyses: Mapping[str, Any]
    more: Sequence[str] = ()  # the names of further files


class Saving(Maps):
    def _save(
        self,
        folder: Location,
        wanted: Contents,
        write: Callable[[Path, Callable[[], None]], Sequence[float | None]],
        *,
        overwrite: bool,
        workers: int | None,
        executor: Executor | None,
        progress: Progress | None,
    ) -> list[Path]:
        """Write what the folders of areas and of volumes share.

        `write` adds the rasters and map.png, and returns each raster's percent off its grid. It is handed the
        work on the pages, to do beside its own.
        """
        folder, format = Path(folder).expanduser(), checked_format(wanted.format, local=self._is_local)
        names = planned_files(
            self._groups,
            format=format,
            kinds=wanted.kinds,
            selection=wanted.selection,
            report=wanted.report,
            analyses=asked_for(wanted.analyses, self.study),
        )
        self.inputs |= files_among(wanted.analyses.values())
        with (
            results_folder(
                folder, [*names, *wanted.more], overwrite=overwrite, inputs=self.inputs
            ) as scratch,
            self._running(progress, workers, executor),
        ):
            tables = self.saved_tables = self._tables(wanted.analyses)
            has_candidates = wanted.selection and self._rows(ANALYSES["candidates"], {})

            def write_pages() -> None:
                self.explore(scratch / "map.html", fixes=wanted.fixes)
                if has_candidates:
                    self.plot_selection(scratch / "selection.png")
                if wanted.report:
                    page = report_html(self.study, tables, fixes=wanted.fixes)
                    (scratch / "report.html").write_text(page, encoding="utf-8")

            off_grid = write(scratch, write_pages)
            write_results(
                self.study, self.isopleths, tables, scratch, format=format, crs=wanted.crs, off_grid=off_grid
            )
            return [folder / path.name for path in sorted(scratch.iterdir())]
