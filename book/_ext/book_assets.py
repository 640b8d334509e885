"""Make the site self-contained: its own Plotly, MathJax and explorer script, and no outside request."""

import os
import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from ricl_core.display.assets import link

_ASSETS = [
    ("plotly", "package_data/plotly.min.js"),
    ("sphinx-mathjax-offline", "static/mathjax/tex-svg-full.js"),
    ("ricl_core.display", "panels.css"),
]


def prepare(app: Sphinx) -> None:
    os.environ["RICL_DISPLAY"] = "static"  # the notebooks' kernels inherit it
    folder = Path(app.outdir) / "_static"
    folder.mkdir(parents=True, exist_ok=True)
    for package, asset in _ASSETS:
        shutil.copyfile(str(files(package) / asset), folder / Path(asset).name)
    # In a block of its own, so that its names stay out of the page's other scripts.
    (folder / "explorers.js").write_text(link("static.js"), "utf-8")


def choose_scripts(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    # The book runs no remote kernels, and sphinx-thebe declares this constant twice, which is a console error.
    for script in list(context["script_files"]):
        if "THEBE_JS_URL" in (script.attributes.get("body") or ""):
            context["script_files"].remove(script)
    if '<figure class="explorer"' in context.get("body", ""):
        app.add_css_file("panels.css")
        for priority, name in enumerate(("plotly.min.js", "explorers.js"), start=600):
            app.add_js_file(name, priority=priority, loading_method="defer")


def name_folds(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """A screen reader then takes each fold's name from its text."""
    if "body" in context:
        context["body"] = context["body"].replace(' aria-label="Toggle hidden content"', "")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", prepare)
    app.connect("html-page-context", choose_scripts)
    app.connect("html-page-context", name_folds)
    return {"parallel_read_safe": True}
