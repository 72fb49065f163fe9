"""Simulated studies to try things on. Simulating needs no GeoPandas, so QGIS can load them too."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import shapely
from shapely import Geometry

from ..io.staging import staging
from ..options import EXAMPLE
from ..study.fixes import Fixes
from . import colony, divers, herd, sexes
from .residents import simulate, write_collar_files

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

__all__ = ["Example", "example", "example_fixes", "simulate", "write_example_files"]


class Example(NamedTuple):
    """In metres of the CRS `epsg`. The residents keep to `land`, and the seabirds keep off it."""

    fixes: Fixes
    epsg: int
    land: Geometry | None


def example(study: str = EXAMPLE.default, seed: int = 0) -> Example:
    """The simulated "residents", two "sexes", migrating "herd", seabird "colony" or "divers"."""
    study = EXAMPLE.checked(study)
    if study == "sexes":
        return Example(sexes.simulate(seed), sexes.EPSG, None)
    if study == "divers":
        return Example(divers.simulate(seed), divers.EPSG, None)
    if study == "herd":
        return Example(herd.simulate(seed)[0], herd.EPSG, None)
    if study == "colony":
        return Example(colony.simulate(seed)[0], colony.EPSG, colony.land())
    residents = simulate(seed)
    return Example(residents.fixes, residents.epsg, residents.land)


def example_fixes(seed: int = 0, *, study: str = EXAMPLE.default) -> "GeoDataFrame":
    """The fixes of a simulated study, to try things on.

    Parameters
    ----------
    seed : int
        Another seed gives other tracks.
    study : {"residents", "sexes", "herd", "colony", "divers"}
        Four animals by a lake and a fence; males and females; a migrating herd; seabirds at a colony;
        or turtles with depths.

    Returns
    -------
    GeoDataFrame
        The columns `id`, `time` and `geometry`, in a projected CRS.
    """
    import geopandas
    import pandas

    fixes, epsg, _ = example(study, seed)
    columns = {"id": fixes.ids, "time": pandas.DatetimeIndex(fixes.times, tz="UTC")}
    if fixes.columns:
        columns |= {name: fixes.columns.values(name) for name in fixes.columns.names}
    return geopandas.GeoDataFrame(columns, geometry=shapely.points(fixes.xy), crs=epsg)


def write_example_files(
    folder: str | os.PathLike[str], *, study: str = EXAMPLE.default, overwrite: bool = False
) -> list[Path]:
    """Write a simulated study as files to practise on.

    The residents come as collars deliver them, with a deployment table. The others are one table,
    fixes.csv, and for the colony land.geojson.

    Parameters
    ----------
    folder : path
        It is made if it is not there.
    study : {"residents", "sexes", "herd", "colony", "divers"}
        Four animals by a lake and a fence; males and females; a migrating herd; seabirds at a colony;
        or turtles with depths.
    overwrite : bool
        Replace files of the same names.

    Returns
    -------
    list of Path
        The files.
    """
    import geopandas

    from ..io.projections import WGS84, reproject_layer

    folder, study = Path(folder).expanduser(), EXAMPLE.checked(study)
    fixes = reproject_layer(example_fixes(study=study), WGS84)
    with staging(folder, overwrite=overwrite) as scratch:
        if study == "residents":
            write_collar_files(fixes, scratch)
        else:
            table = fixes.assign(longitude=fixes.geometry.x.round(6), latitude=fixes.geometry.y.round(6))
            table.drop(columns="geometry").to_csv(scratch / "fixes.csv", index=False)
        if study == "colony":
            land = reproject_layer(
                geopandas.GeoDataFrame(geometry=list(colony.land().geoms), crs=colony.EPSG), WGS84
            )
            (scratch / "land.geojson").write_text(land.to_json(), encoding="utf-8")
        return sorted(folder / path.name for path in scratch.iterdir())
