"""`whichmodel redraw`."""

from typing import Annotated

from typer import Option

import analysis
from analysis.cli.figure import FigureFile, draw_ranks, draw_result
from analysis.cli.options import Average, Cluster, Reading, Sources, option, with_reading
from analysis.cli.output import Output, with_output
from analysis.errors import InputError


@with_reading
@with_output
def redraw(
    sources: Sources,
    reading: Reading,
    output: Output,
    sizes: Annotated[
        str | None, option("N,N", "Questions in a draw.  [default: 30 up to all of them]")
    ] = None,
    draws: Annotated[int, option("N", "Draws at each size.")] = 2000,
    seed: Annotated[int, option("N", "The same seed gives the same draws.")] = 0,
    top: Annotated[int, option("K", "How many of the top ranks to follow.")] = 3,
    ranks: Annotated[
        bool, Option("--ranks", help="Show how often each model takes each rank.")
    ] = False,
    cluster: Cluster = False,
    average: Average = None,
    figure: FigureFile = None,
) -> None:
    """Resample the questions, and count how often the order holds."""
    from analysis.reports.builders.redraws import build_rank_tables

    parsed_sizes = None if sizes is None else _parse_sizes(sizes)
    results = reading.load(sources)
    redraws = analysis.redraw(
        results,
        sizes=parsed_sizes,
        draws=draws,
        seed=seed,
        top=top,
        cluster=cluster,
        average=average,
        progress=True,
    )
    if figure and ranks:
        draw_ranks(redraws, figure)
    elif figure:
        draw_result(redraws, figure)
    report = redraws.to_report()
    if ranks:
        report.tables += build_rank_tables(redraws)
    output.print(
        data=lambda: redraws.to_dict(ranks=ranks),
        frame=lambda: redraws.rank_table if ranks else redraws.curve,
        report=lambda: report,
    )


def _parse_sizes(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    # A leading zero follows a thousands separator: 14,042 is not 14 and 42.
    if not all(part.isdecimal() and not part.startswith("0") for part in parts):
        raise InputError(f"--sizes takes whole numbers from 1, such as 30,100,1000, not {text!r}.")
    return list(map(int, parts))
