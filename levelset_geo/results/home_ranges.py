"""The home ranges of a study, as tables, files and maps."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas
from geopandas import GeoDataFrame

from ..core.estimate import Estimate
from ..core.work import Progress, stage, working
from ..errors import InputError
from ..io.formats import check_folder, checked_format
from ..io.staging import require_free, staged_file, staging
from ..report import report_html
from ..study.account import Account
from ..study.analyses import diagnostics
from ..study.analyses import habitat as habitats
from ..study.analyses import overlap as overlaps
from ..study.analyses.use import columns_for
from ..study.analyses.visits import visit_rows
from ..study.groups import Group
from ..study.ranges import Range, Study
from ..study.settings import KIND
from .folder import earlier_results, write_folder, write_isopleths
from .geotiffs import raster_names, raster_tasks, run_tasks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..plot.interactive import InteractiveMap

Location = str | os.PathLike[str]
Animals = str | Iterable[str] | None


class HomeRanges:
    """What `home_range` returns.

    Attributes
    ----------
    isopleths : a GeoDataFrame with a row for each group and level, in the fixes' CRS.
    skipped : a DataFrame of the groups that gave no range, and why.
    estimates : each group's estimate, by id or by (id, period). They work in the group's own metres.
    projections : the CRS of those metres, as WKT, by the same keys. None for local coordinates.
    account : how many rows were read, left out for each reason, and used.
    """

    def __init__(self, study: Study, crs: Any, account: Account) -> None:
        self.study = study
        self.account = account
        self._crs = crs
        numbers = {name: kind for name, kind in study.columns.items() if kind is not str}
        self.isopleths = GeoDataFrame(study.rows, geometry="geometry", crs=crs).astype(numbers)
        self.skipped = pandas.DataFrame(
            [(group.id, group.period, n_fixes, reason) for group, n_fixes, reason in study.skipped],
            columns=["id", "period", "n_fixes", "reason"],
        ).drop(columns=[] if "period" in study.columns else "period")
        self.estimates: dict[Any, Estimate] = {_key(home.group): home.estimate for home in study.ranges}
        self.projections = {_key(home.group): home.frame.wkt for home in study.ranges}

    def __repr__(self) -> str:
        table = self.summary.drop(columns=["threshold", "params"]).to_string(index=False, max_rows=40)
        skipped = [f"Skipped {group}. {reason}" for group, _, reason in self.study.skipped]
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([table, self.account.summary, *skipped, *notes])

    @property
    def summary(self) -> pandas.DataFrame:
        """The isopleths without their geometry."""
        return pandas.DataFrame(self.isopleths.drop(columns="geometry"))

    @property
    def notes(self) -> list[str]:
        """What to look into: odd fixes, and tracks that seem not to describe a home range."""
        return [*self.account.notes, *self.study.doubts]

    def diagnostics(self) -> pandas.DataFrame:
        """For each group, whether its track describes a home range, and the figures behind that."""
        return self._table(diagnostics.verdict_rows(self.study.ranges), diagnostics.VERDICT_COLUMNS)

    def variogram(self) -> pandas.DataFrame:
        """How far apart each group's fixes are, by the time between them."""
        return self._table(diagnostics.variogram_rows(self.study.ranges), diagnostics.VARIOGRAM_COLUMNS)

    def area_curve(self) -> pandas.DataFrame:
        """The area of each isopleth against the length of tracking."""
        return self._table(diagnostics.area_curve_rows(self.study.ranges), diagnostics.AREA_CURVE_COLUMNS)

    def overlap(self, *, conditional: bool = False, all_pairs: bool = False) -> GeoDataFrame:
        """The indices of overlap and the shared polygon, for each ordered pair of groups and each level.

        Pairs have the animal or the period in common, unless `all_pairs`. With `conditional`, the
        indices compare only the use inside each level's isopleths.
        """
        rows = overlaps.overlap(self.study.ranges, conditional=conditional, all_pairs=all_pairs)
        return GeoDataFrame(rows, geometry="geometry", crs=self._crs)

    def habitat(
        self, layer: Any, *, column: str | None = None, names: Mapping[float, str] | None = None
    ) -> pandas.DataFrame:
        """The share of each class in each isopleth, by area and by use.

        `layer` is a raster file, whose values `names` may label, or polygons with their class in `column`.
        """
        from ..io.habitat import open_habitat

        with open_habitat(layer, self._crs, column=column, names=names) as classes:
            return self._table(habitats.habitat(self.study.ranges, classes), habitats.COLUMNS)

    def visits(self, gap_hours: float) -> GeoDataFrame:
        """For LoCoH, each fix with the number of separate visits to its hull and the mean fixes in one."""
        return GeoDataFrame(visit_rows(self.study.ranges, gap_hours), geometry="geometry", crs=self._crs)

    def to_file(self, path: Location, *, overwrite: bool = False) -> Path:
        """Write the isopleths as .gpkg, .shp, .geojson, .kml or .parquet. GeoJSON and KML are lon/lat."""
        path = Path(path).expanduser()
        format = checked_format(path.suffix, local=self._is_local)
        if format == "shp":
            path = path.with_suffix(".shp")  # GDAL writes no other case
        with staged_file(path, overwrite=overwrite) as scratch:
            write_isopleths(self, scratch, format)
        return path

    def to_geotiff(
        self,
        folder: Location,
        *,
        kind: str = "density",
        cell_size: float | None = None,
        overwrite: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> list[Path]:
        """Write a GeoTIFF for each group, and return their paths.

        A "density" is the share of use per square metre; a "volume" is each cell's isopleth percent.
        `cell_size` is in metres. Left out, it resolves each group's smallest isopleth.
        """
        folder, kind = Path(folder).expanduser(), KIND.checked(kind)
        paths = [folder / name for name in raster_names(self.study.ranges).values()]
        with staging(folder, overwrite=overwrite) as scratch, working(progress, workers):
            require_free(paths, overwrite)
            run_tasks(raster_tasks(self.study.ranges, scratch, kind, cell_size))
        return paths

    def plot(
        self,
        path: Location | None = None,
        *,
        animals: Animals = None,
        fixes: bool = True,
        overwrite: bool = False,
    ) -> "Figure":
        """Draw a map with a panel for each group. With a `path` (.png, .pdf, .svg), write it there."""
        from ..plot.figures import figure_for
        from ..plot.panels import draw_panels

        with figure_for(path, overwrite=overwrite) as figure:
            draw_panels(figure, self._ranges_of(animals), fixes=fixes)
        return figure

    def plot_selection(
        self, path: Location | None = None, *, animals: Animals = None, overwrite: bool = False
    ) -> "Figure":
        """Show what was measured for each candidate of the parameters that were chosen from the data."""
        from ..plot.figures import figure_for
        from ..plot.selection import draw_selections

        with figure_for(path, overwrite=overwrite) as figure:
            draw_selections(figure, self._ranges_of(animals))
        return figure

    def explore(
        self,
        path: Location | None = None,
        *,
        animals: Animals = None,
        fixes: bool = True,
        basemap: str | None = None,
        overwrite: bool = False,
    ) -> "InteractiveMap":
        """An interactive map, which shows in a notebook. With a `path` (.html), write it there.

        It makes no network request, unless `basemap` gives the address of tiles, with {z}, {x} and {y}.
        """
        from ..plot.interactive import interactive_map

        page = interactive_map(self._ranges_of(animals), fixes=fixes, basemap=basemap)
        if path is not None:
            page.save(path, overwrite=overwrite)
        return page

    def report(
        self,
        path: Location,
        *,
        habitat: Any = None,
        habitat_column: str | None = None,
        fixes: bool = True,
        overwrite: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Path:
        """Write one .html file with the maps, areas, diagnostics, overlap, account of rows and methods.

        A `habitat` layer adds the share of each class. Without `fixes`, the maps show only the outlines.
        """
        path = Path(path).expanduser()
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"A report's name ends in .html; got {path.name}. A browser prints it to PDF.")
        with staged_file(path, overwrite=overwrite) as scratch, working(progress, workers):
            with stage(0, 0.1):
                classes = self._habitat_rows(habitat, habitat_column)
            with stage(0.1, 1):
                page = report_html(self.study, self.account, habitat=classes, fixes=fixes)
            scratch.write_text(page, encoding="utf-8")
        return path

    def save(
        self,
        folder: Location,
        *,
        format: str = "gpkg",
        rasters: str | Iterable[str] = "density",
        cell_size: float | None = None,
        selection: bool = False,
        visit_gap: float | None = None,
        overlap: bool = False,
        report: bool = False,
        habitat: Any = None,
        habitat_column: str | None = None,
        overwrite: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> list[Path]:
        """Write all that the command line writes, whole or not at all, and return what is in `folder`.

        `rasters` are the kinds to write, each in its own subfolder. `selection` adds selection.png,
        `overlap` adds overlap.csv and the shared polygons, and a `habitat` layer adds habitat.csv.
        A `visit_gap`, in hours, adds the layer of visits, and `report` adds report.html.
        """
        folder, format = Path(folder).expanduser(), checked_format(format, local=self._is_local)
        kinds = list(dict.fromkeys(map(KIND.checked, [rasters] if isinstance(rasters, str) else rasters)))
        check_folder(folder, format, overwrite=overwrite)
        outdated = earlier_results(folder, format) if overwrite else []
        with staging(folder, overwrite=overwrite, outdated=outdated) as scratch, working(progress, workers):
            with stage(0, 0.05):
                classes = self._habitat_rows(habitat, habitat_column)
            with stage(0.05, 1):
                write_folder(
                    self,
                    scratch,
                    format=format,
                    kinds=kinds,
                    cell_size=cell_size,
                    selection=selection,
                    visit_gap=visit_gap,
                    overlap=overlap,
                    report=report,
                    habitat=classes,
                )
            return [folder / path.name for path in sorted(scratch.iterdir())]

    @property
    def _is_local(self) -> bool:
        return self.study.ranges[0].frame.crs.is_local

    def _habitat_rows(self, layer: Any, column: str | None) -> list[dict[str, Any]]:
        return [] if layer is None else self.habitat(layer, column=column).to_dict("records")

    def _table(self, rows: list[dict[str, Any]], columns: dict[str, type]) -> pandas.DataFrame:
        return pandas.DataFrame(rows, columns=list(columns_for(columns, self.study.ranges)))

    def _ranges_of(self, animals: Animals) -> list[Range]:
        if animals is None:
            return self.study.ranges
        wanted = [str(name) for name in (animals if pandas.api.types.is_list_like(animals) else [animals])]
        known = list(dict.fromkeys(home.group.id for home in self.study.ranges))
        if not wanted or set(wanted) - set(known):
            raise InputError(f"Choose animals from {', '.join(known)}; got {animals!r}.")
        return [home for home in self.study.ranges if home.group.id in wanted]


def _key(group: Group) -> str | tuple[str, str]:
    return group.id if group.period is None else (group.id, group.period)
