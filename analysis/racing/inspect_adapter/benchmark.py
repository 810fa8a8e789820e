"""An Inspect task: its questions, its metric, and copies of it that hold a subset."""

import json
from collections.abc import Collection, Mapping
from copy import copy
from pathlib import Path
from typing import Any

import msgspec
from inspect_ai._eval.loader import load_tasks, resolve_task_args
from inspect_ai._eval.task.log import plan_to_eval_plan
from inspect_ai._eval.task.run import resolve_plan
from inspect_ai._eval.task.util import task_file
from inspect_ai._util.dotenv import init_dotenv
from inspect_ai._util.registry import registry_params
from inspect_ai.model._model import init_model_roles

from analysis.data.names import format_name_list
from analysis.errors import InputError
from analysis.files.checksums import compute_sha256
from analysis.racing.evaluator import RaceTask
from analysis.racing.inspect_adapter.metric import create_metric
from analysis.racing.inspect_adapter.models import LIMIT_OPTIONS, parse_arguments, parse_model
from analysis.readers.batch import compute_digest
from analysis.readers.formats import inspect_log
from analysis.readers.formats.inspect_ai import hash_keys, hash_questions
from analysis.readers.log_settings import MEMORY_ADDRESS
from analysis.redaction import is_secret_name, redact_settings

TASK_OPTIONS = {"task_args", "model_roles", "epochs", "direction"}


class Benchmark:
    """Loads `spec` once, so that every model and round has the same samples."""

    def __init__(
        self, spec: str, metric: str | None, reducer_name: str | None, options: Mapping[str, Any]
    ) -> None:
        init_dotenv()
        self.options = options
        roles = parse_arguments(options.get("model_roles"))
        for name in filter(is_secret_name, roles):
            raise InputError(f"`model_roles` takes no {name}. Set it in the environment.")
        self._role_specs = {role: parse_model(str(model), {}) for role, model in roles.items()}
        init_model_roles(self.create_role_models())  # a task may look them up as it loads
        self.task = _load_task(spec, parse_arguments(options.get("task_args")))
        self.epoch_count = self.task.epochs = int(options.get("epochs", self.task.epochs or 1))
        if self.epoch_count < 1:
            raise InputError(f"epochs must be at least 1, got {self.epoch_count}.")
        for index, sample in enumerate(self.task.dataset):
            sample.id = index + 1 if sample.id is None else sample.id  # as Inspect numbers them
        self.metric = create_metric(self.task, metric, reducer_name, options.get("direction"))
        self.race_task = self._create_race_task()

    def create_role_models(self) -> dict[str, Any]:
        """Return Inspect's `model_roles`, such as the grader."""
        return {role: spec.create_model() for role, spec in self._role_specs.items()}

    def select_questions(self, question_ids: Collection[str]) -> Any:
        """Return a copy of the task. Inspect's `sample_id` would take some ids as patterns."""
        selected_ids = set(question_ids)
        task = copy(self.task)
        task.dataset = self.task.dataset.filter(lambda sample: str(sample.id) in selected_ids)
        return task

    def get_settings(self) -> dict[str, Any]:
        """Return all that decides the scores, except the samples and the model."""
        task = self.task
        plan = plan_to_eval_plan(resolve_plan(task, None), task.config)
        definition = {
            "plan": plan.model_dump(exclude_none=True),
            "scorers": list(map(registry_params, task.scorer)),
            "limits": {name: getattr(task, name) for name in sorted(LIMIT_OPTIONS)},
        }
        definition_text = MEMORY_ADDRESS.sub(">", json.dumps(redact_settings(definition)))
        source_path = task_file(task)
        return {
            "task_args": parse_arguments(self.options.get("task_args")),
            "task_version": task.version,
            "task_definition": compute_digest(definition_text),
            "task_file": source_path and compute_sha256(Path(source_path))[:12],
            "model_roles": {role: spec.get_settings() for role, spec in self._role_specs.items()},
            "epochs": self.epoch_count,
        }

    def _create_race_task(self) -> RaceTask:
        samples = sorted(self.task.dataset, key=lambda sample: str(sample.id))
        question_ids = [str(sample.id) for sample in samples]
        if len(set(question_ids)) < len(question_ids):
            raise InputError(f"The samples of {self.task.name} have duplicate ids.")
        fields = {"id", "input", "choices", "target"}
        records = [sample.model_dump(mode="json", include=fields) for sample in samples]
        logged_samples = msgspec.convert(records, list[inspect_log.Sample])
        hashes = hash_questions(logged_samples).tolist()
        # Options may be shuffled on each load, which moves the target's letter.
        targets = [None if sample.choices else sample.target for sample in samples]
        return RaceTask(
            question_ids=question_ids,
            content_hash=compute_digest([question_ids, hashes, targets]),
            tool="Inspect",
            name=self.task.name,
            metric=self.metric.choice.metric,
            filter=self.metric.choice.filter,
            lower_is_better=self.metric.lower_is_better,
            protocol=self._get_protocol(),
            question_hashes=dict(zip(question_ids, hashes, strict=True)),
            key_hashes=dict(zip(question_ids, hash_keys(logged_samples).tolist(), strict=True)),
        )

    def _get_protocol(self) -> dict[str, Any]:
        """Return what a baseline's log must match, as the reader derives it from a log's header."""
        header = {
            "task_args": resolve_task_args(self.task),
            "task_version": self.task.version,
            "model_roles": {role: {"model": spec.model} for role, spec in self._role_specs.items()},
            "config": {"epochs": self.epoch_count},
        }
        total = inspect_log.Total("", reducer=self.metric.choice.filter or None)
        log = inspect_log.Log(header, results=inspect_log.Totals([total]))
        return dict(inspect_log.build_settings(log)["protocol"])


def _load_task(spec: str, task_arguments: dict[str, Any]) -> Any:
    tasks = load_tasks([spec], task_arguments)
    if len(tasks) != 1:
        names = format_name_list(f"{spec}@{task.name}" for task in tasks) or "none"
        raise InputError(f"A race needs one Inspect task, and {spec} has {names}.")
    (task,) = tasks
    problems = {
        "sets its own model, which would replace every model of the race": task.model,
        "has its own early stopping rule": task.early_stopping,
        "creates its samples while it runs": task.sample_source,
        "has no scorer": not task.scorer,
    }
    for description, is_present in problems.items():
        if is_present:
            raise InputError(f"{task.name} cannot be raced: it {description}.")
    return task
