"""The playground's page, built by Jupyter Book and used as a reader would use it."""

import re
from contextlib import contextmanager, nullcontext
from urllib.parse import parse_qs, urljoin, urlsplit

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import ricl_core as ricl
from tests.support import PAPER, ROOT
from tools.browser import serve

QUICK = "plane-step=30&depth=2"  # the models of most tests need not be good
QUERY, BOUNDARY = ".pg-query", "[data-view=prompt] .pg-disc .pg-line.pg-adversarial"
DESKTOP = {"viewport": {"width": 1300, "height": 1000}}
LAPTOP = {"viewport": {"width": 1366, "height": 680}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def built(site):
    return site / "book/playground.html"


@pytest.fixture(scope="module")
def desktop(browser):
    """Tests share one tab, since a new one costs more than most of them."""
    with browser.new_page(**DESKTOP) as page:
        yield page


@pytest.fixture
def visit(browser, desktop, built):
    """Opens the page from disk. On leaving it, nothing may have failed or read NaN."""

    @contextmanager
    def opened(query=QUICK, address=None, **device):
        with browser.new_page(**device) if device else nullcontext(desktop) as page:
            problems = []
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on("console", lambda message: message.type == "error" and problems.append(message.text))
            page.context.route("**/favicon.ico", lambda route: route.fulfill())
            page.emulate_media(reduced_motion="reduce")  # which draws far fewer frames
            page.goto(f"{address or built.as_uri()}?{query}")
            expect(page.locator(".pg-tally")).to_contain_text("Prompts read")
            yield page
            assert not re.findall("NaN|Infinity|undefined", page.locator(".playground").inner_html())
            assert problems == []
            page.goto("about:blank")  # or its training goes on

    return opened


def press(page, name, view=None):
    scope = page.locator(f"[data-view={view}]") if view else page
    scope.get_by_role("button", name=name, exact=True).click()


def status(page, view):
    return page.locator(f"[data-view={view}] .pg-status")


def centre(locator):
    locator.evaluate("element => element.scrollIntoView({block: 'center', behavior: 'instant'})")
    box = locator.evaluate("element => element.getBoundingClientRect().toJSON()")
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, locator, right, down):
    x, y = centre(locator)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y + down, steps=3)
    page.mouse.up()


@contextmanager
def changing(locator, attribute):
    before = locator.get_attribute(attribute)
    yield
    expect(locator).not_to_have_attribute(attribute, before)


@contextmanager
def counted(page, prompts):
    """Waits for the tally after an edit, since two edits within one frame count as one."""
    yield
    expect(page.locator(".pg-tally")).to_contain_text(f"Prompts read: {prompts}. Weights changed: 0.")


def wait_for_reading(page, rule, condition):
    cell = f"document.querySelector('[data-measure=robust] [data-rule={rule}]')"
    page.wait_for_function(f"parseFloat({cell}.textContent) {condition}", timeout=120_000)


def read(page, selector):
    """The texts of some elements, once they are in sight and so up to date."""
    centre(page.locator(selector).first)
    for _ in range(3):
        page.evaluate("new Promise(requestAnimationFrame)")
    return page.locator(selector).all_inner_texts()


def download(page, folder):
    with page.expect_download() as started:
        press(page, "Download model")
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def readings(page):
    """Under attack: the standard model, its Bayes rule, the adversarial model and its Bayes rule."""
    return [float(text.strip("%")) for text in read(page, "[data-measure=robust] [data-rule]")]


def finish(page):
    expect(status(page, "train")).to_contain_text("Finished")
    return readings(page)


def heights(page, selector):
    """Of a curve's points, upwards."""
    return [-float(point.split(",")[1]) for point in page.locator(selector).get_attribute("points").split()]


