"""The report holds nothing from which a fix can be located on the Earth."""

import re

import numpy as np
import pandas
import pyproj
import pytest
import shapely
from pages import map_data, parsed
from scipy.spatial import KDTree

import levelset_geo as lg
from levelset_geo.output.report import report_html
from levelset_geo.study.analyses import ANALYSES
from levelset_geo.study.grouping.periods import sun_elevation

NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"


def whole_report(ranges, **options):
    """With every analysis that needs no option."""
    rows = {}
    for name, analysis in ANALYSES.items():
        try:
            rows[name] = analysis.rows(ranges.study)
        except lg.InputError:
            continue
    return report_html(ranges.study, rows, **options)


def own_text(page):
    """All but the styles and the code, which are the same in every report."""
    return re.sub(r"<style>.*?</style>|<script>.*?</script>", "", page, flags=re.DOTALL)


def moved_to(fixes, lon, lat, *, stretch=1):
    """The same tracks on other ground, in degrees."""
    xy = stretch * (shapely.get_coordinates(fixes.geometry) - (500_000, 6_650_000))
    there = pyproj.Proj(proj="laea", lon_0=lon, lat_0=lat, ellps="WGS84")(*xy.T, inverse=True)
    return pandas.DataFrame({"id": fixes["id"], "time": fixes["time"], "lon": there[0], "lat": there[1]})


def positions(group):
    return np.cumsum(np.reshape(group["fixes"]["steps"], (-1, 2)), axis=0) * group["step"]


@pytest.mark.parametrize("crs", [4326, 32721, "local"])
def test_no_number_is_a_coordinate(fixes, crs):
    table = moved_to(fixes, -57.4321, -17.6789)
    lonlat = table[["lon", "lat"]].to_numpy()
    forms = {code: np.transpose(pyproj.Proj(code)(*lonlat.T)) for code in ("EPSG:32721", "EPSG:3857")}
    xy = lonlat if crs == 4326 else forms["EPSG:32721"]
    ranges = lg.home_range(xy, id=table["id"], time=table["time"], crs=crs, method="mcp")
    page = own_text(whole_report(ranges))
    data = map_data(page)
    numbers = np.array(re.findall(NUMBER, re.sub(r"(?<=\d),(?=\d{3}\b)(?![^<>]*])", "", page)), float)
    sums = [positions(group).ravel() for group in data["groups"]]
    for values in (numbers, *sums):
        for coordinates in (*lonlat.T, *np.hstack(list(forms.values())).T):
            assert not ((values >= coordinates.min()) & (values <= coordinates.max())).any()
    assert not data["inDegrees"] and not any(group["fixes"]["degrees"] for group in data["groups"])


def test_the_same_tracks_anywhere_on_the_earth_give_the_same_numbers(fixes):
    here, there = (
        own_text(whole_report(lg.home_range(moved_to(fixes, *place), method="mcp")))
        for place in ((-57.43, -17.68), (140.25, 62.5))
    )
    for one, other in zip(*(map_data(page)["groups"] for page in (here, there)), strict=True):
        assert KDTree(positions(one)).query(positions(other))[0].max() < 15  # metres, in kilometres
    one, other = (
        np.array(
            [each for cell in parsed(page).iter("td") for each in re.findall(NUMBER, cell.text or "")], float
        )
        for page in (here, there)
    )
    assert one == pytest.approx(other, rel=0.02, abs=0.011)


def test_a_known_place_far_away_does_not_lead_to_the_rest(fixes):
    """A collar's first fixes are from its maker's workshop: a few lie outside the range, many within."""
    home = moved_to(fixes, 11.0, 46.0)
    for count, is_outlined in ((5, False), (150, True)):
        workshop = moved_to(fixes.head(count), 13.5, 52.4, stretch=0.1)
        workshop["time"] -= pandas.Timedelta(days=300)
        ranges = lg.home_range(pandas.concat([workshop, home]), method="locoh", k=12)
        data = map_data(report_html(ranges.study, {}))
        alva = data["groups"][0]
        assert (alva["fixes"]["withheld"], len(data["frames"])) == ((0, 2) if is_outlined else (count, 0))
        assert np.ptp(positions(alva), axis=0).max() < 30_000  # they are 730 km apart


def test_no_text_quotes_a_position_or_a_path(fixes, tmp_path):
    table = moved_to(fixes, -57.4321, -17.6789).astype({"lat": object})
    table.loc[3, "lat"] = "17.6812 south-ish"
    table.to_csv(tmp_path / "fixes.csv", index=False)
    ranges = lg.home_range(tmp_path / "fixes.csv", method="mcp")
    page = report_html(ranges.study, {})
    assert "17.6812" in " ".join(ranges.notes) and "cannot be read" in page
    assert "17.6812" not in page and tmp_path.name not in page and "fixes.csv" in page


