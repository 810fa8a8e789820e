"""`Suite`: several benchmarks' `Results`, and their weighted average where they have one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import inf

import numpy as np
from numpy.typing import NDArray

from analysis.data.diagnostics import deduplicate
from analysis.data.names import format_name_list, resolve_name
from analysis.data.results import Averaging, Results, Runs, Source
from analysis.data.side_columns import SideColumns, concatenate_side_columns
from analysis.errors import InputError


class Suite(Mapping[str, Results]):
    """Each benchmark's `Results`, by its name.

    Args:
        weights: Of benchmarks in the average; any that is not named has weight 1.
        rescale: Average benchmarks on different scales, each as a proportion of the way from the
            worst end of its `bounds` to the best.
    """

    is_single = False  # whether it stands for one bare `Results`; see `as_suite`

    def __init__(
        self,
        benchmarks: Mapping[str, Results],
        weights: Mapping[str, float] | None = None,
        *,
        rescale: bool = False,
    ) -> None:
        self._benchmarks, self.rescale = dict(benchmarks), rescale
        self.weights = dict.fromkeys(self, 1.0)
        self.weights |= {resolve_name(t, list(self), "task"): w for t, w in (weights or {}).items()}
        if not (all(0 <= w < inf for w in self.weights.values()) and any(self.weights.values())):
            raise InputError("Weights must be numbers from 0 up, and one must be above 0.")

    def __getitem__(self, task: str) -> Results:
        return self._benchmarks[task]

    def __iter__(self) -> Iterator[str]:
        return iter(self._benchmarks)

    def __len__(self) -> int:
        return len(self._benchmarks)

    def __repr__(self) -> str:
        return f"<Suite: {len(self.models):,} models on {format_name_list(self)}>"

    @cached_property
    def models(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(model for results in self.values() for model in results.models))

    @cached_property
    def lacking(self) -> dict[str, list[str]]:
        """The benchmarks that each incomplete model lacks."""
        present = {task: set(results.models) for task, results in self.items()}
        absent = {model: [t for t in self if model not in present[t]] for model in self.models}
        return {model: tasks for model, tasks in absent.items() if tasks}

    @cached_property
    def source(self) -> Source:
        def join_field(field: str) -> str:
            return format_name_list(
                filter(None, (getattr(results.source, field) for results in self.values())), 4
            )

        sources = [results.source for results in self.values()]
        return Source(
            tool=join_field("tool"),
            task=format_name_list(self, 6),
            metric=join_field("metric"),
            stopped=any(source.stopped for source in sources),
            notes=tuple(dict.fromkeys(note for source in sources for note in source.notes)),
            files=tuple(dict.fromkeys(path for source in sources for path in source.files)),
            diagnostics=deduplicate(d for source in sources for d in source.diagnostics),
            macro_averaged_tasks=tuple(
                task for task, results in self.items() if results.source.macro_averaged_tasks
            ),
            accepted_codes=sources[0].accepted_codes,
            policy=sources[0].policy,
            all_models=tuple({*self.models, *sources[0].all_models}),
            averaging=self._describe_averaging(),
        )

    def share_model_names(self) -> Suite:
        """Return the suite with each source listing every model, so that short names agree."""
        all_models = tuple({*self.models, *self.source.all_models})
        return self.map_results(
            lambda results: results.replace(source=replace(results.source, all_models=all_models))
        )

    def map_results(self, transform: Callable[[Results], Results]) -> Suite:
        """Return the same suite with `transform` applied to each benchmark."""
        benchmarks = {task: transform(results) for task, results in self.items()}
        return type(self)(benchmarks, self.weights, rescale=self.rescale)

    def select(self, models: Sequence[str]) -> Suite:
        """Some of the models, on the benchmarks that any of them has."""
        names = [resolve_name(model, self.models) for model in models]
        benchmarks = {}
        for task, results in self.items():
            if present_names := [name for name in names if name in results.models]:
                benchmarks[task] = results.select(present_names)
        weights = {task: self.weights[task] for task in benchmarks}
        return type(self)(benchmarks, weights, rescale=self.rescale)

    @property
    def has_one_scale(self) -> bool:
        """Whether the benchmarks' scores can be added, as they are or rescaled."""
        scales = set(map(_identify_scale, self._weighted_benchmarks.values()))
        return len(scales) == 1 or self.rescale

    @property
    def why_no_average(self) -> str:
        """Empty if there is one."""
        if not self._complete_models:
            return "No model has every benchmark, and none is averaged over fewer."
        if not self.has_one_scale:
            return (
                "The benchmarks are on different scales, so they are not averaged. To put each on "
                "0 to 1, pass `rescale`; to leave one out, give it 0 in `weights`."
            )
        return ""

    @cached_property
    def average(self) -> Results | None:
        """Every benchmark's questions side by side, for the models that have them all."""
        if self.why_no_average:
            return None
        models = self._complete_models
        selected = {task: self[task].select(models) for task in self._weighted_benchmarks}
        benchmarks = list(selected.values())
        questions, clusters, tasks = [], [], {}
        for task, results in selected.items():
            question_count = len(results.questions)
            questions += [f"{task}/{question}" for question in results.questions]
            clusters += [f"{task}/{name}" for name in results.clusters or [""] * question_count]
            tasks[task] = question_count, self.weights[task]
        runs = None
        if any(results.runs for results in benchmarks):
            runs = [self._join_runs(benchmarks, index) for index in range(len(models))]
        return Results(
            np.hstack([self._scale_scores(results.scores, results) for results in benchmarks]),
            models,
            questions,
            clusters=clusters if any(results.clusters for results in benchmarks) else None,
            tasks=tasks,
            runs=runs,
            bounds=(0, 1) if self.rescale else benchmarks[0].support,
            lower_is_better=benchmarks[0].lower_is_better and not self.rescale,
            side=self._join_side_columns(benchmarks),
            source=replace(self.source, denominator="each benchmark's own"),
        )

    @property
    def _weighted_benchmarks(self) -> dict[str, Results]:
        return {task: results for task, results in self.items() if self.weights[task]}

    @property
    def _complete_models(self) -> list[str]:
        tasks = self._weighted_benchmarks.keys()
        return [model for model in self.models if tasks.isdisjoint(self.lacking.get(model, ()))]

    def _scale_scores(self, scores: NDArray, results: Results) -> NDArray:
        worst, best = _get_worst_and_best(results)
        return (scores - worst) / (best - worst) if self.rescale else scores

    def _describe_averaging(self) -> Averaging:
        averaging = Averaging(
            lower_is_better_tasks=tuple(task for task in self if self[task].lower_is_better),
            missing_tasks=tuple((model, tuple(tasks)) for model, tasks in self.lacking.items()),
        )
        if self.why_no_average:
            return averaging
        benchmarks = self._weighted_benchmarks.items()
        scales = [(task, _get_worst_and_best(results)) for task, results in benchmarks]
        complete_models = set(self._complete_models)
        return averaging._replace(
            weights=tuple(self.weights.items()),
            scales=tuple(item for item in scales if self.rescale and item[1] != (0, 1)),
            excluded_models=tuple(model for model in self.models if model not in complete_models),
        )

    def _join_runs(self, benchmarks: list[Results], model_index: int) -> Runs:
        model_runs = []
        for results in benchmarks:
            names, scores = _get_runs(results, model_index)
            model_runs.append(Runs(names, self._scale_scores(scores, results)))
        return _concatenate_runs(model_runs)

    def _join_side_columns(self, benchmarks: list[Results]) -> SideColumns:
        parts = [r.side.map_scores(partial(self._scale_scores, results=r)) for r in benchmarks]
        joined = concatenate_side_columns(parts, [results.scores.shape for results in benchmarks])
        if not any(results.side.run_costs for results in benchmarks):
            return joined
        run_costs = tuple(
            _concatenate_runs([_get_run_costs(results, index) for results in benchmarks]).scores
            for index in range(len(benchmarks[0].models))
        )
        return replace(joined, run_costs=run_costs)


