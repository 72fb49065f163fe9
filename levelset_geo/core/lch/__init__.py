"""The method `lch`: Aaron's estimator where one of its settings is given, else the blended form."""

from typing import Any

from ...errors import InputError
from ..estimate import Estimate, Sample
from . import published
from .blended.estimate import BlendedEstimate


def fit(sample: Sample, **params: Any) -> Estimate:
    settings = [name for name in params if name not in ("smoothing", "support")]
    if not settings:
        return BlendedEstimate(sample, params.get("smoothing"), params.get("support"))
    if "smoothing" in params:
        raise InputError(
            f"Give lch only one of smoothing and {settings[0]}, a setting of its published form."
        )
    if "radius" not in params:
        params.setdefault("k", max(4, round(len(sample) ** (2 / 3))))
    return published.fit(sample, **params)
