"""Phases, strategies, trips and sites on real studies: python -m benchmarks.real_studies FOLDER [STUDY...]

FOLDER holds migrants/, habitat/, colony/ and track2KBA's results in reference/. The docs credit the sources.
"""

import sys
import warnings
from pathlib import Path

import pandas as pd

import levelset_geo as lg

WHOLE_YEAR = ["winter stay", "spring journey", "summer stay", "autumn journey", "winter stay"]


def quickly(fixes, **options):
    """Phases and trips depend on the fixes alone, so the quickest method will do."""
    return lg.home_range(fixes, 95, method="mcp", **options)


def deer(folder):
    phases = quickly(folder / "migrants/mule_deer.csv.gz").phases()
    years = phases.query("kind != 'stopover'").groupby("id")["phase"].agg(list)
    print(
        f"Mule deer with a whole year of phases: {sum(each == WHOLE_YEAR for each in years)} of {len(years)}"
    )


def geese(folder):
    ranges = quickly(folder / "migrants/geese.csv.gz")
    longest = ranges.phases().query("kind != 'journey'").sort_values("days").groupby("id").last()
    print("Geese, the longest halt of each, which is in Iceland:", longest["phase"].tolist())
    print("  Notes on far fixes:", sum(note.kind == "far" for note in ranges.account.remarks))


def elk(folder):
    classes = pd.read_csv(folder / "migrants/elk_classes.csv", dtype={"id": str}).dropna(
        subset="migration_stage"
    )
    classes["study"] = classes["migration_stage"].map({0: "resident", 1: "migrant"})
    for file in ("habitat/elk.csv.gz", "migrants/elk_daily.csv.gz"):
        both = quickly(folder / file).strategies().merge(classes, on="id")
        differ = both.query("strategy != study")
        print(f"Elk of {file} in the study's class: {len(both) - len(differ)} of {len(both)}")
        print("  The others:", differ[["id", "strategy", "study"]].to_numpy().tolist())


def others(folder):
    bighorn = quickly(folder / "migrants/bighorn.csv.gz", crs="local", id="id")
    print("Bighorn:", bighorn.strategies()[["year", "strategy"]].to_numpy().tolist())
    phases = quickly(folder / "migrants/pronghorn_sequences.csv.gz", id="sequence").phases()
    found = phases.query("kind == 'journey'")["id"].nunique()
    print(f"Pronghorn migrations, cut to their dates, with a journey: {found} of {phases['id'].nunique()}")


def boobies(folder):
    fixes = lg.read_fixes(folder / "colony/boobies.csv.gz")
    print(
        "Boobies with the same fixes:",
        [note.animals for note in quickly(fixes).account.remarks if note.kind == "same fixes"],
    )
    print("  Trips by track2KBA:", len(pd.read_csv(folder / "reference/track2kba_trips_all.csv")))
    theirs = {"central_place": (-5.72638, -16.00711), "place_radius": 3000, "min_trip": "1h"}
    theirs |= {"method": "kde", "bandwidth": 3130}
    for name, options in (("its settings", theirs), ("nothing set", {"central_place": "auto"})):
        ranges = lg.home_range(fixes, **options)
        print(f"  With {name}: {len(ranges.trips())} trips")
        print(ranges.sites(colony_size=500).drop(columns="geometry").round(1).to_string(index=False))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    studies = {each.__name__: each for each in (deer, geese, elk, others, boobies)}
    for name in sys.argv[2:] or studies:
        studies[name](Path(sys.argv[1]))
