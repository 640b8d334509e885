"""Hover, zoom, reset and the legend, by mouse and by finger, with a slider's moves in between."""

import pytest
from playwright.sync_api import expect

from ricl_core.display import Slider, figure, heatmap, line, points
from ricl_core.display.static import static_html
from tools.explorers import open_explorers

LONG_NAME = "Adversarial training at depth"


def view(step):
    """The y axis of the first panel follows the data."""
    curves = figure(
        points([1, 2, 3], [step, 2 * step, 3 * step], f"{LONG_NAME} {step}", "adversarial", size=14),
        line([0, 4], [0, 0], "Floor", "neutral"),
        x="x",
        y="y",
        x_range=(0, 3 + step),
    )
    return [curves, figure(heatmap([[step, -step]], 9), x="x", y="y")], {"Step": step}


HTML = static_html(view, "", {"step": Slider("Step", [1, 2, 5])}) + '<div style="height: 2000px"></div>'


@pytest.fixture
def mouse(browser):
    with open_explorers(browser, HTML) as page:
        yield page


@pytest.fixture
def phone(browser):
    with open_explorers(
        browser, HTML, viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True
    ) as page:
        yield page


def step(page, key="ArrowRight"):
    page.get_by_role("slider").press(key)


def place(page, selector, across=0.5, down=0.5):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def axes(page):
    return page.locator(".plot").first.evaluate("({layout}) => [layout.xaxis.range, layout.yaxis.range]")


def drag_to_zoom(page):
    page.mouse.move(*place(page, ".plot", 0.3, 0.2))
    page.mouse.down()
    page.mouse.move(*place(page, ".plot", 0.7, 0.83), steps=5)  # down to the floor, which no move shifts
    page.mouse.up()
    page.get_by_role("button", name="Reset zoom").wait_for()


def swipe(page, start, end):
    touches = page.context.new_cdp_session(page)
    for i in range(11):
        x, y = (a + (b - a) * i / 10 for a, b in zip(start, end, strict=True))
        kind = "touchMove" if i else "touchStart"
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_hover_label_is_whole_and_follows_the_slider(mouse):
    label = mouse.locator(".hovertext")
    mouse.mouse.move(*place(mouse, ".point:nth-child(2)"), steps=3)
    expect(label).to_have_text(f"{LONG_NAME} 1(2, 2)")
    step(mouse)
    expect(label).to_have_text(f"{LONG_NAME} 2(2, 4)")
    step(mouse)
    expect(label).to_have_text(f"{LONG_NAME} 5(2, 10)")

    mouse.mouse.move(*place(mouse, ".hm image", across=0.8), steps=3)
    expect(label).to_contain_text("z: −5")
    step(mouse, "ArrowLeft")
    expect(label).to_contain_text("z: −2")
    mouse.mouse.move(0, 0, steps=3)
    step(mouse, "ArrowLeft")
    expect(label).to_have_count(0)


def test_a_zoom_survives_a_move_and_a_double_click_frees_the_axes(mouse):
    first = axes(mouse)
    step(mouse, "End")
    last = axes(mouse)
    step(mouse, "Home")

    drag_to_zoom(mouse)
    zoomed = axes(mouse)
    assert first[0][0] < zoomed[0][0] < zoomed[0][1] < first[0][1]
    step(mouse, "End")
    assert axes(mouse) == zoomed

    mouse.mouse.dblclick(*place(mouse, ".plot"))
    mouse.get_by_role("button", name="Reset zoom").wait_for(state="hidden")
    assert axes(mouse) == last != first
    step(mouse, "Home")
    assert axes(mouse) == first


def test_a_move_that_would_leave_a_zoom_blank_ends_it(mouse):
    mouse.mouse.move(*place(mouse, ".plot", 0.5, 0.3))
    mouse.mouse.down()
    mouse.mouse.move(*place(mouse, ".plot", 0.65, 0.45), steps=5)
    mouse.mouse.up()
    reset = mouse.get_by_role("button", name="Reset zoom")
    expect(reset).to_be_visible()
    assert reset.bounding_box()["y"] + reset.bounding_box()["height"] < place(mouse, ".xtitle", down=0)[1]
    step(mouse, "End")
    expect(reset).to_be_hidden()
    expect(mouse.locator(".point").first).to_be_in_viewport()


def test_on_a_phone_two_panels_leave_their_numbers_by_the_sliders(phone):
    assert place(phone, "input")[1] < place(phone, ".readouts")[1] < place(phone, ".panels", down=0)[1]


