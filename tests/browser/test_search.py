"""The search page of the project's book, opened from disk."""

from urllib.parse import urlencode, urlparse

import pytest
from playwright.sync_api import expect

from analysis.publishing.sphinx.search import extract_sections
from tests.browser.helpers import record_errors
from tests.publishing.pages import parse_page


@pytest.fixture(scope="module")
def page(browser):
    errors = []
    with browser.new_context(viewport={"width": 375, "height": 800}) as context:
        page = context.new_page()
        record_errors(page, errors)
        yield page
    assert errors == []


@pytest.fixture
def search_pages(page, site):
    """A function that returns the names of the pages found for a query, best first."""

    def search(query):
        page.goto(f"{site.as_uri()}/search.html?{urlencode({'q': query})}")
        urls = page.locator("#search-results a").evaluate_all(
            "links => links.map((link) => link.getAttribute('href'))"
        )
        return [urlparse(url).path.removeprefix("book/").removesuffix(".html") for url in urls]

    return search


@pytest.mark.parametrize(
    ("query", "expected_page", "max_rank"),
    [
        ("McNemar", "paired", 3),
        ("audit", "audit", 2),
        ("contamination", "limits", 1),
        ("contaminated", "limits", 1),
        ("paired test", "paired", 1),
        ("How many questions?", "planning", 1),
        ("ties", "redraw", 3),
        ("colab", "manual/colab", 1),
        ("upset", "explorer", 1),
        ("seeds", "runs", 1),
        ("promptfoo", "manual/tools", 2),
        ("--revision", "manual/scoring", 2),
        ("71.8", "published-study", 2),
        ("starcoder2", "real-leaderboards", 1),
        ("calibr", "calibration", 3),
    ],
)
def test_query_ranks_its_page_near_the_top(search_pages, query, expected_page, max_rank):
    assert expected_page in search_pages(query)[:max_rank]


@pytest.mark.parametrize("name", ["Qwen3-4B", "SWE-bench", "lm-eval", "--cluster"])
def test_hyphenated_name_finds_only_pages_that_contain_it(search_pages, site, name):
    found_pages = search_pages(name)
    assert len(found_pages) == len(set(found_pages)) > 0
    for found_page in found_pages:
        article = parse_page(site / "book" / f"{found_page}.html").select_one("article")
        assert name.lower() in article.get_text().lower(), found_page


@pytest.mark.parametrize("query", ["Qwen3-9B", "McNemar zyzzyva", "<img src=x>", "a(b[\\"])
def test_absent_text_finds_nothing(search_pages, page, query):
    assert search_pages(query) == []
    expect(page.locator("#search-status")).to_have_text(f"0 pages contain “{query}”.")


def test_result_marks_the_match_and_links_to_its_section(search_pages, page):
    search_pages("Holm")
    icon_box = page.locator("main .bd-search i").first.bounding_box()
    input_box = page.locator("main .bd-search input").first.bounding_box()
    assert icon_box["x"] + icon_box["width"] <= input_box["x"]
    expect(page.locator("#search-results mark").first).to_have_text("Holm")
    page.locator("#search-results a[href*='#']").first.click()
    expect(page.locator(":target")).to_contain_text("Holm")


def test_sections_separate_headings_cells_details_and_subsections():
    body = """<section id="a"><h1>Top<a class="headerlink">#</a></h1>
        <table><tr><td>one</td><td><code>t<span>wo</span></code></td></tr></table>
        <details><summary>Code</summary><p>model</p><pre>import x</pre></details>
        <section id="b"><h2>Inner</h2><p>three</p><script>four</script></section></section>"""
    assert extract_sections(body) == [
        {"anchor": "a", "heading": "Top", "details": "model", "text": "one two"},
        {"anchor": "b", "heading": "Inner", "details": "", "text": "three"},
    ]
