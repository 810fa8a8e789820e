"""`whichmodel audit`."""

import analysis
from analysis.cli.figure import FigureFile, draw_result
from analysis.cli.options import Average, Cluster, Level, Reading, Sources, with_reading
from analysis.cli.output import Output, with_output


@with_reading
@with_output
def audit(
    sources: Sources,
    reading: Reading,
    output: Output,
    level: Level = 0.95,
    cluster: Cluster = False,
    average: Average = None,
    figure: FigureFile = None,
) -> None:
    """List questions whose key or grader is suspect, and say whether they decide the ranking."""
    results = reading.load(sources, answers=True)
    result = analysis.audit(results, level=level, cluster=cluster, average=average)
    if figure:
        draw_result(result, figure)
    output.print(data=result.to_dict, frame=result.to_frame, report=result.to_report)
