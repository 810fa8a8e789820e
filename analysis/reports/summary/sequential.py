"""The three lines of a race, of a pair that is being monitored, and of a gate on either."""

from collections.abc import Mapping

import numpy as np

from analysis.reports.document import Status, Summary
from analysis.reports.summary.gate import summarize_findings
from analysis.reports.summary.intervals import describe_advantage, describe_interval
from analysis.reports.summary.pairs import describe_significance
from analysis.stats.decisions import is_equivalent
from analysis.stats.noninferiority import Outcome
from analysis.tables import wording
from analysis.tables.gate_result import Gate
from analysis.tables.sequential import Anytime, Lead, Race, SequentialFindings
from analysis.tables.wording import UNIT_BOUNDS

RANDOM_ORDER = "Look as often as you like, provided that the questions come in random order."
RAISE_LIMIT = "To continue, raise --max-evaluations and run again; the stored scores are reused."


def summarize_race(race: Race) -> Summary:
    if race.gate is not None:
        return race.gate.full_summary
    names = race.source.get_display_names(row["model"] for row in race.models)
    return Summary(
        _describe_decision(race, names), _describe_race_lead(race, names), _list_actions(race)
    )


def _describe_decision(race: Race, names: Mapping[str, str]) -> str:
    survivors = wording.join_names([names[model] for model in race.could_be_best], 4)
    scope = _describe_population(race)
    if race.reached_limit:
        return f"No winner within the limit on evaluations: {survivors} could each be the best."
    if race.winner is None:
        size = wording.format_count(race.questions, "question")
        return f"No winner: after all {size}, {survivors} could each be the best {scope}."
    if len(race.could_be_best) == 1:
        return f"{names[race.winner]} is the best {scope}."
    if _is_exact(race):
        return f"{survivors} tie for the best score {scope}."
    margin = wording.format_points(race.margin)
    return f"{names[race.winner]} is the best or within {margin} of the best, {scope}."


def _describe_race_lead(race: Race, names: Mapping[str, str]) -> str:
    lead = race.lead
    preposition = {1: " of", 0: " with", -1: ""}[int(np.sign(lead.advantage))]
    advantage = describe_advantage(lead.advantage, UNIT_BOUNDS)
    position = f"{names[lead.a]} is {advantage}{preposition} {names[lead.b]}"
    size = wording.format_count(lead.questions, "question")
    if _is_exact(race):
        return f"On all {size}, {position}."
    # Either of two tied models can get a positive bound, so stating one would double the error.
    bound = "truly no worse"
    if lead.low < 0:
        bound = f"at most {wording.format_points(lead.low)} behind"
    level = wording.format_percent(race.level)
    return f"After {size}, {position}, and with {level} confidence {bound}."


def _list_actions(race: Race) -> list[str]:
    if race.reached_limit:
        return [RAISE_LIMIT]
    if race.winner is None:
        change = "a wider --margin" if race.margin else "--margin"
        return [f"For a winner, run again with {change} or --finite-population; scores are reused."]
    if not race.saved:
        return ["There is nothing more to evaluate: the race needed every answer."]
    return [f"There is no need to evaluate more: {_describe_cost(race)}."]


def _describe_cost(race: Race) -> str:
    paid_count = sum(not row["is_baseline"] for row in race.models)
    total = wording.format_count(race.questions * paid_count, "answer")
    saving = wording.format_probability(race.saved, 0)
    return f"{race.evaluation_count:,} of {total} sufficed, saving {saving}"


def _describe_population(race: Race) -> str:
    if race.finite_population:
        size = wording.format_count(race.questions, "question")
        return f"on exactly {'these' if race.questions > 1 else 'this'} {size}"
    return "on questions like these"


def _is_exact(race: Race) -> bool:
    """Return whether the first two models answered the whole of a finite population."""
    return race.finite_population and race.lead.questions == race.questions


def summarize_anytime(result: Anytime) -> Summary:
    lead = result.lead
    if lead.advantage < 0:
        lead = Lead(lead.b, lead.a, lead.questions, -lead.advantage, -lead.high, -lead.low)
    names = result.source.get_display_names([lead.a, lead.b])
    answer = describe_significance(names[lead.a], names[lead.b], result.different)
    pvalue = wording.format_pvalue_clause(result.p, result.level)
    decision = f"{answer}{'' if result.different else ' so far'} (anytime {pvalue})."
    reason = _describe_lead(lead, names[lead.a], result.level)
    if result.margin:
        is_within = is_equivalent(lead.low, lead.high, result.margin)
        position = "is within" if is_within else "extends beyond"
        reason += f" That interval {position} the margin of {wording.format_points(result.margin)}."
    return Summary(decision, reason, [RANDOM_ORDER])


def _describe_lead(lead: Lead, subject: str, level: float) -> str:
    size = wording.format_count(lead.questions, "question")
    position = describe_advantage(lead.advantage, UNIT_BOUNDS)
    interval = describe_interval((lead.low, lead.high), UNIT_BOUNDS, level)
    return f"After {size}, {subject} is {position} ({interval})."


@summarize_findings.register(SequentialFindings)
def _summarize_gate(findings: SequentialFindings, gate: Gate) -> Summary:
    result = gate.comparison
    assert isinstance(result, Race | Anytime)
    lead = findings.lead
    names = result.source.get_display_names([lead.a, lead.b])
    is_exact = isinstance(result, Race) and _is_exact(result)
    worse = "worse" if is_exact else "significantly worse"
    status, decision = _describe_outcome(findings, names[lead.a], names[lead.b], worse)
    reason = _describe_lead(lead, "it", result.level)
    if isinstance(result, Anytime):
        return Summary(f"{decision}.", reason, [RANDOM_ORDER], status=status)
    if is_exact:
        reason = _describe_race_lead(result, names)
    actions = _list_actions(result)
    if result.winner is None and not result.reached_limit:
        actions = ["Every question is answered, so this is the ordinary gate's verdict."]
    scope = f", {_describe_population(result)}" if result.finite_population else ""
    return Summary(f"{decision}{scope}.", reason, actions, status=status)


def _describe_outcome(
    findings: SequentialFindings, candidate: str, baseline: str, worse: str
) -> tuple[Status, str]:
    margin = wording.format_points(findings.margin)
    possible_loss = wording.format_points(findings.lead.low)
    if findings.outcome is Outcome.SIGNIFICANT:
        size = f", by more than {margin}" if findings.margin else ""
        return Status.FAILED, f"Failed: {candidate} is {worse} than {baseline}{size}"
    if findings.outcome is Outcome.INCONCLUSIVE and findings.require_no_worse:
        loss = f"could be up to {possible_loss} worse than {baseline}"
        return Status.FAILED, f"Failed: {candidate} {loss}, and the margin is {margin}"
    if findings.lead.high < 0:
        is_within = findings.outcome is Outcome.RULED_OUT
        size = "but within the margin" if is_within else "perhaps by more than the margin"
        loss = f"is {worse} than {baseline}, {size}"
        return Status.WARNING, f"Passed with a warning: {candidate} {loss}"
    if findings.outcome is Outcome.INCONCLUSIVE:
        loss = (
            f"is not significantly worse than {baseline}, yet could be up to {possible_loss} worse"
        )
        return Status.WARNING, f"Passed, but inconclusive: {candidate} {loss}"
    size = f", within the margin of {margin}" if findings.margin else ""
    return Status.PASSED, f"Passed: {candidate} is no worse than {baseline}{size}"
