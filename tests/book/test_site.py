"""The built site in Chromium, under a sub-path, with no kernel and no network."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

from tests.book.sample_chapter import add_sample_chapter
from tests.support import ROOT
from tools.browser import serve
from tools.explorers import move, plotted, wait_until_drawn
from tools.stray_marks import stray_marks

PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text(encoding="utf-8"))
NOTHING_IS_CUT_OFF_SILENTLY = """() => [...document.querySelectorAll('article :is(div.math, :has(> table))')].every(
    box => box.scrollWidth <= box.clientWidth + 1 || getComputedStyle(box, '::before').content.includes('Scroll'))"""
HEIGHTS_OVER_FRAMES = """async boxes => {
    const heights = [];
    while (heights.length < 12) {
        await new Promise(requestAnimationFrame);
        heights.push(boxes.map(box => box.offsetHeight).join());
    }
    return heights;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my book")
    subprocess.run([sys.executable, "-m", "ricl_core", "copy", folder], check=True)
    add_sample_chapter(folder)
    subprocess.run(
        [Path(sys.executable).with_name("jupyter-book"), "build", "-W", "-n", "--keep-going", folder],
        check=True,
    )
    return folder / "_build/html"


@pytest.fixture(scope="module")
def address(site):
    with serve(site.parent) as origin:
        yield f"{origin}/{site.name}/"


@pytest.fixture
def visit(browser, address):
    """Opens a page of the site, by default on a phone, once its mathematics is set."""
    with ExitStack() as pages:

        def open_page(name, width=390, **options):
            page = pages.enter_context(browser.new_page(viewport={"width": width, "height": 800}, **options))
            page.set_default_timeout(120_000)
            page.goto(f"{address}{name}.html")
            page.evaluate("window.MathJax?.startup?.promise")
            return page

        yield open_page


def lightness(locator, style="color"):
    colour = locator.evaluate("(element, style) => getComputedStyle(element)[style]", style)
    return sum(float(channel) for channel in re.findall(r"[\d.]+", colour)[:3]) / (3 * 255)


def check_there_and_back(figure, slider):
    label = slider.get_attribute("aria-label")
    assert label
    keys = ["ArrowRight", "ArrowLeft"]
    there, back = keys[::-1] if slider.input_value() == slider.get_attribute("max") else keys
    data = plotted(figure)
    move(figure, slider, there)
    assert plotted(figure) != data, label
    move(figure, slider, back)
    assert plotted(figure) == data, label


@pytest.mark.parametrize("name", PAGES)
def test_page_is_small_and_its_links_resolve(site, name):
    path = site / f"{name}.html"
    assert path.stat().st_size < 2_000_000
    links = (
        urlsplit(link) for link in re.findall(r'(?:href|src)="([^"]+)"', path.read_text(encoding="utf-8"))
    )
    assert [
        link.path for link in links if not link.scheme and not (path.parent / unquote(link.path)).exists()
    ] == []


@pytest.mark.parametrize("name", PAGES)
def test_page_works_and_every_slider_changes_its_plot(browser, address, name):
    problems = []

    def keep_inside(route):
        if route.request.url.startswith(address):
            route.continue_()
        else:
            problems.append(f"outside request: {route.request.url}")
            route.abort()

    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.route("**", keep_inside)
        page.set_default_timeout(120_000)
        page.goto(f"{address}{name}.html")
        page.evaluate("window.MathJax?.startup.promise")
        page.evaluate("document.querySelectorAll('article details').forEach(fold => { fold.open = true; })")
        assert (
            page.locator("[data-mjx-error], mjx-container [fill=red], .math:not(:has(mjx-container))").count()
            == 0
        )
        prose = " ".join(page.locator("article p:not(:has(code))").all_inner_texts())
        assert not re.findall(r"\$|\\[a-z]{3,}", prose)
        if name.startswith("notebooks/"):
            assert page.locator(".explorer input").count() > 0
        wait_until_drawn(page)
        for figure in page.locator("figure.explorer").all():
            assert figure.locator(".js-plotly-plot").count() > 0
            for slider in figure.get_by_role("slider").all():
                check_there_and_back(figure, slider)
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        page.wait_for_function(NOTHING_IS_CUT_OFF_SILENTLY)
    assert problems == []


@pytest.mark.parametrize("name", PAGES)
def test_no_mark_leaves_its_axes_in_any_state(site, name):
    strays = stray_marks((site / f"{name}.html").read_text("utf-8"))
    assert not strays, "\n".join(strays)


def test_statements_carry_the_papers_numbers(site):
    text = re.sub(
        r"<[^>]+>",
        "",
        "".join(
            re.findall(
                r'<p class="admonition-title"[^>]*>.*?</p>',
                "".join(path.read_text(encoding="utf-8") for path in site.glob("notebooks/*.html")),
                re.S,
            )
        ),
    )
    theorems = ["3.2", "3.4", "3.5", "C.2", "D.1", "E.1", "F.1"]
    lemmas = ["3.3", *(f"B.{n}" for n in range(1, 9)), "C.1", "C.3"]
    expected = ["Assumption 3.1", *(f"Theorem {n}" for n in theorems), *(f"Lemma {n}" for n in lemmas)]
    assert [name for name in expected if name not in " ".join(text.split())] == []


def test_chapters_are_numbered_through_the_parts(site):
    sidebar = (site / "book/index.html").read_text(encoding="utf-8")
    numbers = re.findall(r'href="../notebooks/\w+.html">(\d+)\. ', sidebar)
    chapters = [name for name in PAGES if name.startswith("notebooks/")]
    assert numbers[: len(chapters)] == [str(n + 1) for n in range(len(chapters))]


@pytest.mark.parametrize(
    ("query", "anchor"), [("Theorem 3.2", "theorem-3-2"), ("lemma 3.3", "lemma-3-3"), ("B.5", "lemma-b-5")]
)
def test_a_search_for_a_statement_puts_it_first(visit, site, query, anchor):
    page = visit("search")
    page.locator("article input[name=q], .bd-search-container input[name=q]").first.fill(query)
    page.keyboard.press("Enter")
    path, fragment = page.locator("ul.search a").first.get_attribute("href").split("#")
    assert fragment == anchor
    assert f'id="{anchor}"' in (site / path).read_text(encoding="utf-8")


def test_a_wide_dark_window_prints_whole_plots_in_dark_ink(visit):
    page = visit("notebooks/11_experiments", width=1440, color_scheme="dark")
    formula = page.locator("article mjx-container").first
    assert lightness(formula) > 0.6
    # Added last, so it sees the page as the printer does.
    page.evaluate("""addEventListener("beforeprint", () => (window.printed = {
        ink: getComputedStyle(document.querySelector("article mjx-container")).color,
        widths: [...document.querySelectorAll(".explorer")].flatMap(figure =>
            [...figure.querySelectorAll(".plot svg")].map(plot =>
                plot.getBoundingClientRect().right - figure.getBoundingClientRect().left)),
    }))""")
    page.pdf(format="A4", margin=dict.fromkeys(["left", "right"], "1cm"))
    printed = page.evaluate("printed")
    assert max(int(channel) for channel in re.findall(r"\d+", printed["ink"])) < 80
    assert lightness(formula) > 0.6

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 inside those margins
    figure = page.locator(".explorer").first
    assert figure.bounding_box()["x"] + max(printed["widths"]) <= 718
    expect(figure).to_have_css("break-inside", "avoid")


def test_a_wide_table_keeps_its_row_labels_on_a_phone(visit):
    table = visit("notebooks/12_images").locator(".wide-table.scrolls").first
    table.scroll_into_view_if_needed()
    cells = table.locator("tbody tr").first.locator("td")
    expect(cells.last).not_to_be_in_viewport(ratio=0.9)
    table.evaluate("box => box.scrollTo(box.scrollWidth, 0)")
    expect(cells.last).to_be_in_viewport(ratio=0.9)
    expect(cells.first).to_be_in_viewport(ratio=0.9)


def test_a_table_that_only_just_fits_a_phone_holds_still(visit):
    page = visit("notebooks/07_standard_training")
    heights = page.locator(".wide-table").evaluate_all(HEIGHTS_OVER_FRAMES)
    assert len(set(heights[-6:])) == 1


@pytest.mark.parametrize("width", [390, 1280])
def test_code_names_in_the_notation_are_not_broken(visit, width):
    names = visit("book/notation", width).locator("td code .pre")
    assert set(names.evaluate_all("names => names.map(name => name.getClientRects().length)")) == {1}


@pytest.mark.parametrize("name", ["genindex", "prf-prf"])
def test_an_index_fits_a_phone(visit, name):
    assert visit(name).evaluate("document.documentElement.scrollWidth") <= 390


def test_default_values_can_be_read_in_the_dark(visit):
    page = visit("book/api", color_scheme="dark")
    page.evaluate("location.hash = 'ricl_core.train'")
    signature = page.locator("dt:target")
    assert (
        lightness(signature.locator(".default_value").first) - lightness(signature, "backgroundColor") > 0.6
    )


def test_a_chapters_parts_work_on_the_site(visit):
    page = visit("book/sample", color_scheme="dark")
    assert page.locator(".diagram").count() == 2
    for diagram in page.locator(".diagram").all():
        assert (
            lightness(diagram.locator("rect"), "fill")
            < 0.2
            < 0.6
            < lightness(diagram.locator("text"), "fill")
        )
        assert diagram.locator("svg").bounding_box()["width"] < 390

    for label, hidden in (("Nine", "✗ Not quite. It is odd."), ("Show the solution", "The answer is seven.")):
        expect(page.get_by_text(hidden, exact=True)).to_be_hidden()
        page.get_by_text(label).click()
        expect(page.get_by_text(hidden, exact=True)).to_be_visible()
    assert "ask_number" not in page.locator("article").inner_text()
    for typed, verdict in (
        ("0.26", "✓ Right."),
        ("−1", "✗ Too low."),
        ("3e-1", "✗ Too high."),
        ("", "Type a"),
    ):
        page.get_by_label("Your answer").fill(typed)
        page.get_by_role("button", name="Check").click()
        expect(page.locator(".number-question output")).to_contain_text(verdict)

    page.get_by_role("link", name="To the figure").click()
    expect(page.get_by_text("Far down", exact=True)).to_be_in_viewport()
