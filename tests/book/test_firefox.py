"""The site in an installed Firefox. Playwright drives only its own build, so this uses Mozilla's driver."""

import os
import shutil

import pytest
from marionette_driver import By, Wait, errors
from marionette_driver.marionette import Marionette

BOUNDARY = "[data-view=prompt] .pg-disc .pg-line.pg-adversarial"
ACCURACY = "[data-rule=adversarial]"
AT_THE_STEP = """const step = document.getElementById("step-f-1-9"), top = step?.getBoundingClientRect().top;
return step === document.activeElement && top > 100 && top < innerHeight;"""


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.fail("No Firefox.") if os.environ.get("CI") else pytest.skip("No Firefox.")
    folders = {"workspace": str(tmp_path), "gecko_log": str(tmp_path)}
    driver = Marionette(bin=program, app="fxdesktop", port=0, headless=True, **folders)
    try:
        driver.start_session()
        driver.timeout.implicit = 120
        yield driver
    finally:
        driver.cleanup()


def test_the_playground_works_in_firefox(firefox, site):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    until = Wait(firefox, timeout=120, ignored_exceptions=errors.StaleElementException).until
    firefox.navigate(f"{(site / 'book/playground.html').as_uri()}?plane-step=30&depth=2")
    before = until(lambda _: find(BOUNDARY).get_attribute("points"))

    point = find(".pg-point:last-child")
    firefox.execute_script("arguments[0].scrollIntoView({block: 'center', behavior: 'instant'})", [point])
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(0, 0, origin=point).pointer_down().pointer_move(10, 70, origin="pointer")
    mouse.pointer_up().perform()
    until(lambda _: find(BOUNDARY).get_attribute("points") != before and "points=" in firefox.get_url())

    firefox.execute_script(
        "arguments[0].scrollIntoView({block: 'center', behavior: 'instant'})", [find(".pg-go")]
    )
    find(".pg-go").click()
    accuracy = "return parseFloat(document.querySelector(arguments[0]).textContent)"
    until(lambda _: (firefox.execute_script(accuracy, [ACCURACY]) or 0) > 75)
    assert "NaN" not in find(".playground").get_property("innerHTML")


def test_back_from_a_check_returns_to_its_step(firefox, site):
    """Firefox scrolls by itself when a fold opens above the place that it has restored."""
    until = Wait(firefox, timeout=120).until
    firefox.navigate(f"{(site / 'notebooks/10_demonstrations.html').as_uri()}#step-f-1-9")
    until(lambda _: firefox.execute_script(AT_THE_STEP))
    firefox.execute_script("history.replaceState(null, '', location.pathname)")  # as if opened by hand
    firefox.find_element(By.ID, "step-f-1-9").click()
    until(lambda _: "#check-f-1-9" in firefox.get_url())
    firefox.go_back()
    until(lambda _: firefox.execute_script(AT_THE_STEP))
