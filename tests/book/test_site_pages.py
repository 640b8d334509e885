"""Every page of the built site on a phone, under a sub-path, with no kernel and no network."""

import re

import pytest

from tests.book.sample_chapter import CHAPTERS, PAGES
from tools.explorers import DRAWING

NOTHING_IS_CUT_OFF_SILENTLY = """() => [...document.querySelectorAll('article :is(div.math, :has(> table))')].every(
    box => box.scrollWidth <= box.clientWidth + 1 || getComputedStyle(box, '::before').content.includes('Scroll'))"""
# In one script, since scrolling to each slider and painting it costs more than the move. test_pointers.py uses keys.
SLIDERS_THAT_DO_NOT_GO_THERE_AND_BACK = """async (figures, drawing) => {
    const [drawn, faulty] = [eval(drawing), []];
    for (const figure of figures) {
        const data = () => JSON.stringify([...figure.querySelectorAll(".js-plotly-plot")].map(plot => plot.data));
        const redraws = async (slider, steps) => {
            const [before, deadline] = [drawn(figure), Date.now() + 30_000];
            slider.stepUp(steps);
            slider.dispatchEvent(new Event("input", {bubbles: true}));
            while (drawn(figure) === before && Date.now() < deadline) await new Promise(requestAnimationFrame);
            return drawn(figure) !== before;
        };
        const opening = data();
        if (opening === "[]") faulty.push("a figure with no plot");
        for (const slider of figure.querySelectorAll("input")) {
            const steps = slider.value === slider.max ? -1 : 1;
            const there = await redraws(slider, steps) && data() !== opening;
            const back = await redraws(slider, -steps) && data() === opening;
            if (!(slider.ariaLabel && there && back)) faulty.push(slider.ariaLabel);
        }
    }
    return faulty;
}"""


@pytest.fixture(scope="module")
def phone(browser):
    """One for all pages, so that MathJax and Plotly are compiled once."""
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        context.set_default_timeout(120_000)
        yield context


@pytest.mark.parametrize("name", PAGES)
def test_page_works_and_every_slider_changes_its_plot(phone, address, name):
    problems = []
    with phone.new_page() as page:
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith((address, "blob:")) or problems.append(sent.url))
        page.goto(f"{address}{name}.html")
        page.evaluate("window.MathJax?.startup.promise")
        assert page.locator(".explorer input").count() > 0 or name not in CHAPTERS
        figures = page.locator("figure.explorer")
        assert figures.evaluate_all(SLIDERS_THAT_DO_NOT_GO_THERE_AND_BACK, DRAWING) == []

        page.evaluate("document.querySelectorAll('article details').forEach(fold => { fold.open = true; })")
        unset = "[data-mjx-error], mjx-container [fill=red], .math:not(:has(mjx-container))"
        assert page.evaluate("unset => document.querySelector(unset)?.textContent", unset) is None
        prose = page.evaluate(
            "[...document.querySelectorAll('article p:not(:has(code))')].map(p => p.innerText).join(' ')"
        )
        assert not re.findall(r"\$|\\[a-z]{3,}", prose)
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        page.wait_for_function(NOTHING_IS_CUT_OFF_SILENTLY)
    assert problems == []
