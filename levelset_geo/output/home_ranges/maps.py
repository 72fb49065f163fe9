"""The methods that draw: the maps and the report."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...annotations import Animals, Location, Polygons
from ...core.work import Progress
from ...errors import InputError
from ...io.ownership import files_among
from ...io.staging import staged_file
from ...options import public
from ...study.analyses import switches
from ...study.ranges import Range
from ..report import report_html
from ..theme import MapTheme
from .results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..interactive import InteractiveMap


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
        from ..figures import draw_selections, figure_for

        with figure_for(path, overwrite=overwrite, inputs=self.inputs) as figure:
            draw_selections(figure, self._ranges_of(animals))
        return figure

    @public()
    def explore(
        self,
        path: Location | None = None,
        *,
        animals: Animals | None = None,
        fixes: bool = True,
        basemap: str | None = None,
        overwrite: bool = False,
    ) -> "InteractiveMap":
        """An interactive map of the ranges and the fixes. It holds their coordinates.

        Parameters
        ----------
        path : path, optional
            An .html file to write.
        basemap : str, optional
            The address of map tiles, with {z}, {x} and {y}. That server learns where the animals are. Left
            out, the map makes no network request.

        Returns
        -------
        InteractiveMap
            A notebook shows it.
        """
        from ..interactive import interactive_map

        page = interactive_map(
            self._ranges_of(animals), MapTheme.of(self.study), fixes=fixes, basemap=basemap
        )
        if path is not None:
            page.save(path, overwrite=overwrite)
        return page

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
            page = report_html(self.study, self._tables({"overlap": overlap, **analyses}), fixes=fixes)
            scratch.write_text(page, encoding="utf-8")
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

    @public()
    def plot(
        self,
        path: Location | None = None,
        *,
        animals: Animals | None = None,
        view: str = "panels",
        fixes: bool = True,
        context: Polygons | None = None,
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
            A panel for each group, all animals on one map (one for each period), or both.
        context : path, GeoDataFrame or geometry, optional
            Points, lines or polygons to draw under the ranges, such as roads or reserves, in any CRS.
        coordinates : bool
            Mark the edges with coordinates in the fixes' CRS.
        ax : matplotlib.axes.Axes, optional
            Draw all animals together on these axes, in the fixes' CRS, among layers of your own.

        Returns
        -------
        matplotlib.figure.Figure
            Or `ax`, if that was given.
        """
        from ..backdrop import Backdrop
        from ..figures import figure_for
        from ..panels import VIEW, MapOptions, draw_map, draw_on

        ranges, view = self._ranges_of(animals), VIEW.checked(view)
        backdrop = Backdrop.of(self.study.settings, context, self._crs)
        look = MapOptions(MapTheme.of(self.study), fixes, coordinates, backdrop)
        if ax is not None:
            if path is not None:
                raise InputError("Give a path or ax, not both. Save your own figure with its savefig.")
            draw_on(ax, ranges, look)
            return ax
        with figure_for(path, overwrite=overwrite, inputs=self.inputs | files_among([context])) as figure:
            draw_map(figure, ranges, view, look)
        return figure
