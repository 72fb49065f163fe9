"""The settings of a study that belong to no one method. This module imports nothing heavy."""

from ..methods import Parameter

MIN_FIXES_SETTING = Parameter(
    "min_fixes", "integer", "Fewest fixes", "Skip groups with fewer fixes than this.", minimum=1
)
MIN_DAYS_SETTING = Parameter(
    "min_days", "number", "Fewest days", "Skip groups with fixes on fewer days than this.", minimum=0
)
THRESHOLDS_SETTING = Parameter(
    "thresholds",
    "numbers",
    "Density thresholds",
    "Outline where the density, per square metre, reaches each of these, in place of the levels.",
    minimum=0,
)
CELL_SIZE = Parameter(
    "cell_size",
    "number",
    "Cell size (metres)",
    "The side of a raster cell. Left out, each group gets cells that resolve its smallest isopleth.",
    minimum=0.001,
    maximum=1e7,
)
KIND = Parameter(
    "kind",
    "choice",
    "Raster values",
    "'density' is the share of use per square metre; 'volume' is the isopleth percent of each cell.",
    choices=("density", "volume"),
)
VALIDATE = Parameter(
    "validate",
    "flag",
    "Measure coverage on held-out time",
    "Add the column heldout: the percent of fixes inside the range fitted without their block of time.",
)
PREDICTIVE = Parameter(
    "predictive",
    "flag",
    "Predict future use",
    "Calibrate the ranges on held-out blocks of time, so that a level means future use.",
)
INTERVALS = Parameter(
    "intervals",
    "flag",
    "Intervals for the areas",
    "Add the columns low_km2 and high_km2: a 95 percent interval for the area, from blocks of time.",
)
VISIT_GAP = Parameter(
    "visit_gap",
    "number",
    "Gap between visits (hours)",
    "With locoh, count the separate visits to each hull. This many hours away end a visit.",
)
