"""What halts and moves are called, on tracks whose itineraries are known."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import levelset_geo as lg
from benchmarks.migrants import DAY, itinerary, wanderer
from levelset_geo.cli import commands
from levelset_geo.core.tracks.phases import spans
from levelset_geo.output.plots.displacement import draw_daily_displacement
from levelset_geo.study.analyses import ANALYSES

THERE_AND_BACK = ["stay", "journey", "stay", "journey", "stay"]
MIGRANT = (0, 90), (60, 150), (0, 119)
SHUTTLER = (0, 100), (20, 25), (0, 30), (20, 25), (0, 30), (20, 25), (0, 110)


def track_of(*halts, seed=0, **options):
    return itinerary(np.random.default_rng(seed), *halts, **options)


def fixes_of(**tracks):
    return pd.concat(
        pd.DataFrame(
            {
                "id": name,
                "x": each.xy[:, 0],
                "y": each.xy[:, 1],
                "time": each.times + np.timedelta64(19754, "D"),
            }
        )
        for name, each in tracks.items()
    )  # from 1 February 2024


def estimate(fixes, **options):
    return lg.home_range(fixes, 95, crs="local", method="mcp", **options)


def kinds(track):
    return [span.kind for span in spans(track) if span.kind != "stopover"]


@pytest.mark.parametrize("days", [10, 25, 60, 100])
@pytest.mark.parametrize("place", [20, 30 + 15j])
def test_a_halt_on_the_way_is_a_stopover_however_long(place, days):
    track = track_of((0, 60), (place, days), (60, 110), (0, 80), seed=days)
    assert kinds(track) == THERE_AND_BACK
    dates = [track.seconds[list(span[1:])] / DAY for span in spans(track) if span.kind == "stopover"]
    assert np.ravel(dates) == pytest.approx([63, 63 + days], abs=1.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_climb_in_steps_is_one_journey(seed):
    steps = [(km, 22) for km in (8, 14, 20, 26)]
    assert (
        kinds(track_of((0, 40), *steps, (33, 45), *steps[::-1], (0, 50), seed=seed, travel=1))
        == THERE_AND_BACK
    )


def test_staging_is_a_stopover_though_tracking_shows_little_of_either_end():
    track = track_of((0, 8), (1400, 35), (3000, 6), travel=2)
    assert [span.kind for span in spans(track)] == ["stay", "journey", "stopover", "stay"]


def test_a_minor_move_within_the_winter_is_no_journey():
    assert kinds(track_of((0, 30), (10j, 30), (0, 30), (70, 150), (0, 90), (10j, 15))) == THERE_AND_BACK


def test_a_range_of_most_of_a_year_is_no_stopover():
    assert kinds(track_of((0, 60), (30, 400), (60, 60))) == THERE_AND_BACK


def test_a_track_that_is_all_journey_is_one():
    assert kinds(track_of((0, 0), (80, 0), travel=12)) == ["journey"]


def test_shuttling_is_named_and_makes_no_corridor():
    migrant = track_of((50j, 90), (60 + 50j, 150), (50j, 119))
    ranges = estimate(fixes_of(shuttler=track_of(*SHUTTLER, travel=1), migrant=migrant), by="phase")
    own = ranges.phases().query("id == 'shuttler'")
    assert own["kind"].tolist() == ["stay", "shuttling", "stay"]
    assert own["days"].iloc[1] == pytest.approx(141, abs=3)
    corridors = ranges.corridors("phase")
    assert "shuttling" not in set(corridors["class"])
    assert (corridors[corridors["class"].str.endswith("journey")].bounds["miny"] > 30_000).all()


def test_strategies_are_the_true_ones():
    tracks = {
        "resident": track_of((0, 365)),
        "migrant": track_of(*MIGRANT),
        "disperser": track_of((0, 120), (60, 240)),
        "nomad": wanderer(np.random.default_rng(0)),
        "unknown": track_of((0, 30)),
    }
    table = estimate(fixes_of(**tracks)).strategies()
    assert table["id"].tolist() == table["strategy"].tolist() and len(table) == 5
    assert set(table["year"]) == {2024}


@pytest.mark.parametrize(
    ("halts", "expected"),
    [
        ([*MIGRANT[:2], (0, 480)], ["migrant", "resident"]),
        ([(0, 500), (60, 590)], ["resident", "disperser", "resident"]),
        ([(0, 90), (60, 150), (0, 210), (60, 150)], ["migrant", "migrant"]),
        (SHUTTLER, ["resident"]),
        ([(0, 70), (60, 70), (30 + 70j, 70), (130 + 60j, 70), (90 + 160j, 70), (200 + 100j, 30)], ["nomad"]),
    ],
)
def test_each_year_has_its_own_strategy(halts, expected):
    assert estimate(fixes_of(a=track_of(*halts))).strategies()["strategy"].tolist() == expected


def test_a_journey_without_time_to_return_is_marked_as_unsure():
    (row,) = estimate(fixes_of(a=track_of((0, 60), (60, 60)))).strategies().itertuples()
    assert row.strategy == "migrant" and "may be a disperser" in row.reason


def test_random_walks_wander():
    found = [kinds(wanderer(np.random.default_rng(seed))) for seed in range(10)]
    assert found.count(["wandering"]) >= 9


def test_a_table_of_release_0_2_0_opens_and_strategies_follow_it(tmp_path):
    (path := tmp_path / "phases.csv").write_text(
        "id,period,phase,kind,start,end,days,n_fixes,moved_km\n"
        "a,resident stay,resident stay,stay,2024-02-01 00:00,2025-01-30 23:00,364.96,100,0.5\n"
    )
    ranges = estimate(fixes_of(a=track_of(*MIGRANT)), phases=path)
    assert ranges.phases()["phase"].tolist() == ranges.summary["phase"].tolist() == ["resident stay"]
    assert ranges.strategies()["strategy"].tolist() == ["resident"]


def test_the_plot_shows_the_distances_and_shades_the_phases(tmp_path):
    track = track_of(*MIGRANT)
    ranges = estimate(fixes_of(a=track))
    (axes,) = ranges.plot_displacement(tmp_path / "plot.png").axes
    km = np.hypot(*(track.xy - track.xy[0]).T) / 1000
    drawn = axes.lines[0].get_ydata()
    assert np.isin(drawn.round(6), km.round(6)).all() and drawn.max() == pytest.approx(km.max(), rel=0.01)
    assert [patch.get_width() for patch in axes.patches] == pytest.approx(
        ranges.phases()["days"].tolist(), abs=0.01
    )


def test_the_folder_and_the_report_have_the_plot_and_the_strategies(tmp_path):
    fixes_of(a=track_of(*MIGRANT, seed=1)).to_csv(tmp_path / "a.csv", index=False)
    words = f"estimate {tmp_path / 'a.csv'} -o {tmp_path / 'out'} --crs local --by phase -m mcp --report"
    assert CliRunner().invoke(commands, [*words.split(), "--rasters", "none"]).exit_code == 0
    assert pd.read_csv(tmp_path / "out/strategies.csv")["strategy"].tolist() == ["migrant"]
    assert (tmp_path / "out/displacement.png").exists()
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert 'alt="Stays and journeys"' in page and "Movement strategies" in page
    (year,) = pd.read_csv(tmp_path / "out/strategies.csv")["year"]
    assert f"<td>{year}</td>" in page and f"<td>{year:,}</td>" not in page


def test_the_reports_plot_tells_no_clock_time():
    rows = ANALYSES["phases"].rows(estimate(fixes_of(a=track_of(*MIGRANT))).study)
    draw_daily_displacement(figure := Figure(), rows)
    (axes,) = figure.axes
    days = [*axes.lines[0].get_xydata()[:, 0], *(patch.get_x() for patch in axes.patches)]
    assert len(days) > 300 and not np.mod(days, 1).any()


def test_a_fix_in_two_phases_counts_once():
    fixes = fixes_of(a=track_of((0, 60), (30, 20), (60, 110), (0, 80)))
    ranges = estimate(fixes, by="phase")
    assert ranges.summary["n_fixes"].sum() > len(fixes) == ranges.account.used
    assert ranges.population().summary["n_fixes"].tolist() == [len(fixes)]


def test_a_migration_is_no_far_fixes_but_a_few_days_before_a_leap_are():
    flight = fixes_of(a=track_of((0, 6), (1400, 50), travel=2.5, seed=11))
    leap = fixes_of(a=track_of((0, 6), (1400, 50), travel=0.001, seed=11))
    for fixes, notes in ((flight, 0), (leap, 1)):
        assert sum(note.kind == "far" for note in estimate(fixes).account.remarks) == notes


def test_phases_are_classed_and_mapped_in_the_order_of_the_year():
    late = track_of((0, 200), (60, 150))  # the first animal has only an autumn journey
    ranges = estimate(
        fixes_of(a=late, b=track_of(*MIGRANT, seed=1), c=track_of(*MIGRANT, seed=2)), by="phase"
    )
    phases = ranges.phases()
    assert phases.query("id == 'a'")["phase"].tolist() == ["summer stay", "autumn journey", "winter stay"]
    order = ["summer stay", "autumn journey", "winter stay", "spring journey"]
    assert ranges.population(by="phase").summary["id"].tolist() == order
    assert [axes.texts[0].get_text() for axes in ranges.plot(view="together").axes] == order
