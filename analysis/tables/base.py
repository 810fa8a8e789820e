"""The base class of the verbs' results, and their conversion to JSON and to data frames.

This is the only module that imports upward, from `reports` and `figures`, and only when text or a
figure is requested.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from analysis.tables.wording import use_decimal_count

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from analysis.reports.document import Report, Summary


def describe(subject: object) -> str:
    """Return the sentences that `reports.summary` has for a part of a result."""
    from analysis.reports import summary

    return summary.describe(subject)


def render_page_with_flips(result: Any) -> str:
    """Return the page of a result of `compare`, with the texts of its flips."""
    from analysis.reports.flips import add_flips
    from analysis.reports.renderers.html import render_page

    return render_page(add_flips(result.to_report(), result, result.display_names))


class AnalysisResult:
    """A frozen dataclass with a plain-language verdict, a JSON form and a rich display."""

    @property
    def summary(self) -> list[str]:
        """Three lines: the decision, the reason with its size, and what to do next."""
        return self.full_summary.lines

    @property
    def verdict(self) -> str:
        """The lines of `summary`, as one paragraph."""
        return " ".join(self.summary)

    @property
    def adjustments(self) -> list[str]:
        """What was excluded, weighted, rescaled or inverted, one sentence for each."""
        from analysis.reports.summary.adjustments import list_adjustments

        return list_adjustments(self)

    @property
    def full_summary(self) -> Summary:
        from analysis.reports.summary import summarize

        return summarize(self)

    def __str__(self) -> str:
        return "\n".join(self.summary)

    def to_dict(self) -> dict[str, Any]:
        """The public fields and the verdict, as strict JSON types."""
        return {**convert_to_json(self), **self._get_text_fields()}

    def to_report(self) -> Report:
        from analysis.reports.builders import build_report

        return build_report(self)

    def to_markdown(self) -> str:
        """The report for a pull request."""
        from analysis.reports.renderers.markdown import render_markdown

        return render_markdown(self.to_report())

    def to_latex(
        self,
        *,
        caption: str | None = None,
        label: str | None = None,
        digits: int | None = None,
        methods: bool = False,
    ) -> str:
        """The report's tables, for the booktabs package.

        Args:
            caption: Plain text in place of the title. The meaning of the marks follows it.
            label: For `\\ref`. Any further table has it with `-2`, `-3` and so on.
            digits: The decimal places of scores and gaps.
            methods: Add a paragraph on the methods, with references.
        """
        from analysis.reports.renderers.latex import render_latex

        with use_decimal_count(digits):
            return render_latex(self.to_report(), caption, label, include_methods=methods)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result's main figure on `ax`, or on new axes. It needs the `figures` extra."""
        from analysis.figures.results import plot_result

        return plot_result(self, ax)

    def to_html(self) -> str:
        """The report as one self-contained page."""
        from analysis.reports.renderers.html import render_page

        return render_page(self.to_report())

    def _repr_html_(self) -> str:
        from analysis.reports.renderers.html import render_notebook

        return render_notebook(self.to_report())

    def _get_text_fields(self) -> dict[str, Any]:
        lines = self.summary
        return {"summary": lines, "verdict": " ".join(lines), "adjustments": self.adjustments}


def convert_to_json(value: Any) -> Any:
    """Return dataclasses, tuples and NumPy values as the dicts, lists and numbers of JSON.

    A dataclass's fields with `repr=False` are omitted.
    """
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: convert_to_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [convert_to_json(item) for item in value]
    if is_dataclass(value):
        names = [field.name for field in fields(value) if field.repr]
        return {name: convert_to_json(getattr(value, name)) for name in names}
    return value


def convert_to_records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = zip(*map(convert_to_json, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def build_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    import pandas as pd  # slow to import, and JSON output never needs it

    return pd.DataFrame(dict(columns))


def build_frame_from_records(
    records: list[dict[str, Any]], columns_if_empty: Sequence[str] = ()
) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(records, columns=None if records else columns_if_empty)


def flatten_record(record: dict[str, Any]) -> pd.DataFrame:
    """Return a JSON object as one row. Nested keys are joined by dots, and lists are omitted."""
    import pandas as pd

    row = pd.json_normalize(record)
    return row[[name for name in row if not isinstance(row.at[0, name], list)]]
