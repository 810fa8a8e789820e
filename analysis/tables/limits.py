"""The gate's limits beside the score: on the cost ratio, and the two measures of drift."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Protocol

from analysis.data.diagnostics import EXCLUDED_COSTS, Diagnostic, create_acceptable
from analysis.data.suite import Suite
from analysis.errors import Advice, InputError
from analysis.stats.limits import classify_limit, list_benchmarks_above_limit
from analysis.stats.noninferiority import Outcome
from analysis.tables import gate_checks, wording
from analysis.tables.base import AnalysisResult
from analysis.tables.cost import CostComparison
from analysis.tables.drift import Drift
from analysis.tables.gate_result import Gate
from analysis.tables.side_values import IntervalEstimate
from analysis.tables.validation import validate_fraction, validate_number

MAX_LIMIT = 1e6
OUTCOME_NAMES = {
    Outcome.SIGNIFICANT: "exceeded",
    Outcome.INCONCLUSIVE: "inconclusive",
    Outcome.RULED_OUT: "within",
}


class BenchmarkComparison(Protocol):
    """What a limit needs of the comparison on one benchmark, or on an average."""

    @property
    def cost(self) -> CostComparison | None: ...
    @property
    def drift(self) -> Drift | None: ...


class PairComparison(Protocol):
    """What a limit needs of a result of `compare`."""

    @property
    def suite(self) -> Suite: ...
    @property
    def tasks(self) -> Mapping[str, BenchmarkComparison]: ...
    @property
    def overall(self) -> BenchmarkComparison | None: ...
    @property
    def level(self) -> float: ...


@dataclass(frozen=True)
class LimitCheck:
    """One quantity against its limit.

    Attributes:
        quantity: "cost_ratio", "changed_rate" or "kl_divergence".
        task: The benchmark; empty for a suite's average, and outside a suite.
        outcome: "within" or "exceeded" if the whole interval is so, and otherwise "inconclusive".
    """

    quantity: str
    task: str
    limit: float
    value: float
    low: float
    high: float
    outcome: str


@dataclass(frozen=True)
class LimitFindings:
    """What the message of a `LimitGate` states, beside its `limits`."""

    score_gate: Gate | None


@dataclass(frozen=True, repr=False)
class LimitGate(Gate):
    """A `Gate` that also fails unless the cost and the drift are significantly below their limits.

    Attributes:
        limits: The checks that decided: those exceeded, then the inconclusive, then the others.
    """

    limits: tuple[LimitCheck, ...] = ()

    @classmethod
    def from_checks(
        cls, limits: tuple[LimitCheck, ...], score_gate: Gate | None, comparison: AnalysisResult
    ) -> LimitGate:
        """Return the gate that passes only if `limits` do, and any `score_gate` too."""
        outcomes = {check.outcome for check in limits}
        has_failed_limit = outcomes != {"within"}
        score_fields: dict[str, Any] = {"margin": 0.0}
        if score_gate is not None:
            score_fields = {field.name: getattr(score_gate, field.name) for field in fields(Gate)}
            decided_outcome = "exceeded" if score_gate.failed else "within"
            outcomes.add(decided_outcome if score_gate.conclusive else "inconclusive")
        joint_fields: dict[str, Any] = {
            "failed": has_failed_limit or score_fields.get("failed", False),
            "conclusive": "exceeded" in outcomes or "inconclusive" not in outcomes,
            "comparison": comparison,
            "findings": LimitFindings(score_gate),
        }
        return cls(**score_fields | joint_fields, limits=limits)


def validate_limits(
    max_cost_ratio: float | None, max_changed_rate: float | None, max_kl: float | None
) -> dict[str, float]:
    """Return the limits that are given, by quantity. Each must be one that a gate could exceed."""
    limits = {}
    if max_cost_ratio is not None:
        limits["cost_ratio"] = validate_number("max_cost_ratio", max_cost_ratio, 0, MAX_LIMIT)
    if max_changed_rate is not None:
        limits["changed_rate"] = validate_fraction("max_changed_rate", max_changed_rate, 0, 0.99)
    if max_kl is not None:
        limits["kl_divergence"] = validate_number("max_kl", max_kl, 0, MAX_LIMIT)
    if not limits:
        raise InputError("Give `max_cost_ratio`, `max_changed_rate` or `max_kl`.")
    return limits


def check_limits(comparison: PairComparison, limits: Mapping[str, float]) -> tuple[LimitCheck, ...]:
    """Return the checks of `limits`, the worst first.

    The average must be significantly below each limit, and no benchmark significantly above. If
    the blocking benchmarks have no average of their own, each must be significantly below it.

    Raises:
        InputError: If a pass could hide an excess, as when a file or a cost is missing.
    """
    suite, tasks, overall, level = (
        comparison.suite,
        comparison.tasks,
        comparison.overall,
        comparison.level,
    )
    gate_checks.check_source(suite.source, suite.models, list(suite))
    gate_checks.check_completeness(suite)
    entries = suite.source.policy.match_benchmarks(list(suite))
    blocking = {task: pair for task, pair in tasks.items() if entries[task].blocking}
    if "cost_ratio" in limits:
        diagnostics = (d for task in blocking for d in _diagnose_costs(blocking[task].cost))
        accepted_codes = suite.source.accepted_codes
        gate_checks.raise_blocking(d for d in diagnostics if d.code not in accepted_codes)

    checks = []
    for quantity, limit in limits.items():
        estimators = {task: _get_estimator(blocking[task], quantity) for task in blocking}
        check = partial(_check_limit, quantity, limit)
        if overall is None or len(blocking) < len(tasks):
            checks += [check(task, estimate(level)) for task, estimate in estimators.items()]
            continue
        checks += [check("", _get_estimator(overall, quantity)(level))]
        if not suite.is_single:
            exceeding_tasks = list_benchmarks_above_limit(estimators, limit, level)
            checks += [check(task, estimators[task](level)) for task in exceeding_tasks]
    severities = list(OUTCOME_NAMES.values())
    checks.sort(key=lambda check: -check.high / (check.limit or 1))
    return tuple(sorted(checks, key=lambda check: severities.index(check.outcome)))


def _check_limit(quantity: str, limit: float, task: str, estimate: IntervalEstimate) -> LimitCheck:
    outcome = classify_limit(estimate.low, estimate.high, limit)
    return LimitCheck(quantity, task, limit, *estimate, OUTCOME_NAMES[outcome])


def _get_estimator(
    comparison: BenchmarkComparison, quantity: str
) -> Callable[[float], IntervalEstimate]:
    """Return the function from a confidence level to the estimate of `quantity`."""
    if quantity == "cost_ratio":
        assert comparison.cost is not None  # `_diagnose_costs` has checked
        return comparison.cost.estimate_ratio
    if (drift := comparison.drift) is None:
        advice = Advice("To measure it", {"drift": True}, function="compare")
        raise InputError("A limit on drift needs `drift`.", "no_drift", [advice])
    return (
        drift.estimate_changed_rate if quantity == "changed_rate" else drift.estimate_kl_divergence
    )


def _diagnose_costs(cost: CostComparison | None) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each way in which the recorded costs could understate the ratio."""
    if cost is None:
        raise InputError("`max_cost_ratio` needs `cost`, such as dollars or tokens.", "no_costs")
    results = cost.context.results
    candidate, baseline = results.models
    location = f" on {results.source.task}" if results.source.task else ""
    if cost.ratio is None:
        message = f"The gate stopped. {baseline} costs 0{location}, so there is no cost ratio."
        raise InputError(message, "zero_costs")
    if cost.missing_count:
        questions = wording.format_count(cost.missing_count, "question")
        yield create_acceptable(
            "missing_costs",
            f"A cost is missing for {questions}{location}, and it could be the highest.",
            "To judge only the costs that are recorded",
        )
    for note in results.source.diagnostics:
        if note.code == EXCLUDED_COSTS and candidate in note.models:
            message = f"{note.message} They could be its highest{location}."
            yield create_acceptable("missing_costs", message, "To judge only the other costs")
    if not cost.ratio.value:
        yield create_acceptable(
            "zero_costs",
            f"Every cost of {candidate}{location} is 0, as some tools log for an unknown price.",
            "If it is free",
        )
