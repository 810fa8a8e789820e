"""From a labeling sheet to a corrected verdict, on simulated answers."""

import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import analysis

PAIR = ("--a", "wordy", "--b", "terse")


def simulate_answers(question_count=400, accuracies=(0.85, 0.5), seed=0):
    """The judge fails 60% of `wordy`'s right answers, so it prefers `terse`; people do not."""
    rng = np.random.default_rng(seed)
    tables = []
    for model, accuracy, recall in zip(["wordy", "terse"], accuracies, [0.4, 1], strict=True):
        truth = rng.random(question_count) < accuracy
        tokens = rng.integers(10**9, size=question_count)
        columns = {
            "model": model,
            "question_id": range(question_count),
            "question": [f"Où est le n° {index}?" for index in range(question_count)],
            "response": [
                f"{'good' if t else 'bad'} {k}" for t, k in zip(truth, tokens, strict=True)
            ],
            "score": (truth & (rng.random(question_count) < recall)).astype(int),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def add_label_column(answers, label_count):
    truth = answers["response"].str.startswith("good").astype(float)
    return answers.assign(human=truth.where(answers["question_id"] < label_count))


def fill_sheet(path, words=("no", "yes")):
    """Label each row from its answer alone, as a person would."""
    sheet = pd.read_csv(path, dtype=str)
    return sheet.assign(label=[words[answer.startswith("good")] for answer in sheet["answer"]])


@pytest.fixture
def write(tmp_path):
    def write_table(table, name="results.csv"):
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write_table


@pytest.fixture
def results(write):
    return write(simulate_answers())


@pytest.fixture
def sheet(run, results, tmp_path):
    run("label", results, "--out", tmp_path / "sheet.csv", "--count", 80)
    return tmp_path / "sheet.csv"


def test_sheet_hides_models_and_scores_in_cells_and_in_row_order(sheet):
    table = pd.read_csv(sheet)
    assert list(table) == ["id", "question", "text", "answer", "label"]
    assert "wordy" not in sheet.read_text() and "terse" not in sheet.read_text()
    assert table["question"].nunique() == 80 and table["question"].max() > 300
    rows = table.merge(simulate_answers(), left_on="answer", right_on="response")
    assert 25 < (rows["model"][::2] == "wordy").sum() < 55  # 3.3 standard errors


def test_sheet_depends_on_neither_scores_nor_input_order(run, write, sheet, tmp_path):
    answers = simulate_answers().sample(frac=1, random_state=0).assign(score=lambda t: 1 - t.score)
    run("label", write(answers, "other.csv"), "--out", tmp_path / "again.csv", "--count", 80)
    actual, expected = (pd.read_csv(path) for path in (tmp_path / "again.csv", sheet))
    assert actual.drop(columns="id").equals(expected.drop(columns="id"))


def test_filled_sheet_reverses_the_winner_and_equals_a_column(run, write, results, sheet):
    filled = write(fill_sheet(sheet), "filled.csv")
    result = json.loads(run("compare", results, *PAIR, "--labels", filled, "--json").stdout)
    uncorrected = json.loads(run("compare", results, *PAIR, "--json").stdout)
    labels = result["labels"]
    assert result["low"] > 0 > uncorrected["high"]
    assert labels["uncorrected"]["gap"] == uncorrected["gap"]
    assert (labels["count"], labels["winner"], labels["uncorrected_winner"]) == (
        80,
        "wordy",
        "terse",
    )
    assert "labels change the winner" in result["summary"][2]

    answers = add_label_column(simulate_answers(), 400)
    answers.loc[~answers["question_id"].isin(pd.read_csv(sheet)["question"]), "human"] = np.nan
    labeled = answers.dropna()
    assert labels["agreement"] == pytest.approx((labeled["human"] == labeled["score"]).mean())
    ranking = json.loads(run("rank", write(answers, "b.csv"), "--labels", "human", "--json").stdout)
    assert ranking["pairs"][0]["gap"] == pytest.approx(result["gap"])
    assert ranking["pairs"][0]["p"] == pytest.approx(result["p"])


@pytest.mark.parametrize("output", [[], ["--markdown"], ["--latex"]])
def test_reports_state_the_random_draw_and_the_uncorrected_scores(run, write, output):
    answers = add_label_column(simulate_answers(), 80)
    text = " ".join(run("rank", write(answers), "--labels", "human", *output).stdout.split())
    assert "must be drawn at random" in text
    assert f"{100 * answers.query('model == "wordy"')['score'].mean():.0f}." in text


def save_excel_csv(table, path):
    table.to_csv(path, index=False, sep=";", encoding="cp1252", lineterminator="\r\n")


def save_with_title(table, path):
    path.write_text(
        f"Labels, by Monday\n\n{table.rename(columns=str.upper).to_csv(index=False)},,,,\n"
    )


def save_workbook(table, path):
    table.assign(label=table["label"] == "TRUE", notes="=1+1").to_excel(path, index=False)


@pytest.mark.parametrize(
    ("save_sheet", "name"),
    [(save_excel_csv, "a.csv"), (save_with_title, "b.csv"), (save_workbook, "c.xlsx")],
)
def test_sheet_reads_back_as_a_spreadsheet_saves_it(write, results, sheet, save_sheet, name):
    expected = analysis.load(results, labels=write(fill_sheet(sheet), "clean.csv")).side.labels
    save_sheet(fill_sheet(sheet, ("FALSE", "TRUE")).sort_values("answer"), sheet.with_name(name))
    actual = analysis.load(results, labels=sheet.with_name(name)).side.labels
    np.testing.assert_array_equal(actual, expected)


def test_sheet_beside_the_results_is_not_read_as_a_model(results, sheet):
    fill_sheet(sheet).to_csv(sheet, index=False)
    loaded = analysis.load(results.parent, labels=sheet)
    assert analysis.compare(loaded, "wordy", "terse").gate()


def test_pass_at_k_stops():
    answers = add_label_column(simulate_answers(50), 50)
    samples = pd.concat(answers.assign(sample=index) for index in range(2))
    with pytest.raises(analysis.InputError, match="pass@2 is a score of several"):
        analysis.rank(analysis.load(samples, labels="human", metric="pass@2"))


def test_own_long_and_wide_tables_equal_a_column(write, results):
    answers = add_label_column(simulate_answers(), 40)
    expected = analysis.load(write(answers, "column.csv"), labels="human").side.labels
    long = answers[["model", "question_id", "human"]]
    wide = long.pivot(index="question_id", columns="model", values="human").reset_index()
    for table in long, wide, long.astype({"question_id": float}):
        actual = analysis.load(results, labels=write(table, "labels.csv")).side.labels
        np.testing.assert_array_equal(actual, expected)


def test_label_for_an_unknown_model_is_noted(write, results):
    table = add_label_column(simulate_answers(), 40)[["model", "question_id", "human"]]
    table.loc[0, "model"] = "wordy."
    notes = analysis.load(results, labels=write(table, "labels.csv")).source.notes
    assert any(note.startswith("Left out 1 of the 80 labels") for note in notes)


def test_answers_stay_text_in_both_formats(write, tmp_path):
    texts = ["=cmd()", " @a", "1/2", "007", "March 3", "_x0041_ <b>&", "two\nlines", "x" * 40_000]
    answers = simulate_answers(10).assign(response=np.resize(texts, 20))
    for name in "sheet.csv", "sheet.xlsx":
        analysis.label(write(answers), out=tmp_path / name)
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        csv_cells = {row["answer"] for row in csv.DictReader(file)}
    assert {"'=cmd()", "'1/2", "'007", "'March 3", "two\nlines"} < csv_cells
    assert not any(cell.lstrip().startswith("@") for cell in csv_cells)
    cells = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active["D"]
    assert {cell.data_type for cell in cells} == {"s"}
    assert {"=cmd()", "1/2", "007"} < {cell.value for cell in cells}
    assert max(len(cell.value) for cell in cells) < 32_767


def test_sheet_with_labels_is_never_replaced_and_can_be_extended(run, results, sheet, tmp_path):
    run("label", results, "--out", sheet, "--count", 20)
    fill_sheet(sheet).to_csv(sheet, index=False)
    content = sheet.read_bytes()
    assert "not replaced" in run("label", results, "--out", sheet, status=2).stderr
    with pytest.raises(analysis.InputError, match="not replaced"):
        analysis.label(results, out=tmp_path / "new.csv", key=sheet)
    assert sheet.read_bytes() == content

    run("label", results, "--labels", sheet, "--out", tmp_path / "more.xlsx", "--count", 50)
    assert len(pd.read_excel(tmp_path / "more.xlsx", engine="openpyxl")) == 100
    paths = sheet, tmp_path / "more.xlsx"
    np.testing.assert_array_equal(*(analysis.load(results, labels=p).side.labels for p in paths))


def test_key_maps_a_sheet_without_answers_to_the_models(run, write, tmp_path):
    results = write(simulate_answers()[["model", "question_id", "score"]])
    arguments = "--out", tmp_path / "sheet.csv", "--key", tmp_path / "key.csv", "--count", 10
    assert "hold no answers" in run("label", results, *arguments).stdout
    key = pd.read_csv(tmp_path / "key.csv")
    labels = write(key[["id"]].assign(question="", label=key["model"] == "wordy"), "labels.csv")
    loaded = analysis.load(results, labels=labels)
    assert np.nanmean(loaded.select(["wordy", "terse"]).side.labels, axis=1).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(label=["maybe", *t.label[1:]]), "row 2, column 'label': 'maybe'"),
        (lambda t: t.assign(label=["11", *t.label[1:]]), "is 11, outside the scale"),
        (lambda t: t.assign(id=["", *t.id[1:]]), "has a label, but its id is ''"),
        (lambda t: t.drop(columns="id"), "does not say whose answer"),
        (lambda t: t.assign(label=""), "holds no labels yet"),
        (lambda t: t[:8], "has 4 labels"),
    ],
)
def test_invalid_sheet_stops_with_the_cause(run, write, results, sheet, change, message):
    labels = write(change(fill_sheet(sheet)), "labels.csv")
    assert message in run("rank", results, "--labels", labels, status=2).stderr


