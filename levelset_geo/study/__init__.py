"""From the fixes of a study to its ranges and their tables. `run.run_study` is the way in."""
