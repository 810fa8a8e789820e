"""The three lines of a gate. A significant loss always stands in the first, even if it passed."""

from functools import singledispatch
from typing import cast

from analysis.reports.document import Status, Summary
from analysis.reports.summary.caveats import list_pair_caveats
from analysis.reports.summary.differences import advise_flips, describe_size, name_questions
from analysis.reports.summary.intervals import describe_advantage, describe_interval
from analysis.tables import wording
from analysis.tables.breakdown import Difference
from analysis.tables.comparison import Comparison
from analysis.tables.gate_result import Gate, GateCheck, ScoreFindings
from analysis.tables.limits import LimitGate
from analysis.tables.suites import SuiteComparison

type AnyComparison = Comparison | SuiteComparison

MAX_NAMED_COUNT = 2  # of the failed benchmarks after the worst


def summarize_gate(gate: Gate) -> Summary:
    return summarize_findings(gate.findings, gate)


@singledispatch
def summarize_findings(findings: object, gate: Gate) -> Summary:
    """Return the three lines for what a gate found. Each kind of gate registers its own."""
    raise TypeError(f"There is no summary of {type(findings).__name__}.")


@summarize_findings.register(ScoreFindings)
def _summarize_score_gate(findings: ScoreFindings, gate: Gate) -> Summary:
    comparison = cast(AnyComparison, gate.comparison)
    if regressions := findings.select("regression"):
        status, lines = Status.FAILED, _describe_regression(regressions, findings, comparison)
    elif findings.options.require_no_worse and findings.select("inconclusive"):
        status, lines = Status.FAILED, _describe_missing_proof(gate, findings, comparison)
    elif losses := _list_losses(findings, comparison):
        status, lines = Status.WARNING, _describe_tolerated_loss(losses[0], findings, comparison)
    elif average := next((c for c in findings.checks if c.is_average and c.high < 0), None):
        status, lines = Status.WARNING, _describe_tolerated_average(average, findings, comparison)
    elif findings.select("inconclusive"):
        status, lines = Status.WARNING, _describe_inconclusive_pass(findings, comparison)
    else:
        status, lines = Status.PASSED, _describe_conclusive_pass(gate, findings, comparison)
    decision, reason, action = lines
    caveats = list_pair_caveats(comparison, gate)
    if caveats and status is Status.PASSED:
        status = Status.WARNING
        decision = decision.replace("Passed", "Passed with a warning", 1)
    remarks = [_describe_rule(findings), comparison.where]
    return Summary(decision, reason, [*caveats, action], remarks, status)


def _describe_regression(
    regressions: list[GateCheck], findings: ScoreFindings, comparison: AnyComparison
) -> tuple[str, str, str]:
    candidate, baseline = comparison.display_names
    benchmarks = [check for check in regressions if not check.is_average]
    worst = (benchmarks or regressions)[0]
    scope = _describe_scope(worst, findings)
    claim = f"{scope}, by {wording.format_points(worst.advantage, worst.bounds)}"
    if other_tasks := [check.task for check in benchmarks[1:]]:
        is_short = len(other_tasks) <= MAX_NAMED_COUNT
        others = (
            wording.join_names(other_tasks)
            if is_short
            else f"{len(other_tasks):,} other benchmarks"
        )
        claim += f", and on {others}"
    for loss in _list_losses(findings, comparison)[:1]:
        if loss.name != worst.task and loss.relative_advantage < worst.relative_advantage:
            size = wording.format_points(loss.gap, loss.results.bounds)
            claim += f"; it loses {size} on {loss.name}"
    decision = f"Failed: {candidate} is significantly worse than {baseline}{claim}."
    loss_count = comparison.tasks[worst.task].b_only if benchmarks else comparison.b_only
    action = f"Keep {baseline} until the cause is found."
    if loss_count:
        action = advise_flips(name_questions(loss_count, comparison), scope if benchmarks else "")
    reason = f"It is {_describe_overall(findings, comparison)}."
    if worst.uses_baseline_variance and findings.is_single:
        reason = f"{reason[:-1]}, if its runs vary as {baseline}'s do."
    elif (gain_count := _count_gains(comparison)) and any(c.is_average for c in findings.checks):
        gains = wording.format_count(gain_count, "benchmark")
        reason = f"It is better on {gains}, and {_describe_overall(findings, comparison)}."
    return decision, reason, action


