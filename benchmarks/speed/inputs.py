"""Simulated fixes, in metres, and the files that hold them."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

CENTRES = np.array([[0, 0], [2500, 1500], [-500, -3000]])
SPREADS = np.array([[900], [400], [1200]])
MEMORY = 0.95  # the correlation of one fix with the next
INTERVAL = 600  # seconds between fixes
MOST_NEIGHBOURS = 316


def simulated(shape, count, seed=0):
    """Three centres of activity. A track changes centre every 200 fixes; a nest has a third of them."""
    rng = np.random.default_rng(seed)
    noise, centre = rng.normal(size=(count, 2)), rng.integers(3, size=count)
    if shape == "independent":
        return CENTRES[centre] + SPREADS[centre] * noise
    centre = centre[np.arange(count) // 200]
    pull = (1 - MEMORY) * CENTRES[centre] + np.sqrt(1 - MEMORY**2) * SPREADS[centre] * noise
    xy = lfilter([1], [1, -MEMORY], pull, axis=0)
    if shape == "nest":
        sitting = np.arange(count) % 150 < 50
        xy[sitting] = 8 * noise[sitting]  # GPS error
    return xy


def save_fixes(path, shape, count):
    """Save an array, and return a k, with the radius and the a that give as many neighbours on average."""
    xy, k, rng = simulated(shape, count), min(round(count**0.5), MOST_NEIGHBOURS), np.random.default_rng(0)
    xy.tofile(path)
    others = rng.permutation(xy)[:10_000]
    distances = np.sort(cdist(rng.permutation(xy)[:500], others), axis=1)
    sums = distances.cumsum(axis=1) * count / len(others)
    return {"k": k, "radius": np.quantile(distances, k / count), "a": np.quantile(sums, k / count)}


def save_study(path, count, animals):
    """Save tracks of unequal length in lon/lat, as a GeoPackage or as a Movebank CSV file."""
    import geopandas
    import pandas

    shares = np.linspace(1, 20, animals)
    counts = np.round(count * shares / shares.sum()).astype(int)
    xy = np.vstack([simulated("track", n, seed) + 3000 * seed for seed, n in enumerate(counts)])
    lon, lat = (xy / [78_800, 111_100] + [15, 45]).T
    ids = np.repeat([f"A{number}" for number in range(animals)], counts)
    times = pandas.date_range("2005", periods=len(xy), freq=f"{INTERVAL}s")
    if Path(path).suffix == ".gpkg":
        points = geopandas.points_from_xy(lon, lat, crs=4326)
        geopandas.GeoDataFrame({"id": ids, "time": times.tz_localize("UTC")}, geometry=points).to_file(path)
        return {}
    columns = {
        "event-id": np.arange(len(xy)),
        "visible": "true",
        "timestamp": times.astype(str) + ".000",
        "location-long": lon.round(7),
        "location-lat": lat.round(7),
        "sensor-type": "gps",
        "individual-taxon-canonical-name": "Cervus elaphus",
        "tag-local-identifier": ids,
        "individual-local-identifier": ids,
        "study-name": "Simulated study",
    }
    pandas.DataFrame(columns).to_csv(path, index=False)
    return {}


def save_herd(path, animals, fixes, spacing, hours):
    """Save residents whose ranges, of about 3 km, stand in rows so many metres apart."""
    import pandas

    rng, side = np.random.default_rng(0), int(np.ceil(animals**0.5))
    tracks = []
    for animal in range(animals):
        memory = rng.uniform(0.5, 0.9)
        xy = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(fixes + 50, 2)), axis=0)[50:]
        tracks.append(xy * rng.uniform(300, 700, 2) + spacing * np.array(divmod(animal, side)))
    lon, lat = (np.vstack(tracks) / [78_800, 111_100] + [15, 45]).round(6).T
    times = np.tile(pandas.date_range("2024", periods=fixes, freq=f"{hours}h"), animals)
    ids = np.repeat([f"A{number}" for number in range(animals)], fixes)
    pandas.DataFrame({"id": ids, "timestamp": times, "longitude": lon, "latitude": lat}).to_csv(
        path, index=False
    )
    return {}


def save_files(folder, animals, fixes, is_colony):
    """Save a file for each resident. A colony's birds all begin together, and sit on nests metres apart."""
    import pandas

    save_herd(path := Path(folder, "all.csv"), animals, fixes, 100 if is_colony else 2500, 1)
    table = pandas.read_csv(path)
    path.unlink()
    for name, own in table.groupby("id"):
        if is_colony:
            place = own[["longitude", "latitude"]]
            away = np.where(np.arange(fixes) % 48 < 24, 0.005, 10)[:, None]
            own = own.assign(**((place - [15, 45]) * away + [15, 45]).round(6))
        own.drop(columns="id").to_csv(Path(folder, f"{name}.csv"), index=False)
    return {}


def save_cover(path):
    """Save five classes of habitat in patches, in cells of 30 m, under the first 2,000 of a close herd."""
    import rasterio
    from scipy.ndimage import gaussian_filter

    field = gaussian_filter(np.random.default_rng(0).normal(size=(4400, 4400)), 6)
    grid = {"crs": 32633, "transform": rasterio.Affine(30, 0, 490_000, 0, -30, 5_105_000)}
    with rasterio.open(path, "w", "GTiff", 4400, 4400, 1, dtype="uint8", compress="deflate", **grid) as file:
        file.write(np.digitize(field, [-0.04, 0, 0.02, 0.06]).astype("uint8"), 1)
    return {}
