"""`Results`: every model's score on one benchmark's questions, validated once and immutable."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import compress
from math import ceil, log10
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.data.diagnostics import Diagnostic
from analysis.data.names import resolve_name, shorten_names
from analysis.data.policy import NO_POLICY, Policy
from analysis.data.side_columns import SideColumns
from analysis.errors import InputError
from analysis.stats.repeats import average_repeats

UNBOUNDED = (0.0, np.inf)


class Averaging(NamedTuple):
    """How a suite's average is made, for its reports to state. All are empty for one benchmark.

    Attributes:
        weights: Each benchmark with its weight.
        scales: Each rescaled benchmark with its worst and best possible score.
        missing_tasks: Each incomplete model with the benchmarks that it lacks.
        excluded_models: The models that the average leaves out.
    """

    weights: tuple[tuple[str, float], ...] = ()
    scales: tuple[tuple[str, tuple[float, float]], ...] = ()
    lower_is_better_tasks: tuple[str, ...] = ()
    missing_tasks: tuple[tuple[str, tuple[str, ...]], ...] = ()
    excluded_models: tuple[str, ...] = ()


class Fingerprint(NamedTuple):
    """What the logs of one benchmark state about its questions, to pair them with other scores.

    Attributes:
        questions: The ids, before any were dropped as missing.
        content_hashes: Of each question's wording; 0 if it is unknown. So are `key_hashes`, of its
            answer key.
        protocols: Each model with an entry of its `LogSettings.protocol`, as a key and a value.
    """

    questions: Sequence[str] = ()
    content_hashes: Sequence[int] | NDArray = ()
    key_hashes: Sequence[int] | NDArray = ()
    protocols: tuple[tuple[str, str, str], ...] = ()


@dataclass(frozen=True)
class Source:
    """What was read, in the words of the tool that wrote it. Empty fields are unknown."""

    tool: str = ""
    task: str = ""
    metric: str = ""
    filter: str = ""
    denominator: str = ""
    runs: str = ""
    stopped: bool = False  # whether the scores so far decided how many questions were asked
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = field(default=(), repr=False)
    diagnostics: tuple[Diagnostic, ...] = field(default=(), repr=False)
    # The benchmarks for which the tool reports a mean over subjects, and not over questions.
    macro_averaged_tasks: tuple[str, ...] = field(default=(), repr=False)
    # The table column of the runs, if making it the `sample` column would leave no runs.
    run_column: str = field(default="", repr=False)
    accepted_codes: tuple[str, ...] = field(default=(), repr=False)
    policy: Policy = field(default=NO_POLICY, repr=False)
    all_models: tuple[str, ...] = field(default=(), repr=False)  # before any was selected
    averaging: Averaging = field(default=Averaging(), repr=False)
    fingerprint: Fingerprint = field(default=Fingerprint(), repr=False, compare=False)

    def get_display_names(self, models: Iterable[str]) -> dict[str, str]:
        """Return a short name for each of `models` that no other model that was read shares."""
        models = list(models)
        display_names = _shorten_all_names(frozenset([*self.all_models, *models]))
        return {model: display_names[model] for model in models}


@lru_cache(maxsize=8)
def _shorten_all_names(models: frozenset[str]) -> dict[str, str]:
    return shorten_names(sorted(models))


class Runs(NamedTuple):
    """One model's runs over the questions, such as its seeds or prompt templates.

    Attributes:
        names: One for each run. Two models' runs pair by name, unless the names are numbers.
        scores: Shape (runs, questions), with NaN where a run lacks a question.
    """

    names: tuple[str, ...]
    scores: NDArray


@dataclass(frozen=True, eq=False, init=False)
class Results:
    """Scores of shape (models, questions).

    Scores of shape (models, questions, samples) are repeats of each question, with NaN for a
    sample that was not drawn. They are averaged, so repeats never count as more questions.

    Attributes:
        scores: One score per model and question; `uint8` when every score is 0 or 1.
        models: One name per row.
        questions: One id per column.
        clusters: The group of each question, such as its subject, or None.
        repeats: How many samples stand behind each score, or None when it is always one.
        sample_variance: Unbiased variance among those samples (0 for a single one), or None.
        runs: For each model, the `Runs` that its scores average; None if each has only one.
        bounds: The lowest and highest possible score, for each score's own interval; no test uses
            it. Unless stated, it runs from 0 to the first of 1, 5, 10, 100, 1,000... that holds
            every score, and likewise below 0.
        is_unbounded: Whether `bounds` was stated as (0, inf), as for a cost or a loss. The
            intervals then use no scale, and `bounds` holds a finite one for writing numbers.
        lower_is_better: As for a loss or a latency.
        tasks: For a `Suite`'s average: each benchmark's number of questions, in order, and weight.
        texts: Each question's wording, if `load` was asked for it and the log has it.
        side: What each answer carries beside its score, such as a cost; see `SideColumns`.
        source: The tool, task and metric that the scores came from.

    >>> results = Results([[1, 1, 0], [1, 0, 0]], models=["big", "small"])
    >>> results.select(["small"]).scores.tolist()
    [[1, 0, 0]]
    """

    scores: NDArray
    models: tuple[str, ...]
    questions: tuple[str, ...]
    clusters: tuple[str, ...] | None
    repeats: NDArray | None
    sample_variance: NDArray | None
    runs: tuple[Runs, ...] | None
    bounds: tuple[float, float]
    is_unbounded: bool
    lower_is_better: bool
    tasks: Mapping[str, tuple[int, float]] | None
    texts: tuple[str, ...] | None
    side: SideColumns
    source: Source

    def __init__(
        self,
        scores: ArrayLike,
        models: Iterable[object] | None = None,
        questions: Iterable[object] | None = None,
        *,
        clusters: Iterable[object] | None = None,
        repeats: ArrayLike | None = None,
        sample_variance: ArrayLike | None = None,
        runs: Iterable[Runs] | None = None,
        bounds: tuple[float, float] | None = None,
        lower_is_better: bool = False,
        tasks: Mapping[str, tuple[int, float]] | None = None,
        texts: Iterable[object] | None = None,
        side: SideColumns | None = None,
        source: Source | None = None,
    ) -> None:
        values = convert_scores(scores)
        if values.ndim == 3:
            cell_indices = np.arange(values[..., 0].size).repeat(values.shape[2])
            averages = average_repeats(cell_indices, values.ravel(), values[..., 0].size)
            values, repeats, sample_variance = (a.reshape(values.shape[:2]) for a in averages)
        model_count, question_count = values.shape
        if models is None:
            models = (f"model {index + 1}" for index in range(model_count))
        names = _require_unique(_validate_labels(models, model_count, "model names"), "model")
        ids = range(question_count) if questions is None else questions
        ids = _require_unique(_validate_labels(ids, question_count, "question ids"), "question")
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            raise InputError(f"{names[row]!r} has no finite score for question {ids[column]!r}.")
        counts, variances = _validate_repeats(repeats, sample_variance, values.shape)
        side = (side or SideColumns()).validate(values)
        if runs is not None:
            runs, side = _drop_empty_runs(_validate_runs(runs, values.shape), side)
        is_binary = ((values == 0) | (values == 1)).all()
        fields = {
            "scores": _freeze_array(values, np.uint8 if is_binary else np.float64),
            "models": names,
            "questions": ids,
            "clusters": None
            if clusters is None
            else _validate_labels(clusters, question_count, "clusters"),
            "repeats": counts,
            "sample_variance": variances,
            "runs": runs,
            "bounds": _resolve_bounds(values, bounds),
            "is_unbounded": bounds is not None and tuple(bounds) == UNBOUNDED,
            "lower_is_better": bool(lower_is_better),
            "tasks": tasks,
            "texts": None if texts is None else _validate_labels(texts, question_count, "texts"),
            "side": side,
            "source": source or Source(),
        }
        vars(self).update(fields)

    def __repr__(self) -> str:
        return f"<Results: {len(self.models):,} models x {len(self.questions):,} questions>"

    @property
    def binary(self) -> bool:
        """Whether every score is right or wrong, with nothing in between."""
        return self.scores.dtype == np.uint8 and self.bounds == (0, 1)

    @property
    def support(self) -> tuple[float, float]:
        """The lowest and highest possible score, which may be infinite."""
        return UNBOUNDED if self.is_unbounded else self.bounds

    @property
    def sign(self) -> int:
        """Turns a gap into an advantage."""
        return -1 if self.lower_is_better else 1

    @cached_property
    def cluster_codes(self) -> NDArray | None:
        """Each question's cluster as a number from 0, in order of cluster name."""
        if self.clusters is None:
            return None
        code_by_name = {name: code for code, name in enumerate(sorted(set(self.clusters)))}
        return _freeze_array(np.array(list(map(code_by_name.__getitem__, self.clusters))), np.intp)

    def index(self, model: str) -> int:
        """The row of a model, by its name or any unambiguous short form."""
        return self.models.index(resolve_name(str(model), self.models))

    def replace(self, *, source: Source, lower_is_better: bool | None = None) -> Results:
        """Return the same scores with another `source`, and perhaps another direction."""
        direction = self.lower_is_better if lower_is_better is None else lower_is_better
        replaced = copy.copy(self)
        vars(replaced).update(source=source, lower_is_better=direction)
        return replaced

    def replace_side(self, **changes: Any) -> Results:
        """Return the same scores with these fields of `side` changed."""
        if "labels" in changes:
            changes.setdefault("labeled_scores", None)
        replaced = copy.copy(self)
        vars(replaced).update(side=replace(self.side, **changes).validate(self.scores))
        return replaced

    def select(
        self, models: Sequence[str], *, bounds: tuple[float, float] | None = None
    ) -> Results:
        """The same questions for some of the models, in the order given, on any new `bounds`."""
        rows = [self.index(model) for model in models]
        if rows == list(range(len(self.models))) and not bounds:
            return self
        return Results(
            self.scores[rows],
            [self.models[row] for row in rows],
            self.questions,
            clusters=self.clusters,
            repeats=None if self.repeats is None else self.repeats[rows],
            sample_variance=None if self.sample_variance is None else self.sample_variance[rows],
            runs=self.runs and [self.runs[row] for row in rows],
            bounds=bounds or self.support,
            lower_is_better=self.lower_is_better,
            tasks=self.tasks,
            texts=self.texts,
            side=self.side.select_models(rows),
            source=self.source,
        )


