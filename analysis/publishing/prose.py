"""Sentences that stay consistent with a chapter's data."""

from analysis.tables.base import AnalysisResult


def claim(condition: object, sentence: str) -> None:
    """Fail the build unless `condition` is true. `sentence` is the text that depends on it."""
    if not condition:
        raise AssertionError(f"The data no longer supports this sentence: {sentence}")


def state_finding(result: AnalysisResult) -> str:
    """Return the decision and the reason of `result`, without its advice on commands."""
    return " ".join(result.summary[:2])