def test_the_lecture_shows_its_lessons_in_order_in_one_page(visit, built):
    lecture = built.with_name("lecture.html").read_text(encoding="utf-8")
    steps = re.split(r"<h3>\d+–\d+ min", lecture)[1:]
    assert len(steps) == 10
    assert all("playground.html" in step for step in steps)
    links = re.findall(r"<a href='(playground.html[^']*)'>(.*?)</a>", lecture)

    def follow(words):
        link, text = links.pop(0)
        assert text == words
        page.goto("about:blank")  # as a return to the lecture does
        page.goto(urljoin(built.as_uri(), link))
        expect(page.locator(".pg-answer")).to_have_count(4)  # the views above have their final heights
        expect(page.locator(f"#{urlsplit(link).fragment} .pg-picture")).to_be_in_viewport(ratio=0.85)

    def accuracies():
        expect(page.locator(".pg-meter b")).to_have_count(4)
        return read(page, ".pg-meter b")

    def bayes_boundaries():
        return {line.get_attribute("points") for line in page.locator("#prompt polyline[class$=bayes]").all()}

    with visit(**LAPTOP) as page:
        follow("the two transformers")
        expect(status(page, "prompt")).to_contain_text(
            "fools the standard model, but none that fools the other"
        )
        unturned = accuracies()
        with counted(page, 2):
            press(page, "New task", "prompt")

        follow("the transformers")
        assert accuracies() == unturned

        follow("no attack")
        assert len(bayes_boundaries()) == 1
        with changing(page.locator("#prompt polyline.pg-robust-bayes"), "points"):
            page.get_by_role("slider", name="Attack on the query").press("PageUp")
        assert len(bayes_boundaries()) == 2

        follow("a prompt through the layers")
        expect(status(page, "inside")).to_contain_text("label slot is empty")
        for _ in range(5):
            press(page, "Next layer")
        expect(status(page, "inside")).to_contain_text("Its sign is the answer: class +1.")

        follow("One layer")
        standard, _, adversarial, best = finish(page)
        assert standard == adversarial < best - 5
        expect(status(page, "train")).to_contain_text(re.compile("7.1 points below .* add layers"))
        expect(page.get_by_role("slider", name="Depth L")).to_be_in_viewport()
        widths = page.locator("[data-measure=robust] .pg-chart .pg-line:not([class$=bayes])").evaluate_all(
            "lines => lines.map(line => parseFloat(getComputedStyle(line).strokeWidth))"
        )
        assert widths[0] > widths[1] + 2  # the curve beneath shows on both sides
        page.get_by_role("slider", name="Depth L").fill("2")  # the third stop
        wait_for_reading(page, "adversarial", f"> {best - 1}")
        expect(page.locator(".pg-lesson")).to_contain_text("One layer can only point along the mean")
        expect(status(page, "train")).to_contain_text(re.compile("above .* under attack.* 3 fell short"))

        follow("in the plane")
        standard, standard_bayes, adversarial, best = finish(page)
        assert standard < standard_bayes + 5 < best - 0.5 < adversarial

        follow("the paper’s mixture")
        press(page, "Train")
        best = 100 * (1 - ricl.robust_bayes(PAPER, 0.08).error)
        wait_for_reading(page, "adversarial", f">= {best - 0.5}")
        wait_for_reading(page, "standard", "< 50")
        page.get_by_role("slider", name="Attack ε").press("ArrowLeft")
        wait_for_reading(page, "adversarial", f">= {100 * (1 - ricl.robust_bayes(PAPER, 0.07).error) - 0.5}")

        follow("100,000 demonstrations a task")
        press(page, "Train")
        wait_for_reading(page, "adversarial", f">= {best - 0.5}")
        wait_for_reading(page, "standard", "< 50")
        curve = heights(page, "[data-measure=robust] polyline.pg-standard")
        assert max(curve) > max(curve[0], curve[-1]) + 20  # of 124 from 0 to 100%

        follow("Equal variances")
        standard, standard_bayes, adversarial, best = finish(page)
        assert standard_bayes == best
        assert min(standard, adversarial) > best - 0.5

        follow("too few demonstrations")
        *_, adversarial, best = finish(page)
        assert 50 < adversarial < best - 10
        expect(status(page, "train")).to_contain_text("raise N")

        follow("another seed")
        wait_for_reading(page, "adversarial", f">= {best - 0.5}")
    assert links == []


