"""Until api.py imports it from `options`."""

from .options import OPTIONS as OPTIONS
