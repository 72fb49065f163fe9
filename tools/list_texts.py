"""Write the plugin's texts as a Qt translation file, for Qt Linguist.

To add German, translate it, and compile it with: lrelease FILE -qm qgis_plugin/i18n/levelset_de.qm
"""

import argparse
import ast
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from levelset_geo import options
from levelset_geo.core.tracks import residency
from levelset_geo.hosting import ANALYSES, METHODS, PERIODS, STUDY

PLUGIN = Path(__file__).resolve().parent.parent / "qgis_plugin"


def texts() -> Iterator[str]:
    """Those that the plugin passes to `tr`: its own, and the words of the library's tables."""
    for path in sorted(PLUGIN.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "tr":
                yield from (each.value for each in node.args if isinstance(each, ast.Constant))
    lone = [value for value in vars(options).values() if isinstance(value, options.Option)]
    every = [*options.READING, *options.CLEANING, *STUDY.values(), *lone]
    for method in METHODS.values():
        yield from (method.title, method.summary, method.when)
        every += method.parameters
    for analysis in ANALYSES.values():
        yield from (analysis.title, analysis.help)
        every += analysis.options
    for option in every:
        yield from (option.label, option.help, *map(str.capitalize, option.choices))
    yield from map(str.capitalize, PERIODS)
    yield from (
        residency.RESIDENT,
        residency.UNKNOWN,
        residency.POOLED,
        residency.CENTRAL,
        *residency.DOUBTFUL,
    )


def write(path: Path) -> None:
    context = SubElement(root := Element("TS", version="2.1"), "context")
    SubElement(context, "name").text = "levelset"
    for text in dict.fromkeys(texts()):
        SubElement(message := SubElement(context, "message"), "source").text = text
        SubElement(message, "translation", type="unfinished")
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="such as levelset_de.ts")
    write(parser.parse_args().file)
