"""Writing the folder of results, for areas and for volumes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

from ...annotations import Location
from ...core.work import Progress
from ...io.ownership import files_among
from ...io.writers import checked_format, write_raster
from ...study.analyses import ANALYSES, asked_for
from ...study.population import population_of
from ..export import export_rasters, off_grid_percents
from ..folder import planned_files, results_folder, write_results
from ..report import report_html
from .layers import Layers
from .maps import Maps


class Contents(NamedTuple):
    """What `save` is asked to write."""

    format: str
    kinds: Sequence[str]  # of rasters
    cells: Mapping[str, Any]  # the keywords of `export_rasters` that choose their grid
    crs: Any
    selection: bool
    report: bool
    fixes: bool
    analyses: Mapping[str, Any]
    own_files: Mapping[str, Callable[[Path], object]]  # those that areas and volumes write differently


class Saving(Maps, Layers):
    def _save(
        self,
        folder: Location,
        wanted: Contents,
        *,
        overwrite: bool,
        workers: int | None,
        executor: Executor | None,
        progress: Progress | None,
    ) -> list[Path]:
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
                folder, [*names, *wanted.own_files], overwrite=overwrite, inputs=self.inputs
            ) as scratch,
            self._running(progress, workers, executor),
        ):
            tables = self.saved_tables = self._tables(wanted.analyses)
            has_candidates = wanted.selection and self._rows(ANALYSES["candidates"], {})

            def write_pages() -> None:
                for name, write in wanted.own_files.items():
                    write(scratch / name)
                self.explore(scratch / "map.html", fixes=wanted.fixes)
                if has_candidates:
                    self.plot_selection(scratch / "selection.png")
                if wanted.report:
                    page = report_html(self.study, tables, fixes=wanted.fixes)
                    (scratch / "report.html").write_text(page, encoding="utf-8")

            folders = {kind: scratch / kind for kind in wanted.kinds}
            written = export_rasters(self.study, folders, write_raster, **wanted.cells, beside=write_pages)
            off_grid = off_grid_percents(written)
            if folders and (by := wanted.analyses.get("population")) is not None:
                (scratch / "population").mkdir()
                folders = {kind: scratch / "population" / kind for kind in (*wanted.kinds, "count")}
                export_rasters(population_of(self.study, by), folders, write_raster, **wanted.cells)
            write_results(
                self.study, self.isopleths, tables, scratch, format=format, crs=wanted.crs, off_grid=off_grid
            )
            paths = [folder / path.name for path in sorted(scratch.iterdir())]
        self._warn_off_grid(off_grid)
        return paths
