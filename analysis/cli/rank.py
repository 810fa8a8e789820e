"""`whichmodel rank`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import analysis
from analysis.cli.figure import FigureFile, draw_pairs, draw_result
from analysis.cli.options import (
    Average,
    Cluster,
    Cost,
    Labels,
    Level,
    Reading,
    Sources,
    option,
    with_reading,
)
from analysis.cli.output import Output, with_output
from analysis.errors import InputError

if TYPE_CHECKING:
    from analysis.reports.document import Report


@with_reading
@with_output
def rank(
    sources: Sources,
    reading: Reading,
    output: Output,
    pairs: Annotated[bool, Option("--pairs", help="Show the test of every pair.")] = False,
    cost: Cost = None,
    margin: Annotated[
        float | None, option("M", "With --cost, name the cheapest model within this of the best.")
    ] = None,
    labels: Labels = None,
    level: Level = 0.95,
    cluster: Cluster = False,
    average: Average = None,
    figure: FigureFile = None,
) -> None:
    """Rank models with error bars, and say which could be the best."""
    results = reading.load(sources, cost=cost, labels=labels)
    leaderboard = analysis.rank(
        results, level=level, cluster=cluster, average=average, margin=margin, progress=True
    )
    overall = leaderboard.overall
    if pairs and overall is None:
        raise InputError("--pairs needs an average, or one benchmark: choose it with --task.")
    if figure and pairs and overall:
        draw_pairs(overall, figure)
    elif figure:
        draw_result(leaderboard, figure)

    def build_report() -> "Report":
        from analysis.reports.builders.leaderboard import build_pair_table

        report = leaderboard.to_report()
        if pairs and overall and overall.lead:
            report.tables.append(build_pair_table(overall))
        return report

    build_frame = (lambda: leaderboard.pairs) if pairs else leaderboard.to_frame
    output.print(data=leaderboard.to_dict, frame=build_frame, report=build_report)
