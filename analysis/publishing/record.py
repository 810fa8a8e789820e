"""The message that a chapter's kernel sends the Sphinx extension for one figure or table."""

from typing import TypedDict

MIME_TYPE = "application/vnd.whichmodel.figure+json"

# Where a figure's numbers come from.
KINDS = {
    "measured": "This project ran the models.",
    "third-party": "Computed here, from answers that other people recorded and published.",
    "quoted": "Copied from another study, and not checked against its data.",
    "inferred": "Deduced from another study's rounded figures, under stated assumptions.",
    "computed": "Worked out by formula, with no model run and no random draw.",
    "simulated": "From made-up answers whose truth is known.",
    "supplied": "Computed from the results that this report was given.",
}


class FigureRecord(TypedDict):
    name: str
    title: str
    caption: str
    kinds: list[str]  # keys of KINDS, or empty for what its inputs imply
    alt: str
    svg_variants: dict[str, str]  # by page width; empty for a table
    html: str  # of a table
    table: str  # CSV
    models: list[str]
    cell_offset: int  # code cells from the one that computed it to the one that displays it
    line_number: int  # of the statement that displays it, within its cell
    prepared_by: str  # file:function that wrote its inputs, if any
    drawn_by: str  # file:function, if any
    statistics: list[str]  # file:function of each method and each verb
    inputs: dict[str, str]  # SHA-256, by path or URL
    seed: int | None
    is_widget_fallback: bool  # displayed only when scripts are off
