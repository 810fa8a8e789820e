"""`whichmodel plan`."""

from typing import Annotated

from typer import Argument, Option

import analysis
from analysis.cli.options import (
    Average,
    Cluster,
    Labels,
    Level,
    Power,
    Reading,
    option,
    with_reading,
)
from analysis.cli.output import Output, with_output
from analysis.errors import InputError


@with_reading
@with_output
def plan(
    reading: Reading,
    output: Output,
    more_sources: Annotated[
        list[str] | None, Argument(metavar="RESULTS", help="More files for --pilot.")
    ] = None,
    gap: Annotated[float | None, option("G", "The true gap to detect: 0.03 is 3 points.")] = None,
    questions: Annotated[int | None, option("N", "How many questions there are.")] = None,
    margin: Annotated[float | None, option("M", "Or: the margin of a test of equivalence.")] = None,
    pilot: Annotated[
        list[str] | None, option("RESULTS", "Measure how the models differ from these.")
    ] = None,
    a: Annotated[
        str | None, Option("--a", metavar="NAME", help="A model in the pilot.  [default: first]")
    ] = None,
    b: Annotated[
        str | None, Option("--b", metavar="NAME", help="Another one.  [default: second]")
    ] = None,
    accuracy: Annotated[float | None, option("P", "The weaker model's.  [default: 0.7]")] = None,
    correlation: Annotated[
        float | None, option("R", "Between their right and wrong answers.  [default: 0]")
    ] = None,
    disagreement: Annotated[
        float | None, option("P", "Or: the proportion that only one model gets right.")
    ] = None,
    variance: Annotated[
        float | None, option("V", "Or: the variance of the true gap across questions.")
    ] = None,
    sample_variance: Annotated[
        float | None, option("V", "The variance among one model's samples of a question.")
    ] = None,
    samples: Annotated[int | None, option("K", "Samples per question.")] = None,
    runs: Annotated[int | None, option("K", "Runs of each model, for a pilot with runs.")] = None,
    labels: Labels = None,
    agreement: Annotated[
        float | None, option("P", "Or: how often a judge agrees with people's labels.")
    ] = None,
    comparisons: Annotated[int, option("N", "How many pairs will be tested.")] = 1,
    level: Level = 0.95,
    power: Power = 0.8,
    cluster: Cluster = False,
    average: Average = None,
) -> None:
    """How many questions a gap needs, or the reverse.

    Give --gap to get the questions, --questions to get the gap, or both to get the power. With
    --labels or --agreement, give --gap to get the number of questions that people must label.
    """
    if not pilot and (more_sources or labels or reading != Reading()):
        raise InputError("To plan from results, name them with --pilot.")
    pair = None if a is None or b is None else [a, b]
    result = analysis.plan(
        gap=gap,
        margin=margin,
        questions=questions,
        pilot=reading.load(pilot + (more_sources or []), pair, labels=labels) if pilot else None,
        a=a,
        b=b,
        accuracy=accuracy,
        correlation=correlation,
        disagreement=disagreement,
        variance=variance,
        sample_variance=sample_variance,
        samples=samples,
        runs=runs,
        comparisons=comparisons,
        level=level,
        power=power,
        cluster=cluster,
        average=average,
        agreement=agreement,
    )
    output.print_single_row(result)
