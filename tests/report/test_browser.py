import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browser import needs_chromium, opened

import levelset_geo as lg

pytestmark = needs_chromium

SEARCH = """<script>
document.body.dataset.injected = document.querySelectorAll("b, i").length;
const box = document.getElementById("find");
box.value = "=1+1";
box.dispatchEvent(new Event("input"));
const shown = [...document.querySelectorAll("article")].filter((card) => card.offsetHeight);
document.body.dataset.shown = shown.map((card) => encodeURIComponent(card.querySelector(".name").innerText));
</script>"""


@pytest.fixture(scope="module")
def page(fixes, tmp_path_factory):
    named = fixes.replace({"id": {"Alva": "<b>=1+1", "Birk": "</script><i>\"'$links"}})
    path = lg.home_range(named, method="mcp").report(tmp_path_factory.mktemp("page") / "report.html")
    return path.read_text("utf-8")


def test_the_page_runs_without_errors_and_finds_a_name_that_stays_text(page, tmp_path):
    (tmp_path / "report.html").write_text(page + SEARCH, "utf-8")
    dom, console = opened(tmp_path / "report.html")
    assert console == []  # a request that the policy refused would show here too
    assert 'data-injected="0"' in dom and 'data-shown="%3Cb%3E%3D1%2B1"' in dom


def test_the_policy_stops_any_request(page, tmp_path):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        without_policy = re.sub('<meta http-equiv="Content-Security-Policy".*', "", page, count=1)
        for name, text in (("guarded", page), ("unguarded", without_policy)):
            image = f'<img src="http://127.0.0.1:{server.server_port}/{name}">'
            (tmp_path / f"{name}.html").write_text(text + image, "utf-8")
            _, console = opened(tmp_path / f"{name}.html")
            assert bool(re.search("Content Security Policy", str(console))) == (name == "guarded")
        server.shutdown()
    assert requests == ["/unguarded"]
