"""The settings that a folder of results keeps, and the tables that they point to if no file held those."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count
from os.path import lexists
from pathlib import Path
from typing import Any

import pandas
from geopandas import GeoDataFrame, GeoSeries
from shapely import Geometry

from ..errors import Note, OutputWarning, warn
from ..io.ownership import own_files
from ..io.reading.animal_table import read_animals
from ..io.settings_file import SETTINGS_FILE, settings_text
from ..io.staging import file_identities
from ..io.writers import write_layer

LAST_RUN = "settings-last-run.toml"  # where settings.toml is the user's
INPUTS = "inputs"  # the subfolder of those tables


@dataclass(frozen=True)
class RunSettings:
    """What a result was asked for with."""

    options: Mapping[str, Any] = field(default_factory=dict)  # of reading, cleaning and estimating
    file: Path | None = None  # the settings that were read
    for_saving: Mapping[str, Any] = field(default_factory=dict)  # their analyses and output


def tables_of_edited_settings(folder: Path) -> list[Path]:
    """The tables that must stay, because settings that the user has edited may point to them."""
    tables = list((folder / INPUTS).glob("*"))
    return tables if tables and set(folder.glob("settings*.toml")) - own_files(folder) else []


def write_settings(
    settings: RunSettings,
    scratch: Path,
    folder: Path,
    *,
    found: Iterable[str],
    crs: Any,
    inputs: Iterable[Path],
) -> None:
    """Write them into `scratch`, which will become `folder`, under a name that no file of the user's has."""
    ours, read = cache(lambda: own_files(folder)), file_identities(inputs)

    def is_free(name: Path) -> bool:
        path = folder / name
        is_replaceable = not lexists(path) or (path in ours() and not file_identities([path]) & read)
        return is_replaceable and not (scratch / name).exists()

    def free_name(name: Path) -> Path:
        return next(filter(is_free, chain([name], (name.with_stem(f"{name.stem}-{n}") for n in count(2)))))

    def store(option: str, value: Any) -> Path | None:
        if (table := _as_table(option, value, crs)) is None:
            return None
        is_layer = isinstance(table, GeoDataFrame)
        name = free_name(Path(INPUTS, option + (".gpkg" if is_layer else ".csv")))
        (scratch / INPUTS).mkdir(exist_ok=True)
        if is_layer:
            write_layer(table, scratch / name)
        else:
            table.to_csv(scratch / name, index=table.index.name not in (None, *table))
        return folder / name

    name = Path(SETTINGS_FILE) if is_free(Path(SETTINGS_FILE)) else free_name(Path(LAST_RUN))
    text = settings_text(settings.options, folder, found=found, store=store)
    (scratch / name).write_text(text, encoding="utf-8")
    was_used = settings.file and file_identities([settings.file]) & file_identities([folder / SETTINGS_FILE])
    if name.name != SETTINGS_FILE and not was_used:
        kept = f"The folder's {SETTINGS_FILE} is your own, so it stays, but this run did not use it."
        warn(Note.of("settings kept", f"{kept} The settings of these results are in {name}."), OutputWarning)


def _as_table(option: str, value: Any, crs: Any) -> pandas.DataFrame | None:
    """A bare geometry is in the `crs` of the fixes."""
    if option == "animals":
        return pandas.DataFrame.from_dict(dict(read_animals(value)), orient="index").rename_axis("id")
    if isinstance(value, Mapping):
        return pandas.DataFrame(list(value.items()), columns=["code", "name"])  # of a raster's classes
    if isinstance(value, Geometry):
        return GeoDataFrame(geometry=[value], crs=crs)
    if isinstance(value, GeoSeries):
        return GeoDataFrame(geometry=value.to_numpy(), crs=value.crs)
    if isinstance(value, GeoDataFrame):
        return value.drop(columns=[name for name in value if str(name).lower() == "fid"]).reset_index(
            drop=True
        )
    return value if isinstance(value, pandas.DataFrame) else None
