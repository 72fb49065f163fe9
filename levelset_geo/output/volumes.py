"""The ranges of a study in three dimensions, as tables, files and figures."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas
from geopandas import GeoDataFrame

from ..annotations import Animals, CrsLike, Location, Polygons
from ..core.work import Progress, checkpoint
from ..errors import InputError, Named
from ..io.ownership import files_among, require_our_rasters
from ..io.projections import described, output_crs, support_polygon
from ..io.staging import require_free, staged_file, staging
from ..io.writers import write_layer, write_raster
from ..options import CELL_SIZE, THICKNESS, public
from ..study.analyses import Analysis, Row, switches
from ..study.rasters.geotiff import raster_names
from ..study.rasters.volumes import layered_raster, surfaces
from .home_ranges.layers import Layers
from .home_ranges.saving import Contents, Saving
from .home_ranges.tables import Tables
from .qml import attach
from .styles import layers_style, volumes_style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SURFACES = "surfaces.gpkg"


class Volumes(Tables, Layers, Saving):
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

    @public()
    def band(self, low: float, high: float, area: Polygons | None = None) -> pandas.DataFrame:
        """The share of each group's use between two heights, such as those of a rotor.

        Parameters
        ----------
        low, high : float
            In metres.
        area : polygon, GeoDataFrame or path, optional
            Count only the use over these polygons. A polygon is in the fixes' CRS, and a layer in any.

        Returns
        -------
        DataFrame
            A row for each group.
        """
        return self._table("band", band=(low, high), band_area=area)

    @public()
    def to_surfaces(self, path: Location, *, crs: CrsLike | None = None, overwrite: bool = False) -> Path:
        """Write the closed surfaces, styled for the 3-D view of QGIS.

        Parameters
        ----------
        path : path
            A .gpkg file.
        crs : CRS, optional
            Left out, the fixes'.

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
            rows = surfaces(self.study, None if system == self._crs else described(system))
            write_layer(GeoDataFrame(rows, geometry="geometry", crs=system), scratch)
            attach(scratch, volumes_style(self.study.rows, solid=True))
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
            It is made if it is not there.

        Returns
        -------
        list of Path
            The files.
        """
        folder, names = Path(folder).expanduser(), raster_names(self._groups)
        sizes = [
            each and option.checked(each) for option, each in ((CELL_SIZE, cell_size), (THICKNESS, thickness))
        ]
        paths = [folder / name for name in names]
        with staging(folder, overwrite=overwrite) as scratch, self._running(progress, workers):
            require_free(paths, overwrite, self.inputs)
            require_our_rasters(paths)
            for range_, name in zip(self.study.ranges, names, strict=True):
                checkpoint()
                write_raster(
                    raster := layered_raster(range_, self.study.settings.upward, *sizes), scratch / name
                )
                attach(scratch / name, layers_style(raster.tags, raster.values))
        return paths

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
            A .png, .pdf, .svg, .jpg, .tif or .eps file to write. Left out, the figure is pyplot's.

        Returns
        -------
        matplotlib.figure.Figure
            A row for each group.
        """
        from .figures import figure_for
        from .side_views import draw_volumes

        with figure_for(path, overwrite=overwrite, inputs=self.inputs) as figure:
            draw_volumes(figure, self._ranges_of(animals), self.study.settings, fixes=fixes)
        return figure

    @public([CELL_SIZE, THICKNESS, *switches().values()])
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
            It is made if it is not there.
        format : {"gpkg", "shp", "geojson", "kml", "parquet"}
            Of the footprints and the slices.
        rasters : str or list of str
            "density", or none.
        crs : CRS, optional
            That of the polygons and the surfaces.
        selection : bool
            Add selection.png, as from `plot_selection`.
        report : bool
            Add report.html.

        Returns
        -------
        list of Path
            What is in the folder.
        """
        kinds = [rasters] if isinstance(rasters, str) else list(rasters)
        analyses |= {"overlap": overlap, "slices": slices, "band": band}
        if set(kinds) - {"density"}:
            raise InputError("With heights, ", Named("rasters"), " is density or none.")

        def write(scratch: Path, write_pages: Callable[[], None]) -> list[None]:
            self.to_surfaces(scratch / SURFACES, crs=crs)
            if kinds:
                self.to_geotiff(
                    scratch / "density", cell_size=cell_size, thickness=thickness, workers=workers
                )
            self.plot(scratch / "map.png", fixes=fixes)
            write_pages()
            return [None] * len(self._groups) * bool(kinds)

        wanted = Contents(format, kinds, crs, selection, report, fixes, analyses, more=[SURFACES])
        return self._save(
            folder, wanted, write, overwrite=overwrite, workers=workers, executor=executor, progress=progress
        )

    def _rows(self, analysis: Analysis, given: Mapping[str, Any]) -> list[Row]:
        analysis.require_possible(self.study.settings)
        if (area := given.get("band_area")) is not None:
            self.inputs |= files_among([area])
            given = {**given, "band_area": support_polygon(area, self._crs, self.study.fixes.xy, "band_area")}
        return super()._rows(analysis, given)
