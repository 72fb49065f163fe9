"""What a run leaves in the log."""

import numpy as np
from helpers import Log, cloud, run, tracked


def test_the_log_of_many_animals_is_short_and_ends_with_what_needs_a_look():
    east = np.array([30_000, 0])
    migrants = {f"m{n}": np.vstack([cloud(60, seed=n), cloud(60, seed=50 + n) + east]) for n in range(20)}
    log = Log()
    run("mcp", log, INPUT=tracked(**migrants, lost=cloud(2, seed=99)))
    lines = [line for line in str(log).splitlines() if not line.startswith("Results")]
    assert len(lines) < 10 and "Skipped lost" in lines[3] and "20 of 20 tracks" in lines[-1]


def test_the_log_of_cleaning_has_a_line_for_each_animal_only_if_they_are_few():
    for count, lines in ((3, 4), (30, 1)):
        log = Log()
        run("cleanfixes", log, INPUT=tracked(**{f"a{n}": cloud(20, seed=n) for n in range(count)}))
        assert str(log).count("rows read") == lines
