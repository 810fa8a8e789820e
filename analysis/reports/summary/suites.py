"""Sentences about a suite's average."""

from analysis.data.results import Source
from analysis.data.suite import Suite
from analysis.tables import wording
from analysis.tables.comparison import Comparison
from analysis.tables.suites import SuiteComparison, SuiteLeaderboard


def advise_averaging(suite: Suite) -> str:
    """Return the option that would give `suite` an average of all its models."""
    if suite.has_one_scale:
        return (
            "To average them all, add the missing results, or select shared benchmarks with --task."
        )
    return "To average benchmarks on different scales, add --rescale."


def describe_exclusion(source: Source) -> str:
    """Return a clause that names the models that the average leaves out, if any."""
    excluded_models = source.averaging.excluded_models
    if not excluded_models:
        return ""
    names = list(source.get_display_names(excluded_models).values())
    verb = "lacks" if len(names) == 1 else "lack"
    return f"; {wording.join_names(names, 3)} {verb} results and could be better"


def _list_reversals(result: SuiteLeaderboard | SuiteComparison) -> list[str]:
    """Return a phrase like "x without gsm" for each benchmark on which the lead depends."""
    if result.overall is None:
        return []
    context = result.overall.context
    leader = context.results.models[context.order[0]]
    display_names = result.suite.source.get_display_names(result.suite.models)
    leaders = result.without.items()
    return [f"{display_names[model]} without {task}" for task, model in leaders if model != leader]


def list_sensitivity_remarks(result: SuiteLeaderboard | SuiteComparison | Comparison) -> list[str]:
    """Return whether the leader stays ahead when any one benchmark is left out."""
    if isinstance(result, Comparison) or not result.overall or not result.without:
        return []
    context = result.overall.context
    if reversals := _list_reversals(result):
        return [f"The lead passes to {wording.join_names(reversals, 3)}."]
    if len(set(context.evidence.means[context.order[:2]])) < 2:
        return []
    leader = context.display_names[context.order[0]]
    return [f"{leader} stays ahead if any one benchmark is left out."]
