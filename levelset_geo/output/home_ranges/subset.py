"""The part of a finished study that concerns some of its groups."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ...errors import Note
from ...study.grouping.groups import Group
from ...study.ranges import Study


def subset(study: Study, keep: Callable[[Group], bool]) -> Study:
    """Nothing is fitted again. The fixes, account, phases and trips are those of whole animals."""
    ranges = [range_ for range_ in study.ranges if keep(range_.group)]
    part = replace(
        study,
        ranges=ranges,
        rows=[row for row in study.rows if keep(Group.of_row(row))],
        skipped=[each for each in study.skipped if keep(each.group)],
        settings=replace(study.settings, area_unit=study.area_unit.name),
        derived={},
    )
    if study.is_population:  # its groups are classes, and its fixes and account are those of all animals
        return part
    return _of_animals(part, {range_.group.id for range_ in ranges})


def _of_animals(study: Study, animals: set[str]) -> Study:
    def relevant(notes: Iterable[Note]) -> list[Note]:
        return [note for note in notes if not note.animals or animals.intersection(note.animals)]

    names, codes = study.fixes.animals
    kept = np.array([name in animals for name in names])[codes]
    account, phasing, central_places = study.account, study.phasing, study.central_places
    counts = {animal: own for animal, own in account.counts.items() if animal in animals}
    if phasing:
        new_row = np.cumsum(kept) - 1
        rows = {phase: new_row[own] for phase, own in phasing.rows.items() if phase.id in animals}
        phasing = replace(phasing, rows=rows)
    if central_places:
        central_places = replace(
            central_places,
            places={animal: place for animal, place in central_places.places.items() if animal in animals},
            trips={animal: trips for animal, trips in central_places.trips.items() if animal in animals},
            at_place=central_places.at_place[kept],
            beside_burrow=central_places.beside_burrow[kept],
        )
    return replace(
        study,
        fixes=study.fixes[kept],
        account=replace(account, counts=counts, remarks=tuple(relevant(account.remarks))),
        remarks=relevant(study.remarks),
        phasing=phasing,
        central_places=central_places,
    )
