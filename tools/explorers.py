"""Moving an explorer's sliders in a browser and reading what it drew, on the site and in JupyterLab."""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import Browser, Locator, Page

from ricl_core.display.assets import link, source

DRAWING = "root => [...root.querySelectorAll('.cartesianlayer')].map(layer => layer.innerHTML).join()"


def open_explorers(browser: Browser, html: str, **device: Any) -> Page:
    """A page that runs the explorers in ``html`` as the site does."""
    page = browser.new_page(**device)
    page.set_default_timeout(120_000)
    plotly = Path(str(files("plotly")), "package_data/plotly.min.js").as_uri()
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<style>{source('panels.css')}</style>"
    with TemporaryDirectory() as folder:
        path = Path(folder, "explorers.html")
        scripts = f'<script src="{plotly}"></script><script>{link("static.js")}</script>'
        path.write_text(f"<!doctype html>{head}{html}{scripts}", "utf-8")
        page.goto(path.as_uri())
    return page


def wait_until_drawn(page: Page) -> None:
    page.wait_for_function("!document.querySelector('.explorer[aria-busy=true]')")


def move(root: Locator, slider: Locator, key: str) -> None:
    """Press ``key`` on ``slider``, and wait for the plots in ``root`` to be redrawn."""
    before = [root.element_handle(), root.evaluate(DRAWING)]
    slider.press(key)
    root.page.wait_for_function(f"([root, before]) => ({DRAWING})(root) !== before", arg=before)
    wait_until_drawn(root.page)


def plotted(root: Locator) -> list[str]:
    """The data of each plot in ``root``."""
    return root.locator(".js-plotly-plot").evaluate_all(
        "plots => plots.map(plot => JSON.stringify(plot.data))"
    )
