"""CPU time for a slider move in Chromium: script, layout and paint. A frame is 16.7 ms.

python -m tests.benchmarks.widgets
"""

import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from analysis import Results
from analysis.widgets.explorer import UpsetExplorer
from analysis.widgets.reshuffle import Reshuffle
from tests.browser.helpers import launch_chromium, write_widget_page

MOVE_SLIDER_SCRIPT = """async (index) => {
  const input = document.querySelector("[type=range]");
  input.value = index;
  input.dispatchEvent(new Event("input"));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}"""


def measure_move_milliseconds(page):
    """Return the main thread's CPU time for each slider move, painting included."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")
    value_count = int(page.locator("[type=range]").first.get_attribute("max")) + 1
    thread_times = []
    for move_index in range(101):
        metrics = session.send("Performance.getMetrics")["metrics"]
        thread_times += [metric["value"] for metric in metrics if metric["name"] == "ThreadTime"]
        page.evaluate(MOVE_SLIDER_SCRIPT, move_index % value_count)
    return 1000 * np.diff(thread_times)


def main():
    results = Results(np.random.default_rng(0).random((50, 14_042)) < 0.7)
    widgets = {"UpsetExplorer": UpsetExplorer(), "Reshuffle, 50 x 14,042": Reshuffle(results)}
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as directory:
        page = launch_chromium(playwright).new_page()
        for name, widget in widgets.items():
            path = write_widget_page(widget, Path(directory))
            page.goto(path.as_uri())
            times = measure_move_milliseconds(page)
            print(
                f"{name}: median {np.median(times):.1f} ms, worst {times.max():.1f} ms, "
                f"{path.stat().st_size / 1000:.0f} kB"
            )


if __name__ == "__main__":
    main()
