"""The `whichmodel` command: arguments in, tables out.

Every command imports NumPy and the rest inside its body, so that `--help` answers at once.
"""

import atexit
import gc
from typing import Annotated

import typer

from analysis.cli import (
    audit,
    book,
    compare,
    gap,
    label,
    lm_eval,
    plan,
    race,
    rank,
    read,
    redraw,
    score,
    upset,
)
from analysis.cli.status import StatusGroup, StrictCommand
from analysis.cli.streams import buffer_standard_output, print_result

app = typer.Typer(
    cls=StatusGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print_result(f"whichmodel {version('whichmodel')}")
        raise typer.Exit


@app.callback()
def whichmodel(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """How much of a leaderboard gap belongs to the models, and how much to the questions drawn?

    Exit status: 0 success, 1 a gate failed, 2 bad input, 3 a fault in whichmodel itself.
    """


for command in (
    rank.rank,
    compare.compare,
    read.read,
    audit.audit,
    gap.gap,
    redraw.redraw,
    upset.upset,
    plan.plan,
    label.label,
    score.score,
    race.race,
    book.book,
):
    app.command(cls=StrictCommand)(command)
app.command("lm-eval", context_settings=lm_eval.CONTEXT_SETTINGS)(lm_eval.run_lm_eval)


def main() -> None:
    # Most of a short command is imports, whose objects are never garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    buffer_standard_output()
    app(prog_name="whichmodel")
