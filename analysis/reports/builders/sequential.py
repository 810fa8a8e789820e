"""The reports on a race, and on a pair that is being monitored."""

from collections.abc import Sequence
from typing import Any

from analysis.reports.builders import shared
from analysis.reports.document import Column, Interval, Report, ReportTable
from analysis.reports.summary.methods import build_methods_paragraph
from analysis.tables import wording
from analysis.tables.sequential import Anytime, Race
from analysis.tables.wording import UNIT_BOUNDS

STOPPED_SCORE_NOTE = (
    "Each score is where its model stopped, so an eliminated model's tends to look worse than it "
    "is. The intervals allow for that."
)
ANYTIME_METHOD = (
    "The test and the intervals are anytime-valid: they mix bets (Waudby-Smith and Ramdas 2024) "
    "over a beta prior (Robbins 1970), and assume that the questions came in random order."
)


def build_race_report(race: Race) -> Report:
    rows = race.models
    intervals = [(row["low"], row["score"], row["high"]) for row in rows]
    columns = [
        Column("Model", [row["model"] for row in rows], is_text=True),
        shared.build_count_column("Questions", (row["questions"] for row in rows)),
        *_build_score_columns("Score", intervals, race.level),
        Column("Outcome", _list_outcomes(race), is_text=True),
    ]
    size = wording.format_count(race.questions, "question")
    return Report(
        title=f"A race of {len(rows):,} models, on up to {size}",
        tables=[ReportTable(columns)],
        summary=race.full_summary,
        notes=[STOPPED_SCORE_NOTE] if race.saved else [],
        list_method_notes=lambda: build_methods_paragraph(_describe_race_method(race)),
    )


def _describe_race_method(race: Race) -> str:
    population = "a finite population" if race.finite_population else "a random sample"
    adjustment = ", with Bonferroni's adjustment for a model's rivals" * (len(race.models) > 2)
    return (
        f"Models answered the same questions in random order, which are treated as {population}. "
        f"After each round, pairs were tested with e-values{adjustment}. Each score's interval "
        "is a confidence sequence (Waudby-Smith and Ramdas 2024)."
    )


def _list_outcomes(race: Race) -> list[str]:
    names = race.source.get_display_names(row["model"] for row in race.models)

    def describe_outcome(row: dict[str, Any]) -> str:
        if race.gate is not None:
            return "baseline" if row["is_baseline"] else "candidate"
        outcome = "winner" if row["model"] == race.winner else "could be best"
        if row["beaten_by"]:
            outcome = f"beaten by {names[row['beaten_by']]}"
        return f"{outcome} (stored scores)" if row["is_baseline"] else outcome

    return list(map(describe_outcome, race.models))


def build_anytime_report(result: Anytime) -> Report:
    intervals = [
        (result.low_a, result.score_a, result.high_a),
        (result.low_b, result.score_b, result.high_b),
    ]
    columns = [
        Column("Model", [result.a, result.b], is_text=True),
        *_build_score_columns("Score so far", intervals, result.level),
        shared.build_count_column("Questions won", [result.a_only, result.b_only]),
    ]
    return Report(
        title=f"{result.a} against {result.b}, so far",
        tables=[ReportTable(columns)],
        summary=result.full_summary,
        list_method_notes=lambda: build_methods_paragraph(ANYTIME_METHOD),
    )


def _build_score_columns(heading: str, intervals: Sequence[Interval], level: float) -> list[Column]:
    ranges = [shared.format_score_range(low, high, UNIT_BOUNDS) for low, _, high in intervals]
    return [
        Column(heading, [wording.format_score(score) for _, score, _ in intervals]),
        Column(shared.format_interval_heading(level), ranges),
    ]
