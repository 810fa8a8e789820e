"""`whichmodel upset`."""

from typing import Annotated

import analysis
from analysis.cli.options import option
from analysis.cli.output import Output, with_output


@with_output
def upset(
    output: Output,
    questions: Annotated[int, option("N", "The size of the benchmark.")],
    weak: Annotated[float, option("P", "The weaker model's true accuracy, such as 0.70.")],
    strong: Annotated[float, option("P", "The stronger model's true accuracy.")],
    correlation: Annotated[float, option("R", "Between their right and wrong answers.")] = 0,
    under: Annotated[float, option("P", "Find the size with upsets rarer than this.")] = 0.05,
) -> None:
    """The exact probability that the truly weaker model ties or wins."""
    output.print_single_row(analysis.upset(questions, weak, strong, correlation, under=under))
