import inspect
import io
import json
from dataclasses import fields

import pandas as pd
import pytest
from scipy import stats
from typer.main import get_command

import analysis
from analysis.cli import app
from analysis.cli.options import Reading


def parse_json(result):
    return json.loads(result.stdout, parse_constant=pytest.fail)


def parse_csv(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_rank_json_has_wilson_intervals_and_rank_ranges_best_first(run, scores):
    answer = parse_json(run("rank", scores, "--json"))
    assert answer["questions"] == 100
    expected = zip(answer["models"], ["new", "old", "tiny"], [72, 62, 10], strict=True)
    for rank_index, (row, model, correct) in enumerate(expected, 1):
        wilson = stats.binomtest(correct, 100).proportion_ci(method="wilson")
        assert (row["model"], row["rank_low"], row["rank_high"]) == (model, rank_index, rank_index)
        assert (row["score"], row["low"], row["high"]) == pytest.approx((correct / 100, *wilson))


def test_compare_json_is_a_minus_b_with_the_exact_test(run, scores):
    answer = parse_json(run("compare", scores, "--a", "old", "--b", "new", "--json"))
    assert [answer[key] for key in ("a", "b", "questions", "a_only", "b_only")] == [
        "old",
        "new",
        100,
        2,
        12,
    ]
    assert answer["gap"] == pytest.approx(-0.1)
    assert answer["low"] < -0.1 < answer["high"] < 0
    assert answer["p"] == pytest.approx(stats.binomtest(2, 14).pvalue)


def test_redraw_upset_and_plan_json(run, scores):
    curve = parse_json(run("redraw", scores, "--sizes", "30, 100", "--json"))["curve"]
    assert [row["size"] for row in curve] == [30, 100]
    assert all(row["first"] >= row["first_outright"] > 0 < row["top3_order"] for row in curve)
    upset_result = parse_json(
        run("upset", "--questions", 100, "--weak", 0.7, "--strong", 0.73, "--json")
    )
    assert (upset_result["upset"], upset_result["tie"]) == pytest.approx(
        (0.347407, 0.055930), abs=1e-6
    )
    assert parse_json(run("plan", "--gap", 0.03, "--variance", 1 / 9, "--json"))["questions"] == 969


@pytest.mark.parametrize("verb", ["rank", "compare", "redraw", "upset", "plan"])
def test_every_python_argument_is_an_option(verb):
    options = {parameter.name for parameter in get_command(app).commands[verb].params}
    assert set(inspect.signature(getattr(analysis, verb)).parameters) - options <= {
        "results",
        "progress",
    }


def test_every_reader_argument_is_an_option():
    names = [field.name for field in fields(Reading)]
    side_columns = ["cost", "labels", "log_probabilities", "answers", "text"]
    parameters = list(inspect.signature(analysis.load).parameters)
    assert parameters == ["sources", *names, "policy", *side_columns]


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("rank", {"level": 0.9, "cluster": True, "average": "subjects"}),
        (
            "compare",
            {
                "a": "new",
                "b": "old",
                "level": 0.9,
                "power": 0.9,
                "cluster": True,
                "average": "subjects",
            },
        ),
        ("redraw", {"draws": 50, "seed": 7, "top": 2, "cluster": True}),
        ("upset", {"questions": 50, "weak": 0.5, "strong": 0.6, "correlation": 0.3, "under": 0.1}),
        ("plan", {"gap": 0.2, "accuracy": 0.5, "correlation": 0.3, "power": 0.9, "comparisons": 3}),
        ("plan", {"questions": 198, "variance": 0.1, "sample_variance": 0.16, "samples": 10}),
        ("plan", {"questions": 90, "gap": 0.1, "disagreement": 0.2, "level": 0.9}),
    ],
)
def test_options_reach_python_and_every_format_prints(run, scores, verb, options):
    sources = [] if verb in ("upset", "plan") else [scores]
    table = getattr(analysis, verb)(*map(analysis.load, sources), **options)
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
    ]
    assert parse_json(run(verb, *sources, *flags, "--json")) == table.to_dict()
    visible_text = run(verb, *sources, *flags).stdout
    assert visible_text.splitlines()[:3] == table.summary
    assert max(map(len, visible_text.splitlines()[3:])) <= 80
    assert "\x1b" not in visible_text
    markdown = run(verb, *sources, *flags, "--markdown").stdout.replace("\\", "")
    assert all(line in markdown for line in table.summary)
    assert len(parse_csv(run(verb, *sources, *flags, "--csv"))) > 0


