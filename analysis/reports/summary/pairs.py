"""The three lines on two models: which is better, by how much, and what to do next."""

from dataclasses import replace

from analysis.reports.document import Summary
from analysis.reports.summary.caveats import list_pair_caveats
from analysis.reports.summary.cost import add_cost_ratio
from analysis.reports.summary.differences import advise_flips, describe_size, name_questions
from analysis.reports.summary.drift import add_drift
from analysis.reports.summary.intervals import describe_interval
from analysis.reports.summary.suites import advise_averaging, list_sensitivity_remarks
from analysis.tables import wording
from analysis.tables.breakdown import Difference
from analysis.tables.comparison import Comparison
from analysis.tables.suites import SuiteComparison
from analysis.tables.verdict import PairwiseResult

NO_DIFFERENCE = "No significant difference"


def summarize_comparison(result: Comparison | SuiteComparison) -> Summary:
    pair = result.overall.pairwise if result.overall else None
    losses = _find_worst_losses(result)
    remarks = [result.where, *list_sensitivity_remarks(result)]
    if pair:
        reason = describe_lead(pair, result.level)
        remarks.append(describe_runs(pair))
    else:
        reason = _describe_benchmark_counts(result)
    actions = _list_actions(result, pair, losses)
    summary = Summary(_describe_decision(result, pair, losses), reason, actions, remarks)
    summary = add_cost_ratio(add_drift(summary, result), result)
    return replace(summary, actions=[*list_pair_caveats(result), *summary.actions])


def describe_significance(leader: str, trailer: str, is_significant: bool) -> str:
    """Return the opening of every verdict on a pair."""
    if is_significant:
        return f"{leader} is significantly better than {trailer}"
    return f"{NO_DIFFERENCE} between {leader} and {trailer}"


def describe_lead(pair: PairwiseResult, level: float, is_adjusted: bool = False) -> str:
    """Return the gap, the two scores, the confidence interval and the p-value."""
    context, results = pair.context, pair.context.results
    leader_index, trailer_index = pair.ranked_indices
    leader_score, trailer_score = (
        wording.format_score(context.evidence.means[index], results.bounds)
        for index in (leader_index, trailer_index)
    )
    scope = f"on {wording.format_count(len(results.questions), 'question')}"
    if results.tasks:
        scope = "on average"
    tied_names = [context.display_names[index] for index in pair.ranked_indices]
    lead = f"{wording.join_names(tied_names)} both score {leader_score} {scope}"
    if pair.gap:
        leader = context.display_names[leader_index]
        if len(results.models) > 2:
            leader += f" leads {context.display_names[trailer_index]}"
        else:
            leader += " leads"
        gap = wording.format_points(pair.gap, results.bounds)
        lead = f"{leader} by {gap} {scope}, {leader_score} to {trailer_score}"
    details = [
        describe_interval(pair.lead_interval, results.bounds, level),
        f"{'adjusted ' if is_adjusted else ''}{wording.format_pvalue_clause(pair.p, level)}",
    ]
    if results.lower_is_better:
        details.insert(0, "lower is better")
    return f"{lead} ({'; '.join(details)})."


def advise_more_data(pair: PairwiseResult) -> str:
    """Return what would tell apart two models whose gap is not significant."""
    if pair.runs:
        alternative = "questions" if pair.runs.more_helps == "runs" else "runs"
        return f"To tell them apart, add {pair.runs.more_helps}; more {alternative} help less."
    sample_name = pair.context.sample_name
    if pair.detectable_gap is None:
        return f"Add {sample_name}: so few cannot reliably detect a gap of any size."
    gap = wording.format_points(pair.detectable_gap, pair.context.results.bounds)
    power = wording.format_percent(pair.power)
    return f"Add {sample_name} to decide: these detect a gap of {gap} {power} of the time."


def describe_runs(pair: PairwiseResult) -> str:
    """Return how many runs the leader wins; empty for one run of each model."""
    if not (runs := pair.runs):
        return ""
    leader_index = pair.ranked_indices[0]
    counts = [runs.a_won, runs.b_won]
    win_count, loss_count = counts if leader_index == pair.model_indices[0] else counts[::-1]
    unit = "runs" if runs.paired else "match-ups between their runs"
    leader = pair.context.display_names[leader_index]
    return f"{leader} wins {win_count:,} and loses {loss_count:,} of the {runs.match_ups:,} {unit}."


