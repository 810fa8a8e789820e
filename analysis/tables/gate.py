"""The gate for CI: whether a candidate is worse than a baseline, on any benchmark or on average."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from analysis.data.suite import Suite
from analysis.errors import Advice, InputError
from analysis.stats import gate as rules
from analysis.stats.noninferiority import Outcome, RegressionTest, compute_minimum_margin
from analysis.tables import gate_checks, wording
from analysis.tables.base import AnalysisResult
from analysis.tables.context import AnalysisContext
from analysis.tables.gate_result import (
    AVERAGE_NAME,
    OUTCOME_NAMES,
    Gate,
    GateCheck,
    GateOptions,
    ScoreFindings,
)
from analysis.tables.hidden_loss import check_hidden_loss
from analysis.tables.label_gate import check_gate_labels
from analysis.tables.retries import RetryReading, advise_retries, read_as_samples
from analysis.tables.validation import validate_fraction


@dataclass(frozen=True)
class BenchmarkTest(RegressionTest):
    """A `RegressionTest`, with the context that it came from."""

    context: AnalysisContext = field(kw_only=True)

    @classmethod
    def from_context(cls, context: AnalysisContext, margin: float) -> BenchmarkTest:
        return cls(context.evidence, context.sign, margin, context=context)

    @property
    def sample_name(self) -> str:
        if self.context.results.runs:
            return "questions or runs"
        return f"questions ({self.estimates.question_count:,})"

    def to_check(
        self, task: str, outcome: Outcome, options: GateOptions, blocking: bool = True
    ) -> GateCheck:
        interval, uses_baseline_variance = self.select_interval(options.level)
        check = GateCheck(
            task=task,
            is_average=bool(self.context.results.tasks),
            blocking=blocking,
            margin=self.margin,
            outcome=OUTCOME_NAMES[outcome],
            advantage=self.advantage,
            low=interval[0],
            high=interval[1],
            uses_baseline_variance=uses_baseline_variance,
            context=self.context,
        )
        if not (blocking and options.require_no_worse and outcome is Outcome.INCONCLUSIVE):
            return check
        scale_width = check.score_range
        minimum_margin = compute_minimum_margin(self.estimates, options.level)
        if minimum_margin >= self.margin:
            minimum_margin = rules.round_margin_up(minimum_margin, scale_width)
            check = replace(check, minimum_margin=minimum_margin)
        passing_margin = self.compute_passing_margin(options.level)
        return replace(check, passing_margin=rules.round_margin_up(passing_margin, scale_width))


def validate_margin(margin: float, bounds: wording.Bounds) -> float:
    """Return `margin` if it is less than the range of the scores."""
    score_range = bounds[1] - bounds[0]
    margin = validate_fraction("margin", margin, 0, score_range)
    if margin == score_range:
        raise InputError(
            f"`margin` must be less than the score range ({score_range:g}), or the gate could "
            f"never fail. For {margin:g}%, give {margin / 100:g}."
        )
    return margin


def run_gate(
    comparison: AnalysisResult,
    suite: Suite,
    contexts: Mapping[str, AnalysisContext],
    options: GateOptions,
) -> Gate:
    """Gate the two models of `comparison`, given its suite and the context of each benchmark."""
    gate_checks.check_source(suite.source, suite.models, list(suite))
    gate_checks.check_completeness(suite)
    tests, nonblocking_tests = _build_tests(suite, contexts, options.margin)
    average_test = _build_average_test(suite, tests)
    outcomes = _classify_tests(tests, average_test, options.level)
    failed = rules.has_failed(outcomes, options.require_no_worse)
    retry_advice = advise_retries(contexts.values())
    named_tests = [*tests.items(), *([(AVERAGE_NAME, average_test)] if average_test else [])]
    checks = [
        test.to_check(task, outcome, options)
        for (task, test), outcome in zip(named_tests, outcomes, strict=True)
    ]
    if Outcome.SIGNIFICANT not in outcomes:
        for _, test in named_tests:
            check_gate_labels(test, test.context, options.level)
    if not failed:
        check_hidden_loss(suite, partial(_has_failed_on, contexts=contexts, options=options))
        benchmark_outcomes = dict(zip(tests, outcomes, strict=False))
        regressions = _check_could_fail(tests, benchmark_outcomes, options, retry_advice)
        checks = [replace(c, detectable_regression=regressions.get(c.task)) for c in checks]
    checks += [
        test.to_check(task, test.classify(options.level), options, blocking=False)
        for task, test in nonblocking_tests.items()
    ]
    checks.sort(key=_get_severity_key)

    findings = ScoreFindings(checks, options, suite.is_single)
    gate = Gate(
        failed,
        rules.is_conclusive(outcomes),
        options.margin,
        checks=tuple(checks),
        comparison=comparison,
        findings=findings,
    )
    if failed and Outcome.SIGNIFICANT not in outcomes:
        gate = _add_margins(gate, suite)
    if retry_advice:
        retries = _find_gate_retries(tests, average_test, outcomes, options, retry_advice)
        gate = replace(gate, retries=retries)
    if suite.is_single:
        return replace(gate, margin=checks[0].margin)

    def list_tasks(outcome: str, blocking: bool = True) -> tuple[str, ...]:
        return tuple(check.task for check in findings.select(outcome, blocking))

    return replace(
        gate,
        worse=list_tasks("regression"),
        undecided=list_tasks("inconclusive"),
        nonblocking=list_tasks("regression", blocking=False),
    )


def _classify_tests(
    tests: Mapping[str, BenchmarkTest], average_test: BenchmarkTest | None, level: float
) -> list[Outcome]:
    """Return the outcome of each blocking benchmark, and then that of their average."""
    outcomes = list(rules.classify_benchmarks(tests, level).values())
    return [*outcomes, average_test.classify(level)] if average_test else outcomes


def _has_failed_on(
    suite: Suite, contexts: Mapping[str, AnalysisContext], options: GateOptions
) -> bool:
    """Return whether the gate's tests fail on `suite`, with the options of `contexts`."""
    contexts = {task: replace(context, results=suite[task]) for task, context in contexts.items()}
    tests, _ = _build_tests(suite, contexts, options.margin)
    outcomes = _classify_tests(tests, _build_average_test(suite, tests), options.level)
    return rules.has_failed(outcomes, options.require_no_worse)


