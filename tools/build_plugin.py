"""Write the QGIS plugin's zip: qgis_plugin/, metadata.txt, the licence, the library, Leaflet, the manual."""

import argparse
import re
import runpy
import subprocess
import sys
import tempfile
import venv
import zipfile
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAME = "levelset_home_range"
LIBRARY = "levelset_geo"
LEAFLET = "output/leaflet.py"
SHIPPED = {".py", ".svg", ".html", ".css", ".js"}


def version() -> str:
    source = (ROOT / LIBRARY / "__init__.py").read_text(encoding="utf-8")
    return re.findall(r'^__version__ = "(.+)"', source, re.MULTILINE)[0]


def sources(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in SHIPPED:
            yield path.relative_to(folder), path.read_text(encoding="utf-8")


def contents() -> Iterator[tuple[str, str]]:
    """The name and text of each file in the plugin's folder."""
    metadata = (ROOT / "metadata.txt").read_text(encoding="utf-8")
    yield "metadata.txt", f"{metadata[metadata.index('[general]') :]}version={version()}\n"
    yield "LICENSE", (ROOT / "LICENSE").read_text(encoding="utf-8")
    for path, text in sources(ROOT / "qgis_plugin"):
        # The plugin imports the copy of the library beside it, never one installed in QGIS's Python.
        dots = "." * len(path.parts)
        yield path.as_posix(), re.sub(rf"^(\s*from )(?={LIBRARY}\b)", rf"\1{dots}", text, flags=re.MULTILINE)
    library = {path.as_posix(): text for path, text in sources(ROOT / LIBRARY)}
    leaflet = runpy.run_path(str(ROOT / LIBRARY / LEAFLET))  # QGIS does not have the package that it reads
    library[LEAFLET] = "".join(f"{name} = {leaflet[name]!r}\n" for name in ("STYLE", "SCRIPT"))
    yield "LICENSE-Leaflet", leaflet["LICENCE"]
    for name, text in library.items():
        yield f"{LIBRARY}/{name}", text


def translations() -> Iterator[tuple[str, bytes]]:
    for path in sorted(ROOT.glob("qgis_plugin/i18n/*.qm")):
        yield f"i18n/{path.name}", path.read_bytes()


def manual() -> Iterator[tuple[str, bytes]]:
    """The pages that the Help buttons open."""
    try:
        import build_site
    except ModuleNotFoundError as error:
        print(f"{error}, so the zip has no manual. Add --install to include it.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as scratch:
        build_site.build(site := Path(scratch, "manual"), strict=False)
        for path in filter(Path.is_file, sorted(site.rglob("*"))):
            yield path.relative_to(scratch).as_posix(), path.read_bytes()


def build(folder: Path, *, with_manual: bool = True) -> Path:
    """Write the zip into a folder. The same sources give the same bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / f"{NAME}.part"
    with zipfile.ZipFile(unfinished, "w") as archive:
        for name, text in [*contents(), *translations(), *(manual() if with_manual else ())]:
            member = zipfile.ZipInfo(f"{NAME}/{name}")
            member.external_attr = 0o100644 << 16
            archive.writestr(member, text, zipfile.ZIP_DEFLATED)
    return unfinished.replace(folder / f"{NAME}.zip")


def build_in_own_environment(options: list[str]) -> int:
    """Run this script again in a temporary environment that has all it needs, and give its exit status."""
    with tempfile.TemporaryDirectory() as scratch:
        builder = venv.EnvBuilder(with_pip=True)
        builder.create(scratch)
        python = builder.ensure_directories(scratch).env_exe
        installing = subprocess.run([python, "-m", "pip", "install", "--quiet", f"{ROOT}[docs]", "bandit"])
        return installing.returncode or subprocess.run([python, __file__, *options]).returncode


def main() -> None:
    import plugin_site

    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="folder (default: dist)")
    parser.add_argument("--no-manual", action="store_true", help="quicker, but the tools have no Help button")
    parser.add_argument("--install", action="store_true", help="first download what the build needs")
    parser.add_argument(
        "--publish", action="store_true", help="also require the publisher's fields and Bandit"
    )
    arguments = parser.parse_args()
    if arguments.install:
        sys.exit(build_in_own_environment([each for each in sys.argv[1:] if each != "--install"]))
    try:
        path = build(arguments.output, with_manual=not arguments.no_manual)
    except PackageNotFoundError as error:
        sys.exit(f"The build needs the package {error.name}. Add --install to have it downloaded.")
    if faults := list(plugin_site.faults(path, publishing=arguments.publish)):
        sys.exit("\n".join([f"The QGIS plugin site would refuse {path}:", *faults]))
    print(path)


if __name__ == "__main__":
    main()
