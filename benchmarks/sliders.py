"""Time every slider of the built site, and those of some chapters in JupyterLab.

Usage, after make book: python -m benchmarks.sliders [CHAPTER...]
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from tools.browser import chromium, run_in_jupyter_lab, serve
from tools.explorers import DRAWING

ROOT = Path(__file__).parents[1]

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
    do await scheduler.yield(); while (drawing() === old && performance.now() - before < 1000);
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
    while (drawing() === old && performance.now() - before < 5000) await new Promise(done => setTimeout(done, 4));
    times.push(performance.now() - before);
  }
  return times.sort((a, b) => a - b)[3];
}"""


def _times(page: Page, sliders: str, timer: str) -> list[int]:
    script = f"slider => ({timer})(slider, {DRAWING})"
    return [round(slider.evaluate(script)) for slider in page.locator(sliders).all()]


def main() -> None:
    site = ROOT / "_build/html"
    with chromium() as browser, serve(site) as address:
        for path in [site / "book/index.html", *sorted(site.glob("notebooks/*.html"))]:
            with browser.new_page() as page:
                page.goto(f"{address}/{path.relative_to(site)}")
                page.evaluate("window.MathJax?.startup.promise")
                print("site", path.stem, _times(page, ".explorer input:visible", _SITE), flush=True)
        for name in sys.argv[1:]:
            with TemporaryDirectory() as folder, browser.new_page() as page:
                for part in ("notebooks", "results"):
                    shutil.copytree(ROOT / part, Path(folder, part))
                with run_in_jupyter_lab(page, Path(folder), f"notebooks/{name}.ipynb"):
                    print("JupyterLab", name, _times(page, ".noUi-handle", _LAB), flush=True)


if __name__ == "__main__":
    main()
