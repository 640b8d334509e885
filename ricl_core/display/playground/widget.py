"""The playground as a widget, for a running kernel. widget.js is its view."""

from ...extras import require
from .bundle import STYLE_SHEET, started

anywidget, traitlets = (require(name, "book") for name in ("anywidget", "traitlets"))


class PlaygroundWidget(anywidget.AnyWidget):  # type: ignore[name-defined]
    _esm = f"export default {started('widget.js')};"
    _css = STYLE_SHEET
    views = traitlets.List().tag(sync=True)
    settings = traitlets.Dict().tag(sync=True)
    address = traitlets.Unicode().tag(sync=True)  # the page's state, which a reloaded page returns to
    key = traitlets.Unicode().tag(sync=True)  # its model's id, which finds its cell and its saved picture
    weights = traitlets.Dict().tag(sync=True)
