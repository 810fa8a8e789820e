"""`audit`: the questions whose key or grader is suspect, and whether they decide the ranking."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results, Runs, Source
from analysis.data.suite import Suite, as_suite
from analysis.errors import Advice, InputError
from analysis.stats import audit as rules
from analysis.stats.audit import Flag
from analysis.stats.decisions import compute_alpha
from analysis.stats.intervals import rescale_to_unit
from analysis.tables import wording
from analysis.tables.base import AnalysisResult, build_frame_from_records, convert_to_json
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.suites import SuiteLeaderboard
from analysis.tables.verbs import rank

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class SuspectQuestion:
    """One flagged question.

    Attributes:
        flag: "same_wrong_answer" if every model misses it with one answer; "inverted" if weaker
            models get it right more than chance allows; "all_wrong" if every model misses it.
        correct_count: The models, of `model_count`, that get it right in at least half their
            samples.
        consensus_answer: The answer that every model gave, for "same_wrong_answer"; else None.
        agreement_count: The models that gave the most common answer; 0 if no answer is known.
        key: The answer that was marked right; None if the results do not hold it.
        p: For "inverted", the p-value before the adjustment for many questions; else None.
    """

    task: str
    cluster: str | None
    question: str
    flag: str
    correct_count: int
    model_count: int
    consensus_answer: str | None
    agreement_count: int
    key: str | None
    p: float | None


@dataclass(frozen=True)
class RankingEffect:
    """One ranking's verdict with all its questions, and without the flagged ones.

    Attributes:
        task: The benchmark; None for the average of a suite.
        could_be_best: As from `rank`, so the leader is first.
        could_be_best_without: The same without the flagged questions; None if too few remain.
        changes: Whether the leader or the set of models that could be best differs, or too few
            questions remain to say.
    """

    task: str | None
    could_be_best: list[str]
    could_be_best_without: list[str] | None
    changes: bool

    @classmethod
    def from_leaderboards(
        cls, task: str | None, complete: Leaderboard, reduced: Leaderboard | None
    ) -> RankingEffect:
        before = complete.could_be_best
        after = reduced.could_be_best if reduced else None
        changes = after is None or after[0] != before[0] or set(after) != set(before)
        return cls(task, before, after, changes)


@dataclass(frozen=True, eq=False)
class Audit(AnalysisResult):
    """The result of `audit`. No score elsewhere is affected by it.

    Attributes:
        questions: Each a `SuspectQuestion`, the most suspect first.
        question_count: All the questions that were audited.
        flag_counts: The number of questions with each flag.
        has_answers: Whether the results hold the models' answers, as "same_wrong_answer" needs.
        verdict_changes: Whether any of `rankings` changes without the flagged questions.
        rankings: Each a `RankingEffect`: a suite's average first, and then each benchmark.
        level: The false discovery rate of "inverted" is at most 1 - level.
    """

    questions: list[SuspectQuestion]
    question_count: int
    model_count: int
    flag_counts: dict[str, int]
    has_answers: bool
    verdict_changes: bool
    rankings: list[RankingEffect]
    level: float
    average: str
    source: Source
    suite: Suite = field(repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        """`questions`, one to a row."""
        column_names = list(SuspectQuestion.__annotations__)
        return build_frame_from_records(convert_to_json(self.questions), column_names)

    @cached_property
    def groups(self) -> list[tuple[str, int, int]]:
        """Each flagged cluster or benchmark: its name, flags and size; the highest rate first."""

        def name_group(task: str, cluster: str | None) -> str:
            return "/".join(filter(None, ["" if self.suite.is_single else task, cluster]))

        sizes = Counter(
            name_group(task, cluster)
            for task, results in self.suite.items()
            for cluster in results.clusters or [None] * len(results.questions)
        )
        counts = Counter(name_group(suspect.task, suspect.cluster) for suspect in self.questions)
        groups = [(name, count, sizes[name]) for name, count in counts.items() if len(sizes) > 1]
        return sorted(groups, key=lambda group: (-group[1] / group[2], group[0]))

    def to_frame(self) -> pd.DataFrame:
        return self.table


def audit(
    results: Results | Suite,
    *,
    level: float = 0.95,
    cluster: bool = False,
    average: str | None = None,
) -> Audit:
    """List the questions that may have a wrong key or a faulty grader. It never removes them.

    Args:
        results: Right or wrong scores of several models. After `load(..., answers=True)`, questions
            that every model misses with the same answer come first.
        level: Confidence level of the rankings. Of the questions flagged because weaker models get
            them right, a proportion of at most 1 - level is expected by chance.
        cluster: As for `rank`, whose verdict is compared with and without the flagged questions.
        average: As for `rank`.

    Raises:
        InputError: If a benchmark has one model, or scores other than right and wrong.

    >>> result = audit(Results([[1, 1, 0], [1, 0, 0]], ["big", "small"], ["q1", "q2", "q3"]))
    >>> [(suspect.question, suspect.flag) for suspect in result.questions]
    [('q3', 'all_wrong')]
    """

    def rank_suite(suite: Suite) -> dict[str | None, Leaderboard]:
        return _list_leaderboards(rank(suite, level=level, cluster=cluster, average=average))

    suite = as_suite(results)
    complete = rank_suite(suite)
    _validate_suite(suite)
    success_rates = {task: _compute_success_rates(suite[task]) for task in suite}
    keys = {task: _list_keys(suite[task]) for task in suite}
    inversions = rules.select_inverted(
        list(success_rates.values()), compute_alpha(level), list(keys.values())
    )
    suspects = [
        suspect
        for task, pvalues in zip(suite, inversions, strict=True)
        for suspect in _list_suspects(task, suite[task], success_rates[task], keys[task], pvalues)
    ]
    suspects.sort(key=_get_suspicion_key)

    reduced = complete
    if suspects:
        try:
            reduced = rank_suite(_drop_suspects(suite, suspects))
        except InputError:  # no question is left, or only one cluster
            reduced = {}
    rankings = [
        RankingEffect.from_leaderboards(task, leaderboard, reduced.get(task))
        for task, leaderboard in complete.items()
    ]
    return Audit(
        questions=suspects,
        question_count=sum(len(benchmark.questions) for benchmark in suite.values()),
        model_count=len(suite.models),
        flag_counts={
            flag.value: sum(suspect.flag == flag for suspect in suspects) for flag in Flag
        },
        has_answers=any(_has_answers(benchmark) for benchmark in suite.values()),
        verdict_changes=any(ranking.changes for ranking in rankings),
        rankings=rankings,
        level=level,
        average=next(iter(complete.values())).average,
        source=suite.source,
        suite=suite,
    )


def _list_leaderboards(result: Leaderboard | SuiteLeaderboard) -> dict[str | None, Leaderboard]:
    if isinstance(result, Leaderboard):
        return {result.source.task: result}
    overall = [(None, result.overall)] if result.overall else []
    return dict([*overall, *result.tasks.items()])


def _validate_suite(suite: Suite) -> None:
    requirements = {
        "at least two models": lambda results: len(results.models) > 1,
        "scores that are right or wrong": _has_binary_samples,
    }
    for requirement, is_met in requirements.items():
        invalid_tasks = [task for task in suite if not is_met(suite[task])]
        if not invalid_tasks:
            continue
        subject = "these results" if suite.is_single else wording.join_names(invalid_tasks, 6)
        other_tasks = [task for task in suite if task not in invalid_tasks]
        advice = Advice("To audit only the other benchmarks", {"task": other_tasks})
        raise InputError(
            f"An audit needs {requirement}, which is not true of {subject}.",
            "cannot_audit",
            [advice] if other_tasks else [],
        )


def _has_binary_samples(results: Results) -> bool:
    """Return whether every sample behind the scores is at an end of the scale."""
    if results.repeats is None or results.sample_variance is None:
        samples = np.vstack([r.scores for r in results.runs]) if results.runs else results.scores
        return bool((np.isin(samples, results.bounds) | np.isnan(samples)).all())
    # Given their mean, samples have the greatest possible variance only if all are at the ends.
    scale_min, scale_max = results.bounds
    max_variance = (results.scores - scale_min) * (scale_max - results.scores)
    variance = results.sample_variance * (1 - 1 / results.repeats)
    return np.allclose(variance, max_variance, rtol=0, atol=1e-9 * (scale_max - scale_min) ** 2)


def _has_answers(results: Results) -> bool:
    return results.side.answers is not None and any(results.side.answers.flat)


def _compute_success_rates(results: Results) -> NDArray:
    unit_scores = rescale_to_unit(results.scores, results.bounds)
    return 1 - unit_scores if results.lower_is_better else unit_scores


def _list_suspects(
    task: str,
    results: Results,
    success_rates: NDArray,
    keys: list[str],
    inversion_pvalues: Mapping[int, float],
) -> Iterator[SuspectQuestion]:
    model_count = len(results.models)
    correct_counts = rules.select_correct(success_rates).sum(axis=0)
    all_wrong_indices = np.flatnonzero(rules.select_all_wrong(success_rates)).tolist()
    for index in [*all_wrong_indices, *inversion_pvalues]:
        answers = _list_answers(results, index)
        agreement_count = rules.count_agreement(answers)
        flag = Flag.SAME_WRONG_ANSWER if agreement_count == model_count else Flag.ALL_WRONG
        if index in inversion_pvalues:
            flag = Flag.INVERTED
        yield SuspectQuestion(
            task=task,
            cluster=results.clusters[index] if results.clusters else None,
            question=results.questions[index],
            flag=flag.value,
            correct_count=int(correct_counts[index]),
            model_count=model_count,
            consensus_answer=answers[0] if flag is Flag.SAME_WRONG_ANSWER else None,
            agreement_count=agreement_count,
            key=keys[index] or None,
            p=inversion_pvalues.get(index),
        )


def _list_keys(results: Results) -> list[str]:
    """Return each question's key, from any model's log that has it; empty if none does."""
    if results.side.keys is None:
        return [""] * len(results.questions)
    return list(map(max, results.side.keys.T))


def _list_answers(results: Results, question_index: int) -> list[str]:
    """Return each model's answer. One that failed, as by being unparsed, is empty."""
    side = results.side
    if side.answers is None:
        return []
    answers = side.answers[:, question_index]
    if side.failure_counts is not None:
        answers = np.where(side.failure_counts[:, question_index].any(axis=1), "", answers)
    return [str(answer).strip() for answer in answers]