def _describe_missing_proof(
    gate: Gate, findings: ScoreFindings, comparison: AnyComparison
) -> tuple[str, str, str]:
    candidate, baseline = comparison.display_names
    worst, loss = _find_worst_possible_loss(findings)
    decision = (
        f"Failed: {candidate} could be up to {loss} worse than {baseline}"
        f"{_describe_scope(worst, findings)}, and the margin is {_format_margin(worst)}."
    )
    reason = f"It is {_describe_overall(findings, comparison)}."
    if losses := _list_losses(findings, comparison):
        reason = f"It is significantly worse {describe_size(losses[0])}."
    return decision, reason, _advise_proof(gate, worst)


def _advise_proof(gate: Gate, worst: GateCheck) -> str:
    """Return how to pass, and say so if no results of this size could."""
    sample_name = _name_sample(worst)
    limited_checks = [check for check in gate.checks if check.minimum_margin]
    if limited_checks:
        check = max(limited_checks, key=lambda c: (c.minimum_margin or 0) / c.score_range)
        margin = wording.format_points(check.minimum_margin or 0, check.bounds)
        baseline = check.context.display_names[1]
        return f"Add {sample_name}: even a copy of {baseline} needs a margin of {margin} to pass."
    if gate.passing_margin:
        margin_option = f"--margin {gate.passing_margin:g}"
        return f"Add {sample_name} to rule that out, or tolerate it with {margin_option}."
    return f"Add {sample_name} to rule that out."


def _describe_tolerated_loss(
    loss: Difference, findings: ScoreFindings, comparison: AnyComparison
) -> tuple[str, str, str]:
    candidate, baseline = comparison.display_names
    check = findings.benchmarks.get(loss.task)
    if loss.is_cluster:
        cause = "The gate tests only whole benchmarks"
    elif check is None:
        cause = "That benchmark is not blocking"
    else:
        cause = _explain_tolerance(check)
    is_whole = findings.is_single and not loss.is_cluster
    size = f", by {wording.format_points(loss.gap, loss.results.bounds)}"
    decision = (
        f"Passed with a warning: {candidate} is significantly worse than {baseline}"
        f"{size if is_whole else f' {describe_size(loss)}'}."
    )
    questions = name_questions(loss.loss_count, comparison)
    scope = "" if is_whole else " there"
    action = f"Before release, review {questions} that it lost{scope}: add --flips flips.csv."
    return decision, f"{cause}; {candidate} is {_describe_overall(findings, comparison)}.", action


def _describe_tolerated_average(
    average: GateCheck, findings: ScoreFindings, comparison: AnyComparison
) -> tuple[str, str, str]:
    candidate, baseline = comparison.display_names
    size = wording.format_points(average.advantage, average.bounds)
    decision = (
        f"Passed with a warning: {candidate} is significantly worse than {baseline} on average, "
        f"by {size}."
    )
    reason = f"{_explain_tolerance(average)}; it is {_describe_overall(findings, comparison)}."
    return (
        decision,
        reason,
        "Before release, review the questions that it lost: add --flips flips.csv.",
    )


def _explain_tolerance(check: GateCheck) -> str:
    """Return why a significant loss did not fail the gate."""
    if check.outcome == "ruled_out":
        return f"That is within the margin of {_format_margin(check)}"
    if check.margin:
        return f"The true loss may be within the margin of {_format_margin(check)}"
    return "That is too weak for the gate's test"


def _describe_inconclusive_pass(
    findings: ScoreFindings, comparison: AnyComparison
) -> tuple[str, str, str]:
    candidate, baseline = comparison.display_names
    worst, loss = _find_worst_possible_loss(findings)
    decision = (
        f"Passed, but inconclusive: {candidate} is not significantly worse than {baseline}, yet "
        f"could be up to {loss} worse{_describe_scope(worst, findings)}."
    )
    action = f"Release it if such a loss is acceptable; otherwise add {_name_sample(worst)}."
    return decision, f"It is {_describe_overall(findings, comparison)}.", action


