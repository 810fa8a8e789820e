"""The tables of a pair's clusters: all of them on request, and else those that differ."""

from analysis.reports.builders import charts, shared
from analysis.reports.document import Column, ReportTable
from analysis.tables import wording
from analysis.tables.breakdown import Breakdown
from analysis.tables.comparison import Comparison
from analysis.tables.suites import SuiteComparison


def build_cluster_tables(result: Comparison | SuiteComparison) -> list[ReportTable]:
    if result.by:
        return [_build_full_table(result.cluster_breakdown)]
    differences = result.locations.clusters
    if not differences:
        return []
    intervals = [(difference.low, difference.gap, difference.high) for difference in differences]
    bounds = [difference.results.bounds for difference in differences]
    columns = [
        Column("Cluster", [difference.name for difference in differences], is_text=True),
        Column("Won-lost", [f"{d.win_count:,}-{d.loss_count:,}" for d in differences]),
        *shared.build_gap_columns(intervals, bounds, result.level, [True] * len(differences)),
    ]
    clusters = wording.format_subset(len(differences), result.locations.cluster_count, "cluster")
    caption = f"The difference is significant in {clusters}, the largest loss first."
    return [ReportTable(columns, caption=caption)]


def list_cluster_rows(result: Comparison | SuiteComparison) -> list[charts.GapRow]:
    """Return a chart's row for each cluster in which the difference is significant."""
    differences = result.locations.clusters
    return [charts.GapRow(d, charts.classify_difference(d, True)) for d in differences]


def describe_cluster_method(result: Comparison | SuiteComparison) -> str:
    if not result.locations.cluster_count:
        return ""
    method = (
        "Each cluster was tested on its own questions, with the p-values adjusted for all "
        f"{result.locations.cluster_count:,} (Holm 1979)."
    )
    shrinkage = " Shrunk gaps are empirical Bayes estimates (Efron and Morris 1975)."
    return method + shrinkage if result.by else method


def _build_full_table(breakdown: Breakdown) -> ReportTable:
    rows = breakdown.rows
    names = [breakdown.qualify_name(row["task"], row["cluster"]) for row in rows]
    bounds = [breakdown.benchmarks[row["task"]].bounds for row in rows]
    intervals = [(row["low"], row["gap"], row["high"]) for row in rows]
    shrunk_gaps = map(wording.format_gap, (row["shrunk_gap"] for row in rows), bounds)
    columns = [
        Column("Cluster", names, is_text=True),
        Column("Won-lost", [f"{row['a_only']:,}-{row['b_only']:,}" for row in rows]),
        *shared.build_gap_columns(
            intervals, bounds, breakdown.level, [row["different"] for row in rows]
        ),
        shared.build_pvalue_column("Holm p", (row["p_holm"] for row in rows), breakdown.level),
        Column("Shrunk", list(shrunk_gaps)),
    ]
    legend = (
        f"{shared.format_holm_legend('clusters')} Shrunk is the better estimate of the true gap, "
        "as a small cluster's is mostly noise."
    )
    return ReportTable(columns, caption="By cluster, the largest loss first.", legend=legend)
