"""`redraw`: how often the leaderboard survives another draw of its questions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results, Source
from analysis.data.suite import Suite
from analysis.errors import InputError
from analysis.stats import bootstrap
from analysis.stats.rank_stability import compute_tied_leader_probability
from analysis.stats.ranks import count_better_models
from analysis.tables import validation
from analysis.tables.base import AnalysisResult, build_frame, convert_to_records
from analysis.tables.context import AnalysisContext
from analysis.tables.progress import create_progress_bar

if TYPE_CHECKING:
    import pandas as pd

SIZES = (30, 50, 75, 100, 164, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000, 10_000, 30_000)
SMALL_SIZES = (5, 10, 15, 20)  # added for a benchmark of up to SMALL_QUESTION_COUNT questions
SMALL_QUESTION_COUNT = 50
MAX_DRAW_COUNT = 1_000_000
MAX_SIZE = 10_000_000
MAX_SIZE_COUNT = 100
MAX_RANK_CELL_COUNT = 10**8
MAX_ADDITION_COUNT = 10**12
SAMPLING_COST = 50  # additions that take as long as sampling one question
RANKING_COST = 500  # additions that take as long as ranking one model


@dataclass(frozen=True, eq=False)
class Redraws(AnalysisResult):
    """The result of `redraw`.

    Attributes:
        models: Best first on the full results; tied ones by name.
        runs: Whether each draw also adds the variance between runs.
        leaders: The models with the top score. If several tie, each proportion is their average.
        ranks: Shape (sizes, models, ranks): the proportion of draws that give a model a rank.
    """

    questions: int
    sizes: tuple[int, ...]
    draws: int
    seed: int
    top: int
    cluster: bool
    average: str
    runs: bool
    models: tuple[str, ...]
    leader: str
    leaders: tuple[str, ...]
    lower_is_better: bool
    source: Source
    ranks: NDArray = field(repr=False)
    columns: dict[str, NDArray] = field(repr=False)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """One row per `size`: proportions of draws, with Monte Carlo standard errors in `*_se`.

        `first`: the leader is first, sharing the credit for a tie. `first_outright`: first alone.
        `first_or_tied`: ties count as wins. `top3_order`, `top3_set`: the first three are the
        same, in order or in any order. Another `top` adds its own two columns, such as
        `top5_order`. By cluster, `clusters` is how many were drawn to come near that size.
        `first_if_level`: about how often the luckier of two equal models would be first again.
        """
        return build_frame(self.columns)

    @property
    def rank_table(self) -> pd.DataFrame:
        """`ranks` with one row per `size`, `model` and `rank`, and its `share` of the draws."""
        size_indices, model_indices, rank_indices = np.indices(self.ranks.shape).reshape(3, -1)
        columns = {
            "size": np.take(self.sizes, size_indices),
            "model": np.array(self.models, object)[model_indices],
            "rank": rank_indices + 1,
            "share": self.ranks.ravel(),
        }
        return build_frame(columns)

    def to_dict(self, *, ranks: bool = False) -> dict[str, Any]:
        """As JSON types. `ranks` adds that array, which grows as the square of the models."""
        data = {**super().to_dict(), "curve": convert_to_records(self.columns)}
        return data | {"ranks": self.ranks.tolist()} if ranks else data


def redraw(
    results: Results | Suite,
    *,
    sizes: Iterable[int] | None = None,
    draws: int = 2000,
    seed: int = 0,
    top: int = 3,
    cluster: bool = False,
    average: str | None = None,
    progress: bool = False,
) -> Redraws:
    """Draw questions with replacement, rank the models again, and count what stays the same.

    Args:
        results: The models' scores, from `load`, `Results` or `Suite`.
        sizes: Numbers of questions to draw; by default from 30 up to all of them.
        draws: How many times to draw at each size.
        seed: The same seed, sizes and results give the same proportions.
        top: How many of the top ranks to follow, besides the first three.
        cluster: Draw whole clusters: as many as hold `size` questions on average.
        average: "questions", or "subjects" to weight every cluster equally. Subjects, like a
            suite's benchmarks, each give their share of a draw, and at least one question.
        progress: Show a progress bar on stderr if the work is long.

    >>> redraw(Results([[1, 0], [1, 0]]), sizes=[30]).curve["first"].tolist()
    [0.5]
    """
    context = AnalysisContext(validation.validate_results(results), cluster, average)
    draws = validation.validate_count("draws", draws, 1, MAX_DRAW_COUNT)
    seed = validation.validate_count("seed", seed, 0, 2**64)
    top = validation.validate_count("top", top, 1, validation.MAX_MODEL_COUNT)
    results, order, evidence = context.results, context.order, context.evidence
    model_count, question_count = results.scores.shape
    run_factor = evidence.runs.compute_covariance_factor(order) if evidence.runs else None
    scores, run_factor = bootstrap.normalize_scores(results.scores[order], run_factor, context.sign)
    strata = context.build_strata(scores)
    sizes = _list_default_sizes(question_count, strata) if sizes is None else _validate_sizes(sizes)
    proportions = [size / question_count for size in sizes]
    unit_counts = [
        sum(stratum.count_sampled_units(proportion) for stratum in strata)
        for proportion in proportions
    ]
    _check_cost(model_count, unit_counts, draws)

    observed_ranks = count_better_models(context.sign * evidence.means[order])
    step_costs = np.diff(unit_counts, prepend=0) + model_count
    with create_progress_bar(progress, "Re-drawing", total=draws * int(step_costs.sum())) as bar:
        ranks, stability = bootstrap.bootstrap_ranks(
            strata,
            proportions,
            draws,
            run_factor,
            observed_ranks,
            top,
            rng=np.random.Generator(np.random.SFC64(seed)),
            report_progress=lambda index, count: bar.update(count * int(step_costs[index])),
        )
    columns = {"size": np.array(sizes)}
    if cluster:
        columns["clusters"] = np.array(unit_counts)
    columns |= stability
    columns["first_if_level"] = compute_tied_leader_probability(np.array(proportions))
    models = tuple(results.models[index] for index in order)
    return Redraws(
        questions=question_count,
        sizes=sizes,
        draws=draws,
        seed=seed,
        top=top,
        cluster=bool(cluster),
        average=context.average,
        runs=run_factor is not None,
        models=models,
        leader=models[0],
        leaders=models[: np.sum(observed_ranks == 0)],
        lower_is_better=results.lower_is_better,
        source=context.source,
        ranks=ranks,
        columns=columns,
    )


def _list_default_sizes(question_count: int, strata: list[bootstrap.Stratum]) -> tuple[int, ...]:
    questions_per_unit = question_count / sum(stratum.scores.shape[1] for stratum in strata)
    min_size = questions_per_unit * len(strata)
    candidates = (*SMALL_SIZES, *SIZES) if question_count <= SMALL_QUESTION_COUNT else SIZES
    # By cluster, two sizes may round to the same number of clusters; the larger is retained.
    size_by_unit_count = {
        round(size / questions_per_unit): size
        for size in (*candidates, question_count)
        if min_size <= size <= question_count
    }
    return tuple(size_by_unit_count.values())


def _validate_sizes(sizes: Iterable[int]) -> tuple[int, ...]:
    if isinstance(sizes, str) or not isinstance(sizes, Iterable):
        raise InputError(f"`sizes` must be a list of whole numbers, not {sizes!r}.")
    requested_sizes = list(islice(sizes, MAX_SIZE_COUNT + 1))
    if not 1 <= len(requested_sizes) <= MAX_SIZE_COUNT:
        raise InputError(f"Give from 1 to {MAX_SIZE_COUNT} `sizes`.")
    valid_sizes = {
        validation.validate_count("sizes", size, 1, MAX_SIZE) for size in requested_sizes
    }
    return tuple(sorted(valid_sizes))


def _check_cost(model_count: int, unit_counts: list[int], draw_count: int) -> None:
    sampling_cost = (model_count + SAMPLING_COST) * unit_counts[-1]
    ranking_cost = RANKING_COST * model_count * len(unit_counts)
    if draw_count * (sampling_cost + ranking_cost) > MAX_ADDITION_COUNT:
        raise InputError(
            f"{draw_count:,} draws of up to {unit_counts[-1]:,} for {model_count:,} models is past "
            "the limit of about 10^12 additions. Ask for fewer `draws` or smaller `sizes`."
        )
    max_size_count = MAX_RANK_CELL_COUNT // model_count**2
    if len(unit_counts) > max_size_count:
        raise InputError(f"With {model_count:,} models, give at most {max_size_count} sizes.")
