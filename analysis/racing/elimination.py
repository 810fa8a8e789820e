"""The elimination loop: the sequential test selects the models and questions of each round."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.racing.evaluator import Evaluator
from analysis.stats.elimination import RaceRule, RaceState
from analysis.tables.progress import create_progress_bar


def run_elimination(
    evaluators: Sequence[Evaluator],
    question_ids: Sequence[str],
    rule: RaceRule,
    *,
    lower_is_better: bool = False,
    max_evaluations: int | None = None,
    progress: bool = False,
) -> RaceState:
    """Evaluate until the race is finished, or another question would exceed `max_evaluations`.

    Stored scores are replayed through the same rounds, so a resumed race has the same result.

    Args:
        evaluators: Open ones.
        question_ids: In the order of the race.
    """
    state = RaceState(rule, len(evaluators))
    paid_mask = np.array([not evaluator.is_free for evaluator in evaluators])
    with create_progress_bar(progress, "Racing", total=len(question_ids)) as progress_bar:
        while not state.is_finished:
            size = _limit_next_size(state, paid_mask, max_evaluations)
            round_ids = question_ids[state.question_count : size]
            if not round_ids:
                break
            progress_bar.set_description_str(
                f"{len(state.survivors):,} models remain, at question {state.question_count:,} "
                f"of at most {len(question_ids):,}",
                refresh=False,
            )
            rows = []
            for index in state.survivors.tolist():
                rows.append(_collect_scores(evaluators[index], round_ids))
                progress_bar.update(len(round_ids) / len(state.survivors))
            scores = np.array(rows, float)
            state.add_round(1 - scores if lower_is_better else scores)
    return state


def _limit_next_size(state: RaceState, paid_mask: NDArray, max_evaluations: int | None) -> int:
    """Return the number of questions at the end of the next round, within `max_evaluations`."""
    paid_survivor_count = int(paid_mask[state.survivors].sum())
    if max_evaluations is None or not paid_survivor_count:
        return state.next_size
    remaining_count = max_evaluations - int(state.question_counts[paid_mask].sum())
    return min(state.next_size, state.question_count + remaining_count // paid_survivor_count)


def _collect_scores(evaluator: Evaluator, round_ids: Sequence[str]) -> list[float]:
    scores = evaluator.get_scores()
    if any(question_id not in scores for question_id in round_ids):
        evaluator.evaluate_round(round_ids)
        scores = evaluator.get_scores()
    return [scores[question_id] for question_id in round_ids]
