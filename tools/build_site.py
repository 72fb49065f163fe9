"""Build the manual as a site: every page of docs/, and a reference made from the docstrings.

The site loads nothing from the network, and opens from a folder. A broken link or docstring fails the build.
"""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

import click
from docutils import nodes
from latex2mathml.converter import convert
from sphinx.cmd.build import build_main

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
sys.path[:0] = [str(ROOT), str(ROOT / "tools")]

import levelset_geo  # noqa: E402
from levelset_geo.cli import commands  # noqa: E402
from levelset_geo.cli.help import ALL, topic_page  # noqa: E402
from levelset_geo.cli.options import Command  # noqa: E402
from levelset_geo.methods import METHODS  # noqa: E402

OUTSIDE = {ROOT / "README.md": "index.md"} | {
    ROOT / name: name.lower() for name in ("CHANGELOG.md", "CONTRIBUTING.md")
}
RETURNED = {  # what public functions give back, and the members that are for users
    "levelset_geo.Estimate": "isopleth, threshold, level_set, density, coverage",
    "levelset_geo.Account": "read, used, left_out, notes, summary, rows",
    "levelset_geo.output.interactive.InteractiveMap": "save",
}
LINK = re.compile(r"(!?)\[([^]]*)]\((?!https?:|#)([^)#\s]+)(#[^)]*)?\)")
SETTINGS = {
    "project": "levelset-geo",
    "release": levelset_geo.__version__,
    "extensions": ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "build_site"],
    "html_theme": "furo",
    "html_title": "levelset-geo",
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_show_sphinx": False,
    "html_math_renderer": "mathml",
    "myst_enable_extensions": ["dollarmath"],
    "myst_fence_as_directive": ["math"],
    "myst_heading_anchors": 4,
    "smartquotes": False,  # they would turn --option into a dash
    "default_role": "code",
    "autodoc_typehints": "none",
    "autodoc_member_order": "bysource",
    "napoleon_use_ivar": True,
}


def setup(app) -> None:
    """Sphinx calls this. Formulas become MathML, which browsers draw without a script from the network."""

    def write(writer, node: nodes.Element) -> None:
        writer.body.append(
            convert(node.astext(), display="inline" if isinstance(node, nodes.math) else "block")
        )
        raise nodes.SkipNode

    app.add_html_math_renderer("mathml", (write, None), (write, None))


def pages() -> dict[Path, str]:
    """Each source, and its name on the site."""
    found = {path: path.relative_to(DOCS).as_posix() for path in sorted(DOCS.rglob("*.md"))}
    return found | {path: name for path, name in OUTSIDE.items() if path.exists()}


def relinked(source: Path, names: dict[Path, str]) -> str:
    """A page with its links led to the site's files. A link to any other file of the repository is text."""

    def link(found: re.Match[str]) -> str:
        mark, words, target, anchor = found.groups("")
        path = (source.parent / target).resolve()
        if path not in names and not path.is_relative_to(DOCS):
            return words
        name = names.get(path) or path.relative_to(DOCS).as_posix()
        return f"{mark}[{words}]({'../' * names[source].count('/')}{name}{anchor})"

    return LINK.sub(link, source.read_text("utf-8"))


def menu(names: dict[Path, str]) -> str:
    """The headings and the order of the README's list of pages. Pages that it lacks come last."""
    manual = (ROOT / "README.md").read_text("utf-8").split("\n## Manual\n")[1].split("\n## ")[0]
    left = [*(name for name in names.values() if name != "index.md"), "api.md", "commands.md"]
    parts = []
    for caption, rows in [
        *re.findall(r"^\| (.+?) \|.*\n\| ---.*\n((?:\|.*\n)+)", manual, re.M),
        ("More", ""),
    ]:
        listed = dict.fromkeys(names.get(ROOT / link[2]) for link in LINK.findall(rows))
        own = [name for name in listed if name in left] if rows else list(left)
        own += ["api.md", "commands.md"] * (bool(rows) and "reference.md" in own)
        left = [name for name in left if name not in own]
        if own:
            parts.append("\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", *own, "```"]))
    return "\n\n".join(parts)


def api_page() -> str:
    lines = [
        "# Python API",
        "Every name of `import levelset_geo as lg`. Lengths are metres, and levels percent.",
    ]
    public = [(f"levelset_geo.{name}", getattr(levelset_geo, name)) for name in levelset_geo.__all__]
    errors = [name for name, value in public if isinstance(value, type) and issubclass(value, Exception)]
    classes = [name for name, value in public if isinstance(value, type) and name not in errors]
    sections = {
        "Functions": [f"autofunction:: {name}" for name, value in public if not isinstance(value, type)],
        "Results": [
            f"autoclass:: {name}()\n   :members: {RETURNED.get(name, '')}"
            + "\n   :inherited-members:" * (name not in RETURNED)
            for name in dict.fromkeys([*classes, *RETURNED])
        ],
        "Errors and warnings": [f"autoexception:: {name}()" for name in errors],
    }
    for heading, directives in sections.items():
        lines += [f"## {heading}", *(f"```{{eval-rst}}\n.. {each}\n```" for each in directives)]
    lines += ["## Parameters of the methods", "Each is a keyword of `home_range` and of `fit`."]
    for name, method in METHODS.items():
        lines += [f"### {name}", method.when]
        lines += [f"- `{each.name}`: {each.help}" for each in method.parameters]
    return "\n\n".join(lines)


def commands_page() -> str:
    lines = ["# Commands"]
    for name, command in commands.commands.items():
        context = click.Context(command, info_name=f"levelset-geo {name}", terminal_width=96)
        text = command.get_help(context)
        if isinstance(command, Command):
            text += f"\n\n{topic_page(command, context, ALL)}"
        lines += [f"## {name}", f"```text\n{text}\n```"]
    return "\n\n".join(lines)


def build(folder: Path, *, strict: bool = True) -> Path:
    """Write the site into a folder. docs/NAME.md becomes NAME.html. With `strict`, any warning fails."""
    names = pages()
    texts = {name: relinked(source, names) for source, name in names.items()}
    texts |= {"api.md": api_page(), "commands.md": commands_page()}
    texts["index.md"] += f"\n{menu(names)}\n"
    texts["conf.py"] = "".join(f"{name} = {value!r}\n" for name, value in SETTINGS.items())
    with tempfile.TemporaryDirectory() as scratch:
        source = shutil.copytree(DOCS, Path(scratch, "source"))
        for name, text in texts.items():
            (source / name).write_text(text, "utf-8")
        flags = ["--quiet", "--doctree-dir", scratch, *["--fail-on-warning"] * strict]
        if build_main([*flags, str(source), str(folder)]):
            sys.exit("The manual has faults; they are listed above.")
    for unused in (folder / ".buildinfo", folder / "objects.inv", *folder.rglob("*.map")):
        unused.unlink()
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-o", "--output", type=Path, default=ROOT / "dist/manual", help="default: dist/manual"
    )
    print(build(parser.parse_args().output) / "index.html")