def convert_scores(scores: ArrayLike) -> NDArray:
    try:
        values = np.asarray(scores)
        if values.dtype.kind not in "biuf":
            values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Scores must be a rectangular array of numbers: {error}") from None
    if values.ndim not in (2, 3) or values.size == 0:
        raise InputError(f"Scores must have shape (models, questions), not {values.shape}.")
    return values


def _validate_runs(runs: Iterable[Runs], shape: tuple[int, ...]) -> list[Runs]:
    checked = [
        Runs(tuple(map(str, names)), _freeze_array(scores, np.float64)) for names, scores in runs
    ]
    if len(checked) != shape[0] or any(r.scores.shape != (len(r.names), shape[1]) for r in checked):
        raise InputError("`runs` must give each model's run names, and scores for each of them.")
    return checked


def _drop_empty_runs(
    runs: list[Runs], side: SideColumns
) -> tuple[tuple[Runs, ...] | None, SideColumns]:
    """Treat a run with no score as absent. The runs become None if no model has several."""
    masks = [~np.isnan(model_runs.scores).all(axis=1) for model_runs in runs]
    if not all(mask.all() for mask in masks):
        runs = [
            Runs(tuple(compress(names, mask)), _freeze_array(scores[mask], np.float64))
            for (names, scores), mask in zip(runs, masks, strict=True)
        ]
        run_costs = side.run_costs and tuple(
            costs[mask] for costs, mask in zip(side.run_costs, masks, strict=True)
        )
        side = replace(side, run_costs=run_costs)
    has_several_runs = any(len(model_runs.names) > 1 for model_runs in runs)
    return tuple(runs) if has_several_runs else None, side


