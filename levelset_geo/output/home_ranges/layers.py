"""The methods that give layers for a GIS: polygons and rasters."""

from pathlib import Path
from typing import Any

from ...annotations import CrsLike, Location
from ...core.work import Progress
from ...errors import InputError, OutputWarning, warn
from ...io.ownership import files_among, require_our_rasters
from ...io.projections import describe_crs, output_crs
from ...io.staging import require_free, staged_file, staging
from ...io.writers import LONLAT_FORMATS, checked_format, write_raster
from ...options import KIND, public
from ...study.geo.crs import LONLAT
from ...study.rasters.common_grid import CommonGrid
from ...study.rasters.geotiff import off_grid_notes, raster_names
from ...study.rasters.grids import MOST_CHOSEN_CELLS
from ..export import export_rasters, off_grid_percents
from ..folder import write_isopleths
from .results import Results


class Layers(Results):
    """The files that ranges have with or without heights."""

    @public()
    def to_file(self, path: Location, *, crs: CrsLike | None = None, overwrite: bool = False) -> Path:
        """Write the isopleths.

        Parameters
        ----------
        path : path
            It ends in .gpkg, .shp, .geojson, .kml or .parquet.
        crs : CRS, optional
            The CRS to write in. The default is that of the fixes. GeoJSON and KML are lon/lat.

        Returns
        -------
        Path
            The file.
        """
        path = Path(path).expanduser()
        format = checked_format(path.suffix, local=self._is_local)
        if format in LONLAT_FORMATS and crs is not None and describe_crs(output_crs(crs)) != LONLAT:
            raise InputError(f"{format} holds only lon/lat. For another CRS, use gpkg or shp.")
        if format == "shp":
            path = path.with_suffix(".shp")  # GDAL writes no other case
        with staged_file(path, overwrite=overwrite, inputs=self.inputs) as scratch:
            write_isopleths(self.study, self.isopleths, scratch, crs)
        return path

    def _to_geotiff(self, folder: Location, kind: str, overwrite: bool, **cells: Any) -> list[Path]:
        """`cells` are the keywords of `export_rasters` that choose the grid."""
        folder = Path(folder).expanduser()
        paths = [folder / name for name in raster_names(self._groups)]
        with staging(folder, overwrite=overwrite) as scratch:
            require_free(paths, overwrite, self.inputs)
            require_our_rasters(paths)
            written = export_rasters(self.study, {kind: scratch}, write_raster, **cells)
            self._warn_off_grid(off_grid_percents(written))
        return paths

    def _warn_off_grid(self, off_grid: list[float | None]) -> None:
        for note in off_grid_notes(self.study.ranges, off_grid) if off_grid else ():
            warn(note, OutputWarning)


class AreaLayers(Layers):
    """The rasters of ranges in the plane."""

    @public()
    def to_geotiff(
        self,
        folder: Location,
        *,
        kind: str = "density",
        like: Location | None = None,
        crs: CrsLike | None = None,
        cell_size: float | None = None,
        overwrite: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> list[Path]:
        """Write each group's utilization distribution as a GeoTIFF, on its own grid or a common one.

        Parameters
        ----------
        folder : path
            The folder is created if it does not exist.
        kind : {"density", "volume"}
            The share of use per square metre, or each cell's isopleth percent.
        like : path, optional
            A raster whose grid all groups take. A warning says how much use falls off it.
        crs : CRS, optional
            Asks for one grid over all groups, in this CRS.
        cell_size : float, optional
            The side of a cell in metres. By default, it is small enough to resolve the smallest isopleth.

        Returns
        -------
        list of Path
            The files.
        """
        with self._running(progress, workers):
            grid = self._common_grid(like, crs, cell_size)
            return self._to_geotiff(folder, KIND.checked(kind), overwrite, cell_size=cell_size, grid=grid)

    @public()
    def to_xarray(
        self,
        kind: str = "density",
        *,
        like: Location | None = None,
        crs: CrsLike | None = None,
        cell_size: float | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Any:
        """All groups' utilization distributions on one grid. It needs xarray.

        Parameters
        ----------
        kind : {"density", "volume"}
            The share of use per square metre, or each cell's isopleth percent.
        like : path, optional
            A raster whose grid to take.
        crs : CRS, optional
            By default, it is the groups' own CRS if they share one, and otherwise an equal-area one.
        cell_size : float, optional
            The side of a cell in metres. By default, it is small enough to resolve the smallest isopleth.

        Returns
        -------
        xarray.DataArray
            By group, y and x.
        """
        from ..stack import MOST_VALUES, stack

        most = min(MOST_CHOSEN_CELLS, MOST_VALUES // 2 // len(self.study.ranges))
        with self._running(progress, workers):
            grid = self._common_grid(like, crs, cell_size, most=most)
            grid = grid or CommonGrid.covering(self.study.ranges, cell_size=cell_size, most=most)
            array = stack(self.study.ranges, KIND.checked(kind), grid)
        self._warn_off_grid(array["off_grid"].values.tolist())
        return array

    def _common_grid(
        self, like: Location | None, crs: Any, cell_size: float | None, most: int = MOST_CHOSEN_CELLS
    ) -> CommonGrid | None:
        """The one grid that these keywords ask for, if they do."""
        if like is not None:
            from ...io.user_maps import grid_of

            self.inputs |= files_among([like])
            return grid_of(like, crs, cell_size)
        if crs is None:
            return None
        system = output_crs(crs)
        return CommonGrid.covering(
            self.study.ranges, describe_crs(system), system.to_wkt(), cell_size, most=most
        )
