"""Random landscapes whose true utilization distribution is known, on a 10 km square.

Each kind draws its shapes from a seed, so that no estimator can be tuned to one picture.
"""

import numpy as np
import shapely
from scipy.ndimage import distance_transform_edt, gaussian_filter

CELLS, SIDE = 320, 10_000.0
CELL = SIDE / CELLS
X, Y = np.meshgrid(*[(np.arange(CELLS) + 0.5) * CELL] * 2)


def distance(rng, spread, *, stretch=1.0, wander=0.0, bend=0.0):
    """Distance in spreads from a centre near the middle, along axes at a random angle."""
    x, y = rng.uniform(-wander, wander, 2) + SIDE / 2
    angle = rng.uniform(0, np.pi)
    along = ((X - x) * np.cos(angle) + (Y - y) * np.sin(angle)) / spread
    across = ((Y - y) * np.cos(angle) - (X - x) * np.sin(angle)) / spread
    return np.hypot(along, (across - bend * (along**2 - 1)) * stretch)


def gaussian(rng, spread, **shape):
    density = np.exp(-0.5 * distance(rng, spread, **shape) ** 2)
    return density / density.sum()


def terrain(rng, scale):
    """A smooth random field of unit variance, with features about `scale` metres across."""
    field = gaussian_filter(rng.normal(size=X.shape), scale / CELL, mode="wrap")
    return (field - field.mean()) / field.std()


def one_centre(rng):
    return gaussian(rng, 1100, stretch=rng.uniform(1, 1.5))


def several_centres(rng):
    return sum(
        rng.uniform(0.5, 1.5) * gaussian(rng, rng.uniform(400, 950), stretch=rng.uniform(1, 2), wander=2200)
        for _ in range(rng.integers(2, 6))
    )


def small_patches(rng):
    return sum(gaussian(rng, rng.uniform(200, 400), wander=3700) for _ in range(rng.integers(4, 12)))


def elongated(rng):
    return gaussian(rng, 1400, stretch=rng.uniform(4, 8))


def crescent(rng):
    return gaussian(rng, 1300, stretch=rng.uniform(3, 5), bend=0.3)


def heavy_tails(rng):
    return (1 + distance(rng, 500, stretch=rng.uniform(1, 2)) ** 2 / 4) ** -3


def patchy_habitat(rng):
    return gaussian(rng, 1300) * np.exp(0.8 * terrain(rng, 450))


def soft_ring(rng):
    return np.exp(-0.5 * ((distance(rng, 2600, stretch=1.2) - 1) / 0.17) ** 2 + 0.4 * terrain(rng, 1200))


def island(rng):
    land = distance(rng, 3000) + 0.22 * terrain(rng, 700) < 1
    return gaussian(rng, 2600, wander=1500) * land


def lakes(rng):
    water = (distance(rng, 1100, stretch=1.5, wander=1200) < 1) | (distance(rng, 600, wander=2000) < 1)
    return gaussian(rng, 1500) * ~water


def fence(rng):
    angle = rng.uniform(0, np.pi)
    u = (X - 5000) * np.cos(angle) + (Y - 5000) * np.sin(angle)
    v = (Y - 5000) * np.cos(angle) - (X - 5000) * np.sin(angle)
    return gaussian(rng, 2200, wander=1200) * (abs(u) < 3000) * (abs(v) < 2200) * ((u < 500) | (v < 0))


def shore(rng):
    land = X - 5000 + 500 * terrain(rng, 700) > 0
    return land * np.exp(-distance_transform_edt(land) * CELL / 700 - 0.5 * ((Y - 5000) / 1500) ** 2)


def valleys(rng):
    floor = distance_transform_edt(abs(terrain(rng, 1100)) > 0.03) * CELL < 380
    return gaussian(rng, 2300) * floor * (distance(rng, 4600) < 1)


def woodlots(rng):
    return gaussian(rng, 1900) * (terrain(rng, 600) > 0.4) * (distance(rng, 4600) < 1)


def dens(rng):
    spots = sum(gaussian(rng, rng.uniform(90, 200), wander=1500) for _ in range(rng.integers(1, 4)))
    return spots / spots.sum() * rng.uniform(0.4, 1.2) + gaussian(rng, 1300, stretch=1.3)


def step(rng):
    return gaussian(rng, 1400) * np.where(terrain(rng, 900) > 0, 1, 0.2)


KINDS = {
    kind.__name__.replace("_", " "): kind
    for kind in (
        *(
            one_centre,
            several_centres,
            small_patches,
            elongated,
            crescent,
            heavy_tails,
            patchy_habitat,
            soft_ring,
        ),
        *(island, lakes, fence, shore, valleys, woodlots, dens, step),
    )
}


def landscape(kind, seed):
    """The share of use in each cell."""
    density = KINDS[kind](np.random.default_rng(seed))
    return density / density.sum()


def true_isopleths(density):
    """For the 50 and 95 percent levels, the cells of the smallest region that holds that share of use."""
    values = np.sort(density.ravel())[::-1]
    return {level: density >= values[np.searchsorted(values.cumsum(), level / 100)] for level in (50, 95)}


def error(estimate, truth):
    """The area of the symmetric difference over the true area, averaged over the levels."""
    errors = []
    for level, cells in truth.items():
        isopleth = estimate.isopleth(level)
        shapely.prepare(isopleth)
        shared = shapely.contains_xy(isopleth, X[cells], Y[cells]).sum()
        errors.append((isopleth.area / CELL**2 - 2 * shared) / cells.sum() + 1)
    return np.mean(errors)


def fixes_on(density, n, seed):
    """Independent fixes, in metres."""
    rng = np.random.default_rng([seed, n])
    rows, columns = np.divmod(np.searchsorted(np.cumsum(density), rng.random(n)), CELLS)
    return (np.column_stack([columns, rows]) + rng.random((n, 2))) * CELL


def track_on(density, n, seed, step=500.0):
    """Autocorrelated fixes: a Metropolis walk, which in the long run uses space as `density` says."""
    rng = np.random.default_rng([seed, n, 1])
    moves, luck = rng.normal(scale=step / 2, size=(4 * n, 2)), rng.random(4 * n)
    here, use, track = fixes_on(density, 1, seed)[0], 0.0, []
    for move, chance in zip(moves, luck, strict=True):
        x, y = (here + move) / CELL
        there = density[int(y), int(x)] if 0 <= x < CELLS and 0 <= y < CELLS else 0.0
        if there > chance * use:
            here, use = here + move, there
        track.append(here)
    return np.array(track[::4]) + rng.normal(scale=5, size=(n, 2))
