"""What Colab is known to do: its kernel has no widgets of ours, and each cell's output is a frame of its own."""

import os
from html import escape
from importlib.resources import files

import pytest
from jupyter_client.manager import start_new_kernel
from playwright.sync_api import expect

OPENING = """
import sys
sys.modules.update(ipywidgets=None, anywidget=None)  # importing either now fails
from ricl_core.display import *

def view(slope):
    return figure(line([0, 1], [0, slope], "Rising", "bayes"), x="x", y="y"), {"Slope": slope}
"""


@pytest.fixture(scope="module")
def run():
    """Runs a cell, and gives the data of its outputs."""
    manager, client = start_new_kernel(env=os.environ | {"COLAB_RELEASE_TAG": "release"})

    def run_cell(code, attended=True):
        messages = []
        reply = client.execute_interactive(
            code, allow_stdin=attended, output_hook=messages.append, timeout=300
        )
        assert reply["content"]["status"] == "ok", reply["content"]["evalue"]
        return [message["content"]["data"] for message in messages if message["msg_type"] == "display_data"]

    try:
        run_cell(OPENING)
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.fixture
def show(browser):
    """Puts a cell's outputs in a frame, and gives that frame."""
    with browser.new_page() as page:
        plotly = str(files("plotly") / "package_data/plotly.min.js")
        page.route("https://cdn.plot.ly/plotly-*.min.js", lambda request: request.fulfill(path=plotly))

        def show_outputs(outputs):
            html = escape("".join(output["text/html"] for output in outputs))
            page.set_content(
                f'<iframe sandbox="allow-scripts" width="900" height="1000" srcdoc="{html}"></iframe>'
            )
            return page.frame_locator("iframe")

        yield show_outputs


def test_two_explorers_in_one_cell_each_follow_their_slider(run, show):
    frame = show(run("for name in 'AB': explore(view, name, slope=Slider('Slope', [1, 2]))"))
    expect(frame.locator(".js-plotly-plot")).to_have_count(2)
    for explorer in frame.locator(".explorer").all():
        expect(explorer.locator(".readouts")).to_have_text("Slope 1")
        explorer.get_by_role("slider").press("End")
        expect(explorer.locator(".readouts")).to_have_text("Slope 2")
        expect(explorer.locator(".ytick").last).to_have_text("2")


def test_the_playground_trains(run, show):
    frame = show(run("Playground('train', depth=1)"))
    frame.get_by_role("button", name="Train", exact=True).click()
    expect(frame.get_by_text("Finished").first).to_be_visible()


def test_papermill_there_still_stores_a_figure_which_brings_its_own_paper(run):
    """Its text cannot follow a dark theme, so it must keep Plotly's dark ink on white."""
    figure, _caption = run("explore(view, '', slope=Slider('Slope', [1, 2]))", attended=False)
    layout = figure["application/vnd.plotly.v1+json"]["layout"]
    assert "paper_bgcolor" not in layout and "color" not in layout["font"]