def test_a_failure_and_a_custom_crs_quote_no_position(fixes, monkeypatch):
    from levelset_geo.core.estimators.mcp import fit

    def failing(sample, **params):
        if sample.xy[:, 0].mean() == means.max():
            raise shapely.errors.GEOSException("TopologyException: side location conflict at 512345.6 7")
        return fit(sample, **params)

    own = pyproj.CRS("+proj=laea +lon_0=15.0123 +lat_0=59.9876").to_json_dict() | {"name": "Den at 59.9876"}
    local = fixes.to_crs(pyproj.CRS.from_json_dict(own))
    means = np.array(
        [each.sample.xy[:, 0].mean() for each in lg.home_range(local, method="mcp").estimates.values()]
    )
    monkeypatch.setattr("levelset_geo.core.estimators.mcp.fit", failing)
    with pytest.warns(UserWarning, match="GEOSException"):
        page = report_html(lg.home_range(local, method="mcp").study, {})
    assert "GEOSException" in page and not re.search("512345|59.98|15.012", own_text(page))


def test_without_fixes_no_page_holds_any(fixes):
    ranges = lg.home_range(fixes, method="kde")
    report = report_html(ranges.study, {}, fixes=False)
    for page in (report, ranges.explore(fixes=False).html):
        assert not any("fixes" in group for group in map_data(page)["groups"])
    assert not parsed(report).findall(".//path[@class='fixes']")
    assert parsed(report_html(ranges.study, {})).findall(".//path[@class='fixes']")


def test_a_colony_is_not_given_away_by_its_trips():
    birds = lg.example_fixes(study="colony").to_crs(4326)
    birds = birds[birds["id"].isin(["B1", "B2"])]
    nest = shapely.get_coordinates(birds.geometry)[0].round(4)
    page = own_text(whole_report(lg.home_range(birds, method="mcp", central_place=tuple(nest))))
    numbers = np.array(re.findall(r"-?\d+\.\d{3,}", page), float)
    assert not re.search(r"\d\d:\d\d", page)  # when they set out
    assert 'id="trips"' in page and not np.isclose(numbers[:, None], nest, rtol=0, atol=0.01).any()


def pacing(lat, minutes=5):
    """Ten days in June of an animal that goes round and round one polygon, with the sun's height."""
    times = np.datetime64("2024-06-01") + np.arange(0, 14_400, minutes) * np.timedelta64(1, "m")
    turns = 2 * np.pi * (np.arange(len(times)) % 7) / 7
    plane = pyproj.Proj(proj="laea", lon_0=20, lat_0=lat, ellps="WGS84")
    lon, lat = plane(900 * np.cos(turns), 700 * np.sin(turns), inverse=True)
    sun = sun_elevation(times, np.column_stack([lon, lat]))
    return pandas.DataFrame({"id": "a", "time": times, "lon": lon, "lat": lat, "sun": sun, "light": sun > 0})


