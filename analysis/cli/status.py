"""Messages and exit statuses. Scripts read 1 as a failed gate, so nothing else gives it."""

import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from analysis.cli.advice import print_error, record_invocation
from analysis.cli.page import start_page
from analysis.cli.streams import discard_unwritten_output, print_message
from analysis.cli.writer import check_outputs
from analysis.errors import InputError

GATE_FAILED = 1
BAD_INPUT = 2
CRASHED = 3
PIPE_CLOSED = 141  # what a shell reports for SIGPIPE


class StrictCommand(TyperCommand):
    """Refuses a repeated option, of which Typer would keep the last, and an unsafe output file."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        start_page(ctx.info_name, args)
        values, _, parameters = self.make_parser(ctx).parse_args(list(args))
        record_invocation(ctx, values)
        for parameter, count in Counter(parameters).items():
            if count > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                raise InputError(f"{parameter.opts[0]} is given {count} times. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        check_outputs(ctx)
        return super().invoke(ctx)


class StatusGroup(TyperGroup):
    """Catches errors before Typer, which gives status 1 for Abort, EOFError and a closed pipe."""

    def make_context(self, *args: Any, **kwargs: Any) -> Any:
        with _translate_errors():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: Any) -> Any:
        with _translate_errors():
            return super().invoke(ctx)


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Print an exception's message, if standard error can be written, and exit with its status."""
    try:
        yield
    except (typer.Exit, KeyboardInterrupt):
        raise
    except BrokenPipeError:
        raise typer.Exit(PIPE_CLOSED) from None
    except BaseException as error:  # a panic in a Rust extension is not an Exception
        if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > CRASHED:
            raise  # a signal handler's status
        is_bad_input = isinstance(error, InputError) or _is_usage_error(error)
        with suppress(Exception):
            _print_exception(error)
        raise typer.Exit(BAD_INPUT if is_bad_input else CRASHED) from None
    finally:
        discard_unwritten_output()


def _is_usage_error(error: BaseException) -> bool:
    return hasattr(error, "format_message")  # Typer does not export its ClickException


def _print_exception(error: Any) -> None:
    if isinstance(error, InputError):
        print_error(error)
    elif _is_usage_error(error):
        error.show()
    else:
        print_message("".join(traceback.format_exception(error)))
        print_message("whichmodel stopped on an unexpected error, and gave no verdict.")
