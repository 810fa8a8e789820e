import pandas as pd
from playwright.sync_api import expect

from analysis.paths import DATA
from analysis.studies import grader as study
from analysis.widgets.grader import GraderSwitch
from tests.browser.helpers import click_button, get_readout


def test_reader_switches_graders_and_adds_labels(open_widget):
    directory = DATA / "public" / "graders"
    pairs = pd.read_csv(directory / "pairs.csv", index_col="grader")
    gaps = pairs[(pairs["a"] == study.PAIR[0]) & (pairs["b"] == study.PAIR[1])]
    corrections = pd.read_csv(directory / "corrections.csv")
    widget = GraderSwitch(gaps, corrections, study.GRADER_NAMES, ("DPR", "GPT-3"))
    page = open_widget(widget, width=375)
    verdict, correction = get_readout(page, "verdict"), get_readout(page, "correction")
    expect(verdict).to_contain_text("DPR is significantly better, by 12.0 points")
    click_button(page, "People")
    expect(verdict).to_contain_text("GPT-3 is significantly better, by 14.8 points")
    expect(page.locator("[data-action=label]")).to_be_disabled()

    click_button(page, "Exact match")
    click_button(page, "Label 10 more")
    expect(correction).to_contain_text("With 10 labelled questions: no significant difference")
    page.locator("[data-action=label]").evaluate("b => { while (!b.disabled) b.click() }")
    expect(correction).to_contain_text("With 200 labelled questions: GPT-3 is significantly better")
    bar = page.locator(".wm-steps > :last-child > :first-child").bounding_box()
    assert bar["x"] < page.locator(".wm-reference").bounding_box()["x"] < bar["x"] + bar["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    click_button(page, "Draw other questions")
    expect(page.locator(".wm-steps > *")).to_have_count(1)
