"""The report on one pair of models."""

from analysis.reports.builders import charts, shared
from analysis.reports.builders.clusters import (
    build_cluster_tables,
    describe_cluster_method,
    list_cluster_rows,
)
from analysis.reports.builders.failures import build_failure_tables
from analysis.reports.document import Chart, Column, Report, ReportTable
from analysis.reports.summary.methods import build_methods_paragraph, describe_columns
from analysis.tables import wording
from analysis.tables.comparison import Comparison

TEXTBOOK_TESTS = {"mid_p": "mid-p", "asymptotic_p": "asymptotic", "paired_t_p": "plain paired t"}


def build_comparison_report(comparison: Comparison) -> Report:
    tables = [_build_score_table(comparison), _build_test_table(comparison)]
    candidate, baseline = comparison.display_names
    size = shared.format_size(comparison.questions, comparison.clusters)
    return Report(
        title=f"{candidate} against {baseline} on {size}",
        tables=[
            *tables,
            *build_failure_tables(comparison.suite),
            *build_cluster_tables(comparison),
        ],
        summary=comparison.full_summary,
        list_method_notes=lambda: _list_method_notes(comparison),
        list_charts=lambda: [_build_chart(comparison)],
    )


def _build_chart(comparison: Comparison) -> Chart:
    difference = comparison.to_difference("All questions")
    overall = charts.GapRow(
        difference, charts.classify_difference(difference, comparison.different)
    )
    parts = list_cluster_rows(comparison)
    return charts.build_gap_chart(comparison.display_names, parts, overall, comparison.level)


def _build_score_table(comparison: Comparison) -> ReportTable:
    scores = comparison.score_a, comparison.score_b
    columns = [
        Column("Model", [comparison.a, comparison.b], is_text=True),
        Column("Score", [wording.format_score(score, comparison.bounds) for score in scores]),
        shared.build_count_column("Questions won", [comparison.a_only, comparison.b_only]),
    ]
    variance_splits = comparison.variance_a, comparison.variance_b
    if runs := comparison.runs:
        bounds = comparison.bounds
        ranges = [
            f"{len(scores)}: {shared.format_score_range(min(scores), max(scores), bounds)}"
            for scores in (comparison.run_scores_a, comparison.run_scores_b)
            if scores
        ]
        wins = [f"{count:,} of {runs.match_ups:,}" for count in (runs.a_won, runs.b_won)]
        columns.append(Column("Runs", ranges))
        columns.append(Column("Runs won" if runs.paired else "Match-ups won", wins))
    elif any(variance_splits):
        proportions = [
            wording.format_proportion(split.sampling_share, 0) if split else ""
            for split in variance_splits
        ]
        columns.append(Column("Variance from sampling", proportions))
    return ReportTable(columns)


def _build_test_table(comparison: Comparison) -> ReportTable:
    clustered_name = "Paired, by cluster"
    main_name = clustered_name if comparison.cluster else "Paired"
    tests = {main_name: (comparison.low, comparison.high, comparison.p)}
    if clustered := comparison.clustered_test:
        tests[clustered_name] = clustered.lower_bound, clustered.upper_bound, clustered.pvalue
    tests["If unpaired"] = comparison.unpaired_low, comparison.unpaired_high, comparison.unpaired_p
    intervals = [(low, comparison.gap, high) for low, high, _ in tests.values()]
    markers = [comparison.different and name == main_name for name in tests]
    columns = [
        Column("Test", list(tests), is_text=True),
        *shared.build_gap_columns(
            intervals, [comparison.bounds] * len(tests), comparison.level, markers
        ),
        shared.build_pvalue_column(
            "p", (pvalue for _, _, pvalue in tests.values()), comparison.level
        ),
    ]
    drawings = shared.build_gap_drawings(intervals, comparison.bounds)
    return ReportTable(columns, drawings)


def _list_method_notes(comparison: Comparison) -> list[str]:
    notes = ["The verdict rests on the first test."]
    if comparison.correlation is not None:
        notes[0] += f" The models' scores are correlated {comparison.correlation:.2f}."
    if comparison.questions_needed and not comparison.different:
        size = wording.format_count(
            wording.round_up_estimate(comparison.questions_needed), "question"
        )
        notes.append(
            f"A true gap of exactly the one seen would need {size}; one half as large, four times "
            "that."
        )
    if comparison.detectable_gap is not None and comparison.different:
        gap = wording.format_points(comparison.detectable_gap, comparison.bounds)
        power = wording.format_percent(comparison.power)
        notes.append(f"This many questions detect a true gap of {gap} {power} of the time.")
    alternatives = comparison.alternatives
    unused = [
        f"{name} {wording.format_pvalue(alternatives[key], comparison.level)}"
        for key, name in TEXTBOOK_TESTS.items()
        if key in alternatives
    ]
    if "newcombe_low" in alternatives:
        low, high = alternatives["newcombe_low"], alternatives["newcombe_high"]
        unused.append(
            f"Newcombe's interval {shared.format_gap_range(low, high, comparison.bounds)}"
        )
    has_cluster_row = comparison.clustered_test and not comparison.cluster
    methods = build_methods_paragraph(
        describe_columns({"": comparison.context}, comparison.level),
        shared.CLUSTER_METHOD if has_cluster_row else "",
        "The unpaired row combines the two scores' own intervals.",
        describe_cluster_method(comparison),
    )
    return [*notes, f"Not used: {'; '.join(unused)}.", *methods]
