"""The gate on a race between a candidate and its stored baseline."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.data.results import Results
from analysis.errors import InputError
from analysis.stats.noninferiority import Outcome
from analysis.tables.sequential import Entrant, Lead, Race, SequentialFindings
from analysis.tables.verbs import compare


def add_gate(race: Race, entrants: Sequence[Entrant], require_no_worse: bool) -> Race:
    """Return `race` with its gate. `entrants` are the candidate and then the baseline.

    Raises:
        InputError: If a pass could hide a regression.
    """
    lead, outcome = race.lead, Outcome.INCONCLUSIVE
    if race.winner is not None:
        outcome = Outcome.RULED_OUT if race.winner == lead.a else Outcome.SIGNIFICANT
    elif not race.reached_limit:
        lead, outcome = _run_fixed_size_gate(race, entrants, require_no_worse)
    elif not require_no_worse:
        raise InputError(
            f"The gate stopped. `max_evaluations` ended the race undecided, after "
            f"{lead.questions:,} of {race.questions:,} questions. To resume, raise it.",
            "max_evaluations",
        )
    findings = SequentialFindings(lead, outcome, race.margin, require_no_worse)
    # Ruling out a loss of more than the margin ends the race, but beats nobody.
    beaten_by = {
        lead.a: lead.b if lead.high < 0 or outcome is Outcome.SIGNIFICANT else None,
        lead.b: lead.a if lead.low > 0 else None,
    }
    models = [row | {"beaten_by": beaten_by[row["model"]]} for row in race.models]
    could_be_best = [row["model"] for row in race.models if beaten_by[row["model"]] is None]
    return replace(race, lead=lead, models=models, could_be_best=could_be_best, _findings=findings)


def _run_fixed_size_gate(
    race: Race, entrants: Sequence[Entrant], require_no_worse: bool
) -> tuple[Lead, Outcome]:
    """Return the outcome of the ordinary gate, which has more power once all is answered.

    Each wrong outcome has probability alpha / 2 here and alpha / 2 in the race: alpha in all.
    """
    names = [entrant.name for entrant in entrants]
    scores = [entrant.scores for entrant in entrants]
    results = Results(scores, names, bounds=(0, 1), lower_is_better=race.lower_is_better)
    comparison = compare(results, names[0], names[1], level=race.level)
    gate = comparison.gate(race.margin, require_no_worse=require_no_worse)
    low, high = sorted(results.sign * bound for bound in (comparison.low, comparison.high))
    outcome = Outcome.INCONCLUSIVE
    if gate.conclusive:
        outcome = Outcome.SIGNIFICANT if gate.failed else Outcome.RULED_OUT
    return replace(race.lead, low=low, high=high), outcome