def test_a_pilot_can_be_several_files(run, save):
    files = save({"x": [1, 1, 0, 0]}, "x.csv"), save({"y": [1, 0, 0, 0]}, "y.csv")
    answer = parse_json(run("plan", "--gap", 0.1, "--pilot", *files, "--json"))
    assert (answer["pilot"], answer["disagreement"]) == (["x", "y"], 0.25)


def test_pairs_and_ranks_change_the_table(run, scores):
    pairs = parse_csv(run("rank", scores, "--pairs", "--csv"))
    assert pairs.loc[0, ["a", "b", "a_only", "b_only"]].tolist() == ["new", "old", 12, 2]
    assert "new vs old" in run("rank", scores, "--pairs").stdout
    rank_table = parse_csv(run("redraw", scores, "--sizes", 30, "--ranks", "--csv"))
    assert rank_table.groupby("model")["share"].sum().tolist() == pytest.approx([1, 1, 1])
    assert rank_table.set_index(["model", "rank"]).loc[("tiny", 3), "share"] > 0.99
    assert "Ranks in draws of 30" in run("redraw", scores, "--sizes", 30, "--ranks").stdout


def test_reader_options_apply_and_notes_stay_off_stdout(run, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text("who,what,mark\nx,1,1\nx,2,0\ny,1,0\nz,1,1\n")
    columns = ["--columns", "model=who,question=what", "--columns", "score=mark"]
    assert "--missing" in run("rank", path, *columns, status=2).stderr
    result = run("rank", path, *columns, "--missing", "wrong", "--models", "x,y", "--json")
    assert [(row["model"], row["score"]) for row in parse_json(result)["models"]] == [
        ("x", 0.5),
        ("y", 0),
    ]
    assert result.stderr.startswith("Note: ")


def test_a_third_models_missing_questions_do_not_block_a_pair(run, save):
    path = save({"x": [1, 1, 0], "y": [1, 0, 0], "partial": [1]})
    assert parse_json(run("compare", path, "--a", "x", "--b", "y", "--json"))["questions"] == 3


def test_two_models_need_no_names(run, save):
    path = save({"x": [1, 1, 0], "y": [1, 0, 0]})
    assert parse_json(run("compare", path, "--json"))["a"] == "x"
    assert parse_json(run("compare", path, "--b", "x", "--json"))["a"] == "y"


@pytest.mark.parametrize(
    "rows",
    [
        {"x": [1]},
        {"x": [1], "y": [1]},
        {"x": [0] * 9, "y": [0] * 9},
        {"x": [1] * 9, "y": [0] * 9},
        {"x": [0.5, 7.25], "y": [-3, 2]},
    ],
    ids=["one model", "one question", "all wrong", "opposite", "other units"],
)
def test_edge_cases_print_without_nan(run, save, rows):
    commands = [["rank", "--pairs"], ["redraw", "--ranks"], ["compare"]][: 1 + len(rows)]
    for verb, *flags in commands:
        for form in ([], ["--json"], ["--markdown"], ["--csv"]):
            assert "nan" not in run(verb, save(rows), *flags, *form).stdout.lower()


@pytest.mark.parametrize(
    ("arguments", "name", "expected"),
    [
        (["rank"], "a.svg", b"tiny"),
        (["rank", "--pairs"], "a.PNG", b"\x89PNG"),
        (["compare", "--a", "new", "--b", "old"], "a.pdf", b"%PDF"),
        (["redraw"], "a.svg", b"stays"),
        (["redraw", "--ranks"], "a.svg", b"re-draw of 30 questions"),
    ],
)
def test_figures_go_to_a_file_beside_the_output(run, scores, tmp_path, arguments, name, expected):
    assert "verdict" in parse_json(run(*arguments, scores, "--figure", tmp_path / name, "--json"))
    assert expected in (tmp_path / name).read_bytes()