def _describe_conclusive_pass(
    gate: Gate, findings: ScoreFindings, comparison: AnyComparison
) -> tuple[str, str, str]:
    candidate, baseline = comparison.display_names
    margins = set(map(_format_margin, findings.benchmarks.values()))
    claim = f"{candidate} is no worse than {baseline}"
    if not findings.is_single:
        claim += " on any benchmark" if findings.is_all_blocking else " on any blocking benchmark"
    if any(check.margin for check in findings.benchmarks.values()):
        claim += (
            f", within the margin of {margins.pop()}" if len(margins) == 1 else ", within margins"
        )
    reason = f"It is {_describe_overall(findings, comparison)}."
    return f"Passed: {claim}.", reason, _advise_release(gate, comparison)


def _advise_release(gate: Gate, comparison: AnyComparison) -> str:
    """A gate on scores judges neither drift nor cost, so those with no limit are stated."""
    limited = {check.quantity for check in gate.limits} if isinstance(gate, LimitGate) else set()
    overall = comparison.overall
    if overall and overall.drift and limited <= {"cost_ratio"}:
        rate = wording.format_proportion(overall.drift.changed_rate.value)
        return f"It changed {rate} of the answers, which only --max-changed-rate judges."
    if overall and overall.cost and overall.cost.ratio and "cost_ratio" not in limited:
        ratio = wording.format_significant(overall.cost.ratio.value)
        return f"It costs {ratio} times as much, which only --max-cost-ratio judges."
    return "Nothing in these scores stands against releasing it."


def _list_losses(findings: ScoreFindings, comparison: AnyComparison) -> list[Difference]:
    """Return every significant loss of the candidate, whatever the margin, the worst first."""
    losses = {d.name: d for d in comparison.locations.differences if d.relative_advantage < 0}
    flagged_tasks = {check.task for check in findings.select("regression", blocking=False)}
    for task, pair in comparison.tasks.items():
        if task in flagged_tasks or (findings.is_single and pair.different and pair.advantage < 0):
            losses[task] = pair.to_difference(task)
    return sorted(losses.values(), key=lambda loss: loss.relative_advantage)


def _count_gains(comparison: AnyComparison) -> int:
    return sum(d.relative_advantage > 0 for d in comparison.locations.benchmarks or ())


def _describe_overall(findings: ScoreFindings, comparison: AnyComparison) -> str:
    """Return the candidate's position over all the questions, to follow "it is"."""
    checks = (check for check in findings.checks if check.is_average or findings.is_single)
    if (check := next(checks, None)) is None:
        gains = wording.format_subset(_count_gains(comparison), len(comparison.tasks), "benchmark")
        return f"significantly better on {gains}, which have no average"
    scope = "on average" if findings.is_all_blocking else "on the blocking average"
    if findings.is_single:
        scope = f"on {wording.format_count(comparison.questions, 'question')}"
    interval = describe_interval((check.low, check.high), check.bounds, comparison.level)
    return f"{describe_advantage(check.advantage, check.bounds)} {scope} ({interval})"


def _find_worst_possible_loss(findings: ScoreFindings) -> tuple[GateCheck, str]:
    undecided = findings.select("inconclusive")
    worst = min(undecided, key=lambda check: check.low / check.score_range)
    return worst, wording.format_points(worst.low, worst.bounds)


def _describe_scope(check: GateCheck, findings: ScoreFindings) -> str:
    if findings.is_single:
        return ""
    return " on average" if check.is_average else f" on {check.task}"


def _name_sample(check: GateCheck) -> str:
    return "questions or runs" if check.context.results.runs else check.context.sample_name


def _format_margin(check: GateCheck) -> str:
    return wording.format_points(check.margin, check.bounds)


def _describe_rule(findings: ScoreFindings) -> str:
    """Return what makes this gate fail, and the regression that it would catch."""
    margins = {_format_margin(f) for f in findings.benchmarks.values()}
    loss = "a loss"
    if any(check.margin for check in findings.benchmarks.values()):
        loss += f" of more than {margins.pop() if len(margins) == 1 else 'the margin'}"
    if findings.options.require_no_worse:
        return f"The gate fails unless {loss} is ruled out."
    rule = f"The gate fails if {loss} is significant."
    check = findings.checks[0]
    if not findings.is_single or check.detectable_regression is None:
        return rule
    size = wording.format_points(check.detectable_regression, check.bounds)
    power = wording.format_percent(findings.options.power)
    return f"{rule} It catches a loss of about {size} {power} of the time."
