"""A chapter in a real JupyterLab, used as a student would. The tests share one notebook, and run in order."""

import shutil

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support import ROOT
from tools.browser import KERNEL, lab_command, wait_for_kernel
from tools.explorers import move, plotted, wait_until_drawn
from tools.lab_form import in_lab_form, respell_links

MARKUP = "<u>cats</u> & $dogs$"
ADDED_CELL = f"""
import time, warnings
from pathlib import Path
from ricl_core.display import Slider, ask_choice, ask_number, explore, figure, line, show

gain = 1

def rising(slope):
    return figure(line([0, 1], [0, gain * slope], "Rising", "bayes"), x="x", y="y")

def fragile(slope):
    if slope == 2:
        raise ValueError({MARKUP!r})
    if slope == 0:
        warnings.warn("It is flat.")
    return rising(slope), {{"Slope": slope}}

def slow(slope):
    with open("calls", "a") as calls:
        print(slope, file=calls)
    time.sleep(0.3)
    while Path("hold").exists():
        time.sleep(0.05)
    return rising(slope), {{"Slope": slope}}

explore(lambda: (rising(1), {{{MARKUP!r}: {MARKUP!r}}}), "Marked up: " + {MARKUP!r})
explore(fragile, "A fragile view", slope=Slider("Steepness", range(4), start=1))
explore(slow, "A slow view", slope=Slider("Steepness", range(30)))
explore(rising, "Left alone", slope=Slider("Steepness", [4, 5]))
show(rising(5), "A plain figure")
ask_choice("Which is even?", {{"$2^3$": "It is eight.", "Nine": "It is odd."}}, right="$2^3$")
ask_number("What is a quarter?", 0.25, within=0.01)
"""
# Anywidget loads its script from a blob, and gives up on it after two seconds.
STALL = """
const createObjectURL = URL.createObjectURL;
URL.createObjectURL = (blob) => {
    if (blob.type !== "text/javascript" || !window.stallOnce) return createObjectURL(blob);
    window.stallOnce = false;
    return createObjectURL(new Blob(["await new Promise(go => setTimeout(go, 2500));", blob], blob));
};
"""
CORNER = """image => {
    const canvas = new OffscreenCanvas(9, 9).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return [...canvas.getImageData(1, 1, 1, 1).data];
}"""


@pytest.fixture(scope="module")
def folder(lab):
    shutil.copytree(ROOT / "book", lab.folder / "book")
    (folder := lab.folder / "notebooks").mkdir()
    chapter = in_lab_form(ROOT / "notebooks/02_robust_bayes.ipynb")
    proof = next(cell for cell in chapter.cells if '<details class="proof">' in cell.source)
    # Each reload would typeset all the rest of the prose again.
    chapter.cells = [cell for cell in chapter.cells if cell.cell_type == "code" or cell is proof]
    links = "[Far down the refresher](../book/refresher.md#losses-and-training), [the map](../book/results_map.md)"
    chapter.cells.append(nbformat.v4.new_markdown_cell(respell_links(links, folder / "chapter.ipynb")))
    chapter.cells.append(nbformat.v4.new_code_cell(ADDED_CELL))
    nbformat.write(chapter, folder / "chapter.ipynb")
    return folder


@pytest.fixture(scope="module")
def page(browser, lab, folder):
    with browser.new_page() as page:
        lab.open(page, "notebooks/chapter.ipynb")
        page.evaluate(f"() => {{ {STALL}; window.stallOnce = true; }}")
        lab_command(page, "notebook:run-all-cells")
        widget(page, "A plain figure").locator(".js-plotly-plot").wait_for()
        # The stalled explorer can come last, and is not marked busy until it opens.
        expect(page.locator(".live-explorer:not(:has(.js-plotly-plot))")).to_have_count(0)
        wait_until_drawn(page)
        yield page


def widget(page, caption):
    return page.locator(".live-explorer", has_text=caption)


