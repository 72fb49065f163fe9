"""How results look, judged by the pixels that QGIS draws."""

import numpy as np
import pytest
from helpers import cloud, colour_at, in_library, opened, rows, run, tracked
from qgis.core import QgsExpression, QgsExpressionContext, QgsProject, QgsRasterLayer, QgsTemporalUtils, edit
from qgis.PyQt.QtCore import QDateTime
from qgis.PyQt.QtGui import QColor

X, Y = 500_000, 5_000_000
TEMPORARY = "TEMPORARY_OUTPUT"


def herd():
    return tracked(a=cloud(60), b=cloud(200, (X + 5000, Y), seed=1), c=cloud(200, (X + 10_000, Y), seed=2))


def loaded(tool, **given):
    return QgsProject.instance().mapLayer(run(tool, load=True, **given)["OUTPUT"]) or only_layer()


def only_layer():
    (layer,) = QgsProject.instance().mapLayers().values()
    return layer


def legend(layer):
    return [item.label() for item in layer.renderer().legendSymbolItems()]


def label(layer, feature):
    context = QgsExpressionContext()
    context.setFeature(feature)
    return QgsExpression(layer.labeling().rootRule().children()[0].settings().fieldName).evaluate(context)


def test_among_many_animals_the_fixes_and_tracks_have_the_hues_of_the_ranges():
    def hues(tool):
        items = loaded(tool, INPUT=fixes).renderer().legendSymbolItems()
        QgsProject.instance().clear()
        own = {item.label(): item.symbol().color().hue() for item in items}
        return [own[animal] for animal in animals]

    animals = {f"a{n}": cloud(20, seed=n) for n in range(40)}
    fixes = tracked(**animals, lost=cloud(2))
    assert hues("cleanfixes") == pytest.approx(hues("tracks"), abs=3)
    assert hues("mcp") == hues("tracks")


def test_an_animal_keeps_its_hue_in_fixes_ranges_rasters_seasons_and_reruns(tmp_path):
    fixes = loaded("cleanfixes", INPUT=herd())
    own = {item.label(): item.symbol().color().hue() for item in fixes.renderer().legendSymbolItems()}
    assert abs(own["b"] - own["c"]) > 30
    layers = [loaded("mcp", INPUT=fixes, **given) for given in ({}, {"MIN_FIXES": 100}, {"BY": ["season"]})]
    layers.append(QgsRasterLayer(run("kde", INPUT=fixes, DENSITY=tmp_path)["DENSITY_LAYERS"][1]))
    assert [colour_at(layer, X + 5700, Y).hue() for layer in layers] == pytest.approx([own["b"]] * 4, abs=8)
    assert legend(layers[2])[2:6] == ["b", "spring", "summer", "winter"]


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
@pytest.mark.parametrize("maker", ["plugin", "library"])
def test_a_saved_file_opens_in_its_style_with_the_cores_last(tmp_path, maker, suffix):
    fixes, path = (
        run("cleanfixes", INPUT=herd(), OUTPUT=tmp_path / "fixes.gpkg")["OUTPUT"],
        tmp_path / f"r.{suffix}",
    )
    if maker == "plugin":
        run("mcp", INPUT=fixes, OUTPUT=path)
    else:
        in_library(f"lg.home_range({fixes!r}, method='mcp').to_file({str(path)!r})")
    layer = opened(path)
    assert legend(layer)[:3] == ["a", "b", "c"]
    sizes = [row["area_km2"] for row in rows(layer)]
    assert sizes == sorted(sizes, reverse=True)
    assert layer.fields().field("area_km2").alias() == "Area (km²)"
    if suffix != "geojson":  # which the library writes in degrees
        core, fringe = (colour_at(layer, x, Y) for x in (X + 5000, X + 5850))
        assert core.lightness() < fringe.lightness() < 255


@pytest.mark.parametrize("maker", ["plugin", "library"])
def test_a_kml_files_each_range_under_its_animal(tmp_path, maker):
    fixes, path = run("cleanfixes", INPUT=herd(), OUTPUT=tmp_path / "f.gpkg")["OUTPUT"], tmp_path / "r.kml"
    if maker == "plugin":
        run("mcp", INPUT=fixes, OUTPUT=path)
    else:
        in_library(f"lg.home_range({fixes!r}, method='mcp').to_file({str(path)!r})")
    layer, context = opened(path), QgsExpressionContext()
    counts = dict.fromkeys(["a", "b", "c", "Other animals"], 0)
    for feature in layer.getFeatures():
        context.setFeature(feature)
        for rule in layer.renderer().rootRule().children()[:4]:
            counts[rule.label()] += bool(QgsExpression(rule.filterExpression()).evaluate(context))
        assert label(layer, feature).split()[0] in "abc"
    assert counts == {"a": 2, "b": 2, "c": 2, "Other animals": 0}