def _validate_repeats(
    repeats: ArrayLike | None, variance: ArrayLike | None, shape: tuple[int, ...]
) -> tuple[NDArray | None, NDArray | None]:
    if repeats is None and variance is None:
        return None, None
    counts, variances = np.asarray(repeats), np.asarray(variance)
    if counts.shape != shape or variances.shape != shape:
        raise InputError(f"`repeats` and `sample_variance` must both have shape {shape}.")
    if not ((counts >= 1).all() and (variances >= 0).all()):
        raise InputError("`repeats` must be at least 1, and `sample_variance` at least 0.")
    if (counts == 1).all():
        return None, None
    return _freeze_array(counts, np.int32), _freeze_array(variances, np.float64)


def _resolve_bounds(values: NDArray, explicit: tuple[float, float] | None) -> tuple[float, float]:
    lowest, highest = float(values.min()), float(values.max())
    if explicit is None:
        return -find_scale_end(-lowest) if lowest < 0 else 0.0, find_scale_end(highest)
    if tuple(explicit) == UNBOUNDED and lowest >= 0:
        small_scale_end = 2 * 10.0 ** ceil(log10(min(highest or 1, 1)))  # 0 to 1 means percent
        return 0.0, find_scale_end(highest) if highest > 1 else small_scale_end
    low, high = explicit
    if not (-np.inf < low <= lowest and highest <= high < np.inf and low < high):
        raise InputError(f"Scores run from {lowest:g} to {highest:g}, outside bounds {explicit}.")
    return float(low), float(high)


def find_scale_end(score: float) -> float:
    """Return a usual end of a scale. The best score would not do: no interval could pass it."""
    if score <= 5:
        return 1.0 if score <= 1 else 5.0
    return max(score, 10.0 ** min(ceil(log10(score)), 308))


def _validate_labels(labels: Iterable[object], count: int, kind: str) -> tuple[str, ...]:
    texts = tuple(map(str, labels))
    if len(texts) != count:
        raise InputError(f"Got {len(texts):,} {kind} where the scores need {count:,}.")
    return texts


def _require_unique(labels: tuple[str, ...], kind: str) -> tuple[str, ...]:
    if len(set(labels)) < len(labels):
        label, count = Counter(labels).most_common(1)[0]
        raise InputError(f"The {kind} {label!r} appears {count} times; each needs its own name.")
    return labels


def _freeze_array(values: NDArray, dtype: type) -> NDArray:
    frozen: NDArray = np.array(values, dtype=dtype, order="C")
    frozen.flags.writeable = False
    return frozen
