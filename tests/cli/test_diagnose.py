"""Failed answers and `--flips`, from the command line. Tables here are simulated."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis.files import workbook
from analysis.files.input_file import InputFile
from tests.reports.sentences import MAX_WORD_COUNT, count_words

PAIR = "--a", "new", "--b", "old"
HOSTILE_TEXTS = ['=HYPERLINK("x")', "1/2", "<script>alert(1)</script>\nline two", "007"]


def build_frame(new=(160, 0), old=(160, 0), **columns):
    """Each model has this many of 200 questions right, and then loses some to truncation."""
    frames = []
    for model, (correct_count, truncated_count) in {"new": new, "old": old}.items():
        questions = np.arange(200)
        is_truncated = questions < truncated_count
        rows = {"model": model, "question": questions, **columns}
        rows["score"] = ((questions < correct_count) & ~is_truncated).astype(int)
        frames.append(pd.DataFrame(rows | {"finish_reason": np.where(is_truncated, "length", "")}))
    return pd.concat(frames)


@pytest.fixture
def write_frame(tmp_path):
    def write(frame):
        frame.to_csv(tmp_path / "scores.csv", index=False)
        return tmp_path / "scores.csv"

    return write


@pytest.mark.parametrize(
    "command", [["rank"], ["compare"], ["compare", "--a", "gpt-4-1106-preview"]]
)
def test_strict_match_of_the_real_logs_is_flagged(run, shared_data, command):
    logs = shared_data / "harness_logs/lm_eval/gsm8k_replay_0.4.13"
    strict = json.loads(run(*command, logs, "--filter", "strict-match", "--json").stdout)
    assert "gpt-4-1106-preview's 178 unparsed answers could account for" in strict["summary"][2]
    flexible = json.loads(run(*command, logs, "--filter", "flexible-extract", "--json").stdout)
    assert flexible["failure_impact"] is None


@pytest.mark.parametrize(
    ("new", "old", "expected"),
    [
        ((160, 30), (160, 0), "new's 30 truncated answers could account for the gap"),
        ((150, 30), (160, 0), "new's 30 truncated answers could account for most of the gap"),
        ((120, 0), (160, 40), "old's 40 truncated answers could hide a gap"),
        ((120, 5), (160, 0), None),
        ((130, 60), (160, 60), None),  # both failed on the same questions
        ((160, 0), (160, 2), None),
    ],
)
def test_third_line_names_failures_that_could_change_the_verdict(new, old, expected):
    results = analysis.load(build_frame(new, old), accept="failed_answers")
    comparison = analysis.compare(results, "new", "old")
    for lines in (comparison.summary, comparison.gate().summary):
        assert expected in lines[2] if expected else "truncated" not in lines[2]
        assert count_words(lines, ["new's", "old's", "new", "old"]) <= MAX_WORD_COUNT


def test_counts_are_in_the_table_and_json_and_unknown_kinds_are_null(run, write_frame):
    path = write_frame(build_frame(new=(160, 30)))
    assert "Failed answers  Truncated\nnew                    30\n" in run("rank", path).stdout
    models = json.loads(run("rank", path, "--json").stdout)["models"]
    assert [(row["model"], row["truncated"]) for row in models] == [("old", 0), ("new", 30)]
    failures = json.loads(run("compare", path, *PAIR, "--json").stdout)["failures_a"]
    assert failures == {"unparsed": None, "truncated": 30, "timed_out": None, "errored": None}
    assert "Failed answers" not in run("rank", write_frame(build_frame())).stdout


def test_suite_names_the_benchmark(run, write_frame):
    frames = [build_frame(benchmark="mmlu"), build_frame(new=(160, 30), benchmark="gsm")]
    path = write_frame(pd.concat(frames))
    data = json.loads(run("compare", path, *PAIR, "--fail-if-worse", "--json", status=1).stdout)
    assert "30 truncated answers on gsm could account for the gap" in data["summary"][2]
    assert [task["failures_a"]["truncated"] for task in data["tasks"]] == [30, 0]
    assert "30 truncated answers could account for its gap" in run("rank", path).stdout


def test_failures_follow_the_direction_of_the_metric():
    frame = build_frame(new=(160, 30)).assign(score=lambda rows: 1 - rows.score)
    finding = analysis.compare(
        analysis.load(frame, lower_is_better=True), "old", "new"
    ).failure_impact
    assert (finding.model, finding.contribution) == ("new", pytest.approx(0.15))


def test_failures_of_single_samples_do_not_explain_a_gap_in_pass_at_k():
    samples = [build_frame(new=(130, 200 * (n == 0)), sample=n) for n in range(4)]
    for metric, is_flagged in {"score": True, "pass@2": False}.items():
        comparison = analysis.compare(
            analysis.load(pd.concat(samples), metric=metric), "new", "old"
        )
        assert comparison.different
        assert bool(comparison.failure_impact) == is_flagged


@pytest.fixture
def hostile_path(write_frame):
    rows = {"question": range(4), "prompt": [f"What is {n} in € here?" for n in range(4)]}
    rows["key"] = "=1+1"
    new = rows | {"model": "new", "score": 0, "prediction": HOSTILE_TEXTS, "reason": "@wrong"}
    old = rows | {"model": "old", "score": 1, "prediction": "2"}
    return write_frame(pd.concat([pd.DataFrame(new), pd.DataFrame(old)]))


def test_flips_stay_text_in_a_spreadsheet(run, hostile_path, tmp_path):
    run("compare", hostile_path, *PAIR, "--flips", tmp_path / "flips.csv")
    with (tmp_path / "flips.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    first = {"task": "", "cluster": "", "question": "0", "score_a": "0", "score_b": "1"}
    first |= {"outcome": "lost", "text": "What is 0 in € here?", "key": "'=1+1"}
    first |= {"answer_a": f"'{HOSTILE_TEXTS[0]}", "answer_b": "2"}
    assert rows[0] == first | {"reason_a": "'@wrong", "reason_b": ""}
    assert [row["answer_a"] for row in rows[1:]] == ["'1/2", HOSTILE_TEXTS[2], "'007"]

    run("compare", hostile_path, *PAIR, "--flips", tmp_path / "flips.xlsx")
    (table,) = workbook.read(InputFile(tmp_path / "flips.xlsx"), lambda cell: None)
    assert table.columns[table.header.index("answer_a")].to_pylist() == HOSTILE_TEXTS


def test_texts_reach_a_page_only_on_request_and_escaped(run, hostile_path, tmp_path):
    page = tmp_path / "page.html"
    command = "compare", hostile_path, *PAIR, "--flips", tmp_path / "flips.csv", "--html", page
    assert "HYPERLINK" not in run(*command, "--json").stdout
    assert "HYPERLINK" not in page.read_text(encoding="utf-8")
    assert "HYPERLINK" not in run(*command, "--html-flips", "--markdown").stdout
    comparison = analysis.compare(analysis.load(hostile_path, text=True), "new", "old")
    assert "HYPERLINK" not in comparison.to_html() + comparison._repr_html_()
    for html in (page.read_text(encoding="utf-8"), comparison.to_html(flips=True)):
        assert "&lt;script&gt;alert(1)&lt;/script&gt;\nline two" in html
        assert "<script" not in html
    assert "needs --html" in run("compare", hostile_path, "--html-flips", status=2).stderr