def _get_suspicion_key(suspect: SuspectQuestion) -> tuple[int, float, float, str, str]:
    flag_index = list(Flag).index(Flag(suspect.flag))
    return flag_index, suspect.p or 0, -suspect.agreement_count, suspect.task, suspect.question


def _drop_suspects(suite: Suite, suspects: list[SuspectQuestion]) -> Suite:
    """Return the suite without those questions, and without any benchmark that has no other."""
    flagged = {(suspect.task, suspect.question) for suspect in suspects}
    benchmarks = {}
    for task, results in suite.items():
        indices = [n for n, name in enumerate(results.questions) if (task, name) not in flagged]
        if indices:
            benchmarks[task] = _select_questions(results, indices)
    weights = {task: suite.weights[task] for task in benchmarks}
    return type(suite)(benchmarks, weights, rescale=suite.rescale)


def _select_questions(results: Results, indices: list[int]) -> Results:
    """Return what a ranking needs of some questions."""
    return Results(
        results.scores[:, indices],
        results.models,
        clusters=results.clusters and [results.clusters[index] for index in indices],
        runs=results.runs and [Runs(names, scores[:, indices]) for names, scores in results.runs],
        bounds=results.bounds,
        lower_is_better=results.lower_is_better,
        source=results.source,
    )
