"""Shorthands for the tests of reading."""

import numpy as np

from levelset_geo.io.reading.frames import read_files


def read(folder, content, name="fixes.csv", **options):
    """Write a file and read it."""
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_files(path, **options)


def used(tracking):
    """The used rows as (id, time, x, y)."""
    fixes = tracking.fixes[tracking.reasons == 0]
    times = [None] * len(fixes) if fixes.times is None else np.datetime_as_string(fixes.times, "s").tolist()
    rows = zip(fixes.ids, times, fixes.xy.round(5).tolist(), strict=True)
    return [(animal, time, x, y) for animal, time, (x, y) in rows]


def notes(tracking):
    return " ".join(tracking.account.notes)