@pytest.mark.parametrize("question_count", [50, 400])
def test_labels_survive_a_new_judge_but_not_new_answers(write, tmp_path, question_count):
    answers = simulate_answers(question_count)
    analysis.label(answers, out=tmp_path / "sheet.csv", count=20)
    labels = write(fill_sheet(tmp_path / "sheet.csv"), "labels.csv")
    rejudged = analysis.load(answers.assign(score=1 - answers["score"]), labels=labels)
    assert np.isfinite(rejudged.side.labels).sum() == 40
    with pytest.raises(analysis.InputError, match="for another answer"):
        analysis.load(simulate_answers(question_count, seed=1), labels=labels)


def test_new_answers_with_equal_constant_scores_stop(write, tmp_path):
    analysis.label(simulate_answers().assign(score=1), out=tmp_path / "sheet.csv", count=20)
    labels = write(fill_sheet(tmp_path / "sheet.csv"), "labels.csv")
    with pytest.raises(analysis.InputError, match="for another answer"):
        analysis.load(simulate_answers(seed=1).assign(score=1), labels=labels)


def test_gate_follows_the_labels(run, write):
    path = write(add_label_column(simulate_answers(), 100))
    run("compare", path, *PAIR, "--fail-if-worse", "--metric", "score", status=1)
    run("compare", path, *PAIR, "--fail-if-worse", "--labels", "human")
    reverse = "--a", "terse", "--b", "wordy"
    run("compare", path, *reverse, "--fail-if-worse", "--labels", "human", status=1)


