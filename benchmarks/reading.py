"""Times the reading of a Movebank file beside a bare ``pandas.read_csv``.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from levelset_geo import read_fixes

HEADER = (
    "event-id,visible,timestamp,location-long,location-lat,external-temperature,manually-marked-outlier,"
    "sensor-type,individual-taxon-canonical-name,tag-local-identifier,individual-local-identifier,study-name\n"
)
FIXES_EACH = 20_000


def write_study(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    seconds = np.arange(rows) % FIXES_EACH * 3600 + random.integers(0, 90, rows)
    times = np.datetime64("2020-01-01T00:00:00.000") + seconds.astype("timedelta64[s]")
    stamps = [stamp.replace("T", " ") for stamp in np.datetime_as_string(times).tolist()]
    with path.open("w") as file:
        file.write(HEADER)
        for row, (x, y, warmth) in enumerate(
            random.normal((31, -24, 25), (0.02, 0.02, 5), (rows, 3)).tolist()
        ):
            animal, visible = row // FIXES_EACH, "true" if row % 1000 else "false"
            file.write(
                f'{10**9 + row},{visible},{stamps[row]},{x:.8f},{y:.8f},{warmth:.1f},,"gps",'
                f'"Syncerus caffer","T{animal}","B{animal}","Simulated buffalo, GPS tracking"\n'
            )


def main() -> None:
    readers = (pd.read_csv, read_fixes)
    best = dict.fromkeys(readers, np.full(2, np.inf))
    with tempfile.TemporaryDirectory() as folder:
        write_study(path := Path(folder, "study.csv"), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        for reader in readers * 5:
            start = clocks()
            result = reader(path)
            best[reader] = np.minimum(best[reader], clocks() - start)
            del result
    print(f"pandas {pd.__version__} {'with' if find_spec('pyarrow') else 'without'} pyarrow, best of five")
    for reader, seconds in best.items():
        wall, cpu = (
            f"{s:5.2f} s ({s / bare:.1f} times)" for s, bare in zip(seconds, best[pd.read_csv], strict=True)
        )
        print(f"{reader.__name__:11} wall {wall}   CPU {cpu}")


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


if __name__ == "__main__":
    main()
