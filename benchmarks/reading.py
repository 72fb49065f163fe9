"""Times the reading of a Movebank file beside a bare ``pandas.read_csv``.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from levelset_geo import read_fixes
from levelset_geo.io.reading.tracking import read_tracking

HEADER = (
    "event-id,visible,timestamp,location-long,location-lat,external-temperature,manually-marked-outlier,"
    "sensor-type,individual-taxon-canonical-name,tag-local-identifier,individual-local-identifier,study-name\n"
)
FIXES_EACH = 20_000


def write_study(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    hours = np.datetime64("2020-01-01T00:00:00.000") + np.arange(FIXES_EACH) * np.timedelta64(1, "h")
    stamps = [str(hour).replace("T", " ") for hour in hours]
    with path.open("w") as file:
        file.write(HEADER)
        for row, (x, y, warmth) in enumerate(
            random.normal((31, -24, 25), (0.02, 0.02, 5), (rows, 3)).tolist()
        ):
            animal, step = divmod(row, FIXES_EACH)
            file.write(
                f'{10**9 + row},true,{stamps[step]},{x:.8f},{y:.8f},{warmth:.1f},,"gps","Syncerus caffer",'
                f'"T{animal}","B{animal}","Simulated buffalo, GPS tracking"\n'
            )


def main() -> None:
    readers = (pd.read_csv, read_tracking, read_fixes)
    best = dict.fromkeys(readers, np.inf)
    with tempfile.TemporaryDirectory() as folder:
        write_study(path := Path(folder, "study.csv"), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        for reader in readers * 3:
            start = time.process_time()
            result = reader(path)
            best[reader] = min(best[reader], time.process_time() - start)
            del result
    print(f"pandas {pd.__version__}, CPU time, best of three")
    for reader, seconds in best.items():
        print(f"{reader.__name__:14} {seconds:5.2f} s {seconds / best[pd.read_csv]:4.1f} times")


if __name__ == "__main__":
    main()