def test_a_link_copied_in_mid_run_replays_it_and_downloads_score_the_same_in_python(
    visit, tmp_path, monkeypatch, capsys
):
    folder, run = tmp_path / "playground", ".pg-counter, [data-rule]"
    with visit() as page:
        press(page, "Train")
        page.wait_for_url(re.compile(r"[?&]step=[1-4]\d\b"), wait_until="commit")
        press(page, "Pause")
        expect(status(page, "train")).to_have_text("Paused.")
        page.wait_for_url(re.compile(f"[?&]step={page.locator('.pg-counter').inner_text()[5:]}#train"))
        centre(page.locator(".pg-charts"))
        link, shown = page.url, read(page, run)
        curve = heights(page, "[data-measure=loss] polyline.pg-adversarial")
        first = download(page, folder)
    with visit(link.partition("?")[2]) as page:
        expect(page.locator("#train h2")).to_be_in_viewport()
        expect(page.locator(run)).to_have_text(shown)
        assert heights(page, "[data-measure=loss] polyline.pg-adversarial") == curve
        assert download(page, folder) == first
        press(page, "r = 1 closes the gap")
        page.get_by_role("slider", name="Depth L").press("Home")
        finish(page)
        expect(page.locator(".pg-lesson")).to_contain_text("You have changed “r = 1 closes the gap”")
        second, other = download(page, folder), readings(page)[2]

    monkeypatch.chdir(tmp_path)
    text = "".join(cell.source for cell in nbformat.read(ROOT / "book/playground.ipynb", 4).cells)
    exec(re.search("```python\n(.*?)```", text, re.DOTALL)[1], {})
    printed = capsys.readouterr().out
    for path, accuracy in ((first, float(shown[3].strip("%"))), (second, other)):
        here, there = re.search(rf"{path.name}\n.*?([\d.]+)% here, ([\d.]+)%", printed).groups()
        assert float(there) == accuracy == pytest.approx(float(here), abs=0.25)

    record = ricl.load_records(folder).set_index("path").loc[first]
    assert (record.experiment, record.training) == ("playground", "adversarial")
    mixture = ricl.GaussianMixture(**record.mixture)
    assert mixture.covariance == pytest.approx(PAPER.covariance)
    score = ricl.evaluate(ricl.load_model(first).transformer, mixture, record.epsilon, tasks=1000)
    assert score.clean_error == pytest.approx(record.clean_error, abs=0.003)
    assert score.cosine == pytest.approx(record.cosine, abs=1e-9)


def test_weights_trained_in_the_plane_drive_the_other_views_and_a_link_restores_them(visit, tmp_path):
    with visit() as page:
        pretrained = page.locator(".pg-weights").last.inner_html()
        press(page, "New task", "prompt")
        page.wait_for_url(re.compile("points="))
        made = parse_qs(urlsplit(page.url).query)["points"]
        press(page, "Two dimensions")
        page.get_by_role("slider", name="Variance of feature 1", exact=True).press("ArrowDown")
        wait_for_reading(page, "standard", "> 70")
        press(page, "Pause")
        expect(status(page, "train")).to_contain_text("on the prompt that you made")
        page.get_by_role("button", name="Layer 5").click()
        page.wait_for_url(re.compile("layer=5"))
        model = ricl.load_model(download(page, tmp_path)).transformer
        link = urlsplit(page.url).query
        answers = read(page, ".pg-cards, [data-view=inside] .pg-status")
    with visit(link) as page:
        expect(page.locator(".pg-cards, [data-view=inside] .pg-status")).to_have_text(
            answers, use_inner_text=True
        )
        assert page.locator(".pg-weights").last.inner_html() != pretrained
        press(page, "Reset")
        expect(page.locator(".pg-tally")).to_contain_text("up to 30 steps")
        assert page.locator(".pg-weights").last.inner_html() == pretrained

    fields = parse_qs(link)
    assert fields["points"] == made
    points = np.array(made[0].split("_"), float).reshape(-1, 3)
    mixture = ricl.GaussianMixture([1.3, 0.38], np.array(fields["variances"][0].split("_"), float))
    theta = model.direction(ricl.context_matrix(points[:, :2], points[:, 2])).detach().numpy()
    errors = [ricl.robust_error(mixture, theta, epsilon) for epsilon in (0, 0.6)]
    assert re.findall(r"[\d.]+%", answers[0])[2:] == [f"{1 - error:.1%}" for error in errors]
    assert f"holds {theta @ mixture.mean:+.2f}." in answers[1]


