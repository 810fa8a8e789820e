"""What stops a gate: anything under which a pass could hide a regression."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from analysis.data.diagnostics import Diagnostic, create_acceptable
from analysis.data.names import find_exact_name, format_name_list
from analysis.data.policy import Policy, PolicySource, read_policy
from analysis.data.results import Results, Source
from analysis.data.suite import Suite
from analysis.errors import Advice, InputError
from analysis.stats.gate import find_failing_run
from analysis.stats.noninferiority import RegressionTest
from analysis.tables.wording import join_names

UNMATCHED_RUNS = "unmatched_runs"


def prepare_sources(
    suite: Suite,
    typed_names: tuple[str, str],
    names: tuple[str, str],
    policy: PolicySource | None,
) -> Suite:
    """Add to each benchmark's source what only a gate needs: its policy, and any inexact name."""
    name_diagnostics = _report_inexact_names(typed_names, names)
    parsed_policy = read_policy(policy)

    def prepare_source(task: str, results: Results) -> Results:
        if policy is not None:
            results = _adopt_policy(results, parsed_policy, task, list(suite))
        diagnostics = (*results.source.diagnostics, *name_diagnostics)
        return results.replace(source=replace(results.source, diagnostics=diagnostics))

    benchmarks = {task: prepare_source(task, results) for task, results in suite.items()}
    return type(suite)(benchmarks, suite.weights, rescale=suite.rescale)


def _report_inexact_names(typed_names: Sequence[object], names: Sequence[str]) -> list[Diagnostic]:
    """Return a diagnostic for each of `a` and `b` that is only a part of its model's name."""
    inexact = {
        keyword: (str(typed_name), name)
        for keyword, typed_name, name in zip("ab", typed_names, names, strict=True)
        if find_exact_name(str(typed_name), [name]) is None
    }
    if not inexact:
        return []
    meanings = format_name_list(
        (f"{typed!r} to mean {name}" for typed, name in inexact.values()), 2, ", and "
    )
    change = {keyword: name for keyword, (_, name) in inexact.items()}
    advice = Advice("If those are the models", change, function="compare")
    return [
        Diagnostic("inexact_name", f"A gate needs whole names, and took {meanings}.", (advice,))
    ]


def _adopt_policy(results: Results, policy: Policy, task: str, tasks: Sequence[str]) -> Results:
    """Return `results` under a policy that `load` was not given. It can settle a direction."""
    source = results.source
    entries = policy.match_benchmarks(tasks)
    entry = entries[task]
    undirected = [d for d in source.diagnostics if d.code == "unknown_direction"]
    lower_is_better = results.lower_is_better
    if entry.direction is not None:
        lower_is_better = entry.direction == "lower"
    has_direction = all(diagnostic.task != task for diagnostic in undirected)
    has_other_direction = has_direction and lower_is_better != results.lower_is_better
    metric_names = source.metric.lower(), f"{source.metric},{source.filter}".lower()
    has_other_metric = entry.metric and entry.metric.lower() not in metric_names
    has_filled_best_scores = lower_is_better and results.side.filled_rates is not None
    if has_other_metric or has_other_direction or has_filled_best_scores:
        advice = Advice("To read them as it says", {"policy": str(policy.path)})
        message = f"{task} was loaded with another metric or direction than the policy's."
        raise InputError(message, "conflicting_policy", [advice] if policy.path else [])
    directed_tasks = {name for name in entries if entries[name].direction}
    settled = [diagnostic for diagnostic in undirected if diagnostic.task in directed_tasks]
    source = replace(
        source,
        policy=policy,
        diagnostics=tuple(d for d in source.diagnostics if d not in settled),
        notes=tuple(note for note in source.notes if all(note != d.message for d in settled)),
    )
    return results.replace(source=source, lower_is_better=lower_is_better)


def check_source(source: Source, models: Collection[str], tasks: Sequence[str]) -> None:
    """Raise `InputError` if a required benchmark is absent, or a diagnostic blocks the gate."""
    entries = source.policy.match_benchmarks(tasks)
    ignored_tasks = [task for task, entry in entries.items() if not entry.blocking]
    raise_blocking(d for d in source.diagnostics if d.blocks_gate(models, ignored_tasks))
    if absent := source.policy.find_absent(tasks):
        present = format_name_list(filter(None, tasks)) or "one benchmark with no name"
        raise InputError(
            f"The policy requires {format_name_list(absent)}, and these results hold {present}.",
            "missing_benchmark",
        )
    if len(ignored_tasks) == len(tasks):
        raise InputError(
            "No benchmark is blocking, so the gate could never fail.", "invalid_policy"
        )


def check_completeness(suite: Suite) -> None:
    """Raise `InputError` if either model lacks a benchmark that the other has."""
    for model, tasks in suite.lacking.items():
        shared_tasks = [task for task, results in suite.items() if len(results.models) == 2]
        raise InputError(
            f"The gate stopped. {model} lacks {join_names(tasks)}.",
            "missing_benchmark",
            [Advice("To judge only the other benchmarks", {"task": shared_tasks})],
        )


def create_power_error(sample_name: str, advice: Sequence[Advice] = ()) -> InputError:
    """Return the error for a gate that could not have failed, with too few of `sample_name`."""
    cause = f"There are too few {sample_name} for a regression of any size to be caught reliably."
    return InputError(f"The gate stopped. {cause}", "too_few_questions", advice)


def raise_blocking(diagnostics: Iterable[Diagnostic]) -> None:
    """Raise one error for all of `diagnostics`, with advice that resolves those like the first."""
    blocking = list(diagnostics)
    if not blocking:
        return
    first = blocking[0]
    merged: dict[str, Advice] = {}
    for diagnostic in (d for d in blocking if d.code == first.code):
        for advice in diagnostic.advice:
            earlier = merged.get(advice.condition)
            options = {**advice.options, **advice.apply_to(earlier.options if earlier else {})}
            merged[advice.condition] = replace(advice, options=options)
    causes = format_name_list((diagnostic.message for diagnostic in blocking), 4, " ")
    raise InputError(f"The gate stopped. {causes}", first.code, merged.values())


def find_unmatched_runs(
    results: Results, test: RegressionTest, level: float, benchmark_count: int
) -> Iterator[Diagnostic]:
    """Yield a diagnostic if one model has a single run, and a run of the other regresses from it.

    The single run says nothing of how much runs vary, so a collapsed run, or an old one beside
    the new, only widens the interval.
    """
    if results.runs is None or UNMATCHED_RUNS in results.source.accepted_codes:
        return
    run_scores = [runs.scores for runs in results.runs]
    if failing_run := find_failing_run(test, run_scores, level, benchmark_count):
        model_index, run_index = failing_run
        names = results.runs[model_index].names
        location = f" on {results.source.task}" if results.source.task else ""
        yield create_acceptable(
            UNMATCHED_RUNS,
            f"{results.models[model_index]} has {len(names)} runs{location}, and "
            f"{results.models[1 - model_index]} has one. With only the run "
            f"{names[run_index]!r}, the gate would fail. Remove any run that is stale, or give "
            "both models several.",
            "If runs vary that much by chance",
        )
