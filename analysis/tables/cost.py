"""Cost beside the score: of each model for `rank`, and as a ratio for `compare`."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results, Runs
from analysis.errors import InputError
from analysis.stats import cost as rules
from analysis.stats.arrays import FIRST, SECOND, ZERO_MODEL
from analysis.stats.evidence import PairedEstimates
from analysis.stats.unbounded import compute_unbounded_interval
from analysis.tables.context import AnalysisContext
from analysis.tables.side_values import (
    IntervalEstimate,
    SideValues,
    covers_every_benchmark,
    estimate_side_values,
    flatten_estimate,
    wrap_single_run,
)

# With more of its costs missing, a model's mean is reported, and is not ranked against others.
MAX_MISSING_PROPORTION = 0.05
MULTIPLE_SAMPLE_METRIC = re.compile(r"pass[@^](?!1\b)\d")


@dataclass(frozen=True)
class ModelCost:
    """One model's cost, from the questions that have one.

    Attributes:
        cost: The mean cost of one answer; None if a benchmark has no cost for this model.
        cost_per_solved: That cost over the mean score; None if the model solved no question, or if
            the score is not a proportion of questions solved.
        missing_count: The number of questions that lack a cost, in any run or sample.
        is_comparable: Whether it has the costs to be ranked against other models.
    """

    cost: IntervalEstimate | None
    cost_per_solved: IntervalEstimate | None
    missing_count: int
    is_comparable: bool


@dataclass(frozen=True, eq=False)
class CostRanking:
    """The costs in a result of `rank`.

    Attributes:
        name: `dollars`, `tokens`, `seconds` or a column.
        margin: The largest shortfall from the best score that does not matter, if one was given.
    """

    name: str
    level: float
    margin: float | None
    context: AnalysisContext = field(repr=False)

    @classmethod
    def from_context(
        cls, context: AnalysisContext, level: float, margin: float | None = None
    ) -> CostRanking | None:
        """Return None if the results have no costs."""
        side = context.results.side
        return None if side.costs is None else cls(side.cost_name, level, margin, context)

    @cached_property
    def model_costs(self) -> list[ModelCost]:
        """One for each model, by row index."""
        return _estimate_model_costs(self.context, self.level)

    @property
    def has_any_cost(self) -> bool:
        return any(model_cost.cost for model_cost in self.model_costs)

    @cached_property
    def comparable_indices(self) -> list[int]:
        """The row indices of the comparable models, cheapest first; then best first."""
        means = {
            int(index): model_cost.cost.value
            for index in self.context.order
            if (model_cost := self.model_costs[index]).cost and model_cost.is_comparable
        }
        return sorted(means, key=means.__getitem__)

    @cached_property
    def frontier_indices(self) -> list[int]:
        """The row indices of the models on the Pareto frontier, cheapest first."""
        indices = np.array(self.comparable_indices, int)
        merits = self.context.sign * self.context.evidence.means[indices]
        costs = np.array([cost.value for i in indices if (cost := self.model_costs[i].cost)])
        return indices[rules.find_pareto_frontier(merits, costs)].tolist()

    @cached_property
    def cheapest_index(self) -> int | None:
        if self.margin is None:
            return None
        context = self.context
        return rules.find_first_within_margin(
            context.evidence, context.sign, self.comparable_indices, self.margin, self.level
        )

    @property
    def cheapest(self) -> str | None:
        """The cheapest model that is non-inferior to the best within `margin`, if there is one."""
        index = self.cheapest_index
        return None if index is None else self.context.results.models[index]

    def find_cheaper_contender(self) -> int | None:
        """Return the cheapest model whose observed score is within `margin`, if not `cheapest`."""
        merits = self.context.sign * self.context.evidence.means
        near_mask = merits.max() - merits < (self.margin or 0)
        index = next((index for index in self.comparable_indices if near_mask[index]), None)
        return None if index == self.cheapest_index else index

    def compute_shortfall_bound(self, model_index: int) -> float:
        """Return the most by which a model may be behind the best. Any larger margin admits it."""
        context = self.context
        return rules.compute_shortfall_bound(
            context.evidence, context.sign, model_index, self.level
        )

    @cached_property
    def columns(self) -> dict[str, NDArray]:
        """The columns that a leaderboard's table gains, best model first."""
        order = self.context.order
        model_costs = [self.model_costs[index] for index in order]
        frontier, comparable = set(self.frontier_indices), set(self.comparable_indices)
        columns: dict[str, list[Any]] = defaultdict(list)
        for index, model_cost in zip(order, model_costs, strict=True):
            record = {
                **flatten_estimate("cost", model_cost.cost),
                **flatten_estimate("cost_per_solved", model_cost.cost_per_solved),
                "missing_cost_count": model_cost.missing_count,
                "pareto_optimal": index in frontier if index in comparable else None,
            }
            for name, value in record.items():
                columns[name].append(value)
        return {name: np.array(values) for name, values in columns.items()}

    def to_dict(self) -> dict[str, Any]:
        """The keys that a leaderboard's JSON gains."""
        if self.margin is None:
            return {"cost_name": self.name}
        return {"cost_name": self.name, "margin": self.margin, "cheapest": self.cheapest}


