"""Every widget in an ordinary Firefox, from disk. Playwright drives only its own patched one."""

import json
import re
import shutil
import subprocess

import pytest
import websocket

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
SCRIPT_PRELUDE = """
const query = (selector) => document.querySelector(selector);
const clickButton = (action) => query(`[data-action=${action}]`).click();
const getText = (name) => query(`[data-readout=${name}]`).textContent;
const setInput = (name, value) => Object.assign(query(`[name=${name}]`), { value })
  .dispatchEvent(new Event("input"));
while (query("script[type*=widget-view], .wm-host:empty"))
  await new Promise((resolve) => setTimeout(resolve, 50));
"""


@pytest.fixture(scope="module")
def run_in_chapter(site, tmp_path_factory):
    """A function that opens a chapter over WebDriver BiDi, and returns a script's result."""
    if FIREFOX is None:
        pytest.skip("needs firefox-esr or firefox on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            matches = (re.search(r"ws://\S+", line) for line in firefox.stderr)
            server_url = next(filter(None, matches))[0]
            socket = websocket.create_connection(f"{server_url}/session", 60, suppress_origin=True)

            def send_command(method, **params):
                socket.send(json.dumps({"id": 0, "method": method, "params": params}))
                while (reply := json.loads(socket.recv()))["type"] == "event":
                    assert reply["params"]["level"] != "error", reply
                assert reply["type"] == "success", reply
                return reply["result"]

            def run_script(chapter, script):
                url = (site / "book" / f"{chapter}.html").as_uri()
                send_command("browsingContext.navigate", **tab, url=url, wait="complete")
                code = f"(async () => {{ {SCRIPT_PRELUDE} {script} }})()"
                outcome = send_command(
                    "script.evaluate", expression=code, target=tab, awaitPromise=True
                )
                assert outcome["type"] == "success", outcome
                return outcome["result"]["value"]

            send_command("session.new", capabilities={})
            tab = {"context": send_command("browsingContext.create", type="tab")["context"]}
            send_command("session.subscribe", events=["log.entryAdded"], contexts=[tab["context"]])
            yield run_script
        finally:
            firefox.terminate()


def test_explorer_responds_to_input(run_in_chapter):
    script = """setInput('questions', 8);
        clickButton('hundred');
        return getText('upset') + getText('tally');"""
    assert re.fullmatch(r"7\.2%\d+ upsets? in 100 runs.*", run_in_chapter("explorer", script))


def test_reveal_and_reshuffle_respond_to_clicks(run_in_chapter):
    script = """clickButton('reveal');
        clickButton('hundred');
        return getText('outcome') + getText('status');"""
    assert run_in_chapter("known-answer", script).startswith(
        "claude-3-opus-20240229 comes first.Draw 100:"
    )


def test_checker_updates_verdict_and_url(run_in_chapter):
    text = run_in_chapter(
        "check-a-gap", "setInput('n', 14042); return location.search + getText('verdict')"
    )
    assert text.startswith(
        "?a=71.8%25&b=70.0%25&n=1404271.8% against 70.0% on 14,042 questions is a"
    )
