"""Calling Inspect's `eval`, with a callback for each sample as it ends."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar
from uuid import uuid4

import fsspec
import inspect_ai
from inspect_ai._util.platform import platform_init
from inspect_ai.hooks import Hooks, hooks
from inspect_ai.util import EarlyStop

from analysis.racing.inspect_adapter.log import SampleKey


@dataclass
class TaskRunner:
    """Runs a task, except the samples of `skipped_keys`. It is the task's `EarlyStopping`.

    When a callback raises, no further sample starts, but those in progress finish and are reported.
    Inspect's own `fail_on_error` would cancel them, and their answers would be lost.

    Attributes:
        on_start: Called with the log's `eval` and `plan`.
        on_sample: Called with each sample, including one that failed.
    """

    active: ClassVar["TaskRunner | None"] = None

    skipped_keys: Collection[SampleKey]
    on_start: Callable[[Any, Any], None]
    on_sample: Callable[[Any], None]
    error: Exception | None = None

    def run_task(self, task: Any, **eval_arguments: Any) -> str:
        """Return Inspect's error for the run as a whole, or "". Raise a callback's exception."""
        _register_hooks()
        task.early_stopping = self
        # Inspect's log and its realtime buffer would put unredacted errors on disk.
        log_directory = f"memory://{uuid4().hex}"
        TaskRunner.active = self
        try:
            logs = inspect_ai.eval(
                task,
                display="none",
                ctl_server=False,
                fail_on_error=False,
                score_on_error=False,
                log_dir=log_directory,
                log_format="json",
                log_model_api=True,  # only the raw response shows an error with status 200
                log_realtime=False,
                log_buffer=len(task.dataset) * task.epochs,
                log_header_only=True,
                **eval_arguments,
            )
        finally:
            TaskRunner.active = None
            file_system = fsspec.filesystem("memory")
            for path in file_system.find(log_directory):
                file_system.rm_file(path)
        if not logs or logs[0].status == "cancelled":
            raise KeyboardInterrupt
        if self.error:
            raise self.error
        return logs[0].error.message if logs[0].error else ""

    def call_safely(self, callback: Callable[..., None], *arguments: Any) -> None:
        """Keep the first exception, which Inspect would only log."""
        try:
            callback(*arguments)
        except Exception as error:
            self.error = self.error or error

    async def start_task(self, task: Any, samples: list[Any], epochs: int) -> str:
        return "whichmodel"

    async def schedule_sample(self, id: str | int, epoch: int) -> Any:
        is_skipped = self.error or (str(id), epoch) in self.skipped_keys
        return EarlyStop(id=id, epoch=epoch) if is_skipped else None

    async def complete_sample(self, id: str | int, epoch: int, scores: Any) -> None:
        """Do nothing: `RunnerHooks` gets the whole sample."""

    async def complete_task(self) -> dict[str, Any]:
        return {}


@cache
def _register_hooks() -> None:
    platform_init()  # first, or Inspect would announce these hooks as if they were the user's
    hooks(name="whichmodel", description="Stores a race's samples as they end.")(RunnerHooks)


class RunnerHooks(Hooks):
    """Inspect keeps one instance for the whole process."""

    def enabled(self) -> bool:
        return TaskRunner.active is not None

    async def on_task_start(self, data: Any) -> None:
        if runner := TaskRunner.active:
            runner.call_safely(runner.on_start, data.spec, data.plan)

    async def on_sample_end(self, data: Any) -> None:
        if runner := TaskRunner.active:
            runner.call_safely(runner.on_sample, data.sample)
