"""Each maker's layout has an invented file, whose one usable fix is the same in all."""

from pathlib import Path

import pytest
from reading_helpers import read, used

from levelset_geo.io.reading.layouts import LAYOUTS

EXAMPLES = Path(__file__).parent / "layouts"


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_each_layout_reads_its_example(tmp_path, layout):
    example = EXAMPLES / f"{layout.name.lower().replace(' ', '-')}.csv"
    tracking = read(tmp_path, example.read_bytes(), "A7.csv")
    assert f"{layout.name} layout;" in tracking.account.sources[0]
    assert used(tracking) == [("A7", "2021-03-14T06:05:00", -11.5, -46.25)]
