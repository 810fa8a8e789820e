"""The report on a leaderboard, and the table of its pairs."""

from analysis.data.suite import as_suite
from analysis.reports.builders import charts, shared
from analysis.reports.builders.failures import build_failure_tables
from analysis.reports.document import Column, Report, ReportTable
from analysis.reports.summary.methods import build_methods_paragraph, describe_columns
from analysis.tables import wording
from analysis.tables.leaderboard import Leaderboard

COLUMN_NOTES = {
    "Rank": "the ranks that the data allows, for all models at once.",
    "Tier": "each is significantly better than all later tiers.",
    "By cluster": "the interval if the clusters, too, are a random sample.",
    "Runs": "how many, and their lowest and highest score.",
    "Sampling": "the part of a score's variance that more repeats could remove.",
}


def build_leaderboard_report(leaderboard: Leaderboard) -> Report:
    table = _build_score_table(leaderboard)
    model_count = len(leaderboard.columns["model"])
    headings = {column.heading for column in table.insert_tier_column().columns}
    if model_count == 1:
        headings.remove("Rank")
    size = shared.format_size(leaderboard.questions, leaderboard.clusters)
    return Report(
        title=f"{wording.format_count(model_count, 'model')} on {size}",
        tables=[table, *build_failure_tables(as_suite(leaderboard.context.results))],
        summary=leaderboard.full_summary,
        notes=[f"{name}: {text}" for name, text in COLUMN_NOTES.items() if name in headings],
        list_method_notes=lambda: _list_method_notes(leaderboard, "By cluster" in headings),
        list_charts=lambda: [charts.build_score_chart(leaderboard, "Scores, the best first")],
    )


def _list_method_notes(leaderboard: Leaderboard, has_cluster_column: bool) -> list[str]:
    methods = build_methods_paragraph(
        describe_columns({"": leaderboard.context}, leaderboard.level),
        shared.CLUSTER_METHOD if has_cluster_column else "",
        describe_ranking_method("All") if leaderboard.pair_count else "",
    )
    return [*list_leader_notes(leaderboard), *methods]


def describe_ranking_method(opening: str) -> str:
    return (
        f"{opening} pairs of models were tested, with the p-values adjusted for their number (Holm "
        "1979). Rank ranges follow from those tests, and a model is tied with the best if no other "
        "is significantly better."
    )


def list_leader_notes(leaderboard: Leaderboard) -> list[str]:
    """Return the selection bias of the top score, and the interval that allows for it."""
    if len(leaderboard.could_be_best) < 2:
        return []
    leader, bounds = leaderboard.leader, leaderboard.bounds
    name = leaderboard.source.get_display_names([leader.model])[leader.model]
    low, high = (wording.format_score(value, bounds) for value in (leader.low, leader.high))
    interval = f"Allowing for its selection as the leader, {name}'s interval is {low} to {high}."
    return [f"{interval} {_describe_selection_bias(leaderboard)}"]


def format_rank_ranges(leaderboard: Leaderboard) -> list[str]:
    ranges = zip(leaderboard.columns["rank_low"], leaderboard.columns["rank_high"], strict=True)
    return [f"{low}" if low == high else f"{low}-{high}" for low, high in ranges]


def _build_score_table(leaderboard: Leaderboard) -> ReportTable:
    values, bounds = leaderboard.columns, leaderboard.bounds
    model_count = len(values["model"])

    def format_ranges(prefix: str) -> list[str]:
        ranges = zip(values[f"{prefix}low"], values[f"{prefix}high"], strict=True)
        return [shared.format_score_range(low, high, bounds) for low, high in ranges]

    best_mask = list(values["could_be_best"]) if model_count > 1 else []
    scores = [wording.format_score(score, bounds) for score in values["score"]]
    columns = [
        Column("Model", values["model"], is_text=True),
        Column("Rank", format_rank_ranges(leaderboard)),
        Column("Score", scores, best_mask=best_mask),
        Column(shared.format_interval_heading(leaderboard.level), format_ranges("")),
    ]
    if "cluster_low" in values and not leaderboard.cluster:
        columns.append(Column("By cluster", format_ranges("cluster_"), is_secondary=True))
    sampling_shares = values.get("sampling_share", ())
    if "runs" in values:
        runs = zip(values["runs"], format_ranges("run_"), strict=True)
        cells = [f"{run_count}: {score_range}" for run_count, score_range in runs]
        columns.append(Column("Runs", cells, is_secondary=True))
    elif any(share is not None for share in sampling_shares):
        cells = ["" if s is None else wording.format_proportion(s, 0) for s in sampling_shares]
        columns.append(Column("Sampling", cells, is_secondary=True))
    intervals = list(zip(values["low"], values["score"], values["high"], strict=True))
    # One tier, or one for each model, would add nothing to the ranks.
    tiers = list(values["tier"]) if 1 < max(values["tier"]) < model_count else []
    return ReportTable(columns, shared.build_score_drawings(intervals, bounds), tiers=tiers)


def build_pair_table(leaderboard: Leaderboard) -> ReportTable:
    """Return the table of `--pairs`."""
    pairs, level = leaderboard.pairs, leaderboard.level
    intervals = list(zip(pairs["holm_low"], pairs["gap"], pairs["holm_high"], strict=True))
    display_names = leaderboard.source.get_display_names(leaderboard.columns["model"])
    names = pairs["a"].map(display_names) + " vs " + pairs["b"].map(display_names)
    bounds = [leaderboard.bounds] * len(pairs)
    columns = [
        Column("Pair", list(names), is_text=True),
        *shared.build_gap_columns(intervals, bounds, level, list(pairs["different"])),
        shared.build_pvalue_column("Raw p", pairs["p"], level),
        shared.build_pvalue_column("Holm p", pairs["p_holm"], level),
    ]
    legend = (
        "Holm p is adjusted for all the pairs. Each interval is widened just enough to agree with "
        "it, so they do not all hold at once."
    )
    return ReportTable(columns, caption="Every pair.", legend=legend)


def _describe_selection_bias(leaderboard: Leaderboard) -> str:
    def format_bias(bias: float) -> str:
        # The estimate is simulated, so digits finer than a score's would be noise.
        return wording.format_score(bias, leaderboard.bounds).replace("%", " points")

    estimate, if_tied = (
        format_bias(leaderboard.luck.estimate),
        format_bias(leaderboard.luck.if_level),
    )
    if not any(digit in if_tied for digit in "123456789"):
        return "The top score's selection bias is negligible."
    text = f"The top score's selection bias is about {estimate}"
    if estimate == if_tied:
        return f"{text}."
    return f"{text}, or {if_tied} if the contenders are truly tied."