def test_a_mouse_edits_the_prompt_and_no_weight_changes(visit, built):
    with serve(built.parents[2]) as origin, visit(address=f"{origin}/html/book/playground.html") as page:
        points, boundary = page.locator(".pg-point"), page.locator(BOUNDARY)
        weights, count = page.locator(".pg-weights").last.inner_html(), points.count()
        expect(page.get_by_role("button", name="Relabel")).to_be_disabled()  # nothing is selected
        with counted(page, 2), changing(page.locator("[data-attack=standard]"), "transform"):
            drag(page, page.locator(QUERY), -60, -90)
        expect(page.locator(f"{QUERY} .pg-halo")).not_to_have_css("stroke", "none")
        with counted(page, 3), changing(boundary, "points"):
            drag(page, points.last, 10, 70)
        with counted(page, 4), changing(boundary, "points"), changing(points.last, "data-label"):
            press(page, "Relabel")
        with counted(page, 5):
            press(page, "Remove")
        expect(points).to_have_count(count - 1)
        x, y = centre(page.locator("[data-view=prompt] .pg-face"))
        with counted(page, 6):
            page.mouse.click(x + 40, y - 160)
        expect(points).to_have_count(count)
        with counted(page, 7), changing(points.last, "transform"):
            page.keyboard.press("ArrowLeft")
        with counted(page, 8), changing(boundary, "points"):
            drag(page, page.locator(".pg-knob"), -80, -120)
        assert page.locator(".pg-weights").last.inner_html() == weights


def test_a_keyboard_reaches_every_handle(visit):
    with visit() as page:
        points = page.locator(".pg-point")
        count = points.count()
        press(page, "Clear")
        for name in ("Add +1", "Add −1", "Add +1"):
            page.get_by_role("button", name=name).press("Enter")
        with changing(points.last, "transform"):
            page.keyboard.press("ArrowUp")
        page.get_by_role("button", name="Clear").press("Tab")
        expect(points.last).to_be_focused()
        with changing(points.last, "transform"):
            page.keyboard.press("ArrowRight")
        page.keyboard.press("PageUp")
        with changing(points.nth(1), "data-label"):
            page.keyboard.press("Enter")
        page.keyboard.press("Delete")
        expect(points).to_have_count(2)
        for name in ("Rotation of the task", "Variance of feature 3"):
            with changing(page.get_by_role("slider", name=name), "aria-valuenow"):
                page.get_by_role("slider", name=name).press("ArrowRight")
        page.locator("[data-part=q]").focus()
        expect(page.locator(".pg-formula .pg-lit")).to_have_text(["Q"])
        press(page, "New task", "prompt")
        expect(points).to_have_count(count)


