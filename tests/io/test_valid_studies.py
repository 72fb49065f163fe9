"""A valid study comes back whole: every row, with its animal and its time."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from levelset_geo.io.reading.frames import read_files

# Headings that once took the animal's place or rejected rows, and any others that name no animal or time.
HEADINGS = st.sampled_from(
    ["Site", "paddock", "fix_method", "Visible", "Status", "Name", "collar", "Sex", "group", "class", "type"]
) | st.text("bcfgjkpqvz_0123456789", min_size=2, max_size=8).map("q{}".format)
VALUES = [("S01", "S02"), ("OK", "Failed"), ("Y", "N"), ("true", "false"), ("A", "B", "Z"), (0, 1, 2, 3)]
STARTS = ["2000-01-01", "2010-01-05 10:00", "2019-04-04", "2021-01-02 09:00", "2061-11-30 23:00"]


@st.composite
def studies(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    count, hours = draw(st.integers(20, 90)), draw(st.sampled_from([0.25, 2, 12, 24, 72, 24 * 30]))
    steps = np.full(count, hours)
    steps[draw(st.integers(1, count - 1))] += 24 * draw(st.sampled_from([0, 90, 2200, 7168]))  # a gap
    times = pd.Timestamp(draw(st.sampled_from(STARTS))) + pd.to_timedelta(steps.cumsum() - hours, "h")
    herd = random.normal(0, 0.003, (count, 2)).cumsum(axis=0) + np.array([11, 46])
    herd[::2, 0] += draw(st.sampled_from([0, 0.07]))  # commuters
    spread, decimals = draw(st.sampled_from([1e-4, 0.01])), draw(st.sampled_from([2, 3, 4, 6]))
    animals = []
    for name in draw(st.sampled_from([["A"], ["021", "21"], ["1", "2", "3", "4"], ["Åsa", "Z", "cow 3"]])):
        lon, lat = (herd + random.normal(0, spread, herd.shape)).round(decimals).T
        animals.append(pd.DataFrame({"id": name, "time": times, "lon": lon, "lat": lat}))
    table = pd.concat(animals, ignore_index=True)
    for heading in draw(st.lists(HEADINGS, max_size=3, unique=True)):
        values = np.array(draw(st.sampled_from(VALUES)))
        by_turns = draw(st.booleans())
        table[heading] = values[table.index % len(values)] if by_turns else random.choice(values, len(table))
    order = draw(st.sampled_from(["id", "time", None]))
    return table.sort_values(order, kind="stable") if order else table.sample(frac=1, random_state=0)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(studies(), st.sampled_from(["one file", "a file each", "named files"]))
def test_every_row_comes_back_with_its_animal_and_time(tmp_path_factory, table, form):
    folder = tmp_path_factory.mktemp("study")
    for name, rows in [("all", table)] if form == "one file" else table.groupby("id"):
        rows.drop(columns=["id"] * (form == "named files")).to_csv(folder / f"{name}.csv", index=False)
    fixes = read_files(folder, id="file" if form == "named files" else None).usable
    found = zip(fixes.ids, fixes.times.tolist(), *fixes.xy.round(6).T, strict=True)
    assert sorted(found) == sorted(table[["id", "time", "lon", "lat"]].itertuples(index=False, name=None))
