"""The home ranges of a study: how they show, and the folder that holds all that is made of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

import pandas

from ...core.work import Progress
from ...io.ownership import files_among
from ...io.writers import checked_format
from ...options import KIND, documented
from ...study.analyses import ANALYSES, asked_for, switches
from ...study.population import population_of
from ...study.rasters.geotiff import write_rasters
from ..folder import planned_files, results_folder, write_results, write_styled_raster
from ..labels import significant
from ..markup import tag, written
from ..report import report_html
from .layers import Layers
from .maps import Maps
from .results import Location
from .tables import Tables

MOST_SHOWN = 40  # rows or notes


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


class HomeRanges(Tables, Maps, Layers):
    """The ranges of a study, as `home_range` returns them. A notebook shows them as a table.

    Whatever writes does so whole or not at all, and raises `OutputError` if it cannot.

    Attributes
    ----------
    isopleths : GeoDataFrame
        A row for each group and level, in the fixes' CRS.
    skipped : DataFrame
        The groups that gave no range, and why.
    estimates : dict
        Each group's `Estimate`, by id or by (id, period). They work in the group's own metres.
    projections : dict
        The CRS of those metres, as WKT, by the same keys. None for local coordinates.
    account : Account
        How many rows were read, left out for each reason, and used.
    inputs : set of Path
        The files that were read. No output replaces one.
    """

    def __repr__(self) -> str:
        table = self._shown.to_string(index=False, max_rows=MOST_SHOWN, float_format=significant, na_rep="")
        return "\n".join([table, *self._footnotes])

    def _repr_html_(self) -> str:
        table = self._shown.to_html(index=False, max_rows=MOST_SHOWN, float_format=significant, na_rep="")
        return table + written(tag("div", *(tag("p", line) for line in self._footnotes)))

    @property
    def _shown(self) -> pandas.DataFrame:
        return self.summary.drop(columns=["threshold", "form", "start", "end", "params"])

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

    @documented(switches().values())
    def save(
        self,
        folder: Location,
        *,
        format: str = "gpkg",
        rasters: str | Iterable[str] = "density",
        like: Location | None = None,
        crs: Any = None,
        cell_size: float | None = None,
        selection: bool = False,
        report: bool = False,
        fixes: bool = True,
        context: Any = None,
        coordinates: bool = False,
        overwrite: bool = False,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
        **analyses: Any,
    ) -> list[Path]:
        """Write all that the command writes. Each analysis that is asked for adds a file of its name.

        Parameters
        ----------
        folder : path
            It is made if it is not there.
        format : {"gpkg", "shp", "geojson", "kml", "parquet"}
            Of the polygons.
        rasters : str or list of str
            "density", "volume", both or none. Each kind has a subfolder.
        like : path, optional
            A raster whose grid all groups take. A warning says how much use falls off it.
        crs : CRS, optional
            That of the polygons, and without `like`, of one grid for all rasters.
        cell_size : float, optional
            In metres. Left out, it resolves the smallest isopleth.
        selection : bool
            Add selection.png, as from `plot_selection`.
        report : bool
            Add report.html.
        context : path, GeoDataFrame or geometry, optional
            A layer to draw under the ranges of map.png.
        coordinates : bool
            Mark the edges of map.png with coordinates.
        overwrite : bool
            Replace or remove all that an earlier run wrote there, and nothing else.

        Returns
        -------
        list of Path
            What is in the folder.
        """
        kinds = list(dict.fromkeys(map(KIND.checked, [rasters] if isinstance(rasters, str) else rasters)))
        self.inputs |= files_among([context])
        grid = self._common_grid(like, None if like else crs, cell_size) if kinds else None
        off_grid: list[float | None] = []

        def write(scratch: Path, write_pages: Callable[[], None]) -> list[float | None]:
            def draw() -> None:
                self.plot(
                    scratch / "map.png", view="both", fixes=fixes, context=context, coordinates=coordinates
                )
                write_pages()

            folders = {kind: scratch / kind for kind in kinds}
            written = write_rasters(
                self.study.ranges, folders, write_styled_raster, cell_size=cell_size, grid=grid, beside=draw
            )
            if analyses.get("population") is not None and kinds:
                classes = population_of(self.study, analyses["population"]).ranges
                (scratch / "population").mkdir()
                folders = {kind: scratch / "population" / kind for kind in (*kinds, "count")}
                write_rasters(classes, folders, write_styled_raster, cell_size=cell_size, grid=grid)
            off_grid.extend(next(iter(written.values()), []))
            return off_grid

        wanted = Contents(format, kinds, crs, selection, report, fixes, analyses)
        paths = self._save(
            folder, wanted, write, overwrite=overwrite, workers=workers, executor=executor, progress=progress
        )
        self._warn_of(off_grid)
        return paths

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
            tables = self._tables(wanted.analyses)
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
