import re
import subprocess
import sys
from dataclasses import replace

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import parsed

import levelset_geo as lg
from levelset_geo.methods import METHODS
from levelset_geo.output.labels import format_significant
from levelset_geo.output.markup import tag, to_html
from levelset_geo.output.report import report_html, tables
from levelset_geo.references import WORTON, Statement
from levelset_geo.study.analyses import ANALYSES, Analysis


def page_of(ranges, fixes=True, **analyses):
    return parsed(report_html(ranges.study, analyses, fixes=fixes)).find("body")


def words(page, path):
    return "".join(page.find(path).itertext())


def cells(page, section):
    table = page.find(f".//section[@id='{section}']//table")
    return [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]


def methods(page):
    return words(page, ".//section[@id='methods']")


def corners(path):
    return np.cumsum(np.array(re.findall(r"-?\d+", path.get("d")), float).reshape(-1, 2), axis=0)


@pytest.fixture(scope="module")
def ranges(fixes):
    return lg.home_range(fixes, method="mcp", validate=True, intervals=True)


@pytest.fixture(scope="module")
def page(ranges):
    return page_of(ranges)


def test_the_table_of_areas_gives_the_results(ranges, page):
    head, *rows = cells(page, "areas")
    assert head[:5] == ["Animal", "Level", "Area (km²)", "95% interval", "Verdict"]
    assert [row[:2] for row in rows] == [
        [name, level] for name in ("Alva", "Birk") for level in ("50%", "95%")
    ]
    shown = [[float(each) for cell in row[2:4] + row[-2:] for each in cell.split(" to ")] for row in rows]
    expected = ranges.summary[["area_km2", "low_km2", "high_km2", "coverage", "heldout"]].to_numpy()
    assert np.array(shown) == pytest.approx(expected, rel=0.005)


def test_each_pair_shows_once_with_both_directions(ranges, page):
    head, _, widest = cells(page, "overlap")
    shown, table = dict(zip(head, widest, strict=True)), ranges.overlap().query("level == 95").set_index("id")
    for side, animal in (("A", "Alva"), ("B", "Birk")):
        for index in ("hr", "phr"):
            assert shown[f"{index.upper()} of {side}"] == f"{table.loc[animal, index]:.2f}"
    assert "overlap" not in methods(page)  # nobody asked for it
    asked = parsed(report_html(ranges.study, {"overlap": ANALYSES["overlap"].rows(ranges.study)}))
    assert "Fieberg and Kochanny 2005" in methods(asked)


def test_a_long_table_of_overlap_says_that_it_is_cut(fixes, monkeypatch):
    monkeypatch.setattr(tables, "MOST_PAIRS", 3)
    seasonal = lg.home_range(fixes, 95, method="mcp", by="season")
    page = page_of(seasonal)
    best = seasonal.overlap().query("id != other_id")["ba"].nlargest(6)[::2]
    assert [row[-3] for row in cells(page, "overlap")[1:]] == [f"{ba:.2f}" for ba in best]
    assert "of the 16 compared" in words(page, "main") and "the first 3" in words(page, "main")


def test_the_pictures_are_to_scale(ranges, page):
    small_map, _, growth = page.find(".//article").iter("svg")
    bar = float(re.search(r"h([\d.]+)", small_map.find("path").get("d"))[1])
    km_per_unit = float(small_map.find("text").text.removesuffix(" km")) / bar / 4
    outline = shapely.Polygon(corners(small_map.find("g/path")) * km_per_unit)
    assert outline.area == pytest.approx(ranges.summary["area_km2"][1], rel=0.02)

    ticks = [(float(text.get("y")) - 3, float(text.text)) for text in growth.findall("*[@text-anchor='end']")]
    heights = corners(growth.findall("path[@class='curve']")[1])[:, 1]
    expected = ranges.area_curve().query("id == 'Alva' and level == 95")["area_km2"].to_numpy()
    assert np.polyval(np.polyfit(*np.transpose(ticks), 1), heights) == pytest.approx(expected, abs=0.25)


