import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import papermill
import pytest

from analysis import rank
from analysis.paths import ROOT
from analysis.readers.public import CHECKSUMS, LEADERBOARDS, UPSTREAM
from analysis.studies.public import read_summary


@pytest.mark.parametrize(
    ("name", "shape", "correct_counts", "discordant_counts", "pvalue", "first_at_30"),
    [
        ("mmlu-helm", (10, 14042), [11941, 11910], (832, 801), 0.457865, [0.18, 0.27, 0.41]),
        ("swebench-verified", (24, 500), [372, 371], (29, 28), 1.0, [0.27, 0.37, 0.50]),
        ("humaneval", (49, 164), [136, 134], (14, 12), 0.845019, [0.18, 0.27, 0.41]),
    ],
)
def test_committed_summaries_match_reference_values(
    name, shape, correct_counts, discordant_counts, pvalue, first_at_30
):
    summary = read_summary(name, ROOT)
    top_two = summary.facts["top_two"]
    row_at_30 = summary.curve.set_index("size").loc[30]
    assert (len(summary.table), summary.facts["questions"]) == shape
    assert list((summary.table["score"][:2] * shape[1]).round()) == correct_counts
    assert (top_two["a_only"], top_two["b_only"], round(top_two["p"], 6)) == (
        *discordant_counts,
        pvalue,
    )
    # Both sides are 2,000 random draws, and the reference is rounded.
    proportions = list(row_at_30[["first_outright", "first", "first_or_tied"]])
    assert proportions == pytest.approx(first_at_30, abs=0.035)


@pytest.mark.parametrize("name", ["aime-2025", "mmlu-helm"])
def test_pattern_counts_reproduce_the_stored_leaderboard(name):
    summary = read_summary(name, ROOT)
    columns = ["score", "low", "high", "rank_low", "rank_high"]
    pd.testing.assert_frame_equal(rank(summary.results).table[columns], summary.table[columns])


@pytest.fixture
def mirror_url(shared_data, tmp_path):
    """The public files at their pinned paths, served on loopback."""
    for name in CHECKSUMS:
        directory, _, file = name.rpartition("/")
        target = tmp_path / "served" / UPSTREAM[directory] / file
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(shared_data / ("" if directory == "mmlu/test" else "public") / name, target)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_notebook_downloads_and_reproduces_committed_tables(mirror_url, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("WHICHMODEL_PUBLIC", raising=False)
    papermill.execute_notebook(
        ROOT / "scoring_notebooks" / "public_leaderboards.ipynb",
        tmp_path / "ran.ipynb",
        {"out": str(tmp_path / "data" / "public"), "host": mirror_url},
        progress_bar=False,
    )
    for name in LEADERBOARDS:
        actual = read_summary(name, tmp_path)
        expected = read_summary(name, ROOT)
        pd.testing.assert_frame_equal(actual.table, expected.table)
        pd.testing.assert_frame_equal(actual.curve, expected.curve)
        assert actual.facts.pop("top_two") == pytest.approx(expected.facts.pop("top_two"))
        assert actual.facts == expected.facts
        assert actual.statistics == expected.statistics
