"""`whichmodel race`, and its gate for CI."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import analysis
from analysis.cli.advice import print_diagnostics
from analysis.cli.figure import FigureFile, draw_result
from analysis.cli.options import option
from analysis.cli.output import Output, with_output
from analysis.cli.score import (
    OutputDirectory,
    QuestionOptions,
    collect_garbage_at_exit,
    is_main_process,
    with_question_options,
)
from analysis.cli.status import GATE_FAILED
from analysis.cli.streams import print_message
from analysis.errors import InputError

if TYPE_CHECKING:
    from analysis.reports.document import Report
    from analysis.tables.sequential import Race


@with_question_options
@with_output
def race(
    context: typer.Context,
    out: OutputDirectory,
    question_options: QuestionOptions,
    output: Output,
    model: Annotated[list[str] | None, option("ID", "A model to enter; repeat it.")] = None,
    roster: Annotated[str | None, option("NAME", "Or a roster, or a file of models.")] = None,
    margin: Annotated[
        float | None, option("M", "Stop once a model is within M of the best: 0.01 is 1 point.")
    ] = None,
    finite_population: Annotated[
        bool, Option("--finite-population", help="Decide on exactly these questions.")
    ] = False,
    max_evaluations: Annotated[
        int | None, option("N", "Request at most this many answers, over all the models.")
    ] = None,
    level: Annotated[float, option("P", "The probability that the verdict is right.")] = 0.95,
    baseline: Annotated[
        str | None, option("RESULTS", "Stored results, whose models compete at no cost.")
    ] = None,
    baseline_model: Annotated[
        str | None, option("NAME", "The one model of --baseline to keep.")
    ] = None,
    missing: Annotated[
        str | None, option("shared", "Race on only the questions that --baseline has.")
    ] = None,
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit with 1 if the model is worse than --baseline.")
    ] = False,
    require_no_worse: Annotated[
        bool, Option("--require-no-worse", help="Exit with 1 unless that is ruled out.")
    ] = False,
    reuse_scores: Annotated[
        bool, Option("--reuse-scores", help="Let a gate pass on only a finished race's scores.")
    ] = False,
    lm_eval: Annotated[str | None, option("TASK", "Score with lm-eval, on this task.")] = None,
    inspect: Annotated[str | None, option("TASK", "Score with Inspect, on this task.")] = None,
    metric: Annotated[str | None, option("NAME", "That task's metric or scorer.")] = None,
    filter: Annotated[str | None, option("NAME", "lm-eval's filter, or Inspect's reducer.")] = None,
    tool_options: Annotated[
        list[str] | None,
        Option("--tool-option", metavar="KEY=VALUE", help="An argument for that tool; repeat it."),
    ] = None,
    figure: FigureFile = None,
) -> None:
    """Score models only until the best is known, or gate on a baseline. Run it again to resume."""
    if bool(model) == bool(roster):
        raise InputError("Give --model for each model, or else --roster.")
    collect_garbage_at_exit()
    # An option that was not typed is left out: a task of another tool has its own defaults.
    typed_options = {
        name: value
        for name, value in question_options.keywords.items()
        if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    }
    result = analysis.race(
        model or roster or "",
        out,
        level=level,
        margin=margin,
        finite_population=finite_population,
        max_evaluations=max_evaluations,
        baseline=baseline,
        baseline_model=baseline_model,
        missing=missing,
        fail_if_worse=fail_if_worse,
        require_no_worse=require_no_worse,
        reuse_scores=reuse_scores,
        lm_eval=lm_eval,
        inspect=inspect,
        metric=metric,
        filter=filter,
        tool_options=dict(map(_parse_tool_option, tool_options)) if tool_options else None,
        **typed_options,
    )
    if is_main_process():
        _print_race(result, output, figure)
    if result.gate is not None and result.gate.failed:
        raise typer.Exit(GATE_FAILED)


def _parse_tool_option(text: str) -> tuple[str, Any]:
    """Return the key and the value, which is JSON if it parses as JSON and otherwise text."""
    key, separator, value = text.partition("=")
    if not (key and separator):
        raise InputError("Each --tool-option must have the form KEY=VALUE.")
    with suppress(ValueError):
        return key, json.loads(value)
    return key, value


def _print_race(result: "Race", output: Output, figure: FigureFile) -> None:
    print_diagnostics(result.source.diagnostics)
    if figure:
        draw_result(result, figure)
    output.print(
        data=result.to_dict, frame=lambda: result.table, report=partial(_build_report, result)
    )
    if result.gate is not None and (output.json or output.csv or output.latex):
        print_message(str(result.gate))


def _build_report(result: "Race") -> "Report":
    from analysis.scoring.truncation import describe_truncation

    report = result.to_report()
    counts = {row["model"]: (row["truncated_count"], row["questions"]) for row in result.models}
    truncation = describe_truncation(counts, "Prompts that exceeded the context")
    return replace(report, notes=[*report.notes, truncation]) if truncation else report
