import re

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from analysis import InputError, upset
from analysis.stats import rank_reversal
from analysis.tables.wording import format_proportion
from analysis.widgets.base import bundle_sources
from analysis.widgets.explorer import SLIDER_VALUES, UpsetExplorer
from tests.browser.helpers import click_button, click_hundred_button, get_readout, set_slider


@pytest.fixture
def page(open_widget):
    return open_widget(UpsetExplorer())


def compute_upset_probabilities(question_count, gap, correlation):
    """Return P(upset) and P(tie), by inverting the characteristic function of the lead."""
    weak = 0.7
    strong = 0.7 + gap
    both_correct = weak * strong + correlation * np.sqrt(weak * (1 - weak) * strong * (1 - strong))
    question_pmf = [
        strong - both_correct,
        1 - weak - strong + 2 * both_correct,
        weak - both_correct,
    ]
    fft_length = 1 << (2 * question_count).bit_length()
    weak_lead_pmf = np.fft.irfft(np.fft.rfft(question_pmf, fft_length) ** question_count)
    return weak_lead_pmf[question_count:].sum(), weak_lead_pmf[question_count]


def format_probability(probability):
    return "<0.1%" if probability < 0.0005 else f"{probability:.1%}"


def type_settings(page, *texts):
    """Type the question count, both accuracies and the correlation."""
    for field, text in zip(page.get_by_role("textbox").all(), texts, strict=True):
        field.fill(text)


def generate_settings():
    """Yield (question_count, weak, strong, correlation), with the limits of each."""
    rng = np.random.default_rng(0)
    for index in range(1000):
        question_count = int(rng.choice([1, 2, 10**6]) if index < 40 else 10 ** rng.uniform(0, 5))
        first = rng.choice([0, 1e-6, 0.5, 1, rng.random()], p=[0.05] * 4 + [0.8])
        gap = rng.choice([0, 1, 3, 10]) * rng.normal() * question_count**-0.5 / 3
        weak, strong = sorted([float(first), float(np.clip(first + gap, 0, 1))])
        bounds = rank_reversal.compute_correlation_range(weak, strong)
        correlation = rng.choice([0, *bounds, *rng.uniform(*bounds, 3)])
        yield question_count, weak, strong, float(correlation)


def get_tally(page):
    """Return the counts of upsets and of runs."""
    text = get_readout(page, "tally").inner_text().replace(",", "")
    return tuple(map(int, re.match(r"(\d+) upsets? in (\d+) run", text).groups()))


def get_challenge_states(page):
    script = "items => items.map(item => item.dataset.done == 'true')"
    return page.locator("[data-done]").evaluate_all(script)


def test_initial_state_is_100_questions_and_3_points_with_no_runs(page):
    expect(page.get_by_role("slider", name="Questions")).to_have_attribute(
        "aria-valuetext", "100 questions"
    )
    expect(page.get_by_role("slider", name="True gap")).to_have_attribute(
        "aria-valuetext", "3 points"
    )
    expect(page.get_by_role("slider", name="Correlation of answers")).to_be_visible()
    expect(get_readout(page, "upset")).to_have_text("34.7%")
    expect(get_readout(page, "interval")).to_have_text("±9.0 points")
    expect(get_readout(page, "last")).to_have_text("Nothing has run yet")
    expect(get_readout(page, "challenges")).to_have_text("0 of 3")


