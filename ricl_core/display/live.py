"""An explorer as ipywidgets, for a running kernel."""

from collections.abc import Callable
from html import escape
from typing import Any

from ..extras import require
from .sliders import Slider, render

widgets = require("ipywidgets", "book")


def live_widget(view: Callable[..., Any], caption: str, sliders: dict[str, Slider]) -> Any:
    """Sliders above the view's figures, which are replaced whole at each move."""
    controls = {name: _control(slider) for name, slider in sliders.items()}
    panels, readouts = widgets.HBox(layout={"flex_flow": "row wrap"}), widgets.HTML()

    def redraw(_change: Any = None) -> None:
        state = render(view, {name: control.value for name, control in controls.items()})
        if len(panels.children) != len(state["figures"]):
            layout = {"flex": "1 1 320px", "min_width": "0", "overflow": "hidden"}
            panels.children = [widgets.Output(layout=layout) for _ in state["figures"]]
        for panel, figure in zip(panels.children, state["figures"], strict=True):
            data = {"application/vnd.plotly.v1+json": figure | {"config": {"displayModeBar": False}}}
            panel.outputs = ({"output_type": "display_data", "metadata": {}, "data": data},)
        readouts.value = " &emsp; ".join(
            f"{escape(name)} <b>{escape(text)}</b>" if name else f"<div>{escape(text)}</div>"
            for name, text in state["readouts"]
        )

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    return widgets.VBox([*controls.values(), panels, readouts, widgets.HTML(f"<i>{escape(caption)}</i>")])


def _control(slider: Slider) -> Any:
    look = {
        "description": slider.label,
        "style": {"description_width": "15em"},
        "layout": {"width": "min(44em, 98%)"},
        "value": slider.values[slider.index],
    }
    if slider.continuous:
        low, high = min(slider.values), max(slider.values)
        return widgets.FloatSlider(min=low, max=high, step=(high - low) / 400, readout_format=".4g", **look)
    return widgets.SelectionSlider(options=list(zip(slider.texts, slider.values, strict=True)), **look)
