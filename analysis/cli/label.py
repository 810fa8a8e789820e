"""`whichmodel label`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import analysis
from analysis.cli.options import Reading, Sources, option, with_reading
from analysis.cli.streams import print_result
from analysis.cli.writer import declare_output


@with_reading
def label(
    sources: Sources,
    reading: Reading,
    out: Annotated[
        Path, Option(metavar="FILE", callback=declare_output, help="The sheet: .csv or .xlsx.")
    ],
    count: Annotated[int, option("N", "The questions to draw from each benchmark.")] = 100,
    seed: Annotated[int, option("N", "Selects the draw.")] = 0,
    labels: Annotated[
        str | None, option("NAME", "Copy the labels of an earlier sheet, or of a column.")
    ] = None,
    key: Annotated[
        Path | None,
        Option(metavar="FILE", callback=declare_output, help="Also write each row's model."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Write a blind sheet of random questions for people to label."""
    from analysis.reports.summary.labels import describe_sheet

    results = reading.load(sources, labels=labels, text=True)
    sheet = analysis.label(results, out=out, count=count, seed=seed, key=key)
    if as_json:
        print_result(json.dumps(asdict(sheet), default=str))
    else:
        print_result("\n".join(describe_sheet(**asdict(sheet), has_key=key is not None)))
