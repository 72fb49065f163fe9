"""Screening, the account, cleaning and the notes on suspect fixes, on plain arrays."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levelset_geo.study.fixes import Fixes
from levelset_geo.study.geo.crs import in_metres
from levelset_geo.study.screening.account import Account, Reason, screen
from levelset_geo.study.screening.cleaning import Cleaning, clean
from levelset_geo.study.screening.suspect_fixes import suspects

START = np.datetime64("2021-03-01", "us")


def track(xy, seconds=None):
    seconds = 3600 * np.arange(len(xy)) if seconds is None else np.array(seconds)
    return Fixes(
        np.array(xy, float), np.full(len(xy), "a", object), times=START + seconds.astype("timedelta64[s]")
    )


def kept(fixes, **cleaning):
    return clean(fixes, np.zeros(len(fixes), np.uint8), Cleaning(**cleaning), unit=1.0)[1] == Reason.USED


def wander(count, seed=0):
    return np.random.default_rng(seed).normal(0, 500, (count, 2))


@given(st.lists(st.tuples(st.sampled_from(["", "a", "b"]), st.sampled_from([None, 1, 2]), st.integers(0, 2))))
def test_screening_equals_a_plain_loop_and_the_account_adds_up(rows):
    expected, seen = [], set()
    for row in rows:
        animal, time, x = row
        repeat = Reason.REPEAT if row in seen and time is not None else Reason.USED
        expected.append(Reason.NO_POSITION if x == 0 else repeat if animal else Reason.NO_ID)
        seen.add(row)
    xy = np.array([(x, 0) for *_, x in rows], float).reshape(-1, 2)
    fixes = Fixes(
        xy, np.array([r[0] for r in rows], object), times=np.array([r[1] for r in rows], "datetime64[us]")
    )
    reasons = screen(fixes, degrees=True)
    assert reasons.tolist() == expected
    account = Account.of(fixes, reasons)
    account = account.leaving_out(dict.fromkeys(account.used_by_animal, 1), "group skipped")
    assert account.read == len(rows) == account.used + sum(account.left_out.values())
    assert all(2 * row["read"] == sum(list(row.values())[1:]) for row in account.rows())


@pytest.mark.parametrize("wild", [[0], [20], [49], [10, 11, 12], [0, 1, 30, 32]])
def test_the_speed_limit_drops_the_wild_fixes_only(wild):
    xy = wander(50)
    xy[wild] += 1e5
    assert np.flatnonzero(~kept(track(xy), max_speed=2)).tolist() == wild


def test_a_wild_fix_after_a_long_gap_does_not_cost_the_good_ones_after_it():
    xy, seconds = wander(50), 3600 * np.arange(50)
    xy[20] += 1e5
    seconds[20:] += 10**6
    assert np.flatnonzero(~kept(track(xy, seconds), max_speed=2)).tolist() == [20]


@settings(max_examples=100)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=40))
def test_no_step_that_is_left_is_too_fast(xs):
    xs = np.array(xs)
    rows = np.flatnonzero(kept(track(np.c_[xs, 0 * xs], np.arange(len(xs))), max_speed=3))
    assert len(rows) and (np.abs(np.diff(xs[rows])) <= 3 * np.diff(rows)).all()


def test_thinning_keeps_the_schedule_of_a_collar_whose_fixes_come_a_little_early_or_late():
    seconds = 3600 * np.arange(48) + np.random.default_rng(0).integers(0, 120, 48)
    assert np.flatnonzero(kept(track(wander(48), seconds), thin=4 * 3600)).tolist() == list(range(0, 48, 4))


def test_distances_in_degrees_hold_across_180():
    points = in_metres(np.array([[179.99, 60], [-179.99, 60]]), None)
    assert np.linalg.norm(points[0] - points[1]) == pytest.approx(1112, rel=0.005)


def test_far_fixes_and_a_dropped_collar_are_pointed_out():
    xy, everything = wander(1000), np.ones(1000, bool)
    assert suspects(track(xy), everything, unit=1.0) == []
    xy[:5] = (7e5, 0)
    xy[-120:] = wander(120) / 50
    far, still = suspects(track(xy), everything, unit=1.0)
    assert "a: 5, up to 700 km away on 2021-03-01" in str(far)
    assert "a from 2021-04-06 to 2021-04-11" in str(still)
