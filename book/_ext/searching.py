"""What the search page needs beyond Sphinx's index: the paper's equations, and each page's text for excerpts.

The text is a script, since a page that is opened from disk may fetch no other.
"""

import html
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, NavigableString, Tag
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

_NUMBERS = re.compile(r"(A?)(\d+)(?:–A?(\d+))?")
_CITATION = re.compile(rf"(\(?)Eqs?\.\s((?:{_NUMBERS.pattern}(?:,\s|,?\sand\s)?)+)")
_ANSWERS = "details.solution, .tag_question details"
_NOT_PROSE = "script, style, svg, :not(.proof) > summary, .headerlink, .cell_input, .highlight, .controls"


def _equations(numbers: str) -> Iterator[str]:
    """Each equation in a citation such as "6 and A48–A50"."""
    for appendix, first, last in _NUMBERS.findall(numbers):
        yield from (f"{appendix}{number}" for number in range(int(first), int(last or first) + 1))


class IndexEquations(SphinxTransform):
    """List where a chapter first states each equation, which it does with "(Eq. 4)", or else first mentions it."""

    default_priority = 800  # before Sphinx collects the index

    def apply(self, **options: Any) -> None:
        if not re.match(r"notebooks/\d", self.env.docname):
            return
        stated: dict[str, nodes.Element] = {}
        mentioned: dict[str, nodes.Element] = {}
        for block in self.document.findall(lambda node: isinstance(node, nodes.paragraph | nodes.math_block)):
            for bracket, numbers, *_ in _CITATION.findall(block.astext()):
                for number in _equations(numbers):
                    (stated if bracket else mentioned).setdefault(number, block)
        for number, block in (mentioned | stated).items():
            if not block["ids"]:
                block["ids"].append(f"eq-{number.lower()}")
            entry = ("single", f"Eq. {number}", block["ids"][0], "main" if number in stated else "", None)
            self.document += addnodes.index(entries=[entry])


def _readable(tex: str) -> str:
    """HTML names its Greek letters and most signs as TeX does. Anything harder is left out."""
    text = html.unescape(re.sub(r"\\([a-zA-Z]+)", r"&\1;", tex[2:-2].replace(r"\|", "‖")))
    return "…" if re.search(r"[\\&;{]", text) else text


def _prose(page: Path) -> dict[str, Any]:
    """The page's text, and how far into it each anchor lies."""
    (article,) = BeautifulSoup(page.read_text("utf-8"), "html.parser").select("article.bd-article")
    for unwanted in article.select(f"{_NOT_PROSE}, {_ANSWERS}"):
        unwanted.clear()
    for formula in article.select(".math"):
        formula.string = _readable(formula.get_text()) if formula.name == "span" else "…"
    text, anchors = "", dict[str, int]()
    for node in article.descendants:
        if isinstance(node, Tag) and node.has_attr("id"):
            anchors.setdefault(str(node["id"]), len(text))
        elif type(node) is NavigableString:  # and not a comment
            words = re.sub(r"\s+", " ", node)
            text += words.lstrip() if text.endswith(" ") else words
    return {"text": text, "anchors": anchors}


def write_prose(app: Sphinx, failure: Exception | None) -> None:
    if failure is None:
        pages = {name: _prose(Path(app.outdir, f"{name}.html")) for name in sorted(app.env.found_docs)}
        script = f"const PROSE = {json.dumps(pages, ensure_ascii=False)};"
        Path(app.outdir, "_static/prose.js").write_text(script, "utf-8")


def add_scripts(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if page == "search":
        for name in ("prose.js", "search.js"):
            app.add_js_file(name, loading_method="defer")  # after Sphinx's own


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_transform(IndexEquations)
    app.connect("html-page-context", add_scripts)
    app.connect("build-finished", write_prose)
    return {"parallel_read_safe": True}