def test_the_page_says_which_question_the_ranges_answer(fixes, page):
    assert "where was the animal" in words(page, "header") and "predictive" not in methods(page)
    future = page_of(lg.home_range(fixes))
    assert "long-run estimator" in methods(future) and "bootstrap" not in methods(future)
    assert "where will the animal be" in words(future, "header")
    assert "The ranges are predictive" in methods(future)


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        (
            {"predictive": False},
            ["local-likelihood estimator with hull edges", "Aaron 2021", "chosen on held-out"],
        ),
        (
            {"smoothing": 4},
            ["local-likelihood estimator with hull edges", "We set the smoothing parameter to 4."],
        ),
        ({"radius": 600}, ["(Aaron 2021) with a fixed radius", "We set the radius to 600 m."]),
        (
            {"method": "locoh", "a": 9000},
            ["a-LoCoH; Getz and Wilmers 2004; Getz et al. 2007", "parameter a to 9,000 m"],
        ),
        ({"method": "locoh", "s": 0.01}, ["T-LoCoH; Lyons et al. 2013", "Movement Ecology", "square root"]),
        ({"method": "histogram"}, ["Singh et al. 2007", "vernier", "own local penalty", "side of a cell"]),
        (
            {"method": "kde"},
            ["Worton 1989", "plug-in rule (Wand and Jones 1994)", "Computational Statistics"],
        ),
        ({"method": "kde", "bandwidth": "href"}, ["reference rule"]),
    ],
)
def test_the_methods_name_the_form_that_was_used(fixes, options, phrases):
    ranges = lg.home_range(fixes[fixes["id"] == "Birk"].iloc[::3], **options)
    text = methods(page_of(ranges))
    cited = [reference.full for reference in ranges.estimates["Birk"].statement().references]
    assert METHODS[options.get("method", "lch")].references[-1].full in cited
    for phrase in [*phrases, *cited, f"levelset-geo {lg.__version__}", "own projected coordinate system"]:
        assert phrase in text
    assert "overlap" not in text


def test_skipped_groups_and_rows_are_accounted_for(fixes):
    few = fixes.drop(fixes.index[fixes["id"] == "Birk"][25:]).to_crs(4326)
    with pytest.warns(UserWarning, match="skipped"):
        ranges = lg.home_range(few, method="mcp", seasons="cold=Jan..Feb", min_fixes=30)
    page = page_of(ranges)
    assert "1 group gave no range" in words(page, "header") and "Too few fixes: 25" in words(page, "main")
    head, *_, totals = cells(page, "rows")
    assert head[1:] == ["Read", "No period", "Group skipped", "Used"]
    read, *outcomes = map(int, totals[1:])
    assert read == len(few) == sum(outcomes)
    for phrase in (
        "season (cold: 1 January to 29 February), pooling all years, with dates in UTC",
        "at least 30 fixes",
        "Lambert azimuthal equal-area",
        "2024-01-01 to 2024-02-29",
    ):
        assert phrase in methods(page)


def test_a_large_study_gets_the_area_curves_of_convex_polygons(fixes, page):
    monthly = page_of(lg.home_range(fixes, method="mcp", by="month"))
    for tree, groups, title in ((page, 2, "Area so far"), (monthly, 24, "Convex polygon so far")):
        assert tree.find(".//svg[3]").get("aria-label").startswith(title)
        curves = tree.findall(".//svg[3]/path[@class='curve']")
        assert len(curves) == 2 * groups
        assert {len(corners(curve)) for curve in curves} <= {9, 10}  # a tenth of a month may be too few fixes


def test_fixes_without_times_place_or_levels_still_give_a_report():
    xy = np.random.default_rng(0).normal(0, 100, (200, 2))
    page = page_of(lg.home_range(xy, crs="local", method="kde", thresholds=[1e-6, 1]))
    assert [section.get("id") for section in page.iter("section")] == [
        *("map", "areas", "diagnostics", "rows", "methods")
    ]
    assert "level sets" in methods(page) and "could not be checked" in methods(page)
    assert "nan" not in re.findall(r"\w+", words(page, "main"))


def test_habitat_is_shown_when_given(ranges, fixes, tmp_path):
    halves = [shapely.box(x, 6_600_000, x + 50_000, 6_700_000) for x in (450_000, 500_000)]
    layer = geopandas.GeoDataFrame({"cover": ["<i>bog", "pine"]}, geometry=halves, crs=fixes.crs)
    table = ranges.habitat(layer, column="cover")
    rows = cells(page_of(ranges, habitat=table.to_dict("records")), "habitat")[1:]
    assert [(row[2], row[5]) for row in rows] == [
        (c, format_significant(u)) for c, u in table[["class", "use_pct"]].values
    ]
    path = ranges.report(tmp_path / "report.html", habitat=layer, habitat_column="cover")
    assert "&lt;i&gt;bog" in path.read_text("utf-8")


def test_the_page_is_the_same_each_time(ranges):
    assert report_html(ranges.study, {}) == report_html(ranges.study, {})


