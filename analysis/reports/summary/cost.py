"""The sentences on cost."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from analysis.reports.document import Summary
from analysis.reports.summary.suites import describe_exclusion
from analysis.stats.gate import round_margin_up
from analysis.tables import wording
from analysis.tables.base import AnalysisResult
from analysis.tables.comparison import Comparison
from analysis.tables.cost import MAX_MISSING_PROPORTION, CostComparison, CostRanking
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.side_values import IntervalEstimate
from analysis.tables.suites import SuiteComparison, SuiteLeaderboard
from analysis.tables.wording import format_significant

COST_UNITS = ("dollars", "tokens", "seconds")  # any other name is that of a column
MAX_NAME_COUNT = 6


def format_range(estimate: IntervalEstimate) -> str:
    return f"{format_significant(estimate.low)} to {format_significant(estimate.high)}"


def describe_range(text: str, level: float) -> str:
    return f"{wording.format_percent(level)} confidence interval: {text}"


def add_ranking_costs(summary: Summary, ranking: CostRanking | None) -> Summary:
    """Return the three lines of a ranking. With a margin, the cheapest model is the decision."""
    if ranking is None or len(ranking.model_costs) < 2:
        return summary
    if ranking.margin is None:
        action = "To name the cheapest model within a margin of the best, add --margin."
        return replace(summary, actions=[action], remarks=[*summary.actions, *summary.remarks])
    if ranking.cheapest_index is None:
        decision, reason, action = _describe_no_choice(ranking)
    else:
        decision, reason, action = _describe_choice(ranking, ranking.cheapest_index)
    remarks = [f"{summary.decision} {summary.reason}", *summary.remarks]
    return Summary(decision, reason, [action], remarks)


def _describe_choice(ranking: CostRanking, index: int) -> tuple[str, str, str]:
    context = ranking.context
    name, bounds = context.display_names[index], context.results.bounds
    decision = (
        f"{name} is the cheapest {_name_candidates(ranking)} confirmed {_describe_claim(ranking)}."
    )
    score = wording.format_score(context.evidence.means[index], bounds)
    position = "the best"
    if shortfall := ranking.compute_shortfall_bound(index):
        position = f"at most {wording.format_points(shortfall, bounds)} behind"
    reason = f"It scores {score}, {position}, and costs {_format_cost(ranking, index)} per question"
    leader_index = int(context.order[0])
    if leader_index != index and leader_index in ranking.comparable_indices:
        leader = context.display_names[leader_index]
        reason += f"; {leader}, the leader, costs {_format_cost(ranking, leader_index)}"
    action = f"Choose {name} if these questions resemble your own use."
    if (rival_index := ranking.find_cheaper_contender()) is not None:
        rival = context.display_names[rival_index]
        action = f"Choose {name}, or add questions: {rival} is cheaper, and may be within it too."
    cost = ranking.model_costs[index].cost
    if cost and not cost.value:
        action = f"Check that {name} is free: some tools log 0 for an unknown price."
    return decision, f"{reason}.", action


def _describe_no_choice(ranking: CostRanking) -> tuple[str, str, str]:
    context = ranking.context
    decision = f"No {_name_candidates(ranking)} can be confirmed {_describe_claim(ranking)}."
    best_index = next((int(i) for i in context.order if i in ranking.comparable_indices), None)
    if best_index is None:
        return (
            decision,
            "Too many costs are missing for every model.",
            "Record a cost for every question.",
        )
    shortfall = ranking.compute_shortfall_bound(best_index)
    reason = (
        f"{context.display_names[best_index]} has the best score, and could still be up to "
        f"{wording.format_points(shortfall, context.results.bounds)} behind the truly best model."
    )
    scale_min, scale_max = context.results.bounds
    margin = round_margin_up(shortfall, scale_max - scale_min)
    return decision, reason, f"Add questions, or accept a larger loss with --margin {margin:g}."


def _name_candidates(ranking: CostRanking) -> str:
    is_complete = len(ranking.comparable_indices) == len(ranking.model_costs)
    return "model" if is_complete else "model with complete results"


def _describe_claim(ranking: CostRanking) -> str:
    margin = wording.format_points(ranking.margin or 0, ranking.context.results.bounds)
    best = "the best average" if ranking.context.results.tasks else "the best"
    if exclusion := describe_exclusion(ranking.context.results.source):
        return f"within {margin} of {best} ranked{exclusion}"
    return f"within {margin} of {best}, at {wording.format_percent(ranking.level)} confidence"


def _format_cost(ranking: CostRanking, index: int) -> str:
    cost = ranking.model_costs[index].cost
    assert cost is not None
    unit = f" {ranking.name}" if ranking.name in COST_UNITS else ""
    return f"{format_significant(cost.value)}{unit}"


def add_cost_ratio(summary: Summary, result: Comparison | SuiteComparison) -> Summary:
    """Return the three lines of a comparison, with any cost ratio as the third."""
    if not (result.overall and result.overall.cost):
        return summary
    return replace(summary, actions=[_describe_cost_ratio(result.overall.cost), *summary.actions])


def _describe_cost_ratio(cost: CostComparison) -> str:
    candidate, baseline = cost.context.display_names
    if cost.ratio is None:
        return f"There is no cost ratio, because every cost of {baseline} is 0."
    interval = describe_range(format_range(cost.ratio), cost.level)
    ratio = format_significant(cost.ratio.value)
    return f"Weigh the cost too: {candidate} costs {ratio} times as much ({interval})."


def list_cost_adjustments(result: AnalysisResult) -> Iterator[str]:
    """Yield which costs are missing or 0, for the average or else for each benchmark."""
    if not isinstance(result, Leaderboard | Comparison | SuiteLeaderboard | SuiteComparison):
        return
    parts: Iterable[Leaderboard | Comparison] = (
        [result.overall] if result.overall else result.tasks.values()  # type: ignore[union-attr]
    )
    for part in parts:
        if isinstance(part.cost, CostRanking):
            yield from _list_ranking_adjustments(part.cost)
        elif part.cost:
            yield from _list_comparison_adjustments(part.cost)


def _list_ranking_adjustments(ranking: CostRanking) -> Iterator[str]:
    """Yield which costs are missing, and what follows from that."""
    context = ranking.context
    partial, incomparable, free = [], [], []
    for index in context.order:
        model_cost, name = ranking.model_costs[index], context.display_names[index]
        if model_cost.missing_count:
            partial.append(f"{name} ({model_cost.missing_count:,})")
        if not model_cost.is_comparable:
            incomparable.append(name)
        if model_cost.cost and not model_cost.cost.value:
            free.append(name)
    location = _locate(context.results.source.task, bool(context.results.tasks))
    if partial:
        yield f"Costs{location} leave out the questions that have none: {_join_names(partial)}."
    if incomparable:
        yield (
            f"With over {wording.format_percent(MAX_MISSING_PROPORTION)} of costs missing{location}"
            f", {_join_names(incomparable)} cannot be the cheapest or on the Pareto frontier."
        )
    if free:
        yield f"Every cost of {_join_names(free)}{location} is 0; check that none is unknown."


def _list_comparison_adjustments(cost: CostComparison) -> Iterator[str]:
    results = cost.context.results
    if cost.missing_count:
        questions = wording.format_count(cost.missing_count, "question")
        location = _locate(results.source.task, bool(results.tasks))
        yield f"A cost is missing for {questions}{location}; the ratio uses only recorded costs."


def _locate(task: str, is_average: bool) -> str:
    return f" on {task}" if task and not is_average else ""


def _join_names(names: list[str]) -> str:
    return wording.join_names(names, MAX_NAME_COUNT)
