"""An lm-eval task or group: its questions, its metric, and the requests of any subset of it."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from lm_eval.api.metrics import mean, nanmean
from lm_eval.defaults import DEFAULT_OTHER_SEED, DEFAULT_RANDOM_SEED
from lm_eval.tasks import TaskManager
from lm_eval.tasks._index import Kind, TaskIndex
from lm_eval.utils import handle_non_serializable, hash_string

from analysis.data.names import format_name_list
from analysis.errors import InputError
from analysis.racing.evaluator import RaceTask
from analysis.racing.lm_eval_adapter.models import parse_arguments
from analysis.racing.tool_arguments import MetricChoice, select_metric
from analysis.readers.batch import compute_digest, hash_texts
from analysis.readers.formats.lm_eval import HEADLINES
from analysis.readers.log_settings import MEMORY_ADDRESS
from analysis.readers.question_identity import MAX_IDS_PER_TEXT

Instances = dict[str, dict[int, list[Any]]]  # requests, by task name and doc_id


class Benchmark:
    """Loads `spec` as lm-eval's command does with its default seeds.

    Attributes:
        tasks: By name, the one task or the tasks of the group.
        group: lm-eval's group, or None.
        prompt_options: The arguments of lm-eval's `evaluate` that decide the prompts.
    """

    def __init__(
        self,
        spec: str,
        metric: str | None,
        filter_name: str | None,
        shots: int | None,
        options: Mapping[str, Any],
    ) -> None:
        _seed_generators()
        loaded = TaskManager(
            include_path=options.get("include_path"),
            include_defaults=options.get("include_defaults", not _is_task_file(spec)),
            metadata=parse_arguments(options.get("metadata")),
        ).load(spec)
        self.tasks = loaded["tasks"]
        self.group = next(iter(loaded["groups"].values()), None)
        if len(self.tasks) != (len(self.group.get_all_tasks()) if self.group else 1):
            raise InputError(
                f"{spec} is several benchmarks, and a race needs one task or one group: "
                f"{format_name_list(self.tasks, 20, ' or ')}."
            )
        for task in self.tasks.values():
            _configure_task(task, shots, parse_arguments(options.get("gen_kwargs")))
        has_template = bool(options["apply_chat_template"])
        self.prompt_options = {
            "system_instruction": options.get("system_instruction"),
            "apply_chat_template": has_template,
            "fewshot_as_multiturn": has_template and options.get("fewshot_as_multiturn", True),
        }
        self._documents = {name: task.eval_docs for name, task in self.tasks.items()}
        self._untemplated_instances: Instances = {}
        self._locations = {
            self.format_question_id(name, doc_id): (name, doc_id)
            for name, documents in self._documents.items()
            for doc_id in range(len(documents))
        }
        self.race_task = self._create_race_task(metric, filter_name)

    def format_question_id(self, task_name: str, doc_id: int) -> str:
        return f"{task_name}/{doc_id}" if len(self.tasks) > 1 else str(doc_id)

    def get_settings(self) -> dict[str, Any]:
        """Return all that decides the prompts and their scores, except the documents."""
        # The location of the data may change; its content is in the `content_hash`.
        excluded = {"dataset_path": None, "dataset_kwargs": None, "metadata": None}
        configs = [task.dump_config() | excluded for task in self.tasks.values()]
        return self.prompt_options | {
            "shots": sorted({config["num_fewshot"] for config in configs}),
            "task_config": compute_digest(_serialize(configs)),
        }

    def create_instance_cache(self) -> Instances:
        """Return a cache for `select_questions`. All models share one, unless they template."""
        return {} if self.prompt_options["apply_chat_template"] else self._untemplated_instances

    def select_questions(
        self, question_ids: Iterable[str], lm: Any, instance_cache: Instances
    ) -> dict[str, Any]:
        """Return copies of the tasks that hold only `question_ids`, for lm-eval's `evaluate`.

        Requests are built once for all of a task's documents, so each document has the few-shot
        examples of a complete run. With lm-eval's `samples`, they would depend on the subset.
        """
        doc_ids_by_task = defaultdict(list)
        for task_name, doc_id in sorted(map(self._locations.__getitem__, question_ids)):
            doc_ids_by_task[task_name].append(doc_id)
        subsets = {}
        for task_name, doc_ids in doc_ids_by_task.items():
            if task_name not in instance_cache:
                instance_cache[task_name] = self._build_instances(task_name, lm)
            subset = subsets[task_name] = self._copy_task(task_name, doc_ids)
            subset.build_all_requests = lambda **_: None
            # `evaluate` counts the documents, which would process them all again.
            subset.test_docs = subset.validation_docs = partial(self._documents.get, task_name)
            # A round's totals are not used, and some aggregations fail on a few documents.
            subset.aggregation = lambda: defaultdict(lambda: len)
            subset._instances = [
                replace(instance, resps=[], filtered_resps={})
                for doc_id in doc_ids
                for instance in instance_cache[task_name][doc_id]
            ]
        return subsets

    def _copy_task(self, task_name: str, doc_ids: Sequence[int]) -> Any:
        documents = self._documents[task_name]
        task = copy(self.tasks[task_name])
        task.doc_iterator = lambda **_: ((doc_id, documents[doc_id]) for doc_id in doc_ids)
        return task

    def _build_instances(self, task_name: str, lm: Any) -> dict[int, list[Any]]:
        task = self._copy_task(task_name, range(len(self._documents[task_name])))
        _seed_generators()
        task.set_fewshot_seed(DEFAULT_OTHER_SEED)
        chat_template = (
            lm.apply_chat_template if self.prompt_options["apply_chat_template"] else None
        )
        task.build_all_requests(**self.prompt_options, chat_template=chat_template)
        instances = defaultdict(list)
        for instance in task.instances:
            instances[instance.doc_id].append(instance)
        return instances

    def _create_race_task(self, metric: str | None, filter_name: str | None) -> RaceTask:
        name = self.group.name if self.group else next(iter(self.tasks))
        choices = self._list_metrics(name)
        headline = next((key for key in HEADLINES if key in dict(choices)), None)
        default_choices = [choice for choice in choices if choice.metric == headline]
        choice = select_metric(name, choices, default_choices, metric, filter_name)
        self._check_group_average(choice.metric)
        directions = {task.higher_is_better().get(choice.metric) for task in self.tasks.values()}
        if directions not in ({True}, {False}):
            raise InputError(f"{name} must set one value of higher_is_better for {choice.metric}.")
        doc_hashes = [
            hash_string(_serialize(document))
            for documents in self._documents.values()
            for document in documents
        ]
        if self.group and len(doc_hashes) > MAX_IDS_PER_TEXT * len(set(doc_hashes)):
            raise InputError(
                f"The tasks of {name} repeat the same documents, and a race would count the copies "
                f"as independent questions. Race one of {format_name_list(self.tasks, 20, ' or ')}."
            )
        question_hashes = dict(zip(self._locations, hash_texts(doc_hashes).tolist(), strict=True))
        has_media = any(getattr(task, "MULTIMODAL", False) for task in self.tasks.values())
        return RaceTask(
            question_ids=list(self._locations),
            content_hash=compute_digest(doc_hashes),
            tool="lm-eval",
            name=name,
            metric=choice.metric,
            filter=choice.filter,
            lower_is_better=directions == {False},
            protocol=self._get_protocol(),
            question_hashes={} if has_media else question_hashes,
        )

    def _get_protocol(self) -> dict[str, Any]:
        """Return what a baseline's log must match, where all tasks agree on it."""
        values = {
            "shots": {task.get_config("num_fewshot") for task in self.tasks.values()},
            "version": {task.VERSION for task in self.tasks.values()},
        }
        return {key: distinct.pop() for key, distinct in values.items() if len(distinct) == 1}

    def _list_metrics(self, name: str) -> list[MetricChoice]:
        """Return the metrics of every task that are means over documents, as a race needs."""
        choices_by_task = [
            {
                MetricChoice(metric, ensemble.name)
                for metric, aggregation in task.aggregation().items()
                for ensemble in task._filters
                if aggregation in (mean, nanmean)
            }
            for task in self.tasks.values()
        ]
        if choices := sorted(set.intersection(*choices_by_task)):
            return choices
        raise InputError(f"{name} has no metric that is a mean over all of its documents.")

    def _check_group_average(self, metric: str) -> None:
        if self.group is None:
            return
        aggregates = self.group.aggregate_metric_list or ()
        is_macro_average = any(a.metric == metric and not a.weight_by_size for a in aggregates)
        if is_macro_average and len(set(map(len, self._documents.values()))) > 1:
            raise InputError(
                f"{self.group.name} weights its tasks equally, and a race weights questions "
                f"equally. Race one of {format_name_list(self.tasks, 20, ' or ')}, or a copy of "
                "the group that sets weight_by_size: true."
            )


