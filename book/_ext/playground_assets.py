"""Give the playground's script and style sheet to the pages that show it, and links their state."""

import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from ricl_core.display.playground.bundle import STYLE_SHEET, started

_STATE_LINK = re.compile(r"\[([^][]+)\]\(([\w./]*playground)\.ipynb(#(?:prompt|inside|train))(\?[^)\s]+)?\)")


def link_states(app: Sphinx, page: str, source: list[str]) -> None:
    """JupyterLab can follow ``playground.ipynb#view?state``. A browser needs the state before the view."""
    source[0] = _STATE_LINK.sub(r"<a href='\2.html\4\3'>\1</a>", source[0])


def write_assets(app: Sphinx) -> None:
    folder = Path(app.outdir) / "_static"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "playground.js").write_text(started("site.js"), encoding="utf-8")
    (folder / "playground.css").write_text(STYLE_SHEET, encoding="utf-8")


def add_assets(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if '<div class="playground ' in context.get("body", ""):
        app.add_css_file("playground.css")
        app.add_js_file("playground.js", priority=400, loading_method="defer")  # before MathJax and Plotly


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_assets)
    app.connect("source-read", link_states, priority=400)  # before links are put in lower case
    app.connect("html-page-context", add_assets)
    return {"parallel_read_safe": True}
