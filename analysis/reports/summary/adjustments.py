"""What was excluded, weighted, rescaled or inverted. Every output format states these."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import singledispatch

from analysis.data.results import Source
from analysis.reports.summary.cost import list_cost_adjustments
from analysis.reports.summary.labels import list_label_adjustments
from analysis.reports.summary.totals import list_card_adjustments
from analysis.tables import wording
from analysis.tables.base import AnalysisResult
from analysis.tables.gate_result import Gate

MAX_NAME_COUNT = 12
OMISSION_CODES = ("absent_model", "skipped_benchmark")  # of the diagnostics from reading


@singledispatch
def list_adjustments(result: AnalysisResult) -> list[str]:
    """Return one sentence for each way in which the scores are not plain means, higher first."""
    source = getattr(result, "source", None)
    if source is None:
        return []
    averaging = source.averaging
    omissions = {d.message for d in source.diagnostics if d.code in OMISSION_CODES}
    sentences = [note for note in source.notes if note in omissions]
    sentences += list_label_adjustments(result)
    sentences += [*_describe_exclusions(source), *_describe_weights(source)]
    if averaging.scales:
        scales = [
            f"{task} from {worst:g} (worst) to {best:g} (best)"
            for task, (worst, best) in averaging.scales
        ]
        sentences.append(f"The average rescales to a percentage: {_join_names(scales)}.")
    if averaging.lower_is_better_tasks:
        sentences.append(f"Lower is better on {_join_names(averaging.lower_is_better_tasks)}.")
    elif getattr(result, "lower_is_better", False):
        sentences.append("Lower is better.")
    if getattr(result, "average", None) == "subjects":
        tasks = source.macro_averaged_tasks if averaging.weights else ()
        scope = f" of {_join_names(tasks)}" if tasks else ""
        sentences.append(f"Each subject{scope} counts equally, whatever its size.")
    return [*sentences, *list_cost_adjustments(result)]


list_adjustments.register(list_card_adjustments)


@list_adjustments.register
def _list_gate_adjustments(gate: Gate) -> list[str]:
    return gate.comparison.adjustments


def _describe_exclusions(source: Source) -> Iterator[str]:
    averaging = source.averaging
    display_names = source.get_display_names([model for model, _ in averaging.missing_tasks])
    groups = defaultdict(list)
    for model, tasks in averaging.missing_tasks:
        groups[tasks, model in averaging.excluded_models].append(display_names[model])
    for (tasks, is_excluded), models in groups.items():
        lacks, is_ = ("lacks", "is") if len(models) == 1 else ("lack", "are")
        consequence = f", and {is_} left out of the average" if is_excluded else ""
        yield f"{_join_names(models)} {lacks} {_join_names(tasks)}{consequence}."


def _describe_weights(source: Source) -> Iterator[str]:
    weights = dict(source.averaging.weights)
    if excluded_tasks := [task for task, weight in weights.items() if not weight]:
        yield f"The average leaves out {_join_names(excluded_tasks)}."
    included = {task: weight for task, weight in weights.items() if weight}
    if len(set(included.values())) > 1:
        explicit = [f"{task} {weight:g}" for task, weight in included.items() if weight != 1]
        others = "; each other benchmark has 1" if len(explicit) < len(included) else ""
        yield f"The weights in the average are {_join_names(explicit)}{others}."
    elif len(included) > 1:
        yield f"The average weights {len(included):,} benchmarks equally."


def _join_names(names: Sequence[str]) -> str:
    return wording.join_names(names, MAX_NAME_COUNT)
