"""Tables with coordinates that are not fixes: radio bearings, stations, and lists of captures."""

from typing import Any

import numpy as np
import pandas as pd

from ....core.arrays import Mask
from ....errors import Note
from ....study.headings import matching
from ..columns.animals import Animals
from ..columns.dates import DATE
from ..columns.positions import Positions
from ..layouts import Layout
from ..questions import ONE_ANIMAL_EACH, POOL_ANIMALS, Answer, NotTracks, Question
from ..table import cells_match, listed

_BEARING = r"(?:true|compass|signal|mag(?:netic)?)?(?:azimut[he]?|az|bearing|peilung)s?(?:deg|degrees)?\d?"
_OF_A_MOVING_TAG = ".*(?:speed|veloc|dop|sats|satel|step|accura).*|a[xy]"  # beside these, it is a course
_PLACE = (
    "(?:weather|met)?(?:station|estacion|trap|camera|plot|nest|site|receiver)(?:id|name|code|no|nr|number)?"
)
MIN_PLACES = 5  # fewer give no home range


def require_animals_positions(frame: pd.DataFrame, positions: Positions, located: Mask) -> list[Note]:
    """Refuse radio bearings, whose coordinates are the observer's. A layer of points only gets a note."""
    bearings = [name for name in matching(frame, _BEARING) if frame[name][located].notna().mean() > 0.5]
    if not bearings or matching(frame, _OF_A_MOVING_TAG):
        return []
    doubt = (
        f"The table seems to hold radio bearings ({bearings[0]!r}), which are not fixes: its positions would "
        "be the observer's. Triangulate the bearings first, unless these positions are the animal's."
    )
    if not positions.pair:
        return [Note.of("bearings", doubt)]
    raise NotTracks.of(doubt, [Answer.of_columns(frame, x=positions.pair.x, y=positions.pair.y)])


def require_tracks(
    frame: pd.DataFrame, layout: Layout, positions: Positions, animals: Animals, among: Mask
) -> None:
    """Refuse a list of places, and a table in which hardly any supposed animal moves."""
    if animals.column is None:
        _refuse_subheadings(frame, among)
        words = [name for name in matching(frame, "name") if not cells_match(frame[name], r".*\d.*").any()]
        for name in matching(frame, _PLACE) + words:
            places = count_places(positions, frame[name].to_numpy(), among)
            if len(places) > 1 and places.max() == 1 and frame[name][among].notna().all():
                doubt = (
                    f"Each value of {name!r} has one position, so the table seems to list places, not fixes."
                )
                raise NotTracks.of(doubt, [ONE_ANIMAL_EACH])
    elif not layout.name:
        places = count_places(positions, animals.ids, among)
        of_tagging = positions.pair and positions.pair.of_receivers
        if (
            len(places) >= (1 if of_tagging else MIN_PLACES)
            and places.median() == 1
            and places.max() < MIN_PLACES
        ):
            doubt = (
                f"Most values of {animals.column!r} have one position only, so the table seems to list "
                "captures or stations, not fixes."
            )
            raise NotTracks.of(doubt, [Answer.of_columns(frame, id=animals.column)])


def _refuse_subheadings(frame: pd.DataFrame, among: Mask) -> None:
    """Ask about a row between the fixes that holds one name and nothing else."""
    between = np.logical_or.accumulate(among) & np.logical_or.accumulate(among[::-1])[::-1] & ~among
    if not between.any():
        return
    rows = frame[between]
    cells = pd.Series(rows[rows.count(axis=1) == 1].to_numpy(object).ravel()).dropna()
    if len(names := cells[cells_match(cells, rf"(?!{DATE}).*[^\W\d_].*")]):
        doubt = (
            f"A row between the fixes holds only {listed(names[:1])}. If such rows name the animals below "
            "them, add a column that names the animal in every row."
        )
        raise Question.of(doubt, [ONE_ANIMAL_EACH, POOL_ANIMALS])


def count_places(positions: Positions, labels: Any, among: Mask) -> pd.Series:
    """The number of distinct positions for each label. A long table is judged on 50,000 of its rows."""
    rows = np.flatnonzero(among)
    rows = rows[:: len(rows) // 50_000 + 1]
    return pd.Series(positions.xy[rows] @ [1, 1j]).groupby(pd.factorize(labels[rows])[0]).nunique()
