"""`whichmodel lm-eval`: lm-evaluation-harness's own command, with `--model whichmodel`."""

import atexit
import gc
import sys

import typer

from analysis.cli.status import BAD_INPUT
from analysis.errors import InputError

# Every argument goes to lm-eval, `--help` included.
CONTEXT_SETTINGS = {
    "allow_extra_args": True,
    "ignore_unknown_options": True,
    "help_option_names": [],
}


def run_lm_eval(context: typer.Context) -> None:
    """Run lm-evaluation-harness's own command, with --model whichmodel available."""
    from analysis.scoring.lm_eval_registry import register_engine

    register_engine()
    from lm_eval.__main__ import cli_evaluate

    atexit.unregister(gc.freeze)  # triton, which torch imports, lists uncollected objects as leaks
    sys.argv = ["lm-eval", *context.args]
    try:
        cli_evaluate()
    except SystemExit as error:
        if error.code:  # lm-eval has printed its message; status 1 would mean a failed gate
            raise typer.Exit(BAD_INPUT) from None
    except BrokenPipeError:
        raise
    except (ImportError, OSError, ValueError) as error:
        raise InputError(f"lm-eval stopped: {error}") from error
