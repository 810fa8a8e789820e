"""The `Evaluator` that runs a `transformers` model with the scoring engine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.errors import InputError
from analysis.files.scores import get_score_paths, read_record
from analysis.racing.evaluator import Evaluator, RaceTask
from analysis.scoring.checkpoints import read_stored_hub_revision
from analysis.scoring.model_source import locate_model
from analysis.scoring.questions.sampling import hash_sample
from analysis.scoring.questions.selection import select_questions

if TYPE_CHECKING:
    from analysis.scoring.job import ScoringJob


def create_evaluators(
    models: Sequence[str],
    output_directory: Path,
    *,
    seed: int,
    protocol: str,
    shots: int,
    dtype: str,
    **question_options: Any,
) -> tuple[RaceTask, list[Evaluator]]:
    """Return the task and the evaluators. `question_options` are those of `select_questions`."""
    sources = [
        locate_model(model, read_stored_hub_revision(output_directory, model)) for model in models
    ]
    benchmark = select_questions(**question_options, seed=seed, default_to_all=True)
    # Imported after the arguments are validated, because importing torch takes seconds.
    from analysis.scoring.job import ScoringJob

    task = RaceTask(
        [question.id for question in benchmark.questions],
        hash_sample(benchmark.questions),
        tool="whichmodel",
        name=benchmark.name,
        metric="accuracy",
        filter=f"{protocol}, {shots}-shot",
    )
    # The seed is part of the run's identity, because another order would test the answers twice.
    create_job = partial(ScoringJob, protocol=protocol, shots=shots, dtype=dtype, race_seed=seed)
    jobs = [create_job(source, benchmark, output_directory) for source in sources]
    return task, [LocalModelEvaluator(job) for job in jobs]


class LocalModelEvaluator:
    """Keeps the job's checkpoints after the race, so that it can be replayed without scoring.

    Attributes:
        truncated_count: After `write_results`, the number of prompts that exceeded the context.
    """

    is_free = False

    def __init__(self, job: ScoringJob) -> None:
        self.name = job.source.name
        self.truncated_count = 0
        self._job = job
        self._run_on_main = job.process_group.run_on_main
        self._index_by_id = {key: index for index, key in enumerate(job.question_ids)}

    def open(self, stack: ExitStack) -> None:
        self._run_on_main(partial(_open_checkpoint, self._job, stack))

    def get_scores(self) -> Mapping[str, float]:
        return self._run_on_main(self._read_scores)

    def evaluate_round(self, question_ids: Sequence[str]) -> None:
        self._job.score_questions(self._list_indices(question_ids))

    def write_results(self, question_ids: Sequence[str]) -> None:
        write = partial(self._job.write_results, self._list_indices(question_ids))
        self.truncated_count = self._run_on_main(write).truncated_count

    def _read_scores(self) -> dict[str, float]:
        scored_ids = list(self._job.checkpoint.logprobs)
        scores = self._job.get_binary_scores([self._index_by_id[key] for key in scored_ids])
        return dict(zip(scored_ids, scores, strict=True))

    def _list_indices(self, question_ids: Sequence[str]) -> list[int]:
        return sorted(self._index_by_id[question_id] for question_id in question_ids)


def _open_checkpoint(job: ScoringJob, stack: ExitStack) -> None:
    stack.enter_context(job.checkpoint)
    scores_path, record_path = get_score_paths(job.output_directory, job.source.name)
    has_race_record = record_path.exists() and "race_seed" in read_record(record_path)
    if (scores_path.exists() or record_path.exists()) and not has_race_record:
        raise InputError(
            f"{scores_path} or its run record is not from a race. Nothing was changed. "
            "Set `out` to another directory."
        )
    job.checkpoint.load_shards(job.dtype)
    if has_race_record and not job.checkpoint.shards:
        raise InputError(
            f"{scores_path} is from a race whose checkpoints are missing. "
            "Set `out` to another directory."
        )
