"""The three lines of an audit."""

from analysis.reports.document import Summary
from analysis.stats.audit import Flag
from analysis.tables import wording
from analysis.tables.audit import Audit, RankingEffect


def summarize_audit(audit: Audit) -> Summary:
    """Return how many questions are suspect, whether they decide the ranking, and what to do."""
    remarks = [_describe_concentration(audit), _describe_missing_answers(audit)]
    if not audit.questions:
        size = wording.format_count(audit.question_count, "question")
        return Summary(
            f"No question is suspect, among {size} and {audit.model_count:,} models.",
            "Some model gets each one right, and weak models never beat strong ones by more than "
            "chance.",
            ["An audit can miss faulty questions, so also review a random sample."],
            remarks,
        )
    count = wording.format_subset(len(audit.questions), audit.question_count, "question")
    verb = "is" if len(audit.questions) == 1 else "are"
    decision = f"{count[0].upper()}{count[1:]} {verb} suspect; {_describe_effect(audit)}."
    action = "Check their keys and grading by hand; none was removed. To list all, add --csv."
    changes = [_describe_change(audit, ranking) for ranking in audit.rankings if ranking.changes]
    return Summary(decision, _describe_flags(audit), [action], [*changes, *remarks])


def _describe_effect(audit: Audit) -> str:
    changed = [ranking for ranking in audit.rankings if ranking.changes]
    pronoun = "it" if len(audit.questions) == 1 else "them"
    if not changed:
        return f"leaving {pronoun} out does not change the verdict"
    ranking = changed[0]
    if ranking.could_be_best_without is None:
        return f"too few others remain to rank the models{_describe_scope(audit, ranking)}"
    leader = ranking.could_be_best_without[0]
    effect = "changes which models could be the best"
    if leader != ranking.could_be_best[0]:
        effect = f"puts {audit.source.get_display_names([leader])[leader]} first"
    return f"leaving {pronoun} out {effect}{_describe_scope(audit, ranking)}"


def _describe_flags(audit: Audit) -> str:
    same_answer_count = audit.flag_counts[Flag.SAME_WRONG_ANSWER]
    missed_count = same_answer_count + audit.flag_counts[Flag.ALL_WRONG]
    clauses = []
    if missed_count:
        agreement = f" ({same_answer_count:,} with the same answer)" if same_answer_count else ""
        clauses.append(f"every model misses {missed_count:,}{agreement}")
    if inverted_count := audit.flag_counts[Flag.INVERTED]:
        clauses.append(f"weak models significantly beat strong ones on {inverted_count:,}")
    return f"{', and '.join(clauses).capitalize()}."


def _describe_scope(audit: Audit, ranking: RankingEffect) -> str:
    if audit.suite.is_single:
        return ""
    return " on average" if ranking.task is None else f" on {ranking.task}"


def _describe_change(audit: Audit, ranking: RankingEffect) -> str:
    def join_models(models: list[str]) -> str:
        return wording.join_names(list(audit.source.get_display_names(models).values()), 6)

    if ranking.could_be_best_without is None:
        return ""
    return (
        f"With all questions, {join_models(ranking.could_be_best)} could be the best"
        f"{_describe_scope(audit, ranking)}; without the suspect ones, "
        f"{join_models(ranking.could_be_best_without)}."
    )


def _describe_concentration(audit: Audit) -> str:
    if not audit.groups:
        return ""
    name, flag_count, size = audit.groups[0]
    return f"Flags are most frequent in {name}: {flag_count:,} of its {size:,} questions."


def _describe_missing_answers(audit: Audit) -> str:
    if audit.has_answers:
        return ""
    return "These results hold no answers, so it is unknown whether the wrong ones agree."
