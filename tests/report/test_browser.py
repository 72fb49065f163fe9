"""The map and the report, used in a real browser."""

import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas
import pytest
from browser import PHONE, chromium, needs_chromium, opened, pdf_text
from matplotlib.image import imread

import levelset_geo as lg

pytestmark = [needs_chromium, pytest.mark.slow]
START = pandas.Timestamp("2024-01-01", tz="UTC")
ODD = "</script><b>=1+1\"'"
FAR = (10.9, 50.5)


def table_of(names):
    """A round range for each, side by side. The last is tracked too briefly, and the first has a far fix."""
    random, tables = np.random.default_rng(0), []
    for at, name in enumerate(names):
        steps = random.normal(0, 0.002 + 0.0001 * at, (120, 2))
        lon, lat = ((np.cumsum(steps / 4, axis=0) if name == names[-1] else steps) + (10 + 0.03 * at, 50)).T
        times = START + pandas.to_timedelta(np.arange(120), "D")
        tables.append(pandas.DataFrame({"id": name, "time": times, "lon": lon, "lat": lat}))
    tables[0].loc[60, ["lon", "lat"]] = FAR
    return pandas.concat(tables)


@pytest.fixture(scope="module")
def ranges():
    return lg.home_range(table_of([*map(str, range(1, 21)), ODD, "Wanderer"]), method="mcp")


@pytest.fixture(scope="module")
def folder(ranges, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    ranges.explore(folder / "map.html")
    ranges.report(folder / "report.html")
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser, folder):
    """Every page must run without an error, and ask for nothing."""
    pages = []

    def open_page(name, **options):
        pages.append(opened(browser, folder / name, **options))
        return pages[-1]

    yield open_page
    for page in pages:
        page.close()
        assert page.complaints == []


def listed(page):
    return page.locator("#groups button .name:visible").all_inner_texts()


def on_screen(page, place):
    """Where a Leaflet position, given as a script, is in the window."""
    box, point = page.locator("#canvas").bounding_box(), page.evaluate(f"map.latLngToContainerPoint({place})")
    return box["x"] + point["x"], box["y"] + point["y"]


def column(page, at):
    return page.locator(f"#areas tbody tr:visible td:nth-child({at})").all_inner_texts()


def test_a_far_fix_is_seen_from_afar_and_tells_its_animal_time_and_position(open_page, tmp_path):
    page = open_page("map.html")
    page.click("#to-fixes")
    page.screenshot(path=tmp_path / "map.png")
    x, y = on_screen(page, [FAR[1], FAR[0]])
    assert imread(tmp_path / "map.png")[int(y) - 4 : int(y) + 4, int(x) - 4 : int(x) + 4, :3].min() < 0.5
    page.mouse.click(x, y)
    assert page.inner_text(".leaflet-popup-content").split("\n") == [
        *("Fix of 1", "2024-03-01 00:00:00 UTC", "Latitude 50.50000, longitude 10.90000")
    ]


def test_a_fix_in_the_report_tells_its_date_and_no_position(open_page):
    page = open_page("report.html")
    page.click("#groups button >> nth=1")
    page.locator("#canvas").scroll_into_view_if_needed()
    page.mouse.click(*on_screen(page, "map.panTo(groups[1].places[3], {animate: false}).getCenter()"))
    assert page.inner_text(".leaflet-popup-content p") == "Fix of 2\n2024-01-04 (UTC)"
    assert "It withholds 1 far" in page.inner_text("#drawn")


def test_dates_narrow_the_fixes(open_page):
    page = open_page("map.html")
    assert "2,640 of their 2,640 fixes" in page.inner_text("#drawn")
    page.fill("#from", "2024-01-11")
    page.fill("#to", "2024-01-20")
    assert "220 of their 2,640 fixes: those from 2024-01-11 to 2024-01-20" in page.inner_text("#drawn")


def test_a_map_that_holds_a_sample_of_the_fixes_says_so_and_keeps_the_far_ones(
    ranges, folder, open_page, monkeypatch
):
    monkeypatch.setattr("levelset_geo.output.interactive.MOST_DOTS", 400)
    ranges.explore(folder / "thinned.html")
    page = open_page("thinned.html")
    assert re.search(r"1,\d+ of their 2,640 fixes. The page holds an even sample", page.inner_text("#drawn"))
    assert page.evaluate("Math.max(...groups[0].places.map((place) => place.lat))") == pytest.approx(FAR[1])


