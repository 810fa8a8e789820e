from playwright.sync_api import expect

from analysis import Results, rank
from analysis.widgets.reveal import Reveal
from tests.browser.helpers import click_button, get_readout


def test_tied_winners_are_reported_as_tied(open_widget):
    names = ["a", "b", "W" * 60]
    sample = rank(Results([[1, 1], [1, 0], [0, 0]], names))
    population = rank(Results([[1, 1, 0], [1, 0, 1], [0, 0, 0]], names))
    page = open_widget(Reveal(sample, population), width=375)
    page.locator(".wm-option").nth(1).click()
    click_button(page, "Reveal the other 1")
    expected = "2 models are tied for first. You picked one of them."
    expect(get_readout(page, "outcome")).to_have_text(expected)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
