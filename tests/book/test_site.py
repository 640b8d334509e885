"""The parts of the built site, used in Chromium as a reader would."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

HEIGHTS_OVER_FRAMES = """async boxes => {
    const heights = [];
    while (heights.length < 12) {
        await new Promise(requestAnimationFrame);
        heights.push(boxes.map(box => box.offsetHeight).join());
    }
    return heights;
}"""


def lightness(locator, style="color"):
    colour = locator.evaluate("(element, style) => getComputedStyle(element)[style]", style)
    return sum(float(channel) for channel in re.findall(r"[\d.]+", colour)[:3]) / (3 * 255)


def search(page, query):
    page.locator("article input[name=q], .bd-search-container input[name=q]").first.fill(query)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page.locator("ul.search li").first


def test_a_search_for_one_of_the_papers_numbers_puts_it_first(read, site):
    page = read("search")
    for query, place in {
        "Theorem 3.2": "#theorem-3-2",
        '"Theorem 3.2"': "#theorem-3-2",
        "Thm. 3.2": "#theorem-3-2",
        "lemma 3.3": "#lemma-3-3",
        "B.5": "#lemma-b-5",
        "proof of thm 3.2": "#proof-of-theorem-3-2",
        "Figure 1": "11_experiments.html#",
        "Table 1": "12_images.html#our-results-beside-table-1",
        "Table A1": "11_experiments.html#table-a1",
        "Eq. 4": "03_linear_rule.html#eq-4",
        "equation (9)": "02_robust_bayes.html#eq-9",
        "eq a49": "03_linear_rule.html#eq-",
    }.items():
        link = search(page, query).locator("a").get_attribute("href")
        path, fragment = link.split("#")
        assert place in link
        assert f'id="{fragment}"' in (site / path).read_text(encoding="utf-8")


@pytest.mark.parametrize("query", ["aardvark", "Proof of Lemma Z.9"])
def test_a_search_finds_a_folded_proof_and_opens_it(read, query):
    page = read("search")
    result = search(page, query)
    expect(result.locator(".context")).to_contain_text("The aardvark μ has the length ….")
    result.locator("a").click()
    expect(page.locator("details.proof p")).to_be_in_viewport()


def test_from_disk_each_result_has_an_excerpt_of_its_own(browser, site):
    with browser.new_page() as page:
        page.goto(f"{(site / 'search.html').as_uri()}?q=Theorem 3.2")
        expect(page.get_by_text("Search finished")).to_be_visible()
        excerpts = page.locator("ul.search .context").all_inner_texts()
        assert len(set(excerpts)) == page.locator("ul.search li").count() > 2
        assert excerpts[0].startswith("Theorem 3.2 (") and excerpts[1].startswith("Proof of Theorem 3.2")


@pytest.mark.parametrize("way_back", ["the link", "the browser"])
def test_from_disk_a_step_leads_to_its_check_and_back(browser, site, way_back):
    with browser.new_page() as page:
        page.goto((site / "notebooks/10_demonstrations.html").as_uri())
        page.evaluate("MathJax.startup.promise")
        page.locator("summary", has_text="Proof of Theorem F.1").click()
        step = page.locator("details.proof a[href$='#check-f-1-9']")
        step.click()
        page.wait_for_url("**/checks/*#check-f-1-9")
        if way_back == "the link":
            check = page.locator("section:has(#check-f-1-9), section#check-f-1-9").last
            check.get_by_text("Back to the proof").click()
        else:
            page.go_back()
        expect(step).to_be_focused()
        expect(step).to_be_in_viewport()


def test_tab_goes_from_link_to_link_in_a_proof(read):
    page = read("notebooks/10_demonstrations", width=1280)
    proof = page.locator("details.proof").first
    proof.locator("summary").press("Enter")
    for link in proof.get_by_role("link").all()[:8]:
        page.keyboard.press("Tab")
        assert link.evaluate("link => link === document.activeElement")


def test_a_proof_is_open_only_on_paper(read):
    page = read("book/sample")
    claim = page.get_by_text("The aardvark")
    expect(claim).to_be_hidden()
    page.evaluate(
        "addEventListener('beforeprint', () => (window.printed = document.querySelector('.proof').open))"
    )
    page.pdf()
    assert page.evaluate("printed") is True
    expect(claim).to_be_hidden()


def test_a_chapter_downloads_from_disk_and_links_to_its_repository(browser, site):
    with browser.new_page() as page:
        page.goto((site / "book/sample.html").as_uri())
        page.get_by_role("button", name="Download this page").click()
        with page.expect_download() as download:
            page.get_by_role("link", name=".ipynb").click()
        assert download.value.suggested_filename == "sample.ipynb"
        opening, _, install, *_ = nbformat.read(download.value.path(), 4).cells
        home = "https://github.com/owner/book"
        assert f"]({home}/blob/trunk/book/refresher.md#" in opening.source
        assert install.source.startswith('%pip install --quiet "ricl-core[chapters] @')

        page.get_by_role("button", name="Source repositories").click()
        for name, start in {
            "Show source": f"{home}/blob/trunk/book/sample.ipynb",
            "Open issue": f"{home}/issues/new",
            "Colab": "https://colab.research.google.com/github/owner/book/",
        }.items():
            assert page.get_by_role("link", name=name).get_attribute("href").startswith(start)


def test_a_wide_dark_window_prints_whole_plots_in_dark_ink(read):
    page = read("notebooks/11_experiments", width=1440, color_scheme="dark")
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


@pytest.mark.parametrize(
    ("name", "section", "label"),
    [("12_images", "article", "Standard"), ("11_experiments", "#table-a1", "standard, N = 10")],
)
def test_a_wide_table_keeps_its_row_labels_on_a_phone(read, name, section, label):
    table = read(f"notebooks/{name}").locator(f"{section} .wide-table.scrolls").first
    table.scroll_into_view_if_needed()
    cells = table.locator("tbody tr").first.locator("td")
    cells.first.scroll_into_view_if_needed()
    expect(cells.last).not_to_be_in_viewport(ratio=0.9)
    table.evaluate("box => box.scrollTo(box.scrollWidth, 0)")
    expect(cells.last).to_be_in_viewport(ratio=0.9)
    expect(cells.first).to_be_in_viewport(ratio=0.9)
    expect(cells.first).to_have_text(label)


def test_a_table_that_only_just_fits_a_phone_holds_still(read):
    page = read("notebooks/07_standard_training")
    heights = page.locator(".wide-table").evaluate_all(HEIGHTS_OVER_FRAMES)
    assert len(set(heights[-6:])) == 1


@pytest.mark.parametrize("width", [390, 1280])
def test_code_names_in_the_notation_are_not_broken(read, width):
    names = read("book/notation", width).locator("td code .pre")
    assert set(names.evaluate_all("names => names.map(name => name.getClientRects().length)")) == {1}


@pytest.mark.parametrize("name", ["genindex", "prf-prf"])
def test_an_index_fits_a_phone(read, name):
    assert read(name).evaluate("document.documentElement.scrollWidth") <= 390


def test_default_values_can_be_read_in_the_dark(read):
    page = read("book/api", color_scheme="dark")
    page.evaluate("location.hash = 'ricl_core.train'")
    signature = page.locator("dt:target")
    assert (
        lightness(signature.locator(".default_value").first) - lightness(signature, "backgroundColor") > 0.6
    )


def test_a_chapters_parts_work_on_the_site(read):
    page = read("book/sample", color_scheme="dark")
    assert page.locator(".diagram").count() == 2
    for diagram in page.locator(".diagram").all():
        assert (
            lightness(diagram.locator("rect"), "fill")
            < 0.2
            < 0.6
            < lightness(diagram.locator("text"), "fill")
        )
        assert diagram.locator("svg").bounding_box()["width"] < 390

    for label, hidden in (("Nine", "✗ Not quite. It is odd."), ("Show the solution", "The answer is 7.")):
        expect(page.get_by_text(hidden, exact=True)).to_be_hidden()
        page.get_by_text(label).click()
        expect(page.get_by_text(hidden, exact=True)).to_be_visible()
    assert "ask_number" not in page.locator("article").inner_text()
    shown = " ".join(page.locator("details.solution").inner_text().split())
    assert re.search(r"The answer is 7\..* quarter = 1 / 4 say\(", shown)
    expect(page.locator("details.hide > summary")).to_have_accessible_name("Show the code")
    page.get_by_label("Your answer").fill("1/4")
    page.get_by_role("button", name="Check").click()
    expect(page.locator(".number-question output")).to_have_text("✓ Right.")

    page.get_by_role("link", name="To the figure").click()
    expect(page.get_by_text("Far down", exact=True)).to_be_in_viewport()
