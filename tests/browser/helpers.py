import json
import os
import shutil
from pathlib import Path

from jinja2 import Template
from myst_nb.core.render import sanitize_script_content

from analysis.widgets.base import FRONTEND_DIRECTORY

CHROMIUM_COMMANDS = [
    os.environ.get("CHROMIUM", ""),
    "chromium",
    "chromium-browser",
    "google-chrome",
]
CHROMIUM = next(filter(None, map(shutil.which, CHROMIUM_COMMANDS)), None)
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# A fixed stream (mulberry32) in place of Math.random, so that sampling tests cannot flake.
SEEDED_RANDOM = """
let seed = 1;
Math.random = () => {
  let t = (seed = (seed + 0x6d2b79f5) | 0);
  t = Math.imul(t ^ (t >>> 15), t | 1);
  t ^= t + Math.imul(t ^ (t >>> 7), t | 61);
  return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32;
};"""
INSPECTION_SCRIPT = Path(__file__).with_name("inspection.js").read_text(encoding="utf-8")
WIDGET_PAGE = Template(
    """<!doctype html><html lang="en"><meta charset="utf-8"><title>Widget</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<script>{{ seeded_random }}</script>
<script type="application/vnd.jupyter.widget-state+json">{{ state }}</script>
<script src="widget-host.js"></script>
<body style="margin: 16px">
<script type="application/vnd.jupyter.widget-view+json">{"model_id": "one"}</script>
"""
)


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)


def write_widget_page(widget, directory):
    """Write a page that embeds `widget` as MyST-NB does, and return its path."""
    state = json.dumps({"state": {"one": {"state": widget.get_state()}}})
    html = WIDGET_PAGE.render(seeded_random=SEEDED_RANDOM, state=sanitize_script_content(state))
    shutil.copy(FRONTEND_DIRECTORY / "widget-host.js", directory)
    path = directory / "index.html"
    path.write_text(html, encoding="utf-8")
    return path


def set_slider(page, name, aria_text):
    """Move the slider `name` to the value whose aria-valuetext is `aria_text`; commit no other."""
    page.locator(f"input[name={name}]").evaluate(
        """(input, ariaText) => {
          for (let index = 0; index <= input.max; index++) {
            input.value = index;
            input.dispatchEvent(new Event("input"));
            if (input.ariaValueText === ariaText) return input.dispatchEvent(new Event("change"));
          }
          throw new Error(`No value has the aria-valuetext ${ariaText}`);
        }""",
        aria_text,
    )


def get_readout(page, name):
    return page.locator(f"[data-readout={name}]")


def click_button(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def click_hundred_button(page, click_count):
    """Click the button for 100 draws `click_count` times, in one call to the browser."""
    script = "(button, count) => { while (count--) button.click() }"
    page.locator("[data-action=hundred]").evaluate(script, click_count)


def find_clipped_cells(page):
    return page.evaluate(f"() => {{ {INSPECTION_SCRIPT} return inspections.findClippedCells() }}")


def find_low_contrast_text(page):
    return page.evaluate(
        f"() => {{ {INSPECTION_SCRIPT} return inspections.findLowContrastText() }}"
    )


def record_errors(page, errors):
    """Append each uncaught exception and console error of `page` to `errors`, with its URL."""

    def record_console_error(message):
        if message.type == "error":
            errors.append((page.url, message.text))

    page.on("pageerror", lambda error: errors.append((page.url, error)))
    page.on("console", record_console_error)
