"""The examples in the manual run, and its links lead somewhere."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import click
import matplotlib
import pytest

import levelset_geo as lg
from levelset_geo.cli import commands
from levelset_geo.methods import METHODS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def blocks(page, languages):
    pattern = rf"^(<!-- not run -->\n+)?```(?:{languages})\n(.*?)^```"
    return re.findall(pattern, page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=pytest.mark.slow) if "tutorial" in page.name else page for page in PAGES],
    ids=name_of,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for not_run, code in blocks(page, "python|pycon"):
        if not_run:
            continue
        if code.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert not runner.run(example, clear_globs=False).failed
            names = example.globs
        else:
            exec(compile(code, page.name, "exec"), names)


@each_page
def test_commands_use_real_options(page):
    for _, code in blocks(page, "bash|sh|console"):
        for line in re.findall(r"levelset-geo ((?:estimate|demo|inspect) .*)", code.replace("\\\n", " ")):
            name, *words = shlex.split(line, comments=True)
            command = commands.commands[name]
            flags = {flag for option in command.get_params(click.Context(command)) for flag in option.opts}
            assert {word for word in words if re.match("--?[a-z]", word)} <= flags, line


@each_page
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_reference_names_every_keyword_method_and_parameter():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    keywords = set(inspect.signature(lg.home_range).parameters) - {"options"}
    members = {name for name in dir(lg.HomeRanges) if not name.startswith("_")}
    parameters = {parameter.name for method in METHODS.values() for parameter in method.parameters}
    wanted = {*lg.__all__, *keywords, *members, *METHODS, *parameters}
    assert not {name for name in wanted if not re.search(rf"`(lg\.)?{name}\b", reference)}
