"""Built books in a real browser."""

import re
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from playwright.sync_api import expect

from analysis import Results, Suite, book
from analysis.data.names import shorten_names
from analysis.figures import colors
from analysis.figures.palette import FALLBACK_COLOR, MODEL_COLORS
from tests.browser.helpers import (
    click_button,
    find_clipped_cells,
    find_low_contrast_text,
    get_readout,
    record_errors,
)
from tests.publishing.pages import parse_page

MAX_PAGE_BYTES = 1_200_000
MARKUP_NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "**bold** [link](x) `code`",
    "$x^2$ {eval}`1+1` {{ 7*7 }}",
    '=SUM(A1) -- it\'s "quoted" \\n',
]
LONG_NAMES = [
    "meta-llama/Meta-Llama-3.1-405B-Instruct-FP8-dynamic-temperature-0.7",
    "ft_gpt_4o_mini_2024_07_18_acme_support_triage_9xQ2LmVb_ckpt_step_1200",
]
EXPAND_DETAILS_SCRIPT = """async () => {
  for (const details of document.querySelectorAll("main details")) details.open = true;
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  for (const animation of document.getAnimations()) animation.cancel();
}"""


def check_every_page(browser, site, width, color_scheme="light"):
    """Assert that each page is self-contained, small and legible, and return the pages' texts."""
    context = browser.new_context(
        viewport={"width": width, "height": 800}, color_scheme=color_scheme
    )
    page = context.new_page()
    errors = []
    request_urls = set()
    texts = {}
    faults = []
    record_errors(page, errors)
    page.on("request", lambda request: request_urls.add(request.url))
    listing = next(site.glob("_code/analysis/stats/*.html"))
    for path in [*sorted(site.glob("book/**/*.html")), site / "search.html", listing]:
        request_urls.clear()
        page.goto(path.as_uri())
        expect(page.locator("script[type*=widget-view]")).to_have_count(0)
        page.evaluate(
            """Promise.all([...document.images].filter((image) => image.offsetParent)
                 .map((image) => ((image.loading = "eager"), image.decode())))"""
        )
        urls = [urlparse(url) for url in request_urls]
        assert {url.scheme for url in urls} <= {"file", "blob", "data"}, path
        files = {Path(unquote(url.path)) for url in urls if url.scheme == "file"}
        assert sum(file.stat().st_size for file in files) < MAX_PAGE_BYTES, path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        # A stacked table shows its headings through the style sheet, outside the page's text.
        labels = page.eval_on_selector_all(
            "[data-layout=stacked] [data-label]", "(cells) => cells.map((c) => c.dataset.label)"
        )
        texts[path.stem] = "\n".join([page.inner_text("body"), *labels])
        page.evaluate(EXPAND_DETAILS_SCRIPT)
        faults += [(path.stem, "clipped", text) for text in find_clipped_cells(page)]
        faults += [(path.stem, "low contrast", style) for style in find_low_contrast_text(page)]
    context.close()
    assert errors == []
    assert faults == []
    return texts


@pytest.mark.parametrize(("width", "color_scheme"), [(375, "dark"), (1280, "light")])
def test_every_page_is_self_contained_small_and_legible(browser, site, width, color_scheme):
    assert len(check_every_page(browser, site, width, color_scheme)) > 20


def compute_contrast_ratio(first_rgb, second_rgb):
    """WCAG 2's formula, for sRGB channels from 0 to 1."""
    rgb = np.array([first_rgb, second_rgb])
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    luminances = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    return luminances.max() / luminances.min()


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_model_colors_and_figure_text_contrast_with_the_page(browser, site, color_scheme):
    with browser.new_context(color_scheme=color_scheme) as context:
        page = context.new_page()
        page.goto((site / "book" / "leaderboard.html").as_uri())
        css_color = page.evaluate("getComputedStyle(document.body).backgroundColor")
    background = np.array(re.findall(r"\d+", css_color), float) / 255
    assert (background.mean() < 0.5) == (color_scheme == "dark")
    for color in [*MODEL_COLORS, FALLBACK_COLOR]:
        assert compute_contrast_ratio(to_rgb(color), background) >= 3, color
    for color in [colors.FOREGROUND, colors.MUTED]:
        style = f"fill: {color}"
        themed_style = colors.apply_dark_theme(style) if color_scheme == "dark" else style
        assert compute_contrast_ratio(to_rgb(themed_style[-7:]), background) >= 4.5, color