def test_any_analysis_gets_a_section_a_figure_and_a_sentence(ranges, monkeypatch):
    columns = {"id": str, "far_km": float, "far_low": float, "far_high": float, "lon": float}
    said = Statement(f"We measured trips ({WORTON}).", (WORTON,))
    entry = Analysis("outings", "Outings", "How far.", "", columns, statement=said, private=("lon",))
    monkeypatch.setitem(
        ANALYSES, "outings", replace(entry, figure="figures.draw_outings", empty="None left.")
    )
    monkeypatch.setattr(
        "levelset_geo.output.plots.figures.draw_outings",
        lambda figure, rows: figure.add_subplot(),
        raising=False,
    )
    page = page_of(ranges, outings=[{"id": "Alva", "far_km": 2, "far_low": 1, "far_high": 4, "lon": 15.1}])
    assert cells(page, "outings") == [["Animal", "Far km", "95% interval"], ["Alva", "2.00", "1.00 to 4.00"]]
    assert page.find(".//section[@id='outings']/img").get("src").startswith("data:image/png")
    assert said.text in methods(page) and WORTON.full in methods(page)
    assert "None left." in words(page_of(ranges, outings=[]), ".//section[@id='outings']")


def test_rows_of_single_fixes_are_summed_up(fixes):
    ranges = lg.home_range(fixes.iloc[::4], method="locoh", k=10)
    visits = ranges.visits(12)
    _, *rows = cells(page_of(ranges, visits=visits.to_dict("records")), "visits")
    assert {row[0]: float(row[1]) for row in rows} == visits.groupby("id")["visits"].median().to_dict()


def test_a_blank_interval_and_an_empty_table_of_candidates_give_their_reasons(fixes):
    few = fixes.drop(fixes.index[fixes["id"] == "Birk"][12:])
    ranges = lg.home_range(few, method="mcp", intervals=True)
    (reason,) = [note for note in ranges.study.ranges[1].remarks if note.kind == "blank"][-1:]
    page = page_of(ranges, candidates=[])
    assert cells(page, "areas")[-1][3] == "\N{EN DASH}" and str(reason) in words(
        page, ".//section[@id='areas']"
    )
    assert "No parameter was chosen among candidates" in words(page, "main")


def test_doubtful_ranges_are_listed_together(fixes):
    leaving = fixes.copy()
    moved = (fixes["id"] == "Birk") & (fixes["time"].dt.month > 6)
    leaving.loc[moved, "geometry"] = fixes[moved].translate(20_000, 0)
    page = page_of(lg.home_range(leaving, method="mcp"))
    assert [row[:2] for row in cells(page, "diagnostics")[1:]] == [["Birk", "migrating or dispersing"]]
    assert "1 of 2 outlines may not be a home range" in words(page, "header")


def test_a_study_of_predictive_and_observed_ranges_says_which_is_which_and_why(fixes):
    untimed = fixes.assign(time=fixes["time"].where(fixes["id"] == "Alva")).iloc[::3]
    page = page_of(lg.home_range(untimed, 95))
    head, alva, birk = cells(page, "areas")
    assert (alva[head.index("Range")], birk[head.index("Range")]) == ("predictive", "observed")
    assert " to " in alva[3] and birk[3] == "\N{EN DASH}"
    assert "The intervals of observed ranges are blank" in words(page, "header")


def test_methods_has_no_raw_labels(fixes):
    repeated = fixes.iloc[[*range(len(fixes)), 0, 1]]
    text = words(page_of(lg.home_range(repeated, method="mcp")), ".//p[@id='paragraph']")
    assert f"Of {len(repeated):,} records, we excluded 2 that duplicated another." in text
    assert not re.search(r"\w: \d|_|=", text)


@settings(derandomize=True)
@given(st.text("<>&\"'/ab=$ "))
def test_text_stays_text(text):
    element = parsed(to_html(tag("p", text, title=text)))
    assert (element.text or "", element.get("title"), len(element)) == (text, text, 0)


def test_the_report_needs_only_what_qgis_has():
    absent = ("geopandas", "pyproj", "rasterio", "jinja2")
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import levelset_geo.output.report"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_report_of_a_large_study_fits_no_range_again(fixes, monkeypatch):
    ranges = lg.home_range(fixes.iloc[::4])
    assert set(ranges.isopleths["range"]) == {"predictive"}
    monkeypatch.setattr("levelset_geo.output.report.LARGE_GROUPS", 1)
    monkeypatch.setattr(
        "levelset_geo.core.estimators.lch.fit", lambda *_, **__: pytest.fail("It was fitted again.")
    )
    assert "Convex polygon so far" in report_html(ranges.study, {})
