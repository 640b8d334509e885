"""A number box takes a right answer however people write it."""

from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from ricl_core.display import ask_number, questions

RIGHT, LOW, HIGH, UNREAD = "✓ Right.", "✗ Too low.", "✗ Too high.", "Type a number"


@pytest.fixture(scope="module")
def ask(browser):
    with browser.new_page() as page:

        def show_question(answer, within, unit=""):
            with patch.object(questions, "display") as display:
                ask_number("?", answer, within=within, unit=unit)
            page.set_content(display.call_args.args[0]["text/html"])
            return page

        yield show_question


@pytest.mark.parametrize(
    ("question", "verdicts"),
    [
        ((0.25, 0.01), {"0.26": RIGHT, "−1": LOW, "3e-1": HIGH, "": UNREAD, "1/0": UNREAD, "1.2.3": UNREAD}),
        ((4 / 9, 0.01), {"4/9": RIGHT, " 4 / 9 ": RIGHT, ".44": RIGHT, "0,44": RIGHT, "5/9": HIGH}),
        ((3872, 100), {"3,872": RIGHT, "3 872": RIGHT, "3.9e3": RIGHT, "3.872": LOW, "4,872": HIGH}),
        ((17.1, 0.3, "points"), {"17.1 points": RIGHT, "17.1%": RIGHT, "≈17": RIGHT, "points": UNREAD}),
        ((0.296, 0.01), {"29.6%": RIGHT, "29.6 percent": RIGHT, "29.6": HIGH, "0.296%": LOW}),
        ((29.6, 0.3, "%"), {"29.6%": RIGHT, "29.6": RIGHT, "0.296": LOW}),
        ((8 / 3, 0.01), {"2 2/3": RIGHT, "2 2 / 3": RIGHT, "2⅔": RIGHT, "22/3": HIGH, "-2 2/3": LOW}),
        ((500, 0), {"1 500/3": RIGHT, "1 000/2 tasks": RIGHT, "5 00": UNREAD, "50 0/1": UNREAD}),
        ((1234.5, 0), {"1 234,5": RIGHT, "1\u202f234.5": RIGHT, "1234 ½": RIGHT, "35²": UNREAD}),
        ((-0.5, 0.1), {"-1/2": RIGHT, "–0.5": RIGHT, "1/2": HIGH}),
    ],
)
def test_an_answer_is_read_as_people_write_it(ask, question, verdicts):
    page = ask(*question)
    for typed, verdict in verdicts.items():
        page.locator("input").fill(typed)
        page.keyboard.press("Enter")
        assert page.locator("output").text_content().startswith(verdict), typed


@pytest.mark.parametrize(
    ("within", "stated"),
    [(0.3, "within 0.3:"), (0.0283, "within 0.02:"), (100, "within 100:"), (0, "exactly")],
)
def test_a_box_states_a_precision_that_it_accepts(ask, within, stated):
    expect(ask(2.83, within).locator("label")).to_contain_text(stated)


def test_a_verdict_lasts_until_the_answer_changes(ask):
    page = ask(2, 0)
    page.locator("input").press_sequentially("2\n")
    page.keyboard.press("Tab")
    expect(page.locator("output")).to_have_text(RIGHT)
    page.locator("input").fill("3")  # with no key, as a paste from the menu does
    expect(page.locator("output")).to_be_empty()
