"""Which group each fix belongs to: by animal, period, season, phase, trip or class."""
