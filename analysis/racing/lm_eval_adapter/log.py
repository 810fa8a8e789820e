"""One lm-eval log for all rounds of a model: a samples file for each task, and a results file."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from lm_eval.loggers import EvaluationTracker
from lm_eval.utils import handle_non_serializable

from analysis.files.atomic import replace_file
from analysis.racing.lm_eval_adapter.benchmark import Benchmark
from analysis.racing.tool_output import recover_records, replace_nested_secrets
from analysis.redaction import redact_settings

TASK_SECTIONS = ("configs", "versions", "n-shot", "higher_is_better", "n-samples")


class RaceLog:
    """Opens the log in `directory`, and removes the samples of questions that have no score.

    A round's samples are logged before its scores are stored, so a killed round can leave those.

    Args:
        header: The entries of the results file that describe the model.
    """

    def __init__(
        self,
        directory: Path,
        benchmark: Benchmark,
        header: Mapping[str, Any],
        scored_ids: Collection[str],
        secrets: Collection[str],
    ) -> None:
        self._benchmark = benchmark
        self._secrets = secrets
        timestamp = datetime.now().isoformat().replace(":", "-")
        self._results_path = next(
            directory.glob("results_*.json"), directory / f"results_{timestamp}.json"
        )
        self._results: dict[str, Any] = {key: {} for key in ("results", *TASK_SECTIONS)}
        if scored_ids and self._results_path.exists():
            self._results = json.loads(self._results_path.read_bytes())
        self._results |= redact_settings(header, secrets)
        self._tracker = EvaluationTracker(output_path=str(self._results_path))
        self._tracker.date_id = self._results_path.stem.removeprefix("results_")
        self._logged_ids: dict[str, set[str]] = {}
        for task_name in benchmark.tasks:
            self._prune_samples(task_name, scored_ids)

    def add_round(self, output: Mapping[str, Any], scores: Mapping[str, float]) -> None:
        """Log the `output` of lm-eval's `evaluate`. `scores` are those of all rounds so far."""
        text = json.dumps(output, default=handle_non_serializable)
        output = replace_nested_secrets(json.loads(text), self._secrets)
        for section in TASK_SECTIONS:
            self._results[section] |= output[section]
        self._results["configs"] |= redact_settings(output["configs"])  # a data set's token
        for task_name, samples in output["samples"].items():
            self._add_ids(task_name, samples)
        self._write_results(scores)  # first, so that a resumed race finds the timestamp
        for task_name, samples in output["samples"].items():
            self._tracker.save_results_samples(task_name, samples)

    def _add_ids(self, task_name: str, samples: list[Any]) -> None:
        question_ids = (self._benchmark.format_question_id(task_name, s["doc_id"]) for s in samples)
        self._logged_ids.setdefault(task_name, set()).update(question_ids)

    def _prune_samples(self, task_name: str, scored_ids: Collection[str]) -> None:
        path = self._results_path.with_name(f"samples_{task_name}_{self._tracker.date_id}.jsonl")
        samples = list(recover_records(path)) if path.exists() else []
        retained = [
            sample
            for sample in samples
            if self._benchmark.format_question_id(task_name, sample["doc_id"]) in scored_ids
        ]
        if not retained:
            path.unlink(missing_ok=True)
            return
        self._add_ids(task_name, retained)
        if len(retained) < len(samples):
            replace_file(path, "".join(json.dumps(sample) + "\n" for sample in retained).encode())

    def _write_results(self, scores: Mapping[str, float]) -> None:
        """Write the results file, whose totals are those of the race's metric."""
        results, task = self._results, self._benchmark.race_task
        results["results"] = {}
        for task_name, question_ids in self._logged_ids.items():
            mean_score = fmean(map(scores.__getitem__, question_ids))
            results["results"][task_name] = {f"{task.metric},{task.filter}": mean_score}
            results["n-samples"][task_name]["effective"] = len(question_ids)
        has_group = self._benchmark.group is not None
        results["group_subtasks"] = {task.name: list(self._logged_ids)} if has_group else {}
        replace_file(self._results_path, json.dumps(results, indent=2).encode())
