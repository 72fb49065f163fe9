"""What browsers do each in their own way, in Chromium and in Firefox: keys, copying, Back and print."""

import itertools
import re
import subprocess
import time

import numpy as np
import pandas
import pytest
import shapely
from browser import ChromiumWindow, chromium, firefox, needs_chromium, needs_firefox, pdf_text

import levelset_geo as lg

pytestmark = pytest.mark.slow
SITES = {"GSM01512": (11, 46), "GSM01438": (11.004, 46), "a far animal with a long name": (-4, 57)}
LISTED = "all('#groups li:not([hidden]) button .name').map((name) => name.textContent)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two neighbours in Italy and one animal in Scotland, for two seasons."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("pages")
    times = pandas.date_range("2024-01-01", periods=140, tz="UTC")
    fixes = pandas.concat(
        pandas.DataFrame(random.normal(place, 0.003, (140, 2)), columns=["lon", "lat"]).assign(
            id=name, time=times
        )
        for name, place in SITES.items()
    )
    ranges = lg.home_range(fixes, method="kde", by="season")
    ranges.explore(folder / "map.html", context=shapely.box(10.99, 45.99, 11, 46), population="all")
    ranges.report(folder / "report.html", compare="season")
    return folder


@pytest.fixture(
    scope="module",
    params=[pytest.param("chromium", marks=needs_chromium), pytest.param("firefox", marks=needs_firefox)],
)
def window(request, folder):
    if request.param == "firefox":
        with firefox(folder) as window:
            yield window
    else:
        with chromium() as browser:
            yield ChromiumWindow(browser)


def comes_true(window, expression):
    return any(window.run(expression) or time.sleep(0.1) for _ in range(100))


def test_a_heading_takes_enter_and_lets_other_keys_pass(window, folder):
    window.open(folder / "report.html")
    window.run("document.querySelector('#areas th').focus()")
    window.press("Tab")
    assert window.run("document.activeElement.cellIndex") == 1
    window.press("Enter")
    assert window.run("document.activeElement.ariaSort") == "ascending"


@pytest.mark.parametrize("width", [600, 1200])
def test_a_copied_table_pastes_as_its_rows_and_columns(window, folder, width):
    window.open(folder / "report.html", width)
    window.run("void document.body.append(element('textarea', { id: 'pasted' }))")
    window.run("document.querySelector('#areas th').focus()")
    window.run("getSelection().selectAllChildren(document.querySelector('#areas table'))")
    window.press("Control+c")
    window.click("#pasted")
    window.press("Control+v")
    pasted = [
        list(map(str.strip, line.split("\t")))
        for line in window.run("byId('pasted').value").strip().split("\n")
    ]
    cells = "all('#areas table')[0].rows"
    cells = f"[...{cells}].map((row) => [...row.cells].map((cell) => cell.textContent))"
    assert len(pasted) == 13 and pasted == window.run(cells)


def test_after_back_the_controls_agree_with_the_map(window, folder):
    window.open(folder / "map.html")
    window.click("#groups input")
    window.click(".level")
    window.run("byId('from').value = '2024-03-01', refresh()")
    window.open(folder / "report.html")
    window.back()
    ticked = "byId('drawn').textContent.startsWith(all('#groups input:checked').length + ' of 6')"
    dated = "byId('drawn').textContent.includes('2024-03-01') === (byId('from').value !== '')"
    assert comes_true(
        window, f"{ticked} && {dated} && levels[0].checked === map.hasLayer(groups[1].outlines[0].layer)"
    )


@pytest.mark.parametrize("text", ["winter GSM01512", "GSM01512 winter", "win 1512"])
def test_the_search_takes_words_in_any_order(window, folder, text):
    window.open(folder / "report.html")
    window.type("#find", text)
    assert window.run(LISTED) == ["GSM01512 winter"]
    assert window.run("all('#areas tbody tr:not([hidden])').length") == 2


def test_a_wide_table_prints_whole_and_large_enough_to_read(window, folder, tmp_path):
    window.open(folder / "report.html")
    window.print_to(tmp_path / "report.pdf")
    assert re.search("HR of A.*Hellinger", pdf_text(tmp_path / "report.pdf"), re.DOTALL)
    boxes = subprocess.run(
        ["pdftotext", "-bbox", tmp_path / "report.pdf", "-"], capture_output=True, text=True
    ).stdout
    heights = [float(b) - float(a) for a, b in re.findall(r'yMin="(\S+)" \S+ yMax="(\S+)">UDOI<', boxes)]
    assert heights and min(heights) > 8
    assert comes_true(window, "all('table.part').length === 0")


def test_each_part_of_a_wide_table_says_whose_row_it_is(window, folder):
    window.open(folder / "report.html")
    window.run("dispatchEvent(new Event('beforeprint'))")
    heads = window.run("all('#compare .part').map((part) => all('th', part).map((th) => th.textContent))")
    assert [own[:2] for own in heads] == [["Class", "Level (%)"]] * 2


def test_the_map_has_its_layers_sites_and_names_and_tells_seasons_apart(window, folder):
    window.open(folder / "map.html")
    layers = ["Coasts and borders", "Layer 1", "Population ranges", "Corridors and shared areas"]
    assert window.run("all('#layers label').map((label) => label.textContent)") == layers
    assert window.run("all('#layers input').map((tick) => tick.checked)") == [True, True, False, False]
    assert window.run("all('.label').map((label) => label.textContent)") == ["Site 1", "Site 2"]
    assert "GSHHG" in window.run("byId('credit').textContent")

    window.click("path.site:last-of-type")
    assert comes_true(window, "Math.abs(map.getCenter().lng - 11) < 0.1 && map.getZoom() > 12")
    sides = "['left', 'top', 'right', 'bottom'].map((side) => each.getBoundingClientRect()[side])"
    canvas, *names = (
        shapely.box(*box) for box in window.run(f"all('#canvas, .label span').map((each) => {sides})")
    )
    assert len(names) > 1 and all(canvas.contains(name) for name in names)
    assert not any(a.buffer(-1).intersects(b) for a, b in itertools.combinations(names, 2))

    colours = (
        "new Set(shown().map((group) => group.outlines[0].layer.getElement().getAttribute('stroke'))).size"
    )
    assert window.run(colours) == 3
    window.type("#find", "GSM01512")
    assert window.run(colours) == 2 == len(window.run(LISTED))
