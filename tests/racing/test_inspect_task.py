"""The Inspect evaluator, with an ordinary run of Inspect as the oracle."""

from contextlib import nullcontext

import inspect_ai
import pytest

import analysis
from analysis.errors import InputError
from analysis.racing.evaluator import EvaluatorError
from analysis.racing.inspect_adapter.models import parse_model
from tests.racing.mock_server import JUDGE, NO_RESPONSE, NULL_CONTENT, is_correct
from tests.racing.tools import Inspect, run_server  # noqa: F401

pytestmark = pytest.mark.slow

CUSTOM_SCORER = """
@scorer(metrics={metrics})
def {name}():
    async def score(state, target):
        is_right = state.output.completion == target.text
        return Score(value={value})
    return score
"""
FAILING_SOLVER = """
import anyio
from inspect_ai.solver import solver

@solver
def wait_for_failure():
    started_ids, failure = set(), anyio.Event()
    async def solve(state, generate):
        started_ids.add(state.sample_id)
        if state.sample_id == 3:
            while len(started_ids) < 3:
                await anyio.sleep(0.01)
            failure.set()
            raise RuntimeError("oops")
        await failure.wait()
        return await generate(state)
    return solve
"""


@pytest.fixture
def tool(tmp_path, server):
    return Inspect(tmp_path, server)


def write_custom_scorer(tool, name, value, metrics="[mean()]", arguments=""):
    definitions = CUSTOM_SCORER.format(name=name, value=value, metrics=metrics)
    return tool.write_task(40, f"scorer={name}(), {arguments}", definitions)


def run_inspect(tool, task, model):
    directory = tool.directory / "ordinary"
    model = parse_model(tool.format_model(model, concurrency=4), {}).create_model()
    inspect_ai.eval(task, model=model, log_dir=str(directory), display="none", ctl_server=False)
    return directory


def test_ordinary_log_is_a_baseline_for_a_gate(tool):
    task = tool.write_task(30, "scorer=match(), epochs=Epochs(1, ['mean', 'max'])")
    baseline = run_inspect(tool, task, "strong")
    result = analysis.race(
        [tool.format_model("weak", concurrency=4)],
        tool.output_directory,
        inspect=task,
        baseline=baseline,
        fail_if_worse=True,
    )
    assert result.gate.failed
    assert tool.server.count_answers("weak") == result.evaluation_count < 30
    assert tool.server.count_answers("strong") == 30


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"yes"', '"no"', "answer key of question"), ("def numbers", "def sums", "task is numbers")],
)
def test_loaded_baseline_of_another_task_or_key_is_refused(tool, old, new, message):
    task = tool.write_task(4)
    baseline = analysis.load(run_inspect(tool, task, "strong"))
    path = tool.directory / "changed_task.py"
    path.write_text((tool.directory / task).read_text().replace(old, new))
    models = [tool.format_model("weak")]
    with pytest.raises(InputError, match=message):
        analysis.race(models, tool.output_directory, inspect=path.name, baseline=baseline)
    assert not tool.server.count_answers("weak")

    tool.write_task(30, "scorer=match(), version=2")
    with pytest.raises(InputError, match="version is 0, and 2 in the race"):
        analysis.race([tool.format_model("weak")], "other", inspect=task, baseline=baseline)


@pytest.mark.parametrize(("reducer", "expected"), [("mean", 2 / 3), ("max", 1), ("at_least_3", 0)])
def test_epochs_are_reduced_and_a_finished_one_is_not_repeated(tool, reducer, expected):
    task = tool.write_task(1, f"scorer=match(), epochs=Epochs(3, '{reducer}')")
    assert is_correct("strong", 0)
    faults = {1: NULL_CONTENT, 3: 401}
    tool.server.select_fault = lambda model, request_number: faults.get(request_number)
    with (
        tool.open_evaluator(task, tool.format_model("strong")) as evaluator,
        pytest.raises(EvaluatorError, match="401"),
    ):
        evaluator.evaluate_round(["1"])
    assert not evaluator.get_scores()
    with tool.open_evaluator(task, tool.format_model("strong")) as evaluator:
        evaluator.evaluate_round(["1"])
    assert evaluator.get_scores() == {"1": pytest.approx(expected)}
    assert tool.server.count_answers("strong") == 3
    logged = analysis.load(tool.output_directory / "race-logs")
    assert logged.scores.tolist() == [[pytest.approx(expected)]]


@pytest.mark.parametrize("fault", [401, NULL_CONTENT])
def test_graders_failure_repeats_only_the_grading(tool, fault):
    task = tool.write_task(3, "scorer=model_graded_qa()")
    options = {"model_roles": {"grader": tool.format_model(JUDGE)}}
    tool.server.select_fault = lambda *request: fault if request == (JUDGE, 2) else None
    with (
        tool.open_evaluator(task, tool.format_model("strong"), options) as evaluator,
        pytest.raises(EvaluatorError, match="failed on question 2"),
    ):
        evaluator.evaluate_round(["1", "2", "3"])
    assert "2" not in evaluator.get_scores()
    with tool.open_evaluator(task, tool.format_model("strong"), options) as evaluator:
        evaluator.evaluate_round(["1", "2", "3"])
    assert evaluator.get_scores() == {str(i + 1): is_correct("strong", i) for i in range(3)}
    assert tool.server.request_counts == {"strong": 3, JUDGE: 4}