BY_THE_SUN = {
    "day and night": lambda fixes: (fixes, {"by": "daynight"}),
    "and months": lambda fixes: (fixes, {"by": "month,daynight"}),
    "a column": lambda fixes: (fixes, {"by": "light"}),
    "the nights skipped": lambda fixes: (fixes, {"by": "daynight", "min_fixes": len(fixes) // 2}),
    "only nights": lambda fixes: (fixes[fixes["sun"] < -6], {}),
    "only days, with misses": lambda fixes: (fixes[fixes["light"]].sample(frac=0.8, random_state=0), {}),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", BY_THE_SUN)
def test_nothing_changes_with_the_length_of_the_day(kind):
    """The outlines are the same at both latitudes, so any number that differs would tell them apart."""
    seen = []
    for lat in (35, 55):
        fixes, options = BY_THE_SUN[kind](pacing(lat))
        ranges = lg.home_range(fixes, 100, method="mcp", **options)
        for page in (whole_report(ranges), ranges.explore(fixes=False).html):
            groups = map_data(page)["groups"]
            assert not any({"fixes", "count", "message"} & group.keys() for group in groups)
            # Overlap is left aside: it rests on where the fixes lie, which does differ a little.
            aside = r'<section id="overlap".*?</section>|<script.*?</script>|<[^>]*>'
            words = re.sub(aside, " ", own_text(page), flags=re.DOTALL)
            assert "2024" not in words
            seen.append(set(re.findall(NUMBER, words.replace(",", ""))))
    assert seen[:2] == seen[2:]


def test_no_chosen_parameter_tells_the_number_of_fixes_by_day():
    ranges = lg.home_range(pacing(55, 30), by="daynight", method="kde", bandwidth="href")
    methods = parsed(whole_report(ranges)).find(".//p[@id='paragraph']").text
    assert "was [value] m" in methods and "We used [number] fixes" in methods


@pytest.mark.parametrize("hours", [range(24), range(0, 24, 4), range(9, 15)])
def test_a_schedule_that_follows_the_clock_keeps_its_full_report(hours):
    fixes = pacing(55, 60)
    page = report_html(lg.home_range(fixes[fixes["time"].dt.hour.isin(hours)], method="mcp").study, {})
    assert 'id="diagnostics"' in page and map_data(page)["groups"][0]["count"] == 10 * len(hours)


@pytest.mark.parametrize("only_by_day", [False, True])
def test_a_group_of_a_few_fixes_is_judged_by_its_animals_whole_track(only_by_day):
    fixes = pacing(55, 120)
    on_the_way = fixes["time"].dt.day > 8
    fixes = fixes.assign(part=np.where(on_the_way, "journey", "stay"))
    fixes = fixes[fixes["light"] | ~(on_the_way | only_by_day)]
    if only_by_day:
        fixes = fixes.assign(part=(fixes["time"].dt.day + 1) // 2)  # so that every group is small
    page = report_html(lg.home_range(fixes, method="mcp", by="part").study, {})
    assert ('id="diagnostics"' in page) != only_by_day


def test_neither_the_times_nor_the_order_of_fixes_tell_when_an_animal_wakes(fixes):
    one = fixes[fixes["id"] == "Alva"].iloc[:300]
    one = one.assign(time=pandas.date_range("2024-06-01", periods=len(one), freq="h", tz="UTC"))
    other = one.assign(time=one.groupby(one["time"].dt.date)["time"].transform(lambda day: day.array[::-1]))
    ranges = [lg.home_range(each, 100, method="mcp") for each in (one, other)]
    first, second = (map_data(report_html(each.study, {}))["groups"][0]["fixes"] for each in ranges)
    assert first == second and set(first["seconds"][1:]) == {0, 86_400}
    assert 3600 in map_data(ranges[0].explore().html)["groups"][0]["fixes"]["seconds"]


@pytest.mark.parametrize("decimals", [4, 5])
@pytest.mark.parametrize("method", ["locoh", "mcp"])
def test_the_lattice_of_rounded_degrees_does_not_tell_the_latitude(decimals, method):
    """Its width would show as a peak of 1 in the periodogram of the fixes, or of the corners of hulls."""
    lonlat = (np.random.default_rng(0).normal(0, 0.001, (1500, 2)) + np.array([11, 46])).round(decimals)
    ranges = lg.home_range(lonlat, (20, 35, 50, 65, 80, 95), crs=4326, method=method)
    width = pyproj.Geod(ellps="WGS84").inv(11, 46, 11 + 10**-decimals, 46)[2]

    def peak(x):
        return np.abs(np.exp(2j * np.pi * np.unique(x) / width).mean())

    (group,) = map_data(report_html(ranges.study, {}))["groups"]
    corners = np.hstack([np.cumsum(each["steps"][::2]) for each in group["outlines"]]) * group["step"]
    assert peak(ranges.study.ranges[0].estimate.sample.xy[:, 0]) > 0.95
    assert peak(positions(group)[:, 0]) < 0.1 and peak(corners) < 0.3


def test_no_time_zone_or_coordinate_system_is_named(fixes, tmp_path):
    xy = shapely.get_coordinates(fixes.geometry)
    times = pandas.date_range("2024-10-20", periods=len(xy), freq="h")  # with the hour that autumn repeats
    table = pandas.DataFrame({"id": "a", "time": times, "x": xy[:, 0], "y": xy[:, 1]})
    table.to_csv(tmp_path / "a.csv", index=False)
    ranges = lg.home_range(tmp_path / "a.csv", crs=32633, timezone="Europe/Oslo", by="month", method="mcp")
    assert not re.findall("Oslo|32633|UTM", own_text(report_html(ranges.study, {})))


def test_a_map_without_fixes_has_no_coordinates_unless_a_basemap_needs_them(fixes):
    here, there = (lg.home_range(moved_to(fixes, *place), method="mcp") for place in ((11, 46), (-57, -17)))
    one, other = (map_data(ranges.explore(fixes=False).html) for ranges in (here, there))
    assert one["isPrivate"] and not one["inDegrees"]
    for a, b in zip(one["groups"], other["groups"], strict=True):
        corners = [
            np.cumsum(np.reshape(each["outlines"][-1]["steps"], (-1, 2)), 0) * each["step"] for each in (a, b)
        ]
        assert KDTree(corners[0]).query(corners[1])[0].max() < 15
    assert map_data(here.explore(fixes=False, basemap="tiles/{z}/{x}/{y}.png").html)["inDegrees"]


@pytest.mark.parametrize(("degrees_apart", "is_shown"), [(0, True), (5, False)])
def test_the_map_of_a_population_is_withheld_if_its_sites_lie_far_apart(fixes, degrees_apart, is_shown):
    sites = [moved_to(own, 11 + degrees_apart * at, 46) for at, (_, own) in enumerate(fixes.groupby("id"))]
    study = lg.home_range(pandas.concat(sites), method="kde").study
    page = parsed(report_html(study, {"population": ANALYSES["population"].rows(study, population="all")}))
    assert (page.find(".//section[@id='population']/img") is not None) == is_shown
