"""`race`: evaluate several models, each only until the decision about it is made.

`elimination` is the loop, which knows a model only as an `Evaluator`. `sources` selects one of the
modules that implement it; `baseline` adds models whose scores are already stored.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from analysis.data.diagnostics import Severity, create_note
from analysis.data.results import Source
from analysis.errors import Advice, InputError
from analysis.files.scores import get_score_paths
from analysis.racing import sources
from analysis.racing.baseline import Baseline, load_baseline
from analysis.racing.elimination import run_elimination
from analysis.racing.evaluator import Evaluator
from analysis.scoring.questions.sampling import shuffle_ids
from analysis.stats.elimination import RaceRule
from analysis.tables import validation
from analysis.tables.gate import validate_margin
from analysis.tables.race_gate import add_gate
from analysis.tables.sequential import Entrant, Race

MAX_MODEL_COUNT = 200


def race(
    models: str | Path | Sequence[str] | Mapping[str, Callable[[list[Any]], Iterable[float]]],
    out: str | Path,
    *,
    questions: int | Sequence[Any] | Mapping[Any, Any] | None = None,
    level: float = 0.95,
    margin: float | None = None,
    finite_population: bool = False,
    max_evaluations: int | None = None,
    seed: int = 0,
    baseline: Any = None,
    baseline_model: str | None = None,
    missing: str | None = None,
    fail_if_worse: bool = False,
    require_no_worse: bool = False,
    reuse_scores: bool = False,
    lm_eval: str | None = None,
    inspect: str | None = None,
    metric: str | None = None,
    filter: str | None = None,
    tool_options: Mapping[str, Any] | None = None,
    mmlu: str | Path | None = None,
    file: str | Path | None = None,
    ids: str | Path | None = None,
    shots: int | None = None,
    protocol: str | None = None,
    dtype: str | None = None,
    progress: bool = True,
) -> Race:
    """Score models in rounds, each until it is significantly worse. Call again to resume.

    Args:
        models: Hub ids or directories; or a roster's name, or a file with one on each line. Or a
            mapping from names to functions, each of which takes a list of items and returns a
            score from 0 to 1 for each. A function's stored scores belong to its name.
        out: The directory for the scores.
        questions: For functions, the items: a sequence, or a mapping from ids. Otherwise the size
            of a random sample to race on; by default all.
        level: The minimum probability that the verdict is right.
        margin: Stop once one model is within this of the best. For a gate, the tolerated loss.
        finite_population: Decide on exactly these questions, not on questions like them.
        max_evaluations: The limit on answers, over all the models and all resumed calls.
        seed: The seed of the question order.
        baseline: Stored results, as a source for `load` or as `Results`. Their models compete at
            no cost.
        baseline_model: The one model of `baseline` to keep.
        missing: "shared", to race on only those questions that `baseline` has.
        fail_if_worse: Gate the one model against the baseline, as `Comparison.gate` does.
        require_no_worse: The same, but fail unless a loss of more than `margin` is ruled out.
        reuse_scores: Let a gate pass on only the scores that a finished race stored in `out`.
        lm_eval: The name of an lm-eval task, on which lm-eval scores the models.
        inspect: An Inspect task, likewise.
        metric: For `lm_eval` or `inspect`, as in `load`; so is `filter`.
        tool_options: Further keyword arguments for that tool.
        mmlu: For local models, as in `score`; so are `file`, `ids`, `shots`, `protocol`, `dtype`.
        progress: Whether standard error shows a progress bar, and how many scores are reused.

    Raises:
        InputError: Also if a model fails to score a question; every score so far is stored.
    """
    arguments = locals()
    option_names = (name for names in sources.OPTIONS_BY_KIND.values() for name in names)
    options = {name: arguments[name] for name in option_names if arguments[name] is not None}
    kind = sources.detect_kind(models, options)
    model_list = sources.list_models(kind, models)
    is_gate = fail_if_worse or require_no_worse
    level = validation.validate_level(level)
    margin = validate_margin(0 if margin is None else margin, (0, 1))
    _check_entrants(len(model_list), baseline is not None, is_gate)
    if baseline is None and (baseline_model or missing):
        raise InputError("`baseline_model` and `missing` apply only with `baseline`.")
    if max_evaluations is not None:
        max_evaluations = validation.validate_count(
            "max_evaluations", max_evaluations, len(model_list), 10**12
        )

    output_directory = Path(out).expanduser()
    task, evaluators = sources.create_evaluators(
        kind, model_list, questions, output_directory, seed, options
    )
    question_ids = shuffle_ids(task.question_ids, seed)
    if kind in sources.TOOL_MODULES and questions is not None:
        sample_size = validation.validate_count("questions", questions, 1, len(question_ids))
        question_ids = question_ids[:sample_size]
    source = Source(task.tool or kind, task.name, task.metric, task.filter, stopped=True)
    if baseline is not None:
        stored = load_baseline(
            baseline,
            task,
            question_ids,
            model=baseline_model,
            missing=missing,
            candidate_names=[evaluator.name for evaluator in evaluators],
            is_gate=is_gate,
        )
        source = _add_baseline_notes(source, stored, len(question_ids))
        evaluators, question_ids = [*evaluators, *stored.evaluators], stored.question_ids
    if len(evaluators) > MAX_MODEL_COUNT:
        raise InputError(f"A race takes at most {MAX_MODEL_COUNT} models, got {len(evaluators):,}.")

    is_local = kind == "local models"
    rule = RaceRule(len(question_ids), level, margin, bool(finite_population), is_gate, is_local)
    candidate = evaluators[0]
    has_finished_before = get_score_paths(output_directory, candidate.name)[0].exists()
    with ExitStack() as stack:
        for evaluator in evaluators:
            evaluator.open(stack)
        stored_count = len(candidate.get_scores())
        if progress and not is_local:  # the engine has its own progress bars
            _report_stored_scores(evaluators, output_directory)
        state = run_elimination(
            evaluators,
            question_ids,
            rule,
            lower_is_better=task.lower_is_better,
            max_evaluations=max_evaluations,
            progress=progress and not is_local,
        )
        entrants = [_finish_evaluator(evaluator, question_ids) for evaluator in evaluators]
    result = Race.from_state(state, entrants, source, task.lower_is_better)
    if not is_gate:
        return result
    result = add_gate(result, entrants, require_no_worse)
    # A local model's weights are in its record. Any other is known only by its name and settings.
    is_replay = has_finished_before and len(candidate.get_scores()) == stored_count
    if result.gate and is_replay and not (is_local or reuse_scores):
        raise InputError(
            f"The gate stopped. An earlier race stored every score of {candidate.name} that it "
            "needed, so it has not judged the model as it is now. Set `out` to a new directory.",
            "stale_scores",
            [Advice("If the model is unchanged", {"reuse_scores": True}, function="race")],
        )
    return result


def _check_entrants(model_count: int, has_baseline: bool, is_gate: bool) -> None:
    if is_gate and not (has_baseline and model_count == 1):
        raise InputError(
            "A gate needs exactly one model as the candidate, and a `baseline`; got "
            f"{model_count} and {'a' if has_baseline else 'no'} baseline."
        )
    if model_count < 2 - has_baseline:
        raise InputError(
            f"A race needs at least 2 models, or 1 and a `baseline`; got {model_count}."
        )


def _add_baseline_notes(source: Source, baseline: Baseline, question_count: int) -> Source:
    """Return `source` with the baseline's diagnostics, without advice that `race` cannot take."""
    diagnostics = [replace(diagnostic, advice=()) for diagnostic in baseline.diagnostics]
    if dropped_count := question_count - len(baseline.question_ids):
        message = (
            f"Left out {dropped_count:,} questions that the baseline lacks or failed to answer."
        )
        diagnostics.append(create_note("missing_scores", message))
    notes = tuple(d.message for d in diagnostics if d.severity is not Severity.DETAIL)
    return replace(source, diagnostics=tuple(diagnostics), notes=notes)


def _report_stored_scores(evaluators: Sequence[Evaluator], output_directory: Path) -> None:
    if count := sum(len(e.get_scores()) for e in evaluators if not e.is_free):
        print(f"Resuming with the {count:,} scores in {output_directory}.", file=sys.stderr)


def _finish_evaluator(evaluator: Evaluator, question_ids: Sequence[str]) -> Entrant:
    """Write every stored score, also any that an earlier call with other settings requested."""
    scores = evaluator.get_scores()
    evaluator.write_results(list(scores))
    scored_ids = takewhile(scores.__contains__, question_ids)
    return Entrant(
        evaluator.name,
        np.array([scores[question_id] for question_id in scored_ids], float),
        is_baseline=evaluator.is_free,
        truncated_count=getattr(evaluator, "truncated_count", 0),
    )