def saved(page, caption):
    return page.locator(".saved-explorer", has_text=caption)


def test_the_chapters_sliders_redraw_even_after_a_stall(page):
    assert page.evaluate("window.stallOnce") is False
    explorers = page.locator(".live-explorer").all()[:2]
    handles = [(box, handle) for box in explorers for handle in box.get_by_role("slider").all()]
    assert len(handles) >= 2
    for box, handle in handles:
        now, last = (float(handle.get_attribute(f"aria-value{end}")) for end in ("now", "max"))
        there, back = ("ArrowLeft", "ArrowRight") if now == last else ("ArrowRight", "ArrowLeft")
        data = plotted(box)
        move(box, handle, there)
        assert plotted(box) != data
        move(box, handle, back)
        assert plotted(box) == data
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
    expect(page.locator(".saved-explorer:visible, .asleep:visible")).to_have_count(0)


def test_the_arrow_keys_read_a_plot_and_stay_in_its_cell(page):
    plot = widget(page, "A plain figure").locator(".plot")
    for key in ("End", "ArrowUp"):
        plot.press(key)
    expect(plot.locator(".hovertext")).to_have_text("(1, 5)")
    expect(plot).to_be_focused()


def test_a_readers_text_stays_text(page):
    assert widget(page, "Marked up").inner_text().count(MARKUP) == 3


def test_a_readers_variable_leaves_an_explorer_alone(page):
    run = f"code => {KERNEL}.requestExecute({{code}}).done.then(reply => reply.content.status)"
    assert page.evaluate(run, "gain = 100") == "ok"
    box = widget(page, "A fragile view")
    move(box, box.get_by_role("slider"), "End")
    assert '"y":[0,3]' in plotted(box)[0]
    for _ in range(2):
        box.get_by_role("slider").press("ArrowLeft")
    expect(box.locator(".readouts")).to_have_text("Slope 1")


def test_a_proof_unfolds_with_its_mathematics(page):
    proof = page.locator("details", has=page.locator("summary", has_text="Proof of")).first
    expect(proof.locator("mjx-container").first).to_be_hidden()
    proof.locator("summary").click()
    expect(proof.locator("mjx-container").first).to_be_visible()
    assert "$" not in proof.inner_text()


def test_links_reach_a_section_of_the_refresher_and_a_map(page):
    viewer = page.locator(".jp-MarkdownViewer:visible")
    page.get_by_role("link", name="Far down the refresher").click()
    expect(viewer.get_by_role("heading", name="Losses and training")).to_be_in_viewport()
    lab_command(page, "application:close")
    page.get_by_role("link", name="the map", exact=True).last.click()
    page.wait_for_function(
        "map => map.naturalWidth > 0", arg=viewer.get_by_role("img").first.element_handle()
    )
    lab_command(page, "application:close")


def test_solutions_stay_hidden_until_the_reader_asks(page):
    solutions = page.locator(".jp-CodeCell", has_text="# Solution")
    hidden = "# Solution (click here for its code) Show the solution"

    def shown(solution):
        parts = solution.locator(".jp-Placeholder-content, .cm-content, .jp-OutputArea-output")
        return " ".join(" ".join(parts.all_inner_texts()).split())

    assert solutions.count() >= 2
    assert [shown(solution) for solution in solutions.all()] == [hidden] * solutions.count()

    first = solutions.first
    first.locator("summary").click()
    assert len(shown(first)) > len(hidden)
    first.press("Shift+Enter")
    expect(first.locator("details:not([open])")).to_be_visible()
    assert shown(first) == hidden


def test_questions_answer_in_the_page(page):
    cell = page.locator(".jp-OutputArea", has_text="Which is even?")
    expect(cell.locator("summary mjx-container")).to_be_visible()
    expect(cell.get_by_text("It is odd.")).to_be_hidden()
    cell.get_by_text("Nine").click()
    expect(cell.get_by_text("✗ Not quite. It is odd.")).to_be_visible()
    cell.get_by_label("Your answer").press_sequentially("0.255\n")
    expect(cell.locator("output")).to_have_text("✓ Right.")