def test_readouts_match_fft_oracle_for_every_slider_combination(page):
    rows = page.evaluate(
        """() => {
          const getText = (name) => document.querySelector(`[data-readout=${name}]`).textContent;
          function* iterateValues(name) {
            const input = document.querySelector(`input[name=${name}]`);
            for (let index = 0; index <= input.max; index++) {
              input.value = index;
              input.dispatchEvent(new Event("input"));
              yield Number(input.ariaValueText.replace(/[^0-9.]/g, ""));
            }
          }
          const readouts = ["upset", "detail", "interval"];
          const rows = [];
          for (const size of iterateValues("questions"))
            for (const gap of iterateValues("gap"))
              for (const correlation of iterateValues("correlation"))
                rows.push([size, gap, correlation, ...readouts.map(getText)]);
          return rows;
        }"""
    )
    assert len({tuple(row[:3]) for row in rows}) == np.prod(list(map(len, SLIDER_VALUES.values())))
    for question_count, points, correlation, upset_text, detail_text, interval_text in rows:
        probability, tie = compute_upset_probabilities(question_count, points / 100, correlation)
        if correlation == 0:
            independent_upset = probability
            assert detail_text == f"{format_probability(tie)} for a tie alone"
        else:
            assert detail_text == f"{format_probability(independent_upset)} if independent"
        assert upset_text == format_probability(probability), (question_count, points, correlation)
        half_width = 195.9964 * np.sqrt(0.21 / question_count)
        assert interval_text == f"±{half_width:.{1 + (half_width < 1)}f} points"


def test_javascript_probabilities_equal_pythons(page):
    cases = list(generate_settings())
    actual = page.evaluate(
        f"""(cases) => {{
          {bundle_sources("base.js", "explorer-statistics.js")}
          return cases.map(([questionCount, weak, strong, correlation]) => [
            ...Object.values(
              computeReversalProbability({{ questionCount, weak, strong, correlation }})),
            ...computeCorrelationRange(weak, strong),
          ]);
        }}""",
        cases,
    )
    expected = [
        (
            *rank_reversal.compute_reversal_probability(*case),
            *rank_reversal.compute_correlation_range(*case[1:3]),
        )
        for case in cases
    ]
    assert np.mean([0.01 < row[0] < 0.99 for row in expected]) > 0.5
    # Python's log-gamma terms lose about nine digits at a million questions.
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("texts", "settings"),
    [
        (("1,258", "70", "73", "0"), (1258, 0.70, 0.73, 0)),
        (("164", "73%", "70 %", ".45"), (164, 0.70, 0.73, 0.45)),
        ((" 1 000 000 ", "50", "50,05", "−0,2"), (10**6, 0.5, 0.5005, -0.2)),
        (("1", "2.5", "99", "0"), (1, 0.025, 0.99, 0)),
        (("7", "100", "100", "0"), (7, 1, 1, 0)),
        (("7", "0", "10", "0"), (7, 0, 0.1, 0)),
    ],
)
def test_typed_settings_give_the_result_of_upset_and_can_be_run(page, texts, settings):
    type_settings(page, *texts)
    expected = upset(*settings).upset
    expect(get_readout(page, "upset")).to_have_text(format_proportion(expected))
    click_hundred_button(page, 3)
    assert stats.binomtest(*get_tally(page), expected).pvalue > 0.001
    assert not re.search("NaN|Infinity", page.locator(".wm-explorer").inner_html())


def test_invalid_text_names_its_limits_and_displays_no_result(page):
    invalid_texts = {
        ("question-count", "from 1 to 1,000,000"): ["", "0", "-5", "2.5", "1000001", "many"],
        ("second-accuracy", "from 0 to 100"): ["", "-1", "100.1", "<b>"],
        ("answer-correlation", "from -0.398 to 0.928"): ["", "0.929", "-1", "high"],
    }
    with pytest.raises(InputError, match=r"-0\.398 to 0\.928"):
        upset(100, 0.70, 0.73, 0.929)
    for (name, advice), texts in invalid_texts.items():
        field = page.locator(f"[name={name}]")
        valid_text = field.input_value()
        for text in texts:
            field.fill(text)
            expect(page.get_by_role("alert")).to_contain_text(advice)
            expect(field).to_have_attribute("aria-invalid", "true")
            expect(get_readout(page, "upset")).to_have_text("–")
            expect(page.get_by_role("button", name="Run once")).to_be_disabled()
        field.fill(valid_text)
        expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
        expect(get_readout(page, "upset")).to_have_text("34.7%")


