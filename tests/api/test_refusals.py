"""Bad input gets a message that names the cause."""

import geopandas as gpd
import numpy as np
import pytest
import shapely

import levelset_geo as lg

CLOUD = np.random.default_rng(0).normal(0, 1, (40, 2))
LINE = np.outer(np.arange(20), [3.0, 4.0])


@pytest.mark.parametrize(
    ("fixes", "options", "message"),
    [
        (CLOUD[:3], {}, "Too few fixes"),
        (CLOUD[:0], {}, "no usable fixes"),
        (np.ones((20, 2)), {"crs": 4326}, "one spot"),
        (LINE, {"crs": "local"}, "one line"),
        (np.column_stack([np.linspace(10, 10.1, 20), np.linspace(45, 45.1, 20)]), {}, "one line"),
        (CLOUD * np.nan, {}, "no usable fixes.*no position"),
        (CLOUD + np.array([45, -120]), {"crs": 4326}, "swapped"),
        (CLOUD + 5e5, {"crs": 4326}, "not degrees"),
        (CLOUD + 5e12, {"crs": 32633}, "CRS"),
        (CLOUD / 50 + 45, {"crs": 32633}, "degrees"),
        (CLOUD, {"crs": "EPSG:0"}, "EPSG:0"),
        (gpd.GeoSeries.from_xy(*CLOUD.T, crs=4326).envelope.to_crs(3857).buffer(9), {}, "(?i)polygon"),
        (np.ones((9, 3)), {}, r"\(n, 2\)"),
        (CLOUD, {"method": "locoh", "k": 41}, "41"),
        (CLOUD, {"k": 41}, "41"),
        (CLOUD, {"levels": 101}, "up to 100"),
        (CLOUD, {"levels": (0, 50)}, "above 0"),
        (CLOUD, {"levels": 0.95}, "write 95"),
        (CLOUD, {"method": "brownian"}, "choose from"),
        (CLOUD, {"method": "kde", "k": 5}, "no parameter 'k'"),
        (CLOUD, {"id": ["a", "b"]}, "2 values for 40"),
        (CLOUD, {"workers": 0}, "workers"),
        (CLOUD, {"support": shapely.Point(0, 0)}, "polygon"),
        (CLOUD, {"support": shapely.box(100, 60, 101, 61)}, "support"),
        (CLOUD, {"support": "nowhere.shp"}, "no support file"),
        (CLOUD, {"method": "kde", "thresholds": 5}, "reaches no threshold"),
        (CLOUD, {"validate": True}, "needs the times"),
        (CLOUD, {"by": "year"}, "time"),
    ],
)
def test_home_range_refuses(fixes, options, message):
    with pytest.raises(lg.InputError, match=message):
        lg.home_range(fixes, **options)


def test_a_folder_that_cannot_be_written_is_named(ranges, tmp_path):
    (tmp_path / "file").write_text("")
    for write in (ranges.save, ranges.to_geotiff, lambda folder: ranges.to_file(folder / "a.shp")):
        with pytest.raises(lg.OutputError, match=r"Cannot write to .*file"):
            write(tmp_path / "file" / "out")


def test_unknown_formats_and_kinds_are_refused(ranges, tmp_path):
    with pytest.raises(lg.InputError, match="gpkg, shp"):
        ranges.to_file(tmp_path / "ranges.dxf")
    with pytest.raises(lg.InputError, match="'density' or 'volume'"):
        ranges.to_geotiff(tmp_path, kind="height")
    with pytest.raises(lg.InputError, match="no place on the Earth"):
        lg.home_range(CLOUD, method="mcp", crs="local").to_file(tmp_path / "ranges.kml")
    assert not list(tmp_path.iterdir())


def test_a_level_that_is_not_reached_gets_a_note():
    assert not lg.home_range(CLOUD, crs="local", method="locoh").notes
    (note,) = lg.home_range(CLOUD, crs="local", method="locoh", radius=0.4).notes
    assert "95 percent isopleth holds only" in note


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "memory ran out"),
        (shapely.errors.GEOSException("std::bad_alloc"), "memory may have run out"),
    ],
)
def test_running_out_of_memory_is_not_blamed_on_the_fixes(monkeypatch, error, words):
    def fit(*_, **__):
        raise error

    monkeypatch.setattr("levelset_geo.study.jobs.fit_sample", fit)
    with pytest.raises(lg.FitError, match=words):
        lg.home_range(CLOUD, crs="local")
