"""The sentence on failed answers that could account for a gap, or hide one."""

from analysis.data.results import Source
from analysis.stats.failures import FailureImpact
from analysis.tables import wording
from analysis.tables.failures import FailureFinding

CLAIMS = {
    FailureImpact.EXPLAINS_GAP: "account for {gap}",
    FailureImpact.EXPLAINS_MOST: "account for most of {gap}",
    FailureImpact.HIDES_GAP: "hide a gap",
}


def describe_pair_failures(finding: FailureFinding | None, source: Source) -> list[str]:
    """Return the caveat of a comparison, if it has a `finding`."""
    if finding is None:
        return []
    return [f"But {_describe_impact(finding, source, 'the gap')}: review them with --flips."]


def describe_leaderboard_failures(finding: FailureFinding | None, source: Source) -> list[str]:
    """Return the caveat of a leaderboard, if it has a `finding`."""
    if finding is None:
        return []
    return [f"But {_describe_impact(finding, source, 'its gap')}: see compare --flips."]


def _describe_impact(finding: FailureFinding, source: Source, gap: str) -> str:
    counts = {name: count for name, count in finding.counts.items() if count}
    adjective = next(iter(counts)).replace("_", "-") if len(counts) == 1 else "failed"
    answers = wording.format_count(sum(counts.values()), f"{adjective} answer")
    name = source.get_display_names([finding.model])[finding.model]
    scope = f" on {finding.task}" if finding.task else ""
    return f"{name}'s {answers}{scope} could {CLAIMS[finding.impact].format(gap=gap)}"
