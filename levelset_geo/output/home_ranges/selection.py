"""Habitat selection, as methods of the ranges."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas

from ...annotations import Classes, HabitatLayers, Location, OneHabitatLayer, Polygons
from ...core.work import stage
from ...errors import InputError, Note, OutputWarning, warn
from ...habitat_layers import as_layers
from ...io.csv_text import write_csv
from ...io.ownership import files_among, require_our_rasters
from ...io.staging import staged_file
from ...io.writers import write_raster
from ...options import public
from ...study.analyses import ANALYSES, Row, require_rsf
from .. import qml, styles
from .results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RATIOS, RSF = ANALYSES["selection_ratios"], ANALYSES["rsf"]
Reference = str | float | Mapping[str, str | float]


class HabitatSelection(Results):
    """Why the ranges are where they are."""

    @public()
    def selection_ratios(
        self,
        layer: OneHabitatLayer,
        *,
        by: Classes | None = None,
        available: Polygons | None = None,
        column: str | None = None,
        names: Mapping[float, str] | Location | None = None,
    ) -> pandas.DataFrame:
        """Manly's selection ratios: each class's share of the use, over its share of what is available.

        The fixes have the weights of the study, and the animals are the replicates.

        Parameters
        ----------
        layer : path, GeoDataFrame, xarray.DataArray or HabitatLayer
            A raster of class codes, or polygons, in any CRS.
        available : path, GeoDataFrame or polygon, optional
            A study area that is available to all. By default, each animal has its widest isopleth.
        column : str, optional
            The polygons' column of classes.
        names : dict or path, optional
            A name for each code of a raster, or a table of codes and names.

        Returns
        -------
        pandas.DataFrame
            A row for each `class` of habitat, and with `by` for each `group` of animals. A class is selected
            if `low` is above 1, and avoided if `high` is below 1.
        """
        rows = self._ratios(layer, by, available, column, names)
        return pandas.DataFrame(rows, columns=list(RATIOS.columns)).drop(columns=["group"] * (by is None))

    @public()
    def plot_selection_ratios(
        self,
        layer: OneHabitatLayer,
        path: Location | None = None,
        *,
        by: Classes | None = None,
        available: Polygons | None = None,
        column: str | None = None,
        names: Mapping[float, str] | Location | None = None,
        overwrite: bool = False,
    ) -> "Figure":
        """Draw the forest plot of `selection_ratios`, which describes the other parameters.

        Parameters
        ----------
        layer : path, GeoDataFrame, xarray.DataArray or HabitatLayer
            A raster of class codes, or polygons.
        path : path, optional
            A file to write, as for `plot`. By default, the figure is pyplot's.
        available : path, GeoDataFrame or polygon, optional
            A study area.
        column : str, optional
            The polygons' column of classes.
        names : dict or path, optional
            A name for each code of a raster.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from ..plots.figures import plot_analysis

        rows = self._ratios(layer, by, available, column, names)
        return plot_analysis(RATIOS, rows, path, overwrite=overwrite, inputs=self.inputs)

    @public(RSF.options)
    def rsf(
        self,
        layers: HabitatLayers,
        *,
        by: Classes | None = None,
        reference: Reference | None = None,
        sandwich: bool = False,
    ) -> pandas.DataFrame:
        """The integrated resource-selection function of each range, weighted by its movement model.

        A coefficient is the log of the relative selection strength: of one unit more of a measurement, one
        metre more of a distance, or a class against the reference class (Alston et al. 2023).

        Parameters
        ----------
        layers : dict, list, path or HabitatLayer
            Rasters, polygons, and what `distance_to`, `as_classes` and `as_measurement` give, in any CRS.
            A dict's keys name the terms.
        by : str or mapping, optional
            Gives means in place of each range's coefficients: ``"all"``, a column such as ``"sex"``,
            ``"season"``, or a mapping from each animal's id to its class.
        reference : str or dict, optional
            The class of habitat that the others are compared with, or one for each layer by its name.
            By default, it is the one that the most animals used.

        Returns
        -------
        pandas.DataFrame
            A row for each range and `term`, with its `estimate` and the 95 percent interval `low` to `high`.
            With `by`, `id` is the class of animals. Where there is no estimate, `why_blank` says why.
        """
        table = pandas.DataFrame(
            self._rsf(layers, by, reference, sandwich), columns=list(RSF.columns_of(self.study))
        )
        table = table[table.pop("row") == ("animal" if by is None else "mean")].reset_index(drop=True)
        return table.drop(columns="n_animals" if by is None else "period", errors="ignore")

    @public(RSF.options)
    def plot_rsf(
        self,
        layers: HabitatLayers,
        path: Location | None = None,
        *,
        by: Classes | None = None,
        reference: Reference | None = None,
        sandwich: bool = False,
        overwrite: bool = False,
    ) -> "Figure":
        """Draw the forest plot of `rsf`: each animal's coefficients, and their means.

        Parameters
        ----------
        layers : dict, list, path or HabitatLayer
            As for `rsf`.
        path : path, optional
            A file to write, as for `plot`. By default, the figure is pyplot's.
        reference : str or dict, optional
            The class of habitat that the others are compared with.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from ..plots.figures import plot_analysis

        rows = self._rsf(layers, by, reference, sandwich)
        return plot_analysis(RSF, rows, path, overwrite=overwrite, inputs=self.inputs)

    @public()
    def suitability(
        self,
        layers: HabitatLayers,
        path: Location,
        *,
        by: Classes | None = None,
        reference: Reference | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Write the relative selection strength that the mean coefficients of `rsf` give, as a GeoTIFF.

        It is 1 in the reference class, where each measurement is at its mean over the fixes. It has no data
        where a layer has none, or goes beyond what was fitted. With `by`, each class of animals has a band.

        Parameters
        ----------
        layers : dict, list, path or HabitatLayer
            As for `rsf`. The map takes the grid of the first raster.
        path : path
            The file to write. A style for QGIS is written beside it.
        reference : str or dict, optional
            The class of habitat that the others are compared with.

        Returns
        -------
        Path
        """
        path = Path(path).expanduser()
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise InputError(
                f"A map of suitability is a GeoTIFF, so end its name with .tif; got {path.name}."
            )
        self.inputs |= files_among([layers])
        with staged_file(path, overwrite=overwrite, inputs=self.inputs) as scratch:
            require_our_rasters([path])
            rows = self._rsf(layers, by, reference, False)
            with self._running():
                self._write_suitability(layers, rows, scratch, qml.saved_user_style(path))
        return path

    @public()
    def used_available(self, layers: HabitatLayers, *, available: Polygons | None = None) -> pandas.DataFrame:
        """A weighted table of used and available points, for a model of your own in glm, glmmTMB or amt.

        The weights of a range's fixes add up to its effective sample size, and each available point weighs
        1,000. So a weighted logistic regression allows for autocorrelation as `rsf` does.

        Parameters
        ----------
        layers : dict, list, path or HabitatLayer
            As for `rsf`.
        available : path, GeoDataFrame or polygon, optional
            A study area that is available to all. By default, each animal has its widest isopleth.

        Returns
        -------
        pandas.DataFrame
            A row for each point: `id`, `used` (1 or 0), `weight`, `time`, `x` and `y` in the fixes' CRS, and
            a column for each layer.
        """
        with self._running():
            return self._used_available(layers, available)

    def _ratios(self, layer: Any, by: Any, available: Any, column: Any, names: Any) -> list[Row]:
        given = {key: value for key, value in {"column": column, "names": names}.items() if value is not None}
        layers = [replace(each, **given) for each in as_layers(layer)]
        with self._running():
            return self._rows(
                RATIOS, {"selection_ratios": layers, "selection_by": by, "available": available}
            )

    def _rsf(self, layers: Any, by: Any, reference: Any, sandwich: bool) -> list[Row]:
        options = {
            "rsf": layers,
            "selection_by": by,
            "reference_class": reference,
            "sandwich": sandwich or None,
        }
        with self._running():
            return self._rows(RSF, options)

    def _write_suitability(self, layers: Any, rows: Sequence[Row], path: Path, style: str = "") -> None:
        from ...io.covariates import open_covariates
        from ...study.analyses.selection.suitability import suitability

        with ExitStack() as opened, stage(0.3):
            raster, notes = suitability(self.study, open_covariates(layers, self._crs, opened), rows)
        write_raster(raster, path)
        qml.attach(path, style or styles.suitability_style(raster.values))
        _warn_of(notes)

    def _used_available(self, layers: Any, available: Any) -> pandas.DataFrame:
        from ...io.covariates import open_area, open_covariates
        from ...study.analyses.selection.used_available import used_available

        area = None if available is None else open_area(available, self._crs)
        with ExitStack() as opened, stage(0.3):
            table, notes = used_available(self.study, open_covariates(layers, self._crs, opened), area)
        _warn_of(notes)
        return table

    def _selection_files(
        self, analyses: Mapping[str, Any], *, suitability: bool, used_available: bool
    ) -> dict[str, Callable[[Path], object]]:
        """The writers of what a folder of results has beside the tables of selection."""
        files: dict[str, Callable[[Path], object]] = {}
        require_rsf(analyses, suitability=suitability, used_available=used_available)
        if suitability:
            files["suitability.tif"] = lambda path: self._write_suitability(
                analyses["rsf"], self.saved_tables["rsf"], path
            )
        if used_available:
            table = partial(self._used_available, analyses["rsf"], analyses.get("available"))
            files["used_available.csv"] = lambda path: write_csv(table().to_dict("records"), path)
        return files


def _warn_of(notes: Sequence[Note]) -> None:
    for note in notes:
        warn(note, OutputWarning)
