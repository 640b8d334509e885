"""Time every slider of the built site, and those of some chapters in JupyterLab.

Usage, after make book: python -m benchmarks.sliders [CHAPTER...]
"""

import shutil
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page

from tools.browser import chromium, run_in_jupyter_lab, serve
from tools.explorers import DRAWING, wait_until_drawn

ROOT = Path(__file__).parents[1]
_BUDGET_MS = 100

# Each gives the median of seven moves, in milliseconds, from the input to a redrawn plot.
_SITE = """async (input, drawingOf) => {
  const start = input.valueAsNumber, times = [], figure = input.closest("figure");
  const drawing = () => drawingOf(figure);
  const moveTo = stop => { input.value = stop; input.dispatchEvent(new Event("input", {bubbles: true})); };
  input.scrollIntoView();
  for (let move = 1; move <= 7; move++) {
    await new Promise(done => setTimeout(done, 100));
    const old = drawing(), before = performance.now();
    moveTo((start + move) % (Number(input.max) + 1));
    do await new Promise(done => setTimeout(done, 1)); // a picture is decoded in a task of its own
    while (drawing() === old && performance.now() - before < 1000);
    input.getBoundingClientRect();
    times.push(performance.now() - before);
  }
  moveTo(start);
  return times.sort((a, b) => a - b)[3];
}"""
_LAB = """async (handle, drawingOf) => {
  const box = handle.closest(".widget-vbox"), times = [];
  const drawing = () => drawingOf(box);
  const keys = Number(handle.ariaValueNow) < Number(handle.ariaValueMax) ? ["Right", "Left"] : ["Left", "Right"];
  box.scrollIntoView();
  for (let move = 0; move < 7; move++) {
    await new Promise(done => setTimeout(done, 400));
    const old = drawing(), before = performance.now();
    handle.dispatchEvent(new KeyboardEvent("keydown", {key: "Arrow" + keys[move % 2], bubbles: true}));
    while (drawing() === old && performance.now() - before < 30000) await new Promise(done => setTimeout(done, 4));
    times.push(performance.now() - before);
  }
  return times.sort((a, b) => a - b)[3];
}"""


def _times(page: Page, sliders: str, timer: str) -> list[int]:
    script = f"slider => ({timer})(slider, {DRAWING})"
    return [round(slider.evaluate(script)) for slider in page.locator(sliders).all()]


def _time_site(browser: Browser) -> list[int]:
    site, medians = ROOT / "_build/html", []
    with serve(site) as address:
        for path in [site / "book/index.html", *sorted(site.glob("notebooks/*.html"))]:
            with browser.new_page() as page:
                page.goto(f"{address}/{path.relative_to(site)}")
                page.evaluate("window.MathJax?.startup.promise")
                times = _times(page, ".explorer input:visible", _SITE)
            print("site", path.stem, times, flush=True)
            medians += times
    return medians


def _time_jupyter_lab(browser: Browser, chapter: str) -> list[int]:
    with TemporaryDirectory() as folder, browser.new_page() as page:
        for part in ("notebooks", "results"):
            shutil.copytree(ROOT / part, Path(folder, part))
        with run_in_jupyter_lab(page, Path(folder), f"notebooks/{chapter}.ipynb"):
            wait_until_drawn(page)
            return _times(page, ".live-explorer .noUi-handle", _LAB)


def main() -> None:
    with chromium() as browser:
        medians = _time_site(browser)
        over = sum(median > _BUDGET_MS for median in medians)
        print(
            f"site: median {statistics.median(medians):.0f} ms, slowest {max(medians)} ms; "
            f"{over} of {len(medians)} sliders are over {_BUDGET_MS} ms"
        )
        for chapter in sys.argv[1:]:
            print("JupyterLab", chapter, _time_jupyter_lab(browser, chapter), flush=True)


if __name__ == "__main__":
    main()
