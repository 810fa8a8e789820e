"""One model's samples from all rounds: a journal as they end, and one Inspect log made from it."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from inspect_ai.log import (
    EvalLog,
    EvalSample,
    condense_sample,
    recompute_metrics,
    write_eval_log,
)

from analysis.errors import InputError
from analysis.racing.tool_output import append_record, recover_records, replace_nested_secrets

SampleKey = tuple[str, int]  # a question's id, and an epoch

logger = logging.getLogger(__name__)


class SampleJournal:
    """Each line of the file at `path` is a run's `header` or a `sample`, without `secrets`.

    Attributes:
        samples: The last attempt at each question and epoch, which may have failed.
    """

    def __init__(self, path: Path, secrets: Collection[str]) -> None:
        self._path = path.absolute()  # Inspect may change the working directory while it runs
        self._secrets = secrets
        self._header: dict[str, Any] = {}
        self.samples: dict[SampleKey, Any] = {}
        for record in recover_records(path):
            self._load_record(record)

    def add_header(self, spec: Any, plan: Any) -> None:
        header = {"eval": spec.model_dump(mode="json"), "plan": plan.model_dump(mode="json")}
        self._add_record({"header": header})

    def add_sample(self, sample: Any) -> None:
        self._add_record({"sample": condense_sample(sample).model_dump(mode="json")})

    def build_log(self, samples: list[Any], status: str) -> Any:
        log = EvalLog.model_validate(self._header | {"status": status})
        log.samples = samples
        log.eval.dataset.sample_ids = list(dict.fromkeys(sample.id for sample in samples))
        log.eval.dataset.samples = len(log.eval.dataset.sample_ids)
        return log

    def write_log(self, path: Path, status: str) -> None:
        log = self.build_log(list(self.samples.values()), status)
        try:
            recompute_metrics(log, trust_log=True)  # this process has already run the task's file
        except Exception as error:  # a task's own metric may need all of its samples
            logger.warning("%s has no totals, because a metric raised %r.", path, error)
        temporary_path = self._path.with_name(path.name)
        try:
            write_eval_log(log, temporary_path)
            temporary_path.replace(path)
        except OSError as error:
            message = f"Could not write {path}: {error.strerror}. Fix the cause and run again."
            raise InputError(message, "write_failed") from error

    def _add_record(self, record: dict[str, Any]) -> None:
        append_record(self._path, record, self._secrets)
        self._load_record(replace_nested_secrets(record, self._secrets))

    def _load_record(self, record: dict[str, Any]) -> None:
        if "header" in record:
            self._header = record["header"]
        else:
            sample = EvalSample.model_validate(record["sample"])
            self.samples[str(sample.id), sample.epoch] = sample