def _get_severity_key(check: GateCheck) -> tuple[int, bool, float, str]:
    outcome_index = list(OUTCOME_NAMES.values()).index(check.outcome)
    unit_advantage = round(check.relative_advantage, 12)
    return outcome_index, check.is_average, unit_advantage, check.task


def _add_margins(gate: Gate, suite: Suite) -> Gate:
    """Return `gate` with the largest of its checks' margins, if `margin` alone sets them all."""
    entries = suite.source.policy.match_benchmarks(list(suite)).values()
    scale_width, *other_widths = {check.score_range for check in gate.checks}
    if other_widths or any(entry.margin is not None for entry in entries):
        return gate

    def select_largest(margins: Iterable[float | None]) -> float | None:
        margin = max(filter(None, margins), default=scale_width)
        return margin if margin < scale_width else None

    return replace(
        gate,
        minimum_margin=select_largest(check.minimum_margin for check in gate.checks),
        passing_margin=select_largest(check.passing_margin for check in gate.checks),
    )


def _find_gate_retries(
    tests: Mapping[str, BenchmarkTest],
    average_test: BenchmarkTest | None,
    outcomes: Sequence[Outcome],
    options: GateOptions,
    advice: Advice,
) -> RetryReading | None:
    """Return the first test that changes the gate's decision if the runs are read as samples."""

    def drop_runs(test: BenchmarkTest) -> BenchmarkTest:
        return replace(test, estimates=read_as_samples(test.estimates))

    sample_tests = {task: drop_runs(test) for task, test in tests.items()}
    sample_average = drop_runs(average_test) if average_test else None
    sample_outcomes = _classify_tests(sample_tests, sample_average, options.level)

    def has_failed(*outcomes: Outcome) -> bool:
        return rules.has_failed(outcomes, options.require_no_worse)

    if has_failed(*outcomes) == has_failed(*sample_outcomes):
        return None
    all_tests = filter(None, [*tests.values(), average_test])
    return next(
        RetryReading.from_context(test.context, advice, options.level)
        for test, outcome, sample_outcome in zip(all_tests, outcomes, sample_outcomes, strict=True)
        if has_failed(outcome) != has_failed(sample_outcome)
    )


