"""Downloads that overlap, files that are not tracks, and files without times beside those with them."""

import numpy as np
import pandas as pd
import pytest
from reading_helpers import notes, read

import levelset_geo as lg
from levelset_geo.io.reading.checks import copies
from levelset_geo.io.reading.frames import read_files

HOURS = range(12)


def track(stamp="2021-03-14 {:02}:05:07", animal="a,", hours=HOURS):
    header = "animal," * bool(animal) + "time,lon,lat\n"
    return header + "".join(f"{animal}{stamp.format(h)},11.5{h}01,46.2{h * 7 % 10}01\n" for h in hours)


def folder_of(path, **files):
    for name, content in files.items():
        (path / f"{name}.csv").write_text(content)
    return path


def test_a_copy_saved_without_seconds_is_merged(tmp_path):
    folder_of(tmp_path, a=track("3/14/2021 {}:05"), b=track(hours=range(8)))
    tracking = read_files(tmp_path)
    assert (tracking.account.used, tracking.account.left_out) == (12, {"repeat": 8})
    assert not tracking.reasons[12:].any()  # the copy with seconds is the one kept


def test_downloads_without_ids_are_one_animal_if_they_share_fixes(tmp_path):
    folder_of(tmp_path, may=track(animal="", hours=range(8)), june=track(animal=""))
    assert read_files(tmp_path).account.counts == {"june": {"used": 12, "repeat": 8}}
    folder_of(tmp_path, deployments="collar,animal\nmay,F1\njune,F1\n")
    tracking = read_files(tmp_path, deployments=tmp_path / "deployments.csv")
    assert tracking.account.counts == {"F1": {"used": 12, "repeat": 8}}
    assert not notes(tracking)


def test_a_list_of_captures_is_not_a_track(tmp_path):
    folder_of(tmp_path, gps=track(), captures="animal,sex,date,lon,lat\na,F,2021-03-01,11.1,46.1\n")
    tracking = read_files(tmp_path)
    assert tracking.account.read == 12
    assert "captures, and were not read: 'captures.csv'" in notes(tracking)
    assert read_files(sorted(tmp_path.iterdir())).account.read == 13


def test_a_download_of_one_fix_is_a_track(tmp_path):
    assert read_files(folder_of(tmp_path, gps=track(), latest=track(hours=[13]))).account.used == 13


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("others", [{}, {"b": track(animal="b,").replace("time", "utc")}])
def test_periods_refuse_unsettled_dates_and_name_the_option(tmp_path, others):
    fixes = lg.read_fixes(folder_of(tmp_path, a=track("03/04/2021 {:02}:00"), **others))
    assert len(lg.home_range(fixes, method="mcp").isopleths)
    with pytest.raises(lg.InputError, match=r"Splitting by month .* a\.csv: .* date_order"):
        lg.home_range(fixes, method="mcp", by="month")


def test_animals_in_a_column_of_unknown_name_are_not_pooled(tmp_path):
    one, other = (track(animal=f"{name},").replace("animal", "UAID") for name in "ab")
    with pytest.raises(lg.InputError, match="id='UAID'"):
        read(tmp_path, one + other.partition("\n")[2])


@pytest.mark.parametrize("end", ["last day", "mortality_date", "Date of death"])
def test_a_deployment_ends_under_other_names(tmp_path, end):
    folder_of(tmp_path, gps=track(), d=f"collar,animal,start,{end}\na,F1,2021-03-01,2021-03-14 05:30\n")
    assert read_files(tmp_path, deployments=tmp_path / "d.csv").account.used == 6


def test_a_death_before_the_retrieval_ends_the_deployment(tmp_path):
    table = "collar,animal,start,end,death date\na,F1,2021-03-01,2021-04-01,2021-03-14 05:30\n"
    assert (
        read_files(folder_of(tmp_path, gps=track(), d=table), deployments=tmp_path / "d.csv").account.used
        == 6
    )


def test_an_unknown_date_in_place_of_the_end_is_refused(tmp_path):
    folder_of(tmp_path, gps=track(), d="collar,animal,start,fate date\na,F1,2021-03-01,2021-03-02\n")
    with pytest.raises(lg.InputError, match="unclear what 'fate date'"):
        read_files(tmp_path, deployments=tmp_path / "d.csv")


@pytest.mark.filterwarnings("ignore::levelset_geo.ReadingWarning")
@pytest.mark.parametrize("several", [list, tuple, set, iter])
def test_home_range_takes_several_paths(tmp_path, several):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(track(animal=f"{name},").replace("animal", "beast"))
    paths = [tmp_path / "a.csv", str(tmp_path / "b.csv")]
    ranges = lg.home_range(several(paths), method="mcp", id="beast")
    assert ranges.summary.equals(lg.home_range(lg.read_fixes(paths, id="beast"), method="mcp").summary)
    assert ranges.account.used_by_animal == {"a": 12, "b": 12}


def test_the_birds_of_a_colony_are_not_each_compared_with_all_the_others(tmp_path, monkeypatch):
    rng, times = np.random.default_rng(0), pd.date_range("2024-06", periods=200, freq="h")
    for bird in range(30):
        lon, lat = (rng.normal(0, 2e-5, (2, 200)) + np.array([[15], [45]])).round(6)
        table = pd.DataFrame({"time": times, "lon": lon, "lat": lat})
        table.to_csv(tmp_path / f"{bird}.csv", index=False)
    table.assign(time=times + pd.Timedelta("2h"))[50:].to_csv(tmp_path / "in local time.csv", index=False)
    compared, repeated = [], copies._repeated
    monkeypatch.setattr(copies, "_repeated", lambda *pair: compared.append(pair) or repeated(*pair))
    fixes = lg.read_fixes(tmp_path)
    assert (fixes["id"].nunique(), len(fixes)) == (30, 6000) and len(compared) < 30
