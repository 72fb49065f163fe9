"""What the review of fixes by eye takes from the library."""

import numpy as np

from levelset_geo.study.fixes import Fixes
from levelset_geo.study.geo.crs import LOCAL
from levelset_geo.study.screening.review import main_bounds
from levelset_geo.study.screening.suspect_fixes import findings


def test_the_first_view_leaves_out_a_collar_that_lay_still_far_away():
    random = np.random.default_rng(0)
    home, factory = random.normal(0, 500, (900, 2)), random.normal(700_000, 5, (100, 2))
    times = np.datetime64("2024-01-01", "us") + np.arange(1000) * np.timedelta64(2, "h")
    fixes = Fixes(np.vstack([home, factory]), np.full(1000, "a", object), times=times)
    assert {each.kind for each in findings(fixes, np.ones(1000, bool), 1.0)} == {"far", "stopped"}
    assert main_bounds(fixes, LOCAL).tolist() == [*home.min(axis=0), *home.max(axis=0)]
