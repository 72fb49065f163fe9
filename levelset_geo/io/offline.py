"""Keeping GDAL off the network: some local files only point to data, which may lie on a server."""

import html
import json
import mmap
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError

HEADER_BYTES = 2**16  # bytes; GDAL tells a format by fewer

_VIRTUAL = re.compile(rb"(?i)<(VRTDataset|OGRVRTDataSource)")
_SOURCE = re.compile(rb"(?is)<(SourceFilename|SourceDataset|SrcDataSource)\b[^>]*>(.*?)</\1")
_REPROJECTS = re.compile(rb"<ReprojectionTransformer|<OGRVRTWarpedLayer")
# Descriptions of services, and catalogues and recipes whose sources cannot be listed here.
_SERVICE = re.compile(
    rb"(?i)<OGR\w+DataSource|W[A-Z]+S_Capabilities|<GDAL_\w+|<WCS_GDAL|<TileMap|<MRF_META|<GDALTileIndexDataset"
    rb'|gdal_streamed_alg|"stac_version"'
)
# A file within a local archive, or a part of a file, such as NETCDF:"cover.nc":class.
_WITHIN = re.compile(r'/vsi(?:zip|gzip|tar)/(.+)|(?:NETCDF|HDF5|GPKG):"?(.+?)"?:[^:]*', re.IGNORECASE)
_NO_PATH = re.compile(r"^/vsi|^..+:|<")
_OPTIONS = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_DOWNLOAD_WFS_SCHEMA": "NO",  # the name that older GDALs know
    "GML_SKIP_RESOLVE_ELEMS": "ALL",
}


def require_no_fetching(path: Path) -> None:
    """Refuse a file that would have GDAL ask a server. A virtual file of local ones will do."""
    waiting, seen = [path], set()
    while waiting:
        file = waiting.pop()
        if file.is_file() and file.stat().st_size and file.resolve() not in seen:
            seen.add(file.resolve())
            waiting += [folder / name for name in _sources(file) for folder in (file.parent, Path())]


def _sources(path: Path) -> set[str]:
    """The files that this one is made of, if it is virtual."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if not _VIRTUAL.search(content[:HEADER_BYTES]):
            if _refers_to_remote_data(content):
                raise _remote_data_error(path)
            return set()
        # rasterio and pyogrio each have their own PROJ, and neither can take it off the network.
        if os.environ.get("PROJ_NETWORK", "").upper() in ("ON", "YES", "TRUE") and _REPROJECTS.search(
            content
        ):
            raise InputError(
                f"{path} reprojects another file, and with PROJ_NETWORK=ON that asks a server for datum "
                "grids. Give that file itself: any CRS will do."
            )
        names = {html.unescape(os.fsdecode(name)).strip() for _, name in _SOURCE.findall(content)}
    names = {(part[1] or part[2]) if (part := _WITHIN.fullmatch(name)) else name for name in names}
    if any(map(_NO_PATH.search, names)):
        raise _remote_data_error(path)
    return names


def _remote_data_error(path: Path) -> InputError:
    return InputError(f"{path.name} refers to data elsewhere, which is never fetched. Export a copy of it.")


def _refers_to_remote_data(content: mmap.mmap) -> bool:
    """Whether it describes a service, has a virtual table, or links to its CRS."""
    if _SERVICE.search(content[:HEADER_BYTES]) and b"\0" not in content[:16]:
        return True
    if content[:6] == b"SQLite":
        return bool(re.search(rb"(?i)VirtualOGR", content))
    for match in re.finditer(rb'(?i)"crs"\s*:\s*(?=\{)', content if b"{" in content[:256] else b""):
        with suppress(ValueError):
            start = content[match.end() : match.end() + HEADER_BYTES].decode(errors="replace")
            if re.search(r'(?i)"type": "(link|url)', json.dumps(json.JSONDecoder().raw_decode(start)[0])):
                return True
    return False


@contextmanager
def layers_offline() -> Iterator[None]:
    """While pyogrio reads, it fetches no schema and no remote file."""
    import pyogrio

    before = {name: pyogrio.get_gdal_config_option(name) for name in _OPTIONS}
    pyogrio.set_gdal_config_options(_OPTIONS)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*GML_DOWNLOAD_WFS_SCHEMA")
            yield
    finally:
        pyogrio.set_gdal_config_options(before)
