import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from analysis import InputError, Results, Runs, Suite, audit, load
from analysis.paths import DATA
from analysis.readers.public import DIRECTORY_VARIABLE
from tests.readers.advice import run_with_advice
from tests.reports.sentences import MAX_WORD_COUNT, count_words
from tests.tables.helpers import generate_results, shuffle_results

MODELS = [f"m{index:02}" for index in range(12)]  # the weakest first


def build_scores():
    """Return sound questions, and then one that is inverted and two that every model misses."""
    sound = np.arange(12)[:, None] >= np.arange(36) % 12
    return np.column_stack([sound, np.arange(12) < 6, np.zeros((12, 2), bool)])


def build_predictions():
    """All the models answer C to question 38; other wrong answers are B or C."""
    answers = np.where(build_scores(), "A", np.resize(["B", "C"], (12, 1)))
    answers[:, 38] = "C"
    return pd.DataFrame(
        {"question": range(39), "key": "A", **dict(zip(MODELS, answers, strict=True))}
    )


def list_flags(result):
    return [(suspect.question, suspect.flag) for suspect in result.questions]


def test_the_command_lists_each_kind_of_suspect_in_order(tmp_path):
    build_predictions().to_csv(path := tmp_path / "predictions.csv", index=False)
    result = run_with_advice("audit", path, "--columns", "key=key", "--json")
    data = json.loads(result.stdout)
    names = "question", "flag", "correct_count", "consensus_answer", "key"
    assert [[suspect[name] for name in names] for suspect in data["questions"]] == [
        ["38", "same_wrong_answer", 0, "C", "A"],
        ["36", "inverted", 6, None, "A"],
        ["37", "all_wrong", 0, None, "A"],
    ]
    assert data["summary"][0].startswith("3 of the 39 questions are suspect")
    for option in "--csv", "--markdown", "--latex", "--verbose":
        output = run_with_advice("audit", path, "--columns", "key=key", option).stdout
        assert "same wrong answer" in output.replace("_", " ")


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        (build_scores(), {}),
        (100 * build_scores(), {}),
        (~build_scores(), {"lower_is_better": True}),
        (np.dstack([build_scores()] * 3), {}),
        (
            build_scores(),
            {"runs": [Runs(("1", "2"), np.array([row] * 2)) for row in build_scores()]},
        ),
    ],
)
def test_flags_need_no_answers_and_hold_in_any_unit_direction_or_repeats(scores, options):
    result = audit(Results(scores, MODELS, **options))
    assert list_flags(result) == [("36", "inverted"), ("37", "all_wrong"), ("38", "all_wrong")]
    assert not result.has_answers


def test_weak_models_with_a_constant_answer_do_not_invert_questions():
    results = load(DATA / "scores/laptop/letter", answers=True)
    assert audit(results.replace_side(keys=None)).flag_counts["inverted"] > 50
    assert audit(results).flag_counts["inverted"] == 0


def test_an_inverted_question_is_found_among_those_with_its_key():
    scores = np.hstack([build_scores()[:, :36]] * 3 + [build_scores()])
    keys = np.resize(np.array(["A", "B"], object), scores.shape[1])
    result = audit(Results(scores).replace_side(keys=np.tile(keys, (12, 1))))
    assert list_flags(result)[0] == ("144", "inverted")


def test_a_report_holds_no_response_text():
    texts = np.array([["PRIVATE", "B"]] * 2, object)
    result = audit(Results(np.zeros((2, 2))).replace_side(answers=texts, keys=texts))
    assert "PRIVATE" not in result.to_html() + result.to_markdown()
    assert "| B |" in result.to_markdown()
    assert result.table.consensus_answer.tolist() == ["PRIVATE", "B"]


def test_one_right_sample_clears_a_question():
    samples = np.dstack([build_scores()] * 3)
    samples[0, 38, 0] = True
    assert ("38", "all_wrong") not in list_flags(audit(Results(samples)))


def test_blank_or_unparsed_answers_are_no_consensus():
    answers = np.array([["", "[invalid]", " 7"], ["", "[invalid]", "7"]], object)
    failure_counts = np.zeros((2, 3, 4), int)
    failure_counts[:, 1, 0] = 1
    results = Results(np.zeros((2, 3))).replace_side(answers=answers, failure_counts=failure_counts)
    result = audit(results)
    assert [suspect.consensus_answer for suspect in result.questions] == ["7", None, None]
    assert result.rankings[0].could_be_best_without is None


def test_an_audit_says_when_suspect_questions_decide_the_leader():
    # The runner-up passes the best model on three questions that it shares with the weakest ten.
    sound = np.arange(24)[:, None] >= np.arange(48) % 24
    inverted = np.isin(np.arange(24), [*range(10), 22])
    scores = np.column_stack([sound, *[inverted] * 3])
    results = Results(scores, [f"m{index:02}" for index in range(24)])
    result = audit(results)
    [ranking] = result.rankings
    assert (ranking.could_be_best[0], ranking.could_be_best_without[0]) == ("m22", "m23")
    assert result.verdict_changes and "puts m23 first" in result.summary[0]
    assert (results.scores == scores).all()


def test_a_suite_has_flags_and_a_ranking_for_each_benchmark():
    sound = Results(build_scores()[:, :36], MODELS)
    faulty = Results(build_scores(), MODELS, clusters=np.arange(39) // 13)
    result = audit(Suite({"sound": sound, "faulty": faulty}), cluster=True)
    assert {(suspect.task, suspect.cluster) for suspect in result.questions} == {("faulty", "2")}
    assert [ranking.task for ranking in result.rankings] == [None, "sound", "faulty"]
    assert result.groups == [("faulty/2", 3, 13)]
    assert result.plot().get_yticklabels()[0].get_text() == "faulty/2"


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ([[1, 0]], "two models"),
        ([[0.5, 0], [1, 0]], "right or wrong"),
        ([[[0.4, 0.6]]] * 2, "right or"),
    ],
)
def test_an_audit_stops_with_the_reason_and_names_the_other_benchmarks(scores, cause):
    with pytest.raises(InputError, match=cause):
        audit(Results(scores))
    with pytest.raises(InputError, match=cause) as caught:
        audit(Suite({"invalid": Results(scores), "valid": Results([[1, 0], [0, 1]])}))
    assert caught.value.advice[0].options == {"task": ["valid"]}


@given(generate_results())
def test_any_audit_has_three_short_lines_whatever_the_order_of_models(case):
    results, options = case
    try:
        result = audit(results, **options)
    except InputError as error:
        assert error.code == "cannot_audit" and not results.binary
        return
    json.dumps(result.to_dict(), allow_nan=False)
    assert count_words(result.summary, results.models) <= MAX_WORD_COUNT
    assert "suspect" in result.to_html()
    shuffled = audit(shuffle_results(results, questions=False), **options)
    assert shuffled.to_dict() == result.to_dict()


def test_helm_mmlu_matches_the_reference_counts(shared_data, monkeypatch):
    monkeypatch.setenv(DIRECTORY_VARIABLE, str(shared_data / "public"))
    result = audit(load("mmlu-helm", answers=True))
    assert result.flag_counts == {"same_wrong_answer": 280, "inverted": 0, "all_wrong": 298}
    assert (result.groups[0], result.verdict_changes) == (("virology", 50, 166), False)
