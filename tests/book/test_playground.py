"""The playground's page, built by Jupyter Book and used as a reader would use it."""

import re
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import ricl_core as ricl
from tests.support import PAPER
from tools.browser import serve

QUICK = "plane-step=30&depth=2"  # the models of most tests need not be good
QUERY, BOUNDARY = ".pg-query", "[data-view=prompt] .pg-disc .pg-line.pg-adversarial"


@pytest.fixture(scope="module")
def built(site):
    return site / "book/playground.html"


@pytest.fixture
def visit(browser, built):
    """Opens the page from disk. On leaving it, nothing may have failed or read NaN."""

    @contextmanager
    def opened(query=QUICK, address=None, **device):
        problems = []
        with browser.new_page(**{"viewport": {"width": 1300, "height": 1000}} | device) as page:
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on("console", lambda message: message.type == "error" and problems.append(message.text))
            page.context.route("**/favicon.ico", lambda route: route.fulfill())
            page.goto(f"{address or built.as_uri()}?{query}")
            expect(page.locator(".pg-tally")).to_contain_text("Prompts read")
            yield page
            assert not re.findall("NaN|Infinity|undefined", page.locator(".playground").inner_html())
        assert problems == []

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


def test_default_training_separates_the_models_and_its_download_scores_the_same_in_python(visit, tmp_path):
    best = 100 * (1 - ricl.robust_bayes(PAPER, 0.08).error)
    with visit("plane-step=0") as page:
        press(page, "Train")
        wait_for_reading(page, "adversarial", f">= {best - 0.5}")
        wait_for_reading(page, "standard", "< 50")
        press(page, "Pause")
        path = download(page, tmp_path)
        (shown,) = read(page, "[data-measure=robust] [data-rule=adversarial]")
    record = ricl.load_records(tmp_path).iloc[0]
    assert (record.experiment, record.training, f"{1 - record.robust_error:.1%}") == (
        "playground",
        "adversarial",
        shown,
    )
    mixture = ricl.GaussianMixture(**record.mixture)
    assert mixture.covariance == pytest.approx(PAPER.covariance)
    model = ricl.load_model(path).transformer
    score = ricl.evaluate(model, mixture, record.epsilon, record.demonstrations, tasks=512, engine="torch")
    assert score.robust_error == pytest.approx(record.robust_error, abs=0.001)
    assert score.clean_error == pytest.approx(record.clean_error, abs=0.003)
    assert score.cosine == pytest.approx(record.cosine, abs=1e-9)


def test_weights_trained_in_the_plane_drive_the_other_views_and_a_link_restores_them(visit, tmp_path):
    with visit() as page:
        press(page, "Two dimensions")
        wait_for_reading(page, "standard", "> 70")
        press(page, "Pause")
        press(page, "New task", "prompt")
        page.get_by_role("button", name="Layer 5").click()
        page.wait_for_url(re.compile("layer=5"))
        model = ricl.load_model(download(page, tmp_path)).transformer
        link = urlsplit(page.url).query
        answers = read(page, ".pg-cards, [data-view=inside] .pg-status")
    with visit(link) as page:
        expect(page.locator(".pg-cards, [data-view=inside] .pg-status")).to_have_text(
            answers, use_inner_text=True
        )

    fields = {name: np.array(text.split("_"), float) for name, (text,) in parse_qs(link).items()}
    points, mixture = (
        fields["points"].reshape(-1, 3),
        ricl.GaussianMixture(fields["mean"], fields["variances"]),
    )
    theta = model.direction(ricl.context_matrix(points[:, :2], points[:, 2])).detach().numpy()
    errors = [ricl.robust_error(mixture, theta, epsilon) for epsilon in (0, fields["epsilon"][0])]
    assert re.findall(r"[\d.]+%", answers[0])[2:] == [f"{1 - error:.1%}" for error in errors]
    assert f"holds {theta @ mixture.mean:+.2f}." in answers[1]


def test_a_mouse_edits_the_prompt_and_no_weight_changes(visit, built):
    with serve(built.parents[2]) as origin, visit(address=f"{origin}/html/book/playground.html") as page:
        points, boundary = page.locator(".pg-point"), page.locator(BOUNDARY)
        weights, count = page.locator(".pg-weights").last.inner_html(), points.count()
        with changing(page.locator("[data-attack=standard]"), "transform"):
            drag(page, page.locator(QUERY), -60, -90)
        with changing(boundary, "points"):
            drag(page, points.last, 10, 70)
        with changing(boundary, "points"), changing(points.last, "data-label"):
            press(page, "Relabel")
        press(page, "Remove")
        expect(points).to_have_count(count - 1)
        x, y = centre(page.locator("[data-view=prompt] .pg-face"))
        page.mouse.click(x + 40, y - 160)
        expect(points).to_have_count(count)
        with changing(boundary, "points"):
            drag(page, page.locator(".pg-knob"), -80, -120)
        expect(page.locator(".pg-tally")).to_contain_text(
            re.compile(r"read: ([5-9]|\d\d+)\. Weights changed: 0\.")
        )
        assert page.locator(".pg-weights").last.inner_html() == weights


def test_a_keyboard_reaches_every_handle(visit):
    with visit() as page:
        points = page.locator(".pg-point")
        count = points.count()
        press(page, "Clear")
        for name in ("Add +1", "Add −1", "Add +1"):
            page.get_by_role("button", name=name).press("Enter")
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
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    with visit(color_scheme="dark", **phone) as page:
        expect(status(page, "inside")).to_contain_text("After layer")  # the page has its final height
        touch = page.context.new_cdp_session(page)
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
        page.locator("[data-part=attention]").tap()
        expect(page.locator(".pg-formula .pg-lit")).to_have_text(["ZT", "Q", "Z"])
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        frame = page.locator(".pg-frame").first
        assert frame.evaluate("frame => parseInt(getComputedStyle(frame).backgroundColor.slice(4))") < 60


@pytest.mark.parametrize(("motion", "glides"), [("no-preference", True), ("reduce", False)])
def test_tokens_glide_between_layers_unless_motion_is_reduced(visit, motion, glides):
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
    with visit(reduced_motion=motion) as page:
        read(page, ".pg-next")
        count = page.get_by_role("button", name="Next layer").evaluate(places)
        assert count > 1 if glides else count == 1
        expect(status(page, "inside")).to_contain_text("After layer 2 of 5")


def test_step_pause_reset_and_a_change_in_mid_run(visit):
    with visit("plane-step=0") as page:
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


def test_each_scenario_shows_what_it_claims(visit):
    def readings():
        texts = read(page, "[data-measure=robust] [data-rule]")
        return [float(text.strip("%")) for text in texts]

    def run(name):
        press(page, name)
        expect(page.get_by_role("button", name=name)).to_have_attribute("aria-pressed", "true")
        page.wait_for_function("""() => +document.querySelector('.pg-counter').textContent.slice(5) >= 25
            || document.querySelector('[data-view=train] .pg-status').textContent.startsWith('Finished')""")
        return readings()

    with visit() as page:
        standard, _, adversarial, best = run("One layer is not enough")
        assert standard == adversarial < best - 5
        standard, standard_bayes, adversarial, best = run("r = 1 closes the gap")
        assert standard_bayes == best
        assert min(standard, adversarial) > best - 0.5
        *_, adversarial, best = run("Too few demonstrations")
        assert 50 < adversarial < best - 10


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
