"""The playground from Python: its arguments, and the widget in a real JupyterLab."""

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import ricl_core as ricl
from ricl_core.display import Playground
from tests.support import PAPER, rotated_mixture
from tools.browser import KERNEL, lab_command, wait_for_kernel

SHOW = """
from ricl_core import GaussianMixture
from ricl_core.display import Playground
playground = Playground(depth=2)
playground
"""
CONFIGURE = "playground.configure(mixture=GaussianMixture([1.0, 0.5], [[0.5, 0.2], [0.2, 0.2]]), epsilon=0.3)"
SAVE = "import numpy; numpy.save('playground.npy', playground.weights['adversarial'])"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"view": "plot"}, "view must be one of"),
        ({"depth": 13}, "depth must be a whole number from 1 to 12"),
        ({"demonstrations": 2.5}, "demonstrations must be a whole number"),
        ({"epsilon": float("nan")}, "epsilon must be a number"),
        ({"mixture": PAPER, "epsilon": 0.2}, r"epsilon must lie in \[0, 0.196"),
        ({"mixture": [1, 2]}, "mixture must be a GaussianMixture"),
        ({"mixture": rotated_mixture(17)}, "at most 16 features"),
        ({"mixture": ricl.GaussianMixture([1, 1], [1, 1e4])}, "variances must lie in"),
        ({"view": "prompt", "mixture": PAPER}, "must have d = 2"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Playground(**arguments)


def test_weights_before_training_say_what_to_do():
    with pytest.raises(ValueError, match="press Train"):
        _ = Playground("train", mixture=PAPER).weights


@pytest.mark.slow
def test_in_jupyter_lab_python_sets_the_mixture_and_the_run_outlives_a_reload_and_the_kernel(browser, lab):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SHOW)], metadata=kernel)
    nbformat.write(notebook, lab.folder / "playground.ipynb")
    run = f"code => {KERNEL}.requestExecute({{code}}).done.then(reply => reply.content.status)"
    reading = "[data-measure=robust] [data-rule=adversarial]"

    def weights_in_the_kernel():
        assert page.evaluate(run, SAVE) == "ok"
        return np.load(lab.folder / "playground.npy")

    def move_the_query():
        before = query.get_attribute("transform")
        query.press("ArrowUp")
        expect(query).not_to_have_attribute("transform", before)
        expect(query).to_be_focused()  # the notebook did not take the key
        return query.get_attribute("transform")

    with browser.new_page(reduced_motion="reduce") as page:
        live, saved = page.locator(".playground:not(figure *)"), page.locator(".saved-playground")
        query, finished = live.locator(".pg-query"), live.locator(".pg-status", has_text="Finished")
        lab.open(page, "playground.ipynb")
        lab_command(page, "notebook:run-all-cells")
        live.locator(".pg-answer").first.wait_for()
        assert page.evaluate(run, CONFIGURE) == "ok"
        expect(live.locator(".pg-eigenvalue")).to_have_count(2)
        place = move_the_query()
        live.get_by_role("button", name="Train", exact=True).click()
        finished.wait_for()
        trained = weights_in_the_kernel()
        live.locator(".pg-charts").hover()  # a chart that is out of sight lags behind
        shown = live.locator(reading).inner_text()
        expect(saved.locator(reading)).to_have_text(shown)
        expect(saved).to_be_hidden()
        lab_command(page, "docmanager:save")

        page.reload()
        wait_for_kernel(page)
        expect(query).to_have_attribute("transform", place)
        assert (weights_in_the_kernel() == trained).all()
        finished.wait_for()
        assert (weights_in_the_kernel() == trained).all()
        place = move_the_query()
        expect(saved.locator(".pg-query")).to_have_attribute("transform", place)
        lab_command(page, "docmanager:save")

        page.evaluate(f"{KERNEL}.restart()")
        page.reload()
        expect(saved.get_by_text("To wake it, choose Run ▸ Run All Cells.")).to_be_visible()
        expect(saved.locator(".pg-query")).to_have_attribute("transform", place)
        expect(saved.locator(reading)).to_have_text(shown)
        expect(saved.locator(reading)).to_be_visible()
        expect(page.get_by_text("Error displaying widget")).to_have_count(1)
        expect(page.get_by_text("Error displaying widget")).to_be_hidden()

    model = ricl.LinearTransformer.from_coefficients(trained)
    mixture = ricl.GaussianMixture([1.0, 0.5], [[0.5, 0.2], [0.2, 0.2]])
    score = ricl.evaluate(model, mixture, 0.3, demonstrations=1000, tasks=512, engine="torch")
    assert model.depth == 2
    assert 100 * (1 - score.robust_error) == pytest.approx(float(shown.strip("%")), abs=0.1)
    assert score.robust_error < ricl.robust_bayes(mixture, 0.3).error + 0.005
