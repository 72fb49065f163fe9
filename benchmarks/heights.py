"""Is the share of time at rotor height right, when GPS heights are not?

A bird stands at 10 m, and flies at lognormal heights above that. The tag states errors of about 16 m.
Run: python benchmarks/heights.py
"""

import numpy as np

from levelset_geo.core.tracks.sample import Sample
from levelset_geo.core.volume.height_errors import chances_in_band

FIXES, BIRDS, BAND = 4000, 20, (30.0, 150.0)
# The share of time in flight, the degrees of freedom of the errors, their true over their stated size, and
# the spread of the stated ones on a log scale.
CASES = {
    "Normal errors": (0.1, 1000, 1, 0.6),
    "Heavy-tailed errors": (0.1, 2, 1, 0.6),
    "Heavy-tailed errors, and little flight": (0.02, 2, 1, 0.6),
    "Errors twice those stated": (0.1, 4, 2, 0.6),
    "One error stated for all fixes": (0.1, 1000, 1, 0),
    "Always in flight": (1, 4, 1, 0.6),
}


def percents(rng, flight, dof, scale, spread):
    flying = rng.random(FIXES) < flight
    true = 10 + np.where(flying, rng.lognormal(3.3, 0.9, FIXES), rng.normal(0, 1, FIXES))
    errors = 16 * rng.lognormal(0, spread, FIXES)
    recorded = np.round(true + scale * errors * rng.standard_t(dof, FIXES))
    sample, nowhere = Sample(rng.normal(0, 800, (FIXES, 2)), heights=recorded), np.zeros(FIXES, bool)
    known = ((None, nowhere), (errors, ~flying), (None, ~flying), (errors, nowhere))
    found = [chances_in_band(sample, *each, BAND)[0] for each in known]
    return 100 * np.mean([(BAND[0] <= true) & (true <= BAND[1]), *found], axis=1)


if __name__ == "__main__":
    print("Percent of time in the band, mean (root mean square error)")
    print("Case | true | as recorded | with errors and speeds | speeds alone | errors alone")
    for name, case in CASES.items():
        rng = np.random.default_rng(0)
        found = np.array([percents(rng, *case) for _ in range(BIRDS)])
        misses = np.sqrt(((found - found[:, :1]) ** 2).mean(axis=0))
        cells = [f"{mean:.1f} ({miss:.1f})" for mean, miss in zip(found.mean(axis=0), misses, strict=True)]
        print(name, f"{found[:, 0].mean():.1f}", *cells[1:], sep=" | ")