def test_front_page_explorer_responds_to_input(browser, site):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.goto((site / "index.html").as_uri())
        expect(get_readout(page, "upset")).to_have_text("34.7%")
        slider = page.locator("input[name=questions]")
        for _ in range(6):
            slider.press("ArrowRight")
        expect(slider).to_have_attribute("aria-valuetext", "1,000 questions")
        expect(get_readout(page, "upset")).to_have_text("7.2%")


def test_redraw_chapter_widget_resamples(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto((site / "book" / "redraw.html").as_uri())
        widget = page.locator(".wm-reshuffle")
        initial_text = widget.inner_text()
        click_button(page, "Re-draw 100 times")
        expect(widget).not_to_have_text(initial_text, use_inner_text=True)


@pytest.mark.parametrize(
    ("chapter", "name"),
    [
        ("index", "front-explorer"),
        ("index", "front-reveal"),
        ("redraw", "reshuffle"),
        ("check-a-gap",) * 2,
    ],
)
def test_each_widget_has_a_fallback_image_without_scripts(browser, site, chapter, name):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((site / "book" / f"{chapter}.html").as_uri())
        expect(page.locator(f"#figure-{name} img:visible")).to_have_count(1)


def test_dark_narrow_viewport_loads_dark_narrow_svg(browser, site):
    with browser.new_context(
        color_scheme="dark", viewport={"width": 375, "height": 800}
    ) as context:
        page = context.new_page()
        page.goto((site / "book" / "leaderboard.html").as_uri())
        image = page.locator("#figure-leaderboard img:visible")
        expect(image).to_have_css("background-color", "rgba(0, 0, 0, 0)")
        assert image.evaluate("async (i) => (await i.decode(), i.currentSrc)").count(
            "leaderboard-narrow-dark.svg?v="
        )


def test_text_table_stacks_with_labels_only_while_the_viewport_is_narrow(open_on_phone):
    page = open_on_phone("book/manual/scoring.html")
    options = page.locator("table", has_text="--revision").first
    expect(options.locator("th:visible")).to_have_count(0)
    labels = (
        options.locator("tr", has_text="--revision")
        .first.locator("td")
        .evaluate_all("cells => cells.map((cell) => getComputedStyle(cell, '::before').content)")
    )
    assert labels == ["none", '"Default: "', '"Meaning: "']
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(options.locator("th:visible")).to_have_text(["Option", "Default", "Meaning"])


def test_inspection_detects_a_clipped_table_and_faint_text(open_on_phone):
    page = open_on_phone("book/leaderboard.html")
    page.add_style_tag(content=".wm-table table { min-width: 900px } h1 { opacity: 0.4 }")
    assert find_clipped_cells(page)
    assert "<h1" in find_low_contrast_text(page)[0]


@pytest.fixture
def open_on_phone(browser, site):
    """A function that opens a path of the site in a narrow viewport."""
    with browser.new_context(viewport={"width": 375, "height": 667}) as context:
        page = context.new_page()

        def open_page(path):
            page.goto(f"{site.as_uri()}/{path}")
            return page

        yield open_page


def test_reveal_displays_the_population_ranking(open_on_phone):
    page = open_on_phone("book/known-answer.html")
    rows = page.locator(".wm-option")
    expect(rows.first).to_contain_text(re.compile("gpt-4o.*86.3%", re.S))
    rows.nth(5).click()
    click_button(page, "Reveal the other 12,042")
    expect(rows.first).to_contain_text(re.compile("claude-3-opus.*85.0%", re.S))
    expect(get_readout(page, "outcome")).to_contain_text("Your pick, mixtral-8x22b, is 10th")


def test_first_screen_of_a_phone_has_the_claim_and_the_reveal_button(open_on_phone):
    page = open_on_phone("book/index.html")
    page.set_viewport_size({"width": 375, "height": 550})  # less the browser's own toolbars
    opening = page.locator("h1 ~ p").first
    expect(opening).to_contain_text("gap")
    expect(opening).to_be_in_viewport(ratio=1)
    expect(page.locator("[data-action=reveal]")).to_be_in_viewport(ratio=1)


def test_rank_table_fits_a_phone_and_has_scroll_shadows(open_on_phone):
    page = open_on_phone("book/leaderboard.html")
    table = page.locator("#figure-rank-table .wm-table")
    assert table.evaluate("(t) => t.scrollWidth <= t.clientWidth")
    expect(table).to_have_css("background-attachment", "local, local, scroll, scroll")
    expect(page.locator("#pst-back-to-top")).to_have_count(0)


def test_contents_dialog_closes_after_a_link_is_clicked(open_on_phone):
    page = open_on_phone("book/leaderboard.html")
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open] a").last.click()
    expect(page.locator("dialog[open]")).to_have_count(0)


