"""The playground from Python: its arguments, and the widget in a real JupyterLab."""

import re
from urllib.parse import unquote

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_output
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


def write_notebook(path, *cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=list(cells), metadata=kernel), path)


def picture_of(page):
    """The saved picture's markup. A browser must be able to draw it."""
    image = page.locator(".saved-playground img")
    assert image.evaluate("image => image.decode().then(() => image.naturalHeight)") > 400
    return unquote(image.get_attribute("src"))


def wait_for_picture(page, text):
    source = "decodeURIComponent(document.querySelector('.saved-playground img')?.src)"
    page.wait_for_function(f"text => {source}.includes(text)", arg=text)


def save_with_the_keyboard(page):
    page.evaluate(
        "() => { window.saved = false; jupyterapp.shell.currentWidget.context.saveState.connect("
        "(_, state) => (window.saved = state === 'completed')); }"
    )
    page.keyboard.press("ControlOrMeta+s")
    page.wait_for_function("saved")


@pytest.mark.slow
def test_a_partly_run_chapter_keeps_its_picture_and_its_run(browser, lab):
    """Stored output that this reader has not run leaves the notebook untrusted, which strips SVG and styles."""
    stored = new_code_cell("", outputs=[new_output("display_data", {"text/html": "<b>Stored</b>"})])
    show = "from ricl_core.display import Playground\nPlayground('train', depth=1)"
    write_notebook(path := lab.folder / "partly.ipynb", new_code_cell(show), stored)
    with browser.new_page() as page:
        counter = page.locator(".pg-counter")
        lab.open(page, path.name)
        lab_command(page, "notebook:run-cell")
        for _ in range(3):
            page.get_by_role("button", name="Step").click()
        for key in "ddxm":  # which would delete, cut or convert the cell
            page.keyboard.press(key)
        wait_for_picture(page, "step 3")
        save_with_the_keyboard(page)
        assert [cell.cell_type for cell in nbformat.read(path, 4).cells] == ["code", "code"]

        page.reload()
        wait_for_kernel(page)
        expect(page.locator(".jp-OutputArea-output img")).to_be_visible()
        expect(page.locator(".saved-playground style")).to_have_count(0)  # so it is untrusted
        assert "step 3" in picture_of(page)
        expect(page.locator(".jp-OutputArea").first).to_have_text(
            re.compile(r"^This playground is asleep[^\d]*$")
        )
        lab_command(page, "notebook:run-all-cells")
        expect(counter).to_have_text("step 3")

        edited = show.replace("depth=1", "depth=2")
        page.evaluate(
            "code => jupyterapp.shell.currentWidget.model.cells.get(0).sharedModel.setSource(code)", edited
        )
        lab_command(page, "notebook:run-all-cells")
        expect(page.get_by_role("slider", name="Depth L")).to_have_attribute("aria-valuetext", "2")
        expect(page.locator(".pg-status")).to_contain_text("Press Train")


@pytest.mark.slow
def test_in_jupyter_lab_python_sets_the_mixture_and_the_run_outlives_a_reload_and_the_kernel(browser, lab):
    write_notebook(lab.folder / "playground.ipynb", new_code_cell(SHOW), new_code_cell(CONFIGURE))
    run = f"code => {KERNEL}.requestExecute({{code}}).done.then(reply => reply.content.status)"

    def weights_in_the_kernel():
        assert page.evaluate(run, SAVE) == "ok"
        return np.load(lab.folder / "playground.npy")

    def move_the_query():
        before = query.get_attribute("transform")
        query.press("ArrowUp")
        expect(query).not_to_have_attribute("transform", before)
        expect(query).to_be_focused()  # the notebook did not take the key
        wait_for_picture(page, place := query.get_attribute("transform"))
        save_with_the_keyboard(page)
        return place

    def run_cell_by_cell():
        """So that the playground is on show before Python configures it."""
        page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 0")
        lab_command(page, "notebook:run-cell-and-select-next")
        expect(page.locator(".pg-eigenvalue")).to_have_count(10)
        lab_command(page, "notebook:run-cell")
        expect(page.locator(".pg-eigenvalue")).to_have_count(2)

    with browser.new_page(reduced_motion="reduce") as page:
        saved = page.locator(".saved-playground")
        query, finished = page.locator(".pg-query"), page.locator(".pg-status", has_text="Finished")
        lab.open(page, "playground.ipynb")
        run_cell_by_cell()
        page.get_by_role("button", name="Train", exact=True).click()
        finished.wait_for()
        trained = weights_in_the_kernel()
        place = move_the_query()
        shown = page.locator("[data-measure=robust] [data-rule=adversarial]").inner_text()
        expect(saved).to_be_hidden()

        page.reload()
        wait_for_kernel(page)
        expect(query).to_have_attribute("transform", place)
        assert (weights_in_the_kernel() == trained).all()
        finished.wait_for()
        assert (weights_in_the_kernel() == trained).all()
        place = move_the_query()

        page.evaluate(f"{KERNEL}.restart()")
        page.reload()
        expect(saved.get_by_text("choose Run ▸ Run All Cells.")).to_be_visible()
        expect(saved.get_by_role("img", name="Finished")).to_be_visible()
        assert place in picture_of(page)
        assert shown in picture_of(page)
        expect(page.get_by_text("Error displaying widget")).to_have_count(1)
        expect(page.get_by_text("Error displaying widget")).to_be_hidden()

        wait_for_kernel(page)
        for wake in (lambda: lab_command(page, "notebook:run-all-cells"), run_cell_by_cell):
            wake()
            finished.wait_for()
            expect(query).to_have_attribute("transform", place)
            assert (weights_in_the_kernel() == trained).all()

    model = ricl.LinearTransformer.from_coefficients(trained)
    mixture = ricl.GaussianMixture([1.0, 0.5], [[0.5, 0.2], [0.2, 0.2]])
    score = ricl.evaluate(model, mixture, 0.3, demonstrations=1000, tasks=512, engine="torch")
    assert model.depth == 2
    assert 100 * (1 - score.robust_error) == pytest.approx(float(shown.strip("%")), abs=0.1)
    assert score.robust_error < ricl.robust_bayes(mixture, 0.3).error + 0.005
