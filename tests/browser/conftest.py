import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.helpers import CHROMIUM, launch_chromium, record_errors, write_widget_page

expect.set_options(timeout=30_000)  # a page can take over 5 s to load on a busy machine


@pytest.fixture(scope="module")
def browser():
    """A headless Chromium: the one in $CHROMIUM, or on PATH.

    Playwright keeps an event loop running in this thread until it exits. With session scope,
    `asyncio.run` would fail in every later test.
    """
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH or in the CHROMIUM variable")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def open_widget(browser, tmp_path):
    """A function that opens a widget on a static page. An error or HTTP request fails the test."""
    contexts = []
    errors = []
    request_urls = []

    def open_page(widget, *, width=790, **options):
        options = {"viewport": {"width": width, "height": 900}} | options
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        record_errors(page, errors)
        page.on("request", lambda request: request_urls.append(request.url))
        page.goto(write_widget_page(widget, tmp_path).as_uri())
        page.wait_for_selector(".wm-widget")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
    assert [url for url in request_urls if url.startswith("http")] == []
