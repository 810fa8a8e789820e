"""Every sentence of a verdict, each written once. The terminal, JSON and the book all use these."""

from functools import singledispatch

from analysis.reports.document import Summary
from analysis.reports.summary import (
    gate,
    labels,
    leaderboard,
    limits,
    pairs,
    planning,
    sequential,
    totals,
)
from analysis.reports.summary.audit import summarize_audit
from analysis.reports.summary.differences import describe_locations
from analysis.reports.summary.methods import describe_method
from analysis.reports.summary.redraws import summarize_redraws


@singledispatch
def summarize(result: object) -> Summary:
    """Return the three lines of any verb's result."""
    raise TypeError(f"There is no summary of {type(result).__name__}.")


summarize.register(summarize_audit)
summarize.register(summarize_redraws)
summarize.register(gate.summarize_gate)
gate.summarize_findings.register(limits.summarize_limits)
summarize.register(labels.summarize_label_plan)
summarize.register(leaderboard.summarize_leaderboard)
summarize.register(leaderboard.summarize_suite_leaderboard)
summarize.register(pairs.summarize_comparison)
summarize.register(planning.summarize_plan)
summarize.register(planning.summarize_upset)
summarize.register(sequential.summarize_anytime)
summarize.register(sequential.summarize_race)
summarize.register(totals.summarize_card)
summarize.register(totals.summarize_gap)


@singledispatch
def describe(subject: object) -> str:
    """Return the words for a part of a result."""
    raise TypeError(f"There is no description of {type(subject).__name__}.")


describe.register(describe_locations)
describe.register(describe_method)
describe.register(planning.describe_assumptions)
