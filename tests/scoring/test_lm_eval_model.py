"""`--model whichmodel`, with lm-eval's own `--model hf` as the oracle."""

import json
import random
import sys
import tomllib
from importlib.metadata import EntryPoint

import pytest
import torch
from lm_eval import evaluate
from lm_eval.api.instance import Instance
from lm_eval.api.model import CachingLM
from lm_eval.api.registry import get_model
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager
from typer.testing import CliRunner

from analysis.cli import app
from analysis.paths import ROOT
from analysis.scoring import lm_eval_model
from analysis.scoring.engine.executor import Engine
from analysis.scoring.lm_eval_model import EngineLM
from tests.lm_eval_tasks import write_task
from tests.scoring import tiny

pytestmark = pytest.mark.slow

TOLERANCE = 5e-4  # float32 sums of up to 30 log-probabilities, in another order


def load_model(model_class, directory, device="cpu", **arguments):
    # With its logits cache, `hf` misaligns two pairs that split one text at different tokens.
    return model_class(str(directory), device=device, logits_cache=False, **arguments)


def draw_phrase(rng, max_word_count):
    return " ".join(rng.choices(tiny.WORDS, k=rng.randint(1, max_word_count)))


def build_pairs():
    """Options after one context, contexts before one ending, empty contexts and duplicates."""
    rng = random.Random(0)
    pairs = []
    for _ in range(5):
        context, ending = draw_phrase(rng, 30), f" {draw_phrase(rng, 4)}"
        pairs += [(context, f" {draw_phrase(rng, 4)}") for _ in range(3)]
        pairs += [(f"{context} {word}", ending) for word in ("red", "moon")]
        pairs += [("", draw_phrase(rng, 4)), (f"{context} ", "A"), (context, " B")]
    return pairs + pairs[:2]


def build_instances(request_type, arguments):
    return [Instance(request_type, {}, argument, 0) for argument in arguments]


def compute_loglikelihoods(lm, pairs):
    return lm.loglikelihood(build_instances("loglikelihood", pairs), disable_tqdm=True)


def assert_equal_results(actual, expected):
    assert [greedy for _, greedy in actual] == [greedy for _, greedy in expected]
    expected_logprobs = pytest.approx([logprob for logprob, _ in expected], rel=0, abs=TOLERANCE)
    assert [logprob for logprob, _ in actual] == expected_logprobs


@pytest.fixture
def engine_batches(monkeypatch):
    """The requests of each batch that the engine computes."""
    batches = []
    compute_likelihoods = Engine.compute_likelihoods

    def record_batch(engine, requests, batch):
        batches.append([requests[index] for index in batch.request_indices])
        return compute_likelihoods(engine, requests, batch)

    monkeypatch.setattr(Engine, "compute_likelihoods", record_batch)
    return batches


@pytest.mark.parametrize("device_name", tiny.DEVICES)
@pytest.mark.parametrize("model_type", tiny.CONFIGS)
def test_loglikelihoods_equal_hf(model_type, device_name, tmp_path, engine_batches):
    directory = tiny.save_model(tmp_path, model_type, edit=tiny.perturb_norm_weights)
    # sdpa can drop Gemma 2's soft-cap. A max_length of 24 truncates about half of the contexts.
    arguments = {"attn_implementation": "eager", "max_length": 24, "device": device_name}
    expected = compute_loglikelihoods(load_model(HFLM, directory, **arguments), build_pairs())
    actual = compute_loglikelihoods(load_model(EngineLM, directory, **arguments), build_pairs())
    assert_equal_results(actual, expected)
    assert bool(engine_batches) == (model_type != "bloom")


def test_is_greedy_needs_every_token(model_directory):
    lm = load_model(EngineLM, model_directory)
    context = lm.tok_encode("red stone")
    generated = lm.model.generate(torch.tensor([context]), max_new_tokens=4, do_sample=False)
    first, *middle, last = greedy = generated[0, len(context) :].tolist()
    continuations = [greedy, [first], [first, *middle, last ^ 1], [first ^ 1, *middle, last]]
    results = lm._loglikelihood_tokens([(None, context, tokens) for tokens in continuations])
    assert [is_greedy for _, is_greedy in results] == [True, True, False, False]