@dataclass(frozen=True, eq=False)
class CostComparison:
    """The costs in a result of `compare`, from the questions on which both models have one.

    Attributes:
        name: `dollars`, `tokens`, `seconds` or a column.
    """

    name: str
    level: float
    context: AnalysisContext = field(repr=False)

    @classmethod
    def from_context(cls, context: AnalysisContext, level: float) -> CostComparison | None:
        """Return None if the results have no costs."""
        side = context.results.side
        if side.costs is None:
            return None
        comparison = cls(side.cost_name, level, context)
        if not covers_every_benchmark(context, comparison._question_mask):
            location = f" of {task}" if (task := context.results.source.task) else ""
            counts = " and ".join(
                f"{count:,} for {model}"
                for model, count in zip(context.results.models, _count_costs(context), strict=True)
            )
            raise InputError(
                f"No question{location} has a cost for both models. The number with "
                f"{side.cost_name!r} is {counts}.",
                "no_costs",
            )
        return comparison

    @cached_property
    def costs(self) -> tuple[float, float]:
        """The mean cost of one answer by a, and by b."""
        means = estimate_side_values(self.context, self._rows, self._question_mask).means
        return float(means[0]), float(means[1])

    @property
    def missing_count(self) -> int:
        """The number of questions on which either model lacks a cost for any answer."""
        return int(_find_missing_costs(self.context.results).any(axis=0).sum())

    @cached_property
    def ratio(self) -> IntervalEstimate | None:
        """The mean cost of a over that of b; None if b costs nothing."""
        return self.estimate_ratio(self.level) if self.costs[1] else None

    def estimate_ratio(self, level: float) -> IntervalEstimate:
        """Return `ratio` at another confidence level. The mean cost of b must be above 0."""
        ratio = np.array(self.costs[0] / self.costs[1])
        if not ratio:
            return IntervalEstimate(0.0, 0.0, 0.0)
        interval = rules.compute_ratio_interval(ratio, self._terms, FIRST, SECOND, level)
        return IntervalEstimate(float(ratio), *map(float, interval))

    def to_dict(self) -> dict[str, Any]:
        """The keys that a comparison's JSON gains."""
        return {
            "cost_name": self.name,
            "cost_a": self.costs[0],
            "cost_b": self.costs[1],
            **flatten_estimate("cost_ratio", self.ratio),
            "missing_cost_count": self.missing_count,
        }

    @cached_property
    def _rows(self) -> list[SideValues]:
        return [_get_costs(self.context.results, index) for index in range(2)]

    @cached_property
    def _question_mask(self) -> NDArray:
        return ~np.isnan(np.stack([row.values for row in self._rows])).any(axis=0)

    @cached_property
    def _terms(self) -> PairedEstimates:
        rows = [row.divide(mean) for row, mean in zip(self._rows, self.costs, strict=True)]
        return estimate_side_values(self.context, rows, self._question_mask)


