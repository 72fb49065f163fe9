"""Input past a limit is refused by name, before it takes much memory. Our own results are no input."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from reading_helpers import notes, read

import levelset_geo as lg
from levelset_geo.io.reading.frames import read_files
from levelset_geo.io.reading.screening import screen_table
from levelset_geo.study.geo.crs import LONLAT


@pytest.mark.parametrize("zipped", [True, False])
def test_many_files_that_each_swell_a_little(tmp_path, zipped):
    packed = gzip.compress(b"lon,lat\n" + b"1.5,2.5\n" * 5_000_000, 6)
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        (folder := tmp_path / "all").mkdir()
        for number in range(40):
            archive.writestr(f"{number}.csv.gz", packed)
            (folder / f"{number}.csv.gz").write_bytes(packed)
    tracemalloc.start()
    with pytest.raises(lg.InputError, match="over 200 times"):
        read_files(tmp_path / "all.zip" if zipped else folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.parametrize("id", [None, "animal"])
def test_too_many_ids_in_a_file_a_frame_or_a_layer(tmp_path, id):
    table = pd.DataFrame({"animal": np.arange(10_001).astype(str), "lon": 1.5, "lat": 2.5})
    for attempt in (
        lambda: read(tmp_path, table.to_csv(index=False), id=id),
        lambda: lg.home_range(table, id=id),
        lambda: screen_table(table[["animal"]], table[["lon", "lat"]].to_numpy(), LONLAT, id=id),
    ):
        with pytest.raises(lg.InputError, match="10,001 different ids in 'animal', and the limit is 10,000"):
            attempt()


def test_too_many_ids_under_a_vague_name_are_not_taken_for_one_animal(tmp_path):
    with pytest.raises(lg.InputError, match="10,001 different ids"):
        read(tmp_path, "id,lon,lat\n" + "".join(f"a{n // 2},1.5,2.5\n" for n in range(20_002)))


@pytest.mark.parametrize("first", [["lon", "lat"], []])
def test_too_many_columns(tmp_path, first):
    names = [*first, *(f"c{number}" for number in range(200_000)), "x", "y"]
    with pytest.raises(lg.InputError, match="limit of 2,000 columns"):
        read(tmp_path, ",".join(names) + "\n" + "1.5," * len(names) + "\n")


@pytest.mark.parametrize("inner", [".", "out"])
def test_a_folder_is_read_without_our_results_in_it(tmp_path, inner):
    lg.example_fixes()[::20].to_file(tmp_path / "fixes.gpkg")
    before = read_files(tmp_path).account
    lg.home_range(tmp_path, method="mcp").save(tmp_path / inner)
    lg.home_range(tmp_path, method="mcp").save(tmp_path / inner, overwrite=True)
    after = read_files(tmp_path)
    assert after.account == before and "not read" not in notes(after)
    assert after.account.files == ((tmp_path / "fixes.gpkg").resolve(),)
