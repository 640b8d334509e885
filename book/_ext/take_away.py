"""From the site to a running notebook: downloads that say how to install, and the buttons of a known repository.

GitHub's workflows name the repository in the environment. The Pages workflow puts copies for Colab on a branch of their
own, since Colab opens a notebook only from GitHub, and the sources cannot know their repository's address.
"""

import base64
import os
import posixpath
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.application import Sphinx
from sphinx.config import Config

COLAB_BRANCH = "colab-notebooks"
# Colab has Plotly, Matplotlib and SymPy, and needs no widgets. The extra "chapters" would upgrade them.
_COLAB_EXTRAS = "data,images"
_SET_UP = re.compile(r"\A%run .*\n+")  # lets a check run alone, from a file that a download lacks
_RELATIVE_LINK = re.compile(r"\]\(([\w./]+\.(?:md|ipynb))")


def _repository() -> tuple[str, str]:
    """Its ``owner/name``, or nothing, and the branch that is being built."""
    return os.environ.get("GITHUB_REPOSITORY", ""), os.environ.get("GITHUB_REF_NAME", "main")


def standalone(source: Path, page: str, extras: str = "chapters") -> str:
    """The notebook, with what a reader who has no other file of ours needs to run it."""
    notebook, (repository, branch) = nbformat.read(source, 4), _repository()
    opening = "> **Before you start.** This notebook needs Python 3.11 or later, and the package `ricl-core`."
    for cell in notebook.cells:
        cell.source = _SET_UP.sub("", cell.source)
        if cell.metadata.get("jupyter", {}).get("source_hidden"):
            cell.metadata.cellView = "form"  # Colab's name for folded code
    if repository:
        home = f"https://github.com/{repository}"
        for cell in notebook.cells:
            cell.source = _RELATIVE_LINK.sub(
                lambda link: f"]({home}/blob/{branch}/{posixpath.normpath(f'{page}/../{link[1]}')}",
                cell.source,
            )
        archive = f"{home}/archive/{os.environ.get('GITHUB_SHA', branch)}.zip"
        install = [
            new_markdown_cell(f"{opening} The next cell installs it from [the book's repository]({home})."),
            new_code_cell(f'%pip install --quiet "ricl-core[{extras}] @ {archive}"', id="install"),
        ]
    else:
        how = 'In the folder of the project that built this site, run `pip install ".[book]"` and then `jupyter lab`.'
        install = [new_markdown_cell(f"{opening} {how}")]
    install[0].id = "before-you-start"
    notebook.cells[1:1] = install
    notebook.nbformat_minor = 5  # cells have ids
    return nbformat.writes(notebook)


def name_repository(app: Sphinx, config: Config) -> None:
    repository, branch = _repository()
    if repository:
        config.html_theme_options |= {
            "repository_url": f"https://github.com/{repository}",
            "repository_branch": branch,
            **dict.fromkeys(["use_repository_button", "use_source_button", "use_issues_button"], True),
        }


def add_buttons(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if context.get("page_source_suffix") != ".ipynb":
        return
    source = Path(app.env.doc2path(page))
    notebook = standalone(source, page).encode()
    for group in context["header_buttons"]:
        for button in group.get("buttons", []):
            if button.get("label") == "download-source-button":
                # A browser would show a file on disk, and not save it. book.js names the download.
                button["url"] = f"data:application/x-ipynb+json;base64,{base64.b64encode(notebook).decode()}"
    if repository := _repository()[0]:
        copy = Path(app.outdir, "_notebooks", f"{page}.ipynb")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(standalone(source, page, _COLAB_EXTRAS), "utf-8")
        colab = f"https://colab.research.google.com/github/{repository}/blob/{COLAB_BRANCH}/{page}.ipynb"
        look = {"icon": "fas fa-rocket", "text": "Colab", "tooltip": "Run in Colab", "label": "colab-button"}
        context["header_buttons"].insert(0, {"type": "link", "url": colab, **look})


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", name_repository)
    app.connect("html-page-context", add_buttons, priority=600)  # after the theme has made its own
    return {"parallel_read_safe": True}
