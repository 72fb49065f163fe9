"""The colours and opacities that the printed map, the interactive map, the report and QGIS all use."""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..core.arrays import Floats
from ..study.fixes import Fixes
from ..study.geo.crs import Crs, in_metres
from ..study.grouping.periods import natural_order
from ..study.ranges import Study
from ..study.units import KM2, AreaUnit

INK, MUTED, GREY = "#1d2530", "#5d6773", "#808080"  # of text, of lesser text, and of unnamed animals
WARNING = "#8a5200"  # of the words on a doubtful range
CORE_OPACITY = 0.5  # where all of a range's isopleths lie on one another

GOLDEN = 0.381966  # of a turn: steps of this size keep any run of numbers evenly spread round the circle
LIGHTNESSES, CHROMA = (0.48, 0.61, 0.74), 0.16  # in Oklab, whose equal steps look equal
SEED = 34  # arbitrary; changing it changes every animal's colour
OKLAB_TO_CONES = np.array([[1, 0.39634, 0.21580], [1, -0.10556, -0.06385], [1, -0.08948, -1.29149]])
CONES_TO_RGB = np.array([[4.0767, -3.3077, 0.2310], [-1.2684, 2.6098, -0.3413], [-0.0042, -0.7034, 1.7076]])
GAMMA = 2.2  # of a screen
LIGHTNESS_WEIGHT = 0.6  # on a see-through fill, a difference of lightness shows less than one of hue
CONTRAST = 0.26  # over the cube root of their number, the least distance between the colours of some names
SPARE_COLOURS = 1200
MOST_DISTINCT, NEIGHBOURS = (
    20,
    6,
)  # among more animals than the eye can tell apart, the nearest differ
# After Okabe and Ito, and then Paul Tol, whose colours the colour-blind can tell apart.
PERIOD_COLOURS = (
    *("#009e73", "#e69f00", "#cc79a7", "#0072b2", "#d55e00", "#56b4e9", "#b8a800"),
    *("#332288", "#882255", "#117733", "#aa4499", "#777777"),
)


@dataclass(frozen=True)
class MapTheme:
    """What all the maps of a study share, whichever of its animals they show."""

    area_unit: AreaUnit = KM2
    animals: Mapping[str, str] = field(default_factory=dict)  # the colour of each
    periods: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study) -> "MapTheme":
        groups = [range_.group for range_ in study.ranges]
        periods = period_colours(group.period for group in groups if group.period is not None)
        return cls(study.area_unit, range_colours(study), periods)


def fill_opacity(isopleths: int) -> float:
    """The opacity of each of a range's nested isopleths, such that together they give `CORE_OPACITY`.

    A single isopleth is drawn like the outer one of two, so that what lies under it stays legible.

    >>> fill_opacity(2), round(1 - (1 - fill_opacity(5)) ** 5, 2)
    (0.293, 0.5)
    """
    return round(1 - (1 - CORE_OPACITY) ** (1 / max(2, isopleths)), 3)


def animal_colour(animal: str) -> str:
    """A colour from the name alone, so that it does not depend on which other animals are there.

    Names of a series, such as F01 to F12, are spread far apart. Two unrelated names may look alike,
    which `distinct_colours` mends.

    >>> animal_colour("F09") == animal_colour("F09") != animal_colour("F10")
    True
    """
    return _as_hex(_own_rgb(animal))


def distinct_colours(names: Iterable[str]) -> dict[str, str]:
    """Each animal or class keeps its `animal_colour`, unless an earlier one looks like it.

    It then takes the colour that is farthest from all those in use. The order given does not matter.
    """
    ordered = sorted(set(names), key=lambda name: (natural_order(name), name))
    rgb = np.reshape([_own_rgb(name) for name in ordered], (-1, 3))
    places, least = _appearance(rgb), CONTRAST / np.cbrt(max(1, len(ordered)))
    spare = _spare_rgb()
    spare_places, room = _appearance(spare), np.full(SPARE_COLOURS, np.inf)
    is_kept = np.zeros(len(ordered), bool)
    for at, place in enumerate(places):
        is_kept[at] = (np.linalg.norm(places[is_kept] - place, axis=1) >= least).all()
    for at in np.argsort(~is_kept, kind="stable"):
        if not is_kept[at] and room.max() > 0:
            rgb[at], places[at] = spare[room.argmax()], spare_places[room.argmax()]
        room = np.minimum(room, np.linalg.norm(spare_places - places[at], axis=1))
    return dict(zip(ordered, map(_as_hex, rgb), strict=True))


