"""The three lines on a leaderboard."""

from dataclasses import replace

from analysis.data.results import Results
from analysis.data.suite import Suite, as_suite
from analysis.reports.document import Summary
from analysis.reports.summary.caveats import list_leaderboard_caveats
from analysis.reports.summary.cost import add_ranking_costs
from analysis.reports.summary.differences import describe_size
from analysis.reports.summary.pairs import (
    advise_more_data,
    describe_lead,
    describe_runs,
    describe_significance,
)
from analysis.reports.summary.suites import (
    advise_averaging,
    describe_exclusion,
    list_sensitivity_remarks,
)
from analysis.tables import wording
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.suites import SuiteLeaderboard
from analysis.tables.verbs import compare


def summarize_leaderboard(leaderboard: Leaderboard) -> Summary:
    """Return who could be the best, the leader's gap, and what to do next."""
    summary = add_ranking_costs(_summarize_ranking(leaderboard), leaderboard.cost)
    losses = _describe_cheapest_loss(leaderboard, leaderboard.context.results)
    caveats = list_leaderboard_caveats(leaderboard)
    return replace(summary, actions=[*caveats, *losses, *summary.actions])


def summarize_suite_leaderboard(result: SuiteLeaderboard) -> Summary:
    actions = list_leaderboard_caveats(result)
    if result.overall is None:
        return _summarize_without_average(result, actions)
    summary = add_ranking_costs(_summarize_ranking(result.overall), result.overall.cost)
    if result.suite.source.averaging.excluded_models:
        actions.append(advise_averaging(result.suite))
    actions += _describe_cheapest_loss(result.overall, result.suite)
    has_margin = result.overall.cost and result.overall.cost.margin is not None
    leader = result.overall.cheapest if has_margin else result.overall.columns["model"][0]
    lost_tasks = [
        task
        for task, leaderboard in result.tasks.items()
        if leader in leaderboard.columns["model"] and leader not in leaderboard.could_be_best
    ]
    if leader and lost_tasks:
        name = result.source.get_display_names([leader])[leader]
        tasks = wording.join_names(lost_tasks, 3)
        actions.append(f"Before you choose {name}, check {tasks}, where another model is better.")
    remarks = [*summary.remarks, *list_sensitivity_remarks(result)]
    return replace(summary, actions=[*actions, *summary.actions], remarks=remarks)


def _describe_cheapest_loss(leaderboard: Leaderboard, results: Results | Suite) -> list[str]:
    """Return the chosen model's worst significant loss to the best of the others, if it has one."""
    cheapest = leaderboard.cost and leaderboard.cost.cheapest
    rival = next((model for model in leaderboard.columns["model"] if model != cheapest), None)
    if not (cheapest and rival):
        return []
    context = leaderboard.context
    scores = as_suite(results).map_results(lambda r: r.replace_side(costs=None, cost_name=""))
    comparison = compare(
        scores,
        cheapest,
        rival,
        level=leaderboard.level,
        cluster=context.cluster,
        average=context.requested_average,
    )
    name, rival_name = comparison.display_names
    return [
        f"Choose {name} only if you can accept its loss to {rival_name} {describe_size(loss)}."
        for loss in comparison.locations.differences[:1]
        if loss.relative_advantage < 0
    ]


def _summarize_ranking(leaderboard: Leaderboard) -> Summary:
    context, lead = leaderboard.context, leaderboard.lead
    names = [context.display_names[index] for index in context.order]
    exclusion = describe_exclusion(leaderboard.source)
    if lead is None:
        return _summarize_single_model(leaderboard, names[0], exclusion)
    contender_count = len(leaderboard.could_be_best)
    models = "ranked model" if exclusion else "model"
    if len(names) == 2:
        decision = describe_significance(names[0], names[1], lead.different)
    elif lead.different:
        decision = f"{names[0]} is significantly better than every other {models}"
    elif contender_count == 1:
        decision = f"Only {names[0]} could be the best of the {len(names):,} {models}s"
    else:
        contenders = wording.format_subset(contender_count, len(names), models)
        decision = f"No clear winner: {names[0]} leads, but {contenders} could be the best"
    if context.results.tasks:
        decision += " on average"
    action = f"Choose {names[0]} if these questions resemble your own use."
    if contender_count > 1:
        action = advise_more_data(lead)
    reason = describe_lead(lead, leaderboard.level, is_adjusted=leaderboard.pair_count > 1)
    return Summary(f"{decision}{exclusion}.", reason, [action], [describe_runs(lead)])


def _summarize_single_model(leaderboard: Leaderboard, name: str, exclusion: str) -> Summary:
    values = (leaderboard.columns[key][0] for key in ("score", "low", "high"))
    score, low, high = (wording.format_score(value, leaderboard.bounds) for value in values)
    size = wording.format_count(leaderboard.questions, "question")
    level = wording.format_percent(leaderboard.level)
    return Summary(
        f"{name} scores {score} on {size}{exclusion}.",
        f"The {level} confidence interval for its true score is {low} to {high}.",
        ["To compare it, add another model's results on the same questions."],
    )


def _summarize_without_average(result: SuiteLeaderboard, caveats: list[str]) -> Summary:
    display_names = result.source.get_display_names(result.suite.models)
    winners = [
        f"{display_names[leaderboard.could_be_best[0]]} on {task}"
        for task, leaderboard in result.tasks.items()
        if leaderboard.lead and len(leaderboard.could_be_best) == 1
    ]
    cause = "no model has every benchmark"
    if len(result.suite.lacking) < len(result.suite.models):
        cause = "the benchmarks are on different scales"
    reason = "No single benchmark has a clear winner."
    if winners:
        reason = f"The clear winners are {wording.join_names(winners)}."
    actions = [*caveats, advise_averaging(result.suite)]
    return Summary(f"There is no overall ranking, because {cause}.", reason, actions)
