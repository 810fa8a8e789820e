"""The lm-eval evaluator, with an ordinary run of lm-eval as the oracle."""

import json

import pytest
from lm_eval import simple_evaluate
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

import analysis
from analysis.errors import InputError
from analysis.racing.evaluator import EvaluatorError
from tests.lm_eval_tasks import write_task
from tests.racing.mock_server import is_correct
from tests.racing.tools import LmEval, run_server  # noqa: F401

pytestmark = pytest.mark.slow

MAJORITY_FILTERS = [
    {"name": "majority", "filter": [{"function": "majority_vote"}, {"function": "take_first"}]}
]


@pytest.fixture
def tool(tmp_path, server, monkeypatch):
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)  # runs pip
    return LmEval(tmp_path, server)


def run_lm_eval(tool, task, model, **arguments):
    """Run lm-eval as its command does, and return the directory of its logs."""
    backend, _, model_arguments = model.partition(":")
    tracker = EvaluationTracker(output_path=str(tool.directory / "ordinary"))
    manager = TaskManager(include_path=tool.directory / "tasks", include_defaults=False)
    results = simple_evaluate(
        backend,
        model_arguments,
        [task],
        task_manager=manager,
        evaluation_tracker=tracker,
        bootstrap_iters=0,
        **arguments,
    )
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    for task_name, task_samples in samples.items():
        tracker.save_results_samples(task_name, task_samples)
    return tool.directory / "ordinary"


def write_group(tool, second_start=100, **aggregate):
    tool.write_task(7, "first")
    tool.write_task(12, "second", first_index=second_start)
    group = {"group": "both", "task": ["first", "second"]}
    group["aggregate_metric_list"] = [{"metric": "exact_match", **aggregate}]
    (tool.directory / "tasks" / "both.yaml").write_text(json.dumps(group))
    return {"include_path": str(tool.directory / "tasks")}


def write_custom_metric(tool, expression, **metric):
    """Write a task whose metric, `custom`, is `expression` of `is_right`."""
    path = tool.write_task(
        40, metric_list=[{"metric": "custom", "aggregation": "mean"} | metric], process_results="@"
    )
    path.write_text(path.read_text().replace('"@"', "!function custom.score"))
    (path.parent / "custom.py").write_text(
        "def score(doc, results):\n"
        "    is_right = results[0] == doc['answer']\n"
        f"    return {{'custom': {expression}}}\n"
    )
    return path


def test_few_shot_prompts_are_those_of_a_complete_run(tool):
    task, model = tool.write_task(20), tool.format_model("strong")
    run_lm_eval(tool, "numbers", model, num_fewshot=3, apply_chat_template=True)
    expected, tool.server.messages = tool.server.messages, {}
    with tool.open_evaluator(task, model, shots=3) as evaluator:
        evaluator.evaluate_round(["17", "4"])
    with tool.open_evaluator(task, model, shots=3) as evaluator:
        evaluator.evaluate_round(["9"])
    assert tool.server.messages == {key: expected[key] for key in tool.server.messages}
    assert [len(messages) for messages in tool.server.messages.values()] == [7, 7, 7]


def test_baseline_with_other_shots_is_refused(tool):
    task, model = tool.write_task(6), tool.format_model("strong")
    baseline = run_lm_eval(tool, "numbers", model, apply_chat_template=True)
    with pytest.raises(InputError, match="shots is 0, and 2 in the race"):
        analysis.race([model], tool.output_directory, lm_eval=str(task), shots=2, baseline=baseline)


def test_group_has_the_ids_of_ordinary_logs_and_pairs_with_them(tool):
    options = tool.options | write_group(tool)
    baseline = run_lm_eval(tool, "both", tool.format_model("weak"), apply_chat_template=True)
    result = analysis.race(
        [tool.format_model("strong")],
        tool.output_directory,
        lm_eval="both",
        tool_options=options,
        baseline=baseline,
        finite_population=True,
    )
    assert result.winner == "strong"
    expected = analysis.load(baseline)
    for source in (tool.output_directory, tool.output_directory / "race-logs"):
        actual = analysis.load(source)
        assert set(actual.questions) <= set(expected.questions)
        locations = (question.split("/") for question in actual.questions)
        indices = [int(doc_id) + 100 * (task == "second") for task, doc_id in locations]
        assert actual.scores[0].tolist() == [is_correct("strong", index) for index in indices]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weight_by_size": False}, "weights its tasks equally"),
        ({"second_start": 0}, "repeat the same documents"),
    ],
)
def test_group_that_is_no_mean_over_distinct_questions_is_refused(tool, arguments, message):
    options = write_group(tool, **arguments)
    with (
        pytest.raises(InputError, match=message),
        tool.open_evaluator("both", tool.format_model("strong"), options),
    ):
        pass