def test_sliders_and_fields_follow_each_other(page):
    type_settings(page, "1234", "20", "25", "0")
    expect(page.locator("[name=questions]")).to_have_value(
        str(SLIDER_VALUES["questions"].index(1000))
    )
    set_slider(page, "gap", "8 points")
    expect(page.locator("[name=second-accuracy]")).to_have_value("28")
    expect(page.locator("[name=question-count]")).to_have_value("1234")
    type_settings(page, "100", "97", "98", "0")
    set_slider(page, "gap", "8 points")
    expect(page.locator("[name=second-accuracy]")).to_have_value("100")


def test_interval_on_a_perfect_score_has_a_width(page):
    type_settings(page, "20", "100", "100", "0")
    expect(get_readout(page, "interval")).to_have_text("83.9% to 100.0%")  # Newcombe 1998


def test_challenges_complete_only_when_met_and_stay_complete(page):
    set_slider(page, "gap", "0.5 points")
    click_button(page, "Run 100 times")
    assert get_tally(page)[0] > 0
    for aria_text in ("1,500 questions", "7,000 questions"):
        set_slider(page, "questions", aria_text)
    set_slider(page, "gap", "3 points")
    for aria_text in ("1,000 questions", "2,000 questions"):
        set_slider(page, "questions", aria_text)
    assert get_challenge_states(page) == [False, False, False]

    set_slider(page, "questions", "100 questions")
    click_button(page, "Run 100 times")
    assert get_challenge_states(page) == [True, False, False]
    set_slider(page, "questions", "1,500 questions")
    assert not get_challenge_states(page)[1]  # the correct size needs a run too
    click_button(page, "Run once")
    expect(get_readout(page, "challenges")).to_have_text("2 of 3")
    set_slider(page, "questions", "10,000 questions")
    click_button(page, "Reset")
    assert get_challenge_states(page) == [True, True, True]
    expect(get_readout(page, "challenges")).to_contain_text("3 of 3. All done")


def test_correlation_lowers_the_size_for_the_second_challenge(page):
    set_slider(page, "correlation", "correlation 0.75")
    set_slider(page, "questions", "1,500 questions")
    click_button(page, "Run once")
    assert not get_challenge_states(page)[1]
    min_size = min(
        size
        for size in SLIDER_VALUES["questions"]
        if compute_upset_probabilities(size, 0.03, 0.75)[0] < 0.05
    )
    set_slider(page, "questions", f"{min_size:,} questions")
    click_button(page, "Run once")
    assert get_challenge_states(page)[1]


@pytest.mark.parametrize(
    ("name", "aria_text"),
    [("questions", "164 questions"), ("gap", "1 point"), ("correlation", "correlation 0.3")],
)
def test_any_slider_resets_the_tally(page, name, aria_text):
    click_button(page, "Run once")
    click_button(page, "Run 100 times")
    assert get_tally(page)[1] == 101
    set_slider(page, name, aria_text)
    assert get_tally(page) == (0, 0)
    expect(get_readout(page, "last")).to_have_text("Nothing has run yet")
    expect(page.locator("svg circle")).to_have_count(0)


@pytest.mark.parametrize(("questions", "correlation"), [(30, 0), (100, 0), (100, 0.75)])
def test_sampled_upset_rate_matches_exact_probability(open_widget, questions, correlation):
    page = open_widget(UpsetExplorer(questions=questions, correlation=correlation))
    click_hundred_button(page, 200)
    upset_count, run_count = get_tally(page)
    assert run_count == 20_000
    expected, _ = compute_upset_probabilities(questions, 0.03, correlation)
    assert stats.binomtest(upset_count, run_count, expected).pvalue > 0.001