def test_the_list_follows_the_levels_the_ticks_and_the_keyboard(open_page, ranges):
    page = open_page("map.html")
    page.uncheck(".level >> nth=1")
    page.focus("#groups button >> nth=1")
    page.keyboard.press("Enter")
    _, area, why = page.inner_text("#groups [aria-current]").split("\n")
    assert area == f"50%: {ranges.summary['area_km2'][2]:.3g} km²" and "resident" in why

    before = page.evaluate("map.getCenter().lng")
    page.focus("#canvas")
    page.keyboard.press("ArrowRight")
    page.wait_for_function(f"() => map.getCenter().lng > {before}")

    page.uncheck("#groups input >> nth=0")
    assert page.evaluate("byId('all').indeterminate") and "21 of 22 ranges" in page.inner_text("#drawn")
    page.click("#all")
    assert page.locator("#groups input:checked").count() == 22


def test_the_chosen_range_lies_on_top_and_the_others_fade_until_it_is_let_go(open_page):
    page = open_page("map.html")
    opacities = (
        "all('path.leaflet-interactive[fill-rule]').map((path) => +path.getAttribute('stroke-opacity'))"
    )
    page.click("#groups button >> nth=1")
    assert page.evaluate(opacities) == [0.3] * 42 + [1, 1]
    page.uncheck("#groups input >> nth=1")
    assert set(page.evaluate(opacities)) == {1} and page.locator("[aria-current]").count() == 0


@pytest.mark.parametrize("name", ["map.html", "report.html"])
def test_the_search_takes_a_whole_name_and_names_stay_text(open_page, name):
    page = open_page(name)
    assert page.locator("b").count() == 0
    for text, found in (("5", ["5"]), ("5, 12", ["5", "12"]), ("wand", ["Wanderer"]), (ODD, [ODD])):
        page.fill("#find", text)
        assert listed(page) == found
    page.fill("#find", "")
    page.select_option("#verdict", "in doubt")
    assert listed(page) == ["Wanderer"] and "1 of 22 ranges" in page.inner_text("#filtered")
    if name == "report.html":
        assert column(page, 1) == ["Wanderer"] * 2 and page.locator("article:visible").count() == 1


def test_the_search_finds_what_the_table_of_animals_says(folder, open_page):
    animals = pandas.DataFrame({"id": [1, 2, 3], "sex": ["female", "male", "Male"], "age": [2, 7, 1]})
    lg.home_range(table_of(["1", "2", "3"]), method="mcp", animals=animals).explore(folder / "animals.html")
    page = open_page("animals.html")
    assert page.get_attribute("#find", "placeholder") == "Animal or sex"
    for text, found in (("male", ["2", "3"]), ("fem", ["1"]), ("2", ["2"]), ("age=2", ["1"])):
        page.fill("#find", text)
        assert listed(page) == found


def test_the_table_of_areas_sorts_and_pastes(open_page, ranges):
    page = open_page("report.html")
    pasted = page.evaluate(
        "() => { getSelection().selectAllChildren(document.querySelector('#areas table'));"
        " return getSelection().toString() }"
    )
    head, *rows = [line.split("\t") for line in pasted.strip().split("\n")]
    table = pandas.DataFrame(rows, columns=head)
    assert list(table["Animal"]) == list(ranges.summary["id"])
    assert list(map(float, table["Area (km²)"])) == pytest.approx(list(ranges.summary["area_km2"]), rel=0.005)
    page.click("#areas th >> text=Area")
    page.keyboard.press("Enter")
    assert list(map(float, column(page, 3))) == sorted(map(float, table["Area (km²)"]), reverse=True)
    assert page.inner_text("#areas .by") == "Ordered by “Area (km²)”, descending."


def test_a_phone_shows_areas_and_zooms_with_a_pinch(open_page):
    report = open_page("report.html", **PHONE)
    cell = report.locator("#areas tbody td >> nth=2").bounding_box()
    assert cell["x"] + cell["width"] <= 390 == report.evaluate("document.documentElement.scrollWidth")

    why = report.locator(".reasons td.long-text >> nth=0").bounding_box()
    assert why["x"] + why["width"] <= 390

    page = open_page("map.html", **PHONE)
    before, (x, y) = page.evaluate("map.getZoom()"), on_screen(page, "map.getCenter()")
    touch = page.context.new_cdp_session(page)
    for kind, gap in (("touchStart", 20), ("touchMove", 40), ("touchMove", 80), ("touchEnd", 0)):
        points = [{"x": x + side * gap, "y": y} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"() => map.getZoom() > {before + 1}")


