"""`whichmodel gap`."""

from typing import Annotated

from typer import Argument, Option

import analysis
from analysis.cli.options import Level, option
from analysis.cli.output import Output, with_output


@with_output
def gap(
    totals: Annotated[
        list[str],
        Argument(metavar="SCORES", help="Two scores, like 71.8% 70.0%; or a model card's table."),
    ],
    output: Output,
    questions: Annotated[
        list[str] | None, option("N", "How many both models answered; for a table, or TASK=N.")
    ] = None,
    a: Annotated[str | None, Option("--a", metavar="NAME", help="A model in the table.")] = None,
    b: Annotated[str | None, Option("--b", metavar="NAME", help="Another one.")] = None,
    percent: Annotated[bool, Option("--percent", help="Bare numbers are percentages.")] = False,
    unit: Annotated[
        list[str] | None, option("TASK=percent", "One row's unit: percent, fraction or raw.")
    ] = None,
    lower_is_better: Annotated[
        bool, Option("--lower-is-better", help="As for an error rate, where no name says so.")
    ] = False,
    higher_is_better: Annotated[
        bool, Option("--higher-is-better", help="Where a name suggests otherwise.")
    ] = False,
    direction: Annotated[
        list[str] | None, option("TASK=lower", "One row's direction: lower or higher.")
    ] = None,
    level: Level = 0.95,
) -> None:
    """Test two published totals, without the answers behind them."""
    result = analysis.gap(
        *totals,
        questions=questions,
        a=a,
        b=b,
        percent=percent,
        unit=unit,
        lower_is_better=lower_is_better,
        higher_is_better=higher_is_better,
        direction=direction,
        level=level,
    )
    output.print(data=result.to_dict, frame=result.to_frame, report=result.to_report)
