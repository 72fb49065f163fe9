"""Cleaning as users ask for it."""

from datetime import date, timedelta

import pandas as pd
import pytest
from reading_helpers import notes, read

from levelset_geo import InputError

# Collar 007 gives a fix at noon on each of ten days, 111 m further each day.
TABLE = "collar,time,lon,lat,hdop\n" + "".join(
    f"007,2021-03-{day} 12:00,1.5,{day / 1000},{day - 10}\n" for day in range(11, 21)
)


@pytest.mark.parametrize(
    ("options", "left_out"),
    [
        ({"start": "2021-03-13", "end": date(2021, 3, 18)}, {"outside dates": 4}),
        ({"end": "18/03/2021 00:00"}, {"outside dates": 3}),
        ({"start": "2021-03-13 11:30", "timezone": "+1"}, {"outside dates": 2}),
        ({"drop_days": 2.5}, {"after capture": 3}),
        ({"max_dop": "7"}, {"high dop": 3}),
        ({"max_speed": "0.2 km/day"}, {}),
        ({"thin": "72h"}, {"thinned": 6}),
        ({"thin": timedelta(days=2), "max_dop": 8}, {"high dop": 2, "thinned": 4}),
    ],
)
def test_each_option(tmp_path, options, left_out):
    assert read(tmp_path, TABLE, **options).account.left_out == left_out


@pytest.mark.parametrize(
    "deployments",
    [
        "collar,animal,start,end\n007,F1,2021-03-12,2021-03-14\n007,M2,2021-03-17,\n",
        "Collars\nAnimal ID;Collar ID;Capture date;End date\n"
        "F1;007;12.03.2021;14.03.2021\nM2;007;17.03.2021;NA\n",
        "deployment-id,tag-id,animal-id,deploy-on-date,deploy-off-date,deploy-on-latitude\n"
        "1,007,F1,2021-03-12 12:00:00.000,2021-03-14 12:00:00.000,5\n2,007,M2,2021-03-17 00:00:00.000,,5\n",
        "tag,name,start date,start time,end date,end time\n"
        "007,F1,2021-03-11,13:00,2021-03-15,11:00\n007,M2,2021-03-16,13:00,,\n",
        pd.DataFrame(
            {
                "collar": "007",
                "animal": ["F1", "M2"],
                "start": pd.to_datetime(["2021-03-12", "2021-03-17"]),
                "end": pd.to_datetime(["2021-03-14", None]),
            }
        ),
    ],
    ids=["plain", "by hand", "Movebank", "clock times apart", "DataFrame"],
)
def test_a_collar_reused_on_a_second_animal(tmp_path, deployments):
    if isinstance(deployments, str):
        (tmp_path / "deployments.csv").write_text(deployments)
        deployments = tmp_path / "deployments.csv"
    account = read(tmp_path, TABLE, deployments=deployments).account
    assert account.counts == {"007": {"not deployed": 3}, "F1": {"used": 3}, "M2": {"used": 4}}


def test_days_are_dropped_from_each_capture_and_unlisted_collars_are_named(tmp_path):
    deployments = pd.DataFrame({"collar": ["007"], "animal": ["F1"], "start": ["2021-03-09"]})
    tracking = read(tmp_path, TABLE + "008,2021-03-11 12:00,1.5,2,1\n", deployments=deployments, drop_days=4)
    assert tracking.account.counts == {"008": {"not deployed": 1}, "F1": {"after capture": 2, "used": 8}}
    assert "'008'" in notes(tracking)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thin": 4}, "with its unit"),
        ({"max_speed": -1}, "max_speed"),
        ({"start": "soon"}, "not a date"),
        ({"start": "03/04/2021"}, "date_order"),
        ({"start": "2021-04-01", "end": "2021-03-01"}, "later than"),
        ({"time": "none", "drop_days": 1}, "needs times"),
        ({"deployments": pd.DataFrame({"collar": ["9"], "animal": ["F1"]})}, "deployments are of '9'"),
        ({"deployments": pd.DataFrame({"collar": "007", "animal": ["F1", "M2"]})}, "at the same time"),
        ({"deployments": pd.DataFrame({"a": [1]})}, "needs columns"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, TABLE, **options)