def simulate_results(scenario):
    rng = np.random.default_rng(0)
    if scenario == "many":
        names = [f"{LONG_NAMES[index % 2]}-{index}" for index in range(60)]
        return Results(rng.random((60, 14_042)) < np.linspace(0.8, 0.6, 60)[:, None], names)
    if scenario == "repeated":
        scores = rng.random((4, 40, 3)) < np.linspace(0.8, 0.3, 4)[:, None, None]
        return Results(scores, MARKUP_NAMES, clusters=np.arange(40) % 8)
    if scenario == "suite":
        scores = rng.random((3, 3, 60)) < np.linspace(0.8, 0.3, 3)[:, None]
        benchmarks = [Results(task_scores, clusters=np.arange(60) % 3) for task_scores in scores]
        return Suite(dict(zip(MARKUP_NAMES, benchmarks, strict=False)))
    if scenario == "fractional":
        return Results(rng.uniform(0, 10, (2, 25)), LONG_NAMES, bounds=(0, 10))
    return Results([[0], [0]])


@pytest.mark.parametrize(
    "scenario", ["many", "repeated", "suite", "fractional", "one question, all wrong"]
)
def test_report_builds_and_renders_for_each_kind_of_results(browser, scenario, tmp_path):
    results = simulate_results(scenario)
    options = {"cluster": True, "title": MARKUP_NAMES[0]} if scenario == "repeated" else {}
    site = book(results, out=tmp_path / "site", **options).parent
    texts = check_every_page(browser, site, 375)
    assert {"report", "leaderboard", "paired", "redraw", "explorer", "audit"} <= set(texts)
    assert not re.search(
        r"\b(nan|None|inf)\b", "".join(texts[name] for name in ("leaderboard", "paired"))
    )
    display_names = shorten_names(results.models)
    assert all(model in texts["leaderboard"] for model in display_names.values())
    assert ("where" in texts) == (scenario in ("suite", "repeated"))
    assert re.search(r"Made with whichmodel on \d{4}-", texts["report"])
    assert not re.search("whichmodel authors|calibration", "".join(texts.values()))
    assert not (site / "data").exists()
    if scenario == "suite":
        assert all(task in texts["where"] for task in results)
        results = results.average
    table = pd.read_csv(site / "_figures" / "leaderboard.csv")
    assert list(table["score"]) == pytest.approx(sorted(results.scores.mean(axis=1), reverse=True))
    assert not table["model"].str.startswith("=").any()
    if scenario == "repeated":
        assert all(name in texts["redraw"] for name in display_names.values())
        assert display_names[MARKUP_NAMES[1]] in texts["report"]
        page = parse_page(site / "book" / "report.html")
        assert page.select_one(".logo__title").get_text() == MARKUP_NAMES[0]
        assert not any(parse_page(path).select("img[onerror]") for path in site.rglob("*.html"))
        assert page.title.get_text().endswith("img src=x onerror=alert(1)>")
    for path in [*site.glob("book/*.html"), *site.glob("_figures/*")]:
        assert not re.search("(?i)mmlu|flan-t5|smollm", path.read_text(encoding="utf-8")), path
