"""SVG diagrams that take their colours from the page."""

from html import escape
from pathlib import Path
from xml.etree import ElementTree

from ..companion import companion_folder
from .assets import source
from .figures import COLOURS
from .output import display


def show_diagram(diagram: str | Path, caption: str) -> None:
    """Show an SVG drawing: the name of one in the book's ``diagrams`` folder, or a ``Path`` to your own.

    In the drawing, ``currentColor`` is the page's text colour and ``var(--paper)`` its background.
    ``var(--bayes)`` and the like are the ``COLOURS`` of the figures.
    """
    display({"text/html": diagram_html(diagram, caption), "text/plain": caption})


def diagram_html(diagram: str | Path, caption: str) -> str:
    # The background of the site, of JupyterLab or of Colab.
    paper = "var(--pst-color-background, var(--jp-layout-color0, var(--colab-primary-surface-color, white)))"
    palette = "; ".join(f"--{name}: {colour}" for name, colour in (COLOURS | {"paper": paper}).items())
    return (
        f'<figure class="diagram" style="{palette}"><style>{source("diagram.css")}</style>{_read_svg(diagram)}'
        f'<figcaption class="tex2jax_ignore mathjax_ignore">{escape(caption)}</figcaption></figure>'
    )


def _read_svg(diagram: str | Path) -> str:
    folder = companion_folder() / "book/diagrams"
    path = diagram if isinstance(diagram, Path) else folder / f"{diagram}.svg"
    if not path.is_file():
        names = sorted(known.stem for known in folder.glob("*.svg"))
        raise ValueError(f"diagram must be a Path to an SVG file, or one of {names}; got {diagram!r}.")
    text = path.read_text("utf-8")
    try:
        scales = "viewBox" in ElementTree.fromstring(text).attrib
    except ElementTree.ParseError as error:
        raise ValueError(f"{path} is not valid SVG: {error}.") from None
    if not scales or "<svg" not in text:
        raise ValueError(f"{path} must be an <svg> with a viewBox, so that it can shrink to fit a phone.")
    return text[text.index("<svg") :]
