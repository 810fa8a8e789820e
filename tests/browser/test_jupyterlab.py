"""Both widgets in a real JupyterLab on loopback, synchronized with a live kernel."""

import json
import os
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from analysis import upset
from analysis.tables.wording import format_proportion
from tests.browser.helpers import get_readout

TIMEOUT_MS = 90_000  # for a cold JupyterLab on a busy machine
CELL = """
import ipywidgets
from analysis import Results
from analysis.widgets.explorer import UpsetExplorer
from analysis.widgets.reshuffle import Reshuffle

explorer = UpsetExplorer()
reshuffle = Reshuffle(Results([[1, 1, 1, 0], [1, 0, 0, 0]], ["<b>big</b>", "$small$"]))
label = ipywidgets.Label()
button = ipywidgets.Button(description="Widen the gap")
ipywidgets.dlink((explorer, "questions"), (label, "value"), "Python sees {}".format)
button.on_click(lambda _: setattr(explorer, "gap", 0.1))
gap_label = ipywidgets.Label()
ipywidgets.dlink((explorer, "gap"), (gap_label, "value"), "Python has gap {}".format)
display(label, gap_label, button, explorer, reshuffle)
"""


@pytest.fixture
def notebook_url(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "widgets.ipynb")
    directory_variables = (
        "JUPYTER_CONFIG_DIR",
        "JUPYTER_DATA_DIR",
        "JUPYTER_RUNTIME_DIR",
        "IPYTHONDIR",
    )
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(directory_variables, str(tmp_path / "jupyter")),
    )
    try:
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        # The server writes this page once it is listening and its .json file is complete.
        while not any(tmp_path.glob("jupyter/jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.1)
        server_info = json.loads(next(tmp_path.glob("jupyter/jpserver-*.json")).read_text())
        yield f"{server_info['url']}lab/tree/widgets.ipynb?token={server_info['token']}"
    finally:
        server.terminate()
        server.wait()


def test_widgets_render_and_sync_both_ways(browser, notebook_url):
    with browser.new_context(viewport={"width": 1200, "height": 1700}) as context:
        page = context.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(notebook_url)
        page.get_by_text("| Idle").wait_for()
        page.locator(".jp-Cell .cm-content").click()
        page.keyboard.press("Shift+Enter")
        expect(get_readout(page, "upset")).to_have_text("34.7%", timeout=TIMEOUT_MS)

        page.locator("input[name=questions]").click(position={"x": 2, "y": 14})
        for _ in range(8):
            page.keyboard.press("ArrowRight")
        expect(get_readout(page, "upset")).to_have_text("7.2%")
        page.get_by_text("Python sees 1000").wait_for()

        page.get_by_role("button", name="Widen the gap").click()
        expect(get_readout(page, "upset")).to_have_text("<0.1%", timeout=TIMEOUT_MS)
        page.get_by_role("button", name="Run once").press("Enter")
        expect(get_readout(page, "tally")).to_contain_text("in 1 run")

        page.fill("[name=question-count]", "1234")
        page.fill("[name=first-accuracy]", "95")  # above the second, which is now 80
        page.fill("[name=second-accuracy]", "94.5")
        expected = format_proportion(upset(1234, 0.945, 0.95).upset)
        expect(get_readout(page, "upset")).to_have_text(expected)
        page.get_by_text("Python sees 1234").wait_for()
        page.get_by_text("Python has gap -0.005").wait_for()

        page.get_by_role("button", name="Re-draw", exact=True).click()
        expect(get_readout(page, "status")).to_contain_text("Draw 1:")
        names = page.locator(".wm-rows .wm-name").all_text_contents()
        assert sorted(names) == ["$small$", "<b>big</b>"]
