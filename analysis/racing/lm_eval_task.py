"""`race --lm-eval`: a race on a task of lm-evaluation-harness, with any of its models."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from analysis.racing.evaluator import Evaluator, RaceTask
from analysis.racing.tool_arguments import (
    check_model_names,
    check_option_names,
    require_extra,
    translate_loading_errors,
)

# The first of these are lm-eval's own options; see the manual for `keep_loaded`.
OPTION_NAMES = {"apply_chat_template", "fewshot_as_multiturn", "system_instruction", "gen_kwargs"}
OPTION_NAMES |= {"include_path", "include_defaults", "metadata", "confirm_run_unsafe_code"}
OPTION_NAMES |= {"model_args", "batch_size", "max_batch_size", "device", "keep_loaded"}


def create_evaluators(
    task: str,
    models: Sequence[str],
    output_directory: Path,
    *,
    seed: int,
    metric: str | None = None,
    filter: str | None = None,
    shots: int | None = None,
    tool_options: Mapping[str, Any] = {},
) -> tuple[RaceTask, list[Evaluator]]:
    """Load the task, but no model.

    Args:
        task: The name of a task or a group, or the path of its YAML file.
        models: Each is "BACKEND:ARGUMENTS", as in lm-eval's `--model` and `--model_args`, or else
            a Hugging Face id or directory for the scoring engine.
    """
    require_extra("lm_eval", "lm-eval")
    check_option_names(tool_options, OPTION_NAMES)
    from analysis.racing.lm_eval_adapter.benchmark import Benchmark
    from analysis.racing.lm_eval_adapter.evaluator import LmEvalEvaluator
    from analysis.racing.lm_eval_adapter.models import parse_model

    specs = [parse_model(model, tool_options) for model in models]
    check_model_names(spec.name for spec in specs)
    # Chat backends take no other prompts, and every model must get the same ones.
    options = {"apply_chat_template": any("chat" in spec.backend for spec in specs), **tool_options}
    with translate_loading_errors(task, options):
        benchmark = Benchmark(task, metric, filter, shots, options)
    evaluators: list[Evaluator] = [
        LmEvalEvaluator(spec, benchmark, output_directory, seed=seed, options=options)
        for spec in specs
    ]
    return benchmark.race_task, evaluators
