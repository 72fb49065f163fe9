"""The method `locoh`: local convex hulls, with their settings given or chosen."""

from typing import Any

from ..estimate import Estimate, Sample
from ..work import stage
from .choice import choose_size
from .estimate import LocohEstimate
from .time import choose_s, top_speed

RUN_FOR_S = 10  # neighbours by which s is chosen, where hulls have no fixed number


def fit(sample: Sample, **params: Any) -> Estimate:
    name = next((name for name in ("radius", "a") if name in params), "k")
    usual_k = max(3, round(len(sample) ** 0.5))
    params = {name: usual_k, **params}
    selections = []

    if params.get("s") == "auto":
        k = RUN_FOR_S if name != "k" else usual_k if params["k"] == "auto" else params["k"]
        with stage(0, 0.1):
            selections.append(choose_s(sample, k))
        params["s"] = selections[-1].chosen
    speed = params["s"] * top_speed(sample) if params.get("s") else 0.0

    if params[name] == "auto":
        with stage(0.1, 0.8):
            selections.append(choose_size(sample, name, speed))
        params[name] = selections[-1].chosen

    with stage(0.8 if selections else 0, 1):
        return LocohEstimate(sample, params, speed, tuple(selections))