def _get_runs(results: Results, model_index: int) -> Runs:
    return results.runs[model_index] if results.runs else Runs(("",), results.scores[[model_index]])


def _get_run_costs(results: Results, model_index: int) -> Runs:
    """Return one model's runs, with costs in place of scores."""
    names, scores = _get_runs(results, model_index)
    if results.side.run_costs:
        return Runs(names, results.side.run_costs[model_index])
    costs = np.nan if results.side.costs is None else results.side.costs[model_index]
    return Runs(names, np.broadcast_to(costs, scores.shape))


def _concatenate_runs(model_runs: list[Runs]) -> Runs:
    """Runs of one name, such as a seed, are one run across the benchmarks."""
    names = sorted({name for runs in model_runs if len(runs.names) > 1 for name in runs.names})
    names = names or [""]
    blocks = []
    for runs in model_runs:
        run_indices = list(map(names.index, runs.names)) if len(runs.names) > 1 else [0]
        block = np.full((len(names), runs.scores.shape[1]), np.nan)
        block[run_indices] = runs.scores
        blocks.append(block)
    return Runs(tuple(names), np.hstack(blocks))


class _SingleBenchmark(Suite):
    """A suite of one, whose average and source are those of its benchmark."""

    is_single = True

    @cached_property
    def average(self) -> Results:
        return next(iter(self.values()))

    @cached_property
    def source(self) -> Source:
        return self.average.source


def as_suite(results: Results | Suite) -> Suite:
    """Return `results` as a suite. Inside the package, one benchmark is a suite of one."""
    if isinstance(results, Results):
        return _SingleBenchmark({results.source.task: results})
    if not isinstance(results, Suite):
        raise InputError(f"Expected Results, not {type(results).__name__}. Pass it through load().")
    return results


def _get_worst_and_best(results: Results) -> tuple[float, float]:
    return results.bounds[::-1] if results.lower_is_better else results.bounds


def _identify_scale(results: Results) -> tuple[object, ...]:
    """Return what benchmarks must share to be averaged. Proportions need not share a metric."""
    metric = None if results.bounds == (0, 1) else results.source.metric
    return results.support, results.lower_is_better, metric
