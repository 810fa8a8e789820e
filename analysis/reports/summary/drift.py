"""The sentences on drift. It is a distance, so none of them calls it better or worse."""

from analysis.reports.document import Summary
from analysis.reports.summary.cost import describe_range, format_range
from analysis.tables import wording
from analysis.tables.comparison import Comparison
from analysis.tables.drift import Drift
from analysis.tables.side_values import IntervalEstimate
from analysis.tables.suites import SuiteComparison

GATE_ADVICE = "To fail a release on drift, add --max-changed-rate or --max-kl."


def format_rate_range(rate: IntervalEstimate) -> str:
    return f"{wording.format_proportion(rate.low)} to {wording.format_proportion(rate.high)}"


def add_drift(summary: Summary, result: Comparison | SuiteComparison) -> Summary:
    """Return the three lines of a comparison. Drift leads, unless the scores have a finding."""
    drifts = {task: pair.drift for task, pair in result.tasks.items() if pair.drift}
    if not drifts:
        return summary
    overall = result.overall
    if overall and overall.drift:
        drift, scope = overall.drift, " on average" if len(drifts) > 1 else ""
    else:
        task = max(drifts, key=lambda task: drifts[task].kl_divergence.value)
        drift, scope = drifts[task], f" on {task}"
    remarks = [summary.reason, *summary.remarks]
    has_finding = result.locations.differences or result.margin is not None
    if overall is None or overall.different or has_finding:
        reason = f"{_describe_changes(drift, scope)}; {_describe_divergence(drift)}."
        actions = [GATE_ADVICE] if result.equivalent else summary.actions
        return Summary(summary.decision, reason, actions, remarks)
    pvalue = wording.format_pvalue_clause(overall.p, overall.level)
    return Summary(
        f"{_describe_changes(drift, scope)}.",
        f"The scores do not differ significantly ({pvalue}), and {_describe_divergence(drift)}.",
        [GATE_ADVICE],
        remarks,
    )


def _describe_changes(drift: Drift, scope: str) -> str:
    rate = wording.format_proportion(drift.changed_rate.value)
    interval = describe_range(format_rate_range(drift.changed_rate), drift.level)
    candidate, baseline = drift.context.display_names
    return f"{candidate} changed {rate} of {baseline}'s answers{scope} ({interval})"


def _describe_divergence(drift: Drift) -> str:
    divergence = wording.format_significant(drift.kl_divergence.value)
    return f"the KL divergence is {divergence} ({format_range(drift.kl_divergence)})"
