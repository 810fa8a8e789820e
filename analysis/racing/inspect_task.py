"""`race --inspect`: a race on a task of Inspect, with any of its models."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.racing.evaluator import Evaluator, RaceTask
from analysis.racing.tool_arguments import (
    check_model_names,
    check_option_names,
    require_extra,
    translate_loading_errors,
)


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
    """Load the task, but none of `models`.

    Args:
        task: As for `inspect eval`: "file.py", "file.py@task" or "package/task".
        models: Each is "PROVIDER/MODEL", which ",KEY=VALUE" arguments may follow.
        metric: A scorer's name, or "SCORER/KEY" if its values are dictionaries.
        filter: The reducer of the epochs.
    """
    require_extra("inspect_ai", "inspect")
    if shots:
        raise InputError(
            "An Inspect task sets its own examples, so it does not take `shots`. "
            "Pass its arguments as task_args in `tool_options`."
        )
    from analysis.racing.inspect_adapter.benchmark import TASK_OPTIONS, Benchmark
    from analysis.racing.inspect_adapter.evaluator import InspectEvaluator
    from analysis.racing.inspect_adapter.models import MODEL_OPTIONS, parse_model

    check_option_names(tool_options, TASK_OPTIONS | MODEL_OPTIONS)
    specs = [parse_model(model, tool_options) for model in models]
    check_model_names(spec.name for spec in specs)
    with translate_loading_errors(task, tool_options):
        benchmark = Benchmark(task, metric, filter, tool_options)
    evaluators: list[Evaluator] = [
        InspectEvaluator(spec, benchmark, output_directory, seed=seed) for spec in specs
    ]
    return benchmark.race_task, evaluators
