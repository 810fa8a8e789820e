"""`whichmodel read`."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

import analysis
from analysis.cli.advice import format_message, print_diagnostics
from analysis.cli.options import Cost, Reading, Sources, with_reading
from analysis.cli.streams import print_result
from analysis.errors import InputError

if TYPE_CHECKING:
    from analysis.readers.inventory import Inventory


@with_reading
def read(
    sources: Sources,
    reading: Reading,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Print the long table of scores.")] = False,
    cost: Cost = None,
) -> None:
    """Show what is read from the results, and what is skipped."""
    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    inventory = analysis.read(*sources, **reading.keywords, cost=cost)
    if as_json or as_csv:
        print_diagnostics(inventory.diagnostics)
        print_result(
            json.dumps(inventory.to_dict()) if as_json else inventory.to_csv().removesuffix("\n")
        )
    else:
        _print_inventory(inventory)
    if inventory.error:
        raise inventory.error


def _print_inventory(inventory: "Inventory") -> None:
    from analysis.reports.inventory import format_inventory

    diagnostics = inventory.diagnostics
    if inventory.error:  # its advice comes last, and is the one to follow
        diagnostics = tuple(replace(diagnostic, advice=()) for diagnostic in diagnostics)
    if text := format_inventory(inventory.loaded, diagnostics, format_message):
        print_result(text)
