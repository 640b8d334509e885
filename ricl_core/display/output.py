"""Where a cell's output is going: to the site, to a reader in JupyterLab, or into a file."""

import os
from typing import Any

from ..extras import require

# A folded cell shows its first line in JupyterLab, so that line is a label.
LABELS = {
    "solution": "# Solution (click here for its code)",
    "question": "# Question (its code holds the answer)",
}


def building_site() -> bool:
    return os.environ.get("RICL_DISPLAY") == "static"


def reader_is_present() -> bool:
    """Whether someone could move a slider. Papermill and nbval tell the kernel that nobody can type."""
    return _request().get("allow_stdin", False)


def reader_is_in_colab() -> bool:
    """Colab's widgets are too old for ours, so it is given the site's explorers and playground."""
    return "COLAB_RELEASE_TAG" in os.environ and reader_is_present()


def in_solution() -> bool:
    """Whether output must fold itself, since JupyterLab unfolds the output of every cell that it runs."""
    return _request().get("code", "").startswith(LABELS["solution"])


def fold(summary: str, body: str) -> str:
    """Markdown or HTML that stays hidden until ``summary`` is clicked."""
    return f'<details><summary style="cursor: pointer">{summary}</summary>\n\n{body}\n\n</details>'


def display(bundle: dict[str, Any]) -> None:
    require("IPython.display", "book").display(bundle, raw=True)


def _request() -> dict[str, Any]:
    """The message that asked the kernel to run this cell."""
    shell = require("IPython", "book").get_ipython()
    return shell.get_parent().get("content", {}) if hasattr(shell, "get_parent") else {}
