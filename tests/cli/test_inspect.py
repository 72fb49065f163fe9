import inspect as signatures

from click.testing import CliRunner

import levelset_geo as lg
from levelset_geo.cli.commands import inspect
from levelset_geo.options import CLEANING, READING


def test_inspect_shows_columns_span_interval_and_account(tmp_path):
    rows = "".join(f"F1,05/07/2011 {hour}:00,1.5,2.5\n" for hour in (8, 10, 12, 12))
    (tmp_path / "a.csv").write_text("Animal,When,Long,Lat\n" + rows)
    output = CliRunner().invoke(inspect, [str(tmp_path / "a.csv"), "--date-order", "dmy"]).output
    assert "position from 'Long' and 'Lat'; animal from 'Animal'; time from 'When' (day first" in output
    assert "F1 4 1 3 2011-07-05 08:00:00 2011-07-05 12:00:00 2 h" in " ".join(output.split())
    assert "4 rows read, 1 left out (1 repeat), 3 used." in output


def test_the_table_of_options_is_that_of_read_fixes():
    keywords = list(signatures.signature(lg.read_fixes).parameters)[1:]
    assert keywords == [*(option.name for option in READING + CLEANING), "settings"]
