"""`whichmodel compare`, and its gate for CI."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import analysis
from analysis.cli.advice import print_diagnostics
from analysis.cli.figure import FigureFile, draw_result
from analysis.cli.options import (
    Average,
    Cluster,
    Cost,
    Labels,
    Level,
    Power,
    Reading,
    Sources,
    option,
    with_reading,
)
from analysis.cli.output import Output, with_output
from analysis.cli.status import GATE_FAILED
from analysis.cli.streams import print_message
from analysis.cli.writer import declare_output, write_output
from analysis.errors import InputError

if TYPE_CHECKING:
    from analysis.data.results import Results
    from analysis.data.suite import Suite
    from analysis.reports.document import Report
    from analysis.tables.gate_result import Gate


@with_reading
@with_output
def compare(
    sources: Sources,
    reading: Reading,
    output: Output,
    a: Annotated[str | None, Option("--a", metavar="NAME", help="The candidate model.")] = None,
    b: Annotated[str | None, Option("--b", metavar="NAME", help="The baseline model.")] = None,
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit with 1 if a is significantly worse.")
    ] = False,
    require_no_worse: Annotated[
        bool, Option("--require-no-worse", help="Exit with 1 unless that is ruled out.")
    ] = False,
    margin: Annotated[
        float | None, option("M", "The largest gap that does not matter: 0.01 is 1 point.")
    ] = None,
    policy: Annotated[
        Path | None, option("FILE", "Gate by a TOML file of benchmarks, margins and directions.")
    ] = None,
    by: Annotated[str | None, option("cluster", "Also give the gap in each cluster.")] = None,
    flips: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            callback=declare_output,
            help="Write the questions won and lost, with their texts, as CSV or .xlsx.",
        ),
    ] = None,
    html_flips: Annotated[
        bool, Option("--html-flips", help="Put those texts, which may be private, in --html too.")
    ] = False,
    cost: Cost = None,
    drift: Annotated[
        bool, Option("--drift", help="Measure changed answers and the KL divergence from b.")
    ] = False,
    max_cost_ratio: Annotated[
        float | None, option("R", "Exit with 1 unless the cost ratio's interval is at most R.")
    ] = None,
    max_changed_rate: Annotated[
        float | None, option("P", "Likewise for the rate of changed answers: 0.05 is 5%.")
    ] = None,
    max_kl: Annotated[float | None, option("NATS", "Likewise for the KL divergence.")] = None,
    anytime: Annotated[
        bool, Option("--anytime", help="A verdict that holds however often you look at a run.")
    ] = False,
    labels: Labels = None,
    level: Level = 0.95,
    power: Power = 0.8,
    cluster: Cluster = False,
    average: Average = None,
    figure: FigureFile = None,
) -> None:
    """Test the gap between two models, a minus b, or gate on it."""
    if anytime and (figure or flips or html_flips or max_cost_ratio is not None):
        raise InputError("--anytime has no --figure, --flips, --html-flips or --max-cost-ratio.")
    if html_flips and not output.html:
        raise InputError("--html-flips needs --html FILE.")
    is_gated = fail_if_worse or require_no_worse or policy is not None
    drift = drift or max_changed_rate is not None or max_kl is not None
    limits = {
        "max_cost_ratio": max_cost_ratio,
        "max_changed_rate": max_changed_rate,
        "max_kl": max_kl,
    }
    has_limits = any(limit is not None for limit in limits.values())
    # Only the pair is read, so that a third model's missing questions cannot block it.
    pair = None if a is None or b is None else [a, b]
    results = reading.load_quietly(
        sources,
        pair,
        text=bool(flips or html_flips),
        policy=policy,
        cost=cost,
        labels=labels,
        log_probabilities=drift,
    )
    a, b = _complete_pair(results, a, b, reading, is_gated or has_limits)
    options: dict[str, Any] = {"level": level, "power": power, "margin": margin, "by": by}
    options |= {"cluster": cluster, "average": average, "anytime": anytime, "drift": drift}
    comparison = analysis.compare(results, a, b, **options)
    # A gate that stops names the diagnostics in its one message.
    gate = comparison.gate(require_no_worse=require_no_worse) if is_gated else None
    if has_limits:
        gate = comparison.gate_limits(**limits, score_gate=gate)
    result = comparison if gate is None else gate
    gate_fields = {} if gate is None else _get_gate_fields(gate)
    print_diagnostics(results.source.diagnostics)
    if figure:
        draw_result(result, figure)
    if flips:
        from analysis.reports.flips import encode_flips

        write_output(flips, encode_flips(comparison, flips.suffix))

    def build_report() -> "Report":
        if not html_flips:
            return result.to_report()
        from analysis.reports.flips import add_flips

        return add_flips(result.to_report(), comparison, comparison.display_names)

    output.print(
        data=lambda: comparison.to_dict() | gate_fields,
        frame=lambda: comparison.to_frame(**gate_fields),
        report=build_report,
    )
    if gate is not None and (output.json or output.csv or output.latex):
        print_message(str(gate))
    if gate is not None and gate.failed:
        raise typer.Exit(GATE_FAILED)


def _get_gate_fields(gate: "Gate") -> dict[str, Any]:
    """The gate's three lines replace the comparison's, so that an object has one verdict."""
    return {"summary": gate.summary, "verdict": gate.verdict, "gate": gate.to_dict()}


def _complete_pair(
    results: "Results | Suite", a: str | None, b: str | None, reading: Reading, is_gated: bool
) -> tuple[str, str]:
    """Return the two names as typed. One that is left out is the only model that it can be."""
    from analysis.data.names import match_names, resolve_name
    from analysis.tables.wording import join_names

    if a is not None and b is not None:
        return a, b
    if len(results.models) != 2 or (is_gated and a is None and b is None):
        raise InputError(
            "Name the candidate with --a and the baseline with --b. "
            f"These results hold {join_names(results.models, 20)}.",
            "ambiguous_model",
        )
    named_models = [resolve_name(name, results.models) for name in (a, b) if name is not None]
    # A name in --models may be inexact too, which a gate must know.
    typed_name_by_model = {}
    for typed_name in (reading.keywords["models"] or "").split(","):
        matches = match_names(typed_name, results.models)
        if len(matches) == 1:
            typed_name_by_model[matches[0]] = typed_name.strip()
    other_models = (model for model in sorted(results.models) if model not in named_models)
    others = (typed_name_by_model.get(model, model) for model in other_models)
    return (next(others) if a is None else a), (next(others) if b is None else b)
