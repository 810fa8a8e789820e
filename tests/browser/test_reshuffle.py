import itertools
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy import stats

from analysis import Results, compare, rank
from analysis.data.names import shorten_names
from analysis.figures.palette import assign_model_colors
from analysis.paths import ROOT
from analysis.studies.known_answer import expand_patterns
from analysis.studies.public import read_summary
from analysis.widgets.reshuffle import Reshuffle
from tests.browser.helpers import (
    click_button,
    click_hundred_button,
    find_clipped_cells,
    get_readout,
    set_slider,
)


def simulate_results(model_count, question_count, sample_count=1):
    uniforms = np.random.default_rng(0).random((model_count, question_count, sample_count))
    accuracies = np.linspace(0.5, 0.8, model_count)
    return Results((uniforms < accuracies[:, None, None]).astype(float))


def get_column(page, name):
    """Return the text of the leaderboard's column `name`, by model, top row first."""
    rows = page.locator(".wm-rows .wm-row").evaluate_all(
        "(rows, name) => rows.map(row => ['name', name].map("
        "column => row.querySelector(`.wm-${column}`).textContent))",
        name,
    )
    return dict(rows)


def get_win_counts(page):
    texts = get_column(page, "wins")
    return {name: float(text.split()[0].replace(",", "")) for name, text in texts.items()}


def select_pair(page, a, b):
    page.select_option("[name=a]", label=a)
    page.select_option("[name=b]", label=b)


def test_initial_state_is_observed_leaderboard_in_model_colors(open_widget):
    results = simulate_results(4, 300)
    page = open_widget(Reshuffle(results))
    means = sorted(zip(results.scores.mean(axis=1), results.models, strict=True), reverse=True)
    assert list(get_column(page, "score").items()) == [
        (name, f"{mean:.1%}") for mean, name in means
    ]
    colors = page.locator(".wm-rows .wm-row").evaluate_all(
        "rows => rows.map(row => row.style.getPropertyValue('--color'))"
    )
    assert colors == list(assign_model_colors(name for _, name in means).values())
    assert "MMLU" not in page.locator(".wm-reshuffle").inner_text()


def test_scores_round_half_up_as_in_tables(open_widget):
    page = open_widget(Reshuffle(Results([[0.4935] * 64, [0.4365] * 64], ["a", "b"])))
    for _ in range(2):  # as measured, and after a re-draw
        assert get_column(page, "score") == {"a": "49.4%", "b": "43.7%"}
        click_hundred_button(page, 1)


def test_resampling_reorders_rows_and_accumulates_wins_until_size_changes(open_widget):
    page = open_widget(Reshuffle(simulate_results(8, 300)))
    set_slider(page, "size", "30 questions")
    orders = set()
    for _ in range(5):
        click_button(page, "Re-draw")
        score_texts = get_column(page, "score")
        scores = [float(score[:-1]) for score in score_texts.values()]
        assert scores == sorted(scores, reverse=True)
        assert all(abs(0.3 * score - round(0.3 * score)) < 0.02 for score in scores)
        assert page.locator("[data-winner=true]").count() == scores.count(scores[0])
        orders.add(tuple(score_texts))
    assert len(orders) > 1
    click_button(page, "Re-draw 100 times")
    total_wins = sum(get_win_counts(page).values())
    assert total_wins == pytest.approx(105, abs=0.4)  # eight rounded counts
    set_slider(page, "size", "100 questions")
    assert sum(get_win_counts(page).values()) == 0


@pytest.mark.parametrize(
    "tenths",
    [
        [[10, 10, 0, 0], [10, 0, 10, 0], [0, 0, 0, 10]],
        [[1, 2, 7, 4], [3, 0, 7, 4], [0, 3, 6, 3]],  # 0.1 + 0.2 must tie with 0.3 + 0
    ],
    ids=["binary", "fractional"],
)
def test_win_rates_match_exact_enumeration_with_shared_ties(open_widget, tenths):
    totals = np.array(tenths)[:, list(itertools.product(range(4), repeat=4))].sum(axis=2)
    winner_mask = totals == totals.max(axis=0)
    expected = (winner_mask / winner_mask.sum(axis=0)).mean(axis=1)
    page = open_widget(Reshuffle(Results(np.array(tenths) / 10, "abc")), reduced_motion="reduce")
    click_hundred_button(page, 400)
    win_rates = [get_win_counts(page)[name] / 40_000 for name in "abc"]
    assert win_rates == pytest.approx(expected, abs=0.01)  # four standard errors


