"""The three lines of a gate with limits on cost or drift."""

from dataclasses import replace

from analysis.reports.document import Status, Summary
from analysis.reports.summary.cost import describe_range
from analysis.reports.summary.gate import summarize_findings
from analysis.tables import wording
from analysis.tables.comparison import Comparison
from analysis.tables.limits import LimitCheck, LimitFindings, LimitGate
from analysis.tables.suites import SuiteComparison

QUANTITY_NAMES = {
    "cost_ratio": "cost ratio",
    "changed_rate": "rate of changed answers",
    "kl_divergence": "KL divergence",
}
OPTION_NAMES = {
    "cost_ratio": "--max-cost-ratio",
    "changed_rate": "--max-changed-rate",
    "kl_divergence": "--max-kl",
}
RULE = "A limit passes only if the whole confidence interval is within it."


def summarize_limits(findings: LimitFindings, gate: LimitGate) -> Summary:
    """Every part that failed is stated: the scores first, and then the worst limit."""
    comparison = gate.comparison
    assert isinstance(comparison, Comparison | SuiteComparison)
    worst, *others = gate.limits
    has_failed_limit = worst.outcome != "within"
    score_gate = findings.score_gate
    if score_gate is not None and (score_gate.failed or not has_failed_limit):
        summary = summarize_findings(score_gate.findings, gate)
        details = [_describe_check(check, comparison) for check in gate.limits]
        if has_failed_limit:
            option = OPTION_NAMES[worst.quantity]
            action = (
                f"Keep {comparison.display_names[1]}: both the scores and {option} fail the gate."
            )
            remarks = [summary.reason, *summary.actions, *summary.remarks, *details[1:], RULE]
            return Summary(summary.decision, details[0], [action], remarks, Status.FAILED)
        return replace(summary, remarks=[*summary.remarks, *details, RULE])
    remarks = [*(_describe_check(check, comparison) for check in others), RULE]
    reason = _describe_check(worst, comparison)
    if has_failed_limit:
        decision, action = _describe_failure(worst, comparison)
        return Summary(decision, reason, [action], remarks, Status.FAILED)
    candidate, baseline = comparison.display_names
    quantities = list(dict.fromkeys(QUANTITY_NAMES[check.quantity] for check in gate.limits))
    claim = f"its limit on the {quantities[0]}" if len(quantities) == 1 else "all of its limits"
    claim = f"against {baseline}, {candidate} is within {claim}"
    if loss := _describe_score_loss(comparison):
        action = f"This gate ignores scores: before release, check its significant loss{loss}."
        return Summary(
            f"Passed with a warning: {claim}.", reason, [action], remarks, Status.WARNING
        )
    action = "To gate on the scores too, add --fail-if-worse."
    return Summary(f"Passed: {claim}.", reason, [action], remarks, Status.PASSED)


def _describe_failure(
    check: LimitCheck, comparison: Comparison | SuiteComparison
) -> tuple[str, str]:
    candidate, baseline = comparison.display_names
    subject = f"against {baseline}, the {QUANTITY_NAMES[check.quantity]} of {candidate}"
    option = OPTION_NAMES[check.quantity]
    limit = f"above its limit{_describe_scope(check)}"
    action = f"Keep {baseline}, or raise {option} if that is acceptable."
    if check.outcome == "exceeded":
        return f"Failed: {subject} is significantly {limit}.", action
    if check.value <= check.limit:
        action = f"Add questions to narrow the interval, or raise {option}."
    return f"Failed: {subject} could be {limit}.", action


def _describe_check(check: LimitCheck, comparison: Comparison | SuiteComparison) -> str:
    is_rate = check.quantity == "changed_rate"
    format_value = wording.format_proportion if is_rate else wording.format_significant
    limit = wording.format_percent(check.limit) if is_rate else f"{check.limit:g}"
    interval = f"{format_value(check.low)} to {format_value(check.high)}"
    return (
        f"The {QUANTITY_NAMES[check.quantity]}{_describe_scope(check)} is "
        f"{format_value(check.value)} ({describe_range(interval, comparison.level)}), and the "
        f"limit is {limit}."
    )


def _describe_scope(check: LimitCheck) -> str:
    return f" on {check.task}" if check.task else ""


def _describe_score_loss(comparison: Comparison | SuiteComparison) -> str:
    """Return the size and location of the candidate's worst significant loss; empty if none."""
    losses = list(comparison.locations.differences)
    if comparison.overall and comparison.overall.different:
        losses.append(comparison.overall.to_difference(""))
    worst = min(losses, key=lambda loss: loss.relative_advantage, default=None)
    if worst is None or worst.relative_advantage >= 0:
        return ""
    size = wording.format_points(worst.gap, worst.results.bounds)
    return f" of {size} on {worst.name}" if worst.name else f" of {size}"