def test_labels_follow_the_table_and_a_renamed_animal_stays_on_the_map():
    layer = loaded("mcp", INPUT=tracked(b=cloud()), LEVELS="95", AREA_UNIT="ha")
    with edit(layer):
        layer.changeAttributeValues(1, {0: "Bea", layer.fields().lookupField("area_km2"): 0.223})
    assert label(layer, layer.getFeature(1)) == "Bea\n22.3 ha"
    assert colour_at(layer, X, Y).name() != "#ffffff"
    assert not [text for text in legend(layer) if "km" in text]


def test_small_ranges_show_in_hectares_and_rounded():
    layer = loaded("mcp", INPUT=tracked(a=cloud(spread=50)))
    row = rows(layer)[0]
    assert row["area_ha"] == pytest.approx(100 * row["area_km2"])
    assert layer.fields().field("area_km2").editorWidgetSetup().config()["Precision"] == "4"


def test_a_doubtful_range_is_marked():
    layer = loaded(
        "mcp", INPUT=tracked(home=cloud(300), away=np.vstack([cloud(150), cloud(150, seed=1) + 80_000]))
    )
    (dashes,) = [rule for rule in layer.renderer().rootRule().children() if "not be a home" in rule.label()]
    assert [feature["id"] for feature in layer.getFeatures(dashes.filterExpression())] == ["away"]
    assert {feature["id"] for feature in layer.getFeatures() if "?" in label(layer, feature)} == {"away"}


@pytest.mark.parametrize("name", ["ranges.gpkg", "ranges.shp"])
def test_a_rerun_keeps_the_users_name_and_style(tmp_path, name):
    layer = loaded("mcp", INPUT=herd(), OUTPUT=tmp_path / name)
    layer.setName("Mine")
    layer.renderer().rootRule().children()[1].symbol().setColor(QColor("red"))
    run("mcp", load=True, INPUT=herd(), OUTPUT=tmp_path / name, LEVELS="90")
    assert (only_layer().name(), layer.featureCount(), colour_at(layer, X + 5000, Y).name()) == (
        "Mine",
        3,
        "#ff0000",
    )

    layer.saveStyleToDatabase("mine", "", True, "") if name.endswith("gpkg") else layer.saveNamedStyle(
        layer.styleURI()
    )
    QgsProject.instance().clear()
    run("mcp", INPUT=herd(), OUTPUT=tmp_path / name, LEVELS="80")
    assert colour_at(opened(tmp_path / name), X + 5000, Y).name() == "#ff0000"


@pytest.mark.parametrize("tool", ["mcp", "visits"])
def test_a_result_saved_as_csv_loads(tmp_path, capfd, tool):
    assert loaded(tool, INPUT=herd(), OUTPUT=tmp_path / "table.csv").featureCount() >= 6
    assert {path.name for path in tmp_path.iterdir()} - {"table.settings.toml"} == {"table.csv"}
    assert "Traceback" not in capfd.readouterr().err


def test_one_raster_is_switched_on():
    run("mcp", load=True, INPUT=herd(), DENSITY=TEMPORARY, VOLUME=TEMPORARY)
    nodes = QgsProject.instance().layerTreeRoot().findLayers()
    assert [node.name() for node in nodes[1:] if node.isVisible()] == ["a density"]
    assert len(nodes) == 7


@pytest.mark.parametrize("name", [None, "saved.shp"])
@pytest.mark.parametrize("tool", ["cleanfixes", "tracks", "mcp"])
def test_fixes_tracks_and_ranges_follow_the_temporal_controller(tmp_path, tool, name):
    xy = cloud(60)
    xy[5] = X, Y
    layer = loaded(tool, INPUT=tracked(a=xy), OUTPUT=tmp_path / name if name else TEMPORARY)
    january, june = ((QDateTime(2024, month, 4, 0, 0), QDateTime(2024, month, 8, 0, 0)) for month in (1, 6))
    assert colour_at(layer, X, Y, january).name() != "#ffffff" == colour_at(layer, X, Y, june).name()
    span = QgsTemporalUtils.calculateTemporalRangeForProject(QgsProject.instance())
    assert span.begin().daysTo(span.end()) == 59
