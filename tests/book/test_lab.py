import shutil

from tests.support import ROOT
from tools.browser import run_in_jupyter_lab

PLOTTED = "JSON.stringify([...document.querySelectorAll('.js-plotly-plot')].map(plot => plot.data))"


def test_sliders_redraw_in_a_real_jupyter_lab(browser, tmp_path):
    shutil.copy(ROOT / "notebooks/02_robust_bayes.ipynb", tmp_path / "chapter.ipynb")
    with browser.new_page() as page, run_in_jupyter_lab(page, tmp_path, "chapter.ipynb"):
        handles = page.locator(".widget-slider [role=slider]").all()
        assert len(handles) >= 2
        for handle in handles:
            before = page.evaluate(PLOTTED)
            at_end = float(handle.get_attribute("aria-valuenow")) == float(
                handle.get_attribute("aria-valuemax")
            )
            handle.press("ArrowLeft" if at_end else "ArrowRight")
            page.wait_for_function(f"before => {PLOTTED} !== before", arg=before)
            page.wait_for_timeout(500)  # a second panel may still be on its way
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
