import nbformat

from tests.support import ROOT
from tools.browser import run_in_jupyter_lab

DRAWING = "[...document.querySelectorAll('.explorer .cartesianlayer')].map(layer => layer.innerHTML).join()"
MARKUP = "<u>cats</u> & $dogs$"
MARKED_UP_CELL = f"""
plot = figure(line([0, 1], [0, 1], None, "bayes"), x="x", y="y")
explore(lambda: (plot, {{{MARKUP!r}: {MARKUP!r}}}), {MARKUP!r})
"""


def test_sliders_redraw_in_a_real_jupyter_lab(browser, tmp_path):
    chapter = nbformat.read(ROOT / "notebooks/02_robust_bayes.ipynb", 4)
    chapter.cells.append(nbformat.v4.new_code_cell(MARKED_UP_CELL))
    nbformat.write(chapter, tmp_path / "chapter.ipynb")
    with browser.new_page() as page, run_in_jupyter_lab(page, tmp_path, "chapter.ipynb"):
        page.locator(".explorer", has_text="cats").locator(".js-plotly-plot").wait_for()
        assert page.locator(".explorer").last.inner_text().count(MARKUP) == 3  # a reader's text stays text
        handles = page.locator(".widget-slider [role=slider]").all()
        assert len(handles) >= 2
        for handle in handles:
            before = page.evaluate(DRAWING)
            at_end = float(handle.get_attribute("aria-valuenow")) == float(
                handle.get_attribute("aria-valuemax")
            )
            handle.press("ArrowLeft" if at_end else "ArrowRight")
            page.wait_for_function(f"before => {DRAWING} !== before", arg=before)
            page.wait_for_timeout(500)  # a second panel may still be on its way
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
