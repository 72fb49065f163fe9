"""The rules of the QGIS plugin site. CONTRIBUTING.md says what a publisher must fill in."""

import configparser
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

MAX_BYTES = 25_000_000
FILES = ("__init__.py", "metadata.txt", "LICENSE")
FIELDS = ("name", "description", "about", "version", "author", "qgisMinimumVersion")
PUBLISHERS_FIELDS = ("homepage", "repository", "tracker", "email")
REFUSED = re.compile(r"__pycache__|/tests?[/_]|/\.|\.(pyc|pyd|so|dll|dylib|exe)$")


def faults(path: Path, *, publishing: bool = False) -> Iterator[str]:
    """Why the site would refuse this zip. The publisher's fields and Bandit count only when `publishing`."""
    if path.stat().st_size > MAX_BYTES:
        yield f"The zip is larger than {MAX_BYTES / 1e6:g} MB."
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        top, *others = sorted({name.split("/")[0] for name in names})
        if others or "plugin" in top.lower():
            yield "The zip must have one top folder, whose name does not include 'plugin'."
        yield from (f"{name} is missing." for name in FILES if f"{top}/{name}" not in names)
        yield from (f"{name} is a binary, a test or hidden." for name in names if REFUSED.search(name))
        if f"{top}/metadata.txt" in names:
            yield from _metadata_faults(archive, top, FIELDS + PUBLISHERS_FIELDS * publishing)
        if publishing:
            yield from _bandit_faults(archive)


def _metadata_faults(archive: zipfile.ZipFile, top: str, fields: tuple[str, ...]) -> Iterator[str]:
    parser = configparser.ConfigParser()
    try:
        parser.read_string(archive.read(f"{top}/metadata.txt").decode())
        general = dict(parser.items("general"))
    except configparser.Error as error:
        yield f"metadata.txt cannot be read: {error}"
        return
    yield from (f"metadata.txt has no {name}." for name in fields if not general.get(name.lower()))
    if (icon := general.get("icon")) and f"{top}/{icon}" not in archive.namelist():
        yield f"The icon {icon} is missing."


def _bandit_faults(archive: zipfile.ZipFile) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        archive.extractall(scratch)
        scan = subprocess.run(
            [sys.executable, "-m", "bandit", "-qr", scratch], capture_output=True, text=True
        )
    if scan.returncode:
        yield f"The scan with Bandit did not pass:\n{scan.stdout}{scan.stderr}"
