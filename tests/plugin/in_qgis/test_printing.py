"""The PDF, and the layout that stays in the project."""

import subprocess
from datetime import date

import numpy as np
import pytest
from helpers import Log, cloud, layer_of, pages_of, points, rows, run
from qgis.core import (
    QgsCoordinateTransform,
    QgsLayoutExporter,
    QgsLayoutItemMap,
    QgsProcessingException,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt.QtGui import QColor, QImage


def ranges_of(fixes, **given):
    return QgsProject.instance().addMapLayer(run("mcp", INPUT=fixes, **given)["OUTPUT"])


def two_animals(xy, crs="EPSG:32633"):
    """The field `id` numbers the rows."""
    return layer_of(
        points(xy), crs=crs, id=("integer", range(200)), bird=("string", ["Ada"] * 100 + ["Bo"] * 100)
    )


def test_each_legend_has_its_own_animal_across_180_degrees_also_in_the_layout_that_stays(tmp_path):
    xy = cloud(centre=(180, -45), spread=0.3)
    xy[:, 0] = (xy[:, 0] + 180) % 360 - 180
    run(
        "printmaps", INPUT=ranges_of(two_animals(xy, "EPSG:4326"), ID_FIELD="bird"), OUTPUT=tmp_path / "a.pdf"
    )
    (layout,) = QgsProject.instance().layoutManager().layouts()
    settings = QgsLayoutExporter.PdfExportSettings()
    settings.textRenderFormat = settings.textRenderFormat.AlwaysText
    QgsLayoutExporter.exportToPdf(layout.atlas(), str(tmp_path / "kept.pdf"), settings)
    for name in ("a.pdf", "kept.pdf"):
        overview, ada, bo = pages_of(tmp_path / name)
        assert "Ada\nBo\nCore (50%)" in overview
        assert "Ada\nCore (50%)" in ada and "Bo" not in ada
        assert "Bo\nCore (50%)" in bo and "Ada" not in bo


@pytest.mark.parametrize(("given", "shown"), [({"ID_FIELD": "bird"}, 0.5), ({"POOL": True}, 1)])
def test_a_page_shows_the_fixes_of_its_range_whatever_their_field(tmp_path, given, shown):
    xy = np.random.default_rng(0).permutation(np.mgrid[:20, :10].reshape(2, -1).T) * 100.0 + (5e5, 5e6)
    fixes = QgsProject.instance().addMapLayer(two_animals(xy))
    dot = fixes.renderer().symbol()
    dot.setColor(QColor("blue"))
    dot.setSize(2)
    ranges = ranges_of(fixes, LEVELS="100", **given)
    ranges.setOpacity(0.05)
    run("printmaps", INPUT=ranges, FIXES=fixes, OUTPUT=tmp_path / "maps.pdf")
    subprocess.run(
        ["pdftoppm", "-f", "2", "-singlefile", "-png", "maps.pdf", "page"], cwd=tmp_path, check=True
    )
    assert blue_spots(QImage(str(tmp_path / "page.png"))) == 200 * shown


def test_a_tiny_range_in_degrees_fills_the_middle_of_its_page(tmp_path):
    xy = np.vstack([cloud(100, centre, spread=1e-4) for centre in [(20.49, 70.49), (-60.6, -3.4)]])
    ranges = ranges_of(two_animals(xy, "EPSG:4326"), ID_FIELD="bird", LEVELS="100")
    run("printmaps", INPUT=ranges, OUTPUT=tmp_path / "maps.pdf")
    (layout,) = QgsProject.instance().layoutManager().layouts()
    assert layout.atlas().beginRender()
    for page, row in enumerate(sorted(rows(ranges), key=lambda row: row["id"])):
        assert layout.atlas().seekTo(page)
        view, shape = layout.referenceMap(), row["geometry"]
        shape.transform(QgsCoordinateTransform(ranges.crs(), view.crs(), QgsProject.instance()))
        shown, box = view.extent(), shape.boundingBox()
        assert shown.center().distance(box.center()) < 1 < 20 < box.height()  # metres
        assert max(box.width() / shown.width(), box.height() / shown.height()) == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(
    ("crs", "north", "south", "spread"),
    [("EPSG:4326", (-90, 17), (-57, -19), 0.005), ("EPSG:32633", (5e5, 6e6), (5e5, 5e6), 500)],
)
def test_far_sites_are_numbered_and_have_a_page_each_also_in_the_layout_that_stays(
    tmp_path, crs, north, south, spread
):
    xy = np.vstack([cloud(200, south, spread), cloud(100, north, spread)])
    fixes = layer_of(points(xy), crs=crs, bird=("string", ["Ada"] * 100 + ["Bo"] * 100 + ["Cy"] * 100))
    run("printmaps", INPUT=ranges_of(fixes, ID_FIELD="bird"), OUTPUT=tmp_path / "a.pdf")
    (layout,) = QgsProject.instance().layoutManager().layouts()
    settings = QgsLayoutExporter.PdfExportSettings()
    settings.textRenderFormat = settings.textRenderFormat.AlwaysText
    QgsLayoutExporter.exportToPdf(layout.atlas(), str(tmp_path / "kept.pdf"), settings)
    for name in ("a.pdf", "kept.pdf"):
        overview, first, second, ada, _, cy = pages_of(tmp_path / name)
        assert "at 2 sites" in overview and "Ada" not in overview
        assert "site 1" in first and "Cy\nCore (50%)" in first and "Ada" not in first
        assert "site 2" in second and "Ada\nBo\nCore (50%)" in second and "Cy" not in second
        assert "Site 2" in ada and "Site 1" in cy
    (study,) = (each for each in layout.pageCollection().itemsOnPage(0) if is_overview_of_sites(each))
    assert study.extent().height() > 1e6
    assert all(1000 < each.linkedMap().extent().height() < 10_000 for each in study.overviews().asList())


def is_overview_of_sites(item):
    return isinstance(item, QgsLayoutItemMap) and item.overviews().size() == 2


def test_the_figure_of_an_analysis_has_land_and_sea(tmp_path):
    xy = cloud(centre=(-18, 63.5), spread=0.5)  # on the south coast of Iceland
    fixes = layer_of(points(xy), crs="EPSG:4326", bird=("string", list("ABCDE") * 40))
    run("sites", INPUT=fixes, ID_FIELD="bird", METHOD="kde", COLONY_SIZE=500, FIGURE=tmp_path / "figure.png")
    image = QImage(str(tmp_path / "figure.png"))
    north, south = (image.pixelColor(image.width() // 12, int(image.height() * y)).name() for y in (0.3, 0.7))
    assert (north, south) == ("#f6f4ec", "#d9e9f3")


def blue_spots(image):
    from scipy.ndimage import label

    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    red, green, blue, _ = pixels.reshape(image.height(), image.width(), 4).T
    return label((blue > 200) & (red < 50) & (green < 50))[1]


def test_edits_that_are_not_saved_are_refused(tmp_path):
    ranges = ranges_of(two_animals(cloud()), ID_FIELD="bird")
    assert ranges.startEditing() and ranges.deleteFeature(1)
    with pytest.raises(QgsProcessingException, match="Save or discard"):
        run("printmaps", INPUT=ranges, OUTPUT=tmp_path / "maps.pdf")


def test_cancel_leaves_no_file_and_no_layout(tmp_path):
    ranges, log = ranges_of(two_animals(cloud()), ID_FIELD="bird"), Log()
    log.progressChanged.connect(lambda done: done > 0 and log.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("printmaps", log, INPUT=ranges, OUTPUT=tmp_path / "maps.pdf")
    assert not list(tmp_path.iterdir()) and not QgsProject.instance().layoutManager().layouts()


def test_a_page_has_its_seasons_unit_coordinates_date_and_logo_and_nothing_runs_off_it(tmp_path):
    seasons = [f"the <long> period & number {number % 12}" for number in range(200)]
    fixes = layer_of(
        points(cloud(centre=(11, 46), spread=0.01)),
        crs="EPSG:4326",
        bird=("string", ["Ada"] * 200),
        part=("string", seasons),
    )
    given = {"ID_FIELD": "bird", "BY_FIELDS": ["part"], "AREA_UNIT": "acres"}
    ranges = run("mcp", INPUT=fixes, OUTPUT=tmp_path / "ranges.gpkg", **given)["OUTPUT"]
    logo = QImage(40, 20, QImage.Format.Format_RGB32)
    logo.fill(QColor("blue"))
    logo.save(str(tmp_path / "logo.png"))
    run("printmaps", INPUT=ranges, LOGO=tmp_path / "logo.png", OUTPUT=tmp_path / "maps.pdf")
    _, page = pages_of(tmp_path / "maps.pdf")
    assert all(season in page for season in seasons) and "acres" in page and "km2" not in page
    assert "46°N" in page and "11°E" in page and f"Printed on {date.today()}" in page
    subprocess.run(
        ["pdftoppm", "-f", "2", "-singlefile", "-png", "maps.pdf", "page"], cwd=tmp_path, check=True
    )
    image = QImage(str(tmp_path / "page.png"))
    assert blue_spots(image) == 1
    assert {image.pixelColor(image.width() - 20, y).name() for y in range(image.height())} == {"#ffffff"}

    run("printmaps", INPUT=ranges, LOCATED=False, OUTPUT=tmp_path / "shared.pdf")
    assert "°" not in "".join(pages_of(tmp_path / "shared.pdf"))


def test_a_stray_piece_sets_neither_page_and_a_long_name_stays_in_the_legend(tmp_path):
    xy = np.vstack([cloud(194), cloud(6, centre=cloud().mean(axis=0) + np.array([0, 735_000]), spread=10)])
    fixes = layer_of(points(xy), bird=("string", ["a very long name " * 5] * 200))
    ranges = run("kde", INPUT=fixes, ID_FIELD="bird", BANDWIDTH=150, LEVELS="99")["OUTPUT"]
    assert QgsProject.instance().addMapLayer(ranges).extent().height() > 700_000
    run("printmaps", INPUT=ranges, OUTPUT=tmp_path / "maps.pdf")
    assert all(
        "far pieces" in page and "…" in page.replace("...", "…") for page in pages_of(tmp_path / "maps.pdf")
    )
    (layout,) = QgsProject.instance().layoutManager().layouts()
    assert layout.atlas().beginRender() and layout.atlas().first()
    assert layout.referenceMap().extent().height() < 20_000


@pytest.mark.parametrize("given_as", [lambda layer: layer, QgsRasterLayer.id, QgsRasterLayer.source])
def test_the_maps_never_replace_a_layer_beneath_them(tmp_path, given_as):
    picture, path = QImage(4, 4, QImage.Format.Format_RGB32), tmp_path / "scanned.pdf"
    picture.fill(QColor("green"))
    picture.save(str(path), "PNG")  # GDAL goes by the content, and not every build reads PDF
    before, scanned = path.read_bytes(), QgsProject.instance().addMapLayer(QgsRasterLayer(str(path)))
    ranges = ranges_of(two_animals(cloud()), POOL=True)
    with pytest.raises(QgsProcessingException, match="is an input"):
        run("printmaps", INPUT=ranges, BACKGROUND=[given_as(scanned)], OUTPUT=path)
    assert path.read_bytes() == before