def test_a_finger_drags_on_a_dark_phone_without_scrolling_it(visit):
    with visit(color_scheme="dark", **PHONE) as page:
        expect(status(page, "inside")).to_contain_text("After layer")  # the page has its final height
        touch = page.context.new_cdp_session(page)
        centre(page.locator(QUERY))
        dots = "dots => dots.map(dot => dot.getBoundingClientRect()).map(r => [r.x + r.width / 2, r.y + r.height / 2])"
        for index, (x, y) in enumerate(page.locator(".pg-point .pg-dot").evaluate_all(dots)):
            page.touchscreen.tap(x, y)
            assert page.evaluate("document.activeElement.ariaLabel").startswith(f"Demonstration {index + 1},")
        for handle in (page.locator(QUERY), page.locator(".pg-eigenvalue").nth(4)):
            x, y = centre(handle)
            scroll = page.evaluate("scrollY")
            for kind, rise in (("touchStart", 0), ("touchMove", 20), ("touchMove", 40)):
                touch.send(
                    "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]}
                )
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            page.evaluate("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
            assert page.evaluate("scrollY") == scroll
            assert handle.bounding_box()["y"] + handle.bounding_box()["height"] / 2 == pytest.approx(
                y - 40, abs=3
            )
        centre(page.locator(".pg-next"))
        for changed in (".pg-asking", ".pg-stepper", "[data-view=inside] .pg-status"):
            expect(page.locator(changed)).to_be_in_viewport()
        page.locator("[data-part=attention]").tap()
        expect(page.locator(".pg-formula .pg-lit")).to_have_text(["ZT", "Q", "Z"])
        page.locator(".pg-formula").get_by_text("P", exact=True).tap()
        expect(page.locator(".pg-formula .pg-lit")).to_have_text(["P"])
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        frame = page.locator(".pg-frame").first
        assert frame.evaluate("frame => parseInt(getComputedStyle(frame).backgroundColor.slice(4))") < 60


def test_a_vertical_swipe_over_a_slider_scrolls_and_keeps_the_run(visit):
    with visit("plane-step=30&scenario=one-layer&step=500", **PHONE) as page:
        touch, depth = page.context.new_cdp_session(page), page.get_by_role("slider", name="Depth L")

        def swipe(x, y, right, down):
            for kind, part in [("touchStart", 0), *(("touchMove", i / 8) for i in range(1, 9))]:
                point = {"x": x + part * right, "y": y + part * down}
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
            page.wait_for_timeout(200)  # a finger at rest does not fling the page
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        ended = finish(page)
        for slider in page.locator(".pg-slider input").all():
            (x, y), value, scroll = centre(slider), slider.input_value(), page.evaluate("scrollY")
            swipe(x + 90, y, 6, -120)
            page.wait_for_function(f"scrollY > {scroll + 50}")
            assert slider.input_value() == value
        assert readings(page) == ended
        expect(status(page, "train")).to_contain_text("Finished")

        x, y = centre(depth)
        swipe(x, y, 170, 6)
        page.wait_for_url(re.compile("depth=12"))
        page.touchscreen.tap(depth.bounding_box()["x"] + 35, centre(depth)[1])
        page.wait_for_url(re.compile("depth=2"))


def test_back_within_the_page_keeps_the_run_and_its_address(visit):
    with visit() as page:
        page.locator("#things-to-try .headerlink").dispatch_event("click")
        page.get_by_role("slider", name="Depth L").press("ArrowRight")
        page.wait_for_url(re.compile("depth=3.*#train"))
        page.go_back()
        page.wait_for_url(re.compile("depth=3[^#]*$"))
        expect(page.get_by_role("slider", name="Depth L")).to_have_attribute("aria-valuetext", "3")


def test_a_link_offers_no_download_until_it_has_replayed(visit):
    note_states = """new MutationObserver(() => {
        const [status, save] = ['.pg-bench .pg-status', '.pg-counter + button'].map(s => document.querySelector(s));
        if (status?.textContent.startsWith('Training this run again')) (window.offers ??= []).push(!save.disabled);
    }).observe(document, {childList: true, subtree: true})"""
    with visit(**DESKTOP) as page:
        page.add_init_script(note_states)
        page.goto(f"{page.url}&step=15")
        expect(page.get_by_role("button", name="Download model")).to_be_enabled()
        assert page.locator(".pg-counter").inner_text() == "step 15"
        assert set(page.evaluate("offers")) == {False}


def test_a_query_in_the_other_cloud_is_said_to_keep_its_class(visit):
    with visit("depth=2") as page:
        (x, y), query = centre(page.locator("[data-view=prompt] .pg-face")), page.locator(QUERY)
        box = query.bounding_box()
        drag(page, query, 2 * (x - box["x"]) - box["width"], 2 * (y - box["y"]) - box["height"])
        expect(status(page, "prompt")).to_contain_text(re.compile(r"keeps its class, \+1.* −1 to the models"))
        press(page, "Relabel")
        expect(status(page, "prompt")).to_contain_text("true class is −1")


def test_tokens_glide_between_layers_unless_motion_is_reduced(visit):
    places = """async button => {
        const seen = new Set(), place = () => document.querySelector('.pg-asking').getAttribute('cx');
        const start = place();
        button.click();
        for (let frame = 0; frame < 8; frame++) {
            await new Promise(requestAnimationFrame);
            seen.add(place());
        }
        return [...seen].filter(value => value !== start).length;
    }"""
    with visit() as page:
        read(page, ".pg-next")
        assert page.locator(".pg-next").evaluate(places) == 1
        page.emulate_media(reduced_motion="no-preference")
        assert page.locator(".pg-next").evaluate(places) > 1
        expect(status(page, "inside")).to_contain_text("After layer 3 of 5")


def test_step_pause_reset_and_a_change_in_mid_run(visit):
    with visit("plane-step=0&depth=5") as page:
        counter = page.locator(".pg-counter")
        for step in (1, 2):
            press(page, "Step")
            expect(counter).to_have_text(f"step {step}")
        press(page, "Train")
        expect(counter).to_have_text(re.compile(r"step \d\d"))
        page.get_by_role("slider", name="Depth L").press("ArrowLeft")
        expect(status(page, "train")).to_contain_text("went back to its start. Both models are learning")
        expect(counter).to_have_text(re.compile(r"step \d\d"))
        press(page, "Pause")
        expect(status(page, "train")).to_have_text("Paused.")
        paused = int(counter.inner_text().split()[1])
        press(page, "Step")
        expect(counter).to_have_text(f"step {paused + 1}")
        press(page, "Reset")
        expect(counter).to_have_text("step 0")
        expect(page.get_by_role("button", name="Download model")).to_be_disabled()


@pytest.mark.parametrize(
    ("query", "sentences"),
    [
        (
            "points=&epsilon=0.3",
            {"prompt": "no demonstrations", "inside": "no demonstrations", "train": "3.1(b)"},
        ),
        ("points=1_0.3_1_2_0.5_1", {"prompt": "one class only"}),
        ("points=1_1_1_1_1_-1", {"prompt": "cancel one another", "inside": "holds 0"}),
        ("attack=2", {"prompt": "3.1(b)"}),
        ("plane-depth=12&points=3_0_1_-3_0.1_-1", {"prompt": "overflowed", "inside": "overflowed"}),
    ],
)
def test_a_degenerate_state_gets_a_sentence(visit, query, sentences):
    with visit(f"{QUICK}&{query}") as page:
        for view, sentence in sentences.items():
            expect(status(page, view)).to_contain_text(sentence)


def test_a_mangled_address_is_explained_and_its_sound_parts_are_kept(visit):
    with visit(
        f"{QUICK}&epsilon=<b>x&points=1_2&layer=99&model=%E0%A4&variances=1_2&seed=1e99&angle=90"
    ) as page:
        expect(page.get_by_role("alert")).to_contain_text("(epsilon, seed, mixture, points, layer, model)")
        expect(page.locator(".pg-knob")).to_have_attribute("aria-valuenow", "90")
        expect(page.locator(".pg-answer")).to_have_count(4)
