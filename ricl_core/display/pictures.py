"""Pictures in a grid, as a figure that sliders can change."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..extras import require
from .figures import Figure, Trace, figure, points

_GAP = 0.06  # between pictures, as a share of their width
_LINE = 20  # pixels of margin for a line of text


def gallery(
    pictures: ArrayLike, above: Sequence[str] = (), below: Sequence[str] = (), height: int = 260
) -> Figure:
    """A figure of ``pictures``, shaped (rows, columns, height, width) or with a last axis of red, green and blue.

    Values are levels from 0 to 255, and others are clipped. ``above`` and ``below`` give each column a text.
    """
    levels = np.rint(np.clip(pictures, 0, 255)).astype(np.uint8)
    if levels.ndim < 4 or levels.shape[4:] not in ((), (3,)) or not levels.size:
        raise ValueError(f"pictures must have shape (rows, columns, height, width[, 3]); got {levels.shape}.")
    rows, columns, tall, wide = levels.shape[:4]
    gap = _GAP * wide
    right, bottom = columns * (wide + gap) - gap, rows * (tall + gap) - gap
    traces = [
        _picture(levels[row, column], column * (wide + gap), row * (tall + gap))
        for row, column in np.ndindex(rows, columns)
    ]
    middles = np.arange(columns) * (wide + gap) + wide / 2
    for texts, y, side in ((above, -gap, "top"), (below, bottom + gap, "bottom")):
        if len(texts) not in (0, columns):
            raise ValueError(f"above and below must have a text for each of {columns} columns; got {texts}.")
        traces.append(_labels(middles, y, list(texts) or [""] * columns, side))
    hidden = {"visible": False}
    return figure(
        *traces,
        x="",
        y="",
        x_range=(0, right),
        y_range=(bottom + gap, -gap),
        square=True,
        height=height,
        xaxis=hidden,
        yaxis=hidden,
        margin={"l": 0, "r": 0, "t": _room(above), "b": _room(below)},
    )


def _picture(levels: np.ndarray, left: float, top: float) -> Trace:
    file = io.BytesIO()
    require("PIL.Image", "images").fromarray(levels).save(file, "PNG")
    source = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    return {"type": "image", "source": source, "x0": left + 0.5, "y0": top + 0.5, "hoverinfo": "skip"}


def _labels(x: np.ndarray, y: float, texts: list[str], side: str) -> Trace:
    lines = [text.replace("\n", "<br>") for text in texts]
    style = {
        "textposition": f"{side} center",
        "textfont": {"size": 12},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    return points(x, np.full(len(x), y), None, "neutral", mode="text", text=lines) | style


def _room(texts: Sequence[str]) -> int:
    return _LINE * max((len(text.splitlines()) for text in texts), default=0)
