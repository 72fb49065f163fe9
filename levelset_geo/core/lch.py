"""The method `lch`: Aaron's estimator where a neighbourhood is given, else one chosen from the data."""

from typing import Any

from . import lch_published
from .estimate import Estimate, Sample


def fit(sample: Sample, **params: Any) -> Estimate:
    if "radius" not in params:
        params.setdefault("k", max(4, round(len(sample) ** (2 / 3))))
    return lch_published.fit(sample, **params)