def test_tied_logits_make_only_the_first_token_greedy(tmp_path):
    directory = tiny.save_model(tmp_path, edit=lambda model: model.lm_head.weight.zero_())
    requests = [(None, [1, 9], [token]) for token in (0, 5)]
    expected = load_model(HFLM, directory)._loglikelihood_tokens(requests)
    actual = load_model(EngineLM, directory)._loglikelihood_tokens(requests)
    assert_equal_results(actual, expected)
    assert [is_greedy for _, is_greedy in actual] == [True, False]


def test_rolling_loglikelihoods_equal_hf(model_directory, engine_batches):
    rng = random.Random(1)
    texts = [(draw_phrase(rng, 60),) for _ in range(4)]
    expected, actual = (
        load_model(model_class, model_directory, max_length=16, batch_size=3).loglikelihood_rolling(
            build_instances("loglikelihood_rolling", texts)
        )
        for model_class in (HFLM, EngineLM)
    )
    assert actual == pytest.approx(expected, rel=0, abs=TOLERANCE)
    assert engine_batches


@pytest.mark.parametrize("device_name", tiny.DEVICES)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_scoring_leaves_generation_and_the_model_unchanged(model_directory, dtype, device_name):
    expected_lm = load_model(HFLM, model_directory, device_name, dtype=dtype)
    lm = load_model(EngineLM, model_directory, device_name, dtype=dtype)
    compute_loglikelihoods(lm, build_pairs())
    prompts = [(text, {"until": ["\n"], "max_gen_toks": 12}) for text in ("red", "salt moon")]
    instances = build_instances("generate_until", prompts)
    assert lm.generate_until(instances) == expected_lm.generate_until(instances)
    tokens = torch.tensor([[1, 40, 50, 60]], device=device_name)
    assert torch.equal(lm.model(tokens).logits, expected_lm.model(tokens).logits)
    assert all(parameter.requires_grad for parameter in lm.model.parameters())


def test_interrupted_run_keeps_its_batches_in_the_cache(
    model_directory, tmp_path, monkeypatch, engine_batches
):
    pairs = list(dict.fromkeys(build_pairs()))
    instances = build_instances("loglikelihood", pairs)
    lm = load_model(EngineLM, model_directory, max_batch_tokens=60)
    cached_lm = CachingLM(lm, str(tmp_path / "cache.db"))
    record_batch = Engine.compute_likelihoods

    def interrupt_third_batch(*arguments):
        if len(engine_batches) == 2:
            raise KeyboardInterrupt
        return record_batch(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Engine, "compute_likelihoods", interrupt_third_batch)
        cached_lm.loglikelihood(instances)
    actual = cached_lm.loglikelihood(instances)
    cached_lm.dbdict.close()
    requests = [request for batch in engine_batches for request in batch]
    assert sum(len(request.continuations) for request in requests) == len(pairs)
    assert_equal_results(actual, compute_loglikelihoods(load_model(HFLM, model_directory), pairs))


def test_one_context_with_many_continuations_is_split(model_directory, engine_batches):
    rng = random.Random(2)
    pairs = [("", f"{draw_phrase(rng, 8)} salt") for _ in range(60)]
    lm = load_model(EngineLM, model_directory, max_batch_tokens=80)
    expected = compute_loglikelihoods(load_model(HFLM, model_directory), pairs)
    assert_equal_results(compute_loglikelihoods(lm, pairs), expected)
    for batch in engine_batches:
        assert sum(len(branch) for request in batch for branch in request.branches) <= 40


def test_long_sequences_are_left_to_hf(model_directory, monkeypatch, engine_batches):
    monkeypatch.setattr(lm_eval_model, "MAX_PACKED_LENGTH", 20)
    expected = compute_loglikelihoods(load_model(HFLM, model_directory), build_pairs())
    actual = compute_loglikelihoods(load_model(EngineLM, model_directory), build_pairs())
    assert_equal_results(actual, expected)
    assert max(request.length for batch in engine_batches for request in batch) < 20


