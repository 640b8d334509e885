"""Time the playground's default training and the frames of a drag during it, and see where standard training ends.

Usage, after make book: python -m benchmarks.playground [SEED...]
"""

import sys
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

import ricl_core as ricl
from ricl_core.display.assets import link
from tools.browser import chromium

PAGE = Path(__file__).parents[1] / "_build/html/book/playground.html"
FRESH_SEEDS = range(1000, 1100)  # the optimiser was tuned on none of these

# Seconds from the press of Train until the page shows each reading; null if the run ends first.
_TRAIN = """async goal => {
  const reading = model => parseFloat(document.querySelector(`[data-measure=robust] [data-rule=${model}]`).textContent);
  const button = document.querySelector(".pg-go"), start = performance.now();
  const until = async reached => {
    do await new Promise(requestAnimationFrame); while (!reached() && button.textContent === "Pause");
    return reached() ? Math.round((performance.now() - start) / 100) / 10 : null;
  };
  button.click();
  return [await until(() => reading("adversarial") >= goal), await until(() => reading("standard") < 50)];
}"""
_RECORD_FRAMES = """() => {
  window.frameTimes = [];
  const note = time => {
    frameTimes.push(time);
    if (document.querySelector(".pg-running")) requestAnimationFrame(note);
  };
  requestAnimationFrame(note);
}"""


def _time_seed(browser: Browser, seed: int) -> None:
    best = 100 * (1 - ricl.robust_bayes(ricl.GaussianMixture.paper(), 0.08).error)
    with browser.new_page() as page:
        page.goto(f"{PAGE.as_uri()}?seed={seed}")
        opened = page.wait_for_function(
            "document.querySelector('.pg-answer') && performance.now()"
        ).json_value()
        page.locator(".pg-charts").scroll_into_view_if_needed()
        page.locator(".pg-charts .pg-spot").first.wait_for(state="attached")
        robust, fragile = page.evaluate(_TRAIN, best - 0.5)
        print(
            f"seed {seed}: opens in {opened / 1000:.1f} s; within 0.5 point in {robust} s; under 50% in {fragile} s"
        )


def _time_drag(browser: Browser) -> None:
    with browser.new_page() as page:
        page.goto(PAGE.as_uri())
        page.locator(".pg-answer").first.wait_for()
        page.locator(".pg-point").last.hover()
        box = page.locator(".pg-point").last.bounding_box()
        assert box
        page.mouse.down()
        page.get_by_role("button", name="Train").dispatch_event("click")
        page.evaluate(_RECORD_FRAMES)
        page.mouse.move(box["x"] + 150, box["y"] + 50, steps=150)
        gaps = np.diff(page.evaluate("frameTimes"))
        assert len(gaps) > 20, "Training ended before the drag had got going."
        print(
            f"frames of a drag: median {np.median(gaps):.0f} ms, 95th percentile {np.percentile(gaps, 95):.0f} ms"
        )


def _measure_arrival(browser: Browser) -> None:
    mixture = ricl.GaussianMixture.paper()
    line = 1 - ricl.robust_error(mixture, ricl.robust_bayes(mixture, 0).direction, 0.08)
    with browser.new_page() as page:
        for name in ("run", "settings"):
            page.add_script_tag(content=f"Object.assign(window, {link(f'playground/model/{name}.js')})")
        train = "seed => new Run({...PAPER, seed}).progress('standard', LAST_STEP)"
        ends = [page.evaluate(train, seed) for seed in FRESH_SEEDS]
    gaps = 100 * np.abs([end["robust"] - line for end in ends])
    print(
        f"the standard model's points from its Bayes line under attack, over {len(ends)} seeds: "
        f"median {np.median(gaps):.1f}, 90th percentile {np.percentile(gaps, 90):.1f}, worst {gaps.max():.1f}; "
        f"{sum(gaps > 5)} over 5; {sum(bool(end['jump']) for end in ends)} took a second start"
    )


def main() -> None:
    with chromium() as browser:
        for seed in map(int, sys.argv[1:]) if sys.argv[1:] else range(5):
            _time_seed(browser, seed)
        _time_drag(browser)
        _measure_arrival(browser)


if __name__ == "__main__":
    main()