def test_an_error_takes_the_place_of_the_plot(page):
    box = widget(page, "A fragile view")
    handle = box.get_by_role("slider")
    handle.press("ArrowRight")
    expect(box.get_by_role("alert")).to_have_text(f"ValueError: {MARKUP}")
    expect(box.locator(".js-plotly-plot")).to_be_hidden()
    assert "Slope" not in box.inner_text()

    handle.press("Home")
    expect(box.locator(".js-plotly-plot")).to_be_visible()
    expect(box.get_by_role("alert")).to_be_hidden()
    expect(box.locator(".readouts")).to_contain_text("Warning: It is flat.")


def test_a_slow_view_shows_that_it_works_and_skips_stale_values(page, folder):
    box = widget(page, "A slow view")
    handle = box.get_by_role("slider")
    (folder / "hold").touch()
    handle.hover()
    page.mouse.down()
    page.mouse.move(handle.bounding_box()["x"] + 150, handle.bounding_box()["y"], steps=20)
    page.mouse.up()
    expect(box.get_by_text("Working…")).to_be_visible()
    released = round(float(handle.get_attribute("aria-valuenow")))
    for _ in range(5):
        handle.press("ArrowRight")
    (folder / "hold").unlink()
    expect(box.locator(".readouts")).to_have_text(f"Slope {released + 5}")
    expect(box.get_by_text("Working…")).to_be_hidden()
    assert (folder / "calls").read_text(encoding="utf-8").split() == ["0", str(released), str(released + 5)]


def test_a_notebook_saved_after_a_reload_keeps_its_last_figures_and_says_how_to_wake_them(page):
    asleep = "To wake them, choose Run ▸ Run All Cells. Last drawn at Steepness = 3."
    expect(saved(page, "A fragile view")).to_contain_text("Slope 0")
    lab_command(page, "docmanager:save")
    page.reload()
    wait_for_kernel(page)
    box = widget(page, "A fragile view")
    expect(box.locator(".readouts")).to_contain_text("Slope 0")
    box.get_by_role("slider").press("End")
    expect(saved(page, "A fragile view")).to_contain_text("Slope 3")
    lab_command(page, "docmanager:save")

    page.evaluate(f"{KERNEL}.restart()")
    expect(box.get_by_text(asleep)).to_be_visible()
    expect(box.get_by_role("slider")).to_be_hidden()

    page.reload()
    wait_for_kernel(page)
    expect(saved(page, "A fragile view").get_by_text(asleep)).to_be_visible()
    expect(saved(page, "Left alone")).to_contain_text("Last drawn at Steepness = 4.")
    assert saved(page, "Marked up").inner_text().count(MARKUP) == 3
    errors = page.get_by_text("Error displaying widget")
    expect(errors).to_have_count(page.locator(".saved-explorer").count())
    expect(errors.filter(visible=True)).to_have_count(0)
    for picture in page.locator(".saved-explorer").all():
        expect(picture.get_by_role("img").first).to_be_visible()
        assert picture.get_by_role("img").first.evaluate("image => image.naturalWidth") > 0

    assert (
        saved(page, "Left alone").get_by_role("img").evaluate(CORNER) == [255] * 4
    )  # legible in a dark theme

    lab_command(page, "notebook:run-all-cells")
    expect(box.locator(".js-plotly-plot")).to_be_visible()
    expect(saved(page, "A fragile view")).to_be_hidden()


def test_a_move_that_no_kernel_answers_says_so(page):
    box = widget(page, "A fragile view")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    box.get_by_role("slider").press("End")
    expect(box.get_by_text("Waiting for the kernel. If it has stopped, choose Run")).to_be_visible()
