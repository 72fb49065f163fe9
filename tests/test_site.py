"""The manual's site, and the docstrings that its reference is made from."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import levelset_geo as lg

ROOT = Path(__file__).parent.parent
PUBLIC = {name: getattr(lg, name) for name in lg.__all__}
PUBLIC |= {f"HomeRanges.{name}": each for name, each in inspect.getmembers(lg.HomeRanges) if name[0] != "_"}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_describes_each_parameter_and_its_result(name):
    text = inspect.getdoc(PUBLIC[name])
    assert text
    if inspect.isfunction(PUBLIC[name]):
        parameters = inspect.signature(PUBLIC[name]).parameters.values()
        wanted = {each.name for each in parameters if each.kind != each.VAR_KEYWORD} - {"self"}
        assert wanted <= set(re.findall(r"^(\w+) : .+\n    \S", text, re.MULTILINE))
        assert "\nReturns\n-------\n" in text


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, ROOT / "tools/build_site.py", "-o", folder], check=True)
    return folder


@pytest.mark.slow
def test_the_menu_leads_to_every_page_and_the_reference_has_every_name(site):
    index, api = ((site / f"{name}.html").read_text("utf-8") for name in ("index", "api"))
    for page in (ROOT / "docs").rglob("*.md"):
        assert f'href="{page.relative_to(ROOT / "docs").with_suffix(".html").as_posix()}"' in index
    assert not [name for name in PUBLIC if f'id="levelset_geo.{name}"' not in api]
    assert "--levels" in (site / "commands.html").read_text("utf-8")


@pytest.mark.slow
def test_the_site_loads_nothing_from_the_network(site):
    loading = re.compile(r"""(<link[^>]* href=|\ssrc=|url\(|@import )["']?(https?:)?//""")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert len(files) > 20 and not [path for path in files if loading.search(path.read_text("utf-8"))]
