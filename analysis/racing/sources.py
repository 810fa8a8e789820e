"""Selecting the kind of evaluator that the arguments of `race` describe."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.files.scores import build_file_stem
from analysis.racing.evaluator import Evaluator, RaceTask
from analysis.scoring import require_scoring_extra

# The keyword arguments of `race` that each kind takes.
OPTIONS_BY_KIND = {
    "functions": (),
    "local models": ("mmlu", "file", "ids", "shots", "protocol", "dtype"),
    "lm_eval": ("lm_eval", "metric", "filter", "shots", "tool_options"),
    "inspect": ("inspect", "metric", "filter", "shots", "tool_options"),
}
LOCAL_MODEL_DEFAULTS = {"shots": 0, "protocol": "letter", "dtype": "auto"}
TOOL_MODULES = {"lm_eval": "lm_eval_task", "inspect": "inspect_task"}


def detect_kind(models: Any, options: Mapping[str, Any]) -> str:
    """Return a key of `OPTIONS_BY_KIND`, given the `options` that were set."""
    kind = next((tool for tool in TOOL_MODULES if tool in options), "local models")
    if isinstance(models, Mapping):
        kind = "functions"
    elif callable(models) or (isinstance(models, Sequence) and any(map(callable, models))):
        raise InputError("For functions, `models` must be a mapping from a name to each.")
    for name in options:
        if name not in OPTIONS_BY_KIND[kind]:
            label = f"`{kind}`" if kind in TOOL_MODULES else kind
            raise InputError(f"`{name}` does not apply to a race with {label}.")
    return kind


def list_models(kind: str, models: Any) -> Any:
    """Return the functions by name, or the list of models that a roster or a sequence holds."""
    if kind == "functions":
        return models
    if kind in TOOL_MODULES and not isinstance(models, str | Path):
        return list(models)  # their arguments may hold the roster's comment character
    from analysis.scoring.model_lists import read_model_list

    return read_model_list(models)[1]


def create_evaluators(
    kind: str,
    models: Any,
    questions: Any,
    output_directory: Path,
    seed: int,
    options: Mapping[str, Any],
) -> tuple[RaceTask, list[Evaluator]]:
    """Return the task and an evaluator for each of `models`. Nothing is scored or written yet."""
    if kind == "functions":
        from analysis.racing import functions

        task, evaluators = functions.create_evaluators(
            models, questions, output_directory, seed=seed
        )
    elif kind == "local models":
        require_scoring_extra()
        from analysis.racing import local_model

        keywords: dict[str, Any] = {**LOCAL_MODEL_DEFAULTS, **options}
        task, evaluators = local_model.create_evaluators(
            models, output_directory, seed=seed, questions=questions, **keywords
        )
    else:
        module = import_module(f"{__package__}.{TOOL_MODULES[kind]}")
        keywords = {name: value for name, value in options.items() if name != kind}
        task, evaluators = module.create_evaluators(
            options[kind], models, output_directory, seed=seed, **keywords
        )
    _check_distinct_files([evaluator.name for evaluator in evaluators])
    return task, evaluators


def _check_distinct_files(names: list[str]) -> None:
    name_by_stem: dict[str, str] = {}
    for name in names:
        stem = build_file_stem(name).casefold()
        if stem in name_by_stem:
            raise InputError(
                f"The models {name_by_stem[stem]!r} and {name!r} would share the file {stem}.csv. "
                "Give them distinct names."
            )
        name_by_stem[stem] = name