def test_gate_stops_with_under_thirty_labels(run, write):
    path = write(add_label_column(simulate_answers(), 29))
    error = run("compare", path, *PAIR, "--fail-if-worse", "--labels", "human", status=2).stderr
    assert "at least 30 labels" in error


def test_few_labels_cannot_turn_a_failing_gate_into_a_pass():
    scores = np.ones((2, 2000))
    scores[0, ::25] = 0
    labels = np.where(np.arange(2000) < 40, scores, np.nan)
    results = analysis.Results(scores, ["new", "old"])
    assert analysis.compare(results, "new", "old").gate().failed
    with pytest.raises(analysis.InputError, match="too few to confirm or refute"):
        analysis.compare(results.replace_side(labels=labels), "new", "old").gate()


def test_suite_is_corrected_by_benchmark(run, write, tmp_path):
    parts = {"qa": simulate_answers(), "chat": simulate_answers(200, seed=2)}
    tables = [t.assign(task=task, question=task + t["question"]) for task, t in parts.items()]
    results = write(pd.concat(tables))
    run("label", results, "--out", tmp_path / "sheet.csv", "--count", 60)
    options = *PAIR, "--labels", write(fill_sheet(tmp_path / "sheet.csv"), "filled.csv"), "--json"
    suite = json.loads(run("compare", results, *options, "--fail-if-worse").stdout)
    singles = [json.loads(run("compare", results, *options, "--task", t).stdout) for t in parts]
    assert suite["gap"] == pytest.approx(np.mean([single["gap"] for single in singles]))
    assert [row["labels"]["count"] for row in suite["tasks"]] == [60, 60]
    assert suite["labels"]["count"] == 120