def longest_run(mask):
    edges = np.diff(np.pad(mask, ((0, 0), (1, 1))).astype(int)).ravel()
    return (np.flatnonzero(edges < 0) - np.flatnonzero(edges > 0)).max()


@pytest.mark.parametrize("width", [400, 700, 1600])
def test_a_printed_map_agrees_with_its_scale_bar(browser, tmp_path, width):
    square = np.random.default_rng(0).choice([0, 4000], (40, 2))
    lg.home_range(square, 100, crs="local", method="mcp").report(tmp_path / "report.html", fixes=False)
    page = opened(browser, tmp_path / "report.html", viewport={"width": width, "height": 800})
    paint = "#canvas path { fill: #f00; fill-opacity: 1 } .leaflet-control-scale-line { background: #0f0 }"
    page.add_style_tag(content=paint)
    page.pdf(path=tmp_path / "report.pdf", format="A4", page_ranges="1")
    page.close()
    subprocess.run(
        ["pdftoppm", "-r", "150", "-png", "-singlefile", "report.pdf", "page"], cwd=tmp_path, check=True
    )
    image = imread(tmp_path / "page.png")[..., :3]
    red, green = (np.abs(image - colour).max(axis=2) < 0.1 for colour in ((1, 0, 0), (0, 1, 0)))
    bar, unit = re.search(r"^\s*(\d+) (k?m)$", pdf_text(tmp_path / "report.pdf"), re.MULTILINE).groups()
    metres = float(bar) * (1000 if unit == "km" else 1) / (longest_run(green) + 6)  # its two ends
    assert metres * np.array([longest_run(red), longest_run(red.T)]) == pytest.approx(4000, rel=0.04)


def test_a_print_has_the_whole_key_no_buttons_and_says_when_it_is_filtered(open_page, tmp_path):
    page = open_page("report.html")
    page.pdf(path=tmp_path / "whole.pdf", page_ranges="1-2")
    text = pdf_text(tmp_path / "whole.pdf")
    assert len(re.findall(r"95%: ", text.split("Areas\n")[0])) == 22
    assert not re.search("Zoom to|All listed|Any verdict|Click a|Filtered", text)
    page.fill("#find", "5")
    page.pdf(path=tmp_path / "part.pdf")
    text = pdf_text(tmp_path / "part.pdf")
    assert "1 of 22 ranges are shown" in text and "Filtered: 2 of 44 are shown" in text


def test_a_notebook_shows_the_map_in_a_frame(ranges, folder, open_page):
    (folder / "cell.html").write_text(f'<meta charset="utf-8">{ranges.explore()._repr_html_()}', "utf-8")
    assert open_page("cell.html").frames[1].locator("path.leaflet-interactive").count() >= 44


@pytest.mark.parametrize(("lon", "lat"), [(180, -17), (0, 89.99)])
def test_a_map_holds_together_across_180_degrees_and_at_a_pole(folder, open_page, lon, lat):
    lonlat = np.random.default_rng(0).uniform(-1, 1, (50, 2)) * (0.01 if lon else 180, 0.005) + (lon, lat)
    lonlat[:, 0] = (lonlat[:, 0] + 180) % 360 - 180
    lg.home_range(lonlat, crs=4326, method="mcp").explore(folder / f"{lon}.html")
    page = open_page(f"{lon}.html")
    assert re.fullmatch(r"\d00 m", page.inner_text(".leaflet-control-scale-line"))
    page.click("#to-fixes")
    page.mouse.click(*on_screen(page, "groups[0].places[0]"))
    told = np.array(re.findall(r"itude (-?[\d.]+)", page.inner_text(".leaflet-popup-content")), float)
    assert np.abs(lonlat - told[::-1]).max(axis=1).min() < 2e-5


def test_only_a_basemap_is_ever_requested(browser, ranges, folder):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in ("map", "report"):
            text = (folder / f"{name}.html").read_text("utf-8") + f'<img src="{address}/{name}">'
            (folder / "asking.html").write_text(text, "utf-8")
            assert "Content Security Policy" in str(opened(browser, folder / "asking.html").complaints)
        assert requests == []
        ranges.explore(folder / "tiled.html", basemap=address + "/{z}/{x}/{y}.png")
        opened(browser, folder / "tiled.html")
        server.shutdown()
    zoom, x, _ = map(int, re.findall(r"\d+", requests[0]))
    assert 360 * x / 2**zoom - 180 == pytest.approx(10.3, abs=0.7)
    with pytest.raises(lg.InputError, match="address of map tiles"):
        ranges.explore(basemap="nowhere")