def _build_tests(
    suite: Suite, contexts: Mapping[str, AnalysisContext], default_margin: float
) -> tuple[dict[str, BenchmarkTest], dict[str, BenchmarkTest]]:
    """Return the tests of the blocking benchmarks, and those of the others."""
    entries = suite.source.policy.match_benchmarks(list(suite))
    default_scales = {suite[task].bounds for task, entry in entries.items() if entry.margin is None}
    if default_margin and len(default_scales) > 1:
        raise InputError(
            "One `margin` cannot suit different scales. Give each its own in a `policy`."
        )
    blocking_tests: dict[str, BenchmarkTest] = {}
    nonblocking_tests: dict[str, BenchmarkTest] = {}
    for task, entry in entries.items():
        margin = default_margin if entry.margin is None else entry.margin
        margin = validate_margin(margin, suite[task].bounds)
        tests = blocking_tests if entry.blocking else nonblocking_tests
        tests[task] = BenchmarkTest.from_context(contexts[task], margin)
    return blocking_tests, nonblocking_tests


def _build_average_test(suite: Suite, tests: Mapping[str, BenchmarkTest]) -> BenchmarkTest | None:
    """Return the test of the blocking benchmarks' average, with the average of their margins."""
    weights = {task: suite.weights[task] for task in tests if suite.weights[task]}
    if suite.is_single or not weights:
        return None
    if len(tests) < len(suite):
        suite = Suite({task: suite[task] for task in weights}, weights, rescale=suite.rescale)
    if suite.average is None:
        return None
    scales = [suite[task].bounds if suite.rescale else (0, 1) for task in weights]
    scale_widths = [maximum - minimum for minimum, maximum in scales]
    margins = [tests[task].margin for task in weights]
    margin = rules.compute_average_margin(margins, list(weights.values()), scale_widths)
    # Only the contexts of benchmarks with clusters carry the options that need clusters.
    contexts = (test.context for test in tests.values())
    template = max(contexts, key=lambda context: context.cluster_count)
    return BenchmarkTest.from_context(replace(template, results=suite.average), margin)


def _check_could_fail(
    tests: Mapping[str, BenchmarkTest],
    outcomes: Mapping[str, Outcome],
    options: GateOptions,
    retry_advice: Advice | None,
) -> dict[str, float | None]:
    """Return each inconclusive benchmark's detectable regression.

    Raises:
        InputError: Unless a regression on each benchmark alone would have failed the gate.
    """
    for test in tests.values():
        results = test.context.results
        gate_checks.raise_blocking(
            gate_checks.find_unmatched_runs(results, test, options.level, len(tests))
        )
    regressions = rules.find_detectable_regressions(tests, outcomes, options.level, options.power)
    underpowered = [task for task, regression in regressions.items() if regression is None]
    if not underpowered:
        return regressions
    sample_name = tests[underpowered[0]].sample_name
    if len(tests) > 1:
        sample_name = f"questions or runs of {wording.join_names(underpowered, 6)}"
    advice = [retry_advice] if retry_advice else []
    if other_tasks := [task for task in tests if task not in underpowered]:
        advice.append(Advice("To judge only the other benchmarks", {"task": other_tasks}))
    raise gate_checks.create_power_error(sample_name, advice)
