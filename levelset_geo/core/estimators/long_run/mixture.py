"""How much of the long-run density each surface makes up, as the evidence says.

The constants were set on real and simulated tracks; docs/methods/long-run.md names them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ...arrays import Floats
from .evidence import Evidence
from .mesh import Mesh
from .occupation import Occupation
from .surfaces import IS_EDGED

# A track is plain while its gain is under NEEDED / crossings + GRANTED, and its detail under DETAIL.
NEEDED, GRANTED, GAIN_DOUBT = 1.5, 0.03, 0.03
DETAIL, DETAIL_DOUBT = 0.01, 0.004
FEWEST = 12  # fixes that can show any shape

SHORTFALL = 3.0  # over the crossings plus one: what a walker's true area adds to its track's
WIDENING, SPENT = 5.6, 4  # likewise for a bell that holds its future, over the crossings less those spent

EVENNESS = (0.65, 0.76)  # of an animal that rests and travels by turns, and of a steady walker
SETTLING = 100.0  # crossings that halve the allowance
SHIFTED, BEYOND = 0.6, 0.033  # the most of the time that an allowance gives to the ends and to the tail

CONVERGING = (60.0, 240.0)  # crossings times the share of fixes that are independent
FILLING = (0.4, 0.9)  # the thinness of a track that has filled its ground, and of one that has not
FILLED = 0.8  # the weight of the use observed, once it has
TRACE = 0.01  # a smaller share is not worth the fit that it needs
SHARPEST = 1.5  # power of an observed density


@dataclass(frozen=True)
class Shares:
    """Each is the share of the time that one step takes from those before it."""

    ends: float
    tail: float
    bell: float
    observed: float

    @classmethod
    def of(cls, evidence: Evidence, occupation: Occupation) -> "Shares":
        crossings = occupation.pace.crossings
        uneven = float(np.interp(occupation.pace.evenness, EVENNESS, [1, 0]))
        filled = float(np.interp(evidence.thinness, FILLING, [1, 0]))
        # Blocks of time cannot show the changes to come in an animal that does more than walk steadily.
        allowance = uneven * (1 - filled) / (1 + crossings / SETTLING)
        # An animal that keeps to its trails and edges has little use for smooth ground at the ends.
        ends = SHIFTED * allowance * float(evidence.weights[: IS_EDGED.start].sum()) ** 0.5
        # A plain track shows no more than a random walk would.
        no_gain = expit((NEEDED / crossings + GRANTED - evidence.gain) / GAIN_DOUBT)
        no_detail = expit((DETAIL - evidence.detail) / DETAIL_DOUBT)
        shaped = (1 - no_gain * no_detail * (1 - uneven)) / (1 + (FEWEST / occupation.fixes) ** 4)
        # The use observed wins on many independent fixes, or on well-trodden ground.
        independent = crossings / 2 / occupation.fixes  # two crossings lie between such fixes
        many = np.interp(np.log(crossings * independent), np.log(CONVERGING), [0, 1])
        observed = max(many, FILLED * filled * shaped - TRACE, 0)
        return cls(ends, BEYOND * allowance, max(1 - shaped - TRACE, 0), float(observed))


def widening(crossings: float) -> tuple[float, float]:
    """The area of a bell that holds a walker's future, over its track's and over its true area."""
    wider = 1 + WIDENING / max(crossings - SPENT, 2)
    return wider, wider / (1 + SHORTFALL / (crossings + 1))


def sharpened(mesh: Mesh, density: Floats, masses: Floats) -> Floats:
    """The power of a density that best explains the masses, so that its levels hold their share of them."""
    log = np.log(density / density.max())

    def excess(power: float) -> float:
        return float(mesh.total(mesh.normalised(np.exp(power * log)) * log).item() - (masses * log).sum())

    power = (
        1 if excess(1) >= 0 else SHARPEST if excess(SHARPEST) <= 0 else brentq(excess, 1, SHARPEST, xtol=1e-4)
    )
    return mesh.normalised(np.exp(power * log))
