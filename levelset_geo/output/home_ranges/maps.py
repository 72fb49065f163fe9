"""The methods that draw: the maps and the report."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...annotations import Animals, Classes, Context, Location
from ...core.work import Progress, meanwhile
from ...errors import InputError, Named, Note, OutputWarning, warn
from ...io.ownership import files_among
from ...io.staging import staged_file
from ...options import BASEMAP, COASTS, public
from ...study.analyses import ANALYSES, Row, asked_for, switches
from ...study.ranges import Range
from ..backdrop import Backdrop
from ..backdrop.basemaps import basemap_of, require_mercator
from ..backdrop.tiles import Tiles
from ..report import Report
from ..sheets import web_sheet, widest_outline
from ..theme import MapTheme
from .results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..interactive import InteractiveMap


def wants_coasts(coasts: bool | None, fixes: bool, coordinates: bool) -> bool:
    """A map without fixes or coordinates is for sharing, and a coast would tell where it lies."""
    return fixes or coordinates if coasts is None else coasts


class Maps(Results):
    """The figures and pages that ranges have with or without heights."""

    @public()
    def plot_selection(
        self, path: Location | None = None, *, animals: Animals | None = None, overwrite: bool = False
    ) -> "Figure":
        """Draw what was measured for each candidate of the parameters that were chosen from the data.

        Parameters
        ----------
        path : path, optional
            A file to write, as for `plot`.

        Returns
        -------
        matplotlib.figure.Figure
            A row for each group and parameter.

        Raises
        ------
        InputError
            No parameter was chosen among candidates.
        """
        from ..plots.figures import draw_selections, figure_for

        with figure_for(path, overwrite=overwrite, inputs=self.inputs) as figure:
            draw_selections(figure, self._ranges_of(animals))
        return figure

    @public([COASTS, BASEMAP])
    def explore(
        self,
        path: Location | None = None,
        *,
        animals: Animals | None = None,
        fixes: bool = True,
        context: Context | None = None,
        coasts: bool | None = None,
        basemap: str | bool | None = None,
        population: Classes | None = None,
        overwrite: bool = False,
    ) -> "InteractiveMap":
        """An interactive map of the ranges and the fixes. It holds their coordinates.

        Without `fixes` it holds none, unless you ask for a layer that needs them.

        Parameters
        ----------
        path : path, optional
            An .html file to write.
        context : path, GeoDataFrame, geometry or a list of them, optional
            Rasters, points, lines or polygons to draw under the ranges, in any CRS.
        population : str or dict, optional
            Add the population range and the corridors of each class as layers, by a column such as sex,
            "phase" or "all".

        Returns
        -------
        InteractiveMap
            A notebook shows it.
        """
        tables = {}
        if population is not None:
            with self._running():
                for name in ("population", "corridors"):
                    tables[name] = self._rows(ANALYSES[name], {"population": population})
        is_placed = fixes or basemap or coasts or context is not None or population is not None
        backdrop = self._backdrop(context, coasts is not False, places=fixes) if is_placed else None
        page = self._page(self._ranges_of(animals), fixes, backdrop, basemap, tables)
        if path is not None:
            with staged_file(Path(path).expanduser(), overwrite=overwrite, inputs=self.inputs) as scratch:
                scratch.write_text(page.html, encoding="utf-8")
        return page

    def _page(
        self,
        ranges: list[Range],
        fixes: bool,
        backdrop: Backdrop | None,
        basemap: str | bool | None,
        tables: Mapping[str, list[Row]],
    ) -> "InteractiveMap":
        from ..interactive import interactive_map

        tiles, theme = basemap_of(basemap) if basemap else None, MapTheme.of(self.study)
        return interactive_map(ranges, theme, fixes=fixes, backdrop=backdrop, basemap=tiles, tables=tables)

    def _backdrop(self, context: Any, coasts: bool, *, places: bool) -> Backdrop:
        self.inputs |= files_among([context])
        return Backdrop.of(self.study, context, self._crs, coasts=coasts, places=places)

    @public(switches().values())
    def report(
        self,
        path: Location,
        *,
        fixes: bool = True,
        overlap: bool = False,
        overwrite: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
        **analyses: Any,
    ) -> Path:
        """Write one page with the maps, areas, diagnostics, analyses, account of rows and Methods.

        It holds no coordinates. Each analysis that is asked for adds a section.

        Parameters
        ----------
        path : path
            An .html file. A browser prints it to PDF.

        Returns
        -------
        Path
            The file.
        """
        path = Path(path).expanduser()
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"A report's name ends in .html; got {path.name}. A browser prints it to PDF.")
        with (
            staged_file(path, overwrite=overwrite, inputs=self.inputs) as scratch,
            self._running(progress, workers),
        ):
            report = Report(self.study, fixes)
            with meanwhile(report.draft):
                report.add(self._tables(asked_for({"overlap": overlap, **analyses}, self.study)))
            scratch.write_text(report.html(), encoding="utf-8")
        return path

    def _ranges_of(self, animals: Animals | None) -> list[Range]:
        if animals is None:
            return self.study.ranges
        names = animals if isinstance(animals, Iterable) and not isinstance(animals, str) else [animals]
        wanted = [str(name) for name in names]
        known = list(dict.fromkeys(range_.group.id for range_ in self.study.ranges))
        if not wanted or set(wanted) - set(known):
            raise InputError(f"Choose animals from {', '.join(known)}; got {animals!r}.")
        return [range_ for range_ in self.study.ranges if range_.group.id in wanted]


class AreaMaps(Maps):
    """The printed map of ranges in the plane."""

    def _on_tiles(self, backdrop: Backdrop, basemap: str | bool | None) -> Backdrop:
        """For a printed map. A basemap takes the place of the coasts."""
        if not basemap:
            return backdrop
        require_mercator(web_sheet(self.study.ranges))
        if not (found := basemap_of(basemap)).is_on_server:
            raise InputError(Named("basemap"), " of a printed map needs an address that starts with http.")
        return replace(backdrop, coasts=False, tiles=Tiles(found, self.study.ranges[0].plane.crs.lonlat))

    def _can_print_on(self, backdrop: Backdrop, basemap: str | bool | None) -> bool:
        """Whether its tiles can be had now. A folder is written offline too, since its page asks later."""
        if not (basemap and basemap_of(basemap).is_on_server):
            return False
        tiles, first = self._on_tiles(backdrop, basemap).tiles, self.study.ranges[0]
        try:
            return bool(
                tiles and tiles.colours(widest_outline(first).bounds, 2, 1, first.plane.to_source).size
            )
        except InputError as error:
            warn(Note.of("no basemap", "The printed maps have no basemap. ", *error.parts), OutputWarning)
            return False

    @public([COASTS, BASEMAP])
    def plot(
        self,
        path: Location | None = None,
        *,
        animals: Animals | None = None,
        view: str = "panels",
        fixes: bool = True,
        context: Context | None = None,
        coasts: bool | None = None,
        basemap: str | bool | None = None,
        coordinates: bool = False,
        ax: "Axes | None" = None,
        overwrite: bool = False,
    ) -> "Figure | Axes":
        """Draw a map for a paper, with scale, north, areas and verdicts. Excluded areas are grey.

        Parameters
        ----------
        path : path, optional
            A .png, .pdf, .svg, .jpg, .tif or .eps file to write. Without it, pyplot shows the figure.
        view : {"panels", "together", "both"}
            A panel for each group, all animals on one map (one for each period or far site), or both.
        context : path, GeoDataFrame, geometry or a list of them, optional
            Layers to draw under the ranges, in any CRS: rasters, such as a hillshade, land cover or an
            image, and points, lines or polygons, such as roads or reserves. A mapping gives their names,
            and `as_classes` the names of a raster's classes.
        coordinates : bool
            Mark the edges with coordinates in the fixes' CRS.
        ax : matplotlib.axes.Axes, optional
            Draw all animals together on these axes, in the fixes' CRS, among layers of your own.

        Returns
        -------
        matplotlib.figure.Figure
            Or `ax`, if that was given.
        """
        from ..plots.figures import figure_for
        from ..plots.panels import VIEW, MapOptions, draw_map, draw_on

        ranges, view = self._ranges_of(animals), VIEW.checked(view)
        backdrop = self._backdrop(context, wants_coasts(coasts, fixes, coordinates), places=fixes)
        look = MapOptions(MapTheme.of(self.study), fixes, coordinates, self._on_tiles(backdrop, basemap))
        if ax is not None:
            if path is not None:
                raise InputError("Give a path or ax, not both. Save your own figure with its savefig.")
            draw_on(ax, ranges, look)
            return ax
        with figure_for(path, overwrite=overwrite, inputs=self.inputs) as figure:
            draw_map(figure, ranges, view, look)
        return figure
