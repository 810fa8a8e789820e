"""`rank` and `compare`, for one benchmark or for a suite."""

from __future__ import annotations

from typing import Literal, overload

from analysis.data.policy import PolicySource
from analysis.data.results import Results
from analysis.data.suite import Suite, as_suite
from analysis.errors import InputError
from analysis.tables import gate_checks, validation
from analysis.tables.breakdown import Breakdown
from analysis.tables.comparison import Comparison
from analysis.tables.context import AnalysisContext
from analysis.tables.gate import validate_margin
from analysis.tables.label_checks import create_unsupported_error
from analysis.tables.labels import select_labeled_questions
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.sequential import Anytime
from analysis.tables.suites import SuiteComparison, SuiteLeaderboard


@overload
def rank(
    results: Results,
    *,
    level: float = ...,
    cluster: bool = ...,
    average: str | None = ...,
    margin: float | None = ...,
    progress: bool = ...,
) -> Leaderboard: ...
@overload
def rank(
    results: Suite,
    *,
    level: float = ...,
    cluster: bool = ...,
    average: str | None = ...,
    margin: float | None = ...,
    progress: bool = ...,
) -> SuiteLeaderboard: ...
def rank(
    results: Results | Suite,
    *,
    level: float = 0.95,
    cluster: bool = False,
    average: str | None = None,
    margin: float | None = None,
    progress: bool = False,
) -> Leaderboard | SuiteLeaderboard:
    """Score every model, test every pair on the questions they share, and bound each rank.

    Args:
        results: The models' scores, from `load`, `Results` or `Suite`.
        level: Confidence level of the intervals; a gap is significant if p < 1 - level.
        cluster: Treat the clusters, not just the questions, as sampled at random.
        average: "questions", or "subjects" to weight every cluster equally. By default, the kind
            that the log's tool reports.
        margin: The largest shortfall from the best score that does not matter, for `cheapest`. It
            needs `load(cost=...)`.
        progress: Show a progress bar on stderr if the work is long.

    >>> leaderboard = rank(Results([[1] * 9 + [0], [1] + [0] * 9], models=["big", "small"]))
    >>> leaderboard.could_be_best
    ['big']
    """
    level = validation.validate_level(level)
    suite = as_suite(results).share_model_names()

    if margin is not None:
        margin = _validate_cost_margin(margin, validation.validate_results(suite))

    def rank_results(results: Results) -> Leaderboard:
        context = _create_context(results, suite, cluster, average, progress)
        return Leaderboard.from_context(
            context, level, margin if results is suite.average else None
        )

    leaderboards = {task: rank_results(benchmark) for task, benchmark in suite.items()}
    if suite.is_single:
        return next(iter(leaderboards.values()))
    overall = rank_results(suite.average) if suite.average else None
    return SuiteLeaderboard(suite, overall, leaderboards)


