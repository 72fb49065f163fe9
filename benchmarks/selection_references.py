"""Habitat selection on real studies, against ctmm and adehabitatHS.

    python benchmarks/selection_references.py FOLDER

FOLDER holds `habitat`, with the tracks and the maps, and `reference`, with R's results. Times are
processor time.
"""

import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import levelset_geo as lg

UNITS = {"forest": 1, "elevation": 100, "trees": 10}  # of R's coefficients, in those of the rasters


def timed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*arguments, **keywords), time.process_time() - start


def against_ctmm(folder: Path) -> None:
    theirs = pd.read_csv(folder / "reference/ctmm_rsf.csv").query("part == 'all' and sampling == 'nearest'")
    for animal, rows in theirs.groupby("id", sort=False):
        track = pd.read_csv(folder / f"reference/ctmm_thinned_{animal}.csv")[["id", "time", "lon", "lat"]]
        file = folder / "habitat" / ("sh_forest.tif" if animal == "deer1" else "coyote_cougar_habitat.tif")
        layers = {term: lg.as_measurement(file, band=term) for term in rows["term"]}
        ours = lg.home_range(track).rsf(layers).set_index("term")
        for row in rows.itertuples():
            estimate, se = ours.loc[row.term, ["estimate", "se"]] * UNITS[row.term]
            print(
                f"{animal:6}{row.term:10}{estimate:7.3f} (ctmm {row.estimate:6.3f}), off by "
                f"{(estimate - row.estimate) / row.se:5.2f} standard errors; "
                f"standard error {se / row.se:.2f} of ctmm's"
            )


def against_adehabitat(folder: Path, elk: pd.DataFrame, cover: lg.HabitatLayer) -> None:
    ranges = lg.home_range(elk[elk["id"] != "4049"], method="mcp", levels=100, weights="equal")
    ours = ranges.selection_ratios(cover).set_index("class")
    theirs = pd.read_csv(folder / "reference/manly_elk_ratios.csv").set_index("class")
    for column in ("ratio", "se"):
        print(
            f"Elk, {column}: at most {np.abs(ours[column] / theirs[column] - 1).max():.2%} from adehabitatHS"
        )


def speed(folder: Path, elk: pd.DataFrame, cover: lg.HabitatLayer) -> None:
    deer, ranging = timed(lg.home_range, lg.read_fixes(folder / "habitat/red_deer.csv.gz"))
    print(
        f"Red deer: range {ranging:.2f} s, rsf {timed(deer.rsf, folder / 'habitat/sh_forest.tif')[1]:.2f} s"
    )
    ranges, ranging = timed(lg.home_range, elk, workers=1)
    print(
        f"{len(ranges)} elk: ranges {ranging:.1f} s, rsf {timed(ranges.rsf, cover)[1]:.1f} s, "
        f"selection ratios {timed(ranges.selection_ratios, cover)[1]:.1f} s"
    )


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    elk = pd.read_csv(folder / "habitat/elk.csv.gz", dtype={"id": str})
    cover = lg.as_classes(folder / "habitat/landcover.tif", names=folder / "habitat/landcover_classes.csv")
    against_ctmm(folder)
    against_adehabitat(folder, elk, cover)
    speed(folder, elk, cover)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