def test_chart_draws_binomial_pmfs_true_accuracies_and_wilson_intervals(page):
    click_button(page, "Run once")
    ticks = {
        tick: float(page.locator(f"text:text-is('{tick}%')").get_attribute("x"))
        for tick in (50, 100)
    }

    def convert_to_score(x):
        return 0.5 + 0.5 * (float(x) - ticks[50]) / (ticks[100] - ticks[50])

    def get_path_coordinates(selector):
        return np.array(re.findall(r"-?[\d.]+", page.locator(selector).get_attribute("d")), float)

    scores = re.findall(r"([\d.]+)%", get_readout(page, "last").inner_text())
    for role, accuracy, score in zip(("weak", "strong"), (0.70, 0.73), scores, strict=True):
        correct_count = round(float(score))
        dot_x = page.locator(f".wm-{role} circle").get_attribute("cx")
        assert convert_to_score(dot_x) == pytest.approx(correct_count / 100)
        assert convert_to_score(
            get_path_coordinates(f".wm-{role} .wm-true-accuracy")[0]
        ) == pytest.approx(accuracy)
        lower_x, _, upper_x = get_path_coordinates(f".wm-{role} .wm-interval")
        interval = (convert_to_score(lower_x), convert_to_score(upper_x))
        wilson = stats.binomtest(correct_count, 100).proportion_ci(method="wilson")
        assert interval == pytest.approx(wilson, abs=1e-9)

        xs, ys = get_path_coordinates(f".wm-{role} .wm-curve").reshape(-1, 2)[::3].T
        pmf = stats.binom.pmf([round(100 * convert_to_score(x)) for x in xs], 100, accuracy)
        assert np.corrcoef(pmf, -ys)[0, 1] > 0.9999


def test_keyboard_operates_every_control(page):
    for key in ["Tab", "Tab", *["ArrowRight"] * 6]:
        page.keyboard.press(key)
    expect(get_readout(page, "upset")).to_have_text("7.2%")
    for key in [*["Tab"] * 3, "End", "Tab", "Tab", "ArrowUp", "Tab", "Enter", "Tab", "Space"]:
        page.keyboard.press(key)
    expect(page.locator("[name=gap]")).to_have_attribute("aria-valuetext", "10 points")
    expect(get_readout(page, "detail")).to_contain_text("if independent")
    assert get_tally(page)[1] == 101
    for key in ["Tab", "Enter"]:
        page.keyboard.press(key)
    assert get_tally(page) == (0, 0)


def test_touch_operates_controls_without_horizontal_overflow(open_widget):
    page = open_widget(UpsetExplorer(), width=375, has_touch=True, is_mobile=True)
    slider = page.get_by_role("slider", name="Questions")
    box = slider.bounding_box()
    y = box["y"] + box["height"] / 2
    session = page.context.new_cdp_session(page)
    for event_type, fraction in [("touchStart", 0.15), ("touchMove", 0.5), ("touchMove", 1)]:
        point = {"x": box["x"] + fraction * box["width"], "y": y}
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(slider).to_have_attribute("aria-valuetext", "14,042 questions")
    slider.tap(position={"x": 4, "y": box["height"] / 2})
    expect(slider).to_have_attribute("aria-valuetext", "30 questions")
    page.get_by_role("button", name="Run once").tap()
    expect(get_readout(page, "tally")).to_contain_text("in 1 run")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_vertical_swipe_on_a_slider_scrolls_and_keeps_its_value(open_widget):
    page = open_widget(UpsetExplorer(), width=375, has_touch=True, is_mobile=True)
    page.evaluate("document.body.style.height = '3000px'")
    click_button(page, "Run 100 times")
    slider = page.get_by_role("slider", name="Correlation of answers")
    box = slider.bounding_box()
    session = page.context.new_cdp_session(page)
    for step, event_type in enumerate(["touchStart", *["touchMove"] * 8]):
        point = {"x": box["x"] + 0.8 * box["width"] + step, "y": box["y"] + 15 - 20 * step}
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("scrollY > 0")
    page.wait_for_timeout(100)
    expect(slider).to_have_value("0")
    assert get_tally(page)[1] == 100
