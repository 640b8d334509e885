"""An explorer as HTML that holds every state. static.js brings it to life."""

import json
from collections.abc import Callable
from html import escape
from itertools import product
from typing import Any

from ..extras import require
from .assets import link, source
from .sliders import Slider, render


def static_html(view: Callable[..., Any], caption: str, sliders: dict[str, Slider]) -> str:
    """Evaluate ``view`` over the grid, the last slider moving fastest, and embed the results."""
    pool: dict[str, int] = {}
    grid = product(*(slider.values for slider in sliders.values()))
    states = [_intern(render(view, dict(zip(sliders, values, strict=True))), pool) for values in grid]
    stops = [slider.texts for slider in sliders.values()]
    data = f'{{"stops":{json.dumps(stops)},"states":{json.dumps(states)},"pool":[{",".join(pool)}]}}'
    data = data.replace("<", "\\u003c")  # so that no text can close the script element
    controls = "".join(
        f'<label><span>{escape(slider.label)}</span><input type="range" min="0" max="{len(slider.values) - 1}" '
        f'value="{slider.index}" autocomplete="off" aria-label="{escape(slider.label)}"><output></output></label>'
        for slider in sliders.values()
    )
    return (
        f'<figure class="explorer"><div class="controls">{controls}</div>'
        f'<div class="panels" role="group" aria-label="{escape(caption)}"></div>'
        '<div class="readouts" aria-live="polite"></div>'
        f'<figcaption>{escape(caption)}</figcaption><script type="application/json">{data}</script></figure>'
    )


def scripts() -> str:
    """What the site's pages load for their explorers. Plotly comes from its makers' server, since it is 5 MB."""
    plotly = f"https://cdn.plot.ly/plotly-{require('plotly.offline', 'book').get_plotlyjs_version()}.min.js"
    return f'<style>{source("panels.css")}</style><script src="{plotly}"></script><script>{link("static.js")}</script>'


def _intern(node: Any, pool: dict[str, int]) -> int:
    """Store each distinct subtree once. An entry is an object of indices, [0, indices…] or [1, a value]."""
    entry: Any
    if isinstance(node, dict):
        entry = {key: _intern(item, pool) for key, item in node.items()}
    elif isinstance(node, list) and node and isinstance(node[0], dict):
        entry = [0, *(_intern(item, pool) for item in node)]
    else:
        entry = [1, node]
    return pool.setdefault(json.dumps(entry, separators=(",", ":")), len(pool))
