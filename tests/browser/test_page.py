"""The page of `--html`, on a phone."""

import numpy as np
import pytest

from analysis import Results, Suite, compare, rank, redraw

PHONE = {"width": 375, "height": 667}
MODELS = [f"an-organization/{'W' * 70}-{index}" for index in range(3)]
LIST_CLIPPED_TEXT = """() => [...document.querySelectorAll("td, th, .row strong, h1, p")]
  .filter((element) => element.checkVisibility())
  .filter((element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    const { left, right } = range.getBoundingClientRect();
    return left < 0 || right > innerWidth;
  })
  .map((element) => element.textContent)"""


def build_benchmark(seed):
    """Simulated, with long names. The first model is far behind in one subject."""
    accuracies = np.where((np.arange(3) == 0)[:, None] & (np.arange(400) < 100), 0.2, 0.7)
    scores = np.random.default_rng(seed).random((3, 400)) < accuracies
    subjects = [f"{'a_long_subject_' * 4}{index // 100}" for index in range(400)]
    return Results(scores, MODELS, clusters=subjects)


SUITE = Suite({f"{'leaderboard_' * 5}{seed}": build_benchmark(seed) for seed in range(9)})
RESULTS = {
    "rank": lambda: rank(build_benchmark(0)),
    "rank-suite": lambda: rank(SUITE),
    "compare": lambda: compare(build_benchmark(0), *MODELS[:2], by="cluster"),
    "gate": lambda: compare(SUITE, *MODELS[:2]).gate(),
    "redraw": lambda: redraw(build_benchmark(0), draws=10),
}


@pytest.mark.parametrize("name", RESULTS)
def test_numbers_stay_in_view_on_a_phone(browser, name):
    page = browser.new_page(viewport=PHONE)
    page.set_content(RESULTS[name]().to_html())
    for details in page.locator("details").all():
        details.evaluate("element => element.open = true")
    assert page.locator("td").count() > 0
    assert page.evaluate(LIST_CLIPPED_TEXT) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    decision = page.locator("h1").bounding_box()
    assert decision["y"] + decision["height"] <= PHONE["height"]
    page.close()