def test_time_limit_without_a_response_is_an_error(tool):
    task = tool.write_task(1, "scorer=match(), time_limit=1")
    tool.server.select_fault = lambda model, request_number: NO_RESPONSE
    with (
        tool.open_evaluator(task, tool.format_model("strong")) as evaluator,
        pytest.raises(EvaluatorError, match="time limit with no response"),
    ):
        evaluator.evaluate_round(["1"])
    assert not evaluator.get_scores()


@pytest.mark.parametrize(("fault", "is_error"), [(429, True), (NO_RESPONSE, False)])
def test_time_limit_after_a_response_is_an_error_only_if_a_request_failed(tool, fault, is_error):
    definitions = "from inspect_ai.solver import generate"
    arguments = "scorer=match(), solver=[generate(), generate()], time_limit=3"
    task = tool.write_task(1, arguments, definitions)
    tool.server.select_fault = lambda model, request_number: fault if request_number > 1 else None
    with (
        tool.open_evaluator(task, tool.format_model("strong", attempt_count=50)) as evaluator,
        pytest.raises(EvaluatorError, match="time limit") if is_error else nullcontext(),
    ):
        evaluator.evaluate_round(["1"])
    assert bool(evaluator.get_scores()) != is_error


def test_unknown_direction_must_be_stated(tool):
    task = write_custom_scorer(tool, "verbosity_index", "0.0 if is_right else 0.9")
    models = [tool.format_model(model, concurrency=4) for model in ("weak", "strong")]
    with pytest.raises(InputError, match="direction=higher or direction=lower"):
        analysis.race(models, tool.output_directory, inspect=task)
    options = {"direction": "lower"}
    result = analysis.race(models, tool.output_directory, inspect=task, tool_options=options)
    assert result.winner == "strong"


def test_undeclared_keys_are_named_and_the_answers_reused(tool):
    task = write_custom_scorer(tool, "rubric", "{'correct': is_right, 'b': 0}", "{'*': [mean()]}")
    model, options = tool.format_model("strong"), {"direction": "higher"}
    with (
        tool.open_evaluator(task, model, options) as evaluator,
        pytest.raises(EvaluatorError, match="Set `metric` to rubric/correct or rubric/b"),
    ):
        evaluator.evaluate_round(["1"])
    with tool.open_evaluator(task, model, options, metric="rubric/correct") as evaluator:
        evaluator.evaluate_round(["1"])
    assert evaluator.get_scores() == {"1": 1}
    assert tool.server.request_counts == {"strong": 1}


@pytest.mark.parametrize("value", ["7", "'excellent'"])
def test_value_outside_the_unit_interval_is_an_error(tool, value):
    task = write_custom_scorer(tool, "quality", value, "[accuracy()]")
    with (
        tool.open_evaluator(task, tool.format_model("strong")) as evaluator,
        pytest.raises(EvaluatorError, match="needs scores from 0 to 1"),
    ):
        evaluator.evaluate_round(tool.list_ids(range(10)))
    assert not evaluator.get_scores()
    assert tool.server.request_counts["strong"] < 10


def test_metric_that_fails_on_a_subset_stops_nothing(tool):
    definitions = """
from inspect_ai.scorer import SampleScore, metric

@metric
def last_score():
    def compute(scores: list[SampleScore]):
        return scores[9].score.as_float()
    return compute
"""
    task = tool.write_task(10, "scorer=match(), metrics=[accuracy(), last_score()]", definitions)
    with tool.open_evaluator(task, tool.format_model("strong")) as evaluator:
        evaluator.evaluate_round(["1", "2"])
    assert len(evaluator.get_scores()) == 2
    assert len(analysis.load(tool.output_directory / "race-logs").questions) == 2


def test_samples_in_progress_finish_when_another_fails(tool):
    task = tool.write_task(3, "scorer=match(), solver=wait_for_failure()", FAILING_SOLVER)
    model = tool.format_model("strong", concurrency=3)
    with tool.open_evaluator(task, model) as evaluator, pytest.raises(EvaluatorError, match="oops"):
        evaluator.evaluate_round(["1", "2", "3"])
    assert set(evaluator.get_scores()) == {"1", "2"}


def test_edited_task_is_not_resumed(tool):
    task = tool.write_task(2)
    with tool.open_evaluator(task, tool.format_model("strong")) as evaluator:
        evaluator.evaluate_round(["1"])
    tool.write_task(2, "scorer=match(location='begin')")
    with (
        pytest.raises(InputError, match="task_definition was"),
        tool.open_evaluator(task, tool.format_model("strong")),
    ):
        pass


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scorer=match(), model='mockllm/model'", "sets its own model"),
        ("", "has no scorer"),
        ("scorer=[match(), match(location='any')]", "Set `metric` to match or match1"),
    ],
)
def test_task_that_cannot_be_raced_is_refused(tool, arguments, message):
    with (
        pytest.raises(InputError, match=message),
        tool.open_evaluator(tool.write_task(2, arguments), tool.format_model("strong")),
    ):
        pass
