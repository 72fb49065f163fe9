"""The analyses as methods: those of every result, and those that only ranges in the plane have."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import pandas
from geopandas import GeoDataFrame

from ...annotations import Classes, Location, Polygons, Raster
from ...options import public
from ...study.analyses import ANALYSES, KEEP_STILL
from ...study.grouping.classes import EVERYONE
from ...study.population import population_of
from ..folder_settings import RunSettings
from .results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Tables(Results):
    """The tables that ranges have with or without heights."""

    @public()
    def diagnostics(self) -> pandas.DataFrame:
        """For each group, whether its track describes a home range, and the figures behind that.

        Returns
        -------
        pandas.DataFrame
            A row for each group, with its `verdict`, its range `crossings` and a `message`.
        """
        return self._table("diagnostics")

    @public()
    def models(self) -> pandas.DataFrame:
        """The movement model that fits each track best, with its time scales and effective sample size.

        Returns
        -------
        pandas.DataFrame
            A row for each group with times. Columns that end in `_low` and `_high` are 95 percent intervals.
        """
        return self._table("models")

    @public()
    def variogram(self) -> pandas.DataFrame:
        """The semivariance of each group's positions against the time lag. A resident's curve levels off.

        Returns
        -------
        pandas.DataFrame
            A row for each group and `lag_days`, with the empirical `semivar_km2` and the fitted `model_km2`.
        """
        return self._table("variogram")

    @public()
    def candidates(self) -> pandas.DataFrame:
        """Each value that was tried for a parameter, and what was measured for it.

        Returns
        -------
        pandas.DataFrame
            A row for each group, `parameter`, `candidate` and `measure`.
        """
        return self._table("candidates")

    @public()
    def trips(self) -> pandas.DataFrame:
        """Each trip from a nest, a colony or a den, with its duration, length and farthest distance.

        Returns
        -------
        pandas.DataFrame
            A row for each trip. It is `complete` if the animal was seen to leave and to return.
        """
        return self._table("trips")

    @public(ANALYSES["overlap"].options)
    def overlap(self, *, conditional: bool = False, all_pairs: bool = False) -> GeoDataFrame:
        """The indices of overlap, and the shared polygon, of each ordered pair of groups.

        Returns
        -------
        GeoDataFrame
            A row for each pair and level, with the indices `hr`, `phr`, `vi`, `ba`, `udoi` and `hellinger`.
            `ba_low` and `ba_high` are a bias-corrected 95 percent interval for `ba`.
        """
        return self._table("overlap", conditional=conditional or None, all_pairs=all_pairs or None)

    def _table(self, name: str, **options: Any) -> pandas.DataFrame:
        analysis = ANALYSES[name]
        with self._running():
            rows, columns = self._rows(analysis, options), list(analysis.columns_of(self.study))
        if analysis.geometry:
            return GeoDataFrame(rows, columns=[*columns, "geometry"], geometry="geometry", crs=self._crs)
        return pandas.DataFrame(rows, columns=columns)


class AreaTables(Tables):
    """The tables that only ranges in the plane have."""

    @public()
    def area_curve(self) -> pandas.DataFrame:
        """The area of each isopleth as the days of tracking add up. A resident's area stops growing.

        Returns
        -------
        pandas.DataFrame
            A row for each group, level and number of `days`.
        """
        return self._table("area_curve")

    @public()
    def phases(self) -> pandas.DataFrame:
        """The dates of each animal's stays, journeys and stopovers, in UTC.

        Returns
        -------
        pandas.DataFrame
            A row for each phase. Edit it, and give it to `home_range` as `phases`.
        """
        return self._table("phases")

    @public()
    def plot_displacement(self, path: Location | None = None, *, overwrite: bool = False) -> "Figure":
        """Draw each animal's distance from its first fix against time, with its phases shaded.

        Parameters
        ----------
        path : path, optional
            A file to write, as for `plot`. Without it, pyplot shows the figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from ..plots.figures import plot_analysis

        with self._running():
            rows = self._rows(ANALYSES["phases"], {})
        return plot_analysis(ANALYSES["phases"], rows, path, overwrite=overwrite, inputs=self.inputs)

    @public()
    def strategies(self) -> pandas.DataFrame:
        """Whether each animal was a resident, a migrant, a disperser or a nomad, year by year.

        Returns
        -------
        pandas.DataFrame
            A row for each `id` and `year`, with its `strategy` and the `reason` for it.
        """
        return self._table("strategies")

    @public()
    def habitat(
        self, layer: Raster | Polygons, *, column: str | None = None, names: Mapping[float, str] | None = None
    ) -> pandas.DataFrame:
        """The share of each habitat class in each isopleth, by area and by use.

        It describes the ranges. To ask what the animals select, use `selection_ratios` or `rsf`.

        Parameters
        ----------
        layer : path, GeoDataFrame or xarray.DataArray
            A raster of class codes, or polygons, in any CRS.
        column : str, optional
            The polygons' column of classes.
        names : dict, optional
            A name for each code of a raster.

        Returns
        -------
        DataFrame
            A row for each group, level and class.
        """
        return self._table("habitat", habitat=layer, habitat_column=column, habitat_names=names)

    @public()
    def visits(self, gap_hours: float) -> GeoDataFrame:
        """For LoCoH, the separate visits to the hull of each fix.

        Parameters
        ----------
        gap_hours : float
            This many hours away end a visit.

        Returns
        -------
        GeoDataFrame
            Each fix, with the number of `visits` and the `mean_fixes` in one.
        """
        return self._table("visits", visit_gap=gap_hours)

    @public([KEEP_STILL])
    def compare(
        self, by: Classes | None = None, *, reference: str | None = None, keep_still: bool = False
    ) -> pandas.DataFrame:
        """The mean area of each class of animals, with its interval, and the ratios between classes.

        Returns
        -------
        pandas.DataFrame
            A row for each class and level.
        """
        return self._table(
            "compare", compare=_classes(by), reference=reference, keep_still=keep_still or None
        )

    @public([KEEP_STILL])
    def regress(self, terms: str | Sequence[str], *, keep_still: bool = False) -> pandas.DataFrame:
        """Regress the logarithm of area on classes and measurements, in a linear mixed model.

        It allows for each area's own uncertainty, and for several ranges of one animal.

        Parameters
        ----------
        terms : str or list of str
            Columns that are constant within a range, or periods, such as ``"sex + mass"``. Write
            ``log(mass)`` for a logarithm, ``class(site)`` for numbers that are classes, ``class(sex, male)``
            to choose the reference class, and ``sex * season`` for an interaction.

        Returns
        -------
        pandas.DataFrame
            A row for each `level` and `term`, with its `estimate`, the 95 percent interval from `low` to
            `high`, and its `p_value`. The exponential of an estimate is a ratio of areas.
        """
        return self._table("regress", regress=terms, keep_still=keep_still or None)

    @public([KEEP_STILL])
    def plot_comparison(
        self,
        path: Location | None = None,
        *,
        by: Classes | None = None,
        reference: str | None = None,
        keep_still: bool = False,
        overwrite: bool = False,
    ) -> "Figure":
        """Draw the forest plot of `compare`: each animal's area and interval, and those of its class.

        Parameters
        ----------
        path : path, optional
            A file to write, as for `plot`. Without it, pyplot shows the figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from ..plots.figures import plot_analysis

        options = {"compare": _classes(by), "reference": reference, "keep_still": keep_still or None}
        rows = self._rows(ANALYSES["compare"], options)
        return plot_analysis(ANALYSES["compare"], rows, path, overwrite=overwrite, inputs=self.inputs)

    @public()
    def population(self, by: Classes | None = None) -> Self:
        """One range for each class, from the mean of its animals' densities. Every animal weighs the same.

        Returns
        -------
        HomeRanges
            With the class as its ``id``. Its rasters can also be of the kind ``"count"``.
        """
        asked = RunSettings({**self._asked.options, "population": by or EVERYONE}, self._asked.file)
        with self._running():
            return type(self)(population_of(self.study, by), self._crs, self.inputs, asked)

    @public()
    def corridors(
        self, by: Classes | None = None, *, animal_shares: Iterable[float] | None = None
    ) -> GeoDataFrame:
        """The area that lies in the widest isopleths of at least a share of each class's animals.

        Parameters
        ----------
        animal_shares : list of float, optional
            The percents of the animals. The default is 10, 20 and 50. The area that any animal uses is
            always given.

        Returns
        -------
        geopandas.GeoDataFrame
            A polygon for each class and share.
        """
        return self._table("corridors", population=_classes(by), animal_shares=animal_shares)

    @public()
    def representation(self, by: Classes | None = None) -> pandas.DataFrame:
        """The percent of a left-out animal's use that falls inside the range of so many others.

        Returns
        -------
        pandas.DataFrame
            A row for each class, level and number of animals.
        """
        return self._table("representation", population=_classes(by))

    @public(ANALYSES["sites"].options[1:])
    def sites(
        self,
        by: Classes | None = None,
        *,
        colony_size: int | None = None,
        colony_shares: Iterable[float] | None = None,
    ) -> GeoDataFrame:
        """The areas that a share of the colony uses, with the numbers of birds in them.

        Returns
        -------
        geopandas.GeoDataFrame
            A polygon for each class and share, with the sample's representativeness in `represent`.
        """
        return self._table(
            "sites", population=_classes(by), colony_size=colony_size, colony_shares=colony_shares
        )


def _classes(by: Classes | None) -> Classes:
    return EVERYONE if by is None else by
