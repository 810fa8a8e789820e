"""`gap` on a model card. All scores are simulated."""

import io
import json

import openpyxl
import pandas as pd
import pytest

from analysis import InputError, gap
from tests.readers.advice import run_with_advice, select_advice

SIDES = {"new": "better", "old": "worse"}  # how `new` compares, by the better model
HEADER = "benchmark,questions,new,old\n"
EXPECTED_COUNTS = {"trivia": (750, 700), "sums": (300, 450)}
LAYOUTS = {
    "two Markdown tables": "# Card\n\nSome prose, with 2 or 3 numbers.\n\n"
    "| Benchmark | N | new | old |\n|---|--:|---|---|\n| trivia | 1,000 | **75.0** | 70.0 |\n\n"
    "| Setting | Value |\n|-|-|\n| layers | 12 |\n\n"
    "Benchmark | Shots | Old | New | N\n---|---|---|---|---\n**Math** | | | |\n"
    "sums | 5 | <u>90.0</u> ± 1.2 | 60.0† | 500\n",
    "repeated header": f"{HEADER}trivia,1000,75%,70%\nmath,questions,old,new\nsums,500,90%,60%\n",
    "title and semicolons": "Results;May\n\nname;n;new;old\ntrivia;1.000;75,0;70,0\n"
    "sums;500;60,0;90,0\nAverage;;67,5;80,0\n",
    "pandas": f",{HEADER}0,trivia,1000.0,7.50E+01,70.0\n1,sums,500.0,60.0,90.0\n",
    "counts": "task,new,old\ntrivia,750/1000,700/1000\nsums,300/500,450/500\n",
    "row for each model": "model,size,trivia,sums\nnew,7,75.0,60.0\nold,7,70.0,90.0\n"
    "questions,,1000,500\n",
    "model as the corner": "Model,questions,new,old\ntrivia,1000,.75,.7\nsums,500,.6,.9\n",
    "long": "model,task,n,score\nnew,trivia,1000,.75\nold,sums,500,.9\nold,trivia,1000,.7\n"
    "new,sums,500,.6\n",
}


@pytest.fixture
def write_card(tmp_path):
    def write(text):
        (tmp_path / "card.txt").write_text(text, encoding="utf-8")
        return tmp_path / "card.txt"

    return write


def get_counts(card):
    return {task: (result.right_a, result.right_b) for task, result in card.tasks}


def gap_with_advice(path, condition, **options):
    with pytest.raises(InputError) as caught:
        gap(path, **options)
    return gap(path, **select_advice(caught.value.advice, condition).apply_to(options))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(write_card, layout):
    card = gap(write_card(LAYOUTS[layout]), a="new", b="old")
    assert (get_counts(card), card.exclusions) == (EXPECTED_COUNTS, [])


def test_every_sheet_is_read_under_its_own_header(tmp_path):
    workbook = openpyxl.Workbook()
    for rows in (
        [["benchmark", "questions", "new", "old"], ["trivia", 1000, 0.75, 0.7]],
        [["benchmark", "questions", "old", "new"], ["sums", 500, 0.9, 0.6]],
    ):
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(tmp_path / "card.xlsx")
    assert get_counts(gap(tmp_path / "card.xlsx")) == EXPECTED_COUNTS


def test_dataframe():
    columns = {"questions": [1000.0, 500.0], "new": [0.75, 0.6], "old": [0.7, 0.9]}
    assert get_counts(gap(pd.DataFrame(columns, index=["trivia", "sums"]))) == EXPECTED_COUNTS


@pytest.mark.parametrize(
    ("titles", "cells", "better"),
    [
        ("benchmark", "Trivia", "new"),
        ("benchmark", "Speech WER", "old"),
        ("benchmark", "Speech (WER) test", "old"),
        ("benchmark", "Sycophancy ↓", "old"),
        ("benchmark", "Refusals (higher is better)", "new"),
        ("benchmark,metric", "Speech,wer", "old"),
        ("benchmark,metric", "Toxicity,accuracy", "new"),
        ("benchmark,metric", "Toxicity,score", "old"),
        ("benchmark,direction", "Trivia,lower", "old"),
        ("benchmark,direction", "Refusals,↑", "new"),
        ("benchmark,higher_is_better", "Trivia,False", "old"),
        ("benchmark,lower_is_better", "Trivia,yes", "old"),
        ("benchmark,lower_is_better", "Errors,no", "new"),
    ],
)
def test_direction(write_card, titles, cells, better):
    card = gap(write_card(f"{titles},questions,new,old\n{cells},2000,18%,9%\n"))
    assert card.verdict.startswith(f"new is significantly {SIDES[better]} than old")
    assert card.tasks[0][1].gap == pytest.approx(0.09)


