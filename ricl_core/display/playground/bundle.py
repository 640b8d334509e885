"""The playground's style sheet and script, each in one piece."""

import json

from ..assets import link, source

_STYLES = ("page", "controls", "marks", "prompt", "inside")
STYLE_SHEET = "".join(source(f"playground/styles/{name}.css") for name in _STYLES)


def started(entry: str) -> str:
    """An expression that calls the ``start`` of the module ``entry`` with the worker's script."""
    return f"{link(f'playground/{entry}')}.start({json.dumps(link('playground/worker.js'))})"