def range_colours(study: Study) -> dict[str, str]:
    """Of a population's classes, or of the animals, whose ranges then have the colours of their fixes."""
    if study.is_population:
        return distinct_colours(range_.group.id for range_ in study.ranges)
    return animal_colours(study.fixes, study.ranges[0].plane.crs)


def animal_colours(fixes: Fixes, crs: Crs) -> dict[str, str]:
    """The `distinct_colours` of the animals. Among many, one that looks like a neighbour changes.

    It takes the colour least in use of those that are unlike all its neighbours', or else the most unlike.
    """
    names, codes = fixes.animals
    colours = distinct_colours(names)
    if len(colours) <= MOST_DISTINCT:
        return colours
    medians = pd.DataFrame(fixes.xy).groupby(codes).median().set_axis(names).loc[list(colours)]
    centres = in_metres(medians.to_numpy(), crs.metres_per_unit)
    nearest = KDTree(centres).query(centres, NEIGHBOURS + 1)[1]
    rgb = (np.array([list(bytes.fromhex(colour[1:])) for colour in colours.values()]) / 255) ** GAMMA
    places, spare, least = _appearance(rgb), _spare_rgb(), CONTRAST / np.cbrt(MOST_DISTINCT)
    spare_places = _appearance(spare)
    room = KDTree(places).query(spare_places)[0]
    for at, name in enumerate(list(colours)):
        others = np.setdiff1d([*nearest[at], *np.flatnonzero((nearest == at).any(axis=1))], at)
        if np.linalg.norm(places[others] - places[at], axis=1).min() < least:
            contrast = np.linalg.norm(spare_places[:, None] - places[others], axis=2).min(axis=1)
            best = np.lexsort((room, np.minimum(contrast, least)))[-1]
            colours[name], places[at] = _as_hex(spare[best]), spare_places[best]
            room = np.minimum(room, np.linalg.norm(spare_places - places[at], axis=1))
    return colours


def period_colours(periods: Iterable[str]) -> dict[str, str]:
    """A colour for each period, in the order given."""
    names = list(dict.fromkeys(periods))
    if len(names) <= len(PERIOD_COLOURS):
        return dict(zip(names, PERIOD_COLOURS, strict=False))
    steps = np.arange(len(names))
    rgb = _rgb(np.take(LIGHTNESSES, steps, mode="wrap"), steps * GOLDEN)
    return dict(zip(names, map(_as_hex, rgb), strict=True))


def _own_rgb(name: str) -> Floats:
    number = int("".join(re.findall("[0-9]", name))[-9:] or 0)
    series = zlib.crc32(re.sub("[0-9]", "", name).encode(errors="replace"), SEED)
    lightness = LIGHTNESSES[(series + number) % len(LIGHTNESSES)]
    return _rgb(np.array([lightness]), np.array([series / 2**32 + number * GOLDEN]))[0]


def _spare_rgb() -> Floats:
    steps = np.arange(SPARE_COLOURS)
    return _rgb(np.linspace(LIGHTNESSES[0], LIGHTNESSES[-1], SPARE_COLOURS), steps * GOLDEN)


def _rgb(lightness: Floats, turns: Floats) -> Floats:
    """Linear red, green and blue, for each lightness and hue."""
    oklab = np.array([lightness, CHROMA * np.cos(2 * np.pi * turns), CHROMA * np.sin(2 * np.pi * turns)])
    return np.clip(CONES_TO_RGB @ (OKLAB_TO_CONES @ oklab) ** 3, 0, 1).T


def _appearance(rgb: Floats) -> Floats:
    """Places in Oklab, where distance is how unlike two colours look."""
    cones = np.cbrt(np.linalg.solve(CONES_TO_RGB, rgb.T))
    return np.linalg.solve(OKLAB_TO_CONES, cones).T * (LIGHTNESS_WEIGHT, 1, 1)


def _as_hex(rgb: Floats) -> str:
    return "#" + bytes(round(255 * part ** (1 / GAMMA)) for part in rgb).hex()


def darker(colour: str, share: float) -> str:
    """
    >>> darker("#ff8000", 0.5)
    '#804000'
    """
    return "#" + bytes(round(part * (1 - share)) for part in bytes.fromhex(colour[1:])).hex()
