"""An explorer as ipywidgets, for a running kernel."""

import functools
import io
import math
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from html import escape
from typing import Any, ClassVar

from ..extras import require
from .assets import link, source
from .output import display
from .sliders import Slider, render, written

widgets, anywidget, traitlets = (require(name, "book") for name in ("ipywidgets", "anywidget", "traitlets"))
cloudpickle = require("cloudpickle", "book")

_STYLE = source("panels.css") + source("live.css")
_WAKE = "choose Run ▸ Run All Cells"
_SLOW_SECONDS = 0.25


class _Channel(widgets.Widget):  # type: ignore[name-defined]
    """All that passes between the kernel and live.js."""

    state = traitlets.Dict({"figures": [], "readouts": []}).tag(sync=True)
    busy = traitlets.Bool(True).tag(sync=True)
    # Not part of the synchronised state, because 5 MB there keeps the page from reloading.
    plotly = traitlets.Unicode(source("package_data/plotly.min.js", "plotly"))


class _Panels(anywidget.AnyWidget):  # type: ignore[name-defined]
    """Drawn by the site's script, because JupyterLab's Plotly renderer draws each figure several times."""

    _esm = f"export default {link('live.js')};"
    _css = _STYLE
    channel = traitlets.Unicode().tag(sync=True)
    sliders = traitlets.List().tag(sync=True)
    caption = traitlets.Unicode().tag(sync=True)


class _Copier(cloudpickle.Pickler):  # type: ignore[name-defined]
    def reducer_override(self, value: Any) -> Any:
        is_the_notebooks = getattr(value, "__module__", None) == "__main__"
        if is_the_notebooks and hasattr(type(value), "cache_clear"):
            return functools.cache, (value.__wrapped__,)  # or it would still read the notebook's variables
        if is_the_notebooks and isinstance(value, type):
            return NotImplemented  # loading a copy of a class would rewrite the original's methods
        return super().reducer_override(value)


def frozen(view: Callable[..., Any]) -> Callable[..., Any]:
    """``view`` with its own copy of the notebook's variables that it reads, which later cells cannot change."""
    with suppress(Exception):  # a view that holds, say, an open file cannot be copied
        _Copier(file := io.BytesIO()).dump(view)
        return cloudpickle.loads(file.getvalue())
    return view


class LiveExplorer:
    """Sliders above the view's figures. Each move calls ``view``."""

    _plotly_sent: ClassVar[bool] = False

    def __init__(self, view: Callable[..., Any], caption: str, sliders: dict[str, Slider]) -> None:
        self.view, self.caption = frozen(view) if sliders else view, caption
        self.controls = {name: _control(slider) for name, slider in sliders.items()}
        self.channel = _Channel()
        self.channel.on_msg(lambda *_request: self.channel.send_state("plotly"))
        for control in self.controls.values():
            control.observe(lambda _change: self._redraw(), "value")

    def show(self) -> None:
        """Display the widget, and below it the picture that takes its place once the kernel has gone."""
        # Sent unasked, since the kernel answers nothing until every cell has run.
        if not LiveExplorer._plotly_sent:
            self.channel.send_state("plotly")
            LiveExplorer._plotly_sent = True
        sliders = [control.model_id for control in self.controls.values()]
        panels = _Panels(channel=self.channel.model_id, sliders=sliders, caption=self.caption)
        box = widgets.VBox([*self.controls.values(), panels]).add_class("live-explorer")
        display(box._repr_mimebundle_() | {"text/plain": ""})
        undrawn = f'<p class="asleep">To draw this figure, {_WAKE}.</p><p>{escape(self.caption)}</p>'
        saved = f'<style>{_STYLE}</style><figure class="explorer">{undrawn}</figure>'
        display({"text/html": f'<div class="saved-explorer saved-{self.channel.model_id}">{saved}</div>'})
        if error := self._redraw():
            raise error

    def _redraw(self) -> BaseException | None:
        """Send the view's result, or what it raised, to the page. Returns what it raised."""
        self.channel.busy = True
        started, error = time.perf_counter(), None
        try:
            state = render(self.view, {name: control.value for name, control in self.controls.items()})
        except (Exception, KeyboardInterrupt) as raised:
            message = "".join(traceback.format_exception_only(raised)).strip()
            state, error = {"figures": [], "readouts": [], "failure": message}, raised
        is_quick = time.perf_counter() - started < _SLOW_SECONDS
        with self.channel.hold_sync():
            self.channel.state = state | {"asleep": self._how_to_wake()}
            self.channel.busy = False
        for control in self.controls.values():
            control.continuous_update = is_quick  # a slow view waits for the end of a drag
        return error

    def _how_to_wake(self) -> str:
        settings = "; ".join(f"{knob.description} = {written(knob.value)}" for knob in self.controls.values())
        return settings and f"The sliders are asleep. To wake them, {_WAKE}. Last drawn at {settings}."


def _control(slider: Slider) -> Any:
    look = {
        "description": slider.label,
        "style": {"description_width": "15em"},
        "layout": {"width": "min(44em, 98%)"},
        "value": slider.values[slider.index],
    }
    if slider.continuous:
        low, high = min(slider.values), max(slider.values)
        step = 10.0 ** math.floor(math.log10((high - low) / 100))  # so that round values can be reached
        return widgets.FloatSlider(min=low, max=high, step=step, readout_format=".4g", **look)
    return widgets.SelectionSlider(options=list(zip(slider.texts, slider.values, strict=True)), **look)
