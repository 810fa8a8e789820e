"""The guarantees of both tools' evaluators, with the real tools and a mock server."""

import shutil
from traceback import format_exception

import pytest

import analysis
from analysis.errors import InputError
from analysis.racing.evaluator import EvaluatorError
from tests.racing.mock_server import API_KEY, ERROR_BODY, ERROR_CHOICE, NULL_CONTENT, is_correct
from tests.racing.tools import Inspect, LmEval, list_files_with_key, run_server  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture(params=[LmEval, Inspect])
def tool(request, tmp_path, server):
    return request.param(tmp_path, server)


def get_expected_scores(tool, model, question_indices):
    scores = [float(is_correct(model, index)) for index in question_indices]
    return dict(zip(tool.list_ids(question_indices), scores, strict=True))


def read_logged_scores(tool):
    results = analysis.load(tool.output_directory / "race-logs")
    return dict(zip(results.questions, results.scores[0].tolist(), strict=True))


def test_rounds_are_scored_and_merged_into_one_log(tool):
    task = tool.write_task(30)
    with tool.open_evaluator(task, tool.format_model("weak", concurrency=3)) as evaluator:
        assert not tool.server.request_counts
        evaluator.evaluate_round(tool.list_ids([21, 3, 12, 1]))
        evaluator.evaluate_round(tool.list_ids([7, 29, 0]))
    expected = get_expected_scores(tool, "weak", [21, 3, 12, 1, 7, 29, 0])
    assert set(expected.values()) == {0, 1}
    assert evaluator.get_scores() == expected
    assert tool.server.request_counts == {"weak": 7}
    assert read_logged_scores(tool) == expected


@pytest.mark.parametrize("fault", [401, 429, 500, ERROR_BODY, ERROR_CHOICE])
def test_error_is_never_a_score_and_no_answer_is_requested_twice(tool, fault, caplog):
    task, question_ids = tool.write_task(8), tool.list_ids(range(8))
    tool.server.select_fault = lambda model, request_number: fault if request_number > 5 else None
    with (
        pytest.raises(EvaluatorError) as error_info,
        tool.open_evaluator(task, tool.format_model("strong")) as evaluator,
    ):
        evaluator.evaluate_round(question_ids)
    expected = get_expected_scores(tool, "strong", range(8))
    assert evaluator.get_scores().items() <= expected.items()
    assert API_KEY not in "".join(format_exception(error_info.value)) + caplog.text
    assert not list_files_with_key(tool.directory)

    tool.server.select_fault = lambda model, request_number: None
    with tool.open_evaluator(task, tool.format_model("strong", concurrency=2)) as evaluator:
        evaluator.evaluate_round(question_ids)
    assert evaluator.get_scores() == expected
    assert list(tool.server.answer_counts.values()) == [1] * 8
    assert read_logged_scores(tool) == expected


def test_completion_with_null_content_is_the_models_wrong_answer(tool):
    tool.server.select_fault = lambda model, request_number: NULL_CONTENT
    with tool.open_evaluator(tool.write_task(2), tool.format_model("strong")) as evaluator:
        evaluator.evaluate_round(tool.list_ids([0, 1]))
    assert list(evaluator.get_scores().values()) == [0, 0]


def test_kill_between_the_answers_and_their_scores_loses_nothing(tool):
    task, question_ids = tool.write_task(6), tool.list_ids(range(6))
    with tool.open_evaluator(task, tool.format_model("strong")) as evaluator:
        evaluator.evaluate_round(question_ids)
    # As a kill would leave them: two scores, and a partial line at the end of each file.
    lines = evaluator.store.path.read_text().splitlines(keepends=True)
    evaluator.store.path.write_text("".join(lines[:3]))
    for path in tool.output_directory.rglob("*.jsonl"):
        with path.open("a") as file:
            file.write('["partial')
    with tool.open_evaluator(task, tool.format_model("strong")) as evaluator:
        evaluator.evaluate_round(question_ids)
    assert tool.server.request_counts == {"strong": 6}
    assert read_logged_scores(tool) == get_expected_scores(tool, "strong", range(6))


def test_answers_of_other_settings_are_not_reused(tool):
    task, question_ids = tool.write_task(4), tool.list_ids(range(4))
    with tool.open_evaluator(task, f"{tool.format_model('strong')},name=entry") as evaluator:
        evaluator.evaluate_round(question_ids)
    changed_model = f"{tool.format_model('weak')},name=entry"
    with pytest.raises(InputError, match="different run"), tool.open_evaluator(task, changed_model):
        pass
    evaluator.store.path.unlink()
    shutil.rmtree(tool.output_directory / "race-logs")
    with tool.open_evaluator(task, changed_model) as evaluator:
        evaluator.evaluate_round(question_ids)
    assert evaluator.get_scores() == get_expected_scores(tool, "weak", range(4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "missing"}, "missing"),
        ({"models": ["strong", "strong"]}, "2 models are named strong"),
        ({"tool_options": {"limit": 5}}, "does not take limit"),
        ({"metric": "bleu"}, "cannot be raced on 'bleu'. Set `metric` to (exact_)?match"),
    ],
)
def test_invalid_arguments_are_refused_before_any_request(tool, arguments, message):
    defaults = {"task": str(tool.write_task(4)), "models": ["strong"], "tool_options": tool.options}
    arguments = defaults | arguments
    arguments["models"] = list(map(tool.format_model, arguments["models"]))
    with pytest.raises(InputError, match=message):
        tool.module.create_evaluators(output_directory=tool.output_directory, seed=0, **arguments)
    assert not tool.server.request_counts


def test_error_from_lm_evals_completions_backend_is_never_a_score(tmp_path, server):
    tool = LmEval(tmp_path, server)
    server.select_fault = lambda model, request_number: ERROR_CHOICE
    model = tool.format_model("strong").replace("local-chat-", "local-")
    model += ",tokenizer_backend=none,tokenized_requests=false"
    with (
        pytest.raises(EvaluatorError, match="reports an error"),
        tool.open_evaluator(tool.write_task(2), model) as evaluator,
    ):
        evaluator.evaluate_round(tool.list_ids([0, 1]))
    assert not evaluator.get_scores()


def test_answer_that_equals_a_secret_keeps_its_score_after_a_resume(tmp_path, server, monkeypatch):
    monkeypatch.setattr("analysis.redaction.MIN_SECRET_LENGTH", 3)
    monkeypatch.setenv("DATABASE_PASSWORD", "yes")
    tool = LmEval(tmp_path, server)
    task, question_ids = tool.write_task(8), tool.list_ids(range(8))
    server.select_fault = lambda model, request_number: 500 if request_number == 6 else None
    with pytest.raises(EvaluatorError), tool.open_evaluator(task, tool.format_model("strong")) as e:
        e.evaluate_round(question_ids)
    with tool.open_evaluator(task, tool.format_model("strong")) as evaluator:
        evaluator.evaluate_round(question_ids)
    assert evaluator.get_scores() == get_expected_scores(tool, "strong", range(8))
