"""What both displays share: a slider's description, and a view's result as JSON."""

import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Slider:
    """One control of an explorer.

    Args:
        label: its name on the page.
        values: its stops, as numbers or strings.
        start: the stop to open at, or the nearest one; the first by default.
        continuous: whether a running notebook may take any number between the ends.
    """

    def __init__(
        self, label: str, values: Iterable[Any], start: Any = None, continuous: bool = False
    ) -> None:
        self.label, self.continuous = label, continuous
        self.values = [value.item() if isinstance(value, np.generic) else value for value in values]
        if len(self.values) < 2:
            raise ValueError(f"The slider {label!r} needs at least two values; got {self.values}.")
        if start is None or isinstance(start, str):
            self.index = 0 if start is None else self.values.index(start)
        else:
            self.index = int(np.argmin([abs(value - start) for value in self.values]))

    @property
    def texts(self) -> list[str]:
        """How each stop is written."""
        return [written(value) for value in self.values]


def render(view: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Call ``view``, and return its figures and readouts in JSON's own types. Its warnings are readouts too."""
    with warnings.catch_warnings(record=True) as caught:
        result = view(**arguments)
    figures, readouts = result if isinstance(result, tuple) else (result, {})
    figures = [_plain(panel) for panel in (figures if isinstance(figures, list) else [figures])]
    for panel in figures:
        series = (trace.get(axis, []) for trace in panel["data"] for axis in ("y", "z"))
        if not any(value is not None for values in series for value in values):
            raise ValueError(f"The view drew an empty plot at {arguments}.")
    shown = [*readouts.items(), *(("", f"Warning: {warning.message}") for warning in caught)]
    return {"figures": figures, "readouts": [[name, written(value)] for name, value in shown]}


def written(value: Any) -> str:
    """A stop or a readout as a book would print it, such as 0.25, 100,000 or 2.5×10⁻⁷."""
    if not isinstance(value, int | float) or isinstance(value, bool):
        return str(value)
    digits, _, power = format(value, ",.0f" if 1000 <= abs(value) < 1e7 else ".4g").partition("e")
    return f"{digits}×10{str(int(power)).translate(_RAISED)}".removeprefix("1×") if power else digits


def _plain(value: Any) -> Any:
    """Five significant digits are finer than a pixel, and keep pages small."""
    if isinstance(value, float):
        return float(f"{value:.5g}") if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "to_plotly_json"):
        return _plain(value.to_plotly_json())
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