def _is_task_file(spec: str) -> bool:
    """A file with one task needs no index of lm-eval's own tasks, which takes seconds to build."""
    entry = TaskIndex.entry_from_path(Path(spec))
    return entry is not None and entry.kind is Kind.TASK


def _seed_generators() -> None:
    """Some tasks shuffle their options with the global generators."""
    random.seed(DEFAULT_RANDOM_SEED)
    np.random.seed(DEFAULT_OTHER_SEED)  # noqa: NPY002


def _configure_task(task: Any, shots: int | None, generation_settings: dict[str, Any]) -> None:
    """Apply lm-eval's `--num_fewshot` and `--gen_kwargs`."""
    task_shots = task.get_config("num_fewshot")
    if shots and task_shots == 0:  # lm-eval would ignore `shots`
        raise InputError(f"{task.task_name} sets num_fewshot to 0, so it does not take `shots`.")
    task.set_config("num_fewshot", (task_shots or 0) if shots is None else shots)
    if generation_settings and task.get_config("output_type") == "generate_until":
        task.set_config("generation_kwargs", generation_settings, update=True)


def _serialize(value: Any) -> str:
    """Return the text that lm-eval hashes for a document, without memory addresses."""
    text = json.dumps(value, indent=2, default=handle_non_serializable, ensure_ascii=False)
    return MEMORY_ADDRESS.sub(">", text)
