"""Until hosting.py imports it from `columns`."""

from .columns.coordinate_systems import METRES as METRES
