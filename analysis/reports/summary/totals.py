"""The three lines on published totals. `checker.js` writes those of a `Gap` alike."""

from collections.abc import Callable

from analysis.reports.document import Summary
from analysis.tables import wording
from analysis.tables.totals import CardGaps, Gap

SETTLE = "To settle it, get both models' per-question results and use compare."


def summarize_gap(gap: Gap) -> Summary:
    size = wording.format_count(gap.questions, "question")
    decision, reason, action = _describe_outcome(gap, f"{gap.a} against {gap.b} on {size}")
    caveats = []
    if gap.impossible:
        caveats.append(
            f"Check the size: {size} cannot give {wording.join_names(gap.impossible)}, except as "
            "an average over runs or subjects."
        )
    if gap.rounding_matters:
        caveats.append("Get the exact counts: others that round to these scores change the answer.")
    if gap.lower_is_better and gap.gap:
        reason += f" Lower is better, so {gap.a if gap.gap < 0 else gap.b} is ahead."
    return Summary(decision, reason, [*caveats, action])


def _describe_outcome(gap: Gap, subject: str) -> tuple[str, str, str]:
    if gap.shown:
        pvalue = wording.format_pvalue_clause(gap.p_high, gap.level)
        return (
            f"{subject} is a significant difference.",
            f"That holds however the answers overlap (at worst {pvalue}).",
            "Check that both scores come from the same questions and prompts.",
        )
    if gap.shown is False:
        pvalue = wording.format_pvalue_clause(gap.p_low, gap.level)
        return (
            f"{subject} is not a significant difference.",
            f"That holds however the answers overlap (at best {pvalue}).",
            "To tell the models apart, use more questions.",
        )
    max_count = gap.most_disagreements or 0
    proportion = wording.format_proportion(max_count / gap.questions)
    least = wording.format_pvalue(gap.p_low, gap.level).replace("< ", "under ")
    greatest = wording.format_pvalue(gap.p_high, gap.level)
    return (
        f"It depends: {subject} is significant only if the models disagree on at most "
        f"{max_count:,} ({proportion}).",
        f"With a lead of {abs(gap.right_a - gap.right_b):,}, p ranges from {least} to {greatest}.",
        SETTLE,
    )


def summarize_card(card: CardGaps) -> Summary:
    def select_tasks(predicate: Callable[[Gap], object]) -> list[str]:
        by_size = sorted(card.tasks, key=lambda item: -abs(item[1].gap))
        return [task for task, gap in by_size if predicate(gap)]

    def join_clauses(*clauses: tuple[str, list[str] | tuple[str, ...]]) -> list[str]:
        return [text.format(wording.join_names(tasks)) for text, tasks in clauses if tasks]

    undecided = select_tasks(lambda gap: gap.shown is None)
    sides = join_clauses(
        ("worse on {}", select_tasks(lambda gap: gap.shown and gap.advantage < 0)),
        ("better on {}", select_tasks(lambda gap: gap.shown and gap.advantage > 0)),
    )
    decision = f"The totals establish no difference between {card.a} and {card.b}."
    if sides:
        sides[0] = sides[0].replace(" on ", f" than {card.b} on ", 1)
        decision = f"{card.a} is significantly {', and '.join(sides)}."
    reasons = join_clauses(
        ("On {}, it depends on how the answers overlap.", undecided),
        ("On {}, the gap is not significant.", select_tasks(lambda gap: gap.shown is False)),
    )
    caveats = join_clauses(
        ("Check the size of {}: it cannot give a score.", select_tasks(lambda gap: gap.impossible))
    )
    action = SETTLE if undecided else "Check that both models had the same questions and prompts."
    reason = " ".join(reasons) or "That holds however the answers overlap."
    return Summary(decision, reason, [*caveats, action])


def list_card_adjustments(card: CardGaps) -> list[str]:
    tasks_by_sentence = {
        "A score is missing on {}.": card.left_out,
        "Not tested, as the scores are not proportions: {}.": card.other_scale,
        "Lower is better on {}.": [task for task, gap in card.tasks if gap.lower_is_better],
    }
    items = tasks_by_sentence.items()
    return [text.format(wording.join_names(tasks, 12)) for text, tasks in items if tasks]