def test_each_sampled_repeat_is_requested_exactly_once(tool):
    sampling = {"until": ["\n"], "do_sample": True, "temperature": 1}
    task = tool.write_task(2, repeats=3, generation_kwargs=sampling, filter_list=MAJORITY_FILTERS)
    tool.server.select_fault = lambda model, request_number: 500 if request_number == 5 else None
    with (
        tool.open_evaluator(task, tool.format_model("strong")) as evaluator,
        pytest.raises(EvaluatorError, match="500"),
    ):
        evaluator.evaluate_round(["0", "1"])
    with tool.open_evaluator(task, tool.format_model("strong")) as evaluator:
        evaluator.evaluate_round(["0", "1"])
    assert tool.server.answer_counts == {("strong", 0): 3, ("strong", 1): 3}


def test_lower_is_better_metric_elects_the_model_with_fewer_errors(tool):
    task = write_custom_metric(tool, "0.0 if is_right else 0.9", higher_is_better=False)
    models = [tool.format_model("weak"), tool.format_model("strong")]
    result = analysis.race(
        models, tool.output_directory, lm_eval=str(task), tool_options=tool.options
    )
    assert result.winner == "strong"


@pytest.mark.parametrize("expression", ["100 * is_right", "float('nan')", "[is_right]"])
def test_score_outside_the_unit_interval_stores_nothing(tool, expression):
    task = write_custom_metric(tool, expression, higher_is_better=True)
    with (
        tool.open_evaluator(task, tool.format_model("weak")) as evaluator,
        pytest.raises(EvaluatorError, match="needs scores from 0 to 1"),
    ):
        evaluator.evaluate_round(tool.list_ids(range(20)))
    assert not evaluator.get_scores()


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        ({"metric_list": [{"metric": "bleu"}]}, {}, "no metric that is a mean"),
        (
            {"filter_list": [*MAJORITY_FILTERS, MAJORITY_FILTERS[0] | {"name": "b"}]},
            {},
            "exact_match,b or",
        ),
        ({"num_fewshot": 0}, {"shots": 2}, "does not take `shots`"),
    ],
)
def test_task_that_cannot_be_raced_is_refused(tool, config, arguments, message):
    task = tool.write_task(4, **config)
    with (
        pytest.raises(InputError, match=message),
        tool.open_evaluator(task, tool.format_model("weak"), **arguments),
    ):
        pass


class TestLocalModel:
    @pytest.fixture
    def task(self, tool):
        from tests.scoring import tiny

        documents = [
            {"text": question.text, "options": question.options, "label": question.answer_index}
            for question in tiny.build_benchmark(16).questions
        ]
        config = {"doc_to_text": "text", "doc_to_target": "label", "doc_to_choice": "options"}
        directory = tool.directory / "tasks"
        return write_task(directory, "choice", documents, output_type="multiple_choice", **config)

    @staticmethod
    def save_model(tool, **arguments):
        from tests.scoring import tiny

        return str(tiny.save_model(tool.directory / "model", **arguments))

    def test_engine_scores_equal_an_ordinary_run_of_hf(self, tool, task):
        model = self.save_model(tool)
        logs = run_lm_eval(tool, "choice", f"hf:pretrained={model}", device="cpu", num_fewshot=1)
        expected = analysis.load(logs, metric="acc_norm")
        options = {"device": "cpu", "keep_loaded": False}
        with tool.open_evaluator(task, model, options, metric="acc_norm", shots=1) as evaluator:
            evaluator.evaluate_round(tool.list_ids(range(0, 16, 2)))
            evaluator.evaluate_round(tool.list_ids(range(1, 16, 2)))
        expected_scores = dict(zip(expected.questions, expected.scores[0].tolist(), strict=True))
        assert evaluator.get_scores() == expected_scores

        self.save_model(tool, seed=1)
        with (
            pytest.raises(InputError, match=r"settings\.revisions\.pretrained was"),
            tool.open_evaluator(task, model, options, metric="acc_norm", shots=1),
        ):
            pass

    def test_nan_loglikelihood_is_an_error(self, tool, task):
        model = self.save_model(tool, edit=lambda model: model.lm_head.weight.fill_(float("nan")))
        with (
            tool.open_evaluator(task, model, {"device": "cpu"}) as evaluator,
            pytest.raises(EvaluatorError, match="response to a request was nan"),
        ):
            evaluator.evaluate_round(["0", "1"])
        assert not evaluator.get_scores()
