"""Writing the folder of results, for areas and for volumes."""

import gc
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...annotations import Location
from ...core.work import Progress, meanwhile, stage
from ...io.ownership import files_among
from ...io.settings_file import SECTIONS
from ...io.writers import checked_format, write_raster
from ...options import RASTER_KINDS, RASTERS
from ...study.analyses import ANALYSES, asked_for
from ...study.population import population_of
from ..backdrop import Backdrop
from ..export import export_rasters, off_grid_percents
from ..folder import planned_files, results_folder, write_results
from ..folder_settings import tables_of_edited_settings, write_settings
from ..report import Report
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
    backdrop: Backdrop | None = None
    basemap: str | bool | None = None


def saved_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `save` in the settings that the ranges were made with."""
    saved = dict(given["self"]._asked.for_saving)
    if "output_crs" in saved:
        saved["crs"] = saved.pop("output_crs")
    if "rasters" in saved:
        saved["rasters"] = RASTER_KINDS[saved["rasters"]]
    return saved


def _as_options(keywords: Mapping[str, Any], wanted: Contents) -> dict[str, Any]:
    """What `save` was asked for, as a settings file has it."""
    kinds = set(wanted.kinds) & set(RASTERS)
    rasters = next(word for word, each in RASTER_KINDS.items() if set(each) == kinds)
    output = {name: keywords.get(name) for name in SECTIONS["output"]}
    options = {**output, **wanted.analyses, "rasters": rasters, "output_crs": wanted.crs}
    return {name: value for name, value in options.items() if value is not None}


class Saving(Maps, Layers):
    def _save(
        self,
        folder: Location,
        wanted: Contents,
        keywords: Mapping[str, Any],
        *,
        overwrite: bool,
        workers: int | None,
        executor: Executor | None,
        progress: Progress | None,
    ) -> list[Path]:
        folder, format = Path(folder).expanduser(), checked_format(wanted.format, local=self._is_local)
        analyses = asked_for(wanted.analyses, self.study)
        names = planned_files(
            self._groups,
            format=format,
            kinds=wanted.kinds,
            selection=wanted.selection,
            report=wanted.report,
            analyses=analyses,
        )
        self.inputs |= files_among(wanted.analyses.values())
        kept = [*self.inputs, *tables_of_edited_settings(folder)]
        asked = replace(self._asked, options={**self._asked.options, **_as_options(keywords, wanted)})
        own_files, report = (
            dict(wanted.own_files),
            Report(self.study, wanted.fixes) if wanted.report else None,
        )

        def write_maps() -> None:
            with stage(0.4):
                own_files.pop("map.png")(scratch / "map.png")
            gc.collect()  # a figure's parts hold each other, and take as much memory as the pages will
            under = wanted.backdrop or self._backdrop(None, True, places=True)
            placed = under if wanted.fixes or wanted.basemap else None  # else the page is for sharing
            page = self._page(self.study.ranges, wanted.fixes, placed, wanted.basemap, mapped)
            page.save(scratch / "map.html")
            if report:
                report.draft()

        def write_findings() -> None:
            for name, write in own_files.items():
                write(scratch / name)
            if has_candidates:
                self.plot_selection(scratch / "selection.png")
            if report:
                (scratch / "report.html").write_text(report.html(), encoding="utf-8")

        with (
            results_folder(folder, [*names, *own_files], overwrite=overwrite, inputs=kept) as scratch,
            self._running(progress, workers, executor),
        ):
            folders, by = {kind: scratch / kind for kind in wanted.kinds}, wanted.analyses.get("population")
            mapped = self._tables({name: own for name, own in analyses.items() if ANALYSES[name].is_mapped})
            with meanwhile(write_maps):  # the pages are made here, while the workers do the rest
                found = self._tables({name: own for name, own in analyses.items() if name not in mapped})
                tables = self.saved_tables = {name: (mapped | found)[name] for name in analyses}
                has_candidates = wanted.selection and self._rows(ANALYSES["candidates"], {})
                if report:
                    report.add(tables)
                with stage(0.5 if by is not None else 0.85), meanwhile(write_findings):
                    written = export_rasters(self.study, folders, write_raster, **wanted.cells)
            off_grid = off_grid_percents(written)
            if folders and by is not None:
                (scratch / "population").mkdir()
                folders = {kind: scratch / "population" / kind for kind in (*wanted.kinds, "count")}
                with stage(0.7):
                    export_rasters(population_of(self.study, by), folders, write_raster, **wanted.cells)
            write_results(
                self.study,
                self.isopleths,
                tables,
                scratch,
                format=format,
                crs=wanted.crs,
                off_grid=off_grid,
                backdrop=wanted.backdrop,
            )
            write_settings(asked, scratch, folder, found=self.account.sources, crs=self._crs, inputs=kept)
            paths = [folder / path.name for path in sorted(scratch.iterdir())]
        self._warn_off_grid(off_grid)
        return paths
