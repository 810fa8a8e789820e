"""Sentences about people's labels: the correction, its plan, and the sheet to fill in."""

from pathlib import Path

from analysis.reports.document import Summary
from analysis.tables import wording
from analysis.tables.label_planning import LabelPlan
from analysis.tables.labels import LabelSummary, collect_label_summaries

RANDOM_DRAW = "The labelled questions must be drawn at random"


def list_label_adjustments(result: object) -> list[str]:
    """Return the statement that the scores are corrected, if they are."""
    summaries = collect_label_summaries(result)
    if not summaries:
        return []
    counted = [labels for task, labels in summaries.items() if task] or [summaries[""]]
    count = wording.format_count(sum(labels.answer_count for labels in counted), "label")
    return [f"Scores are the judge's, corrected by {count} from people. {RANDOM_DRAW}."]


def list_label_caveats(result: object) -> list[str]:
    """Return whether the labels change the winner: overall, or else on some benchmarks."""
    summaries = collect_label_summaries(result)
    if "" in summaries and summaries[""].winner_changed:
        return [_describe_change(summaries[""])]
    reversed_tasks = [task for task, labels in summaries.items() if _is_overruled(labels)]
    if not reversed_tasks:
        return []
    return [
        f"The labels do not confirm the judge's winner on {wording.join_names(reversed_tasks)}."
    ]


def describe_uncorrected(labels: LabelSummary) -> str:
    """Return the judge's agreement with the labels and, for a pair, its own test."""
    results, uncorrected = labels.context.results, labels.uncorrected
    agreement = f"agrees with {wording.format_proportion(labels.agreement)} of the labels"
    if not results.binary:
        agreement = f"is on average {wording.format_proportion(1 - labels.agreement)} of the scale"
        agreement += " from the labels"
    text = f"The judge {agreement}."
    if "gap" not in uncorrected:
        return text
    gap, low, high = (
        wording.format_gap(uncorrected[key], results.bounds) for key in ("gap", "low", "high")
    )
    pvalue = wording.format_pvalue_clause(uncorrected["p"], labels.level)
    return (
        f"{text} Uncorrected, the gap is {gap} ({low} to {high}; {pvalue}). Questions won and lost "
        f"are counted by people, on the {labels.count:,} that are labelled for both."
    )


def summarize_label_plan(plan: LabelPlan) -> Summary:
    gap = wording.format_points(plan.gap, plan.bounds)
    goal = f"a true gap of {gap} {wording.format_percent(plan.power)} of the time"
    scope = f" of the {plan.questions:,}" if plan.questions else ""
    agreement = wording.format_proportion(plan.agreement, 0)
    reason = f"That assumes a judge with {agreement} agreement"
    if plan.pilot:
        reason += f", as on the pilot's {plan.pilot_labels:,} labelled questions"
    if plan.labels and plan.labels_without_judge and plan.labels >= plan.labels_without_judge:
        reason += "; such a judge saves no labels"
    elif plan.labels_without_judge:
        reason += f"; without a judge, it takes {plan.labels_without_judge:,}"
    test = f"The test is at the {wording.format_percent(plan.level)} level"
    if plan.comparisons > 1:
        test += f", allowing for {plan.comparisons:,} comparisons"
    remarks = [f"{test}. {RANDOM_DRAW}."]
    if plan.labels is None:
        decision = f"Even labels for every one{scope} questions would not detect {goal}."
        return Summary(decision, f"{reason}.", ["Add questions, and plan again."], remarks)
    decision = f"Label both answers to {plan.labels:,}{scope} questions to detect {goal}."
    action = f"To draw them at random, run whichmodel label with --count {plan.labels}."
    return Summary(decision, f"{reason}.", [action], remarks)


def describe_sheet(
    path: Path, questions: int, rows: int, labeled_rows: int, has_answers: bool, has_key: bool
) -> list[str]:
    """Return what `label` wrote, from the fields of its result, and what to do with it."""
    copied = f", {labeled_rows:,} of them already labelled" if labeled_rows else ""
    lines = [
        f"Wrote {path}: {wording.format_count(questions, 'random question')}, with a row for each "
        f"of {wording.format_count(rows, 'answer')}{copied}.",
        "Fill in the label column from the top with yes, no or a rating. You may stop at any "
        "row, but skip none.",
        f"Then add --labels {path} to rank or compare.",
    ]
    if not has_answers:
        remedy = (
            "Use the key file" if has_key else "Add --key FILE for each row's model, and use it"
        )
        lines.insert(
            1,
            f"These results hold no answers. {remedy} to fill in the answer column, but keep it "
            "from the people who label.",
        )
    return lines


def _is_overruled(labels: LabelSummary) -> bool:
    return labels.uncorrected_winner not in (None, labels.winner)


def _describe_change(labels: LabelSummary) -> str:
    context = labels.context
    name = context.display_names[context.results.models.index(labels.uncorrected_leader)]
    uncorrected = context.uncorrected
    if len(set(uncorrected.evidence.means[uncorrected.order[:2]])) == 1:
        return "The labels decide the order: by the judge alone, the top two models tie."
    if labels.winner is None and labels.uncorrected_winner:
        claim = f"The judge alone makes {name} the winner"
        return f"{claim}, which the labels do not confirm; add {context.sample_name}."
    if labels.leader == labels.uncorrected_leader:
        return (
            f"The labels decide the winner: by the judge alone, {name}'s lead is not significant."
        )
    role = "winner" if labels.winner else "leader"
    position = "is significantly better" if labels.uncorrected_winner else "leads"
    return f"The labels change the {role}: by the judge alone, {name} {position}."
