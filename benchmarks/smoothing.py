"""How near the histogram's resolution and the kernel's bandwidth come to the best ones in hindsight.

python benchmarks/smoothing.py

The error is the area of the symmetric difference over the true area, averaged over the 50 and 95 percent
isopleths. Each figure is the error of a rule over that of the best setting for the same fixes.
"""

import numpy as np
from landscapes import KINDS, error, fixes_on, landscape, true_isopleths

import levelset_geo as lg

SIZES = (50, 300, 2000, 20_000)
RULES = ("histogram", "histogram, paper", "kde, plugin", "kde, href")


def ratios(xy, truth):
    histogram, kde = lg.fit(xy, "histogram"), lg.fit(xy, "kde")
    j, h = histogram.params["resolution"], kde.params["bandwidth"]
    best_j = min(error(lg.fit(xy, "histogram", resolution=i), truth) for i in range(max(0, j - 3), j + 3))
    best_h = min(error(lg.fit(xy, "kde", bandwidth=h * 1.4**i), truth) for i in range(-4, 3))
    return [
        error(histogram, truth) / best_j,
        error(lg.fit(xy, "histogram", penalty="paper"), truth) / best_j,
        error(kde, truth) / best_h,
        error(lg.fit(xy, "kde", bandwidth="href"), truth) / best_h,
    ]


def main():
    densities = [landscape(kind, seed) for kind in KINDS for seed in range(2)]
    print("| Fixes |", " | ".join(RULES), "|")
    for n in SIZES:
        rows = [
            ratios(fixes_on(density, n, seed), true_isopleths(density))
            for seed, density in enumerate(densities)
        ]
        print(f"| {n:,} |", " | ".join(f"{mean:.2f}" for mean in np.mean(rows, axis=0)), "|")


if __name__ == "__main__":
    main()