def _estimate_model_costs(context: AnalysisContext, level: float) -> list[ModelCost]:
    """Models whose costs are of the same questions are estimated together."""
    results = context.results
    assert results.side.costs is not None
    present_mask = ~np.isnan(results.side.costs)
    groups = defaultdict(list)
    for index, question_mask in enumerate(present_mask):
        if covers_every_benchmark(context, question_mask):
            groups[question_mask.tobytes()].append(index)

    costs: dict[int, IntervalEstimate] = {}
    solved_costs: dict[int, IntervalEstimate] = {}
    for indices in groups.values():
        question_mask = present_mask[indices[0]]
        rows = [_get_costs(results, index) for index in indices]
        estimates = estimate_side_values(context, rows, question_mask)
        interval = compute_unbounded_interval(estimates.estimate, estimates.runs, level)
        costs |= zip(indices, _list_estimates(estimates.means, *interval), strict=True)
        if _counts_solved_questions(results):
            solved_costs |= _estimate_solved_costs(
                context, indices, estimates, question_mask, level
            )

    missing_mask = _find_missing_costs(results)
    missing_proportions = missing_mask @ context.evidence.estimate.question_weights
    return [
        ModelCost(
            cost=costs.get(index),
            cost_per_solved=solved_costs.get(index),
            missing_count=int(missing_mask[index].sum()),
            is_comparable=index in costs and round(proportion, 12) <= MAX_MISSING_PROPORTION,
        )
        for index, proportion in enumerate(missing_proportions.tolist())
    ]


def _estimate_solved_costs(
    context: AnalysisContext,
    indices: list[int],
    cost_estimates: PairedEstimates,
    question_mask: NDArray,
    level: float,
) -> dict[int, IntervalEstimate]:
    """Return the cost per solved question of those of the models `indices` that solved any."""
    results = context.results
    mean_scores = (
        results.scores[indices][:, question_mask] @ cost_estimates.estimate.question_weights
    )
    solved_costs, ratios, terms = {}, {}, []
    for index, cost, score in zip(indices, cost_estimates.means, mean_scores, strict=True):
        if score and not cost:
            solved_costs[index] = IntervalEstimate(0.0, 0.0, 0.0)
        elif score:
            ratios[index] = cost / score
            relative_scores = _get_scores(results, index).divide(score)
            terms.append(_get_costs(results, index).divide(cost).subtract(relative_scores))
    if not ratios:
        return solved_costs
    values = np.array(list(ratios.values()))
    term_estimates = estimate_side_values(context, terms, question_mask)
    rows = np.arange(len(values))
    interval = rules.compute_ratio_interval(values, term_estimates, rows, ZERO_MODEL, level)
    return solved_costs | dict(zip(ratios, _list_estimates(values, *interval), strict=True))


def _counts_solved_questions(results: Results) -> bool:
    """Whether a mean score is the proportion of questions that one answer solves."""
    is_proportion = results.bounds == (0, 1) and not results.lower_is_better
    needs_several_answers = MULTIPLE_SAMPLE_METRIC.search(results.source.metric)
    return is_proportion and not needs_several_answers and results.side.labels is None


def _list_estimates(*arrays: NDArray) -> list[IntervalEstimate]:
    return [IntervalEstimate(*values) for values in np.transpose(arrays).tolist()]


def _get_scores(results: Results, model_index: int) -> SideValues:
    scores = results.scores[model_index]
    return (
        SideValues(scores, results.runs[model_index]) if results.runs else wrap_single_run(scores)
    )


def _get_costs(results: Results, model_index: int) -> SideValues:
    assert results.side.costs is not None
    costs = results.side.costs[model_index]
    if not results.runs:
        return wrap_single_run(costs)
    if not results.side.run_costs:
        raise InputError("These results have several runs, so `side` needs `run_costs`.")
    return SideValues(
        costs, Runs(results.runs[model_index].names, results.side.run_costs[model_index])
    )


def _find_missing_costs(results: Results) -> NDArray:
    """Return, with shape (models, questions), where any answer to a question lacks a cost."""
    masks = []
    for index in range(len(results.models)):
        costs, scores = _get_costs(results, index), _get_scores(results, index)
        run_mask = np.isnan(costs.runs.scores) & ~np.isnan(scores.runs.scores)
        masks.append(np.isnan(costs.values) | run_mask.any(axis=0))
    missing_counts = results.side.missing_cost_counts
    return np.array(masks) | (missing_counts is not None and missing_counts > 0)


def _count_costs(context: AnalysisContext) -> list[int]:
    assert context.results.side.costs is not None
    return (~np.isnan(context.results.side.costs)).sum(axis=1).tolist()
