"""The unit of area in what people read, and the colours that tell animals and classes apart."""

import itertools
import re

import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import map_data, parsed

import levelset_geo as lg
from levelset_geo.cli.commands import estimate
from levelset_geo.output.export import isopleth_layer
from levelset_geo.output.theme import distinct_colours


def squares(**sides):
    """For each animal, fixes at the corners of a square of so many metres."""
    corners = np.tile([(0, 0), (0, 1), (1, 0), (1, 1)], (3, 1))
    return pandas.concat(
        pandas.DataFrame(side * corners + (500_000, 5_000_000), columns=["x", "y"]).assign(id=name)
        for name, side in sides.items()
    )


@pytest.mark.parametrize(
    ("unit", "symbol", "figure"),
    [("ha", "ha", "259"), ("km2", "km²", "2.59"), ("acres", "acres", "640"), ("mi2", "mi²", "1")],
)
def test_a_square_mile_reads_right_everywhere(tmp_path, unit, symbol, figure):
    fixes = squares(a=1609.344, b=1609.344)
    ranges = lg.home_range(fixes, 100, crs="local", method="mcp", area_unit=unit)
    assert ranges.summary["area_km2"][0] == pytest.approx(2.58999, abs=1e-5)
    words = f"100%: {figure} {symbol}"
    assert words in [text.get_text() for text in ranges.plot(tmp_path / "map.png").axes[0].texts]
    assert map_data(ranges.explore().html)["groups"][0]["outlines"][0]["text"] == words
    assert f"area_{unit}" in repr(ranges) and f"' {symbol}'" in isopleth_layer(ranges.study).style.replace(
        "&apos;", "'"
    ).replace("&#x27;", "'")

    report = parsed(ranges.report(tmp_path / "report.html", compare="all").read_text("utf-8"))
    for section, heading in (("areas", "Area"), ("overlap", "Shared"), ("compare", "Mean area")):
        table = report.find(f".//section[@id='{section}']//table")
        row = dict(zip((each.text for each in table.iter("th")), table.find("tbody/tr"), strict=True))
        assert float(row[f"{heading} ({symbol})"].text) == pytest.approx(float(figure), rel=0.01)


def test_one_unit_suits_the_whole_study(tmp_path):
    fixes = squares(hare=np.sqrt(4280), leveret=20, roamer=2000)
    ranges = lg.home_range(fixes, 100, crs="local", method="mcp")
    texts = [group["outlines"][0]["text"] for group in map_data(ranges.explore().html)["groups"]]
    assert texts == ["100%: 0.428 ha", "100%: 0.04 ha", "100%: 400 ha"]
    assert "area_ha" in repr(ranges["roamer"])

    fixes.to_csv(tmp_path / "fixes.csv", index=False)
    words = [str(tmp_path / "fixes.csv"), "-o", str(tmp_path / "out"), "--crs", "local", "-m", "mcp"]
    printed = CliRunner().invoke(estimate, [*words, "--levels", "100", "--area-unit", "acres"]).output
    assert "100% acres" in printed and re.search(r"hare +\d+ +1\.06", printed)
    with pytest.raises(lg.InputError, match="acres"):
        lg.home_range(fixes, crs="local", area_unit="furlongs")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text(min_size=1), min_size=2, max_size=6, unique=True))
def test_a_few_animals_or_classes_never_look_alike(names):
    colours = distinct_colours(names)
    rgb = [np.array(list(bytes.fromhex(each[1:]))) for each in colours.values()]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(rgb, 2)) > 55
    assert colours == distinct_colours(names[::-1])


def test_hundreds_of_animals_each_have_their_own_colour():
    assert len(set(distinct_colours(f"J{number}" for number in range(300)).values())) == 300