def test_identical_models_share_every_win(open_widget):
    page = open_widget(Reshuffle(Results([[1, 0, 1]] * 2, "ab")))
    click_button(page, "Re-draw")
    expect(get_readout(page, "status")).to_have_text("Draw 1: 2 models share the crown.")
    assert get_column(page, "wins") == {"a": "0.5 (50%)", "b": "0.5 (50%)"}
    expect(get_readout(page, "disagreements")).to_have_text("They disagree on 0 of 3 questions")


def test_every_pair_displays_discordant_counts_difference_and_exact_pvalue(open_widget):
    results = simulate_results(4, 120)
    page = open_widget(Reshuffle(results))
    significant_pairs = [
        {pair.a, pair.b} for pair in rank(results).pairs.itertuples() if pair.different
    ]
    assert 0 < len(significant_pairs) < 6
    for a, b in itertools.permutations(results.models, 2):
        select_pair(page, a, b)
        differences = (
            results.scores[results.index(a)].astype(int) - results.scores[results.index(b)]
        )
        a_only = int((differences > 0).sum())
        b_only = int((differences < 0).sum())
        pvalue = stats.binomtest(a_only, a_only + b_only).pvalue
        text = page.locator(".wm-pair").inner_text()
        assert f"disagree on {a_only + b_only} of 120" in text
        assert f"{a_only} favour the first\n{b_only} favour the second" in text
        gap, sign, pvalue_text = re.search(r"Gap (\S+) points?, p ([<=]) ([\d.]+)", text).groups()
        assert float(gap) == pytest.approx(100 * differences.mean(), abs=0.05)
        assert (sign, pvalue_text) == (
            ("<", "0.001") if pvalue < 0.001 else ("=", f"{pvalue:.{len(pvalue_text) - 2}f}")
        )
        interval = re.search(r"interval (\S+) to (\S+)", text).groups()
        expected = compare(results, a, b)
        assert list(map(float, interval)) == pytest.approx(
            [100 * expected.low, 100 * expected.high], abs=0.05
        )
        assert ("is not significant" in text) == (pvalue >= 0.05)
        assert (f"{a if differences.sum() > 0 else b} is significantly better" in text) == (
            {a, b} in significant_pairs
        )
    select_pair(page, a, a)
    expect(get_readout(page, "conclusion")).to_have_text("Choose two different models.")


def test_single_model_wins_every_draw_and_has_no_pair_panel(open_widget):
    page = open_widget(Reshuffle(Results([[1]], ["alone"])))
    click_button(page, "Re-draw 100 times")
    assert get_win_counts(page) == {"alone": 100}
    expect(page.locator(".wm-pair")).to_be_hidden()


@pytest.mark.parametrize(
    "results",
    [
        simulate_results(3, 500, sample_count=3),
        Results(np.random.default_rng(0).normal(40, 9, (3, 2000))),
    ],
    ids=["repeats", "unbounded"],
)
def test_resampled_scores_are_within_four_standard_errors(open_widget, results):
    question_count = len(results.questions)
    page = open_widget(Reshuffle(results, size=question_count))
    click_button(page, "Re-draw")
    for name, text in get_column(page, "score").items():
        scores = results.scores[results.index(name)]
        resampled_score = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        assert abs(resampled_score - scores.mean()) < 4 * scores.std() / np.sqrt(question_count)


def test_fifty_models_expand_without_horizontal_overflow(open_widget):
    page = open_widget(
        Reshuffle(simulate_results(50, 164)), width=375, has_touch=True, is_mobile=True
    )
    page.get_by_role("button", name="Re-draw", exact=True).tap()
    expect(get_readout(page, "status")).to_contain_text("Draw 1:")
    collapsed_height = page.locator(".wm-rows").bounding_box()["height"]
    page.get_by_role("button", name="Show all 50").tap()
    expect(page.get_by_role("button", name="Show the top 12")).to_be_visible()
    expanded_height = page.locator(".wm-rows").bounding_box()["height"]
    assert expanded_height == pytest.approx(collapsed_height * 50 / 12)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_keyboard_operates_every_control(open_widget):
    page = open_widget(Reshuffle(simulate_results(3, 300)))
    for key in ["Tab", "End", "Tab", "Enter", "Tab", "Space"]:
        page.keyboard.press(key)
    expect(page.get_by_role("slider", name="Questions in a draw")).to_have_attribute(
        "aria-valuetext", "300 questions"
    )
    expect(get_readout(page, "status")).to_contain_text("Draw 101:")
    initial_text = get_readout(page, "gap").inner_text()
    for key in ["Tab", "Enter", "Tab", "Tab", "ArrowDown"]:
        page.keyboard.press(key)
    expect(get_readout(page, "status")).to_contain_text("as measured")
    expect(get_readout(page, "gap")).not_to_have_text(initial_text)


