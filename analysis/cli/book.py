"""`whichmodel book`."""

import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from analysis.cli.options import Average, Cluster, Cost, Labels, Reading, with_reading
from analysis.cli.streams import print_result
from analysis.errors import InputError


@with_reading
def book(
    reading: Reading,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="RESULTS", help="Without any, the project's own book is built."),
    ] = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="A new or empty directory, or an earlier site.")
    ] = Path("_build/html"),
    study: Annotated[
        str | None, Option(metavar="ROSTER", help="The roster that the project's book shows.")
    ] = None,
    scores: Annotated[
        Path | None, Option(metavar="DIR", help="Rosters' scores, laid out like data/scores.")
    ] = None,
    cluster: Cluster = False,
    average: Average = None,
    cost: Cost = None,
    labels: Labels = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The name of your report.")] = None,
) -> None:
    """Build a static site from your results, or the project's book."""
    if not all(map(find_spec, ["jupyter_book", "matplotlib", "anywidget"])):
        raise InputError('Building a book needs the `book` extra: pip install ".[book]"')
    if not sources and (reading != Reading() or cost or labels):
        raise InputError("Options that say how to read results need RESULTS.")
    from analysis.publishing import build

    # Exiting by an exception stops the builder, and removes the copy of the results.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    results = reading.load(sources, cost=cost, labels=labels) if sources else None
    front_page = build.book(
        results, out=out, study=study, scores=scores, cluster=cluster, average=average, title=title
    )
    print_result(f"Open {front_page}")
