"""The report on re-draws, and the tables of each model's ranks."""

from analysis.reports.builders import shared
from analysis.reports.document import (
    Column,
    IntervalChart,
    IntervalColumn,
    Report,
    ReportTable,
    Status,
)
from analysis.reports.summary.methods import build_methods_paragraph
from analysis.tables import wording
from analysis.tables.redraws import Redraws

MAX_RANK_COLUMN_COUNT = 6
SIZE_HEADINGS = {"size": "Questions", "clusters": "Clusters"}


def build_redraw_report(redraws: Redraws) -> Report:
    curve, model_count = redraws.columns, len(redraws.models)
    headings = {"first": "#1 again", "first_outright": "Outright", "first_or_tied": "Or tied"}
    if model_count > 2:
        top_count = min(redraws.top, model_count)
        headings[f"top{redraws.top}_order"] = f"Top {top_count} order"
        headings[f"top{redraws.top}_set"] = f"Top {top_count} set"
    columns = [
        shared.build_count_column(heading, curve[key])
        for key, heading in SIZE_HEADINGS.items()
        if key in curve
    ]
    for key, heading in headings.items():
        cells = list(map(wording.format_proportion, curve[key]))
        columns.append(Column(heading, cells, is_secondary=key.startswith("top")))
    intervals = [(0, proportion, proportion) for proportion in curve["first"]]
    drawings = IntervalColumn(intervals, (0, 1), ("0%", "100%"))
    max_standard_error = max(curve[f"{key}_se"].max() for key in headings)
    title = (
        f"{wording.format_count(model_count, 'model')} on "
        f"{wording.format_count(redraws.questions, 'question')}, "
        f"re-drawn {wording.format_count(redraws.draws, 'time')}"
    )
    return Report(
        title=f"{title} by cluster" if redraws.cluster else title,
        tables=[ReportTable(columns, drawings)],
        summary=redraws.full_summary,
        notes=[
            "#1 again, which is drawn, shares the credit for a tie. Outright counts a tie as a "
            "loss, and Or tied as a win.",
            "By chance, these proportions are off by up to about "
            f"{wording.format_points(2 * max_standard_error)}: two Monte Carlo standard errors.",
        ],
        list_method_notes=lambda: build_methods_paragraph(
            f"Each re-draw is a bootstrap sample (Efron 1979), with seed {redraws.seed}."
        ),
        list_charts=lambda: [_build_chart(redraws, drawings)],
    )


def _build_chart(redraws: Redraws, drawings: IntervalColumn) -> IntervalChart:
    return IntervalChart(
        title="How often the leader comes first again",
        labels=[wording.format_count(size, "question") for size in redraws.sizes],
        values=list(map(wording.format_proportion, redraws.columns["first"])),
        statuses=[Status.NEUTRAL] * len(redraws.sizes),
        column=drawings,
    )


def build_rank_tables(redraws: Redraws) -> list[ReportTable]:
    """Return the tables of `--ranks`, one for each size."""
    tables = []
    for size, ranks in zip(redraws.sizes, redraws.ranks, strict=True):
        top_ranks = enumerate(ranks.T[:MAX_RANK_COLUMN_COUNT], start=1)
        proportions = {f"#{rank}": values for rank, values in top_ranks}
        if len(ranks) > MAX_RANK_COLUMN_COUNT:
            proportions["Lower"] = ranks[:, MAX_RANK_COLUMN_COUNT:].sum(axis=1)
        columns = [Column("Model", redraws.models, is_text=True)]
        for heading, values in proportions.items():
            columns.append(
                Column(heading, [wording.format_proportion(value, 0) for value in values])
            )
        caption = f"Ranks in draws of {wording.format_count(size, 'question')}"
        tables.append(ReportTable(columns, caption=caption))
    return tables