def test_model_names_are_not_parsed_as_html(open_widget):
    names = ["</ScRiPt ><img src=x onerror=alert(1)>", "<!--<script>", "$x^2$ ${1} {a}", "模" * 200]
    scores = np.arange(40) < np.array([[40], [20], [10], [0]])
    page = open_widget(Reshuffle(Results(scores, names)), width=375)
    names = list(shorten_names(names).values())
    assert "<img src=x onerror=alert(1)>" in names[0]
    assert list(get_column(page, "score")) == names
    assert page.locator("[name=a] option").all_text_contents() == names
    click_button(page, "Re-draw")
    expect(get_readout(page, "status")).to_contain_text(names[0])
    expect(get_readout(page, "conclusion")).to_contain_text(names[0])
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize("average", ["questions", "subjects"])
def test_clusters_are_resampled_as_units(open_widget, average):
    scores = np.array([[1, 1, 1, 1, 0, 0], [0, 0, 0, 1, 1, 1]])
    sizes = np.array([4, 1, 1])
    gaps = np.array([3 / 4, -1, -1]) * (sizes if average == "questions" else 1)
    totals = gaps[list(itertools.product(range(3), repeat=3)),].sum(axis=1)
    results = Results(scores, "ab", clusters=np.repeat(list("xyz"), sizes))
    page = open_widget(Reshuffle(results, cluster=True, average=average), reduced_motion="reduce")
    click_hundred_button(page, 400)
    assert get_win_counts(page)["a"] / 40_000 == pytest.approx((totals > 0).mean(), abs=0.01)


def test_macro_average_is_stratified_and_lowest_cost_wins(open_widget):
    costs = [[2, 2, 2, 2, 9], [3, 3, 3, 3, 4]]  # a is lower by question, and b by subject
    results = Results(costs, "ab", clusters="xxxxy", lower_is_better=True)
    page = open_widget(Reshuffle(results, average="subjects"))
    click_hundred_button(page, 1)
    assert get_win_counts(page) == {"b": 100, "a": 0}


def test_names_with_a_long_common_prefix_are_distinct_and_untruncated(open_widget):
    names = [f"org/llama-3-70b-instruct-fp8-temperature-{value}" for value in ("0.0", "0.7")]
    page = open_widget(Reshuffle(Results([[1, 1], [1, 0], [0, 0]], [*names, "gpt2"])), width=375)
    assert [name[-3:] for name in get_column(page, "score")] == ["0.0", "0.7", "pt2"]
    assert find_clipped_cells(page) == []


@pytest.mark.parametrize("width", [320, 375, 790])
def test_large_win_counts_and_scores_fit_their_cells(open_widget, width):
    results = Results(np.array([[1, 1, 0], [1, 0, 0]]) * 1_234_567.0, ["W" * 60, "b"])
    page = open_widget(Reshuffle(results), width=width, reduced_motion="reduce")
    click_hundred_button(page, 150)
    assert max(get_win_counts(page).values()) > 10_000
    assert find_clipped_cells(page) == []


def test_tally_is_the_only_win_rate_and_agrees_with_the_ties_chapter(open_widget):
    _, population = expand_patterns(pd.read_csv(ROOT / "data/public/mmlu-helm/patterns.csv"))
    expected = read_summary("mmlu-helm", ROOT).curve.set_index("size").loc[300]
    widget = Reshuffle(population, size=300)
    page = open_widget(widget, reduced_motion="reduce")
    click_hundred_button(page, 200)
    win_rate = get_win_counts(page)[shorten_names(widget.models)[widget.models[0]]] / 20_000
    # Both are means of 20,000 draws. The other two tie rules are 3 points away.
    assert win_rate == pytest.approx(expected["first"], abs=3 * 2**0.5 * expected["first_se"])
    assert "%" not in get_readout(page, "legend").inner_text()
