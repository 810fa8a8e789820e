"""The `Evaluator` that runs a round with Inspect's own `eval`."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import inspect_ai

from analysis.racing.evaluator import EvaluatorError
from analysis.racing.inspect_adapter.benchmark import Benchmark
from analysis.racing.inspect_adapter.log import SampleJournal, SampleKey
from analysis.racing.inspect_adapter.metric import get_scorers
from analysis.racing.inspect_adapter.models import ModelSpec
from analysis.racing.inspect_adapter.runner import TaskRunner
from analysis.racing.stored_evaluator import StoredEvaluator
from analysis.racing.tool_output import get_journal_path, is_error_response, redirect_tool_output
from analysis.redaction import PLACEHOLDER, find_secrets

LOG_NAME = "race.eval"


class InspectEvaluator(StoredEvaluator):
    """Stores each sample as it ends, and a question's score once all its epochs have."""

    def __init__(
        self, spec: ModelSpec, benchmark: Benchmark, output_directory: Path, *, seed: int
    ) -> None:
        settings = spec.get_settings() | benchmark.get_settings()
        super().__init__(
            spec.name, benchmark.race_task, output_directory, seed=seed, settings=settings
        )
        self.secrets |= find_secrets(benchmark.options)
        self._spec = spec
        self._benchmark = benchmark
        self._metric = benchmark.metric

    def open(self, stack: ExitStack) -> None:
        super().open(stack)
        stack.callback(self._write_log)

    @property
    def truncated_count(self) -> int:
        """The number of questions that exceeded the context, which Inspect scores as they are."""
        return len(
            {
                question_id
                for (question_id, _), sample in self._journal.samples.items()
                if any(choice.stop_reason == "model_length" for choice in sample.output.choices)
            }
        )

    def score_questions(self, pending_ids: Sequence[str], round_ids: Sequence[str]) -> None:
        keys = [key for question_id in pending_ids for key in self._list_keys(question_id)]
        with redirect_tool_output(self.secrets):
            for sample in filter(None, map(self._journal.samples.get, keys)):
                if self._needs_only_scoring(sample):
                    self._add_sample(self._rescore_sample(sample))
            for question_id in pending_ids:
                self._store_score(question_id)
            if unfinished_ids := self.store.list_pending(pending_ids):
                self._run_questions(unfinished_ids, set(filter(self._is_finished, keys)))

    def _run_questions(self, question_ids: list[str], finished_keys: set[SampleKey]) -> None:
        runner = TaskRunner(finished_keys, self._journal.add_header, self._add_sample)
        error_message = runner.run_task(
            self._benchmark.select_questions(question_ids),
            model=self._spec.create_model(),
            model_roles=self._benchmark.create_role_models(),
            **self._spec.eval_arguments,
        )
        # With every score stored, the error is from a metric that fails on a few samples.
        if error_message and self.store.list_pending(question_ids):
            raise EvaluatorError(f"Inspect stopped: {error_message}")

    @cached_property
    def _journal(self) -> SampleJournal:
        return SampleJournal(get_journal_path(self.store, "samples"), self.secrets)

    def _list_keys(self, question_id: str) -> list[SampleKey]:
        return [(question_id, epoch + 1) for epoch in range(self._benchmark.epoch_count)]

    def _is_finished(self, key: SampleKey) -> bool:
        sample = self._journal.samples.get(key)
        return sample is not None and not self._describe_failure(sample)

    def _describe_failure(self, sample: Any) -> str:
        if sample.error:
            return sample.error.message
        if server_failure := _describe_server_failure(sample):
            return server_failure
        return "the scorer gave it no score" if self._metric.is_unscored(sample) else ""

    def _add_sample(self, sample: Any) -> None:
        self._journal.add_sample(sample)
        if failure := self._describe_failure(sample):
            raise EvaluatorError(f"{self.name} failed on question {sample.id}: {failure}")
        self._store_score(str(sample.id))

    def _store_score(self, question_id: str) -> None:
        keys = self._list_keys(question_id)
        if all(map(self._is_finished, keys)):
            scores = [self._journal.samples[key].scores[self._metric.scorer_name] for key in keys]
            self.store.add_score(question_id, self._metric.compute_score(question_id, scores))

    def _needs_only_scoring(self, sample: Any) -> bool:
        """Return whether only the scoring failed, and can be repeated from the journal.

        That lacks the sandbox, and any text that was redacted.
        """
        has_reached_scorer = len(_list_solver_events(sample)) < len(sample.events)
        has_answer = has_reached_scorer and not _describe_server_failure(sample)
        is_intact = PLACEHOLDER not in sample.model_dump_json(exclude={"error", "events"})
        has_sandbox = sample.sandbox or self._benchmark.task.sandbox
        can_rescore = has_answer and is_intact and not has_sandbox
        return can_rescore and bool(self._describe_failure(sample))

    def _rescore_sample(self, sample: Any) -> Any:
        task = self._benchmark.task
        log = self._journal.build_log([sample.model_copy(update={"error": None})], "success")
        log.eval.model_roles = None  # Inspect would create them from the log, without their keys
        scored_log = inspect_ai.score(
            log,
            get_scorers(task),
            model=self._spec.create_model(),
            model_roles=(task.model_roles or {}) | self._benchmark.create_role_models(),
            action="overwrite",
            display="none",
        )
        return scored_log.samples[0]

    def _write_log(self) -> None:
        """Write the log, unless it is newer than every sample."""
        journal_path = get_journal_path(self.store, "samples")
        if not journal_path.exists():
            return
        log_path = self.create_log_directory() / LOG_NAME
        is_current = log_path.exists() and log_path.stat().st_mtime > journal_path.stat().st_mtime
        if not is_current and self._journal.samples:
            is_complete = not self.store.list_pending(key[0] for key in self._journal.samples)
            self._journal.write_log(log_path, "success" if is_complete else "error")


def _describe_server_failure(sample: Any) -> str:
    """Return why the server may be at fault, where Inspect would score a wrong answer; or ""."""
    requests = [event for event in _list_solver_events(sample) if event.event == "model"]
    for request in requests:
        if request.call and not request.error and is_error_response(request.call.response):
            return f"the server's response reports an error: {request.call.response}"
    if sample.limit is None or sample.limit.type != "time":
        return ""
    # The limit cancels the request in progress, which says nothing about the server.
    completed_requests = [
        request
        for request in requests
        if not (request.pending or "cancelled" in str(request.error).lower())
    ]
    if completed_requests and not completed_requests[-1].error:
        return ""
    return "it reached its time limit with no response from the model"


def _list_solver_events(sample: Any) -> list[Any]:
    """Return the events of the transcript before scoring began."""
    return list(takewhile(lambda e: e.event != "span_begin" or e.name != "scorers", sample.events))