def test_a_hidden_trace_stays_hidden_when_a_move_renames_it(mouse):
    entry = mouse.get_by_role("button", name=LONG_NAME)
    entry.click()
    expect(mouse.locator(".point")).to_have_count(0)
    step(mouse)
    expect(entry).to_have_attribute("aria-pressed", "false")
    expect(mouse.locator(".point")).to_have_count(0)
    expect(mouse.locator(".js-line")).to_have_count(1)
    entry.press("Enter")
    expect(mouse.locator(".point")).to_have_count(3)
    expect(entry).to_be_focused()


def marked_curves():
    x = [i / 100 for i in range(101)]
    return figure(
        line(x, x, "Rising", "standard"),
        line(x, [0.5] * 101, "Flat", "neutral"),
        points(0.8, 0.5, "Star", "bayes", size=[15]),
        points(0.2, 0.2, None, "standard"),
        points(0.1, 0.9, None, "standard"),
        points(0.8, 0.5, None, "bayes", symbol="circle-open", size=24),
        x="Depth",
        y="Error",
    )


def test_a_marker_wins_the_hover_over_the_line_beneath_it(browser):
    with open_explorers(browser, static_html(marked_curves, "", {})) as page:
        for across in (0.1, 0.5, 0.9):
            page.mouse.move(*place(page, ".point", across, 0.55), steps=3)
            expect(page.locator(".hovertext")).to_have_text("Star(0.8, 0.5)")
            page.mouse.move(*place(page, ".point", 5, 0.55), steps=3)
            expect(page.locator(".hovertext")).to_contain_text("Flat")
        page.mouse.move(*place(page, ".point >> nth=1"), steps=3)
        expect(page.locator(".hovertext")).to_have_text("Rising(0.2, 0.2)")
        page.mouse.move(0, 0)
        expect(page.locator(".hovertext")).to_have_count(0)


def test_a_hidden_curve_takes_along_the_marker_that_sits_on_it(browser):
    with open_explorers(browser, static_html(marked_curves, "", {})) as page:
        page.get_by_role("button", name="Rising").click()
        shown = "plot => plot.data.map(trace => trace.visible !== false)"
        assert page.locator(".plot").evaluate(shown) == [False, True, True, False, True, True]


def test_the_arrow_keys_read_curves_and_heat_maps(mouse):
    mouse.get_by_role("button", name="Floor").focus()
    for keys, spoken, label in [
        (["Tab", "ArrowRight", "ArrowRight"], f"{LONG_NAME} 1, x 2, y 2", "(2, 2)"),
        (["ArrowDown"], "Floor, x 4, y 0", "(4, 0)"),
        (["Home", "ArrowUp", "ArrowLeft"], f"{LONG_NAME} 1, x 1, y 1", "(1, 1)"),
        (["Tab", "End"], "x 1, y 0, value -1", "z: −1"),
    ]:
        for key in keys:
            mouse.keyboard.press(key)
        expect(mouse.locator(".plot:focus + .spoken")).to_have_text(spoken)
        expect(mouse.locator(".hovertext")).to_contain_text([label])
        expect(mouse.locator(".hovertext")).to_have_count(1)
    assert mouse.evaluate("scrollY") == 0


def test_a_swipe_that_starts_on_a_slider_moves_it_only_if_it_goes_along_it(phone):
    slider = phone.get_by_role("slider")
    swipe(phone, place(phone, "input", 0.03), place(phone, "input", 0.97))
    expect(phone.locator(".readouts")).to_have_text("Step 5")
    phone.evaluate("document.body.style.paddingTop = '300px'")
    x, y = place(phone, "input", 0.1)
    swipe(phone, (x, y), (x, y - 200))
    phone.wait_for_function("scrollY > 50")
    assert slider.input_value() == "2"


def test_a_finger_taps_zooms_on_request_and_otherwise_scrolls(phone):
    first = axes(phone)
    phone.touchscreen.tap(*place(phone, ".point:nth-child(2)"))
    expect(phone.locator(".hovertext")).to_contain_text("(2, 2)")
    step(phone)
    expect(phone.locator(".hovertext")).to_contain_text("(2, 4)")
    step(phone, "Home")

    phone.get_by_role("button", name="Zoom").first.tap()
    swipe(phone, place(phone, ".plot", 0.3, 0.6), place(phone, ".plot", 0.7, 0.2))
    reset = phone.get_by_role("button", name="Reset zoom")
    reset.wait_for()
    assert axes(phone) != first
    assert phone.evaluate("scrollY") == 0
    reset.tap()
    assert axes(phone) == first

    swipe(phone, place(phone, ".plot", down=0.7), place(phone, ".plot", down=0.1))
    phone.wait_for_function("scrollY > 50")
    assert axes(phone) == first
