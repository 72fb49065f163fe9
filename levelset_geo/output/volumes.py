"""The ranges of a study in three dimensions, as tables, files and figures."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas
from geopandas import GeoDataFrame

from ..annotations import Animals, CrsLike, Location, Polygons
from ..core.work import Progress
from ..errors import InputError, Named
from ..io.ownership import files_among
from ..io.projections import describe_crs, output_crs, support_polygon
from ..io.settings_file import taking_settings
from ..io.staging import staged_file
from ..io.writers import write_layer
from ..options import CELL_SIZE, THICKNESS, public
from ..study.analyses import ANALYSES, FLIGHT_SPEED, Analysis, Row, switches
from ..study.rasters.volumes import surfaces
from .export import surface_layer
from .home_ranges.saving import Contents, Saving, saved_keywords
from .home_ranges.tables import Tables
from .qml import attach

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SURFACES = "surfaces.gpkg"


class Volumes(Tables, Saving):
    """The ranges of a study with heights, as `home_range` returns them when it is given `z`.

    `isopleths` has `volume_km3`, and each volume's footprint. Heights count as the fixes' column does.
    It is a collection of groups, and has the same attributes as `HomeRanges`.
    """

    @cached_property
    def surfaces(self) -> GeoDataFrame:
        """The isopleths with closed surfaces of triangles, whose Z counts upwards."""
        return GeoDataFrame(surfaces(self.study), geometry="geometry", crs=self._crs)

    @public()
    def slices(self, heights: float | Iterable[float]) -> GeoDataFrame:
        """The polygons where the volumes meet some heights.

        Parameters
        ----------
        heights : float or list of float
            In metres.

        Returns
        -------
        GeoDataFrame
            A row for each group, height and level.
        """
        return self._table("slices", slices=heights)

    @public(ANALYSES["band"].options)
    def band(
        self,
        low: float,
        high: float,
        area: Polygons | None = None,
        *,
        z_error: float | str | None = None,
        speed: str | None = None,
        flight_speed: float = FLIGHT_SPEED,
    ) -> pandas.DataFrame:
        """The share of each group's time between two heights, such as a rotor's, allowing for vertical error.

        Parameters
        ----------
        low, high : float
            In metres.
        area : polygon, GeoDataFrame or path, optional
            Count only the use over these polygons. A polygon is in the fixes' CRS, and a layer in any.

        Returns
        -------
        DataFrame
            A row for each group. `use_pct` is the percent of all its time, and `flight_pct` of its flight.
        """
        corrections = {"z_error": z_error, "speed": speed, "flight_speed": flight_speed}
        return self._table("band", band=(low, high), band_area=area, **corrections)

    @public()
    def to_surfaces(self, path: Location, *, crs: CrsLike | None = None, overwrite: bool = False) -> Path:
        """Write the closed surfaces, styled for the 3-D view of QGIS.

        Parameters
        ----------
        path : path
            A .gpkg file.
        crs : CRS, optional
            The CRS to write in. The default is that of the fixes.

        Returns
        -------
        Path
            The file.
        """
        path = Path(path).expanduser()
        if path.suffix.lower() != ".gpkg":
            raise InputError(f"The name of the surfaces ends in .gpkg; got {path.name}.")
        with staged_file(path, overwrite=overwrite, inputs=self.inputs) as scratch:
            system = self._crs if crs is None else output_crs(crs)
            rows, style = surface_layer(self.study, None if system == self._crs else describe_crs(system))
            write_layer(GeoDataFrame(rows, geometry="geometry", crs=system), scratch)
            attach(scratch, style)
        return path

    @public([CELL_SIZE, THICKNESS])
    def to_geotiff(
        self,
        folder: Location,
        *,
        cell_size: float | None = None,
        thickness: float | None = None,
        overwrite: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> list[Path]:
        """Write a GeoTIFF for each group: its use per cubic metre, with a band for each layer of heights.

        Parameters
        ----------
        folder : path
            The folder is created if it does not exist.

        Returns
        -------
        list of Path
            The files.
        """
        with self._running(progress, workers):
            return self._to_geotiff(folder, "density", overwrite, cell_size=cell_size, thickness=thickness)

    @public()
    def plot(
        self,
        path: Location | None = None,
        *,
        animals: Animals | None = None,
        fixes: bool = True,
        overwrite: bool = False,
    ) -> "Figure":
        """Draw each group's footprints on a map, and its volumes from the side.

        Parameters
        ----------
        path : path, optional
            A .png, .pdf, .svg, .jpg, .tif or .eps file to write. Without it, pyplot shows the figure.

        Returns
        -------
        matplotlib.figure.Figure
            A row for each group.
        """
        from .plots.figures import figure_for
        from .plots.side_views import draw_volumes

        with figure_for(path, overwrite=overwrite, inputs=self.inputs) as figure:
            draw_volumes(figure, self._ranges_of(animals), self.study, fixes=fixes)
        return figure

    @public([CELL_SIZE, THICKNESS, *switches().values()])
    @taking_settings(saved_keywords)
    def save(
        self,
        folder: Location,
        *,
        format: str = "gpkg",
        rasters: str | Iterable[str] = "density",
        crs: CrsLike | None = None,
        cell_size: float | None = None,
        thickness: float | None = None,
        selection: bool = False,
        report: bool = False,
        overlap: bool = False,
        slices: float | Iterable[float] | None = None,
        band: tuple[float, float] | None = None,
        fixes: bool = True,
        overwrite: bool = False,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
        **analyses: Any,
    ) -> list[Path]:
        """Write all that the command writes, with the closed surfaces in surfaces.gpkg.

        Parameters
        ----------
        folder : path
            The folder is created if it does not exist.
        format : {"gpkg", "shp", "geojson", "kml", "parquet"}
            The file format of the footprints and the slices.
        rasters : str or list of str
            "density", or none.
        crs : CRS, optional
            The CRS of the polygons and the surfaces.
        selection : bool
            Add selection.png, as from `plot_selection`.
        report : bool
            Add report.html.

        Returns
        -------
        list of Path
            The files and subfolders that were written.
        """
        keywords = dict(locals())
        kinds = [rasters] if isinstance(rasters, str) else list(rasters)
        analyses |= {"overlap": overlap, "slices": slices, "band": band}
        if set(kinds) - {"density"}:
            raise InputError("With heights, ", Named("rasters"), " is density or none.")

        own_files: dict[str, Callable[[Path], object]] = {
            SURFACES: partial(self.to_surfaces, crs=crs),
            "map.png": partial(self.plot, fixes=fixes),
        }
        cells = {"cell_size": cell_size, "thickness": thickness}
        wanted = Contents(format, kinds, cells, crs, selection, report, fixes, analyses, own_files)
        return self._save(
            folder,
            wanted,
            keywords,
            overwrite=overwrite,
            workers=workers,
            executor=executor,
            progress=progress,
        )

    def _rows(self, analysis: Analysis, given: Mapping[str, Any]) -> list[Row]:
        analysis.require_possible(self.study.settings)
        if (area := given.get("band_area")) is not None:
            self.inputs |= files_among([area])
            given = {**given, "band_area": support_polygon(area, self._crs, self.study.fixes.xy, "band_area")}
        return super()._rows(analysis, given)
