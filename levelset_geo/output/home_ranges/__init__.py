"""The home ranges of a study, and the folder that holds all that is made of them."""

from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

from ...annotations import (
    Classes,
    Context,
    CrsLike,
    HabitatLayers,
    Location,
    OneHabitatLayer,
    Polygons,
    Raster,
)
from ...core.work import Progress
from ...io.ownership import files_among
from ...io.settings_file import taking_settings
from ...options import BASEMAP, COASTS, KIND, public
from ...study.analyses import switches
from ..backdrop import open_context
from .layers import AreaLayers
from .maps import AreaMaps, wants_coasts
from .saving import Contents, Saving, saved_keywords
from .selection import HabitatSelection
from .tables import AreaTables


class HomeRanges(AreaTables, HabitatSelection, AreaMaps, AreaLayers, Saving):
    """The ranges of a study, as `home_range` returns them. A notebook shows them as a table.

    It is a collection of groups. ``len(ranges)`` counts them, and iterating gives each one's id, or its
    (id, period). ``ranges["Alva"]`` is one animal's ranges, and ``ranges["Alva", "summer"]`` one group's.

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

    @public([*switches().values(), COASTS, BASEMAP])
    @taking_settings(saved_keywords)
    def save(
        self,
        folder: Location,
        *,
        format: str = "gpkg",
        rasters: str | Iterable[str] = "density",
        like: Location | None = None,
        crs: CrsLike | None = None,
        cell_size: float | None = None,
        selection: bool = False,
        report: bool = False,
        overlap: bool = False,
        habitat: Raster | Polygons | None = None,
        selection_ratios: OneHabitatLayer | None = None,
        rsf: HabitatLayers | None = None,
        suitability: bool = False,
        used_available: bool = False,
        compare: Classes | None = None,
        regress: str | None = None,
        population: Classes | None = None,
        fixes: bool = True,
        context: Context | None = None,
        coasts: bool | None = None,
        basemap: str | bool | None = None,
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
            The folder is created if it does not exist.
        format : {"gpkg", "shp", "geojson", "kml", "parquet"}
            The file format of the polygons.
        rasters : str or list of str
            "density", "volume", both or none. Each kind has a subfolder.
        like : path, optional
            A raster whose grid all groups take. A warning says how much use falls off it.
        crs : CRS, optional
            The CRS of the polygons, and without `like`, of one grid for all rasters.
        cell_size : float, optional
            The side of a cell in metres. By default, it is small enough to resolve the smallest isopleth.
        selection : bool
            Add selection.png, as from `plot_selection`.
        report : bool
            Add report.html.
        suitability : bool
            With `rsf`, add suitability.tif.
        used_available : bool
            With `rsf`, add used_available.csv.
        context : path, GeoDataFrame, geometry or a list of them, optional
            Rasters, points, lines or polygons to draw under the ranges on the maps.
        coordinates : bool
            Mark the edges of map.png with coordinates.
        overwrite : bool
            Replace or remove all that an earlier run wrote there, and nothing else.

        Returns
        -------
        list of Path
            The files and subfolders that were written.
        """
        keywords = dict(locals())
        several = isinstance(rasters, Iterable) and not isinstance(rasters, str)
        kinds = list(dict.fromkeys(map(KIND.checked, rasters if several else [rasters])))
        analyses |= {"overlap": overlap, "habitat": habitat, "compare": compare, "population": population}
        analyses |= {"regress": regress}
        analyses |= {"selection_ratios": selection_ratios, "rsf": rsf}
        files = self._selection_files(analyses, suitability=suitability, used_available=used_available)
        self.inputs |= files_among([context])
        grid = self._common_grid(like, None if like else crs, cell_size) if kinds else None
        layers: Any = open_context(context, self._crs)
        backdrop = self._backdrop(layers, wants_coasts(coasts, fixes, coordinates), places=fixes)
        printed = basemap if self._can_print_on(backdrop, basemap) else None
        backdrop = self._on_tiles(backdrop, printed)
        beneath = {"context": layers, "coasts": coasts, "basemap": printed}
        draw = partial(self.plot, view="both", fixes=fixes, coordinates=coordinates, **beneath)
        cells = {"cell_size": cell_size, "grid": grid}
        wanted = Contents(
            format,
            kinds,
            cells,
            crs,
            selection,
            report,
            fixes,
            analyses,
            {"map.png": draw, **files},
            backdrop,
            basemap,
        )
        return self._save(
            folder,
            wanted,
            keywords,
            overwrite=overwrite,
            workers=workers,
            executor=executor,
            progress=progress,
        )
