"""The table of each model's failed answers."""

from collections import Counter, defaultdict

from analysis.data.side_columns import FAILURES
from analysis.data.suite import Suite
from analysis.reports.builders.shared import build_count_column
from analysis.reports.document import Column, ReportTable
from analysis.tables import wording
from analysis.tables.failures import count_failures

MAX_TASK_COUNT = 3


def build_failure_tables(suite: Suite) -> list[ReportTable]:
    """Return a table of the models that have failed answers, the most first; or none."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    task_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for task, results in suite.items():
        for index, model in enumerate(results.models):
            failures = Counter(
                {n: c for n, c in (count_failures(results, index) or {}).items() if c}
            )
            if failures:
                counts[model] += failures
                task_counts[model][task] = failures.total()
    if not counts:
        return []
    models = sorted(counts, key=lambda model: (-counts[model].total(), model))
    columns = [Column("Failed answers", models, is_text=True)]
    for name in FAILURES:
        if any(model_counts[name] for model_counts in counts.values()):
            heading = name.replace("_", " ").capitalize()
            columns.append(build_count_column(heading, (counts[model][name] for model in models)))
    if not suite.is_single:
        tasks = ([task for task, _ in task_counts[model].most_common()] for model in models)
        cells = [wording.join_names(names, MAX_TASK_COUNT) for names in tasks]
        columns.append(Column("Benchmarks", cells, is_text=True))
    return [ReportTable(columns)]