@overload
def compare(
    results: Results | Suite,
    a: str,
    b: str,
    *,
    level: float = ...,
    cluster: bool = ...,
    average: str | None = ...,
    power: float = ...,
    margin: float | None = ...,
    by: str | None = ...,
    policy: PolicySource | None = ...,
    drift: bool = ...,
    anytime: Literal[False] = ...,
) -> Comparison | SuiteComparison: ...
@overload
def compare(
    results: Results,
    a: str,
    b: str,
    *,
    anytime: Literal[True],
    level: float = ...,
    margin: float | None = ...,
) -> Anytime: ...
def compare(
    results: Results | Suite,
    a: str,
    b: str,
    *,
    level: float = 0.95,
    cluster: bool = False,
    average: str | None = None,
    power: float = 0.8,
    margin: float | None = None,
    by: str | None = None,
    policy: PolicySource | None = None,
    drift: bool = False,
    anytime: bool = False,
) -> Comparison | SuiteComparison | Anytime:
    """Test one pair chosen in advance. To pick a pair from many, use `rank`, which allows for it.

    Args:
        results: The models' scores, from `load`, `Results` or `Suite`.
        a: A model's name, or an unambiguous short form; the candidate, for the gate.
        b: Another model's; the baseline.
        level: Confidence level of the intervals; a gap is significant if p < 1 - level.
        cluster: Treat the clusters, not just the questions, as sampled at random.
        average: "questions", or "subjects" to weight every cluster equally. By default, the kind
            that the log's tool reports.
        power: The probability of detecting a gap, for `detectable_gap` and `questions_needed`.
        margin: The largest gap that does not matter, for `equivalent` and the gate.
        by: "cluster", to show `breakdown` in the report and in `to_dict`.
        policy: The gate's TOML policy, if `load` was not given it.
        drift: Measure how far a moved from b. It needs `load(log_probabilities=True)`.
        anytime: Give a verdict that holds however often a growing run is looked at.

    >>> results = Results([[1] * 9 + [0], [1] + [0] * 9], models=["big", "small"])
    >>> compare(results, "big", "small").p
    0.0078125
    """
    level = validation.validate_level(level)
    power = validation.validate_power(power)
    if by not in (None, "cluster"):
        raise InputError(f"`by` can only be 'cluster', not {by!r}.")
    suite = as_suite(results).share_model_names()
    names = validation.resolve_pair(suite.models, a, b)
    suite = gate_checks.prepare_sources(suite.select(names), (a, b), names, policy)
    if anytime:
        has_other_options = cluster or average not in (None, "questions") or by or drift
        has_other_options = has_other_options or any(r.side.cost_name for r in suite.values())
        if any(benchmark.side.labels is not None for benchmark in suite.values()):
            raise create_unsupported_error("`anytime` needs a score for every question")
        if not suite.is_single or has_other_options:
            raise InputError(
                "`anytime` is for one benchmark, chosen with `task` if there are several, and "
                "without `cluster`, `average`, `by`, `cost` or `drift`."
            )
        return Anytime.from_results(validation.validate_results(suite), level, margin)
    benchmarks = _select_shared_benchmarks(suite, names, margin)
    breakdown = Breakdown(select_labeled_questions(benchmarks), level)
    if by and not breakdown.clusters:
        raise InputError("These results have no clusters. Add a `cluster` or `subject` column.")

    def compare_results(results: Results) -> Comparison:
        context = _create_context(results, suite, cluster, average, progress=False)
        return Comparison.from_context(
            context, level, power, margin, by if suite.is_single else None, drift
        )

    comparisons = {task: compare_results(benchmark) for task, benchmark in benchmarks.items()}
    if suite.is_single:
        return next(iter(comparisons.values()))
    overall = None
    if suite.average and len(suite.average.models) == 2:
        overall = compare_results(suite.average)
    return SuiteComparison(suite, overall, comparisons, *names, level, margin, by, breakdown)


def _validate_cost_margin(margin: float, results: Results) -> float:
    if results.side.costs is None:
        raise InputError("`margin` names the cheapest model within it, so it needs `cost`.")
    return validate_margin(margin, results.bounds)


def _select_shared_benchmarks(
    suite: Suite, names: tuple[str, str], margin: float | None
) -> dict[str, Results]:
    """Return the benchmarks that both models have, if `margin` suits them all."""
    benchmarks = {task: results for task, results in suite.items() if len(results.models) == 2}
    if not benchmarks:
        raise InputError(
            f"{names[0]} and {names[1]} have no benchmark, and so no question, in common."
        )
    if margin and len({results.bounds for results in benchmarks.values()}) > 1:
        raise InputError(
            "One `margin` cannot suit different scales. Compare each with its own `task`, or "
            "give each its own in a `policy`."
        )
    return benchmarks


def _create_context(
    results: Results, suite: Suite, cluster: bool, average: str | None, progress: bool
) -> AnalysisContext:
    """If any benchmark of `suite` has clusters, `cluster` and `average` apply only to those."""
    has_clusters = len(set(results.clusters or ())) > 1
    if has_clusters or suite.is_single or not any(other.clusters for other in suite.values()):
        return AnalysisContext(results, cluster, average, progress)
    return AnalysisContext(results, progress=progress)
