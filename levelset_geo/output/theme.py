"""The colours and opacities that the printed map, the interactive map, the report and QGIS all use."""

import re
import zlib

import numpy as np

INK, MUTED, GREY = "#1d2530", "#5d6773", "#808080"  # of text, of lesser text, and of unnamed animals
WARNING = "#8a5200"  # of the words on a doubtful range
CORE_OPACITY = 0.5  # where all of a range's isopleths lie on one another

GOLDEN = 0.381966  # of a turn: steps of this size keep any run of numbers evenly spread round the circle
LIGHTNESSES, CHROMA = (0.48, 0.61, 0.74), 0.16  # in Oklab, whose equal steps look equal
SEED = 34  # arbitrary; changing it changes every animal's colour
OKLAB_TO_CONES = np.array([[1, 0.39634, 0.21580], [1, -0.10556, -0.06385], [1, -0.08948, -1.29149]])
CONES_TO_RGB = np.array([[4.0767, -3.3077, 0.2310], [-1.2684, 2.6098, -0.3413], [-0.0042, -0.7034, 1.7076]])


def fill_opacity(isopleths: int) -> float:
    """The opacity of each of a range's nested isopleths, such that together they give `CORE_OPACITY`.

    A single isopleth is drawn like the outer one of two, so that what lies under it stays legible.

    >>> fill_opacity(2), round(1 - (1 - fill_opacity(5)) ** 5, 2)
    (0.293, 0.5)
    """
    return round(1 - (1 - CORE_OPACITY) ** (1 / max(2, isopleths)), 3)


def animal_colour(animal: str) -> str:
    """A colour from the name alone, so that it does not depend on which other animals are there.

    Names of a series, such as F01 to F12, are spread far apart. Two unrelated names may look alike.

    >>> animal_colour("F09") == animal_colour("F09") != animal_colour("F10")
    True
    """
    number = int("".join(re.findall("[0-9]", animal))[-9:] or 0)
    series = zlib.crc32(re.sub("[0-9]", "", animal).encode(errors="replace"), SEED)
    angle = 2 * np.pi * (series / 2**32 + number * GOLDEN)
    oklab = LIGHTNESSES[(series + number) % len(LIGHTNESSES)], CHROMA * np.cos(angle), CHROMA * np.sin(angle)
    linear = np.clip(CONES_TO_RGB @ (OKLAB_TO_CONES @ oklab) ** 3, 0, 1)
    return "#" + bytes(round(255 * part ** (1 / 2.2)) for part in linear).hex()


def darker(colour: str, share: float) -> str:
    """
    >>> darker("#ff8000", 0.5)
    '#804000'
    """
    return "#" + bytes(round(part * (1 - share)) for part in bytes.fromhex(colour[1:])).hex()