@pytest.mark.parametrize(("direction", "better"), [("lower", "old"), ("higher", "new")])
@pytest.mark.parametrize(
    ("title", "name"), [("", "Refusals (k=1)"), ("Lower is better for some\n", "Sycophancy")]
)
def test_an_unknown_direction_stops_with_advice(write_card, title, name, direction, better):
    path = write_card(f"{title}{HEADER}{name},2000,18%,9%\nPass rate,2000,50%,50%\n")
    card = gap_with_advice(path, f"If {direction}")
    assert card.verdict.startswith(f"new is significantly {SIDES[better]} than old")
    assert not card.tasks[1][1].lower_is_better
    pasted = run_with_advice("gap", path, "--json", steps=[f"If {direction}"])
    assert json.loads(pasted.stdout) == card.to_dict()


def test_direction_options(write_card):
    path = write_card(f"{HEADER}Refusals,2000,18%,9%\nAccuracy,2000,18%,9%\nSlips ↓,2000,1%,2%\n")
    card = gap(path, lower_is_better=True)
    assert [result.lower_is_better for _, result in card.tasks] == [True, False, True]
    with pytest.raises(InputError, match=r"row 4: states the other direction"):
        gap(path, lower_is_better=True, direction="Slips*=higher")
    with pytest.raises(InputError, match="names 'other'"):
        gap(path, direction={"other": "lower"})
    assert "so 9% is ahead" in gap("18%", "9%", questions=2000, lower_is_better=True).verdict


@pytest.mark.parametrize(
    "row",
    [
        "Chat (out of 10),80,8.3,7.1",
        "Chat (1-5),80,4.3,3.1",
        "Chat,80,8.3/10,7.1/10",
        "MT-Bench,80,8.3,7.1",
        "Perplexity,5000,12.4,15.9",
        "Validation loss,5000,0.52,0.61",
        "Arena Elo,,1250,1190",
    ],
)
def test_another_scale_is_reported_and_not_tested(write_card, row):
    card = gap(write_card(f"{HEADER}{row}\ntrivia (0-5 shot),1000,0.75,0.70\n"))
    assert get_counts(card) == {"trivia (0-5 shot)": (750, 700)}
    assert card.other_scale == (row.partition(",")[0],)


@pytest.mark.parametrize(
    ("row", "condition", "expected"),
    [
        ("sums,500,60,90", "percentage", (300, 450)),
        ("sums (0-1),500,60,90", "percent", (300, 450)),
        ("sums (%),500,0.6,0.9", "fraction", (300, 450)),
        ("sums (%),500,0.6,0.8", "each a percent", (3, 4)),
        ("sums,500,1250,1190", "not proportions", None),
    ],
)
def test_advice_on_units(write_card, row, condition, expected):
    path = write_card(f"{HEADER}{row}\ntrivia,1000,75%,70%\n")
    card = gap_with_advice(path, condition)
    assert get_counts(card).get(row.partition(",")[0]) == expected
    pasted = run_with_advice("gap", path, "--json", steps=[condition])
    assert json.loads(pasted.stdout) == card.to_dict()


@pytest.mark.parametrize("output_format", ["--csv", "--latex", "--markdown", "--json", "--verbose"])
def test_untested_rows_are_in_every_output(write_card, output_format):
    path = write_card(f"{HEADER}trivia,1000,75%,70%\nsums,500,,90%\nElo,9,1250,1190\ncode,9,-,-\n")
    output = run_with_advice("gap", path, output_format).stdout
    assert all(task in output for task in ("trivia", "sums", "Elo", "code"))
    if output_format == "--csv":
        table = pd.read_csv(io.StringIO(output), dtype=str, keep_default_na=False)
        assert list(table.questions) == ["1000", "", "", ""]
        assert list(table.left_out) == ["", "missing score", "missing score", "not a proportion"]


def test_sizes_from_the_option(write_card):
    header = "dataset,version,metric,mode,new,old\n"
    path = write_card(f"{header}trivia,5fe,accuracy,gen,75.0,70.0\nsums,6b8,acc,gen,60.0,90.0\n")
    with pytest.raises(InputError, match=r"no number of questions for sums\. .* sums=N"):
        gap(path, questions={"trivia": 1000})
    assert get_counts(gap(path, questions=["trivia=1,000", "500"])) == EXPECTED_COUNTS
    path = write_card(f"{HEADER}trivia,1000,75%,70%\nsums,500,60%,90%\n")
    assert get_counts(gap_with_advice(path, "To use", questions=9)) == EXPECTED_COUNTS


def test_one_benchmark_under_two_metrics(write_card):
    path = write_card("task,metric,n,new,old\nspeech,wer,900,9%,18%\nspeech,acc,900,80%,70%\n")
    assert "better than old on speech (acc) and speech (wer)" in gap(path).verdict


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("sums,500,high,90%", r"row 3 \(sums\): 'high' is not a score"),
        ("sums,500,160%,90%", r"row 3 \(sums\): 160% is above 100%"),
        ("sums,50.5,60%,90%", r"row 3 \(sums\): .* whole number"),
        ("sums,1,500,60%,90%", "row 3: has more cells"),
        ('"sums,500,60%,90%\ncode",9,1%,2%', "row 3: a quotation mark"),
    ],
)
def test_a_bad_row_is_named(write_card, row, cause):
    with pytest.raises(InputError, match=cause):
        gap(write_card(f"{HEADER}trivia,1000,75%,70%\n{row}\n"))
