"""The `Evaluator` that runs a round with lm-eval's own `evaluate`."""

import gc
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lm_eval import __version__
from lm_eval.evaluator import evaluate
from tqdm import tqdm

from analysis.racing.evaluator import EvaluatorError
from analysis.racing.lm_eval_adapter.benchmark import Benchmark
from analysis.racing.lm_eval_adapter.log import RaceLog
from analysis.racing.lm_eval_adapter.models import ModelSpec
from analysis.racing.lm_eval_adapter.responses import JournaledModel
from analysis.racing.stored_evaluator import StoredEvaluator
from analysis.racing.tool_output import get_journal_path, redirect_tool_output
from analysis.redaction import find_secrets


class LmEvalEvaluator(StoredEvaluator):
    """Stores each response as it arrives, and a round's scores once it has all its responses."""

    def __init__(
        self,
        spec: ModelSpec,
        benchmark: Benchmark,
        output_directory: Path,
        *,
        seed: int,
        options: Mapping[str, Any],
    ) -> None:
        settings = spec.get_settings() | benchmark.get_settings()
        super().__init__(
            spec.name, benchmark.race_task, output_directory, seed=seed, settings=settings
        )
        self.secrets |= find_secrets([spec.arguments, options])
        self._spec = spec
        self._benchmark = benchmark
        self._options = options
        self._instance_cache = benchmark.create_instance_cache()

    def score_questions(self, pending_ids: Sequence[str], round_ids: Sequence[str]) -> None:
        with redirect_tool_output(self.secrets), _hide_progress_bars():
            tasks = self._benchmark.select_questions(pending_ids, self._model, self._instance_cache)
            output = evaluate(
                lm=self._model,
                task_dict={"tasks": tasks},
                bootstrap_iters=0,
                confirm_run_unsafe_code=self._options.get("confirm_run_unsafe_code", False),
            )
        scores = dict(self._extract_scores(output))
        self._log.add_round(output, self.store.scores | scores)
        self.store.add_scores(scores)
        if not self._options.get("keep_loaded", True):
            del self._model
            gc.collect()

    @cached_property
    def _model(self) -> JournaledModel:
        path = get_journal_path(self.store, "responses")
        return JournaledModel(self._spec.load_model(), path, self.secrets)

    @cached_property
    def _log(self) -> RaceLog:
        header = {
            "model_name": self.name,
            "config": {"model": self._spec.backend, "model_args": self._spec.arguments},
            "lm_eval_version": __version__,
            **self._benchmark.prompt_options,
        }
        directory = self.create_log_directory()
        return RaceLog(directory, self._benchmark, header, self.store.scores, self.secrets)

    def _extract_scores(self, output: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
        for task_name, samples in output["samples"].items():
            for sample in (sample for sample in samples if sample["filter"] == self.task.filter):
                question_id = self._benchmark.format_question_id(task_name, sample["doc_id"])
                score = sample.get(self.task.metric)
                if not hasattr(score, "__float__") or not 0 <= score <= 1:
                    raise EvaluatorError(
                        f"A race needs scores from 0 to 1, and {self.name}'s {self.task.metric} "
                        f"for question {question_id} is {score}."
                    )
                yield question_id, float(score)


@contextmanager
def _hide_progress_bars() -> Iterator[None]:
    """Show lm-eval's bars only for slow steps in a terminal. It has no option for that."""
    initialize_bar = tqdm.__init__
    overrides = {"leave": False, "delay": 2, "disable": not (sys.stderr and sys.stderr.isatty())}

    def initialize_transient_bar(*arguments: Any, **keywords: Any) -> None:
        initialize_bar(*arguments, **keywords | overrides)

    with patch.object(tqdm, "__init__", initialize_transient_bar):
        yield
