"""Findings that change how a verdict should be read, and so take its third line."""

from analysis.reports.summary.differences import describe_size
from analysis.reports.summary.failures import describe_leaderboard_failures, describe_pair_failures
from analysis.reports.summary.labels import list_label_caveats
from analysis.tables import wording
from analysis.tables.breakdown import Breakdown
from analysis.tables.comparison import Comparison
from analysis.tables.gate_result import Gate
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.retries import RetryReading
from analysis.tables.suites import SuiteComparison, SuiteLeaderboard


def list_pair_caveats(result: Comparison | SuiteComparison, gate: Gate | None = None) -> list[str]:
    """Return the caveats of a comparison or of its gate, the most urgent first."""
    failures = describe_pair_failures(result.failure_impact, result.source)
    retries = result.retries if gate is None else gate.retries
    label_caveats = [*_describe_judged_loss(result), *list_label_caveats(result)]
    return [*label_caveats, *failures, *_describe_retries(retries)]


def list_leaderboard_caveats(result: Leaderboard | SuiteLeaderboard) -> list[str]:
    """Return the caveats of a leaderboard, the most urgent first."""
    failures = describe_leaderboard_failures(result.failure_impact, result.source)
    return [*list_label_caveats(result), *failures, *_describe_retries(result.retries)]


def _describe_judged_loss(result: Comparison | SuiteComparison) -> list[str]:
    """A cluster has too few labels for a test, so the judge's worst loss in one is reported."""
    contexts = {task: pair.context for task, pair in result.tasks.items()}
    if all(context.labels is None for context in contexts.values()):
        return []
    benchmarks = {task: context.uncorrected.results for task, context in contexts.items()}
    candidate = result.display_names[0]
    clusters = Breakdown(benchmarks, result.level).locate_differences(candidate).clusters
    return [
        f"Label more: by the judge alone, {candidate} is significantly worse {describe_size(loss)}."
        for loss in clusters[:1]
        if loss.relative_advantage < 0
    ]


def _describe_retries(retries: RetryReading | None) -> list[str]:
    if retries is None:
        return []
    pvalue = wording.format_pvalue_clause(retries.p)
    condition = "If the runs are independent retries"
    return [f"{condition}, the verdict changes ({pvalue}): add {retries.option}."]
