"""What `home_range` returns, and the files that it writes."""

from .home_ranges import HomeRanges

__all__ = ["HomeRanges"]
