"""The styles as text, and in a GeoPackage. tests/plugin draws them in QGIS."""

import itertools
import sqlite3
from xml.etree import ElementTree

import geopandas
import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from levelset_geo.output import styles
from levelset_geo.output.theme import animal_colour


def rows_of(*animals):
    return [
        {"id": animal, "level": level, "area_km2": level / 100, "verdict": "resident"}
        for animal in animals
        for level in (50.0, 95.0)
    ]


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1))
def test_any_name_is_a_row_of_the_legend_in_its_hue(name):
    style = ElementTree.fromstring(styles.ranges_style(rows_of(name)))
    rule = style.find("renderer-v2/rules/rule")
    colour = style.find(f"renderer-v2/symbols/symbol[@name='{rule.get('symbol')}']//Option[@name='color']")
    assert rule.get("label") == name
    assert bytes(map(int, colour.get("value").split(",")[:3])).hex() == animal_colour(name)[1:]


def test_the_animals_of_a_series_look_unlike():
    colours = [np.array(list(bytes.fromhex(animal_colour(f"F{n:02}")[1:]))) for n in range(1, 9)]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(colours, 2)) > 50


def test_a_geopackage_holds_its_style_and_still_opens(tmp_path):
    path, style = tmp_path / "ranges.gpkg", styles.ranges_style(rows_of("a"))
    geopandas.GeoDataFrame({"id": ["a"]}, geometry=[shapely.box(0, 0, 1, 1)], crs=32633).to_file(path)
    styles.attach(path, style)
    stored = sqlite3.connect(path).execute("SELECT f_table_name, styleQML, useAsDefault FROM layer_styles")
    assert stored.fetchall() == [("ranges", style, 1)]
    assert geopandas.read_file(path, layer=0).id.tolist() == ["a"]