def test_prompt_tuning_adapter_is_left_to_hf(model_directory, tmp_path, engine_batches, caplog):
    import peft

    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)
    peft.get_peft_model(tiny.load_reference_model(model_directory), config).save_pretrained(
        tmp_path
    )
    expected, actual = (
        compute_loglikelihoods(
            load_model(model_class, model_directory, peft=str(tmp_path)), build_pairs()
        )
        for model_class in (HFLM, EngineLM)
    )
    assert actual == expected
    assert not engine_batches
    assert "runs exactly as with --model hf" in caplog.text


@pytest.fixture
def task_directory(tmp_path):
    """A task of each output type."""
    documents = [
        {"text": q.text, "options": q.options, "label": q.answer_index, "ending": " salt"}
        for q in tiny.build_benchmark(12).questions
    ]
    directory = tmp_path / "tasks"
    prompt = {"doc_to_text": "text", "doc_to_target": "ending", "target_delimiter": ""}
    choice = {"doc_to_text": "text", "doc_to_target": "label", "doc_to_choice": "options"}
    # The default aggregation of perplexity has a slow bootstrap.
    ending_metrics = [{"metric": name, "aggregation": "mean"} for name in ("perplexity", "acc")]
    generation = {"generation_kwargs": {"until": ["\n"], "max_gen_toks": 3}}
    for name, output_type, config in [
        ("choice", "multiple_choice", choice | {"num_fewshot": 2}),
        ("ending", "loglikelihood", prompt | {"metric_list": ending_metrics}),
        ("rolling", "loglikelihood_rolling", {"doc_to_text": "", "doc_to_target": "text"}),
        ("generation", "generate_until", prompt | generation),
    ]:
        write_task(directory, name, documents, output_type=output_type, **config)
    return directory


def test_command_gives_the_metrics_of_hf(model_directory, task_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", sys.argv)
    # Indexing lm-eval's own tasks, and listing the installed packages, would take many seconds.
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)
    monkeypatch.setattr(TaskManager.__init__, "__defaults__", (None, None, False, None))
    arguments = ["lm-eval", "--model", "whichmodel", "--device", "cpu"]
    arguments += [
        "--model_args",
        f"pretrained={model_directory}",
        "--output_path",
        tmp_path / "out",
    ]
    arguments += ["--include_path", task_directory, "--tasks", "choice,ending,rolling,generation"]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    actual = json.loads(next((tmp_path / "out").rglob("results_*.json")).read_text())["results"]

    tasks = TaskManager(include_path=task_directory).load(list(actual))
    for task in tasks["tasks"].values():
        task.set_fewshot_seed(1234)
    expected = evaluate(load_model(HFLM, model_directory), tasks, bootstrap_iters=0)["results"]
    assert len(expected) == 4
    for task_name, metrics in expected.items():
        for name in (name for name in metrics if name.endswith(",none") and "stderr" not in name):
            assert actual[task_name][name] == pytest.approx(metrics[name], rel=1e-4)


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["run", "--help"], 0, "--model_args"),
        (["run", "--no-such-option", "1"], 2, "unrecognized arguments"),
        (["--tasks", "a", "--log_samples"], 2, "lm-eval stopped: Specify --output_path"),
    ],
)
def test_command_exit_status(arguments, status, text, monkeypatch):
    monkeypatch.setattr(sys, "argv", sys.argv)
    result = CliRunner().invoke(app, ["lm-eval", *arguments])
    assert result.exit_code == status
    assert text in result.output
    assert "Traceback" not in result.output


def test_entry_point_is_the_registered_model():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    target = project["entry-points"]["lm_eval.models"]["whichmodel"]
    assert EntryPoint("whichmodel", target, "lm_eval.models").load() is get_model("whichmodel")