def _find_worst_losses(result: Comparison | SuiteComparison) -> list[Difference]:
    """Return a's worst significant loss on a benchmark or cluster, and then b's, if any."""
    differences = result.locations.differences
    a_losses = [d for d in differences if d.relative_advantage < 0]
    b_losses = [d for d in differences if d.relative_advantage > 0]
    return [*a_losses[:1], *b_losses[-1:]]


def _get_loser_index(loss: Difference) -> int:
    return 0 if loss.relative_advantage < 0 else 1


def _describe_decision(
    result: Comparison | SuiteComparison, pair: PairwiseResult | None, losses: list[Difference]
) -> str:
    names = result.display_names
    exception = ""
    if losses:
        loser = names[_get_loser_index(losses[0])]
        exception = f"{loser} is significantly worse {describe_size(losses[0])}"
    if result.equivalent:
        claim = f"{wording.join_names(names)} are equivalent within {_format_margin(result)}"
        return f"{claim} overall, but {exception}." if exception else f"{claim}."
    if pair is None:
        claim = exception or f"{NO_DIFFERENCE} between {wording.join_names(names)} on any benchmark"
    elif pair.different:
        claim = _describe_win(names, pair.ranked_indices, losses)
    else:
        claim = describe_significance(names[0], names[1], is_significant=False)
        claim += f" overall, but {exception}" if exception else ""
    if result.margin is None:
        return f"{claim}."
    claim = claim.replace(NO_DIFFERENCE, NO_DIFFERENCE.lower(), claim.startswith(NO_DIFFERENCE))
    return f"Equivalence within {_format_margin(result)} is unproven: {claim}."


def _describe_win(names: list[str], indices: tuple[int, int], losses: list[Difference]) -> str:
    """Return who is better overall, with the candidate's worst loss and with the winner's."""
    winner_index, loser_index = indices
    claim = describe_significance(names[winner_index], names[loser_index], is_significant=True)
    loss_by_index = {_get_loser_index(loss): loss for loss in losses}
    winner_loss = loss_by_index.get(winner_index)
    if loser_index == 0 and loser_index in loss_by_index:
        claim += f" overall, most {describe_size(loss_by_index[loser_index])}"
        return f"{claim}, but loses on {winner_loss.name}" if winner_loss else claim
    return f"{claim} overall, but worse {describe_size(winner_loss)}" if winner_loss else claim


def _format_margin(result: Comparison | SuiteComparison) -> str:
    return wording.format_points(result.margin or 0, next(iter(result.tasks.values())).bounds)


def _describe_benchmark_counts(result: Comparison | SuiteComparison) -> str:
    advantages = [difference.relative_advantage for difference in result.locations.benchmarks or ()]
    better_count = sum(advantage > 0 for advantage in advantages)
    worse_count = len(advantages) - better_count
    return (
        f"Of {wording.format_count(len(result.tasks), 'benchmark')}, {result.display_names[0]} is "
        f"significantly better on {better_count:,} and worse on {worse_count:,}; "
        "there is no average."
    )


def _list_actions(
    result: Comparison | SuiteComparison, pair: PairwiseResult | None, losses: list[Difference]
) -> list[str]:
    names = result.display_names
    actions = [] if pair else [advise_averaging(result.suite)]
    if pair and pair.different:  # only the winner's own loss could change the choice
        losses = [loss for loss in losses if _get_loser_index(loss) == pair.ranked_indices[0]]
    if losses:
        loser_index = _get_loser_index(losses[0])
        loss_count = (losses[0].loss_count, losses[0].win_count)[loser_index]
        return [
            advise_flips(
                name_questions(loss_count, result), f" on {losses[0].name}", names[loser_index]
            ),
            *actions,
        ]
    if result.equivalent:
        return ["Choose between them on other grounds, such as cost or speed."]
    if pair is None or result.overall is None:
        return actions
    if not pair.different:
        return [advise_more_data(pair)]
    leader_index = pair.ranked_indices[0]
    loss_count = (result.overall.b_only, result.overall.a_only)[leader_index]
    choice = f"Choose {names[leader_index]} if these questions resemble your own use."
    return (
        [choice, advise_flips(name_questions(loss_count, result), subject=names[leader_index])]
        if loss_count
        else [choice]
    )
