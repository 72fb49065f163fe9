"""Pages as trees of elements. ElementTree writes them, so that a user's names stay text."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring  # nosec B405

from .leaflet import SCRIPT, STYLE

WEB = Path(__file__).with_name("web")
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'; img-src data:"
)

Content = Element | str | None


def tag(name: str, /, *children: Content, **attributes: object) -> Element:
    """An element. None leaves out a child or an attribute. In an attribute's name, `_` stands for `-`.

    >>> to_html(tag("p", "<b>", tag("i", "a"), None, "&", class_="note"))
    '<p class="note">&lt;b&gt;<i>a</i>&amp;</p>'
    """
    given = {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()}
    element = Element(name, {key: str(value) for key, value in given.items() if value is not None})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def to_html(element: Element) -> str:
    return tostring(element, encoding="unicode", method="html")


def page(title: str, body: Iterable[Content], *, parts: Sequence[str], tiles: bool = False) -> str:
    """A whole page that holds Leaflet, and the style and script of each of `parts` from the folder web.

    Its policy makes a browser refuse every request, except for pictures if it has `tiles`.
    """
    styles = [STYLE, *((WEB / f"{name}.css").read_text("utf-8") for name in parts)]
    scripts = [SCRIPT, *((WEB / f"{name}.js").read_text("utf-8") for name in parts)]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY + " http: https: file:" * tiles),
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        *(tag("style", style) for style in styles),
    )
    html = tag("html", head, tag("body", *body, *(tag("script", script) for script in scripts)), lang="en")
    return f"<!DOCTYPE html>\n{to_html(html)}\n"