def test_binary_labels_correct_ratings_on_their_own_scale(write):
    answers = add_label_column(simulate_answers(), 100)
    ratings = answers.assign(score=1 + 9 * answers["score"])
    expected, actual = (
        analysis.compare(
            analysis.load(write(table), labels="human", bounds=bounds), "wordy", "terse"
        )
        for table, bounds in [(answers, None), (ratings, (1, 10))]
    )
    assert (actual.score_a, actual.low, actual.bounds) == (expected.score_a, expected.low, (0, 1))


def test_flips_and_clusters_use_only_the_labels(write):
    answers = add_label_column(simulate_answers(), 90).assign(cluster=lambda t: t.question_id % 3)
    result = analysis.compare(analysis.load(write(answers), labels="human"), "wordy", "terse")
    labels = answers.pivot(index="question_id", columns="model", values="human")
    loss_count = (labels["wordy"] < labels["terse"]).sum()
    assert result.b_only == (result.flips["outcome"] == "lost").sum() == loss_count
    assert result.breakdown["questions"].tolist() == [30] * 3


@pytest.mark.parametrize(
    "option",
    [["--cluster"], ["--average", "subjects"], ["--anytime"], ["--columns", "run=pass_id"]],
)
def test_unsupported_design_stops_with_the_reason(run, write, option):
    answers = add_label_column(simulate_answers(100), 40).assign(
        cluster=lambda t: t.question_id % 5
    )
    if "--columns" in option:
        answers = pd.concat(answers.assign(pass_id=index) for index in range(2))
    arguments = "compare", write(answers), *PAIR, "--labels", "human", *option
    assert "--labels cannot be used" in run(*arguments, status=2).stderr


def test_plan_from_a_pilot_or_an_agreement(run, write):
    pilot = write(add_label_column(simulate_answers(), 200))

    def plan(*arguments):
        return json.loads(run("plan", *arguments, "--json").stdout)

    measured = plan("--pilot", pilot, "--labels", "human", "--gap", 0.15)
    assert 10 < measured["labels"] < measured["labels_without_judge"]
    assert (measured["questions"], measured["pilot_labels"]) == (400, 200)
    assert plan("--pilot", pilot, "--labels", "human", "--gap", 0.01)["labels"] is None
    useless = plan("--gap", 0.05, "--agreement", 0.5, "--variance", 0.2)
    textbook = analysis.plan(gap=0.05, variance=0.2).questions
    assert useless["labels"] == pytest.approx(textbook, rel=0.02)
