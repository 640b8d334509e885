"""The playground as a notebook's cell sees it."""

import json
from html import escape
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from ..assets import source
from ..output import building_site, display, reader_is_in_colab, reader_is_present
from .bundle import STYLE_SHEET, started
from .settings import page_settings

VIEWS = ("prompt", "inside", "train")
_ASLEEP = "This playground is asleep. To wake it where you left it, choose Run ▸ Run All Cells."
_WIDGET = "application/vnd.jupyter.widget-view+json"


class Playground:
    """A transformer that runs and trains in the browser. Make it the last line of a cell to show it.

    Args:
        view: ``"prompt"``, ``"inside"`` or ``"train"``; all three by default.
        settings: any of the arguments of ``configure``.
    """

    def __init__(self, view: str | None = None, **settings: Any) -> None:
        if view is not None and view not in VIEWS:
            raise ValueError(
                f"view must be one of {', '.join(map(repr, VIEWS))}, or None for all; got {view!r}."
            )
        self._views = list(VIEWS) if view is None else [view]
        self._settings: dict[str, Any] = {}
        self._widget: Any = None
        self.configure(**settings)

    def configure(
        self,
        *,
        mixture: Any = None,
        epsilon: float | None = None,
        depth: int | None = None,
        demonstrations: int | None = None,
        seed: int | None = None,
    ) -> None:
        """Change the given settings, in JupyterLab's page too if it is on show. Training goes back to its start.

        Args:
            mixture: a ``GaussianMixture`` of at most 16 features, not counting those with no mean and next to no
                variance. With d = 2 it also sets the first two views.
            epsilon: the attack's radius over √d. A new mixture resets it to about 0.4 of its limit.
            depth: layers, L, from 1 to 12.
            demonstrations: demonstrations in each task, N.
            seed: fixes the tasks and the initial weights.
        """
        counts = {"depth": depth, "demonstrations": demonstrations, "seed": seed}
        changes = page_settings(self._settings, mixture, epsilon, counts)
        planar = mixture is None or len(changes["mean"]) == mixture.dimension == 2
        if not planar and "train" not in self._views:
            raise ValueError(
                f"The view {self._views[0]!r} draws a plane, so mixture must have d = 2; got {mixture}."
            )
        self._settings = self._settings | changes
        if self._widget is not None and changes:
            self._widget.settings, self._widget.weights, self._widget.address = self._settings, {}, ""
            self._widget.send(changes)

    @property
    def weights(self) -> dict[str, NDArray[np.float64]]:
        """The latest ``"standard"`` and ``"adversarial"`` coefficients, each (L, 4), for ``from_coefficients``."""
        if self._widget is None or not self._widget.weights:
            raise ValueError(
                'Colab sends no weights back. Press "Download model", and open that file with load_model.'
                if reader_is_in_colab()
                else "There are no weights yet. Show the playground, press Train, and run this cell again."
            )
        return {model: np.array(rows, dtype=float) for model, rows in self._widget.weights.items()}

    def _ipython_display_(self) -> None:
        if building_site():
            display({"text/html": self._html()})
        elif reader_is_in_colab():
            script = f"<script>{started('colab.js')}</script>"
            display({"text/html": f"<style>{STYLE_SHEET}</style>{self._html()}{script}"})
        elif reader_is_present():
            self._show_widget()
        else:
            display({"text/plain": "Run this cell in JupyterLab to use the playground."})

    def _show_widget(self) -> None:
        """Below the widget goes the picture that takes its place once the kernel has gone. widget.js draws it."""
        from .widget import PlaygroundWidget

        if self._widget is None:
            key = uuid4().hex
            self._widget = PlaygroundWidget(views=self._views, settings=self._settings, key=key, model_id=key)
        display(
            {
                _WIDGET: {"model_id": self._widget.key, "version_major": 2, "version_minor": 0},
                "text/plain": "",
            }
        )
        saved = f"<style>{source('playground/styles/saved.css')}</style><p>{_ASLEEP}</p><figure></figure>"
        display({"text/html": f'<div class="saved-playground saved-{self._widget.key}">{saved}</div>'})

    def _html(self) -> str:
        options = escape(json.dumps({"views": self._views, "settings": self._settings}))
        return (
            f'<div class="playground tex2jax_ignore" data-options="{options}">'
            "<p>The playground runs in your browser, and needs JavaScript.</p></div>"
        )
